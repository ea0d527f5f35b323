// A native connection's state, which native.c (logging in) and native_query.c share.
#pragma once
#include "server/context/query.h"
#include "server/listeners/connection.h"
#include "server/wire/query_packet.h"

struct native {
    struct connection *connection;
    struct channel channel;
    struct session session;
    struct secret_context secret; // if it logged in with one, each query names its own user
    char database[NAME_SIZE];     // from Hello
    bool awaits_addendum;
};

// Serves a query, from behind its packet's number. A failure means that the connection is unusable.
MUST_CHECK int native_serve_query(struct native *native, struct error *err);
