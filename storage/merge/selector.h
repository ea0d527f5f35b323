// Chooses which parts to merge. Pure: no clock, no disk, no lock.
// It looks for parts of like size, so that a row is rewritten a logarithmic number of times, and
// never leaves more than SELECTOR_SMALL_PARTS_AT_REST small parts in a run.
#pragma once
#include "base/macros.h"

enum { SELECTOR_SMALL_PARTS_AT_REST = 10 };

// A part that is free to be merged. They are given in name order, all partitions in one array.
struct merge_candidate {
    uint64_t size;
    bool follows; // it may join the one before: same partition, and no other part between them
    uint64_t age_s;
    bool begins_partition, ends_partition;
};

struct merge_limits {
    uint64_t max_bytes;   // of all sources: max_bytes_to_merge_at_max_space_in_pool
    size_t max_parts;     // max_parts_to_merge_at_once; 0 for no limit
    uint64_t force_age_s; // min_age_to_force_merge_seconds
    bool forces_only_partitions;
    size_t crowded_parts; // parts_to_throw_insert: no more will come to make a merge worth it
};

struct merge_range {
    size_t first, count;
};

// The merge most worth doing; its count is 0 if there is none.
struct merge_range merge_select(const struct merge_candidate *candidates, size_t count,
                                struct merge_limits limits);
// For OPTIMIZE without FINAL: the widest run within the limits, worth it or not.
struct merge_range merge_select_any(const struct merge_candidate *candidates, size_t count,
                                    struct merge_limits limits);
// A run of parts that are old enough to be merged whatever it costs. If there is none, `*wait_s`
// is lowered to how long it is until another part is that old.
struct merge_range merge_select_old(const struct merge_candidate *candidates, size_t count,
                                    struct merge_limits limits, uint64_t *wait_s);
