// SipHash is by Jean-Philippe Aumasson and Daniel Bernstein, MurmurHash by Austin Appleby.
#include "compute/functions/encodings/hash_algorithms.h"

#include <string.h>

// Up to `width` bytes from `offset` on, padded with zeros.
static inline uint64_t load(const void *data, size_t size, size_t offset, size_t width) {
    uint64_t word = 0;
    if (offset + width <= size)
        memcpy(&word, (const char *)data + offset, width);
    else if (offset < size)
        memcpy(&word, (const char *)data + offset, size - offset);
    return word;
}

static inline void sip_rounds(uint64_t v[4], int count) {
    while (count--) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate_left(v[1], 13) ^ v[0];
        v[3] = rotate_left(v[3], 16) ^ v[2];
        v[0] = rotate_left(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate_left(v[1], 17) ^ v[2];
        v[3] = rotate_left(v[3], 21) ^ v[0];
        v[2] = rotate_left(v[2], 32);
    }
}

void sip_hash128(const void *data, size_t size, uint64_t out[2]) {
    uint64_t v[4] = {0x736f6d6570736575, 0x646f72616e646f6d, 0x6c7967656e657261,
                     0x7465646279746573};
    for (size_t i = 0; i <= size; i += 8) {
        uint64_t word = load(data, size, i, 8) | (i + 8 > size ? (uint64_t)size << 56 : 0);
        v[3] ^= word;
        sip_rounds(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    sip_rounds(v, 4);
    out[0] = v[0] ^ v[1];
    out[1] = v[2] ^ v[3];
}

uint64_t sip_hash64(const void *data, size_t size) {
    uint64_t halves[2];
    sip_hash128(data, size, halves);
    return halves[0] ^ halves[1];
}

uint64_t murmur3_32(const void *data, size_t size) {
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i += 4) {
        uint32_t word = (uint32_t)load(data, size, i, 4) * 0xcc9e2d51;
        hash ^= (word << 15 | word >> 17) * 0x1b873593;
        if (i + 4 <= size) hash = (hash << 13 | hash >> 19) * 5 + 0xe6546b64;
    }
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

void murmur3_128(const void *data, size_t size, uint64_t out[2]) {
    const uint64_t c1 = 0x87c37b91114253d5, c2 = 0x4cf5ad432745937f;
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < size; i += 16) {
        bool whole = i + 16 <= size;
        low ^= rotate_left(load(data, size, i, 8) * c1, 31) * c2;
        if (whole) low = (rotate_left(low, 27) + high) * 5 + 0x52dce729;
        high ^= rotate_left(load(data, size, i + 8, 8) * c2, 33) * c1;
        if (whole) high = (rotate_left(high, 31) + low) * 5 + 0x38495ab5;
    }
    low = (low ^ size) + (high ^ size);
    high = murmur3_mix((high ^ size) + low);
    out[0] = murmur3_mix(low) + high;
    out[1] = high + out[0];
}

uint64_t murmur3_64(const void *data, size_t size) {
    uint64_t halves[2];
    murmur3_128(data, size, halves);
    return halves[0] ^ halves[1];
}

uint64_t murmur2_32(const void *data, size_t size, uint32_t seed) {
    const uint32_t multiplier = 0x5bd1e995;
    uint32_t hash = seed ^ (uint32_t)size;
    for (size_t i = 0; i < size; i += 4) {
        uint32_t word = (uint32_t)load(data, size, i, 4), mixed = word * multiplier;
        hash = i + 4 <= size ? hash * multiplier ^ (mixed ^ mixed >> 24) * multiplier
                             : (hash ^ word) * multiplier;
    }
    hash = (hash ^ hash >> 13) * multiplier;
    return hash ^ hash >> 15;
}

uint64_t murmur2_64(const void *data, size_t size, uint64_t seed) {
    const uint64_t multiplier = 0xc6a4a7935bd1e995;
    uint64_t hash = seed ^ size * multiplier;
    for (size_t i = 0; i < size; i += 8) {
        uint64_t word = load(data, size, i, 8), mixed = word * multiplier;
        hash = (hash ^ (i + 8 <= size ? (mixed ^ mixed >> 47) * multiplier : word)) * multiplier;
    }
    hash = (hash ^ hash >> 47) * multiplier;
    return hash ^ hash >> 47;
}
