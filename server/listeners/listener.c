// Accepts connections, and moves each between the event loop and the session threads.
#include <event2/event.h>
#include <event2/listener.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/pool.h"
#include "server/listeners/connection.h"
#include "server/system/metrics.h"

enum {
    DEFAULT_MAX_CONNECTIONS = 4096,
    FIRST_REQUEST_TIMEOUT_S = 30,
    LINGER_MS = 20,       // a busy client keeps its thread, which spares two hand-overs a request
    STOP_GRACE_MS = 3000, // for running statements to send their last answer
    ACCEPT_PAUSE_MS = 100,
};

struct tracked {
    struct connection connection;
    const struct protocol *protocol;
    struct event *idle;
    bool busy; // on a session thread
};

static struct {
    struct server *server;
    uint64_t max_connections;
    VECTOR(struct evconnlistener *) sockets;
    struct pool *sessions;
    struct mutex mutex; // guards `open` and each one's `busy`
    struct condition rested;
    VECTOR(struct tracked *) open;
} all = {.mutex = {PTHREAD_MUTEX_INITIALIZER, LOCK_MAILBOX}};

static void close_connection(struct tracked *tracked) {
    {
        LOCK(&all.mutex);
        for (size_t i = 0; i < all.open.count; i++)
            if (all.open.items[i] == tracked) all.open.items[i] = all.open.items[--all.open.count];
        condition_signal(&all.rested);
    }
    event_free(tracked->idle);
    if (tracked->protocol->release) tracked->protocol->release(&tracked->connection);
    socket_destroy(tracked->connection.socket);
    mem_free(tracked);
}

static void set_busy(struct tracked *tracked, bool busy) {
    LOCK(&all.mutex);
    tracked->busy = busy;
    condition_signal(&all.rested);
}

static void watch(struct tracked *tracked) {
    event_add(tracked->idle,
              &(struct timeval){.tv_sec = (time_t)tracked->connection.idle_timeout_s});
}

static void serve(void *argument) {
    struct tracked *tracked = argument;
    struct socket *socket = tracked->connection.socket;
    do {
        if (all.server->stopping || !tracked->protocol->serve(&tracked->connection))
            return close_connection(tracked);
    } while (socket_readable(socket, LINGER_MS));
    input_cleanup(&socket->input); // an idle connection holds no buffers
    output_cleanup(&socket->output);
    set_busy(tracked, false);
    watch(tracked);
}

static void on_idle_over(UNUSED evutil_socket_t fd, short events, void *argument) {
    if (events & EV_TIMEOUT) return close_connection(argument);
    set_busy(argument, true);
    pool_submit(all.sessions, serve, argument);
}

static void on_accept(UNUSED struct evconnlistener *listener, evutil_socket_t fd,
                      UNUSED struct sockaddr *address, UNUSED int size, void *protocol) {
    struct tracked *tracked = NEW(tracked);
    struct connection *connection = &tracked->connection;
    *connection = (struct connection){all.server, socket_adopt(fd),
                                      .idle_timeout_s = FIRST_REQUEST_TIMEOUT_S};
    const char *peer = connection->socket->peer;
    snprintf(connection->address, sizeof connection->address, "%.*s",
             (int)(strrchr(peer, ':') - peer), peer);
    connection->port = strtoul(strrchr(peer, ':') + 1, NULL, 10);
    tracked->protocol = protocol;
    tracked->idle = event_new(all.server->events, fd, EV_READ, on_idle_over, tracked);
    mutex_lock(&all.mutex);
    bool fits = all.open.count < all.max_connections;
    if (fits) VECTOR_PUSH(&all.open, tracked);
    mutex_unlock(&all.mutex);
    struct error err = {.message = "<max_connections> are open"};
    connection->socket->receive_timeout_ms = FIRST_REQUEST_TIMEOUT_S * 1000;
    if (fits && !(tracked->protocol->is_secure && socket_secure(connection->socket, NULL, &err)))
        return watch(tracked);
    log_warning("Refused a connection from %s: %s", peer, err.message);
    close_connection(tracked);
}

