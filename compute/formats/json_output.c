// Writes rows as JSON objects or arrays: one on each line, or inside a document.
#include <math.h>
#include <utf8proc.h>

#include "compute/column/text.h"
#include "compute/formats/definition.h"
#include "compute/functions/definition.h"

enum { OBJECTS = 0, ARRAYS = 1, DOCUMENT = 2, STRINGS = 4 };

static void write_escape(uint8_t byte, struct buffer *out) {
    static const char bytes[] = "\"\\/\b\f\n\r\t", letters[] = "\"\\/bfnrt";
    const char *known = memchr(bytes, byte, sizeof bytes - 1);
    if (known)
        buffer_append(out, (char[]){'\\', letters[known - bytes]}, 2);
    else
        buffer_printf(out, "\\u%04X", byte);
}

// Returns the size of the character that begins `text`. A document must be valid UTF-8 as a whole,
// while lines keep any bytes, so that they can be loaded again.
static size_t write_character(const struct format_writer *writer, struct slice text) {
    utf8proc_int32_t point = 0;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)text.data, (ptrdiff_t)text.size, &point);
    if (size < 0 && writer->format->variant & DOCUMENT)
        buffer_puts(writer->out, "\uFFFD");
    else if (point == 0x2028 || point == 0x2029) // they end a line in JavaScript
        buffer_printf(writer->out, "\\u%X", point);
    else
        buffer_append(writer->out, text.data, MAX(size, 1));
    return MAX(size, 1);
}

