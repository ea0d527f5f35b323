// Parts of dates and times, and the starts of the periods that they lie in.
#include "compute/functions/kernel.h"
#include "compute/functions/time/date_arithmetic.h"

// A moment as a zone's clocks show it.
struct moment {
    const struct time_zone *zone;
    int64_t utc, day, second; // `second` of the day
    int64_t nanosecond;
};

typedef int64_t part_fn(const struct moment *at, int64_t parameter);

struct extraction {
    part_fn *part;
    int64_t parameter;
    const struct type *from;
    const struct time_zone *zone;
    int64_t highest; // results saturate, which keeps their order
};

static int64_t year(const struct moment *at, UNUSED int64_t n) {
    return civil_from_days(at->day).year;
}

// The month, or the quarter if `n` is 3.
static int64_t month(const struct moment *at, int64_t n) {
    return (civil_from_days(at->day).month - 1) / n + 1;
}

static int64_t day_of_month(const struct moment *at, UNUSED int64_t n) {
    return civil_from_days(at->day).day;
}

static int64_t day_of_year(const struct moment *at, UNUSED int64_t n) {
    return at->day - days_from_civil(year(at, 0), 1, 1) + 1;
}

// Modes 0 and 1 begin on Monday, with 1 and 0; modes 2 and 3 on Sunday, with 0 and 1.
static int64_t day_of_week(const struct moment *at, int64_t mode) {
    int64_t weekday = weekday_of(at->day);
    return mode & 2 ? weekday % 7 + (mode & 1) : weekday - (mode & 1);
}

static int64_t hour(const struct moment *at, UNUSED int64_t n) { return at->second / 3600; }
static int64_t minute(const struct moment *at, UNUSED int64_t n) { return at->second / 60 % 60; }
static int64_t second(const struct moment *at, UNUSED int64_t n) { return at->second % 60; }
static int64_t millisecond(const struct moment *at, UNUSED int64_t n) {
    return at->nanosecond / 1000000;
}

// The first `n` fields of YYYYMMDDhhmmss.
static int64_t digits(const struct moment *at, int64_t n) {
    struct civil_date date = civil_from_days(at->day);
    int64_t number = date.year * 100 + date.month;
    if (n > 2) number = number * 100 + date.day;
    return n > 3 ? number * 1000000 + hour(at, 0) * 10000 + minute(at, 0) * 100 + second(at, 0)
                 : number;
}

// A week belongs to the year of its Thursday.
static int64_t iso_week_or_year(const struct moment *at, int64_t wants_year) {
    struct moment thursday = {.day = at->day - weekday_of(at->day) + 4};
    return wants_year ? year(&thursday, 0) : (day_of_year(&thursday, 0) + 6) / 7;
}

// Odd modes begin on Monday, even ones on Sunday.
static int64_t week_start(const struct moment *at, int64_t mode) {
    return at->day - day_of_week(at, mode & 1 ? 1 : 2);
}

// MySQL's modes, and ClickHouse's 8 and 9. The first week of a year is the first that has a given
// day of its own in it: its first, its fourth or its last.
static struct moment deciding_day(const struct moment *at, int64_t mode) {
    int64_t which = mode >= 8 ? 6 : (mode & 1) != (mode >> 2 & 1) ? 3 : 0;
    return (struct moment){.day = week_start(at, mode) + which};
}

static int64_t week(const struct moment *at, int64_t mode) {
    struct moment decider = deciding_day(at, mode);
    int64_t counted_in = year(mode & 10 ? &decider : at, 0);
    return floor_divide(decider.day - days_from_civil(counted_in, 1, 1), 7) + 1;
}

static int64_t year_and_week(const struct moment *at, int64_t mode) {
    struct moment decider = deciding_day(at, mode);
    return year(&decider, 0) * 100 + week(at, mode | 2);
}

// Whole units since a fixed moment in the past.
static int64_t relative(const struct moment *at, int64_t unit) {
    if (unit >= INTERVAL_MONTH)
        return (month_number(at->day) + (unit == INTERVAL_MONTH)) / unit_months(unit);
    if (unit == INTERVAL_WEEK) return (at->day + 8 - weekday_of(at->day)) / 7;
    return unit == INTERVAL_DAY ? at->day : at->utc / unit_seconds(unit);
}

