// Which field is which column, and what all row syntaxes do with a cell.
#include <ctype.h>
#include <stdio.h>

#include "compute/column/copy.h"
#include "compute/formats/dates.h"
#include "compute/formats/rows.h"

static const struct field ambiguous; // stands for names that differ only in case

static struct slice fold(struct slice name, struct buffer *out) {
    out->size = 0;
    for (size_t i = 0; i < name.size; i++) buffer_put(out, (char)tolower((uint8_t)name.data[i]));
    return buffer_slice(out);
}

static enum parse_result put_padded_string(struct column *column, struct slice text,
                                           UNUSED enum parse_mode mode) {
    if (text.size) copy_padded(buffer_extend(&column->data, text.size), text.data, text.size);
    column_end_row(column);
    return PARSE_OK;
}

void layout_init(struct layout *layout, const struct format *format,
                 const struct read_options *options) {
    const struct header *header = options->header;
    *layout = (struct layout){.format = format,
                              .options = options,
                              .header = header,
                              .settings = options->settings,
                              .field_count = header->count};
    layout->parsers = ARENA_ARRAY(&layout->arena, value_parser_fn *, header->count);
    layout->targets = ARENA_ARRAY(&layout->arena, ptrdiff_t, header->count);
    AUTO(buffer) scratch = {0};
    for (size_t i = 0; i < header->count; i++) {
        struct field *field = &header->items[i];
        layout->parsers[i] =
            field->type->kind == TYPE_STRING ? put_padded_string : value_parser(field->type);
        layout->targets[i] = (ptrdiff_t)i;
        map_put(&layout->exact_names, slice_of(field->name), field);
        struct slice folded = fold(slice_of(field->name), &scratch);
        if (map_put(&layout->folded_names, folded, field))
            map_put(&layout->folded_names, folded, (void *)&ambiguous);
    }
}

void layout_cleanup(struct layout *layout) {
    map_cleanup(&layout->exact_names);
    map_cleanup(&layout->folded_names);
    arena_cleanup(&layout->arena);
}

ptrdiff_t layout_find(const struct layout *layout, struct slice name) {
    const struct field *field = map_get(&layout->exact_names, name);
    AUTO(buffer) scratch = {0};
    if (!field) field = map_get(&layout->folded_names, fold(name, &scratch));
    return field && field != &ambiguous ? field - layout->header->items : -1;
}

int unknown_field(const struct format_settings *settings, struct slice name, struct error *err) {
    if (settings->input_format_skip_unknown_fields) return 0;
    return FAIL_HINT(err, ERR_INCORRECT_DATA,
                     "Set input_format_skip_unknown_fields = 1 to skip it.",
                     "The field %s is not a column", excerpt_of(name).text);
}

int no_known_field(const struct header *header, const struct column *names, struct error *err) {
    AUTO(buffer) found = {0}, wanted = {0};
    for (size_t i = 0; i < MIN(names->rows, (size_t)5); i++)
        buffer_printf(&found, "%s%s", i ? ", " : "", excerpt_of(column_string(names, i)).text);
    for (size_t i = 0; i < MIN(header->count, (size_t)10); i++)
        buffer_printf(&wanted, "%s%s", i ? ", " : "", header->items[i].name);
    return FAIL_HINT(err, ERR_INCORRECT_DATA,
                     "Check the names and the format. For CSV, format_csv_delimiter names another "
                     "separator, and input_format_csv_skip_first_lines skips a title.",
                     "None of the names %s is one of the columns %s", buffer_text(&found),
                     buffer_text(&wanted));
}

int layout_use_names(struct layout *layout, const struct column *names, struct error *err) {
    if (!layout->settings->input_format_with_names_use_header) return 0;
    bool *taken = ARENA_ARRAY(&layout->arena, bool, layout->header->count);
    ptrdiff_t *targets = ARENA_ARRAY(&layout->arena, ptrdiff_t, names->rows);
    size_t known = 0;
    for (size_t i = 0; i < names->rows; i++) {
        struct slice name = column_string(names, i);
        targets[i] = layout_find(layout, name);
        if (targets[i] < 0) targets[i] = layout_find(layout, slice_trim(name));
        if (!slice_trim(name).size) // as inference calls it
            targets[i] = layout_find(layout, slice_of(arena_printf(&layout->arena, "c%zu", i + 1)));
        if (targets[i] < 0) {
            TRY(unknown_field(layout->settings, name, err));
            continue;
        }
        if (taken[targets[i]])
            return FAIL(err, ERR_INCORRECT_DATA, "The column %s comes twice",
                        excerpt_of(name).text);
        taken[targets[i]] = true;
        known++;
    }
    if (!known) return no_known_field(layout->header, names, err);
    layout->has_names = true;
    layout->targets = targets;
    layout->field_count = names->rows;
    layout->has_gaps = known < layout->header->count;
    return 0;
}

