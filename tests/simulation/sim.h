// Replicas of one table, with a simulated ZooKeeper, network, disks and clock. All that happens
// follows from one seed. The promises of docs/replication.md are checked as it runs; a violation
// prints the seed and aborts.
#pragma once
#include "storage/replication/apply.h"
#include "storage/replication/report.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/fake_keeper.h"

enum { SIM_SESSION_TIMEOUT_MS = 3000 };

struct sim;
struct sim_event;
typedef void sim_action_fn(struct sim *sim, struct sim_event *event);

enum sim_moment { SIM_APPENDING, SIM_SUPPLIED };

struct sim_event {
    uint64_t at_ms, order;
    sim_action_fn *run;
    struct node *node;
    uint64_t life; // it is void if the node has restarted since; 0 if that does not matter
    uint64_t number;
    void *data; // in the simulation's arena
};

// One server.
struct node {
    struct replica_host host;
    struct sim *sim;
    char name[8]; // also its address
    struct replica_settings settings;
    struct disk disk;
    uint64_t disk_id;
    struct replica *replica; // NULL while it is down
    uint64_t life;           // counts its starts
    uint64_t incarnation;
    uint64_t wake_ms;
    uint64_t retired_until_ms; // it does not start while this is set
    bool has_joined;           // with this disk, durably
    bool mute, deaf;           // its messages to, or from, other replicas are lost
    bool disk_is_full, was_damaged;
    bool is_restored;    // its next start follows SYSTEM RESTORE REPLICA
    bool merges_wrongly; // its merges give other bytes
    uint64_t merge_ms;   // the least that one takes
    uint64_t merges, fetches;
    uint64_t copies_out; // that its replica owns

    int64_t session;
    uint64_t connection;                     // 0 without one
    int64_t lingering_session;               // its latest, until ZooKeeper has ended it
    uint64_t last_sent_ms, last_received_ms; // which keep its ZooKeeper traffic in order
};

// What is known about an inserted row. Each insert has one row in each of its partitions.
struct row {
    char partition[PARTITION_ID_SIZE];
    bool logged;      // and not dropped since
    bool in_doubt;    // ZooKeeper lost its log before the insert was answered
    uint64_t copies;  // that were promised for it, by an answer since it was logged
    bool is_attached; // so nobody repeats it
    uint64_t block;
    uint64_t first_mutation;           // the number of the first that came after it
    uint64_t replacement, replaced_by; // the REPLACE_RANGE that brought it, and that dropped it
};

// A mutation counts one update in each row, and may delete some. It is written as its number here.
struct sim_mutation {
    char partition[PARTITION_ID_SIZE];
    uint32_t modulus; // it deletes the rows whose number this divides; 0 for none
    bool fails;
    uint64_t number; // in the table, once it is logged
    bool is_killed;
};

// A statement and its answer.
struct call {
    struct replica_request request;
    struct node *node;
    bool answered;
    void (*on_answer)(struct sim *sim, struct call *call);
    uint64_t drops_before;
    VECTOR(uint32_t) rows; // that it inserts; SYNC: that were acknowledged before it
    void *context;
};

struct sim {
    struct random random;
    struct arena arena;
    uint64_t now_ms, events_made;
    bool omits_tokens;
    VECTOR(struct sim_event) events; // a heap
    struct fake_keeper keeper;
    struct node *nodes;
    size_t node_count;

    uint64_t max_delay_ms; // of a message
    uint64_t loss_percent; // of messages between replicas
    uint64_t nodes_per_segment;
    // May be NULL. Called at the moments when a fault is hardest to get right.
    void (*ambush)(struct sim *sim, struct node *node, enum sim_moment moment);
    void *context; // the ambush's

    struct table_state truth; // the log, applied as it is written
    VECTOR(struct row) rows;
    VECTOR(struct sim_mutation) mutations;
    uint64_t last_mutation; // that is logged, or that a replica had read when the log was lost
    uint64_t emptied, withheld, detached, remade, expiries;
    struct map inserts_seen; // by their writer and its number for them
    uint64_t drops, wipes;
    uint64_t disks_lost; // or parts damaged: each takes at most one copy of a row
    uint64_t verdicts[ENTRY_KIND_COUNT][VERDICT_STALE + 1], repeated_batches;
    uint64_t snapshot_reads, unknown_inserts;
};

