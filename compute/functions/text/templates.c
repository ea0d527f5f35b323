// Values set into a pattern: format and printf.
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/escape.h"

// {} takes the next argument, {0} the first, and {{ and }} are braces.
static int format_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice rest = arg_string(in, 0, row);
    for (uint64_t next = 0; rest.size;) {
        char c = rest.data[0];
        bool doubled = (c == '{' || c == '}') && rest.size > 1 && rest.data[1] == c;
        rest = SLICE(rest.data + 1 + doubled, rest.size - 1 - doubled);
        if (c != '{' || doubled) {
            buffer_put(&out->data, c);
            continue;
        }
        bool closed = memchr(rest.data, '}', rest.size);
        struct slice number = slice_split(&rest, '}');
        uint64_t index = next++;
        if (!closed || (number.size && !slice_to_u64(number, &index)) || index >= in->count - 1)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The braces of the pattern %s name no argument",
                        excerpt_of(arg_string(in, 0, row)).text);
        value_print_text(in->arguments[index + 1], row, &out->data);
        TRY(tracker_check(err));
    }
    column_end_row(out);
    return 0;
}

FUNCTION(format, "S|x*", .returns = "String", .traits = TRAIT_ANY_CASE, .flags = FUNCTION_MAY_FAIL,
         .each_row = format_row);

enum { MOST_WIDTH_DIGITS = 4 };

// Takes the flags, the width and the precision that follow a %.
static struct slice scan_options(struct cursor *in) {
    const char *start = in->at;
    while (cursor_left(in) && in->at - start < 5 && is_one_of(*in->at, "-+ #0")) in->at++;
    for (int part = 0; part < 2 && (!part || scan_char(in, '.')); part++)
        for (int i = 0; i < MOST_WIDTH_DIGITS && cursor_left(in) && is_digit(*in->at); i++)
            in->at++;
    struct slice options = SLICE(start, in->at - start);
    while (cursor_left(in) && is_one_of(*in->at, "hlz")) in->at++;
    return options;
}

// The C library's pattern is put together here, from checked parts.
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static bool print_conversion(struct slice options, char letter, const struct column *column,
                             size_t row, struct buffer *scratch, struct buffer *out) {
    const struct type *type = column->type;
    bool is_whole = is_one_of(letter, "diuoxX");
    if (is_one_of(letter, "di") && !type_is_signed(type)) letter = 'u';
    AUTO_FREE char *pattern =
        mem_printf("%%%.*s%s%c", SLICE_ARGS(options), is_whole ? "l" : "", letter);
    if (is_whole && type_is_integer(type)) {
        buffer_printf(out, pattern, column_get_uint(column, row));
    } else if (letter == 'c' && type_is_integer(type)) {
        buffer_put(out, (char)column_get_uint(column, row));
    } else if (is_one_of(letter, "eEfFgGaA") && type_is_number(type)) {
        buffer_printf(out, pattern, column_get_float(column, row));
    } else if (letter == 's') {
        scratch->size = 0;
        value_print_text(column, row, scratch);
        buffer_printf(out, pattern, buffer_text(scratch));
    } else {
        return false;
    }
    return true;
}

static int printf_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct cursor pattern = cursor_of(arg_string(in, 0, row));
    for (size_t next = 1; cursor_left(&pattern);) {
        char c = *pattern.at++;
        if (c != '%' || scan_char(&pattern, '%')) {
            buffer_put(&out->data, c);
            continue;
        }
        struct slice options = scan_options(&pattern);
        if (next == in->count ||
            !print_conversion(options, (char)cursor_u8(&pattern), in->arguments[next], row,
                              &in->scratch, &out->data))
            return FAIL(err, ERR_BAD_ARGUMENTS,
                        "Conversion %zu of the pattern %s has no argument that fits it", next,
                        excerpt_of(arg_string(in, 0, row)).text);
        next++;
        TRY(tracker_check(err));
    }
    column_end_row(out);
    return 0;
}

FUNCTION(printf, "s|x*", .returns = "String", .flags = FUNCTION_MAY_FAIL, .each_row = printf_row);
