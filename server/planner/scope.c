#include "server/planner/scope.h"

#include "compute/aggregates/aggregate.h"
#include "sql/parser.h"

// Twice the parser's limit, as aliases may deepen a tree that it accepted.
enum { MAX_DEPTH = 2 * PARSER_MAX_DEPTH };

struct alias {
    const struct ast *node;
    const struct expr *bound; // once it has been
    bool expanding;           // inside its own definition, the name is a column's
};

static struct arena *arena_of(const struct scope *scope) { return scope->binder.builder.arena; }

static int collect_aliases(struct scope *scope, const struct ast *node, struct error *err) {
    if (!node) return 0;
    for (size_t i = 0; i < node->arguments.count; i++)
        TRY(collect_aliases(scope, node->arguments.items[i], err));
    if (!node->alias) return 0;
    const struct alias *known = map_get(&scope->aliases, slice_of(node->alias));
    if (known && !ast_equal(known->node, node))
        return FAIL(err, ERR_MULTIPLE_EXPRESSIONS_FOR_ALIAS,
                    "Different expressions have the same alias `%s`", node->alias);
    if (!known)
        map_put(&scope->aliases, slice_of(node->alias),
                arena_copy(arena_of(scope), &(struct alias){node}, sizeof *known));
    return 0;
}

static int bind_alias(struct scope *scope, struct alias *alias, const struct expr **out,
                      struct error *err) {
    if (!alias->bound) {
        struct ast bare = *alias->node;
        bare.alias = NULL;
        alias->expanding = true;
        int code = bind_expr(&scope->binder, &bare, &alias->bound, err);
        alias->expanding = false;
        TRY(code);
    }
    *out = alias->bound;
    return 0;
}

// An outer WITH's expression is bound anew in each SELECT that uses it.
static struct alias *find_outer_alias(struct scope *scope, const char *name) {
    for (const struct scope *outer = scope->outer; outer; outer = outer->outer) {
        for (size_t i = 0; i < outer->select->with.count; i++) {
            const struct ast *node = outer->select->with.items[i];
            if (!node->alias || !text_equal(node->alias, name)) continue;
            struct alias *alias = arena_copy(arena_of(scope), &(struct alias){node}, sizeof *alias);
            map_put(&scope->aliases, slice_of(name), alias);
            return alias;
        }
    }
    return NULL;
}

// Whether the `database.table` before a name or * is the SELECT's source.
static bool names_source(const struct scope *scope, const struct ast *node) {
    const struct table_source *from = scope->select->from;
    if (!from) return false;
    if (!node->database && from->alias && text_equal(from->alias, node->table)) return true;
    struct table_name name = query_qualify(scope->plan->query, from->name);
    return name.table && text_equal(name.table, node->table) &&
           (!node->database || text_equal(name.database, node->database));
}

// Leaves `*out` NULL if the source has no such column.
static int bind_column(struct scope *scope, const char *name, const struct expr **out,
                       struct error *err) {
    const struct select_plan *plan = scope->plan;
    const struct schema_column *column =
        plan->relation ? schema_find(plan->relation->schema, name) : NULL;
    if (column && column->default_kind == DEFAULT_ALIAS)
        return schema_bind_default(plan->relation->schema, column, &scope->binder.builder, out,
                                   err);
    ptrdiff_t position = header_find(&plan->inputs, name);
    if (position >= 0)
        *out = expr_input(arena_of(scope), position, plan->inputs.items[position].type);
    return 0;
}

static int bind_name(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    if (node->table) {
        if (names_source(scope, node)) TRY(bind_column(scope, node->name, out, err));
        if (!*out && !node->database) // a column with a dot in its name
            TRY(bind_column(scope, arena_printf(arena_of(scope), "%s.%s", node->table, node->name),
                            out, err));
        return *out ? 0 : bind_fail_unknown(node, &scope->plan->inputs, err);
    }
    struct alias *alias = map_get(&scope->aliases, slice_of(node->name));
    if (!alias || alias->expanding || scope->plan->query->settings.prefer_column_name_to_alias)
        TRY(bind_column(scope, node->name, out, err));
    if (*out) return 0;
    if (!alias) alias = find_outer_alias(scope, node->name);
    if (alias && !alias->expanding) return bind_alias(scope, alias, out, err);
    return bind_fail_unknown(node, &scope->plan->inputs, err);
}

static bool is_excepted(const struct ast *asterisk, const char *name) {
    for (size_t i = 0; i < asterisk->arguments.count; i++)
        if (text_equal(asterisk->arguments.items[i]->name, name)) return true;
    return false;
}

// A column that * stands for carries its position as a parameter, so no alias can hide it.
static struct ast *column_reference(struct arena *arena, const char *name, size_t position) {
    struct ast *node = ast_identifier(arena, name);
    ARENA_PUSH(arena, &node->parameters, ast_uint(arena, position));
    return node;
}

