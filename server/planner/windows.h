// The window functions that share one sorting of the rows.
#pragma once
#include "compute/operators/window.h"
#include "server/planner/plan.h"

struct window_output {
    const struct window_function *function;
    struct expr_list arguments;
};

// Its expressions are over the plan's inputs. Its results are the inputs from its step's `first`
// on.
struct window_plan {
    struct expr_list keys; // of PARTITION BY, then of ORDER BY
    size_t partition_count;
    VECTOR(struct sort_key) order; // over `keys`, all of them
    VECTOR(struct window_output) outputs;
};

// The keys, then each function's arguments.
struct expr_list window_inputs(struct arena *arena, const struct window_plan *window);
