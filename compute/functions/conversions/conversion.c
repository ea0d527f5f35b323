// CAST, the toType functions, and those that change only a type's flags.
#include "compute/column/cast.h"
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/decimal.h"

static int execute_cast(struct invocation *in, struct column **out, struct error *err) {
    const struct type *zoned = in->state ? in->state : in->arguments[0]->type;
    AUTO(column) *source = column_view(in->arguments[0], zoned);
    return column_cast(source, in->binding->result, in->variant, out, err);
}

static bool keeps_order(const struct type *from, const struct type *to) {
    if (from->bare == to->bare || (type_is_temporal(from) && type_is_temporal(to))) return true;
    if (!type_holds_number(from) || !type_is_number(to) || to->kind == TYPE_BOOL) return false;
    if (type_is_float(to)) return true;
    if (type_is_float(from) || type_is_decimal(from) || type_is_signed(from) > type_is_signed(to))
        return false;
    return to->width >= from->width + (type_is_signed(from) < type_is_signed(to));
}

static int bind_target(struct binding *binding, const struct type *to, struct error *err) {
    const struct type *from = binding->types[0];
    // Text that fails to parse gives NULL wherever the result can hold one.
    bool stays_nullable = binding->call.arguments[0].type->nullable &&
                          !(binding->call.function->traits & TRAIT_SEES_NULLS);
    if (binding->variant == CAST_PLAIN && type_is_string(from) && !type_is_string(to) &&
        (to->nullable || stays_nullable))
        binding->variant = CAST_OR_NULL;
    if (binding->variant == CAST_OR_NULL || binding->variant == CAST_EXACT) to = type_nullable(to);
    if (cast_check(from, to, err) != 0)
        return bind_refuse(binding, 0,
                           arena_printf(binding->arena, "what converts to %s", to->name), err);
    binding->result = to;
    binding->execute = execute_cast;
    binding->may_fail = type_is_enum(to) || !type_holds_number(from) || type_is_float(from) ||
                        type_is_decimal(from) || type_is_decimal(to);
    binding->monotonic = binding->variant == CAST_PLAIN && keeps_order(from, to);
    return 0;
}

static int bind_cast(struct binding *binding, struct error *err) {
    const struct type *to = NULL;
    TRY(type_parse(column_get_string(binding->constants[1], 0), &to, err));
    return bind_target(binding, to, err);
}

#define CAST_FUNCTION(id, aliases_, mode)                                                          \
    FUNCTION(id, "xS", .aliases = aliases_, .flags = FUNCTION_MAY_FAIL,                            \
             .traits = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = mode,      \
             .bind = bind_cast)
CAST_FUNCTION(CAST, "_CAST", CAST_PLAIN);
CAST_FUNCTION(accurateCastOrNull, NULL, CAST_EXACT);

static int execute_accurate(struct invocation *in, struct column **out, struct error *err) {
    const struct type *to = in->binding->result;
    AUTO(column) *exact = NULL, *result = column_empty(to);
    TRY(column_cast(in->arguments[0], to, CAST_EXACT, &exact, err));
    for (size_t row = 0; row < in->rows; row++) {
        bool fits =
            !column_is_null(exact, row) || (to->nullable && column_is_null(in->arguments[0], row));
        if (fits)
            column_push_row(result, exact, row);
        else if (!in->variant)
            return FAIL(err,
                        column_is_null(in->arguments[0], row)
                            ? ERR_CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN
                            : ERR_CANNOT_CONVERT_TYPE,
                        "The value %s cannot be converted to %s exactly",
                        excerpt_of(value_text(in->arguments[0], row, &in->scratch)).text, to->name);
        else if (in->count > (size_t)in->variant)
            column_push_row(result, in->arguments[in->variant], row);
        else
            column_push_default(result);
    }
    *out = MOVE(result);
    return 0;
}

// The variant is the position of the optional default, or 0 if there is none.
static int bind_accurate(struct binding *binding, struct error *err) {
    if (!binding->result)
        TRY(type_parse(column_get_string(binding->constants[1], 0), &binding->result, err));
    TRY(cast_check(binding->types[0], binding->result, err));
    bool has_default = binding->variant && binding->count > (size_t)binding->variant;
    return has_default ? bind_as(binding, binding->variant, binding->result, err) : 0;
}

#define ACCURATE(id, signature_, type, default_position)                                           \
    FUNCTION(id, signature_, .returns = type, .flags = FUNCTION_MAY_FAIL,                          \
             .traits = TRAIT_SEES_NULLS | ((default_position) ? 0 : TRAIT_PLAIN_TYPE),             \
             .variant = default_position, .bind = bind_accurate, .execute = execute_accurate)
