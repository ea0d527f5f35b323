// The library's completion thread reports what happens to a handle. A supervisor thread replaces
// the handle when its session has expired, and also when it has been without a connection for a
// whole session timeout: the library never notices expiry by itself, and never recovers from a
// ZooKeeper that has lost its data.
#include "keeper-client/keeper.h"

#include <netdb.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/pool.h"
#include "base/vector.h"
#include "keeper-client/wire.h"

enum { REOPEN_DELAY_MS = 1000 };

struct subscriber {
    keeper_event_fn *notify;
    void *context;
};

struct keeper {
    char *address, *identity;
    uint64_t session_timeout_ms, operation_timeout_ms;
    pthread_t supervisor;

    struct mutex mutex; // LOCK_KEEPER; guards the rest
    struct condition changed;
    zhandle_t *handle;
    uint64_t connection; // 0 without one
    uint64_t connections_made;
    int64_t session;        // 0 until the handle has connected
    uint64_t replace_at_ms; // while there is no connection
    bool closing, complained;
    struct keeper_status last; // as the last connection began
    VECTOR(struct subscriber) subscribers;
};

static void publish(struct keeper *keeper, struct keeper_event event) {
    for (size_t i = 0; i < keeper->subscribers.count; i++)
        keeper->subscribers.items[i].notify(keeper->subscribers.items[i].context, &event);
}

static struct keeper_event connected_event(const struct keeper *keeper) {
    return (struct keeper_event){KEEPER_CONNECTED, keeper->connection, keeper->session, NULL};
}

static void end_connection(struct keeper *keeper) {
    if (!keeper->connection) return;
    if (!keeper->closing) log_warning("Lost the connection to ZooKeeper at %s", keeper->address);
    keeper->connection = 0;
    keeper->replace_at_ms = clock_ms() + (uint64_t)zoo_recv_timeout(keeper->handle);
    publish(keeper, (struct keeper_event){.kind = KEEPER_DISCONNECTED});
}