static int64_t start_of_weeks(const struct moment *at, int64_t n) {
    return at->day - floor_modulo(at->day - 4, 7 * n);
}

static int64_t start_of_months(const struct moment *at, int64_t n) {
    int64_t months = month_number(at->day), origin = n % 12 ? 1900 * 12 : 0;
    return month_start(months - floor_modulo(months - origin, n));
}

static int64_t end_of_month(const struct moment *at, UNUSED int64_t n) {
    return month_start(month_number(at->day) + 1) - 1;
}

static int64_t start_of_days(const struct moment *at, int64_t n) {
    return time_zone_start_of_day(at->zone, at->day - floor_modulo(at->day, n));
}

static int64_t start_of_seconds(const struct moment *at, int64_t n) {
    if (n == 3600) return at->utc - (uint32_t)at->second % 3600;
    if (3600 % n == 0) return at->utc - at->second % n;
    if (n % 3600) return at->utc - floor_modulo(at->utc, n);
    return time_zone_to_utc(at->zone, at->day * SECONDS_PER_DAY + at->second - at->second % n);
}

static bool extract(const struct batch *batch) {
    BATCH_AS(int64_t, int64_t, int64_t);
    const struct extraction how = *(const struct extraction *)batch->state;
    int64_t per_second = power_of_ten(how.from->scale), per_tick = 1000000000 / per_second;
    bool is_date = type_is_date(how.from);
    for (size_t i = 0; i < count; i++) {
        if (is_date && i && a[i] == a[i - 1]) {
            out[i] = out[i - 1];
            continue;
        }
        struct moment at = {
            .zone = how.zone, .utc = is_date ? a[i] * SECONDS_PER_DAY : a[i], .day = a[i]};
        if (how.from->kind == TYPE_DATETIME64) {
            at.utc = floor_divide(a[i], per_second);
            at.nanosecond = (a[i] - at.utc * per_second) * per_tick;
            at.utc = MIN(MAX(at.utc, CALENDAR_FIRST_SECOND - SECONDS_PER_DAY),
                         CALENDAR_LAST_SECOND + SECONDS_PER_DAY);
        }
        if (!is_date) {
            int64_t local = time_zone_to_local(how.zone, at.utc);
            at.day = floor_divide(local, SECONDS_PER_DAY);
            at.second = local - at.day * SECONDS_PER_DAY;
        }
        out[i] = MIN(MAX(how.part(&at, how.parameter), 0), how.highest);
    }
    return true;
}

// The parts of a DateTime that repeat, in a zone whose offset never changes, without a branch.
// Doubles hold these numbers exactly, and the half keeps a rounded reciprocal on the right side.
CPU_CLONES static bool extract_evenly(const struct batch *batch) {
    BATCH_AS(uint32_t, uint32_t, uint32_t);
    const struct extraction *how = batch->state;
    bool is_start = how->part == start_of_seconds;
    double offset = how->zone->periods[0].offset;
    double period = is_start ? (double)how->parameter : how->part == hour ? SECONDS_PER_DAY : 3600;
    double per_period = 1 / period, per_unit = is_start            ? 1
                                               : how->part == hour ? 1.0 / 3600
                                                                   : 1.0 / 60;
    for (size_t i = 0; i < count; i++) {
        // Vector units convert only signed numbers. A day is added to keep the time positive.
        double local =
            (double)(int32_t)(a[i] ^ 0x80000000) + (0x1p31 + SECONDS_PER_DAY + 0.5 + offset);
        uint32_t into = (int32_t)((local - (int32_t)(local * per_period) * period) * per_unit);
        out[i] = is_start ? a[i] - MIN(into, a[i]) : into;
    }
    return true;
}

static bool is_even(const struct extraction *how) {
    if (how->from->kind != TYPE_DATETIME || how->zone->period_count > 1) return false;
    if (how->part == start_of_seconds) return how->parameter > 2 && 3600 % how->parameter == 0;
    return how->part == hour || how->part == minute;
}

