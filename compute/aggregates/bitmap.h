// The values of AggregateFunction(groupBitmap, T): sets of integers.
#pragma once
#include "compute/column/column.h"

// T, or NULL if the type is not a bitmap.
const struct type *bitmap_element(const struct type *type);
// Appends the members to a column of T, in the order of their unsigned bits.
MUST_CHECK int bitmap_list(struct slice bitmap, struct column *out, struct error *err);
// Appends the bitmap of some rows of a flat column.
MUST_CHECK int bitmap_push(const struct column *members, size_t first, size_t count,
                           struct column *out, struct error *err);
