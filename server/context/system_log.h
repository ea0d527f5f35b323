// The logs in the database `system`: rows gather in memory, and are written in the background to a
// MergeTree table of bounded size that survives restarts. Thread-safe.
//     REGISTER(system_log, query_log) = {"query_log", COLUMNS};
// The name is also that of its section of the configuration. Its owner registers a `system_table`
// too, with `applies_filter` and a `read` that calls `system_log_read`.
#pragma once
#include "server/context/system_table.h"

struct system_log {
    const char *name;
    const char *columns; // "name Type, name Type"
};
DECLARE_REGISTRY(system_log);

// Adds whole rows. It runs under a lock of rank LOCK_LEAF.
typedef void log_rows_fn(const void *context, struct rows *rows);
// Never waits for a disk. Rows are dropped while the log is not running, or is far behind.
void system_log_add(const struct system_log *log, log_rows_fn *fill, const void *context);
// Adds three cells: the Date, the DateTime and the DateTime64(6) of a moment.
void system_log_add_time(struct rows *rows, uint64_t time_us);
MUST_CHECK int system_log_read(const struct system_log *log, struct query *query,
                               const struct read_request *request, struct stream **out,
                               struct error *err);
// Returns once every row added before is written.
MUST_CHECK int system_logs_flush(struct error *err);
