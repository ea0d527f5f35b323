// Copying ranges and selections of rows.
#include "compute/column/column.h"
#include "compute/column/copy.h"

enum { BATCH_ROWS = 2048, PREFETCH_ROWS = 32, CACHED_BYTES = 256 << 10 };

ALWAYS_INLINE void gather_width(char *restrict to, const char *restrict from, size_t width,
                                const uint32_t *rows, size_t count) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * width, from + rows[i] * width, width);
}

// `out` has room already.
static void gather_fixed(struct buffer *out, const char *from, size_t width, const uint32_t *rows,
                         size_t count) {
    char *to = buffer_extend(out, count * width);
    switch (width) {
    case 1: gather_width(to, from, 1, rows, count); break;
    case 2: gather_width(to, from, 2, rows, count); break;
    case 4: gather_width(to, from, 4, rows, count); break;
    case 8: gather_width(to, from, 8, rows, count); break;
    case 16: gather_width(to, from, 16, rows, count); break;
    default: gather_width(to, from, width, rows, count);
    }
}

// Appends the offsets of the chosen strings or arrays, and returns the first of them: the old end.
static const uint64_t *gather_offsets(struct column *column, const uint64_t *from,
                                      const uint32_t *rows, size_t count) {
    uint64_t *to = buffer_extend(&column->offsets, count * sizeof *to);
    uint64_t end = to[-1];
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_ROWS < count) __builtin_prefetch(from + rows[i + PREFETCH_ROWS]);
        end += from[rows[i] + 1] - from[rows[i]];
        to[i] = end;
    }
    return to - 1;
}

static int gather_strings(struct column *column, const struct column *source, const uint32_t *rows,
                          size_t count, struct error *err) {
    const uint64_t *from = column_offsets(source);
    const uint64_t *to = gather_offsets(column, from, rows, count);
    TRY(buffer_reserve(&column->data, to[count] - to[0], err));
    char *bytes = column->data.data;
    const char *source_bytes = source->data.data;
    bool is_far = source->data.size > CACHED_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (is_far && i + PREFETCH_ROWS < count) {
            const uint64_t *ends = from + rows[i + PREFETCH_ROWS];
            __builtin_prefetch(source_bytes + ends[0]);
            __builtin_prefetch(source_bytes + ends[1]);
        }
        copy_padded(bytes + to[i], source_bytes + from[rows[i]], to[i + 1] - to[i]);
    }
    column->data.size = to[count];
    return 0;
}

static int gather_arrays(struct column *column, const struct column *source, const uint32_t *rows,
                         size_t count, struct error *err) {
    const uint64_t *from = column_offsets(source);
    const uint64_t *to = gather_offsets(column, from, rows, count);
    TRY(column_reserve(column->children[0], to[count] - to[0], err));
    for (size_t i = 0; i < count; i++)
        TRY(column_append(column->children[0], source->children[0], from[rows[i]],
                          to[i + 1] - to[i], err));
    return 0;
}

static int gather_flat(struct column *column, const struct column *source, const uint32_t *rows,
                       size_t count, struct error *err) {
    const struct type *type = column->type;
    if (type->width)
        gather_fixed(&column->data, source->data.data, type->width, rows, count);
    else if (type->kind == TYPE_STRING)
        TRY(gather_strings(column, source, rows, count, err));
    else if (type->kind == TYPE_ARRAY)
        TRY(gather_arrays(column, source, rows, count, err));
    else
        for (size_t i = 0; i < type->child_count; i++)
            TRY(column_append_rows(column->children[i], source->children[i], rows, count, err));
    if (type->nullable && source->type->nullable)
        gather_fixed(&column->nulls, source->nulls.data, 1, rows, count);
    else if (type->nullable)
        memset(buffer_extend(&column->nulls, count), 0, count);
    column->rows += count;
    return 0;
}

// `rows` may be NULL for a constant.
static int gather_indirect(struct column *column, const struct column *source, const uint32_t *rows,
                           size_t count, struct error *err) {
    uint32_t codes[BATCH_ROWS];
    bool is_constant = source->shape == COLUMN_CONST;
    if (is_constant) memset(codes, 0, MIN(count, (size_t)BATCH_ROWS) * sizeof *codes);
    for (size_t done = 0; done < count; done += BATCH_ROWS) {
        size_t batch = MIN(count - done, (size_t)BATCH_ROWS);
        if (!is_constant) gather_width((char *)codes, source->data.data, 4, rows + done, batch);
        TRY(gather_flat(column, source->values, codes, batch, err));
    }
    return 0;
}

