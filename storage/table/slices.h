// Cuts the blocks that FINAL reads into slices of the key range. All the rows of a key are in one
// slice, so each can be folded by itself; a block that overlaps no other is a slice of its own.
#pragma once
#include "storage/schema/schema.h"

// A stored block.
struct piece {
    uint32_t group; // pieces of different groups are never folded together
    uint32_t part, block, rows;
    uint64_t first_row;
    const struct block *keys; // of its part, as `part_reader_keys` gives them
};

struct key_slice {
    size_t first, end; // in `members`
    // It has the keys from the first of one piece up to the first of another; NULL for no limit.
    const struct piece *from, *until;
};

struct slicing {
    VECTOR(struct piece) pieces; // the caller adds them
    VECTOR(struct key_slice) slices;
    VECTOR(const struct piece *) members; // of each slice, by part and block
};

void slicing_cleanup(struct slicing *slicing);
void slicing_cut(struct slicing *slicing);
// The first row of `keys`, which are sorted, that is not before the start of `limit`.
size_t piece_seek(const struct piece *limit, const struct block *keys);
