#include <criterion/criterion.h>

#include "compute/types/calendar.h"
#include "server/statements/schedule.h"
#include "sql/parser.h"

static uint64_t ms_of(int year, unsigned month, unsigned day, unsigned hour) {
    return (days_from_civil(year, month, day) * 24 + hour) * 3600 * 1000;
}

static struct schedule schedule_named(const char *clause) {
    AUTO(arena) arena = {0};
    struct statement *statement = NULL;
    struct schedule schedule;
    struct error err;
    const char *sql =
        arena_printf(&arena, "CREATE MATERIALIZED VIEW v REFRESH %s AS SELECT 1", clause);
    cr_assert(!parse_statement(slice_of(sql), &arena, &statement, &err), "%s", err.message);
    cr_assert(!schedule_of(statement->create_table.materialized->refresh, &schedule, &err));
    return schedule;
}

Test(schedule, the_next_slot_follows_the_calendar) {
    const struct {
        const char *clause;
        uint64_t done_ms, next_ms;
    } cases[] = {
        {"EVERY 1 DAY", ms_of(2024, 2, 28, 5), ms_of(2024, 2, 29, 0)},
        {"EVERY 1 DAY", ms_of(2024, 2, 29, 0), ms_of(2024, 3, 1, 0)},
        {"EVERY 1 DAY OFFSET 2 HOUR", ms_of(2024, 2, 28, 1), ms_of(2024, 2, 28, 2)},
        {"EVERY 1 DAY OFFSET 2 HOURS", ms_of(2024, 2, 28, 2), ms_of(2024, 2, 29, 2)},
        {"EVERY 1 WEEK", ms_of(2024, 2, 28, 5), ms_of(2024, 3, 4, 0)},
        {"EVERY 1 MONTH OFFSET 5 DAY 2 HOUR", ms_of(2024, 12, 7, 0), ms_of(2025, 1, 6, 2)},
        {"EVERY 3 MONTH", ms_of(2024, 5, 1, 0), ms_of(2024, 7, 1, 0)},
        {"EVERY 1 YEAR OFFSET 2 MONTH", ms_of(2024, 1, 1, 0), ms_of(2024, 3, 1, 0)},
        {"AFTER 1 MONTH", ms_of(2024, 1, 31, 7), ms_of(2024, 2, 29, 7)},
        {"AFTER 2 SECOND", 1500, 3500},
        {"EVERY 1 YEAR", 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct schedule schedule = schedule_named(cases[i].clause);
        cr_assert_eq(schedule_next_slot(&schedule, cases[i].done_ms), cases[i].next_ms, "case %zu",
                     i);
    }
}

Test(schedule, a_pause_doubles_up_to_its_limit) {
    struct schedule schedule =
        schedule_named("AFTER 1 DAY SETTINGS refresh_retry_max_backoff_ms = 500");
    cr_assert_eq(schedule_backoff_ms(&schedule, 1), 100);
    cr_assert_eq(schedule_backoff_ms(&schedule, 3), 400);
    cr_assert_eq(schedule_backoff_ms(&schedule, 1000), 500);
}
