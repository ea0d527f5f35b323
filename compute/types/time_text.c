#include "compute/types/time_text.h"

#include "compute/types/escape.h"
#include "compute/types/number_text.h"

const char *month_name(unsigned month) {
    static const char *const names[] = {"January",   "February", "March",    "April",
                                        "May",       "June",     "July",     "August",
                                        "September", "October",  "November", "December"};
    return names[month - 1];
}

const char *weekday_name(unsigned weekday) {
    static const char *const names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday"};
    return names[weekday - 1];
}

static void print_pair(char before, unsigned value, struct buffer *out) {
    buffer_append(out, (char[]){before, (char)('0' + value / 10), (char)('0' + value % 10)}, 3);
}

void print_date(int64_t days, struct buffer *out) {
    struct civil_date date = civil_from_days(days);
    print_digits(MIN(MAX(date.year, 0), 9999), 4, out);
    print_pair('-', date.month, out);
    print_pair('-', date.day, out);
}

void print_local_time(int64_t local, struct buffer *out) {
    unsigned second = floor_modulo(local, SECONDS_PER_DAY);
    print_date(floor_divide(local, SECONDS_PER_DAY), out);
    print_pair(' ', second / 3600, out);
    print_pair(':', second / 60 % 60, out);
    print_pair(':', second % 60, out);
}

int64_t scan_time_field(struct cursor *in, size_t least, size_t most) {
    int64_t value = 0;
    size_t count = 0;
    for (; count < most && in->at < in->end && is_digit(*in->at); count++)
        value = value * 10 + (*in->at++ - '0');
    in->failed |= count < least;
    return value;
}

static size_t digits_ahead(struct cursor in) {
    const char *start = in.at;
    while (in.at < in.end && is_digit(*in.at)) in.at++;
    return in.at - start;
}

static struct slice scan_letters(struct cursor *in) {
    const char *start = in->at;
    while (in->at < in->end && is_letter(*in->at)) in->at++;
    return SLICE(start, in->at - start);
}

unsigned scan_time_name(struct cursor *in, const char *(*name_of)(unsigned), unsigned count) {
    struct cursor ahead = *in;
    struct slice word = scan_letters(&ahead);
    for (unsigned i = 1; i <= count && word.size >= 3; i++) {
        if (word.size == 3 ? strncasecmp(word.data, name_of(i), 3) != 0
                           : !slice_is_nocase(word, name_of(i)))
            continue;
        *in = ahead;
        return i;
    }
    return 0;
}

static void skip_separators(struct cursor *in) {
    while (cursor_left(in) && is_one_of(*in->at, " ,-/.")) in->at++;
}

// [Wed,] 3 Jul 2024, or July 3, 2024
static struct civil_date scan_worded_date(struct cursor *in) {
    if (scan_time_name(in, weekday_name, 7)) skip_separators(in);
    struct civil_date date = {.month = scan_time_name(in, month_name, 12)};
    if (date.month) skip_separators(in);
    date.day = scan_time_field(in, 1, 2);
    skip_separators(in);
    if (!date.month) date.month = scan_time_name(in, month_name, 12);
    skip_separators(in);
    date.year = scan_time_field(in, 4, 4);
    in->failed |= !date.month;
    return date;
}

static struct civil_date scan_numeric_date(struct cursor *in, bool compact) {
    struct civil_date date = {.year = scan_time_field(in, 4, 4)};
    char separator = 0;
    if (!compact && cursor_left(in)) separator = *in->at++;
    date.month = scan_time_field(in, 1, 2);
    if (!compact)
        in->failed |=
            (separator != '-' && separator != '/' && separator != '.') || !scan_char(in, separator);
    date.day = scan_time_field(in, 1, 2);
    return date;
}

static void scan_fraction(struct cursor *in, struct parsed_time *out) {
    if (!scan_char(in, '.')) return;
    size_t count = digits_ahead(*in), kept = MIN(count, (size_t)9);
    out->nanoseconds = scan_time_field(in, 1, kept) * power_of_ten(9 - kept);
    in->at += count - kept;
}

// AM or PM, then Z, UTC or +02:00. Returns the hour of the day.
static int64_t scan_suffix(struct cursor *in, int64_t hour, struct parsed_time *out) {
    scan_char(in, ' ');
    struct slice word = scan_letters(in);
    if (slice_is_nocase(word, "AM") || slice_is_nocase(word, "PM")) {
        out->exists &= hour <= 12;
        hour = hour % 12 + (slice_is_nocase(word, "PM") ? 12 : 0);
        scan_char(in, ' ');
        word = scan_letters(in);
    }
    out->is_utc = slice_is_nocase(word, "Z") || slice_is(word, "UTC") || slice_is(word, "GMT");
    in->failed |= word.size && !out->is_utc;
    int sign = scan_char(in, '+') ? 1 : scan_char(in, '-') ? -1 : 0;
    if (!sign) return hour;
    int64_t hours = scan_time_field(in, 1, 2),
            minutes = scan_time_field(in, scan_char(in, ':') ? 2 : 0, 2);
    out->exists &= hours < 24 && minutes < 60;
    out->seconds -= sign * (hours * 3600 + minutes * 60);
    out->is_utc = true;
    return hour;
}

