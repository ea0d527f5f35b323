// Bloom filters, of values and of the pieces of texts. Their bits are stored, so the hashes are
// fixed.
#pragma once

#include "compute/column/column.h"

struct bloom {
    uint8_t *bytes;
    size_t size; // above 0
    unsigned hash_count;
};

void bloom_add(struct bloom filter, uint64_t hash);
bool bloom_may_have(struct bloom filter, uint64_t hash);
// Of a value that is not NULL, in a flat column without children. Equal numbers hash alike.
uint64_t bloom_hash_value(const struct column *column, size_t row);

// A stretch of a text, and whether the text is known to begin or end with it.
struct fragment {
    struct slice text;
    bool is_first, is_last;
};
typedef void piece_fn(void *context, uint64_t hash);
// Visits what a text that contains the fragment is sure to have: its runs of `gram_size` bytes or,
// for 0, its whole words, as hasToken understands them.
void bloom_visit_pieces(struct fragment fragment, size_t gram_size, piece_fn *visit, void *context);
