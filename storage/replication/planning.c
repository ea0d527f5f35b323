// The leader's plans for single parts: mutations, and merges for the TTL.
#include "storage/replication/machine.h"

// The partition's other parts stay free to be merged, and a failing mutation wastes little.
enum { MAX_PLANNED_MUTATIONS = 8, MAX_BACKOFF_S = 60 };

static bool is_resting(struct replica *replica, const struct state_mutation *mutation) {
    if (!mutation->failures) return false;
    uint64_t now_s = replica->time.wall_s;
    uint64_t backoff_s = MIN(1UL << MIN(mutation->failures, 10UL), (uint64_t)MAX_BACKOFF_S);
    uint64_t until_s = mutation->failure.time_s + backoff_s;
    if (until_s > now_s) leader_wake_in(replica, MIN(until_s - now_s, backoff_s));
    return until_s > now_s;
}

// A part gets all the mutations that it needs in one pass, unless one of them is in trouble.
static uint64_t last_block_of_pass(const struct table_state *state,
                                   const struct state_partition *partition,
                                   const struct mutation_block *first) {
    const struct mutation_block *last = first;
    const struct mutation_block *end = partition->mutations.items + partition->mutations.count;
    while (last + 1 < end && last + 1 < first + MUTATIONS_PER_PASS &&
           !state_find_mutation(state, first->number)->runs_alone &&
           !state_find_mutation(state, last[1].number)->runs_alone)
        last++;
    return last->block;
}

bool plan_mutations(struct replica *replica, const struct state_partition *partition,
                    uint64_t room) {
    if (!partition->mutations.count) return false;
    size_t before = 0, planned = 0;
    EACH (merge, &partition->merges) before += merge->terms.reason == NOT_A_MERGE;
    EACH (part, &partition->parts) {
        if (planned == room || before + planned >= MAX_PLANNED_MUTATIONS) break;
        const struct mutation_block *next = partition_next_mutation(partition, &part->name);
        if (!next || !leader_is_free(replica, partition, part) ||
            is_resting(replica, state_find_mutation(&replica->state, next->number)))
            continue;
        struct entry entry = {ENTRY_MUTATE_PART, .name = part->name};
        entry.name.mutation = last_block_of_pass(&replica->state, partition, next);
        VECTOR_PUSH(&entry.parts, {.name = part->name});
        leader_propose(replica, entry, 0);
        planned++;
    }
    return planned;
}

bool plan_expiry(struct replica *replica, const struct state_partition *partition, size_t first) {
    EACH (due, &shelf_find(replica, partition->id)->due) {
        const struct state_part *part = partition_part(partition, &due->name);
        if (!part || part < partition->parts.items + first ||
            !leader_is_free(replica, partition, part))
            continue;
        struct entry entry = {ENTRY_MERGE_PARTS, .reason = due->reason};
        part_name_add_source(&entry.name, &part->name);
        VECTOR_PUSH(&entry.parts, {.name = part->name});
        leader_propose(replica, entry, 0);
        return true;
    }
    return false;
}
