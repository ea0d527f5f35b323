// ZooKeeper as a data structure: nodes, transactions, sequential names, sessions and watches.
#pragma once
#include "base/arena.h"
#include "base/map.h"
#include "keeper-client/request.h"

struct fake_keeper;

struct fake_keeper_hooks {
    void (*watch_fired)(struct fake_keeper *keeper, int64_t session, const char *path);
    // A sequential node was created.
    void (*appended)(struct fake_keeper *keeper, struct slice data);
};

struct fake_watch {
    int64_t session;
    char *path;
    bool of_children;
};

// Zeroed but for its hooks, it has only the root.
struct fake_keeper {
    struct fake_keeper_hooks hooks;
    struct map nodes; // by path
    VECTOR(struct fake_watch) watches;
    int64_t zxid;
    uint64_t requests, writes;
};

void fake_keeper_cleanup(struct fake_keeper *keeper);
struct keeper_reply *fake_keeper_run(struct fake_keeper *keeper, int64_t session,
                                     const struct keeper_op *ops, size_t count);
// Removes the session's watches and ephemeral nodes.
void fake_keeper_expire(struct fake_keeper *keeper, int64_t session);
