// ORDER BY with its fill, LIMIT BY and LIMIT.
#include "server/planner/scope.h"

static int bind_count(struct scope *scope, const struct ast *node, uint64_t *count,
                      struct error *err) {
    const struct expr *expr = NULL;
    if (!node) return 0;
    TRY(bind_expr(&scope->binder, node, &expr, err));
    if (expr->constant && constant_to_count(expr->constant, count)) return 0;
    return FAIL(err, ERR_INVALID_LIMIT_EXPRESSION,
                "LIMIT and OFFSET take a constant whole number that is not negative");
}

static int bind_fill_bound(struct scope *scope, const struct ast *node, const struct type *type,
                           const struct column **out, struct error *err) {
    const struct expr *value = NULL;
    if (!node) return 0;
    TRY(bind_expr(&scope->binder, node, &value, err));
    if (!value->constant || column_is_null(value->constant, 0))
        return FAIL(err, ERR_INVALID_WITH_FILL_EXPRESSION,
                    "FROM and TO of WITH FILL must be constant");
    TRY(expr_cast(&scope->binder.builder, value, type, &value, err));
    return expr_to_constant(scope_arena(scope), value, "A bound", out, err);
}

static int bind_advance(struct scope *scope, const struct order_item *item, const struct type *type,
                        const struct expr **out, struct error *err) {
    const struct expr_builder *builder = &scope->binder.builder;
    const struct expr *operands[] = {expr_input(builder->arena, 0, type), NULL};
    TRY(bind_expr(&scope->binder, item->fill_step ? item->fill_step : ast_uint(builder->arena, 1),
                  &operands[1], err));
    const struct column *step = operands[1]->constant;
    double size = step && step->type->physical <= TYPE_FLOAT64 && !column_is_null(step, 0)
                      ? column_get_float(step, 0)
                      : 0;
    if (item->fill_step && !(item->descending ? size < 0 : size > 0))
        return FAIL(err, ERR_INVALID_WITH_FILL_EXPRESSION,
                    "STEP of WITH FILL must be a constant that is positive, or for DESC negative");
    TRY(expr_call(builder, item->descending && !item->fill_step ? "minus" : "plus", operands, 2,
                  out, err));
    return expr_cast(builder, *out, type, out, err);
}

static bool is_ordered_by(const struct select_plan *plan, size_t column) {
    for (size_t i = 0; i < plan->order.count; i++)
        if (plan->order.items[i].column == column) return true;
    return false;
}

// Its expressions are over the result's columns.
static int bind_interpolate(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    const struct ast_list *items = &scope->select->interpolate;
    const struct expr **values =
        ARENA_ARRAY(scope_arena(scope), const struct expr *, plan->outputs.count);
    plan->fill->interpolate = values;
    for (size_t i = 0; scope->select->interpolates_all && i < plan->header.count; i++)
        if (!is_ordered_by(plan, i))
            values[i] = expr_input(scope_arena(scope), i, plan->header.items[i].type);
    for (size_t i = 0; i < items->count; i++) {
        ptrdiff_t column = header_find(&plan->header, items->items[i]->alias);
        if (column < 0 || is_ordered_by(plan, column))
            return FAIL(
                err, ERR_INVALID_WITH_FILL_EXPRESSION,
                "`%s` of INTERPOLATE must be a column of the result that ORDER BY does not use",
                items->items[i]->alias);
        TRY(bind_expr(&(struct binder){plan->query->builder, &plan->header}, items->items[i],
                      &values[column], err));
        TRY(expr_cast(&plan->query->builder, values[column], plan->header.items[column].type,
                      &values[column], err));
    }
    return 0;
}

