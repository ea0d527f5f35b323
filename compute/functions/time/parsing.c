// Times from text: in a pattern of MySQL's or of Joda-Time's syntax, or in any usual form.
#include "compute/column/cast.h"
#include "compute/column/text.h"
#include "compute/functions/time/joda.h"
#include "compute/functions/time/making.h"
#include "compute/types/escape.h"
#include "compute/types/time_text.h"

// A variant is the `enum cast_mode`, and these.
enum { MODE = 7, JODA = 8, MONTH_FIRST = 16 };

struct reading {
    struct cursor in;
    struct fields fields;
    int64_t half_day, offset, day_of_year;
    bool has_half_day, has_offset;
};

static int64_t read_number(struct cursor *in, size_t least_digits, size_t most_digits,
                           int64_t highest) {
    int64_t value = scan_time_field(in, least_digits, most_digits);
    in->failed |= value > highest;
    return value;
}

static int64_t read_hour(struct cursor *in, bool may_be_short, int64_t highest) {
    if (may_be_short) scan_char(in, ' ');
    return read_number(in, may_be_short ? 1 : 2, 2, highest);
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
    scan_char(in, ':');
    reading->offset = sign * (hours * 3600 + read_number(in, 2, 2, 59) * 60);
    reading->has_offset = true;
    in->failed |= !sign;
}

static void read_fraction(struct reading *reading, size_t most_digits) {
    const char *start = reading->in.at;
    int64_t digits = scan_time_field(&reading->in, 1, MIN(most_digits, (size_t)9));
    reading->fields.nanosecond = digits * power_of_ten(9 - (reading->in.at - start));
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
    case 'H': at->hour = read_hour(in, letter == 'k', 23); break;
    case 'h':
    case 'l':
    case 'I': at->hour = read_hour(in, letter == 'l', 12), reading->has_half_day = true; break;
    case 'i': at->minute = read_number(in, 2, 2, 59); break;
    case 's':
    case 'S': at->second = read_number(in, 2, 2, 59); break;
    case 'f': read_fraction(reading, 6); break;
    case 'j': reading->day_of_year = read_number(in, 3, 3, 366); break;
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

static bool read_joda_field(struct reading *reading, struct joda_piece piece) {
    struct cursor *in = &reading->in;
    struct fields *at = &reading->fields;
    switch (piece.letter) {
    case 'Y':
    case 'y': return read_field(reading, piece.count == 2 ? 'y' : 'Y');
    case 'M': return read_field(reading, piece.count > 2 ? 'M' : 'c');
    case 'E': return read_field(reading, 'W');
    case 'a': return read_field(reading, 'p');
    case 'Z': return read_field(reading, 'z');
    case 'D': reading->day_of_year = read_number(in, 1, 3, 366); break;
    case 'd': at->day = read_number(in, 1, 2, 31); break;
    case 'H': at->hour = read_number(in, 1, 2, 23); break;
    case 'k': at->hour = read_number(in, 1, 2, 24) % 24; break;
    case 'K':
    case 'h': at->hour = read_number(in, 1, 2, 12), reading->has_half_day = true; break;
    case 'm': at->minute = read_number(in, 1, 2, 59); break;
    case 's': at->second = read_number(in, 1, 2, 59); break;
    case 'S': read_fraction(reading, piece.count); break;
    default: return false;
    }
    return true;
}

static bool read_joda(struct reading *reading, struct slice text) {
    struct joda_pattern pattern = {cursor_of(text)};
    for (struct joda_piece piece; joda_next(&pattern, &piece);)
        if (!piece.count)
            reading->in.failed |= !scan_char(&reading->in, piece.letter);
        else if (!read_joda_field(reading, piece))
            return false;
    return true;
}

static struct fields fields_of(const struct reading *reading) {
    struct fields at = reading->fields;
    if (reading->has_half_day) at.hour = at.hour % 12 + 12 * reading->half_day;
    at.second -= reading->offset;
    if (reading->day_of_year) {
        struct civil_date date =
            civil_from_days(days_from_civil(at.year, 1, 1) + reading->day_of_year - 1);
        at.month = date.month;
        at.day = date.year == at.year ? date.day : 0;
    }
    if (reading->in.failed || cursor_left(&reading->in) ||
        at.day > days_in_month((int32_t)at.year, at.month))
        at.day = 0;
    return at;
}

static int parse_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    const char *usual = in->variant & JODA ? "yyyy-MM-dd HH:mm:ss"
                        : out->type->scale ? "%F %T.%f"
                                           : "%F %T";
    struct slice text = arg_string(in, 0, row),
                 pattern = in->count > 1 ? arg_string(in, 1, row) : slice_of(usual);
    struct reading reading = {cursor_of(text), {2000, 1, 1}};
    if (!(in->variant & JODA ? read_joda : read_pattern)(&reading, pattern))
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Function %s does not know a field of the pattern %s",
                    invoked_name(in), excerpt_of(pattern).text);
    const struct time_zone *zone =
        reading.has_offset ? time_zone_utc() : time_zone_or_server(out->type->zone);
    if (push_fields(out, fields_of(&reading), zone) || (in->variant & MODE) != CAST_PLAIN) return 0;
    return FAIL(err, ERR_CANNOT_PARSE_DATETIME, "Cannot parse %s as a time in the pattern %s",
                excerpt_of(text).text, excerpt_of(pattern).text);
}

