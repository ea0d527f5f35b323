// Rebuilding a table from its replicas' disks, after ZooKeeper has lost its log.
//
// The first replica to be restored publishes its saved state as a new generation. Others may have
// read more of the old log than it had, so:
//   - new blocks are numbered from `first_block`, far above any old one, and an old part keeps its
//     name, which is how replicas recognise it;
//   - before it joins, each replica has the state ADOPT the old parts that only it knows;
//   - old parts are not merged until every old member has joined or been dropped, because a merge
//     would hide a gap that one of them could still fill.
#pragma once
#include "storage/replication/layout.h"

// Turns a replica's saved state into the first state of a new generation.
void restore_begin(struct table_state *state, uint64_t generation);

struct restore_writes {
    VECTOR(struct keeper_op) chunks; // each a request of its own, sent first
    VECTOR(struct keeper_op) commit; // one transaction
};

// What publishes that state. `metadata` is the stat of the old generation's node, or NULL if
// ZooKeeper has none.
struct restore_writes restore_writes(const char *path, const struct table_state *state,
                                     uint64_t old_generation, const struct keeper_stat *metadata,
                                     struct arena *arena);

// Whether a range has old blocks that an absent member may know more about.
static inline bool restore_freezes(const struct table_state *state, const struct part_name *name) {
    return state->restoring && name->min_block < state->first_block;
}

enum adoption {
    ADOPTION_NEEDLESS, // the state covers or has dropped the part
    ADOPTION_NEEDED,
    ADOPTION_CONFLICT, // it comes from another history
};

// What it means that the replica in `slot` holds this old part.
enum adoption restore_judge(const struct table_state *state, size_t slot,
                            const struct named_part *part);
// Adopts the part if that is needed.
void restore_adopt(struct table_state *state, struct provenance from,
                   const struct named_part *part);
// Whether the state has yet to hear of a hole of the old log.
bool restore_lacks_hole(const struct table_state *state, const struct part_name *hole);
// Drops a partition's old parts below a block, as the old log had done.
void restore_drop(struct table_state *state, const char *partition, uint64_t below);
