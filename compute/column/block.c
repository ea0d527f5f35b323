#include "compute/column/block.h"

ptrdiff_t header_find(const struct header *header, const char *name) {
    for (size_t i = 0; i < header->count; i++)
        if (text_equal(header->items[i].name, name)) return (ptrdiff_t)i;
    return -1;
}

struct block *block_create(size_t count, size_t rows) {
    struct block *block = mem_alloc(sizeof *block + count * sizeof *block->columns);
    block->count = count;
    block->rows = rows;
    return block;
}

struct block *block_empty(const struct header *header) {
    struct block *block = block_create(header->count, 0);
    for (size_t i = 0; i < header->count; i++)
        block->columns[i] = column_empty(header->items[i].type);
    return block;
}

struct block *block_share(const struct block *block) {
    struct block *copy = block_create(block->count, block->rows);
    for (size_t i = 0; i < block->count; i++)
        if (block->columns[i]) copy->columns[i] = column_ref(block->columns[i]);
    return copy;
}

void block_destroy(struct block *block) {
    if (!block) return;
    for (size_t i = 0; i < block->count; i++) column_unref(block->columns[i]);
    mem_free(block);
}

size_t block_bytes(const struct block *block) {
    size_t bytes = 0;
    for (size_t i = 0; i < block->count; i++)
        if (block->columns[i]) bytes += column_bytes(block->columns[i]);
    return bytes;
}

int block_append(struct block *block, const struct block *source, size_t first, size_t count,
                 struct error *err) {
    ASSERT(block->count == source->count);
    for (size_t i = 0; i < block->count; i++)
        TRY(column_append(block->columns[i], source->columns[i], first, count, err));
    block->rows += count;
    return 0;
}

int block_gather(const struct block *block, const uint32_t *rows, size_t count, struct block **out,
                 struct error *err) {
    AUTO(block) *result = block_create(block->count, count);
    for (size_t i = 0; i < block->count; i++)
        if (block->columns[i])
            TRY(column_gather(block->columns[i], rows, count, &result->columns[i], err));
    *out = MOVE(result);
    return 0;
}

int block_slice(const struct block *block, size_t first, size_t count, struct block **out,
                struct error *err) {
    AUTO(block) *result = block_create(block->count, count);
    for (size_t i = 0; i < block->count; i++)
        if (block->columns[i])
            TRY(column_slice(block->columns[i], first, count, &result->columns[i], err));
    *out = MOVE(result);
    return 0;
}

int block_filter(const struct block *block, const struct column *condition, struct block **out,
                 struct error *err) {
    ASSERT(condition->rows == block->rows);
    AUTO_DATA uint32_t *rows = NULL;
    TRY(data_resize(&rows, (block->rows + 1) * sizeof *rows, err));
    size_t count = column_true_rows(condition, rows);
    if (count < block->rows) return block_gather(block, rows, count, out, err);
    *out = block_share(block);
    return 0;
}

int block_flatten(struct block *block, struct error *err) {
    for (size_t i = 0; i < block->count; i++) {
        if (!block->columns[i] || block->columns[i]->shape == COLUMN_FLAT) continue;
        AUTO(column) *other = NULL;
        TRY(column_flatten(block->columns[i], &other, err));
        SWAP(block->columns[i], other);
    }
    return 0;
}
