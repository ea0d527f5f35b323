// DROP TABLE, and CREATE and DROP DATABASE.
#include "base/log.h"
#include "server/context/database_engine.h"
#include "server/context/statement.h"
#include "server/statements/attach.h"
#include "server/statements/claim.h"

static int drop(struct query *query, struct engine_table *table, bool ends_statement,
                struct error *err) {
    struct table_removal removal = {query->server, query, .ends_statement = ends_statement};
    TRY(engine_table_drop(table, &removal, err));
    databases_publish_tables(&(struct table_change){.table = table}, 1);
    return 0;
}

static int require_view(struct query *query, struct engine_table *table, struct error *err) {
    struct statement *definition = NULL;
    TRY(engine_table_definition(table, &query->arena, &definition, err));
    const struct create_table *create = &definition->create_table;
    if (keeps_select(create)) return 0;
    return FAIL_HINT(err, ERR_INCORRECT_QUERY, "Use DROP TABLE.", "Table %s.%s is not a view",
                     create->name.database, create->name.table);
}

static int run_drop_table(struct query *query, const struct statement *statement,
                          struct error *err) {
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &statement->table, 1, err));
    if (statement->if_exists && !databases_find(query, statement->table)) return 0;
    struct engine_table *table = NULL;
    TRY(databases_get(query, statement->table, &table, err));
    if (statement->names_view) TRY(require_view(query, table, err));
    bool is_dictionary = text_equal(table->engine->name, "Dictionary");
    if (statement->names_dictionary != is_dictionary)
        return FAIL_HINT(
            err, is_dictionary ? ERR_CANNOT_DETACH_DICTIONARY_AS_TABLE : ERR_INCORRECT_QUERY,
            is_dictionary ? "Use DROP DICTIONARY." : "Use DROP TABLE.", "%s.%s is %sa dictionary",
            statement->table.database, statement->table.table, is_dictionary ? "" : "not ");
    return drop(query, table, true, err);
}

static int add_database(struct query *query, const struct statement *statement, bool *added,
                        struct error *err) {
    struct table_name name = {.database = statement->name};
    AUTO(claim) claim = {0};
    if (!database_exists(name.database)) TRY(claim_take(&claim, query, &name, 1, err));
    if (database_exists(name.database)) {
        if (statement->if_exists) return 0;
        return FAIL_HINT(err, ERR_DATABASE_ALREADY_EXISTS, "Add IF NOT EXISTS.",
                         "Database %s already exists", name.database);
    }
    AUTO(catalog_batch) batch = {0};
    const char *comment = statement->database_comment ? statement->database_comment : "";
    databases_record(name.database, comment, &batch);
    if (statement->database_engine) database_engine_record(statement, &batch);
    TRY(commit_statement(query, &batch, err));
    if (statement->database_engine) database_engine_publish(statement);
    databases_publish(name.database, comment);
    *added = true;
    return 0;
}

static int run_drop_database(struct query *query, const struct statement *statement,
                             struct error *err) {
    struct table_name name = {.database = statement->name};
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &name, 1, err));
    if (statement->if_exists && !database_exists(name.database)) return 0;
    TRY(database_require(name.database, err));
    struct detached_table_list detached = detached_tables_find(name, &query->arena);
    struct catalog_batch *progress = MOVE(query->commit_with); // the statement is not over yet
    int code = 0;
    for (size_t i = 0; i < detached.count && !code; i++)
        code = table_attach(query, &detached.items[i], err);
    query->commit_with = progress;
    TRY(code);
    struct table_list tables = databases_tables(query, name.database);
    for (size_t i = 0; i < tables.count; i++) TRY(drop(query, tables.items[i], false, err));
    AUTO(catalog_batch) batch = {0};
    databases_erase(name.database, &batch);
    database_engine_erase(name.database, &batch);
    TRY(commit_statement(query, &batch, err));
    database_engine_withdraw(name.database);
    databases_withdraw(name.database);
    return 0;
}

// Under a query of its own, as the statement's may have been cancelled.
static void abandon_database(struct server *server, const char *name) {
    struct session session;
    session_init_trusted(&session, server);
    AUTO(query) *query = query_create(server, &session, NULL);
    struct error err;
    if (run_drop_database(query, &(struct statement){.name = name, .if_exists = true}, &err))
        log_warning("Cannot remove the unfinished database %s: %s", name, err.message);
}

static int run_create_database(struct query *query, const struct statement *statement,
                               struct error *err) {
    struct engine_clause *clause = statement->database_engine;
    const struct database_engine *engine = NULL;
    bool added = false;
    if (clause) TRY(database_engine_find(clause->name, &engine, err));
    if (engine) TRY(engine->prepare(query, clause, err));
    TRY(add_database(query, statement, &added, err));
    int code = added && engine ? engine->populate(query, statement->name, clause, err) : 0;
    if (code) abandon_database(query->server, statement->name);
    return code;
}

REGISTER(statement_handler, drop_table) = {.kind = STATEMENT_DROP_TABLE, .run = run_drop_table};
REGISTER(statement_handler, create_database) = {.kind = STATEMENT_CREATE_DATABASE,
                                                .run = run_create_database};
REGISTER(statement_handler, drop_database) = {.kind = STATEMENT_DROP_DATABASE,
                                              .run = run_drop_database};