static void resume_accepting(UNUSED evutil_socket_t fd, UNUSED short events, void *listener) {
    evconnlistener_enable(listener);
}

// Out of descriptors, most likely. Without a pause the loop would spin.
static void on_accept_error(struct evconnlistener *listener, UNUSED void *protocol) {
    struct error error;
    error_set_errno(&error, ERR_NETWORK_ERROR, "Cannot accept a connection");
    log_warning("%s", error.message);
    evconnlistener_disable(listener);
    event_base_once(all.server->events, -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_usec = ACCEPT_PAUSE_MS * 1000});
}

static int listen_on(const struct protocol *protocol, uint16_t port, struct error *err) {
    const struct config *config = all.server->config;
    bool any = !port;
    for (size_t i = 0; port && i < config->listen_hosts.count; i++) {
        int fd = -1, code = net_listen(config->listen_hosts.items[i], port, &fd, err);
        if (code && !config->listen_try) return code;
        if (code) continue;
        struct evconnlistener *listener =
            evconnlistener_new(all.server->events, on_accept, (void *)protocol,
                               LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
        evconnlistener_set_error_cb(listener, on_accept_error);
        VECTOR_PUSH(&all.sockets, listener);
        log_info("Listening for %s on %s:%u", protocol->name, config->listen_hosts.items[i], port);
        any = true;
    }
    return any ? 0 : error_nonzero(err->code);
}

static void stop_accepting(void) {
    for (size_t i = 0; i < all.sockets.count; i++) evconnlistener_free(all.sockets.items[i]);
    VECTOR_FREE(&all.sockets);
}

int listeners_start(struct server *server, const struct listened_port *ports, size_t count,
                    struct error *err) {
    all.server = server;
    all.max_connections = DEFAULT_MAX_CONNECTIONS;
    TRY(xml_uint(server->config->root, "max_connections", &all.max_connections, err));
    int code = 0;
    for (size_t i = 0; i < count && !code; i++)
        code = listen_on(ports[i].protocol, ports[i].port, err);
    if (code) return stop_accepting(), code;
    all.sessions = pool_create("session", all.max_connections);
    return 0;
}

static bool any_busy(void) {
    for (size_t i = 0; i < all.open.count; i++)
        if (all.open.items[i]->busy) return true;
    return false;
}

// The loop has ended, so no idle connection wakes.
void listeners_stop(UNUSED struct server *server) {
    stop_accepting();
    {
        LOCK(&all.mutex);
        uint64_t deadline_ms = clock_ms() + STOP_GRACE_MS;
        while (any_busy() && condition_wait_until(&all.rested, &all.mutex, deadline_ms)) continue;
        for (size_t i = 0; i < all.open.count; i++)
            socket_interrupt(all.open.items[i]->connection.socket);
    }
    pool_destroy(all.sessions);
    while (all.open.count) close_connection(all.open.items[0]);
    VECTOR_FREE(&all.open);
}

static int start(struct server *server, struct error *err) {
    const struct config *config = server->config;
    uint16_t metrics_port = 0;
    TRY(xml_port(config->root, "prometheus.port", &metrics_port, err));
    const struct listened_port ports[] = {{&http_protocol, config->http_port},
                                          {&native_protocol, config->tcp_port},
                                          {&https_protocol, config->https_port},
                                          {&secure_native_protocol, config->tcp_secure_port},
                                          {&prometheus_protocol, metrics_port}};
    return listeners_start(server, ports, COUNT_OF(ports), err);
}

REGISTER(service, listeners) = {SERVICE_LISTENERS, start, listeners_stop};

static uint64_t count_open(const struct protocol *protocol) {
    uint64_t count = 0;
    LOCK(&all.mutex);
    EACH (tracked, &all.open) count += (*tracked)->protocol->serve == protocol->serve;
    return count;
}

static void measure(struct metrics *metrics) {
    metric_current(metrics, "HTTPConnection", count_open(&http_protocol),
                   "Open connections over HTTP and HTTPS.");
    metric_current(metrics, "TCPConnection", count_open(&native_protocol),
                   "Open native connections, those of other servers too.");
}

REGISTER(metric_source, connections) = {measure};
