// One refresh. It shows in system.processes and system.query_log as an INSERT ... SELECT.
#include "server/refresh/tasks.h"

#include "base/log.h"
#include "base/random.h"
#include "server/context/databases.h"
#include "server/context/server.h"
#include "server/context/statement.h"
#include "server/engines/materialized.h"
#include "server/ingest/insert.h"
#include "server/statements/rebuild.h"
#include "sql/print.h"

struct attempt {
    struct statement statement;
    struct refresh_task *task;
    const struct create_table *view;
    // Copied from the task.
    struct uuid uuid, successor;
    struct schedule schedule;
    struct refresh_record record;
    bool was_requested;
    uint64_t started_ms;
};

struct refresh_counts refresh_counts_of(const struct query *query) {
    const struct progress *progress = &query->progress;
    return (struct refresh_counts){progress->read_rows, progress->read_bytes, progress->total_rows,
                                   progress->written_rows, progress->written_bytes};
}

static uint64_t slot_of(const struct attempt *attempt) {
    return schedule_next_slot(&attempt->schedule, attempt->record.done_ms);
}

// A refresh that was asked for leaves the slots of EVERY as they are.
static uint64_t done_by(const struct attempt *attempt) {
    if (attempt->schedule.after) return wall_clock_ms();
    return MAX(attempt->started_ms,
               attempt->was_requested ? attempt->record.done_ms : slot_of(attempt));
}

static struct refresh_record record_of_success(const struct attempt *attempt) {
    uint64_t now_ms = MAX(wall_clock_ms(), attempt->started_ms);
    return (struct refresh_record){done_by(attempt), attempt->started_ms,
                                   now_ms - attempt->started_ms};
}

// Each slot has a token, so that one whose rows were stored before a crash is not added twice.
static int append(struct query *query, const struct attempt *attempt, struct table_name name,
                  struct stream *rows, struct error *err) {
    const struct config *config = query->server->config;
    const char *token =
        arena_printf(&query->arena, "refresh-%s-%lx-%u-%lu", uuid_format(attempt->uuid).text,
                     hash_bytes(config->host_name, strlen(config->host_name)), config->tcp_port,
                     attempt->was_requested ? random_u64() : slot_of(attempt));
    TRY(query_settings_set(&query->settings, slice_of("insert_deduplication_token"),
                           slice_of(token), err));
    query->is_distributed_batch = true;
    struct relation *target = NULL;
    TRY(view_open_target(query, &name, &target, err));
    return insert_by_name(query, name, target, rows, err);
}

static int replace(struct query *query, const struct attempt *attempt, struct table_name name,
                   struct stream *rows, struct error *err) {
    struct engine_table *target = NULL;
    TRY(databases_get_opened(query, name, &target, err));
    if (!attempt->view->materialized->to.table && !uuid_equal(target->uuid, attempt->uuid))
        return FAIL(err, ERR_TABLE_IS_DROPPED, "The view has been replaced");
    return table_rebuild(query, target, attempt->successor, rows, err);
}

static int refresh(struct query *query, const struct statement *statement, struct error *err) {
    const struct attempt *attempt = CONTAINER_OF(statement, struct attempt, statement);
    const struct materialized *view = attempt->view->materialized;
    bool appends = view->refresh->append;
    struct stream *rows = NULL;
    if (view->to.table) TRY(query_authorize(query, PRIVILEGE_INSERT, view->to, err));
    if (view->to.table && !appends) TRY(query_authorize(query, PRIVILEGE_TRUNCATE, view->to, err));
    TRY(run_subquery(query, statement->insert.select, &rows, err));
    return (appends ? append : replace)(query, attempt, statement->insert.table, rows, err);
}

static int run_attempt(struct query *query, struct attempt *attempt, struct error *err) {
    AUTO(engine_table) *table = databases_find_uuid(attempt->uuid);
    if (!table) return FAIL(err, ERR_TABLE_IS_DROPPED, "The view has been dropped");
    struct statement *definition = NULL;
    TRY(engine_table_definition(table, &query->arena, &definition, err));
    const struct create_table *view = attempt->view = &definition->create_table;
    struct table_name to = view->materialized->to;
    attempt->statement = (struct statement){
        STATEMENT_INSERT, .insert = {to.table ? to : view->name, .select = view->select}};
    AUTO(buffer) text = {0};
    print_statement(&text, &attempt->statement, 0);
    view_lend_rights(view, query);
    query->client_name = "refresh";
    return run_statement_with(query, &attempt->statement, buffer_slice(&text), refresh, err);
}

static void begin(struct refresh_task *task, struct query *query, struct attempt *out) {
    LOCK(&refreshes.mutex);
    task->query = query;
    task->successor = uuid_random();
    query->cancelled = task->is_cancelled;
    *out = (struct attempt){.task = task,
                            .uuid = task->uuid,
                            .successor = task->successor,
                            .schedule = task->schedule,
                            .record = task->record,
                            .was_requested = task->is_requested,
                            .started_ms = wall_clock_ms()};
    task->is_requested = false;
}

// Once its retries are used up, a slot is given up, and the view waits for the next.
static void note_failure(struct refresh_task *task, const struct attempt *attempt) {
    int64_t allowed = task->schedule.refresh_retries;
    bool retries = task->failure.code != ERR_QUERY_WAS_CANCELLED &&
                   (allowed < 0 || task->retry < (uint64_t)allowed);
    if (attempt->was_requested || task->is_stopped || refreshes.server->stopping) return;
    task->retry = retries ? task->retry + 1 : 0;
    if (retries)
        task->retry_ms = task->ended_ms + schedule_backoff_ms(&task->schedule, task->retry);
    else
        task->record.done_ms = done_by(attempt);
}

static void end(const struct attempt *attempt, const struct query *query,
                const struct error *failure) {
    struct refresh_task *task = attempt->task;
    LOCK(&refreshes.mutex);
    if (task->is_dropped) return refresh_task_destroy(task);
    task->query = NULL;
    task->is_running = task->is_cancelled = false;
    task->attempts++;
    task->ended_ms = wall_clock_ms();
    task->counts = refresh_counts_of(query);
    task->failure = failure ? *failure : (struct error){0};
    condition_broadcast(&refreshes.changed);
    if (failure) return note_failure(task, attempt);
    task->retry = 0;
}

// If a crash comes first, the same slot is refreshed again, which changes nothing.
static int record_success(const struct attempt *attempt, struct error *err) {
    struct refresh_task *task = attempt->task;
    AUTO(catalog_batch) batch = {0};
    {
        LOCK(&refreshes.mutex);
        task->record = record_of_success(attempt);
        refresh_record_erase(attempt->uuid, &batch);
        if (!task->is_dropped) refresh_record_put(task->uuid, &task->record, &batch);
    }
    return catalog_commit(storage_catalog(refreshes.server->storage), &batch, err);
}

void refresh_run(void *task) {
    struct session session;
    session_init_trusted(&session, refreshes.server);
    struct attempt attempt;
    AUTO(query) *query = query_create(refreshes.server, &session, NULL);
    struct error err;
    begin(task, query, &attempt);
    int code = run_attempt(query, &attempt, &err);
    if (!code) code = record_success(&attempt, &err);
    if (code && code != ERR_QUERY_WAS_CANCELLED && attempt.view)
        log_warning("Cannot refresh view %s.%s: %s", attempt.view->name.database,
                    attempt.view->name.table, err.message);
    end(&attempt, query, code ? &err : NULL);
}
