// A hash of a block's values, by which a repeated insert is known.
#pragma once

#include "base/hash.h"
#include "compute/column/block.h"

// Equal for equal values in columns of the same shapes.
struct hash128 block_digest(const struct block *block);
