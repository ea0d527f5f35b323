// Window functions. While a SELECT is bound, each call stands in its expressions as a marked input.
// Afterwards the plan is cut in two: the inner part computes all that the calls and their
// surroundings read, and the outer part has the windows as steps.
#include "server/planner/windows.h"

#include "server/planner/scope.h"

static const size_t FIRST_MARK = (size_t)1 << 40;

struct window_use {
    struct window_plan window; // with this call as its only output
    const struct expr *result; // in the outer plan, once it has a step
};

// Puts a window together with the named ones that it builds on, which are defined before it.
static int resolve(const struct select *select, size_t visible, struct window_clause *window,
                   struct error *err) {
    while (window->base) {
        while (visible && !text_equal(select->windows.items[visible - 1].name, window->base))
            visible--;
        if (!visible)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The window `%s` is not defined", window->base);
        struct window_clause base = select->windows.items[--visible];
        if (window->partition_by.count || (window->order_by.count && base.order_by.count) ||
            (base.frame && (window->frame || window->order_by.count)))
            return FAIL(err, ERR_BAD_ARGUMENTS, "A window cannot change what `%s` has defined",
                        window->base);
        if (window->order_by.count) base.order_by = window->order_by;
        if (window->frame)
            base = (struct window_clause){NULL,          base.base,     base.partition_by,
                                          base.order_by, window->frame, window->start,
                                          window->end};
        *window = base;
    }
    return 0;
}

static int bind_bound(struct scope *scope, struct frame_limit limit, struct frame_bound *out,
                      struct error *err) {
    const struct expr *offset = NULL;
    *out = (struct frame_bound){FRAME_CURRENT_ROW + limit.direction * (limit.offset ? 1 : 2)};
    if (!limit.offset) return 0;
    TRY(bind_expr(&scope->binder, limit.offset, &offset, err));
    if (!offset->constant || !type_is_number(offset->type) || column_is_null(offset->constant, 0))
        return FAIL(err, ERR_BAD_ARGUMENTS, "A frame's offset must be a constant number");
    out->offset = column_get_float(offset->constant, 0);
    return 0;
}

static int bind_window(struct scope *scope, struct window_clause clause, struct window_plan *window,
                       struct window_frame *frame, struct error *err) {
    TRY(resolve(scope->select, scope->select->windows.count, &clause, err));
    TRY(bind_list(&scope->binder, &clause.partition_by, &window->keys, err));
    window->partition_count = window->keys.count;
    for (size_t i = 0; i < window->partition_count; i++)
        ARENA_PUSH(scope_arena(scope), &window->order, {i});
    for (size_t i = 0; i < clause.order_by.count; i++) {
        struct order_item *item = &clause.order_by.items[i];
        ARENA_PUSH(scope_arena(scope), &window->order,
                   {window->keys.count, item->descending, item->nulls_first});
        TRY(bind_list(&scope->binder, &(struct ast_list){&item->expr, 1}, &window->keys, err));
    }
    *frame = DEFAULT_FRAME;
    if (!clause.frame) return 0;
    frame->is_range = text_equal(clause.frame, "RANGE");
    TRY(bind_bound(scope, clause.start, &frame->start, err));
    return bind_bound(scope, clause.end, &frame->end, err);
}

static int types_of(struct arena *arena, const struct expr_list *exprs,
                    const struct type *const **out, struct error *err) {
    const struct type **types = ARENA_ARRAY(arena, const struct type *, exprs->count);
    for (size_t i = 0; i < exprs->count; i++) {
        if (exprs->items[i]->flags & EXPR_HAS_WINDOW || exprs->items[i]->parameters)
            return FAIL(err, ERR_ILLEGAL_AGGREGATION,
                        "A window cannot use another window function, or a lambda's argument");
        types[i] = exprs->items[i]->type;
    }
    *out = types;
    return 0;
}

int bind_window_call(struct scope *scope, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct arena *arena = scope_arena(scope);
    struct window_use *use = ARENA_NEW(arena, window_use);
    struct window_output output = {0};
    struct window_call call = {
        window_function_exists(node->name) ? node->name : scope_aggregate_name(scope, node->name),
        .parameter_count = node->parameters.count};
    TRY(bind_window(scope, *node->window, &use->window, &call.frame, err));
    TRY(bind_list(&scope->binder, &node->arguments, &output.arguments, err));
    const struct column **parameters =
        ARENA_ARRAY(arena, const struct column *, call.parameter_count);
    for (size_t i = 0; i < call.parameter_count; i++)
        TRY(bind_constant(&scope->binder.builder, node->parameters.items[i], &parameters[i], err));
    TRY(types_of(arena, &output.arguments, &call.argument_types, err));
    TRY(types_of(arena, &use->window.keys, &call.order_types, err));
    call.parameters = parameters;
    call.argument_count = output.arguments.count;
    call.order_types += use->window.partition_count;
    call.order_count = use->window.keys.count - use->window.partition_count;
    TRY(window_bind(&call, arena, &output.function, err));
    ARENA_PUSH(arena, &use->window.outputs, output);
    struct expr *mark = (struct expr *)expr_input(arena, FIRST_MARK + scope->window_uses.count,
                                                  window_type(output.function));
    mark->flags = EXPR_HAS_WINDOW;
    ARENA_PUSH(arena, &scope->window_uses, use);
    *out = mark;
    return 0;
}

