// RENAME TABLE and EXCHANGE TABLES. The steps are worked out on copies of the definitions, and then
// all take effect in one commit, or none does.
#include "server/context/detached_tables.h"
#include "server/context/statement.h"
#include "server/statements/claim.h"

struct renaming {
    struct query *query;
    VECTOR(struct table_change) changes; // each `create` is ours to change
};

static bool same_name(struct table_name a, struct table_name b) {
    return text_equal(a.database, b.database) && text_equal(a.table, b.table);
}

// The definition of the table that has this name after the steps so far, or NULL.
static int find(struct renaming *renaming, struct table_name name, struct create_table **out,
                struct error *err) {
    struct query *query = renaming->query;
    struct engine_table *table = databases_find(query, name);
    *out = NULL;
    for (size_t i = 0; i < renaming->changes.count; i++) {
        const struct table_change *change = &renaming->changes.items[i];
        if (same_name(change->create->name, name)) *out = (struct create_table *)change->create;
        if (change->table == table) table = NULL;
    }
    if (*out || !table) return database_require(name.database, err);
    struct statement *definition = NULL;
    TRY(engine_table_definition(table, &query->arena, &definition, err));
    *out = &definition->create_table;
    ARENA_PUSH(&query->arena, &renaming->changes, (struct table_change){table, *out});
    return 0;
}

static int missing(struct table_name name, struct error *err) {
    return FAIL(err, ERR_UNKNOWN_TABLE, "Table %s.%s does not exist", name.database, name.table);
}

static int take_step(struct renaming *renaming, const struct statement *statement,
                     struct rename step, struct error *err) {
    struct create_table *from = NULL, *to = NULL;
    TRY(find(renaming, step.from, &from, err));
    if (!from) return statement->if_exists ? 0 : missing(step.from, err);
    TRY(find(renaming, step.to, &to, err));
    if (statement->kind == STATEMENT_EXCHANGE) {
        if (!to) return missing(step.to, err);
        to->name = step.from;
    } else if (to) {
        return FAIL(err, ERR_TABLE_ALREADY_EXISTS, "Table %s.%s already exists", step.to.database,
                    step.to.table);
    }
    TRY(detached_tables_check_name(step.to, err));
    from->name = step.to;
    return 0;
}

static void tell_engine(const struct table_change *change) {
    struct engine_table *table = change->table;
    struct table_name name = change->create->name;
    if (table->parts) table_relabel(table->parts, name.database, name.table);
    if (table->engine->renamed) table->engine->renamed(table, name.database, name.table);
}

static int run_rename(struct query *query, const struct statement *statement, struct error *err) {
    size_t count = statement->renames.count;
    struct table_name *names = ARENA_ARRAY(&query->arena, struct table_name, count * 2);
    for (size_t i = 0; i < count; i++) {
        names[i * 2] = statement->renames.items[i].from;
        names[i * 2 + 1] = statement->renames.items[i].to;
    }
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, names, count * 2, err));
    struct renaming renaming = {.query = query};
    for (size_t i = 0; i < count; i++)
        TRY(take_step(&renaming, statement, statement->renames.items[i], err));
    const struct table_change *changes = renaming.changes.items;
    AUTO(catalog_batch) batch = {0};
    for (size_t i = 0; i < renaming.changes.count; i++)
        databases_record_table(changes[i].table->uuid, changes[i].create, TABLE_FINISHED, &batch);
    TRY(commit_statement(query, &batch, err));
    databases_publish_tables(changes, renaming.changes.count);
    for (size_t i = 0; i < renaming.changes.count; i++) tell_engine(&changes[i]);
    return 0;
}

REGISTER(statement_handler, rename) = {.kind = STATEMENT_RENAME, .run = run_rename};
REGISTER(statement_handler, exchange) = {.kind = STATEMENT_EXCHANGE, .run = run_rename};
