// Joins small blocks into large ones, so that an insert makes few parts. One thread at a time.
#pragma once
#include "compute/column/block.h"

// Zeroed but for the first three fields. A limit of 0 is none; with neither, nothing is joined.
struct squasher {
    const struct header *header;
    size_t min_rows, min_bytes;
    VECTOR(struct block *) blocks;
    size_t rows, bytes;
};

void squasher_cleanup(struct squasher *squasher);
// Takes over a block that has rows.
void squasher_add(struct squasher *squasher, struct block *block);
bool squasher_is_full(const struct squasher *squasher);
// Everything added so far, as one block; NULL if there is nothing.
MUST_CHECK int squasher_take(struct squasher *squasher, size_t max_threads, struct block **out,
                             struct error *err);
