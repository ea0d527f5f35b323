#include "compute/aggregates/levels.h"

#include <math.h>

#include "compute/aggregates/combinators.h"

int bind_levels(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    size_t count = MAX(bound->parameter_count, (size_t)1);
    struct levels *levels = arena_alloc(arena, sizeof *levels + count * sizeof *levels->items);
    levels->count = count;
    levels->items[0] = 0.5;
    for (size_t i = 0; i < bound->parameter_count; i++) {
        const struct column *level = bound->parameters[i];
        levels->items[i] = type_is_number(level->type) ? column_get_float(level, 0) : NAN;
        if (!(levels->items[i] >= 0 && levels->items[i] <= 1))
            return FAIL(err, ERR_PARAMETER_OUT_OF_BOUND, "The level of %s must be from 0 to 1",
                        bound->aggregate.name);
    }
    bound->own = levels;
    return 0;
}

int bind_as_float(struct bound_aggregate *bound,
                  int (*bind)(struct bound_aggregate *, struct arena *, struct error *),
                  struct arena *arena, struct error *err) {
    struct bound_aggregate *inner = arena_copy(arena, bound, sizeof *bound);
    const struct type **types = arena_copy(arena, bound->aggregate.argument_types,
                                           bound->aggregate.argument_count * sizeof *types);
    types[0] = type_of(TYPE_FLOAT64);
    inner->aggregate.argument_types = types;
    TRY(bind(inner, arena, err));
    return wrap_cast(bound, &inner->aggregate), 0;
}

int bind_quantiles(struct bound_aggregate *bound, const struct type *type, size_t state_size,
                   const struct aggregate_methods *methods, struct arena *arena,
                   struct error *err) {
    if (bound->aggregate.argument_count > 1 && !type_is_integer(bound->aggregate.argument_types[1]))
        return aggregate_refuse(bound, 1, "an integer", err);
    bound_set(bound, bound->variant & MANY_LEVELS ? type_array(type) : type, state_size, methods);
    return bind_levels(bound, arena, err);
}

void push_quantiles(const struct aggregate *self, void *state, quantile_fn *push,
                    struct column *out) {
    const struct levels *levels = bound_of(self)->own;
    bool many = bound_of(self)->variant & MANY_LEVELS;
    for (size_t i = 0; i < levels->count; i++)
        push(self, state, levels->items[i], many ? out->children[0] : out);
    if (many) column_push_nested(out);
}
