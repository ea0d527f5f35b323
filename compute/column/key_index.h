// The two hash tables behind key_table.h: one for keys of whole 64-bit words, one for strings.
//
// Keys lie densely in order of their numbers. A slot holds only 32 bits of the hash above the key's
// number plus one, so probing touches little memory and growing never reads a key.
#pragma once
#include "compute/column/key_table.h"

enum {
    KEY_BATCH = 1024,      // the most keys in one lookup
    KEY_PIECE = 16 * 1024, // what a thread takes at a time in filling
};

struct slots {
    uint64_t *items;
    unsigned bits; // there are 2^bits of them; the top bits of a hash give its first
    size_t count;  // of keys
};

struct word_index {
    struct slots slots;
    size_t width;       // words per key
    struct buffer keys; // `width` words each
};

struct string_index {
    struct slots slots;
    struct column *keys; // String
};

// Makes room for `extra` more keys.
MUST_CHECK int slots_reserve(struct slots *slots, size_t extra, struct error *err);
void word_index_cleanup(struct word_index *index);
void string_index_cleanup(struct string_index *index);

// With `insert` false, these change nothing and write KEY_ABSENT for a new key.
MUST_CHECK int word_index_lookup(struct word_index *index, const uint64_t *keys, size_t count,
                                 bool insert, uint32_t *ids, struct error *err);
// The keys are `strings[rows[i]]`, or `strings[first + i]` if `rows` is NULL.
MUST_CHECK int string_index_lookup(struct string_index *index, const struct column *strings,
                                   const uint32_t *rows, size_t first, size_t count, bool insert,
                                   uint32_t *ids, struct error *err);
uint64_t string_key_hash(struct slice key);
// The lowest byte of a hash that a slot keeps, which never chooses the slot.
static inline uint8_t string_key_spread(uint64_t hash) { return (uint8_t)(hash >> 32); }
// The values of a flat column without a fixed width, as the strings that stand for them.
MUST_CHECK int key_strings(const struct column *flat, struct column **out, struct error *err);

// These fill an empty index on several threads from `count` keys that are already its `keys`,
// repeats included. A key's number is the place of one of its copies.
MUST_CHECK int word_index_fill(struct word_index *index, size_t count, size_t threads,
                               uint32_t *ids, struct error *err);
MUST_CHECK int string_index_fill(struct string_index *index, size_t count, size_t threads,
                                 uint32_t *ids, struct error *err);
