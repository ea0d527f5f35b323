// The columns of CSV and TabSeparated: whether the first line names them, and what they hold.
#include "compute/formats/guess.h"
#include "compute/formats/separated.h"
#include "compute/types/escape.h"

enum { LINES_GLANCED_AT = 20 };

static void guess_cell(const struct layout *layout, struct guesser *guesser, struct guess *guess,
                       struct cell cell) {
    bool is_csv = layout->format->variant == CSV;
    struct slice text = cell.quoted ? cell.text : slice_trim(cell.text);
    struct cursor in = cursor_of(text);
    if (!text.size || (!cell.quoted && separated_is_null(layout, text))) {
        guess->kinds |= GUESS_NULL;
    } else if (is_one_of(text.data[0], is_csv ? "[{" : "[({")) {
        if (guess->kinds & GUESS_STRING || !guess_literal(guesser, guess, &in, 0) ||
            cursor_left(&in))
            guess->kinds |= GUESS_STRING;
    } else if (cell.quoted && !layout->settings->input_format_csv_try_infer_numbers_from_strings) {
        guess_quoted(guesser, guess, text);
    } else {
        guess_bare(guesser, guess, text);
    }
}

static void skip_blank_lines(struct cursor *in) {
    for (struct cursor ahead = *in; cursor_left(&ahead) && is_one_of(*ahead.at, " \r\n");)
        if (*ahead.at++ == '\n') *in = ahead;
}

// Adds up to `limit` lines to `row`. They must have `width` fields.
static int sample(struct chunk *chunk, struct guesser *guesser, struct guess *row, size_t width,
                  size_t limit, struct error *err) {
    const struct layout *layout = chunk->layout;
    const struct format_settings *settings = layout->settings;
    bool is_ragged = layout->format->variant == CSV
                         ? settings->input_format_csv_allow_variable_number_of_columns
                         : settings->input_format_tsv_allow_variable_number_of_columns;
    for (guesser->rows = 0; guesser->rows < limit && guesser_wants_more(guesser) &&
                            (skip_blank_lines(&chunk->in), cursor_left(&chunk->in));
         guesser->rows++) {
        struct line line;
        enum row_outcome outcome = ROW_READ;
        const char *start = chunk->in.at;
        int code = separated_split(chunk, &line, &outcome, err);
        if (outcome == ROW_CUT_SHORT) return 0;
        if (!code && line.count != width && !is_ragged)
            code =
                FAIL_HINT(err, ERR_INCORRECT_DATA, separated_hint(layout, line.count, width),
                          "The first line has %zu fields, but the one that begins with %s has %zu",
                          width, excerpt_of(line.cells->text).text, line.count);
        if (code && !settings_allow_errors(settings)) return code;
        if (code && !skip_line(chunk, start)) return 0;
        for (size_t i = 0; !code && i < line.count; i++)
            guess_cell(layout, guesser, guess_member_at(guesser, row, i), line.cells[i]);
        if (guesser->rows % 64 == 0) TRY(tracker_check(err));
    }
    return 0;
}

static bool has_typed_column(const struct guesser *guesser, const struct guess *row) {
    EACH (member, &row->members)
        if (guess_type(guesser, *member)->kind != TYPE_STRING) return true;
    return false;
}

// Some programs leave the column of row numbers without a name, or end each line with a delimiter.
static bool could_be_names(const struct guesser *guesser, const struct column *words) {
    for (size_t i = 0; i < words->rows; i++) {
        struct guess word = {0};
        struct slice text = slice_trim(column_string(words, i));
        guess_bare(guesser, &word, text);
        if (text.size ? word.kinds != GUESS_STRING || is_one_of(text.data[0], "[({") ||
                            slice_is(text, "\\N")
                      : (i > 0 && i + 1 < words->rows) || words->rows == 1)
            return false;
    }
    return true;
}

// A spreadsheet pads a title with empty cells, so only what follows gives it away.
static int refuse_title(struct chunk *chunk, struct guesser *guesser, struct column *words,
                        struct error *err) {
    struct cursor start = chunk->in;
    size_t titles = 0, filled = 0;
    struct guess body = {0};
    bool has_names = false;
    for (; titles < LINES_GLANCED_AT && cursor_left(&chunk->in) &&
           !separated_words(chunk, words, err);
         titles++) {
        filled = 0;
        for (size_t i = 0; i < words->rows; i++)
            filled += slice_trim(column_string(words, i)).size > 0;
        if (filled > 1) break;
    }
    if (titles && filled > 1 && could_be_names(guesser, words))
        has_names = !sample(chunk, guesser, &body, words->rows, LINES_GLANCED_AT, err) &&
                    has_typed_column(guesser, &body);
    chunk->in = start;
    if (!has_names) return 0;
    AUTO_FREE char *hint =
        mem_printf("Set input_format_%s_skip_first_lines = %zu.",
                   chunk->layout->format->variant == CSV ? "csv" : "tsv", titles);
    return FAIL_HINT(err, ERR_INCORRECT_DATA, hint, "A title seems to stand above the header");
}

