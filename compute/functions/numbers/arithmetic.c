// Addition, multiplication, signs and bits.
#include <math.h>

#include "compute/functions/arrays/arrays.h"
#include "compute/functions/kernel.h"
#include "compute/functions/numbers/decimals.h"
#include "compute/functions/time/date_arithmetic.h"
#include "compute/types/wide.h"

enum { PLUS, MINUS, MULTIPLY, DIVIDE, BIT_AND, BIT_OR, BIT_XOR };

// clang-format off
#define T uint32_t
#define TYPED(name) name##_uint32
#include "compute/functions/numbers/arithmetic.inc"
#undef T
#undef TYPED
#define T uint64_t
#define TYPED(name) name##_uint64
#include "compute/functions/numbers/arithmetic.inc"
#undef T
#undef TYPED
#define T double
#define TYPED(name) name##_float64
#define IS_FLOAT
#include "compute/functions/numbers/arithmetic.inc"
// clang-format on

static bool any_signed(const struct binding *binding) {
    return type_is_signed(binding->types[0]) || type_is_signed(binding->types[1]);
}

static size_t widest(const struct binding *binding) {
    return MAX(binding->types[0]->width, binding->types[1]->width);
}

static void bind_combine(struct binding *binding) {
    const struct type *type = binding->result;
    enum type_kind kind = type->width >= 4 ? type->kind : TYPE_UINT32;
    kernel_fn *run = kind == TYPE_FLOAT64 ? combine_float64
                     : type->width == 8   ? combine_uint64
                                          : combine_uint32;
    struct kernel kernel = binary_kernel(run, kind, kind);
    kernel.state = &binding->variant;
    bind_kernel(binding, kernel);
}

// The result is one size wider than the arguments, up to 64 bits.
static int bind_arithmetic(struct binding *binding, struct error *err) {
    int operation = binding->variant;
    if (operation == MULTIPLY && binding->types[1]->kind == TYPE_TUPLE)
        return bind_to_formula(
            binding, binding->types[0]->kind == TYPE_TUPLE ? "dotProduct(a, b)" : "b * a", err);
    if (binding->types[0]->kind == TYPE_TUPLE)
        return bind_elementwise(binding, binding->call.function->name, err);
    TRY(bind_decimals(binding, DECIMAL_PLUS + operation, err));
    if (binding->execute) return 0;
    for (size_t i = 0; i < 2; i++)
        if (binding->types[i]->kind == TYPE_IPV4)
            TRY(bind_as(binding, i, type_of(TYPE_UINT32), err));
    const struct type *left = binding->types[0], *right = binding->types[1];
    if (operation <= MINUS && (type_is_temporal(left) || type_is_temporal(right)))
        return bind_date_arithmetic(binding, operation == MINUS, err);
    for (size_t i = 0; i < 2; i++)
        if (!type_is_number(binding->types[i]) && binding->types[i]->kind != TYPE_NOTHING)
            return bind_refuse(binding, i, "a number", err);
    if (operation == DIVIDE || type_is_float(left) || type_is_float(right))
        binding->result = type_of(TYPE_FLOAT64);
    else
        binding->result =
            type_integer(2 * widest(binding), any_signed(binding) || operation == MINUS);
    // With 64 bits the result can wrap, and the order with it.
    binding->monotonic = operation <= MINUS && widest(binding) < 8;
    bind_combine(binding);
    return 0;
}

#define ARITHMETIC(id, operation) FUNCTION(id, "xx", .variant = operation, .bind = bind_arithmetic)
ARITHMETIC(plus, PLUS);
ARITHMETIC(minus, MINUS);
ARITHMETIC(multiply, MULTIPLY);
ARITHMETIC(divide, DIVIDE);

// Also binds the call if one of them is wide.
static int require_integers(struct binding *binding, enum decimal_operation operation,
                            struct error *err) {
    for (size_t i = 0; i < binding->count; i++)
        if (!type_is_whole(binding->types[i])) return bind_refuse(binding, i, "an integer", err);
    return bind_decimals(binding, operation, err);
}

static int bind_bitwise(struct binding *binding, struct error *err) {
    TRY(require_integers(binding, DECIMAL_BIT_AND + binding->variant - BIT_AND, err));
    if (binding->execute) return 0;
    binding->result = type_integer(widest(binding), any_signed(binding));
    bind_combine(binding);
    return 0;
}

#define BITWISE(id, operation) FUNCTION(id, "dd", .variant = operation, .bind = bind_bitwise)
BITWISE(bitAnd, BIT_AND);
BITWISE(bitOr, BIT_OR);
BITWISE(bitXor, BIT_XOR);

enum { SHIFT_LEFT, SHIFT_RIGHT, BIT_TEST };

