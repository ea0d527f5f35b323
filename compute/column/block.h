// A block is columns of equal length; a header names and types them.
#pragma once
#include "base/arena.h"
#include "compute/column/column.h"

struct field {
    const char *name;
    const struct type *type;
};

// A vector, usually in an arena.
struct header {
    struct field *items;
    size_t count, capacity;
};

// The field's position, or -1.
ptrdiff_t header_find(const struct header *header, const char *name);

// Has one owner, and owns a reference to each column. A block may have rows and no columns.
struct block {
    size_t rows, count;
    struct column *columns[];
};

// Its columns are NULL until set.
struct block *block_create(size_t count, size_t rows);
// With empty flat columns, to append to.
struct block *block_empty(const struct header *header);
// Another block of the same columns.
struct block *block_share(const struct block *block);
void block_destroy(struct block *block); // accepts NULL
DEFINE_CLEANUP(block, block_destroy)
size_t block_bytes(const struct block *block);

// The column operations of the same names, on each column.
MUST_CHECK int block_append(struct block *block, const struct block *source, size_t first,
                            size_t count, struct error *err);
MUST_CHECK int block_gather(const struct block *block, const uint32_t *rows, size_t count,
                            struct block **out, struct error *err);
MUST_CHECK int block_slice(const struct block *block, size_t first, size_t count,
                           struct block **out, struct error *err);
// Keeps the rows for which `condition` is true.
MUST_CHECK int block_filter(const struct block *block, const struct column *condition,
                            struct block **out, struct error *err);
// Makes every column flat, in place.
MUST_CHECK int block_flatten(struct block *block, struct error *err);
