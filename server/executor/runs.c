#include "server/executor/streams.h"

struct run_reader {
    struct ordered_reader *input;
    const struct header *header;
    struct sort_order order;
    struct block *pending; // the last keys that were read, which may go on
    bool ended;
};

size_t sorted_prefix(struct sort_order order, const struct block *block, size_t first,
                     const struct block *other, size_t row, bool or_equal) {
    size_t low = first, high = block->rows;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sort_compare(order, block, middle, other, row) < (int)or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low - first;
}

static void release(void *argument) { block_destroy(((struct run_reader *)argument)->pending); }

struct run_reader *run_reader_create(struct query *query, struct stream *sorted,
                                     struct sort_order order) {
    struct run_reader *reader = ARENA_NEW(&query->arena, run_reader);
    *reader = (struct run_reader){ordered_reader_create(query, sorted), sorted->header, order,
                                  block_empty(sorted->header)};
    arena_defer(&query->arena, release, reader);
    return reader;
}

const struct block *run_reader_ahead(const struct run_reader *reader) { return reader->pending; }

int run_reader_next(struct run_reader *reader, struct block **out, struct error *err) {
    for (*out = NULL; !*out && !reader->ended;) {
        AUTO(block) *block = NULL;
        TRY(ordered_read(reader->input, &block, err));
        reader->ended = !block;
        size_t whole =
            block ? sorted_prefix(reader->order, block, 0, block, block->rows - 1, false) : 0;
        if (whole) TRY(block_append(reader->pending, block, 0, whole, err));
        size_t held = reader->pending->rows;
        if (held && (!block || sort_compare(reader->order, reader->pending, held - 1, block,
                                            block->rows - 1))) {
            *out = reader->pending;
            reader->pending = block_empty(reader->header);
        }
        if (block) TRY(block_append(reader->pending, block, whole, block->rows - whole, err));
    }
    return 0;
}
