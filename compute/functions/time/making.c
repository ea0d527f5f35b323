// Dates and times from numbers.
#include "compute/functions/time/making.h"

#include "compute/column/text.h"
#include "compute/types/time_text.h"

bool push_fields(struct column *out, struct fields at, const struct time_zone *zone) {
    const struct type *type = out->type;
    bool valid = at.year >= 1900 && at.year <= 2299 && at.month >= 1 && at.month <= 12 &&
                 at.day >= 1 && at.day <= 31;
    int64_t value = valid ? days_from_civil(at.year, at.month, at.day) : 0;
    if (!type_is_date(type))
        value = time_zone_to_utc(zone, value * SECONDS_PER_DAY + at.hour * 3600 + at.minute * 60 +
                                           at.second);
    valid &= type_is_signed(type) || !(value >> 8 * type->width);
    valid &= !__builtin_mul_overflow(value, power_of_ten(type->scale), &value);
    if (valid)
        column_push_int(out, value + at.nanosecond / power_of_ten(9 - type->scale));
    else
        column_push_default(out);
    return valid;
}

int bind_time_result(struct binding *binding, size_t index, bool has_scale, struct error *err) {
    const struct type *type = binding->result;
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, index, &zone, err));
    uint64_t scale = has_scale && index <= binding->count
                         ? column_get_uint(binding->constants[index - 1], 0)
                         : type->scale;
    if (scale > TYPE_MAX_SCALE)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A DateTime64 has at most %d digits",
                    TYPE_MAX_SCALE);
    binding->result =
        type->kind == TYPE_DATETIME ? type_datetime(zone) : type_datetime64(scale, zone);
    if (type->nullable) binding->result = type_nullable(binding->result);
    return 0;
}

// As `push_fields`, but the earliest time stands for one that does not exist.
static void push_or_earliest(struct column *out, struct fields at, const struct time_zone *zone) {
    if (push_fields(out, at, zone)) return;
    column_truncate(out, out->rows - 1);
    push_fields(out, (struct fields){1900, 1, 1}, zone);
}

static void push_made(struct column *out, struct fields at) {
    if (type_is_date(out->type))
        push_fields(out, at, NULL);
    else
        push_or_earliest(out, at, time_zone_or_server(out->type->zone));
}

static int make_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    int64_t field[7] = {0};
    for (size_t i = 0; i < 6U + (out->type->kind == TYPE_DATETIME64); i++)
        field[i] = (int32_t)arg_int(in, i, row, 0);
    struct fields at = {field[0],
                        field[1],
                        field[2],
                        field[3],
                        field[4],
                        field[5],
                        field[6] * power_of_ten(9 - out->type->scale)};
    if (in->count == 2) { // a year, and a day of it
        struct civil_date date = civil_from_days(days_from_civil(at.year, 1, 1) + field[1] - 1);
        at = (struct fields){date.year == at.year ? at.year : 0, date.month, date.day};
    }
    push_made(out, at);
    return 0;
}

// The variant is the position of the optional zone.
static int bind_maker(struct binding *binding, struct error *err) {
    return binding->variant ? bind_time_result(binding, binding->variant,
                                               binding->result->kind == TYPE_DATETIME64, err)
                            : 0;
}

#define MAKER(id, signature, type, zone_position, each_row_)                                       \
    FUNCTION(id, signature, .returns = type, .traits = TRAIT_ANY_CASE, .variant = zone_position,   \
             .bind = bind_maker, .each_row = each_row_)
MAKER(makeDate, "ii|i", "Date", 0, make_row);
MAKER(makeDate32, "ii|i", "Date32", 0, make_row);
MAKER(makeDateTime, "iiiiii|S", "DateTime", 6, make_row);
MAKER(makeDateTime64, "iiiiii|iIS", "DateTime64(3)", 8, make_row);

static int digits_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    int64_t digits = arg_int(in, 0, row, 0), time = type_is_date(out->type) ? 0 : digits % 1000000;
    int64_t date = type_is_date(out->type) ? digits : digits / 1000000;
    push_made(out, (struct fields){date / 10000, date / 100 % 100, date % 100, time / 10000,
                                   time / 100 % 100, time % 100});
    return 0;
}

