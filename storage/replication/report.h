// What a replica shows an operator: the rows of system.replicas and system.replication_queue.
#pragma once
#include "storage/replication/replica.h"

struct queue_item {
    const char *type; // GET_PART, ATTACH_PART, MERGE_PARTS or MUTATE_PART
    bool is_merge;    // one of the last two
    struct part_name name;
    struct part_names sources;
    uint64_t entry, create_time_s;
    const char *source_replica; // that logged it
    const char *merger;         // named for it, or ""
    bool running;
    const char *reason;                  // why it waits; never empty unless it is running
    VECTOR(const char *) absent_holders; // the inactive replicas, if it waits for one of them
    uint64_t tries, last_try_s, waits, last_wait_s;
    const char *error; // or ""
    uint64_t last_error_s;
};

struct replica_report {
    bool is_online, is_leader, is_halted, can_be_restored, session_expired;
    bool lacks_merger, lacks_leader; // it is online, and no active replica may be one
    uint64_t planned_merges;
    struct replica_settings settings;
    const char *trouble; // why it is not online, or ""
    const char *warning; // why the table needs an operator, or ""
    uint64_t offline_ms;
    uint64_t generation, entries, lost_parts;
    uint64_t last_update_s;
    VECTOR(struct contact) members; // one that is not active has no address
    VECTOR(struct queue_item) queue;
};

// Call it after `replica_settle`. Everything lives in `arena`.
void replica_report(const struct replica *replica, struct arena *arena, struct replica_report *out);
struct mutation_list replica_mutations(const struct replica *replica, struct arena *arena);
// For the simulator's checks.
const struct table_state *replica_state(const struct replica *replica);
