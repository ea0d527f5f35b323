// Reads type names.
#include "base/arena.h"
#include "base/guess.h"
#include "compute/types/decimal.h"
#include "compute/types/escape.h"
#include "compute/types/time_zone.h"
#include "compute/types/type.h"

struct scanner {
    struct cursor in;
    struct slice whole;
    struct arena arena;
    unsigned depth;
    struct error *err;
};

// ClickHouse's own name first, then other databases' names, which match in any letter case.
static const char *const simple_names[TYPE_KIND_COUNT] = {
    [TYPE_UINT8] = "UInt8",
    [TYPE_UINT16] = "UInt16,YEAR",
    [TYPE_UINT32] = "UInt32",
    [TYPE_UINT64] = "UInt64,UNSIGNED,BIT,SET",
    [TYPE_INT8] = "Int8,TINYINT,INT1,BYTE",
    [TYPE_INT16] = "Int16,SMALLINT",
    [TYPE_INT32] = "Int32,INT,INTEGER,MEDIUMINT",
    [TYPE_INT64] = "Int64,BIGINT,SIGNED",
    [TYPE_FLOAT32] = "Float32,FLOAT,REAL,SINGLE",
    [TYPE_FLOAT64] = "Float64,DOUBLE",
    [TYPE_BOOL] = "Bool,BOOL,BOOLEAN",
    [TYPE_DATE] = "Date,DATE",
    [TYPE_DATETIME] = "DateTime,DATETIME,DATETIME32,TIMESTAMP",
    [TYPE_DATE32] = "Date32,DATE32",
    [TYPE_IPV4] = "IPv4,INET4",
    [TYPE_IPV6] = "IPv6,INET6",
    [TYPE_UUID] = "UUID",
    [TYPE_STRING] = ("String,TEXT,VARCHAR,CHAR,CHARACTER,NCHAR,NVARCHAR,VARCHAR2,TINYTEXT,"
                     "MEDIUMTEXT,LONGTEXT,BLOB,TINYBLOB,MEDIUMBLOB,LONGBLOB,CLOB,BYTEA,VARBINARY"),
    [TYPE_NOTHING] = "Nothing",
};

static const char missing_names[] =
    "Time,Time64,BFloat16,JSON,Object,Dynamic,Variant,QBit,Point,Ring,Polygon,"
    "MultiPolygon,LineString,MultiLineString,Geometry";

const char *type_family(size_t index) {
    static const char *const with_arguments[] = {"Nullable",
                                                 "LowCardinality",
                                                 "Array",
                                                 "Tuple",
                                                 "Map",
                                                 "Nested",
                                                 "AggregateFunction",
                                                 "SimpleAggregateFunction",
                                                 "Decimal,NUMERIC,DEC,FIXED",
                                                 "Decimal32",
                                                 "Decimal64",
                                                 "Decimal128",
                                                 "Decimal256",
                                                 "Int128",
                                                 "Int256",
                                                 "UInt128",
                                                 "UInt256",
                                                 "Enum",
                                                 "Enum8",
                                                 "Enum16",
                                                 "DateTime64",
                                                 "FixedString,BINARY"};
    for (size_t kind = 0; kind < COUNT_OF(simple_names); kind++)
        if (simple_names[kind] && !index--) return simple_names[kind];
    return index < COUNT_OF(with_arguments) ? with_arguments[index] : NULL;
}

static bool listed(struct slice list, struct slice word) {
    while (list.size) {
        struct slice name = slice_split(&list, ',');
        if (name.size == word.size && strncasecmp(name.data, word.data, word.size) == 0)
            return true;
    }
    return false;
}

static int malformed(struct scanner *s, const char *expected) {
    return FAIL(s->err, ERR_SYNTAX_ERROR, "Expected %s at position %zu of the type %.*s", expected,
                (size_t)(s->in.at - s->whole.data) + 1, SLICE_ARGS(s->whole));
}

static int expect(struct scanner *s, char symbol) {
    return scan_symbol(&s->in, symbol) ? 0 : malformed(s, (char[]){'\'', symbol, '\'', 0});
}

static bool comes_next(struct scanner *s, char symbol) {
    scan_spaces(&s->in);
    return cursor_left(&s->in) && *s->in.at == symbol;
}

static bool take_keyword(struct scanner *s, const char *keyword) {
    struct cursor ahead = s->in;
    scan_spaces(&ahead);
    if (!slice_is_nocase(scan_word(&ahead), keyword)) return false;
    s->in = ahead;
    return true;
}

