// A column of values in memory: reference-counted, and immutable once shared.
#pragma once
#include <stdatomic.h>

#include "base/buffer.h"
#include "compute/types/type.h"

enum column_shape {
    COLUMN_FLAT,
    COLUMN_CONST,      // every row is row 0 of `values`
    COLUMN_DICTIONARY, // row i is row `codes[i]` of `values`, which may repeat or go unused
};

// A flat column holds, by type:
//   fixed width   `data`: the values
//   String        `data`: all bytes; `offsets`: rows + 1 uint64, from 0
//   Array         `offsets` likewise, into `children[0]`
//   Tuple         `children`
//   Nullable      also `nulls`: a byte per row, 1 for NULL. A NULL row holds some valid value.
// Children and `values` are flat. Each buffer's `size` is exact.
struct column {
    const struct type *type;
    size_t rows;
    enum column_shape shape;
    struct buffer data, offsets, nulls; // a dictionary keeps its uint32 codes in `data`
    struct column **children;           // `type->child_count` of them
    struct column *values;              // of the same type, NULLs included
    struct column *lender;              // if set, it owns `data` and `offsets`: see `column_view`
    atomic_size_t refs;
};

// An empty flat column, to append to.
struct column *column_empty(const struct type *type);
// A flat column of a fixed-width type, with values unset and no row NULL.
MUST_CHECK int column_create(const struct type *type, size_t rows, struct column **out,
                             struct error *err);
// `rows` times the given row of `column`.
struct column *column_constant(const struct column *column, size_t row, size_t rows);
// `rows` times the type's default: zero, empty or NULL.
struct column *column_defaults(const struct type *type, size_t rows);
// A dictionary column over `values`, to which it takes a reference, with codes unset.
MUST_CHECK int column_create_dictionary(const struct column *values, size_t rows,
                                        struct column **out, struct error *err);
// The same values, of any shape, under a type with the same layout, without copying them: only
// flags and what the numbers mean may differ. Dropping Nullable shows the values behind the NULLs.
// Nothing may be appended to the result.
struct column *column_view(const struct column *column, const struct type *type);
// Arrays of the type, of flat `elements`, with the sizes of the flat arrays `model`.
struct column *column_nest(const struct type *type, const struct column *elements,
                           const struct column *model);
// Arrays of tuples, of the type, from a flat array for each element. Fails unless their sizes
// match.
MUST_CHECK int column_zip(const struct type *type, struct column *const *arrays,
                          struct column **out, struct error *err);
struct column *column_ref(const struct column *column);
void column_unref(struct column *column); // accepts NULL
DEFINE_CLEANUP(column, column_unref)
// The memory that its values take.
size_t column_bytes(const struct column *column);
// About what they would take if it were flat.
static inline size_t column_flat_bytes(const struct column *column) {
    if (column->shape == COLUMN_FLAT || !column->rows) return column_bytes(column);
    return column_bytes(column->values) / column->values->rows * column->rows;
}

static inline const void *column_data(const struct column *column) { return column->data.data; }
static inline void *column_data_mut(struct column *column) {
    DEBUG_ASSERT(column->refs == 1);
    return column->data.data;
}
static inline const uint64_t *column_offsets(const struct column *column) {
    return (const void *)column->offsets.data;
}
static inline const uint32_t *column_codes(const struct column *column) {
    return column_data(column);
}
// Of a flat column; NULL unless it is Nullable.
static inline const uint8_t *column_nulls(const struct column *column) {
    return column->type->nullable ? (const uint8_t *)column->nulls.data : NULL;
}
// Of a flat String column.
static inline struct slice column_string(const struct column *column, size_t row) {
    const uint64_t *offsets = column_offsets(column);
    return SLICE(column->data.data + offsets[row], offsets[row + 1] - offsets[row]);
}

// Of a flat String or fixed-width column.
static inline struct slice column_bytes_at(const struct column *column, size_t row) {
    size_t width = column->type->width;
    return width ? SLICE(column->data.data + row * width, width) : column_string(column, row);
}
// The flat column that holds a row's value. Changes `*row` to its place there.
static inline const struct column *column_resolve(const struct column *column, size_t *row) {
    if (column->shape == COLUMN_FLAT) return column;
    *row = column->shape == COLUMN_CONST ? 0 : column_codes(column)[*row];
    return column->values;
}

// Single values, from any shape: for constants, keys and bounds, never for a block's rows.
bool column_is_null(const struct column *column, size_t row);
uint64_t column_get_uint(const struct column *column, size_t row); // signed values sign-extend
int64_t column_get_int(const struct column *column, size_t row);
double column_get_float(const struct column *column, size_t row);
struct slice column_get_string(const struct column *column, size_t row); // or fixed-width bytes
// Orders two values of one bare type. NaN sorts above every number, and NULL above NaN.
int column_compare(const struct column *a, size_t a_row, const struct column *b, size_t b_row);

// Appending to a flat column with one owner. A number is converted to the physical type as C does.
void column_push_uint(struct column *column, uint64_t value);
void column_push_int(struct column *column, int64_t value);
void column_push_float(struct column *column, double value);
void column_push_string(struct column *column, struct slice value); // or fixed-width bytes
void column_push_default(struct column *column);
// Ends an Array or Tuple row whose elements were pushed to the children.
void column_push_nested(struct column *column);
// Ends a row, not NULL, whose bytes were appended to `data`.
static inline void column_end_row(struct column *column) {
    if (column->type->kind == TYPE_STRING) buffer_put_u64(&column->offsets, column->data.size);
    if (column->type->nullable) buffer_put(&column->nulls, 0);
    column->rows++;
}
// Keeps the first `rows` rows, and drops whatever an unfinished row left behind.
void column_truncate(struct column *column, size_t rows);
// Makes room for `rows` more rows, not counting strings' bytes and arrays' elements.
MUST_CHECK int column_reserve(struct column *column, size_t rows, struct error *err);
// `source` has the same type, give or take LowCardinality, and any shape.
void column_push_row(struct column *column, const struct column *source, size_t row);
MUST_CHECK int column_append(struct column *column, const struct column *source, size_t first,
                             size_t count, struct error *err);
// Appends `source[rows[i]]` for each i.
MUST_CHECK int column_append_rows(struct column *column, const struct column *source,
                                  const uint32_t *rows, size_t count, struct error *err);

// New columns from any shape. Constants and dictionaries keep their shape. The result may be
// another reference to the input.
MUST_CHECK int column_gather(const struct column *column, const uint32_t *rows, size_t count,
                             struct column **out, struct error *err);
MUST_CHECK int column_slice(const struct column *column, size_t first, size_t count,
                            struct column **out, struct error *err);
MUST_CHECK int column_flatten(const struct column *column, struct column **out, struct error *err);
// Writes the rows of a numeric column that are neither zero nor NULL to `rows`, in order, and
// returns their number. `rows` is a `data_*` allocation with room for all.
size_t column_true_rows(const struct column *condition, uint32_t *rows);

// One value as bytes, equal exactly when the values are (RowBinary's layout): for keys of any type.
void column_serialize(const struct column *column, size_t row, struct buffer *out);
// Appends one such value. Bad bytes set `in->failed` and leave the column valid.
void column_deserialize(struct column *column, struct cursor *in);