// sim.c. The nodes are down until started.
struct sim *sim_create(uint64_t seed, size_t node_count);
void sim_destroy(struct sim *sim);
DEFINE_CLEANUP(sim, sim_destroy)
void sim_schedule(struct sim *sim, uint64_t delay_ms, struct sim_event event);
void sim_run(struct sim *sim, uint64_t duration_ms);
// ZooKeeper loses all its data.
void sim_wipe_keeper(struct sim *sim);
// Writes to ZooKeeper as an operator, which must succeed.
void sim_write(struct sim *sim, const struct keeper_op *ops, size_t count);
uint64_t sim_delay(struct sim *sim);
bool sim_chance(struct sim *sim, unsigned percent);
PRINTF(2, 3) _Noreturn void sim_fail(const struct sim *sim, const char *format, ...);
#define SIM_CHECK(sim, condition, ...) ((condition) ? (void)0 : sim_fail(sim, __VA_ARGS__))

// node.c
void node_init(struct node *node, struct sim *sim, size_t index);
void node_start(struct node *node);
void node_crash(struct node *node);
void node_stop(struct node *node);      // cleanly
void node_lose_disk(struct node *node); // the caller counts it in `disks_lost`
void node_damage_part(struct node *node);
// SYSTEM RESTORE REPLICA.
void node_restore(struct node *node);
void node_apply_settings(struct node *node);
void node_deliver(struct node *node, struct replica_event event);
struct replica_report node_report(struct node *node);
// A copy that is not on the disk yet.
struct part_copy node_new_copy(struct node *node, const struct content *content, struct uuid id);
// Checks that the replica still owns the copy.
struct stored_part *node_part(struct node *node, const struct part_copy *copy);
void node_stage(struct node *node, const struct part_copy *copy);

// keeper_link.c
void link_ask(struct replica_host *host, struct keeper_ticket ticket, const struct keeper_op *ops,
              size_t count);
void link_on_watch(struct fake_keeper *keeper, int64_t session, const char *path);
void link_connect(struct node *node);
// Requests and replies on their way are lost. An outage beyond the timeout ends the session.
void link_cut(struct node *node, uint64_t duration_ms);
// The node's process has ended.
void link_abandon(struct node *node, bool cleanly);

// jobs.c
void job_start(struct replica_host *host, const struct job *job);
void job_push(struct replica_host *host, struct contact peer, const struct part_copy *copy);
void job_notify(struct replica_host *host, struct contact peer, const struct log_notice *notice);

// calls.c. A call to a node that is down, or that goes down, is answered with an error.
struct call *call_send(struct node *node, struct replica_request request,
                       void (*on_answer)(struct sim *, struct call *), void *context);
// Adds `count` new rows, one per partition, and returns the first.
uint32_t call_new_rows(struct sim *sim, size_t count);
struct call *call_insert(struct node *node, uint32_t first_row, size_t count, uint64_t quorum,
                         void (*on_answer)(struct sim *, struct call *), void *context);
// Likewise as ATTACH_PART or REPLACE_RANGE, with all the rows in the entry's partition.
void call_attach(struct node *node, const struct entry *entry, size_t count);
void call_on_answer(struct replica_host *host, struct replica_request *request);
// Runs until the call is answered, and returns its error code.
int call_wait(struct sim *sim, struct call *call);

// changes.c
// Sends a random ALTER, mutation or partition command. Only with `drops` may it drop parts.
void changes_send_one(struct node *node, bool drops);
// Kills the mutations that cannot succeed, and ends the moves. False once there are none.
bool changes_tidy(struct node *node);
const struct sim_mutation *changes_mutation(const struct sim *sim, const char *commands);

// What the mutations make of a row that is logged.
struct fate {
    bool may_be_deleted, is_deleted;
    uint32_t least_updates, most_updates;
};

struct fate changes_fate(const struct sim *sim, uint32_t row);

// checks.c
void check_replacements(const struct node *node);
void checks_on_append(struct fake_keeper *keeper, struct slice data);
void check_no_row_twice(const struct node *node);
void check_durability(const struct sim *sim);
void check_answer(struct sim *sim, const struct call *call);
// Why the running replicas have not converged on the log's state, or NULL.
const char *find_divergence(struct sim *sim);
