// Sizes, quantities and durations as text for people, and back.
#include <math.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/escape.h"

struct units {
    double step;
    const char *names[23];
};

static const struct units binary_sizes = {
    1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", " ZiB", " YiB"}};
static const struct units decimal_sizes = {
    1000, {" B", " KB", " MB", " GB", " TB", " PB", " EB", " ZB", " YB"}};
static const struct units quantities = {1000,
                                        {"",
                                         " thousand",
                                         " million",
                                         " billion",
                                         " trillion",
                                         " quadrillion",
                                         " quintillion",
                                         " sextillion",
                                         " septillion",
                                         " octillion",
                                         " nonillion",
                                         " decillion",
                                         " undecillion",
                                         " duodecillion",
                                         " tredecillion",
                                         " quattuordecillion",
                                         " quindecillion",
                                         " sexdecillion",
                                         " septendecillion",
                                         " octodecillion",
                                         " novemdecillion",
                                         " vigintillion"}};

static int readable_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    const struct units *units = in->binding->call.function->data;
    double value = column_get_float(in->arguments[0], row);
    size_t unit = 0;
    for (; fabs(value) >= units->step && units->names[unit + 1]; unit++) value /= units->step;
    print_fixed(value, 2, &out->data);
    column_push_string(out, slice_of(units->names[unit]));
    return 0;
}

FUNCTION(formatReadableSize, "n", .aliases = "FORMAT_BYTES", .returns = "String",
         .data = &binary_sizes, .each_row = readable_row);
FUNCTION(formatReadableDecimalSize, "n", .returns = "String", .data = &decimal_sizes,
         .each_row = readable_row);
FUNCTION(formatReadableQuantity, "n", .returns = "String", .data = &quantities,
         .each_row = readable_row);

// Takes a number and the letters after it. NaN if there is no number.
static double scan_amount(struct cursor *in, struct slice *unit) {
    scan_spaces(in);
    const char *start = in->at;
    scan_char(in, '+');
    while (cursor_left(in) &&
           (is_digit(*in->at) || *in->at == '.' ||
            (cursor_left(in) > 1 && (*in->at | 0x20) == 'e' && is_digit(in->at[1]))))
        in->at++;
    double amount = NAN;
    if (parse_float64(SLICE(start, in->at - start), &amount) != PARSE_OK) return NAN;
    scan_spaces(in);
    for (start = in->at; cursor_left(in) && (is_letter(*in->at) || *in->at & 0x80);) in->at++;
    *unit = SLICE(start, in->at - start);
    return amount;
}

static double size_of_unit(struct slice name) {
    for (size_t i = 0; binary_sizes.names[i]; i++) {
        if (slice_is_nocase(name, binary_sizes.names[i] + 1))
            return pow(binary_sizes.step, (double)i);
        if (slice_is_nocase(name, decimal_sizes.names[i] + 1))
            return pow(decimal_sizes.step, (double)i);
    }
    return NAN;
}

static int parse_size_row(struct invocation *in, size_t row, struct column *out,
                          struct error *err) {
    struct cursor text = cursor_of(arg_string(in, 0, row));
    struct slice unit = {0};
    double amount = scan_amount(&text, &unit), size = ceil(amount * size_of_unit(unit));
    if (size < 0x1p64 && !cursor_left(&text)) return column_push_uint(out, (uint64_t)size), 0;
    if (in->variant) return column_push_default(out), 0;
    return FAIL(err, ERR_CANNOT_PARSE_TEXT, "Expected a size such as 1.5 MiB, found %s",
                excerpt_of(arg_string(in, 0, row)).text);
}

FUNCTION(parseReadableSize, "s", .returns = "UInt64", .flags = FUNCTION_MAY_FAIL,
         .each_row = parse_size_row);
FUNCTION(parseReadableSizeOrZero, "s", .returns = "UInt64", .variant = true,
         .each_row = parse_size_row);
FUNCTION(parseReadableSizeOrNull, "s", .returns = "Nullable(UInt64)", .variant = true,
         .each_row = parse_size_row);

static const struct {
    const char *name, *short_names;
    double seconds;
} spans[] = {{"year", "y,yr", 365 * 86400.0},
             {"month", "mo", 30.5 * 86400},
             {"day", "d", 86400},
             {"hour", "h,hr", 3600},
             {"minute", "m,min", 60},
             {"second", "s,sec", 1},
             {"millisecond", "ms,msec", 1e-3},
             {"microsecond", "us,μs,µs,usec", 1e-6},
             {"nanosecond", "ns,nsec", 1e-9},
             {"week", "w", 7 * 86400}};
