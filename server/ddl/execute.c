// In the catalog, until the host's position in the queue has passed the entry:
//     ddl/ran/ID   its status, as in ZooKeeper
#include "server/ddl/execute.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/context/statement.h"
#include "server/context/trace.h"
#include "sql/parser.h"
#include "storage/table/storage.h"

static char *key_of(const char *id) { return mem_printf("ddl/ran/%s", id); }

int ddl_record_find(struct catalog *catalog, const char *id, bool *found, struct ddl_status *out,
                    struct error *err) {
    AUTO_FREE char *key = key_of(id);
    AUTO(buffer) record = {0};
    TRY(catalog_get(catalog, key, &record, found, err));
    if (*found) *out = ddl_status_decode(buffer_slice(&record));
    return 0;
}

static int note_found(void *found, UNUSED const char *key, UNUSED struct slice value,
                      UNUSED struct error *err) {
    *(bool *)found = true;
    return 0;
}

int ddl_records_exist(struct catalog *catalog, bool *found, struct error *err) {
    AUTO_FREE char *prefix = key_of("");
    *found = false;
    return catalog_scan_keys(catalog, prefix, note_found, found, err);
}

static void record(const char *id, const struct ddl_status *status, struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(id);
    AUTO(buffer) bytes = {0};
    ddl_status_encode(status, &bytes);
    catalog_put(batch, key, buffer_slice(&bytes));
}

void ddl_record_erase(const char *id, struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(id);
    catalog_delete(batch, key);
}

static void join_trace(struct query *query, const struct ddl_entry *entry) {
    struct slice rest = slice_of(entry->id);
    struct uuid trace_id;
    uint64_t span_id = 0;
    slice_split(&rest, ';');
    if (!traceparent_parse(slice_split(&rest, ';'), &trace_id, &span_id)) return;
    trace_join(query->trace, trace_id, span_id);
    query->initial_id = arena_text(&query->arena, rest);
}

static int run(struct server *server, const struct ddl_entry *entry, struct error *err) {
    struct session session;
    session_init_trusted(&session, server);
    snprintf(session.database, sizeof session.database, "%s", entry->database);
    EACH (setting, &entry->settings)
        TRY(query_settings_set(&session.settings, slice_of(setting->name),
                               slice_of(setting->value ? setting->value : ""), err));
    AUTO(catalog_batch) batch = {0};
    AUTO(query) *query = query_create(server, &session, NULL);
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(entry->query), &query->arena, &statement, err));
    statement->cluster = NULL;
    record(entry->id, &(struct ddl_status){0}, &batch);
    query->is_initial = false;
    join_trace(query, entry);
    query->ddl_id = entry->id;
    query->commit_with = &batch;
    TRY(run_statement(query, statement, slice_of(entry->query), err));
    return batch.operations.size ? catalog_commit(storage_catalog(server->storage), &batch, err)
                                 : 0;
}

static bool was_interrupted(struct server *server, int code, uint64_t connection) {
    if (server->stopping) return true;
    return (code == ERR_KEEPER_EXCEPTION || code == ERR_TABLE_IS_READ_ONLY) &&
           (!connection || keeper_await_connection(server->keeper) != connection);
}

bool ddl_execute(struct server *server, const struct ddl_entry *entry, struct ddl_status *out) {
    if (server->stopping) return false;
    uint64_t connection = keeper_await_connection(server->keeper), started_ms = clock_ms();
    struct error err;
    int code = run(server, entry, &err);
    if (code && was_interrupted(server, code, connection)) return false;
    *out = (struct ddl_status){(uint64_t)code, code ? mem_strdup(error_describe(&err).text) : NULL,
                               clock_ms() - started_ms};
    if (!code) return true;
    AUTO(catalog_batch) batch = {0};
    record(entry->id, out, &batch);
    if (catalog_commit(storage_catalog(server->storage), &batch, &err))
        log_warning("Cannot record the failure of an ON CLUSTER statement: %s", err.message);
    return true;
}
