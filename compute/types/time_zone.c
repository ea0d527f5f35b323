// Reads TZif files (RFC 8536). The rule in a file's footer is unrolled to the calendar's end.
#include "compute/types/time_zone.h"

#include <endian.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/map.h"
#include "base/mutex.h"
#include "compute/types/escape.h"

#define ZONE_FOLDER "/usr/share/zoneinfo/"

typedef VECTOR(struct zone_period) period_list;

static const struct zone_period utc_periods[] = {{INT64_MIN, 0}, {INT64_MAX, 0}};
static const struct time_zone utc_zone = {.name = "UTC", .periods = utc_periods, .period_count = 1};
static _Atomic(const struct time_zone *) server_zone = &utc_zone;

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map zones_by_name; // guarded by `mutex`, as is `storage`
static struct arena storage;

static void add_period(period_list *periods, int64_t start, int32_t offset) {
    if (periods->count && start <= periods->items[periods->count - 1].start) return;
    VECTOR_PUSH(periods, {start, offset});
}

static int scan_number(struct cursor *in) {
    int value = 0;
    for (int i = 0; i < 3 && cursor_left(in) && is_digit(*in->at); i++)
        value = value * 10 + *in->at++ - '0';
    return value;
}

// [+-]h[:m[:s]]
static int32_t scan_duration(struct cursor *in) {
    bool negative = !scan_char(in, '+') && scan_char(in, '-');
    int32_t seconds = scan_number(in) * 3600;
    if (scan_char(in, ':')) seconds += scan_number(in) * 60;
    if (scan_char(in, ':')) seconds += scan_number(in);
    return negative ? -seconds : seconds;
}

// CET, or <+03>
static bool scan_abbreviation(struct cursor *in) {
    const char *start = in->at;
    if (scan_char(in, '<'))
        while (cursor_left(in) && *in->at++ != '>') continue;
    else
        while (cursor_left(in) && is_letter(*in->at)) in->at++;
    return in->at > start;
}

struct change_rule {
    int month, week, weekday; // week 5 is the last; weekday 0 is Sunday
    int32_t time;
};

// ,M3.5.0[/2]
static bool scan_rule(struct cursor *in, struct change_rule *rule) {
    if (!scan_char(in, ',') || !scan_char(in, 'M')) return false;
    rule->month = scan_number(in);
    rule->week = scan_char(in, '.') ? scan_number(in) : 0;
    rule->weekday = scan_char(in, '.') ? scan_number(in) : 0;
    rule->time = scan_char(in, '/') ? scan_duration(in) : 2 * 3600;
    return rule->month >= 1 && rule->month <= 12 && rule->week >= 1;
}

static int64_t rule_local_time(const struct change_rule *rule, int32_t year) {
    int64_t first = days_from_civil(year, rule->month, 1);
    int64_t day = floor_modulo(rule->weekday - (int)weekday_of(first), 7) + 7 * (rule->week - 1);
    while (day >= days_in_month(year, rule->month)) day -= 7;
    return (first + day) * SECONDS_PER_DAY + rule->time;
}

// CET-1CEST,M3.5.0,M10.5.0/3. Without rules, the last period simply goes on.
static void unroll_footer(struct cursor *in, period_list *periods) {
    if (!scan_char(in, '\n') || !scan_abbreviation(in)) return;
    int32_t standard = -scan_duration(in);
    if (!scan_abbreviation(in)) return;
    int32_t summer = cursor_left(in) && *in->at != ',' ? -scan_duration(in) : standard + 3600;
    struct change_rule to_summer, to_standard;
    if (!scan_rule(in, &to_summer) || !scan_rule(in, &to_standard)) return;
    for (int32_t year = 1970; year < 2300; year++) {
        struct zone_period first = {rule_local_time(&to_summer, year) - standard, summer};
        struct zone_period second = {rule_local_time(&to_standard, year) - summer, standard};
        if (first.start > second.start) SWAP(first, second);
        add_period(periods, first.start, first.offset);
        add_period(periods, second.start, second.offset);
    }
}

struct tzif_body {
    struct cursor times, type_indexes;
    struct slice types; // six bytes each, the offset first
};

static struct tzif_body read_body(struct cursor *in, size_t time_width) {
    if (!slice_is(cursor_bytes(in, 4), "TZif")) in->failed = true;
    cursor_bytes(in, 16);
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, TIMES, TYPES, CHARACTERS, COUNTS };
    size_t counts[COUNTS];
    for (int i = 0; i < COUNTS; i++) counts[i] = be32toh(cursor_u32(in));
    struct tzif_body body;
    body.times = cursor_of(cursor_bytes(in, counts[TIMES] * time_width));
    body.type_indexes = cursor_of(cursor_bytes(in, counts[TIMES]));
    body.types = cursor_bytes(in, counts[TYPES] * 6);
    cursor_bytes(in, counts[CHARACTERS] + counts[LEAPS] * (time_width + 4) +
                         counts[STANDARD_FLAGS] + counts[UT_FLAGS]);
    return body;
}

