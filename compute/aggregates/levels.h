// What the quantiles share in binding.
#pragma once

#include "compute/aggregates/definition.h"

struct levels {
    size_t count;
    double items[];
};

// Sets `bound->own` to them; without any, to the median's.
MUST_CHECK int bind_levels(struct bound_aggregate *bound, struct arena *arena, struct error *err);
// Binds the function with `bind` to a Float64, to which its argument is cast.
MUST_CHECK int bind_as_float(struct bound_aggregate *bound,
                             int (*bind)(struct bound_aggregate *, struct arena *, struct error *),
                             struct arena *arena, struct error *err);
