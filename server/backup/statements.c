// BACKUP and RESTORE as statements: their settings, their answer, and ASYNC.
#include <stdio.h>

#include "base/log.h"
#include "server/backup/operation.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/trace.h"
#include "sql/parser.h"
#include "sql/print.h"

enum { BACKGROUND_THREADS = 2 };

static const struct setting option_list[] = {
#define X(...) SETTING_ENTRY(backup_options, __VA_ARGS__)
#include "server/backup/options.inc"
#undef X
};

// An ASYNC statement, which runs again as a query of its own.
struct job {
    struct client client; // by which that query finds the job
    struct session session;
    struct query *query;
    struct statement *statement;
    const char *text;
    struct backup_record *record;
};

static struct pool *background;

// Any other setting is one of the query.
static int read_options(struct backup_order *order, struct error *err) {
    struct setting_list list = {option_list, COUNT_OF(option_list)};
    struct query *query = order->query;
    settings_init(list, &order->options);
    EACH (option, &order->statement->options) {
        const struct setting *own = setting_find(list, slice_of(option->name));
        struct slice value = ast_setting_text(&query->arena, option->value);
        TRY(own ? setting_set(own, &order->options, value, err)
                : query_settings_set(&query->settings, slice_of(option->name), value, err));
    }
    tracker_set_limit(query->tracker, query->settings.max_memory_usage);
    return 0;
}

static int read_order(struct query *query, const struct statement *statement,
                      struct backup_order *out, struct error *err) {
    *out = (struct backup_order){query, statement->backup};
    TRY(read_options(out, err));
    TRY(backup_place_of(query, statement->backup->place, &out->place, err));
    return statement->backup->base
               ? backup_place_of(query, statement->backup->base, &out->base, err)
               : 0;
}

static int carry_out(struct backup_order *order, enum statement_kind kind,
                     struct backup_record *record, struct error *err) {
    order->progress = backup_record_progress(record);
    return (kind == STATEMENT_RESTORE ? backup_restore : backup_write)(order, err);
}

static int resume(struct query *query, const struct statement *statement, struct error *err) {
    struct backup_order order;
    TRY(read_order(query, statement, &order, err));
    return carry_out(&order, statement->kind,
                     CONTAINER_OF(query->client, struct job, client)->record, err);
}

static void destroy_job(struct job *job) {
    query_destroy(job->query);
    mem_free(job);
}
DEFINE_CLEANUP(job, destroy_job)

static void run_job(void *argument) {
    AUTO(job) *job = argument;
    struct error err;
    int code = run_statement_with(job->query, job->statement, slice_of(job->text), resume, &err);
    if (code) log_warning("An ASYNC backup or restore has failed: %s", err.message);
    backup_record_end(job->record, code ? &err : NULL);
}

static int submit(struct query *query, const struct statement *statement,
                  struct backup_record *record, struct error *err) {
    TRACK(tracker_root());
    AUTO(job) *job = NEW(job);
    struct session *session = &job->session;
    snprintf(session->user, sizeof session->user, "%s", query->user);
    snprintf(session->roles, sizeof session->roles, "%s", query->roles);
    snprintf(session->database, sizeof session->database, "%s", query->database);
    if (query->session) session->user_id = query->session->user_id;
    session->trusted = query->trusted;
    session->settings = query->settings;
    job->record = record;
    job->query = query_create(query->server, session, &job->client);
    job->query->initial_id = arena_strdup(&job->query->arena, query->initial_id);
    trace_join(job->query->trace, query->trace->id, query->trace->span_id);
    AUTO(buffer) text = {0};
    print_statement(&text, statement, 0);
    job->text = arena_text(&job->query->arena, buffer_slice(&text));
    TRY(parse_statement(slice_of(job->text), &job->query->arena, &job->statement, err));
    pool_submit(background, run_job, MOVE(job));
    return 0;
}

static int answer(struct query *query, const char *id, enum backup_status status,
                  struct error *err) {
    const struct header *header =
        header_named(&query->arena, "id String, status " BACKUP_STATUS_TYPE);
    AUTO(rows) rows = rows_of(header);
    rows_text(&rows, id);
    rows_uint(&rows, status);
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}

static int run(struct query *query, const struct statement *statement, struct error *err) {
    bool restores = statement->kind == STATEMENT_RESTORE;
    struct backup_order order;
    struct backup_record *record = NULL;
    TRY(read_order(query, statement, &order, err));
    struct uuid_text random_id = uuid_format(uuid_random());
    const char *id = *order.options.id ? order.options.id : random_id.text;
    bool is_async = statement->backup->async || order.options.async;
    TRY(backup_record_begin(&order, id, restores, &record, err));
    int code = is_async ? submit(query, statement, record, err)
                        : carry_out(&order, statement->kind, record, err);
    if (code || !is_async) backup_record_end(record, code ? err : NULL);
    TRY(code);
    if (is_async) return answer(query, id, restores ? RESTORING : CREATING_BACKUP, err);
    return answer(query, id, restores ? RESTORED : BACKUP_CREATED, err);
}

static int prepare(UNUSED struct query *query, struct statement *statement, struct error *err) {
    if (!statement->cluster) return 0;
    return FAIL_HINT(err, ERR_NOT_IMPLEMENTED,
                     "Run it on one replica of each shard. On the other replicas, RESTORE with "
                     "structure_only = 1.",
                     "BACKUP and RESTORE with ON CLUSTER are not implemented");
}

REGISTER(statement_handler, backup) = {STATEMENT_BACKUP, .prepare = prepare, .run = run};
REGISTER(statement_handler, restore) = {STATEMENT_RESTORE, .prepare = prepare, .run = run};

static int start(UNUSED struct server *server, UNUSED struct error *err) {
    background = pool_create("backup", BACKGROUND_THREADS);
    return 0;
}

// The jobs see that the server is stopping.
static void stop(UNUSED struct server *server) { pool_destroy(MOVE(background)); }

REGISTER(service, backups) = {SERVICE_WORKERS, start, stop};
