#include "compute/functions/time/date_arithmetic.h"

#include "compute/functions/kernel.h"
#include "compute/types/decimal.h"

struct addition {
    enum interval_unit unit;
    const struct type *type; // of the result, and of the time that is added to
    bool subtract, swapped;  // `swapped` if the amount comes first
};

// The day of the month stays, unless the month is too short for it.
static int64_t add_days(int64_t days, enum interval_unit unit, int64_t amount) {
    if (unit <= INTERVAL_WEEK) return days + amount * (unit == INTERVAL_WEEK ? 7 : 1);
    int64_t month = month_number(days), target = month + amount * unit_months(unit);
    return MIN(month_start(target) + days - month_start(month), month_start(target + 1) - 1);
}

static bool add_interval(const struct batch *batch) {
    BATCH_AS(int64_t, int64_t, int64_t);
    const struct addition *addition = batch->state;
    const struct type *type = addition->type;
    const struct time_zone *zone = time_zone_or_server(type->zone);
    enum interval_unit unit = addition->unit;
    int64_t per_second = power_of_ten(type->scale);
    int64_t step = unit < INTERVAL_SECOND
                       ? per_second / power_of_ten(unit_scale(unit))
                       : per_second * unit_seconds(MIN((int)unit, INTERVAL_HOUR));
    for (size_t i = 0; i < count; i++) {
        int64_t time = addition->swapped ? b[i] : a[i], amount = addition->swapped ? a[i] : b[i];
        if (addition->subtract) amount = -amount;
        if (type_is_date(type)) {
            out[i] = add_days(time, unit, amount);
            if (unit >= INTERVAL_MONTH && type->kind == TYPE_DATE)
                out[i] = MIN(MAX(out[i], 0), UINT16_MAX);
        } else if (unit <= INTERVAL_HOUR) {
            out[i] = time + amount * step;
        } else {
            // A day later is the same time on the clock, however long the day was.
            int64_t local = time_zone_to_local(zone, floor_divide(time, per_second));
            int64_t day = floor_divide(local, SECONDS_PER_DAY);
            local += (add_days(day, unit, amount) - day) * SECONDS_PER_DAY;
            out[i] = time_zone_to_utc(zone, local) * per_second + floor_modulo(time, per_second);
            if (type->kind == TYPE_DATETIME) out[i] = MIN(MAX(out[i], 0), (int64_t)UINT32_MAX);
        }
    }
    return true;
}

static int bind_addition(struct binding *binding, struct addition addition, struct error *err) {
    const struct type *type = binding->types[addition.swapped];
    if (unit_scale(addition.unit) > type->scale)
        type = type_datetime64(unit_scale(addition.unit), type->zone);
    else if (type_is_date(type) && addition.unit < INTERVAL_DAY)
        type = type->kind == TYPE_DATE ? type_of(TYPE_DATETIME) : type_datetime64(3, NULL);
    TRY(bind_as(binding, addition.swapped, type, err));
    binding->result = addition.type = type;
    struct kernel kernel = binary_kernel(add_interval, TYPE_INT64, TYPE_INT64);
    kernel.state = arena_copy(binding->arena, &addition, sizeof addition);
    bind_kernel(binding, kernel);
    return 0;
}

static bool subtract_times(const struct batch *batch) {
    BATCH_AS(int64_t, int64_t, int64_t);
    for (size_t i = 0; i < count; i++) out[i] = a[i] - b[i];
    return true;
}

static int bind_subtraction(struct binding *binding, struct error *err) {
    if (type_is_date(binding->types[0]) != type_is_date(binding->types[1]))
        return bind_refuse(binding, 1, "two dates or two times", err);
    const struct type *common = NULL;
    TRY(bind_common(binding, 0, &common, err));
    binding->result = common->kind == TYPE_DATETIME64
                          ? type_decimal(decimal_digits(8), common->scale)
                          : type_of(TYPE_INT32);
    bind_kernel(binding, binary_kernel(subtract_times, TYPE_INT64, TYPE_INT64));
    return 0;
}

