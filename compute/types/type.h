// Data types. They are interned and live for ever, so equal types are the same pointer.
// Thread-safe.
#pragma once
#include "base/error.h"
#include "base/slice.h"

struct buffer;
struct time_zone;

enum type_kind {
    TYPE_UINT8,
    TYPE_UINT16,
    TYPE_UINT32,
    TYPE_UINT64,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_FLOAT32,
    TYPE_FLOAT64,
    TYPE_BOOL,       // held as UInt8
    TYPE_DATE,       // UInt16 days
    TYPE_DATE32,     // Int32 days
    TYPE_DATETIME,   // UInt32 seconds
    TYPE_DATETIME64, // Int64 ticks of 10^-scale seconds
    TYPE_ENUM8,
    TYPE_ENUM16,
    TYPE_INTERVAL, // Int64
    TYPE_DECIMAL,  // Int32, Int64, 16 or 32 bytes: see decimal.h and wide.h
    TYPE_IPV4,     // UInt32
    TYPE_IPV6,     // see address.h
    TYPE_UUID,     // struct uuid
    TYPE_FIXED_STRING,
    TYPE_STRING,
    TYPE_ARRAY,
    TYPE_TUPLE,
    TYPE_NOTHING, // one zero byte; the type of NULL is Nullable(Nothing)
    TYPE_KIND_COUNT,
};

enum interval_unit {
    INTERVAL_NANOSECOND,
    INTERVAL_MICROSECOND,
    INTERVAL_MILLISECOND,
    INTERVAL_SECOND,
    INTERVAL_MINUTE,
    INTERVAL_HOUR,
    INTERVAL_DAY,
    INTERVAL_WEEK,
    INTERVAL_MONTH,
    INTERVAL_QUARTER,
    INTERVAL_YEAR,
    INTERVAL_UNIT_COUNT,
};

enum { TYPE_MAX_SCALE = 9, TYPE_MAX_FIXED_STRING = 0xFFFFFF, TYPE_MAX_DEPTH = 100 };

struct enum_value {
    struct slice name;
    int16_t value;
};

// The aggregate whose serialised states an AggregateFunction holds.
struct state_type {
    const char *function, *parameters; // "quantiles", "0.5, 0.9"
    const struct type *const *arguments;
    size_t argument_count;
};

// Nullable and LowCardinality are flags, not wrappers. LowCardinality changes only the name and the
// Native format: any column may be dictionary-encoded.
struct type {
    const char *name; // in full: "LowCardinality(Nullable(String))"
    enum type_kind kind;
    enum type_kind physical; // the plain number that holds a value, or else `kind`
    size_t width;            // bytes per value; 0 for String, Array and Tuple
    bool nullable, low_cardinality;
    const struct type *bare;            // without the two flags
    unsigned scale, precision;          // Decimal; the scale also of DateTime64
    const struct time_zone *zone;       // DateTime and DateTime64; NULL for the server's
    const struct type *const *children; // Array: one; Tuple: its elements
    size_t child_count;
    const char *const *child_names;  // Tuple; NULL if its elements have no names
    unsigned depth;                  // of nesting: 0 without children
    enum interval_unit unit;         // Interval
    const struct enum_value *values; // Enum, ordered by value
    size_t value_count;
    const struct enum_value *values_by_name;
    bool is_map;                       // an Array of Tuple(keys, values) under the name Map
    bool is_wide_integer, is_unsigned; // a Decimal of the scale 0 under a name such as UInt128
    const struct state_type *state;    // of a String under the name AggregateFunction
};

// A type without parameters.
const struct type *type_of(enum type_kind kind);
const struct type *type_nullable(const struct type *type); // itself if it cannot be Nullable
const struct type *type_not_nullable(const struct type *type);
const struct type *type_low_cardinality(const struct type *type);
const struct type *type_array(const struct type *element);
const struct type *type_tuple(const struct type *const *elements, size_t count);
const struct type *type_named_tuple(const struct type *const *elements, const char *const *names,
                                    size_t count);
