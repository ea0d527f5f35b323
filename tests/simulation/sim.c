#include "tests/simulation/sim.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void sim_write(struct sim *sim, const struct keeper_op *ops, size_t count) {
    AUTO(keeper_reply) *reply = fake_keeper_run(&sim->keeper, 0, ops, count);
    SIM_CHECK(sim, reply->code == KEEPER_OK, "%s: %s", ops->path, keeper_code_text(reply->code));
}

static void create_folders(struct sim *sim) {
    struct keeper_op folder = {.kind = KEEPER_CREATE, .path = "/t"};
    sim_write(sim, &folder, 1);
    for (size_t i = 0; i < LAYOUT_FOLDERS; i++) {
        folder.path = arena_printf(&sim->arena, "/t/%s", layout_folders[i]);
        sim_write(sim, &folder, 1);
    }
}

void sim_wipe_keeper(struct sim *sim) {
    struct fake_keeper_hooks hooks = sim->keeper.hooks;
    sim->last_mutation = 0;
    for (struct node *node = sim->nodes; node < sim->nodes + sim->node_count; node++) {
        link_cut(node, SIM_SESSION_TIMEOUT_MS);
        node->lingering_session = 0;
        if (node->replica) node_report(node);
        if (node->replica)
            sim->last_mutation =
                MAX(sim->last_mutation, replica_state(node->replica)->mutations_made);
        disk_sync(&node->disk);
    }
    fake_keeper_cleanup(&sim->keeper);
    sim->keeper = (struct fake_keeper){.hooks = hooks};
    create_folders(sim);
    sim->wipes++;
    EACH (mutation, &sim->mutations) {
        if (mutation->number > sim->last_mutation) mutation->number = 0;
    }
    EACH (row, &sim->rows) {
        row->in_doubt = !row->copies;
        row->copies = MIN(row->copies, (uint64_t)1);
    }
}

static void create_table(struct sim *sim) {
    struct metadata metadata = {1, 10000, arena_strdup(&sim->arena, "id UInt64")};
    create_folders(sim);
    sim_write(sim, layout_create_ops("/t", &metadata, &sim->arena), LAYOUT_CREATE_OPS);
    sim->truth.generation = metadata.generation;
    sim->truth.deduplication_window = metadata.deduplication_window;
    sim->truth.schema = mem_strdup(metadata.schema);
}

struct sim *sim_create(uint64_t seed, size_t node_count) {

    struct sim *sim = NEW(sim);
    *sim = (struct sim){.random = {seed},
                        .keeper.hooks = {link_on_watch, checks_on_append},
                        .node_count = node_count,
                        .max_delay_ms = 1,
                        .nodes_per_segment = DEFAULT_NODES_PER_SEGMENT};
    sim->nodes = ARENA_ARRAY(&sim->arena, struct node, node_count);
    for (size_t i = 0; i < node_count; i++) node_init(&sim->nodes[i], sim, i);
    create_table(sim);
    return sim;
}

void sim_destroy(struct sim *sim) {
    for (size_t i = 0; i < sim->node_count; i++) node_stop(&sim->nodes[i]);
    for (size_t i = 0; i < sim->node_count; i++) disk_cleanup(&sim->nodes[i].disk);
    fake_keeper_cleanup(&sim->keeper);
    table_state_cleanup(&sim->truth);
    VECTOR_FREE(&sim->events);
    VECTOR_FREE(&sim->rows);
    VECTOR_FREE(&sim->mutations);
    map_cleanup(&sim->inserts_seen);
    arena_cleanup(&sim->arena);
    mem_free(sim);
}

static bool is_earlier(const struct sim_event *a, const struct sim_event *b) {
    return a->at_ms != b->at_ms ? a->at_ms < b->at_ms : a->order < b->order;
}

void sim_schedule(struct sim *sim, uint64_t delay_ms, struct sim_event event) {
    event.at_ms = sim->now_ms + delay_ms;
    event.order = sim->events_made++;
    VECTOR_PUSH(&sim->events, event);
    struct sim_event *heap = sim->events.items;
    for (size_t i = sim->events.count - 1; i && is_earlier(&heap[i], &heap[(i - 1) / 2]);
         i = (i - 1) / 2)
        SWAP(heap[i], heap[(i - 1) / 2]);
}

static struct sim_event take_earliest(struct sim *sim) {
    struct sim_event *heap = sim->events.items, earliest = heap[0];
    size_t count = --sim->events.count;
    heap[0] = heap[count];
    for (size_t i = 0, child; (child = 2 * i + 1) < count; i = child) {
        if (child + 1 < count && is_earlier(&heap[child + 1], &heap[child])) child++;
        if (!is_earlier(&heap[child], &heap[i])) break;
        SWAP(heap[i], heap[child]);
    }
    return earliest;
}

void sim_run(struct sim *sim, uint64_t duration_ms) {
    enum { MAX_EVENTS_AT_ONE_INSTANT = 1000000 };
    uint64_t end_ms = sim->now_ms + duration_ms, at_this_instant = 0;
    while (sim->events.count && sim->events.items[0].at_ms <= end_ms) {
        struct sim_event event = take_earliest(sim);
        at_this_instant = event.at_ms == sim->now_ms ? at_this_instant + 1 : 0;
        SIM_CHECK(sim, at_this_instant < MAX_EVENTS_AT_ONE_INSTANT, "a replica is spinning");
        sim->now_ms = event.at_ms;
        if (!event.life || (event.life == event.node->life && event.node->replica))
            event.run(sim, &event);
    }
    sim->now_ms = end_ms;
}

// Mostly short, with a tail.
uint64_t sim_delay(struct sim *sim) {
    uint64_t bound = sim_chance(sim, 5) ? sim->max_delay_ms : sim->max_delay_ms / 8 + 1;
    return random_below(&sim->random, bound + 1);
}

bool sim_chance(struct sim *sim, unsigned percent) {
    return random_below(&sim->random, 100) < percent;
}

void sim_fail(const struct sim *sim, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "At %llu ms: ", (unsigned long long)sim->now_ms);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}
