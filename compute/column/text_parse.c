#include "base/uuid.h"
#include "compute/column/decimals.h"
#include "compute/column/text.h"
#include "compute/column/wide.h"
#include "compute/types/address.h"
#include "compute/types/escape.h"
#include "compute/types/time_text.h"

static inline enum parse_result push(struct column *column, uint64_t bits) {
    // The padding takes the bytes that a narrower type does not need.
    memcpy(buffer_extend(&column->data, column->type->width), &bits, sizeof bits);
    column_end_row(column);
    return PARSE_OK;
}

static enum parse_result parse_integer(struct column *column, struct slice text,
                                       enum parse_mode mode) {
    bool negative = text.size && text.data[0] == '-', is_signed = type_is_signed(column->type);
    if (negative || (text.size && text.data[0] == '+')) text = SLICE(text.data + 1, text.size - 1);
    uint64_t magnitude = 0;
    enum parse_result result = parse_digits(text, &magnitude);
    if (result == PARSE_MALFORMED) return result;
    if (negative && !is_signed && magnitude) return PARSE_OUT_OF_RANGE;
    uint64_t limit =
        (UINT64_MAX >> (64 - 8 * column->type->width + is_signed)) + (negative && is_signed);
    if ((result != PARSE_OK || magnitude > limit) && mode == PARSE_STRICT)
        return PARSE_OUT_OF_RANGE;
    return push(column, negative ? -magnitude : magnitude);
}

static enum parse_result parse_float(struct column *column, struct slice text,
                                     enum parse_mode mode) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {0};
    enum parse_result result = column->type->width == 8 ? parse_float64(text, &number.wide)
                                                        : parse_float32(text, &number.narrow);
    if (result == PARSE_MALFORMED || (result != PARSE_OK && mode == PARSE_STRICT)) return result;
    return push(column, number.bits);
}

static enum parse_result parse_bool(struct column *column, struct slice text,
                                    UNUSED enum parse_mode mode) {
    static const char *const words[] = {"false",   "true",   "0",        "1",      "f",   "t",
                                        "n",       "y",      "no",       "yes",    "off", "on",
                                        "disable", "enable", "disabled", "enabled"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_nocase(text, words[i])) return push(column, i % 2);
    return PARSE_MALFORMED;
}

static enum parse_result push_within(struct column *column, int64_t value, int64_t least,
                                     int64_t most, enum parse_mode mode) {
    int64_t kept = MIN(MAX(value, least), most);
    return kept != value && mode == PARSE_STRICT ? PARSE_OUT_OF_RANGE : push(column, kept);
}

static enum parse_result parse_date(struct column *column, struct slice text,
                                    enum parse_mode mode) {
    struct parsed_time time;
    if (!parse_time(text, &time) || time.is_unix_time) return PARSE_MALFORMED;
    if (mode == PARSE_STRICT && !time.exists) return PARSE_OUT_OF_RANGE;
    // Storing only the day would silently drop the time.
    if (mode == PARSE_STRICT && time.seconds % SECONDS_PER_DAY) return PARSE_MALFORMED;
    int64_t days = floor_divide(time.seconds, SECONDS_PER_DAY);
    if (column->type->kind == TYPE_DATE) return push_within(column, days, 0, UINT16_MAX, mode);
    return push_within(column, days, CALENDAR_FIRST_DAY, CALENDAR_LAST_DAY, mode);
}

static enum parse_result parse_datetime(struct column *column, struct slice text,
                                        enum parse_mode mode) {
    const struct type *type = column->type;
    struct parsed_time time;
    if (!parse_time(text, &time)) return PARSE_MALFORMED;
    if (mode == PARSE_STRICT && !time.exists) return PARSE_OUT_OF_RANGE;
    int64_t utc = parsed_time_utc(&time, time_zone_or_server(type->zone));
    if (type->kind == TYPE_DATETIME) return push_within(column, utc, 0, UINT32_MAX, mode);
    int64_t per_second = power_of_ten(type->scale);
    int64_t last = MIN(CALENDAR_LAST_SECOND + SECONDS_PER_DAY, INT64_MAX / per_second - 1);
    int64_t kept = MIN(MAX(utc, CALENDAR_FIRST_SECOND - SECONDS_PER_DAY), last);
    if (kept != utc && mode == PARSE_STRICT) return PARSE_OUT_OF_RANGE;
    return push(column, kept * per_second + time.nanoseconds / power_of_ten(9 - type->scale));
}

