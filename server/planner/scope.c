#include "server/planner/scope.h"

#include "compute/aggregates/aggregate.h"
#include "compute/functions/definition.h"
#include "compute/operators/window.h"
#include "server/context/table_argument.h"
#include "server/planner/format_row.h"
#include "sql/parser.h"

// Twice the parser's limit, as aliases may deepen a tree that it accepted.
enum { MAX_DEPTH = 2 * PARSER_MAX_DEPTH };

struct alias {
    const struct ast *node;
    const struct expr *bound[2]; // once it has been: with plain keys, and with Nullable ones
    bool expanding;              // inside its own definition, the name is a column's
};

static int collect_aliases(struct scope *scope, const struct ast *node, struct error *err) {
    if (!node || node->kind == AST_ASTERISK) return 0;
    for (size_t i = 0; i < node->arguments.count; i++)
        TRY(collect_aliases(scope, node->arguments.items[i], err));
    if (!node->alias) return 0;
    const struct alias *known = map_get(&scope->aliases, slice_of(node->alias));
    if (known && !ast_equal(known->node, node))
        return FAIL(err, ERR_MULTIPLE_EXPRESSIONS_FOR_ALIAS,
                    "Different expressions have the same alias `%s`", node->alias);
    if (!known)
        map_put(&scope->aliases, slice_of(node->alias),
                arena_copy(scope_arena(scope), &(struct alias){node}, sizeof *known));
    return 0;
}

static int bind_alias(struct scope *scope, struct alias *alias, const struct expr **out,
                      struct error *err) {
    const struct expr **bound = &alias->bound[scope->nullable_keys != NULL];
    if (!*bound) {
        struct ast bare = *alias->node;
        bare.alias = NULL;
        alias->expanding = true;
        int code = bind_expr(&scope->binder, &bare, bound, err);
        alias->expanding = false;
        TRY(code);
    }
    *out = *bound;
    return 0;
}

void scope_forget_aliases(struct scope *scope) {
    MAP_EACH (entry, &scope->aliases) {
        struct alias *alias = entry->value;
        alias->bound[0] = alias->bound[1] = NULL;
    }
}

// An outer WITH's expression is bound anew in each SELECT that uses it.
static struct alias *find_outer_alias(struct scope *scope, const char *name) {
    for (const struct scope *outer = scope->outer; outer; outer = outer->outer) {
        for (size_t i = 0; i < outer->select->with.count; i++) {
            const struct ast *node = outer->select->with.items[i];
            if (!node->alias || !text_equal(node->alias, name)) continue;
            struct alias *alias =
                arena_copy(scope_arena(scope), &(struct alias){node}, sizeof *alias);
            map_put(&scope->aliases, slice_of(name), alias);
            return alias;
        }
    }
    return NULL;
}

static int bind_name(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    const struct named *column = scope_find_column(scope, node);
    bool is_bare = !node->table && !node->parameters.count;
    struct alias *alias = is_bare ? map_get(&scope->aliases, slice_of(node->name)) : NULL;
    if (column &&
        (!alias || alias->expanding || scope->plan->query->settings.prefer_column_name_to_alias))
        return *out = column->expr, scope_check_readable(scope, column, err);
    if (is_bare && !alias) alias = find_outer_alias(scope, node->name);
    if (alias && !alias->expanding) return bind_alias(scope, alias, out, err);
    for (const struct scope *outer = scope->outer; outer; outer = outer->outer)
        if (outer->is_in_subquery && scope_find_column(outer, node))
            return FAIL_HINT(
                err, ERR_NOT_IMPLEMENTED, "Write it as a JOIN, or with IN.",
                "A correlated subquery, which uses `%s` of the query around it, is not "
                "implemented",
                node->name);
    if (is_bare && slice_is_nocase(slice_of(node->name), "current_user"))
        return expr_call(&scope->binder.builder, "currentUser", NULL, 0, out, err);
    return bind_fail_unknown(node, &scope->plan->inputs, err);
}

