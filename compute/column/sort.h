// Sorting rows by several columns.
#pragma once
#include "compute/column/block.h"

struct sort_key {
    size_t column; // its position in the block
    bool descending;
    bool nulls_first; // NULL, then NaN, before the values; otherwise NaN, then NULL, after them
};

struct sort_order {
    const struct sort_key *keys;
    size_t count;
};

// Orders two rows of blocks whose key columns have the same types and any shape.
int sort_compare(struct sort_order order, const struct block *a, size_t a_row,
                 const struct block *b, size_t b_row);
// Fills `rows`, which has room for the whole block, with its row numbers in stable sorted order.
// With a `limit` above 0, only that many at the front are meaningful.
MUST_CHECK int sort_permutation(struct sort_order order, const struct block *block, size_t limit,
                                uint32_t *rows, struct error *err);
// Likewise, but it calls `check` now and then, and gives up with its error.
typedef int sort_check_fn(void *context, struct error *err);
MUST_CHECK int sort_permutation_checked(struct sort_order order, const struct block *block,
                                        size_t limit, sort_check_fn *check, void *context,
                                        uint32_t *rows, struct error *err);
// A UInt8 for each row: 1 unless it sorts after the one row of `bound`.
MUST_CHECK int sort_mark_up_to(struct sort_order order, const struct block *block,
                               const struct block *bound, struct column **out, struct error *err);