static int bind_extraction(struct binding *binding, size_t zone_index, struct extraction how,
                           struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, zone_index, &zone, err));
    how.from = binding->types[0];
    how.zone = time_zone_or_server(zone);
    bool needs_time = how.part == hour || how.part == minute || how.part == second ||
                      how.part == millisecond || how.part == start_of_seconds;
    if (needs_time && type_is_date(how.from)) return bind_refuse(binding, 0, "a time", err);
    if (binding->result->kind == TYPE_DATETIME) binding->result = type_datetime(zone);
    how.highest =
        binding->result->width == 8 ? INT64_MAX : (INT64_C(1) << 8 * binding->result->width) - 1;
    struct kernel kernel = is_even(&how) ? unary_kernel(extract_evenly, TYPE_UINT32, TYPE_UINT32)
                                         : unary_kernel(extract, TYPE_INT64, TYPE_INT64);
    kernel.state = arena_copy(binding->arena, &how, sizeof how);
    bind_kernel(binding, kernel);
    return 0;
}

static int bind_part(struct binding *binding, struct error *err) {
    struct extraction how = *(const struct extraction *)binding->call.function->data;
    bool has_mode = binding->count > 1 && type_is_integer(binding->types[1]);
    if (has_mode) how.parameter = column_get_int(binding->constants[1], 0);
    return bind_extraction(binding, 1 + has_mode, how, err);
}

#define PART(id, aliases_, signature_, type, traits_, part_, parameter_)                           \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = #type, .traits = traits_,             \
             .data = &(const struct extraction){.part = part_, .parameter = parameter_},           \
             .bind = bind_part)
#define CYCLIC(id, aliases, type, part, parameter)                                                 \
    PART(id, aliases, "t|S", type, 0, part, parameter)
#define RISING(id, aliases, type, part, parameter)                                                 \
    PART(id, aliases, "t|S", type, TRAIT_MONOTONIC, part, parameter)
RISING(toYear, "YEAR", UInt16, year, 0);
CYCLIC(toQuarter, "QUARTER", UInt8, month, 3);
CYCLIC(toMonth, "MONTH", UInt8, month, 1);
CYCLIC(toDayOfMonth, "DAY,DAYOFMONTH", UInt8, day_of_month, 0);
CYCLIC(toDayOfYear, "DAYOFYEAR", UInt16, day_of_year, 0);
CYCLIC(toHour, "HOUR", UInt8, hour, 0);
CYCLIC(toMinute, "MINUTE", UInt8, minute, 0);
CYCLIC(toSecond, "SECOND", UInt8, second, 0);
CYCLIC(toMillisecond, "MILLISECOND", UInt16, millisecond, 0);
CYCLIC(toISOWeek, NULL, UInt8, iso_week_or_year, false);
RISING(toISOYear, NULL, UInt16, iso_week_or_year, true);
RISING(toYYYYMM, NULL, UInt32, digits, 2);
RISING(toYYYYMMDD, NULL, UInt32, digits, 3);
CYCLIC(toYYYYMMDDhhmmss, NULL, UInt64, digits, 6);
RISING(toStartOfYear, NULL, Date, start_of_months, 12);
RISING(toStartOfQuarter, NULL, Date, start_of_months, 3);
RISING(toStartOfMonth, NULL, Date, start_of_months, 1);
RISING(toLastDayOfMonth, "LAST_DAY", Date, end_of_month, 0);
RISING(toMonday, NULL, Date, start_of_weeks, 1);
RISING(toStartOfDay, NULL, DateTime, start_of_days, 1);
RISING(toStartOfHour, NULL, DateTime, start_of_seconds, 3600);
RISING(timeSlot, NULL, DateTime, start_of_seconds, 1800);
RISING(toStartOfFifteenMinutes, NULL, DateTime, start_of_seconds, 900);
RISING(toStartOfTenMinutes, NULL, DateTime, start_of_seconds, 600);
RISING(toStartOfFiveMinutes, "toStartOfFiveMinute", DateTime, start_of_seconds, 300);
RISING(toStartOfMinute, NULL, DateTime, start_of_seconds, 60);
PART(toDayOfWeek, "DAYOFWEEK", "t|XS", UInt8, 0, day_of_week, 0);
PART(toWeek, "week", "t|XS", UInt8, 0, week, 0);
PART(toYearWeek, "yearweek", "t|XS", UInt32, 0, year_and_week, 0);
RISING(toRelativeYearNum, NULL, UInt16, relative, INTERVAL_YEAR);
RISING(toRelativeQuarterNum, NULL, UInt32, relative, INTERVAL_QUARTER);
RISING(toRelativeMonthNum, NULL, UInt32, relative, INTERVAL_MONTH);
RISING(toRelativeWeekNum, NULL, UInt32, relative, INTERVAL_WEEK);
RISING(toRelativeDayNum, NULL, UInt32, relative, INTERVAL_DAY);
RISING(toRelativeHourNum, NULL, UInt32, relative, INTERVAL_HOUR);
RISING(toRelativeMinuteNum, NULL, UInt32, relative, INTERVAL_MINUTE);
RISING(toRelativeSecondNum, NULL, UInt32, relative, INTERVAL_SECOND);
PART(toStartOfWeek, NULL, "t|XS", Date, TRAIT_MONOTONIC, week_start, 0);

