// CREATE, DROP, TRUNCATE and EXISTS for temporary tables.
#include "server/context/temporary.h"

#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/ingest/insert.h"
#include "server/statements/definition.h"

static int create_temporary(struct query *query, const struct statement *statement,
                            struct error *err) {
    struct create_table *create =
        arena_copy(&query->arena, &statement->create_table, sizeof *create);
    if (create->engine.name && !text_equal(create->engine.name, "Memory"))
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "A temporary table with the engine %s is not implemented", create->engine.name);
    struct engine_table *old = temporary_find(query, create->name.table);
    if (old && !create->or_replace)
        return statement->if_exists ? 0
                                    : FAIL(err, ERR_TABLE_ALREADY_EXISTS,
                                           "Temporary table %s already exists", create->name.table);
    struct stream *rows = NULL;
    struct engine_table *table = NULL;
    create->engine.name = "Memory";
    if (create->select)
        TRY(run_subquery(query, select_within_settings(query, create->select), &rows, err));
    TRY(definition_complete(query, create, rows ? rows->header : NULL, err));
    TRY(temporary_create(query->server, create, &query->session->temporaries, &table, err));
    int code = fills_table(create)
                   ? insert_stream(query, &engine_table_hold(table, query)->relation, rows, err)
                   : 0;
    if (code || old) temporary_drop(&query->session->temporaries, code ? table : old);
    return code;
}

static int run_temporary(struct query *query, const struct statement *statement,
                         struct error *err) {
    if (statement->kind == STATEMENT_CREATE_TABLE) return create_temporary(query, statement, err);
    bool exists = temporary_find(query, statement->table.table) != NULL;
    if (statement->kind == STATEMENT_EXISTS_TABLE) {
        const struct header *header = header_named(&query->arena, "result UInt8");
        AUTO(rows) rows = rows_of(header);
        rows_uint(&rows, exists);
        TRY(query_begin_result(query, header, err));
        return query_write_result(query, rows.block, err);
    }
    struct engine_table *table = NULL;
    if (!exists && statement->if_exists) return 0;
    TRY(temporary_get(query, statement->table.table, &table, err));
    if (statement->kind == STATEMENT_TRUNCATE) return table->engine->truncate(table, query, err);
    temporary_drop(&query->session->temporaries, table);
    return 0;
}

REGISTER(statement_handler, temporary) = {.temporary = true, .run = run_temporary};
