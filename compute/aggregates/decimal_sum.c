#include "compute/aggregates/decimal_sum.h"

#include "compute/column/decimals.h"

struct decimal_sum {
    int128 units;
    uint64_t count;
};

static int accumulate(struct decimal_sum *sum, struct decimal_sum more, struct error *err) {
    sum->count += more.count;
    if (LIKELY(!__builtin_add_overflow(sum->units, more.units, &sum->units))) return 0;
    return FAIL(err, ERR_DECIMAL_OVERFLOW, "A sum of Decimals has more than %d digits",
                DECIMAL_MAX_DIGITS);
}

static int add(UNUSED const struct aggregate *self, const struct aggregate_input *in,
               struct error *err) {
    int128 values[NUMBER_BATCH];
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        decimals_read(in->arguments[0], first, count, values);
        for (size_t i = 0; i < count; i++)
            TRY(accumulate(state_for(in, first + i), (struct decimal_sum){values[i], 1}, err));
    }
    return 0;
}

static int merge(UNUSED const struct aggregate *self, void *state, void *from,
                 UNUSED struct arena *arena, struct error *err) {
    return accumulate(state, *(struct decimal_sum *)from, err);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    const struct decimal_sum *sum = state;
    if (type_is_float(out->type)) {
        column_push_float(out, (double)sum->units /
                                   (double)decimal_power(self->argument_types[0]->scale) /
                                   (double)sum->count);
    } else if (out->type->kind == TYPE_TUPLE) {
        column_push_decimal(out->children[0], sum->units);
        column_push_uint(out->children[1], sum->count);
        column_push_nested(out);
    } else {
        column_push_decimal(out, sum->units);
    }
    return 0;
}

int bind_decimal_sum(struct bound_aggregate *bound, const struct type *result) {
    static const struct aggregate_methods methods = {.add = add, .merge = merge, .finish = finish};
    bound_set(bound, result, sizeof(struct decimal_sum), &methods);
    return 0;
}
