// The connection between a node and ZooKeeper: delayed, in order, and cut at any moment.
#include "tests/simulation/sim.h"

struct message {
    uint64_t connection;
    int64_t session;
    struct keeper_op *ops;
    size_t count;
    struct replica_event event;
};

static void schedule_in_order(struct node *node, uint64_t *last_ms, struct sim_event event) {
    struct sim *sim = node->sim;
    *last_ms = MAX(*last_ms, sim->now_ms + sim_delay(sim));
    sim_schedule(sim, *last_ms - sim->now_ms, event);
}

static void receive(UNUSED struct sim *sim, struct sim_event *event) {
    struct message *message = event->data;
    if (message->connection == event->node->connection) node_deliver(event->node, message->event);
}

static void send_to_node(struct node *node, struct message *message) {
    if (node->replica)
        schedule_in_order(
            node, &node->last_received_ms,
            (struct sim_event){.run = receive, .node = node, .life = node->life, .data = message});
}

static bool is_append(const struct message *message) {
    return message->count > 1 && message->ops[1].sequential;
}

static void free_reply(void *reply) { keeper_reply_destroy(reply); }

// A request that was sent before its connection was cut may or may not arrive, an append even
// after those of the next connection.
static void arrive(struct sim *sim, struct sim_event *event) {
    struct message *message = event->data;
    struct node *node = event->node;
    if (message->connection != node->connection) {
        if (is_append(message) && sim_chance(sim, 40)) {
            sim_schedule(sim, random_below(&sim->random, 1000), *event);
            return;
        }
        if (message->session != node->lingering_session || sim_chance(sim, 30)) return;
    }
    struct keeper_reply *reply =
        fake_keeper_run(&sim->keeper, message->session, message->ops, message->count);
    arena_defer(&sim->arena, free_reply, reply);
    sim->snapshot_reads += message->ops->kind == KEEPER_GET &&
                           strstr(message->ops->path, "/snapshot/") &&
                           strchr(message->ops->path, '-');
    message->event.reply = reply;
    send_to_node(node, message);
}

void link_ask(struct replica_host *host, struct keeper_ticket ticket, const struct keeper_op *ops,
              size_t count) {
    struct node *node = CONTAINER_OF(host, struct node, host);
    struct arena *arena = &node->sim->arena;
    if (!node->connection) return;
    struct message *message = ARENA_NEW(arena, message);
    *message = (struct message){node->connection,
                                node->session,
                                arena_copy(arena, ops, count * sizeof *ops),
                                count,
                                {REPLICA_KEEPER_REPLY, .ticket = ticket}};
    for (size_t i = 0; i < count; i++) {
        message->ops[i].path = arena_strdup(arena, ops[i].path);
        if (ops[i].data.size) message->ops[i].data.data = arena_text(arena, ops[i].data);
    }
    schedule_in_order(node, &node->last_sent_ms,
                      (struct sim_event){.run = arrive, .node = node, .data = message});
    if (is_append(message) && node->sim->ambush) node->sim->ambush(node->sim, node, SIM_APPENDING);
}

static void notify(struct node *node, struct keeper_event event) {
    struct message *message = ARENA_NEW(&node->sim->arena, message);
    message->connection = node->connection;
    message->event = (struct replica_event){REPLICA_KEEPER_EVENT, .keeper = event};
    send_to_node(node, message);
}

void link_on_watch(struct fake_keeper *keeper, int64_t session, const char *path) {
    struct sim *sim = CONTAINER_OF(keeper, struct sim, keeper);
    for (size_t i = 0; i < sim->node_count; i++) {
        if (sim->nodes[i].session != session || !sim->nodes[i].connection) continue;
        notify(&sim->nodes[i],
               (struct keeper_event){KEEPER_CHANGED, .path = arena_strdup(&sim->arena, path)});
    }
}

void link_connect(struct node *node) {
    node->connection = ++node->sim->events_made;
    if (!node->session) node->session = (int64_t)node->connection;
    node->lingering_session = node->session;
    notify(node, (struct keeper_event){KEEPER_CONNECTED, node->connection, node->session, NULL});
}

static void expire(struct sim *sim, struct sim_event *event) {
    int64_t session = (int64_t)event->number;
    if (event->node->lingering_session == session) event->node->lingering_session = 0;
    fake_keeper_expire(&sim->keeper, session);
}

static void end_session(struct node *node, uint64_t delay_ms) {
    if (node->session)
        sim_schedule(node->sim, delay_ms,
                     (struct sim_event){.run = expire, .node = node, .number = node->session});
    node->session = 0;
}

static void reconnect(UNUSED struct sim *sim, struct sim_event *event) {
    link_connect(event->node);
}

void link_cut(struct node *node, uint64_t duration_ms) {
    if (!node->replica || !node->connection) return;
    node->connection = 0;
    node_deliver(node,
                 (struct replica_event){REPLICA_KEEPER_EVENT, .keeper.kind = KEEPER_DISCONNECTED});
    // The client may give up on its session a little before the server does.
    if (duration_ms >= SIM_SESSION_TIMEOUT_MS)
        end_session(node, SIM_SESSION_TIMEOUT_MS + random_below(&node->sim->random, 1000));
    sim_schedule(node->sim, duration_ms,
                 (struct sim_event){.run = reconnect, .node = node, .life = node->life});
}

void link_abandon(struct node *node, bool cleanly) {
    end_session(node, cleanly && node->connection ? 0 : SIM_SESSION_TIMEOUT_MS);
    node->connection = 0;
}
