// Hashes for tables in memory, checksums and content digests (xxHash's XXH3).
#pragma once
#include "base/macros.h"

struct hash128 {
    uint64_t low, high;
};

// Stable across releases: both are stored.
uint64_t hash_bytes(const void *data, size_t size);
struct hash128 hash128_bytes(const void *data, size_t size);

static inline bool hash128_equal(struct hash128 a, struct hash128 b) {
    return a.low == b.low && a.high == b.high;
}

// Spreads an integer over all 64 bits, for hash tables in memory. Never stored.
static inline uint64_t hash_mix(uint64_t value) {
    __uint128_t product = (__uint128_t)(value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

// `hash128_bytes` of bytes that come in pieces.
struct hasher;
struct hasher *hasher_create(void);
void hasher_destroy(struct hasher *hasher);
DEFINE_CLEANUP(hasher, hasher_destroy)
void hasher_add(struct hasher *hasher, const void *data, size_t size);
struct hash128 hasher_result(const struct hasher *hasher);
