// Functions of floats, and rounding.
#include <math.h>

#include "compute/functions/decimals.h"
#include "compute/functions/kernel.h"

static double degrees(double x) { return x * (180 / M_PI); }
static double radians(double x) { return x * (M_PI / 180); }
static double is_nan(double x) { return isnan(x) != 0; }
static double is_finite(double x) { return isfinite(x) != 0; }
static double is_infinite(double x) { return isinf(x) != 0; }
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }
static double if_not_finite(double x, double otherwise) { return isfinite(x) ? x : otherwise; }

// A function of the C library, or one like it.
struct math_function {
    double (*unary)(double);
    double (*binary)(double, double);
};

static bool apply(const struct batch *batch) {
    BATCH_AS(double, double, double);
    const struct math_function *math = batch->state;
    for (size_t i = 0; i < count; i++) out[i] = b ? math->binary(a[i], b[i]) : math->unary(a[i]);
    return true;
}

static int bind_math(struct binding *binding, UNUSED struct error *err) {
    struct kernel kernel = binary_kernel(apply, TYPE_FLOAT64, TYPE_FLOAT64);
    kernel.argument_count = binding->count;
    kernel.state = binding->call.function->data;
    bind_kernel(binding, kernel);
    return 0;
}

#define MATH(id, aliases_, signature_, type, ...)                                                  \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = type, .traits = TRAIT_ANY_CASE,       \
             .data = &(const struct math_function){__VA_ARGS__}, .bind = bind_math)
#define UNARY(id) MATH(id, NULL, "n", "Float64", .unary = id)
UNARY(sqrt);
UNARY(cbrt);
UNARY(exp);
UNARY(exp2);
UNARY(exp10);
UNARY(log2);
UNARY(log10);
UNARY(log1p);
UNARY(sin);
UNARY(cos);
UNARY(tan);
UNARY(asin);
UNARY(acos);
UNARY(atan);
UNARY(sinh);
UNARY(cosh);
UNARY(tanh);
UNARY(asinh);
UNARY(acosh);
UNARY(atanh);
UNARY(erf);
UNARY(erfc);
UNARY(tgamma);
UNARY(degrees);
UNARY(radians);
MATH(log, "ln", "n", "Float64", .unary = log);
MATH(lgamma, NULL, "n", "Float64", .unary = log_gamma);
MATH(pow, "power", "nn", "Float64", .binary = pow);
MATH(atan2, NULL, "nn", "Float64", .binary = atan2);
MATH(hypot, NULL, "nn", "Float64", .binary = hypot);
MATH(ifNotFinite, NULL, "nn", "Float64", .binary = if_not_finite);
MATH(isNaN, NULL, "n", "UInt8", .unary = is_nan);
MATH(isFinite, NULL, "n", "UInt8", .unary = is_finite);
MATH(isInfinite, NULL, "n", "UInt8", .unary = is_infinite);

static int bind_number(struct binding *binding, UNUSED struct error *err) {
    column_push_float(bind_value(binding, type_of(TYPE_FLOAT64)), binding->variant ? M_PI : M_E);
    return 0;
}

FUNCTION(e, "", .bind = bind_number);
FUNCTION(pi, "", .traits = TRAIT_ANY_CASE, .variant = 1, .bind = bind_number);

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
