// DISTINCT, LIMIT BY, INTERSECT and EXCEPT. They take rows in order, on one lane, and keep each by
// how many with its key have come before it.
#include "compute/column/key_table.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"

enum { TABLE_BYTES_PER_KEY = 32 }; // beside the key itself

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

    // Without `other`, the table takes no more keys once they have about `most_bytes`.
    uint64_t bytes, most_bytes;
    struct stream rest; // the input from there on, for `late`
    struct ordered_reader *late;
    uint64_t late_rows;
};

static void release_ranking(void *argument) {
    struct ranking_stream *self = argument;
    key_table_destroy(self->table);
    buffer_cleanup(&self->counts);
}

static struct block *keys_of(const struct ranking_stream *self, const struct block *block) {
    struct block *keys = block_create(self->key_count, block->rows);
    for (size_t i = 0; i < keys->count; i++)
        keys->columns[i] = column_ref(block->columns[self->keys ? self->keys[i] : i]);
    return keys;
}

static uint64_t *counts_of(const struct ranking_stream *self) {
    return (uint64_t *)(void *)self->counts.data;
}

// `block` has rows.
static int add_keys(struct ranking_stream *self, const struct block *block, uint32_t **ids,
                    struct error *err) {
    AUTO(block) *keys = keys_of(self, block);
    TRY(data_resize(ids, block->rows * sizeof **ids, err));
    TRY(key_table_insert(self->table, keys->columns, block->rows, *ids, err));
    size_t added = key_table_count(self->table) - self->counts.size / sizeof(uint64_t);
    TRY(buffer_reserve(&self->counts, added * sizeof(uint64_t), err));
    memset(buffer_extend(&self->counts, added * sizeof(uint64_t)), 0, added * sizeof(uint64_t));
    self->bytes += added * TABLE_BYTES_PER_KEY;
    for (size_t i = 0; i < keys->count; i++)
        self->bytes += added * (column_flat_bytes(keys->columns[i]) / block->rows);
    return 0;
}

static bool keeps(const struct ranking_stream *self, uint64_t *count) {
    if (!self->other) return window_holds(self->window, (*count)++);
    bool is_matched = *count > 0;
    *count -= is_matched && !self->matches_all;
    return is_matched == self->keeps_matched;
}

// The full table still settles the rows whose keys it has.
static int next_of_rest(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                        struct error *err) {
    struct ranking_stream *self = CONTAINER_OF(stream, struct ranking_stream, rest);
    AUTO(block) *block = NULL;
    AUTO_DATA uint32_t *ids = NULL;
    *out = (struct chunk){NULL, self->late_rows};
    TRY(ordered_read(self->input, &block, err));
    if (!block) return key_table_destroy(MOVE(self->table)), buffer_cleanup(&self->counts), 0;
    AUTO(block) *keys = keys_of(self, block);
    AUTO(block) *marked = block_create(stream->header->count, block->rows);
    TRY(data_resize(&ids, block->rows * sizeof *ids, err));
    TRY(key_table_find(self->table, keys->columns, block->rows, ids, err));
    for (size_t i = 0; i < block->count; i++) marked->columns[i] = MOVE(block->columns[i]);
    struct column **marks = marked->columns + block->count;
    TRY(column_create(type_of(TYPE_UINT64), block->rows, &marks[0], err));
    TRY(column_create(type_of(TYPE_UINT8), block->rows, &marks[1], err));
    uint64_t *numbers = column_data_mut(marks[0]);
    uint8_t *is_settled = column_data_mut(marks[1]);
    size_t kept = 0;
    for (size_t row = 0; row < block->rows; row++) {
        numbers[row] = self->late_rows++;
        is_settled[row] = ids[row] != KEY_ABSENT;
        bool is_kept = !is_settled[row] || keeps(self, &counts_of(self)[ids[row]]);
        ids[kept] = row;
        kept += is_kept;
    }
    return block_gather(marked, ids, kept, &out->block, err);
}

static void start_ranking_late(struct ranking_stream *self) {
    struct arena *arena = &self->query->arena;
    struct header *header = arena_copy(arena, self->stream.header, sizeof *header);
    header->capacity = 0; // so that adding copies it
    ARENA_PUSH(arena, header, {"", type_of(TYPE_UINT64)});
    ARENA_PUSH(arena, header, {"", type_of(TYPE_UINT8)});
    self->rest = (struct stream){header, 1, next_of_rest};
    self->late =
        ordered_reader_create(self->query, stream_late_ranks(self->query, &self->rest, self->keys,
                                                             self->key_count, self->window));
}

static int next_ranked(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                       struct error *err) {
    struct ranking_stream *self = CONTAINER_OF(stream, struct ranking_stream, stream);
    AUTO(block) *block = NULL;
    AUTO_DATA uint32_t *ids = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    if (!self->late && !self->other && self->bytes > self->most_bytes) start_ranking_late(self);
    if (self->late) return ordered_read(self->late, &out->block, err);
    TRY(ordered_read(self->input, &block, err));
    if (!block) return 0;
    TRY(add_keys(self, block, &ids, err));
    size_t kept = 0;
    for (size_t row = 0; row < block->rows; row++) {
        bool is_kept = keeps(self, &counts_of(self)[ids[row]]);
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
    self->most_bytes = memory_budget_start(query, 0).size / 2;
    return &self->stream;
}

static int count_other(void *context, struct block **block, struct error *err) {
    AUTO_DATA uint32_t *ids = NULL;
    TRY(add_keys(context, *block, &ids, err));
    for (size_t row = 0; row < (*block)->rows; row++) counts_of(context)[ids[row]]++;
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
