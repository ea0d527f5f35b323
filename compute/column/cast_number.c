#include "compute/column/cast_number.h"

#include <math.h>

#include "compute/column/convert.h"
#include "compute/types/time_zone.h"

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    return MIN(MAX(value, low), high);
}

static long double exact_value(const struct column *column, size_t row) {
    if (type_is_float(column->type)) return column_get_float(column, row);
    if (type_is_signed(column->type)) return column_get_int(column, row);
    return column_get_uint(column, row);
}

// Days or seconds, whichever the target needs first, from a date or a time.
static void to_days_or_seconds(const struct type *from, const struct type *to, int64_t *values,
                               size_t count) {
    const struct time_zone *zone = time_zone_or_server(from->zone ? from->zone : to->zone);
    if (type_is_date(from)) {
        if (type_is_date(to)) return;
        for (size_t i = 0; i < count; i++) values[i] = time_zone_start_of_day(zone, values[i]);
        return;
    }
    int64_t per_second = power_of_ten(from->scale);
    if (from->scale)
        for (size_t i = 0; i < count; i++) values[i] = floor_divide(values[i], per_second);
    if (type_is_date(to))
        for (size_t i = 0; i < count; i++)
            values[i] = floor_divide(time_zone_to_local(zone, values[i]), SECONDS_PER_DAY);
}

// A number too large to be a day is a Unix time.
static void number_to_days(int64_t *values, size_t count, int64_t last_day) {
    const struct time_zone *zone = time_zone_server();
    for (size_t i = 0; i < count; i++)
        if (values[i] > last_day)
            values[i] =
                time_zone_to_local(zone, MIN(values[i], (int64_t)UINT32_MAX)) / SECONDS_PER_DAY;
}

static void rescale(int64_t *values, size_t count, unsigned from, unsigned to) {
    int64_t factor = power_of_ten(from < to ? to - from : from - to), limit = INT64_MAX / factor;
    for (size_t i = 0; i < count; i++)
        values[i] =
            from < to ? clamp(values[i], -limit, limit) * factor : floor_divide(values[i], factor);
}

// Reads a batch as Int64, saturating. Floats are multiplied by 10^scale first.
static void read_saturated(struct number_reader *reader, size_t first, size_t count, unsigned scale,
                           int64_t *values) {
    const void *batch = number_reader_get(reader, first, count);
    memcpy(values, batch, count * sizeof *values);
    if (reader->column->type->kind == TYPE_UINT64)
        for (size_t i = 0; i < count; i++) values[i] = values[i] < 0 ? INT64_MAX : values[i];
    if (reader->kind != TYPE_FLOAT64) return;
    double factor = (double)power_of_ten(scale);
    for (size_t i = 0; i < count; i++) {
        double value = ((const double *)batch)[i] * factor;
        values[i] = isnan(value) ? 0 : (int64_t)fmin(fmax(value, -9.2e18), 9.2e18);
    }
}

static void convert_to_temporal(const struct column *column, struct column *result) {
    const struct type *from = column->type, *to = result->type;
    struct number_reader reader;
    number_reader_init(&reader, column, type_is_float(from) ? TYPE_FLOAT64 : TYPE_INT64);
    int64_t values[NUMBER_BATCH], least = to->kind == TYPE_DATE32 ? CALENDAR_FIRST_DAY : 0;
    int64_t limit = to->kind == TYPE_DATE ? UINT16_MAX : least ? CALENDAR_LAST_DAY : UINT32_MAX;
    for (size_t first = 0; first < column->rows; first += NUMBER_BATCH) {
        size_t count = MIN(column->rows - first, (size_t)NUMBER_BATCH);
        read_saturated(&reader, first, count, to->scale, values);
        unsigned scale = type_is_float(from) ? to->scale : from->scale;
        if (type_is_temporal(from) && (from->kind != TYPE_DATETIME64 || from->kind != to->kind))
            to_days_or_seconds(from, to, values, count);
        else if (type_is_date(to))
            number_to_days(values, count, limit);
        if (to->kind == TYPE_DATETIME64)
            rescale(values, count, scale, to->scale);
        else
            for (size_t i = 0; i < count; i++) values[i] = clamp(values[i], least, limit);
        numbers_convert(TYPE_INT64, values, to->physical, result->data.data + first * to->width,
                        count);
    }
}

