// Blocks in ClickHouse's Native layout, as of a revision of its protocol. Revision 0 is the format
// `Native`; later ones add the block's info bytes and a byte per column.
#pragma once
#include "base/io.h"
#include "compute/column/block.h"

// Takes columns of any shape. A NULL `block` writes the header alone.
MUST_CHECK int native_write_block(const struct header *header, const struct block *block,
                                  uint64_t revision, struct buffer *out, struct error *err);
// Reads one block, with its own header, which lives in `arena`. No size in the input is trusted.
MUST_CHECK int native_read_block(struct input *input, uint64_t revision, struct arena *arena,
                                 struct header *header, struct block **out, struct error *err);
