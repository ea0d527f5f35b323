// The rights that each command of ALTER TABLE needs.
#include "compute/expression/bind.h"
#include "server/access/authority.h"
#include "server/context/authorize.h"
#include "server/context/databases.h"
#include "sql/parser.h"

static enum privilege privilege_for(const struct alter_command *command) {
    switch (command->kind) {
    case ALTER_ADD_COLUMN: return PRIVILEGE_ALTER_ADD_COLUMN;
    case ALTER_DROP_COLUMN: return PRIVILEGE_ALTER_DROP_COLUMN;
    case ALTER_RENAME_COLUMN: return PRIVILEGE_ALTER_RENAME_COLUMN;
    case ALTER_MODIFY_COLUMN: return PRIVILEGE_ALTER_MODIFY_COLUMN;
    case ALTER_COMMENT_COLUMN: return PRIVILEGE_ALTER_COMMENT_COLUMN;
    case ALTER_CLEAR_COLUMN: return PRIVILEGE_ALTER_CLEAR_COLUMN;
    case ALTER_MATERIALIZE_COLUMN: return PRIVILEGE_ALTER_MATERIALIZE_COLUMN;
    case ALTER_MODIFY_ORDER_BY: return PRIVILEGE_ALTER_ORDER_BY;
    case ALTER_MODIFY_SAMPLE_BY:
    case ALTER_REMOVE_SAMPLE_BY: return PRIVILEGE_ALTER_SAMPLE_BY;
    case ALTER_ADD_CONSTRAINT: return PRIVILEGE_ALTER_ADD_CONSTRAINT;
    case ALTER_DROP_CONSTRAINT: return PRIVILEGE_ALTER_DROP_CONSTRAINT;
    case ALTER_MODIFY_TTL:
    case ALTER_REMOVE_TTL: return PRIVILEGE_ALTER_TTL;
    case ALTER_MATERIALIZE_TTL: return PRIVILEGE_ALTER_MATERIALIZE_TTL;
    case ALTER_ADD_INDEX: return PRIVILEGE_ALTER_ADD_INDEX;
    case ALTER_DROP_INDEX: return PRIVILEGE_ALTER_DROP_INDEX;
    case ALTER_ADD_PROJECTION: return PRIVILEGE_ALTER_ADD_PROJECTION;
    case ALTER_DROP_PROJECTION: return PRIVILEGE_ALTER_DROP_PROJECTION;
    case ALTER_MATERIALIZE_INDEX: return PRIVILEGE_ALTER_MATERIALIZE_INDEX;
    case ALTER_MATERIALIZE_PROJECTION: return PRIVILEGE_ALTER_MATERIALIZE_PROJECTION;
    case ALTER_MODIFY_QUERY: return PRIVILEGE_ALTER_VIEW_MODIFY_QUERY;
    case ALTER_MODIFY_REFRESH: return PRIVILEGE_ALTER_VIEW_MODIFY_REFRESH;
    case ALTER_MODIFY_SETTING:
    case ALTER_RESET_SETTING: return PRIVILEGE_ALTER_SETTINGS;
    case ALTER_MODIFY_COMMENT: return PRIVILEGE_ALTER_MODIFY_COMMENT;
    case ALTER_UPDATE: return PRIVILEGE_ALTER_UPDATE;
    case ALTER_DELETE:
    case ALTER_DROP_PARTITION:
    case ALTER_DETACH_PARTITION:
    case ALTER_REPLACE_PARTITION:
    case ALTER_DROP_DETACHED: return PRIVILEGE_ALTER_DELETE;
    case ALTER_ATTACH_PARTITION: return PRIVILEGE_INSERT;
    case ALTER_MOVE_PARTITION:
        return command->table.table ? PRIVILEGE_ALTER_DELETE : PRIVILEGE_ALTER_MOVE_PARTITION;
    default: return PRIVILEGE_ALTER_TABLE;
    }
}

