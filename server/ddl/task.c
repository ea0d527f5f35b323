// In the catalog, until the host's position in the queue has passed the entry:
//     ddl/ran/ID   its status, as in ZooKeeper
#include "server/ddl/task.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/net.h"
#include "server/context/statement.h"
#include "sql/parser.h"
#include "storage/table/storage.h"

static char *key_of(const struct ddl_task *task) { return mem_printf("ddl/ran/%s", task->entry.id); }

static bool is_own_name(const struct config *config, struct ddl_host host) {
    if (host.port != config->tcp_port) return false;
    EACH (cluster, &config->clusters) {
        EACH (shard, &cluster->shards) {
            EACH (replica, &shard->replicas) {
                if (replica->is_local && text_equal(replica->host, host.name)) return true;
            }
        }
    }
    return net_is_local(host.name);
}

static int load_status(struct ddl_task *task, struct error *err) {
    AUTO_FREE char *key = key_of(task);
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(storage_catalog(task->server->storage), key, &record, &found, err));
    if (found) task->status = ddl_status_decode(buffer_slice(&record));
    task->stage = found ? DDL_RAN : DDL_WAITING;
    return 0;
}

int ddl_task_create(struct server *server, const char *node, uint64_t number, struct slice bytes,
                    struct ddl_task **out, struct error *err) {
    AUTO(ddl_task) *task = NEW(ddl_task);
    *task = (struct ddl_task){.server = server, .number = number, .stage = DDL_REPORTED};
    task->node = arena_strdup(&task->arena, node);
    struct error cause;
    if (ddl_entry_decode(bytes, &task->entry, &cause)) {
        log_warning("Skipping the ON CLUSTER entry %s: %s", node, cause.message);
        ddl_entry_cleanup(&task->entry);
    }
    EACH (host, &task->entry.hosts) {
        if (is_own_name(server->config, *host)) ARENA_PUSH(&task->arena, &task->own_names, *host);
    }
    if (task->own_names.count) {
        // One that does not parse touches nothing: it fails when it is run.
        struct statement *statement = NULL;
        if (!parse_statement(slice_of(task->entry.query), &task->arena, &statement, &cause))
            task->scope = ddl_scope_of(statement, &task->arena);
        TRY(load_status(task, err));
    }
    *out = MOVE(task);
    return 0;
}

void ddl_task_destroy(struct ddl_task *task) {
    ddl_entry_cleanup(&task->entry);
    ddl_status_cleanup(&task->status);
    arena_cleanup(&task->arena);
    mem_free(task);
}

static void record(const struct ddl_task *task, struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(task);
    AUTO(buffer) bytes = {0};
    ddl_status_encode(&task->status, &bytes);
    catalog_put(batch, key, buffer_slice(&bytes));
}

void ddl_task_forget(const struct ddl_task *task, struct catalog_batch *batch) {
    if (!task->own_names.count) return;
    AUTO_FREE char *key = key_of(task);
    catalog_delete(batch, key);
}

static int execute(struct ddl_task *task, struct error *err) {
    const struct ddl_entry *entry = &task->entry;
    struct session session;
    session_init_trusted(&session, task->server);
    snprintf(session.database, sizeof session.database, "%s", entry->database);
    EACH (setting, &entry->settings)
        TRY(query_settings_set(&session.settings, slice_of(setting->name),
                               slice_of(setting->value ? setting->value : ""), err));
    AUTO(catalog_batch) batch = {0};
    AUTO(query) *query = query_create(task->server, &session, NULL);
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(entry->query), &query->arena, &statement, err));
    statement->cluster = NULL;
    record(task, &batch);
    query->is_initial = false;
    query->ddl_id = entry->id;
    query->commit_with = &batch;
    TRY(run_statement(query, statement, slice_of(entry->query), err));
    if (!batch.operations.size) return 0;
    return catalog_commit(storage_catalog(task->server->storage), &batch, err);
}

static bool was_interrupted(const struct ddl_task *task, int code, uint64_t connection) {
    if (task->server->stopping) return true;
    return (code == ERR_KEEPER_EXCEPTION || code == ERR_TABLE_IS_READ_ONLY) &&
           (!connection || keeper_await_connection(task->server->keeper) != connection);
}

enum ddl_task_stage ddl_task_run(struct ddl_task *task) {
    if (task->server->stopping) return DDL_WAITING;
    uint64_t connection = keeper_await_connection(task->server->keeper), started_ms = clock_ms();
    struct error err;
    int code = execute(task, &err);
    if (code && was_interrupted(task, code, connection)) return DDL_WAITING;
    task->status.duration_ms = clock_ms() - started_ms;
    if (code) {
        AUTO(catalog_batch) batch = {0};
        task->status.code = (uint64_t)code;
        task->status.message = mem_strdup(error_describe(&err).text);
        record(task, &batch);
        if (catalog_commit(storage_catalog(task->server->storage), &batch, &err))
            log_warning("Cannot record the failure of %s: %s", task->node, err.message);
    }
    return ddl_task_report(task) ? DDL_REPORTED : DDL_RAN;
}

// Sends `op` for the child of the entry that each of this host's names has.
static bool write_nodes(const struct ddl_task *task, const char *prefix, struct keeper_op op) {
    AUTO(arena) arena = {0};
    EACH (host, &task->own_names) {
        op.path = arena_printf(&arena, "%s/%s", task->node, ddl_host_node(&arena, prefix, *host));
        if (keeper_code_is_lost(keeper_call(task->server->keeper, &op, 1, NULL))) return false;
    }
    return true;
}

bool ddl_task_report(const struct ddl_task *task) {
    AUTO(buffer) bytes = {0};
    ddl_status_encode(&task->status, &bytes);
    return write_nodes(task, DDL_FINISHED_PREFIX,
                       (struct keeper_op){KEEPER_CREATE, .data = buffer_slice(&bytes)});
}

void ddl_task_show_active(const struct ddl_task *task, bool active) {
    write_nodes(task, DDL_ACTIVE_PREFIX,
                (struct keeper_op){active ? KEEPER_CREATE : KEEPER_REMOVE,
                                   .version = KEEPER_ANY_VERSION, .ephemeral = active});
}
