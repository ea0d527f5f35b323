// Pushes of small parts and notices, over one connection to each server, shared by all tables. The
// loop writes them without ever waiting. When a peer is slow or away they are dropped: it will
// fetch, or read ZooKeeper, instead.
#include <errno.h>
#include <sys/socket.h>

#include "storage/replicator/internal.h"

enum {
    MAX_BACKLOG_BYTES = 4 << 20,
    PUSH_LINGER_MS = 20, // a part waits for the notice that names it, so that its peer wakes once
};

struct channel {
    struct replicator *replicator;
    char *address;
    struct socket *socket; // set by a pool's thread while `connecting`
    bool connecting;
    struct event *closed, *writable;
    struct buffer backlog;
};

static void channel_destroy(struct channel *channel) {
    struct replicator *replicator = channel->replicator;
    for (size_t i = 0; i < replicator->channels.count; i++)
        if (replicator->channels.items[i] == channel) VECTOR_REMOVE(&replicator->channels, i);
    if (channel->closed) event_free(channel->closed);
    if (channel->writable) event_free(channel->writable);
    socket_destroy(channel->socket);
    buffer_cleanup(&channel->backlog);
    mem_free(channel->address);
    mem_free(channel);
}

static void flush(struct channel *channel) {
    if (channel->connecting || !channel->backlog.size) return;
    ssize_t sent =
        send(channel->socket->fd, channel->backlog.data, channel->backlog.size, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        channel_destroy(channel);
        return;
    }
    if (sent > 0) buffer_consume(&channel->backlog, sent);
    if (channel->backlog.size) event_add(channel->writable, NULL);
}

// The other side never answers a push, so whatever can be read means the end.
static void on_socket(UNUSED evutil_socket_t fd, short what, void *channel) {
    if (what & EV_READ)
        channel_destroy(channel);
    else
        flush(channel);
}

static void on_connected(void *argument) {
    struct channel *channel = argument;
    struct replicator *replicator = channel->replicator;
    struct event_base *events = loop_events(replicator->loop);
    channel->connecting = false;
    if (channel->socket && !replicator->stopping) {
        channel->closed = event_new(events, channel->socket->fd, EV_READ, on_socket, channel);
        channel->writable = event_new(events, channel->socket->fd, EV_WRITE, on_socket, channel);
        event_add(channel->closed, NULL);
        flush(channel);
    } else {
        channel_destroy(channel);
    }
    replicator_work_ended(replicator);
}

static void connect_channel(void *argument) {
    struct channel *channel = argument;
    struct error ignored; // the peer's fetch will meet the same failure, and show it
    if (dialer_take(channel->replicator, channel->address, &channel->socket, &ignored))
        channel->socket = NULL;
    loop_post(channel->replicator->loop, on_connected, channel);
}

static struct channel *channel_to(struct replicator *replicator, const char *address) {
    EACH (channel, &replicator->channels) {
        if (text_equal((*channel)->address, address)) return *channel;
    }
    struct channel *channel = NEW(channel);
    *channel = (struct channel){replicator, mem_strdup(address), .connecting = true};
    VECTOR_PUSH(&replicator->channels, channel);
    replicator_work_began(replicator);
    pool_submit(replicator->sends, connect_channel, channel);
    return channel;
}

static void post(struct replicator *replicator, const char *address,
                 const struct message *message) {
    struct channel *channel = channel_to(replicator, address);
    if (channel->backlog.size > MAX_BACKLOG_BYTES) return;
    message_encode(message, &channel->backlog);
    if (message->kind == MESSAGE_NOTICE || channel->backlog.size > PART_INLINE_MAX_BYTES)
        event_active(replicator->flush_pushes, 0, 0);
    else if (!evtimer_pending(replicator->flush_pushes, NULL))
        loop_set_timer(replicator->flush_pushes, PUSH_LINGER_MS);
}

void pusher_push(struct replica_host *host, struct contact peer, const struct part_copy *copy) {
    struct runner *runner = runner_of(host);
    // A part that was just written has its bytes in memory.
    AUTO(part_bytes) bytes = {0};
    struct error ignored;
    if (part_open(host_part(copy), &bytes, &ignored)) return;
    post(runner->replicator, peer.address,
         &(struct message){MESSAGE_PUSH, peer.incarnation, runner->incarnation, .id = copy->id,
                           .digest = copy->facts.digest, .text = bytes.memory});
}

void pusher_notify(struct replica_host *host, struct contact peer,
                   const struct log_notice *notice) {
    post(runner_of(host)->replicator, peer.address,
         &(struct message){MESSAGE_NOTICE, peer.incarnation, .number = notice->position.segment,
                           .count = notice->position.index, .entries = notice->previous_hash,
                           .timeout_ms = (uint64_t)notice->present_since_ms,
                           .text = notice->bytes});
}

static void flush_all(UNUSED evutil_socket_t fd, UNUSED short what, void *argument) {
    struct replicator *replicator = argument;
    for (size_t i = replicator->channels.count; i-- > 0;) flush(replicator->channels.items[i]);
}

void pusher_start(struct replicator *replicator) {
    replicator->flush_pushes =
        event_new(loop_events(replicator->loop), -1, 0, flush_all, replicator);
}

void pusher_stop(struct replicator *replicator) {
    event_free(replicator->flush_pushes);
    for (size_t i = replicator->channels.count; i-- > 0;)
        if (!replicator->channels.items[i]->connecting)
            channel_destroy(replicator->channels.items[i]);
    VECTOR_FREE(&replicator->channels);
}
