#include "base/uuid.h"
#include "compute/column/decimals.h"
#include "compute/column/text.h"
#include "compute/column/wide.h"
#include "compute/types/address.h"
#include "compute/types/escape.h"
#include "compute/types/time_text.h"

static void print_datetime(const struct type *type, int64_t ticks, struct buffer *out) {
    int64_t per_second = power_of_ten(type->scale);
    int64_t utc = type->scale ? floor_divide(ticks, per_second) : ticks;
    print_local_time(time_zone_to_local(time_zone_or_server(type->zone), utc), out);
    if (!type->scale) return;
    buffer_put(out, '.');
    print_digits(floor_modulo(ticks, per_second), type->scale, out);
}

static void print_map(const struct column *column, size_t row, struct buffer *out) {
    const uint64_t *range = column_offsets(column) + row;
    buffer_put(out, '{');
    for (size_t i = range[0]; i < range[1]; i++) {
        if (i > range[0]) buffer_put(out, ',');
        value_print_literal(column->children[0]->children[0], i, out);
        buffer_put(out, ':');
        value_print_literal(column->children[0]->children[1], i, out);
    }
    buffer_put(out, '}');
}

static void print_nested(const struct column *column, size_t row, struct buffer *out) {
    if (column->type->is_map) return print_map(column, row, out);
    bool is_array = column->type->kind == TYPE_ARRAY;
    size_t first = is_array ? column_offsets(column)[row] : 0;
    size_t end = is_array ? column_offsets(column)[row + 1] : column->type->child_count;
    buffer_put(out, is_array ? '[' : '(');
    for (size_t i = first; i < end; i++) {
        if (i > first) buffer_put(out, ',');
        value_print_literal(column->children[is_array ? 0 : i], is_array ? i : row, out);
    }
    buffer_put(out, is_array ? ']' : ')');
}

static void print_enum(const struct type *type, int64_t value, struct buffer *out) {
    const struct enum_value *element = enum_by_value(type, value);
    if (element)
        buffer_append(out, element->name.data, element->name.size);
    else
        print_int(value, out);
}

static void print_units(const struct column *column, size_t row, struct buffer *out) {
    if (!type_is_wide(column->type))
        return print_decimal(column_get_decimal(column, row), column->type->scale, out);
    AUTO_WIDE(units);
    column_get_wide(column, row, units);
    print_wide(units, column->type->scale, out);
}

static _Thread_local bool pads_decimals;

bool padding_begin(bool pads) {
    SWAP(pads, pads_decimals);
    return pads;
}

void padding_cleanup(const bool *before) { pads_decimals = *before; }

static void print_decimal_value(const struct column *column, size_t row, struct buffer *out) {
    size_t start = out->size;
    print_units(column, row, out);
    if (!pads_decimals || !column->type->scale) return;
    const char *point = memchr(out->data + start, '.', out->size - start);
    size_t zeros = column->type->scale - (point ? out->data + out->size - point - 1 : 0);
    if (!point) buffer_put(out, '.');
    while (zeros--) buffer_put(out, '0');
}

void value_print_text(const struct column *column, size_t row, struct buffer *out) {
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    const void *data = column_data(column);
    switch (type->nullable && column_nulls(column)[row] ? TYPE_NOTHING : type->kind) {
    case TYPE_UINT8 ... TYPE_UINT64: print_uint(column_get_uint(column, row), out); break;
    case TYPE_INT8 ... TYPE_INT64:
    case TYPE_INTERVAL: print_int(column_get_int(column, row), out); break;
    case TYPE_FLOAT32: print_float32(((const float *)data)[row], out); break;
    case TYPE_FLOAT64: print_float64(((const double *)data)[row], out); break;
    case TYPE_BOOL: buffer_puts(out, column_get_uint(column, row) ? "true" : "false"); break;
    case TYPE_DECIMAL: print_decimal_value(column, row, out); break;
    case TYPE_IPV4: print_ipv4(column_get_uint(column, row), out); break;
    case TYPE_IPV6: print_ipv6(column_bytes_at(column, row).data, out); break;
    case TYPE_DATE32:
    case TYPE_DATE: print_date(column_get_int(column, row), out); break;
    case TYPE_DATETIME:
    case TYPE_DATETIME64: print_datetime(type, column_get_int(column, row), out); break;
    case TYPE_ENUM8:
    case TYPE_ENUM16: print_enum(type, column_get_int(column, row), out); break;
    case TYPE_UUID: buffer_puts(out, uuid_format(((const struct uuid *)data)[row]).text); break;
    case TYPE_FIXED_STRING:
    case TYPE_STRING: {
        struct slice text = column_bytes_at(column, row);
        buffer_append(out, text.data, text.size);
        break;
    }
    case TYPE_ARRAY:
    case TYPE_TUPLE: print_nested(column, row, out); break;
    case TYPE_NOTHING: buffer_puts(out, "NULL"); break;
    case TYPE_KIND_COUNT: UNREACHABLE();
    }
}

struct slice value_text(const struct column *column, size_t row, struct buffer *scratch) {
    if (!column_is_null(column, row)) {
        if (type_is_string(column->type)) return column_get_string(column, row);
        const struct enum_value *element =
            type_is_enum(column->type) ? enum_by_value(column->type, column_get_int(column, row))
                                       : NULL;
        if (element) return element->name;
    }
    scratch->size = 0;
    value_print_text(column, row, scratch);
    return buffer_slice(scratch);
}

void value_print_literal(const struct column *column, size_t row, struct buffer *out) {
    const struct type *type = column->type;
    if (column_is_null(column, row)) {
        buffer_puts(out, "NULL");
    } else if (type_is_string(type) || type_is_enum(type)) {
        AUTO(buffer) scratch = {0};
        escape_quoted(value_text(column, row, &scratch), '\'', out);
    } else {
        bool quoted = type_is_temporal(type) || type_is_address(type) || type->kind == TYPE_UUID;
        if (quoted) buffer_put(out, '\'');
        value_print_text(column, row, out);
        if (quoted) buffer_put(out, '\'');
    }
}

struct excerpt excerpt_of(struct slice text) {
    size_t shown = MIN(text.size, (size_t)100);
    while (shown > 96 && shown < text.size && (text.data[shown] & 0xc0) == 0x80) shown--;
    AUTO(buffer) quoted = {0};
    escape_quoted(SLICE(text.data, shown), '\'', &quoted);
    if (shown < text.size) buffer_puts(&quoted, "...");
    struct excerpt excerpt = {{0}};
    memcpy(excerpt.text, quoted.data, quoted.size);
    return excerpt;
}
