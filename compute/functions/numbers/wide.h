// Arithmetic, bits, rounding and comparison where an argument has a type of types/wide.h. Integers
// wrap, and Decimals fail when they overflow.
#pragma once
#include "compute/column/wide.h"
#include "compute/functions/numbers/decimals.h"

// Of integers, of which one is wide. For one argument, `right` is `left`.
const struct type *wide_result(enum decimal_operation operation, const struct type *left,
                               const struct type *right);
// Its state is a `struct calculation`.
execute_fn execute_wide;
// Makes the last `digits` digits zero.
void wide_round(mpz_t units, int64_t digits, enum rounding mode);
