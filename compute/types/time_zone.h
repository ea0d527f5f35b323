// Time zones, read from the system's tz database. They are immutable and live for ever.
// Thread-safe. A "local" time counts seconds since 1970 as the zone's clocks show them.
#pragma once
#include "base/error.h"
#include "base/slice.h"
#include "compute/types/calendar.h"

struct zone_period {
    int64_t start;
    int32_t offset; // local time minus UTC, in seconds
};

enum { ZONE_BUCKET_BITS = 22 };

struct time_zone {
    const char *name;
    const struct zone_period *periods; // in order, from INT64_MIN, with an end mark at INT64_MAX
    size_t period_count;               // without the end mark
    const uint16_t *buckets; // the period at each 2^ZONE_BUCKET_BITS seconds of the calendar
};

// An unknown name is ERR_BAD_ARGUMENTS.
MUST_CHECK int time_zone_find(struct slice name, const struct time_zone **out, struct error *err);
const struct time_zone *time_zone_utc(void);
// The zone of types that name none: UTC until it is set.
const struct time_zone *time_zone_server(void);
// At start-up. NULL or "" takes the machine's: $TZ, or else where /etc/localtime points.
MUST_CHECK int time_zone_set_server(const char *name, struct error *err);

static inline const struct time_zone *time_zone_or_server(const struct time_zone *zone) {
    return zone ? zone : time_zone_server();
}

static inline int32_t time_zone_offset(const struct time_zone *zone, int64_t utc) {
    if (zone->period_count == 1) return zone->periods[0].offset;
    utc = MIN(MAX(utc, CALENDAR_FIRST_SECOND), CALENDAR_LAST_SECOND);
    const struct zone_period *period =
        zone->periods + zone->buckets[(utc - CALENDAR_FIRST_SECOND) >> ZONE_BUCKET_BITS];
    while (period[1].start <= utc) period++;
    return period->offset;
}

static inline int64_t time_zone_to_local(const struct time_zone *zone, int64_t utc) {
    return utc + time_zone_offset(zone, utc);
}
// A time that the clocks show twice is the earlier; one that they skip falls before the gap.
int64_t time_zone_to_utc(const struct time_zone *zone, int64_t local);
// The first second of a local day.
int64_t time_zone_start_of_day(const struct time_zone *zone, int64_t day);