static int read_integer(struct scanner *s, int64_t low, int64_t high, int64_t *out) {
    bool negative = scan_symbol(&s->in, '-');
    if (!slice_to_i64(scan_word(&s->in), out)) return malformed(s, "a number");
    if (negative) *out = -*out;
    if (*out < low || *out > high)
        return FAIL(s->err, ERR_ARGUMENT_OUT_OF_BOUND,
                    "The number %ld is not between %ld and %ld, in the type %.*s", *out, low, high,
                    SLICE_ARGS(s->whole));
    return 0;
}

static int read_quoted(struct scanner *s, char quote, struct slice *out) {
    AUTO(buffer) scratch = {0};
    if (!comes_next(s, quote) || !scan_quoted(&s->in, &scratch, out))
        return malformed(s, "a quoted string");
    out->data = arena_text(&s->arena, *out);
    return 0;
}

static int read_zone(struct scanner *s, const struct time_zone **out) {
    struct slice name = {0};
    TRY(read_quoted(s, '\'', &name));
    return time_zone_find(name, out, s->err);
}

// The optional (scale, 'zone') after DateTime or DateTime64.
static int read_datetime(struct scanner *s, bool is_64, const struct type **out) {
    const struct time_zone *zone = NULL;
    int64_t scale = is_64 ? 3 : 0;
    if (scan_symbol(&s->in, '(') && !scan_symbol(&s->in, ')')) {
        bool has_scale = is_64 || !comes_next(s, '\'');
        if (has_scale) TRY(read_integer(s, 0, TYPE_MAX_SCALE, &scale));
        if (!has_scale || scan_symbol(&s->in, ',')) TRY(read_zone(s, &zone));
        TRY(expect(s, ')'));
    }
    *out = is_64 || scale ? type_datetime64(scale, zone) : type_datetime(zone);
    return 0;
}

// `bits` is 0 when the values decide.
static int read_enum(struct scanner *s, int bits, const struct type **out) {
    VECTOR(struct enum_value) values = {0};
    int64_t limit = bits == 8 ? INT8_MAX : INT16_MAX, value = 0;
    bool wide = bits == 16;
    TRY(expect(s, '('));
    do {
        struct slice name = {0};
        TRY(read_quoted(s, '\'', &name));
        if (scan_symbol(&s->in, '='))
            TRY(read_integer(s, -limit - 1, limit, &value));
        else if (++value > limit)
            return malformed(s, "fewer elements");
        wide |= value != (int8_t)value;
        ARENA_PUSH(&s->arena, &values, {name, (int16_t)value});
    } while (scan_symbol(&s->in, ','));
    TRY(expect(s, ')'));
    return type_enum(wide ? TYPE_ENUM16 : TYPE_ENUM8, values.items, values.count, out, s->err);
}

static int read_type(struct scanner *s, const struct type **out);

// Sets `*out` if a name comes before the element's type.
static int read_element_name(struct scanner *s, struct slice *out) {
    if (comes_next(s, '`') || comes_next(s, '"')) return read_quoted(s, *s->in.at, out);
    struct cursor ahead = s->in;
    struct slice word = scan_word(&ahead);
    scan_spaces(&ahead);
    if (!word.size || !cursor_left(&ahead) || !is_letter(*ahead.at)) return 0;
    *out = SLICE(arena_text(&s->arena, word), word.size);
    s->in = ahead;
    return 0;
}

static int read_tuple(struct scanner *s, const struct type **out) {
    VECTOR(const struct type *) elements = {0};
    VECTOR(const char *) names = {0};
    TRY(expect(s, '('));
    while (!scan_symbol(&s->in, ')')) {
        if (elements.count) TRY(expect(s, ','));
        struct slice name = {0};
        const struct type *element = NULL;
        TRY(read_element_name(s, &name));
        TRY(read_type(s, &element));
        if (name.data) ARENA_PUSH(&s->arena, &names, name.data);
        ARENA_PUSH(&s->arena, &elements, element);
    }
    if (names.count && names.count != elements.count)
        return FAIL(s->err, ERR_BAD_ARGUMENTS, "Only some elements have names in the type %.*s",
                    SLICE_ARGS(s->whole));
    *out = type_named_tuple(elements.items, names.items, elements.count);
    return 0;
}

