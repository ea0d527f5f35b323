// CREATE [OR REPLACE] TABLE. The new table is opened, and filled from its SELECT, before any query
// can see it; one commit then makes it the table of that name and removes the one it replaces.
#include "base/log.h"
#include "server/context/detached_tables.h"
#include "server/context/statement.h"
#include "server/dictionary/source.h"
#include "server/ingest/insert.h"
#include "server/statements/claim.h"
#include "server/statements/definition.h"
#include "server/statements/materialized.h"
#include "server/statements/rebuild.h"
#include "sql/print.h"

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

// So that its parts are cleared away if the server dies while it is filled.
static int record_unfinished(const struct table_spec *spec, struct error *err) {
    databases_record_table(spec->uuid, spec->create, TABLE_UNFINISHED, spec->batch);
    return catalog_commit(storage_catalog(spec->server->storage), spec->batch, err);
}

static int fill(struct query *query, const struct table_spec *spec, struct engine_table *table,
                struct stream *rows, bool by_name, struct error *err) {
    TRY(record_unfinished(spec, err));
    if (by_name)
        return insert_by_name(query, (struct table_name){0}, engine_table_relation(table, query),
                              rows, err);
    return insert_stream(query, engine_table_relation(table, query), rows, err);
}

static int establish(struct query *query, const struct table_spec *spec, struct engine_table *table,
                     struct stream *rows, struct error *err) {
    if (rows) TRY(fill(query, spec, table, rows, spec->create->materialized, err));
    if (table->engine->populate) {
        TRY(record_unfinished(spec, err));
        TRY(table->engine->populate(table, query, err));
    }
    databases_record_table(spec->uuid, spec->create, TABLE_FINISHED, spec->batch);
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
    if (create->must_exist) TRY(databases_get(query, create->name, &spec.replaces, err));
    if (spec.replaces && !create->or_replace) {
        if (statement->if_exists) return 0;
        return FAIL_HINT(
            err, create->dictionary ? ERR_DICTIONARY_ALREADY_EXISTS : ERR_TABLE_ALREADY_EXISTS,
            "Add IF NOT EXISTS or OR REPLACE.", "Table %s.%s already exists", create->name.database,
            create->name.table);
    }
    if (detached_tables_check_name(create->name, err)) return statement->if_exists ? 0 : err->code;
    TRY(choose_uuid(query, create, &spec.uuid, err));
    struct stream *rows = NULL;
    query->defines_view = !fills_table(create);
    if (create->select && !create->materialized && fills_table(create))
        create->select = select_within_settings(query, create->select);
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
    // The scheduler has noted lazily that the view's first refresh is not to be now.
    if (!code && create->materialized && create->materialized->empty)
        return catalog_commit(storage_catalog(query->server->storage), NULL, err);
    return code;
}

bool engine_can_rebuild(const char *name) {
    const struct engine *engine = NULL;
    struct error unknown;
    if (engine_find(name, &engine, &unknown) || text_starts_with(name, "Replicated")) return false;
    return engine->changer || engine->measure;
}

static bool is_defined_as(struct query *query, struct engine_table *table,
                          const struct statement *expected) {
    struct statement *actual = NULL;
    struct error ignored;
    if (databases_find(query, expected->create_table.name) != table ||
        engine_table_definition(table, &query->arena, &actual, &ignored))
        return false;
    AUTO(buffer) then = {0}, now = {0};
    print_statement(&then, expected, 0);
    print_statement(&now, actual, 0);
    return slice_equal(buffer_slice(&then), buffer_slice(&now));
}

// The name is claimed only for the swap, so that a DROP need not wait for the rows.
static int fill_and_swap(struct query *query, const struct table_spec *spec,
                         const struct statement *definition, struct engine_table *table,
                         struct stream *rows, struct error *err) {
    const struct table_name *name = &spec->create->name;
    TRY(fill(query, spec, table, rows, true, err));
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, name, 1, err));
    TRY(query_check(query, err));
    if (!is_defined_as(query, spec->replaces, definition))
        return FAIL(err, ERR_TABLE_IS_DROPPED,
                    "Table %s.%s was changed while its rows were computed", name->database,
                    name->table);
    return establish(query, spec, table, NULL, err);
}

int table_rebuild(struct query *query, struct engine_table *old, struct uuid uuid,
                  struct stream *rows, struct error *err) {
    struct statement *definition = NULL;
    TRY(engine_table_definition(old, &query->arena, &definition, err));
    const struct create_table *create = &definition->create_table;
    if (!engine_can_rebuild(create->engine.name))
        return FAIL(err, ERR_NOT_IMPLEMENTED, "The rows of a %s table cannot be replaced at once",
                    create->engine.name);
    AUTO(catalog_batch) batch = {0};
    struct table_spec spec = {query->server, create, .uuid = uuid, query, &batch, old};
    AUTO(engine_table) *table = NULL;
    TRY(engine_table_open(&spec, &table, err));
    int code = fill_and_swap(query, &spec, definition, table, rows, err);
    if (code) abandon(query, table);
    return code;
}

static int prepare_create(struct query *query, struct statement *statement, struct error *err) {
    struct create_table *create = &statement->create_table;
    if (create->dictionary) return dictionary_check_source(query, create, err);
    return create->materialized ? view_prepare(query, create, err) : 0;
}

REGISTER(statement_handler, create_table) = {
    .kind = STATEMENT_CREATE_TABLE, .prepare = prepare_create, .run = run_create};