// In Joda-Time's syntax, a DateTime64 has as many digits as the pattern.
static int bind_pattern(struct binding *binding, struct error *err) {
    if (binding->variant & JODA && binding->result->kind == TYPE_DATETIME64) {
        struct joda_pattern pattern = {cursor_of(
            binding->count > 1 ? column_get_string(binding->constants[1], 0) : slice_of(""))};
        size_t scale = 0;
        for (struct joda_piece piece; joda_next(&pattern, &piece);)
            if (piece.letter == 'S') scale = MAX(scale, MIN(piece.count, (size_t)TYPE_MAX_SCALE));
        binding->result = type_datetime64(scale, NULL);
        if ((binding->variant & MODE) == CAST_OR_NULL)
            binding->result = type_nullable(binding->result);
    }
    binding->each_row = parse_row;
    TRY(bind_time_result(binding, 2, false, err));
    const struct type *type = binding->result; // which always names its zone
    const struct time_zone *zone = time_zone_or_server(type->zone);
    binding->result =
        type->kind == TYPE_DATETIME ? type_datetime(zone) : type_datetime64(type->scale, zone);
    if (type->nullable) binding->result = type_nullable(binding->result);
    return 0;
}

// Each of these rewrites one form of text as one that CAST reads, or returns false.

// 03/07/2024 and 03/07/24
static bool rewrite_year_last(struct slice text, bool month_first, struct buffer *out) {
    struct cursor in = cursor_of(text);
    int64_t fields[3];
    const char *start = NULL;
    for (size_t i = 0; i < 3; i++) {
        in.failed |= i && !scan_char(&in, '/') && !scan_char(&in, '.') && !scan_char(&in, '-');
        start = in.at;
        fields[i] = scan_time_field(&in, i == 2 ? 2 : 1, i == 2 ? 4 : 2);
    }
    if (in.failed || in.at - start == 3) return false;
    if (in.at - start == 2) fields[2] = 1970 + (fields[2] + 30) % 100;
    if (month_first) SWAP(fields[0], fields[1]);
    if (fields[1] > 12) SWAP(fields[0], fields[1]);
    buffer_printf(out, "%04ld-%02ld-%02ld", fields[2], fields[1], fields[0]);
    buffer_append(out, in.at, cursor_left(&in));
    return true;
}

