// What each host does for the ON CLUSTER queue besides running its entries. Both do what they can,
// and are simply called again after a failure.
#pragma once
#include "server/context/server.h"
#include "server/ddl/entry.h"

struct ddl_limits {
    uint64_t lifetime_s; // task_max_lifetime: an older entry goes, finished or not
    uint64_t entries;    // max_tasks_in_queue: beyond this many, the oldest finished ones go
};

// Shows this host as connected, under each name that a cluster has for it.
void ddl_announce(const struct server *server, const char *queue);
// The newest entry stays, to show a host what it has missed.
void ddl_trim(const struct server *server, const char *queue, struct ddl_limits limits);
