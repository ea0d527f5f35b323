#include "base/net.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/tls.h"

enum { DEFAULT_TIMEOUT_MS = 300000, ENCRYPTED_PIECE_BYTES = 256 << 10 };

DEFINE_CLEANUP(addrinfo, freeaddrinfo)

static int resolve(const char *host, uint16_t port, struct addrinfo **out, struct error *err) {
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, service, &hints, out);
    if (status == 0) return 0;
    return FAIL(err, ERR_DNS_ERROR, "Cannot resolve the host %s: %s", host, gai_strerror(status));
}

static int open_socket(const struct addrinfo *address) {
    return socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool wait_for(int fd, short events, uint64_t timeout_ms) {
    struct pollfd entry = {.fd = fd, .events = events};
    return TEMP_FAILURE_RETRY(poll(&entry, 1, (int)MIN(timeout_ms, (uint64_t)INT32_MAX))) != 0;
}

// After a call has failed: waits if it only would have blocked.
static int wait_to_retry(struct socket *socket, bool reading, struct error *err) {
    const char *action = reading ? "reading from" : "writing to";
    if (errno != EAGAIN && errno != EINTR)
        return FAIL_ERRNO(err, ERR_NETWORK_ERROR, "Failed while %s %s", action, socket->peer);
    uint64_t timeout_ms = reading ? socket->receive_timeout_ms : socket->send_timeout_ms;
    if (wait_for(socket->fd, reading ? POLLIN : POLLOUT, timeout_ms)) return 0;
    return FAIL(err, ERR_SOCKET_TIMEOUT, "Timeout exceeded while %s %s (%zu ms)", action,
                socket->peer, (size_t)timeout_ms);
}

static int receive(struct input *input, char *out, size_t capacity, size_t *size,
                   struct error *err) {
    struct socket *socket = CONTAINER_OF(input, struct socket, input);
    ssize_t got;
    while ((got = recv(socket->fd, out, capacity, 0)) < 0) TRY(wait_to_retry(socket, true, err));
    *size = got;
    return 0;
}

static int send_all(struct output *output, struct slice bytes, struct error *err) {
    struct socket *socket = CONTAINER_OF(output, struct socket, output);
    while (bytes.size) {
        ssize_t sent = send(socket->fd, bytes.data, bytes.size, MSG_NOSIGNAL);
        if (sent < 0)
            TRY(wait_to_retry(socket, false, err));
        else
            bytes = SLICE(bytes.data + sent, bytes.size - sent);
    }
    return 0;
}

// The handshake may have to read in order to write, and the reverse.
static int wait_for_tls(struct socket *socket, struct error *err) {
    int cause = SSL_get_error(socket->tls, 0);
    if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE)
        return tls_fail(socket->tls, socket->peer, err);
    errno = EAGAIN;
    return wait_to_retry(socket, cause == SSL_ERROR_WANT_READ, err);
}

static int receive_tls(struct input *input, char *out, size_t capacity, size_t *size,
                       struct error *err) {
    struct socket *socket = CONTAINER_OF(input, struct socket, input);
    for (*size = 0; ERR_clear_error(), !SSL_read_ex(socket->tls, out, capacity, size);) {
        if (SSL_get_error(socket->tls, 0) == SSL_ERROR_ZERO_RETURN) break;
        TRY(wait_for_tls(socket, err));
    }
    return 0;
}

static int send_tls(struct output *output, struct slice bytes, struct error *err) {
    struct socket *socket = CONTAINER_OF(output, struct socket, output);
    while (bytes.size) {
        size_t sent = 0;
        ERR_clear_error();
        if (!SSL_write_ex(socket->tls, bytes.data, bytes.size, &sent))
            TRY(wait_for_tls(socket, err));
        bytes = SLICE(bytes.data + sent, bytes.size - sent);
    }
    return 0;
}

int socket_secure(struct socket *socket, const char *host, struct error *err) {
    socket->input.read = receive_tls;
    socket->output.write = send_tls;
    return tls_start(socket->fd, host, &socket->tls, err);
}

struct socket *socket_adopt(int fd) {
    struct socket *socket = NEW(socket);
    socket->fd = fd;
    socket->input.read = receive;
    socket->output.write = send_all;
    socket->receive_timeout_ms = socket->send_timeout_ms = DEFAULT_TIMEOUT_MS;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char host[64] = "unknown", port[8] = "0";
    if (getpeername(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(socket->peer, sizeof socket->peer, "%s:%s", host, port);
    return socket;
}

// Returns 0 or an errno.
static int connect_within(int fd, const struct addrinfo *address, uint64_t timeout_ms) {
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0) return 0;
    if (errno != EINPROGRESS) return errno;
    if (!wait_for(fd, POLLOUT, timeout_ms)) return ETIMEDOUT;
    int outcome = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &outcome, &(socklen_t){sizeof outcome});
    return outcome;
}

