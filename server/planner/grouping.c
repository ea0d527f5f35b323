#include "server/planner/grouping.h"

static void add_keys_of(struct select_plan *plan, const struct expr *expr) {
    if (expr->kind == EXPR_AGGREGATE || expr->constant) return;
    if (!(expr->flags & EXPR_HAS_AGGREGATE))
        expr_list_intern(&plan->query->arena, &plan->keys, expr);
    else
        for (size_t i = 0; i < expr->argument_count; i++) add_keys_of(plan, expr->arguments[i]);
}

void plan_infer_keys(struct select_plan *plan) {
    for (size_t i = 0; i < plan->header.count; i++) add_keys_of(plan, plan->outputs.items[i]);
}

struct restatement {
    struct select_plan *plan;
    const char *stray; // a column that is neither a key nor under an aggregate function
};

static const struct expr *restate(void *context, const struct expr *expr) {
    struct restatement *self = context;
    struct select_plan *plan = self->plan;
    struct arena *arena = &plan->query->arena;
    // A call may rely on its argument being constant, even if the same constant is a key.
    if (expr->constant) return expr;
    if (expr->kind == EXPR_AGGREGATE)
        return expr_input(
            arena, plan->keys.count + expr_list_intern(arena, &plan->aggregates, expr), expr->type);
    ptrdiff_t key = expr_list_find(&plan->keys, expr);
    if (key >= 0) return expr_input(arena, key, expr->type);
    if (expr->kind == EXPR_INPUT) self->stray = plan->inputs.items[expr->input].name;
    return NULL;
}

int plan_grouping(struct select_plan *plan, struct error *err) {
    unsigned flags = plan->having ? plan->having->flags : 0;
    for (size_t i = 0; i < plan->outputs.count; i++) flags |= plan->outputs.items[i]->flags;
    plan->groups = plan->keys.count || flags & EXPR_HAS_AGGREGATE;
    if (!plan->groups) {
        const struct expr *both[] = {plan->filter, MOVE(plan->having)};
        if (both[0] && both[1])
            return expr_call(&plan->query->builder, "and", both, 2, &plan->filter, err);
        if (both[1]) plan->filter = both[1];
        return 0;
    }
    struct restatement restatement = {plan};
    struct arena *arena = &plan->query->arena;
    for (size_t i = 0; i < plan->outputs.count; i++)
        plan->outputs.items[i] = expr_replace(arena, plan->outputs.items[i], restate, &restatement);
    if (plan->having) plan->having = expr_replace(arena, plan->having, restate, &restatement);
    if (!restatement.stray) return 0;
    return FAIL_HINT(err, ERR_NOT_AN_AGGREGATE, "Add it to GROUP BY, or wrap it in any().",
                     "Column `%s` is not under an aggregate function and not in GROUP BY",
                     restatement.stray);
}
