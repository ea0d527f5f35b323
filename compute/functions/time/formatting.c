// Times and quantities as text for people.
#include <math.h>
#include <stdlib.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/time_text.h"

struct shown_time {
    int64_t utc, day;
    unsigned second, microsecond;
    int32_t offset;
    struct civil_date date;
};

static bool print_pattern(struct slice pattern, const struct shown_time *time, struct buffer *out);

static bool print_field(char letter, const struct shown_time *time, struct buffer *out) {
    struct civil_date date = time->date;
    unsigned hour = time->second / 3600, weekday = weekday_of(time->day);
    int64_t thursday = time->day - weekday + 4;
    int32_t iso_year = civil_from_days(thursday).year, offset = abs(time->offset);
    switch (letter) {
    case 'Y': print_digits(date.year, 4, out); break;
    case 'y': print_digits(date.year % 100, 2, out); break;
    case 'C': print_digits(date.year / 100, 2, out); break;
    case 'G': print_digits(iso_year, 4, out); break;
    case 'V': print_digits((thursday - days_from_civil(iso_year, 1, 1)) / 7 + 1, 2, out); break;
    case 'Q': print_digits((date.month + 2) / 3, 1, out); break;
    case 'c':
    case 'm': print_digits(date.month, 2, out); break;
    case 'M': buffer_puts(out, month_name(date.month)); break;
    case 'b': buffer_append(out, month_name(date.month), 3); break;
    case 'd': print_digits(date.day, 2, out); break;
    case 'e': buffer_printf(out, "%u", date.day); break;
    case 'j': print_digits(time->day - days_from_civil(date.year, 1, 1) + 1, 3, out); break;
    case 'W': buffer_puts(out, weekday_name(weekday)); break;
    case 'a': buffer_append(out, weekday_name(weekday), 3); break;
    case 'u': print_digits(weekday, 1, out); break;
    case 'w': print_digits(weekday % 7, 1, out); break;
    case 'k':
    case 'H': print_digits(hour, 2, out); break;
    case 'h':
    case 'l':
    case 'I': print_digits((hour + 11) % 12 + 1, 2, out); break;
    case 'p': buffer_puts(out, hour < 12 ? "AM" : "PM"); break;
    case 'i': print_digits(time->second / 60 % 60, 2, out); break;
    case 's':
    case 'S': print_digits(time->second % 60, 2, out); break;
    case 'f': print_digits(time->microsecond, 6, out); break;
    case 'z':
        buffer_printf(out, "%c%02d%02d", time->offset < 0 ? '-' : '+', offset / 3600,
                      offset / 60 % 60);
        break;
    case 'n': buffer_put(out, '\n'); break;
    case 't': buffer_put(out, '\t'); break;
    case '%': buffer_put(out, '%'); break;
    default:
        return time_shorthand(letter) && print_pattern(slice_of(time_shorthand(letter)), time, out);
    }
    return true;
}

static bool print_pattern(struct slice pattern, const struct shown_time *time, struct buffer *out) {
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] != '%')
            buffer_put(out, pattern.data[i]);
        else if (++i == pattern.size || !print_field(pattern.data[i], time, out))
            return false;
    return true;
}

struct time_format {
    const struct time_zone *zone;
    const char *pattern; // NULL if it is the second argument
};

// The variant is the position of the time.
static int format_time_row(struct invocation *in, size_t row, struct column *out,
                           struct error *err) {
    int64_t ticks = arg_int(in, in->variant, row, 0);
    struct shown_time time = {.utc = floor_divide(ticks, 1000000),
                              .microsecond = floor_modulo(ticks, 1000000)};
    time.offset = time_zone_offset(((const struct time_format *)in->state)->zone, time.utc);
    time.day = floor_divide(time.utc + time.offset, SECONDS_PER_DAY);
    time.second = floor_modulo(time.utc + time.offset, SECONDS_PER_DAY);
    time.date = civil_from_days(time.day);
    const struct time_format *format = in->state;
    struct slice pattern = format->pattern ? slice_of(format->pattern) : arg_string(in, 1, row);
    if (!print_pattern(pattern, &time, &out->data))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Write %% for a per cent sign.",
                         "Function %s does not know a field of the pattern %s", invoked_name(in),
                         excerpt_of(pattern).text);
    // dateName writes no zeros in front.
    for (char *first = out->data.data + column_offsets(out)[out->rows],
              *end = out->data.data + out->data.size;
         in->variant && *first == '0' && end - first > 1; out->data.size--)
        memmove(first, first + 1, --end - first);
    column_end_row(out);
    return 0;
}

