// Statements, as clients send them.
#include <stdio.h>

#include "tests/simulation/sim.h"

enum { SMALL_PART_BYTES = 500, LARGE_PART_BYTES = 2000, PATIENCE_MS = 600000 };

static void tell_client(struct sim *sim, struct sim_event *event) {
    struct call *call = event->data;
    if (!call->node->replica && !call->request.error.code)
        call->request.error.code = ERR_NETWORK_ERROR;
    call->answered = true;
    if (call->on_answer) call->on_answer(sim, call);
}

void call_on_answer(struct replica_host *host, struct replica_request *request) {
    struct call *call = CONTAINER_OF(request, struct call, request);
    struct sim *sim = CONTAINER_OF(host, struct node, host)->sim;
    check_answer(sim, call);
    sim_schedule(sim, 0, (struct sim_event){.run = tell_client, .data = call});
}

static struct call *call_create(struct node *node, struct replica_request request,
                                void (*on_answer)(struct sim *, struct call *), void *context) {
    struct sim *sim = node->sim;
    struct call *call = ARENA_NEW(&sim->arena, call);
    *call = (struct call){.request = request,
                          .node = node,
                          .on_answer = on_answer,
                          .drops_before = sim->drops,
                          .context = context};
    for (uint32_t row = 0; request.kind == REQUEST_SYNC && row < sim->rows.count; row++)
        if (sim->rows.items[row].copies) ARENA_PUSH(&sim->arena, &call->rows, row);
    return call;
}

static struct call *submit(struct call *call) {
    if (call->node->replica)
        node_deliver(call->node,
                     (struct replica_event){REPLICA_REQUEST, .request = &call->request});
    else
        sim_schedule(call->node->sim, 0, (struct sim_event){.run = tell_client, .data = call});
    if (!call->node->replica) call->request.error.code = ERR_NETWORK_ERROR;
    return call;
}

struct call *call_send(struct node *node, struct replica_request request,
                       void (*on_answer)(struct sim *, struct call *), void *context) {
    return submit(call_create(node, request, on_answer, context));
}

uint32_t call_new_rows(struct sim *sim, size_t count) {
    for (size_t i = 0; i < count; i++) {
        struct row row = {0};
        snprintf(row.partition, sizeof row.partition, "p%zu", i);
        VECTOR_PUSH(&sim->rows, row);
    }
    return sim->rows.count - count;
}

// The id of an inserted part tells the checks which row it holds.
static struct part_copy write_part(struct node *node, uint32_t row) {
    struct sim *sim = node->sim;
    struct content *content = ARENA_NEW(&sim->arena, content);
    content->rows = arena_copy(&sim->arena, &row, sizeof row);
    content->updates = ARENA_ARRAY(&sim->arena, uint32_t, 1);
    content->facts = (struct part_facts){hash128_bytes(&row, sizeof row), 1,
                                         row % 5 == 4 ? LARGE_PART_BYTES : SMALL_PART_BYTES};
    content->facts.digest.high++; // unlike the merge of this one part
    memcpy(content->partition, sim->rows.items[row].partition, PARTITION_ID_SIZE);
    struct part_copy copy =
        node_new_copy(node, content, (struct uuid){random_next(&sim->random), row});
    if (node->replica) node_stage(node, &copy);
    return copy;
}

struct call *call_insert(struct node *node, uint32_t first_row, size_t count, uint64_t quorum,
                         void (*on_answer)(struct sim *, struct call *), void *context) {
    struct part_copy *parts = ARENA_ARRAY(&node->sim->arena, struct part_copy, count);
    struct replica_request request = {REQUEST_INSERT,
                                      5000,
                                      parts,
                                      count,
                                      .token = {node->sim->omits_tokens ? 0 : first_row + 1, 0},
                                      .quorum = quorum};
    struct entry entry = {ENTRY_GET_PART, .version = node->disk.live.schema_version};
    request.change = arena_copy(&node->sim->arena, &entry, sizeof entry);
    struct call *call = call_create(node, request, on_answer, context);
    for (uint32_t i = 0; i < count; i++) {
        parts[i] = write_part(node, first_row + i);
        ARENA_PUSH(&node->sim->arena, &call->rows, first_row + i);
    }
    return submit(call);
}

void call_attach(struct node *node, const struct entry *entry, size_t count) {
    struct sim *sim = node->sim;
    struct part_copy *parts = ARENA_ARRAY(&sim->arena, struct part_copy, count);
    struct replica_request request = {REQUEST_INSERT, 5000, parts, count,
                                      .change = arena_copy(&sim->arena, entry, sizeof *entry)};
    struct call *call = call_create(node, request, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        uint32_t row = call_new_rows(sim, 1);
        memcpy(sim->rows.items[row].partition, entry->partition, PARTITION_ID_SIZE);
        sim->rows.items[row].is_attached = true;
        parts[i] = write_part(node, row);
        ARENA_PUSH(&sim->arena, &call->rows, row);
    }
    submit(call);
}

int call_wait(struct sim *sim, struct call *call) {
    for (uint64_t end_ms = sim->now_ms + PATIENCE_MS; !call->answered; sim_run(sim, 1))
        SIM_CHECK(sim, sim->now_ms < end_ms, "a statement is never answered");
    return call->request.error.code;
}
