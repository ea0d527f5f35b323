// Binds the clauses of a SELECT.
#include "server/context/statement.h"
#include "server/planner/grouping.h"
#include "server/planner/scope.h"
#include "sql/print.h"

// Each level of subqueries counts as this many of an expression's.
enum { SUBQUERY_DEPTH = 20, MAX_SUBQUERY_DEPTH = 100 * SUBQUERY_DEPTH };

static void append_fields(struct arena *arena, struct header *to, const struct header *from) {
    for (size_t i = 0; from && i < from->count; i++) ARENA_PUSH(arena, to, from->items[i]);
}

static int bind_source(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    struct query *query = plan->query;
    struct table_source one = {.name = {"system", "one"}};
    struct table_source *from = scope->select->from ? scope->select->from : &one;
    if (from->final) return FAIL(err, ERR_ILLEGAL_FINAL, "No table engine here supports FINAL");
    struct scope home = *scope;
    const struct select *nested = from->name.table && !from->select
                                      ? scope_common_table(scope, from->name, &home)
                                      : from->select;
    // The tree records what its names meant, in case it is printed for another server.
    from->select = (struct select *)nested;
    if (nested) {
        TRY(plan_nested(&home, nested, &plan->subquery, err));
        append_fields(&query->arena, &plan->inputs, &plan->subquery->header);
        return 0;
    }
    if (from->name.table) from->name = query_qualify(query, from->name);
    TRY(query_open_source(query, from, &plan->relation, err));
    append_fields(&query->arena, &plan->inputs, &plan->relation->schema->stored);
    append_fields(&query->arena, &plan->inputs, plan->relation->virtual_columns);
    scope->binder.builder.for_other_servers = plan->relation->methods->read_shards != NULL;
    return 0;
}

static int bind_columns(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    struct arena *arena = &plan->query->arena;
    struct ast_list columns = {0};
    TRY(scope_expand(scope, &scope->select->columns, &columns, err));
    if (!columns.count)
        return FAIL(err, ERR_EMPTY_LIST_OF_COLUMNS_QUERIED, "The SELECT is left with no columns");
    TRY(bind_list(&scope->binder, &columns, &plan->outputs, err));
    for (size_t i = 0; i < columns.count; i++) {
        AUTO(buffer) name = {0};
        print_column_name(&name, columns.items[i]);
        ARENA_PUSH(arena, &plan->header,
                   {arena_text(arena, buffer_slice(&name)), plan->outputs.items[i]->type});
    }
    return 0;
}

// Adds the condition to those in `*all`.
static int bind_condition(struct scope *scope, const struct ast *node, const char *clause,
                          const struct expr **all, struct error *err) {
    const struct expr *both[] = {*all, NULL};
    if (!node) return 0;
    TRY(bind_expr(&scope->binder, node, &both[1], err));
    if (!type_is_number(both[1]->type) && both[1]->type->kind != TYPE_NOTHING)
        return FAIL(err, ERR_ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER,
                    "%s needs a number or a Bool, not %s", clause, both[1]->type->name);
    if (all == &scope->plan->filter && both[1]->flags & EXPR_HAS_AGGREGATE)
        return FAIL_HINT(err, ERR_ILLEGAL_AGGREGATION, "Use HAVING.",
                         "An aggregate function is found in %s", clause);
    if (*all) return expr_call(&scope->binder.builder, "and", both, 2, all, err);
    *all = both[1];
    return 0;
}

