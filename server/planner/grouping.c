// GROUP BY: its keys and sets, and splitting a plan there.
#include "server/planner/scope.h"

enum { MAX_CUBE_KEYS = 12, MAX_GROUPING_ARGUMENTS = 64 };

// Stands for the number of a row's grouping set until its position is known.
static const size_t SET_NUMBER = SIZE_MAX;

// GROUP BY ALL makes a key of each largest part of the result that has no aggregate function.
static void add_keys_of(struct select_plan *plan, const struct expr *expr) {
    if (expr->kind == EXPR_AGGREGATE || expr->constant) return;
    if (!(expr->flags & (EXPR_HAS_AGGREGATE | EXPR_HAS_WINDOW)))
        expr_list_intern(&plan->query->arena, &plan->keys, expr);
    else
        for (size_t i = 0; i < expr->argument_count; i++) add_keys_of(plan, expr->arguments[i]);
}

struct positions {
    size_t *items;
    size_t count, capacity;
};

static int bind_keys(struct scope *scope, struct ast_list items, struct positions *out,
                     struct error *err) {
    for (size_t i = 0; i < items.count; i++) {
        const struct expr *key = NULL;
        TRY(bind_item(scope, items.items[i], &key, err));
        if (key->flags & (EXPR_HAS_AGGREGATE | EXPR_HAS_WINDOW))
            return FAIL(err, ERR_ILLEGAL_AGGREGATION,
                        "An aggregate or window function is found in GROUP BY");
        ARENA_PUSH(scope_arena(scope), out,
                   expr_list_intern(scope_arena(scope), &scope->plan->keys, key));
    }
    return 0;
}

static bool *add_set(struct select_plan *plan) {
    bool *set = ARENA_ARRAY(&plan->query->arena, bool, plan->keys.count);
    ARENA_PUSH(&plan->query->arena, &plan->sets, set);
    return set;
}

static int bind_sets(struct scope *scope, const struct ast_list *items, struct error *err) {
    struct positions *sets = ARENA_ARRAY(scope_arena(scope), struct positions, items->count);
    for (size_t i = 0; i < items->count; i++)
        TRY(bind_keys(scope, ast_key_parts(scope_arena(scope), items->items[i]), &sets[i], err));
    for (size_t i = 0; i < items->count; i++) {
        bool *set = add_set(scope->plan);
        for (size_t j = 0; j < sets[i].count; j++) set[sets[i].items[j]] = true;
    }
    return 0;
}

static int add_subsets(struct select_plan *plan, enum grouping_kind kind, struct error *err) {
    size_t count = plan->keys.count;
    if (kind == GROUPING_CUBE && count > MAX_CUBE_KEYS)
        return FAIL(err, ERR_BAD_ARGUMENTS, "CUBE takes at most %d keys", MAX_CUBE_KEYS);
    for (size_t number = 0; number < (kind == GROUPING_CUBE ? (size_t)1 << count : count + 1);
         number++) {
        bool *set = add_set(plan);
        for (size_t key = 0; key < count; key++)
            set[key] =
                kind == GROUPING_CUBE ? !(number >> (count - 1 - key) & 1) : key + number < count;
    }
    return 0;
}

int bind_group_by(struct scope *scope, struct error *err) {
    const struct select *select = scope->select;
    struct select_plan *plan = scope->plan;
    struct ast_list items = {0};
    plan->with_totals = select->with_totals;
    TRY(scope_expand(scope, &select->group_by, &items, err));
    if ((plan->lists_sets = select->grouping == GROUPING_SETS))
        return bind_sets(scope, &items, err);
    if (items.count == 1 && !items.items[0]->alias)
        items = ast_key_parts(scope_arena(scope), items.items[0]);
    TRY(bind_keys(scope, items, &(struct positions){0}, err));
    for (size_t i = 0; select->group_by_all && i < plan->header.count; i++)
        add_keys_of(plan, plan->outputs.items[i]);
    return select->grouping ? add_subsets(plan, select->grouping, err) : 0;
}

