// Reads CSV and TabSeparated. A line is split into fields first, and these are parsed after.
#include "compute/formats/scan.h"
#include "compute/formats/separated.h"
#include "compute/types/escape.h"

static bool is_padding(char c, char delimiter) { return (c == ' ' || c == '\t') && c != delimiter; }

static const char *skip_padding(const char *at, const char *end, char delimiter) {
    while (at < end && is_padding(*at, delimiter)) at++;
    return at;
}

static struct slice without_padding(struct slice text) {
    while (text.size && is_padding(text.data[text.size - 1], 0)) text.size--;
    const char *end = text.data + text.size, *start = skip_padding(text.data, end, 0);
    return SLICE(start, end - start);
}

// Each splitter returns the byte after the field, or NULL if a quote is not closed.
static inline const char *split_csv(const char *at, const char *end, char delimiter,
                                    struct cell *cell) {
    const char *quote = skip_padding(at, end, delimiter);
    if (quote == end || *quote != '"') {
        const char *stop = find_any(at, end, delimiter, '\n', '\r');
        *cell = (struct cell){.text = SLICE(at, stop - at)};
        return stop;
    }
    *cell = (struct cell){.text.data = quote + 1, .quoted = true};
    for (at = quote + 1;; at += 2) {
        at = find_any(at, end, '"', '"', '"');
        if (at == end) return NULL;
        if (at + 1 == end || at[1] != '"') break;
        cell->escaped = true;
    }
    cell->text.size = at - cell->text.data;
    return skip_padding(at + 1, end, delimiter);
}

static inline const char *split_tsv(const char *at, const char *end, bool raw, struct cell *cell) {
    *cell = (struct cell){.text.data = at};
    const char *literal_from = at;
    while ((at = find_any(at, end, '\t', '\n', raw ? '\n' : '\\')) < end && *at == '\\') {
        cell->escaped = true;
        literal_from = at = MIN(at + 2, end);
    }
    if (at > literal_from && at[-1] == '\r' && (at == end || *at == '\n')) at--;
    cell->text.size = at - cell->text.data;
    return at;
}

int separated_split(struct chunk *chunk, struct line *line, enum row_outcome *outcome,
                    struct error *err) {
    const struct layout *layout = chunk->layout;
    struct cursor *in = &chunk->in;
    const char *at = in->at, *end = in->end;
    int variant = layout->format->variant;
    char delimiter = layout->delimiter;
    chunk->work.size = 0;
    for (size_t count = 1;; at++, count++) {
        TRY(buffer_reserve(&chunk->work, sizeof(struct cell), err));
        struct cell *cell = buffer_extend(&chunk->work, sizeof *cell);
        at = variant == CSV ? split_csv(at, end, delimiter, cell)
                            : split_tsv(at, end, variant == TSV_RAW, cell);
        if (at && at < end && *at == delimiter) continue;
        *line = (struct line){(const struct cell *)chunk->work.data, count};
        break;
    }
    if (!chunk->is_last && (!at || at == end || (at + 1 == end && *at == '\r'))) {
        *outcome = ROW_CUT_SHORT;
        return FAIL(err, ERR_INCORRECT_DATA, "The line is too long");
    }
    if (line->count <= layout->field_count) chunk->column = layout->targets[line->count - 1];
    if (!at)
        return FAIL_HINT(err, ERR_CANNOT_PARSE_QUOTED_STRING,
                         "Write a quote inside a field as \"\".",
                         "The quote before %s is never closed",
                         excerpt_of(SLICE(line->cells[line->count - 1].text.data,
                                          MIN(end - line->cells[line->count - 1].text.data, 40)))
                             .text);
    in->at = at;
    bool ended = scan_char(in, '\r');
    if (!scan_char(in, '\n') && !ended && at < end)
        return FAIL_HINT(
            err, ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED,
            "Set format_csv_delimiter if another character separates the fields, and "
            "write a quote inside a field as \"\".",
            "Expected a delimiter or the end of the line after the closing quote, found %s",
            excerpt_of(SLICE(at, MIN(end - at, 40))).text);
    chunk->column = -1;
    return 0;
}

static int unescape_cell(struct chunk *chunk, struct slice text, bool quoted, struct error *err) {
    chunk->scratch.size = 0;
    if (quoted) {
        for (size_t i = 0; i < text.size; i += 1 + (text.data[i] == '"'))
            buffer_put(&chunk->scratch, text.data[i]);
    } else if (!unescape_text(text, &chunk->scratch)) {
        return FAIL_HINT(err, ERR_CANNOT_PARSE_ESCAPE_SEQUENCE,
                         "Double the backslashes, or use the format TSVRaw.", "Bad escape in %s",
                         excerpt_of(text).text);
    }
    return 0;
}

