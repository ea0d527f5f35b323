// The clusters of <remote_servers>. They live in an arena, and are immutable once read.
#pragma once
#include "server/config/xml.h"

struct cluster_host {
    const char *host;
    uint16_t port; // its tcp_port
    const char *user, *password;
    const char *default_database; // or ""
    int64_t priority;             // the lowest is tried first
    bool secure;                  // `port` is its tcp_port_secure
    bool on_this_machine;
    bool is_local; // it is this server
};

struct cluster_shard {
    uint32_t number; // from 1
    uint64_t weight;
    bool internal_replication;
    VECTOR(struct cluster_host) replicas; // at least one
};

struct cluster {
    const char *name;
    const char *secret;                  // or ""
    VECTOR(struct cluster_shard) shards; // at least one
    bool has_callers_login;              // remote() was given a user
};

struct cluster_list {
    struct cluster *items;
    size_t count, capacity;
};

// This server's; 0 for none.
struct native_ports {
    uint16_t plain, secure;
};
enum { USUAL_SECURE_PORT = 9440 };

// `remote_servers` may be NULL.
MUST_CHECK int clusters_read(const struct xml *remote_servers, struct native_ports own,
                             struct arena *arena, struct cluster_list *out, struct error *err);
// Works out `on_this_machine` and `is_local`.
void cluster_host_locate(struct cluster_host *host, struct native_ports own);
bool cluster_has_this_server(const struct cluster *cluster);

// Whether its hosts run a query under a login that is not that of the user who asks.
static inline bool cluster_lends_login(const struct cluster *cluster) {
    return !*cluster->secret && !cluster->has_callers_login;
}
