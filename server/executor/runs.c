// Working through sorted rows a block at a time.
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

// No row that is yet to be read can come before the least of the blocks' last rows. So all rows up
// to that one are sorted together, which keeps the merge vectorised.
int merge_heads(struct sort_order order, const struct header *header, struct run_head *heads,
                size_t count, struct block **out, struct error *err) {
    struct block *least = NULL;
    for (size_t run = 0; run < count; run++) {
        struct block *block = heads[run].block;
        if (block &&
            (!least || sort_compare(order, block, block->rows - 1, least, least->rows - 1) < 0))
            least = block;
    }
    if (!least) return *out = NULL, 0;
    AUTO(block) *bound = block_share(least);
    AUTO(block) *batch = block_empty(header);
    for (struct run_head *head = heads; head < heads + count; head++) {
        if (!head->block) continue;
        size_t taken = sorted_prefix(order, head->block, head->row, bound, bound->rows - 1, true);
        TRY(block_append(batch, head->block, head->row, taken, err));
        if ((head->row += taken) < head->block->rows) continue;
        block_destroy(head->block);
        *head = (struct run_head){0};
    }
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, batch->rows * sizeof *rows, err));
    TRY(sort_permutation(order, batch, 0, rows, err));
    return block_gather(batch, rows, batch->rows, out, err);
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
    return run_reader_next_within(reader, UINT64_MAX, out, err);
}

int run_reader_next_within(struct run_reader *reader, uint64_t most_bytes, struct block **out,
                           struct error *err) {
    for (*out = NULL; !*out && !reader->ended;) {
        if (reader->pending->rows && block_bytes(reader->pending) > most_bytes) return 0;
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

int run_reader_next_up_to(struct run_reader *reader, const struct block *last, struct block **out,
                          struct error *err) {
    size_t count = sorted_prefix(reader->order, reader->pending, 0, last, 0, true);
    if (!count) return *out = NULL, 0;
    AUTO(block) *held = reader->pending;
    AUTO(block) *more = NULL;
    reader->pending = block_empty(reader->header);
    TRY(block_append(reader->pending, held, count, held->rows - count, err));
    if (count == held->rows) TRY(ordered_read(reader->input, &more, err));
    if (more) TRY(block_append(reader->pending, more, 0, more->rows, err));
    reader->ended = !reader->pending->rows;
    return block_slice(held, 0, count, out, err);
}
