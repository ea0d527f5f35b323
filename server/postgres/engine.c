// ENGINE = MaterializedPostgreSQL('host:port', database, table, user, password [, schema]). In a
// database of that engine the arguments are the database's, and only the table may be given.
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "server/context/merge_tree.h"
#include "server/postgres/database.h"
#include "server/postgres/definition.h"
#include "server/postgres/feed.h"
#include "server/postgres/slot.h"
#include "storage/table/storage.h"

static const struct engine engine_mirror;

struct mirror *mirror_of(struct engine_table *table) {
    return table->engine == &engine_mirror ? CONTAINER_OF(table, struct mirror, base) : NULL;
}

static int prepare(struct query *query, struct create_table *create, struct error *err) {
    struct arena *arena = &query->arena;
    struct ast_list *arguments = &create->engine.arguments;
    const struct engine_clause *database = database_engine_of(create->name.database, arena);
    TRY(pg_settle_arguments(query, arguments, err));
    if (database && arguments->count <= 1) {
        const char *table =
            arguments->count ? arguments->items[0]->literal.string.data : create->name.table;
        *arguments = database_table_arguments(database, table, arena);
    }
    struct pg_target target;
    struct source_table source;
    const struct schema *schema = NULL;
    AUTO(pg) *pg = NULL;
    TRY(pg_target_of(arguments, arena, &target, err));
    TRY(pg_connect(query, &target.address, PG_PLAIN, &pg, err));
    TRY(slot_check_server(pg, err));
    TRY(source_describe(pg, &target, COLUMNS_REPLICATED, arena, &source, err));
    TRY(mirror_complete(create, &source, arena, err));
    TRY(schema_of_statement(query, create, &schema, err));
    return mirror_check(schema, &source, err);
}

static int check_readable(struct mirror *mirror, const struct schema *schema, struct error *err) {
    struct mirror_status status = mirror_status(mirror);
    struct table_label label = table_label(mirror->base.parts);
    if (status.has_rows && schema->version >= mirror->reshaped) return 0;
    return FAIL_HINT(
        err, ERR_NOT_INITIALIZED, "See system.postgresql_mirrors.",
        "Table %s.%s has yet to be copied from PostgreSQL (%" PRIu64 " rows so far)%s%.400s",
        label.database, label.table, status.copied_rows,
        status.is_failing || status.phase == PHASE_PAUSED ? ": " : "",
        status.is_failing || status.phase == PHASE_PAUSED ? status.failure.message : "");
}

// The check stands on both sides of the moment at which the scan takes its parts.
static int read_mirror(struct relation *relation, struct query *query,
                       const struct read_request *request, struct stream **out, struct error *err) {
    struct mirror *mirror = mirror_of(relation->owner);
    bool may_be_empty = query_root(query)->defines_view;
    struct relation *final = arena_copy(&query->arena, relation, sizeof *relation);
    final->is_final = true;
    if (!may_be_empty) TRY(check_readable(mirror, relation->schema, err));
    TRY(mirror->stored->read(final, query, request, out, err));
    return may_be_empty ? 0 : check_readable(mirror, relation->schema, err);
}

static void keep_as_it_is(struct relation *relation, UNUSED struct query *query,
                          struct relation **out) {
    *out = relation;
}

static const struct relation_methods methods = {read_mirror, .applies_filter = true,
                                                .make_final = keep_as_it_is};

static bool is_same_address(const struct pg_address *a, const struct pg_address *b) {
    return text_equal(a->endpoint, b->endpoint) && text_equal(a->database, b->database) &&
           text_equal(a->user, b->user) && text_equal(a->password, b->password);
}

// The mirrors in a database of this engine share a slot.
static void choose_slot(const struct table_spec *spec, struct mirror *mirror) {
    struct query *query = spec->creator;
    char *slot = mirror->state.slot;
    struct uuid name = uuid_random();
    snprintf(slot, SLOT_NAME_SIZE, "ramet_%016" PRIx64 "%016" PRIx64, name.high, name.low);
    if (!database_engine_of(spec->create->name.database, &query->arena)) return;
    struct table_list tables = databases_tables(query, spec->create->name.database);
    EACH (table, &tables) {
        const struct mirror *other = mirror_of(*table);
        if (!other || !is_same_address(&other->target.address, &mirror->target.address)) continue;
        snprintf(slot, SLOT_NAME_SIZE, "%s", other->slot);
        return;
    }
}

