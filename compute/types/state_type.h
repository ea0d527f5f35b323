// Which AggregateFunction types can stand for each other.
#pragma once

#include "compute/types/type.h"

// Whether their states have the same bytes, as those of uniqIf and uniq do, or of two quantiles.
bool states_are_alike(const struct state_type *a, const struct state_type *b);
