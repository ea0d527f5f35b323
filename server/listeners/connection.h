// A client's connection, and the protocols that serve one. libevent watches it while it is idle;
// a session thread has it while it speaks.
#pragma once
#include "base/net.h"
#include "server/context/server.h"

struct connection {
    struct server *server;
    struct socket *socket;
    char address[64];        // the client's, numeric
    uint16_t port;           // likewise
    uint64_t idle_timeout_s; // then it is closed
    void *state;             // the protocol's own
};

struct protocol {
    const char *name;
    // Serves one request, and returns whether the connection stays open.
    bool (*serve)(struct connection *connection);
    void (*release)(struct connection *connection); // frees `state`; may be NULL
    bool is_secure;
};

extern const struct protocol http_protocol, https_protocol, native_protocol, secure_native_protocol,
    prometheus_protocol;

struct listened_port {
    const struct protocol *protocol;
    uint16_t port; // 0 for none
};

// Serves these ports on each <listen_host>, from the server's loop. Once in a process.
MUST_CHECK int listeners_start(struct server *server, const struct listened_port *ports,
                               size_t count, struct error *err);
// After the loop has ended.
void listeners_stop(struct server *server);
