// Reads the rows of INSERT ... VALUES. A plain literal goes straight into its column; anything
// else is parsed and evaluated as SQL.
#include "base/clock.h"
#include "compute/column/cast.h"
#include "compute/expression/bind.h"
#include "compute/formats/dates.h"
#include "compute/formats/guess.h"
#include "compute/formats/rows.h"
#include "compute/formats/scan.h"
#include "compute/types/escape.h"
#include "compute/types/time_text.h"
#include "sql/parser.h"

static bool starts_with(const struct cursor *in, const char mark[2]) {
    return cursor_left(in) >= 2 && in->at[0] == mark[0] && in->at[1] == mark[1];
}

// False if the input ends inside a comment.
static bool skip_blanks(struct cursor *in) {
    for (scan_spaces(in); starts_with(in, "--") || starts_with(in, "/*"); scan_spaces(in)) {
        const char *closing = *in->at == '-' ? "\n" : "*/";
        const char *end = memmem(in->at + 2, cursor_left(in) - 2, closing, strlen(closing));
        in->at = end ? end + strlen(closing) : in->end;
        if (!end) return false;
    }
    return true;
}

static bool row_is_whole(struct cursor in) {
    for (size_t depth = 0; skip_blanks(&in) && cursor_left(&in);) {
        char c = *in.at++;
        depth += c == '(';
        if (c == ')' && --depth == 0) return true;
        if (c != '\'' && c != '"' && c != '`') continue;
        while ((in.at = find_any(in.at, in.end, c, '\\', c)) < in.end && *in.at++ != c)
            in.at += in.at < in.end;
    }
    return false;
}

static bool ends_value(struct cursor *in) {
    skip_blanks(in);
    return cursor_left(in) && (*in->at == ',' || *in->at == ')');
}

static bool is_literal(const struct ast *node) {
    if (node->kind != AST_FUNCTION) return node->kind == AST_LITERAL;
    if (!text_equal(node->name, "array") && !text_equal(node->name, "tuple")) return false;
    for (size_t i = 0; i < node->arguments.count; i++)
        if (!is_literal(node->arguments.items[i])) return false;
    return true;
}

static int push_cast(struct column *column, const struct column *value, size_t row,
                     struct error *err) {
    AUTO(column) *one = column_constant(value, row, 1), *converted = NULL;
    TRY(column_cast(one, column->type, CAST_INSERT, &converted, err));
    column_push_row(column, converted, 0);
    return 0;
}

// A literal in another spelling, such as 0xFF or 1e3, must still fit its column.
static int push_literal(struct column *column, const struct column *value, size_t row,
                        struct error *err) {
    const struct type *to = column->type, *from = value->type;
    if (column_is_null(value, row)) {
        column_push_default(column);
        return 0;
    }
    if (type_is_nested(to) && to->kind == from->kind && to->child_count == from->child_count) {
        size_t first = to->kind == TYPE_ARRAY ? column_offsets(value)[row] : row;
        size_t end = to->kind == TYPE_ARRAY ? column_offsets(value)[row + 1] : row + 1;
        for (size_t child = 0; child < to->child_count; child++)
            for (size_t i = first; i < end; i++)
                TRY(push_literal(column->children[child], value->children[child], i, err));
        column_push_nested(column);
        return 0;
    }
    bool is_time = type_is_temporal(to) && type_is_number(from) &&
                   column_get_float(value, row) >= 0 && column_get_float(value, row) <= UINT32_MAX;
    if (is_time || from->kind == TYPE_BOOL || (to->kind == TYPE_BOOL && type_is_number(from)))
        return push_cast(column, value, row, err);
    AUTO(buffer) scratch = {0};
    struct slice text = value_text(value, row, &scratch);
    // Drivers write a time of day behind a date, which ClickHouse drops here.
    size_t date_size = strlen("YYYY-MM-DD");
    struct parsed_time time;
    if (type_is_date(to) && text.size > date_size && text.data[date_size] == ' ' &&
        parse_time(text, &time) && time.exists)
        text.size = date_size;
    return value_parse_text(column, text, PARSE_STRICT, err);
}

