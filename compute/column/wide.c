#include "compute/column/wide.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/uuid.h"

void column_get_wide(const struct column *column, size_t row, mpz_t out) {
    struct slice bytes = column_get_string(column, row);
    if (column->type->kind == TYPE_IPV6) {
        mpz_import(out, bytes.size, 1, 1, 0, 0, bytes.data);
    } else if (column->type->kind == TYPE_UUID) {
        const struct uuid *uuid = (const void *)bytes.data;
        mpz_import(out, 2, 1, sizeof uuid->high, 0, 0, (uint64_t[]){uuid->high, uuid->low});
    } else {
        wide_load(bytes, units_are_signed(column->type), out);
    }
}

void column_push_wide(struct column *column, const mpz_t units) {
    size_t width = column->type->width;
    char *bytes = buffer_extend(&column->data, width);
    wide_store(units, bytes, width);
    for (size_t i = 0; column->type->kind == TYPE_IPV6 && i < width / 2; i++)
        SWAP(bytes[i], bytes[width - 1 - i]);
    column_end_row(column);
}

int wide_compare(const struct type *type, const char *a, const char *b) {
    bool a_negative = (int8_t)a[type->width - 1] < 0, b_negative = (int8_t)b[type->width - 1] < 0;
    if (a_negative != b_negative && !type->is_unsigned) return b_negative - a_negative;
    return mpn_cmp((const void *)a, (const void *)b, (mp_size_t)(type->width / sizeof(mp_limb_t)));
}

static bool from_float(double value, bool exact, struct column *out) {
    double power = wide_to_float(wide_power(out->type->scale)), scaled = value * power;
    if (!isfinite(scaled)) return false;
    scaled = exact ? round(scaled) : trunc(scaled);
    AUTO_WIDE(units);
    mpz_set_d(units, scaled);
    if (fabs(scaled) > 0x1p53) { // the product was rounded, so it is done again in full
        int exponent = 0;
        mpz_set_d(units, ldexp(frexp(value, &exponent), DBL_MANT_DIG));
        mpz_mul(units, units, wide_power(out->type->scale));
        exponent -= DBL_MANT_DIG;
        (exponent < 0 ? mpz_tdiv_q_2exp : mpz_mul_2exp)(units, units, abs(exponent));
    } else if (exact && scaled / power != value)
        return false;
    if (!wide_fits(units, out->type) && (exact || !out->type->is_wide_integer)) return false;
    return column_push_wide(out, units), true;
}

bool wide_convert(const struct column *column, size_t row, bool exact, struct column *out) {
    const struct type *from = column->type, *to = out->type;
    if (type_is_float(from)) return from_float(column_get_float(column, row), exact, out);
    AUTO_WIDE(units);
    column_get_wide(column, row, units);
    if (type_is_float(to)) {
        column_push_float(out, wide_to_float(units) / wide_to_float(wide_power(from->scale)));
        return true;
    }
    if (to->kind == TYPE_BOOL) return column_push_uint(out, mpz_sgn(units) != 0), true;
    if (exact && from->scale > to->scale &&
        !mpz_divisible_p(units, wide_power(from->scale - to->scale)))
        return false;
    wide_rescale(units, from->scale, to->scale);
    bool wraps = !exact && type_is_whole(from) && type_is_whole(to);
    if (!wraps && !wide_fits(units, to)) return false;
    return column_push_wide(out, units), true;
}
