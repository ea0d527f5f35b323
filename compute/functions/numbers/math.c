// Functions of floats, and arithmetic that is built from other functions.
#include <math.h>

#include "compute/functions/kernel.h"

static double degrees(double x) { return x * (180 / M_PI); }
static double radians(double x) { return x * (M_PI / 180); }
static double is_nan(double x) { return isnan(x) != 0; }
static double is_finite(double x) { return isfinite(x) != 0; }
static double is_infinite(double x) { return isinf(x) != 0; }
static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }
static double lesser(double x, double y) { return x < y ? x : y; }
static double greater(double x, double y) { return x > y ? x : y; }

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
MATH(min2, NULL, "nn", "Float64", .binary = lesser);
MATH(max2, NULL, "nn", "Float64", .binary = greater);
UNARY(sigmoid);
MATH(isNaN, NULL, "n", "UInt8", .unary = is_nan);
MATH(isFinite, NULL, "n", "UInt8", .unary = is_finite);
MATH(isInfinite, NULL, "n", "UInt8", .unary = is_infinite);

FORMULA(ifNotFinite, "nn", "if(isFinite(a), a, b)", .traits = TRAIT_SEES_NULLS);
FORMULA(sqr, "d", "a * a");
FORMULA(divideOrNull, "dd", "a / nullIf(b, 0)");
FORMULA(intDivOrNull, "dd",
        "if(b = 0 OR (abs(a) >= abs(b) AND intDivOrZero(a, b) = 0), NULL, intDivOrZero(a, b))");
FORMULA(moduloOrNull, "dd", "if(b = 0, NULL, moduloOrZero(a, b))", .aliases = "modOrNull");
FORMULA(positiveModuloOrNull, "dd", "positiveModulo(a, nullIf(b, 0))",
        .aliases = "pmodOrNull,positive_modulo_or_null");

// (a, b[, scale]), in Decimal256. The data is the operator.
static int bind_decimal(struct binding *binding, struct error *err) {
    for (size_t i = 0; i < 2; i++)
        if (!type_is_decimal(binding->types[i])) return bind_refuse(binding, i, "a Decimal", err);
    uint64_t left = binding->types[0]->scale, right = binding->types[1]->scale;
    uint64_t scale =
        binding->count > 2 ? column_get_uint(binding->constants[2], 0) : MAX(left, right);
    return bind_to_formula(
        binding,
        arena_printf(binding->arena, "toDecimal256(toDecimal256(a, %lu) %s b, %lu)",
                     MAX(left, scale), (const char *)binding->call.function->data, scale),
        err);
}

FUNCTION(multiplyDecimal, "dd|I", .data = "*", .bind = bind_decimal);
FUNCTION(divideDecimal, "dd|I", .data = "/", .bind = bind_decimal);

static int bind_number(struct binding *binding, UNUSED struct error *err) {
    column_push_float(bind_value(binding, type_of(TYPE_FLOAT64)), binding->variant ? M_PI : M_E);
    return 0;
}

FUNCTION(e, "", .bind = bind_number);
FUNCTION(pi, "", .traits = TRAIT_ANY_CASE, .variant = 1, .bind = bind_number);
