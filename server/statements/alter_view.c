// ALTER TABLE ... MODIFY QUERY and MODIFY REFRESH.
#include "server/statements/materialized.h"

#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/statements/claim.h"
#include "storage/catalog/catalog.h"

static int change(struct query *query, struct create_table *create,
                  const struct alter_command *command, struct error *err) {
    struct materialized *view = create->materialized;
    if (!alters_view(command->kind))
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "MODIFY QUERY and MODIFY REFRESH go with no other command");
    if (command->select) return create->select = command->select, 0;
    if (!view->refresh)
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "A view that follows inserts cannot be given REFRESH");
    if (command->refresh->append && !view->refresh->append)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "A view cannot be given APPEND");
    EACH (name, &command->refresh->depends_on) *name = query_qualify(query, *name);
    command->refresh->append = view->refresh->append;
    view->refresh = command->refresh;
    return 0;
}

// A view with TO has the columns of its SELECT, and nothing else that reopening it would lose.
static int reopen(struct query *query, struct create_table *create, const struct header *selected,
                  struct engine_table **table, struct error *err) {
    create->columns.count = 0;
    EACH (field, selected)
        ARENA_PUSH(&query->arena, &create->columns, {field->name, field->type->name});
    AUTO(engine_table) *reopened = NULL;
    TRY(engine_table_open(&(struct table_spec){query->server, create, .uuid = (*table)->uuid},
                          &reopened, err));
    *table = engine_table_hold(reopened, query);
    return 0;
}

int view_alter(struct query *query, const struct alter *alter, struct error *err) {
    AUTO(claim) claim = {0};
    struct engine_table *old = NULL;
    struct statement *definition = NULL;
    TRY(claim_take(&claim, query, &alter->table, 1, err));
    TRY(databases_get_opened(query, alter->table, &old, err));
    TRY(engine_table_definition(old, &query->arena, &definition, err));
    struct create_table *create = &definition->create_table;
    if (!create->materialized)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Table %s.%s is not a materialized view",
                    alter->table.database, alter->table.table);
    const struct select *before = create->select;
    EACH (command, &alter->commands) TRY(change(query, create, command, err));

    struct stream *rows = NULL;
    query->defines_view = true;
    TRY(run_subquery(query, create->select, &rows, err));
    TRY(view_check(query, create, rows->header, err));
    struct engine_table *table = old;
    if (create->materialized->to.table && create->select != before)
        TRY(reopen(query, create, rows->header, &table, err));
    AUTO(catalog_batch) batch = {0};
    databases_record_table(table->uuid, create, true, &batch);
    TRY(commit_statement(query, &batch, err));
    struct table_change changes[] = {{table, create}, {old, NULL}};
    databases_publish_tables(changes, table == old ? 1 : 2);
    return 0;
}
