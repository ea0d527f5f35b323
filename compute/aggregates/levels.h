// What the quantile functions share.
#pragma once

#include "compute/aggregates/definition.h"

struct levels {
    size_t count;
    double items[];
};

// Sets `bound->own` to them; without any, to the median's.
MUST_CHECK int bind_levels(struct bound_aggregate *bound, struct arena *arena, struct error *err);
// Binds the function with `bind` to a Float64, to which its argument is cast.
MUST_CHECK int bind_as_float(struct bound_aggregate *bound,
                             int (*bind)(struct bound_aggregate *, struct arena *, struct error *),
                             struct arena *arena, struct error *err);

enum { MANY_LEVELS = 1 }; // the lowest bit of a variant: the result is an array

// As `bound_set`, with the type of one quantile, and `bind_levels`.
MUST_CHECK int bind_quantiles(struct bound_aggregate *bound, const struct type *type,
                              size_t state_size, const struct aggregate_methods *methods,
                              struct arena *arena, struct error *err);

// The second argument, or 1 without it.
static inline uint64_t weight_at(const struct aggregate *self, const struct aggregate_input *in,
                                 size_t row) {
    return self->argument_count > 1 ? column_get_uint(in->arguments[1], row) : 1;
}

// Appends the value at one level.
typedef void quantile_fn(const struct aggregate *self, void *state, double level,
                         struct column *out);
// Appends the result.
void push_quantiles(const struct aggregate *self, void *state, quantile_fn *push,
                    struct column *out);

// Registers quantileKIND and quantilesKIND with the file's `bind`.
#define REGISTER_QUANTILES(kind, median, variant) QUANTILE_PAIR(kind, median, 1, variant)
// The same with a second argument, and with medianKIND.
#define REGISTER_WEIGHTED_QUANTILES(kind, variant) QUANTILE_PAIR(kind, "median" #kind, 2, variant)
#define QUANTILE_PAIR(kind, median, arguments, variant_)                                           \
    AGGREGATE_FUNCTION(quantile##kind, arguments, arguments, .aliases = median,                    \
                       .most_parameters = 1, .variant = variant_, .bind = bind);                   \
    AGGREGATE_FUNCTION(quantiles##kind, arguments, arguments, .most_parameters = SIZE_MAX,         \
                       .variant = (variant_) | MANY_LEVELS, .bind = bind)
