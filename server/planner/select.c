// Binds a SELECT, clause by clause.
#include "server/planner/scope.h"

// Each level of subqueries counts as this many of an expression's.
enum { SUBQUERY_DEPTH = 20, MAX_SUBQUERY_DEPTH = 100 * SUBQUERY_DEPTH };
// A table of WITH is planned anew for each use, so a short query can stand for very many SELECTs.
enum { MAX_SELECTS = 50000 };

bool plan_is_sharded(const struct select_plan *plan) {
    const struct relation *relation =
        plan->steps.count ? plan->steps.items[0].table.relation : NULL;
    return relation && relation->methods->read_shards;
}

int plan_conjoin(const struct select_plan *plan, const struct expr_list *conditions,
                 const struct expr **out, struct error *err) {
    if (conditions->count < 2) return *out = conditions->count ? conditions->items[0] : NULL, 0;
    return expr_call(&plan->query->builder, "and", conditions->items, conditions->count, out, err);
}

static int bind_columns(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    struct ast_list columns = {0};
    plan->outputs.count = plan->header.count = scope->window_uses.count = 0;
    TRY(scope_expand(scope, &scope->select->columns, &columns, err));
    if (!columns.count)
        return FAIL(err, ERR_EMPTY_LIST_OF_COLUMNS_QUERIED, "The SELECT is left with no columns");
    TRY(bind_list(&scope->binder, &columns, &plan->outputs, err));
    for (size_t i = 0; i < columns.count; i++)
        ARENA_PUSH(scope_arena(scope), &plan->header,
                   {scope_result_name(scope, columns.items[i]), plan->outputs.items[i]->type});
    return 0;
}

int bind_condition(struct scope *scope, const struct ast *node, const char *clause,
                   const struct expr **out, struct error *err) {
    if (!node) return 0;
    TRY(bind_expr(&scope->binder, node, out, err));
    if (!type_is_number((*out)->type) && (*out)->type->kind != TYPE_NOTHING)
        return FAIL(err, ERR_ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER,
                    "%s needs a number or a Bool, not %s", clause, (*out)->type->name);
    if (text_equal(clause, "QUALIFY")) return 0;
    if ((*out)->flags & EXPR_HAS_WINDOW)
        return FAIL_HINT(err, ERR_ILLEGAL_AGGREGATION, "Use QUALIFY.",
                         "A window function is found in %s", clause);
    if ((*out)->flags & EXPR_HAS_AGGREGATE && !text_equal(clause, "HAVING"))
        return FAIL_HINT(err, ERR_ILLEGAL_AGGREGATION, "Use HAVING.",
                         "An aggregate function is found in %s", clause);
    return 0;
}

int bind_item(struct scope *scope, const struct ast *node, const struct expr **out,
              struct error *err) {
    const struct select_plan *plan = scope->plan;
    bool is_integer = node->literal.kind == LITERAL_UINT || node->literal.kind == LITERAL_INT;
    if (node->kind != AST_LITERAL || !is_integer || node->alias ||
        !plan->query->settings.enable_positional_arguments)
        return bind_expr(&scope->binder, node, out, err);
    uint64_t position =
        node->literal.uint + (node->literal.kind == LITERAL_INT ? plan->header.count : UINT64_MAX);
    if (position >= plan->header.count)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A column's position must be from 1 to %zu",
                    plan->header.count);
    *out = plan->outputs.items[position];
    return 0;
}

static int bind_filter(struct scope *scope, struct error *err) {
    const struct expr *both[2] = {0};
    TRY(bind_condition(scope, scope->select->prewhere, "PREWHERE", &both[0], err));
    // PREWHERE chooses the rows that FINAL folds, and WHERE among the result.
    struct table_plan *first = scope->plan->steps.count ? &scope->plan->steps.items[0].table : NULL;
    if (both[0] && first && first->is_final) {
        AUTO_FREE bool *read = mem_alloc(scope->plan->inputs.count);
        size_t own = first->count;
        expr_mark_inputs(both[0], read);
        if (memchr(read + own, true, scope->plan->inputs.count - own) ||
            both[0]->flags & EXPR_HAS_UNNEST)
            return FAIL(err, ERR_ILLEGAL_PREWHERE,
                        "Under FINAL, PREWHERE takes only the table's own columns");
        first->prewhere = MOVE(both[0]);
        if (first->relation->is_final) first->relation->before_final = first->prewhere;
    }
    TRY(bind_condition(scope, scope->select->where, "WHERE", &both[both[0] != NULL], err));
    return plan_conjoin(scope->plan,
                        &(struct expr_list){both, (both[0] != NULL) + (both[1] != NULL)},
                        &scope->plan->filter, err);
}

