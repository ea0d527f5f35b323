// Memory grows only as bytes arrive, whatever sizes they announce.
#include "compute/column/cast.h"
#include "compute/column/convert.h"
#include "compute/column/copy.h"
#include "compute/formats/native.h"
#include "compute/formats/native_layout.h"
#include "compute/formats/rows.h"

enum { MOST_COLUMNS = 100000, MOST_VALUES = 1 << 30, LONGEST_NAME = 1 << 20 };

static int check_count(uint64_t count, const char *what, struct error *err) {
    if (count <= MOST_VALUES) return 0;
    return FAIL_HINT(err, ERR_TOO_LARGE_ARRAY_SIZE, "Check that the data is in the Native format.",
                     "A block announces %lu %s; the limit is 2^30", count, what);
}

static int read_prefix(struct input *input, const struct type *type, struct error *err) {
    uint64_t version = LOW_CARDINALITY_VERSION;
    if (type->low_cardinality) TRY(input_read(input, &version, sizeof version, err));
    if (version != LOW_CARDINALITY_VERSION)
        return FAIL(err, ERR_INCORRECT_DATA, "Unknown version %lu of LowCardinality", version);
    for (size_t i = 0; i < type->child_count; i++) TRY(read_prefix(input, type->children[i], err));
    return 0;
}

// Takes the strings that lie whole in the input's buffer and are shorter than 16 KiB.
static int read_buffered_strings(struct input *input, size_t rows, struct column *column,
                                 struct error *err) {
    const uint8_t *at = (const uint8_t *)input->at, *end = (const uint8_t *)input->end;
    size_t most = MIN(rows - column->rows, (size_t)NUMBER_BATCH), count = 0;
    TRY(buffer_reserve(&column->offsets, most * sizeof(uint64_t), err));
    TRY(buffer_reserve(&column->data, MIN(input_available(input), most << 7), err));
    uint64_t *offsets = (uint64_t *)(column->offsets.data + column->offsets.size);
    char *bytes = column->data.data;
    size_t used = column->data.size, capacity = column->data.capacity;
    for (; count < most && end - at >= 2; count++) {
        size_t size = at[0], prefix = 1;
        if (size >= 0x80) {
            if (at[1] >= 0x80) break;
            size = (size & 0x7f) | (size_t)at[1] << 7;
            prefix = 2;
        }
        if (prefix + size > (size_t)(end - at) || size > capacity - used) break;
        copy_padded(bytes + used, (const char *)at + prefix, size);
        at += prefix + size;
        offsets[count] = used += size;
    }
    input->at = (const char *)at;
    column->data.size = used;
    column->offsets.size += count * sizeof *offsets;
    column->rows += count;
    return 0;
}

static int read_strings(struct input *input, size_t rows, struct column *column,
                        struct error *err) {
    while (column->rows < rows) {
        TRY(read_buffered_strings(input, rows, column, err));
        if (column->rows == rows) break;
        uint64_t size = 0;
        TRY(input_varint(input, &size, err));
        TRY(check_count(size, "bytes in a string", err));
        TRY(input_append(input, size, &column->data, err));
        buffer_put_u64(&column->offsets, column->data.size);
        column->rows++;
    }
    return 0;
}

static int read_values(struct input *input, size_t rows, struct column *column, struct error *err);

static int read_indexes(struct input *input, unsigned log_width, const struct column *keys,
                        size_t rows, struct column *column, struct error *err) {
    for (size_t first = 0; first < rows; first += NUMBER_BATCH) {
        size_t count = MIN(rows - first, (size_t)NUMBER_BATCH);
        uint64_t stored[NUMBER_BATCH], wide[NUMBER_BATCH];
        uint32_t indexes[NUMBER_BATCH];
        TRY(input_read(input, stored, count << log_width, err));
        numbers_convert(TYPE_UINT8 + log_width, stored, TYPE_UINT64, wide, count);
        for (size_t i = 0; i < count; i++) {
            if (wide[i] >= keys->rows)
                return FAIL(err, ERR_INCORRECT_DATA,
                            "An index of LowCardinality is beyond its keys");
            indexes[i] = wide[i];
        }
        TRY(column_append_rows(column, keys, indexes, count, err));
        for (size_t i = 0; column->type->nullable && i < count; i++)
            column->nulls.data[first + i] = (char)(indexes[i] == 0);
    }
    return 0;
}

