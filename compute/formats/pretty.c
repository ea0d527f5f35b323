// Writes for people: the Pretty tables, and Vertical.
#include "compute/column/text.h"
#include "compute/formats/definition.h"
#include "compute/formats/screen.h"
#include "compute/functions/text/utf8.h"

enum { COMPACT, FULL, SPACE };
// A longer value pushes its row out of line rather than widening every other.
enum { WIDEST_COLUMN = 250 };

static void put_value(const struct column *column, size_t row, struct buffer *scratch,
                      struct buffer *out) {
    put_visibly(column_is_null(column, row) ? slice_of("ᴺᵁᴸᴸ") : value_text(column, row, scratch),
                out);
}

static void repeat(const char *text, size_t count, struct buffer *out) {
    while (count--) buffer_puts(out, text);
}

static uint64_t rows_to_show(const struct format_writer *writer) {
    return writer->options.settings->output_format_pretty_max_rows;
}

static void note_hidden_rows(const struct format_writer *writer) {
    if (writer->rows > rows_to_show(writer))
        buffer_printf(writer->out,
                      "\nShowed the first %lu of %lu rows (output_format_pretty_max_rows).\n",
                      rows_to_show(writer), writer->rows);
}

// Keeps the text of the rows to show, since the widths depend on all of them.
static int hold_rows(struct format_writer *writer, const struct block *block, struct error *err) {
    if (!writer->held) {
        writer->held = block_create(block->count, 0);
        for (size_t i = 0; i < block->count; i++)
            writer->held->columns[i] = column_empty(type_of(TYPE_STRING));
    }
    size_t count = MIN(block->rows, rows_to_show(writer) - writer->held->rows);
    for (size_t i = 0; i < block->count; i++)
        for (size_t row = 0; row < count; row++) {
            put_value(block->columns[i], row, &writer->scratch, &writer->held->columns[i]->data);
            column_end_row(writer->held->columns[i]);
        }
    writer->held->rows += count;
    return tracker_check(err);
}

struct table {
    const struct header *header;
    struct buffer *out;
    size_t *widths;
    size_t margin; // for the numbers of rows
};

// The text at the left, around the values, between the columns and at the right of a line.
struct border {
    const char *left, *fill, *middle, *right;
};

static bool aligns_right(const struct type *type) {
    return type_is_numeric(type) || type_is_temporal(type);
}

static void write_cell(const struct table *table, size_t column, struct slice text,
                       const char *fill) {
    size_t spare = table->widths[column] - MIN(utf8_width(text), table->widths[column]);
    bool right = aligns_right(table->header->items[column].type);
    repeat(fill, right ? spare : 0, table->out);
    buffer_append(table->out, text.data, text.size);
    repeat(fill, right ? 0 : spare, table->out);
}

static void write_rule(const struct table *table, struct border border, bool with_names) {
    repeat(" ", table->margin, table->out);
    for (size_t i = 0; i < table->header->count; i++) {
        buffer_printf(table->out, "%s%s", i ? border.middle : border.left, border.fill);
        write_cell(table, i, slice_of(with_names ? table->header->items[i].name : ""), border.fill);
        buffer_puts(table->out, border.fill);
    }
    buffer_printf(table->out, "%s\n", border.right);
}

// Writes the next line of each cell, with arrows where one goes on. Returns whether any does.
static bool write_line(const struct table *table, struct border border, struct slice *cells,
                       bool is_first) {
    bool any_more = false;
    for (size_t i = 0; i < table->header->count; i++) {
        bool continued = !is_first && cells[i].data;
        const char *end = cells[i].data ? memchr(cells[i].data, '\n', cells[i].size) : NULL;
        struct slice line = cells[i].data ? cells[i] : slice_of("");
        if (end) line.size = end - line.data;
        buffer_printf(table->out, "%s%s", i ? border.middle : border.left, continued ? "↳" : " ");
        write_cell(table, i, line, " ");
        buffer_puts(table->out, end ? "↴" : " ");
        cells[i] = end ? SLICE(end + 1, cells[i].size - line.size - 1) : SLICE(NULL, 0);
        any_more |= end != NULL;
    }
    buffer_printf(table->out, "%s\n", border.right);
    return any_more;
}

static void write_table_row(const struct table *table, struct border border,
                            const struct block *texts, size_t row) {
    AUTO_FREE struct slice *cells = mem_alloc(texts->count * sizeof *cells);
    for (size_t i = 0; i < texts->count; i++) cells[i] = column_string(texts->columns[i], row);
    if (table->margin) buffer_printf(table->out, "%*zu. ", (int)table->margin - 2, row + 1);
    for (bool is_first = true; write_line(table, border, cells, is_first); is_first = false)
        repeat(" ", table->margin, table->out);
}

