#include "compute/aggregates/hyper_log_log.h"

#include <math.h>

enum { REGISTER_BITS = 5, RUNS = 1 << REGISTER_BITS };

CPU_CLONES static void keep_greater(uint8_t *restrict to, const uint8_t *restrict from,
                                    size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = MAX(to[i], from[i]);
}

void hyper_log_log_merge(uint8_t *registers, const uint8_t *from, unsigned precision) {
    keep_greater(registers, from, (size_t)1 << precision);
}

// What the registers that are still 0, a `share` below 1 of all, add to the harmonic sum. This is
// Otmar Ertl's estimator, which needs no table of biases and no second formula for small counts.
static double weight_of_empty(double share) {
    double sum = share, factor = 1;
    for (int term = 0; term < 64; term++) {
        share *= share;
        sum += share * factor;
        factor *= 2;
    }
    return sum;
}

uint64_t hyper_log_log_estimate(const uint8_t *registers, unsigned precision) {
    size_t count = (size_t)1 << precision, by_run[RUNS] = {0};
    for (size_t i = 0; i < count; i++) by_run[registers[i]]++;
    double size = (double)count, sum = size * weight_of_empty((double)by_run[0] / size);
    for (int run = 1; run < RUNS; run++) sum += ldexp((double)by_run[run], -run);
    return (uint64_t)llround(size * size / (2 * M_LN2 * sum));
}

// Eight registers fill five bytes.
void hyper_log_log_write(const uint8_t *registers, unsigned precision, struct buffer *out) {
    for (size_t first = 0; first < (size_t)1 << precision; first += 8) {
        uint64_t packed = 0;
        for (size_t i = 0; i < 8; i++)
            packed |= (uint64_t)registers[first + i] << i * REGISTER_BITS;
        buffer_append(out, &packed, REGISTER_BITS);
    }
}

void hyper_log_log_read(uint8_t *registers, unsigned precision, struct cursor *in) {
    struct slice bytes = cursor_bytes(in, ((size_t)REGISTER_BITS << precision) / 8);
    for (size_t at = 0; at < bytes.size; at += REGISTER_BITS) {
        uint64_t packed = 0;
        memcpy(&packed, bytes.data + at, REGISTER_BITS);
        for (size_t i = 0; i < 8; i++) *registers++ = packed >> i * REGISTER_BITS & (RUNS - 1);
    }
}
