// The Replicated engines: each a MergeTree whose parts are named, merged and dropped by a log.

#include "server/context/merge_tree.h"
#include "server/replicated/replicated.h"

static struct replicated_table *self_of(struct engine_table *table) {
    return CONTAINER_OF(table, struct replicated_table, base);
}

struct replicated_table *replicated_of(struct engine_table *table) {
    return table->engine->changer == &replicated_changer ? self_of(table) : NULL;
}

int replicated_runner(struct replicated_table *table, struct runner **out, struct error *err) {
    LOCK(&table->mutex);
    // The table's background work may get here while it is being opened.
    if (!table->runner && !table->obstacle.code)
        return FAIL(err, ERR_TABLE_IS_READ_ONLY, "The replica is starting");
    if (!table->runner) {
        *err = table->obstacle;
        return error_nonzero(err->code);
    }
    *out = runner_ref(table->runner);
    return 0;
}

static int check_query(void *query, struct error *err) { return query_check(query, err); }

struct patience replicated_patience(struct query *query) {
    return (struct patience){query ? check_query : NULL, query};
}

uint64_t replicated_timeout_ms(const struct query *query) {
    double seconds = query->settings.receive_timeout;
    return seconds > 0 ? (uint64_t)(MIN(seconds, (double)UINT32_MAX) * 1000) + 1 : 0;
}

int replicated_call(struct replicated_table *table, struct query *query,
                    struct replica_request *request, struct error *err) {
    AUTO(runner) *runner = NULL;
    TRY(replicated_runner(table, &runner, err));
    return runner_call(runner, request, replicated_patience(query), err);
}

void replicated_status(struct replicated_table *table, struct arena *arena,
                       struct runner_status *out) {
    AUTO(runner) *runner = NULL;
    struct error obstacle;
    if (!replicated_runner(table, &runner, &obstacle)) {
        runner_status(runner, arena, out);
        return;
    }
    const char *why = arena_printf(arena, "%s. %s", obstacle.message, obstacle.hint);
    *out = (struct runner_status){.replica = {.is_halted = true, .trouble = why, .warning = why}};
}

static int parse_quorum(const char *text, uint64_t *out, struct error *err) {
    *out = QUORUM_MAJORITY;
    if (text_equal(text, "auto") || (slice_to_u64(slice_of(text), out) && *out != QUORUM_MAJORITY))
        return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "insert_quorum is a number or 'auto', not '%s'", text);
}

static int commit(struct committer *committer, UNUSED struct table *parts,
                  const struct commit_request *block, struct error *err) {
    struct replicated_table *table = CONTAINER_OF(committer, struct replicated_table, committer);
    struct query *query = block->options->context;
    struct entry entry = {ENTRY_GET_PART, .version = block->version};
    struct replica_request insert = {REQUEST_INSERT, .change = &entry};
    TRY(parse_quorum(query->settings.insert_quorum, &insert.quorum, err));
    insert.timeout_ms = insert.quorum > 1 ? MAX(query->settings.insert_quorum_timeout, 1UL)
                                          : replicated_timeout_ms(query);
    if (block->options->deduplicate) insert.token = block->token;
    AUTO(runner) *runner = NULL;
    TRY(replicated_runner(table, &runner, err));
    return runner_insert(runner, block->parts, &insert, replicated_patience(query), err);
}

static void on_damage(struct committer *committer, UNUSED struct table *parts, struct part *part,
                      UNUSED const struct error *cause) {
    struct replicated_table *table = CONTAINER_OF(committer, struct replicated_table, committer);
    AUTO(runner) *runner = NULL;
    struct error obstacle;
    if (!replicated_runner(table, &runner, &obstacle)) runner_replace_damaged(runner, part);
}

static void on_due(struct committer *committer, struct part *part) {
    struct replicated_table *table = CONTAINER_OF(committer, struct replicated_table, committer);
    AUTO(runner) *runner = NULL;
    struct error obstacle;
    if (!replicated_runner(table, &runner, &obstacle)) runner_note_due(runner, part);
}

static int await_log(struct relation *relation, struct query *query, struct error *err) {
    if (!query->settings.select_sequential_consistency) return 0;
    struct replica_request sync = {REQUEST_SYNC, replicated_timeout_ms(query),
                                   .sync_depth = SYNC_ROWS};
    return replicated_call(self_of(relation->owner), query, &sync, err);
}

static void destroy_table(struct engine_table *base) {
    struct replicated_table *table = self_of(base);
    ASSERT(!table->runner);
    mem_free(table->path);
    mem_free(table->name);
    mem_free(table->schema);
    mem_free(table);
}

