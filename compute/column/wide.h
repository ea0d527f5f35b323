// Values of any integer or Decimal type as GMP's integers, for the types of types/wide.h.
#pragma once
#include "compute/column/column.h"
#include "compute/types/wide.h"

// A UUID or an IPv6 counts as a UInt128.
void column_get_wide(const struct column *column, size_t row, mpz_t out);
// Wraps what the type cannot hold.
void column_push_wide(struct column *column, const mpz_t units);
// Orders the bytes of two values of a type of 16 or 32 bytes.
int wide_compare(const struct type *type, const char *a, const char *b);
// Appends the value to `out` as CAST does, where either type is wide. False if it does not fit.
bool wide_convert(const struct column *column, size_t row, bool exact, struct column *out);
