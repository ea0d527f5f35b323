// Aggregates that count how often each value comes, exactly: topK, groupArraySorted and the
// quantiles that need no more than that.
#include <math.h>

#include "compute/aggregates/keyed.h"
#include "compute/aggregates/levels.h"

// Above MANY_LEVELS, a variant is one of these.
enum method {
    TOP = 0,
    TOP_COUNTS = 2,
    SORTED = 4,
    NEAREST = 6,
    ACCURACY_FIRST = 8,
    BFLOAT16 = 10,
    BETWEEN_RANKS = 12,
    BETWEEN_MIDDLES = 14
};

struct frequencies {
    struct keyed_spec spec; // whose inner aggregate is `count`, or `sum` of the weights
    uint64_t limit;
    const struct levels *levels;
};

static enum method method_of(const struct aggregate *self) {
    return bound_of(self)->variant & ~MANY_LEVELS;
}

// A bfloat16 is the upper half of a Float32.
static int coarsen(const struct column *values, struct column **out, struct error *err) {
    TRY(column_create(type_of(TYPE_FLOAT32), values->rows, out, err));
    for (size_t i = 0; i < values->rows; i++) {
        ((float *)column_data_mut(*out))[i] = (float)column_get_float(values, i);
        ((uint32_t *)column_data_mut(*out))[i] &= 0xffff0000;
    }
    return 0;
}

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(block) *weights = block_create(self->argument_count - 1, in->rows);
    AUTO(column) *coarse = NULL;
    if (weights->count) weights->columns[0] = column_ref(in->arguments[1]);
    if (method_of(self) == BFLOAT16) TRY(coarsen(in->arguments[0], &coarse, err));
    return keyed_add(self, in, NULL, coarse ? coarse : in->arguments[0], weights, err);
}

// The different values in order, without NaN.
struct tally {
    const struct column *values, *weights;
    const uint32_t *order;
    size_t count;
    double total;
};

// The first value with which the weights add up to `wanted`.
static size_t row_reaching(const struct tally *tally, double wanted) {
    size_t i = 0;
    while (i + 1 < tally->count &&
           (wanted -= column_get_float(tally->weights, tally->order[i])) > 0)
        i++;
    return tally->order[i];
}

static double between_ranks(const struct tally *tally, double level) {
    double position = level * (tally->total - 1) + 1, share = position - floor(position);
    double low = column_get_float(tally->values, row_reaching(tally, floor(position)));
    return share == 0
               ? low
               : low +
                     share * (column_get_float(tally->values, row_reaching(tally, ceil(position))) -
                              low);
}

// Each value stands at the middle of its weight.
static double between_middles(const struct tally *tally, double level) {
    double wanted = level * tally->total, before = 0, last_middle = 0, last = NAN;
    for (size_t i = 0; i < tally->count; i++) {
        double weight = column_get_float(tally->weights, tally->order[i]),
               value = column_get_float(tally->values, tally->order[i]),
               middle = before + weight / 2;
        if (middle >= wanted)
            return i ? last + (value - last) * (wanted - last_middle) / (middle - last_middle)
                     : value;
        before += weight, last_middle = middle, last = value;
    }
    return last;
}

static void push_quantile(enum method method, const struct tally *tally, double level,
                          struct column *out) {
    if (!tally->count)
        type_is_float(out->type) ? column_push_float(out, NAN) : column_push_default(out);
    else if (method == BFLOAT16)
        column_push_float(
            out, column_get_float(tally->values, row_reaching(tally, tally->total * level)));
    else if (method < BFLOAT16)
        column_push_row(out, tally->values, row_reaching(tally, ceil(tally->total * level)));
    else
        column_push_float(
            out, (method == BETWEEN_RANKS ? between_ranks : between_middles)(tally, level));
}

static int push_list(enum method method, const struct tally *tally, uint64_t left,
                     struct column *out, struct error *err) {
    for (size_t i = 0; i < tally->count && left; i++) {
        uint64_t weight = column_get_uint(tally->weights, tally->order[i]);
        for (uint64_t times = method == SORTED ? weight : 1; times && left; times--, left--) {
            column_push_row(method == TOP_COUNTS ? out->children[0] : out, tally->values,
                            tally->order[i]);
            if (times > 1) TRY(tracker_check(err));
        }
        if (method != TOP_COUNTS) continue;
        column_push_uint(out->children[1], weight);
        column_push_uint(out->children[2], 0); // the error
        column_push_nested(out);
    }
    return 0;
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    const struct frequencies *own = bound_of(self)->own;
    enum method method = method_of(self);
    AUTO(block) *counts = NULL;
    AUTO_DATA uint32_t *order = NULL;
    TRY(keyed_results(self, state, &counts, err));
    TRY(keyed_order(counts->columns[method < SORTED], method < SORTED, &order, err));
    struct tally tally = {counts->columns[0], counts->columns[1], order, counts->rows};
    if (method < NEAREST) {
        TRY(push_list(method, &tally, own->limit, out->children[0], err));
        return column_push_nested(out), 0;
    }
    while (tally.count && type_is_float(tally.values->type) &&
           isnan(column_get_float(tally.values, order[tally.count - 1])))
        tally.count--;
    for (size_t i = 0; i < tally.count; i++)
        tally.total += column_get_float(tally.weights, order[i]);
    bool many = bound_of(self)->variant & MANY_LEVELS;
    for (size_t i = 0; i < own->levels->count; i++)
        push_quantile(method, &tally, own->levels->items[i], many ? out->children[0] : out);
    if (many) column_push_nested(out);
    return 0;
}

