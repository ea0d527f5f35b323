// One replica of one table, as a machine: events go in, and calls to its host come out. It touches
// no clock, disk, socket or lock, so the simulator runs exactly what the server runs.
// One thread at a time: feed it events with `replica_step`, then call `replica_settle`.
#pragma once
#include "keeper-client/keeper.h"
#include "storage/merge/selector.h"
#include "storage/replication/host.h"
#include "storage/replication/layout.h"

struct replica;

enum {
    MAX_PARTS_PER_INSERT = 2000, // so that one entry fits in one ZooKeeper request
    DEFAULT_NODES_PER_SEGMENT = 4096,
};

// What may change while the replica runs.
struct replica_settings {
    struct merge_policy policy;
    bool fetches_stopped, queue_stopped;
    struct merge_limits merge_limits;
    uint64_t max_planned_merges;
};

struct replica_options {
    const char *path, *name, *address;
    const char *schema; // as the state has it
    uint64_t schema_version;
    uint64_t disk;        // identifies this copy of the table, across restarts
    uint64_t incarnation; // random, and not 0
    struct replica_settings settings;
    uint64_t nodes_per_segment;
    uint64_t max_push_bytes; // an insert up to this size is pushed to the other replicas

    // What the host last saved; both are empty for a new replica.
    struct slice saved_state, saved_mark;
    bool is_restored;              // what it saved is of a generation that was lost: see restore.h
    struct hash128 reset_token;    // a new replica first replaces the table, as this statement
    uint64_t deduplication_window; // of the table that it makes by that
    uint64_t replaced_disk;        // a new replica may take its name from this disk, even if active

    const struct named_parts *active; // in name order
    const struct part_copy *staged;   // the replica takes them over, unless creation fails
    size_t staged_count;
};

enum request_kind {
    REQUEST_START,    // waits until the replica has joined
    REQUEST_INSERT,   // parts, token, quorum; `change`, if it is set, gives its kind and version
    REQUEST_SYNC,     // waits for what was logged before it; see `sync_depth`
    REQUEST_OPTIMIZE, // partition, final, wait; `change`, if it is set, has its terms
    REQUEST_CHANGE,   // logs `change`, and gives its verdict
    REQUEST_LEAVE,    // replica, or none for this one
    REQUEST_CATCH_UP, // waits until `entries` entries are applied and their parts are active
};

enum sync_depth {
    SYNC_LOG,         // the log is read
    SYNC_ROWS,        // and its rows are here
    SYNC_MERGES,      // and its merges are done, but for those that nobody here may do
    SYNC_EMPTY_QUEUE, // and so is all that has been logged since
};

// Something that a statement waits for. It belongs to the replica until it is answered.
struct replica_request {
    enum request_kind kind;
    uint64_t timeout_ms; // 0 for none; it never cuts short the wait for an insert's verdict

    const struct part_copy *parts; // staged; the replica takes them over
    size_t part_count;
    struct hash128 token;
    uint64_t quorum; // how many disks must hold the parts; QUORUM_MAJORITY for more than half
    enum sync_depth sync_depth;
    char partition[PARTITION_ID_SIZE]; // empty for all
    bool final, wait;
    const char *replica;
    uint64_t entries;
    const struct entry *change; // without parts

    // The answer.
    struct error error;    // its code is 0 on success
    bool changed_nothing;  // a repeated INSERT; an OPTIMIZE with nothing to merge
    bool table_closed;     // START, LEAVE: no replica is left, so the table's nodes can go
    uint64_t generation;   // START, LEAVE
    uint64_t entries_seen; // how many entries the replica had applied
    // As of the verdict of a SYNC or a CHANGE.
    struct table_moment moment;
    bool is_stale;              // CHANGE
    bool is_repeat;             // the statement of the token had taken effect before
    uint64_t mutation;          // the latest
    struct departure departure; // of the change's partition, without its path
};

#define QUORUM_MAJORITY UINT64_MAX

// Parts that another replica has sent unasked.
struct delivery {
    const struct part_copy *parts; // the replica takes them over
    size_t part_count;
    uint64_t incarnation, request_number; // of a quorum insert, whose parts are staged; else 0
    bool *accepted;                       // or NULL; set to whether the replica keeps them
};

struct salvaged_part {
    struct part_name name;
    struct part_copy copy; // the replica takes it over
};

// The host has removed an active part, and has found intact some that it was merged from.
struct damage_report {
    struct part_name name;
    const struct salvaged_part *salvaged;
    size_t salvaged_count;
};

// The TTL wants an active part merged.
struct due_part {
    struct part_name name;
    enum merge_reason reason;
};

enum replica_event_kind {
    REPLICA_KEEPER_EVENT,
    REPLICA_KEEPER_REPLY,
    REPLICA_REQUEST,
    REPLICA_CANCEL, // the request is answered at once
    REPLICA_JOB_DONE,
    REPLICA_DELIVERY,
    REPLICA_NOTICE,
    REPLICA_PART_DAMAGED,
    REPLICA_PART_DUE,
    REPLICA_SETTINGS,
};

struct replica_event {
    enum replica_event_kind kind;
    union {
        struct keeper_event keeper;
        struct {
            struct keeper_ticket ticket;
            const struct keeper_reply *reply;
        };
        struct replica_request *request;
        struct job_result job;
        struct delivery delivery;
        struct log_notice notice;
        struct damage_report damage;
        struct due_part due;
        struct replica_settings settings;
    };
};

// Time as the replica is told it.
struct replica_time {
    uint64_t now_ms; // monotonic
    uint64_t wall_s; // shown, and tells a leader how old parts and failures are
};

#define NEVER UINT64_MAX

// It waits for KEEPER_CONNECTED, and for the table to exist: see `layout_create_ops`.
MUST_CHECK int replica_create(const struct replica_options *options, struct replica_host *host,
                              struct replica_time time, struct replica **out, struct error *err);
// Fails the open requests, cancels the jobs and gives up its presence. If `save` is set, it saves
// its state, so that the next start is quick. The host cleans up after jobs that finish later.
void replica_destroy(struct replica *replica, bool save);
void replica_step(struct replica *replica, const struct replica_event *event,
                  struct replica_time time);
// Does all that can be done now. Returns when to call it again if no event comes, or NEVER.
uint64_t replica_settle(struct replica *replica, struct replica_time time);