const struct type *type_map(const struct type *key, const struct type *value);
const struct type *type_decimal(unsigned precision, unsigned scale);
const struct type *type_state(const struct state_type *state);
// SimpleAggregateFunction: `type` under another name, which `bare` drops.
const struct type *type_simple_state(const char *function, const struct type *type);
const struct type *type_fixed_string(size_t width);
const struct type *type_interval(enum interval_unit unit);
// The integer of `width` bytes, or of 8 if that is more.
const struct type *type_integer(size_t width, bool is_signed);
// Likewise, but up to 32 bytes.
const struct type *type_any_integer(size_t width, bool is_signed);
// Fails if a name or a value repeats. `kind` is TYPE_ENUM8 or TYPE_ENUM16.
MUST_CHECK int type_enum(enum type_kind kind, const struct enum_value *values, size_t count,
                         const struct type **out, struct error *err);
// Without LowCardinality at any depth.
const struct type *type_plain(const struct type *type);
const struct type *type_datetime(const struct time_zone *zone);
const struct type *type_datetime64(unsigned scale, const struct time_zone *zone);
// Reads a name as SQL writes it, aliases such as BIGINT included.
MUST_CHECK int type_parse(struct slice name, const struct type **out, struct error *err);
// The names of one family of types between commas, its own first; NULL past the last family.
const char *type_family(size_t index);
// For names in our own source.
const struct type *type_named(const char *name);
// The narrowest type that holds the values of all, or ERR_NO_COMMON_TYPE.
MUST_CHECK int type_common(const struct type *const *types, size_t count, const struct type **out,
                           struct error *err);

// The name with a line for each element of a named Tuple, as toTypeName shows it.
void type_print_pretty(const struct type *type, unsigned indent, struct buffer *out);

// An Enum's element, or NULL.
const struct enum_value *enum_by_value(const struct type *type, int64_t value);
const struct enum_value *enum_by_name(const struct type *type, struct slice name);
// "Day".
const char *interval_unit_name(enum interval_unit unit);

static inline bool type_is_integer(const struct type *type) {
    return type->kind <= TYPE_INT64 || type->kind == TYPE_BOOL;
}
static inline bool type_is_float(const struct type *type) {
    return type->kind == TYPE_FLOAT32 || type->kind == TYPE_FLOAT64;
}
static inline bool type_is_number(const struct type *type) { return type->kind <= TYPE_BOOL; }
static inline bool type_is_decimal(const struct type *type) { return type->kind == TYPE_DECIMAL; }

// Whether its values are beyond signed 128-bit arithmetic, or wrap like an integer's: see wide.h.
static inline bool type_is_wide(const struct type *type) {
    return type->is_wide_integer || (type_is_decimal(type) && type->width > 16);
}

static inline bool type_is_numeric(const struct type *type) {
    return type_is_number(type) || type_is_decimal(type);
}

static inline bool type_is_date(const struct type *type) {
    return type->kind == TYPE_DATE || type->kind == TYPE_DATE32;
}

static inline bool type_is_address(const struct type *type) {
    return type->kind == TYPE_IPV4 || type->kind == TYPE_IPV6;
}

static inline bool type_is_signed(const struct type *type) {
    return type->physical >= TYPE_INT8 && type->physical <= TYPE_FLOAT64;
}
static inline bool type_is_string(const struct type *type) {
    return type->kind == TYPE_STRING || type->kind == TYPE_FIXED_STRING;
}
static inline bool type_is_enum(const struct type *type) {
    return type->kind == TYPE_ENUM8 || type->kind == TYPE_ENUM16;
}
static inline bool type_is_temporal(const struct type *type) {
    return type->kind >= TYPE_DATE && type->kind <= TYPE_DATETIME64;
}
static inline bool type_is_nested(const struct type *type) {
    return type->kind == TYPE_ARRAY || type->kind == TYPE_TUPLE;
}
// Whether its values are stored as plain numbers, as those of dates, Enums and Decimals of up to 18
// digits are too.
static inline bool type_holds_number(const struct type *type) {
    return type->physical <= TYPE_FLOAT64;
}
