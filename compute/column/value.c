// Reading, comparing, appending and serialising single values.
#include <math.h>

#include "base/uuid.h"
#include "compute/column/column.h"
#include "compute/column/wide.h"
#include "compute/types/numbers.h"

bool column_is_null(const struct column *column, size_t row) {
    column = column_resolve(column, &row);
    return column->type->nullable && column_nulls(column)[row];
}

uint64_t column_get_uint(const struct column *column, size_t row) {
    column = column_resolve(column, &row);
    const void *data = column_data(column);
    switch ((int)column->type->physical) {
    case TYPE_UINT8: return ((const uint8_t *)data)[row];
    case TYPE_UINT16: return ((const uint16_t *)data)[row];
    case TYPE_UINT32: return ((const uint32_t *)data)[row];
    case TYPE_INT8: return (uint64_t)((const int8_t *)data)[row];
    case TYPE_INT16: return (uint64_t)((const int16_t *)data)[row];
    case TYPE_INT32: return (uint64_t)((const int32_t *)data)[row];
    case TYPE_UINT64:
    case TYPE_INT64: return ((const uint64_t *)data)[row];
    case TYPE_FLOAT32: return float_to_bits(((const float *)data)[row]);
    case TYPE_FLOAT64: return float_to_bits(((const double *)data)[row]);
    case TYPE_NOTHING: return 0;
    }
    UNREACHABLE();
}

int64_t column_get_int(const struct column *column, size_t row) {
    return (int64_t)column_get_uint(column, row);
}

double column_get_float(const struct column *column, size_t row) {
    column = column_resolve(column, &row);
    if (column->type->kind == TYPE_FLOAT64) return ((const double *)column_data(column))[row];
    if (column->type->kind == TYPE_FLOAT32) return ((const float *)column_data(column))[row];
    uint64_t bits = column_get_uint(column, row);
    return type_is_signed(column->type) ? (double)(int64_t)bits : (double)bits;
}

struct slice column_get_string(const struct column *column, size_t row) {
    column = column_resolve(column, &row);
    return column_bytes_at(column, row);
}

static int compare_floats(double a, double b) {
    return isunordered(a, b) ? COMPARE(!!isnan(a), !!isnan(b)) : COMPARE(a, b);
}

static int compare_arrays(const struct column *a, size_t a_row, const struct column *b,
                          size_t b_row) {
    const uint64_t *a_range = column_offsets(a) + a_row, *b_range = column_offsets(b) + b_row;
    size_t a_size = a_range[1] - a_range[0], b_size = b_range[1] - b_range[0];
    for (size_t i = 0; i < a_size && i < b_size; i++) {
        int order = column_compare(a->children[0], a_range[0] + i, b->children[0], b_range[0] + i);
        if (order) return order;
    }
    return COMPARE(a_size, b_size);
}

static int compare_tuples(const struct column *a, size_t a_row, const struct column *b,
                          size_t b_row) {
    int order = 0;
    for (size_t i = 0; i < a->type->child_count && !order; i++)
        order = column_compare(a->children[i], a_row, b->children[i], b_row);
    return order;
}

// ClickHouse orders UUIDs by their second half.
static int compare_uuids(const struct uuid *a, const struct uuid *b) {
    return a->low != b->low ? COMPARE(a->low, b->low) : COMPARE(a->high, b->high);
}

int column_compare(const struct column *a, size_t a_row, const struct column *b, size_t b_row) {
    a = column_resolve(a, &a_row);
    b = column_resolve(b, &b_row);
    bool a_null = column_is_null(a, a_row), b_null = column_is_null(b, b_row);
    if (a_null || b_null) return a_null - b_null;
    const struct type *type = a->type;
    if (type_is_string(type) || type->kind == TYPE_IPV6)
        return slice_compare(column_bytes_at(a, a_row), column_bytes_at(b, b_row));
    if (type_is_float(type))
        return compare_floats(column_get_float(a, a_row), column_get_float(b, b_row));
    if (type->kind == TYPE_ARRAY) return compare_arrays(a, a_row, b, b_row);
    if (type->kind == TYPE_TUPLE) return compare_tuples(a, a_row, b, b_row);
    if (type->physical == TYPE_DECIMAL)
        return wide_compare(type, column_bytes_at(a, a_row).data, column_bytes_at(b, b_row).data);
    if (type->kind == TYPE_UUID)
        return compare_uuids((const struct uuid *)column_data(a) + a_row,
                             (const struct uuid *)column_data(b) + b_row);
    uint64_t x = column_get_uint(a, a_row), y = column_get_uint(b, b_row);
    return type_is_signed(type) ? COMPARE((int64_t)x, (int64_t)y) : COMPARE(x, y);
}

