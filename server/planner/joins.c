#include "server/planner/joins.h"

#include "server/planner/windows.h"

enum side { LEFT = 1, RIGHT = 2 };
enum { MAX_ALTERNATIVES = 32 }; // each has an index of its own

bool input_is_left(const struct select_plan *plan, size_t index, size_t input) {
    const struct origin *origin = &plan->origins.items[input];
    return origin->step < index || origin->on_left;
}

static unsigned sides_of(const struct select_plan *plan, size_t index, const struct expr *expr) {
    unsigned sides = expr->kind != EXPR_INPUT                  ? 0
                     : input_is_left(plan, index, expr->input) ? LEFT
                                                               : RIGHT;
    // These give other values if they move.
    if (expr->flags & (FUNCTION_VOLATILE | EXPR_HAS_UNNEST)) return LEFT | RIGHT;
    for (size_t i = 0; i < expr->argument_count; i++)
        sides |= sides_of(plan, index, expr->arguments[i]);
    return sides;
}

struct place {
    const struct select_plan *plan;
    size_t index;
};

static const struct expr *undo_derivation(void *context, const struct expr *expr) {
    const struct place *place = context;
    if (expr->kind != EXPR_INPUT) return NULL;
    const struct origin *origin = &place->plan->origins.items[expr->input];
    return origin->step == place->index ? origin->derived : NULL;
}

const struct expr *expr_before_step(const struct select_plan *plan, size_t index,
                                    const struct expr *expr) {
    return expr_replace(&plan->query->arena, expr, undo_derivation, &(struct place){plan, index});
}

int join_add_keys(const struct select_plan *plan, struct step *step, const struct expr *left,
                  const struct expr *right, struct error *err) {
    struct query *query = plan->query;
    const struct type *common = NULL;
    TRY(type_common((const struct type *[]){left->type, right->type}, 2, &common, err));
    TRY(expr_cast(&query->builder, left, common, &left, err));
    TRY(expr_cast(&query->builder, right, common, &right, err));
    ARENA_PUSH(&query->arena, &step->left_keys, left);
    ARENA_PUSH(&query->arena, &step->right_keys, right);
    return 0;
}

// For a comparison of one side with the other, the position of the left one's operand; else -1.
static int left_operand(const struct select_plan *plan, size_t index, const struct expr *call) {
    if (call->kind != EXPR_CALL || call->argument_count != 2) return -1;
    unsigned first = sides_of(plan, index, call->arguments[0]),
             second = sides_of(plan, index, call->arguments[1]);
    return first == LEFT && second == RIGHT ? 0 : first == RIGHT && second == LEFT ? 1 : -1;
}

// In a tuple, NULL is a key like any other.
static int wrap_last_keys(const struct select_plan *plan, struct step *step, struct error *err) {
    struct expr_list *sides[] = {&step->left_keys, &step->right_keys};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const struct expr **key = &sides[i]->items[sides[i]->count - 1], *bare = *key;
        if (bare->type->nullable)
            TRY(expr_call(&plan->query->builder, "tuple", &bare, 1, key, err));
    }
    return 0;
}

// An equality whose sides have no type in common, as Int64 and UInt64, stays a condition.
static bool take_as_keys(const struct select_plan *plan, size_t index, struct step *step,
                         const struct expr *condition) {
    bool joins_nulls = expr_is_call(condition, "isNotDistinctFrom");
    int left = joins_nulls || expr_is_call(condition, "equals")
                   ? left_operand(plan, index, condition)
                   : -1;
    struct error ignored;
    if (left < 0 ||
        join_add_keys(plan, step, expr_before_step(plan, index, condition->arguments[left]),
                      expr_before_step(plan, index, condition->arguments[!left]), &ignored))
        return false;
    if (!joins_nulls || !wrap_last_keys(plan, step, &ignored)) return true;
    step->left_keys.count--;
    step->right_keys.count--;
    return false;
}

