// A set of well-mixed keys of one or two words, small enough to sit in an aggregate's state.
// A key's slot is the top of its first word, so growing and merging walk memory in order.
// A zeroed set is empty. Every call on one set passes the same `words`.
#pragma once
#include "base/buffer.h"

struct hash_set {
    uint64_t *slots; // a free one begins with 0
    uint64_t count;  // in the slots
    uint8_t bits;    // log2 of their number
    bool has_zero;   // the one-word key 0; a two-word key never begins with 0
};

void hash_set_cleanup(struct hash_set *set);
// Makes room for `count` keys in all.
MUST_CHECK int hash_set_reserve(struct hash_set *set, size_t words, size_t count,
                                struct error *err);
// Empties `from`, which is left to be cleaned up.
MUST_CHECK int hash_set_merge(struct hash_set *set, struct hash_set *from, size_t words,
                              struct error *err);
// Appends each one-word key, shifted right, as a uint64.
void hash_set_list(const struct hash_set *set, unsigned shift, struct buffer *out);
void hash_set_write(const struct hash_set *set, size_t words, struct buffer *out);
MUST_CHECK int hash_set_read(struct hash_set *set, size_t words, struct cursor *in,
                             struct error *err);

static inline size_t hash_set_size(const struct hash_set *set) {
    return set->count + set->has_zero;
}

static inline bool hash_set_is_full(const struct hash_set *set) {
    return set->count >= ((size_t)5 << set->bits) / 8;
}

ALWAYS_INLINE void hash_set_prefetch(const struct hash_set *set, const uint64_t *key,
                                     size_t words) {
    if (set->slots) __builtin_prefetch(set->slots + (key[0] >> (64 - set->bits)) * words);
}

// Whether the key is new. The set must have room.
ALWAYS_INLINE bool hash_set_add(struct hash_set *set, const uint64_t *key, size_t words) {
    if (UNLIKELY(!key[0])) {
        bool is_new = !set->has_zero;
        set->has_zero = true;
        return is_new;
    }
    size_t mask = ((size_t)1 << set->bits) - 1;
    for (size_t i = key[0] >> (64 - set->bits);; i = (i + 1) & mask) {
        uint64_t *slot = set->slots + i * words;
        if (slot[0] == key[0] && (words == 1 || slot[1] == key[1])) return false;
        if (slot[0]) continue;
        slot[0] = key[0];
        if (words == 2) slot[1] = key[1];
        set->count++;
        return true;
    }
}
