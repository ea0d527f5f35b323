// Aggregate functions applied within a row: to its arrays, or to its state.
#include "compute/aggregates/aggregate.h"
#include "compute/functions/definition.h"

// Each row is a group. The variant is the position of the first argument to add, or -1 for a state.
static int execute_reduce(struct invocation *in, struct column **out, struct error *err) {
    const struct aggregate *aggregate = in->state;
    AUTO(arena) arena = {0};
    AUTO_DATA char *base = NULL;
    AUTO_DATA uint32_t *groups = NULL;
    TRY(data_zeroed(&base, in->rows * aggregate->state_size, err));
    TRY(data_resize(&groups, in->rows * sizeof *groups, err));
    for (size_t row = 0; row < in->rows; row++) groups[row] = row;
    struct states states = {base, aggregate->state_size};
    int code = in->variant < 0 ? aggregate_merge_serialized(aggregate, states, groups,
                                                            in->arguments[0], &arena, err)
                               : aggregate_add(aggregate, states, groups,
                                               in->arguments + in->variant, in->rows, &arena, err);
    if (!code) code = aggregate_finish(aggregate, states, in->rows, out, err);
    aggregate_destroy(aggregate, states, in->rows);
    return code;
}

// The variant is the position of the first array; before it stands the aggregate's name, if any.
static int bind_reduce(struct binding *binding, struct error *err) {
    struct slice name = binding->variant ? column_get_string(binding->constants[0], 0)
                                         : slice_of(binding->call.function->data);
    const struct aggregate *aggregate = NULL;
    struct slice parameters = name; // as in 'quantile(0.9)'
    name = slice_split(&parameters, '(');
    parameters.size -= parameters.size && parameters.data[parameters.size - 1] == ')';
    struct state_type state = {
        arena_printf(binding->arena, "%.*s%s", SLICE_ARGS(name),
                     strchr(binding->call.function->signature, 'a') ? "Array" : ""),
        arena_text(binding->arena, slice_trim(parameters)), binding->types + binding->variant,
        binding->count - binding->variant};
    TRY(aggregate_of_state(&(struct type){.state = &state}, binding->arena, &aggregate, err));
    binding->call.state = (void *)aggregate;
    binding->result = aggregate->type;
    return 0;
}

#define REDUCE(id, signature_, aggregate, first)                                                   \
    FUNCTION(id, signature_, .variant = first, .data = aggregate, .bind = bind_reduce,             \
             .execute = execute_reduce)
REDUCE(arraySum, "a", "sum", 0);
REDUCE(arrayMin, "a", "min", 0);
REDUCE(arrayMax, "a", "max", 0);
REDUCE(arrayAvg, "a", "avgOrDefault", 0);
REDUCE(arrayReduce, "Sa*", NULL, 1);

FUNCTION(initializeAggregation, "Sx*", .traits = TRAIT_SEES_NULLS, .variant = 1,
         .bind = bind_reduce, .execute = execute_reduce);

static int bind_finalize(struct binding *binding, struct error *err) {
    if (!binding->types[0]->state) return bind_refuse(binding, 0, "an AggregateFunction", err);
    const struct aggregate *aggregate = NULL;
    TRY(aggregate_of_state(binding->types[0], binding->arena, &aggregate, err));
    binding->call.state = (void *)aggregate;
    binding->result = aggregate->type;
    return 0;
}

FUNCTION(finalizeAggregation, "x", .variant = -1, .bind = bind_finalize, .execute = execute_reduce);
