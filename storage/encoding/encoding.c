// A column is its values, then, if it is Nullable, a stream of 1 for NULL and 0 otherwise.
//     numbers, strings  see numbers.c and strings.c
//     other fixed width a frame of the values
//     Array             a stream of the lengths, then the elements as a column
//     Tuple             each element as a column
#include "storage/encoding/encoding.h"

#include "storage/encoding/values.h"

void bounds_cleanup(struct bounds *bounds) {
    buffer_cleanup(&bounds->least);
    buffer_cleanup(&bounds->most);
    bounds->known = false;
}

static bool is_held_as_number(const struct type *type) { return type->physical <= TYPE_FLOAT64; }

static int write_nulls(const struct column *column, const struct codec *codec, struct buffer *out,
                       struct error *err) {
    AUTO_DATA int64_t *wide = NULL;
    TRY(data_resize(&wide, column->rows * sizeof *wide, err));
    integers_widen(column_nulls(column), column->rows, 1, false, wide);
    return integers_encode(wide, column->rows, codec, out, err);
}

static int write_values(const struct column *column, const struct codec *codec, struct buffer *out,
                        struct bounds *bounds, struct error *err) {
    const struct type *type = column->type;
    if (is_held_as_number(type)) return numbers_encode(column, codec, out, bounds, err);
    if (type->kind == TYPE_STRING) return strings_encode(column, codec, out, bounds, err);
    if (type->width) return frame_write(buffer_slice(&column->data), codec, out, err);
    if (type->kind == TYPE_ARRAY)
        TRY(offsets_encode(column_offsets(column), column->rows, codec, out, err));
    for (size_t i = 0; i < type->child_count; i++)
        TRY(encoding_write(column->children[i], codec, out, NULL, err));
    return 0;
}

int encoding_write(const struct column *column, const struct codec *codec, struct buffer *out,
                   struct bounds *bounds, struct error *err) {
    ASSERT(column->shape == COLUMN_FLAT);
    TRY(write_values(column, codec, out, bounds, err));
    return column->type->nullable ? write_nulls(column, codec, out, err) : 0;
}

static int read_column(struct cursor *in, const struct type *type, size_t rows, struct column **out,
                       struct error *err);

static int read_nested(struct cursor *in, struct column *column, size_t rows, struct error *err) {
    const struct type *type = column->type;
    size_t child_rows = rows;
    if (type->kind == TYPE_ARRAY) {
        TRY(offsets_decode(in, rows, &column->offsets, err));
        child_rows = column_offsets(column)[rows];
    }
    for (size_t i = 0; i < type->child_count; i++) {
        AUTO(column) *child = NULL;
        AUTO(column) *flat = NULL;
        TRY(read_column(in, type->children[i], child_rows, &child, err));
        TRY(column_flatten(child, &flat, err));
        SWAP(flat, column->children[i]);
    }
    return 0;
}

static int read_values(struct cursor *in, const struct type *type, size_t rows, struct column **out,
                       struct error *err) {
    if (type->kind == TYPE_STRING) return strings_decode(in, type, rows, out, err);
    if (is_held_as_number(type)) {
        TRY(column_create(type, rows, out, err));
        return numbers_decode(in, *out, err);
    }
    struct column *column = *out = column_empty(type);
    TRY(type->width ? frame_read(in, &column->data, err) : read_nested(in, column, rows, err));
    if (column->data.size != rows * type->width) return FAIL_MALFORMED(err);
    if (type->nullable) buffer_extend(&column->nulls, rows);
    column->rows = rows;
    return 0;
}

// A dictionary gains one more value, NULL, for these rows to refer to.
static int read_dictionary_nulls(struct cursor *in, struct column *column, struct error *err) {
    AUTO_DATA uint8_t *nulls = NULL;
    TRY(data_resize(&nulls, column->rows, err));
    TRY(integers_decode(in, column->rows, 1, nulls, err));
    if (!memchr(nulls, 1, column->rows)) return 0;
    uint32_t *codes = column_data_mut(column), null_code = column->values->rows;
    column_push_default(column->values);
    for (size_t i = 0; i < column->rows; i++) codes[i] = nulls[i] ? null_code : codes[i];
    return 0;
}

static int read_column(struct cursor *in, const struct type *type, size_t rows, struct column **out,
                       struct error *err) {
    AUTO(column) *column = NULL;
    TRY(read_values(in, type, rows, &column, err));
    if (type->nullable)
        TRY(column->shape == COLUMN_DICTIONARY
                ? read_dictionary_nulls(in, column, err)
                : integers_decode(in, rows, 1, column->nulls.data, err));
    *out = MOVE(column);
    return 0;
}

int encoding_read(struct slice bytes, const struct type *type, size_t rows, struct column **out,
                  struct error *err) {
    struct cursor in = cursor_of(bytes);
    AUTO(column) *column = NULL;
    TRY(read_column(&in, type, rows, &column, err));
    if (in.failed || cursor_left(&in)) return FAIL_MALFORMED(err);
    *out = MOVE(column);
    return 0;
}