static int take_asof(const struct select_plan *plan, size_t index, struct step *step,
                     struct error *err) {
    static const char *const names[] = {"less", "lessOrEquals", "greaterOrEquals", "greater"};
    static const enum asof_order orders[] = {ASOF_LESS, ASOF_LESS_OR_EQUAL, ASOF_GREATER_OR_EQUAL,
                                             ASOF_GREATER};
    const struct expr *condition = step->conditions.count == 1 ? step->conditions.items[0] : NULL;
    int left = condition ? left_operand(plan, index, condition) : -1;
    for (size_t i = 0; left >= 0 && i < COUNT_OF(names); i++) {
        if (!expr_is_call(condition, names[i])) continue;
        step->asof = orders[left ? COUNT_OF(names) - 1 - i : i];
        step->conditions.count = 0;
        return join_add_keys(plan, step, condition->arguments[left], condition->arguments[!left],
                             err);
    }
    return FAIL(err, ERR_INVALID_JOIN_ON_EXPRESSION,
                "ASOF JOIN takes equalities between its sides, and exactly one of <, <=, > and >=");
}

int join_analyse_on(const struct select_plan *plan, size_t index, struct step *step,
                    struct error *err) {
    struct expr_list conjuncts = {0};
    expr_conjuncts(&plan->query->arena, step->on, &conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++)
        if (!take_as_keys(plan, index, step, conjuncts.items[i]))
            ARENA_PUSH(&plan->query->arena, &step->conditions, conjuncts.items[i]);
    return step->clause->strictness == JOIN_ASOF ? take_asof(plan, index, step, err) : 0;
}

// The sides whose rows a filter after the step may as well remove before it.
static unsigned filterable_sides(const struct step *step) {
    if (step->kind != STEP_JOIN) return step->kind == STEP_ARRAY_JOIN ? LEFT : 0;
    enum join_kind kind = step->clause->kind;
    enum join_strictness strictness = step->clause->strictness;
    if (kind == JOIN_LEFT || strictness == JOIN_ASOF) return LEFT;
    if (kind == JOIN_RIGHT) return RIGHT;
    return kind != JOIN_FULL && strictness == JOIN_ALL ? LEFT | RIGHT : 0;
}

bool step_takes_left_filters(const struct step *step) { return filterable_sides(step) & LEFT; }

// Whether it is the same in all rows of a partition. One may hold both 0 and -0.
static bool is_by_partition(const struct window_plan *window, const struct expr *expr) {
    ptrdiff_t key = expr_list_find(&window->keys, expr);
    if (key >= 0 && (size_t)key < window->partition_count)
        return !type_is_float(expr->type) && !type_is_nested(expr->type);
    for (size_t i = 0; i < expr->argument_count; i++)
        if (!is_by_partition(window, expr->arguments[i])) return false;
    return expr->kind != EXPR_INPUT;
}

struct key_swap {
    const struct expr_list *from, *to;
    size_t count;
    bool is_complete; // it reads nothing but keys
};

static const struct expr *swap_key(void *context, const struct expr *expr) {
    struct key_swap *swap = context;
    ptrdiff_t key = expr_list_find(swap->from, expr);
    if (key >= 0 && (size_t)key < swap->count) return swap->to->items[key];
    swap->is_complete &= expr->kind != EXPR_INPUT;
    return NULL;
}

// A filter on one side's keys holds for the other side's too. One that may fail stays, as it would
// meet values there that the query never asked it about.
static void mirror(struct arena *arena, const struct expr_list *filters, size_t count,
                   struct key_swap swap, struct expr_list *out) {
    for (size_t i = 0; i < count; i++) {
        swap.is_complete = !(filters->items[i]->flags & FUNCTION_MAY_FAIL);
        const struct expr *mirrored = expr_replace(arena, filters->items[i], swap_key, &swap);
        if (swap.is_complete) ARENA_PUSH(arena, out, mirrored);
    }
}

// A condition of ON about one side only, if that side's unmatched rows are not kept, is a filter.
// It goes before those of WHERE, which may rely on it.
static void sink_conditions(const struct select_plan *plan, size_t index,
                            struct step_filters *out) {
    struct arena *arena = &plan->query->arena;
    enum join_kind kind = out->step.clause->kind;
    struct expr_list conditions = out->step.conditions, left = out->left, right = out->right;
    out->step.conditions = out->left = out->right = (struct expr_list){0};
    for (size_t i = 0; i < conditions.count; i++) {
        unsigned sides = sides_of(plan, index, conditions.items[i]);
        struct expr_list *list =
            sides == LEFT && kind != JOIN_LEFT && kind != JOIN_FULL     ? &out->left
            : sides == RIGHT && kind != JOIN_RIGHT && kind != JOIN_FULL ? &out->right
                                                                        : &out->step.conditions;
        ARENA_PUSH(arena, list, conditions.items[i]);
    }
    EACH (filter, &left) ARENA_PUSH(arena, &out->left, *filter);
    EACH (filter, &right) ARENA_PUSH(arena, &out->right, *filter);
}

