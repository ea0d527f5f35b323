#include "compute/functions/numbers/wide.h"

const struct type *wide_result(enum decimal_operation operation, const struct type *left,
                               const struct type *right) {
    bool is_signed = units_are_signed(left);
    size_t widest = MAX(left->width, right->width);
    switch ((int)operation) {
    case DECIMAL_MINUS:
    case DECIMAL_NEGATE: return type_any_integer(widest, true);
    case DECIMAL_QUOTIENT:
        return type_any_integer(left->width, is_signed || units_are_signed(right));
    case DECIMAL_REMAINDER:
        return type_any_integer(right->width << (is_signed && right->width < 8), is_signed);
    case DECIMAL_ABS: return type_any_integer(widest, false);
    case DECIMAL_SIGN: return type_of(TYPE_INT8);
    case DECIMAL_ROUND: return left;
    case DECIMAL_BIT_COUNT: return type_integer(widest / 16, false);
    case DECIMAL_BIT_TEST:
    case DECIMAL_COMPARE: return type_of(TYPE_UINT8);
    }
    return type_any_integer(widest, is_signed || units_are_signed(right));
}

void wide_round(mpz_t units, int64_t digits, enum rounding mode) {
    if (digits <= 0) return;
    if (digits > WIDE_DIGITS + 1) return mpz_set_ui(units, 0);
    mpz_srcptr step = wide_power(digits);
    int sign = mpz_sgn(units);
    AUTO_WIDE(rest);
    mpz_tdiv_qr(units, rest, units, step);
    mpz_mul_2exp(rest, rest, 1);
    // The same case in a step of 4: nothing, under half, half or more.
    int quarters = mpz_sgn(rest) ? 2 + COMPARE(mpz_cmpabs(rest, step), 0) : 0;
    if (rounds_away(mode, sign < 0, mpz_odd_p(units), quarters, 4))
        (sign < 0 ? mpz_sub_ui : mpz_add_ui)(units, units, 1);
    mpz_mul(units, units, step);
}

// Leaves the result in `a`, which has `bits` bits. Returns 0 or an error's code.
static int calculate(const struct calculation *how, size_t bits, mpz_t a, mpz_t b) {
    enum decimal_operation operation = how->operation;
    wide_rescale(a, how->scales[0], how->aligned[0]);
    wide_rescale(b, how->scales[1], how->aligned[1]);
    size_t distance = mpz_cmp_ui(b, 8UL * WIDE_BYTES) < 0 ? mpz_get_ui(b) : 8UL * WIDE_BYTES;
    if (operation >= DECIMAL_SHIFT_LEFT && operation <= DECIMAL_BIT_TEST &&
        (mpz_sgn(b) < 0 || (operation == DECIMAL_BIT_TEST && distance >= bits)))
        return ERR_ARGUMENT_OUT_OF_BOUND;
    switch (operation) {
    case DECIMAL_PLUS: mpz_add(a, a, b); break;
    case DECIMAL_MINUS: mpz_sub(a, a, b); break;
    case DECIMAL_MULTIPLY: mpz_mul(a, a, b); break;
    case DECIMAL_DIVIDE:
    case DECIMAL_QUOTIENT:
    case DECIMAL_REMAINDER:
        if (!mpz_sgn(b)) return mpz_set_ui(a, 0), how->zero_gives_zero ? 0 : ERR_ILLEGAL_DIVISION;
        (operation == DECIMAL_REMAINDER ? mpz_tdiv_r : mpz_tdiv_q)(a, a, b);
        break;
    case DECIMAL_NEGATE: mpz_neg(a, a); break;
    case DECIMAL_ABS: mpz_abs(a, a); break;
    case DECIMAL_SIGN: mpz_set_si(a, mpz_sgn(a)); break;
    case DECIMAL_ROUND:
        wide_round(a, how->scales[0] - MAX(mpz_get_si(b), INT32_MIN), how->variant);
        break;
    case DECIMAL_BIT_AND: mpz_and(a, a, b); break;
    case DECIMAL_BIT_OR: mpz_ior(a, a, b); break;
    case DECIMAL_BIT_XOR: mpz_xor(a, a, b); break;
    case DECIMAL_SHIFT_LEFT: mpz_mul_2exp(a, a, distance); break;
    case DECIMAL_SHIFT_RIGHT: mpz_fdiv_q_2exp(a, a, distance); break;
    case DECIMAL_BIT_TEST: mpz_set_ui(a, mpz_tstbit(a, distance)); break;
    case DECIMAL_BIT_NOT: mpz_com(a, a); break;
    case DECIMAL_BIT_COUNT: mpz_fdiv_r_2exp(a, a, bits), mpz_set_ui(a, mpz_popcount(a)); break;
    case DECIMAL_COMPARE: mpz_set_ui(a, how->variant >> (1 + COMPARE(mpz_cmp(a, b), 0)) & 1); break;
    }
    return 0;
}

int execute_wide(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(column_reserve(result, in->rows, err));
    AUTO_WIDE(a);
    AUTO_WIDE(b);
    for (size_t row = 0; row < in->rows; row++) {
        column_get_wide(in->arguments[0], row, a);
        if (in->count > 1) column_get_wide(in->arguments[1], row, b);
        int code = calculate(in->state, 8 * in->arguments[0]->type->width, a, b);
        if (code == ERR_ARGUMENT_OUT_OF_BOUND)
            return FAIL(err, code, "The position of a bit is out of range in function %s",
                        invoked_name(in));
        if (code || (result->type->precision && !wide_fits(a, result->type)))
            return calculation_fail(in, code, err);
        column_push_wide(result, a);
    }
    *out = MOVE(result);
    return 0;
}
