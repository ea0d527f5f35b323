// The part of `plus` and `minus` that concerns dates and times, and what date functions share.
#pragma once
#include "compute/functions/definition.h"

// One of the two arguments is a date or a time.
MUST_CHECK int bind_date_arithmetic(struct binding *binding, bool subtract, struct error *err);
// Reads a constant argument such as 'day', 'DAYS' or 'dd'.
MUST_CHECK int bind_unit(const struct binding *binding, size_t index, enum interval_unit *out,
                         struct error *err);

// For a second to a week, and for a month to a year.
static inline int64_t unit_seconds(enum interval_unit unit) {
    return (const int64_t[]){1, 60, 3600, 86400, 604800}[unit - INTERVAL_SECOND];
}
static inline int64_t unit_months(enum interval_unit unit) {
    return unit == INTERVAL_YEAR ? 12 : unit == INTERVAL_QUARTER ? 3 : 1;
}
// The digits after the second that a unit needs.
static inline unsigned unit_scale(enum interval_unit unit) {
    return unit < INTERVAL_SECOND ? 3 * (INTERVAL_SECOND - unit) : 0;
}
// Months since January of the year 0, and the first day of such a month.
static inline int64_t month_number(int64_t days) {
    struct civil_date date = civil_from_days(days);
    return date.year * INT64_C(12) + date.month - 1;
}
static inline int64_t month_start(int64_t month) {
    return days_from_civil(floor_divide(month, 12), floor_modulo(month, 12) + 1, 1);
}
