#include "server/postgres/values.h"

#include <ctype.h>

#include "compute/types/decimal.h"
#include "compute/types/time_zone.h"

enum {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_OID = 26,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_DATE = 1082,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
};
enum { MAX_DIMENSIONS = 6, FREE_NUMERIC_SCALE = 19 };

// The modifier is 4 more than the precision in 16 bits, above the scale in 11 with a sign.
static const struct type *numeric_type(int32_t modifier) {
    if (modifier < 4) return type_decimal(DECIMAL_MAX_DIGITS, FREE_NUMERIC_SCALE);
    int precision = (modifier - 4) >> 16, scale = (((modifier - 4) & 0x7ff) ^ 0x400) - 0x400;
    precision = scale < 0 ? precision - scale : MAX(precision, scale);
    return precision > WIDE_DIGITS ? type_of(TYPE_STRING) : type_decimal(precision, MAX(scale, 0));
}

static const struct type *element_type(const struct source_column *column) {
    switch (column->element) {
    case OID_BOOL: return type_of(TYPE_BOOL);
    case OID_INT2: return type_of(TYPE_INT16);
    case OID_INT4: return type_of(TYPE_INT32);
    case OID_INT8: return type_of(TYPE_INT64);
    case OID_OID: return type_of(TYPE_UINT32);
    case OID_FLOAT4: return type_of(TYPE_FLOAT32);
    case OID_FLOAT8: return type_of(TYPE_FLOAT64);
    case OID_NUMERIC: return numeric_type(column->element_modifier);
    case OID_DATE: return type_of(TYPE_DATE32);
    // Only a zone without summer time has every reading of a clock once.
    case OID_TIMESTAMP: return type_named("DateTime64(6, 'UTC')");
    case OID_TIMESTAMPTZ: return type_datetime64(6, NULL);
    case OID_UUID: return type_of(TYPE_UUID);
    default: return type_of(TYPE_STRING);
    }
}

const struct type *pg_natural_type(const struct source_column *column) {
    const struct type *type = element_type(column);
    if (column->is_nullable || column->dimensions) type = type_nullable(type);
    for (int i = MIN((int)column->dimensions, (int)MAX_DIMENSIONS); i > 0; i--)
        type = type_array(type);
    return type;
}

static bool takes_element(const struct source_column *column, const struct type *type) {
    if (type->kind == TYPE_STRING) return !type->state;
    bool is_whole = type_is_integer(type) && type->kind != TYPE_BOOL;
    switch (column->element) {
    case OID_BOOL: return type_is_integer(type);
    case OID_INT2:
    case OID_INT4:
    case OID_OID: return is_whole || type_is_decimal(type) || type->kind == TYPE_FLOAT64;
    case OID_INT8:
    case OID_NUMERIC: return is_whole || type_is_decimal(type);
    case OID_FLOAT4: return type_is_float(type);
    case OID_FLOAT8: return type->kind == TYPE_FLOAT64;
    case OID_DATE: return type_is_date(type);
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ: return type_is_temporal(type) && !type_is_date(type);
    case OID_UUID: return type->kind == TYPE_UUID;
    case OID_BYTEA: return false;
    default: return type_is_enum(type) || type_is_address(type);
    }
}

static const struct type *innermost(const struct type *type) {
    while (type->kind == TYPE_ARRAY) type = type->children[0];
    return type;
}

int pg_check_type(const struct source_column *column, const struct type *type, struct error *err) {
    bool has_shape = (type->kind == TYPE_ARRAY) == (column->dimensions > 0);
    if ((has_shape || type->kind == TYPE_STRING) && takes_element(column, innermost(type)))
        return 0;
    return FAIL(err, ERR_TYPE_MISMATCH,
                "Column %s is %s in PostgreSQL, which %s cannot hold exactly: declare it as %s",
                column->shown, column->type_name, type->name, pg_natural_type(column)->name);
}

struct pg_decoder pg_decoder_of(uint32_t element, bool is_array, const struct field *field) {
    const struct type *type = innermost(field->type);
    struct pg_decoder decoder = {field->name, READ_PARSED, value_parser(type)};
    if (type->kind == TYPE_STRING)
        decoder.reading =
            element == OID_BYTEA && is_array == (type != field->type) ? READ_BYTES : READ_TEXT;
    else if (element == OID_BOOL)
        decoder.reading = READ_BOOL;
    else if (type_is_enum(type))
        decoder.reading = READ_LABEL;
    else if (element == OID_NUMERIC && type_is_integer(type))
        decoder.reading = READ_WHOLE;
    else if (element == OID_TIMESTAMP && time_zone_or_server(type->zone)->period_count > 1)
        decoder.reading = READ_CLOCK;
    else if (type_is_decimal(type) || type_is_temporal(type))
        decoder.reading = READ_FRACTION;
    return decoder;
}

