// The runs of equal keys among a block's rows.
#pragma once
#include "compute/column/block.h"

// Run r has the rows `order[starts[r]]` up to, but without, `order[starts[r + 1]]`. Rows with equal
// keys keep their order.
struct runs {
    uint32_t *order, *starts;
    size_t count;
};

void runs_cleanup(struct runs *runs);
// Both fill zeroed runs. This one sorts by all the columns of `keys`.
MUST_CHECK int runs_sort(const struct block *keys, struct runs *out, struct error *err);
// For rows that are in the order of the first `key_count` columns: `out->order` says which order
// if it is set, and otherwise they are as they lie.
MUST_CHECK int runs_find(const struct block *keys, size_t key_count, struct runs *out,
                         struct error *err);
// The number of each row's run, and each run's first row. Free them with `data_free`.
MUST_CHECK int runs_number_rows(const struct runs *runs, uint32_t **out, struct error *err);
MUST_CHECK int runs_first_rows(const struct runs *runs, uint32_t **out, struct error *err);