static int bind_format_time(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 2, &zone, err));
    if (!zone) zone = binding->types[binding->variant]->zone;
    struct time_format format = {time_zone_or_server(zone), binding->call.function->data};
    binding->call.state = arena_copy(binding->arena, &format, sizeof format);
    binding->result = type_of(TYPE_STRING);
    binding->each_row = format_time_row;
    return bind_as(binding, binding->variant, type_datetime64(6, zone), err);
}

static int bind_from_unix_time(struct binding *binding, struct error *err) {
    if (!type_holds_number(binding->types[0])) return bind_refuse(binding, 0, "a number", err);
    if (binding->count > 1) return bind_format_time(binding, err);
    binding->result = type_of(TYPE_DATETIME);
    binding->execute = execute_identity;
    return bind_as(binding, 0, binding->result, err);
}

static int bind_date_name(struct binding *binding, struct error *err) {
    static const char *const parts[][2] = {
        {"year", "%Y"}, {"quarter", "%Q"}, {"month", "%M"}, {"week", "%V"},   {"dayofyear", "%j"},
        {"day", "%d"},  {"weekday", "%W"}, {"hour", "%H"},  {"minute", "%i"}, {"second", "%S"}};
    struct slice name = column_get_string(binding->constants[0], 0);
    TRY(bind_format_time(binding, err));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (slice_is_nocase(name, parts[i][0]))
            return ((struct time_format *)binding->call.state)->pattern = parts[i][1], 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "Function dateName does not know the part %s",
                excerpt_of(name).text);
}

FUNCTION(dateName, "St|S", .traits = TRAIT_ANY_CASE, .variant = 1, .bind = bind_date_name);
FUNCTION(formatDateTime, "ts|S", .aliases = "DATE_FORMAT", .bind = bind_format_time);
FUNCTION(monthName, "t", .data = "%M", .bind = bind_format_time);
FUNCTION(fromUnixTimestamp, "x|sS", .aliases = "FROM_UNIXTIME", .bind = bind_from_unix_time);

struct units {
    double step;
    const char *names[10];
};

static int readable_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    const struct units *units = in->binding->call.function->data;
    double value = column_get_float(in->arguments[0], row);
    size_t unit = 0;
    for (; fabs(value) >= units->step && units->names[unit + 1]; unit++) value /= units->step;
    // Ties go up, where printf would make them even.
    buffer_printf(&out->data, "%.2f%s", nextafter(value, value * 2), units->names[unit]);
    column_end_row(out);
    return 0;
}

#define READABLE(id, aliases_, step, ...)                                                          \
    FUNCTION(id, "n", .aliases = aliases_, .returns = "String",                                    \
             .data = &(const struct units){step, {__VA_ARGS__}}, .each_row = readable_row)
READABLE(formatReadableSize, "FORMAT_BYTES", 1024, " B", " KiB", " MiB", " GiB", " TiB", " PiB",
         " EiB", " ZiB", " YiB");
READABLE(formatReadableDecimalSize, NULL, 1000, " B", " KB", " MB", " GB", " TB", " PB", " EB",
         " ZB", " YB");
READABLE(formatReadableQuantity, NULL, 1000, "", " thousand", " million", " billion", " trillion",
         " quadrillion");

static int time_delta_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"year", 365 * 86400.0}, {"month", 30.5 * 86400}, {"day", 86400},
                 {"hour", 3600},          {"minute", 60},          {"second", 1}};
    double value = column_get_float(in->arguments[0], row), rest = floor(fabs(value));
    struct buffer *text = &out->data;
    if (value < 0) buffer_put(text, '-');
    size_t start = text->size;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double count = floor(rest / units[i].seconds);
        rest = fmod(rest, units[i].seconds);
        if (count == 0 && (i + 1 < COUNT_OF(units) || text->size > start)) continue;
        if (text->size > start) buffer_puts(text, rest > 0 ? ", " : " and ");
        buffer_printf(text, "%.0f %s%s", count, units[i].name, count == 1 ? "" : "s");
    }
    column_end_row(out);
    return 0;
}

FUNCTION(formatReadableTimeDelta, "n", .returns = "String", .each_row = time_delta_row);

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