MAKER(YYYYMMDDToDate, "i", "Date", 0, digits_row);
MAKER(YYYYMMDDToDate32, "i", "Date32", 0, digits_row);
MAKER(YYYYMMDDhhmmssToDateTime, "i|S", "DateTime", 1, digits_row);
MAKER(YYYYMMDDhhmmssToDateTime64, "i|IS", "DateTime64(3)", 2, digits_row);
FORMULA(fromDaysSinceYearZero, "i", "addDays(toDate(0), a - 719528)", .aliases = "FROM_DAYS");
FORMULA(fromDaysSinceYearZero32, "i", "addDays(toDate32(0), a - 719528)");
FORMULA(toDateTime32, "x|S", "toDateTime(a); toDateTime(a, b)");
FORMULA(timestamp, "x|s",
        "toDateTime64(a, 6); addMicroseconds(toDateTime64(a, 6), "
        "toUnixTimestamp64Micro(toDateTime64(concat('1970-01-01 ', b), 6, 'UTC')))",
        .traits = TRAIT_ANY_CASE);

// The variant is the position of the field among `struct fields`.
static int change_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    const struct time_zone *zone = time_zone_or_server(out->type->zone);
    int64_t value = column_get_int(in->arguments[0], row),
            per_second = power_of_ten(out->type->scale);
    int64_t local = type_is_date(out->type)
                        ? value * SECONDS_PER_DAY
                        : time_zone_to_local(zone, floor_divide(value, per_second));
    struct civil_date date = civil_from_days(floor_divide(local, SECONDS_PER_DAY));
    int64_t second = floor_modulo(local, SECONDS_PER_DAY);
    int64_t field[] = {date.year,     date.month,       date.day,
                       second / 3600, second / 60 % 60, second % 60};
    field[in->variant] = (int32_t)arg_int(in, 1, row, 0);
    if (field[3] > 23 || field[4] > 59 || field[5] > 59 || field[in->variant] < 0) field[0] = 0;
    push_or_earliest(out,
                     (struct fields){field[0], field[1], field[2], field[3], field[4], field[5],
                                     floor_modulo(value, per_second) * (1000000000 / per_second)},
                     zone);
    return 0;
}

static int bind_change(struct binding *binding, struct error *err) {
    const struct type *type = binding->result = binding->types[0];
    if (binding->variant >= 3 && type_is_date(type))
        binding->result =
            type->kind == TYPE_DATE ? type_of(TYPE_DATETIME) : type_datetime64(3, NULL);
    return bind_as(binding, 0, binding->result, err);
}

#define CHANGE(field, position)                                                                    \
    FUNCTION(change##field, "ti", .variant = position, .bind = bind_change, .each_row = change_row)
CHANGE(Year, 0);
CHANGE(Month, 1);
CHANGE(Day, 2);
CHANGE(Hour, 3);
CHANGE(Minute, 4);
CHANGE(Second, 5);

enum { JULIAN_DAY_OF_1970 = 40587 };

static int to_julian_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    struct parsed_time time;
    if (text.size == 10 && parse_time(text, &time) && time.exists && !time.is_utc)
        return column_push_int(out, time.seconds / SECONDS_PER_DAY + JULIAN_DAY_OF_1970), 0;
    if (out->type->nullable) return column_push_default(out), 0;
    return FAIL(err, ERR_CANNOT_PARSE_DATE, "Expected a date such as 2024-07-03, found %s",
                excerpt_of(text).text);
}

static int from_julian_row(struct invocation *in, size_t row, struct column *out,
                           struct error *err) {
    int64_t day = arg_int(in, 0, row, 0) - JULIAN_DAY_OF_1970;
    if (day >= days_from_civil(0, 1, 1) && day < days_from_civil(10000, 1, 1))
        return print_date(day, &out->data), column_end_row(out), 0;
    if (out->type->nullable) return column_push_default(out), 0;
    return FAIL(err, ERR_CANNOT_FORMAT_DATETIME, "The day %ld is not in the years 0 to 9999",
                arg_int(in, 0, row, 0));
}

FUNCTION(toModifiedJulianDay, "s", .returns = "Int32", .flags = FUNCTION_MAY_FAIL,
         .each_row = to_julian_row);
FUNCTION(toModifiedJulianDayOrNull, "s", .returns = "Nullable(Int32)", .each_row = to_julian_row);
FUNCTION(fromModifiedJulianDay, "i", .returns = "String", .flags = FUNCTION_MAY_FAIL,
         .each_row = from_julian_row);
FUNCTION(fromModifiedJulianDayOrNull, "i", .returns = "Nullable(String)",
         .each_row = from_julian_row);