// Whether each of the first lines has `mark` outside quotes equally often, and the first has it at
// least as often as the delimiter.
static bool is_separated_by(const struct chunk *chunk, char mark) {
    size_t lines = 0, first = 0, marks = 0, delimiters = 0;
    bool in_quotes = false, has_text = false;
    for (const char *at = chunk->in.at; at <= chunk->in.end && lines < LINES_GLANCED_AT; at++) {
        char c = (char)(at < chunk->in.end ? *at : '\n');
        in_quotes ^= c == '"';
        has_text |= !is_space(c);
        marks += !in_quotes && c == mark;
        delimiters += !in_quotes && c == chunk->layout->delimiter;
        if (in_quotes || c != '\n' || !has_text) continue;
        if (!lines++) first = marks >= delimiters ? marks : 0;
        if (!first || marks != first) return false;
        marks = has_text = 0;
    }
    return lines > 0;
}

static int refuse_other_delimiter(const struct chunk *chunk, struct error *err) {
    static const char *const marks[][2] = {{";", "semicolons"}, {"\t", "tabs"}, {"|", "bars"}};
    for (size_t i = 0; chunk->layout->delimiter == ',' && i < COUNT_OF(marks); i++) {
        if (!is_separated_by(chunk, *marks[i][0])) continue;
        AUTO_FREE char *hint = mem_printf("Set format_csv_delimiter = %s, or give the structure.",
                                          excerpt_of(slice_of(marks[i][0])).text);
        return FAIL_HINT(err, ERR_INCORRECT_DATA, hint, "The fields seem to be separated by %s",
                         marks[i][1]);
    }
    return 0;
}

// A second line of nothing but types confirms a first of names.
static bool take_declaration(struct chunk *chunk, struct guesser *guesser, struct guess *row,
                             const struct column *names) {
    struct cursor start = chunk->in;
    struct guess declared = {0};
    struct error no_types;
    AUTO(column) *types = column_empty(type_of(TYPE_STRING));
    if (!separated_words(chunk, types, &no_types) &&
        !guess_declared(guesser, &declared, names, types, &no_types) &&
        has_typed_column(guesser, &declared))
        return *row = declared, true;
    chunk->in = start;
    return false;
}

int separated_infer(struct layout *layout, struct chunk *chunk, struct guesser *guesser,
                    struct guess *row, struct error *err) {
    AUTO(column) *names = column_empty(type_of(TYPE_STRING)),
                 *types = column_empty(type_of(TYPE_STRING));
    unsigned traits = layout->format->traits;
    TRY(separated_begin(layout, chunk, err));
    TRY(refuse_other_delimiter(chunk, err));
    TRY(refuse_title(chunk, guesser, names, err));
    skip_blank_lines(&chunk->in);
    struct cursor first = chunk->in;
    if (!cursor_left(&first)) return 0;
    TRY(separated_words(chunk, names, err));
    if (traits & FORMAT_WITH_TYPES) {
        TRY(separated_words(chunk, types, err));
        return guess_declared(guesser, row, names, types, err);
    }
    bool may_be_header =
        !traits && could_be_names(guesser, names) &&
        (layout->format->variant == CSV ? layout->settings->input_format_csv_detect_header
                                        : layout->settings->input_format_tsv_detect_header);
    if (may_be_header && take_declaration(chunk, guesser, row, names)) return 0;
    TRY(sample(chunk, guesser, row, names->rows, SIZE_MAX, err));
    size_t last = names->rows - 1;
    if (may_be_header && !slice_trim(column_string(names, last)).size)
        may_be_header = guess_member_at(guesser, row, last)->kinds == GUESS_NULL;
    if (traits || (may_be_header && has_typed_column(guesser, row)))
        return guess_declared(guesser, row, names, NULL, err);
    chunk->in = first;
    return sample(chunk, guesser, row, names->rows, 1, err);
}
