// SELECT, and the SHOW statements that are one in disguise.
#include "server/executor/select.h"

#include "server/context/databases.h"
#include "server/context/statement.h"
#include "sql/parser.h"
#include "sql/print.h"

static int run_select(struct query *query, const struct statement *statement, struct error *err) {
    struct stream *stream = NULL;
    TRY(select_open(query, statement->select, &stream, err));
    return stream_to_client(query, stream, err);
}

REGISTER(statement_handler, select) = {.kind = STATEMENT_SELECT, .run = run_select};

static const struct listing {
    const char *what, *select, *name_column, *order;
} listings[] = {
    {"TABLES", "name FROM system.tables", "name", "name"},
    {"DATABASES", "name FROM system.databases", "name", "name"},
    {"CLUSTERS", "DISTINCT cluster FROM system.clusters", "cluster", "cluster"},
    {"SETTINGS", "name, type, value FROM system.settings", "name", "name"},
    {"USERS", "name FROM system.users", "name", "name"},
    {"FUNCTIONS", "* FROM system.functions", "name", "name"},
    {"PROCESSLIST", "* FROM system.processes", "query", "elapsed DESC"},
    {"MERGES", "table, database, elapsed, progress FROM system.merges", "table", "elapsed DESC"},
};

static int run_show(struct query *query, const struct statement *statement, struct error *err) {
    const struct show *show = &statement->show;
    const struct listing *listing = listings;
    while (!text_equal(listing->what, show->what)) listing++;
    AUTO(buffer) sql = {0};
    buffer_printf(&sql, "SELECT %s WHERE 1", listing->select);
    if (text_equal(show->what, "TABLES")) {
        const char *database = show->database ? show->database : query->database;
        TRY(database_require(database, err));
        buffer_puts(&sql, " AND database = ");
        print_string_literal(&sql, slice_of(database));
    }
    if (show->like) {
        buffer_printf(&sql, " AND %s %s %s ", listing->name_column, show->not_like ? "NOT" : "",
                      show->like_ignores_case ? "ILIKE" : "LIKE");
        print_expr(&sql, show->like);
    }
    buffer_printf(&sql, " ORDER BY %s", listing->order);
    struct statement *select = NULL;
    TRY(parse_statement(buffer_slice(&sql), &query->arena, &select, err));
    select->select->limit = show->limit;
    return run_select(query, select, err);
}

REGISTER(statement_handler, show) = {.kind = STATEMENT_SHOW, .run = run_show};
