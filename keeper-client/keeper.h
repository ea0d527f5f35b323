// A ZooKeeper session that reopens itself. Thread-safe.
//
// Time is cut into numbered *connections*. Each begins with KEEPER_CONNECTED and ends with
// KEEPER_DISCONNECTED. Within one, requests are answered in order. Between two, anything may have
// happened, so a user reads again what it relies on and sets its watches anew.
//
// Callbacks run on threads of the session. They may only copy their argument and post it.
#pragma once
#include "keeper-client/request.h"

struct keeper;

struct keeper_options {
    const char *hosts;    // "host:port,host:port"
    const char *root;     // a node that stands for "/"; or NULL
    const char *identity; // "user:password": new nodes are then closed to others; or NULL
    uint64_t session_timeout_ms, operation_timeout_ms;
};

enum keeper_event_kind {
    KEEPER_CONNECTED,
    KEEPER_DISCONNECTED,
    KEEPER_EXPIRED, // follows DISCONNECTED once the session's ephemeral nodes must be presumed gone
    KEEPER_CHANGED, // a watch has fired
};

struct keeper_event {
    enum keeper_event_kind kind;
    uint64_t connection; // CONNECTED; counted from 1
    int64_t session;     // CONNECTED; what `ephemeral_owner` shows for this session's nodes
    const char *path;    // CHANGED
};

typedef void keeper_event_fn(void *context, const struct keeper_event *event);
typedef void keeper_reply_fn(void *context, const struct keeper_reply *reply);

// Returns at once, and connects in the background for as long as it takes.
struct keeper *keeper_open(const struct keeper_options *options);
// Ends the session, which removes its ephemeral nodes, and answers what is pending.
void keeper_close(struct keeper *keeper);
DEFINE_CLEANUP(keeper, keeper_close)

// A subscriber gets every event, beginning with KEEPER_CONNECTED if there is a connection.
void keeper_subscribe(struct keeper *keeper, keeper_event_fn *notify, void *context);
// No call for `context` is running or follows when this returns.
void keeper_unsubscribe(struct keeper *keeper, void *context);

// Sends one read, or `count` writes as a transaction, unless `connection` has ended. `done` is
// called exactly once, possibly before this returns.
void keeper_send(struct keeper *keeper, uint64_t connection, const struct keeper_op *ops,
                 size_t count, keeper_reply_fn *done, void *context);
// The current connection, after waiting up to the operation timeout for one; or 0.
uint64_t keeper_await_connection(struct keeper *keeper);

struct keeper_status {
    bool is_connected;
    char host[64]; // numeric; of the last connection, or ""
    uint16_t port;
    int64_t session;             // 0 without one
    uint32_t connected_s;        // when the last connection began, by the wall clock
    uint64_t session_timeout_ms; // as ZooKeeper granted it
};
struct keeper_status keeper_status(struct keeper *keeper);