static size_t column_width(const char *name, const struct column *texts) {
    size_t width = 0;
    for (size_t row = 0; row < texts->rows; row++)
        for (struct slice rest = column_string(texts, row); rest.size;)
            width = MAX(width, utf8_width(slice_split(&rest, '\n')));
    return MAX(MIN(width, (size_t)WIDEST_COLUMN), utf8_width(slice_of(name)));
}

static void write_heading(const struct table *table, int variant) {
    if (variant == COMPACT) {
        write_rule(table, (struct border){"┌", "─", "┬", "┐"}, true);
    } else if (variant == FULL) {
        write_rule(table, (struct border){"┏", "━", "┳", "┓"}, false);
        write_rule(table, (struct border){"┃", " ", "┃", "┃"}, true);
        write_rule(table, (struct border){"┡", "━", "╇", "┩"}, false);
    } else {
        write_rule(table, (struct border){"", " ", " ", ""}, true);
        buffer_put(table->out, '\n');
    }
}

static int write_table(struct format_writer *writer, struct error *err) {
    const struct block *texts = writer->held;
    if (!texts) return 0;
    int variant = writer->format->variant;
    AUTO_FREE size_t *widths = mem_alloc(texts->count * sizeof *widths);
    struct table table = {writer->options.header, writer->out, widths, 0};
    for (size_t i = 0; i < texts->count; i++)
        widths[i] = column_width(table.header->items[i].name, texts->columns[i]);
    if (writer->options.settings->output_format_pretty_row_numbers)
        for (size_t rest = texts->rows * 100; rest; rest /= 10) table.margin++;
    struct border border =
        variant == SPACE ? (struct border){"", " ", " ", ""} : (struct border){"│", " ", "│", "│"};
    write_heading(&table, variant);
    for (size_t row = 0; row < texts->rows; row++) {
        if (row && variant == FULL) write_rule(&table, (struct border){"├", "─", "┼", "┤"}, false);
        write_table_row(&table, border, texts, row);
        TRY(output_drain(writer->output, err));
    }
    if (variant != SPACE) write_rule(&table, (struct border){"└", "─", "┴", "┘"}, false);
    return 0;
}

static int end_tables(struct format_writer *writer, UNUSED const struct result_summary *summary,
                      struct error *err) {
    TRY(write_table(writer, err));
    note_hidden_rows(writer);
    if (!writer->totals) return 0;
    buffer_puts(writer->out, "\nTotals:\n");
    block_destroy(MOVE(writer->held));
    TRY(hold_rows(writer, writer->totals, err));
    return write_table(writer, err);
}

static const struct writing tables = {.block = hold_rows, .end = end_tables};

#define PRETTY(id, variant_)                                                                       \
    REGISTER(format, id) = {.name = #id,                                                           \
                            .aliases = #id "NoEscapes," #id "MonoBlock," #id "NoEscapesMonoBlock", \
                            .variant = variant_,                                                   \
                            .writing = &tables}
PRETTY(Pretty, FULL);
PRETTY(PrettyCompact, COMPACT);
PRETTY(PrettySpace, SPACE);

static void write_record(struct format_writer *writer, const char *title, const struct block *block,
                         size_t row) {
    const struct header *header = writer->options.header;
    struct buffer *out = writer->out;
    size_t name_width = 0;
    buffer_printf(out, "%s\n", title);
    repeat("─", strlen(title), out);
    buffer_put(out, '\n');
    for (size_t i = 0; i < header->count; i++)
        name_width = MAX(name_width, utf8_width(slice_of(header->items[i].name)));
    for (size_t i = 0; i < header->count; i++) {
        buffer_printf(out, "%s: ", header->items[i].name);
        repeat(" ", name_width - utf8_width(slice_of(header->items[i].name)), out);
        put_value(block->columns[i], row, &writer->scratch, out);
        buffer_put(out, '\n');
    }
}

static void write_vertical_row(struct format_writer *writer, const struct block *block,
                               size_t row) {
    if (writer->rows >= rows_to_show(writer)) return;
    if (writer->rows) buffer_put(writer->out, '\n');
    AUTO_FREE char *title = mem_printf("Row %lu:", writer->rows + 1);
    write_record(writer, title, block, row);
}

static int end_vertical(struct format_writer *writer, UNUSED const struct result_summary *summary,
                        UNUSED struct error *err) {
    note_hidden_rows(writer);
    if (!writer->totals) return 0;
    buffer_puts(writer->out, "\n\n");
    write_record(writer, "Totals:", writer->totals, 0);
    return 0;
}

static const struct writing vertical = {.row = write_vertical_row, .end = end_vertical};
REGISTER(format, vertical) = {.name = "Vertical", .writing = &vertical};
