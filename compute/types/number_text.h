// Numbers to and from decimal text.
#pragma once
#include "base/buffer.h"

// Why a text is not a value.
enum parse_result { PARSE_OK, PARSE_MALFORMED, PARSE_OUT_OF_RANGE };

void print_uint(uint64_t value, struct buffer *out);
void print_int(int64_t value, struct buffer *out);
// Exactly `count` digits, with zeros in front.
void print_digits(uint64_t value, size_t count, struct buffer *out);
// The fewest digits that read back as the same value, laid out as ClickHouse does: 0.1, 1e21, nan.
void print_float64(double value, struct buffer *out);
void print_float32(float value, struct buffer *out);
// With `digits` after the point, and ties away from zero. From 1e60 on, as `print_float64`.
void print_fixed(double value, int digits, struct buffer *out);

// All of `text` as digits. Beyond 64 bits, `*out` wraps and the result is PARSE_OUT_OF_RANGE.
enum parse_result parse_long_digits(struct slice text, uint64_t *out);
static inline enum parse_result parse_digits(struct slice text, uint64_t *out) {
    if (UNLIKELY(text.size - 1 >= 8)) return parse_long_digits(text, out);
    uint64_t value = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = (uint8_t)text.data[i] - (unsigned)'0';
        if (digit > 9) return PARSE_MALFORMED;
        value = value * 10 + digit;
    }
    *out = value;
    return PARSE_OK;
}

// All of `text`, correctly rounded. A finite number too large for the type gives an infinity and
// PARSE_OUT_OF_RANGE.
enum parse_result parse_float64(struct slice text, double *out);
enum parse_result parse_float32(struct slice text, float *out);