static void push_bits(struct column *column, uint64_t bits) {
    DEBUG_ASSERT(column->type->width && column->type->width <= sizeof bits);
    // The padding takes the bytes that a narrower type does not need.
    memcpy(buffer_extend(&column->data, column->type->width), &bits, sizeof bits);
    column_end_row(column);
}

void column_push_uint(struct column *column, uint64_t value) {
    if (type_is_float(column->type))
        column_push_float(column, (double)value);
    else
        push_bits(column, value);
}

void column_push_int(struct column *column, int64_t value) {
    if (type_is_float(column->type))
        column_push_float(column, (double)value);
    else
        push_bits(column, (uint64_t)value);
}

void column_push_float(struct column *column, double value) {
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } number = {.wide = value};
    if (column->type->kind == TYPE_FLOAT32) number.narrow = (float)value;
    push_bits(column, type_is_float(column->type) ? number.bits : float_to_bits(value));
}

void column_push_string(struct column *column, struct slice value) {
    size_t width = column->type->width;
    ASSERT(width ? value.size <= width : column->type->kind == TYPE_STRING);
    buffer_append(&column->data, value.data, value.size);
    if (width > value.size)
        memset(buffer_extend(&column->data, width - value.size), 0, width - value.size);
    column_end_row(column);
}

void column_push_default(struct column *column) {
    const struct type *type = column->type;
    if (type->kind == TYPE_TUPLE)
        for (size_t i = 0; i < type->child_count; i++) column_push_default(column->children[i]);
    if (type_is_nested(type))
        column_push_nested(column);
    else if (type_is_enum(type))
        column_push_int(column, type->values[0].value);
    else
        column_push_string(column, SLICE("", 0));
    if (type->nullable) column->nulls.data[column->rows - 1] = 1;
}

void column_push_nested(struct column *column) {
    if (column->type->kind == TYPE_ARRAY)
        buffer_put_u64(&column->offsets, column->children[0]->rows);
    column->rows++;
}

void column_push_row(struct column *column, const struct column *source, size_t row) {
    source = column_resolve(source, &row);
    if (!type_is_nested(column->type)) {
        column_push_string(column, column_bytes_at(source, row));
        if (column->type->nullable)
            column->nulls.data[column->rows - 1] = (char)column_is_null(source, row);
        return;
    }
    bool is_array = column->type->kind == TYPE_ARRAY;
    size_t first = is_array ? column_offsets(source)[row] : row;
    size_t end = is_array ? column_offsets(source)[row + 1] : row + 1;
    for (size_t child = 0; child < column->type->child_count; child++)
        for (size_t i = first; i < end; i++)
            column_push_row(column->children[child], source->children[child], i);
    column_push_nested(column);
}

void column_serialize(const struct column *column, size_t row, struct buffer *out) {
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    if (type->nullable) {
        bool is_null = column_nulls(column)[row];
        buffer_put(out, (char)is_null);
        if (is_null) return;
    }
    if (type->width) {
        buffer_append(out, column->data.data + row * type->width, type->width);
    } else if (type->kind == TYPE_STRING) {
        buffer_put_string(out, column_string(column, row));
    } else if (type->kind == TYPE_ARRAY) {
        const uint64_t *range = column_offsets(column) + row;
        buffer_put_varint(out, range[1] - range[0]);
        for (size_t i = range[0]; i < range[1]; i++) column_serialize(column->children[0], i, out);
    } else if (type->child_count == 0) {
        buffer_put(out, 0); // every value takes a byte, so that the input bounds any count
    } else {
        for (size_t i = 0; i < type->child_count; i++)
            column_serialize(column->children[i], row, out);
    }
}

void column_deserialize(struct column *column, struct cursor *in) {
    const struct type *type = column->type;
    if (type->nullable && cursor_u8(in)) {
        column_push_default(column);
    } else if (!type_is_nested(type)) {
        column_push_string(column, type->width ? cursor_bytes(in, type->width) : cursor_string(in));
    } else if (type->kind == TYPE_ARRAY) {
        uint64_t size = cursor_varint(in);
        if (size > cursor_left(in)) in->failed = true;
        for (uint64_t i = 0; i < size && !in->failed; i++)
            column_deserialize(column->children[0], in);
        column_push_nested(column);
    } else {
        if (type->child_count == 0) cursor_u8(in);
        for (size_t i = 0; i < type->child_count; i++) column_deserialize(column->children[i], in);
        column_push_nested(column);
    }
}