static int read_dictionary(struct input *input, size_t rows, struct column *column,
                           struct error *err) {
    uint64_t flags = 0, key_count = 0, index_count = 0;
    TRY(input_read(input, &flags, sizeof flags, err));
    unsigned log_width = flags & LOW_CARDINALITY_WIDTH_MASK;
    if (log_width > 3 || flags & LOW_CARDINALITY_SHARED_KEYS || !(flags & LOW_CARDINALITY_OWN_KEYS))
        return FAIL(err, ERR_INCORRECT_DATA, "Unknown flags %#lx of LowCardinality", flags);
    TRY(input_read(input, &key_count, sizeof key_count, err));
    AUTO(column) *keys = column_empty(column->type->bare);
    TRY(read_values(input, key_count, keys, err));
    TRY(input_read(input, &index_count, sizeof index_count, err));
    if (index_count != rows)
        return FAIL(err, ERR_INCORRECT_DATA, "LowCardinality has %lu indexes for %zu rows",
                    index_count, rows);
    return read_indexes(input, log_width, keys, rows, column, err);
}

static int read_nested(struct input *input, size_t rows, struct column *column, struct error *err) {
    size_t inner = rows;
    if (column->type->kind == TYPE_ARRAY) {
        TRY(input_append(input, rows * sizeof(uint64_t), &column->offsets, err));
        const uint64_t *offsets = column_offsets(column);
        for (size_t i = 0; i < rows; i++)
            if (offsets[i] > offsets[i + 1])
                return FAIL(err, ERR_INCORRECT_DATA, "The ends of arrays go backwards");
        inner = offsets[rows];
    }
    AUTO(buffer) placeholders = {0};
    if (!column->type->child_count) TRY(input_append(input, rows, &placeholders, err));
    for (size_t i = 0; i < column->type->child_count; i++)
        TRY(read_values(input, inner, column->children[i], err));
    return 0;
}

// Fills an empty column.
static int read_values(struct input *input, size_t rows, struct column *column, struct error *err) {
    const struct type *type = column->type;
    TRY(check_count(rows, "values", err));
    if (rows == 0) return 0;
    if (type->low_cardinality) return read_dictionary(input, rows, column, err);
    if (type->nullable) TRY(input_append(input, rows, &column->nulls, err));
    for (size_t i = 0; type->nullable && i < rows; i++)
        column->nulls.data[i] = (char)(column->nulls.data[i] != 0);
    if (type_is_nested(type))
        TRY(read_nested(input, rows, column, err));
    else if (type->width)
        TRY(input_append(input, rows * type->width, &column->data, err));
    else
        TRY(read_strings(input, rows, column, err));
    if (type->kind == TYPE_NOTHING) memset(column->data.data, 0, rows);
    column->rows = rows;
    return 0;
}

static int skip_block_info(struct input *input, struct error *err) {
    enum { END, IS_OVERFLOW, BUCKET };
    for (uint64_t field = IS_OVERFLOW; field != END;) {
        TRY(input_varint(input, &field, err));
        if (field > BUCKET)
            return FAIL(err, ERR_INCORRECT_DATA, "Unknown field %lu in a block's info", field);
        uint32_t ignored;
        TRY(input_read(input, &ignored, field == BUCKET ? 4 : field == IS_OVERFLOW, err));
    }
    return 0;
}