// topK(size[, load factor[, 'counts']])
static int bind_list(struct bound_aggregate *bound, struct frequencies *own,
                     const struct type **out, struct error *err) {
    TRY(aggregate_count_parameter(bound, &own->limit, err));
    if (own->limit > 0xffffff)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "%s gives fewer than 2^24 values",
                    bound->aggregate.name);
    if (bound->parameter_count > 2) {
        if (!type_is_string(bound->parameters[2]->type) ||
            !slice_is(column_get_string(bound->parameters[2], 0), "counts"))
            return FAIL(err, ERR_BAD_ARGUMENTS, "The third parameter of %s can only be 'counts'",
                        bound->aggregate.name);
        bound->variant = TOP_COUNTS;
    }
    const struct type *counted[] = {own->spec.key, type_of(TYPE_UINT64), type_of(TYPE_UINT64)};
    *out = type_array(bound->variant == TOP_COUNTS
                          ? type_named_tuple(counted, (const char *[]){"item", "count", "error"}, 3)
                          : own->spec.key);
    return 0;
}

static int bind_quantile(struct bound_aggregate *bound, struct frequencies *own,
                         const struct type **out, struct arena *arena, struct error *err) {
    enum method method = method_of(&bound->aggregate);
    const struct type *type = own->spec.key;
    if (method >= BFLOAT16 &&
        (!type_holds_number(type) || (method == BFLOAT16 && !type_is_number(type))))
        return aggregate_refuse(bound, 0, "a number", err);
    if (method == BFLOAT16) own->spec.key = type_of(TYPE_FLOAT32);
    if ((method == BFLOAT16 || method == BETWEEN_RANKS) && type_is_number(type))
        type = type_of(TYPE_FLOAT64);
    struct bound_aggregate levels = *bound;
    if (method == ACCURACY_FIRST && levels.parameter_count)
        levels.parameters++, levels.parameter_count--;
    TRY(bind_levels(&levels, arena, err));
    own->levels = levels.own;
    *out = bound->variant & MANY_LEVELS ? type_array(type) : type;
    return 0;
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = KEYED_METHODS(add, finish);
    const struct type *const *types = bound->aggregate.argument_types, *type = NULL;
    size_t weights = bound->aggregate.argument_count - 1;
    if (weights && !type_is_integer(types[1])) return aggregate_refuse(bound, 1, "an integer", err);
    struct frequencies *own = ARENA_NEW(arena, frequencies);
    *own = (struct frequencies){.spec.key = types[0], .limit = 10};
    TRY(aggregate_bind(weights ? "sum" : "count", NULL, 0, types + 1, weights, arena,
                       &own->spec.inner, err));
    TRY(bound->variant < NEAREST ? bind_list(bound, own, &type, err)
                                 : bind_quantile(bound, own, &type, arena, err));
    bound->own = own;
    bound_set(bound, type, sizeof(struct keyed), &methods);
    return 0;
}

#define FREQUENCIES(id, arguments, parameters, method, ...)                                        \
    AGGREGATE_FUNCTION(id, arguments, arguments, .most_parameters = parameters, .variant = method, \
                       .bind = bind, __VA_ARGS__)
FREQUENCIES(topK, 1, 3, TOP);
FREQUENCIES(topKWeighted, 2, 3, TOP);
FREQUENCIES(approx_top_k, 1, 2, TOP_COUNTS, .aliases = "approx_top_count");
FREQUENCIES(approx_top_sum, 2, 2, TOP_COUNTS);
FREQUENCIES(groupArraySorted, 1, 1, SORTED);
FREQUENCIES(quantileGK, 1, 2, ACCURACY_FIRST, .aliases = "medianGK");
FREQUENCIES(quantilesGK, 1, SIZE_MAX, ACCURACY_FIRST | MANY_LEVELS);
REGISTER_QUANTILES(BFloat16, "medianBFloat16", BFLOAT16);
REGISTER_WEIGHTED_QUANTILES(BFloat16Weighted, BFLOAT16);
REGISTER_WEIGHTED_QUANTILES(ExactWeighted, NEAREST);
REGISTER_WEIGHTED_QUANTILES(ExactWeightedInterpolated, BETWEEN_RANKS);
REGISTER_WEIGHTED_QUANTILES(InterpolatedWeighted, BETWEEN_MIDDLES);
