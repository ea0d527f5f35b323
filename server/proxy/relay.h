// Passes one HTTP request to a server, and its response back, each as it comes.
#pragma once
#include "server/listeners/connection.h"
#include "server/proxy/backends.h"
#include "server/wire/http_request.h"

struct relay {
    struct connection *client;
    struct http_request *request;
    const char *database; // in place of the request's, or NULL for none
    const char *query_id; // the request's, or one that the proxy has made up
    const char *own_name; // for the header X-Ramet-Proxy

    // What has happened.
    bool has_answered; // the client has been sent something
    bool keeps_alive;  // both connections can take another request
};

// What the request's body has read ahead stays there, so a body that it holds whole can be relayed
// again. `server` is a connection to `backend`.
MUST_CHECK int relay_run(struct relay *relay, struct backend *backend, struct socket *server,
                         struct error *err);