const struct common_table *scope_common_table(const struct scope *scope, struct table_name name,
                                              struct scope *home) {
    size_t depth = scope->depth;
    for (; scope && !name.database; scope = scope->outer) {
        if (scope->working && text_equal(scope->working->table->name, name.table))
            return *home = *scope, scope->working->table;
        for (size_t i = 0; i < scope->common_table_count; i++) {
            const struct common_table *table = &scope->select->common_tables.items[i];
            if (!text_equal(table->name, name.table)) continue;
            *home = *scope;
            home->common_table_count = i; // so it cannot name itself
            home->depth = depth;
            home->working = NULL;
            return table;
        }
    }
    return NULL;
}

// In `x IN name`, the name is a table's unless it is a column's or an alias.
static const struct select *select_behind_in(struct scope *scope, struct ast *list) {
    if (list->kind == AST_SUBQUERY) return list->select;
    if (list->kind != AST_IDENTIFIER || list->database) return NULL;
    const struct alias *alias = list->table ? NULL : map_get(&scope->aliases, slice_of(list->name));
    if (alias) return alias->node->kind == AST_SUBQUERY ? alias->node->select : NULL;
    if (scope_find_column(scope, list) || (!list->table && find_outer_alias(scope, list->name)))
        return NULL;
    struct table_name name = {list->table, list->name};
    struct scope home;
    if (!scope_common_table(scope, name, &home)) name = query_qualify(scope->plan->query, name);
    list->table = name.database; // as in FROM, the tree records what the name meant
    return select_all_from(scope_arena(scope), (struct table_source){name, .is_behind_in = true});
}

// The node becomes a cast of the value, so that it can be printed for other servers.
static int bind_parameter(struct scope *scope, struct ast *node, const struct expr **out,
                          struct error *err) {
    const struct query *query = scope->plan->query;
    const char *name = node->arguments.items[0]->literal.string.data;
    const struct type *type = NULL;
    TRY(type_parse(node->arguments.items[1]->literal.string, &type, err));
    if (query->defines_view) {
        AUTO(column) *stand_in = column_defaults(type, 1);
        return *out = expr_constant(scope_arena(scope), stand_in, 0), 0;
    }
    size_t at = query->parameters.count;
    while (at && !text_equal(query->parameters.items[at - 1].name, name)) at--;
    if (!at)
        return FAIL(err, ERR_UNKNOWN_QUERY_PARAMETER, "The query parameter `%s` is not set", name);
    struct ast *operands[] = {query->parameters.items[at - 1].value, node->arguments.items[1]};
    const char *alias = node->alias;
    *node = *ast_function(scope_arena(scope), "CAST", operands, 2);
    node->alias = alias;
    const struct column *value = NULL;
    if (bind_constant(&scope->binder.builder, node, &value, err))
        return FAIL(err, ERR_BAD_QUERY_PARAMETER, "The query parameter `%s` is not a %s: %s", name,
                    type->name, err->message);
    *out = expr_constant(scope_arena(scope), value, 0);
    return 0;
}

static int bind_setting(struct scope *scope, const struct expr_list *arguments,
                        const struct expr **out, struct error *err) {
    const struct column *name = arguments->count == 1 ? arguments->items[0]->constant : NULL;
    if (!name || name->type->kind != TYPE_STRING)
        return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT, "getSetting takes a constant name");
    const struct setting *setting = query_setting_find(column_get_string(name, 0));
    if (!setting)
        return FAIL(err, ERR_UNKNOWN_SETTING, "Unknown setting %.*s",
                    SLICE_ARGS(column_get_string(name, 0)));
    AUTO(buffer) text = {0};
    setting_print(setting, &scope->plan->query->settings, &text);
    struct ast *value = ast_string(scope_arena(scope), buffer_slice(&text));
    if (setting->kind != SETTING_TEXT)
        TRY(parse_expression(buffer_slice(&text), scope_arena(scope), &value, err));
    if (setting->kind == SETTING_BOOL) value->literal.kind = LITERAL_BOOL;
    return bind_expr(&scope->binder, value, out, err);
}

