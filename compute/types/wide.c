#include "compute/types/wide.h"

#include <math.h>

enum { LIMBS = WIDE_BYTES / sizeof(mp_limb_t) + 1 };

static mpz_t powers[2 * WIDE_DIGITS + 1];

__attribute__((constructor)) static void fill_powers(void) {
    for (size_t i = 0; i < COUNT_OF(powers); i++) {
        mpz_init(powers[i]);
        mpz_ui_pow_ui(powers[i], 10, i);
    }
}

mpz_srcptr wide_power(unsigned exponent) { return powers[exponent]; }

bool wide_fits(const mpz_t units, const struct type *type) {
    size_t room = 8 * type->width - units_are_signed(type), bits = mpz_sizeinbase(units, 2);
    if (mpz_sgn(units) >= 0) return bits <= room;
    return units_are_signed(type) &&
           (bits <= room || (bits == room + 1 && mpz_scan1(units, 0) == room));
}

void wide_load(struct slice bytes, bool is_signed, mpz_t out) {
    bool negative = is_signed && (int8_t)bytes.data[bytes.size - 1] < 0;
    mp_limb_t *limbs = mpz_limbs_write(out, LIMBS);
    memset(limbs, negative ? 0xff : 0, LIMBS * sizeof *limbs);
    memcpy(limbs, bytes.data, bytes.size);
    if (negative) mpn_neg(limbs, limbs, LIMBS);
    mpz_limbs_finish(out, negative ? -LIMBS : LIMBS);
}

void wide_store(const mpz_t value, void *out, size_t size) {
    mp_limb_t limbs[LIMBS];
    for (int i = 0; i < LIMBS; i++) limbs[i] = mpz_getlimbn(value, i);
    if (mpz_sgn(value) < 0) mpn_neg(limbs, limbs, LIMBS);
    memcpy(out, limbs, size);
}

void wide_rescale(mpz_t units, unsigned from, unsigned to) {
    if (from > to) mpz_tdiv_q(units, units, powers[from - to]);
    if (from < to) mpz_mul(units, units, powers[to - from]);
}

// GMP's own conversion cuts off. So the top 64 bits are rounded, with the others as a sticky bit.
double wide_to_float(const mpz_t units) {
    size_t dropped = MAX(mpz_sizeinbase(units, 2), (size_t)64) - 64;
    AUTO_WIDE(top);
    mpz_tdiv_q_2exp(top, units, dropped);
    uint64_t bits = mpz_getlimbn(top, 0) | (mpz_scan1(units, 0) < dropped);
    return mpz_sgn(units) * ldexp((double)bits, (int)dropped);
}

void print_wide(const mpz_t units, unsigned scale, struct buffer *out) {
    char digits[2 * WIDE_DIGITS + 8];
    mpz_t magnitude;
    mpz_roinit_n(magnitude, mpz_limbs_read(units), (mp_size_t)mpz_size(units));
    int size = gmp_snprintf(digits, sizeof digits, "%0*Zd", scale + 1, magnitude);
    ASSERT(size < (int)sizeof digits);
    print_decimal_digits(mpz_sgn(units) < 0, SLICE(digits, size), scale, out);
}

enum parse_result parse_wide(struct slice text, unsigned precision, unsigned scale, mpz_t out) {
    struct decimal_text number;
    if (!decimal_text_scan(text, scale, &number)) return PARSE_MALFORMED;
    if (number.count > precision) return PARSE_OUT_OF_RANGE;
    mpz_set_ui(out, 0);
    for (size_t i = 0; i < number.count; i++) {
        mpz_mul_ui(out, out, 10);
        mpz_add_ui(out, out, decimal_text_digit(&number, i));
    }
    if (number.negative) mpz_neg(out, out);
    return PARSE_OK;
}
