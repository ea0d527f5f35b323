// Merges, and the transfers between replicas, each of which can be slow, lost or half done.
#include "tests/simulation/sim.h"

enum { NETWORK_TIMEOUT_MS = 300 };

struct transfer {
    struct node *from, *to;
    uint64_t from_life;
    struct job job;
    VECTOR(struct stored_part) parts;
    struct log_notice notice;
    struct job_result result;
    struct error error;
};

static bool is_lost(const struct transfer *transfer, const struct node *from,
                    const struct node *to) {
    return from->mute || to->deaf || !transfer->to->replica ||
           transfer->to->incarnation != transfer->job.peer.incarnation ||
           sim_chance(from->sim, from->sim->loss_percent);
}

static void report(struct sim *sim, struct sim_event *event) {
    struct transfer *transfer = event->data;
    struct job_result *result = &transfer->result;
    result->id = transfer->job.id;
    if (!result->error && transfer->job.kind != JOB_SUPPLY &&
        transfer->parts.items[0].content->facts.rows) {
        result->copy = node_new_copy(event->node, transfer->parts.items[0].content,
                                     (struct uuid){random_next(&sim->random), 0});
        if (transfer->job.durable) node_stage(event->node, &result->copy);
        event->node->fetches += transfer->job.kind == JOB_FETCH;
    }
    node_deliver(event->node, (struct replica_event){REPLICA_JOB_DONE, .job = *result});
}

static void finish(struct transfer *transfer, int code, uint64_t delay_ms) {
    if (!code && transfer->from->disk_is_full && transfer->job.kind != JOB_SUPPLY)
        code = ERR_NOT_ENOUGH_SPACE;
    if (code) {
        error_set(&transfer->error, code, "", "Simulated failure");
        transfer->result.error = &transfer->error;
    }
    sim_schedule(
        transfer->from->sim, delay_ms,
        (struct sim_event){
            .run = report, .node = transfer->from, .life = transfer->from_life, .data = transfer});
}

static void respond(struct transfer *transfer, int code) {
    if (is_lost(transfer, transfer->to, transfer->from))
        finish(transfer, ERR_NETWORK_ERROR, NETWORK_TIMEOUT_MS);
    else
        finish(transfer, code, sim_delay(transfer->from->sim));
}

static void serve_fetch(struct sim *sim, struct call *call) {
    struct transfer *transfer = call->context;
    const struct stored_part *part = disk_covering(&transfer->to->disk, &transfer->job.name);
    if (call->request.error.code || !part) {
        respond(transfer, call->request.error.code ? ERR_NETWORK_ERROR : ERR_NO_SUCH_DATA_PART);
        return;
    }
    ARENA_PUSH(&sim->arena, &transfer->parts, *part);
    transfer->result.name = part->name;
    transfer->result.entries = replica_state(transfer->to->replica)->entries;
    respond(transfer, 0);
}

// With an incarnation it is a quorum's supply; without, a push.
static void receive_parts(struct sim *sim, struct transfer *transfer) {
    VECTOR(struct part_copy) copies = {0};
    EACH (part, &transfer->parts) {
        struct part_copy copy = node_new_copy(transfer->to, part->content, part->id);
        if (transfer->job.incarnation) node_stage(transfer->to, &copy);
        ARENA_PUSH(&sim->arena, &copies, copy);
    }
    bool accepted = false;
    struct delivery delivery = {copies.items, copies.count, transfer->job.incarnation,
                                transfer->job.request_number, &accepted};
    node_deliver(transfer->to, (struct replica_event){REPLICA_DELIVERY, .delivery = delivery});
    if (transfer->job.id) respond(transfer, accepted ? 0 : ERR_ABORTED);
    if (transfer->job.id && sim->ambush) sim->ambush(sim, transfer->to, SIM_SUPPLIED);
}

static void arrive(struct sim *sim, struct sim_event *event) {
    struct transfer *transfer = event->data;
    if (is_lost(transfer, transfer->from, transfer->to) ||
        (transfer->job.incarnation && transfer->to->disk_is_full)) {
        if (transfer->job.id) finish(transfer, ERR_NETWORK_ERROR, NETWORK_TIMEOUT_MS);
    } else if (transfer->job.kind == JOB_FETCH) {
        bool is_here = disk_covering(&transfer->to->disk, &transfer->job.name);
        struct replica_request catch_up = {REQUEST_CATCH_UP, 1000,
                                           .entries = is_here ? 0 : transfer->job.entries};
        call_send(transfer->to, catch_up, serve_fetch, transfer);
    } else {
        receive_parts(sim, transfer);
    }
}

