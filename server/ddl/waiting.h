// Which hosts have not finished which entries of the ON CLUSTER queue.
#pragma once
#include "server/context/query.h"
#include "server/ddl/entry.h"

struct ddl_wait {
    const char *node;  // the entry's path
    const char *query; // without passwords
    const char *cluster;
    const char *host; // "host:port"
    uint32_t created_s;
    bool is_connected; // the host has a session with ZooKeeper
};

struct ddl_waits {
    struct ddl_wait *items;
    size_t count, capacity;
};

// Oldest first, in the query's arena. Without a queue there are none.
MUST_CHECK int ddl_waits_read(struct query *query, struct ddl_waits *out, struct error *err);
