#include "compute/column/decimals.h"

#include <math.h>

#include "compute/column/text.h"
#include "compute/column/wide.h"

int128 column_get_decimal(const struct column *column, size_t row) {
    DEBUG_ASSERT(!type_is_wide(column->type));
    column = column_resolve(column, &row);
    if (column->type->width == sizeof(int128)) return ((const int128 *)column_data(column))[row];
    return type_is_signed(column->type) ? (int128)column_get_int(column, row)
                                        : (int128)column_get_uint(column, row);
}

void decimals_read(const struct column *column, size_t first, size_t count, int128 *out) {
    if (!type_holds_number(column->type)) {
        for (size_t i = 0; i < count; i++) out[i] = column_get_decimal(column, first + i);
        return;
    }
    struct number_reader reader;
    number_reader_init(&reader, column, TYPE_INT64);
    const int64_t *values = number_reader_get(&reader, first, count);
    bool is_signed = type_is_signed(column->type);
    for (size_t i = 0; i < count; i++)
        out[i] = is_signed ? (int128)values[i] : (int128)(uint64_t)values[i];
}

void column_push_decimal(struct column *column, int128 units) {
    // The padding takes the bytes that a narrower type does not need.
    memcpy(buffer_extend(&column->data, column->type->width), &units, sizeof units);
    column_end_row(column);
}

static bool holds(const struct type *type, int128 units) {
    if (type->width == sizeof units) return true;
    int128 span = (int128)1 << 8 * type->width, least = type_is_signed(type) ? -span / 2 : 0;
    return units >= least && units < least + span;
}

// ClickHouse cuts a float's product off, so 0.29 becomes 0.28. An exact cast takes the decimal that
// reads back as the float.
static bool float_to_units(double value, unsigned scale, bool exact, int128 *units) {
    double power = (double)decimal_power(scale), scaled = value * power;
    if (!(fabs(scaled) < 0x1p127)) return false;
    *units = (int128)(exact ? round(scaled) : scaled);
    return !exact || (double)*units / power == value;
}

static bool convert_row(const struct column *column, size_t row, bool exact, struct column *out) {
    const struct type *from = column->type, *to = out->type;
    if (type_is_wide(from) || type_is_wide(to)) return wide_convert(column, row, exact, out);
    int128 units = 0;
    if (type_is_float(from)) {
        if (!float_to_units(column_get_float(column, row), to->scale, exact, &units)) return false;
    } else {
        units = column_get_decimal(column, row);
        if (type_is_float(to))
            return column_push_float(out, (double)units / (double)decimal_power(from->scale)), true;
        if (to->kind == TYPE_BOOL) return column_push_uint(out, units != 0), true;
        if (exact && from->scale > to->scale && units % decimal_power(from->scale - to->scale))
            return false;
        if (!decimal_rescale(&units, from->scale, to->scale)) return false;
    }
    if (!holds(to, units)) return false;
    column_push_decimal(out, units);
    return true;
}

int cast_decimal(const struct column *column, const struct type *to, enum cast_mode mode,
                 uint8_t *rejected, struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(to);
    TRY(column_reserve(result, column->rows, err));
    for (size_t row = 0; row < column->rows; row++) {
        if (convert_row(column, row, mode == CAST_EXACT, result)) continue;
        AUTO(buffer) text = {0};
        if ((mode == CAST_PLAIN || mode == CAST_INSERT) && !column_is_null(column, row))
            return FAIL_HINT(err,
                             to->is_wide_integer ? ERR_CANNOT_CONVERT_TYPE : ERR_DECIMAL_OVERFLOW,
                             "Use a wider type.", "The value %s does not fit in %s",
                             excerpt_of(value_text(column, row, &text)).text, to->name);
        if (rejected) rejected[row] = 1;
        column_push_default(result);
    }
    *out = MOVE(result);
    return 0;
}