static bool is_deleted(const struct sim *sim, const struct recipe *recipe, uint32_t row) {
    for (size_t i = 0; i < recipe->mutation_count; i++) {
        uint32_t modulus = changes_mutation(sim, recipe->mutations[i].commands)->modulus;
        if (modulus && row % modulus == 0) return true;
    }
    return false;
}

// The bytes depend on all that real ones do: the rows, their values, the schema and the time.
static void merge(struct sim *sim, struct transfer *transfer, const struct job *job) {
    const struct recipe *recipe = job->recipe;
    struct node *node = transfer->from;
    struct content *content = ARENA_NEW(&sim->arena, content);
    VECTOR(uint32_t) rows = {0}, updates = {0};
    EACH (name, job->sources) {
        const struct stored_part *source = disk_covering(&node->disk, name);
        SIM_CHECK(sim, source && part_name_equal(&source->name, name), "a source is not active");
        for (size_t i = 0; i < source->content->facts.rows; i++) {
            if (is_deleted(sim, recipe, source->content->rows[i])) continue;
            ARENA_PUSH(&sim->arena, &rows, source->content->rows[i]);
            ARENA_PUSH(&sim->arena, &updates, source->content->updates[i] + recipe->mutation_count);
        }
        content->facts.bytes += source->content->facts.bytes;
    }
    memcpy(content->partition, job->name.partition, PARTITION_ID_SIZE);
    content->rows = rows.items;
    content->updates = updates.items;
    content->facts.rows = rows.count;
    if (rows.count) {
        content->facts.digest = hash128_bytes(rows.items, rows.count * sizeof(uint32_t));
        content->facts.digest.low += hash_bytes(updates.items, rows.count * sizeof(uint32_t)) +
                                     (recipe->time_s << 16) +
                                     (node->disk.live.schema_version << 1) + node->merges_wrongly;
    }
    ARENA_PUSH(&sim->arena, &transfer->parts, (struct stored_part){.content = content});
    node->merges++;
    sim->remade += !job->durable && recipe->mutation_count;
    sim->expiries += recipe->reason == TTL_DELETE_MERGE;
    int code = sim_chance(sim, sim->loss_percent / 2) ? ERR_NOT_ENOUGH_SPACE : 0;
    for (size_t i = 0; i < recipe->mutation_count; i++)
        if (changes_mutation(sim, recipe->mutations[i].commands)->fails)
            code = ERR_ILLEGAL_DIVISION;
    finish(transfer, code, node->merge_ms + 5 * sim_delay(sim));
}

static struct transfer *transfer_create(struct replica_host *host, const struct job *job) {
    struct node *node = CONTAINER_OF(host, struct node, host);
    struct sim *sim = node->sim;
    struct transfer *transfer = ARENA_NEW(&sim->arena, transfer);
    *transfer = (struct transfer){.from = node, .from_life = node->life, .job = *job};
    for (size_t i = 0; job->peer.address && i < sim->node_count; i++)
        if (text_equal(sim->nodes[i].name, job->peer.address)) transfer->to = &sim->nodes[i];
    return transfer;
}

static void send(struct transfer *transfer, const struct part_copy *parts, size_t count) {
    struct sim *sim = transfer->from->sim;
    for (size_t i = 0; i < count; i++)
        ARENA_PUSH(&sim->arena, &transfer->parts, *node_part(transfer->from, &parts[i]));
    sim_schedule(sim, sim_delay(sim), (struct sim_event){.run = arrive, .data = transfer});
}

void job_start(struct replica_host *host, const struct job *job) {
    struct transfer *transfer = transfer_create(host, job);
    switch (job->kind) {
    case JOB_MERGE: merge(transfer->from->sim, transfer, job); break;
    case JOB_FETCH: send(transfer, NULL, 0); break;
    case JOB_SUPPLY: send(transfer, job->request->parts, job->request->part_count); break;
    }
}

void job_push(struct replica_host *host, struct contact peer, const struct part_copy *copy) {
    send(transfer_create(host, &(struct job){.kind = JOB_SUPPLY, .peer = peer}), copy, 1);
}

static void hear(UNUSED struct sim *sim, struct sim_event *event) {
    const struct transfer *transfer = event->data;
    if (!is_lost(transfer, transfer->from, transfer->to))
        node_deliver(transfer->to,
                     (struct replica_event){REPLICA_NOTICE, .notice = transfer->notice});
}

void job_notify(struct replica_host *host, struct contact peer, const struct log_notice *notice) {
    struct transfer *transfer = transfer_create(host, &(struct job){.peer = peer});
    struct sim *sim = transfer->from->sim;
    transfer->notice = *notice;
    transfer->notice.bytes.data = arena_copy(&sim->arena, notice->bytes.data, notice->bytes.size);
    sim_schedule(sim, sim_delay(sim), (struct sim_event){.run = hear, .data = transfer});
}
