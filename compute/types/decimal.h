// Decimals are whole numbers of units of 10^-scale, worked on in 128 bits. wide.h has the larger
// ones.
#pragma once

#include "compute/types/number_text.h"

// Aligned as the states of aggregates are.
typedef __int128 int128 __attribute__((aligned(8)));

enum { DECIMAL_MAX_DIGITS = 38, WIDE_DIGITS = 76, WIDE_BYTES = 32 };

// The digits that 4, 8, 16 or 32 bytes always hold.
static inline unsigned decimal_digits(size_t width) {
    return width <= 4 ? 9 : width == 8 ? 18 : width == 16 ? DECIMAL_MAX_DIGITS : WIDE_DIGITS;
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

// A number's text, taken apart. Its units have `count` digits, of which the first is not 0.
struct decimal_text {
    bool negative;
    struct slice whole, fraction;
    size_t count;
};

// False unless all of `text` is a number.
bool decimal_text_scan(struct slice text, unsigned scale, struct decimal_text *out);

static inline int decimal_text_digit(const struct decimal_text *text, size_t index) {
    if (index < text->whole.size) return text->whole.data[index] - '0';
    index -= text->whole.size;
    return index < text->fraction.size ? text->fraction.data[index] - '0' : 0;
}

// `digits` are those of the units' magnitude, and at least `scale + 1`.
void print_decimal_digits(bool negative, struct slice digits, unsigned scale, struct buffer *out);
