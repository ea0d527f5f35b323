// Estimates the number of different keys from 2^`precision` one-byte registers, with a standard
// error of 1.04 / sqrt(2^`precision`). A key's top bits choose a register, which keeps the longest
// run of leading zeros, plus one, among the bits that follow.
#pragma once
#include "base/buffer.h"

enum { SKETCH_KEY_BITS = 40 }; // only these, the top of a key, count

ALWAYS_INLINE void hyper_log_log_add(uint8_t *registers, unsigned precision, uint64_t key) {
    uint64_t end = UINT64_C(1) << (63 - SKETCH_KEY_BITS);
    uint8_t run = __builtin_clzll((key | end) << precision) + 1;
    uint8_t *longest = &registers[key >> (64 - precision)];
    *longest = MAX(*longest, run);
}

void hyper_log_log_merge(uint8_t *registers, const uint8_t *from, unsigned precision);
uint64_t hyper_log_log_estimate(const uint8_t *registers, unsigned precision);
// Five bits for each register, the first in the lowest bits of the first byte.
void hyper_log_log_write(const uint8_t *registers, unsigned precision, struct buffer *out);
void hyper_log_log_read(uint8_t *registers, unsigned precision, struct cursor *in);