// The list is bound again if it depends on the keys, which may name its columns by position.
static int bind_groups(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    TRY(bind_columns(scope, err));
    TRY(bind_group_by(scope, err));
    TRY(bind_filter(scope, err));
    if (plan->sets.count && plan->query->settings.group_by_use_nulls) {
        struct expr_list *plain = arena_copy(scope_arena(scope), &plan->keys, sizeof *plain);
        scope->nullable_keys = plain;
        plan->keys = (struct expr_list){0};
        for (size_t i = 0; i < plain->count; i++) {
            const struct expr *key = plain->items[i];
            TRY(expr_cast(&scope->binder.builder, key, type_nullable(key->type), &key, err));
            ARENA_PUSH(scope_arena(scope), &plan->keys, key);
        }
    }
    if (!scope->nullable_keys && !scope->asks_grouping) return 0;
    scope_forget_aliases(scope);
    return bind_columns(scope, err);
}

// What this server computes itself cannot rely on sets that only the shards fill.
static int fill_own_sets(struct scope *scope, const struct select_plan *plan, struct error *err) {
    bool is_outer = plan != scope->plan;
    if (!plan->groups && !is_outer) return 0;
    for (size_t i = 0; i < plan->outputs.count; i++)
        TRY(fill_deferred_sets(scope, plan->outputs.items[i], err));
    return fill_deferred_sets(scope, is_outer ? plan->filter : plan->having, err);
}

// The tree keeps the decision, for views and shards.
static int settle_union(const struct query *query, struct select *select, struct error *err) {
    if (!select->is_bare_union) return 0;
    if (!*query->settings.union_default_mode)
        return FAIL(err, ERR_EXPECTED_ALL_OR_DISTINCT,
                    "Write UNION ALL or UNION DISTINCT, or set union_default_mode");
    select->distinct = text_equal(query->settings.union_default_mode, "DISTINCT");
    select->is_bare_union = false;
    return 0;
}

int rename_columns(const struct ast_list *names, struct select_plan *plan, struct error *err) {
    if (names->count && names->count != plan->header.count)
        return FAIL(err, ERR_BAD_ARGUMENTS, "%zu names are given to the %zu columns of a SELECT",
                    names->count, plan->header.count);
    for (size_t i = 0; i < names->count; i++) plan->header.items[i].name = names->items[i]->name;
    return 0;
}

// The SELECT's own, unless the statement has taken it over for its whole result.
static bool sets_for_itself(const struct scope *scope, const char *name) {
    const struct statement *statement = query_root(scope->plan->query)->statement;
    const struct ast *value = NULL;
    EACH (own, &scope->select->settings)
        if (text_equal(own->name, name)) value = own->value;
    for (size_t i = 0; statement && i < statement->settings.count; i++)
        if (statement->settings.items[i].value == value) return false;
    return value;
}

static void apply_limit_settings(const struct scope *scope) {
    struct select_plan *plan = scope->plan;
    uint64_t offset = sets_for_itself(scope, "offset") ? plan->query->settings.offset : 0;
    uint64_t limit = sets_for_itself(scope, "limit") ? plan->query->settings.limit : 0;
    plan->window.offset += MIN(offset, UINT64_MAX - plan->window.offset);
    if (plan->window.count != UINT64_MAX) plan->window.count -= MIN(offset, plan->window.count);
    if (limit) plan->window.count = MIN(plan->window.count, limit);
}

