// Decimals are whole numbers of units of 10^-scale, worked on in 128 bits whatever their width.
#pragma once

#include "compute/types/number_text.h"

// Aligned as the states of aggregates are.
typedef __int128 int128 __attribute__((aligned(8)));

enum { DECIMAL_MAX_DIGITS = 38 };

// The digits that 4, 8 or 16 bytes always hold.
static inline unsigned decimal_digits(size_t width) {
    return width <= 4 ? 9 : width == 8 ? 18 : DECIMAL_MAX_DIGITS;
}

static inline bool decimal_fits(int128 units, size_t width) {
    return width == 16 || (width == 8 ? units == (int64_t)units : units == (int32_t)units);
}

// 10^exponent, up to DECIMAL_MAX_DIGITS.
int128 decimal_power(unsigned exponent);
// Drops the digits that `to` lacks. False on overflow.
static inline bool decimal_rescale(int128 *units, unsigned from, unsigned to) {
    if (from > to) *units /= decimal_power(from - to);
    return from >= to || !__builtin_mul_overflow(*units, decimal_power(to - from), units);
}

// Without trailing zeros.
void print_decimal(int128 units, unsigned scale, struct buffer *out);
// All of `text`, which may have an exponent. Digits beyond `scale` are dropped.
enum parse_result parse_decimal(struct slice text, unsigned precision, unsigned scale, int128 *out);