ALWAYS_INLINE int cell_text(struct chunk *chunk, const struct cell *cell, struct slice *out,
                            struct error *err) {
    *out = cell->text;
    if (LIKELY(!cell->escaped)) return 0;
    TRY(unescape_cell(chunk, cell->text, cell->quoted, err));
    *out = buffer_slice(&chunk->scratch);
    return 0;
}

static const char *null_representation(const struct layout *layout) {
    return layout->format->variant == CSV ? layout->settings->format_csv_null_representation
                                          : layout->settings->format_tsv_null_representation;
}

static inline bool is_null(const struct layout *layout, struct slice text) {
    const char *representation = null_representation(layout);
    return (text.size ? text.data[0] : 0) == representation[0] && slice_is(text, representation);
}

bool separated_is_null(const struct layout *layout, struct slice text) {
    return is_null(layout, text);
}

static int put_cell(struct chunk *chunk, struct cell cell, struct error *err) {
    const struct format_settings *settings = chunk->layout->settings;
    const struct type *type = chunk->block->columns[chunk->column]->type;
    bool is_csv = chunk->layout->format->variant == CSV, is_text = type_is_string(type);
    if (!is_text || (is_csv && !cell.quoted && settings->input_format_csv_trim_whitespaces))
        if (!type_is_enum(type) || (is_csv && !cell.quoted)) cell.text = without_padding(cell.text);
    if (!cell.quoted && is_null(chunk->layout, cell.text))
        return chunk_put_null(chunk, chunk->column, err);
    if (!cell.text.size) {
        bool can_be_empty = is_text || (type_is_enum(type) && enum_by_name(type, cell.text));
        bool as_default = is_csv ? settings->input_format_csv_empty_as_default && !cell.quoted
                                 : settings->input_format_tsv_empty_as_default;
        if (as_default || !can_be_empty) {
            chunk_omit(chunk, chunk->column);
            return 0;
        }
    }
    // In TabSeparated the escapes inside an array belong to its strings.
    if (!is_csv && type_is_nested(type)) cell.escaped = false;
    struct slice text;
    TRY(cell_text(chunk, &cell, &text, err));
    return chunk_put_text(chunk, text, err);
}

// Whether a cell needs none of the care of `put_cell`, as most do.
static inline bool is_plain(const struct cell *cell, char null_start) {
    struct slice text = cell->text;
    return text.size && !cell->escaped && (uint8_t)text.data[0] > ' ' &&
           text.data[0] != null_start && (uint8_t)text.data[text.size - 1] > ' ';
}

// CSV gives each element of a tuple a field of its own.
static size_t cells_for(const struct type *type) {
    size_t count = type->kind != TYPE_TUPLE;
    for (size_t i = 0; type->kind == TYPE_TUPLE && i < type->child_count; i++)
        count += cells_for(type->children[i]);
    return count;
}

static int put_spread(struct chunk *chunk, struct column *column, const struct cell **cell,
                      struct error *err) {
    if (column->type->kind == TYPE_TUPLE) {
        for (size_t i = 0; i < column->type->child_count; i++)
            TRY(put_spread(chunk, column->children[i], cell, err));
        column_push_nested(column);
        return 0;
    }
    const struct cell *own = (*cell)++;
    struct slice text;
    TRY(cell_text(chunk, own, &text, err));
    if (own->quoted) return value_parse_text(column, text, PARSE_STRICT, err);
    text = without_padding(text);
    if (text.size && !is_null(chunk->layout, text))
        return value_parse_text(column, text, PARSE_STRICT, err);
    column_push_default(column);
    return 0;
}

static bool spreads_tuples(const struct layout *layout, struct line line) {
    size_t count = 0;
    for (size_t i = 0; i < layout->field_count; i++)
        count +=
            layout->targets[i] < 0 ? 1 : cells_for(layout->header->items[layout->targets[i]].type);
    return layout->format->variant == CSV && count == line.count;
}

const char *separated_hint(const struct layout *layout, size_t found, size_t expected) {
    if (layout->format->variant != CSV)
        return "Separate fields with single tabs; input_format_tsv_skip_first_lines skips a title.";
    if (found == 1 || expected == 1)
        return "Set format_csv_delimiter if another character separates the fields, or "
               "input_format_csv_skip_first_lines to skip a title.";
    return found > expected
               ? "Quote fields that hold the delimiter, or set format_csv_delimiter."
               : "Check format_csv_delimiter; input_format_csv_allow_variable_number_of_columns "
                 "fills up short rows.";
}

static int check_cell_count(const struct layout *layout, struct line line, struct error *err) {
    bool is_csv = layout->format->variant == CSV;
    if (is_csv ? layout->settings->input_format_csv_allow_variable_number_of_columns
               : layout->settings->input_format_tsv_allow_variable_number_of_columns)
        return 0;
    const char *hint = separated_hint(layout, line.count, layout->field_count);
    return FAIL_HINT(err,
                     line.count > layout->field_count ? ERR_INCORRECT_DATA
                                                      : ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED,
                     hint, "Expected %zu fields, found %zu, beginning with %s", layout->field_count,
                     line.count, excerpt_of(line.cells[0].text).text);
}

