// Writes the formats that put a row on a line: TabSeparated, CSV, TSKV and Markdown; and Values.
#include "compute/column/text.h"
#include "compute/formats/definition.h"
#include "compute/types/escape.h"

enum { ESCAPED, RAW };

static bool is_textual(const struct type *type) {
    return type_is_string(type) || type_is_enum(type);
}

static void write_tsv_value(struct format_writer *writer, const struct column *column, size_t row) {
    if (column_is_null(column, row))
        buffer_puts(writer->out, writer->options.settings->format_tsv_null_representation);
    else if (is_textual(column->type) && writer->format->variant == ESCAPED)
        escape_text(value_text(column, row, &writer->scratch), '\'', writer->out);
    else
        value_print_text(column, row, writer->out);
}

static void write_tsv_row(struct format_writer *writer, const struct block *block, size_t row) {
    for (size_t i = 0; i < block->count; i++) {
        if (i) buffer_put(writer->out, '\t');
        write_tsv_value(writer, block->columns[i], row);
    }
    if (writer->options.settings->output_format_tsv_crlf_end_of_line) buffer_put(writer->out, '\r');
    buffer_put(writer->out, '\n');
}

static int begin_tsv(struct format_writer *writer, UNUSED struct error *err) {
    write_header_rows(writer, write_tsv_row);
    return 0;
}

#define TSV_TYPE "text/tab-separated-values; charset=UTF-8"
static const struct writing tsv = {
    .begin = begin_tsv, .row = write_tsv_row, .totals_after_blank_line = true};
REGISTER_WITH_HEADERS(tsv_output, "TabSeparated", "TSV", .content_type = TSV_TYPE, .writing = &tsv);
REGISTER_WITH_HEADERS(raw_output, "TabSeparatedRaw", "TSVRaw", .content_type = TSV_TYPE,
                      .variant = RAW, .writing = &tsv);
REGISTER(format,
         line_output) = {.name = "LineAsString", .aliases = "Raw", .variant = RAW, .writing = &tsv};

static void write_csv_quoted(struct slice text, struct buffer *out) {
    buffer_put(out, '"');
    for (const char *quote; text.size && (quote = memchr(text.data, '"', text.size));) {
        size_t size = quote + 1 - text.data;
        buffer_append(out, text.data, size);
        buffer_put(out, '"');
        text = SLICE(quote + 1, text.size - size);
    }
    buffer_append(out, text.data, text.size);
    buffer_put(out, '"');
}

// The elements of a tuple are fields of their own.
static void write_csv_values(struct format_writer *writer, struct column *const *columns,
                             size_t count, size_t row) {
    const struct format_settings *settings = writer->options.settings;
    for (size_t i = 0; i < count; i++) {
        size_t place = row;
        const struct column *column = column_resolve(columns[i], &place);
        if (i) buffer_put(writer->out, settings->format_csv_delimiter[0]);
        if (column_is_null(column, place))
            buffer_puts(writer->out, settings->format_csv_null_representation);
        else if (type_is_numeric(column->type))
            value_print_text(column, place, writer->out);
        else if (column->type->kind == TYPE_TUPLE)
            write_csv_values(writer, column->children, column->type->child_count, place);
        else
            write_csv_quoted(value_text(column, place, &writer->scratch), writer->out);
    }
}

static void write_csv_row(struct format_writer *writer, const struct block *block, size_t row) {
    write_csv_values(writer, block->columns, block->count, row);
    if (writer->options.settings->output_format_csv_crlf_end_of_line) buffer_put(writer->out, '\r');
    buffer_put(writer->out, '\n');
}

static int begin_csv(struct format_writer *writer, struct error *err) {
    char delimiter;
    TRY(csv_delimiter(writer->options.settings, &delimiter, err));
    write_header_rows(writer, write_csv_row);
    return 0;
}

static const struct writing csv = {
    .begin = begin_csv, .row = write_csv_row, .totals_after_blank_line = true};
REGISTER_WITH_HEADERS(csv_output, "CSV", "CSV", .content_type = "text/csv; charset=UTF-8",
                      .writing = &csv);

static void write_tskv_row(struct format_writer *writer, const struct block *block, size_t row) {
    for (size_t i = 0; i < block->count; i++) {
        escape_text(slice_of(writer->options.header->items[i].name), '=', writer->out);
        buffer_put(writer->out, '=');
        write_tsv_value(writer, block->columns[i], row);
        buffer_put(writer->out, i + 1 < block->count ? '\t' : '\n');
    }
}

static const struct writing tskv = {.row = write_tskv_row};
REGISTER(format, tskv_output) = {.name = "TSKV", .writing = &tskv};

static void write_markdown_row(struct format_writer *writer, const struct block *block,
                               size_t row) {
    for (size_t i = 0; i < block->count; i++) {
        buffer_puts(writer->out, i ? " | " : "| ");
        if (column_is_null(block->columns[i], row))
            buffer_puts(writer->out, "\\N");
        else
            escape_text(value_text(block->columns[i], row, &writer->scratch), '|', writer->out);
    }
    buffer_puts(writer->out, " |\n");
}

static int begin_markdown(struct format_writer *writer, UNUSED struct error *err) {
    const struct header *header = writer->options.header;
    write_header_rows(writer, write_markdown_row);
    for (size_t i = 0; i < header->count; i++)
        buffer_puts(writer->out, type_is_numeric(header->items[i].type) ? "|-:" : "|:-");
    buffer_puts(writer->out, "|\n");
    return 0;
}

static const struct writing markdown = {.begin = begin_markdown, .row = write_markdown_row};
REGISTER(format, markdown_output) = {
    .name = "Markdown", .aliases = "MD", .traits = FORMAT_WITH_NAMES, .writing = &markdown};

static void write_values_row(struct format_writer *writer, const struct block *block, size_t row) {
    buffer_puts(writer->out, writer->rows ? ",(" : "(");
    for (size_t i = 0; i < block->count; i++) {
        if (i) buffer_put(writer->out, ',');
        value_print_literal(block->columns[i], row, writer->out);
    }
    buffer_put(writer->out, ')');
}

static const struct writing values = {.row = write_values_row};
REGISTER(format, values_output) = {.name = "Values", .writing = &values};
