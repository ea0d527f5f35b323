// DISTINCT and LIMIT BY for the rows that come after their table of keys has filled the memory.
// Sorting them by key brings each key's rows together, and sorting the survivors by their number
// restores the order. Both sorts go to disk as they need to.
#include "server/executor/streams.h"

struct ranks_stream {
    struct stream stream;
    struct ordered_reader *sorted;
    struct sort_order keys;
    struct row_window window;
    struct block *first; // read by `start`
    struct block *last;  // the row before the next block
    uint64_t rank, sequence;
};

static void release(void *argument) {
    struct ranks_stream *self = argument;
    block_destroy(self->first);
    block_destroy(self->last);
}

// The first sort is over before the second one measures the memory that is left.
static int start(struct stream *stream, struct error *err) {
    struct ranks_stream *self = CONTAINER_OF(stream, struct ranks_stream, stream);
    return ordered_read(self->sorted, &self->first, err);
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct ranks_stream *self = CONTAINER_OF(stream, struct ranks_stream, stream);
    AUTO(block) *block = MOVE(self->first);
    AUTO_DATA uint32_t *kept = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    if (!block) TRY(ordered_read(self->sorted, &block, err));
    if (!block) return 0;
    TRY(block_flatten(block, err));
    TRY(data_resize(&kept, block->rows * sizeof *kept, err));
    const uint8_t *is_settled = column_data(block->columns[block->count - 1]);
    size_t count = 0;
    for (size_t row = 0; row < block->rows; row++) {
        const struct block *before = row ? block : self->last;
        bool repeats = before && !sort_compare(self->keys, block, row, before, row - (row > 0));
        self->rank = repeats ? self->rank + 1 : 0;
        kept[count] = row;
        count += is_settled[row] || window_holds(self->window, self->rank);
    }
    block_destroy(MOVE(self->last));
    TRY(block_slice(block, block->rows - 1, 1, &self->last, err));
    return block_gather(block, kept, count, &out->block, err);
}

struct stream *stream_late_ranks(struct query *query, struct stream *input, const size_t *keys,
                                 size_t key_count, struct row_window window) {
    struct arena *arena = &query->arena;
    size_t column_count = input->header->count - 2;
    struct sort_key *order = ARENA_ARRAY(arena, struct sort_key, key_count + 1);
    for (size_t i = 0; i < key_count; i++) order[i].column = keys ? keys[i] : i;
    order[key_count].column = column_count;
    struct stream *sorted = stream_order(query, input, (struct sort_order){order, key_count + 1},
                                         (struct order_limit){0});
    struct ranks_stream *self = ARENA_NEW(arena, ranks_stream);
    *self = (struct ranks_stream){{input->header, 1, next, .start = start},
                                  ordered_reader_create(query, sorted),
                                  {order, key_count},
                                  window};
    arena_defer(arena, release, self);
    struct expr_list columns = {0};
    for (size_t i = 0; i < column_count; i++)
        ARENA_PUSH(arena, &columns, expr_input(arena, i, input->header->items[i].type));
    sorted = stream_order(query, &self->stream, (struct sort_order){order + key_count, 1},
                          (struct order_limit){0});
    return stream_project(query, sorted, NULL, &columns);
}
