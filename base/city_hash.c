// The algorithm is Geoff Pike's and Jyrki Alakuijala's.
#include "base/city_hash.h"

#include <string.h>

static const uint64_t K0 = 0xc3a5c85c97cb3127, K1 = 0xb492b66fbe98f273, K2 = 0x9ae16a3b2f90404f,
                      K3 = 0xc949d7c7509e6557;

static uint64_t load64(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static uint64_t load32(const uint8_t *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

// To the right, by 1 to 63 bits.
static uint64_t rotate(uint64_t word, unsigned bits) { return word >> bits | word << (64 - bits); }

static uint64_t fold(uint64_t word) { return word ^ word >> 47; }

static uint64_t hash_up_to_16(const uint8_t *at, size_t size) {
    if (size > 8) {
        uint64_t last = load64(at + size - 8);
        return city_hash_pair(load64(at), rotate(last + size, size)) ^ last;
    }
    if (size >= 4) return city_hash_pair(size + (load32(at) << 3), load32(at + size - 4));
    if (size == 0) return K2;
    uint64_t front = at[0] + (at[size / 2] << 8), back = size + (at[size - 1] << 2);
    return fold(front * K2 ^ back * K3) * K2;
}

static uint64_t hash_up_to_32(const uint8_t *at, size_t size) {
    uint64_t a = load64(at) * K1, b = load64(at + 8);
    uint64_t c = load64(at + size - 8) * K2, d = load64(at + size - 16) * K0;
    return city_hash_pair(rotate(a - b, 43) + rotate(c, 30) + d, a + rotate(b ^ K3, 20) - c + size);
}

// Mixes the two words at `middle` into the sum `a`, and `z` into the result.
static struct hash128 mix_half(uint64_t a, const uint8_t *middle, uint64_t z) {
    uint64_t b = rotate(a + z, 52), c = rotate(a, 37);
    a += load64(middle);
    c += rotate(a, 7);
    a += load64(middle + 8);
    return (struct hash128){a + z, b + rotate(a, 31) + c};
}

static uint64_t hash_up_to_64(const uint8_t *at, size_t size) {
    const uint8_t *end = at + size;
    struct hash128 v =
        mix_half(load64(at) + (size + load64(end - 16)) * K0, at + 8, load64(at + 24));
    struct hash128 w = mix_half(load64(at + 16) + load64(end - 32), end - 24, load64(end - 8));
    uint64_t mixed = fold((v.low + w.high) * K2 + (w.low + v.high) * K0);
    return fold(mixed * K0 + v.high) * K2;
}

static struct hash128 weak_hash_32(const uint8_t *at, uint64_t a, uint64_t b) {
    uint64_t last = load64(at + 24);
    a += load64(at);
    uint64_t sum = a + load64(at + 8) + load64(at + 16);
    return (struct hash128){sum + last, rotate(b + a + last, 21) + rotate(sum, 44) + a};
}

struct state {
    struct hash128 v, w;
    uint64_t x, y, z;
};

ALWAYS_INLINE void absorb_64(struct state *s, const uint8_t *at) {
    uint64_t x = rotate(s->x + s->y + s->v.low + load64(at + 16), 37) * K1 ^ s->w.high;
    s->y = rotate(s->y + s->v.high + load64(at + 48), 42) * K1 ^ s->v.low;
    s->x = rotate(s->z ^ s->w.low, 33);
    s->z = x;
    s->v = weak_hash_32(at, s->v.high * K1, x + s->w.low);
    s->w = weak_hash_32(at + 32, s->x + s->w.high, s->y);
}

uint64_t city_hash64(const void *data, size_t size) {
    const uint8_t *at = data, *end = at + size;
    if (size <= 16) return hash_up_to_16(at, size);
    if (size <= 32) return hash_up_to_32(at, size);
    if (size <= 64) return hash_up_to_64(at, size);
    struct state s = {.y = load64(end - 16) ^ K1, .z = load64(end - 56) ^ K0};
    s.v = weak_hash_32(end - 64, size, s.y);
    s.w = weak_hash_32(end - 32, size * K1, K0);
    s.z += fold(s.v.high) * K1;
    s.x = rotate(s.z + load64(at), 39) * K1;
    s.y = rotate(s.y, 33) * K1;
    for (; end - at > 64; at += 64) absorb_64(&s, at);
    return city_hash_pair(city_hash_pair(s.v.low, s.w.low) + fold(s.y) * K1 + s.z,
                          city_hash_pair(s.v.high, s.w.high) + s.x);
}

static struct hash128 hash128_short(const uint8_t *at, size_t size, uint64_t a, uint64_t b) {
    uint64_t c, d;
    if (size <= 16) {
        a = fold(a * K1) * K1;
        c = b * K1 + hash_up_to_16(at, size);
        d = fold(a + (size >= 8 ? load64(at) : c));
    } else {
        c = city_hash_pair(load64(at + size - 8) + K1, a);
        d = city_hash_pair(b + size, c + load64(at + size - 16));
        a += d;
        for (size_t i = 0; i + 16 < size; i += 16) {
            a = (a ^ fold(load64(at + i) * K1) * K1) * K1;
            b ^= a;
            c = (c ^ fold(load64(at + i + 8) * K1) * K1) * K1;
            d ^= c;
        }
    }
    a = city_hash_pair(a, c);
    b = city_hash_pair(d, b);
    return (struct hash128){a ^ b, city_hash_pair(b, a)};
}

static struct hash128 hash128_seeded(const uint8_t *at, size_t size, uint64_t low, uint64_t high) {
    if (size < 128) return hash128_short(at, size, low, high);
    struct state s = {.x = low, .y = high, .z = size * K1};
    s.v.low = rotate(s.y ^ K1, 49) * K1 + load64(at);
    s.v.high = rotate(s.v.low, 42) * K1 + load64(at + 8);
    s.w.low = rotate(s.y + s.z, 35) * K1 + s.x;
    s.w.high = rotate(s.x + load64(at + 88), 53) * K1;
    for (; size >= 128; size -= 128, at += 128) {
        absorb_64(&s, at);
        absorb_64(&s, at + 64);
    }
    s.y += rotate(s.w.low, 37) * K0 + s.z;
    s.x += rotate(s.v.low + s.z, 49) * K0;
    // The tail is taken backwards, and its last piece overlaps what came before.
    for (size_t done = 0; done < size; done += 32) {
        const uint8_t *piece = at + size - done - 32;
        s.y = rotate(s.y - s.x, 42) * K0 + s.v.high;
        s.w.low += load64(piece + 16);
        s.x = rotate(s.x, 49) * K0 + s.w.low;
        s.w.low += s.v.low;
        s.v = weak_hash_32(piece, s.v.low, s.v.high);
    }
    uint64_t x = city_hash_pair(s.x, s.v.low), y = city_hash_pair(s.y, s.w.low);
    return (struct hash128){city_hash_pair(x + s.v.high, s.w.high) + y,
                            city_hash_pair(x + s.w.high, y + s.v.high)};
}

struct hash128 city_hash128(const void *data, size_t size) {
    const uint8_t *at = data;
    if (size >= 16) return hash128_seeded(at + 16, size - 16, load64(at) ^ K3, load64(at + 8));
    if (size >= 8) return hash128_seeded(at, 0, load64(at) ^ size * K0, load64(at + size - 8) ^ K1);
    return hash128_seeded(at, size, K0, K1);
}