static int bind_clauses(struct scope *scope, struct select_plan **out, struct error *err) {
    const struct expr *qualify = NULL;
    TRY(settle_union(scope->plan->query, (struct select *)scope->select, err));
    TRY(scope_init(scope, err));
    TRY(bind_from(scope, err));
    TRY(bind_groups(scope, err));
    TRY(bind_condition(scope, scope->select->having, "HAVING", &scope->plan->having, err));
    TRY(bind_condition(scope, scope->select->qualify, "QUALIFY", &qualify, err));
    TRY(bind_ordering(scope, err));
    apply_limit_settings(scope);
    *out = scope->plan;
    if (scope->window_uses.count || qualify) TRY(plan_windows(scope, qualify, out, err));
    TRY(plan_grouping(scope->plan, err));
    TRY(fill_own_sets(scope, scope->plan, err));
    return *out == scope->plan ? 0 : fill_own_sets(scope, *out, err);
}

int unify_types(struct select_plan *first, struct select_plan *second, struct error *err) {
    AUTO_VECTOR(struct select_plan *) plans = {0};
    for (struct select_plan *plan = first; plan; plan = plan->union_all) VECTOR_PUSH(&plans, plan);
    for (struct select_plan *plan = second; plan; plan = plan->union_all) VECTOR_PUSH(&plans, plan);
    for (size_t j = 1; j < plans.count; j++)
        if (plans.items[j]->header.count != plans.items[0]->header.count)
            return FAIL(err, ERR_UNION_ALL_RESULT_STRUCTURES_MISMATCH,
                        "The SELECTs have %zu and %zu columns", plans.items[0]->header.count,
                        plans.items[j]->header.count);
    for (size_t i = 0; plans.count > 1 && i < plans.items[0]->header.count; i++) {
        AUTO_VECTOR(const struct type *) types = {0};
        const struct type *common = NULL;
        for (size_t j = 0; j < plans.count; j++)
            VECTOR_PUSH(&types, plans.items[j]->header.items[i].type);
        TRY(type_common(types.items, types.count, &common, err));
        for (size_t j = 0; j < plans.count; j++) plans.items[j]->header.items[i].type = common;
    }
    return 0;
}

static int plan_union(struct scope model, struct query *query, const struct select *select,
                      struct select_plan **out, struct error *err) {
    if (model.depth > MAX_SUBQUERY_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_SUBQUERIES, "Subqueries and views nest deeper than %d levels",
                    MAX_SUBQUERY_DEPTH / SUBQUERY_DEPTH);
    TRY(query_check(query, err));
    TRY(tracker_check(err));
    struct scope shared_with = model; // the first SELECT's WITH serves the whole union
    for (struct select_plan **link = out; select; select = select->union_all) {
        if (++query_root(query)->planned_selects > MAX_SELECTS)
            return FAIL(err, ERR_TOO_BIG_AST,
                        "The query has over %d SELECTs once WITH and views are expanded",
                        MAX_SELECTS);
        AUTO(scope) scope = model;
        scope.select = select;
        scope.plan = ARENA_NEW(&query->arena, select_plan);
        scope.plan->query = select->settings.count ? query_create_part(query) : query;
        TRY(query_settings_assign(&scope.plan->query->settings, &select->settings, err));
        TRY(bind_clauses(&scope, link, err));
        if (link == out) {
            shared_with = scope;
            model.outer = &shared_with;
        }
        link = &(*link)->union_all;
    }
    return unify_types(*out, NULL, err);
}

int plan_nested(const struct scope *outer, const struct select *select, struct select_plan **out,
                struct error *err) {
    struct scope model = {.outer = outer,
                          .open = outer->open,
                          .shipping = outer->shipping,
                          .depth = outer->depth + SUBQUERY_DEPTH};
    return plan_union(model, outer->plan->query, select, out, err);
}

int plan_apart(const struct scope *outer, struct query *part, const struct select *select,
               struct select_plan **out, struct error *err) {
    return plan_union((struct scope){.open = outer->open, .depth = outer->depth + SUBQUERY_DEPTH},
                      part, select, out, err);
}

int plan_select(struct query *query, const struct select *select, plan_opener_fn *open,
                struct select_plan **out, struct error *err) {
    return plan_union((struct scope){.open = open}, query, select, out, err);
}
