// The hashes of bytes that SQL offers and no Debian library does. Seeds and keys are zero by
// default.
#pragma once
#include "base/macros.h"

uint64_t sip_hash64(const void *data, size_t size);               // SipHash-2-4
void sip_hash128(const void *data, size_t size, uint64_t out[2]); // ClickHouse's own variant
uint64_t murmur3_32(const void *data, size_t size);
uint64_t farm_fingerprint64(const void *data, size_t size);
uint64_t farm_fingerprint_pair(uint64_t low, uint64_t high);
uint64_t murmur2_32(const void *data, size_t size, uint32_t seed);
uint64_t murmur2_64(const void *data, size_t size, uint64_t seed);
void murmur3_128(const void *data, size_t size, uint64_t out[2]);
uint64_t murmur3_64(const void *data, size_t size); // the halves of the 128-bit hash, xor-ed

// MurmurHash3's last step, which alone makes a hash of an integer.
static inline uint64_t murmur3_mix(uint64_t word) {
    word = (word ^ word >> 33) * UINT64_C(0xff51afd7ed558ccd);
    word = (word ^ word >> 33) * UINT64_C(0xc4ceb9fe1a85ec53);
    return word ^ word >> 33;
}

// By 1 to 63 bits.
static inline uint64_t rotate_left(uint64_t word, unsigned bits) {
    return word << bits | word >> (64 - bits);
}
