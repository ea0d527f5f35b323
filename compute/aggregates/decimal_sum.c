#include "compute/aggregates/decimal_sum.h"

#include "compute/column/decimals.h"
#include "compute/column/wide.h"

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

enum { SUM_LIMBS = WIDE_BYTES / sizeof(mp_limb_t) + 1 }; // which 2^63 values cannot overflow

struct wide_sum {
    mp_limb_t limbs[SUM_LIMBS]; // two's complement
    uint64_t count;
};

static int merge_wide(UNUSED const struct aggregate *self, void *state, void *from,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct wide_sum *sum = state, *more = from;
    mpn_add_n(sum->limbs, sum->limbs, more->limbs, SUM_LIMBS);
    sum->count += more->count;
    return 0;
}

static int add_wide(const struct aggregate *self, const struct aggregate_input *in,
                    struct error *err) {
    bool is_signed = units_are_signed(in->arguments[0]->type);
    for (size_t row = 0; row < in->rows; row++) {
        struct slice bytes = column_get_string(in->arguments[0], row);
        struct wide_sum one = {.count = 1};
        if (is_signed && (int8_t)bytes.data[bytes.size - 1] < 0)
            memset(one.limbs, 0xff, sizeof one.limbs);
        memcpy(one.limbs, bytes.data, bytes.size);
        TRY(merge_wide(self, state_for(in, row), &one, NULL, err));
    }
    return 0;
}

static int finish_wide(const struct aggregate *self, void *state, struct column *out,
                       struct error *err) {
    const struct wide_sum *sum = state;
    AUTO_WIDE(units);
    wide_load(SLICE(sum->limbs, sizeof sum->limbs), true, units);
    if (type_is_float(out->type)) {
        double power = wide_to_float(wide_power(self->argument_types[0]->scale));
        return column_push_float(out, wide_to_float(units) / power / (double)sum->count), 0;
    }
    struct column *total = out->type->kind == TYPE_TUPLE ? out->children[0] : out;
    if (total->type->precision && !wide_fits(units, total->type))
        return FAIL(err, ERR_DECIMAL_OVERFLOW, "A sum of Decimals has more than %d digits",
                    WIDE_DIGITS);
    column_push_wide(total, units);
    if (total == out) return 0;
    column_push_uint(out->children[1], sum->count);
    column_push_nested(out);
    return 0;
}

int bind_decimal_sum(struct bound_aggregate *bound, const struct type *result) {
    static const struct aggregate_methods methods = {.add = add, .merge = merge, .finish = finish};
    static const struct aggregate_methods wide = {
        .add = add_wide, .merge = merge_wide, .finish = finish_wide};
    if (type_is_wide(bound->aggregate.argument_types[0]))
        bound_set(bound, result, sizeof(struct wide_sum), &wide);
    else
        bound_set(bound, result, sizeof(struct decimal_sum), &methods);
    return 0;
}
