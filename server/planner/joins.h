// Deciding where the conditions around a join are tested.
#pragma once
#include "server/planner/plan.h"

// Sorts a join's ON into its keys and its other conditions.
MUST_CHECK int join_analyse_on(const struct select_plan *plan, size_t index, struct step *step,
                               struct error *err);
// Adds a pair of keys, cast to one type.
MUST_CHECK int join_add_keys(const struct select_plan *plan, struct step *step,
                             const struct expr *left, const struct expr *right, struct error *err);

// A step together with a filter that follows it. Each list is over the plan's inputs.
struct step_filters {
    struct step step;             // a copy, which may have gained keys
    struct expr_list left, right; // tested on that side, before the step
    struct expr_list after;
    struct join_alternatives alternatives; // if the keys came from an OR
};
void step_place_filters(const struct select_plan *plan, size_t index, const struct expr *filter,
                        struct step_filters *out);

// Whether a filter on its left side may as well come before the step as after it.
bool step_takes_left_filters(const struct step *step);
// Whether the step at `index` takes the input from its left side.
bool input_is_left(const struct select_plan *plan, size_t index, size_t input);
// What the side that has them computes for the inputs of `expr`.
const struct expr *expr_before_step(const struct select_plan *plan, size_t index,
                                    const struct expr *expr);
