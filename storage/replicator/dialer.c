#include "storage/replicator/internal.h"

enum { CONNECT_TIMEOUT_MS = 2000, HELLO_TIMEOUT_MS = 5000, MAX_IDLE_SOCKETS = 128 };

static struct socket *take_idle(struct replicator *replicator, const char *address) {
    LOCK(&replicator->mutex);
    for (size_t i = replicator->idle.count; i-- > 0;) {
        struct idle_socket idle = replicator->idle.items[i];
        if (!text_equal(idle.address, address)) continue;
        VECTOR_REMOVE(&replicator->idle, i);
        mem_free(idle.address);
        return idle.socket;
    }
    return NULL;
}

static int connect_to(struct replicator *replicator, const char *address, struct socket **out,
                      struct error *err) {
    const char *colon = strrchr(address, ':');
    uint64_t port = 0;
    if (!colon || !slice_to_u64(slice_of(colon + 1), &port) || port > UINT16_MAX)
        return FAIL(err, ERR_NETWORK_ERROR, "A replica's address, %s, has no port", address);
    AUTO_FREE char *host = mem_strndup(address, colon - address);
    AUTO(socket) *socket = NULL;
    TRY(socket_connect(host, port, CONNECT_TIMEOUT_MS, &socket, err));
    if (replicator->secure) TRY(socket_secure(socket, host, err));
    socket->receive_timeout_ms = HELLO_TIMEOUT_MS;
    struct message message = {MESSAGE_HELLO, .digest = replicator->credentials};
    TRY(message_send(socket, &message, err));
    TRY(message_expect(socket, MESSAGE_DONE, &message, NULL, err));
    socket->receive_timeout_ms = socket->send_timeout_ms = TRANSFER_TIMEOUT_MS;
    *out = MOVE(socket);
    return 0;
}

int dialer_take(struct replicator *replicator, const char *address, struct socket **out,
                struct error *err) {
    // An idle connection has nothing to read, unless the other side has closed it.
    while ((*out = take_idle(replicator, address)) && socket_readable(*out, 0))
        socket_destroy(*out);
    return *out ? 0 : connect_to(replicator, address, out, err);
}

static void close_oldest(struct replicator *replicator) {
    mem_free(replicator->idle.items[0].address);
    socket_destroy(replicator->idle.items[0].socket);
    VECTOR_REMOVE(&replicator->idle, 0);
}

void dialer_return(struct replicator *replicator, const char *address, struct socket *socket) {
    LOCK(&replicator->mutex);
    if (replicator->idle.count == MAX_IDLE_SOCKETS) close_oldest(replicator);
    VECTOR_PUSH(&replicator->idle, (struct idle_socket){mem_strdup(address), socket});
}

void dialer_close_all(struct replicator *replicator) {
    while (replicator->idle.count) close_oldest(replicator);
    VECTOR_FREE(&replicator->idle);
}