static void note_connection(struct keeper *keeper) {
    struct keeper_status *last = &keeper->last;
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char port[8] = "";
    *last = (struct keeper_status){.connected_s = wall_clock_s(),
                                   .session_timeout_ms = zoo_recv_timeout(keeper->handle)};
    if (zookeeper_get_connected_host(keeper->handle, (struct sockaddr *)&address, &size))
        getnameinfo((struct sockaddr *)&address, size, last->host, sizeof last->host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    last->port = strtoul(port, NULL, 10);
}

static void begin_connection(struct keeper *keeper) {
    log_info("Connected to ZooKeeper at %s", keeper->address);
    keeper->connection = ++keeper->connections_made;
    keeper->session = zoo_client_id(keeper->handle)->client_id;
    keeper->complained = false;
    note_connection(keeper);
    publish(keeper, connected_event(keeper));
}

static void on_event(zhandle_t *handle, int type, int state, const char *path, void *context) {
    struct keeper *keeper = context;
    LOCK(&keeper->mutex);
    if (handle != keeper->handle) return;
    if (type != ZOO_SESSION_EVENT) {
        publish(keeper, (struct keeper_event){.kind = KEEPER_CHANGED, .path = path});
        return;
    }
    end_connection(keeper);
    if (state == ZOO_CONNECTED_STATE) begin_connection(keeper);
    if (state == ZOO_EXPIRED_SESSION_STATE) keeper->replace_at_ms = 0;
    condition_broadcast(&keeper->changed);
}

static void on_library_message(const char *message) { log_debug("%s", message); }

// The handle's first event waits for the mutex, and so finds `keeper->handle` set.
static void open_handle(struct keeper *keeper) {
    zhandle_t *handle = zookeeper_init2(keeper->address, on_event, (int)keeper->session_timeout_ms,
                                        NULL, keeper, 0, on_library_message);
    keeper->handle = handle;
    keeper->replace_at_ms = clock_ms() + (handle ? keeper->session_timeout_ms : REOPEN_DELAY_MS);
    if (!handle) return;
    // Otherwise it resolves names for each request, and stops pinging while that fails.
    zoo_set_servers_resolution_delay(handle, -1);
    if (keeper->identity)
        zoo_add_auth(handle, "digest", keeper->identity, (int)strlen(keeper->identity), NULL, NULL);
}

// Waits until the handle is of no more use, and takes it away.
static zhandle_t *retire_handle(struct keeper *keeper) {
    while (!keeper->closing && (keeper->connection || clock_ms() < keeper->replace_at_ms)) {
        if (keeper->connection)
            condition_wait(&keeper->changed, &keeper->mutex);
        else
            condition_wait_until(&keeper->changed, &keeper->mutex, keeper->replace_at_ms);
    }
    end_connection(keeper);
    if (keeper->session) publish(keeper, (struct keeper_event){.kind = KEEPER_EXPIRED});
    if (!keeper->closing && !keeper->complained)
        log_warning("No session with ZooKeeper at %s; replicated tables are read-only until a new "
                    "one opens",
                    keeper->address);
    keeper->complained = true;
    keeper->session = 0;
    return MOVE(keeper->handle);
}

static bool run_one_session(struct keeper *keeper) {
    zhandle_t *handle = NULL;
    {
        LOCK(&keeper->mutex);
        if (keeper->closing) return false;
        open_handle(keeper);
        handle = retire_handle(keeper);
    }
    if (handle) zookeeper_close(handle);
    return true;
}

static void supervise(void *keeper) {
    while (run_one_session(keeper)) {
    }
}

struct keeper *keeper_open(const struct keeper_options *options) {
    zoo_set_debug_level(ZOO_LOG_LEVEL_ERROR);
    struct keeper *keeper = NEW(keeper);
    keeper->address = mem_printf("%s%s", options->hosts, options->root ? options->root : "");
    keeper->identity = mem_strdup(options->identity);
    keeper->session_timeout_ms = options->session_timeout_ms;
    keeper->operation_timeout_ms = options->operation_timeout_ms;
    keeper->mutex = MUTEX_INIT(LOCK_KEEPER);
    keeper->supervisor = thread_start("keeper", supervise, keeper);
    return keeper;
}

void keeper_close(struct keeper *keeper) {
    {
        LOCK(&keeper->mutex);
        keeper->closing = true;
        condition_broadcast(&keeper->changed);
    }
    pthread_join(keeper->supervisor, NULL);
    VECTOR_FREE(&keeper->subscribers);
    mem_free(keeper->address);
    mem_free(keeper->identity);
    mem_free(keeper);
}

void keeper_subscribe(struct keeper *keeper, keeper_event_fn *notify, void *context) {
    LOCK(&keeper->mutex);
    VECTOR_PUSH(&keeper->subscribers, (struct subscriber){notify, context});
    struct keeper_event event = connected_event(keeper);
    if (keeper->connection) notify(context, &event);
}

void keeper_unsubscribe(struct keeper *keeper, void *context) {
    LOCK(&keeper->mutex);
    for (size_t i = keeper->subscribers.count; i-- > 0;)
        if (keeper->subscribers.items[i].context == context) VECTOR_REMOVE(&keeper->subscribers, i);
}

void keeper_send(struct keeper *keeper, uint64_t connection, const struct keeper_op *ops,
                 size_t count, keeper_reply_fn *done, void *context) {
    struct keeper_reply refusal = {.code = KEEPER_OFFLINE};
    {
        LOCK(&keeper->mutex);
        const struct ACL_vector *acl =
            keeper->identity ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;
        if (connection && connection == keeper->connection)
            refusal.code = wire_send(keeper->handle, acl, ops, count, done, context);
    }
    if (refusal.code != KEEPER_OK) done(context, &refusal);
}

uint64_t keeper_await_connection(struct keeper *keeper) {
    uint64_t deadline_ms = clock_ms() + keeper->operation_timeout_ms;
    LOCK(&keeper->mutex);
    while (!keeper->connection && !keeper->closing &&
           condition_wait_until(&keeper->changed, &keeper->mutex, deadline_ms)) {
    }
    return keeper->connection;
}

struct keeper_status keeper_status(struct keeper *keeper) {
    LOCK(&keeper->mutex);
    struct keeper_status status = keeper->last;
    status.is_connected = keeper->connection;
    status.session = keeper->session;
    return status;
}