// An item of GROUP BY, ORDER BY or LIMIT BY, where a bare number is a column's position.
static int bind_item(struct scope *scope, const struct ast *node, const struct expr **out,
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

static int bind_group_by(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    struct ast_list items = {0};
    TRY(scope_expand(scope, &scope->select->group_by, &items, err));
    if (items.count == 1 && !items.items[0]->alias)
        items = ast_key_parts(&plan->query->arena, items.items[0]);
    for (size_t i = 0; i < items.count; i++) {
        const struct expr *key = NULL;
        TRY(bind_item(scope, items.items[i], &key, err));
        if (key->flags & EXPR_HAS_AGGREGATE)
            return FAIL(err, ERR_ILLEGAL_AGGREGATION, "An aggregate function is found in GROUP BY");
        expr_list_intern(&plan->query->arena, &plan->keys, key);
    }
    if (scope->select->group_by_all) plan_infer_keys(plan);
    return 0;
}

static int bind_order(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    struct arena *arena = &plan->query->arena;
    const struct select *select = scope->select;
    for (size_t i = 0; i < (select->order_by_all ? plan->header.count : select->order_by.count);
         i++) {
        const struct order_item *item = &select->order_by.items[select->order_by_all ? 0 : i];
        const struct expr *key = item->expr ? NULL : plan->outputs.items[i];
        if (item->expr) TRY(bind_item(scope, item->expr, &key, err));
        if (key->constant) continue;
        ARENA_PUSH(
            arena, &plan->order,
            {expr_list_intern(arena, &plan->outputs, key), item->descending, item->nulls_first});
    }
    for (size_t i = 0; i < select->limit_by.count; i++) {
        const struct expr *key = NULL;
        TRY(bind_item(scope, select->limit_by.items[i], &key, err));
        ARENA_PUSH(arena, &plan->limit_by, expr_list_intern(arena, &plan->outputs, key));
    }
    return 0;
}

static int bind_count(struct scope *scope, const struct ast *node, uint64_t *count,
                      struct error *err) {
    const struct expr *expr = NULL;
    if (!node) return 0;
    TRY(bind_expr(&scope->binder, node, &expr, err));
    if (expr->constant && constant_to_count(expr->constant, count)) return 0;
    return FAIL(err, ERR_INVALID_LIMIT_EXPRESSION,
                "LIMIT and OFFSET take a constant whole number that is not negative");
}

static int bind_clauses(struct scope *scope, struct error *err) {
    const struct select *select = scope->select;
    struct select_plan *plan = scope->plan;
    TRY(scope_init(scope, err));
    TRY(bind_source(scope, err));
    TRY(bind_columns(scope, err));
    TRY(bind_group_by(scope, err));
    TRY(bind_condition(scope, select->having, "HAVING", &plan->having, err));
    TRY(bind_order(scope, err));
    plan->distinct = select->distinct;
    plan->window.count = UINT64_MAX;
    TRY(bind_count(scope, select->limit_by_count, &plan->limit_by_window.count, err));
    TRY(bind_count(scope, select->limit_by_offset, &plan->limit_by_window.offset, err));
    TRY(bind_count(scope, select->limit, &plan->window.count, err));
    TRY(bind_count(scope, select->offset, &plan->window.offset, err));
    // Last, so that a set which another clause shares through an alias is filled here.
    scope->defers_sets = scope->binder.builder.for_other_servers;
    TRY(bind_condition(scope, select->prewhere, "PREWHERE", &plan->filter, err));
    TRY(bind_condition(scope, select->where, "WHERE", &plan->filter, err));
    return plan_grouping(plan, err);
}

static int unify_types(struct select_plan *first, struct error *err) {
    for (const struct select_plan *plan = first; plan; plan = plan->union_all)
        if (plan->header.count != first->header.count)
            return FAIL(err, ERR_UNION_ALL_RESULT_STRUCTURES_MISMATCH,
                        "The SELECTs of a UNION ALL have %zu and %zu columns", first->header.count,
                        plan->header.count);
    for (size_t i = 0; first->union_all && i < first->header.count; i++) {
        AUTO_VECTOR(const struct type *) types = {0};
        const struct type *common = NULL;
        for (struct select_plan *plan = first; plan; plan = plan->union_all)
            VECTOR_PUSH(&types, plan->header.items[i].type);
        TRY(type_common(types.items, types.count, &common, err));
        for (struct select_plan *plan = first; plan; plan = plan->union_all) {
            const struct expr **output = &plan->outputs.items[i];
            TRY(expr_cast(&plan->query->builder, *output, common, output, err));
            plan->header.items[i].type = common;
        }
    }
    return 0;
}

static int plan_union(struct scope model, struct query *query, const struct select *select,
                      struct select_plan **out, struct error *err) {
    if (model.depth > MAX_SUBQUERY_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_SUBQUERIES, "Subqueries nest deeper than %d levels",
                    MAX_SUBQUERY_DEPTH / SUBQUERY_DEPTH);
    TRY(query_check(query, err));
    TRY(tracker_check(err));
    struct scope shared_with = model; // the first SELECT's WITH serves the whole union
    for (struct select_plan **link = out; select; select = select->union_all) {
        AUTO(scope) scope = model;
        scope.select = select;
        scope.plan = *link = ARENA_NEW(&query->arena, select_plan);
        scope.plan->query = select->settings.count ? query_create_part(query) : query;
        TRY(query_settings_assign(&scope.plan->query->settings, &select->settings, err));
        TRY(bind_clauses(&scope, err));
        if (link == out) {
            shared_with = scope;
            model.outer = &shared_with;
        }
        link = &scope.plan->union_all;
    }
    return unify_types(*out, err);
}

int plan_nested(const struct scope *outer, const struct select *select, struct select_plan **out,
                struct error *err) {
    struct scope model = {
        .outer = outer, .open = outer->open, .depth = outer->depth + SUBQUERY_DEPTH};
    return plan_union(model, outer->plan->query, select, out, err);
}

int plan_select(struct query *query, const struct select *select, plan_opener_fn *open,
                struct select_plan **out, struct error *err) {
    return plan_union((struct scope){.open = open}, query, select, out, err);
}

uint64_t plan_rows_needed(const struct select_plan *plan) {
    uint64_t rows = 0;
    if (plan->limit_by.count ||
        __builtin_add_overflow(plan->window.offset, plan->window.count, &rows))
        return 0;
    return rows > UINT32_MAX ? 0 : rows;
}