struct chunk chunk_over(const struct layout *layout, struct slice bytes, bool is_last) {
    return (struct chunk){.layout = layout,
                          .in = cursor_of(bytes),
                          .is_last = is_last,
                          .block = block_empty(layout->header),
                          .omitted = mem_alloc((layout->header->count + 1) * sizeof(struct buffer)),
                          .column = -1};
}

void row_chunk_cleanup(struct chunk *chunk) {
    for (size_t i = 0; i < chunk->layout->header->count; i++) buffer_cleanup(&chunk->omitted[i]);
    mem_free(chunk->omitted);
    block_destroy(chunk->block);
    buffer_cleanup(&chunk->scratch);
    buffer_cleanup(&chunk->work);
}

bool skip_line(struct chunk *chunk, const char *start) {
    struct cursor *in = &chunk->in;
    if (in->at > start && in->at[-1] == '\n') return true;
    const char *end = memchr(start, '\n', in->end - start);
    in->at = end ? end + 1 : in->end;
    return end || chunk->is_last;
}

void chunk_omit(struct chunk *chunk, size_t column) {
    struct buffer *flags = &chunk->omitted[column];
    size_t gap = chunk->block->rows - flags->size;
    memset(buffer_extend(flags, gap), 0, gap);
    buffer_put(flags, 1);
    column_push_default(chunk->block->columns[column]);
}

void chunk_omit_rest(struct chunk *chunk) {
    for (size_t i = 0; i < chunk->block->count; i++)
        if (chunk->block->columns[i]->rows == chunk->block->rows) chunk_omit(chunk, i);
}

int chunk_put_null(struct chunk *chunk, size_t column, struct error *err) {
    const struct type *type = chunk->block->columns[column]->type;
    if (type->nullable)
        column_push_default(chunk->block->columns[column]);
    else if (chunk->layout->settings->input_format_null_as_default)
        chunk_omit(chunk, column);
    else
        return FAIL(err, ERR_CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN, "Cannot store NULL as %s",
                    type->name);
    return 0;
}

static void hint_at_null(const struct layout *layout, struct slice text, struct error *err) {
    static const char *const words[] = {"NULL", "NA", "N/A", "#N/A", "None"};
    for (size_t i = 0; layout->delimiter && i < COUNT_OF(words); i++)
        if (slice_is_nocase(text, words[i]))
            snprintf(err->hint, sizeof err->hint,
                     "If it means no value, set format_%s_null_representation = '%.*s'.",
                     text_starts_with(layout->format->name, "CSV") ? "csv" : "tsv",
                     SLICE_ARGS(text));
}

static int retry_value(const struct chunk *chunk, struct slice text, enum parse_result result,
                       struct error *err) {
    struct column *column = chunk->block->columns[chunk->column];
    if (type_is_temporal(column->type))
        return parse_unusual_time(column, text, result, chunk->layout->settings, err);
    int code = value_parse_error(column->type, text, result, err);
    // ClickHouse stops at the first byte that is no digit, and then misses its delimiter.
    if (code == ERR_CANNOT_PARSE_TEXT || code == ERR_CANNOT_PARSE_NUMBER)
        err->code = ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED;
    return error_nonzero(err->code);
}

int chunk_retry_value(const struct chunk *chunk, struct slice text, enum parse_result result,
                      struct error *err) {
    int code = retry_value(chunk, text, result, err);
    if (code) hint_at_null(chunk->layout, text, err);
    return code;
}

int chunk_expected(const struct chunk *chunk, const char *expected, struct error *err) {
    const struct cursor *in = &chunk->in;
    return FAIL(err, ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED, "Expected %s, found %s", expected,
                cursor_left(in) ? excerpt_of(SLICE(in->at, MIN(cursor_left(in), (size_t)40))).text
                                : "the end of the input");
}
