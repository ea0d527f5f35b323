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
    int64_t lowest, highest; // results saturate, which keeps their order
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
// In units of `n` nanoseconds.
static int64_t fraction(const struct moment *at, int64_t n) { return at->nanosecond / n; }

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

static int64_t week_end(const struct moment *at, int64_t mode) { return week_start(at, mode) + 6; }

static int64_t start_of_iso_year(const struct moment *at, UNUSED int64_t n) {
    return week_start(at, 1) - 7 * (iso_week_or_year(at, false) - 1);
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
    // Where hours begin off the hour, ClickHouse counts them from a day earlier.
    int64_t offset = time_zone_offset(at->zone, 0);
    if (unit == INTERVAL_HOUR && time_zone_offset(at->zone, at->utc) % 3600)
        return (at->utc + SECONDS_PER_DAY - offset) / 3600;
    return unit == INTERVAL_DAY ? at->day : at->utc / unit_seconds(unit);
}

static int64_t days_since_year(const struct moment *at, int64_t n) {
    return at->day - days_from_civil(n, 1, 1);
}

static int64_t months_since_epoch(const struct moment *at, int64_t n) {
    return (month_number(at->day) - month_number(0)) / n;
}

static int64_t length_of_month(const struct moment *at, UNUSED int64_t n) {
    return days_in_month((int32_t)year(at, 0), month(at, 1));
}

// The same time of day on 1970-01-02.
static int64_t fixed_date(const struct moment *at, UNUSED int64_t n) {
    return time_zone_to_utc(at->zone, SECONDS_PER_DAY + at->second);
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
        out[i] = MIN(MAX(how.part(&at, how.parameter), how.lowest), how.highest);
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
                      how.part == fraction || how.part == fixed_date ||
                      how.part == start_of_seconds;
    if (needs_time && type_is_date(how.from)) return bind_refuse(binding, 0, "a time", err);
    if (binding->result->kind == TYPE_DATETIME) binding->result = type_datetime(zone);
    if (binding->result->kind == TYPE_DATETIME64) binding->result = type_datetime64(0, zone);
    how.lowest = type_is_signed(binding->result) ? INT64_MIN : 0;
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
CYCLIC(toMillisecond, "MILLISECOND", UInt16, fraction, 1000000);
CYCLIC(toMicrosecond, "MICROSECOND", UInt32, fraction, 1000);
CYCLIC(toNanosecond, "NANOSECOND", UInt32, fraction, 1);
CYCLIC(toDaysInMonth, NULL, UInt8, length_of_month, 0);
CYCLIC(toTimeWithFixedDate, NULL, DateTime, fixed_date, 0);
RISING(toDaysSinceYearZero, "TO_DAYS", UInt32, days_since_year, 0);
RISING(toYearNumSinceEpoch, NULL, UInt16, months_since_epoch, 12);
RISING(toMonthNumSinceEpoch, NULL, UInt32, months_since_epoch, 1);
RISING(toStartOfISOYear, NULL, Date, start_of_iso_year, 0);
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
PART(toLastDayOfWeek, NULL, "t|XS", Date, TRAIT_MONOTONIC, week_end, 0);
PART(toStartOfWeek, NULL, "t|XS", Date, TRAIT_MONOTONIC, week_start, 0);

// The state is the ticks in one period.
static int fraction_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    int64_t ticks = arg_int(in, in->variant, row, 0),
            excess = floor_modulo(ticks, *(const int64_t *)in->state);
    column_push_int(out, ticks < INT64_MIN + excess ? INT64_MIN : ticks - excess);
    return 0;
}

// The variant is the position of the time.
static int bind_fraction(struct binding *binding, unsigned scale, int64_t ticks, size_t zone_index,
                         struct error *err) {
    const struct type *type = binding->types[binding->variant];
    if (type->kind != TYPE_DATETIME64)
        return bind_refuse(binding, binding->variant, "a DateTime64", err);
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, zone_index, &zone, err));
    binding->result = type_datetime64(scale, zone ? zone : type->zone);
    binding->call.state = arena_copy(binding->arena, &ticks, sizeof ticks);
    binding->each_row = fraction_row;
    return bind_as(binding, binding->variant, binding->result, err);
}

static int bind_whole_unit(struct binding *binding, struct error *err) {
    unsigned digits = unit_scale(*(const enum interval_unit *)binding->call.function->data),
             scale = MAX(binding->types[0]->scale, digits);
    return bind_fraction(binding, scale, power_of_ten(scale - digits), 1, err);
}

#define FRACTION(id, unit)                                                                         \
    FUNCTION(id, "t|S", .traits = TRAIT_MONOTONIC, .data = &(const enum interval_unit){unit},      \
             .bind = bind_whole_unit)
FRACTION(toStartOfSecond, INTERVAL_SECOND);
FRACTION(toStartOfMillisecond, INTERVAL_MILLISECOND);
FRACTION(toStartOfMicrosecond, INTERVAL_MICROSECOND);
FRACTION(toStartOfNanosecond, INTERVAL_NANOSECOND);

