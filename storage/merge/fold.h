// Folds rows with equal sorting keys, as the table's engine has it: for inserts, merges and FINAL.
// Blocks have a place for each stored column, and may have more behind. A column that nobody wants
// may be NULL, and stays so.
#pragma once
#include "storage/merge/runs.h"
#include "storage/schema/schema.h"

enum fold_goal {
    FOLD_TO_STORE, // what cancels or deletes a row stays, for the rows that it has not met yet
    FOLD_TO_SHOW,  // only live rows stay
};

// Fails with ERR_INCORRECT_DATA for a sign or a flag that means nothing.
MUST_CHECK int fold_check(const struct schema *schema, const struct block *block,
                          struct error *err);
// Marks the stored columns that decide which rows stay.
void fold_mark_inputs(const struct schema *schema, bool *wanted);
// The result is in the order of the runs.
MUST_CHECK int fold_rows(const struct schema *schema, enum fold_goal goal,
                         const struct block *block, const struct runs *runs, struct block **out,
                         struct error *err);
// For an engine that only selects: writes the rows that stay to `kept`, which has room for all.
MUST_CHECK int fold_select(const struct schema *schema, enum fold_goal goal,
                           const struct block *block, const struct runs *runs, uint32_t *kept,
                           size_t *count, struct error *err);

// combine.c
// `fold_rows` for an engine that sums or aggregates.
MUST_CHECK int fold_combine(const struct schema *schema, const struct block *block,
                            const struct runs *runs, struct block **out, struct error *err);
// The aggregate of each of `count` groups, which `groups` gives for each row.
MUST_CHECK int fold_aggregate(const struct aggregate *aggregate, struct column *const *arguments,
                              const uint32_t *groups, size_t rows, size_t count,
                              struct column **out, struct error *err);
