#include "compute/types/decimal.h"

#include "compute/types/escape.h"

static int128 powers[DECIMAL_MAX_DIGITS + 1] = {1};

__attribute__((constructor)) static void fill_powers(void) {
    for (size_t i = 1; i < COUNT_OF(powers); i++) powers[i] = powers[i - 1] * 10;
}

int128 decimal_power(unsigned exponent) { return powers[exponent]; }

void print_decimal(int128 units, unsigned scale, struct buffer *out) {
    char digits[DECIMAL_MAX_DIGITS + 2] = "", *end = digits + sizeof digits, *at = end;
    __uint128_t rest = units < 0 ? -(__uint128_t)units : (__uint128_t)units;
    for (; rest >> 64; rest /= 10) *--at = (char)('0' + rest % 10);
    for (uint64_t low = rest; low || end - at <= scale; low /= 10) *--at = (char)('0' + low % 10);
    const char *point = end - scale;
    if (units < 0) buffer_put(out, '-');
    buffer_append(out, at, point - at);
    while (end > point && end[-1] == '0') end--;
    if (end > point) buffer_put(out, '.');
    buffer_append(out, point, end - point);
}

static struct slice scan_digits(struct cursor *in) {
    const char *start = in->at;
    while (in->at < in->end && is_digit(*in->at)) in->at++;
    return SLICE(start, in->at - start);
}

static bool scan_minus(struct cursor *in) { return !scan_char(in, '+') && scan_char(in, '-'); }

enum parse_result parse_decimal(struct slice text, unsigned precision, unsigned scale,
                                int128 *out) {
    struct cursor in = cursor_of(text);
    bool negative = scan_minus(&in);
    struct slice whole = scan_digits(&in), fraction = {0};
    if (scan_char(&in, '.')) fraction = scan_digits(&in);
    int64_t exponent = 0;
    if (scan_char(&in, 'e') || scan_char(&in, 'E')) {
        bool downwards = scan_minus(&in);
        if (!slice_to_i64(scan_digits(&in), &exponent)) return PARSE_MALFORMED;
        exponent = MIN(exponent, INT32_MAX) * (downwards ? -1 : 1);
    }
    size_t count = whole.size + fraction.size;
    if (!count || cursor_left(&in)) return PARSE_MALFORMED;
    int128 units = 0;
    int64_t wanted = (int64_t)whole.size + exponent + scale;
    for (size_t i = 0; (int64_t)i < wanted && (i < count || units); i++) {
        if (units >= powers[precision - 1]) return PARSE_OUT_OF_RANGE;
        int digit = i < whole.size ? whole.data[i]
                    : i < count    ? fraction.data[i - whole.size]
                                   : '0';
        units = units * 10 + (digit - '0');
    }
    *out = negative ? -units : units;
    return PARSE_OK;
}
