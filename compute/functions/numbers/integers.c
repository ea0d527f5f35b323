// Powers, divisors and digits of whole numbers.
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/escape.h"

static int power_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    int64_t exponent = (int64_t)MAX(-1.0, MIN(column_get_float(in->arguments[0], row), 64.0));
    uint64_t power = exponent >= 0;
    for (int64_t i = 0; i < exponent && power != UINT64_MAX; i++)
        if (__builtin_mul_overflow(power, in->variant, &power)) power = UINT64_MAX;
    column_push_uint(out, power);
    return 0;
}

FUNCTION(intExp2, "n", .returns = "UInt64", .variant = 2, .each_row = power_row);
FUNCTION(intExp10, "n", .returns = "UInt64", .variant = 10, .each_row = power_row);

static uint64_t magnitude_of(const struct column *column, size_t row) {
    uint64_t bits = column_get_uint(column, row);
    return type_is_signed(column->type) && (int64_t)bits < 0 ? -bits : bits;
}

static int divisor_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    uint64_t a = magnitude_of(in->arguments[0], row), b = magnitude_of(in->arguments[1], row),
             divisor = a;
    if (!a || !b)
        return FAIL(err, ERR_ILLEGAL_DIVISION, "Division by zero in function %s", invoked_name(in));
    for (uint64_t rest = b; rest;) {
        divisor %= rest;
        SWAP(divisor, rest);
    }
    column_push_uint(out, in->variant ? a / divisor * b : divisor);
    return 0;
}

static int bind_divisor(struct binding *binding, struct error *err) {
    const struct type *const *types = binding->types;
    for (size_t i = 0; i < 2; i++)
        if (!type_is_integer(types[i])) return bind_refuse(binding, i, "an integer", err);
    binding->result = type_integer(2 * MAX(types[0]->width, types[1]->width),
                                   type_is_signed(types[0]) || type_is_signed(types[1]));
    return 0;
}

#define DIVISOR(id, is_multiple)                                                                   \
    FUNCTION(id, "nn", .flags = FUNCTION_MAY_FAIL, .variant = is_multiple, .bind = bind_divisor,   \
             .each_row = divisor_row)
DIVISOR(gcd, false);
DIVISOR(lcm, true);

static int bind_integer(struct binding *binding, struct error *err) {
    return type_is_integer(binding->types[0]) ? 0 : bind_refuse(binding, 0, "an integer", err);
}

static int factorial_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    if (column_get_float(in->arguments[0], row) > 20)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The factorial of a number above 20 does not fit in UInt64");
    uint64_t product = 1;
    for (int64_t factor = column_get_int(in->arguments[0], row); factor > 1; factor--)
        product *= factor;
    column_push_uint(out, product);
    return 0;
}

FUNCTION(factorial, "n", .returns = "UInt64", .flags = FUNCTION_MAY_FAIL, .traits = TRAIT_ANY_CASE,
         .bind = bind_integer, .each_row = factorial_row);

static bool passes_miller_rabin(uint64_t number, uint64_t base) {
    int twos = __builtin_ctzl(number - 1);
    __uint128_t power = 1, square = base;
    for (uint64_t odd = (number - 1) >> twos; odd; odd >>= 1, square = square * square % number)
        if (odd & 1) power = power * square % number;
    if (power == 1) return true;
    for (; twos--; power = power * power % number)
        if (power == number - 1) return true;
    return false;
}

// The first twelve primes as bases decide every 64-bit number.
static int prime_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    static const uint8_t bases[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37};
    uint64_t number = column_get_uint(in->arguments[0], row);
    bool is_prime = column_get_float(in->arguments[0], row) > 1;
    for (size_t i = 0; i < COUNT_OF(bases) && is_prime && bases[i] < number; i++)
        is_prime = number % bases[i] && passes_miller_rabin(number, bases[i]);
    column_push_uint(out, is_prime);
    return 0;
}

FUNCTION(isPrime, "n", .returns = "UInt8", .bind = bind_integer, .each_row = prime_row);

// A Decimal's are those of its units.
static int digits_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct slice text = value_text(in->arguments[0], row, &in->scratch), fraction = text;
    slice_split(&fraction, '.');
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += is_digit(text.data[i]) && (count || text.data[i] != '0');
    column_push_uint(out, count ? count + in->arguments[0]->type->scale - fraction.size : 1);
    return 0;
}

static int bind_digits(struct binding *binding, struct error *err) {
    return type_is_float(binding->types[0])
               ? bind_refuse(binding, 0, "an integer or a Decimal", err)
               : 0;
}

FUNCTION(countDigits, "d", .returns = "UInt8", .bind = bind_digits, .each_row = digits_row);
