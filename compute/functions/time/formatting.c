// Times as text, in a pattern of MySQL's or of Joda-Time's syntax.
#include <stdlib.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/time/joda.h"
#include "compute/types/time_text.h"

struct shown_time {
    int64_t utc, day;
    unsigned second, microsecond;
    int32_t offset;
    struct civil_date date;
    const struct time_zone *zone;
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
    case 'g': print_digits(iso_year % 100, 2, out); break;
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

static void drop_zeros(struct buffer *out, size_t start, size_t least_digits) {
    for (; out->size - start > least_digits && out->data[start] == '0'; out->size--)
        memmove(out->data + start, out->data + start + 1, out->size - start - 1);
}

static bool print_joda_field(struct joda_piece piece, const struct shown_time *time,
                             struct buffer *out) {
    // Joda-Time's letters for numbers, and MySQL's for the same.
    static const char numbers[] = "CYyxweDMdhHms", fields[] = "CYYGVujmdIHiS";
    size_t start = out->size, hour = time->second / 3600;
    const char *number = strchr(numbers, piece.letter);
    if (piece.letter == 'M' && piece.count > 2)
        return print_field(piece.count > 3 ? 'M' : 'b', time, out);
    if (piece.letter == 'y' && piece.count == 2) return print_field('y', time, out);
    switch (piece.letter) {
    case 'E': return print_field(piece.count > 3 ? 'W' : 'a', time, out);
    case 'a': return print_field('p', time, out);
    case 'Z': return print_field('z', time, out);
    case 'G': return buffer_puts(out, piece.count > 3 ? "Anno Domini" : "AD"), true;
    case 'z': return buffer_puts(out, time->zone->name), true;
    case 'S':
        print_field('f', time, out);
        while (out->size < start + piece.count) buffer_put(out, '0');
        return out->size = start + piece.count, true;
    }
    for (size_t i = 0; i < piece.count; i++) buffer_put(out, '0');
    if (number)
        print_field(fields[number - numbers], time, out);
    else
        print_uint(piece.letter == 'K' ? hour % 12 : (hour + 23) % 24 + 1, out);
    drop_zeros(out, start, piece.count);
    return number || is_one_of(piece.letter, "Kk");
}

static bool print_joda(struct slice text, const struct shown_time *time, struct buffer *out) {
    struct joda_pattern pattern = {cursor_of(text)};
    for (struct joda_piece piece; joda_next(&pattern, &piece);)
        if (!piece.count)
            buffer_put(out, piece.letter);
        else if (!print_joda_field(piece, time, out))
            return false;
    return true;
}

enum { NAMED_PART = 1, JODA = 2 }; // with the first, the time is the second argument

struct time_format {
    const struct time_zone *zone;
    const char *pattern; // NULL if it is the second argument
};

static int format_time_row(struct invocation *in, size_t row, struct column *out,
                           struct error *err) {
    int64_t ticks = arg_int(in, in->variant & NAMED_PART, row, 0);
    struct shown_time time = {.utc = floor_divide(ticks, 1000000),
                              .microsecond = floor_modulo(ticks, 1000000)};
    const struct time_format *format = in->state;
    time.zone = format->zone;
    time.offset = time_zone_offset(time.zone, time.utc);
    time.day = floor_divide(time.utc + time.offset, SECONDS_PER_DAY);
    time.second = floor_modulo(time.utc + time.offset, SECONDS_PER_DAY);
    time.date = civil_from_days(time.day);
    struct slice pattern = format->pattern ? slice_of(format->pattern) : arg_string(in, 1, row);
    if (!(in->variant & JODA ? print_joda : print_pattern)(pattern, &time, &out->data))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Write %% for a per cent sign.",
                         "Function %s does not know a field of the pattern %s", invoked_name(in),
                         excerpt_of(pattern).text);
    if (in->variant & NAMED_PART) drop_zeros(&out->data, column_offsets(out)[out->rows], 1);
    column_end_row(out);
    return 0;
}

static int bind_format_time(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, 2, &zone, err));
    if (!zone) zone = binding->types[binding->variant & NAMED_PART]->zone;
    struct time_format format = {time_zone_or_server(zone), binding->call.function->data};
    binding->call.state = arena_copy(binding->arena, &format, sizeof format);
    binding->result = type_of(TYPE_STRING);
    binding->each_row = format_time_row;
    return bind_as(binding, binding->variant & NAMED_PART, type_datetime64(6, zone), err);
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

FUNCTION(dateName, "St|S", .traits = TRAIT_ANY_CASE, .variant = NAMED_PART, .bind = bind_date_name);
FUNCTION(formatDateTime, "ts|S", .aliases = "DATE_FORMAT", .bind = bind_format_time);
FUNCTION(monthName, "t", .data = "%M", .bind = bind_format_time);
FUNCTION(fromUnixTimestamp, "x|sS", .aliases = "FROM_UNIXTIME", .bind = bind_from_unix_time);
FUNCTION(formatDateTimeInJodaSyntax, "ts|S", .variant = JODA, .bind = bind_format_time);
FUNCTION(fromUnixTimestampInJodaSyntax, "x|sS", .variant = JODA, .bind = bind_from_unix_time);