ACCURATE(accurateCast, "xS", NULL, 0);
ACCURATE(accurateCastOrDefault, "xS|x", NULL, 2);

static int bind_to_type(struct binding *binding, struct error *err) {
    if (type_is_enum(binding->types[0]) && type_is_wide(binding->result))
        TRY(bind_as(binding, 0, type_of(TYPE_INT16), err));
    return bind_target(binding, binding->result, err);
}

static const struct type *in_zone(const struct type *type, const struct time_zone *zone) {
    return type->kind == TYPE_DATETIME64 ? type_datetime64(type->scale, zone) : type_datetime(zone);
}

// An optional zone says how a time is split into a date, or printed.
static int bind_in_zone(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    const struct type *from = binding->types[0];
    TRY(bind_zone(binding, 1, &zone, err));
    if (zone && from->kind == TYPE_UINT32) from = type_of(TYPE_DATETIME);
    if (from->kind == TYPE_DATETIME || from->kind == TYPE_DATETIME64)
        binding->call.state = (void *)in_zone(from, zone);
    return bind_to_type(binding, err);
}

static int read_scale(const struct binding *binding, unsigned *scale, struct error *err) {
    if (!binding->constants[1] || !type_is_integer(binding->types[1]))
        return bind_refuse(binding, 1, "a constant number of digits", err);
    if (column_get_uint(binding->constants[1], 0) > TYPE_MAX_SCALE)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A DateTime64 has at most %d digits",
                    TYPE_MAX_SCALE);
    *scale = column_get_uint(binding->constants[1], 0);
    return 0;
}

// (value[, scale][, zone])
static int bind_to_time(struct binding *binding, struct error *err) {
    bool has_scale = binding->count > 1 && !type_is_string(binding->types[1]);
    unsigned scale = binding->result->scale;
    const struct time_zone *zone = NULL;
    if (has_scale) TRY(read_scale(binding, &scale, err));
    TRY(bind_zone(binding, 1 + has_scale, &zone, err));
    bool is_64 = scale || binding->result->kind == TYPE_DATETIME64;
    return bind_target(binding, is_64 ? type_datetime64(scale, zone) : type_datetime(zone), err);
}

#define CONVERTER(id, aliases_, type, signature_, mode, bind_)                                     \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = #type,                                \
             .flags = (mode) == CAST_PLAIN ? FUNCTION_MAY_FAIL : 0, .variant = mode,               \
             .bind = bind_)
