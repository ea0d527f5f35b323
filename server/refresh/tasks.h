// The refreshable views of this server, and the one thread that starts their refreshes when they
// are due. Everything here is guarded by `refreshes.mutex`.
#pragma once

#include "base/clock.h"
#include "base/mutex.h"
#include "server/context/query.h"
#include "server/statements/schedule.h"
#include "storage/table/table.h"

struct refresh_counts {
    uint64_t read_rows, read_bytes, total_rows, written_rows, written_bytes;
};

// What survives a restart.
struct refresh_record {
    uint64_t done_ms; // the slots up to here are dealt with; 0 before the first refresh
    uint64_t success_ms, success_duration_ms;
};

struct refresh_task {
    struct uuid uuid;      // of the view
    struct uuid successor; // the view's next one, if the running refresh replaces the view itself
    struct table_label name;
    struct schedule schedule;
    VECTOR(struct table_label) dependencies;
    uint64_t seed;
    struct refresh_record record;

    bool is_stopped, is_requested, is_dropped;
    bool is_running, is_cancelled;
    struct query *query;      // of the running refresh, once it has one
    uint64_t retry, retry_ms; // which retry comes next, and when; or 0
    // Of the last attempt.
    uint64_t attempts, ended_ms;
    struct refresh_counts counts;
    struct error failure; // its code is 0 after a success
};

extern struct refreshes {
    struct mutex mutex; // LOCK_TABLE
    struct condition changed;
    VECTOR(struct refresh_task *) tasks;
    struct server *server;
} refreshes;

static inline uint64_t wall_clock_ms(void) { return wall_clock_us() / 1000; }

// NULL if there is none.
struct refresh_task *refresh_find(struct table_name name);
// "Scheduled", "Running" and so on, as system.view_refreshes shows it.
const char *refresh_status(const struct refresh_task *task);
uint64_t refresh_due_ms(const struct refresh_task *task);
// Whether nothing but a free thread keeps it from starting.
bool refresh_is_ready(const struct refresh_task *task);
void refresh_cancel(struct refresh_task *task);
void refresh_task_destroy(struct refresh_task *task);

// record.c; these need no lock.
void refresh_record_put(struct uuid view, const struct refresh_record *record,
                        struct catalog_batch *batch);
void refresh_record_erase(struct uuid view, struct catalog_batch *batch);
// Gives the tasks their records, and erases those of views that are gone. Takes the mutex.
MUST_CHECK int refresh_records_load(struct error *err);

// run.c: carries out the refresh of a task that `is_running`, and takes the mutex by itself.
void refresh_run(void *task);
struct refresh_counts refresh_counts_of(const struct query *query);
