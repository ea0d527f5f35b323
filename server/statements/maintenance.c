// Statements that look after a table: TRUNCATE, OPTIMIZE, and SYSTEM's STOP MERGES, START MERGES
// and FLUSH LOGS.
#include "server/context/statement.h"
#include "server/context/system_log.h"
#include "server/statements/claim.h"
#include "storage/table/merging.h"
#include "storage/table/moves.h"

static int unsupported(const struct engine_table *table, const char *what, struct error *err) {
    return FAIL(err, ERR_NOT_IMPLEMENTED, "Engine %s does not support %s", table->engine->name,
                what);
}

static int run_truncate(struct query *query, const struct statement *statement, struct error *err) {
    TRY(check_changeable(statement->table, err));
    if (statement->if_exists && !databases_find(query, statement->table)) return 0;
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, statement->table, &table, err));
    return table->engine->truncate ? table->engine->truncate(table, query, err)
                                   : unsupported(table, "TRUNCATE", err);
}

static int run_optimize(struct query *query, const struct statement *statement, struct error *err) {
    TRY(check_changeable(statement->optimize.table, err));
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, statement->optimize.table, &table, err));
    return table->engine->optimize
               ? table->engine->optimize(table, query, &statement->optimize, err)
               : unsupported(table, "OPTIMIZE", err);
}

static void switch_merges(struct engine_table *table, const struct system_command *command) {
    if (!table->parts) return;
    if (command->action == SYSTEM_MOVES) return table_stop_moves(table->parts, command->stop);
    (command->action == SYSTEM_MERGES ? table_stop_merges : table_stop_expiry)(table->parts,
                                                                               command->stop);
    if (table->engine->settings_changed) table->engine->settings_changed(table);
}

static int run_merges(struct query *query, const struct statement *statement, struct error *err) {
    const struct system_command *command = &statement->system;
    if (command->table.table) {
        struct engine_table *table = NULL;
        TRY(databases_get_opened(query, command->table, &table, err));
        switch_merges(table, command);
        return 0;
    }
    struct table_list tables = databases_tables(query, NULL);
    for (size_t i = 0; i < tables.count; i++) switch_merges(tables.items[i], command);
    return 0;
}

static int run_flush_logs(UNUSED struct query *query, UNUSED const struct statement *statement,
                          struct error *err) {
    return system_logs_flush(err);
}

REGISTER(statement_handler, truncate) = {.kind = STATEMENT_TRUNCATE, .run = run_truncate};
REGISTER(statement_handler, optimize) = {.kind = STATEMENT_OPTIMIZE, .run = run_optimize};
REGISTER(statement_handler, merges) = {STATEMENT_SYSTEM, SYSTEM_MERGES, .run = run_merges};
REGISTER(statement_handler, ttl_merges) = {STATEMENT_SYSTEM, SYSTEM_TTL_MERGES, .run = run_merges};
REGISTER(statement_handler, moves) = {STATEMENT_SYSTEM, SYSTEM_MOVES, .run = run_merges};
REGISTER(statement_handler, flush_logs) = {STATEMENT_SYSTEM, SYSTEM_FLUSH_LOGS,
                                           .run = run_flush_logs};
