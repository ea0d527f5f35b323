// Dates and times to and from text.
#pragma once
#include "base/buffer.h"
#include "compute/types/time_zone.h"

void print_date(int64_t days, struct buffer *out);        // 2024-07-03
void print_local_time(int64_t local, struct buffer *out); // 2024-07-03 14:05:09

struct parsed_time {
    int64_t seconds; // local, unless `is_utc`
    uint32_t nanoseconds;
    bool is_utc;       // the text was a Unix time, or named its offset
    bool is_unix_time; // a bare number

    bool exists; // false for 2024-02-30 or 25:00, whose `seconds` roll over
};

// Reads all of `text`. It takes only forms with one meaning: the year first, as in 2024-07-03,
// 2024/7/3 or 20240703, or a month's name, as in "Wed, 3 Jul 2024"; then an optional time, with an
// optional fraction and offset; or else a Unix time. 0000-00-00 stands for zero.
bool parse_time(struct slice text, struct parsed_time *out);

static inline int64_t parsed_time_utc(const struct parsed_time *time,
                                      const struct time_zone *zone) {
    return time->is_utc ? time->seconds : time_zone_to_utc(zone, time->seconds);
}

// "January" for 1, and "Monday" for 1.
const char *month_name(unsigned month);
const char *weekday_name(unsigned weekday);

// The pattern that %F, %T and their kin stand for, or NULL.
const char *time_shorthand(char letter);

// Reads `least` to `most` digits, or marks the cursor failed.
int64_t scan_time_field(struct cursor *in, size_t least, size_t most);
// Takes one of the names, in full or by its first three letters, and returns its number, or 0.
unsigned scan_time_name(struct cursor *in, const char *(*name_of)(unsigned), unsigned count);