// A table that the server already had opens even if it cannot replicate, so that it can be read.
static int start_replica(struct replicated_table *table, const struct table_spec *spec,
                         struct error *err) {
    AUTO(arena) arena = {0};
    const char *path = "", *name = "";
    int code = arguments_resolve(spec->server->config, spec->create, spec->uuid, &arena, &path,
                                 &name, spec->creator ? err : &table->obstacle);
    table->path = mem_strdup(code ? "" : path);
    table->base.replica_path = table->path;
    table->name = mem_strdup(code ? "" : name);
    TRY(structure_print(table, spec->create, &table->schema, err));
    if (!spec->creator) TRY(structure_load(table, spec->uuid, err));
    if (spec->creator) return code ? code : membership_join(table, spec, err);
    membership_resume(table);
    return 0;
}

static int open_table(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    struct replicated_table *table = NEW(replicated_table);
    table->committer = (struct committer){commit, on_damage, on_due};
    table->follower.follow = structure_follow;
    table->server = spec->server;
    table->disk = replication_disk_of(spec->uuid);
    table->mutex = MUTEX_INIT(LOCK_DDL);
    if (merge_tree_open(spec, &table->committer, &table->base, err) ||
        start_replica(table, spec, err)) {
        if (table->base.parts) table_close(table->base.parts);
        table_unref(table->base.parts);
        mem_free(table->base.structure);
        destroy_table(&table->base);
        return error_nonzero(err->code);
    }
    table->methods = *table->base.relation.methods;
    table->methods.begin_read = await_log;
    table->base.relation.methods = &table->methods;
    *out = &table->base;
    return 0;
}

static void close_table(struct engine_table *base) {
    struct replicated_table *table = self_of(base);
    {
        LOCK(&table->mutex);
        table->closed = true;
    }
    membership_pause(table, "has been dropped or shut down");
}

static int drop_table(struct engine_table *base, struct query *query, struct catalog_batch *batch,
                      struct error *err) {
    TRY(membership_leave(self_of(base), query, err));
    runner_erase_saved(base->uuid, batch);
    structure_erase(base->uuid, batch);
    return 0;
}

void replicated_reconfigure(struct replicated_table *table) {
    LOCK(&table->mutex);
    if (table->runner) runner_configure(table->runner, table->switches);
}

static void settings_changed(struct engine_table *base) { replicated_reconfigure(self_of(base)); }

// With alter_sync = 2, the statement is over when it is on every replica.
static int await_others(struct engine_table *table, struct query *query, struct error *err) {
    return query->settings.alter_sync < 2 ? 0 : replicated_await_others(table, query, err);
}

static int truncate_table(struct engine_table *base, struct query *query, struct error *err) {
    struct part_name all = part_name_of_partition("");
    TRY(replicated_changer.exchange(base, query, &(struct part_exchange){.leaving = &all}, err));
    return await_others(base, query, err);
}

// One merged part is written again only if that can change it.
static int optimize_table(struct engine_table *base, struct query *query,
                          const struct optimize *statement, struct error *err) {
    const struct schema *schema = table_schema(base->parts);
    struct optimize_request terms;
    TRY(merge_tree_read_optimize(base, query, statement, &terms, err));
    struct entry entry = {ENTRY_OPTIMIZE, .text = (char *)terms.deduplicate,
                          .cleanup = terms.cleanup,
                          .rewrites = terms.final && !terms.skips_merged &&
                                      (terms.cleanup || terms.deduplicate || schema->version ||
                                       schema->ttl.rules.count)};
    struct replica_request optimize = {REQUEST_OPTIMIZE, .final = terms.final,
                                       .wait = query->settings.alter_sync > 0, .change = &entry};
    if (terms.partition) memcpy(optimize.partition, terms.partition, strlen(terms.partition));
    TRY(replicated_call(self_of(base), query, &optimize, err));
    if (optimize.changed_nothing && query->settings.optimize_throw_if_noop)
        return FAIL(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "There are no parts to merge");
    return await_others(base, query, err);
}

#define REPLICATED_ENGINE(id, engine_name)                                                         \
    REGISTER(engine, replicated_##id) = {.name = "Replicated" engine_name,                         \
                                         .is_merge_tree = true,                                    \
                                         .changer = &replicated_changer,                           \
                                         .prepare = arguments_prepare,                             \
                                         .open = open_table,                                       \
                                         .close = close_table,                                     \
                                         .destroy = destroy_table,                                 \
                                         .drop = drop_table,                                       \
                                         .settings_changed = settings_changed,                     \
                                         .truncate = truncate_table,                               \
                                         .optimize = optimize_table};
EACH_MERGE_TREE(REPLICATED_ENGINE)
