// Making and releasing columns.
#include "compute/column/column.h"

static struct column *allocate(const struct type *type, enum column_shape shape, size_t rows) {
    size_t child_count = shape == COLUMN_FLAT ? type->child_count : 0;
    struct column *column = mem_alloc(sizeof *column + child_count * sizeof *column->children);
    column->type = type;
    column->shape = shape;
    column->rows = rows;
    if (child_count) column->children = (struct column **)(column + 1);
    atomic_init(&column->refs, 1);
    return column;
}

struct column *column_empty(const struct type *type) {
    struct column *column = allocate(type, COLUMN_FLAT, 0);
    if (type->kind == TYPE_STRING || type->kind == TYPE_ARRAY) buffer_put_u64(&column->offsets, 0);
    // Even an empty column has memory, so that kernels need not test for NULL pointers.
    if (!type_is_nested(type)) buffer_extend(&column->data, 0);
    if (type->nullable) buffer_extend(&column->nulls, 0);
    for (size_t i = 0; i < type->child_count; i++)
        column->children[i] = column_empty(type->children[i]);
    return column;
}

int column_reserve(struct column *column, size_t rows, struct error *err) {
    const struct type *type = column->type;
    ASSERT(column->shape == COLUMN_FLAT && !column->lender);
    if (rows > (SIZE_MAX >> 2) / MAX(type->width, sizeof(uint64_t)))
        return FAIL(err, ERR_MEMORY_LIMIT_EXCEEDED, "A column cannot hold %zu values", rows);
    if (type->nullable) TRY(buffer_reserve(&column->nulls, rows, err));
    if (type->width) return buffer_reserve(&column->data, rows * type->width, err);
    if (type->kind != TYPE_TUPLE)
        return buffer_reserve(&column->offsets, rows * sizeof(uint64_t), err);
    for (size_t i = 0; i < type->child_count; i++)
        TRY(column_reserve(column->children[i], rows, err));
    return 0;
}

int column_create(const struct type *type, size_t rows, struct column **out, struct error *err) {
    ASSERT(type->width);
    AUTO(column) *column = allocate(type, COLUMN_FLAT, rows);
    TRY(column_reserve(column, rows, err));
    column->data.size = rows * type->width;
    if (type->nullable) memset(buffer_extend(&column->nulls, rows), 0, rows);
    *out = MOVE(column);
    return 0;
}

struct column *column_constant(const struct column *column, size_t row, size_t rows) {
    struct column *constant = allocate(column->type, COLUMN_CONST, rows);
    const struct column *flat = column_resolve(column, &row);
    if (flat->rows == 1 && flat->type == column->type) {
        constant->values = column_ref(flat);
    } else {
        constant->values = column_empty(column->type);
        column_push_row(constant->values, flat, row);
    }
    return constant;
}

struct column *column_defaults(const struct type *type, size_t rows) {
    struct column *constant = allocate(type, COLUMN_CONST, rows);
    constant->values = column_empty(type);
    column_push_default(constant->values);
    return constant;
}

int column_create_dictionary(const struct column *values, size_t rows, struct column **out,
                             struct error *err) {
    ASSERT(values->shape == COLUMN_FLAT);
    AUTO(column) *column = allocate(values->type, COLUMN_DICTIONARY, rows);
    column->values = column_ref(values);
    TRY(buffer_reserve(&column->data, rows * sizeof(uint32_t), err));
    column->data.size = rows * sizeof(uint32_t);
    *out = MOVE(column);
    return 0;
}

struct column *column_view(const struct column *column, const struct type *type) {
    if (column->type == type) return column_ref(column);
    ASSERT(type->width == column->type->width && type->child_count == column->type->child_count);
    struct column *view = allocate(type, column->shape, column->rows);
    view->lender = column_ref(column->lender ? column->lender : column);
    view->data = column->data;
    view->offsets = column->offsets;
    if (column->shape != COLUMN_FLAT) {
        view->values = column_view(column->values, type);
        return view;
    }
    for (size_t i = 0; i < type->child_count; i++)
        view->children[i] = column_view(column->children[i], type->children[i]);
    if (!type->nullable) return view;
    void *nulls = buffer_extend(&view->nulls, column->rows);
    if (column->type->nullable && column->rows)
        memcpy(nulls, column->nulls.data, column->rows);
    else
        memset(nulls, 0, column->rows);
    return view;
}

struct column *column_nest(const struct type *type, const struct column *elements,
                           const struct column *model) {
    struct column *arrays = allocate(type, COLUMN_FLAT, model->rows);
    buffer_append(&arrays->offsets, model->offsets.data, model->offsets.size);
    arrays->children[0] = column_view(elements, type->children[0]);
    return arrays;
}

int column_zip(const struct type *type, struct column *const *arrays, struct column **out,
               struct error *err) {
    const struct type *tuple = type->children[0];
    AUTO(column) *tuples = allocate(tuple, COLUMN_FLAT, arrays[0]->children[0]->rows);
    for (size_t i = 0; i < tuple->child_count; i++) {
        if (!slice_equal(buffer_slice(&arrays[i]->offsets), buffer_slice(&arrays[0]->offsets)))
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                        "The arrays that make up %s differ in size", type->name);
        tuples->children[i] = column_view(arrays[i]->children[0], tuple->children[i]);
    }
    *out = column_nest(type, tuples, arrays[0]);
    return 0;
}

struct column *column_ref(const struct column *column) {
    struct column *shared = (struct column *)column;
    atomic_fetch_add_explicit(&shared->refs, 1, memory_order_relaxed);
    return shared;
}

void column_unref(struct column *column) {
    if (!column || atomic_fetch_sub_explicit(&column->refs, 1, memory_order_acq_rel) > 1) return;
    if (!column->lender) {
        buffer_cleanup(&column->data);
        buffer_cleanup(&column->offsets);
    }
    buffer_cleanup(&column->nulls);
    for (size_t i = 0; column->children && i < column->type->child_count; i++)
        column_unref(column->children[i]);
    column_unref(column->values);
    column_unref(column->lender);
    mem_free(column);
}

size_t column_bytes(const struct column *column) {
    size_t bytes = column->data.size + column->offsets.size + column->nulls.size;
    if (column->values) return bytes + column_bytes(column->values);
    for (size_t i = 0; i < column->type->child_count; i++)
        bytes += column_bytes(column->children[i]);
    return bytes;
}

void column_truncate(struct column *column, size_t rows) {
    const struct type *type = column->type;
    ASSERT(column->shape == COLUMN_FLAT && rows <= column->rows);
    column->rows = rows;
    if (type->nullable) column->nulls.size = rows;
    column->data.size = rows * type->width;
    size_t inner = rows;
    if (column->offsets.size) {
        inner = column_offsets(column)[rows];
        column->offsets.size = (rows + 1) * sizeof(uint64_t);
    }
    if (type->kind == TYPE_STRING) column->data.size = inner;
    for (size_t i = 0; i < type->child_count; i++) column_truncate(column->children[i], inner);
}
