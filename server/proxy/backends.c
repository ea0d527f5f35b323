#include "server/proxy/backends.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/map.h"
#include "base/mutex.h"
#include "server/distributed/connections.h"

enum {
    CONNECT_TIMEOUT_MS = 1000,
    ANSWER_TIMEOUT_MS = 3000,
    REST_FACTOR = 20, // a failed server is tried last for this many times as long as it cost
    MIN_REST_MS = 200,
    MAX_REST_MS = 10000,
    MAX_IDLE = 64,
    MAX_PING_BYTES = 16384,
    MAX_PINS = 100000,
    PIN_MS = 3600000, // the longest that a server keeps a session
};

struct backend {
    const struct cluster *_Atomic cluster; // these two follow the configuration
    const struct cluster_host *_Atomic host;
    char *name;
    _Atomic uint16_t http_port;        // 0 until it is learnt
    _Atomic uint64_t resting_until_ms; // 0 while it is healthy
    VECTOR(struct socket *) idle;      // guarded by `mutex`
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map backends; // by cluster and address, so that they outlast a reload
// Each session's backend, by a hash of the session and the cluster. Its name alone would send it
// elsewhere once a server returns or is added. `pins` becomes `older_pins` when it is full or old.
static struct map pins, older_pins;
static uint64_t pins_since_ms;

static struct backend *backend_of(const struct cluster *cluster, const struct cluster_host *host) {
    AUTO_FREE char *key =
        mem_printf("%s %s %u %d", cluster->name, host->host, host->port, host->secure);
    LOCK(&mutex);
    struct backend *backend = map_get(&backends, slice_of(key));
    if (!backend) {
        map_put(&backends, slice_of(key), backend = NEW(backend));
        backend->name = mem_printf("%s:%u", host->host, host->port);
    }
    backend->cluster = cluster;
    backend->host = host;
    return backend;
}

const char *backend_name(const struct backend *backend) { return backend->name; }

static uint64_t hash_session(const char *session, const char *name) {
    const uint64_t both[] = {hash_bytes(session, strlen(session)), hash_bytes(name, strlen(name))};
    return hash_bytes(both, sizeof both);
}

static struct backend *pinned(const struct cluster *cluster, const char *session) {
    uint64_t key = hash_session(session, cluster->name);
    LOCK(&mutex);
    struct backend *backend = map_get(&pins, SLICE(&key, sizeof key));
    return backend ? backend : map_get(&older_pins, SLICE(&key, sizeof key));
}

void backend_pin(struct backend *backend, const char *session) {
    uint64_t key = hash_session(session, backend->cluster->name);
    LOCK(&mutex);
    if (pins.count == MAX_PINS || clock_ms() >= pins_since_ms + PIN_MS) {
        map_cleanup(&older_pins);
        older_pins = pins;
        pins = (struct map){0};
        pins_since_ms = clock_ms();
    }
    map_put(&pins, SLICE(&key, sizeof key), backend);
}

struct candidate {
    struct backend *backend;
    uint64_t rank, tie_break; // the lowest first
};

static int compare_candidates(const void *a, const void *b) {
    const struct candidate *left = a, *right = b;
    return left->rank != right->rank ? COMPARE(left->rank, right->rank)
                                     : COMPARE(left->tie_break, right->tie_break);
}

struct backend_list backends_in_order(const struct cluster *cluster, const char *session,
                                      struct arena *arena) {
    static _Atomic uint64_t turns[64]; // by cluster
    VECTOR(struct candidate) all = {0};
    EACH (shard, &cluster->shards)
        EACH (host, &shard->replicas) ARENA_PUSH(arena, &all, {backend_of(cluster, host)});
    const struct backend *home = session ? pinned(cluster, session) : NULL;
    uint64_t turn = turns[hash_mix((uintptr_t)cluster) % COUNT_OF(turns)]++, now_ms = clock_ms();
    for (size_t i = 0; i < all.count; i++) {
        struct candidate *each = &all.items[i];
        each->rank = session ? each->backend != home : now_ms < each->backend->resting_until_ms;
        // Scattered, so that the turns of a server that is down are shared evenly too.
        each->tie_break = session                 ? hash_session(session, each->backend->name)
                          : i == turn % all.count ? 0
                                                  : hash_mix(hash_mix(turn) + i) | 1;
    }
    if (all.count) qsort(all.items, all.count, sizeof *all.items, compare_candidates);
    struct backend_list order = {0};
    EACH (each, &all) ARENA_PUSH(arena, &order, each->backend);
    return order;
}

static int learn_port(const struct backend *backend, uint16_t *port, struct error *err) {
    const struct cluster_host *host = backend->host;
    struct remote_options options = remote_options_of(backend->cluster, host);
    options.database = "";
    options.connect_timeout_ms = CONNECT_TIMEOUT_MS;
    struct query_packet packet = {.client_name = "ramet proxy",
                                  .stage = 2, // to the end
                                  .sql =
                                      slice_of(host->secure ? "SELECT getServerPort('https_port')"
                                                            : "SELECT getServerPort('http_port')")};
    AUTO(remote) *remote = NULL;
    *port = 0;
    TRY(remote_connect(&options, &remote, err));
    remote->channel.socket->receive_timeout_ms = ANSWER_TIMEOUT_MS;
    TRY(remote_write_query(remote, &packet, NULL, err));
    TRY(remote_flush(remote, err));
    while (!remote->is_idle) {
        AUTO(reply) reply = {0};
        TRY(remote_receive(remote, &reply, err));
        const struct block *block = reply.data.block;
        if (block && block->rows && block->count && block->columns[0]->type == type_of(TYPE_UINT16))
            *port = column_get_uint(block->columns[0], 0);
    }
    return *port ? 0 : FAIL(err, ERR_NETWORK_ERROR, "It has told no HTTP port");
}

// The kernel accepts connections even for a frozen server, and keeps quiet about one that has just
// been closed. After an answer, a request is not sent into either.
static int ping(struct socket *socket, struct error *err) {
    static const char END[] = "\r\n\r\nOk.\n";
    struct input *in = &socket->input;
    socket->receive_timeout_ms = socket->send_timeout_ms = ANSWER_TIMEOUT_MS;
    TRY(socket_send(socket, slice_of("GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\n"), err));
    for (size_t size = 0; !size || !memmem(in->at, size, END, strlen(END));
         size = input_available(in)) {
        TRY(input_want(in, size + 1, err));
        if (input_available(in) == size || size > MAX_PING_BYTES)
            return FAIL(err, ERR_NETWORK_ERROR, "%s does not answer /ping", socket->peer);
    }
    in->at = in->end;
    return 0;
}

static struct socket *take_idle(struct backend *backend) {
    LOCK(&mutex);
    return backend->idle.count ? backend->idle.items[--backend->idle.count] : NULL;
}

static int dial(const struct backend *backend, uint16_t port, struct socket **out,
                struct error *err) {
    AUTO(socket) *socket = NULL;
    TRY(socket_connect(backend->host->host, port, CONNECT_TIMEOUT_MS, &socket, err));
    if (backend->host->secure) TRY(socket_secure(socket, backend->host->host, err));
    TRY(ping(socket, err));
    *out = MOVE(socket);
    return 0;
}

// A server that has broken a connection may have restarted, on another port.
static int reach(struct backend *backend, struct socket **out, struct error *err) {
    for (struct socket *idle; (idle = take_idle(backend));) {
        int code = ping(idle, err);
        if (!code) return *out = idle, 0;
        socket_destroy(idle);
        backend->http_port = 0;
        if (code == ERR_SOCKET_TIMEOUT) return code;
    }
    uint16_t port = backend->http_port;
    if (port) {
        int code = dial(backend, port, out, err);
        if (code) backend->http_port = 0;
        if (!code || code == ERR_SOCKET_TIMEOUT) return code;
    }
    TRY(learn_port(backend, &port, err));
    backend->http_port = port;
    return dial(backend, port, out, err);
}

int backend_connect(struct backend *backend, struct socket **out, struct error *err) {
    uint64_t started_ms = clock_ms();
    int code = reach(backend, out, err);
    uint64_t rest_ms = MAX((clock_ms() - started_ms) * REST_FACTOR, (uint64_t)MIN_REST_MS);
    uint64_t until_ms = code ? clock_ms() + MIN(rest_ms, (uint64_t)MAX_REST_MS) : 0;
    bool was_down = atomic_exchange(&backend->resting_until_ms, until_ms) != 0;
    if (code && !was_down) log_warning("%s is down: %s", backend->name, err->message);
    if (!code && was_down) log_info("%s is up again", backend->name);
    return code;
}

void backend_return(struct backend *backend, struct socket *socket) {
    input_cleanup(&socket->input);
    output_cleanup(&socket->output);
    {
        LOCK(&mutex);
        if (backend->idle.count < MAX_IDLE) VECTOR_PUSH(&backend->idle, MOVE(socket));
    }
    if (socket) socket_destroy(socket);
}

void backends_cleanup(void) {
    MAP_EACH (entry, &backends) {
        struct backend *backend = entry->value;
        EACH (socket, &backend->idle) socket_destroy(*socket);
        VECTOR_FREE(&backend->idle);
        mem_free(backend->name);
        mem_free(backend);
    }
    map_cleanup(&backends);
    map_cleanup(&older_pins);
    map_cleanup(&pins);
}
