// What the files of this folder share:
//     replicator.c  the loop's routing of ZooKeeper events     runner.c  a table's machine
//     host.c        what a machine does to its table           jobs.c    fetches, supplies, merges
//     dialer.c      connections to other servers               pusher.c  pushes and notices
//     damage.c      replacing a damaged part
//     listener.c    connections from other servers             serve.c   their requests
// A field belongs to the loop's thread unless it says otherwise.
#pragma once
#include "base/map.h"
#include "storage/replicator/loop.h"
#include "storage/replicator/message.h"
#include "storage/replicator/replicator.h"

enum { TRANSFER_TIMEOUT_MS = 30000 }; // of silence

struct caller;
struct channel;
struct running_job;

struct idle_socket {
    char *address;
    struct socket *socket;
};

struct replicator {
    // Immutable.
    struct storage *storage;
    struct keeper *keeper;
    char *address;
    struct hash128 credentials;
    bool secure;
    struct loop *loop;
    struct pool *small_fetches, *large_fetches, *small_merges, *sends, *serving;

    struct keeper_event connected; // the latest KEEPER_CONNECTED; its connection is 0 once ended
    struct map by_path;            // the first of the runners that have a path
    struct map by_incarnation;
    VECTOR(struct evconnlistener *) listeners;
    VECTOR(struct caller *) callers;
    VECTOR(struct channel *) channels;
    struct event *flush_pushes;
    bool stopping;

    struct mutex mutex; // LOCK_LEAF; guards the rest
    VECTOR(struct idle_socket) idle;
    size_t busy; // what is out on other threads, and will come back to the loop
    struct condition became_idle;
};

struct runner {
    struct replica_host host;
    // Immutable.
    struct replicator *replicator;
    struct table *table;
    struct schema_follower *follower;
    char *path, *name;
    uint64_t incarnation;

    atomic_size_t refs;
    atomic_size_t detaching, failed_detachments; // parts on their way to detached/
    struct throttle fetch_limit, send_limit;     // thread-safe

    struct replica *replica; // NULL once closed
    struct runner *next_with_path;
    struct event *settle, *timer;
    bool is_settled;
    uint64_t wake_ms;
    VECTOR(struct running_job *) jobs;
};

// What a `part_copy` stands for.
struct held_part {
    struct part *part;
    char *source; // the replica that it came from, or NULL if it was made here
    uint64_t duration_ms;
};

// replicator.c
void replicator_add(struct replicator *replicator, struct runner *runner);
void replicator_remove(struct replicator *replicator, struct runner *runner);
struct runner *replicator_find(const struct replicator *replicator, uint64_t incarnation);
// Bracket work that leaves the loop and posts to it later, so that the loop outlives it.
void replicator_work_began(struct replicator *replicator);
void replicator_work_ended(struct replicator *replicator);

// runner.c
// Steps the machine of an open runner; it settles before the loop sleeps.
void runner_step(struct runner *runner, struct replica_event event);
// Hands over parts that another replica has sent, or releases them if the runner is closed.
void runner_deliver(struct runner *runner, struct delivery delivery);
void runner_on_answer(struct replica_host *host, struct replica_request *request);

// host.c
void host_init(struct replica_host *host);
// Takes over the reference to the part. Any thread.
struct part_copy host_hold(struct part *part, const char *source, uint64_t duration_ms);
void host_release(const struct part_copy *copy);
MUST_CHECK int host_load_saved(const struct replicator *replicator, const struct table *table,
                               enum saved_kind kind, struct buffer *out, struct error *err);
static inline struct part_facts host_facts(const struct part *part) {
    return (struct part_facts){part->digest, part->rows, part->size};
}
static inline struct part *host_part(const struct part_copy *copy) {
    return ((const struct held_part *)copy->handle)->part;
}
static inline struct runner *runner_of(struct replica_host *host) {
    return CONTAINER_OF(host, struct runner, host);
}

// jobs.c
void jobs_start(struct replica_host *host, const struct job *job);
void jobs_cancel(struct replica_host *host, uint64_t id);
void jobs_list_fetches(const struct runner *runner, struct arena *arena, struct runner_status *out);

// dialer.c; any thread but the loop's.
// A connection that has said HELLO: an idle one, or a new one.
MUST_CHECK int dialer_take(struct replicator *replicator, const char *address, struct socket **out,
                           struct error *err);
// Keeps a connection whose exchange is complete for the next caller.
void dialer_return(struct replicator *replicator, const char *address, struct socket *socket);
void dialer_close_all(struct replicator *replicator);

// pusher.c
void pusher_start(struct replicator *replicator);
void pusher_push(struct replica_host *host, struct contact peer, const struct part_copy *copy);
void pusher_notify(struct replica_host *host, struct contact peer, const struct log_notice *notice);
void pusher_stop(struct replicator *replicator);

// listener.c
void listener_start(struct replicator *replicator, int fd);
// Stops accepting, and breaks off what is being served.
void listener_stop(struct replicator *replicator);

// serve.c
// The part in a PUSH; it touches no disk.
MUST_CHECK int serve_push(struct runner *runner, const struct message *push, struct error *err);
void serve_notice(struct runner *runner, const struct message *message);
// Any other request, on a thread of the serving pool. A failure ends the connection.
MUST_CHECK int serve_request(struct runner *runner, struct socket *socket,
                             const struct message *request, struct error *err);
