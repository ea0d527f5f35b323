// One host's way through the ON CLUSTER queue, as a machine that does no I/O of its own, so that
// the simulator runs it too. One thread at a time: report events, then call `follower_settle`.
//
// An entry takes effect exactly once, because the transaction that has its effect also records
// that it has run, and that record goes only together with a position that is past the entry.
#pragma once
#include "server/ddl/entry.h"
#include "server/ddl/scope.h"

struct follower;

enum ddl_task_stage {
    DDL_WAITING,
    DDL_RUNNING,
    DDL_RAN, // `status` is set
    DDL_REPORTING,
    DDL_REPORTED, // or it is not for this host
};

// One entry. The first two fields are immutable; the others are the follower's.
struct ddl_task {
    struct ddl_entry entry;
    const char *node;

    uint64_t number;
    VECTOR(struct ddl_host) own_names; // by which the entry lists this host
    struct ddl_scope scope;
    enum ddl_task_stage stage;
    struct ddl_status status;
    uint64_t started_ms;
    bool shown_active;
    bool is_orphan; // its queue has been lost
    struct arena arena;
};

struct ddl_position {
    uint64_t queue; // when its node was made, which tells it from one that was lost; 0 at first
    uint64_t next;  // every entry before it is done with
    // A new disk skips the entries that were there before it: they would replay old DROPs.
    uint64_t born_ms, skip_below;
};

struct ddl_ticket {
    uint64_t round, number;
    unsigned purpose;
};

// No call may call the follower back.
struct follower_host {
    // Requests go out in order, and each gets a `follower_on_reply`.
    void (*ask_keeper)(struct follower_host *host, struct ddl_ticket ticket,
                       const struct keeper_op *op);
    void (*create_queue)(struct follower_host *host);
    bool (*is_own_name)(struct follower_host *host, struct ddl_host name);
    // Looks for the record that the entry with this id has run.
    int (*find_record)(struct follower_host *host, const char *id, bool *found,
                       struct ddl_status *status, struct error *err);
    // Runs the statement and records that durably. `follower_on_ran` follows.
    void (*run)(struct follower_host *host, struct ddl_task *task);
    // Saves the position and removes a record, unless `id` is NULL: together, and in order.
    void (*advance)(struct follower_host *host, const struct ddl_position *position,
                    const char *id);
    // That many entries were trimmed or unreadable, and may have been for this host.
    void (*missed)(struct follower_host *host, uint64_t count);
};

// It borrows `queue`, the path.
struct follower *follower_create(struct follower_host *host, const char *queue,
                                 struct ddl_position position);
// No task is running any more.
void follower_destroy(struct follower *follower);
void follower_on_event(struct follower *follower, const struct keeper_event *event);
void follower_on_reply(struct follower *follower, struct ddl_ticket ticket,
                       const struct keeper_reply *reply);
// Takes over `status`; NULL means that the statement was interrupted, and is to run again.
void follower_on_ran(struct ddl_task *task, const struct ddl_status *status);
// Returns when to call it again if nothing happens, or UINT64_MAX.
uint64_t follower_settle(struct follower *follower, uint64_t now_ms);
