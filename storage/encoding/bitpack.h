// Integers as offsets from a base, in as few bits as each group of 256 needs.
// Arithmetic wraps, so any bit pattern comes back, cut to the width asked for.
#pragma once
#include "base/buffer.h"

// About the bytes that `bitpack_encode` would append.
size_t bitpack_estimate(const int64_t *values, size_t count);
void bitpack_encode(const int64_t *values, size_t count, struct buffer *out);
// Fills `out` with values of 1, 2, 4 or 8 bytes. DATA_PADDING readable bytes follow the input.
// Bad bytes set `in->failed`.
void bitpack_decode(struct cursor *in, size_t count, size_t width, void *out);

static inline unsigned bits_needed(uint64_t value) {
    return value ? 64 - __builtin_clzll(value) : 0;
}

// With a constant `width`, these compile to one instruction.
ALWAYS_INLINE void store_integer(void *values, size_t index, size_t width, uint64_t value) {
    switch (width) {
    case 1: ((uint8_t *)values)[index] = value; break;
    case 2: ((uint16_t *)values)[index] = value; break;
    case 4: ((uint32_t *)values)[index] = value; break;
    default: ((uint64_t *)values)[index] = value; break;
    }
}

ALWAYS_INLINE uint64_t load_integer(const void *values, size_t index, size_t width) {
    switch (width) {
    case 1: return ((const uint8_t *)values)[index];
    case 2: return ((const uint16_t *)values)[index];
    case 4: return ((const uint32_t *)values)[index];
    default: return ((const uint64_t *)values)[index];
    }
}

// Calls an inline `function` with `width` as a constant, last, so that each width gets its own
// loop.
#define BY_WIDTH(width, function, ...)                                                             \
    ((width) == 1   ? function(__VA_ARGS__, 1)                                                     \
     : (width) == 2 ? function(__VA_ARGS__, 2)                                                     \
     : (width) == 4 ? function(__VA_ARGS__, 4)                                                     \
                    : function(__VA_ARGS__, 8))
