// What a table is, according to its log. Every replica that has applied the same nodes has the same
// state: nothing here depends on a clock, a disk or a local setting.
// Invariant 1: the parts of a partition are in block order, and their ranges are disjoint.
// Invariant 2: the sources of a planned merge are adjacent parts, in no other planned merge and
//              under no inquiry.
// Invariant 3: all the rows of a part need the same mutations, and lie on one side of a move.
#pragma once
#include "storage/merge/recipe.h"
#include "storage/replication/dedup.h"
#include "storage/table/changes.h"

enum {
    MAX_REPLICAS = 64,
    NO_SLOT = MAX_REPLICAS,
    REMEMBERED_STATEMENTS = 10000,
    REMEMBERED_DETACHMENTS = 64,
};

// A set of replicas is a uint64_t with one bit for each slot of `table_state.members`.
static inline uint64_t slot_bit(size_t slot) { return slot < MAX_REPLICAS ? 1ULL << slot : 0; }
// The lowest slot of a set, or NO_SLOT.
static inline size_t first_slot(uint64_t set) { return set ? __builtin_ctzll(set) : NO_SLOT; }
#define EACH_SLOT(slot, set)                                                                       \
    for (uint64_t left_ = (set), slot; (slot = first_slot(left_)) != NO_SLOT; left_ &= left_ - 1)

struct member {
    char *name;           // NULL in a free slot
    uint64_t disk;        // identifies its copy of the table
    uint64_t incarnation; // random, new at each start; 0 after a RESET
    uint64_t sequence;    // of its last batch
    uint64_t first_open;  // likewise
};

struct part_names {
    struct part_name *items;
    size_t count, capacity;
};

// Where a part or a merge came from.
struct provenance {
    uint64_t entry; // entries are numbered from 1
    uint64_t time_s;
    uint64_t author; // a slot
};

struct offer {
    struct named_part part;
    uint64_t holders;
};

// Nobody could supply a part, and every replica is being asked what it has of it.
struct inquiry {
    uint64_t entry; // the PART_MISSING; 0 if there is no inquiry
    uint64_t answered;
    VECTOR(struct offer) offers; // the widest so far, in block order
};

// How a merge or a mutation is made: with the schema and the mutations, its `struct recipe`.
struct plan_terms {
    uint64_t entry, time_s; // that planned it
    uint64_t reason;        // an `enum merge_reason`; 0 for an inserted part
    uint64_t optimize;      // the OPTIMIZE whose own terms it has, or 0
};

struct state_part {
    struct part_name name;
    struct uuid id; // of an inserted part
    struct part_facts facts;
    struct provenance from;
    uint64_t holders;      // known to hold it; others may have fetched it since
    uint64_t former_disks; // held it on a disk that they have replaced
    bool pushed, attached;
    bool shrunk;               // it has fewer rows than were inserted into its blocks
    struct part_names sources; // of a merged or mutated part
    struct plan_terms terms;
    struct inquiry inquiry;
};

struct planned_merge {
    struct part_name name;
    struct provenance from;
    uint64_t merger; // a slot, or NO_SLOT
    uint64_t failed; // the replicas on which it has failed
    char *error;     // the latest failure
    struct part_names sources;
    struct plan_terms terms;
    bool cleanup;
    char *deduplicate;
};

struct state_mutation {
    uint64_t number, time_s;
    char *commands, *shown;
    struct mutation_failure failure;
    uint64_t failures; // rounds of them, since the last success
    bool runs_alone;   // it has failed together with others
};

// The block number that a mutation took in one partition.
struct mutation_block {
    uint64_t number, block;
};

// The parts below a block are on their way to another table.
struct departure {
    uint64_t below; // 0 if there is none
    struct hash128 token;
    char *path;
};

struct state_partition {
    char id[PARTITION_ID_SIZE];
    uint64_t next_block;
    uint64_t dropped_below;  // no row of a lower block is in the table
    uint64_t optimize_below; // the parts with lower blocks are to become one; or 0
    uint64_t optimize_entry; // the OPTIMIZE, until the merge that it insists on is done; or 0
    bool optimize_cleanup;
    char *optimize_deduplicate;
    struct departure departure;
    uint64_t replaced_from, replaced_until;  // the blocks of the latest REPLACE_RANGE
    uint64_t forgotten_block;                // of the last mutation that is no longer recorded
    VECTOR(struct mutation_block) mutations; // in order
    struct part_names holes;    // parts that were dropped or emptied, until a merge covers them
    struct part_names detached; // the latest ranges that were dropped, but are to be kept aside
    VECTOR(struct state_part) parts;
    VECTOR(struct planned_merge) merges;
    bool changed; // it is in `table_state.changed`
};