#define FAMILY(id, aliases, type, first, rest, bind)                                               \
    CONVERTER(id, aliases, type, first rest, CAST_PLAIN, bind);                                    \
    CONVERTER(id##OrNull, NULL, type, "s" rest, CAST_OR_NULL, bind);                               \
    CONVERTER(id##OrZero, NULL, type, "s" rest, CAST_OR_ZERO, bind)
#define TO_TYPE(type)                                                                              \
    FAMILY(to##type, NULL, type, "x", "", bind_to_type);                                           \
    ACCURATE(to##type##OrDefault, "x|x", #type, 1)
TO_TYPE(UInt8);
TO_TYPE(UInt16);
TO_TYPE(UInt32);
TO_TYPE(UInt64);
TO_TYPE(Int8);
TO_TYPE(Int16);
TO_TYPE(Int32);
TO_TYPE(Int64);
TO_TYPE(UInt128);
TO_TYPE(UInt256);
TO_TYPE(Int128);
TO_TYPE(Int256);
TO_TYPE(Float32);
TO_TYPE(Float64);
TO_TYPE(UUID);
TO_TYPE(IPv4);
TO_TYPE(IPv6);
CONVERTER(toDate32, NULL, Date32, "x|S", CAST_PLAIN, bind_in_zone);
CONVERTER(toDate32OrNull, NULL, Date32, "s|S", CAST_OR_NULL, bind_in_zone);
FORMULA(toDate32OrZero, "s", "ifNull(toDate32OrNull(a), toDate32('1900-01-01'))");
FAMILY(toDate, "DATE", Date, "x", "|S", bind_in_zone);
FAMILY(toDateTime, NULL, DateTime, "x", "|XS", bind_to_time);
FAMILY(toDateTime64, NULL, DateTime64, "x", "|XS", bind_to_time);
CONVERTER(toBool, NULL, Bool, "x", CAST_PLAIN, bind_to_type);
CONVERTER(toString, NULL, String, "x|S", CAST_PLAIN, bind_in_zone);

static int bind_to_decimal(struct binding *binding, struct error *err) {
    unsigned precision = binding->result->precision;
    uint64_t scale = column_get_uint(binding->constants[1], 0);
    if (scale > precision)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "The scale of %s is from 0 to %u",
                    binding->call.function->name, precision);
    return bind_target(binding, type_decimal(precision, scale), err);
}

FAMILY(toDecimal32, NULL, Decimal32(0), "x", "I", bind_to_decimal);
FAMILY(toDecimal64, NULL, Decimal64(0), "x", "I", bind_to_decimal);
FAMILY(toDecimal128, NULL, Decimal128(0), "x", "I", bind_to_decimal);
FAMILY(toDecimal256, NULL, Decimal256(0), "x", "I", bind_to_decimal);

#define TO_INTERVAL(unit)                                                                          \
    CONVERTER(toInterval##unit, NULL, Interval##unit, "x", CAST_PLAIN, bind_to_type)
TO_INTERVAL(Nanosecond);
TO_INTERVAL(Microsecond);
TO_INTERVAL(Millisecond);
TO_INTERVAL(Second);
TO_INTERVAL(Minute);
TO_INTERVAL(Hour);
TO_INTERVAL(Day);
TO_INTERVAL(Week);
TO_INTERVAL(Month);
TO_INTERVAL(Quarter);
TO_INTERVAL(Year);

static int bind_to_fixed_string(struct binding *binding, struct error *err) {
    int64_t width = column_get_int(binding->constants[1], 0);
    if (width < 1 || width > TYPE_MAX_FIXED_STRING)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A FixedString has 1 to %d bytes",
                    TYPE_MAX_FIXED_STRING);
    return bind_target(binding, type_fixed_string(width), err);
}

CONVERTER(toFixedString, NULL, String, "sI", CAST_PLAIN, bind_to_fixed_string);

static int bind_unix_timestamp(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 1, &zone, err));
    binding->monotonic = type_is_temporal(binding->types[0]);
    return bind_as(binding, 0, type_datetime(zone), err);
}

FUNCTION(toUnixTimestamp, "x|S", .returns = "UInt32", .flags = FUNCTION_MAY_FAIL,
         .bind = bind_unix_timestamp, .execute = execute_identity);

static int bind_to_ticks(struct binding *binding, struct error *err) {
    return bind_as(binding, 0, type_datetime64(binding->variant, binding->types[0]->zone), err);
}

static int bind_from_ticks(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 1, &zone, err));
    binding->result = type_datetime64(binding->variant, zone);
    return 0;
}

#define TICKS(unit, scale)                                                                         \
    FUNCTION(toUnixTimestamp64##unit, "t", .returns = "Int64", .variant = scale,                   \
             .bind = bind_to_ticks, .execute = execute_identity);                                  \
    FUNCTION(fromUnixTimestamp64##unit, "i|S", .variant = scale, .bind = bind_from_ticks,          \
             .execute = execute_identity)
TICKS(Second, 0);
TICKS(Milli, 3);
TICKS(Micro, 6);
TICKS(Nano, 9);

static int bind_to_time_zone(struct binding *binding, struct error *err) {
    if (type_is_date(binding->types[0])) return bind_refuse(binding, 0, "a time", err);
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 1, &zone, err));
    binding->result = in_zone(binding->types[0], zone);
    return 0;
}

FUNCTION(toTimezone, "tS", .aliases = "toTimeZone", .traits = TRAIT_MONOTONIC,
         .bind = bind_to_time_zone, .execute = execute_identity);

enum { TO_NULLABLE, NOT_NULL, TO_LOW_CARDINALITY };

static int bind_flag(struct binding *binding, UNUSED struct error *err) {
    const struct type *type = binding->call.arguments[0].type;
    binding->result = binding->variant == TO_NULLABLE ? type_nullable(type)
                      : binding->variant == NOT_NULL  ? type_not_nullable(type)
                                                      : type_low_cardinality(type);
    return 0;
}

#define FLAG(id, variant_)                                                                         \
    FUNCTION(id, "x", .traits = TRAIT_SEES_NULLS, .variant = variant_, .bind = bind_flag,          \
             .execute = execute_identity)
FLAG(toNullable, TO_NULLABLE);
FLAG(assumeNotNull, NOT_NULL);
FLAG(toLowCardinality, TO_LOW_CARDINALITY);