// An expression is computed later, with all rights, so what it reads is checked now. Its own
// table's columns matter only to a user who can read some of them, and so could copy others there.
static int check_reads(struct query *query, struct table_name table, const struct ast *node,
                       struct error *err) {
    if (!node) return 0;
    struct stream *rows = NULL;
    if (node->kind == AST_SUBQUERY) TRY(run_subquery(query, node->select, &rows, err));
    const struct engine_table *own = databases_find(query, table);
    const struct schema *schema = own ? engine_table_schema(own) : NULL;
    if (node->kind == AST_IDENTIFIER && schema &&
        !query_authorize_some(query, PRIVILEGE_SELECT, table, err)) {
        const char *dotted =
            arena_printf(&query->arena, "%s.%s", node->table ? node->table : "", node->name);
        const char *name = schema_find(schema, dotted) ? dotted : node->name;
        if (schema_find(schema, name))
            TRY(query_authorize_column(query, PRIVILEGE_SELECT, table, name, err));
    }
    if (ast_is_in(node, &(bool){false}) && node->arguments.items[1]->kind == AST_IDENTIFIER) {
        const struct ast *list = node->arguments.items[1];
        struct table_source source = {{list->table, list->name}, .is_behind_in = true};
        if (!schema || list->table || !schema_find(schema, list->name))
            TRY(run_subquery(query, select_all_from(&query->arena, source), &rows, err));
    }
    EACH (argument, &node->arguments) TRY(check_reads(query, table, *argument, err));
    return 0;
}

static int check_expressions(struct query *query, struct table_name table,
                             const struct alter_command *command, struct error *err) {
    if (query->trusted) return 0;
    TRY(check_reads(query, table, command->expr, err));
    TRY(check_reads(query, table, command->column.default_expr, err));
    EACH (assignment, &command->assignments) TRY(check_reads(query, table, assignment->value, err));
    return query_refuse_row_filters_met(query, "a mutation", err);
}

// Or the user could rewrite hidden rows into ones that the policy shows, or read them in errors.
static int confine(struct query *query, struct table_name table, struct alter_command *command,
                   struct error *err) {
    const char *filter = query_row_filter(query, table, &query->arena);
    struct ast *conditions[] = {NULL, command->expr};
    if (!filter) return 0;
    TRY(parse_expression(slice_of(filter), &query->arena, &conditions[0], err));
    command->expr = ast_function(&query->arena, "and", conditions, 2);
    return 0;
}

static int authorize_copy(struct query *query, struct table_name from, struct table_name to,
                          struct error *err) {
    TRY(query_authorize(query, PRIVILEGE_SELECT, from, err));
    TRY(query_authorize(query, PRIVILEGE_INSERT, to, err));
    return query_refuse_row_filter(query, from, "a copy of a partition", err);
}

static int authorize_command(struct query *query, struct table_name table,
                             struct alter_command *command, struct error *err) {
    enum privilege privilege = privilege_for(command);
    if (command->kind == ALTER_UPDATE) {
        EACH (assignment, &command->assignments)
            TRY(query_authorize_column(query, privilege, table, assignment->name, err));
        TRY(check_expressions(query, table, command, err));
        return confine(query, table, command, err);
    }
    const char *column = command->column.name ? command->column.name : command->name;
    bool by_column = privilege_info(privilege)->group == PRIVILEGE_ALTER_COLUMN;
    TRY(query_authorize_column(query, privilege, table, by_column ? column : NULL, err));
    if (!command->table.table) {
        TRY(check_expressions(query, table, command, err));
        return command->kind == ALTER_DELETE ? confine(query, table, command, err) : 0;
    }
    command->table = query_qualify(query, command->table);
    return command->kind == ALTER_MOVE_PARTITION
               ? authorize_copy(query, table, command->table, err)
               : authorize_copy(query, command->table, table, err);
}

// The new SELECT will run with the rights of the view's definer.
static int authorize_new_query(struct query *query, struct table_name name,
                               const struct select *select, struct error *err) {
    struct engine_table *table = databases_find(query, name);
    struct statement *definition = NULL;
    if (table) TRY(engine_table_definition(table, &query->arena, &definition, err));
    const struct materialized *view = definition ? definition->create_table.materialized : NULL;
    if (!view || !text_equal(view->definer ? view->definer : "default", query->user))
        TRY(query_authorize(query, PRIVILEGE_SET_DEFINER, EVERYTHING, err));
    struct stream *rows = NULL;
    query->defines_view = true;
    return run_subquery(query, select, &rows, err);
}

int authorize_alter(struct query *query, struct alter *alter, struct error *err) {
    alter->table = query_qualify(query, alter->table);
    EACH (command, &alter->commands) {
        TRY(authorize_command(query, alter->table, command, err));
        if (command->select) TRY(authorize_new_query(query, alter->table, command->select, err));
    }
    return 0;
}