static int bind_period(struct binding *binding, enum interval_unit unit, int64_t count,
                       struct error *err) {
    if (count < 1 || count > INT32_MAX)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "The interval of %s must be positive",
                    binding->call.function->name);
    if (unit < INTERVAL_SECOND)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "%s is not implemented for parts of a second",
                    binding->call.function->name);
    struct extraction how = {.part = unit == INTERVAL_WEEK ? start_of_weeks : start_of_days,
                             .parameter = count};
    if (unit > INTERVAL_WEEK)
        how = (struct extraction){.part = start_of_months, .parameter = count * unit_months(unit)};
    if (unit < INTERVAL_DAY)
        how =
            (struct extraction){.part = start_of_seconds, .parameter = count * unit_seconds(unit)};
    binding->result = type_of(unit >= INTERVAL_WEEK ? TYPE_DATE : TYPE_DATETIME);
    return bind_extraction(binding, 2, how, err);
}

static int bind_start_of_interval(struct binding *binding, struct error *err) {
    if (binding->types[1]->kind != TYPE_INTERVAL)
        return bind_refuse(binding, 1, "an interval", err);
    return bind_period(binding, binding->types[1]->unit, column_get_int(binding->constants[1], 0),
                       err);
}

FUNCTION(toStartOfInterval, "tX|S", .traits = TRAIT_MONOTONIC, .bind = bind_start_of_interval);

static int bind_truncation(struct binding *binding, struct error *err) {
    enum interval_unit unit = INTERVAL_DAY;
    TRY(bind_unit(binding, 0, &unit, err));
    SWAP(binding->types[0], binding->types[1]);
    int code = bind_period(binding, unit, 1, err);
    SWAP(binding->types[0], binding->types[1]);
    if (!code) ((struct kernel *)binding->call.state)->first_argument = 1;
    return code;
}

FUNCTION(dateTrunc, "St|S", .aliases = "DATE_TRUNC", .bind = bind_truncation);

static int offset_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    const struct type *type = in->arguments[0]->type;
    int64_t utc = floor_divide(column_get_int(in->arguments[0], row), power_of_ten(type->scale));
    column_push_int(out, time_zone_offset(time_zone_or_server(type->zone), utc));
    return 0;
}

FUNCTION(timezoneOffset, "t", .aliases = "timeZoneOffset", .returns = "Int32",
         .each_row = offset_row);

// The variant is the digits that stay.
static int fraction_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    int64_t ticks = arg_int(in, 0, row, 0);
    int64_t excess = floor_modulo(ticks, power_of_ten(out->type->scale - in->variant));
    column_push_int(out, ticks < INT64_MIN + excess ? INT64_MIN : ticks - excess);
    return 0;
}

static int bind_fraction(struct binding *binding, struct error *err) {
    if (binding->types[0]->kind != TYPE_DATETIME64)
        return bind_refuse(binding, 0, "a DateTime64", err);
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 1, &zone, err));
    binding->result =
        type_datetime64(MAX(binding->types[0]->scale, (unsigned)binding->variant), zone);
    return bind_as(binding, 0, binding->result, err);
}

#define FRACTION(id, digits)                                                                       \
    FUNCTION(id, "t|S", .traits = TRAIT_MONOTONIC, .variant = digits, .bind = bind_fraction,       \
             .each_row = fraction_row)
FRACTION(toStartOfSecond, 0);
FRACTION(toStartOfMillisecond, 3);
FRACTION(toStartOfMicrosecond, 6);
