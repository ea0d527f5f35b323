// The servers behind a proxy: their HTTP ports, their health, and idle connections to them.
// Thread-safe. Nothing is polled: a server is looked at when a request wants it.
#pragma once
#include "base/net.h"
#include "server/config/config.h"

struct backend;

struct backend_list {
    struct backend **items;
    size_t count, capacity;
};

// The cluster's servers in the order to try them. Without a `session` they take turns, and those
// that have failed lately come last. With one, the server that has it comes first. `cluster` must
// live until `backends_cleanup`.
struct backend_list backends_in_order(const struct cluster *cluster, const char *session,
                                      struct arena *arena);
// Notes that this server has the session.
void backend_pin(struct backend *backend, const char *session);
// "host:tcp_port"
const char *backend_name(const struct backend *backend);
// A connection on which the server has just answered a ping.
MUST_CHECK int backend_connect(struct backend *backend, struct socket **out, struct error *err);
// Keeps a connection that is between requests.
void backend_return(struct backend *backend, struct socket *socket);
// Frees them all, once no request is left.
void backends_cleanup(void);