int scope_expand(struct scope *scope, const struct ast_list *nodes, struct ast_list *out,
                 struct error *err) {
    const struct select_plan *plan = scope->plan;
    const struct schema *schema = plan->relation ? plan->relation->schema : NULL;
    for (size_t i = 0; i < nodes->count; i++) {
        struct ast *node = nodes->items[i];
        if (node->kind != AST_ASTERISK) {
            ARENA_PUSH(arena_of(scope), out, node);
            continue;
        }
        if (node->table && !names_source(scope, node))
            return FAIL(err, ERR_UNKNOWN_IDENTIFIER, "Unknown table `%s` before *", node->table);
        for (size_t at = 0; at < (schema ? schema->stored.count : plan->inputs.count); at++) {
            const char *name = plan->inputs.items[at].name;
            if (schema && schema->stored_columns[at]->default_kind == DEFAULT_MATERIALIZED)
                continue;
            if (!is_excepted(node, name))
                ARENA_PUSH(arena_of(scope), out, column_reference(arena_of(scope), name, at));
        }
    }
    return 0;
}

const struct select *scope_common_table(const struct scope *scope, struct table_name name,
                                        struct scope *home) {
    size_t depth = scope->depth;
    for (; scope && !name.database; scope = scope->outer) {
        for (size_t i = 0; i < scope->common_table_count; i++) {
            const struct common_table *table = &scope->select->common_tables.items[i];
            if (!text_equal(table->name, name.table)) continue;
            *home = *scope;
            home->common_table_count = i; // so it cannot name itself
            home->depth = depth;
            return table->select;
        }
    }
    return NULL;
}

// In `x IN name`, the name is a table's unless it is a column's or an alias.
static const struct select *select_behind_in(struct scope *scope, const struct ast *list) {
    if (list->kind == AST_SUBQUERY) return list->select;
    if (list->kind != AST_IDENTIFIER || list->database) return NULL;
    const struct alias *alias = list->table ? NULL : map_get(&scope->aliases, slice_of(list->name));
    if (alias) return alias->node->kind == AST_SUBQUERY ? alias->node->select : NULL;
    if (list->table ? names_source(scope, list)
                    : header_find(&scope->plan->inputs, list->name) >= 0 ||
                          find_outer_alias(scope, list->name))
        return NULL;
    struct select *select = ARENA_NEW(arena_of(scope), select);
    select->from = ARENA_NEW(arena_of(scope), table_source);
    select->from->name = (struct table_name){list->table, list->name};
    ARENA_PUSH(arena_of(scope), &select->columns,
               arena_copy(arena_of(scope), &(struct ast){AST_ASTERISK}, sizeof(struct ast)));
    return select;
}

static int bind_call(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct ast *const *operands = node->arguments.items;
    bool negated = false;
    if (ast_is_in(node, &negated)) {
        const struct select *select = select_behind_in(scope, operands[1]);
        return select ? bind_in_subquery(scope, node, select, out, err) : 0;
    }
    if (slice_is_nocase(slice_of(node->name), "exists") && node->arguments.count == 1 &&
        operands[0]->kind == AST_SUBQUERY)
        return bind_exists(scope, operands[0]->select, out, err);
    struct ast_list expanded = {0};
    struct expr_list arguments = {0}, parameters = {0};
    TRY(scope_expand(scope, &node->arguments, &expanded, err));
    TRY(bind_list(&scope->binder, &expanded, &arguments, err));
    TRY(bind_list(&scope->binder, &node->parameters, &parameters, err));
    if (!function_find(node->name) && aggregate_exists(node->name))
        return expr_aggregate(arena_of(scope), node->name, &parameters, &arguments, out, err);
    if (parameters.count)
        return FAIL(err, ERR_UNKNOWN_FUNCTION, "There is no function %s with parameters",
                    node->name);
    if (!text_equal(node->name, "arrayJoin"))
        return expr_call(&scope->binder.builder, node->name, arguments.items, arguments.count, out,
                         err);
    if (arguments.count == 1) return expr_unnest(arena_of(scope), arguments.items[0], out, err);
    return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "arrayJoin takes one argument");
}

static int bind_node(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct alias *alias = node->alias ? map_get(&scope->aliases, slice_of(node->alias)) : NULL;
    if (alias && !alias->expanding) return bind_alias(scope, alias, out, err);
    if (node->kind == AST_FUNCTION) return bind_call(scope, node, out, err);
    if (node->kind == AST_SUBQUERY) return bind_scalar_subquery(scope, node->select, out, err);
    if (node->kind != AST_IDENTIFIER) return 0;
    if (!node->parameters.count) return bind_name(scope, node, out, err);
    size_t position = node->parameters.items[0]->literal.uint;
    *out = expr_input(arena_of(scope), position, scope->plan->inputs.items[position].type);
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
    scope->binder = (struct binder){scope->plan->query->builder, NULL, bind_hook};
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
    return collect_aliases(scope, select->having, err);
}

void scope_cleanup(struct scope *scope) { map_cleanup(&scope->aliases); }
