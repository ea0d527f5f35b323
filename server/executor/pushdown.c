// Copies of a plan that do less, given what is wanted of it: filters and the bound of a LIMIT move
// towards the tables, and what nobody reads is not computed.
#include "server/executor/open.h"
#include "server/planner/joins.h"

// An expression with one of these gives other results if it meets other rows.
enum { IMMOVABLE = FUNCTION_VOLATILE | EXPR_HAS_UNNEST };

static struct select_plan *copy_of(const struct select_plan *plan) {
    return arena_copy(&plan->query->arena, plan, sizeof *plan);
}

unsigned flags_of_exprs(const struct expr_list *exprs) {
    unsigned flags = 0;
    EACH (expr, exprs) flags |= (*expr)->flags;
    return flags;
}

static const struct expr *item_for(void *list, const struct expr *expr) {
    return expr->kind == EXPR_INPUT ? ((const struct expr_list *)list)->items[expr->input] : NULL;
}

// `expr` with each input i replaced by item i.
static const struct expr *substitute(const struct select_plan *plan, const struct expr *expr,
                                     const struct expr_list *items) {
    return expr_replace(&plan->query->arena, expr, item_for, (void *)items);
}

static bool reads_only(const struct expr *expr, size_t first, size_t count) {
    if (expr->kind == EXPR_INPUT) return expr->input - first < count;
    for (size_t i = 0; i < expr->argument_count; i++)
        if (!reads_only(expr->arguments[i], first, count)) return false;
    return true;
}

static int add_condition(const struct select_plan *plan, const struct expr **filter,
                         const struct expr *condition, struct error *err) {
    struct expr_list both = {0};
    if (*filter) ARENA_PUSH(&plan->query->arena, &both, *filter);
    ARENA_PUSH(&plan->query->arena, &both, condition);
    return plan_conjoin(plan, &both, filter, err);
}

static int add_condition_on_result(struct select_plan *plan, const struct expr *condition,
                                   struct error *err) {
    return add_condition(plan, plan->groups ? &plan->having : &plan->filter,
                         substitute(plan, condition, &plan->outputs), err);
}

// Totals count the groups that HAVING removes, and shards are asked by the plan as it was written.
static bool has_plain_groups(const struct select_plan *plan) {
    return plan->keys.count && !plan->with_totals && !plan_is_sharded(plan);
}

// Whether, LIMIT BY apart, rows may as well be removed before its outputs as from its result.
static bool takes_filters(const struct select_plan *plan) {
    for (size_t i = 0; i < plan->header.count; i++)
        if (plan->outputs.items[i]->type != plan->header.items[i].type) return false;
    return (!plan->groups || has_plain_groups(plan)) && !plan->fill && !plan->window.offset &&
           plan->window.count == UINT64_MAX && !(flags_of_exprs(&plan->outputs) & IMMOVABLE);
}

static bool is_by_limited_key(const struct select_plan *plan, const struct expr *expr) {
    for (size_t i = 0; i < expr->argument_count; i++)
        if (!is_by_limited_key(plan, expr->arguments[i])) return false;
    EACH (key, &plan->limit_by) {
        if (expr->kind == EXPR_INPUT && *key == expr->input) return true;
    }
    return expr->kind != EXPR_INPUT;
}

// Only what removes all of a key's rows or none may precede LIMIT BY. The filter is tested again.
static int push_past_limit_by(const struct select_plan **plan, const struct expr *filter,
                              struct error *err) {
    struct select_plan *copy = copy_of(*plan);
    struct expr_list conditions = {0};
    expr_conjuncts(&copy->query->arena, filter, &conditions);
    EACH (condition, &conditions) {
        if (!((*condition)->flags & FUNCTION_MAY_FAIL) && is_by_limited_key(copy, *condition))
            TRY(add_condition_on_result(copy, *condition, err));
    }
    *plan = copy;
    return 0;
}

int push_filter(const struct select_plan **plans, const struct expr **filter, struct error *err) {
    if (!*plans || !*filter || (*filter)->flags & IMMOVABLE) return 0;
    const struct expr *pushed = *filter, *kept = NULL;
    bool limits_keys = false;
    for (const struct select_plan *plan = *plans; plan; plan = plan->union_all) {
        if (!takes_filters(plan)) return 0;
        limits_keys |= plan->limit_by.count > 0;
    }
    if ((*plans)->guards_rows) TRY(plan_split_harmless(*plans, *filter, &pushed, &kept, err));
    if (!pushed) return 0;
    if (limits_keys) return (*plans)->union_all ? 0 : push_past_limit_by(plans, pushed, err);
    for (struct select_plan **link = (struct select_plan **)plans; *link;
         link = &(*link)->union_all) {
        *link = copy_of(*link);
        TRY(add_condition_on_result(*link, pushed, err));
    }
    *filter = kept;
    return 0;
}