const char *scope_aggregate_name(const struct scope *scope, const char *name) {
    bool stays = !scope->plan->query->settings.aggregate_functions_null_for_empty ||
                 !aggregate_exists(name) || aggregate_is_never_null(name) ||
                 strstr(name, "OrNull") || strstr(name, "State");
    if (stays) return name;
    // Rows that -If leaves out count as none.
    int stem = (int)strlen(name) - (strcmp(name + strlen(name) - 2, "If") ? 0 : 2);
    return arena_printf(scope_arena(scope), "%.*sOrNull%s", stem, name, name + stem);
}

// The casts that the server adds are called _CAST, and give the very type that they name.
static int keep_nullable(struct scope *scope, const char *function, struct expr_list *arguments,
                         struct error *err) {
    const struct column *name = arguments->count == 2 ? arguments->items[1]->constant : NULL;
    const struct type *type = NULL;
    if (!name || name->type->kind != TYPE_STRING || !arguments->items[0]->type->nullable ||
        (!slice_is_nocase(slice_of(function), "CAST") && !text_equal(function, "accurateCast")))
        return 0;
    TRY(type_parse(column_get_string(name, 0), &type, err));
    if (type->low_cardinality) return 0;
    return bind_expr(&scope->binder,
                     ast_string(scope_arena(scope), slice_of(type_nullable(type)->name)),
                     &arguments->items[1], err);
}

static int bind_aggregate(struct scope *scope, const struct ast *node,
                          const struct ast_list *operands, const struct expr **out,
                          struct error *err) {
    struct expr_list arguments = {0}, parameters = {0};
    const struct expr_list *nullable_keys = MOVE(scope->nullable_keys);
    int code = bind_list(&scope->binder, operands, &arguments, err);
    scope->nullable_keys = nullable_keys;
    TRY(code);
    TRY(bind_list(&scope->binder, &node->parameters, &parameters, err));
    TRY(expr_aggregate(scope_arena(scope), scope_aggregate_name(scope, node->name), &parameters,
                       &arguments, out, err));
    if (!((*out)->flags & EXPR_HAS_WINDOW)) return 0;
    return FAIL(err, ERR_ILLEGAL_AGGREGATION, "A window function is found inside %s", node->name);
}

FUNCTION(arrayJoin, "a", .bind = bind_misplaced);
FUNCTION(getSetting, "S", .bind = bind_misplaced);

static int bind_plain_call(struct scope *scope, const struct ast *node, const struct expr **out,
                           struct error *err) {
    struct ast_list expanded = {0};
    struct expr_list arguments = {0};
    TRY(scope_expand(scope, &node->arguments, &expanded, err));
    if (!function_find(node->name) && aggregate_exists(node->name))
        return bind_aggregate(scope, node, &expanded, out, err);
    if (window_function_exists(node->name))
        return FAIL(err, ERR_BAD_ARGUMENTS, "%s needs OVER", node->name);
    if (node->parameters.count && !function_find(node->name))
        return function_unknown(node->name, err);
    if (node->parameters.count)
        return FAIL(err, ERR_UNKNOWN_FUNCTION, "There is no function %s with parameters",
                    node->name);
    TRY(bind_list(&scope->binder, &expanded, &arguments, err));
    if (slice_is_nocase(slice_of(node->name), "grouping"))
        return bind_grouping_call(scope, &arguments, out, err);
    if (scope->plan->query->settings.cast_keep_nullable)
        TRY(keep_nullable(scope, node->name, &arguments, err));
    if (is_format_row(node->name))
        return bind_format_row(&scope->binder.builder, node->name, &expanded, &arguments, out, err);
    if (text_equal(node->name, "getSetting")) return bind_setting(scope, &arguments, out, err);
    if (!text_equal(node->name, "arrayJoin"))
        return bind_named_call(&scope->binder, node->name, &arguments, out, err);
    if (arguments.count == 1) return expr_unnest(scope_arena(scope), arguments.items[0], out, err);
    return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "arrayJoin takes one argument");
}

