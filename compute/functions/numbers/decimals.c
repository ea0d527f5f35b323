#include "compute/functions/numbers/decimals.h"

#include "compute/column/decimals.h"
#include "compute/functions/numbers/wide.h"

static int128 round_units(const struct calculation *how, int128 units, int128 digits) {
    int128 dropped = how->scales[0] - digits;
    if (dropped <= 0 || dropped > DECIMAL_MAX_DIGITS) return dropped <= 0 ? units : 0;
    __uint128_t step = decimal_power(dropped), magnitude = units < 0 ? -units : units;
    __uint128_t whole = magnitude / step;
    whole += rounds_away(how->variant, units < 0, whole, magnitude % step, step);
    return (int128)((units < 0 ? -whole : whole) * step);
}

// Returns 0 or an error's code.
static int calculate(const struct calculation *how, int128 a, int128 b, int128 *out) {
    int a_sign = COMPARE(a, 0), b_sign = COMPARE(b, 0);
    bool a_fits = decimal_rescale(&a, how->scales[0], how->aligned[0]);
    bool b_fits = decimal_rescale(&b, how->scales[1], how->aligned[1]);
    bool overflows = !a_fits || !b_fits;
    switch (how->operation) {
    case DECIMAL_PLUS: overflows |= __builtin_add_overflow(a, b, out); break;
    case DECIMAL_MINUS: overflows |= __builtin_sub_overflow(a, b, out); break;
    case DECIMAL_MULTIPLY: overflows |= __builtin_mul_overflow(a, b, out); break;
    case DECIMAL_DIVIDE:
    case DECIMAL_QUOTIENT:
    case DECIMAL_REMAINDER:
        *out = 0;
        if (!b) return how->zero_gives_zero ? 0 : ERR_ILLEGAL_DIVISION;
        if (b != -1)
            *out = how->operation == DECIMAL_REMAINDER ? a % b : a / b;
        else if (how->operation != DECIMAL_REMAINDER)
            overflows |= __builtin_sub_overflow(0, a, out);
        break;
    case DECIMAL_NEGATE: *out = -a; break;
    case DECIMAL_ABS: *out = a * a_sign; break;
    case DECIMAL_SIGN: *out = a_sign; break;
    case DECIMAL_ROUND: *out = round_units(how, a, b); break;
    case DECIMAL_BIT_AND ... DECIMAL_BIT_COUNT: UNREACHABLE();
    case DECIMAL_COMPARE:
        *out = how->variant >> (1 + (!a_fits ? a_sign : !b_fits ? -b_sign : COMPARE(a, b))) & 1;
        return 0;
    }
    return overflows ? ERR_DECIMAL_OVERFLOW : 0;
}

int calculation_fail(const struct invocation *in, int code, struct error *err) {
    if (code == ERR_ILLEGAL_DIVISION)
        return FAIL(err, ERR_ILLEGAL_DIVISION, "Division by zero in function %s", invoked_name(in));
    return FAIL_HINT(err, ERR_DECIMAL_OVERFLOW, "Convert an argument to a wider Decimal.",
                     "A result of %s does not fit in %s", invoked_name(in),
                     in->binding->result->name);
}

static int execute_decimals(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(in->binding->result);
    TRY(column_reserve(result, in->rows, err));
    int128 a[NUMBER_BATCH], b[NUMBER_BATCH], value = 0;
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        decimals_read(in->arguments[0], first, count, a);
        if (in->count > 1) decimals_read(in->arguments[1], first, count, b);
        for (size_t i = 0; i < count; i++) {
            int code = calculate(in->state, a[i], in->count > 1 ? b[i] : 0, &value);
            if (code || !decimal_fits(value, result->type->width))
                return calculation_fail(in, code, err);
            column_push_decimal(result, value);
        }
    }
    *out = MOVE(result);
    return 0;
}

