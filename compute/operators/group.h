// GROUP BY: a table of distinct keys, each with a state for every aggregate.
// One thread changes a grouping at a time.
#pragma once
#include "compute/aggregates/aggregate.h"

struct grouping;

// It outlives the groupings made from it. Without keys there is always exactly one group.
struct group_spec {
    const struct type *const *key_types;
    size_t key_count;
    const struct aggregate *const *aggregates;
    size_t aggregate_count;
};

struct grouping *grouping_create(const struct group_spec *spec);
void grouping_destroy(struct grouping *grouping); // accepts NULL
DEFINE_CLEANUP(grouping, grouping_destroy)
size_t grouping_count(const struct grouping *grouping);
// Spares an empty grouping with keys the growing, up to about `count` groups.
MUST_CHECK int grouping_expect(struct grouping *grouping, size_t count, struct error *err);

// `block` has the keys, then each aggregate's arguments in turn.
MUST_CHECK int grouping_add(struct grouping *grouping, const struct block *block,
                            struct error *err);
// `block` has the keys, then each aggregate's serialised state.
MUST_CHECK int grouping_add_states(struct grouping *grouping, const struct block *block,
                                   struct error *err);

// Ends the adding, and divides the groups into 2^`bits` partitions, at most 256, that are the same
// for all groupings of the spec.
MUST_CHECK int grouping_partition(struct grouping *grouping, unsigned bits, struct error *err);
// Merges one partition of `from`, which must outlive `grouping`. Threads may take different
// partitions of it at once.
MUST_CHECK int grouping_absorb(struct grouping *grouping, struct grouping *from, size_t partition,
                               struct error *err);

// The keys, then each aggregate's result or, with `as_states`, its serialised state. The grouping
// can only be destroyed afterwards.
MUST_CHECK int grouping_finish(struct grouping *grouping, bool as_states, struct block **out,
                               struct error *err);
