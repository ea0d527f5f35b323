// RowBinary, in both directions, and RawBLOB output.
#include "compute/formats/guess.h"
#include "compute/formats/rows.h"

enum { PLAIN, WITH_DEFAULTS }; // the latter has a byte before each value: 1 in place of it

int check_binary_values(struct column *column, size_t first, struct error *err) {
    const struct type *type = column->type;
    size_t inner = type->kind == TYPE_ARRAY ? column_offsets(column)[first] : first;
    for (size_t i = 0; i < type->child_count; i++)
        TRY(check_binary_values(column->children[i], inner, err));
    for (size_t row = first; type->kind == TYPE_BOOL && row < column->rows; row++)
        column->data.data[row] = (char)(column->data.data[row] != 0);
    for (size_t row = first; type_is_enum(type) && row < column->rows; row++)
        if (!column_is_null(column, row) && !enum_by_value(type, column_get_int(column, row)))
            return FAIL(err, ERR_UNKNOWN_ELEMENT_OF_ENUM, "The value %ld is not in %s",
                        column_get_int(column, row), type->name);
    return 0;
}

static int ends_early(struct error *err) {
    return FAIL_HINT(err, ERR_CANNOT_READ_ALL_DATA,
                     "Check that each value has exactly its column's type.",
                     "The input ends inside a value");
}

static int read_row(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    const struct layout *layout = chunk->layout;
    for (size_t i = 0; i < layout->field_count; i++) {
        chunk->column = layout->targets[i];
        struct column *column = chunk->block->columns[chunk->column];
        if (layout->format->variant == WITH_DEFAULTS && cursor_u8(&chunk->in))
            chunk_omit(chunk, chunk->column);
        else
            column_deserialize(column, &chunk->in);
        if (chunk->in.failed && !chunk->is_last) *outcome = ROW_CUT_SHORT;
        if (chunk->in.failed) return ends_early(err);
        TRY(check_binary_values(column, column->rows - 1, err));
    }
    if (layout->has_gaps) chunk_omit_rest(chunk);
    return 0;
}

static int check_type(const struct field *field, struct slice name, struct error *err) {
    const struct type *type = NULL;
    TRY(type_parse(name, &type, err));
    if (type_plain(type) == type_plain(field->type)) return 0;
    return FAIL(err, ERR_INCORRECT_DATA, "The column %s has the type %s, and not %s", field->name,
                field->type->name, type->name);
}

static int start(struct layout *layout, struct chunk *chunk, struct error *err) {
    if (!(layout->format->traits & FORMAT_WITH_NAMES)) return 0;
    AUTO(column) *list = column_empty(type_array(type_of(TYPE_STRING)));
    column_deserialize(list, &chunk->in);
    if (chunk->in.failed) return ends_early(err);
    const struct column *names = list->children[0];
    TRY(layout_use_names(layout, names, err));
    if (names->rows != layout->field_count)
        return FAIL(err, ERR_INCORRECT_DATA, "Expected %zu columns", layout->field_count);
    for (size_t i = 0; i < names->rows; i++) {
        if (layout->targets[i] < 0)
            return FAIL(err, ERR_INCORRECT_DATA, "The field %s is not a column",
                        excerpt_of(column_string(names, i)).text);
        if (layout->format->traits & FORMAT_WITH_TYPES)
            TRY(check_type(&layout->header->items[layout->targets[i]], cursor_string(&chunk->in),
                           err));
    }
    return 0;
}

static int infer(struct layout *layout, struct chunk *chunk, struct guesser *guesser,
                 struct guess *row, struct error *err) {
    if (!(layout->format->traits & FORMAT_WITH_TYPES))
        return FAIL_HINT(err, ERR_INCORRECT_DATA, "Give the structure.",
                         "It does not name its types");
    AUTO(column) *names = column_empty(type_array(type_of(TYPE_STRING))),
                 *types = column_empty(type_of(TYPE_STRING));
    column_deserialize(names, &chunk->in);
    while (!chunk->in.failed && types->rows < names->children[0]->rows)
        column_deserialize(types, &chunk->in);
    return chunk->in.failed ? ends_early(err)
                            : guess_declared(guesser, row, names->children[0], types, err);
}

static const struct row_syntax syntax = {
    .is_binary = true, .start = start, .read_row = read_row, .infer = infer};
REGISTER(format, defaults_input) = {
    .name = "RowBinaryWithDefaults", .variant = WITH_DEFAULTS, .syntax = &syntax};
REGISTER_WITH_HEADERS(row_binary_input, "RowBinary", "RowBinary", .syntax = &syntax);

static void write_row(struct format_writer *writer, const struct block *block, size_t row) {
    for (size_t i = 0; i < block->count; i++) column_serialize(block->columns[i], row, writer->out);
}

static int begin(struct format_writer *writer, UNUSED struct error *err) {
    if (writer->format->traits & FORMAT_WITH_NAMES)
        buffer_put_varint(writer->out, writer->options.header->count);
    write_header_rows(writer, write_row);
    return 0;
}

static const struct writing writing = {.begin = begin, .row = write_row};
REGISTER_WITH_HEADERS(row_binary_output, "RowBinary", "RowBinary", .content_type = BINARY_DATA,
                      .writing = &writing);

static void write_blob(struct format_writer *writer, const struct block *block, size_t row) {
    for (size_t i = 0; i < block->count; i++) {
        if (column_is_null(block->columns[i], row)) continue;
        if (block->columns[i]->type->kind == TYPE_STRING)
            value_print_text(block->columns[i], row, writer->out);
        else
            column_serialize(block->columns[i], row, writer->out);
    }
}

static const struct writing blobs = {.row = write_blob};
REGISTER(format, blob_output) = {.name = "RawBLOB", .content_type = BINARY_DATA, .writing = &blobs};