// A bit for each argument, the last one lowest: 1 where the row's set leaves that key out.
int bind_grouping_call(struct scope *scope, const struct expr_list *keys, const struct expr **out,
                       struct error *err) {
    const struct select_plan *plan = scope->plan;
    if (!keys->count || keys->count > MAX_GROUPING_ARGUMENTS)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "grouping takes 1 to %d keys",
                    MAX_GROUPING_ARGUMENTS);
    // The first time, the keys are not known yet, and the SELECT's list is bound again.
    scope->asks_grouping = true;
    for (size_t i = 0; plan->keys.count && i < keys->count; i++)
        if (expr_list_find(&plan->keys, keys->items[i]) < 0)
            return FAIL(err, ERR_BAD_ARGUMENTS, "Argument %zu of grouping is not a key of GROUP BY",
                        i + 1);
    AUTO(column) *masks = column_empty(type_array(type_of(TYPE_UINT64)));
    for (size_t set = 0; set < plan->sets.count; set++) {
        uint64_t mask = 0;
        for (size_t i = 0; i < keys->count; i++)
            mask = mask << 1 | !plan->sets.items[set][expr_list_find(&plan->keys, keys->items[i])];
        column_push_uint(masks->children[0], mask);
    }
    column_push_nested(masks);
    AUTO(column) *zero = column_defaults(type_of(TYPE_UINT64), 1);
    struct arena *arena = scope_arena(scope);
    if (!plan->sets.count) return *out = expr_constant(arena, zero, 0), 0;
    const struct expr *operands[] = {expr_constant(arena, masks, 0),
                                     expr_input(arena, SET_NUMBER, type_of(TYPE_UINT32))};
    return expr_call(&scope->binder.builder, "arrayElement", operands, 2, out, err);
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
        return expr_input(arena,
                          plan->keys.count + (plan->sets.count > 0) +
                              expr_list_intern(arena, &plan->aggregates, expr),
                          expr->type);
    if (expr->kind == EXPR_INPUT && expr->input == SET_NUMBER)
        return expr_input(arena, plan->keys.count, expr->type);
    ptrdiff_t key = expr_list_find(&plan->keys, expr);
    if (key >= 0) return expr_input(arena, key, expr->type);
    if (expr->kind == EXPR_INPUT) self->stray = plan->inputs.items[expr->input].name;
    return NULL;
}

static bool reads_set_number(const struct expr *expr) {
    bool reads = expr && expr->kind == EXPR_INPUT && expr->input == SET_NUMBER;
    for (size_t i = 0; expr && i < expr->argument_count; i++)
        reads |= reads_set_number(expr->arguments[i]);
    return reads;
}

int plan_grouping(struct select_plan *plan, struct error *err) {
    unsigned flags = plan->having ? plan->having->flags : 0;
    for (size_t i = 0; i < plan->outputs.count; i++) flags |= plan->outputs.items[i]->flags;
    plan->groups = plan->keys.count || plan->sets.count || flags & EXPR_HAS_AGGREGATE;
    if (!plan->groups) {
        if (plan->with_totals)
            return FAIL(err, ERR_NOT_IMPLEMENTED,
                        "WITH TOTALS needs GROUP BY or an aggregate function");
        struct expr_list both = {0};
        if (plan->filter) ARENA_PUSH(&plan->query->arena, &both, plan->filter);
        if (plan->having) ARENA_PUSH(&plan->query->arena, &both, MOVE(plan->having));
        return plan_conjoin(plan, &both, &plan->filter, err);
    }
    struct restatement restatement = {plan};
    struct arena *arena = &plan->query->arena;
    for (size_t i = 0; i < plan->outputs.count; i++)
        plan->outputs.items[i] = expr_replace(arena, plan->outputs.items[i], restate, &restatement);
    if (plan->having) plan->having = expr_replace(arena, plan->having, restate, &restatement);
    bool is_early = reads_set_number(plan->filter);
    for (size_t i = 0; i < plan->aggregates.count; i++)
        is_early |= reads_set_number(plan->aggregates.items[i]);
    if (is_early)
        return FAIL(err, ERR_ILLEGAL_AGGREGATION,
                    "grouping is found in WHERE or in an aggregate function");
    if (!restatement.stray) return 0;
    return FAIL_HINT(err, ERR_NOT_AN_AGGREGATE, "Add it to GROUP BY, or wrap it in any().",
                     "Column `%s` is not under an aggregate function and not in GROUP BY",
                     restatement.stray);
}
