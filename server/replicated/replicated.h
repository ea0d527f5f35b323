// A ReplicatedMergeTree table. Thread-safe.
#pragma once
#include "server/context/databases.h"
#include "storage/replicator/replicator.h"
#include "storage/table/insert.h"

struct replicated_table {
    struct engine_table base;
    struct committer committer;
    struct schema_follower follower;
    struct relation_methods methods;
    // Immutable.
    struct server *server;
    char *path, *name; // in ZooKeeper, with the macros expanded
    char *schema;      // what all its replicas must agree on, as it was when the table was opened
    uint64_t disk;

    struct mutex mutex;    // LOCK_DDL; guards the rest, and is held while the runner is replaced
    struct runner *runner; // NULL if it cannot replicate; `obstacle` then says why
    struct error obstacle;
    struct runner_switches switches;
    bool closed;
};

// NULL for a table of another engine.
struct replicated_table *replicated_of(struct engine_table *table);
// A reference to its runner, or the reason why it has none.
MUST_CHECK int replicated_runner(struct replicated_table *table, struct runner **out,
                                 struct error *err);
// Sends a request, which ends early if `query`, which may be NULL, is cancelled.
MUST_CHECK int replicated_call(struct replicated_table *table, struct query *query,
                               struct replica_request *request, struct error *err);
struct patience replicated_patience(struct query *query);
// `receive_timeout`, which limits a statement's wait for the queue.
uint64_t replicated_timeout_ms(const struct query *query);
// Tells its replica of new settings or switches.
void replicated_reconfigure(struct replicated_table *table);
// Everything lives in `arena`.
void replicated_status(struct replicated_table *table, struct arena *arena,
                       struct runner_status *out);

// commands.c
// SYSTEM DROP REPLICA, from the tables of this server.
MUST_CHECK int replicated_drop_replica(struct query *query, const struct system_command *command,
                                       struct error *err);

// changes.c
extern const struct table_changer replicated_changer;
// What makes the copies of an ON CLUSTER statement one; zero for any other statement.
struct hash128 replicated_statement_token(const struct query *query);
// Waits until every other replica has done what is in the log.
MUST_CHECK int replicated_await_others(struct engine_table *table, struct query *query,
                                       struct error *err);

// structure.c
// What replicas share of a definition, as the log has it. Free it with `mem_free`.
MUST_CHECK int structure_print(const struct replicated_table *table,
                               const struct create_table *create, char **out, struct error *err);
// Takes up the latest that this replica has recorded.
MUST_CHECK int structure_load(struct replicated_table *table, struct uuid uuid, struct error *err);
MUST_CHECK int structure_follow(struct schema_follower *follower, const char *schema,
                                struct error *err);
void structure_erase(struct uuid table, struct catalog_batch *batch);

// membership.c
// Starts the replica of a table that the server already had. A failure becomes its obstacle.
void membership_resume(struct replicated_table *table);
// Registers a new replica, and waits until it has joined.
MUST_CHECK int membership_join(struct replicated_table *table, const struct table_spec *spec,
                               struct error *err);
// Stops the replica, which stays registered, for the reason given.
void membership_pause(struct replicated_table *table, const char *reason);
// SYSTEM RESTORE REPLICA.
MUST_CHECK int membership_restore(struct replicated_table *table, struct query *query,
                                  struct error *err);
// Unregisters it; the last replica also removes the table from ZooKeeper.
MUST_CHECK int membership_leave(struct replicated_table *table, struct query *query,
                                struct error *err);

// arguments.c
// Fills in the default path and name, and fixes the macros that a RENAME would change.
MUST_CHECK int arguments_prepare(struct query *query, struct create_table *create,
                                 struct error *err);
// Expands them, into `arena`.
MUST_CHECK int arguments_resolve(const struct config *config, const struct create_table *create,
                                 struct uuid uuid, struct arena *arena, const char **path,
                                 const char **name, struct error *err);

// service.c
// Fails with what the configuration lacks.
MUST_CHECK int replication_require(struct replicator **out, struct error *err);
// Identifies this server's copy of a table.
uint64_t replication_disk_of(struct uuid table);
