// Statements that look after a table: ALTER of its settings, TRUNCATE, OPTIMIZE, and SYSTEM's
// STOP MERGES, START MERGES and FLUSH LOGS.
#include "server/context/merge_tree.h"
#include "server/context/statement.h"
#include "server/context/system_log.h"
#include "server/statements/claim.h"
#include "server/statements/definition.h"
#include "server/statements/materialized.h"
#include "sql/print.h"
#include "storage/table/merging.h"

static int unsupported(const struct engine_table *table, const char *what, struct error *err) {
    return FAIL(err, ERR_NOT_IMPLEMENTED, "Engine %s does not support %s", table->engine->name,
                what);
}

static int change_clause(struct query *query, const struct assignment_list *changes,
                         struct assignment_list *clause, struct table_settings *out,
                         struct error *err) {
    TRY(merge_tree_settings(query->server, changes, out, err));
    for (size_t i = 0; i < changes->count; i++) {
        if (table_setting_is_fixed(changes->items[i].name))
            return FAIL(err, ERR_READONLY_SETTING, "Setting '%s' is fixed when a table is created",
                        changes->items[i].name);
        definition_assign(&query->arena, clause, changes->items[i]);
    }
    return merge_tree_settings(query->server, clause, out, err);
}

static int run_alter(struct query *query, const struct statement *statement, struct error *err) {
    if (alters_view(statement->alter.commands.items->kind))
        return view_alter(query, &statement->alter, err);
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &statement->alter.table, 1, err));
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, statement->alter.table, &table, err));
    if (!table->parts) return unsupported(table, "changing settings", err);
    struct statement *definition = NULL;
    TRY(engine_table_definition(table, &query->arena, &definition, err));
    struct create_table *create = &definition->create_table;
    struct table_settings settings;
    EACH (command, &statement->alter.commands) {
        if (command->kind != ALTER_MODIFY_SETTING && command->kind != ALTER_RESET_SETTING)
            return unsupported(table, alter_kind_name(command->kind), err);
        TRY(change_clause(query, &command->assignments, &create->engine.settings, &settings, err));
    }
    AUTO(catalog_batch) batch = {0};
    databases_record_table(table->uuid, create, true, &batch);
    TRY(commit_statement(query, &batch, err));
    databases_publish_tables(&(struct table_change){table, create}, 1);
    table_change_settings(table->parts, &settings);
    if (table->engine->settings_changed) table->engine->settings_changed(table);
    return 0;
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

static void switch_merges(struct engine_table *table, bool stop) {
    if (!table->parts) return;
    table_stop_merges(table->parts, stop);
    if (table->engine->settings_changed) table->engine->settings_changed(table);
}

static int run_merges(struct query *query, const struct statement *statement, struct error *err) {
    const struct system_command *command = &statement->system;
    if (command->table.table) {
        struct engine_table *table = NULL;
        TRY(databases_get_opened(query, command->table, &table, err));
        switch_merges(table, command->stop);
        return 0;
    }
    struct table_list tables = databases_tables(query, NULL);
    for (size_t i = 0; i < tables.count; i++) switch_merges(tables.items[i], command->stop);
    return 0;
}

static int run_flush_logs(UNUSED struct query *query, UNUSED const struct statement *statement,
                          struct error *err) {
    return system_logs_flush(err);
}

REGISTER(statement_handler, alter) = {.kind = STATEMENT_ALTER, .run = run_alter};
REGISTER(statement_handler, truncate) = {.kind = STATEMENT_TRUNCATE, .run = run_truncate};
REGISTER(statement_handler, optimize) = {.kind = STATEMENT_OPTIMIZE, .run = run_optimize};
REGISTER(statement_handler, merges) = {STATEMENT_SYSTEM, SYSTEM_MERGES, .run = run_merges};
REGISTER(statement_handler, flush_logs) = {STATEMENT_SYSTEM, SYSTEM_FLUSH_LOGS,
                                           .run = run_flush_logs};