struct expr_list window_inputs(struct arena *arena, const struct window_plan *window) {
    struct expr_list inputs = window->keys;
    inputs.capacity = 0; // so that adding copies it
    for (size_t i = 0; i < window->outputs.count; i++)
        for (size_t j = 0; j < window->outputs.items[i].arguments.count; j++)
            ARENA_PUSH(arena, &inputs, window->outputs.items[i].arguments.items[j]);
    return inputs;
}

struct cut {
    struct scope *scope;
    struct expr_list inner; // what the inner plan computes
    bool is_final;          // the steps exist, so marks can be replaced
};

static const struct expr *lift(void *context, const struct expr *expr) {
    struct cut *cut = context;
    struct arena *arena = scope_arena(cut->scope);
    if (expr->constant) return expr;
    if (!(expr->flags & EXPR_HAS_WINDOW) && !expr->parameters)
        return expr_input(arena, expr_list_intern(arena, &cut->inner, expr), expr->type);
    if (expr->kind != EXPR_INPUT || !cut->is_final) return NULL;
    return cut->scope->window_uses.items[expr->input - FIRST_MARK]->result;
}

static struct expr_list lift_list(struct cut *cut, const struct expr_list *exprs) {
    struct expr_list lifted = {0};
    struct arena *arena = scope_arena(cut->scope);
    for (size_t i = 0; i < exprs->count; i++)
        ARENA_PUSH(arena, &lifted, expr_replace(arena, exprs->items[i], lift, cut));
    return lifted;
}

static bool sort_alike(const struct window_plan *a, const struct window_plan *b) {
    bool alike = a->partition_count == b->partition_count && a->keys.count == b->keys.count;
    for (size_t i = 0; alike && i < a->keys.count; i++)
        alike = expr_equal(a->keys.items[i], b->keys.items[i]) &&
                a->order.items[i].descending == b->order.items[i].descending &&
                a->order.items[i].nulls_first == b->order.items[i].nulls_first;
    return alike;
}

static void add_steps(const struct scope *scope, struct select_plan *outer) {
    struct arena *arena = scope_arena(scope);
    for (size_t i = 0; i < scope->window_uses.count; i++) {
        if (scope->window_uses.items[i]->result) continue;
        struct window_plan *window = &scope->window_uses.items[i]->window;
        ARENA_PUSH(arena, &outer->steps,
                   {STEP_WINDOW, .window = window, .first = outer->inputs.count});
        for (size_t j = i; j < scope->window_uses.count; j++) {
            struct window_use *use = scope->window_uses.items[j];
            if (!sort_alike(window, &use->window)) continue;
            if (j > i) ARENA_PUSH(arena, &window->outputs, use->window.outputs.items[0]);
            use->result = plan_add_input(
                outer, (struct field){"", window_type(use->window.outputs.items[0].function)},
                (struct origin){outer->steps.count - 1});
        }
    }
}

int plan_windows(struct scope *scope, const struct expr *qualify, struct select_plan **out,
                 struct error *err) {
    struct arena *arena = scope_arena(scope);
    struct select_plan *inner = scope->plan,
                       *outer = *out = arena_copy(arena, inner, sizeof *inner);
    if (plan_is_sharded(inner) && inner->query->settings.distributed_group_by_no_merge)
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "Window functions with distributed_group_by_no_merge are not implemented");
    struct cut cut = {scope};
    struct expr_list filter = {&qualify, qualify != NULL};
    lift_list(&cut, &inner->outputs);
    lift_list(&cut, &filter);
    for (size_t i = 0; i < scope->window_uses.count; i++) {
        struct window_plan *window = &scope->window_uses.items[i]->window;
        window->keys = lift_list(&cut, &window->keys);
        window->outputs.items[0].arguments = lift_list(&cut, &window->outputs.items[0].arguments);
    }
    if (!cut.inner.count)
        TRY(bind_list(&scope->binder, &(struct ast_list){&(struct ast *){ast_uint(arena, 0)}, 1},
                      &cut.inner, err));

    *inner = (struct select_plan){outer->query,
                                  outer->steps,
                                  outer->inputs,
                                  outer->origins,
                                  outer->filter,
                                  .with_totals = outer->with_totals,
                                  .keys = outer->keys,
                                  .sets = outer->sets,
                                  .lists_sets = outer->lists_sets,
                                  .having = outer->having,
                                  .window.count = UINT64_MAX};
    outer->steps.count = outer->steps.capacity = outer->origins.count = outer->origins.capacity =
        outer->sets.count = 0;
    outer->inputs = (struct header){0};
    outer->keys = (struct expr_list){0};
    outer->having = NULL;
    outer->with_totals = false;
    ARENA_PUSH(arena, &outer->steps, {STEP_TABLE, {.subquery = inner, .count = cut.inner.count}});
    for (size_t i = 0; i < cut.inner.count; i++) {
        ARENA_PUSH(arena, &inner->header, {"", cut.inner.items[i]->type});
        plan_add_input(outer, inner->header.items[i], (struct origin){0});
    }
    add_steps(scope, outer);
    cut.is_final = true;
    outer->outputs = lift_list(&cut, &outer->outputs);
    outer->filter = qualify ? lift_list(&cut, &filter).items[0] : NULL;
    inner->outputs = cut.inner;
    return 0;
}
