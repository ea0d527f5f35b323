// Aggregates made of other aggregates. Each of these completes `outer`.
#pragma once
#include "compute/aggregates/definition.h"

// Passes on the rows for which the last argument is true, without that argument.
void wrap_if(struct bound_aggregate *outer, const struct aggregate *inner);
// Passes on the rows without NULLs. If there were none and `type` is Nullable, the result is NULL.
void wrap_skipping_nulls(struct bound_aggregate *outer, const struct aggregate *inner,
                         const struct type *type);
// Over no rows, the result is the default of `type`.
void wrap_or_default(struct bound_aggregate *outer, const struct aggregate *inner,
                     const struct type *type);
// Passes on the elements of arrays.
void wrap_array(struct bound_aggregate *outer, const struct aggregate *inner);
// Passes on each different row once.
void wrap_distinct(struct bound_aggregate *outer, const struct aggregate *inner);
