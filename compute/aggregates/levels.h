// The parameters of quantiles.
#pragma once

#include "compute/aggregates/definition.h"

struct levels {
    size_t count;
    double items[];
};

// Sets `bound->own` to them; without any, to the median's.
MUST_CHECK int bind_levels(struct bound_aggregate *bound, struct arena *arena, struct error *err);
