// SipHash is by Jean-Philippe Aumasson and Daniel Bernstein, MurmurHash by Austin Appleby,
// and FarmHash by Geoff Pike.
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

static const uint64_t FARM_0 = 0xc3a5c85c97cb3127, FARM_1 = 0xb492b66fbe98f273,
                      FARM_2 = 0x9ae16a3b2f90404f;

static inline uint64_t word_at(const char *at) { return load(at, 8, 0, 8); }
static inline uint64_t rotate_right(uint64_t word, unsigned bits) {
    return rotate_left(word, 64 - bits);
}
static inline uint64_t fold_high(uint64_t word) { return word ^ word >> 47; }

static uint64_t farm_pair(uint64_t u, uint64_t v, uint64_t multiplier) {
    return fold_high((v ^ fold_high((u ^ v) * multiplier)) * multiplier) * multiplier;
}

uint64_t farm_fingerprint_pair(uint64_t low, uint64_t high) {
    const uint64_t multiplier = 0x9ddfea08eb382d69;
    uint64_t word = (high ^ fold_high((low ^ high) * multiplier)) * multiplier;
    word = (word ^ word >> 44) * multiplier;
    return (word ^ word >> 41) * multiplier;
}

// Of up to 64 bytes.
static uint64_t farm_short(const char *s, size_t size) {
    const uint64_t m = FARM_2 + 2 * size;
    const char *end = s + size;
    if (!size) return FARM_2;
    if (size < 4)
        return fold_high(((uint8_t)s[0] + ((uint8_t)s[size / 2] << 8)) * FARM_2 ^
                         (size + ((uint8_t)end[-1] << 2)) * FARM_0) *
               FARM_2;
    if (size < 8) return farm_pair(size + (load(s, 4, 0, 4) << 3), load(end - 4, 4, 0, 4), m);
    if (size <= 16) {
        uint64_t a = word_at(s) + FARM_2, b = word_at(end - 8);
        return farm_pair(rotate_right(b, 37) * m + a, (rotate_right(a, 25) + b) * m, m);
    }
    uint64_t a = word_at(s) * (size <= 32 ? FARM_1 : FARM_2), b = word_at(s + 8),
             c = word_at(end - 8) * m;
    uint64_t y = rotate_right(a + b, 43) + rotate_right(c, 30) + word_at(end - 16) * FARM_2;
    uint64_t z = farm_pair(y, a + rotate_right(b + FARM_2, 18) + c, m);
    if (size <= 32) return z;
    uint64_t e = word_at(s + 16) * m, f = word_at(s + 24), g = (y + word_at(end - 32)) * m;
    return farm_pair(rotate_right(e + f, 43) + rotate_right(g, 30) + (z + word_at(end - 24)) * m,
                     e + rotate_right(f + a, 18) + g, m);
}

static void farm_mix(const char *s, uint64_t a, uint64_t b, uint64_t out[2]) {
    uint64_t first = a + word_at(s), sum = first + word_at(s + 8) + word_at(s + 16);
    out[0] = sum + word_at(s + 24);
    out[1] = rotate_right(b + first + word_at(s + 24), 21) + rotate_right(sum, 44) + first;
}

// The last round takes the last 64 bytes, some of them again.
uint64_t farm_fingerprint64(const void *data, size_t size) {
    const char *text = data;
    if (size <= 64) return farm_short(text, size);
    uint64_t x = 81 * FARM_2 + word_at(text), y = 81 * FARM_1 + 113,
             z = fold_high(y * FARM_2 + 113) * FARM_2;
    uint64_t v[2] = {0}, w[2] = {0}, m = FARM_1, weight = 1;
    for (size_t i = 0; i < size; i += 64) {
        const char *s = text + MIN(i, size - 64);
        if (i + 64 >= size) {
            m += (z & 0xff) << 1;
            weight = 9;
            w[0] += (size - 1) & 63;
            v[0] += w[0];
            w[0] += v[0];
        }
        x = rotate_right(x + y + v[0] + word_at(s + 8), 37) * m ^ w[1] * weight;
        y = rotate_right(y + v[1] + word_at(s + 48), 42) * m + v[0] * weight + word_at(s + 40);
        z = rotate_right(z + w[0], 33) * m;
        farm_mix(s, v[1] * m, x + w[0], v);
        farm_mix(s + 32, z + w[1], y + word_at(s + 16), w);
        SWAP(z, x);
    }
    return farm_pair(farm_pair(v[0], w[0], m) + fold_high(y) * FARM_0 + z,
                     farm_pair(v[1], w[1], m) + x, m);
}
