// Aggregates that count how often each value comes, exactly: topK, groupArraySorted and the
// weighted quantiles.
#include <math.h>

#include "compute/aggregates/keyed.h"
#include "compute/aggregates/levels.h"

enum { TOP, SORTED, QUANTILE, QUANTILES };

struct frequencies {
    struct keyed_spec spec; // whose inner aggregate is `count`, or `sum` of the weights
    uint64_t limit;
    const struct levels *levels;
};

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(block) *weights = block_create(self->argument_count - 1, in->rows);
    if (weights->count) weights->columns[0] = column_ref(in->arguments[1]);
    return keyed_add(self, in, NULL, in->arguments[0], weights, err);
}

static void push_quantile(const struct block *counts, const uint32_t *order, double level,
                          struct column *out) {
    double total = 0, reached = 0;
    for (size_t i = 0; i < counts->rows; i++) total += column_get_float(counts->columns[1], i);
    for (size_t i = 0; i < counts->rows; i++) {
        reached += column_get_float(counts->columns[1], order[i]);
        if (reached >= ceil(total * level) || i + 1 == counts->rows)
            return column_push_row(out, counts->columns[0], order[i]);
    }
    if (type_is_float(out->type))
        column_push_float(out, NAN);
    else
        column_push_default(out);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    const struct frequencies *own = bound_of(self)->own;
    int variant = bound_of(self)->variant;
    AUTO(block) *counts = NULL;
    AUTO_DATA uint32_t *order = NULL;
    TRY(keyed_results(self, state, &counts, err));
    TRY(keyed_order(counts->columns[variant == TOP], variant == TOP, &order, err));
    if (variant == QUANTILE) return push_quantile(counts, order, own->levels->items[0], out), 0;
    for (size_t i = 0; variant == QUANTILES && i < own->levels->count; i++)
        push_quantile(counts, order, own->levels->items[i], out->children[0]);
    for (size_t i = 0, left = own->limit; variant < QUANTILE && i < counts->rows && left; i++)
        for (uint64_t times = variant == TOP ? 1 : column_get_uint(counts->columns[1], order[i]);
             times && left; times--, left--)
            column_push_row(out->children[0], counts->columns[0], order[i]);
    column_push_nested(out);
    return 0;
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = KEYED_METHODS(add, finish);
    const struct type *const *types = bound->aggregate.argument_types;
    size_t weights = bound->aggregate.argument_count - 1;
    if (weights && !type_is_integer(types[1])) return aggregate_refuse(bound, 1, "an integer", err);
    struct frequencies *own = ARENA_NEW(arena, frequencies);
    *own = (struct frequencies){.spec.key = types[0], .limit = 10};
    TRY(aggregate_bind(weights ? "sum" : "count", NULL, 0, types + 1, weights, arena,
                       &own->spec.inner, err));
    TRY(bound->variant < QUANTILE ? aggregate_count_parameter(bound, &own->limit, err)
                                  : bind_levels(bound, arena, err));
    if (own->limit > 0xffffff)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "%s gives fewer than 2^24 values",
                    bound->aggregate.name);
    own->levels = bound->own;
    bound->own = own;
    bound_set(bound, bound->variant == QUANTILE ? types[0] : type_array(types[0]),
              sizeof(struct keyed), &methods);
    return 0;
}

#define FREQUENCIES(id, aliases_, arguments, variant_)                                             \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .aliases = aliases_,                                       \
                                        .least_arguments = arguments,                              \
                                        .most_arguments = arguments,                               \
                                        .most_parameters = (variant_) == QUANTILES ? SIZE_MAX : 1, \
                                        .variant = variant_,                                       \
                                        .bind = bind}
FREQUENCIES(topK, NULL, 1, TOP);
FREQUENCIES(topKWeighted, NULL, 2, TOP);
FREQUENCIES(groupArraySorted, NULL, 1, SORTED);
FREQUENCIES(quantileExactWeighted, "medianExactWeighted", 2, QUANTILE);
FREQUENCIES(quantilesExactWeighted, NULL, 2, QUANTILES);