static int32_t offset_of_type(struct slice types, size_t index) {
    struct cursor in = cursor_of(types);
    cursor_bytes(&in, index * 6);
    return (int32_t)be32toh(cursor_u32(&in));
}

static bool read_periods(struct slice file, period_list *periods) {
    struct cursor in = cursor_of(file);
    read_body(&in, 4); // the first body has 32-bit times, for old readers
    struct tzif_body body = read_body(&in, 8);
    if (in.failed) return false;
    add_period(periods, INT64_MIN, offset_of_type(body.types, 0));
    while (cursor_left(&body.times)) {
        int64_t start = (int64_t)be64toh(cursor_u64(&body.times));
        add_period(periods, start, offset_of_type(body.types, cursor_u8(&body.type_indexes)));
    }
    unroll_footer(&in, periods);
    VECTOR_PUSH(periods, {INT64_MAX, 0});
    return periods->count <= UINT16_MAX;
}

static const struct time_zone *keep_zone(struct slice name, const period_list *periods) {
    TRACK(tracker_root());
    LOCK(&mutex);
    struct time_zone *zone = map_get(&zones_by_name, name);
    if (zone) return zone;
    size_t count = ((CALENDAR_LAST_SECOND - CALENDAR_FIRST_SECOND) >> ZONE_BUCKET_BITS) + 1;
    uint16_t *buckets = ARENA_ARRAY(&storage, uint16_t, count);
    for (size_t i = 0, period = 0; i < count; i++) {
        int64_t start = CALENDAR_FIRST_SECOND + (int64_t)(i << ZONE_BUCKET_BITS);
        while (periods->items[period + 1].start <= start) period++;
        buckets[i] = period;
    }
    zone = ARENA_NEW(&storage, time_zone);
    zone->name = arena_text(&storage, name);
    zone->periods = arena_copy(&storage, periods->items, periods->count * sizeof *periods->items);
    zone->period_count = periods->count - 1;
    zone->buckets = buckets;
    map_put(&zones_by_name, name, zone);
    return zone;
}

static const struct time_zone *known_zone(struct slice name) {
    if (slice_is(name, utc_zone.name)) return &utc_zone;
    LOCK(&mutex);
    return map_get(&zones_by_name, name);
}

// Keeps a name from leading out of the zones' folder.
static bool is_zone_name(struct slice name) {
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        bool separates = c == '/' && i > 0 && name.data[i - 1] != '/';
        if (!is_word_character(c) && !separates && c != '+' && c != '-') return false;
    }
    return name.size > 0 && name.size < 64;
}

int time_zone_find(struct slice name, const struct time_zone **out, struct error *err) {
    *out = known_zone(name);
    if (*out) return 0;
    AUTO_FREE char *path = mem_printf(ZONE_FOLDER "%.*s", SLICE_ARGS(name));
    AUTO(buffer) file = {0};
    AUTO_FREE period_list periods = {0};
    if (!is_zone_name(name) || file_load(path, &file, err) != 0 ||
        !read_periods(buffer_slice(&file), &periods))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                         "Use a name from the package tzdata, such as 'Europe/Berlin' or 'UTC'.",
                         "Cannot load time zone '%.*s'", SLICE_ARGS(name));
    *out = keep_zone(name, &periods);
    return 0;
}

const struct time_zone *time_zone_utc(void) { return &utc_zone; }

const struct time_zone *time_zone_server(void) { return server_zone; }

int time_zone_set_server(const char *name, struct error *err) {
    char link[PATH_MAX] = "";
    if (!name || !*name) name = getenv("TZ"); // NOLINT(concurrency-mt-unsafe): at start-up
    if (!name || !*name)
        name = readlink("/etc/localtime", link, sizeof link - 1) > 0 ? link : "UTC";
    const char *in_folder = strstr(name, "zoneinfo/");
    name = in_folder ? in_folder + strlen("zoneinfo/") : name + (*name == ':');
    const struct time_zone *zone = &utc_zone;
    if (!text_equal(name, "Etc/UTC")) TRY(time_zone_find(slice_of(name), &zone, err));
    server_zone = zone;
    return 0;
}

int64_t time_zone_to_utc(const struct time_zone *zone, int64_t local) {
    int32_t before = time_zone_offset(zone, local - SECONDS_PER_DAY);
    if (time_zone_offset(zone, local - before) == before) return local - before;
    return local - time_zone_offset(zone, local + SECONDS_PER_DAY);
}

int64_t time_zone_start_of_day(const struct time_zone *zone, int64_t day) {
    int64_t midnight = day * SECONDS_PER_DAY, utc = time_zone_to_utc(zone, midnight);
    // Where the clocks skip midnight, the day begins when the gap ends.
    return utc + (midnight - time_zone_to_local(zone, utc));
}
