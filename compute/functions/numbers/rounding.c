// Rounding to digits, to given steps and into buckets.
#include <math.h>

#include "compute/functions/kernel.h"
#include "compute/functions/numbers/decimals.h"

static inline double round_whole(int mode, double x) {
    return mode == DOWN ? floor(x) : mode == UP ? ceil(x) : mode == TO_ZERO ? trunc(x) : rint(x);
}

CPU_CLONES static bool round_floats(const struct batch *batch) {
    BATCH_AS(double, int64_t, double);
    const struct binding *binding = batch->state;
    bool single = binding->result->width == 4;
    int64_t digits = 0;
    double scale = 1;
    for (size_t i = 0; i < count; i++) {
        if (b && b[i] != digits) {
            digits = b[i];
            scale = pow(10, fmin(fabs((double)digits), single ? 38 : 308));
        }
        double scaled = digits < 0 ? a[i] / scale : a[i] * scale;
        double whole = round_whole(binding->variant, single ? (float)scaled : scaled);
        out[i] = !isfinite(whole) ? a[i] : digits < 0 ? whole * scale : whole / scale;
    }
    return true;
}

static bool round_integers(const struct batch *batch) {
    BATCH_AS(uint64_t, int64_t, uint64_t);
    const struct binding *binding = batch->state;
    for (size_t i = 0; i < count; i++) {
        out[i] = !b || b[i] >= 0 ? a[i] : 0;
        if (!b || b[i] >= 0 || b[i] < -19) continue;
        bool negative = type_is_signed(binding->result) && (int64_t)a[i] < 0;
        uint64_t step = power_of_ten(-b[i]), magnitude = negative ? -a[i] : a[i];
        uint64_t whole = magnitude / step;
        whole += rounds_away(binding->variant, negative, whole, magnitude % step, step);
        out[i] = (negative ? -whole : whole) * step;
    }
    return true;
}

static int bind_rounding(struct binding *binding, struct error *err) {
    if (type_is_decimal(binding->types[0])) return bind_decimals(binding, DECIMAL_ROUND, err);
    binding->result = binding->types[0];
    struct kernel kernel = type_is_float(binding->result)
                               ? binary_kernel(round_floats, TYPE_FLOAT64, TYPE_FLOAT64)
                               : binary_kernel(round_integers, TYPE_UINT64, TYPE_UINT64);
    kernel.right = TYPE_INT64;
    kernel.argument_count = binding->count;
    kernel.state = binding;
    bind_kernel(binding, kernel);
    return 0;
}

#define ROUNDING(id, aliases_, mode)                                                               \
    FUNCTION(id, "d|i", .aliases = aliases_, .traits = TRAIT_ANY_CASE, .variant = mode,            \
             .bind = bind_rounding)
ROUNDING(round, NULL, NEAREST);
ROUNDING(roundBankers, NULL, BANKERS);
ROUNDING(floor, NULL, DOWN);
ROUNDING(ceil, "ceiling", UP);
ROUNDING(trunc, "truncate", TO_ZERO);

// The greatest of the steps that is not above the value, or else the least.
static int round_down_row(struct invocation *in, size_t row, struct column *out,
                          struct error *err) {
    struct elements steps = arg_array(in, 1, row);
    if (!steps.count) return FAIL(err, ERR_ILLEGAL_COLUMN, "The array of roundDown is empty");
    size_t best = steps.first;
    for (size_t i = best + 1; i < steps.first + steps.count; i++) {
        bool fits = column_compare(steps.column, i, in->arguments[0], row) <= 0;
        bool best_fits = column_compare(steps.column, best, in->arguments[0], row) <= 0;
        if (column_compare(steps.column, i, steps.column, best) > 0 ? fits : !best_fits) best = i;
    }
    column_push_row(out, steps.column, best);
    return 0;
}

static int bind_round_down(struct binding *binding, struct error *err) {
    TRY(type_common((const struct type *[]){binding->types[0], binding->types[1]->children[0]}, 2,
                    &binding->result, err));
    TRY(bind_as(binding, 0, binding->result, err));
    return bind_as(binding, 1, type_array(binding->result), err);
}

FUNCTION(roundDown, "da", .bind = bind_round_down, .each_row = round_down_row);

FORMULA(roundAge, "n",
        "toUInt8(multiIf(a < 1, 0, a < 18, 17, roundDown(toFloat64(a), [18, 25, 35, 45, 55])))");
FORMULA(roundDuration, "n",
        "toUInt16(roundDown(toFloat64(a), [0, 1, 10, 30, 60, 120, 180, 240, 300, 600, 1200, 1800, "
        "3600, 7200, 18000, 36000]))");

static int power_of_two_row(struct invocation *in, size_t row, struct column *out,
                            UNUSED struct error *err) {
    double value = column_get_float(in->arguments[0], row);
    if (!type_is_float(out->type))
        column_push_uint(
            out, value < 1 ? 0
                           : UINT64_C(1)
                                 << (63 - __builtin_clzl(column_get_uint(in->arguments[0], row))));
    else
        column_push_float(out, isnormal(value) ? copysign(exp2(logb(value)), value)
                               : isnan(value)  ? INFINITY
                                               : value);
    return 0;
}

FUNCTION(roundToExp2, "n", .bind = bind_like_first, .each_row = power_of_two_row);

static int bucket_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    double value = arg_float(in, 0, row, 0), low = arg_float(in, 1, row, 0),
           high = arg_float(in, 2, row, 0);
    uint64_t count = column_get_uint(in->arguments[3], row);
    if (!count || isnan(value) || !isfinite(low) || !isfinite(high))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "widthBucket needs a number, finite bounds and at least one bucket");
    column_push_uint(out, value < low || low >= high ? 0
                          : value >= high
                              ? count + 1
                              : (uint64_t)((double)count * (value - low) / (high - low)) + 1);
    return 0;
}

static int bind_bucket(struct binding *binding, struct error *err) {
    const struct type *count = binding->types[3];
    if (type_is_signed(count)) return bind_refuse(binding, 3, "an unsigned integer", err);
    binding->result = type_integer(2 * count->width, false);
    return 0;
}

FUNCTION(widthBucket, "fffn", .aliases = "width_bucket", .flags = FUNCTION_MAY_FAIL,
         .bind = bind_bucket, .each_row = bucket_row);