static bool loses_digits(struct slice text, unsigned scale) {
    const char *point = memchr(text.data, '.', text.size), *end = text.data + text.size;
    for (const char *at = point ? point + 1 : end; at < end && isdigit((uint8_t)*at); at++)
        if (at > point + scale && *at != '0') return true;
    return false;
}

// \x and two hexadecimal digits for each byte.
static bool push_bytes(struct column *column, struct slice text) {
    if (text.size < 2 || text.size % 2 || text.data[1] != 'x') return false;
    uint8_t *bytes = buffer_extend(&column->data, text.size / 2 - 1);
    for (size_t i = 2; i < text.size; i += 2)
        *bytes++ = hex_digit_value(text.data[i]) * 16 + hex_digit_value(text.data[i + 1]);
    column_end_row(column);
    return true;
}

// Where the parser would settle for another value: a time for one that the zone's clocks skip, or
// the label of a number. The first `size` bytes must print as they came.
static bool push_verified(const struct pg_decoder *decoder, struct slice text, size_t size,
                          struct column *column) {
    if (decoder->parse(column, text, PARSE_STRICT) != PARSE_OK) return false;
    AUTO(buffer) scratch = {0};
    struct slice shown = value_text(column, column->rows - 1, &scratch);
    return slice_equal(SLICE(shown.data, MIN(shown.size, size)),
                       SLICE(text.data, MIN(text.size, size)));
}

static bool push_element(const struct pg_decoder *decoder, struct slice text,
                         struct column *column) {
    switch (decoder->reading) {
    case READ_TEXT: return column_push_string(column, text), true;
    case READ_BYTES: return push_bytes(column, text);
    case READ_BOOL: return column_push_uint(column, slice_is(text, "t")), true;
    case READ_CLOCK:
        return !loses_digits(text, column->type->scale) &&
               push_verified(decoder, text, strlen("YYYY-MM-DD hh:mm:ss"), column);
    case READ_LABEL: return push_verified(decoder, text, SIZE_MAX, column);
    case READ_WHOLE:
        if (loses_digits(text, 0)) return false;
        text = slice_split(&(struct slice){.data = text.data, .size = text.size}, '.');
        break;
    case READ_FRACTION:
        if (loses_digits(text, column->type->scale)) return false;
        break;
    case READ_PARSED: break;
    }
    return decoder->parse(column, text, PARSE_STRICT) == PARSE_OK;
}

static bool push_null(struct column *column) {
    if (!column->type->nullable && column->type->kind != TYPE_ARRAY) return false;
    return column_push_default(column), true;
}

static bool take(struct cursor *in, char wanted) {
    if (!cursor_left(in) || *in->at != wanted) return false;
    return in->at++, true;
}

static bool push_listed(const struct pg_decoder *decoder, struct cursor *in, struct column *column,
                        struct buffer *scratch) {
    const char *start = in->at;
    if (take(in, '{')) return false; // the array is deeper than the type
    if (!take(in, '"')) {
        while (cursor_left(in) && *in->at != ',' && *in->at != '}') in->at++;
        struct slice text = SLICE(start, in->at - start);
        return slice_is(text, "NULL") ? push_null(column) : push_element(decoder, text, column);
    }
    for (scratch->size = 0; !take(in, '"'); buffer_put(scratch, *in->at++)) {
        take(in, '\\');
        if (!cursor_left(in)) return false;
    }
    return push_element(decoder, buffer_slice(scratch), column);
}

// {1,NULL,"a \"b\""}, or {{1,2},{3,4}}.
static bool push_array(const struct pg_decoder *decoder, struct cursor *in, struct column *column,
                       struct buffer *scratch) {
    if (column->type->kind != TYPE_ARRAY) return push_listed(decoder, in, column, scratch);
    if (!take(in, '{')) return false;
    if (!take(in, '}')) {
        do {
            if (!push_array(decoder, in, column->children[0], scratch)) return false;
        } while (take(in, ','));
        if (!take(in, '}')) return false;
    }
    return column_push_nested(column), true;
}

static bool push_value(const struct pg_decoder *decoder, struct slice text, struct column *column) {
    if (!text.data) return push_null(column);
    if (column->type->kind != TYPE_ARRAY) return push_element(decoder, text, column);
    if (text.size && text.data[0] == '[') slice_split(&text, '='); // bounds, as in [0:1]={a,b}
    AUTO(buffer) scratch = {0};
    struct cursor in = cursor_of(text);
    return push_array(decoder, &in, column, &scratch) && !cursor_left(&in);
}

int pg_decode(const struct pg_decoder *decoder, struct slice text, struct column *column,
              struct error *err) {
    if (LIKELY(push_value(decoder, text, column))) return 0;
    return FAIL_HINT(err, ERR_TYPE_MISMATCH, "Nullable(String) holds any value of PostgreSQL's.",
                     "Column %s is %s, which cannot hold PostgreSQL's value %s", decoder->name,
                     column->type->name, text.data ? excerpt_of(text).text : "NULL");
}