static void scan_time_of_day(struct cursor *in, struct parsed_time *out) {
    int64_t hour = scan_time_field(in, 1, 2);
    bool colons = scan_char(in, ':');
    int64_t minute = scan_time_field(in, 2, 2), second = 0;
    if (colons ? scan_char(in, ':') : digits_ahead(*in) > 0) {
        second = scan_time_field(in, 2, 2);
        scan_fraction(in, out);
    }
    if (cursor_left(in)) hour = scan_suffix(in, hour, out);
    out->exists &= hour < 24 && minute < 60 && second < 60;
    out->seconds += hour * 3600 + minute * 60 + second;
}

// Seconds, or by their number of digits milli-, micro- or nanoseconds.
static void scan_unix_time(struct cursor *in, size_t digits, struct parsed_time *out) {
    size_t fraction = digits == 13 || digits == 16 || digits == 19 ? digits - 10 : 0;
    out->seconds = scan_time_field(in, 1, fraction ? 10 : 11);
    if (fraction)
        out->nanoseconds = scan_time_field(in, fraction, fraction) * power_of_ten(9 - fraction);
    else
        scan_fraction(in, out);
    out->is_utc = out->is_unix_time = true;
}

static void scan_date_and_time(struct cursor *in, size_t digits, struct parsed_time *out) {
    struct civil_date date = digits >= 4 ? scan_numeric_date(in, digits > 4) : scan_worded_date(in);
    bool is_zero = !date.year && !date.month && !date.day;
    bool in_year = date.month >= 1 && date.month <= 12 && date.day >= 1;
    out->exists = is_zero || (in_year && date.day <= days_in_month(date.year, date.month));
    if (in_year && date.day <= 31)
        out->seconds = days_from_civil(date.year, date.month, date.day) * SECONDS_PER_DAY;
    if (digits == 14 || scan_char(in, ' ') || scan_char(in, 'T')) scan_time_of_day(in, out);
    out->is_utc |= is_zero;
}

// Two digits, or a number too large for any field.
static inline unsigned pair_at(const char *text) {
    return is_digit(text[0]) && is_digit(text[1]) ? (text[0] - '0') * 10 + text[1] - '0' : 10000;
}

// A real 2024-07-03 or 2024-07-03 14:05:09, which is nearly all input.
static bool parse_usual(struct slice text, struct parsed_time *out) {
    const char *at = text.data;
    if ((text.size != 10 && text.size != 19) || at[4] != '-' || at[7] != '-') return false;
    unsigned year = pair_at(at) * 100 + pair_at(at + 2), month = pair_at(at + 5),
             day = pair_at(at + 8);
    if (year > 9999 || month - 1 >= 12 || day - 1 >= days_in_month((int32_t)year, month))
        return false;
    unsigned second = 0;
    if (text.size == 19) {
        unsigned hour = pair_at(at + 11), minute = pair_at(at + 14);
        second = pair_at(at + 17);
        if (at[10] != ' ' || at[13] != ':' || at[16] != ':' || hour > 23 || minute > 59 ||
            second > 59)
            return false;
        second += hour * 3600 + minute * 60;
    }
    out->seconds = days_from_civil(year, month, day) * SECONDS_PER_DAY + second;
    return true;
}

bool parse_time(struct slice text, struct parsed_time *out) {
    *out = (struct parsed_time){.exists = true};
    if (parse_usual(text, out)) return true;
    struct cursor in = cursor_of(text);
    size_t digits = digits_ahead(in);
    bool is_number = digits == text.size || (digits > 4 && text.data[digits] == '.');
    // A lone 2024 is more likely a year than a time in the first hour of 1970.
    if (is_number && digits != 4 && digits != 8 && digits != 14)
        scan_unix_time(&in, digits, out);
    else
        scan_date_and_time(&in, digits, out);
    return !in.failed && !cursor_left(&in);
}

const char *time_shorthand(char letter) {
    switch (letter) {
    case 'D': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'R': return "%H:%i";
    case 'T': return "%H:%i:%S";
    case 'r': return "%I:%i %p";
    default: return NULL;
    }
}
