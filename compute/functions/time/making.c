// Dates and times from their fields: as numbers, or as text in a given pattern.
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/escape.h"
#include "compute/types/time_text.h"

struct fields {
    int64_t year, month, day, hour, minute, second;
};

// Pushes the default if the type cannot hold it.
static bool push_fields(struct column *out, struct fields at, const struct time_zone *zone) {
    bool valid = at.year >= 1900 && at.year <= 2299 && at.month >= 1 && at.month <= 12 &&
                 at.day >= 1 && at.day <= 31;
    int64_t value = valid ? days_from_civil(at.year, at.month, at.day) : 0;
    if (!type_is_date(out->type))
        value = time_zone_to_utc(zone, value * SECONDS_PER_DAY + at.hour * 3600 + at.minute * 60 +
                                           at.second);
    valid &= out->type->kind == TYPE_DATE32 || !(value >> 8 * out->type->width);
    if (valid)
        column_push_int(out, value);
    else
        column_push_default(out);
    return valid;
}

static int make_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    int64_t field[6];
    for (size_t i = 0; i < COUNT_OF(field); i++) field[i] = (int32_t)arg_int(in, i, row, 0);
    push_fields(out, (struct fields){field[0], field[1], field[2], field[3], field[4], field[5]},
                time_zone_or_server(out->type->zone));
    return 0;
}

// The variant is the position of the optional zone.
static int bind_zoned(struct binding *binding, struct error *err) {
    const struct time_zone *zone = NULL;
    TRY(bind_zone(binding, binding->variant, &zone, err));
    binding->result =
        binding->result->nullable ? type_nullable(type_datetime(zone)) : type_datetime(zone);
    return 0;
}

#define MAKER(id, signature_, type, zone_position, each_row_)                                      \
    FUNCTION(id, signature_, .returns = type, .traits = TRAIT_ANY_CASE, .variant = zone_position,  \
             .bind = (zone_position) ? bind_zoned : NULL, .each_row = each_row_)
MAKER(makeDate, "iii", "Date", 0, make_row);
MAKER(makeDate32, "iii", "Date32", 0, make_row);
MAKER(makeDateTime, "iiiiii|S", "DateTime", 6, make_row);

static int digits_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    int64_t digits = arg_int(in, 0, row, 0), time = type_is_date(out->type) ? 0 : digits % 1000000;
    int64_t date = type_is_date(out->type) ? digits : digits / 1000000;
    push_fields(out,
                (struct fields){date / 10000, date / 100 % 100, date % 100, time / 10000,
                                time / 100 % 100, time % 100},
                time_zone_or_server(out->type->zone));
    return 0;
}

MAKER(YYYYMMDDToDate, "i", "Date", 0, digits_row);
MAKER(YYYYMMDDToDate32, "i", "Date32", 0, digits_row);
MAKER(YYYYMMDDhhmmssToDateTime, "i|S", "DateTime", 1, digits_row);

struct reading {
    struct cursor in;
    struct fields fields;
    int64_t half_day, offset;
    bool has_half_day, has_offset;
};

static int64_t read_number(struct cursor *in, size_t least_digits, size_t most_digits,
                           int64_t highest) {
    int64_t value = scan_time_field(in, least_digits, most_digits);
    in->failed |= value > highest;
    return value;
}

static int64_t read_name(struct cursor *in, const char *(*name_of)(unsigned), unsigned count) {
    unsigned number = scan_time_name(in, name_of, count);
    in->failed |= !number;
    return number;
}

static void read_offset(struct reading *reading) {
    struct cursor *in = &reading->in;
    int sign = scan_char(in, '-') ? -1 : scan_char(in, '+');
    int64_t hours = read_number(in, 2, 2, 23);
    reading->offset = sign * (hours * 3600 + read_number(in, 2, 2, 59) * 60);
    reading->has_offset = true;
    in->failed |= !sign;
}

static bool read_pattern(struct reading *reading, struct slice pattern);

// False if the letter is unknown.
static bool read_field(struct reading *reading, char letter) {
    struct cursor *in = &reading->in;
    struct fields *at = &reading->fields;
    switch (letter) {
    case 'Y': at->year = read_number(in, 4, 4, 9999); break;
    case 'y': at->year = 1970 + (read_number(in, 2, 2, 99) + 30) % 100; break;
    case 'c':
    case 'm': at->month = read_number(in, letter == 'c' ? 1 : 2, 2, 12); break;
    case 'b':
    case 'M': at->month = read_name(in, month_name, 12); break;
    case 'a':
    case 'W': read_name(in, weekday_name, 7); break;
    case 'd': at->day = read_number(in, 2, 2, 31); break;
    case 'e': scan_char(in, ' '), at->day = read_number(in, 1, 2, 31); break;
    case 'k':
    case 'H': at->hour = read_number(in, 2, 2, 23); break;
    case 'h':
    case 'l':
    case 'I': at->hour = read_number(in, 2, 2, 12), reading->has_half_day = true; break;
    case 'i': at->minute = read_number(in, 2, 2, 59); break;
    case 's':
    case 'S': at->second = read_number(in, 2, 2, 59); break;
    case 'f': read_number(in, 6, 6, 999999); break;
    case 'z': read_offset(reading); break;
    case 'p': {
        struct slice word = cursor_bytes(in, 2);
        reading->half_day = slice_is_nocase(word, "PM");
        in->failed |= !reading->half_day && !slice_is_nocase(word, "AM");
        break;
    }
    case '%': in->failed |= !scan_char(in, '%'); break;
    default:
        return time_shorthand(letter) && read_pattern(reading, slice_of(time_shorthand(letter)));
    }
    return true;
}

static bool read_pattern(struct reading *reading, struct slice pattern) {
    for (size_t i = 0; i < pattern.size; i++)
        if (pattern.data[i] != '%')
            reading->in.failed |= !scan_char(&reading->in, pattern.data[i]);
        else if (++i == pattern.size || !read_field(reading, pattern.data[i]))
            return false;
    return true;
}

static int parse_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row),
                 pattern = in->count > 1 ? arg_string(in, 1, row) : slice_of("%F %T");
    struct reading reading = {cursor_of(text), {2000, 1, 1}};
    if (!read_pattern(&reading, pattern))
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Function %s does not know a field of the pattern %s",
                    invoked_name(in), excerpt_of(pattern).text);
    struct fields at = reading.fields;
    if (reading.has_half_day) at.hour = at.hour % 12 + 12 * reading.half_day;
    at.second -= reading.offset;
    if (reading.in.failed || cursor_left(&reading.in) ||
        at.day > days_in_month((int32_t)at.year, at.month))
        at.day = 0;
    if (push_fields(out, at,
                    reading.has_offset ? time_zone_utc() : time_zone_or_server(out->type->zone)) ||
        strstr(invoked_name(in), "Or"))
        return 0;
    return FAIL(err, ERR_CANNOT_PARSE_DATETIME, "Cannot parse %s as a time in the pattern %s",
                excerpt_of(text).text, excerpt_of(pattern).text);
}

#define PARSER(id, aliases_, type)                                                                 \
    FUNCTION(id, "s|sS", .aliases = aliases_, .returns = type, .flags = FUNCTION_MAY_FAIL,         \
             .variant = 2, .bind = bind_zoned, .each_row = parse_row)
PARSER(parseDateTime, "TO_UNIXTIME", "DateTime");
PARSER(parseDateTimeOrZero, NULL, "DateTime");
PARSER(parseDateTimeOrNull, "str_to_date", "Nullable(DateTime)");