struct log_position {
    uint64_t segment, index;
};

// A node of the log. Finding it unchanged shows that ZooKeeper has not gone back in time.
struct log_mark {
    struct log_position position;
    uint64_t hash; // of its bytes; 0 before the first node
};

struct table_state {
    uint64_t generation;               // random; a table made anew at the same path has another
    char *schema;                      // its first line is the same for tables that can be replicas
    uint64_t schema_version, narrowed; // the latter was the last to narrow a type
    uint64_t last_insert, last_mutation; // entries
    uint64_t last_upheaval; // the entry since which a plan gives the same bytes as it did then
    uint64_t mutations_made;
    VECTOR(struct state_mutation) mutations; // in order
    uint64_t deduplication_window;
    uint64_t resets;
    bool closed; // the last replica has left, and none can join

    // After SYSTEM RESTORE REPLICA: see restore.h.
    uint64_t lineage;                    // the generation that it was first created with
    uint64_t restoring;                  // the members that have not joined since
    uint64_t restored_entries;           // how many the first of them had applied
    uint64_t first_block, dropped_below; // for a partition that is new to the state

    struct log_position next;
    struct log_mark last;
    uint64_t entries; // how many have been applied

    struct member members[MAX_REPLICAS];
    uint64_t registered;
    VECTOR(struct state_partition *) partitions; // by id; never removed
    uint64_t merge_count, lost_parts;
    struct dedup_window tokens;
    VECTOR(struct hash128) statements; // the latest ON CLUSTER statements that took effect

    // Not part of the state: what has changed since its owner last looked.
    VECTOR(struct state_partition *) changed;
};

static inline int log_position_compare(struct log_position a, struct log_position b) {
    return a.segment != b.segment ? COMPARE(a.segment, b.segment) : COMPARE(a.index, b.index);
}

static inline uint64_t state_lineage(const struct table_state *state) {
    return state->lineage ? state->lineage : state->generation;
}

static inline bool schemas_match(const char *a, const char *b) {
    return slice_equal(SLICE(a, strcspn(a, "\n")), SLICE(b, strcspn(b, "\n")));
}

void table_state_cleanup(struct table_state *state); // leaves it zeroed
void state_part_cleanup(struct state_part *part);
void state_mutation_cleanup(struct state_mutation *mutation);
void planned_merge_cleanup(struct planned_merge *merge);

// These give NO_SLOT if there is no such member.
size_t state_slot_of(const struct table_state *state, const char *name);
size_t state_slot_of_incarnation(const struct table_state *state, uint64_t incarnation);
// Empty for a free slot and for NO_SLOT.
const char *state_member_name(const struct table_state *state, size_t slot);
bool state_remembers_statement(const struct table_state *state, struct hash128 token);

// NULL if there is none.
struct state_partition *state_find_partition(const struct table_state *state, const char *id);
struct state_partition *state_add_partition(struct table_state *state, const char *id);
void state_touch(struct table_state *state, struct state_partition *partition);
void state_touch_all(struct table_state *state);

// The index of the first part that ends at or after `block`.
size_t partition_seek(const struct state_partition *partition, uint64_t block);
// These accept a NULL partition, and give NULL if there is no such thing.
struct state_part *partition_covering(const struct state_partition *partition,
                                      const struct part_name *name);
struct state_part *partition_part(const struct state_partition *partition,
                                  const struct part_name *name);
struct planned_merge *partition_merge_over(const struct state_partition *partition,
                                           const struct part_name *name);
uint64_t partition_bytes_within(const struct state_partition *partition,
                                const struct part_name *name);
// Whether the log has taken all its blocks out of the table, and whether to keep them aside.
bool partition_has_dropped(const struct state_partition *partition, const struct part_name *name);
bool partition_has_detached(const struct state_partition *partition, const struct part_name *name);
// The first mutation that a part still needs, or NULL.
const struct mutation_block *partition_next_mutation(const struct state_partition *partition,
                                                     const struct part_name *name);
// Invariant 3, for two neighbours.
bool partition_may_join(const struct state_partition *partition, const struct part_name *first,
                        const struct part_name *second);
// NULL if there is none.
struct state_mutation *state_find_mutation(const struct table_state *state, uint64_t number);
// Whether a replica that has the part's sources can make the same bytes from them.
bool state_can_remake(const struct table_state *state, const struct state_part *part);
// How many parts begin below `optimize_below`.
size_t partition_parts_to_optimize(const struct state_partition *partition);

static inline bool part_name_equal(const struct part_name *a, const struct part_name *b) {
    return part_name_compare(a, b) == 0;
}