static void write_string(const struct format_writer *writer, struct slice text) {
    struct buffer *out = writer->out;
    uint8_t slash = writer->options.settings->output_format_json_escape_forward_slashes ? '/' : '"';
    size_t copied = 0;
    buffer_put(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (LIKELY(byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\' && byte != slash))
            continue;
        buffer_append(out, text.data + copied, i - copied);
        if (byte < 0x80)
            write_escape(byte, out);
        else
            i += write_character(writer, SLICE(text.data + i, text.size - i)) - 1;
        copied = i + 1;
    }
    buffer_append(out, text.data + copied, text.size - copied);
    buffer_put(out, '"');
}

static void write_value(struct format_writer *writer, const struct column *column, size_t row);

static void write_map(struct format_writer *writer, const struct column *column, size_t row) {
    const uint64_t *range = column_offsets(column) + row;
    buffer_put(writer->out, '{');
    for (size_t i = range[0]; i < range[1]; i++) {
        if (i > range[0]) buffer_put(writer->out, ',');
        write_string(writer, value_text(column->children[0]->children[0], i, &writer->scratch));
        buffer_put(writer->out, ':');
        write_value(writer, column->children[0]->children[1], i);
    }
    buffer_put(writer->out, '}');
}

static void write_nested(struct format_writer *writer, const struct column *column, size_t row) {
    const struct type *type = column->type;
    bool is_array = type->kind == TYPE_ARRAY;
    size_t first = is_array ? column_offsets(column)[row] : 0;
    size_t end = is_array ? column_offsets(column)[row + 1] : type->child_count;
    buffer_put(writer->out, type->child_names ? '{' : '[');
    for (size_t i = first; i < end; i++) {
        if (i > first) buffer_put(writer->out, ',');
        if (type->child_names) {
            write_string(writer, slice_of(type->child_names[i]));
            buffer_put(writer->out, ':');
        }
        write_value(writer, column->children[is_array ? 0 : i], is_array ? i : row);
    }
    buffer_put(writer->out, type->child_names ? '}' : ']');
}

static void write_value(struct format_writer *writer, const struct column *column, size_t row) {
    const struct format_settings *settings = writer->options.settings;
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    bool unwritable = type_is_float(type) && !isfinite(column_get_float(column, row));
    bool quoted = unwritable || !(type_is_numeric(type) || type->kind == TYPE_INTERVAL) ||
                  (type_is_integer(type) && type->width == 8 &&
                   settings->output_format_json_quote_64bit_integers);
    if (writer->format->variant & STRINGS)
        write_string(writer, column_is_null(column, row)
                                 ? slice_of("ᴺᵁᴸᴸ")
                                 : value_text(column, row, &writer->scratch));
    else if (column_is_null(column, row) ||
             (unwritable && !settings->output_format_json_quote_denormals))
        buffer_puts(writer->out, "null");
    else if (type->is_map)
        write_map(writer, column, row);
    else if (type_is_nested(type))
        write_nested(writer, column, row);
    else if (quoted)
        write_string(writer, value_text(column, row, &writer->scratch));
    else
        value_print_text(column, row, writer->out);
}

// The text around and between a row's values.
struct punctuation {
    const char *opening, *colon, *comma, *closing;
};

static void write_marked(struct format_writer *writer, const struct punctuation *marks,
                         const struct block *block, size_t row) {
    buffer_puts(writer->out, marks->opening);
    for (size_t i = 0; i < block->count; i++) {
        if (i) buffer_puts(writer->out, marks->comma);
        if (marks->colon) {
            write_string(writer, slice_of(writer->options.header->items[i].name));
            buffer_puts(writer->out, marks->colon);
        }
        write_value(writer, block->columns[i], row);
    }
    buffer_puts(writer->out, marks->closing);
}

static void write_row(struct format_writer *writer, const struct block *block, size_t row) {
    static const struct punctuation by_variant[] = {
        [OBJECTS] = {"{", ":", ",", "}\n"},
        [ARRAYS] = {"[", NULL, ", ", "]\n"},
        [DOCUMENT | OBJECTS] = {"\t\t{\n\t\t\t", ": ", ",\n\t\t\t", "\n\t\t}"},
        [DOCUMENT | ARRAYS] = {"\t\t[", NULL, ", ", "]"},
    };
    if (writer->format->variant & DOCUMENT && writer->rows) buffer_puts(writer->out, ",\n");
    write_marked(writer, &by_variant[writer->format->variant & ~STRINGS], block, row);
}

static void write_totals(struct format_writer *writer) {
    static const struct punctuation by_variant[] = {
        [OBJECTS] = {"\t\"totals\":\n\t{\n\t\t", ": ", ",\n\t\t", "\n\t},\n\n"},
        [ARRAYS] = {"\t\"totals\": [", NULL, ", ", "],\n\n"},
    };
    write_marked(writer, &by_variant[writer->format->variant & ARRAYS], writer->totals, 0);
}

static int begin_lines(struct format_writer *writer, UNUSED struct error *err) {
    write_header_rows(writer, write_row);
    return 0;
}

static int begin_document(struct format_writer *writer, UNUSED struct error *err) {
    const struct header *header = writer->options.header;
    buffer_puts(writer->out, "{\n\t\"meta\":\n\t[\n");
    for (size_t i = 0; i < header->count; i++) {
        buffer_puts(writer->out, "\t\t{\n\t\t\t\"name\": ");
        write_string(writer, slice_of(header->items[i].name));
        buffer_puts(writer->out, ",\n\t\t\t\"type\": ");
        write_string(writer, slice_of(header->items[i].type->name));
        buffer_puts(writer->out, i + 1 < header->count ? "\n\t\t},\n" : "\n\t\t}\n");
    }
    buffer_puts(writer->out, "\t],\n\n\t\"data\":\n\t[\n");
    return 0;
}

static int end_document(struct format_writer *writer, const struct result_summary *summary,
                        UNUSED struct error *err) {
    struct buffer *out = writer->out;
    buffer_puts(out, "\n\t],\n\n");
    if (writer->totals) write_totals(writer);
    buffer_printf(out, "\t\"rows\": %lu", writer->rows);
    if (summary->has_limit)
        buffer_printf(out, ",\n\n\t\"rows_before_limit_at_least\": %lu",
                      summary->rows_before_limit);
    if (writer->options.settings->output_format_write_statistics) {
        buffer_puts(out, ",\n\n\t\"statistics\":\n\t{\n\t\t\"elapsed\": ");
        print_float64((double)summary->elapsed_ns / 1e9, out);
        buffer_printf(out, ",\n\t\t\"rows_read\": %lu,\n\t\t\"bytes_read\": %lu\n\t}",
                      summary->rows_read, summary->bytes_read);
    }
    buffer_puts(out, "\n}\n");
    return 0;
}

static const struct writing lines = {.begin = begin_lines, .row = write_row};
static const struct writing document = {
    .begin = begin_document, .row = write_row, .end = end_document};

#define JSON_TYPE "application/json; charset=UTF-8"
#define JSON_OUTPUT(id, aliases_, variant_)                                                        \
    REGISTER(format, id) = {                                                                       \
        .name = #id,                                                                               \
        .aliases = aliases_,                                                                       \
        .content_type = (variant_)&DOCUMENT ? JSON_TYPE : "application/x-ndjson; charset=UTF-8",   \
        .variant = variant_,                                                                       \
        .writing = (variant_)&DOCUMENT ? &document : &lines}
JSON_OUTPUT(JSON, NULL, DOCUMENT);
JSON_OUTPUT(JSONStrings, NULL, DOCUMENT | STRINGS);
JSON_OUTPUT(JSONCompact, NULL, DOCUMENT | ARRAYS);
JSON_OUTPUT(JSONCompactStrings, NULL, DOCUMENT | ARRAYS | STRINGS);
JSON_OUTPUT(JSONEachRow, "JSONLines,JSONL,NDJSON", OBJECTS);
JSON_OUTPUT(JSONStringsEachRow, NULL, STRINGS);
REGISTER_WITH_HEADERS(lists, "JSONCompactEachRow", "JSONCompactEachRow", .variant = ARRAYS,
                      .writing = &lines);
REGISTER_WITH_HEADERS(string_lists, "JSONCompactStringsEachRow", "JSONCompactStringsEachRow",
                      .variant = ARRAYS | STRINGS, .writing = &lines);

static int execute_to_json(struct invocation *in, struct column **out, UNUSED struct error *err) {
    struct format_settings settings;
    settings_init(format_setting_list(), &settings);
    *out = column_empty(in->binding->result);
    struct format_writer writer = {
        .format = &format_JSONEachRow, .options.settings = &settings, .out = &(*out)->data};
    for (size_t row = 0; row < in->rows; row++) {
        write_value(&writer, in->arguments[0], row);
        column_end_row(*out);
    }
    buffer_cleanup(&writer.scratch);
    return 0;
}

REGISTER(function, to_json) = {
    .name = "toJSONString", .signature = "x", .returns = "String", .execute = execute_to_json};
