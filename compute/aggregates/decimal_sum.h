// sum, avg and sumCount of a Decimal, which add in 128 bits, and of the wide types, in 320.
#pragma once

#include "compute/aggregates/definition.h"
#include "compute/types/decimal.h"

// `result` tells which: a Decimal, Float64 or a Tuple. Returns 0.
int bind_decimal_sum(struct bound_aggregate *bound, const struct type *result);
