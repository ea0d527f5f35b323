// Aggregates made of other aggregates. Each of these completes `outer`.
#pragma once
#include "compute/aggregates/definition.h"
#include "compute/column/block.h"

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
// Passes on the elements of one tuple.
void wrap_untuple(struct bound_aggregate *outer, const struct aggregate *inner);
// Passes on each different row once.
void wrap_distinct(struct bound_aggregate *outer, const struct aggregate *inner);

// Passes on the arguments cast to the inner one's types.
void wrap_cast(struct bound_aggregate *outer, const struct aggregate *inner);
// The result is the serialised state, of the type.
void wrap_state(struct bound_aggregate *outer, const struct aggregate *inner,
                const struct type *type);
// Takes serialised states instead of rows.
void wrap_merge(struct bound_aggregate *outer, const struct aggregate *inner);
// Gives each argument to an aggregate of its own. The result is a tuple of theirs.
void wrap_several(struct bound_aggregate *outer, const struct aggregate *const *inners,
                  size_t count, struct arena *arena);
// Passes on the rows whose last argument is the least, for the `sign` -1, or the greatest, for 1.
void wrap_best_key(struct bound_aggregate *outer, const struct aggregate *inner, int sign);
// Keeps a state for each position of arrays.
void wrap_for_each(struct bound_aggregate *outer, const struct aggregate *inner,
                   struct arena *arena);
// Keeps a state for each key, of a Map or of the first of two arrays.
void wrap_map(struct bound_aggregate *outer, const struct aggregate *inner, bool drops_zeros,
              struct arena *arena);
// Keeps a state for each step of the last argument, from the start to the end that the last three
// parameters give.
MUST_CHECK int wrap_resample(struct bound_aggregate *outer, const struct aggregate *inner,
                             struct arena *arena, struct error *err);

// Fills `out` with the arguments, flat. They must be arrays of the same sizes.
MUST_CHECK int flatten_arrays(const struct aggregate *self, const struct aggregate_input *in,
                              struct block *out, struct error *err);