static void assert_same_layout(const struct type *a, const struct type *b) {
    ASSERT(a->width == b->width && a->child_count == b->child_count);
}

int column_append_rows(struct column *column, const struct column *source, const uint32_t *rows,
                       size_t count, struct error *err) {
    assert_same_layout(column->type, source->type);
    TRY(column_reserve(column, count, err));
    size_t old_rows = column->rows;
    int code = source->shape == COLUMN_FLAT ? gather_flat(column, source, rows, count, err)
                                            : gather_indirect(column, source, rows, count, err);
    if (code) column_truncate(column, old_rows);
    return code;
}

static int append_flat(struct column *column, const struct column *source, size_t first,
                       size_t count, struct error *err) {
    const struct type *type = column->type;
    size_t start = first, size = count; // in the bytes or the children
    if (column->offsets.size) {
        const uint64_t *from = column_offsets(source) + first;
        uint64_t *to = buffer_extend(&column->offsets, count * sizeof *to);
        uint64_t shift = to[-1] - from[0];
        for (size_t i = 0; i < count; i++) to[i] = from[i + 1] + shift;
        start = from[0];
        size = from[count] - from[0];
    }
    if (!type_is_nested(type)) {
        size_t width = type->width ? type->width : 1;
        TRY(buffer_reserve(&column->data, size * width, err));
        buffer_append(&column->data, source->data.data + start * width, size * width);
    }
    for (size_t i = 0; i < type->child_count; i++)
        TRY(column_append(column->children[i], source->children[i], start, size, err));
    if (type->nullable && source->type->nullable)
        buffer_append(&column->nulls, source->nulls.data + first, count);
    else if (type->nullable)
        memset(buffer_extend(&column->nulls, count), 0, count);
    column->rows += count;
    return 0;
}

int column_append(struct column *column, const struct column *source, size_t first, size_t count,
                  struct error *err) {
    ASSERT(first + count <= source->rows);
    if (count == 0) return 0;
    if (source->shape == COLUMN_CONST) return column_append_rows(column, source, NULL, count, err);
    if (source->shape == COLUMN_DICTIONARY)
        return column_append_rows(column, source->values, column_codes(source) + first, count, err);
    assert_same_layout(column->type, source->type);
    TRY(column_reserve(column, count, err));
    size_t old_rows = column->rows;
    int code = append_flat(column, source, first, count, err);
    if (code) column_truncate(column, old_rows);
    return code;
}

int column_gather(const struct column *column, const uint32_t *rows, size_t count,
                  struct column **out, struct error *err) {
    AUTO(column) *result = NULL;
    if (column->shape == COLUMN_CONST) {
        result = column_constant(column, 0, count);
    } else if (column->shape == COLUMN_DICTIONARY) {
        TRY(column_create_dictionary(column->values, count, &result, err));
        gather_width(column_data_mut(result), column_data(column), 4, rows, count);
    } else {
        result = column_empty(column->type);
        TRY(column_append_rows(result, column, rows, count, err));
    }
    *out = MOVE(result);
    return 0;
}

int column_slice(const struct column *column, size_t first, size_t count, struct column **out,
                 struct error *err) {
    ASSERT(first + count <= column->rows);
    AUTO(column) *result = NULL;
    if (count == column->rows) {
        result = column_ref(column);
    } else if (column->shape == COLUMN_CONST) {
        result = column_constant(column, 0, count);
    } else if (column->shape == COLUMN_DICTIONARY) {
        TRY(column_create_dictionary(column->values, count, &result, err));
        memcpy(column_data_mut(result), column_codes(column) + first, count * sizeof(uint32_t));
    } else {
        result = column_empty(column->type);
        TRY(column_append(result, column, first, count, err));
    }
    *out = MOVE(result);
    return 0;
}

int column_flatten(const struct column *column, struct column **out, struct error *err) {
    if (column->shape == COLUMN_FLAT) {
        *out = column_ref(column);
        return 0;
    }
    AUTO(column) *result = column_empty(column->type);
    TRY(column_append(result, column, 0, column->rows, err));
    *out = MOVE(result);
    return 0;
}
