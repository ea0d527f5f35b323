// Int128, UInt128, Int256, UInt256 and Decimal256. They are stored little-endian, in two's
// complement, and worked on as GMP's integers.
#pragma once
#include <gmp.h>

#include "compute/types/decimal.h"
#include "compute/types/type.h"

// Declares an integer that is 0, and is released when the scope ends.
#define AUTO_WIDE(name)                                                                            \
    __attribute__((cleanup(wide_cleanup))) mpz_t name;                                             \
    mpz_init(name)
static inline void wide_cleanup(mpz_t *value) { mpz_clear(*value); }

// These three take any integer or Decimal type.
static inline bool units_are_signed(const struct type *type) {
    return type_is_decimal(type) ? !type->is_unsigned : type_is_signed(type);
}
static inline bool type_is_whole(const struct type *type) {
    return type_is_integer(type) || type->is_wide_integer;
}
bool wide_fits(const mpz_t units, const struct type *type);

// `bytes` are at most WIDE_BYTES + 8.
void wide_load(struct slice bytes, bool is_signed, mpz_t out);
// Wraps what `size` bytes cannot hold.
void wide_store(const mpz_t value, void *out, size_t size);
// 10^exponent, up to 2 * WIDE_DIGITS.
mpz_srcptr wide_power(unsigned exponent);
// Drops the digits that `to` lacks.
void wide_rescale(mpz_t units, unsigned from, unsigned to);
// To the nearest.
double wide_to_float(const mpz_t units);

// As print_decimal and parse_decimal.
void print_wide(const mpz_t units, unsigned scale, struct buffer *out);
enum parse_result parse_wide(struct slice text, unsigned precision, unsigned scale, mpz_t out);
