// Random numbers: a seeded generator that replays, and the system's, which does not.
#pragma once
#include "base/macros.h"

// SplitMix64. Any state is a valid seed.
struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random) {
    uint64_t z = random->state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

static inline uint64_t random_below(struct random *random, uint64_t bound) {
    return ((__uint128_t)random_next(random) * bound) >> 64;
}

// Fit for secrets. Thread-safe.
void random_bytes(void *out, size_t size);
uint64_t random_u64(void);
