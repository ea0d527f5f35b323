#include "server/ingest/squash.h"

#include "base/pool.h"

enum { MIN_PARALLEL_BYTES = 1 << 20 };

void squasher_cleanup(struct squasher *squasher) {
    for (size_t i = 0; i < squasher->blocks.count; i++) block_destroy(squasher->blocks.items[i]);
    VECTOR_FREE(&squasher->blocks);
    squasher->rows = squasher->bytes = 0;
}

void squasher_add(struct squasher *squasher, struct block *block) {
    VECTOR_PUSH(&squasher->blocks, block);
    squasher->rows += block->rows;
    for (size_t i = 0; i < block->count; i++)
        squasher->bytes += column_flat_bytes(block->columns[i]);
}

bool squasher_is_full(const struct squasher *squasher) {
    if (!squasher->min_rows && !squasher->min_bytes) return squasher->rows > 0;
    return (squasher->min_rows && squasher->rows >= squasher->min_rows) ||
           (squasher->min_bytes && squasher->bytes >= squasher->min_bytes);
}

struct joining {
    struct squasher *squasher;
    struct block *joined;
};

// Frees the pieces as it goes, so that the rows are never held twice.
static int join_column(void *context, size_t position, struct error *err) {
    const struct joining *joining = context;
    const struct squasher *squasher = joining->squasher;
    struct block *const *blocks = squasher->blocks.items;
    struct column *joined = joining->joined->columns[position];
    size_t bytes = 0;
    for (size_t i = 0; i < squasher->blocks.count; i++)
        if (blocks[i]->columns[position]->shape == COLUMN_FLAT)
            bytes += blocks[i]->columns[position]->data.size;
    TRY(column_reserve(joined, squasher->rows, err));
    if (joined->type->kind == TYPE_STRING) TRY(buffer_reserve(&joined->data, bytes, err));
    for (size_t i = 0; i < squasher->blocks.count; i++) {
        AUTO(column) *piece = MOVE(blocks[i]->columns[position]);
        TRY(column_append(joined, piece, 0, piece->rows, err));
    }
    return 0;
}

int squasher_take(struct squasher *squasher, size_t max_threads, struct block **out,
                  struct error *err) {
    AUTO(block) *joined = NULL;
    if (squasher->blocks.count == 1) {
        joined = squasher->blocks.items[--squasher->blocks.count];
    } else if (squasher->blocks.count) {
        joined = block_empty(squasher->header);
        joined->rows = squasher->rows;
        TRY(parallel_for(joined->count, squasher->bytes < MIN_PARALLEL_BYTES ? 1 : max_threads,
                         join_column, &(struct joining){squasher, joined}, err));
    }
    squasher_cleanup(squasher);
    *out = MOVE(joined);
    return 0;
}
