// CREATE [OR REPLACE] TABLE. The new table is opened, and filled from its SELECT, before any query
// can see it; one commit then makes it the table of that name and removes the one it replaces.
#include "base/log.h"
#include "server/context/statement.h"
#include "server/ingest/insert.h"
#include "server/statements/claim.h"
#include "server/statements/definition.h"
#include "server/statements/materialized.h"

static int choose_uuid(struct query *query, struct create_table *create, struct uuid *out,
                       struct error *err) {
    if (!create->uuid) {
        *out = uuid_random();
        create->uuid = arena_strdup(&query->arena, uuid_format(*out).text);
        return 0;
    }
    if (!uuid_parse(slice_of(create->uuid), out) || uuid_is_nil(*out))
        return FAIL(err, ERR_CANNOT_PARSE_UUID, "'%s' is not a valid UUID for a table",
                    create->uuid);
    if (databases_have_uuid(*out))
        return FAIL(err, ERR_TABLE_ALREADY_EXISTS, "Another table has the UUID %s", create->uuid);
    return 0;
}

static int fill(struct query *query, const struct table_spec *spec, struct engine_table *table,
                struct stream *rows, struct error *err) {
    // Recorded first, so that its parts are cleared away if the server dies meanwhile.
    databases_record_table(spec->uuid, spec->create, false, spec->batch);
    TRY(catalog_commit(storage_catalog(query->server->storage), spec->batch, err));
    if (spec->create->materialized)
        return insert_by_name(query, (struct table_name){0}, &table->relation, rows, err);
    return insert_stream(query, &table->relation, rows, err);
}

static int establish(struct query *query, const struct table_spec *spec, struct engine_table *table,
                     struct stream *rows, struct error *err) {
    if (rows) TRY(fill(query, spec, table, rows, err));
    databases_record_table(spec->uuid, spec->create, true, spec->batch);
    struct table_removal removal = {query->server, query, spec->batch, .ends_statement = true};
    TRY(spec->replaces ? engine_table_drop(spec->replaces, &removal, err)
                       : commit_statement(query, spec->batch, err));
    struct table_change changes[] = {{table, spec->create}, {spec->replaces, NULL}};
    databases_publish_tables(changes, spec->replaces ? 2 : 1);
    return 0;
}

static void abandon(struct query *query, struct engine_table *table) {
    struct error err;
    if (engine_table_drop(table, &(struct table_removal){query->server, .query = query}, &err))
        log_warning("Cannot remove the unfinished table %s.%s: %s", table->label.database,
                    table->label.table, err.message);
    engine_table_close(table);
}

static int run_create(struct query *query, const struct statement *statement, struct error *err) {
    struct create_table *create =
        arena_copy(&query->arena, &statement->create_table, sizeof *create);
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &create->name, 1, err));
    TRY(database_require(create->name.database, err));
    AUTO(catalog_batch) batch = {0};
    struct table_spec spec = {query->server, create, .creator = query, .batch = &batch,
                              .replaces = databases_find(query, create->name)};
    if (spec.replaces && !create->or_replace) {
        if (statement->if_exists) return 0;
        return FAIL_HINT(err, ERR_TABLE_ALREADY_EXISTS, "Add IF NOT EXISTS or OR REPLACE.",
                         "Table %s.%s already exists", create->name.database, create->name.table);
    }
    TRY(choose_uuid(query, create, &spec.uuid, err));
    struct stream *rows = NULL;
    query->defines_view = !fills_table(create);
    if (create->select) TRY(run_subquery(query, create->select, &rows, err));
    TRY(definition_complete(query, create, rows ? rows->header : NULL, err));
    if (rows && create->materialized) TRY(view_check(query, create, rows->header, err));
    if (!fills_table(create)) rows = NULL;
    struct engine_table *table = NULL;
    TRY(engine_table_open(&spec, &table, err));
    engine_table_hold(table, query);
    engine_table_unref(table);
    int code = establish(query, &spec, table, rows, err);
    if (code) abandon(query, table);
    return code;
}

static int prepare_create(struct query *query, struct statement *statement, struct error *err) {
    struct create_table *create = &statement->create_table;
    return create->materialized ? view_prepare(query, create, err) : 0;
}

REGISTER(statement_handler, create_table) = {
    .kind = STATEMENT_CREATE_TABLE, .prepare = prepare_create, .run = run_create};
