// JSON with an array for each column, in both directions. The whole result or input is held.
#include "compute/formats/json.h"

static int hold(struct format_writer *writer, const struct block *block, struct error *err) {
    if (!writer->held) writer->held = block_create(block->count, 0);
    for (size_t i = 0; i < block->count; i++)
        if (!writer->held->columns[i])
            writer->held->columns[i] = column_empty(block->columns[i]->type);
    return block_append(writer->held, block, 0, block->rows, err);
}

static int write_columns(struct format_writer *writer, const struct result_summary *summary,
                         struct error *err) {
    const struct header *header = writer->options.header;
    bool is_list = writer->format->variant & ARRAYS,
         is_document = writer->format->variant & DOCUMENT;
    if (is_document) json_write_meta(writer);
    buffer_puts(writer->out, is_document ? "\t{\n" : is_list ? "[\n" : "{\n");
    for (size_t i = 0; i < header->count; i++) {
        buffer_puts(writer->out, is_document ? "\t\t" : "\t");
        if (!is_list) json_write_string(writer, slice_of(header->items[i].name));
        buffer_puts(writer->out, is_list ? "[" : ": [");
        for (size_t row = 0; row < writer->rows; row++) {
            if (row) buffer_puts(writer->out, ", ");
            json_write_value(writer, writer->held->columns[i], row);
            TRY(output_drain(writer->output, err));
        }
        buffer_puts(writer->out, i + 1 < header->count ? "],\n" : "]\n");
    }
    buffer_puts(writer->out, is_document ? "\t}" : is_list ? "]\n" : "}\n");
    if (is_document) json_write_summary(writer, summary);
    return 0;
}

// The block's `rows` is the place of the cell being read.
static int read_column(struct chunk *chunk, ptrdiff_t index, size_t *rows, struct error *err) {
    if (index >= 0 && chunk->block->columns[index]->rows)
        return FAIL(err, ERR_INCORRECT_DATA, "The column `%s` comes twice",
                    chunk->layout->header->items[index].name);
    if (!scan_symbol(&chunk->in, '[')) return chunk_expected(chunk, "an array of values", err);
    for (chunk->block->rows = 0;; chunk->block->rows++) {
        bool more = true;
        TRY(json_next(chunk, ']', !chunk->block->rows, &more, err));
        if (!more) break;
        TRY(json_read_cell(chunk, index, err));
        if (chunk->block->rows % 1024 == 0) TRY(tracker_check(err));
    }
    if (*rows != SIZE_MAX && *rows != chunk->block->rows)
        return FAIL(err, ERR_INCORRECT_DATA, "It has %zu values, and the columns before it %zu",
                    chunk->block->rows, *rows);
    *rows = chunk->block->rows;
    return 0;
}

static int read_columns(struct chunk *chunk, struct error *err) {
    const struct layout *layout = chunk->layout;
    bool is_list = layout->format->variant & ARRAYS, more = true, knows_any = false;
    size_t rows = SIZE_MAX;
    if (!scan_symbol(&chunk->in, is_list ? '[' : '{'))
        return chunk_expected(chunk, "the columns", err);
    for (size_t count = 0;; count++) {
        struct slice key = slice_of("that follows the last column");
        TRY(json_next(chunk, is_list ? ']' : '}', count == 0, &more, err));
        if (!more) break;
        if (!is_list) TRY(json_key(chunk, &key, err));
        ptrdiff_t index = !is_list                      ? layout_find(layout, key)
                          : count < layout->field_count ? (ptrdiff_t)count
                                                        : -1;
        if (index < 0) TRY(unknown_field(layout->settings, key, err));
        knows_any |= index >= 0;
        TRY(read_column(chunk, index, &rows, err));
    }
    if (rows == SIZE_MAX) return 0;
    if (!knows_any) return FAIL(err, ERR_INCORRECT_DATA, "None of the names is that of a column");
    for (chunk->block->rows = 0; chunk->block->rows < rows; chunk->block->rows++)
        chunk_omit_rest(chunk);
    return 0;
}

static int enter_data(struct chunk *chunk, struct error *err) {
    struct slice key;
    for (char before = '{'; scan_symbol(&chunk->in, before); before = ',') {
        TRY(json_key(chunk, &key, err));
        if (slice_is(key, "data")) return 0;
        if (!json_skip(&chunk->in)) break;
    }
    return chunk_expected(chunk, "\"data\"", err);
}

static int read_all(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    *outcome = chunk->is_last ? ROW_NONE : ROW_CUT_SHORT;
    if (!chunk->is_last) return 0;
    if (chunk->layout->format->variant & DOCUMENT) TRY(enter_data(chunk, err));
    int code = read_columns(chunk, err);
    if (code) chunk->block->rows = 0;
    chunk->closed = !code;
    return code;
}

static int start(struct layout *layout, UNUSED struct chunk *chunk, UNUSED struct error *err) {
    layout->has_trailer = layout->format->variant & DOCUMENT;
    return 0;
}

static const struct writing writing = {.block = hold, .end = write_columns};
static const struct row_syntax syntax = {
    .start = start, .read_row = read_all, .infer = json_infer_columns};

#define COLUMNS_FORMAT(id, variant_)                                                               \
    REGISTER(format, id##_input) = {.name = #id, .variant = variant_, .syntax = &syntax};          \
    REGISTER(format, id##_output) = {                                                              \
        .name = #id, .content_type = JSON_TYPE, .variant = variant_, .writing = &writing}
COLUMNS_FORMAT(JSONColumns, OBJECTS);
COLUMNS_FORMAT(JSONCompactColumns, ARRAYS);
COLUMNS_FORMAT(JSONColumnsWithMetadata, DOCUMENT);
