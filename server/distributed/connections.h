// Pooled native connections to other servers, and how each has fared lately. Thread-safe.
#pragma once
#include "server/context/query.h"
#include "server/wire/remote.h"

// The address and the login; the timeout is left to the caller.
struct remote_options remote_options_of(const struct cluster *cluster,
                                        const struct cluster_host *host);
// An idle connection, or else a new one, with the timeouts of `settings`.
MUST_CHECK int connection_take(const struct cluster *cluster, const struct cluster_host *host,
                               const struct query_settings *settings, struct remote **out,
                               struct error *err);
// Keeps it if it is idle, and closes it otherwise. Accepts NULL.
void connection_return(const struct cluster *cluster, const struct cluster_host *host,
                       struct remote *remote);
// Fails with ERR_SOCKET_TIMEOUT once a silence has lasted `receive_timeout`. A frozen server is
// found out sooner: if a pooled connection stays mute, its server must greet a new one.
MUST_CHECK int connection_check(const struct cluster *cluster, const struct cluster_host *host,
                                const struct query_settings *settings, struct remote *remote,
                                uint64_t silent_ms, struct error *err);
// Waits until a packet comes, or that check or the query's fails. `query` may be NULL.
MUST_CHECK int connection_await(const struct cluster *cluster, const struct cluster_host *host,
                                const struct query_settings *settings, struct remote *remote,
                                const struct server *server, struct query *query,
                                struct error *err);

// A failure counts against a host for a minute, or until it succeeds.
void host_note(const struct cluster_host *host, bool failed);
uint32_t host_failures(const struct cluster_host *host);
// Whether another replica might succeed where one failed so.
bool is_replica_failure(int code);

struct replica_order {
    const struct cluster_host **items;
    size_t count, capacity;
};
// A shard's replicas in the order to try them, by failures, priority and `load_balancing`.
struct replica_order replicas_in_order(const struct server *server,
                                       const struct cluster_shard *shard,
                                       const struct query_settings *settings, struct arena *arena);
// A packet for a part of `query`, with its origin and its changed settings, but no SQL yet.
MUST_CHECK int packet_for_shards(const struct query *query, struct arena *arena,
                                 struct query_packet *out, struct error *err);