static void mirror_destroy(struct mirror *mirror) {
    mirror_state_cleanup(&mirror->state);
    arena_cleanup(&mirror->arena);
    mem_free(mirror);
}
DEFINE_CLEANUP(mirror, mirror_destroy)

static int open_mirror(const struct table_spec *spec, struct engine_table **out,
                       struct error *err) {
    AUTO(mirror) *mirror = NEW(mirror);
    mirror->mutex = MUTEX_INIT(LOCK_LEAF);
    TRY(pg_target_of(&spec->create->engine.arguments, &mirror->arena, &mirror->target, err));
    if (spec->creator) {
        choose_slot(spec, mirror);
        mirror_state_put(&mirror->state, spec->uuid, spec->batch);
    } else {
        TRY(mirror_state_load(storage_catalog(spec->server->storage), spec->uuid, &mirror->state,
                              err));
    }
    TRY(merge_tree_open(spec, NULL, &mirror->base, err));
    mirror->slot = arena_strdup(&mirror->arena, mirror->state.slot);
    mirror->stored = mirror->base.relation.methods;
    mirror->base.relation.methods = &methods;
    mirror_adopt(mirror, mirror->state);
    struct part_list unfinished = {0};
    table_staged_parts(mirror->base.parts, &unfinished);
    mirror_discard(mirror, &unfinished);
    mirror->server = spec->server;
    if (!spec->creator) feed_join(mirror), feed_start(mirror);
    *out = &MOVE(mirror)->base;
    return 0;
}

// A new database starts its feed when it has all its tables.
static int populate(struct engine_table *table, struct query *query, struct error *err) {
    struct mirror *mirror = mirror_of(table);
    feed_join(mirror);
    if (query->statement && query->statement->kind == STATEMENT_CREATE_DATABASE) return 0;
    feed_start(mirror);
    return feed_await(mirror, query, clock_ms() + FIRST_SNAPSHOT_WAIT_MS, err);
}

static void close_mirror(struct engine_table *table) { feed_leave(mirror_of(table)); }

static void destroy(struct engine_table *table) { mirror_destroy(mirror_of(table)); }

static int drop(struct engine_table *table, struct query *query, struct catalog_batch *batch,
                struct error *err) {
    struct mirror *mirror = mirror_of(table);
    struct sharing shares;
    feed_leave(mirror);
    if (mirror_state_sharing(storage_catalog(mirror->server->storage), table->uuid, &mirror->state,
                             &shares, err)) {
        feed_join(mirror), feed_start(mirror);
        return error_nonzero(err->code);
    }
    mirror_state_erase(table->uuid, batch);
    if (!shares.slot || (!shares.source && mirror->state.oid))
        slot_release_eventually(query, &mirror->target.address, mirror->slot,
                                shares.slot ? mirror->state.oid : 0, batch);
    return 0;
}

static int check_query(void *query, struct error *err) { return query_check(query, err); }

static int optimize(struct engine_table *table, struct query *query,
                    const struct optimize *statement, struct error *err) {
    if (statement->deduplicate)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "A mirror has no duplicates to remove");
    struct optimize_request request;
    TRY(merge_tree_read_optimize(table, query, statement, &request, err));
    request.runner = (struct merge_runner){query_threads(query), check_query, query};
    return table_optimize(table->parts, &request, &(bool){false}, err);
}

REGISTER(engine, mirror) = {.name = MIRROR_ENGINE,
                            .is_merge_tree = true,
                            .prepare = prepare,
                            .open = open_mirror,
                            .populate = populate,
                            .close = close_mirror,
                            .destroy = destroy,
                            .drop = drop,
                            .optimize = optimize};
