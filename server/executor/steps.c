// Builds the streams of a plan's joins, array joins and windows, each over the steps before it.
#include "server/executor/open.h"
#include "server/planner/joins.h"
#include "server/planner/windows.h"

// One step being built.
struct stage {
    const struct select_plan *plan;
    size_t index;
    struct step_filters filters;
    struct layout layout; // of the step's output
    size_t column_count;
};

// Adds the inputs that are needed from one side, which come next in the step's output.
static void add_needed(struct stage *stage, bool left, struct expr_list *exprs) {
    const struct select_plan *plan = stage->plan;
    for (size_t i = 0; i < plan->inputs.count; i++) {
        if (!stage->layout.used[i] || input_is_left(plan, stage->index, i) != left) continue;
        stage->layout.positions[i] = stage->column_count++;
        ARENA_PUSH(
            stage->layout.arena, exprs,
            expr_before_step(plan, stage->index,
                             expr_input(stage->layout.arena, i, plan->inputs.items[i].type)));
    }
}

static void place_new_inputs(struct stage *stage, size_t count) {
    for (size_t i = 0; i < count; i++)
        stage->layout.positions[stage->filters.step.first + i] = stage->column_count++;
}

static int open_side(struct stage *stage, bool left, struct expr_list exprs, struct stream **out,
                     struct error *err) {
    const struct expr *filter = NULL;
    exprs.capacity = 0; // so that adding copies it
    add_needed(stage, left, &exprs);
    TRY(plan_conjoin(stage->plan, left ? &stage->filters.left : &stage->filters.right, &filter,
                     err));
    return left ? open_steps(stage->plan, stage->index - 1, &exprs, filter, out, err)
                : open_table(stage->plan, &stage->plan->steps.items[stage->index].table, &exprs,
                             filter, out, err);
}

// Whether the side is a subquery whose ORDER BY begins with the join's keys.
static bool is_in_key_order(const struct stage *stage, bool left, size_t key_count) {
    const struct table_plan *table = &stage->plan->steps.items[left ? 0 : stage->index].table;
    const struct select_plan *subquery = table->subquery;
    const struct expr_list *keys =
        left ? &stage->filters.step.left_keys : &stage->filters.step.right_keys;
    bool sorted = subquery && !subquery->union_all && (!left || stage->index == 1) &&
                  subquery->order.count >= key_count &&
                  !(plan_is_sharded(subquery) &&
                    subquery->query->settings.distributed_group_by_no_merge == 1);
    for (size_t i = 0; sorted && i < key_count; i++) {
        const struct sort_key *key = &subquery->order.items[i];
        sorted = !key->descending && !key->nulls_first && keys->items[i]->kind == EXPR_INPUT &&
                 keys->items[i]->input == table->first + key->column;
    }
    return sorted;
}

static int open_join(struct stage *stage, struct stream **out, struct error *err) {
    struct query *query = stage->plan->query;
    const struct step *step = &stage->filters.step;
    enum join_kind kind = step->clause->kind;
    enum join_strictness strictness = step->clause->strictness;
    struct join_spec *spec = ARENA_NEW(&query->arena, join_spec);
    spec->asof = step->asof;
    spec->alternatives = stage->filters.alternatives;
    spec->key_count = step->left_keys.count - (step->asof != ASOF_NONE);
    TRY(plan_conjoin(stage->plan, &step->conditions, &spec->condition, err));
    layout_mark(&stage->layout, NULL, spec->condition);
    // The operator picks among right rows, so a join that picks among left ones changes sides.
    bool swaps = kind == JOIN_RIGHT && strictness != JOIN_ALL;
    struct join_side sides[2];
    for (size_t i = 0; i < 2; i++) {
        bool left = (i == 0) != swaps;
        TRY(open_side(stage, left, left ? step->left_keys : step->right_keys, &sides[i].stream,
                      err));
        if (!left)
            sides[i].stream = stream_guard(query, sides[i].stream,
                                           (struct row_guard){"max_rows_in_join",
                                                              query->settings.max_rows_in_join,
                                                              ERR_SET_SIZE_LIMIT_EXCEEDED});
        sides[i].is_sorted = is_in_key_order(stage, left, spec->key_count);
    }
    spec->left = sides[0].stream->header;
    spec->right = sides[1].stream->header;
    spec->condition = layout_move(&stage->layout, spec->condition);
    spec->keeps_left = (kind == JOIN_LEFT || kind == JOIN_FULL || swaps) && strictness != JOIN_SEMI;
    spec->keeps_right = (kind == JOIN_RIGHT || kind == JOIN_FULL) && !swaps;
    spec->matches = strictness == JOIN_ALL                         ? MATCHES_ALL
                    : strictness == JOIN_ANTI                      ? MATCHES_NONE
                    : strictness == JOIN_ANY && kind == JOIN_INNER ? MATCHES_ONE_PER_KEY
                                                                   : MATCHES_FIRST;
    *out = join_can_merge(spec) &&
                   text_starts_with(query->settings.join_algorithm, "full_sorting_merge")
               ? stream_merge_join(query, spec, sides[0], sides[1])
               : stream_join(query, spec, sides[0].stream, sides[1].stream);
    return 0;
}

static int open_array_join(struct stage *stage, struct stream **out, struct error *err) {
    const struct step *step = &stage->filters.step;
    place_new_inputs(stage, step->arrays.count);
    TRY(open_side(stage, true, step->arrays, out, err));
    *out = stream_array_join(stage->plan->query, *out, step->arrays.count,
                             step->clause->kind == JOIN_LEFT_ARRAY);
    return 0;
}

static int open_window(struct stage *stage, struct stream **out, struct error *err) {
    const struct window_plan *window = stage->filters.step.window;
    TRY(open_side(stage, true, window_inputs(stage->layout.arena, window), out, err));
    place_new_inputs(stage, window->outputs.count);
    *out = stream_window(stage->plan->query, *out, window);
    return 0;
}

int open_steps(const struct select_plan *plan, size_t index, const struct expr_list *exprs,
               const struct expr *filter, struct stream **out, struct error *err) {
    const struct step *step = &plan->steps.items[index];
    if (step->kind == STEP_TABLE) return open_table(plan, &step->table, exprs, filter, out, err);
    struct stage stage = {plan, index, .layout = layout_create(plan)};
    step_place_filters(plan, index, filter, &stage.filters);
    TRY(plan_conjoin(plan, &stage.filters.after, &filter, err));
    layout_mark(&stage.layout, exprs, filter);
    TRY((step->kind == STEP_JOIN     ? open_join
         : step->kind == STEP_WINDOW ? open_window
                                     : open_array_join)(&stage, out, err));
    struct expr_list moved = layout_move_all(&stage.layout, exprs);
    *out = stream_project(plan->query, *out, layout_move(&stage.layout, filter), &moved);
    return 0;
}
