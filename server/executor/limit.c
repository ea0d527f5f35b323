// LIMIT and UNION ALL, which take rows in order, on one lane.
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