static enum parse_result parse_enum(struct column *column, struct slice text,
                                    UNUSED enum parse_mode mode) {
    const struct enum_value *element = enum_by_name(column->type, text);
    int64_t number = 0;
    if (!element && slice_to_i64(text, &number)) element = enum_by_value(column->type, number);
    return element ? push(column, (uint64_t)element->value) : PARSE_MALFORMED;
}

static enum parse_result parse_uuid(struct column *column, struct slice text,
                                    UNUSED enum parse_mode mode) {
    struct uuid uuid;
    if (!uuid_parse(text, &uuid)) return PARSE_MALFORMED;
    column_push_string(column, SLICE(&uuid, sizeof uuid));
    return PARSE_OK;
}

static enum parse_result parse_units(struct column *column, struct slice text,
                                     enum parse_mode mode) {
    const struct type *type = column->type;
    int128 units = 0;
    unsigned digits = mode == PARSE_STRICT ? type->precision : decimal_digits(type->width);
    enum parse_result result = parse_decimal(text, digits, type->scale, &units);
    if (result == PARSE_OK) column_push_decimal(column, units);
    return result;
}

static enum parse_result parse_wide_units(struct column *column, struct slice text,
                                          enum parse_mode mode) {
    const struct type *type = column->type;
    unsigned digits = type->is_wide_integer  ? 2 * WIDE_DIGITS
                      : mode == PARSE_STRICT ? type->precision
                                             : WIDE_DIGITS;
    for (size_t i = 0; type->is_wide_integer && i < text.size; i++)
        if (is_one_of(text.data[i], ".eE")) return PARSE_MALFORMED;
    AUTO_WIDE(units);
    enum parse_result result = parse_wide(text, digits, type->scale, units);
    if (result != PARSE_OK) return result;
    if (mode == PARSE_STRICT ? !wide_fits(units, type) : type->is_unsigned && mpz_sgn(units) < 0)
        return PARSE_OUT_OF_RANGE;
    column_push_wide(column, units);
    return PARSE_OK;
}

static enum parse_result parse_address(struct column *column, struct slice text,
                                       UNUSED enum parse_mode mode) {
    uint32_t words[IPV6_BYTES / 4];
    if (column->type->kind == TYPE_IPV4 ? !parse_ipv4(text, words)
                                        : !parse_ipv6(text, (uint8_t *)words))
        return PARSE_MALFORMED;
    column_push_string(column, SLICE(words, column->type->width));
    return PARSE_OK;
}

static enum parse_result parse_string(struct column *column, struct slice text,
                                      UNUSED enum parse_mode mode) {
    if (column->type->width && text.size > column->type->width) return PARSE_OUT_OF_RANGE;
    column_push_string(column, text);
    return PARSE_OK;
}

static enum parse_result parse_nothing(UNUSED struct column *column, UNUSED struct slice text,
                                       UNUSED enum parse_mode mode) {
    return PARSE_MALFORMED;
}

// The reading of one literal. After a failure, `type` and `text` say what could not be read.
struct literal_reader {
    struct cursor in;
    enum parse_mode mode;
    struct buffer scratch;
    const struct type *type;
    struct slice text;
};

static void literal_reader_cleanup(struct literal_reader *reader) {
    buffer_cleanup(&reader->scratch);
}

static enum parse_result read_literal(struct column *column, struct literal_reader *reader);

static enum parse_result read_entries(struct column *column, struct literal_reader *reader) {
    struct cursor *in = &reader->in;
    struct slice rest = SLICE(in->at, cursor_left(in));
    struct column *entries = column->children[0];
    for (bool more = scan_char(in, '{');; more = scan_symbol(in, ',')) {
        if (scan_symbol(in, '}')) return column_push_nested(column), PARSE_OK;
        if (!more) break;
        enum parse_result result = read_literal(entries->children[0], reader);
        if (result != PARSE_OK) return result;
        if (!scan_symbol(in, ':')) break;
        result = read_literal(entries->children[1], reader);
        if (result != PARSE_OK) return result;
        column_push_nested(entries);
    }
    reader->type = column->type;
    reader->text = rest;
    return PARSE_MALFORMED;
}

