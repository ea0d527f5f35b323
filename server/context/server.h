// What all statements of a server share, and how its modules start and stop. There is one server
// in a process, so a module keeps its own state in its own file.
#pragma once
#include <stdatomic.h>

#include "base/registry.h"
#include "server/config/config.h"

struct event_base;
struct keeper;
struct query;
struct storage;
struct table_change;

// Immutable while services run, but for `stopping`.
struct server {
    const struct config *_Atomic config; // a reload replaces it, and keeps the former ones alive
    struct storage *storage;
    struct keeper *keeper;     // NULL without <zookeeper>
    struct event_base *events; // libevent's loop, thread-safe; it runs once all have started
    uint64_t started_ms;
    atomic_bool stopping; // set before the first service stops
};

// Services start in this order and stop in the reverse.
enum service_phase {
    SERVICE_ENGINES, // what tables need before they open: replication's loop, Distributed's senders
    SERVICE_TABLES,  // databases and tables
    SERVICE_LOGS,    // the system logs
    SERVICE_WORKERS, // what runs statements by itself: the DDL queue
    SERVICE_LISTENERS,
    SERVICE_PHASE_COUNT,
};

enum query_event { QUERY_STARTED, QUERY_FINISHED, QUERY_FAILED };

// REGISTER(service, name) = {...}. Every member may be NULL.
struct service {
    enum service_phase phase;
    int (*start)(struct server *server, struct error *err);
    void (*stop)(struct server *server); // only after a `start` that succeeded
    // Appends its rows of system.warnings, as they are now.
    void (*warn)(struct server *server, struct arena *arena, struct name_list *out);
    // Runs on the statement's thread. `failure` is NULL except with QUERY_FAILED.
    void (*observe)(const struct query *query, enum query_event event, const struct error *failure);
    // Tells of tables that are loaded, created, redefined or removed, under LOCK_DATABASES.
    void (*tables_changed)(const struct table_change *changes, size_t count);
};
DECLARE_REGISTRY(service);

// Reads the configuration's files again, and takes up what needs no restart. After a failure
// nothing has changed.
MUST_CHECK int server_reload(struct server *server, struct error *err);
// Locks the data folder, opens the storage and the ZooKeeper session, and starts every service.
MUST_CHECK int server_start(const struct config *config, struct event_base *events,
                            struct server **out, struct error *err);
void server_stop(struct server *server);
DEFINE_CLEANUP(server, server_stop)
// The session that a <zookeeper> element describes.
MUST_CHECK int keeper_open_configured(const struct xml *section, struct keeper **out,
                                      struct error *err);