static int read_column(struct input *input, uint64_t revision, size_t rows, struct field *field,
                       struct column **out, struct error *err) {
    struct slice name;
    TRY(input_string(input, LONGEST_NAME, &name, err));
    TRY(type_parse(name, &field->type, err));
    uint8_t is_custom = 0;
    if (revision >= REVISION_WITH_SERIALIZATION_BYTE) TRY(input_read(input, &is_custom, 1, err));
    if (is_custom) return FAIL(err, ERR_NOT_IMPLEMENTED, "Sparse columns are not implemented");
    *out = column_empty(field->type);
    if (rows) TRY(read_prefix(input, field->type, err));
    TRY(read_values(input, rows, *out, err));
    return check_binary_values(*out, 0, err);
}

int native_read_block(struct input *input, uint64_t revision, struct arena *arena,
                      struct header *header, struct block **out, struct error *err) {
    uint64_t count = 0, rows = 0;
    if (revision) TRY(skip_block_info(input, err));
    TRY(input_varint(input, &count, err));
    TRY(input_varint(input, &rows, err));
    if (count > MOST_COLUMNS)
        return FAIL(err, ERR_TOO_LARGE_ARRAY_SIZE, "A block announces %lu columns", count);
    TRY(check_count(rows, "rows", err));
    *header = (struct header){0};
    AUTO(block) *block = block_create(count, rows);
    for (size_t i = 0; i < count; i++) {
        struct slice name;
        TRY(input_string(input, LONGEST_NAME, &name, err));
        struct field field = {.name = arena_text(arena, name)};
        int code = read_column(input, revision, rows, &field, &block->columns[i], err);
        if (code) error_prefix(err, "In the column %s: ", excerpt_of(slice_of(field.name)).text);
        TRY(code);
        ARENA_PUSH(arena, header, field);
    }
    *out = MOVE(block);
    return 0;
}

// A column that the block lacks is omitted in every row, and NULL where the type has none.
static int adapt_column(const struct column *source, size_t index,
                        const struct read_options *options, struct parsed_block *out,
                        struct error *err) {
    const struct type *type = options->header->items[index].type;
    size_t rows = out->block->rows;
    AUTO(column) *converted = source ? NULL : column_defaults(type, rows);
    enum cast_mode mode =
        options->settings->input_format_null_as_default ? CAST_INSERT : CAST_PLAIN;
    if (source) TRY(column_cast(source, type, mode, &converted, err));
    TRY(column_flatten(converted, &out->block->columns[index], err));
    if (source && (!source->type->nullable || type->nullable)) return 0;
    if (!out->omitted) out->omitted = block_create(out->block->count, rows);
    TRY(column_create(type_of(TYPE_UINT8), rows, &out->omitted->columns[index], err));
    uint8_t *flags = column_data_mut(out->omitted->columns[index]);
    for (size_t row = 0; row < rows; row++) flags[row] = !source || column_is_null(source, row);
    return 0;
}

static int read_block(struct input *input, const struct read_options *options,
                      struct parsed_block *out, struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(block) *block = NULL;
    struct header header;
    do {
        TRY(input_want(input, 1, err));
        if (!input_available(input)) return 0;
        block_destroy(MOVE(block));
        arena_cleanup(&arena);
        TRY(native_read_block(input, 0, &arena, &header, &block, err));
    } while (!block->rows);
    AUTO(column) *unknown = column_empty(type_of(TYPE_STRING));
    for (size_t i = 0; i < header.count; i++) {
        if (header_find(options->header, header.items[i].name) >= 0) continue;
        TRY(unknown_field(options->settings, slice_of(header.items[i].name), err));
        column_push_string(unknown, slice_of(header.items[i].name));
    }
    if (unknown->rows == header.count) return no_known_field(options->header, unknown, err);
    out->block = block_create(options->header->count, block->rows);
    for (size_t i = 0; i < out->block->count; i++) {
        const char *name = options->header->items[i].name;
        ptrdiff_t position = header_find(&header, name);
        int code =
            adapt_column(position < 0 ? NULL : block->columns[position], i, options, out, err);
        if (code) error_prefix(err, "In the column '%s': ", name);
        TRY(code);
    }
    return 0;
}

REGISTER(format, native_input) = {.name = "Native", .read_block = read_block};
