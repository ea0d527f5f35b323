// The operators that take rows in order, on one lane: LIMIT, LIMIT BY, DISTINCT and UNION ALL.
#include "compute/column/key_table.h"
#include "server/executor/streams.h"

struct limit_stream {
    struct stream stream;
    struct ordered_reader *input;
    struct row_window left; // to skip, then to give
    _Atomic uint64_t *rows_seen;
    uint64_t sequence;
};

static int next_limited(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                        struct error *err) {
    struct limit_stream *self = CONTAINER_OF(stream, struct limit_stream, stream);
    AUTO(block) *block = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    if (self->left.count) TRY(ordered_read(self->input, &block, err));
    if (!block) return 0;
    if (self->rows_seen) *self->rows_seen += block->rows;
    size_t first = MIN(self->left.offset, block->rows),
           count = MIN(self->left.count, block->rows - first);
    self->left.offset -= first;
    self->left.count -= count;
    return block_slice(block, first, count, &out->block, err);
}

struct stream *stream_limit(struct query *query, struct stream *input, struct row_window window,
                            _Atomic uint64_t *rows_seen) {
    struct limit_stream *self = ARENA_NEW(&query->arena, limit_stream);
    *self = (struct limit_stream){
        {input->header, 1, next_limited}, ordered_reader_create(query, input), window, rows_seen};
    return &self->stream;
}

struct limit_by_stream {
    struct stream stream;
    struct ordered_reader *input;
    struct row_window window;
    const size_t *keys;
    size_t key_count;
    struct key_table *table;
    struct buffer counts; // a uint64 for each key: its rows so far
    uint64_t sequence;
};

static void release_limit_by(void *argument) {
    struct limit_by_stream *self = argument;
    key_table_destroy(self->table);
    buffer_cleanup(&self->counts);
}

static int next_limited_by(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                           struct error *err) {
    struct limit_by_stream *self = CONTAINER_OF(stream, struct limit_by_stream, stream);
    AUTO(block) *block = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    TRY(ordered_read(self->input, &block, err));
    if (!block) return 0;
    AUTO(block) *keys = block_create(self->key_count, block->rows);
    for (size_t i = 0; i < keys->count; i++)
        keys->columns[i] = column_ref(block->columns[self->keys[i]]);
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, block->rows * sizeof *ids, err));
    TRY(key_table_insert(self->table, keys->columns, block->rows, ids, err));
    size_t added = key_table_count(self->table) * sizeof(uint64_t) - self->counts.size, kept = 0;
    TRY(buffer_reserve(&self->counts, added, err));
    memset(buffer_extend(&self->counts, added), 0, added);
    uint64_t *counts = (uint64_t *)(void *)self->counts.data;
    for (size_t row = 0; row < block->rows; row++) {
        uint64_t rank = counts[ids[row]]++;
        ids[kept] = row; // reuses the entries that have been read
        kept += rank >= self->window.offset && rank - self->window.offset < self->window.count;
    }
    return block_gather(block, ids, kept, &out->block, err);
}

struct stream *stream_limit_by(struct query *query, struct stream *input, const size_t *keys,
                               size_t key_count, struct row_window window) {
    const struct type **types = ARENA_ARRAY(&query->arena, const struct type *, key_count);
    for (size_t i = 0; i < key_count; i++) types[i] = input->header->items[keys[i]].type;
    struct limit_by_stream *self = ARENA_NEW(&query->arena, limit_by_stream);
    *self = (struct limit_by_stream){
        .stream = {input->header, 1, next_limited_by},
        .input = ordered_reader_create(query, input),
        .window = window,
        .keys = keys,
        .key_count = key_count,
        .table = key_table_create(types, key_count),
    };
    arena_defer(&query->arena, release_limit_by, self);
    return &self->stream;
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
    for (size_t i = 0; i < count; i++)
        ARENA_PUSH(&query->arena, &self->inputs, ordered_reader_create(query, inputs[i]));
    return &self->stream;
}