static int put_line(struct chunk *chunk, struct line line, struct error *err) {
    const struct layout *layout = chunk->layout;
    bool fits = line.count == layout->field_count, spread = !fits && spreads_tuples(layout, line);
    if (!fits && !spread) TRY(check_cell_count(layout, line, err));
    const struct cell *cell = line.cells;
    char null_start = *null_representation(layout);
    for (size_t i = 0; i < layout->field_count && cell < line.cells + line.count; i++) {
        chunk->column = layout->targets[i];
        if (chunk->column < 0)
            cell++;
        else if (spread && chunk->block->columns[chunk->column]->type->kind == TYPE_TUPLE)
            TRY(put_spread(chunk, chunk->block->columns[chunk->column], &cell, err));
        else if (is_plain(cell, null_start))
            TRY(chunk_put_text(chunk, cell++->text, err));
        else
            TRY(put_cell(chunk, *cell++, err));
    }
    if (layout->has_gaps || !fits) chunk_omit_rest(chunk);
    return 0;
}

// With one field, a blank line is a row: unless only blank lines follow, and it is not the way in
// which TabSeparated writes an empty string.
static int read_blank_lines(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    const struct layout *layout = chunk->layout;
    struct cursor *in = &chunk->in;
    size_t count = 0;
    for (; cursor_left(in) && (*in->at == '\r' || *in->at == '\n'); in->at++)
        count += *in->at == '\n';
    *outcome = ROW_NONE;
    if (layout->field_count > 1) return 0;
    chunk->column = layout->targets[0];
    if (!cursor_left(in) && (layout->format->variant == CSV ||
                             !type_is_string(layout->header->items[chunk->column].type))) {
        if (!chunk->is_last) *outcome = ROW_CUT_SHORT;
        return 0;
    }
    for (; count; count--, chunk->block->rows++) {
        TRY(put_line(chunk, (struct line){&(struct cell){.text = SLICE(in->at, 0)}, 1}, err));
        TRY(tracker_check(err));
    }
    return 0;
}

// A spreadsheet saves a blank row as delimiters. It is a row only if every column can be empty.
static bool is_spacer(const struct layout *layout, struct line line) {
    if (!layout->has_names || line.count < 2) return false;
    for (size_t i = 0; i < line.count; i++)
        if (line.cells[i].text.size || line.cells[i].quoted) return false;
    for (size_t i = 0; i < layout->field_count; i++) {
        if (layout->targets[i] < 0) continue;
        const struct type *type = layout->header->items[layout->targets[i]].type;
        if (!type->nullable && !type_is_string(type)) return true;
    }
    return false;
}

static bool has_spare_delimiter(const struct layout *layout, struct line line) {
    const struct cell *last = &line.cells[line.count - 1];
    return line.count == layout->field_count + 1 && !last->quoted && !last->text.size;
}

static int read_row(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    const char *at = chunk->in.at;
    if (*at == '\n' || (*at == '\r' && at + 1 < chunk->in.end && at[1] == '\n'))
        return read_blank_lines(chunk, outcome, err);
    struct line line;
    TRY(separated_split(chunk, &line, outcome, err));
    bool is_spaces = line.count == 1 && chunk->layout->field_count > 1 && !line.cells->quoted &&
                     !slice_trim(line.cells->text).size;
    if (is_spaces || is_spacer(chunk->layout, line)) {
        *outcome = ROW_NONE;
        return 0;
    }
    if (UNLIKELY(chunk->layout->has_final_delimiter)) {
        if (!has_spare_delimiter(chunk->layout, line))
            return FAIL_HINT(err, ERR_INCORRECT_DATA, "Quote fields that hold the delimiter.",
                             "Expected %zu fields and then a delimiter, as in the first line",
                             chunk->layout->field_count);
        line.count--;
    }
    return put_line(chunk, line, err);
}

int separated_words(struct chunk *chunk, struct column *words, struct error *err) {
    struct line line;
    enum row_outcome outcome = ROW_READ;
    TRY(separated_split(chunk, &line, &outcome, err));
    column_truncate(words, 0);
    for (size_t i = 0; i < line.count; i++) {
        struct slice text;
        if (!line.cells[i].quoted && memchr(line.cells[i].text.data, '\r', line.cells[i].text.size))
            return FAIL_HINT(err, ERR_INCORRECT_DATA, "Convert them with tr '\\r' '\\n'.",
                             "The lines end in a carriage return alone");
        TRY(cell_text(chunk, &line.cells[i], &text, err));
        column_push_string(words, text);
    }
    return 0;
}