static enum parse_result read_elements(struct column *column, struct literal_reader *reader) {
    struct cursor *in = &reader->in;
    struct slice rest = SLICE(in->at, cursor_left(in));
    bool is_array = column->type->kind == TYPE_ARRAY;
    size_t count = 0, limit = is_array ? SIZE_MAX : column->type->child_count;
    bool opened = scan_char(in, is_array ? '[' : '(');
    for (bool more = opened; opened; count++) {
        if (scan_symbol(in, is_array ? ']' : ')') && (is_array || count == limit)) {
            column_push_nested(column);
            return PARSE_OK;
        }
        if (!more || count == limit) break;
        enum parse_result result = read_literal(column->children[is_array ? 0 : count], reader);
        if (result != PARSE_OK) return result;
        more = scan_symbol(in, ',');
    }
    reader->type = column->type;
    reader->text = rest;
    return PARSE_MALFORMED;
}

static struct slice scan_bare_literal(struct cursor *in) {
    const char *start = in->at;
    while (in->at < in->end &&
           (is_word_character(*in->at) || *in->at == '.' || *in->at == '-' || *in->at == '+'))
        in->at++;
    return SLICE(start, in->at - start);
}

static enum parse_result read_bare(struct column *column, struct literal_reader *reader) {
    const struct type *type = column->type;
    struct slice text = reader->text = scan_bare_literal(&reader->in);
    int64_t number = 0;
    if (type->nullable && slice_is_nocase(text, "NULL")) {
        column_push_default(column);
        return PARSE_OK;
    }
    if (type_is_numeric(type) || type->kind == TYPE_INTERVAL)
        return value_parser(type)(column, text, reader->mode);
    if (!slice_to_i64(text, &number)) return PARSE_MALFORMED;
    if (type_is_enum(type))
        return enum_by_value(type, number) ? push(column, number) : PARSE_MALFORMED;
    // A bare number is the stored one: seconds, or a DateTime64's ticks.
    if (type->kind == TYPE_DATETIME || type->kind == TYPE_DATETIME64 || type->kind == TYPE_IPV4)
        return parse_integer(column, text, reader->mode);
    return PARSE_MALFORMED;
}

static enum parse_result read_literal(struct column *column, struct literal_reader *reader) {
    struct cursor *in = &reader->in;
    scan_spaces(in);
    reader->type = column->type;
    reader->text = SLICE(in->at, cursor_left(in));
    if (column->type->is_map && cursor_left(in) && *in->at == '{')
        return read_entries(column, reader);
    if (type_is_nested(column->type)) return read_elements(column, reader);
    if (!cursor_left(in) || *in->at != '\'') return read_bare(column, reader);
    struct slice text;
    if (!scan_quoted(in, &reader->scratch, &text)) return PARSE_MALFORMED;
    reader->text = text;
    return value_parser(column->type)(column, text, reader->mode);
}

static enum parse_result parse_nested(struct column *column, struct slice text,
                                      enum parse_mode mode) {
    AUTO(literal_reader) reader = {.in = cursor_of(slice_trim(text)), .mode = mode};
    size_t rows = column->rows;
    enum parse_result result = read_literal(column, &reader);
    if (result == PARSE_OK && cursor_left(&reader.in)) result = PARSE_MALFORMED;
    if (result != PARSE_OK) column_truncate(column, rows);
    return result;
}

value_parser_fn *value_parser(const struct type *type) {
    switch (type->kind) {
    case TYPE_UINT8 ... TYPE_INT64:
    case TYPE_INTERVAL: return parse_integer;
    case TYPE_FLOAT32:
    case TYPE_FLOAT64: return parse_float;
    case TYPE_BOOL: return parse_bool;
    case TYPE_DECIMAL: return type_is_wide(type) ? parse_wide_units : parse_units;
    case TYPE_IPV4:
    case TYPE_IPV6: return parse_address;
    case TYPE_DATE32:
    case TYPE_DATE: return parse_date;
    case TYPE_DATETIME:
    case TYPE_DATETIME64: return parse_datetime;
    case TYPE_ENUM8:
    case TYPE_ENUM16: return parse_enum;
    case TYPE_UUID: return parse_uuid;
    case TYPE_FIXED_STRING:
    case TYPE_STRING: return parse_string;
    case TYPE_ARRAY:
    case TYPE_TUPLE: return parse_nested;
    case TYPE_NOTHING:
    case TYPE_KIND_COUNT: break;
    }
    return parse_nothing;
}

