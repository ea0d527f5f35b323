// The part of arithmetic, rounding and comparison that concerns decimals.
#pragma once

#include "compute/functions/definition.h"

enum decimal_operation {
    DECIMAL_PLUS,
    DECIMAL_MINUS,
    DECIMAL_MULTIPLY,
    DECIMAL_DIVIDE,
    DECIMAL_QUOTIENT,
    DECIMAL_REMAINDER,
    DECIMAL_NEGATE,
    DECIMAL_ABS,
    DECIMAL_SIGN,
    DECIMAL_ROUND, // by `binding->variant`, an `enum rounding`
    // These are for wide integers alone.
    DECIMAL_BIT_AND,
    DECIMAL_BIT_OR,
    DECIMAL_BIT_XOR,
    DECIMAL_SHIFT_LEFT,
    DECIMAL_SHIFT_RIGHT,
    DECIMAL_BIT_TEST,
    DECIMAL_BIT_NOT,
    DECIMAL_BIT_COUNT,
    DECIMAL_COMPARE, // bit 0, 1 or 2 of `binding->variant`, for less, equal or greater
};

// Floats round ties to even under both of the first two; other numbers only under the second.
enum rounding { NEAREST, BANKERS, DOWN, UP, TO_ZERO };

// Whether a magnitude of `whole` steps and a `rest` rounds to one step more.
static inline bool rounds_away(enum rounding mode, bool negative, __uint128_t whole,
                               __uint128_t rest, __uint128_t step) {
    if (mode == DOWN || mode == UP) return rest && negative == (mode == DOWN);
    if (mode == TO_ZERO) return false;
    return rest == step / 2 ? mode == NEAREST || whole % 2 : rest > step / 2;
}

struct calculation {
    enum decimal_operation operation;
    int variant;
    unsigned scales[2], aligned[2]; // of the operands as they come, and as they are used
    bool zero_gives_zero;
};

// Binds the call if an argument is a Decimal, and sets `binding->execute`. Beside a float, a
// Decimal becomes a Float64 instead, and the call is left to its function.
MUST_CHECK int bind_decimals(struct binding *binding, enum decimal_operation operation,
                             struct error *err);
// `code` is ERR_ILLEGAL_DIVISION, or else that of an overflow.
MUST_CHECK int calculation_fail(const struct invocation *in, int code, struct error *err);