// Adds a tuple's intervals one after the other.
static int bind_intervals(struct binding *binding, bool subtract, struct error *err) {
    AUTO(buffer) formula = {0};
    buffer_put(&formula, 'a');
    for (size_t i = 1; i <= binding->types[1]->child_count; i++)
        buffer_printf(&formula, " %c b.%zu", subtract ? '-' : '+', i);
    return bind_to_formula(binding, buffer_text(&formula), err);
}

int bind_date_arithmetic(struct binding *binding, bool subtract, struct error *err) {
    struct addition addition = {.subtract = subtract,
                                .swapped = !type_is_temporal(binding->types[0])};
    const struct type *time = binding->types[addition.swapped];
    const struct type *amount = binding->types[!addition.swapped];
    if (subtract && addition.swapped) return bind_refuse(binding, 0, "a date or a time", err);
    if (subtract && type_is_temporal(amount)) return bind_subtraction(binding, err);
    if (amount->kind == TYPE_TUPLE && !addition.swapped)
        return bind_intervals(binding, subtract, err);
    if (amount->kind == TYPE_INTERVAL)
        addition.unit = amount->unit;
    else if (type_is_integer(amount) || (type_is_float(amount) && !time->scale))
        addition.unit = type_is_date(time) ? INTERVAL_DAY : INTERVAL_SECOND;
    else
        return bind_refuse(binding, !addition.swapped, "an integer or an interval", err);
    return bind_addition(binding, addition, err);
}

static int bind_add(struct binding *binding, struct error *err) {
    if (type_is_string(binding->types[0])) TRY(bind_as(binding, 0, type_datetime64(3, NULL), err));
    if (!type_is_temporal(binding->types[0]))
        return bind_refuse(binding, 0, "a date or a time", err);
    struct addition addition = {.unit = binding->variant / 2, .subtract = binding->variant % 2};
    return bind_addition(binding, addition, err);
}

