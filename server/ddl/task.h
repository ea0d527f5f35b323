// One entry of the ON CLUSTER queue, on one host. It takes effect exactly once, because the
// catalog transaction that has its effect also records that it has run.
#pragma once
#include "server/context/server.h"
#include "server/ddl/entry.h"
#include "server/ddl/scope.h"
#include "storage/catalog/catalog.h"

enum ddl_task_stage {
    DDL_WAITING,
    DDL_RUNNING,
    DDL_RAN,      // `status` is set, but ZooKeeper may not have it
    DDL_REPORTED, // or it is not for this host
};

struct ddl_task {
    // Immutable.
    struct server *server;
    uint64_t number;
    const char *node;
    struct ddl_entry entry;
    VECTOR(struct ddl_host) own_names; // by which the entry lists this host
    struct ddl_scope scope;
    struct arena arena;

    // The pool's while it is running, and otherwise the worker's.
    struct ddl_status status;

    // The worker's.
    enum ddl_task_stage stage;
    uint64_t started_ms;
    bool shown_active;
};

// Reads the entry, and what the catalog knows of it. One that cannot be read is for nobody.
MUST_CHECK int ddl_task_create(struct server *server, const char *node, uint64_t number,
                               struct slice bytes, struct ddl_task **out, struct error *err);
void ddl_task_destroy(struct ddl_task *task);
DEFINE_CLEANUP(ddl_task, ddl_task_destroy)
// Runs the statement and reports it. Returns the stage that follows, which is DDL_WAITING if it
// was interrupted by a shutdown or by a lost connection to ZooKeeper.
enum ddl_task_stage ddl_task_run(struct ddl_task *task);
// Tells ZooKeeper its status; false if that has to be tried again.
bool ddl_task_report(const struct ddl_task *task);
// Creates or removes the nodes that show it as running.
void ddl_task_show_active(const struct ddl_task *task, bool active);
// Adds the removal of its record, once the host has moved past it.
void ddl_task_forget(const struct ddl_task *task, struct catalog_batch *batch);
