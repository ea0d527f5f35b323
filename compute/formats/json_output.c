// Writes rows as JSON objects or arrays: one on each line, or inside a document.
#include <math.h>
#include <utf8proc.h>

#include "compute/column/text.h"
#include "compute/formats/json.h"
#include "compute/functions/definition.h"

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

void json_write_string(const struct format_writer *writer, struct slice text) {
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

static void write_map(struct format_writer *writer, const struct column *column, size_t row) {
    const uint64_t *range = column_offsets(column) + row;
    buffer_put(writer->out, '{');
    for (size_t i = range[0]; i < range[1]; i++) {
        if (i > range[0]) buffer_put(writer->out, ',');
        json_write_string(writer,
                          value_text(column->children[0]->children[0], i, &writer->scratch));
        buffer_put(writer->out, ':');
        json_write_value(writer, column->children[0]->children[1], i);
    }
    buffer_put(writer->out, '}');
}

static void write_nested(struct format_writer *writer, const struct column *column, size_t row) {
    const struct type *type = column->type;
    bool is_array = type->kind == TYPE_ARRAY;
    size_t first = is_array ? column_offsets(column)[row] : 0;
    size_t end = is_array ? column_offsets(column)[row + 1] : type->child_count;
    bool is_object =
        type->child_names && writer->options.settings->output_format_json_named_tuples_as_objects;
    buffer_put(writer->out, is_object ? '{' : '[');
    for (size_t i = first; i < end; i++) {
        if (i > first) buffer_put(writer->out, ',');
        if (is_object) {
            json_write_string(writer, slice_of(type->child_names[i]));
            buffer_put(writer->out, ':');
        }
        json_write_value(writer, column->children[is_array ? 0 : i], is_array ? i : row);
    }
    buffer_put(writer->out, is_object ? '}' : ']');
}

void json_write_value(struct format_writer *writer, const struct column *column, size_t row) {
    const struct format_settings *settings = writer->options.settings;
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    bool unwritable = type_is_float(type) && !isfinite(column_get_float(column, row));
    bool quoted = unwritable || !(type_is_numeric(type) || type->kind == TYPE_INTERVAL) ||
                  (type->precision && settings->output_format_json_quote_decimals) ||
                  ((type->is_wide_integer || (type_is_integer(type) && type->width == 8)) &&
                   settings->output_format_json_quote_64bit_integers);
    if (writer->format->variant & STRINGS)
        json_write_string(writer, column_is_null(column, row)
                                      ? slice_of(NULL_AS_STRING)
                                      : value_text(column, row, &writer->scratch));
    else if (column_is_null(column, row) ||
             (unwritable && !settings->output_format_json_quote_denormals))
        buffer_puts(writer->out, "null");
    else if (type->is_map)
        write_map(writer, column, row);
    else if (type_is_nested(type))
        write_nested(writer, column, row);
    else if (quoted)
        json_write_string(writer, value_text(column, row, &writer->scratch));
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
            json_write_string(writer, slice_of(writer->options.header->items[i].name));
            buffer_puts(writer->out, marks->colon);
        }
        json_write_value(writer, block->columns[i], row);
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

static bool is_in_array(const struct format_writer *writer) {
    return writer->format->variant == OBJECTS &&
           writer->options.settings->output_format_json_array_of_rows;
}

static int begin_objects(struct format_writer *writer, UNUSED struct error *err) {
    if (writer->format->variant & KEYED || is_in_array(writer))
        buffer_puts(writer->out, is_in_array(writer) ? "[\n" : "{\n");
    return 0;
}

static void write_object(struct format_writer *writer, const struct block *block, size_t row) {
    bool is_keyed = writer->format->variant & KEYED;
    if (!is_keyed && !is_in_array(writer)) return write_row(writer, block, row);
    if (writer->rows) buffer_puts(writer->out, ",\n");
    if (is_keyed) buffer_printf(writer->out, "\t\"row_%lu\": ", writer->rows + 1);
    write_marked(writer, &(struct punctuation){"{", ":", ",", "}"}, block, row);
}

static int end_objects(struct format_writer *writer, UNUSED const struct result_summary *summary,
                       UNUSED struct error *err) {
    if (writer->format->variant & KEYED || is_in_array(writer))
        buffer_puts(writer->out, is_in_array(writer) ? "\n]\n" : "\n}\n");
    return 0;
}

static void write_indented(struct format_writer *writer, const struct block *block, size_t row) {
    write_marked(writer, &(struct punctuation){"{\n    ", ": ", ",\n    ", "\n}\n"}, block, row);
}

static int begin_events(struct format_writer *writer, UNUSED struct error *err) {
    buffer_puts(writer->out, "{\"meta\":[");
    EACH (field, writer->options.header) {
        buffer_puts(writer->out,
                    field == writer->options.header->items ? "{\"name\":" : ",{\"name\":");
        json_write_string(writer, slice_of(field->name));
        buffer_puts(writer->out, ",\"type\":");
        json_write_string(writer, slice_of(field->type->name));
        buffer_put(writer->out, '}');
    }
    buffer_puts(writer->out, "]}\n");
    return 0;
}

static void write_event(struct format_writer *writer, const struct block *block, size_t row) {
    static const struct punctuation by_variant[] = {
        [OBJECTS] = {"{", ":", ",", "}}\n"}, [ARRAYS] = {"[", NULL, ", ", "]}\n"}};
    buffer_puts(writer->out, block == writer->totals ? "{\"totals\":" : "{\"row\":");
    write_marked(writer, &by_variant[writer->format->variant & ARRAYS], block, row);
}

static int end_events(struct format_writer *writer, const struct result_summary *summary,
                      UNUSED struct error *err) {
    buffer_printf(
        writer->out,
        "{\"progress\":{\"read_rows\":\"%lu\",\"read_bytes\":\"%lu\",\"elapsed_ns\":\"%lu\"}}\n",
        summary->rows_read, summary->bytes_read, summary->elapsed_ns);
    if (writer->totals) write_event(writer, writer->totals, 0);
    if (summary->has_limit)
        buffer_printf(writer->out, "{\"rows_before_limit_at_least\":%lu}\n",
                      summary->rows_before_limit);
    return 0;
}

void json_write_meta(struct format_writer *writer) {
    const struct header *header = writer->options.header;
    buffer_puts(writer->out, "{\n\t\"meta\":\n\t[\n");
    for (size_t i = 0; i < header->count; i++) {
        buffer_puts(writer->out, "\t\t{\n\t\t\t\"name\": ");
        json_write_string(writer, slice_of(header->items[i].name));
        buffer_puts(writer->out, ",\n\t\t\t\"type\": ");
        json_write_string(writer, slice_of(header->items[i].type->name));
        buffer_puts(writer->out, i + 1 < header->count ? "\n\t\t},\n" : "\n\t\t}\n");
    }
    buffer_puts(writer->out, "\t],\n\n\t\"data\":\n");
}

static int begin_document(struct format_writer *writer, UNUSED struct error *err) {
    json_write_meta(writer);
    buffer_puts(writer->out, "\t[\n");
    return 0;
}

void json_write_summary(struct format_writer *writer, const struct result_summary *summary) {
    struct buffer *out = writer->out;
    buffer_puts(out, ",\n\n");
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
}

static int end_document(struct format_writer *writer, const struct result_summary *summary,
                        UNUSED struct error *err) {
    buffer_puts(writer->out, "\n\t]");
    json_write_summary(writer, summary);
    return 0;
}

static const struct writing lines = {.begin = begin_lines, .row = write_row};
static const struct writing document = {
    .begin = begin_document, .row = write_row, .end = end_document};

static const struct writing objects = {
    .begin = begin_objects, .row = write_object, .end = end_objects, .ends_only_arrays = true};
static const struct writing keyed = {
    .begin = begin_objects, .row = write_object, .end = end_objects};
static const struct writing indented = {.row = write_indented};
static const struct writing events = {.begin = begin_events, .row = write_event, .end = end_events};

#define JSON_OUTPUT(id, aliases_, variant_, writing_)                                              \
    REGISTER(format,                                                                               \
             id) = {.name = #id,                                                                   \
                    .aliases = aliases_,                                                           \
                    .content_type = (variant_) & (DOCUMENT | KEYED) ? JSON_TYPE : JSON_LINES_TYPE, \
                    .variant = variant_,                                                           \
                    .writing = &writing_}
JSON_OUTPUT(JSON, NULL, DOCUMENT, document);
JSON_OUTPUT(JSONStrings, NULL, DOCUMENT | STRINGS, document);
JSON_OUTPUT(JSONCompact, NULL, DOCUMENT | ARRAYS, document);
JSON_OUTPUT(JSONCompactStrings, NULL, DOCUMENT | ARRAYS | STRINGS, document);
JSON_OUTPUT(JSONEachRow, "JSONLines,JSONL,NDJSON", OBJECTS, objects);
JSON_OUTPUT(JSONStringsEachRow, NULL, STRINGS, lines);
JSON_OUTPUT(JSONObjectEachRow, NULL, KEYED, keyed);
JSON_OUTPUT(PrettyJSONEachRow, "PrettyJSONLines,PrettyNDJSON", OBJECTS, indented);
JSON_OUTPUT(JSONEachRowWithProgress, NULL, OBJECTS, events);
JSON_OUTPUT(JSONStringsEachRowWithProgress, NULL, STRINGS, events);
JSON_OUTPUT(JSONCompactEachRowWithProgress, NULL, ARRAYS, events);
JSON_OUTPUT(JSONCompactStringsEachRowWithProgress, NULL, ARRAYS | STRINGS, events);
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
        json_write_value(&writer, in->arguments[0], row);
        column_end_row(*out);
    }
    buffer_cleanup(&writer.scratch);
    return 0;
}

FUNCTION(toJSONString, "x", .returns = "String", .execute = execute_to_json);
