// SYSTEM REFRESH, WAIT, CANCEL, STOP and START VIEW, and system.view_refreshes.
#include "server/refresh/tasks.h"

#include "server/context/server.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"

enum { CHECK_INTERVAL_MS = 100 };

static int find(struct table_name name, struct refresh_task **out, struct error *err) {
    *out = refresh_find(name);
    if (*out) return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "system.view_refreshes lists them.",
                     "Refreshable view %s.%s does not exist", name.database, name.table);
}

static void apply(struct refresh_task *task, const struct system_command *command) {
    if (command->action == SYSTEM_REFRESH_VIEW)
        task->is_requested = true;
    else if (command->action != SYSTEM_CANCEL_VIEW)
        task->is_stopped = command->stop;
    if (command->action == SYSTEM_CANCEL_VIEW || command->stop) refresh_cancel(task);
    condition_broadcast(&refreshes.changed);
}

static int run_command(UNUSED struct query *query, const struct statement *statement,
                       struct error *err) {
    const struct system_command *command = &statement->system;
    struct refresh_task *named = NULL;
    LOCK(&refreshes.mutex);
    if (command->table.table) TRY(find(command->table, &named, err));
    EACH (task, &refreshes.tasks)
        if (!named || *task == named) apply(*task, command);
    return 0;
}

// `*awaited` is how many attempts must have ended; it is set by the first call.
static int await_briefly(struct table_name name, uint64_t *awaited, bool *is_over,
                         struct error *err) {
    struct refresh_task *task = NULL;
    LOCK(&refreshes.mutex);
    TRY(find(name, &task, err));
    bool is_busy = task->is_running || refresh_is_ready(task);
    if (!*awaited) *awaited = task->attempts + 1 + (task->query && task->is_requested);
    *is_over = !is_busy || task->attempts >= *awaited;
    if (!*is_over)
        condition_wait_until(&refreshes.changed, &refreshes.mutex, clock_ms() + CHECK_INTERVAL_MS);
    else if (task->failure.code)
        return FAIL(err, ERR_REFRESH_FAILED, "Refresh failed: %s",
                    error_describe(&task->failure).text);
    return 0;
}

static int run_wait(struct query *query, const struct statement *statement, struct error *err) {
    uint64_t awaited = 0;
    for (bool is_over = false; !is_over;) {
        TRY(query_check(query, err));
        TRY(await_briefly(statement->system.table, &awaited, &is_over, err));
    }
    return 0;
}

REGISTER(statement_handler, refresh_view) = {STATEMENT_SYSTEM, SYSTEM_REFRESH_VIEW,
                                             .run = run_command};
REGISTER(statement_handler, cancel_view) = {STATEMENT_SYSTEM, SYSTEM_CANCEL_VIEW,
                                            .run = run_command};
REGISTER(statement_handler, switch_view) = {STATEMENT_SYSTEM, SYSTEM_VIEW, .run = run_command};
REGISTER(statement_handler, switch_views) = {STATEMENT_SYSTEM, SYSTEM_VIEWS, .run = run_command};
REGISTER(statement_handler, wait_view) = {STATEMENT_SYSTEM, SYSTEM_WAIT_VIEW, .run = run_wait};

static void add_if_known(struct rows *rows, uint64_t time_ms, uint64_t value) {
    if (time_ms)
        rows_uint(rows, value);
    else
        rows_default(rows);
}

static void add_task(const struct refresh_task *task, struct rows *rows) {
    const struct refresh_record *record = &task->record;
    struct refresh_counts counts = task->query ? refresh_counts_of(task->query) : task->counts;
    uint64_t last_ms = task->ended_ms ? task->ended_ms : record->success_ms;
    uint64_t due_ms = refresh_due_ms(task);
    rows_text(rows, task->name.database);
    rows_text(rows, task->name.table);
    rows_uuid(rows, task->uuid);
    rows_text(rows, refresh_status(task));
    add_if_known(rows, record->success_ms, record->success_ms / 1000);
    add_if_known(rows, record->success_ms, record->success_duration_ms);
    add_if_known(rows, last_ms, last_ms / 1000);
    rows_default(rows);
    rows_uint(rows, (due_ms ? due_ms : wall_clock_ms()) / 1000);
    rows_text(rows, task->failure.code ? error_describe(&task->failure).text : NULL);
    rows_uint(rows, task->retry);
    rows_float(rows, counts.total_rows ? (double)counts.read_rows / (double)counts.total_rows : 0);
    uint64_t numbers[] = {counts.read_rows, counts.read_bytes, counts.total_rows,
                          counts.written_rows, counts.written_bytes};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
}

static int fill_refreshes(struct query *query, UNUSED const struct read_request *request,
                          struct rows *rows, UNUSED struct error *err) {
    LOCK(&refreshes.mutex);
    EACH (task, &refreshes.tasks)
        if (query_may_see(query, (*task)->name.database, (*task)->name.table))
            add_task(*task, rows);
    return 0;
}

REGISTER(system_table, view_refreshes) = {
    "view_refreshes",
    "database String, view String, uuid UUID, status String, last_success_time Nullable(DateTime), "
    "last_success_duration_ms Nullable(UInt64), last_refresh_time Nullable(DateTime), "
    "last_refresh_replica String, next_refresh_time Nullable(DateTime), exception String, "
    "retry UInt64, progress Nullable(Float64), read_rows Nullable(UInt64), "
    "read_bytes Nullable(UInt64), total_rows Nullable(UInt64), written_rows Nullable(UInt64), "
    "written_bytes Nullable(UInt64)",
    fill_refreshes, .open_to_all = true};