// 2024, 202407 and 2024-07. Other short numbers are not Unix times here, and get a word that says
// so in CAST's error.
static bool rewrite_partial(struct slice text, struct buffer *out) {
    bool is_number = text.size < 9 && slice_to_u64(text, &(uint64_t){0});
    if (is_number ? text.size == 8 : text.size != 7 || text.data[4] != '-') return false;
    if (is_number && text.size != 4 && text.size != 6) buffer_puts(out, "only ");
    buffer_append(out, text.data, text.size);
    buffer_puts(out, !is_number ? "-01" : text.size == 4 ? "0101" : text.size == 6 ? "01" : "");
    return true;
}

// Wed Jul  3 14:05:09 [UTC] 2024, as `date` and `ctime` write it.
static bool rewrite_time_inside(struct slice text, struct buffer *out) {
    const char *colon = memchr(text.data, ':', text.size), *end = text.data + text.size;
    if (!colon || colon - text.data < 8 || end - colon < 8 || !is_letter(*text.data) ||
        colon[-3] != ' ' || end[-5] != ' ' || !is_digit(end[-4]))
        return false;
    buffer_append(out, text.data, colon - 3 - text.data);
    buffer_append(out, end - 5, 5);
    buffer_append(out, colon - 3, end - 5 - (colon - 3));
    return true;
}

static void push_rewritten(struct slice text, bool month_first, struct column *out) {
    if (!rewrite_partial(text, &out->data) && !rewrite_year_last(text, month_first, &out->data) &&
        !rewrite_time_inside(text, &out->data))
        buffer_append(&out->data, text.data, text.size);
    column_end_row(out);
}

static int execute_best_effort(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *texts = column_empty(type_of(TYPE_STRING));
    for (size_t row = 0; row < in->rows; row++)
        push_rewritten(slice_trim(arg_string(in, 0, row)), in->variant & MONTH_FIRST, texts);
    return column_cast(texts, in->binding->result, in->variant & MODE, out, err);
}

static int bind_best_effort(struct binding *binding, struct error *err) {
    bool has_scale = binding->result->kind == TYPE_DATETIME64;
    binding->execute = execute_best_effort;
    return bind_time_result(binding, 1 + has_scale, has_scale, err);
}

#define PARSER(id, signature, type, variant_, bind_, aliases_)                                     \
    FUNCTION(id, signature, .aliases = aliases_, .returns = type, .flags = FUNCTION_MAY_FAIL,      \
             .variant = variant_, .bind = bind_)
#define PARSERS(id, signature, type, variant, bind, alias, null_alias)                             \
    PARSER(id, signature, type, (variant) | CAST_PLAIN, bind, alias);                              \
    PARSER(id##OrZero, signature, type, (variant) | CAST_OR_ZERO, bind, NULL);                     \
    PARSER(id##OrNull, signature, "Nullable(" type ")", (variant) | CAST_OR_NULL, bind, null_alias)
PARSERS(parseDateTime, "s|sS", "DateTime", 0, bind_pattern, "TO_UNIXTIME", "str_to_date");
PARSERS(parseDateTime64, "s|sS", "DateTime64(6)", 0, bind_pattern, NULL, NULL);
PARSERS(parseDateTimeInJodaSyntax, "s|sS", "DateTime", JODA, bind_pattern, NULL, NULL);
PARSERS(parseDateTime64InJodaSyntax, "s|SS", "DateTime64(3)", JODA, bind_pattern, NULL, NULL);
PARSERS(parseDateTimeBestEffort, "s|S", "DateTime", 0, bind_best_effort, NULL, NULL);
PARSERS(parseDateTime32BestEffort, "s|S", "DateTime", 0, bind_best_effort, NULL, NULL);
PARSERS(parseDateTimeBestEffortUS, "s|S", "DateTime", MONTH_FIRST, bind_best_effort, NULL, NULL);
PARSERS(parseDateTime64BestEffort, "s|IS", "DateTime64(3)", 0, bind_best_effort, NULL, NULL);
PARSERS(parseDateTime64BestEffortUS, "s|IS", "DateTime64(3)", MONTH_FIRST, bind_best_effort, NULL,
        NULL);
