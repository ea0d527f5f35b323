// The proleptic Gregorian calendar. Day 0 is 1970-01-01.
#pragma once
#include "base/macros.h"

enum { SECONDS_PER_DAY = 86400 };
// The seconds of 1900-01-01 00:00:00 and 2299-12-31 23:59:59, between which DateTime64 lies.
#define CALENDAR_FIRST_SECOND INT64_C(-2208988800)
#define CALENDAR_LAST_SECOND INT64_C(10413791999)
// The same as days, for Date32.
enum { CALENDAR_FIRST_DAY = -25567, CALENDAR_LAST_DAY = 120529 };

struct civil_date {
    int32_t year;
    uint8_t month, day; // from 1
};

// For a positive divisor.
static inline int64_t floor_divide(int64_t value, int64_t divisor) {
    return value / divisor - (value % divisor < 0);
}
static inline int64_t floor_modulo(int64_t value, int64_t divisor) {
    return value - floor_divide(value, divisor) * divisor;
}

// For exponents up to 18.
static inline int64_t power_of_ten(unsigned exponent) {
    int64_t power = 1;
    while (exponent--) power *= 10;
    return power;
}

static inline unsigned days_in_month(int32_t year, unsigned month) {
    if (month != 2) return 30 + ((month + month / 8) & 1);
    return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

// Both directions count years from March, which puts the leap day last, and in eras of 400 years.
static inline int64_t days_from_civil(int64_t year, unsigned month, unsigned day) {
    year -= month <= 2;
    int64_t era = floor_divide(year, 400);
    uint32_t year_of_era = year - era * 400;
    uint32_t day_of_year = (153 * (month > 2 ? month - 3 : month + 9) + 2) / 5 + day - 1;
    uint32_t day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year;
    return era * 146097 + day_of_era - 719468;
}

static inline struct civil_date civil_from_days(int64_t days) {
    int64_t era = floor_divide(days + 719468, 146097);
    uint32_t day = days + 719468 - era * 146097;
    uint32_t year = (day - day / 1460 + day / 36524 - day / 146096) / 365;
    day -= 365 * year + year / 4 - year / 100;
    uint32_t month = (5 * day + 2) / 153;
    return (struct civil_date){.year = year + era * 400 + (month >= 10),
                               .month = month < 10 ? month + 3 : month - 9,
                               .day = day - (153 * month + 2) / 5 + 1};
}

// 1 for Monday to 7 for Sunday.
static inline unsigned weekday_of(int64_t days) { return floor_modulo(days + 3, 7) + 1; }