static void convert_from_ticks(const struct column *column, struct column *result) {
    int64_t per_second = power_of_ten(column->type->scale);
    const int64_t *ticks = column_data(column);
    column_truncate(result, 0);
    for (size_t i = 0; i < column->rows; i++)
        if (type_is_float(result->type))
            column_push_float(result, (double)ticks[i] / (double)per_second);
        else
            column_push_int(result, ticks[i] / per_second);
}

static int convert(const struct column *column, const struct type *to, struct column **out,
                   struct error *err) {
    const struct type *from = column->type;
    bool same_meaning = from->kind == to->kind ? from->scale == to->scale
                                               : !type_is_temporal(to) && to->kind != TYPE_BOOL &&
                                                     from->kind != TYPE_DATETIME64;
    if (same_meaning && from->width == to->width && type_is_float(from) == type_is_float(to)) {
        *out = column_view(column, to);
        return 0;
    }
    TRY(column_create(to, column->rows, out, err));
    uint8_t *data = column_data_mut(*out);
    if (same_meaning && !type_is_temporal(to))
        numbers_convert(from->physical, column_data(column), to->physical, data, column->rows);
    else if (type_is_temporal(to))
        convert_to_temporal(column, *out);
    else if (to->kind != TYPE_BOOL)
        convert_from_ticks(column, *out);
    else
        for (size_t first = 0; first < column->rows; first += NUMBER_BATCH)
            column_truth(column, first, MIN(column->rows - first, (size_t)NUMBER_BATCH),
                         data + first);
    return 0;
}

static int reject_inexact(const struct column *column, const struct column *result,
                          uint8_t *rejected, struct error *err) {
    AUTO(column) *back = NULL;
    if (type_is_temporal(column->type) || type_is_temporal(result->type))
        TRY(convert(result, column->type->bare, &back, err));
    for (size_t i = 0; i < column->rows; i++) {
        long double before = exact_value(column, i), after = exact_value(back ? back : result, i);
        rejected[i] |= before != after && !(isnan(before) && isnan(after));
    }
    return 0;
}

static int check_finite(const struct column *column, const struct type *to, struct error *err) {
    const void *data = column_data(column);
    const uint8_t *nulls = column_nulls(column);
    for (size_t i = 0; i < column->rows; i++) {
        double value =
            column->type->width == 8 ? ((const double *)data)[i] : ((const float *)data)[i];
        if (UNLIKELY(!isfinite(value)) && !(nulls && nulls[i]))
            return FAIL(err, ERR_CANNOT_CONVERT_TYPE, "Cannot convert inf or nan to %s", to->name);
    }
    return 0;
}

// An Enum that shares a name with its target is converted by name, and anything else by value.
static int convert_to_enum(const struct column *column, bool lenient, uint8_t *rejected,
                           struct column *result, struct error *err) {
    const struct type *to = result->type;
    for (size_t i = 0; i < column->rows; i++) {
        int64_t value = column_get_int(column, i);
        const struct enum_value *old =
            type_is_enum(column->type) ? enum_by_value(column->type, value) : NULL;
        const struct enum_value *element = old ? enum_by_name(to, old->name) : NULL;
        if (!element && exact_value(column, i) == value) element = enum_by_value(to, value);
        if (!element && !lenient && !column_is_null(column, i))
            return FAIL(err, ERR_UNKNOWN_ELEMENT_OF_ENUM, "The value %ld is not in %s", value,
                        to->name);
        column_push_int(result, (element ? element : to->values)->value);
        if (!element && rejected) rejected[i] = 1;
    }
    return 0;
}

int cast_number(const struct column *column, const struct type *to, enum cast_mode mode,
                uint8_t *rejected, struct column **out, struct error *err) {
    AUTO(column) *result = NULL;
    bool lenient = mode != CAST_PLAIN && mode != CAST_INSERT;
    if (type_is_enum(to)) {
        result = column_empty(to);
        TRY(convert_to_enum(column, lenient, rejected, result, err));
    } else {
        if (type_is_float(column->type) && to->kind <= TYPE_INT64 && !lenient)
            TRY(check_finite(column, to, err));
        TRY(convert(column, to, &result, err));
        if (mode == CAST_EXACT) TRY(reject_inexact(column, result, rejected, err));
    }
    *out = MOVE(result);
    return 0;
}
