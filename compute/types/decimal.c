#include "compute/types/decimal.h"

#include "compute/types/escape.h"

static int128 powers[DECIMAL_MAX_DIGITS + 1] = {1};

__attribute__((constructor)) static void fill_powers(void) {
    for (size_t i = 1; i < COUNT_OF(powers); i++) powers[i] = powers[i - 1] * 10;
}

int128 decimal_power(unsigned exponent) { return powers[exponent]; }

void print_decimal_digits(bool negative, struct slice digits, unsigned scale, struct buffer *out) {
    const char *end = digits.data + digits.size, *point = end - scale;
    if (negative) buffer_put(out, '-');
    buffer_append(out, digits.data, point - digits.data);
    while (end > point && end[-1] == '0') end--;
    if (end > point) buffer_put(out, '.');
    buffer_append(out, point, end - point);
}

void print_decimal(int128 units, unsigned scale, struct buffer *out) {
    char digits[DECIMAL_MAX_DIGITS + 2] = "", *end = digits + sizeof digits, *at = end;
    __uint128_t rest = units < 0 ? -(__uint128_t)units : (__uint128_t)units;
    for (; rest >> 64; rest /= 10) *--at = (char)('0' + rest % 10);
    for (uint64_t low = rest; low || end - at <= scale; low /= 10) *--at = (char)('0' + low % 10);
    print_decimal_digits(units < 0, SLICE(at, end - at), scale, out);
}

static struct slice scan_digits(struct cursor *in) {
    const char *start = in->at;
    while (in->at < in->end && is_digit(*in->at)) in->at++;
    return SLICE(start, in->at - start);
}

static bool scan_minus(struct cursor *in) { return !scan_char(in, '+') && scan_char(in, '-'); }

static size_t skip_zeros(struct slice *digits) {
    size_t count = 0;
    while (count < digits->size && digits->data[count] == '0') count++;
    if (count) *digits = SLICE(digits->data + count, digits->size - count);
    return count;
}

bool decimal_text_scan(struct slice text, unsigned scale, struct decimal_text *out) {
    struct cursor in = cursor_of(text);
    *out = (struct decimal_text){.negative = scan_minus(&in)};
    out->whole = scan_digits(&in);
    if (scan_char(&in, '.')) out->fraction = scan_digits(&in);
    int64_t exponent = 0;
    if (scan_char(&in, 'e') || scan_char(&in, 'E')) {
        bool downwards = scan_minus(&in);
        if (!slice_to_i64(scan_digits(&in), &exponent)) return false;
        exponent = MIN(exponent, INT32_MAX) * (downwards ? -1 : 1);
    }
    if (!(out->whole.size + out->fraction.size) || cursor_left(&in)) return false;
    skip_zeros(&out->whole);
    if (!out->whole.size) exponent -= (int64_t)skip_zeros(&out->fraction);
    if (out->whole.size + out->fraction.size)
        out->count = MAX((int64_t)out->whole.size + exponent + scale, 0);
    return true;
}

enum parse_result parse_decimal(struct slice text, unsigned precision, unsigned scale,
                                int128 *out) {
    struct decimal_text number;
    if (!decimal_text_scan(text, scale, &number)) return PARSE_MALFORMED;
    if (number.count > precision) return PARSE_OUT_OF_RANGE;
    int128 units = 0;
    for (size_t i = 0; i < number.count; i++) units = units * 10 + decimal_text_digit(&number, i);
    *out = number.negative ? -units : units;
    return PARSE_OK;
}