int socket_connect(const char *host, uint16_t port, uint64_t timeout_ms, struct socket **out,
                   struct error *err) {
    AUTO(addrinfo) *addresses = NULL;
    TRY(resolve(host, port, &addresses, err));
    int outcome = EHOSTUNREACH;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        int fd = open_socket(address);
        outcome = fd < 0 ? errno : connect_within(fd, address, timeout_ms);
        if (outcome == 0) {
            *out = socket_adopt(fd);
            snprintf((*out)->peer, sizeof(*out)->peer, "%s:%u", host, port);
            return 0;
        }
        fd_cleanup(&fd);
    }
    errno = outcome;
    return FAIL_ERRNO(err, outcome == ETIMEDOUT ? ERR_SOCKET_TIMEOUT : ERR_NETWORK_ERROR,
                      "Cannot connect to %s:%u", host, port);
}

void socket_destroy(struct socket *socket) {
    if (!socket) return;
    if (socket->tls && SSL_is_init_finished(socket->tls)) SSL_shutdown(socket->tls);
    SSL_free(socket->tls);
    close(socket->fd);
    input_cleanup(&socket->input);
    output_cleanup(&socket->output);
    mem_free(socket);
}

bool socket_readable(struct socket *socket, uint64_t timeout_ms) {
    return input_available(&socket->input) || (socket->tls && SSL_pending(socket->tls)) ||
           wait_for(socket->fd, POLLIN, timeout_ms);
}

int socket_send(struct socket *socket, struct slice bytes, struct error *err) {
    TRY(output_flush(&socket->output, err));
    return socket->output.write(&socket->output, bytes, err);
}

static int send_file_tls(struct socket *socket, int fd, uint64_t offset, uint64_t size,
                         struct error *err) {
    AUTO(buffer) piece = {0};
    for (uint64_t done = 0; done < size; done += piece.size) {
        size_t count = MIN(size - done, (uint64_t)ENCRYPTED_PIECE_BYTES);
        piece.size = 0;
        TRY(file_read_at(fd, "a file being sent", offset + done, buffer_extend(&piece, count),
                         count, err));
        TRY(send_tls(&socket->output, buffer_slice(&piece), err));
    }
    return 0;
}

int socket_send_file(struct socket *socket, int fd, uint64_t offset, uint64_t size,
                     struct error *err) {
    TRY(output_flush(&socket->output, err));
    if (socket->tls) return send_file_tls(socket, fd, offset, size, err);
    for (off_t at = (off_t)offset, end = (off_t)(offset + size); at < end;) {
        ssize_t sent = sendfile(socket->fd, fd, &at, end - at);
        if (sent < 0) TRY(wait_to_retry(socket, false, err));
        if (sent == 0)
            return FAIL(err, ERR_CANNOT_READ_ALL_DATA, "A file being sent to %s ends too early",
                        socket->peer);
    }
    return 0;
}

void socket_interrupt(struct socket *socket) { shutdown(socket->fd, SHUT_RDWR); }

int net_listen(const char *host, uint16_t port, int *fd, struct error *err) {
    AUTO(addrinfo) *address = NULL;
    TRY(resolve(host, port, &address, err));
    *fd = open_socket(address);
    if (*fd >= 0 && setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(*fd, address->ai_addr, address->ai_addrlen) == 0 && listen(*fd, SOMAXCONN) == 0)
        return 0;
    int code = FAIL_ERRNO(err, ERR_NETWORK_ERROR, "Cannot listen on %s:%u", host, port);
    fd_cleanup(fd);
    *fd = -1;
    return code;
}

bool net_is_local(const char *host) {
    AUTO(addrinfo) *addresses = NULL;
    struct error ignored;
    if (resolve(host, 0, &addresses, &ignored)) return false;
    // Only an address of this machine can be bound.
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        AUTO_FD fd = open_socket(address);
        if (fd >= 0 && bind(fd, address->ai_addr, address->ai_addrlen) == 0) return true;
    }
    return false;
}

bool net_is_loopback(const char *host) {
    AUTO(addrinfo) *addresses = NULL;
    struct error ignored;
    bool all = !resolve(host, 0, &addresses, &ignored);
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        const struct sockaddr_in *narrow = (const void *)address->ai_addr;
        const struct sockaddr_in6 *wide = (const void *)address->ai_addr;
        all &= address->ai_family == AF_INET
                   ? ntohl(narrow->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                   : IN6_IS_ADDR_LOOPBACK(&wide->sin6_addr);
    }
    return all;
}

struct address_text net_address_of(const char *host) {
    AUTO(addrinfo) *address = NULL;
    struct address_text out = {""};
    struct error ignored;
    if (!resolve(host, 0, &address, &ignored))
        getnameinfo(address->ai_addr, address->ai_addrlen, out.text, sizeof out.text, NULL, 0,
                    NI_NUMERICHOST);
    return out;
}
