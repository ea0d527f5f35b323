// The loop reads each request whole before anything waits on it, so a slow or silent caller holds
// no thread. Pushes and notices are taken on the loop; other requests move to a pool with their
// connection.
#include <event2/listener.h>
#include <openssl/crypto.h>
#include <unistd.h>

#include "base/log.h"
#include "storage/replicator/internal.h"

enum { HELLO_TIMEOUT_S = 10, MAX_CALLERS = 4096, ACCEPT_PAUSE_US = 100000 };

struct caller {
    struct replicator *replicator;
    struct socket *socket;
    struct event *readable;
    bool is_known; // it has shown the credentials

    // While it is on the pool.
    struct runner *runner;
    struct message request;
    bool failed;
};

static void hang_up(struct caller *caller) {
    struct replicator *replicator = caller->replicator;
    for (size_t i = 0; i < replicator->callers.count; i++)
        if (replicator->callers.items[i] == caller) VECTOR_REMOVE(&replicator->callers, i);
    event_free(caller->readable);
    socket_destroy(caller->socket);
    mem_free(caller);
}

static void set_timeouts(struct socket *socket, uint64_t timeout_ms) {
    socket->receive_timeout_ms = socket->send_timeout_ms = timeout_ms;
}

static void resume(void *argument);

static void serve_on_pool(void *argument) {
    struct caller *caller = argument;
    struct error err;
    set_timeouts(caller->socket, TRANSFER_TIMEOUT_MS);
    caller->failed = serve_request(caller->runner, caller->socket, &caller->request, &err);
    if (caller->failed)
        log_debug("Serving the replica at %s: %s", caller->socket->peer, err.message);
    set_timeouts(caller->socket, 0);
    loop_post(caller->replicator->loop, resume, caller);
}

static int greet(struct caller *caller, const struct message *hello, struct error *err) {
    const struct hash128 *expected = &caller->replicator->credentials;
    if (hello->kind != MESSAGE_HELLO || CRYPTO_memcmp(&hello->digest, expected, sizeof *expected))
        return FAIL(err, ERR_AUTHENTICATION_FAILED,
                    "The two servers have different <interserver_http_credentials>");
    caller->is_known = true;
    event_remove_timer(caller->readable);
    return message_answer(caller->socket, NULL, err);
}

static int dispatch(struct caller *caller, const struct message *message, struct error *err) {
    struct replicator *replicator = caller->replicator;
    if (!caller->is_known) return greet(caller, message, err);
    struct runner *runner = replicator_find(replicator, message->target);
    if (message->kind == MESSAGE_PUSH) return runner ? serve_push(runner, message, err) : 0;
    if (message->kind == MESSAGE_NOTICE) return runner ? serve_notice(runner, message), 0 : 0;
    if (!runner) return FAIL(err, ERR_ABORTED, "The replica has stopped or restarted");
    caller->runner = runner_ref(runner);
    caller->request = *message;
    event_del(caller->readable);
    replicator_work_began(replicator);
    pool_submit(replicator->serving, serve_on_pool, caller);
    return 0;
}

static int dispatch_buffered(struct caller *caller, struct error *err) {
    while (!caller->runner) {
        struct message message;
        bool taken = false;
        TRY(message_take(&caller->socket->input, &message, &taken, err));
        if (!taken) break;
        TRY(dispatch(caller, &message, err));
    }
    return 0;
}

static void carry_on(struct caller *caller) {
    struct error err, ignored;
    if (dispatch_buffered(caller, &err)) {
        int unheard UNUSED = message_answer(caller->socket, &err, &ignored);
        hang_up(caller);
    } else if (!caller->runner && caller->socket->input.ended) {
        hang_up(caller);
    }
}

static void resume(void *argument) {
    struct caller *caller = argument;
    struct replicator *replicator = caller->replicator;
    runner_unref(MOVE(caller->runner));
    if (caller->failed || replicator->stopping) {
        hang_up(caller);
    } else {
        event_add(caller->readable, NULL);
        carry_on(caller);
    }
    replicator_work_ended(replicator);
}

static void on_readable(UNUSED evutil_socket_t fd, short what, void *argument) {
    struct caller *caller = argument;
    struct input *input = &caller->socket->input;
    struct error err;
    int code = input_want(input, input_available(input) + 1, &err);
    if ((what & EV_TIMEOUT) || (code && code != ERR_SOCKET_TIMEOUT))
        hang_up(caller);
    else
        carry_on(caller);
}

static void add_caller(struct replicator *replicator, int fd) {
    struct caller *caller = NEW(caller);
    *caller = (struct caller){.replicator = replicator, .socket = socket_adopt(fd)};
    set_timeouts(caller->socket, 0);
    caller->readable =
        event_new(loop_events(replicator->loop), fd, EV_READ | EV_PERSIST, on_readable, caller);
    event_add(caller->readable, &(struct timeval){HELLO_TIMEOUT_S, 0});
    VECTOR_PUSH(&replicator->callers, caller);
    struct error err;
    if (replicator->secure && socket_secure(caller->socket, NULL, &err)) hang_up(caller);
}

static void on_accepted(UNUSED struct evconnlistener *listener, evutil_socket_t fd,
                        UNUSED struct sockaddr *address, UNUSED int size, void *argument) {
    struct replicator *replicator = argument;
    if (replicator->callers.count < MAX_CALLERS)
        add_caller(replicator, fd);
    else
        close(fd);
}

static void on_pause_over(UNUSED evutil_socket_t fd, UNUSED short what, void *argument) {
    const struct replicator *replicator = argument;
    EACH (listener, &replicator->listeners) evconnlistener_enable(*listener);
}

// Out of descriptors, the listener would stay readable and spin the loop.
static void on_accept_failed(struct evconnlistener *listener, void *replicator) {
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, on_pause_over, replicator,
                    &(struct timeval){0, ACCEPT_PAUSE_US});
}

void listener_start(struct replicator *replicator, int fd) {
    struct evconnlistener *listener =
        evconnlistener_new(loop_events(replicator->loop), on_accepted, replicator,
                           LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    ASSERT(listener);
    evconnlistener_set_error_cb(listener, on_accept_failed);
    VECTOR_PUSH(&replicator->listeners, listener);
}

void listener_stop(struct replicator *replicator) {
    EACH (listener, &replicator->listeners) evconnlistener_free(*listener);
    VECTOR_FREE(&replicator->listeners);
    for (size_t i = replicator->callers.count; i-- > 0;) {
        struct caller *caller = replicator->callers.items[i];
        if (caller->runner)
            socket_interrupt(caller->socket);
        else
            hang_up(caller);
    }
}
