// Hands a batch to a replica: over the network, or as a statement of this server.
#include <stdio.h>

#include "server/context/statement.h"
#include "server/distributed/batch.h"
#include "server/distributed/incoming.h"
#include "sql/parser.h"

struct local_client {
    struct client client;
    const struct delivery *delivery;
    const struct header *wanted;
    bool given;
};

static int open_data(struct client *client, const struct header *header, UNUSED const char *format,
                     UNUSED struct error *err) {
    CONTAINER_OF(client, struct local_client, client)->wanted = header;
    return 0;
}

static int read_data(struct client *client, struct parsed_block *out, struct error *err) {
    struct local_client *self = CONTAINER_OF(client, struct local_client, client);
    const struct batch *batch = &self->delivery->batch;
    *out = (struct parsed_block){0};
    if (self->given) return 0;
    self->given = true;
    return incoming_convert(batch->header, batch->block, self->wanted, out, err);
}

static bool has_left(struct client *client) {
    struct query *waiting = CONTAINER_OF(client, struct local_client, client)->delivery->query;
    struct error ignored;
    return waiting && query_check(waiting, &ignored);
}

static const struct cluster_host *host_of(const struct delivery *delivery) {
    return delivery->replicas.items[delivery->tried - 1];
}

static int insert_here(const struct delivery *delivery, struct error *err) {
    const struct query_packet *packet = &delivery->batch.packet;
    struct local_client client = {
        {.open_data = open_data, .read_data = read_data, .has_left = has_left}, delivery};
    struct session session;
    session_init_trusted(&session, delivery->server);
    snprintf(session.user, sizeof session.user, "%s", delivery->query->user);
    snprintf(session.roles, sizeof session.roles, "%s", delivery->query->roles);
    session.trusted = delivery->query->trusted;
    AUTO(query) *query = query_create(delivery->server, &session, &client.client);
    const char *batch_id = NULL;
    struct statement *statement = NULL;
    if (*host_of(delivery)->default_database)
        TRY(query_use(query, host_of(delivery)->default_database, err));
    TRY(incoming_apply_packet(query, packet, &batch_id, err));
    TRY(parse_statement(packet->sql, &query->arena, &statement, err));
    incoming_mark_batch(query, statement, batch_id);
    return run_statement(query, statement, packet->sql, err);
}

// The server answers the query with a header before it reads the data, but nothing here needs it.
static int send_remote(struct delivery *delivery, struct error *err) {
    const struct batch *batch = &delivery->batch;
    struct query_packet packet = batch->packet;
    packet.compressed = !host_of(delivery)->on_this_machine;
    TRY(connection_take(delivery->destination.cluster, host_of(delivery), delivery->settings,
                        &delivery->remote, err));
    TRY(remote_write_query(delivery->remote, &packet, NULL, err));
    TRY(remote_write_data(delivery->remote, batch->header, batch->block, err));
    TRY(remote_write_data(delivery->remote, NULL, NULL, err));
    return remote_flush(delivery->remote, err);
}

static int await_remote(struct delivery *delivery, struct error *err) {
    for (;;) {
        AUTO(reply) reply = {0};
        TRY(connection_await(delivery->destination.cluster, host_of(delivery), delivery->settings,
                             delivery->remote, delivery->server, delivery->query, err));
        TRY(remote_receive(delivery->remote, &reply, err));
        if (reply.ended) return 0;
    }
}

static void hang_up(struct delivery *delivery) {
    if (delivery->remote)
        connection_return(delivery->destination.cluster, host_of(delivery), MOVE(delivery->remote));
}

void delivery_cleanup(struct delivery *delivery) {
    hang_up(delivery);
    arena_cleanup(&delivery->arena);
    buffer_cleanup(&delivery->failures);
}

// Returns the failure unless another replica may be tried.
static int note_failure(struct delivery *delivery, struct error *err) {
    const struct cluster_host *host = host_of(delivery);
    struct error own;
    hang_up(delivery);
    if (delivery->query && query_check(delivery->query, &own))
        return *err = own, error_nonzero(own.code);
    bool is_replicas = is_replica_failure(err->code);
    if (is_replicas) host_note(host, true);
    if (is_replicas && delivery->tried < delivery->replicas.count) {
        buffer_printf(&delivery->failures, "%s:%u: %s; ", host->host, host->port, err->message);
        return 0;
    }
    error_prefix(err, "Cannot insert into shard %u: %s%s:%u: ", delivery->destination.shard->number,
                 buffer_text(&delivery->failures), host->host, host->port);
    return error_nonzero(err->code);
}

// In the background nobody is left to check the user's rights, so that goes through the cluster's
// login even to this server.
static bool runs_in_process(const struct delivery *delivery) {
    return delivery->query && host_of(delivery)->is_local &&
           delivery->settings->prefer_localhost_replica;
}

static int try_next_replica(struct delivery *delivery, struct error *err) {
    for (delivery->tried++; !runs_in_process(delivery) && send_remote(delivery, err);
         delivery->tried++)
        TRY(note_failure(delivery, err));
    return 0;
}

int delivery_begin(struct delivery *delivery, struct error *err) {
    if (delivery->destination.host)
        ARENA_PUSH(&delivery->arena, &delivery->replicas, delivery->destination.host);
    else
        delivery->replicas = replicas_in_order(delivery->server, delivery->destination.shard,
                                               delivery->settings, &delivery->arena);
    return try_next_replica(delivery, err);
}

int delivery_finish(struct delivery *delivery, struct error *err) {
    while (delivery->remote ? await_remote(delivery, err) : insert_here(delivery, err)) {
        TRY(note_failure(delivery, err));
        TRY(try_next_replica(delivery, err));
    }
    delivery->is_done = true;
    host_note(host_of(delivery), false);
    hang_up(delivery);
    return 0;
}