static int bind_pair(struct binding *binding, struct calculation *how, struct error *err) {
    const struct type *left = binding->types[0], *right = binding->types[1];
    size_t width = MAX(left->precision ? left->width : 0, right->precision ? right->width : 0);
    unsigned scale = MAX(left->scale, right->scale);
    if (how->operation == DECIMAL_MULTIPLY) {
        scale = left->scale + right->scale;
    } else if (how->operation == DECIMAL_DIVIDE) {
        scale = left->precision ? left->scale : right->scale;
        how->aligned[0] = scale + right->scale;
    } else {
        how->aligned[0] = how->aligned[1] = scale;
    }
    if (scale > decimal_digits(width) || how->aligned[0] > decimal_digits(MAX(width, (size_t)16)))
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND,
                    "%s of %s and %s needs too many digits after the point",
                    binding->call.function->name, left->name, right->name);
    binding->result = how->operation == DECIMAL_COMPARE    ? type_of(TYPE_UINT8)
                      : how->operation == DECIMAL_QUOTIENT ? type_any_integer(width, true)
                      : !left->precision != !right->precision
                          ? (left->precision ? left : right)
                          : type_decimal(decimal_digits(width), scale);
    return 0;
}

int bind_decimals(struct binding *binding, enum decimal_operation operation, struct error *err) {
    const struct type *left = binding->types[0], *right = binding->types[binding->count - 1];
    if (!type_is_decimal(left) && !type_is_decimal(right)) return 0;
    for (size_t i = 0; i < binding->count; i++) {
        if (!type_is_numeric(binding->types[i])) return bind_refuse(binding, i, "a number", err);
        if (type_is_float(binding->types[i]))
            return bind_as(binding, 1 - i, type_of(TYPE_FLOAT64), err);
    }
    bool is_whole = type_is_whole(left) && type_is_whole(right);
    if (is_whole && operation == DECIMAL_DIVIDE) {
        TRY(bind_as(binding, 0, type_of(TYPE_FLOAT64), err));
        return bind_as(binding, 1, type_of(TYPE_FLOAT64), err);
    }
    struct calculation *how = binding->call.state = ARENA_NEW(binding->arena, calculation);
    *how = (struct calculation){operation,
                                binding->variant,
                                {left->scale, right->scale},
                                {left->scale, right->scale},
                                strstr(binding->call.function->name, "OrZero")};
    binding->execute = type_is_wide(left) || type_is_wide(right) ? execute_wide : execute_decimals;
    binding->may_fail = operation != DECIMAL_COMPARE;
    if (is_whole) return binding->result = wide_result(operation, left, right), 0;
    binding->result = operation == DECIMAL_SIGN ? type_of(TYPE_INT8) : left;
    return operation < DECIMAL_NEGATE || operation == DECIMAL_COMPARE ? bind_pair(binding, how, err)
                                                                      : 0;
}

static int decimal_string_row(struct invocation *in, size_t row, struct column *out,
                              struct error *err) {
    const struct type *type = in->arguments[0]->type;
    int64_t digits = arg_int(in, 1, row, 0);
    if (digits < 0 || digits > 77)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "toDecimalString writes 0 to 77 digits");
    if (type_is_float(type)) {
        print_fixed(column_get_float(in->arguments[0], row), (int)digits, &out->data);
    } else {
        size_t start = out->data.size;
        AUTO_WIDE(units);
        column_get_wide(in->arguments[0], row, units);
        wide_round(units, type->scale - digits, NEAREST);
        print_wide(units, type->scale, &out->data);
        const char *point = memchr(out->data.data + start, '.', out->data.size - start);
        size_t zeros = digits - (point ? out->data.data + out->data.size - point - 1 : 0);
        if (!point && digits) buffer_put(&out->data, '.');
        while (zeros--) buffer_put(&out->data, '0');
    }
    column_end_row(out);
    return 0;
}

FUNCTION(toDecimalString, "di", .returns = "String", .each_row = decimal_string_row);
