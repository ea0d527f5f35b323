// Integers are one stream. Floats are a byte, then one stream: with AS_BITS their bit patterns,
// otherwise the integers that give them exactly when divided by ten to the power of that byte.
#include <math.h>

#include "storage/encoding/bitpack.h"
#include "storage/encoding/values.h"

enum { AS_BITS = 255, SAMPLE_ROWS = 32 };

static const double powers_of_ten[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8};

// Adding it rounds a double below 2^51 to an integer, which its low bits then hold. AVX2 has no
// other way to convert between the two.
static const double rounder = 0x1.8p52;

ALWAYS_INLINE int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

ALWAYS_INLINE double load_float(const void *values, size_t index, size_t width) {
    return width == 4 ? ((const float *)values)[index] : ((const double *)values)[index];
}

ALWAYS_INLINE double unscale(int64_t scaled, double power, size_t width) {
    int64_t bits = scaled + bits_of(rounder);
    double shifted;
    memcpy(&shifted, &bits, sizeof shifted);
    return width == 4 ? (float)(shifted - rounder) / (float)power : (shifted - rounder) / power;
}

ALWAYS_INLINE bool scale_floats(const void *values, size_t count, double power,
                                int64_t *restrict out, size_t width) {
    int64_t differences = 0;
    for (size_t i = 0; i < count; i++) {
        double value = load_float(values, i, width);
        out[i] = bits_of(value * power + rounder) - bits_of(rounder);
        differences |= (bits_of(unscale(out[i], power, width)) ^ bits_of(value)) | (value != value);
    }
    return !differences;
}

CPU_CLONES static bool try_digits(const struct column *column, size_t rows, unsigned digits,
                                  int64_t *out) {
    const void *values = column_data(column);
    return column->type->width == 4 ? scale_floats(values, rows, powers_of_ten[digits], out, 4)
                                    : scale_floats(values, rows, powers_of_ten[digits], out, 8);
}

// The fewest decimal digits that lose nothing, with the scaled values in `out`; or AS_BITS.
static unsigned find_digits(const struct column *column, int64_t *out) {
    for (unsigned digits = 0; digits < COUNT_OF(powers_of_ten); digits++)
        if (try_digits(column, MIN(column->rows, (size_t)SAMPLE_ROWS), digits, out) &&
            try_digits(column, column->rows, digits, out))
            return digits;
    return AS_BITS;
}

// The least and most of `values`, once `flip` has made their order that of signed integers.
CPU_CLONES static void find_extremes(const int64_t *values, size_t count, int64_t flip,
                                     int64_t extremes[2]) {
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i] ^ flip;
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    extremes[0] = least ^ flip;
    extremes[1] = most ^ flip;
}

static void bound_integers(const struct column *column, const int64_t *wide,
                           struct bounds *bounds) {
    int64_t extremes[2];
    find_extremes(wide, column->rows, type_is_signed(column->type) ? 0 : INT64_MIN, extremes);
    buffer_append(&bounds->least, &extremes[0], column->type->width);
    buffer_append(&bounds->most, &extremes[1], column->type->width);
    bounds->known = true;
}

// A NaN compares with nothing, so a block that has one has no bounds.
static void bound_floats(const struct column *column, struct bounds *bounds) {
    size_t width = column->type->width, least_row = 0, most_row = 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < column->rows; i++) {
        double value = load_float(column_data(column), i, width);
        if (isnan(value)) return;
        if (UNLIKELY(value < least)) least = value, least_row = i;
        if (UNLIKELY(value > most)) most = value, most_row = i;
    }
    buffer_append(&bounds->least, column->data.data + least_row * width, width);
    buffer_append(&bounds->most, column->data.data + most_row * width, width);
    bounds->known = true;
}

int numbers_encode(const struct column *column, const struct codec *codec, struct buffer *out,
                   struct bounds *bounds, struct error *err) {
    const struct type *type = column->type;
    AUTO_DATA int64_t *wide = NULL;
    TRY(data_resize(&wide, column->rows * sizeof *wide, err));
    unsigned digits = type_is_float(type) && !codec->plain ? find_digits(column, wide) : AS_BITS;
    if (type_is_float(type)) buffer_put(out, (char)digits);
    if (digits == AS_BITS)
        integers_widen(column_data(column), column->rows, type->width, type_is_signed(type), wide);
    if (bounds && column->rows) {
        if (type_is_float(type))
            bound_floats(column, bounds);
        else
            bound_integers(column, wide, bounds);
    }
    return integers_encode(wide, column->rows, codec, out, err);
}

CPU_CLONES static void unscale_floats(const int64_t *scaled, size_t count, double power,
                                      size_t width, void *restrict out) {
    if (width == 4)
        for (size_t i = 0; i < count; i++) ((float *)out)[i] = (float)unscale(scaled[i], power, 4);
    else
        for (size_t i = 0; i < count; i++) ((double *)out)[i] = unscale(scaled[i], power, 8);
}

int numbers_decode(struct cursor *in, struct column *column, struct error *err) {
    size_t rows = column->rows, width = column->type->width;
    unsigned digits = type_is_float(column->type) ? cursor_u8(in) : AS_BITS;
    if (digits == AS_BITS) return integers_decode(in, rows, width, column_data_mut(column), err);
    if (digits >= COUNT_OF(powers_of_ten)) return FAIL_MALFORMED(err);
    AUTO_DATA int64_t *scaled = NULL;
    TRY(data_resize(&scaled, rows * sizeof *scaled, err));
    TRY(integers_decode(in, rows, sizeof *scaled, scaled, err));
    unscale_floats(scaled, rows, powers_of_ten[digits], width, column_data_mut(column));
    return 0;
}