// Views and shards then keep the table's database. A result's column keeps the name as written.
static void qualify_named_table(struct scope *scope, struct ast *table) {
    struct query *query = scope->plan->query;
    bool is_bare = table->kind == AST_IDENTIFIER && !table->table;
    const struct alias *alias = is_bare ? map_get(&scope->aliases, slice_of(table->name)) : NULL;
    if (is_bare && !alias) alias = find_outer_alias(scope, table->name);
    if (alias && alias->node->kind == AST_LITERAL)
        *table = (struct ast){AST_LITERAL, .literal = alias->node->literal};
    const struct ast *qualified = query_qualify_argument(query, table);
    if (qualified == table) return;
    const struct ast *written = arena_copy(scope_arena(scope), table, sizeof *table);
    *table = *qualified;
    if (query->statement && query->statement->kind == STATEMENT_SELECT) table->written = written;
}

static int bind_call(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct ast *const *operands = node->arguments.items;
    bool negated = false;
    if (node->window) return bind_window_call(scope, node, out, err);
    if (ast_is_in(node, &negated)) {
        const struct select *select = select_behind_in(scope, operands[1]);
        return select ? bind_in_subquery(scope, node, select, out, err) : 0;
    }
    if (call_names_table(node)) qualify_named_table(scope, operands[0]);
    if (node->is_operator && text_equal(node->name, QUERY_PARAMETER))
        return bind_parameter(scope, (struct ast *)node, out, err);
    if (slice_is_nocase(slice_of(node->name), "exists") && node->arguments.count == 1 &&
        operands[0]->kind == AST_SUBQUERY)
        return bind_exists(scope, operands[0]->select, out, err);
    return bind_plain_call(scope, node, out, err);
}

static int bind_node(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct alias *alias = node->alias ? map_get(&scope->aliases, slice_of(node->alias)) : NULL;
    if (alias && !alias->expanding && ast_equal(alias->node, node))
        return bind_alias(scope, alias, out, err);
    if (node->kind == AST_FUNCTION) TRY(bind_call(scope, node, out, err));
    if (node->kind == AST_SUBQUERY) TRY(bind_scalar_subquery(scope, node->select, out, err));
    if (node->kind == AST_IDENTIFIER) TRY(bind_name(scope, node, out, err));
    ptrdiff_t key = *out && scope->nullable_keys ? expr_list_find(scope->nullable_keys, *out) : -1;
    if (key >= 0) *out = scope->plan->keys.items[key];
    return 0;
}

static int bind_hook(struct binder *binder, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct scope *scope = CONTAINER_OF(binder, struct scope, binder);
    if (scope->depth > MAX_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_AST,
                    "The query nests deeper than %d levels once aliases are expanded", MAX_DEPTH);
    scope->depth++;
    int code = bind_node(scope, node, out, err);
    scope->depth--;
    return code;
}

int scope_init(struct scope *scope, struct error *err) {
    const struct select *select = scope->select;
    scope->binder =
        (struct binder){scope->plan->query->builder, NULL, bind_hook,
                        .matches_nulls = scope->plan->query->settings.transform_null_in};
    scope->common_table_count = select->common_tables.count;
    const struct ast_list *lists[] = {&select->with, &select->columns, &select->group_by,
                                      &select->limit_by};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t j = 0; j < lists[i]->count; j++)
            TRY(collect_aliases(scope, lists[i]->items[j], err));
    for (size_t i = 0; i < select->order_by.count; i++)
        TRY(collect_aliases(scope, select->order_by.items[i].expr, err));
    TRY(collect_aliases(scope, select->prewhere, err));
    TRY(collect_aliases(scope, select->where, err));
    TRY(collect_aliases(scope, select->qualify, err));
    return collect_aliases(scope, select->having, err);
}

void scope_cleanup(struct scope *scope) { map_cleanup(&scope->aliases); }