enum { SECONDS = 5, WEEKS = 9 }; // positions there; weeks are read, but never written

// Its position, or -1.
static int find_span(struct slice name) {
    for (int i = 0; i < (int)COUNT_OF(spans); i++) {
        if (slice_is(SLICE(name.data, name.size - (name.size && name.data[name.size - 1] == 's')),
                     spans[i].name))
            return i;
        for (struct slice rest = slice_of(spans[i].short_names); rest.size;)
            if (slice_equal(slice_split(&rest, ','), name)) return i;
    }
    return -1;
}

static void print_duration(double seconds, int largest, int smallest, struct buffer *out) {
    double counts[WEEKS] = {0}, whole = floor(seconds),
           nanoseconds = round((seconds - whole) * 1e9);
    int last = smallest;
    for (int i = largest; i <= smallest; i++) {
        double *rest = i > SECONDS ? &nanoseconds : &whole,
               size = i > SECONDS ? round(spans[i].seconds * 1e9) : spans[i].seconds;
        if (i == largest && i > SECONDS) nanoseconds += whole * 1e9;
        counts[i] = floor(*rest / size);
        *rest = fmod(*rest, size);
        if (counts[i] > 0) last = i;
    }
    for (int i = largest, written = 0; i <= last; i++) {
        if (counts[i] == 0 && i != last && (written || i != SECONDS)) continue;
        if (written++) buffer_puts(out, i == last ? " and " : ", ");
        buffer_printf(out, "%.0f %s%s", counts[i], spans[i].name, counts[i] == 1 ? "" : "s");
    }
}

static int duration_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    int largest =
        in->count > 1 && arg_string(in, 1, row).size ? find_span(arg_string(in, 1, row)) : 0;
    int smallest = in->count > 2 ? find_span(arg_string(in, 2, row)) : MAX(largest, (int)SECONDS);
    if (largest < 0 || smallest < largest || smallest == WEEKS)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The units of %s go from 'years' to 'nanoseconds', the larger one first",
                    invoked_name(in));
    double seconds = arg_float(in, 0, row, 0);
    if (isfinite(seconds) && seconds < 0) buffer_put(&out->data, '-');
    if (isfinite(seconds))
        print_duration(fabs(seconds), largest, smallest, &out->data);
    else
        print_float64(seconds, &out->data);
    column_end_row(out);
    return 0;
}

static int parse_duration_row(struct invocation *in, size_t row, struct column *out,
                              struct error *err) {
    struct cursor text = cursor_of(arg_string(in, 0, row));
    double seconds = 0;
    do {
        struct slice unit = {0};
        double amount = scan_amount(&text, &unit);
        if (find_span(unit) < 0)
            return FAIL(err, ERR_BAD_ARGUMENTS, "Expected a duration such as 1h 30m, found %s",
                        excerpt_of(arg_string(in, 0, row)).text);
        seconds += amount * spans[find_span(unit)].seconds;
        while (cursor_left(&text) && is_one_of(*text.at, " ,;:+-")) text.at++;
        if (cursor_left(&text) > 3 && !memcmp(text.at, "and", 3)) text.at += 3;
    } while (cursor_left(&text));
    column_push_float(out, seconds);
    return 0;
}

FUNCTION(formatReadableTimeDelta, "f|SS", .returns = "String", .flags = FUNCTION_MAY_FAIL,
         .each_row = duration_row);
FUNCTION(parseTimeDelta, "s", .returns = "Float64", .flags = FUNCTION_MAY_FAIL,
         .each_row = parse_duration_row);

enum { WIDEST_BAR = 1000 };

static int bar_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    double value = column_get_float(in->arguments[0], row);
    double low = column_get_float(in->arguments[1], row),
           high = column_get_float(in->arguments[2], row);
    double width = in->count > 3 ? column_get_float(in->arguments[3], row) : 80;
    if (!(width >= 1 && width <= WIDEST_BAR))
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A bar is 1 to %d wide", WIDEST_BAR);
    size_t size = (size_t)(fmin(fmax((value - low) / (high - low), 0), 1) * width * 8);
    for (size_t i = 0; i < size / 8; i++) buffer_puts(&out->data, "█");
    buffer_puts(&out->data, eighths[size % 8]);
    column_end_row(out);
    return 0;
}

FUNCTION(bar, "nnn|n", .returns = "String", .each_row = bar_row);
