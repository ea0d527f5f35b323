// Tests conditions against the summaries of skip indexes.
#pragma once

#include "storage/part/reader.h"

struct skip_test;

// A test of whether a block may have a row for which `condition`, over the stored columns, is true,
// or with `negated` false. NULL if the index cannot tell. It lives in `arena`.
const struct skip_test *skip_test_create(struct arena *arena, const struct skip_index *index,
                                         const struct expr *condition, bool negated);
// Clears the bytes of the blocks that have no such row.
MUST_CHECK int skip_test_apply(const struct skip_test *test, struct part_reader *reader,
                               uint8_t *wanted, struct error *err);

// Of an element of a minmax index: rows 2b and 2b + 1 of `*out` are the least and the most value in
// block b, if `known[b]` is set, which it is only for a wanted block. NULL if the part lacks it.
MUST_CHECK int skip_read_ranges(const struct skip_index *index, size_t element,
                                struct part_reader *reader, const uint8_t *wanted, uint8_t *known,
                                struct column **out, struct error *err);
