// TCP sockets, plain or with TLS, that block the calling thread, up to a timeout.
#pragma once
#include "base/io.h"

struct ssl_st;

// One thread at a time, but for `socket_interrupt`.
struct socket {
    struct input input;
    struct output output;
    int fd;                                       // non-blocking, with TCP_NODELAY
    struct ssl_st *tls;                           // or NULL
    uint64_t receive_timeout_ms, send_timeout_ms; // of silence; then ERR_SOCKET_TIMEOUT
    char peer[128];                               // "host:port", for messages
};

// Fails with ERR_NETWORK_ERROR, ERR_DNS_ERROR or ERR_SOCKET_TIMEOUT.
MUST_CHECK int socket_connect(const char *host, uint16_t port, uint64_t timeout_ms,
                              struct socket **out, struct error *err);
// Takes over an accepted descriptor.
struct socket *socket_adopt(int fd);
// Puts TLS on a socket that has carried nothing yet. A client names the `host` whose certificate it
// expects, and a server passes NULL. The handshake is a part of the first read or write.
MUST_CHECK int socket_secure(struct socket *socket, const char *host, struct error *err);
void socket_destroy(struct socket *socket);
DEFINE_CLEANUP(socket, socket_destroy)
// Whether a read would not block, after waiting up to `timeout_ms`. True when the peer has closed.
bool socket_readable(struct socket *socket, uint64_t timeout_ms);
// Flushes, then sends bytes without copying them.
MUST_CHECK int socket_send(struct socket *socket, struct slice bytes, struct error *err);
MUST_CHECK int socket_send_file(struct socket *socket, int fd, uint64_t offset, uint64_t size,
                                struct error *err);
// Makes every current and later call fail. Any thread may call it.
void socket_interrupt(struct socket *socket);

// A non-blocking listening descriptor.
MUST_CHECK int net_listen(const char *host, uint16_t port, int *fd, struct error *err);
// Whether `host` resolves to an address of this machine.
bool net_is_local(const char *host);

// Whether every address of `host` is one that only this machine can reach.
bool net_is_loopback(const char *host);

struct address_text {
    char text[64];
};
// The first numeric address of `host`, or "" if it has none.
struct address_text net_address_of(const char *host);
