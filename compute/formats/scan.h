// Finds the next special byte of a text, sixteen bytes at a time.
#pragma once
#include <string.h>

#include "base/macros.h"

// The first `a`, `b` or `c` in [at, end), or `end`. Reads up to 15 bytes past `end`.
static inline const char *find_any(const char *at, const char *end, char a, char b, char c) {
    typedef char bytes __attribute__((vector_size(16)));
    for (; at < end; at += sizeof(bytes)) {
        bytes text;
        memcpy(&text, at, sizeof text);
        bytes hits = (bytes)((text == a) | (text == b) | (text == c));
#ifdef __SSE2__
        unsigned mask = __builtin_ia32_pmovmskb128(hits);
        if (mask) return MIN(at + __builtin_ctz(mask), end);
#else
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        if (halves[0]) return MIN(at + __builtin_ctzl(halves[0]) / 8, end);
        if (halves[1]) return MIN(at + 8 + __builtin_ctzl(halves[1]) / 8, end);
#endif
    }
    return end;
}
