// Integer division and remainders.
#include <math.h>

#include "compute/functions/kernel.h"
#include "compute/functions/numbers/decimals.h"

enum { QUOTIENT = 0, REMAINDER = 1, OR_ZERO = 2, POSITIVE = 4 };

struct division {
    int variant;
    bool left_signed, right_signed;
    uint64_t overflowing; // the dividend whose negation the result cannot hold; 0 if there is none
    // A constant divisor as a multiplication (Granlund and Montgomery, 1994).
    uint64_t divisor, multiplier;
    unsigned shift;
};

CPU_CLONES static bool divide_32_by_constant(const struct batch *batch) {
    BATCH_AS(uint32_t, uint32_t, uint32_t);
    const struct division *division = batch->state;
    uint32_t divisor = division->divisor, multiplier = division->multiplier;
    unsigned shift = division->shift;
    bool remainder = division->variant & REMAINDER;
    for (size_t i = 0; i < count; i++) {
        uint32_t high = (uint64_t)a[i] * multiplier >> 32;
        uint32_t quotient = (high + ((a[i] - high) >> 1)) >> shift;
        out[i] = remainder ? a[i] - quotient * divisor : quotient;
    }
    return true;
}

static bool divide_64_by_constant(const struct batch *batch) {
    BATCH_AS(uint64_t, uint64_t, uint64_t);
    const struct division division = *(const struct division *)batch->state;
    for (size_t i = 0; i < count; i++) {
        uint64_t high = (__uint128_t)a[i] * division.multiplier >> 64;
        uint64_t quotient = (high + ((a[i] - high) >> 1)) >> division.shift;
        out[i] = division.variant & REMAINDER ? a[i] - quotient * division.divisor : quotient;
    }
    return true;
}

// Divides magnitudes, which serves every mix of signed and unsigned arguments.
static bool divide_integers(const struct batch *batch) {
    BATCH_AS(uint64_t, uint64_t, uint64_t);
    const struct division division = *(const struct division *)batch->state;
    for (size_t i = 0; i < count; i++) {
        bool a_negative = division.left_signed && (int64_t)a[i] < 0;
        bool b_negative = division.right_signed && (int64_t)b[i] < 0;
        uint64_t x = a_negative ? -a[i] : a[i], y = b_negative ? -b[i] : b[i];
        if (UNLIKELY(!y || (y == 1 && b_negative && a_negative && a[i] == division.overflowing))) {
            if (!(division.variant & OR_ZERO)) return false;
            out[i] = 0;
        } else if (!(division.variant & REMAINDER)) {
            out[i] = a_negative != b_negative ? -(x / y) : x / y;
        } else {
            uint64_t rest = x % y;
            out[i] = !a_negative || !rest ? rest : division.variant & POSITIVE ? y - rest : -rest;
        }
    }
    return true;
}

static bool divide_floats(const struct batch *batch) {
    BATCH_AS(double, double, double);
    int variant = ((const struct division *)batch->state)->variant;
    for (size_t i = 0; i < count; i++) {
        double quotient = trunc(a[i] / b[i]), rest = a[i] - quotient * b[i];
        out[i] = !(variant & REMAINDER)           ? quotient
                 : variant & POSITIVE && rest < 0 ? rest + fabs(b[i])
                                                  : rest;
        if (variant & REMAINDER ? b[i] != 0 : fabs(quotient) < 0x1p63) continue;
        if (variant == QUOTIENT) return false;
        if (variant == (QUOTIENT | OR_ZERO)) out[i] = 0;
    }
    return true;
}

static const struct type *result_type(const struct binding *binding) {
    const struct type *left = binding->types[0], *right = binding->types[1];
    if (!(binding->variant & REMAINDER))
        return type_integer(left->width, type_is_signed(left) || type_is_signed(right));
    if (type_is_float(left) || type_is_float(right)) return type_of(TYPE_FLOAT64);
    bool is_signed = type_is_signed(left) && !(binding->variant & POSITIVE);
    return type_integer(right->width << is_signed, is_signed);
}

// For an unsigned dividend and a constant divisor above 1.
static struct kernel constant_kernel(struct division *division, size_t width) {
    bool narrow = width <= 4 && division->divisor <= UINT32_MAX;
    unsigned bits = 64 - __builtin_clzl(division->divisor - 1);
    __uint128_t excess = ((__uint128_t)1 << bits) - division->divisor;
    division->multiplier = (excess << (narrow ? 32 : 64)) / division->divisor + 1;
    division->shift = bits - 1;
    return narrow ? unary_kernel(divide_32_by_constant, TYPE_UINT32, TYPE_UINT32)
                  : unary_kernel(divide_64_by_constant, TYPE_UINT64, TYPE_UINT64);
}

static int bind_division(struct binding *binding, struct error *err) {
    if (!(binding->variant & POSITIVE))
        TRY(bind_decimals(
            binding, binding->variant & REMAINDER ? DECIMAL_REMAINDER : DECIMAL_QUOTIENT, err));
    if (binding->execute) return 0;
    if (type_is_decimal(binding->types[1]))
        return bind_refuse(binding, 1, "an integer or a float", err);
    const struct type *left = binding->types[0], *right = binding->types[1];
    if (!type_is_number(left) && !type_is_date(left) && left->kind != TYPE_IPV4 &&
        left->kind != TYPE_DATETIME)
        return bind_refuse(binding, 0, "a number", err);
    struct division *division = ARENA_NEW(binding->arena, division);
    *division = (struct division){.variant = binding->variant,
                                  .left_signed = type_is_signed(left),
                                  .right_signed = type_is_signed(right),
                                  .overflowing = UINT64_MAX << (8 * left->width - 1)};
    if (binding->constants[1] && column_get_float(binding->constants[1], 0) >= 1)
        division->divisor = column_get_uint(binding->constants[1], 0);
    binding->result = result_type(binding);
    struct kernel kernel = binary_kernel(divide_integers, TYPE_UINT64, TYPE_UINT64);
    if (type_is_float(left) || type_is_float(right)) {
        kernel = binary_kernel(divide_floats, TYPE_FLOAT64, TYPE_FLOAT64);
    } else if (division->divisor) {
        if (division->divisor > 1 && !division->left_signed)
            kernel = constant_kernel(division, left->width);
        binding->may_fail = false;
        binding->monotonic = !(binding->variant & REMAINDER) &&
                             type_is_signed(binding->result) == division->left_signed;
    }
    kernel.state = division;
    kernel.failure_code = ERR_ILLEGAL_DIVISION;
    kernel.failure = "Division by zero, or with a result too large for its type,";
    bind_kernel(binding, kernel);
    return 0;
}

#define DIVISION(id, aliases_, variant_)                                                           \
    FUNCTION(id, "xd", .aliases = aliases_, .flags = (variant_)&OR_ZERO ? 0 : FUNCTION_MAY_FAIL,   \
             .variant = variant_, .bind = bind_division)
DIVISION(intDiv, NULL, QUOTIENT);
DIVISION(intDivOrZero, NULL, QUOTIENT | OR_ZERO);
DIVISION(modulo, "mod", REMAINDER);
DIVISION(moduloOrZero, NULL, REMAINDER | OR_ZERO);
DIVISION(positiveModulo, "pmod,positive_modulo", REMAINDER | POSITIVE);
