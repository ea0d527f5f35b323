// The operators that take rows in order, on one lane: LIMIT, LIMIT BY, DISTINCT and the set
// operations.
#include "compute/column/key_table.h"
#include "server/executor/streams.h"

struct limit_stream {
    struct stream stream;
    struct ordered_reader *input;
    struct row_window left; // to skip, then to give
    struct sort_order ties;
    _Atomic uint64_t *rows_seen;
    struct block *last; // the last row of the window, while others may tie with it
    uint64_t sequence;
};

static void release_limit(void *argument) {
    block_destroy(((struct limit_stream *)argument)->last);
}

static int next_limited(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                        struct error *err) {
    struct limit_stream *self = CONTAINER_OF(stream, struct limit_stream, stream);
    AUTO(block) *block = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    if (self->left.count || self->last) TRY(ordered_read(self->input, &block, err));
    if (!block) return 0;
    if (self->rows_seen) *self->rows_seen += block->rows;
    size_t first = MIN(self->left.offset, block->rows),
           count = MIN(self->left.count, block->rows - first);
    self->left.offset -= first;
    self->left.count -= count;
    if (self->ties.count && count && !self->left.count)
        TRY(block_slice(block, first + count - 1, 1, &self->last, err));
    if (self->last) count += sorted_prefix(self->ties, block, first + count, self->last, 0, true);
    if (first + count < block->rows) block_destroy(MOVE(self->last));
    return block_slice(block, first, count, &out->block, err);
}

struct stream *stream_limit(struct query *query, struct stream *input, struct row_window window,
                            struct sort_order ties, _Atomic uint64_t *rows_seen) {
    struct limit_stream *self = ARENA_NEW(&query->arena, limit_stream);
    *self = (struct limit_stream){{input->header, 1, next_limited},
                                  ordered_reader_create(query, input),
                                  window,
                                  ties,
                                  rows_seen};
    arena_defer(&query->arena, release_limit, self);
    return stream_label(query, &self->stream, "Limit", input);
}

// Keeps each row by how many with its key have come before it.
struct ranking_stream {
    struct stream stream, *other;
    struct query *query;
    struct ordered_reader *input;
    const size_t *keys;
    size_t key_count;
    struct key_table *table;
    struct buffer
        counts; // a uint64 for each key: its rows so far, or those of `other` still unmatched
    struct row_window window; // without `other`
    bool keeps_matched, matches_all;
    uint64_t sequence;
};

static void release_ranking(void *argument) {
    struct ranking_stream *self = argument;
    key_table_destroy(self->table);
    buffer_cleanup(&self->counts);
}

static int find_counts(struct ranking_stream *self, const struct block *block, uint32_t **ids,
                       uint64_t **counts, struct error *err) {
    AUTO(block) *keys = block_create(self->key_count, block->rows);
    for (size_t i = 0; i < keys->count; i++)
        keys->columns[i] = column_ref(block->columns[self->keys ? self->keys[i] : i]);
    TRY(data_resize(ids, block->rows * sizeof **ids, err));
    TRY(key_table_insert(self->table, keys->columns, block->rows, *ids, err));
    size_t added = key_table_count(self->table) * sizeof(uint64_t) - self->counts.size;
    TRY(buffer_reserve(&self->counts, added, err));
    memset(buffer_extend(&self->counts, added), 0, added);
    *counts = (uint64_t *)(void *)self->counts.data;
    return 0;
}

static bool keeps(const struct ranking_stream *self, uint64_t *count) {
    if (!self->other)
        return (*count)++ - self->window.offset<self->window.count && * count> self->window.offset;
    bool is_matched = *count > 0;
    *count -= is_matched && !self->matches_all;
    return is_matched == self->keeps_matched;
}

static int next_ranked(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                       struct error *err) {
    struct ranking_stream *self = CONTAINER_OF(stream, struct ranking_stream, stream);
    AUTO(block) *block = NULL;
    AUTO_DATA uint32_t *ids = NULL;
    uint64_t *counts = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    TRY(ordered_read(self->input, &block, err));
    if (!block) return 0;
    TRY(find_counts(self, block, &ids, &counts, err));
    size_t kept = 0;
    for (size_t row = 0; row < block->rows; row++) {
        bool is_kept = keeps(self, &counts[ids[row]]);
        ids[kept] = row; // reuses the entries that have been read
        kept += is_kept;
    }
    return block_gather(block, ids, kept, &out->block, err);
}

static struct ranking_stream *ranking_create(struct query *query, struct stream *input,
                                             const size_t *keys, size_t key_count,
                                             const char *step) {
    const struct type **types = ARENA_ARRAY(&query->arena, const struct type *, key_count);
    for (size_t i = 0; i < key_count; i++) types[i] = input->header->items[keys ? keys[i] : i].type;
    struct ranking_stream *self = ARENA_NEW(&query->arena, ranking_stream);
    *self = (struct ranking_stream){{input->header, 1, next_ranked},     NULL, query,
                                    ordered_reader_create(query, input), keys, key_count,
                                    key_table_create(types, key_count)};
    arena_defer(&query->arena, release_ranking, self);
    stream_label(query, &self->stream, step, input);
    return self;
}

struct stream *stream_limit_by(struct query *query, struct stream *input, const size_t *keys,
                               size_t key_count, struct row_window window) {
    struct ranking_stream *self =
        ranking_create(query, input, keys, key_count, keys ? "LimitBy" : "Distinct");
    self->window = window;
    return &self->stream;
}

static int count_other(void *context, struct block **block, struct error *err) {
    AUTO_DATA uint32_t *ids = NULL;
    uint64_t *counts = NULL;
    TRY(find_counts(context, *block, &ids, &counts, err));
    for (size_t row = 0; row < (*block)->rows; row++) counts[ids[row]]++;
    return 0;
}

static int start_set_operation(struct stream *stream, struct error *err) {
    struct ranking_stream *self = CONTAINER_OF(stream, struct ranking_stream, stream);
    return stream_drain(self->query, self->other, count_other, self, err);
}

struct stream *stream_set_operation(struct query *query, struct stream *input,
                                    enum set_operator kind, bool matches_all,
                                    struct stream *other) {
    struct ranking_stream *self = ranking_create(query, input, NULL, input->header->count, NULL);
    self->stream.start = start_set_operation;
    self->other = other;
    self->keeps_matched = kind == SET_INTERSECT;
    self->matches_all = matches_all;
    return stream_label(query, &self->stream, "IntersectOrExcept", other);
}

struct concat_stream {
    struct stream stream;
    VECTOR(struct ordered_reader *) inputs;
    size_t current;
    uint64_t sequence;
};

static int next_concatenated(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                             struct error *err) {
    struct concat_stream *self = CONTAINER_OF(stream, struct concat_stream, stream);
    *out = (struct chunk){NULL, self->sequence++};
    for (; self->current < self->inputs.count; self->current++) {
        TRY(ordered_read(self->inputs.items[self->current], &out->block, err));
        if (out->block) break;
    }
    return 0;
}

struct stream *stream_concat(struct query *query, const struct header *header,
                             struct stream *const *inputs, size_t count) {
    struct concat_stream *self = ARENA_NEW(&query->arena, concat_stream);
    self->stream = (struct stream){header, 1, next_concatenated};
    for (size_t i = 0; i < count; i++) {
        ARENA_PUSH(&query->arena, &self->inputs, ordered_reader_create(query, inputs[i]));
        stream_label(query, &self->stream, "Union", inputs[i]);
    }
    return &self->stream;
}
