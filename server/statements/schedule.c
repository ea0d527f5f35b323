#include "server/statements/schedule.h"

#include "base/random.h"
#include "base/setting.h"
#include "compute/types/calendar.h"

enum { MONDAY_BEFORE_EPOCH = -3 * SECONDS_PER_DAY, LONGEST_BACKOFF_MS = 1000 * SECONDS_PER_DAY };

#define X(...) SETTING_ENTRY(schedule, __VA_ARGS__)
// clang-format off
static const struct setting entries[] = {
    X(INT, refresh_retries, "2", "How often a failed refresh is tried again.")
    X(UINT, refresh_retry_initial_backoff_ms, "100", "The pause before the first retry.")
    X(UINT, refresh_retry_max_backoff_ms, "60000", "Up to which the pause doubles.")
};
// clang-format on
#undef X

int schedule_of(const struct refresh_clause *clause, struct schedule *out, struct error *err) {
    struct setting_list list = {entries, COUNT_OF(entries)};
    AUTO(arena) arena = {0};
    *out = (struct schedule){clause->after, clause->period, clause->offset, clause->spread};
    settings_init(list, out);
    EACH (given, &clause->settings) {
        const struct setting *setting = setting_find(list, slice_of(given->name));
        if (!setting)
            return FAIL(err, ERR_UNKNOWN_SETTING,
                        "The setting %s of REFRESH is unknown or not implemented", given->name);
        if (given->value)
            TRY(setting_set(setting, out, ast_setting_text(&arena, given->value), err));
    }
    return 0;
}

static int64_t advance(int64_t time_s, struct period period) {
    if (!period.months) return time_s + (int64_t)period.seconds;
    struct civil_date date = civil_from_days(floor_divide(time_s, SECONDS_PER_DAY));
    int64_t months = date.year * 12 + date.month - 1 + (int64_t)period.months;
    int32_t year = (int32_t)(months / 12);
    unsigned month = months % 12 + 1, day = MIN((unsigned)date.day, days_in_month(year, month));
    return days_from_civil(year, month, day) * SECONDS_PER_DAY +
           floor_modulo(time_s, SECONDS_PER_DAY);
}

// Periods are counted from the start of 1970, but whole weeks from the Monday before it.
static int64_t start_of_period(int64_t time_s, struct period period) {
    if (period.seconds) {
        int64_t origin = period.seconds % (7 * SECONDS_PER_DAY) ? 0 : MONDAY_BEFORE_EPOCH;
        return time_s - floor_modulo(time_s - origin, (int64_t)period.seconds);
    }
    struct civil_date date = civil_from_days(time_s / SECONDS_PER_DAY);
    uint64_t months = (date.year - 1970) * 12 + date.month - 1;
    return advance(0, (struct period){months - months % period.months});
}

uint64_t schedule_next_slot(const struct schedule *schedule, uint64_t done_ms) {
    int64_t done_s = (int64_t)(done_ms / 1000);
    if (!done_ms) return 0;
    if (schedule->after) return advance(done_s, schedule->period) * 1000 + done_ms % 1000;
    int64_t start = start_of_period(done_s, schedule->period);
    if (advance(start, schedule->offset) <= done_s) start = advance(start, schedule->period);
    return advance(start, schedule->offset) * 1000;
}

uint64_t schedule_scatter(const struct schedule *schedule, uint64_t slot_ms, uint64_t seed) {
    uint64_t spread_ms = advance(0, schedule->spread) * 1000;
    if (slot_ms < spread_ms) return slot_ms;
    return slot_ms - spread_ms / 2 + random_below(&(struct random){seed ^ slot_ms}, spread_ms);
}

uint64_t schedule_backoff_ms(const struct schedule *schedule, uint64_t retry) {
    uint64_t most = MIN(schedule->refresh_retry_max_backoff_ms, (uint64_t)LONGEST_BACKOFF_MS);
    uint64_t first = MIN(schedule->refresh_retry_initial_backoff_ms, most);
    return MIN(first << MIN(retry - 1, (uint64_t)32), most);
}