#define ADD_AND_SUBTRACT(units, unit)                                                              \
    FUNCTION(add##units, "xn", .variant = 2 * (unit), .bind = bind_add);                           \
    FUNCTION(subtract##units, "xn", .variant = 2 * (unit) + 1, .bind = bind_add)
ADD_AND_SUBTRACT(Nanoseconds, INTERVAL_NANOSECOND);
ADD_AND_SUBTRACT(Microseconds, INTERVAL_MICROSECOND);
ADD_AND_SUBTRACT(Milliseconds, INTERVAL_MILLISECOND);
ADD_AND_SUBTRACT(Seconds, INTERVAL_SECOND);
ADD_AND_SUBTRACT(Minutes, INTERVAL_MINUTE);
ADD_AND_SUBTRACT(Hours, INTERVAL_HOUR);
ADD_AND_SUBTRACT(Days, INTERVAL_DAY);
ADD_AND_SUBTRACT(Weeks, INTERVAL_WEEK);
ADD_AND_SUBTRACT(Months, INTERVAL_MONTH);
ADD_AND_SUBTRACT(Quarters, INTERVAL_QUARTER);
ADD_AND_SUBTRACT(Years, INTERVAL_YEAR);

static int bind_add_date(struct binding *binding, struct error *err) {
    return bind_date_arithmetic(binding, binding->variant, err);
}

FUNCTION(addDate, "tx", .traits = TRAIT_ANY_CASE, .bind = bind_add_date);
FUNCTION(subDate, "tx", .traits = TRAIT_ANY_CASE, .variant = true, .bind = bind_add_date);

FORMULA(addTupleOfIntervals, "tx", "a + b");
FORMULA(subtractTupleOfIntervals, "tx", "a - b");

static int bind_interval(struct binding *binding, struct error *err) {
    enum interval_unit unit = INTERVAL_DAY;
    TRY(bind_unit(binding, 1, &unit, err));
    binding->result = type_interval(unit);
    return 0;
}

FUNCTION(toInterval, "iS", .bind = bind_interval, .execute = execute_identity);

int bind_unit(const struct binding *binding, size_t index, enum interval_unit *out,
              struct error *err) {
    static const char *const short_names[] = {"ns",   "us,u",  "ms",   "ss,s", "mi,n",   "hh,h",
                                              "dd,d", "wk,ww", "mm,m", "qq,q", "yyyy,yy"};
    struct slice name = column_get_string(binding->constants[index], 0), singular = name;
    if (name.size && (name.data[name.size - 1] | 0x20) == 's') singular.size--;
    for (*out = 0; *out < INTERVAL_UNIT_COUNT; (*out)++) {
        if (slice_is_nocase(singular, interval_unit_name(*out))) return 0;
        for (struct slice rest = slice_of(short_names[*out]); rest.size;)
            if (slice_equal(slice_split(&rest, ','), name)) return 0;
    }
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Use 'second', 'hour', 'day', 'month' or the like.",
                     "Function %s does not know the unit '%.*s'", binding->call.function->name,
                     SLICE_ARGS(name));
}

enum { BOUNDARIES, WHOLE_UNITS };

struct difference {
    enum interval_unit unit;
    const struct time_zone *zones[2];
    int64_t per_second;
};

// The number of the unit in which a time lies, and how far into it, in comparable terms.
struct position {
    int64_t number, into;
};

static struct position position_of(const struct difference *difference, size_t side, int64_t time) {
    enum interval_unit unit = difference->unit;
    int64_t per_second = difference->per_second, per_day = per_second * SECONDS_PER_DAY;
    int64_t offset = time_zone_offset(difference->zones[side], floor_divide(time, per_second));
    // Hours that the clocks repeat or skip count as they passed.
    time += (unit < INTERVAL_HOUR    ? 0
             : unit == INTERVAL_HOUR ? floor_modulo(offset, 3600)
                                     : offset) *
            per_second;
    if (unit <= INTERVAL_WEEK) {
        int64_t size = unit < INTERVAL_SECOND ? per_second / power_of_ten(unit_scale(unit))
                                              : per_second * unit_seconds(unit);
        if (unit == INTERVAL_WEEK) time += 3 * per_day; // 1970 began on a Thursday
        return (struct position){floor_divide(time, size), floor_modulo(time, size)};
    }
    int64_t month = month_number(floor_divide(time, per_day)), size = unit_months(unit);
    return (struct position){floor_divide(month, size),
                             time +
                                 (floor_modulo(month, size) * 31 - month_start(month)) * per_day};
}

static int difference_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct position start = position_of(in->state, 0, arg_int(in, 1, row, 0));
    struct position end = position_of(in->state, 1, arg_int(in, 2, row, 0));
    int64_t units = end.number - start.number;
    if (in->variant == WHOLE_UNITS)
        units += (units < 0 && end.into > start.into) - (units > 0 && end.into < start.into);
    column_push_int(out, units);
    return 0;
}

static int bind_difference(struct binding *binding, struct error *err) {
    struct difference *difference = binding->call.state = ARENA_NEW(binding->arena, difference);
    const struct time_zone *named = NULL;
    TRY(bind_unit(binding, 0, &difference->unit, err));
    TRY(bind_zone(binding, 3, &named, err));
    unsigned scale =
        MAX(unit_scale(difference->unit), MAX(binding->types[1]->scale, binding->types[2]->scale));
    difference->per_second = power_of_ten(scale);
    for (size_t side = 0; side < 2; side++) {
        const struct time_zone *zone = named ? named : binding->types[side + 1]->zone;
        difference->zones[side] = time_zone_or_server(zone);
        TRY(bind_as(binding, side + 1, type_datetime64(scale, zone), err));
    }
    return 0;
}

#define DIFFERENCE(id, aliases_, variant_)                                                         \
    FUNCTION(id, "Stt|S", .aliases = aliases_, .returns = "Int64", .traits = TRAIT_ANY_CASE,       \
             .variant = variant_, .bind = bind_difference, .each_row = difference_row)
DIFFERENCE(dateDiff, "date_diff,DATE_DIFF,timestampDiff,timestamp_diff,TIMESTAMP_DIFF", BOUNDARIES);
DIFFERENCE(age, NULL, WHOLE_UNITS);
FORMULA(timeDiff, "tt", "dateDiff('second', a, b)");
