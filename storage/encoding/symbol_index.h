// Finds the symbol with which a text begins.
#pragma once
#include "storage/encoding/symbols.h"

enum {
    SYMBOL_ESCAPE = SYMBOL_COUNT,
    SYMBOL_HASHED_BYTES = 3, // a symbol of this many or more is found by them
    SYMBOL_SLOT_BITS = 10,
};

// A match is a code, with the number of bytes that it covers above it.
struct symbol_index {
    uint64_t words[1 << SYMBOL_SLOT_BITS], masks[1 << SYMBOL_SLOT_BITS];
    uint16_t matches[1 << SYMBOL_SLOT_BITS];
    uint16_t short_matches[1 << 16]; // by the next two bytes
};

// No two of the long symbols have the same slot.
void symbol_index_fill(struct symbol_index *index, const struct symbols *symbols);

static inline uint64_t word_at(const char *text) {
    uint64_t word;
    memcpy(&word, text, sizeof word);
    return word;
}

static inline uint64_t mask_of_bytes(size_t size) { return UINT64_MAX >> (64 - size * 8); }

static inline size_t symbol_slot(uint64_t word) {
    return (uint32_t)word * (0x3779b1U << (32 - SYMBOL_HASHED_BYTES * 8)) >>
           (32 - SYMBOL_SLOT_BITS);
}

// Chooses without a branch, which could not be predicted.
static inline unsigned symbol_match(const struct symbol_index *index, uint64_t word) {
    size_t slot = symbol_slot(word);
    unsigned brief = index->short_matches[(uint16_t)word], whole = index->matches[slot];
    __asm__("" : "+r"(brief), "+r"(whole));
    return (word & index->masks[slot]) == index->words[slot] ? whole : brief;
}