int push_having(const struct select_plan **plan, struct error *err) {
    const struct expr *having = (*plan)->having;
    if (!having || having->flags & IMMOVABLE || !has_plain_groups(*plan) || (*plan)->sets.count)
        return 0;
    struct select_plan *copy = copy_of(*plan);
    struct expr_list conditions = {0};
    expr_conjuncts(&copy->query->arena, having, &conditions);
    copy->having = NULL;
    EACH (condition, &conditions) {
        const struct expr *early = reads_only(*condition, 0, copy->keys.count)
                                       ? substitute(copy, *condition, &copy->keys)
                                       : NULL;
        // One that may fail could rely on the others, and a costly one is better run by group.
        TRY(early && !(early->flags & (IMMOVABLE | FUNCTION_MAY_FAIL)) &&
                    !((*condition)->flags & FUNCTION_COSTLY)
                ? add_condition(copy, &copy->filter, early, err)
                : add_condition(copy, &copy->having, *condition, err));
    }
    *plan = copy;
    return 0;
}

static bool shapes_result(const struct select_plan *plan, size_t column) {
    for (size_t i = 0; i < plan->order.count; i++)
        if (plan->order.items[i].column == column) return true;
    for (size_t i = 0; i < plan->limit_by.count; i++)
        if (plan->limit_by.items[i] == column) return true;
    return plan->distinct || plan->fill || plan->outputs.items[column]->flags & EXPR_HAS_UNNEST;
}

static void drop_unread_aggregates(struct select_plan *plan) {
    struct arena *arena = &plan->query->arena;
    size_t first = plan->keys.count + (plan->sets.count > 0),
           count = first + plan->aggregates.count;
    struct layout layout = {arena, ARENA_ARRAY(arena, bool, count),
                            ARENA_ARRAY(arena, size_t, count)};
    struct expr_list kept = {0};
    layout_mark(&layout, &plan->outputs, plan->having);
    for (size_t i = 0; i < count; i++) {
        layout.positions[i] = MIN(i, first) + kept.count;
        const struct expr *aggregate = i < first ? NULL : plan->aggregates.items[i - first];
        if (aggregate && (layout.used[i] || aggregate->flags & EXPR_HAS_UNNEST))
            ARENA_PUSH(arena, &kept, aggregate);
    }
    plan->aggregates = kept;
    plan->outputs = layout_move_all(&layout, &plan->outputs);
    plan->having = layout_move(&layout, plan->having);
}

const struct select_plan *without_unread(const struct select_plan *plan, const bool *read) {
    struct arena *arena = &plan->query->arena;
    struct select_plan *copy = copy_of(plan);
    copy->outputs = (struct expr_list){0};
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const struct expr *output = plan->outputs.items[i];
        if (i < plan->header.count && !read[i] && !shapes_result(plan, i)) {
            AUTO(column) *nothing = column_defaults(output->type, 1);
            output = expr_constant(arena, nothing, 0);
        }
        ARENA_PUSH(arena, &copy->outputs, output);
    }
    if (has_plain_groups(plan)) drop_unread_aggregates(copy);
    return copy;
}

static const struct expr *key_over_inputs(void *context, const struct expr *key) {
    const struct select_plan *plan = context;
    return substitute(plan, key, &plan->outputs);
}

// The table computes its keys for rows that a later step may remove, so they must not fail.
static const struct expr *key_of_first_table(void *context, const struct expr *key) {
    const struct table_plan *table = &((const struct select_plan *)context)->steps.items->table;
    return !(key->flags & FUNCTION_MAY_FAIL) && reads_only(key, table->first, table->count) ? key
                                                                                            : NULL;
}

const struct top *push_top(const struct select_plan **plan, const struct top *outer) {
    struct select_plan *copy = copy_of(*plan);
    struct arena *arena = &copy->query->arena;
    unsigned flags = flags_of_exprs(&copy->outputs) | (copy->filter ? copy->filter->flags : 0);
    if (copy->groups || flags & IMMOVABLE) return NULL;
    for (size_t i = 1; i < copy->steps.count; i++)
        if (!step_takes_left_filters(&copy->steps.items[i])) return NULL;

    const struct top *own = NULL, *top = NULL;
    if (copy->order.count && plan_rows_needed(copy) && !copy->distinct)
        top = own = top_create(arena, (struct sort_order){copy->order.items, copy->order.count},
                               &copy->outputs);
    else if (!copy->order.count && !copy->limit_by.count && takes_filters(copy))
        top = top_rewrite(arena, outer, key_over_inputs, copy);
    copy->top = top_rewrite(arena, top, key_of_first_table, copy);
    *plan = copy;
    return copy->top ? own : NULL;
}
