// How a table becomes a replica, and stops being one.
#include "base/log.h"
#include "base/random.h"
#include "server/replicated/replicated.h"
#include "storage/replicator/registry.h"
#include "storage/table/merging.h"

enum { JOIN_ATTEMPTS = 3 };

// The table's mutex is held, or nobody else knows the table yet.
static int open_runner(struct replicated_table *table, struct runner_options options,
                       struct error *err) {
    struct replicator *replicator = NULL;
    TRY(replication_require(&replicator, err));
    options.table = table->base.parts;
    options.follower = &table->follower;
    options.path = table->path;
    options.name = table->name;
    options.schema = table->schema;
    options.disk = table->disk;
    options.switches = table->switches;
    TRY(runner_open(replicator, &options, &table->runner, err));
    table_review_expiry(options.table);
    return 0;
}

void membership_resume(struct replicated_table *table) {
    LOCK(&table->mutex);
    if (table->runner || table->closed || !*table->path) return;
    if (open_runner(table, (struct runner_options){0}, &table->obstacle))
        log_warning("The replica at %s is read-only: %s", table->path, table->obstacle.message);
}

void membership_pause(struct replicated_table *table, const char *reason) {
    LOCK(&table->mutex);
    if (!table->runner) return;
    runner_close(table->runner);
    runner_unref(MOVE(table->runner));
    error_set(&table->obstacle, ERR_TABLE_IS_READ_ONLY, "", "Replica %s of %s %s", table->name,
              table->path, reason);
}

int membership_leave(struct replicated_table *table, struct query *query, struct error *err) {
    AUTO(arena) arena = {0};
    struct runner_status status;
    replicated_status(table, &arena, &status);
    if (status.replica.is_halted) return 0; // it is no member, or can no longer say that it is not
    struct replica_request leave = {.kind = REQUEST_LEAVE};
    if (replicated_call(table, query, &leave, err)) {
        replicated_status(table, &arena, &status);
        return status.replica.is_halted ? 0 : error_nonzero(err->code);
    }
    // Whoever next creates a table at the path finishes this, should it fail.
    struct error cause;
    if (leave.table_closed &&
        registry_remove(table->server->keeper, (struct layout){table->path, leave.generation},
                        &cause))
        log_warning("The nodes of the dropped table at %s remain: %s", table->path, cause.message);
    return 0;
}

static int reopen_restored(struct replicated_table *table, struct error *err) {
    struct replicator *replicator = NULL;
    TRY(replication_require(&replicator, err));
    LOCK(&table->mutex);
    if (table->runner || table->closed)
        return FAIL(err, ERR_ABORTED, "Another statement has restarted or dropped the replica");
    TRY(runner_prepare_restore(replicator, table->base.parts, table->path, err));
    return open_runner(table, (struct runner_options){.is_restored = true}, err);
}

int membership_restore(struct replicated_table *table, struct query *query, struct error *err) {
    // Waiting lets a replica that is just reconnecting find out what has become of its log.
    struct runner_status status;
    int code = replicated_call(table, query, &(struct replica_request){.kind = REQUEST_START}, err);
    replicated_status(table, &query->arena, &status);
    if (!code)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "Replica %s of %s needs no restoring: ZooKeeper has its log", table->name,
                    table->path);
    if (!status.replica.can_be_restored) return code;
    membership_pause(table, "is being restored");
    code = reopen_restored(table, err);
    if (!code)
        code = replicated_call(table, query, &(struct replica_request){.kind = REQUEST_START}, err);
    if (!code) return 0;
    membership_pause(table, "could not be restored");
    membership_resume(table);
    return code;
}

static void forget(struct replicated_table *table) {
    AUTO(catalog_batch) batch = {0};
    membership_pause(table, "could not join");
    runner_erase_saved(table_uuid(table->base.parts), &batch);
    structure_erase(table_uuid(table->base.parts), &batch);
    catalog_commit_lazy(storage_catalog(table->server->storage), &batch);
}

// The path may hold a table whose last replica is leaving; it is cleared away and made anew.
static int join(struct replicated_table *table, struct query *query, struct runner_options options,
                struct error *err) {
    struct keeper *keeper = table->server->keeper;
    options.is_new = true;
    for (int attempt = 1;; attempt++) {
        struct metadata metadata = {
            random_u64() | 1, table_settings(table->base.parts).replicated_deduplication_window,
            table->schema};
        TRY(registry_create(keeper, table->path, &metadata, err));
        TRY(open_runner(table, options, err));
        struct replica_request start = {.kind = REQUEST_START};
        int code = replicated_call(table, query, &start, err);
        if (!code) return 0;
        forget(table);
        if (code != ERR_TABLE_IS_READ_ONLY || !start.table_closed || attempt == JOIN_ATTEMPTS)
            return code;
        if (start.generation)
            TRY(registry_remove(keeper, (struct layout){table->path, start.generation}, err));
    }
}

// Without ON CLUSTER only this replica starts afresh, so it must still fit the others.
static int leave_for(struct replicated_table *old, const struct replicated_table *successor,
                     struct query *query, struct error *err) {
    struct replica_request sync = {REQUEST_SYNC, .sync_depth = SYNC_LOG};
    struct runner_status status;
    replicated_status(old, &query->arena, &status);
    if (status.replica.is_halted) return 0;
    TRY(replicated_call(old, query, &sync, err));
    replicated_status(old, &query->arena, &status);
    struct statement *definition = NULL;
    AUTO_FREE char *structure = NULL;
    TRY(engine_table_definition(&old->base, &query->arena, &definition, err));
    TRY(structure_print(old, &definition->create_table, &structure, err));
    if (!query->ddl_id && status.replica.members.count > 1 &&
        !schemas_match(structure, successor->schema))
        return FAIL_HINT(err, ERR_INCOMPATIBLE_COLUMNS,
                         "Add ON CLUSTER to replace it on all of them, or use another path.",
                         "The table at %s has other replicas, with another structure", old->path);
    return membership_leave(old, query, err);
}

int membership_join(struct replicated_table *table, const struct table_spec *spec,
                    struct error *err) {
    struct query *query = spec->creator;
    struct replicated_table *old = spec->replaces ? replicated_of(spec->replaces) : NULL;
    struct runner_options options = {0};
    if (!old || !text_equal(old->path, table->path)) return join(table, query, options, err);
    options.reset_token = replicated_statement_token(query);
    if (!query->ddl_id || !text_equal(old->name, table->name))
        TRY(leave_for(old, table, query, err));
    options.replaced_disk = old->disk;
    membership_pause(old, "has been replaced");
    int code = join(table, query, options, err);
    if (code) membership_resume(old);
    return code;
}
