// CityHash as of version 1.0.2, which ClickHouse froze: later versions give other values.
#pragma once
#include "base/hash.h"

uint64_t city_hash64(const void *data, size_t size);
// On the wire, `low` comes first.
struct hash128 city_hash128(const void *data, size_t size);
// Folds two words into one.
static inline uint64_t city_hash_pair(uint64_t low, uint64_t high) {
    const uint64_t multiplier = 0x9ddfea08eb382d69;
    uint64_t a = (low ^ high) * multiplier;
    uint64_t b = (high ^ a ^ (a >> 47)) * multiplier;
    return (b ^ (b >> 47)) * multiplier;
}
