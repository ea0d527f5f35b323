#include "compute/formats/dates.h"

#include "compute/types/escape.h"
#include "compute/types/time_text.h"

// 03/04/2024, 3-4-2024 or 03.04.2024, and whatever follows. `out` stays empty for any other text.
static int rewrite_year_last(struct slice text, const char *mode, struct buffer *out,
                             struct error *err) {
    struct cursor in = cursor_of(text);
    int64_t day = scan_time_field(&in, 1, 2);
    char separator = (char)cursor_u8(&in);
    int64_t month = scan_time_field(&in, 1, 2);
    in.failed |= !is_one_of(separator, "/-.") || !scan_char(&in, separator);
    int64_t year = scan_time_field(&in, 4, 4);
    if (in.failed) return 0;
    bool is_open = !text_starts_with(mode, "best_effort");
    if (is_open && separator != '.' && day != month && day <= 12 && month <= 12)
        return FAIL_HINT(err, ERR_CANNOT_PARSE_DATETIME,
                         "Set date_time_input_format = 'best_effort' if the day comes first, or "
                         "'best_effort_us' if the month does.",
                         "The date %s is ambiguous", excerpt_of(text).text);
    if (is_open ? month > 12 : text_equal(mode, "best_effort_us")) SWAP(day, month);
    if (month > 12)
        return FAIL_HINT(
            err, ERR_CANNOT_PARSE_DATETIME,
            "Under 'best_effort' the day comes first, and under 'best_effort_us' the month.",
            "The date %s has no month %ld under date_time_input_format = '%s'",
            excerpt_of(text).text, month, mode);
    buffer_printf(out, "%04ld-%02ld-%02ld%.*s", year, month, day, (int)cursor_left(&in), in.at);
    return 0;
}

// Wed Jul  3 14:05:09 [UTC] 2024, as date(1) and ctime print it.
static void rewrite_time_before_year(struct slice text, struct buffer *out) {
    const char *colon = memchr(text.data, ':', text.size), *end = text.data + text.size;
    const char *year = memrchr(text.data, ' ', text.size);
    const char *time = colon ? memrchr(text.data, ' ', colon - text.data) : NULL;
    if (!time || year < colon || end - year != 5 || !is_digit(year[1])) return;
    buffer_printf(out, "%.*s%.5s%.*s", (int)(time - text.data), text.data, year, (int)(year - time),
                  time);
}

// What stands between the date and the time, as in 03/Jul/2024:14:05 or "3 Jul 2024, 14:05"; and a
// comma before a fraction.
static void tidy_punctuation(struct buffer *text) {
    size_t kept = 0, digits = 0;
    bool in_time = false;
    for (size_t i = 0; i < text->size; i++) {
        char c = text->data[i];
        if (!in_time && digits == 4 && c == ':') c = ' ';
        in_time |= c == ':';
        if (c == ',') c = in_time && i + 1 < text->size && is_digit(text->data[i + 1]) ? '.' : ' ';
        digits = is_digit(c) ? digits + 1 : 0;
        if (c != ' ' || (kept && text->data[kept - 1] != ' ')) text->data[kept++] = c;
    }
    text->size = kept;
}

int parse_unusual_time(struct column *column, struct slice text, enum parse_result result,
                       const struct format_settings *settings, struct error *err) {
    enum { LONGEST_TIME = 64 };
    AUTO(buffer) usual = {0};
    if (result == PARSE_MALFORMED && text.size && text.size <= LONGEST_TIME) {
        TRY(rewrite_year_last(text, settings->date_time_input_format, &usual, err));
        if (!usual.size) rewrite_time_before_year(text, &usual);
        if (!usual.size) buffer_append(&usual, text.data, text.size);
        tidy_punctuation(&usual);
        result = value_parser(column->type)(column, buffer_slice(&usual), PARSE_STRICT);
    }
    return result == PARSE_OK ? 0 : value_parse_error(column->type, text, result, err);
}

static bool is_time(const struct type *type) {
    return type->kind == TYPE_DATETIME || type->kind == TYPE_DATETIME64;
}

static const struct type *restyled_type(const struct type *type) {
    if (is_time(type))
        return type->nullable ? type_nullable(type_of(TYPE_STRING)) : type_of(TYPE_STRING);
    if (!type_is_nested(type)) return type;
    AUTO_VECTOR(const struct type *) children = {0};
    bool differs = false;
    for (size_t i = 0; i < type->child_count; i++) {
        VECTOR_PUSH(&children, restyled_type(type->children[i]));
        differs |= children.items[i] != type->children[i];
    }
    if (!differs) return type;
    if (type->is_map)
        return type_map(children.items[0]->children[0], children.items[0]->children[1]);
    if (type->kind == TYPE_ARRAY) return type_array(children.items[0]);
    return type->child_names ? type_named_tuple(children.items, type->child_names, children.count)
                             : type_tuple(children.items, children.count);
}

static void print_time(const struct column *column, size_t row, bool as_iso, struct buffer *out) {
    int64_t ticks = column_get_int(column, row), per_second = power_of_ten(column->type->scale);
    if (as_iso) {
        print_local_time(floor_divide(ticks, per_second), out);
        out->data[out->size - strlen(" 00:00:00")] = 'T';
    } else {
        if (ticks < 0) buffer_put(out, '-'), ticks = -ticks;
        print_uint((uint64_t)ticks / per_second, out);
    }
    if (per_second > 1)
        buffer_put(out, '.'),
            print_digits(floor_modulo(ticks, per_second), column->type->scale, out);
    if (as_iso) buffer_put(out, 'Z');
}

static void push_restyled(struct column *to, const struct column *from, size_t row, bool as_iso) {
    from = column_resolve(from, &row);
    if (to->type == from->type) return column_push_row(to, from, row);
    if (column_is_null(from, row)) return column_push_default(to);
    if (is_time(from->type)) return print_time(from, row, as_iso, &to->data), column_end_row(to);
    bool is_array = from->type->kind == TYPE_ARRAY;
    size_t first = is_array ? column_offsets(from)[row] : row;
    size_t end = is_array ? column_offsets(from)[row + 1] : row + 1;
    for (size_t child = 0; child < from->type->child_count; child++)
        for (size_t i = first; i < end; i++)
            push_restyled(to->children[child], from->children[child], i, as_iso);
    column_push_nested(to);
}

int block_restyle_times(const struct block *block, const struct format_settings *settings,
                        struct block **out, struct error *err) {
    bool as_iso = text_equal(settings->date_time_output_format, "iso");
    *out = block_share(block);
    for (size_t i = 0; i < block->count; i++) {
        const struct type *type = restyled_type(block->columns[i]->type);
        if (type == block->columns[i]->type) continue;
        column_unref((*out)->columns[i]);
        (*out)->columns[i] = column_empty(type);
        for (size_t row = 0; row < block->rows; row++)
            push_restyled((*out)->columns[i], block->columns[i], row, as_iso);
        TRY(tracker_check(err));
    }
    return 0;
}