static bool shift(const struct batch *batch) {
    BATCH_AS(uint64_t, uint64_t, uint64_t);
    const struct binding *binding = batch->state;
    bool is_signed = type_is_signed(binding->types[0]), in_range = true;
    for (size_t i = 0; i < count; i++) {
        in_range &= (int64_t)b[i] >= 0 || !type_is_signed(binding->types[1]);
        if (binding->variant == BIT_TEST) in_range &= b[i] < 8 * binding->types[0]->width;
        if (b[i] >= (binding->variant == BIT_TEST ? 64 : 8 * binding->result->width))
            out[i] = 0;
        else if (binding->variant == SHIFT_LEFT)
            out[i] = a[i] << b[i];
        else
            out[i] = is_signed ? (uint64_t)((int64_t)a[i] >> b[i]) : a[i] >> b[i];
        if (binding->variant == BIT_TEST) out[i] &= 1;
    }
    return in_range;
}

static int bind_shift(struct binding *binding, struct error *err) {
    TRY(require_integers(binding, DECIMAL_SHIFT_LEFT + binding->variant, err));
    if (binding->execute) return 0;
    binding->result = binding->variant == BIT_TEST
                          ? type_of(TYPE_UINT8)
                          : type_integer(widest(binding), any_signed(binding));
    struct kernel kernel = binary_kernel(shift, TYPE_UINT64, TYPE_UINT64);
    kernel.state = binding;
    kernel.failure_code =
        binding->variant == BIT_TEST ? ERR_PARAMETER_OUT_OF_BOUND : ERR_ARGUMENT_OUT_OF_BOUND;
    kernel.failure = "The position of a bit is out of range";
    bind_kernel(binding, kernel);
    return 0;
}

#define SHIFT(id, operation)                                                                       \
    FUNCTION(id, "dd", .flags = FUNCTION_MAY_FAIL, .variant = operation, .bind = bind_shift)
SHIFT(bitShiftLeft, SHIFT_LEFT);
SHIFT(bitShiftRight, SHIFT_RIGHT);
SHIFT(bitTest, BIT_TEST);

enum { NEGATE, ABS, SIGN, BIT_NOT, BIT_COUNT };

static bool change_integers(const struct batch *batch) {
    BATCH_AS(int64_t, int64_t, int64_t);
    const struct binding *binding = batch->state;
    bool is_signed = type_is_signed(binding->types[0]);
    uint64_t own_bits = UINT64_MAX >> (64 - 8 * binding->types[0]->width);
    int operation = binding->variant;
    for (size_t i = 0; i < count; i++) {
        bool negative = is_signed && a[i] < 0;
        out[i] = operation == NEGATE    ? -a[i]
                 : operation == ABS     ? (negative ? -a[i] : a[i])
                 : operation == SIGN    ? (negative ? -1 : a[i] != 0)
                 : operation == BIT_NOT ? ~a[i]
                                        : __builtin_popcountl(a[i] & own_bits);
    }
    return true;
}

static bool change_floats(const struct batch *batch) {
    BATCH_AS(double, double, double);
    int operation = ((const struct binding *)batch->state)->variant;
    for (size_t i = 0; i < count; i++)
        out[i] = operation == NEGATE ? -a[i]
                 : operation == ABS  ? fabs(a[i])
                                     : (a[i] < 0 ? -1 : a[i] != 0);
    return true;
}

static int bind_unary(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (type->kind == TYPE_TUPLE && binding->variant == NEGATE)
        return bind_elementwise(binding, "negate", err);
    bool is_float = type_is_float(type);
    if (binding->variant >= BIT_NOT)
        TRY(require_integers(binding, DECIMAL_BIT_NOT + binding->variant - BIT_NOT, err));
    if (binding->execute) return 0;
    if (type_is_decimal(type))
        return bind_decimals(binding, DECIMAL_NEGATE + binding->variant, err);
    if (!type_is_number(type) && type->kind != TYPE_INTERVAL)
        return bind_refuse(binding, 0, "a number", err);
    if (binding->variant == SIGN || binding->variant == BIT_COUNT)
        binding->result = type_integer(1, binding->variant == SIGN);
    else if (binding->variant == NEGATE)
        binding->result = type_is_signed(type) ? type : type_integer(2 * type->width, true);
    else if (binding->variant == ABS)
        binding->result = is_float ? type : type_integer(type->width, false);
    else
        binding->result = type_of(type->physical);
    enum type_kind kind = is_float ? TYPE_FLOAT64 : TYPE_INT64;
    struct kernel kernel = unary_kernel(is_float ? change_floats : change_integers, kind, kind);
    kernel.state = binding;
    bind_kernel(binding, kernel);
    return 0;
}

#define UNARY(id, operation, traits_)                                                              \
    FUNCTION(id, "x", .traits = traits_, .variant = operation, .bind = bind_unary)
UNARY(negate, NEGATE, 0);
UNARY(abs, ABS, TRAIT_ANY_CASE);
UNARY(sign, SIGN, TRAIT_ANY_CASE);
UNARY(bitNot, BIT_NOT, 0);
UNARY(bitCount, BIT_COUNT, 0);
