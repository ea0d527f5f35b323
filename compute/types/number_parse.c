#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "compute/types/escape.h"
#include "compute/types/number_text.h"

// Eight digits at once: pairs, then fours, then all.
static bool parse_eight(const char *text, uint64_t *out) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word ^= UINT64_C(0x3030303030303030);
    if ((word | (word + UINT64_C(0x7676767676767676))) & UINT64_C(0x8080808080808080)) return false;
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *out = (uint32_t)(word * 10000 + (word >> 32));
    return true;
}

enum parse_result parse_long_digits(struct slice text, uint64_t *out) {
    uint64_t value = 0, next = 0;
    bool overflowed = false;
    for (size_t i = 0; i < text.size;) {
        bool eight = text.size - i >= 8;
        if (eight ? !parse_eight(text.data + i, &next) : !is_digit(text.data[i]))
            return PARSE_MALFORMED;
        if (!eight) next = text.data[i] - '0';
        overflowed |= __builtin_mul_overflow(value, eight ? 100000000 : 10, &value);
        overflowed |= __builtin_add_overflow(value, next, &value);
        i += eight ? 8 : 1;
    }
    *out = value;
    return !text.size ? PARSE_MALFORMED : overflowed ? PARSE_OUT_OF_RANGE : PARSE_OK;
}

static size_t scan_digits(struct cursor *in, uint64_t *value) {
    const char *start = in->at;
    for (; in->at < in->end && is_digit(*in->at); in->at++) *value = *value * 10 + (*in->at - '0');
    return in->at - start;
}

static bool parse_special(struct slice word, double *out) {
    *out = slice_is_nocase(word, "nan") ? NAN : INFINITY;
    return isnan(*out) || slice_is_nocase(word, "inf") || slice_is_nocase(word, "infinity");
}

static enum parse_result parse_slowly(struct slice text, bool single, double *out) {
    AUTO_FREE char *copy = mem_strndup(text.data, text.size);
    *out = single ? strtof(copy, NULL) : strtod(copy, NULL);
    return isinf(*out) ? PARSE_OUT_OF_RANGE : PARSE_OK;
}

// Whether rounding `value` again, to a Float32, could differ from rounding the decimal once.
static bool lies_between_singles(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits & 0x1fffffff) == 0x10000000;
}

static enum parse_result parse_float(struct slice text, bool single, double *out) {
    static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                          1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                          1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    struct cursor in = cursor_of(text);
    double sign = !scan_char(&in, '+') && scan_char(&in, '-') ? -1 : 1;
    struct slice unsigned_text = SLICE(in.at, cursor_left(&in));
    uint64_t digits = 0, written_exponent = 0;
    size_t whole = scan_digits(&in, &digits), exponent_size = 0;
    size_t fraction = scan_char(&in, '.') ? scan_digits(&in, &digits) : 0;
    if (whole + fraction == 0) {
        if (!parse_special(unsigned_text, out)) return PARSE_MALFORMED;
        if (isinf(*out)) *out *= sign;
        return PARSE_OK;
    }
    int64_t exponent = -(int64_t)fraction;
    if (scan_char(&in, 'e') || scan_char(&in, 'E')) {
        bool negative = !scan_char(&in, '+') && scan_char(&in, '-');
        exponent_size = scan_digits(&in, &written_exponent);
        if (!exponent_size) return PARSE_MALFORMED;
        exponent += (int64_t)(negative ? -written_exponent : written_exponent);
    }
    if (cursor_left(&in)) return PARSE_MALFORMED;
    // With both factors exact, one operation rounds correctly.
    if (whole + fraction > 19 || digits >> 53 || exponent_size > 4 || labs(exponent) > 22)
        return parse_slowly(text, single, out);
    double magnitude = (double)digits;
    *out = sign * (exponent < 0 ? magnitude / exact_powers[-exponent]
                                : magnitude * exact_powers[exponent]);
    return single && lies_between_singles(*out) ? parse_slowly(text, single, out) : PARSE_OK;
}

enum parse_result parse_float64(struct slice text, double *out) {
    return parse_float(text, false, out);
}

enum parse_result parse_float32(struct slice text, float *out) {
    double wide = 0;
    enum parse_result result = parse_float(text, true, &wide);
    *out = (float)wide;
    return result;
}