struct complaint {
    int code;
    const char *malformed_hint, *range_hint;
};

static struct complaint complaint_about(const struct type *type) {
    static const char wider[] = "Use a wider type.";
    switch (type->is_wide_integer ? TYPE_INT64 : (int)type->kind) {
    case TYPE_FLOAT32:
    case TYPE_FLOAT64:
        return (struct complaint){ERR_CANNOT_PARSE_NUMBER,
                                  "Write a number as 1234.5, with no other marks.", wider};
    case TYPE_BOOL: return (struct complaint){ERR_CANNOT_PARSE_BOOL, "Write true or false.", ""};
    case TYPE_DECIMAL:
        return (struct complaint){ERR_CANNOT_PARSE_TEXT,
                                  "Write a number as 1234.5, with no other marks.", wider};
    case TYPE_IPV4:
        return (struct complaint){ERR_CANNOT_PARSE_IPV4, "Write an address as 192.0.2.1.", ""};
    case TYPE_IPV6:
        return (struct complaint){ERR_CANNOT_PARSE_IPV6, "Write an address as 2001:db8::1.", ""};
    case TYPE_DATE32:
    case TYPE_DATE:
        return (struct complaint){
            ERR_CANNOT_PARSE_DATE, "Write a date as YYYY-MM-DD.",
            "It must be a real day: Date holds 1970-01-01 to 2149-06-06, and Date32 1900 to 2299."};
    case TYPE_DATETIME:
    case TYPE_DATETIME64:
        return (struct complaint){
            ERR_CANNOT_PARSE_DATETIME, "Write a time as YYYY-MM-DD hh:mm:ss, or as a Unix time.",
            "It must be a real time: DateTime holds 1970 to 2105, and DateTime64 1900 to 2299."};
    case TYPE_ENUM8:
    case TYPE_ENUM16: return (struct complaint){ERR_UNKNOWN_ELEMENT_OF_ENUM, "", ""};
    case TYPE_UUID: return (struct complaint){ERR_CANNOT_PARSE_UUID, "", ""};
    case TYPE_FIXED_STRING: return (struct complaint){ERR_TOO_LARGE_STRING_SIZE, "", wider};
    case TYPE_STRING: return (struct complaint){ERR_CANNOT_PARSE_QUOTED_STRING, "", ""};
    case TYPE_ARRAY:
        return (struct complaint){ERR_CANNOT_READ_ARRAY_FROM_TEXT,
                                  type->is_map ? "Write a map as {'a':1}."
                                               : "Write an array as [1,2] or ['a','b'].",
                                  wider};
    case TYPE_TUPLE:
        return (struct complaint){ERR_CANNOT_PARSE_TEXT, "Write a tuple as (1,'a').", wider};
    }
    return (struct complaint){ERR_CANNOT_PARSE_TEXT, "Write an integer with digits only.",
                              "Use a wider or a signed type."};
}

int value_parse_error(const struct type *type, struct slice text, enum parse_result result,
                      struct error *err) {
    struct complaint complaint = complaint_about(type);
    if (result == PARSE_OUT_OF_RANGE && type->precision) complaint.code = ERR_ARGUMENT_OUT_OF_BOUND;
    if (result == PARSE_OUT_OF_RANGE)
        return error_nonzero(FAIL_HINT(err, complaint.code, complaint.range_hint,
                                       "The value %s is out of range for %s", excerpt_of(text).text,
                                       type->bare->name));
    return error_nonzero(FAIL_HINT(err, complaint.code, complaint.malformed_hint,
                                   "Cannot parse %s as %s", excerpt_of(text).text,
                                   type->bare->name));
}

int value_parse_text(struct column *column, struct slice text, enum parse_mode mode,
                     struct error *err) {
    enum parse_result result = value_parser(column->type)(column, text, mode);
    return result == PARSE_OK ? 0 : value_parse_error(column->type, text, result, err);
}

int value_parse_literal(struct column *column, struct cursor *in, enum parse_mode mode,
                        struct error *err) {
    AUTO(literal_reader) reader = {.in = *in, .mode = mode};
    size_t rows = column->rows;
    enum parse_result result = read_literal(column, &reader);
    *in = reader.in;
    if (result == PARSE_OK) return 0;
    column_truncate(column, rows);
    return value_parse_error(reader.type, reader.text, result, err);
}