static int read_wrapper(struct scanner *s, struct slice word,
                        const struct type *(*wrap)(const struct type *), const struct type **out) {
    const struct type *inner = NULL;
    TRY(expect(s, '('));
    TRY(read_type(s, &inner));
    TRY(expect(s, ')'));
    *out = wrap(inner);
    if (*out == inner || (wrap == type_nullable && inner->low_cardinality))
        return FAIL(s->err, ERR_ILLEGAL_TYPE_OF_ARGUMENT, "The type %s cannot be inside %.*s",
                    inner->name, SLICE_ARGS(word));
    return 0;
}

static int read_fixed_string(struct scanner *s, const struct type **out) {
    int64_t width = 0;
    TRY(expect(s, '('));
    TRY(read_integer(s, 1, TYPE_MAX_FIXED_STRING, &width));
    *out = type_fixed_string(width);
    return expect(s, ')');
}

// `precision` is 0 unless the name fixes it.
static int read_decimal(struct scanner *s, int64_t precision, const struct type **out) {
    int64_t scale = 0;
    if (!precision && !comes_next(s, '(')) return *out = type_decimal(10, 0), 0;
    TRY(expect(s, '('));
    bool has_scale = precision;
    if (!precision) TRY(read_integer(s, 1, WIDE_DIGITS, &precision));
    if (has_scale || scan_symbol(&s->in, ',')) TRY(read_integer(s, 0, precision, &scale));
    *out = type_decimal(precision, scale);
    return expect(s, ')');
}

static int read_map(struct scanner *s, const struct type **out) {
    const struct type *pair = NULL;
    TRY(read_tuple(s, &pair));
    if (pair->child_count != 2 || pair->child_names || pair->children[0]->nullable)
        return FAIL(s->err, ERR_BAD_ARGUMENTS,
                    "A Map takes a key that is not Nullable and a value, in the type %.*s",
                    SLICE_ARGS(s->whole));
    *out = type_map(pair->children[0], pair->children[1]);
    return 0;
}

// A table keeps each element in an Array column of its own.
static int read_nested(struct scanner *s, const struct type **out) {
    TRY(read_tuple(s, out));
    if (!(*out)->child_names) return malformed(s, "names for the elements");
    *out = type_array(*out);
    return 0;
}

// Numbers and strings, with uniform spacing.
static int read_parameters(struct scanner *s, const char **out) {
    AUTO(buffer) text = {0};
    for (char before = '('; scan_symbol(&s->in, before); before = ',') {
        if (text.size) buffer_puts(&text, ", ");
        struct slice string = {0};
        if (comes_next(s, '\'')) {
            TRY(read_quoted(s, '\'', &string));
            escape_quoted(string, '\'', &text);
        }
        while (cursor_left(&s->in) && (is_word_character(*s->in.at) || is_one_of(*s->in.at, ".+-")))
            buffer_put(&text, *s->in.at++);
    }
    *out = arena_text(&s->arena, buffer_slice(&text));
    return text.size ? expect(s, ')') : 0;
}

static int read_state(struct scanner *s, bool is_simple, const struct type **out) {
    VECTOR(const struct type *) arguments = {0};
    TRY(expect(s, '('));
    scan_spaces(&s->in);
    struct state_type state = {arena_text(&s->arena, scan_word(&s->in))};
    if (!*state.function) return malformed(s, "the name of an aggregate function");
    TRY(read_parameters(s, &state.parameters));
    while (scan_symbol(&s->in, ',')) {
        const struct type *argument = NULL;
        TRY(read_type(s, &argument));
        ARENA_PUSH(&s->arena, &arguments, is_simple ? argument : type_plain(argument));
    }
    if (is_simple && arguments.count != 1) return malformed(s, "one type");
    if (is_simple && *state.parameters)
        state.function = arena_printf(&s->arena, "%s(%s)", state.function, state.parameters);
    state.arguments = arguments.items;
    state.argument_count = arguments.count;
    *out = is_simple ? type_simple_state(state.function, arguments.items[0]) : type_state(&state);
    return expect(s, ')');
}

// What other databases write behind a name: VARCHAR(20), DOUBLE PRECISION, INT(11) UNSIGNED.
static int read_decorations(struct scanner *s, const struct type **type) {
    int64_t ignored = 0;
    if (!take_keyword(s, "PRECISION")) take_keyword(s, "VARYING");
    if (scan_symbol(&s->in, '(') && !scan_symbol(&s->in, ')')) {
        do TRY(read_integer(s, 0, INT64_MAX, &ignored));
        while (scan_symbol(&s->in, ','));
        TRY(expect(s, ')'));
    }
    if (type_is_integer(*type) && !take_keyword(s, "SIGNED") && take_keyword(s, "UNSIGNED"))
        *type = type_integer((*type)->width, false);
    return 0;
}

