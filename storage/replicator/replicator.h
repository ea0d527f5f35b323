// Runs the replicas of all of a server's tables: one loop steps their machines and never waits for
// a disk, and bounded pools do their fetches and merges. It also answers on the interserver port.
// Thread-safe.
#pragma once
#include "storage/replication/report.h"
#include "storage/table/table.h"

struct replicator;
// One run of one table's replica, from `runner_open` to `runner_close`. Reference-counted.
struct runner;

struct replicator_options {
    struct storage *storage;
    struct keeper *keeper;
    const char *address;         // "host:port", as other servers reach the listeners
    const char *user, *password; // that servers show each other; both may be empty
    const int *listeners;        // descriptors, which it takes over
    size_t listener_count;
    bool secure; // all servers speak TLS there
};

struct replicator *replicator_start(const struct replicator_options *options);
// Every runner and its table are closed first.
void replicator_stop(struct replicator *replicator);

// What an operator has stopped, beside the table's merges.
struct runner_switches {
    bool fetches_stopped, queue_stopped;
};

// Gives the table a later version of its schema, as the state has it. It runs on the loop, so it
// must not wait for a disk. An implementation embeds this, and outlives `runner_close`.
struct schema_follower {
    int (*follow)(struct schema_follower *follower, const char *schema, struct error *err);
};

struct runner_options {
    struct table *table;
    struct schema_follower *follower;
    const char *path, *name, *schema;
    uint64_t disk;
    struct runner_switches switches;
    bool is_new;      // it has saved nothing yet
    bool is_restored; // after `runner_prepare_restore`
    struct hash128 reset_token;
    uint64_t replaced_disk;
};

// Returns without waiting for ZooKeeper: REQUEST_START does that.
MUST_CHECK int runner_open(struct replicator *replicator, const struct runner_options *options,
                           struct runner **out, struct error *err);
// Gives a table whose log is lost a new generation, unless another replica has. Its runner is
// closed. Staged parts, which no log can name any more, are copied to detached/.
MUST_CHECK int runner_prepare_restore(struct replicator *replicator, struct table *table,
                                      const char *path, struct error *err);
// Stops the replica, and fails its requests from now on. Idempotent.
void runner_close(struct runner *runner);
// Adds the removal of what the closed runners of a table have saved.
void runner_erase_saved(struct uuid table, struct catalog_batch *batch);
struct runner *runner_ref(struct runner *runner);
void runner_unref(struct runner *runner); // accepts NULL
DEFINE_CLEANUP(runner, runner_unref)

// Lets a wait end early: `check` is called now and then, and fails to give up.
struct patience {
    int (*check)(void *context, struct error *err); // or NULL
    void *context;
};

// Submits the request and waits for its answer.
MUST_CHECK int runner_call(struct runner *runner, struct replica_request *request,
                           struct patience patience, struct error *err);
// Makes the parts durable, and then calls with `request`, a REQUEST_INSERT without parts.
MUST_CHECK int runner_insert(struct runner *runner, const struct part_list *parts,
                             struct replica_request *request, struct patience patience,
                             struct error *err);
// Waits until another replica has done what the log asked of it so far.
MUST_CHECK int runner_await_peer(struct runner *runner, struct contact peer, uint64_t timeout_ms,
                                 struct patience patience, struct error *err);
// Takes up the table's settings, whether its merges are stopped, and these switches.
void runner_configure(struct runner *runner, struct runner_switches switches);
// Sets aside an active part that cannot be read, and has it fetched again.
void runner_replace_damaged(struct runner *runner, struct part *part);

// Tells the machine that the TTL wants a part merged. It does not wait.
void runner_note_due(struct runner *runner, const struct part *part);
// Waits until the parts that the machine has asked to set aside so far are gone from the table.
MUST_CHECK int runner_await_detached(struct runner *runner, struct patience patience,
                                     struct error *err);
// In `arena`. Fails if the runner is closed.
MUST_CHECK int runner_mutations(struct runner *runner, struct arena *arena,
                                struct mutation_list *out, struct error *err);

struct fetch_status {
    struct part_name name;
    struct contact source;
    uint64_t elapsed_ms, size, received;
};

struct runner_status {
    struct replica_report replica;
    VECTOR(struct fetch_status) fetches;
};

// Everything lives in `arena`.
void runner_status(struct runner *runner, struct arena *arena, struct runner_status *out);
