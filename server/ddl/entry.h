// The ON CLUSTER queue in ZooKeeper:
//     <path>/query-NNNNNNNNNN                       a statement, and the hosts that are to run it
//     <path>/query-NNNNNNNNNN/finished-<host:port>  its status there; failed-<host:port> for an
//     error <path>/query-NNNNNNNNNN/active-<host:port>    ephemeral: it has been running there for
//     a while <path>-hosts/<host:port>                      ephemeral: the host is connected
#pragma once
#include "base/file.h"
#include "keeper-client/blocking.h"
#include "server/config/config.h"

#define DDL_ENTRY_PREFIX "query-"
#define DDL_FINISHED_PREFIX "finished-"
#define DDL_FAILED_PREFIX "failed-"
#define DDL_ACTIVE_PREFIX "active-"
#define DDL_HOSTS_SUFFIX "-hosts"

struct ddl_host {
    char *name;
    uint64_t port;
};

struct ddl_setting {
    char *name, *value;
};

struct ddl_entry {
    char *id; // a random UUID; behind it may stand ";traceparent;initial query's id"
    char *cluster, *query, *database;
    struct ddl_host initiator;
    VECTOR(struct ddl_host) hosts;
    VECTOR(struct ddl_setting) settings; // those that the initiator had changed
};

// Frees the texts of a decoded entry.
void ddl_entry_cleanup(struct ddl_entry *entry);
void ddl_entry_encode(const struct ddl_entry *entry, struct buffer *out);
MUST_CHECK int ddl_entry_decode(struct slice bytes, struct ddl_entry *out, struct error *err);

struct ddl_status {
    uint64_t code; // 0 for success
    char *message;
    uint64_t duration_ms;
};

void ddl_status_cleanup(struct ddl_status *status);
void ddl_status_encode(const struct ddl_status *status, struct buffer *out);
// A status that cannot be read becomes a failure that says so.
struct ddl_status ddl_status_decode(struct slice bytes);

// The queue's path, in `arena`. Fails unless the configuration has <distributed_ddl>.
MUST_CHECK int ddl_queue_path(const struct config *config, struct arena *arena, const char **out,
                              struct error *err);
// "<prefix><host>:<port>", in `arena`.
const char *ddl_host_node(struct arena *arena, const char *prefix, struct ddl_host host);
// The child with a host's status in the listing of an entry, in `arena`; or NULL.
const char *ddl_status_node(struct arena *arena, const struct keeper_reply *listing,
                            struct ddl_host host);
bool ddl_entry_number(const char *name, uint64_t *number);