static int read_simple(struct scanner *s, struct slice word, const struct type **out) {
    for (enum type_kind kind = 0; kind < TYPE_KIND_COUNT; kind++) {
        if (!simple_names[kind]) continue;
        struct slice aliases = slice_of(simple_names[kind]);
        if (slice_equal(slice_split(&aliases, ','), word) || listed(aliases, word)) {
            *out = type_of(kind);
            return kind == TYPE_DATETIME ? read_datetime(s, false, out) : read_decorations(s, out);
        }
    }
    for (enum interval_unit unit = 0; unit < INTERVAL_UNIT_COUNT; unit++) {
        *out = type_interval(unit);
        if (slice_is(word, (*out)->name)) return 0;
    }
    for (size_t i = 0; i < 4; i++) {
        *out = type_any_integer(16 << i / 2, i % 2);
        if (slice_is(word, (*out)->name)) return 0;
    }
    if (listed(slice_of(missing_names), word))
        return FAIL(s->err, ERR_NOT_IMPLEMENTED, "The type %.*s is not implemented",
                    SLICE_ARGS(word));
    struct guess guess =
        guess_start(arena_text(&s->arena, word), "system.data_type_families lists them.");
    for (size_t i = 0; type_family(i); i++) {
        struct slice names = slice_of(type_family(i));
        guess_consider(&guess, arena_text(&s->arena, slice_split(&names, ',')));
    }
    return FAIL_HINT(s->err, ERR_UNKNOWN_TYPE, guess.hint, "Unknown data type %.*s",
                     SLICE_ARGS(word));
}

static int read_family(struct scanner *s, struct slice word, const struct type **out) {
    if (slice_is(word, "Nullable")) return read_wrapper(s, word, type_nullable, out);
    if (slice_is(word, "LowCardinality")) return read_wrapper(s, word, type_low_cardinality, out);
    if (slice_is(word, "Array")) return read_wrapper(s, word, type_array, out);
    if (slice_is(word, "Tuple")) return read_tuple(s, out);
    if (slice_is(word, "Map")) return read_map(s, out);
    if (slice_is(word, "Nested")) return read_nested(s, out);
    if (slice_is(word, "AggregateFunction")) return read_state(s, false, out);
    if (slice_is(word, "SimpleAggregateFunction")) return read_state(s, true, out);
    if (listed(slice_of("Decimal,NUMERIC,DEC,FIXED"), word)) return read_decimal(s, 0, out);
    if (slice_is_nocase(word, "Decimal32")) return read_decimal(s, decimal_digits(4), out);
    if (slice_is_nocase(word, "Decimal64")) return read_decimal(s, decimal_digits(8), out);
    if (slice_is_nocase(word, "Decimal128")) return read_decimal(s, decimal_digits(16), out);
    if (slice_is_nocase(word, "Decimal256")) return read_decimal(s, WIDE_DIGITS, out);
    if (slice_is(word, "Enum8")) return read_enum(s, 8, out);
    if (slice_is(word, "Enum16")) return read_enum(s, 16, out);
    if (slice_is_nocase(word, "Enum")) return read_enum(s, 0, out);
    if (slice_is_nocase(word, "DateTime64")) return read_datetime(s, true, out);
    if (slice_is(word, "FixedString") || slice_is_nocase(word, "BINARY"))
        return read_fixed_string(s, out);
    return read_simple(s, word, out);
}

static int read_type(struct scanner *s, const struct type **out) {
    if (s->depth++ > TYPE_MAX_DEPTH)
        return FAIL(s->err, ERR_TOO_DEEP_RECURSION, "A type is nested more than %d deep",
                    TYPE_MAX_DEPTH);
    scan_spaces(&s->in);
    struct slice word = scan_word(&s->in);
    if (!word.size) return malformed(s, "the name of a type");
    TRY(read_family(s, word, out));
    s->depth--;
    return 0;
}

int type_parse(struct slice name, const struct type **out, struct error *err) {
    struct scanner s = {.in = cursor_of(name), .whole = name, .err = err};
    int code = read_type(&s, out);
    arena_cleanup(&s.arena);
    TRY(code);
    scan_spaces(&s.in);
    return cursor_left(&s.in) ? malformed(&s, "the end") : 0;
}

const struct type *type_named(const char *name) {
    const struct type *type = NULL;
    struct error err;
    ASSERT(type_parse(slice_of(name), &type, &err) == 0);
    return type;
}