// `is_wide` asks for Date32 or DateTime64.
static int bind_period(struct binding *binding, enum interval_unit unit, int64_t count,
                       bool is_wide, struct error *err) {
    struct extraction how = {.part = unit == INTERVAL_WEEK ? start_of_weeks : start_of_days,
                             .parameter = count};
    if (unit > INTERVAL_WEEK)
        how = (struct extraction){.part = start_of_months, .parameter = count * unit_months(unit)};
    if (unit < INTERVAL_DAY)
        how =
            (struct extraction){.part = start_of_seconds, .parameter = count * unit_seconds(unit)};
    binding->result = unit >= INTERVAL_WEEK ? type_of(is_wide ? TYPE_DATE32 : TYPE_DATE)
                      : is_wide             ? type_datetime64(0, NULL)
                                            : type_of(TYPE_DATETIME);
    return bind_extraction(binding, 2, how, err);
}

// (time, interval[, origin][, zone])
static int bind_start_of_interval(struct binding *binding, struct error *err) {
    if (binding->types[1]->kind != TYPE_INTERVAL)
        return bind_refuse(binding, 1, "an interval", err);
    enum interval_unit unit = binding->types[1]->unit;
    int64_t count = column_get_int(binding->constants[1], 0);
    if (count < 1 || count > INT32_MAX)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "The interval of %s must be positive",
                    binding->call.function->name);
    if (binding->count > 2 && type_is_temporal(binding->types[2])) {
        const char *name = interval_unit_name(unit),
                   *origin = binding->count > 3 ? "toTimezone(c, d)" : "c";
        binding->monotonic = false;
        return bind_to_formula(
            binding,
            arena_printf(binding->arena,
                         "add%ss(%s, intDiv(age('%s', c, a, timezoneOf(%s)), %ld) * %ld)", name,
                         origin, name, origin, count, count),
            err);
    }
    if (binding->count > 3) return bind_refuse(binding, 2, "the origin of the intervals", err);
    return unit < INTERVAL_SECOND ? bind_fraction(binding, unit_scale(unit), count, 2, err)
                                  : bind_period(binding, unit, count, false, err);
}

FUNCTION(toStartOfInterval, "tX|XS", .aliases = "date_bin,time_bucket", .traits = TRAIT_MONOTONIC,
         .bind = bind_start_of_interval);
FORMULA(tumbleStart, "tX|S", "toStartOfInterval(a, b); toStartOfInterval(a, b, c)");
FORMULA(tumbleEnd, "tX|S", "tumbleStart(a, b) + b; tumbleStart(a, b, c) + b");
FORMULA(tumble, "tX|S", "(tumbleStart(*), tumbleEnd(*)); (tumbleStart(*), tumbleEnd(*))");

static int bind_truncation(struct binding *binding, struct error *err) {
    enum interval_unit unit = INTERVAL_DAY;
    TRY(bind_unit(binding, 0, &unit, err));
    if (unit < INTERVAL_SECOND) return bind_fraction(binding, unit_scale(unit), 1, 2, err);
    SWAP(binding->types[0], binding->types[1]);
    int code = bind_period(binding, unit, 1, type_is_signed(binding->types[0]), err);
    SWAP(binding->types[0], binding->types[1]);
    if (!code) ((struct kernel *)binding->call.state)->first_argument = 1;
    return code;
}

FUNCTION(dateTrunc, "St|S", .aliases = "DATE_TRUNC", .traits = TRAIT_MONOTONIC, .variant = 1,
         .bind = bind_truncation);

static int slots_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    int64_t start = column_get_int(in->arguments[0], row), size = arg_int(in, 2, row, 1800);
    int64_t end = MIN(start + (uint32_t)arg_int(in, 1, row, 0), (int64_t)UINT32_MAX);
    if (size < 1 || size > UINT32_MAX)
        return FAIL(err, ERR_ILLEGAL_COLUMN, "The size of a time slot must be positive");
    TRY(column_reserve(out->children[0], (end - start) / size + 2, err));
    for (int64_t slot = start / size; slot <= end / size; slot++)
        column_push_int(out->children[0], slot * size);
    column_push_nested(out);
    return 0;
}

static int bind_slots(struct binding *binding, struct error *err) {
    binding->result = type_array(binding->types[0]);
    return binding->types[0]->kind == TYPE_DATETIME ? 0
                                                    : bind_refuse(binding, 0, "a DateTime", err);
}

FUNCTION(timeSlots, "ti|i", .flags = FUNCTION_MAY_FAIL, .bind = bind_slots, .each_row = slots_row);

static int offset_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    const struct type *type = in->arguments[0]->type;
    int64_t utc = floor_divide(column_get_int(in->arguments[0], row), power_of_ten(type->scale));
    column_push_int(out, time_zone_offset(time_zone_or_server(type->zone), utc));
    return 0;
}

FUNCTION(timezoneOffset, "t", .aliases = "timeZoneOffset", .returns = "Int32",
         .each_row = offset_row);
FORMULA(toUTCTimestamp, "tS", "subtractSeconds(a, timezoneOffset(toTimezone(a, b)))",
        .aliases = "to_utc_timestamp");
FORMULA(fromUTCTimestamp, "tS", "addSeconds(a, timezoneOffset(toTimezone(a, b)))",
        .aliases = "from_utc_timestamp");