static void list_disjuncts(struct arena *arena, const struct expr *expr, struct expr_list *out) {
    if (!expr_is_call(expr, "or")) ARENA_PUSH(arena, out, expr);
    for (size_t i = 0; expr_is_call(expr, "or") && i < expr->argument_count; i++)
        list_disjuncts(arena, expr->arguments[i], out);
}

// Gives a join without keys those of an OR, if each of its alternatives has some.
static bool take_alternatives(const struct select_plan *plan, size_t index,
                              const struct expr *condition, struct step_filters *out) {
    struct arena *arena = &plan->query->arena;
    struct step step = out->step;
    struct join_alternatives alternatives = {0};
    struct expr_list disjuncts = {0};
    list_disjuncts(arena, condition, &disjuncts);
    if (disjuncts.count < 2 || disjuncts.count > MAX_ALTERNATIVES) return false;
    for (size_t i = 0; i < disjuncts.count; i++) {
        struct expr_list conjuncts = {0};
        size_t keys = 0;
        expr_conjuncts(arena, disjuncts.items[i], &conjuncts);
        for (size_t j = 0; j < conjuncts.count; j++)
            keys += take_as_keys(plan, index, &step, conjuncts.items[j]);
        if (!keys) return false;
        ARENA_PUSH(arena, &alternatives, keys);
    }
    out->step = step;
    out->alternatives = alternatives;
    return true;
}

static void find_alternatives(const struct select_plan *plan, size_t index,
                              struct step_filters *out) {
    struct expr_list *conditions = &out->step.conditions;
    for (size_t i = 0; i < conditions->count; i++)
        if (take_alternatives(plan, index, conditions->items[i], out)) return;
    // In an inner join a filter may serve too. It is then tested twice, which costs little.
    for (size_t i = 0; filterable_sides(&out->step) == (LEFT | RIGHT) && i < out->after.count;
         i++) {
        const struct expr *filter = out->after.items[i];
        if (filter->flags & (FUNCTION_MAY_FAIL | FUNCTION_VOLATILE | EXPR_HAS_UNNEST) ||
            !take_alternatives(plan, index, filter, out))
            continue;
        ARENA_PUSH(&plan->query->arena, conditions, filter);
        return;
    }
}

void step_place_filters(const struct select_plan *plan, size_t index, const struct expr *filter,
                        struct step_filters *out) {
    struct arena *arena = &plan->query->arena;
    *out = (struct step_filters){plan->steps.items[index]};
    struct step *step = &out->step;
    step->left_keys.capacity = step->right_keys.capacity = 0; // so that adding copies them
    unsigned filterable = filterable_sides(step);
    struct expr_list conjuncts = {0};
    if (filter) expr_conjuncts(arena, filter, &conjuncts);
    for (size_t i = 0; i < conjuncts.count; i++) {
        const struct expr *condition = conjuncts.items[i];
        unsigned sides = sides_of(plan, index, condition);
        // One that may fail could rely on those before it, or on the join, to remove some rows.
        bool spares_window = step->kind == STEP_WINDOW && is_by_partition(step->window, condition);
        bool moves = (sides == LEFT || sides == RIGHT) && (sides & filterable || spares_window) &&
                     !(condition->flags & FUNCTION_MAY_FAIL && out->after.count);
        if (moves)
            expr_list_intern(arena, sides == LEFT ? &out->left : &out->right,
                             expr_before_step(plan, index, condition));
        else if (filterable != (LEFT | RIGHT) || !take_as_keys(plan, index, step, condition))
            ARENA_PUSH(arena, &out->after, condition);
    }
    if (step->kind != STEP_JOIN) return;
    size_t left_count = out->left.count, right_count = out->right.count;
    size_t equal_keys = step->left_keys.count - (step->asof != ASOF_NONE);
    mirror(arena, &out->left, left_count,
           (struct key_swap){&step->left_keys, &step->right_keys, equal_keys}, &out->right);
    mirror(arena, &out->right, right_count,
           (struct key_swap){&step->right_keys, &step->left_keys, equal_keys}, &out->left);
    sink_conditions(plan, index, out);
    if (!step->left_keys.count) find_alternatives(plan, index, out);
}
