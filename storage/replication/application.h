// What the files that apply entries share:
//     apply.c            membership and inserts
//     apply_merges.c     plans, their results, and the search for lost parts
//     apply_ranges.c     parts that are dropped, replaced or moved
//     apply_mutations.c  ALTERs and mutations
#pragma once
#include "storage/replication/apply.h"

// One entry on its way into the state.
struct application {
    struct table_state *state;
    const struct batch *batch;
    struct entry *entry;
    struct provenance from;
    struct state_partition *partition; // that `entry->name` is in, or NULL
};

#define APPLIED ((struct verdict){VERDICT_APPLIED, NULL})
#define DUPLICATE ((struct verdict){VERDICT_DUPLICATE, NULL})
#define STALE ((struct verdict){VERDICT_STALE, NULL})

static inline bool partition_is_selected(const char *selector, const char *partition) {
    return !*selector || text_equal(selector, partition);
}

// apply.c
// Every host runs an ON CLUSTER statement, and the first copy wins.
void apply_remember_statement(struct table_state *state, struct hash128 token);
// Gives the entry's parts their names, and puts them in the table.
void apply_add_parts(const struct application *a, uint64_t holders);

// apply_merges.c
void apply_remove_merge(struct table_state *state, struct state_partition *partition,
                        struct planned_merge *merge);
void apply_check_optimized(struct state_partition *partition);
void apply_end_optimize(struct state_partition *partition);
struct verdict apply_plan(const struct application *a);
// PART_READY, FAILED, REASSIGN and CANCEL.
struct verdict apply_to_plan(const struct application *a);
struct verdict apply_optimize(const struct application *a);
struct verdict apply_part_missing(const struct application *a);
struct verdict apply_have(const struct application *a);

// apply_ranges.c
// Takes out the parts within `range`, which no other part overlaps, and any plans for them.
void apply_make_hole(struct table_state *state, struct state_partition *partition,
                     const struct part_name *range);
// Those that `selector` names, or all for "".
void apply_drop_partitions(struct table_state *state, const char *selector, bool detaches);
struct verdict apply_drop_range(const struct application *a);
struct verdict apply_drop_part(const struct application *a);
struct verdict apply_attach(const struct application *a);
struct verdict apply_move_range(const struct application *a);

// apply_mutations.c
// ALTER_METADATA and MUTATION.
struct verdict apply_alteration(const struct application *a);
struct verdict apply_kill_mutation(const struct application *a);
// A plan for a mutation has failed, as the entry says, or is done.
void apply_mutation_outcome(const struct application *a, const struct planned_merge *plan);
// The entry's mutation, as a restored replica has known it.
void apply_adopt_mutation(const struct application *a);
void apply_forget_mutations(struct table_state *state);