static int read_expression(struct chunk *chunk, struct error *err) {
    struct cursor *in = &chunk->in;
    struct column *column = chunk->block->columns[chunk->column];
    AUTO(arena) arena = {0};
    struct ast *node = NULL;
    size_t used = 0;
    TRY(parse_leading_expression(SLICE(in->at, cursor_left(in)), chunk->layout->options->parameters,
                                 &arena, &node, &used, err));
    in->at += used;
    const struct function_context alone = {.now_us = wall_clock_us()};
    const struct function_context *context = chunk->layout->options->context;
    const struct column *value = NULL;
    TRY(bind_constant(&(struct expr_builder){&arena, context ? context : &alone}, node, &value,
                      err));
    if (column_is_null(value, 0)) return chunk_put_null(chunk, chunk->column, err);
    if (type_is_temporal(column->type) && node->kind == AST_LITERAL &&
        value->type->kind == TYPE_STRING &&
        !parse_time(node->literal.string, &(struct parsed_time){0}))
        return parse_unusual_time(column, node->literal.string, PARSE_MALFORMED,
                                  chunk->layout->settings, err);
    return is_literal(node) ? push_literal(column, value, 0, err)
                            : push_cast(column, value, 0, err);
}

static int read_value(struct chunk *chunk, struct error *err) {
    struct cursor *in = &chunk->in;
    struct column *column = chunk->block->columns[chunk->column];
    skip_blanks(in);
    struct cursor start = *in;
    if (value_parse_literal(column, in, PARSE_STRICT, err) == 0 && ends_value(in)) return 0;
    column_truncate(column, chunk->block->rows);
    *in = start;
    struct slice word = scan_word(in);
    if (slice_is_nocase(word, "DEFAULT") && ends_value(in)) {
        chunk_omit(chunk, chunk->column);
        return 0;
    }
    *in = start;
    return read_expression(chunk, err);
}

static int read_values(struct chunk *chunk, struct error *err) {
    struct cursor *in = &chunk->in;
    size_t count = chunk->block->count;
    for (size_t i = 0; i < count; i++) {
        chunk->column = (ptrdiff_t)i;
        TRY(read_value(chunk, err));
        if (!ends_value(in)) return chunk_expected(chunk, "',' or ')'", err);
        chunk->column = -1;
        scan_char(in, ',');
        skip_blanks(in);
        bool closed = scan_char(in, ')');
        if (closed != (i + 1 == count))
            return FAIL(err, ERR_SYNTAX_ERROR, "Expected %zu values, found %s", count,
                        closed ? "fewer" : "more");
    }
    return 0;
}

static int read_row(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    struct cursor *in = &chunk->in;
    bool whole = skip_blanks(in);
    *outcome = ROW_NONE;
    if (!chunk->is_last && (!whole || cursor_left(in) == 1)) *outcome = ROW_CUT_SHORT;
    if (cursor_left(in) == 1 && *in->at == ',') *outcome = ROW_NONE;
    if (*outcome == ROW_CUT_SHORT || !cursor_left(in) || scan_char(in, ',')) return 0;
    if (scan_char(in, ';')) {
        chunk->closed = true;
        skip_blanks(in);
        return 0;
    }
    struct cursor row = *in;
    if (!scan_char(in, '(')) return chunk_expected(chunk, "'(' to begin a row", err);
    int code = read_values(chunk, err);
    *outcome = code && !chunk->is_last && !row_is_whole(row) ? ROW_CUT_SHORT : ROW_READ;
    return code;
}

static int infer(UNUSED struct layout *layout, struct chunk *chunk, struct guesser *guesser,
                 struct guess *row, struct error *err) {
    for (; guesser_wants_more(guesser) && guess_literal(guesser, row, &chunk->in, 0);
         guesser->rows++)
        scan_symbol(&chunk->in, ',');
    return guesser->rows ? 0 : chunk_expected(chunk, "a row of literals", err);
}

static const struct row_syntax syntax = {
    .read_row = read_row, .infer = infer, .seams = {"),(", "), (", "),\n"}};
REGISTER(format, values_input) = {.name = "Values", .syntax = &syntax};
