// What a Bloom filter must have if a row of its block meets a condition.
#pragma once

#include "storage/schema/skip_index.h"

// All the hashes of at least one group.
struct probe {
    size_t element; // of the index, whose filter it is
    VECTOR(uint64_t) hashes;
    VECTOR(size_t) ends; // of each group among them
};

// False if the index cannot tell. `condition` is over the stored columns; `*out` lives in `arena`.
bool probe_create(struct arena *arena, const struct skip_index *index, const struct expr *condition,
                  bool negated, struct probe *out);
bool probe_may_match(const struct probe *probe, const struct skip_index *index,
                     struct slice filter);