// Whether the words are the columns' names, or their types, in some order.
static bool is_header(const struct layout *layout, const struct column *words, bool of_types) {
    size_t count = words->rows;
    if (count != layout->field_count) return false;
    AUTO_FREE bool *taken = mem_alloc(layout->header->count);
    bool has_word = false;
    for (size_t i = 0; i < count; i++) {
        struct slice word = slice_trim(column_string(words, i));
        has_word |= word.size > 0;
        AUTO_FREE char *unnamed = word.size ? NULL : mem_printf("c%zu", i + 1);
        ptrdiff_t named = layout_find(layout, unnamed ? slice_of(unnamed) : word);
        const struct field *field = of_types     ? &layout->header->items[layout->targets[i]]
                                    : named >= 0 ? &layout->header->items[named]
                                                 : NULL;
        if (!field || (of_types && !slice_is(word, field->type->name))) return false;
        if (taken[field - layout->header->items]) return false;
        taken[field - layout->header->items] = true;
    }
    return has_word;
}

static int detect_header(struct layout *layout, struct chunk *chunk, struct column *words,
                         struct error *err) {
    for (int of_types = 0; of_types <= 1; of_types++) {
        struct cursor before = chunk->in;
        while (scan_char(&chunk->in, '\r') || scan_char(&chunk->in, '\n')) continue;
        if (separated_words(chunk, words, err) != 0 || !is_header(layout, words, of_types)) {
            chunk->in = before;
            break;
        }
        if (!of_types) TRY(layout_use_names(layout, words, err));
    }
    return 0;
}

// If every column is text, a line of names could as well be a row.
static bool can_detect_header(const struct layout *layout) {
    if (layout->format->variant == CSV ? !layout->settings->input_format_csv_detect_header
                                       : !layout->settings->input_format_tsv_detect_header)
        return false;
    for (size_t i = 0; i < layout->header->count; i++)
        if (!type_is_string(layout->header->items[i].type)) return true;
    return false;
}

int separated_begin(struct layout *layout, struct chunk *chunk, struct error *err) {
    const struct format_settings *settings = layout->settings;
    struct cursor *in = &chunk->in;
    bool is_csv = layout->format->variant == CSV;
    layout->delimiter = '\t';
    if (is_csv) TRY(csv_delimiter(settings, &layout->delimiter, err));
    uint64_t skipped = is_csv ? settings->input_format_csv_skip_first_lines
                              : settings->input_format_tsv_skip_first_lines;
    while (skipped && cursor_left(in)) skipped -= *in->at++ == '\n';
    if (skipped && !chunk->is_last)
        return FAIL(err, ERR_INCORRECT_DATA, "The lines to skip are too long");
    return 0;
}

// Some programs put a delimiter after every field. If only some lines have one to spare, the cause
// may as well be a comma in a text.
static void detect_final_delimiter(struct layout *layout, struct chunk *chunk) {
    struct cursor before = chunk->in;
    struct line line;
    struct error left_to_rows;
    layout->has_final_delimiter =
        layout->format->variant == CSV && !layout->has_names &&
        !layout->settings->input_format_csv_allow_variable_number_of_columns &&
        !separated_split(chunk, &line, &(enum row_outcome){ROW_READ}, &left_to_rows) &&
        has_spare_delimiter(layout, line) && !spreads_tuples(layout, line);
    chunk->in = before;
}

static int start(struct layout *layout, struct chunk *chunk, struct error *err) {
    struct cursor *in = &chunk->in;
    TRY(separated_begin(layout, chunk, err));
    AUTO(column) *words = column_empty(type_of(TYPE_STRING));
    if (!(layout->format->traits & FORMAT_WITH_NAMES)) {
        if (can_detect_header(layout)) TRY(detect_header(layout, chunk, words, err));
        detect_final_delimiter(layout, chunk);
        return 0;
    }
    while (scan_char(in, '\r') || scan_char(in, '\n')) continue;
    if (!cursor_left(in)) return 0;
    TRY(separated_words(chunk, words, err));
    TRY(layout_use_names(layout, words, err));
    return layout->format->traits & FORMAT_WITH_TYPES ? separated_words(chunk, words, err) : 0;
}

static const struct row_syntax syntax = {.start = start,
                                         .read_row = read_row,
                                         .skip_row = skip_line,
                                         .infer = separated_infer,
                                         .seams = {"\n"}};

REGISTER_WITH_HEADERS(csv_input, "CSV", "CSV", .variant = CSV, .syntax = &syntax);
REGISTER_WITH_HEADERS(tsv_input, "TabSeparated", "TSV", .variant = TSV, .syntax = &syntax);
REGISTER_WITH_HEADERS(raw_input, "TabSeparatedRaw", "TSVRaw", .variant = TSV_RAW,
                      .syntax = &syntax);