static int bind_fill(struct scope *scope, const struct order_item *item, const struct expr *key,
                     struct error *err) {
    struct select_plan *plan = scope->plan;
    const struct type *type = key->type;
    if (type->physical > TYPE_FLOAT64 || type->kind == TYPE_ENUM8 || type->kind == TYPE_ENUM16)
        return FAIL(err, ERR_INVALID_WITH_FILL_EXPRESSION,
                    "WITH FILL takes a number, a date or a time, not %s", type->name);
    if (is_ordered_by(plan, expr_list_find(&plan->outputs, key)))
        return FAIL(err, ERR_INVALID_WITH_FILL_EXPRESSION,
                    "A key of WITH FILL comes twice in ORDER BY");
    struct fill_key fill = {plan->order.count};
    TRY(bind_fill_bound(scope, item->fill_from, type, &fill.from, err));
    TRY(bind_fill_bound(scope, item->fill_to, type, &fill.to, err));
    TRY(bind_advance(scope, item, type, &fill.advance, err));
    if (!plan->fill) plan->fill = ARENA_NEW(scope_arena(scope), fill_plan);
    ARENA_PUSH(scope_arena(scope), &plan->fill->keys, fill);
    return 0;
}

static int bind_order_by(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    struct arena *arena = scope_arena(scope);
    const struct select *select = scope->select;
    for (size_t i = 0; i < (select->order_by_all ? plan->header.count : select->order_by.count);
         i++) {
        const struct order_item *item = &select->order_by.items[select->order_by_all ? 0 : i];
        const struct expr *key = item->expr ? NULL : plan->outputs.items[i];
        if (item->expr) TRY(bind_item(scope, item->expr, &key, err));
        if (item->with_fill) TRY(bind_fill(scope, item, key, err));
        if (key->constant && !item->with_fill && !select->with_ties) continue;
        ARENA_PUSH(
            arena, &plan->order,
            {expr_list_intern(arena, &plan->outputs, key), item->descending, item->nulls_first});
    }
    return 0;
}

int bind_ordering(struct scope *scope, struct error *err) {
    struct select_plan *plan = scope->plan;
    const struct select *select = scope->select;
    TRY(bind_order_by(scope, err));
    for (size_t i = 0; i < select->limit_by.count; i++) {
        const struct expr *key = NULL;
        TRY(bind_item(scope, select->limit_by.items[i], &key, err));
        ARENA_PUSH(scope_arena(scope), &plan->limit_by,
                   expr_list_intern(scope_arena(scope), &plan->outputs, key));
    }
    for (size_t i = 0; select->limit_by_all && i < plan->header.count; i++)
        if (!(plan->outputs.items[i]->flags & (EXPR_HAS_AGGREGATE | EXPR_HAS_WINDOW)))
            ARENA_PUSH(scope_arena(scope), &plan->limit_by, i);
    if (select->limit_by_all && !plan->limit_by.count)
        return FAIL(err, ERR_SYNTAX_ERROR, "LIMIT BY ALL needs a column that is not an aggregate");
    if (plan->fill) TRY(bind_interpolate(scope, err));
    if (!plan->fill && (select->interpolate.count || select->interpolates_all))
        return FAIL(err, ERR_INVALID_WITH_FILL_EXPRESSION, "INTERPOLATE needs WITH FILL");
    if (select->with_ties && !plan->order.count)
        return FAIL(err, ERR_WITH_TIES_WITHOUT_ORDER_BY, "WITH TIES needs ORDER BY");
    plan->distinct = select->distinct;
    plan->with_ties = select->with_ties;
    plan->window.count = UINT64_MAX;
    TRY(bind_count(scope, select->limit_by_count, &plan->limit_by_window.count, err));
    TRY(bind_count(scope, select->limit_by_offset, &plan->limit_by_window.offset, err));
    TRY(bind_count(scope, select->limit, &plan->window.count, err));
    return bind_count(scope, select->offset, &plan->window.offset, err);
}

uint64_t plan_rows_needed(const struct select_plan *plan) {
    uint64_t rows = 0;
    if (plan->limit_by.count || plan->with_ties || plan->fill ||
        __builtin_add_overflow(plan->window.offset, plan->window.count, &rows))
        return 0;
    return rows > UINT32_MAX ? 0 : rows;
}
