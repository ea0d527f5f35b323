// Clients and faults at random, then calm. SIMULATION_FIRST and SIMULATION_COUNT choose the seeds.
#include <criterion/criterion.h>
#include <stdlib.h>

#include "tests/simulation/sim.h"

enum { STORM_MS = 20000, CALM_MS = 120000, DEFAULT_SEEDS = 200 };

struct storm {
    bool raging, truncates, loses_a_disk;
    uint64_t open_inserts;
};

struct insert {
    struct storm *storm;
    uint32_t first_row;
    size_t count;
    uint64_t quorum;
};

static uint64_t pick(struct sim *sim, uint64_t bound) { return random_below(&sim->random, bound); }
static struct node *any_node(struct sim *sim) { return &sim->nodes[pick(sim, sim->node_count)]; }

static void try_insert(struct sim *sim, struct sim_event *event);

// A client repeats an insert until it succeeds, and now and then once more.
static void on_inserted(struct sim *sim, struct call *call) {
    struct insert *insert = call->context;
    if (call->request.error.code || sim_chance(sim, 5))
        sim_schedule(sim, 50 + pick(sim, 1000), (struct sim_event){.run = try_insert, .data = insert});
    else
        insert->storm->open_inserts--;
}

static void try_insert(struct sim *sim, struct sim_event *event) {
    struct insert *insert = event->data;
    call_insert(any_node(sim), insert->first_row, insert->count, insert->quorum, on_inserted, insert);
}

static void begin_insert(struct sim *sim, struct storm *storm) {
    struct insert *insert = ARENA_NEW(&sim->arena, insert);
    insert->storm = storm;
    insert->count = sim_chance(sim, 20) ? 2 : 1;
    insert->first_row = call_new_rows(sim, insert->count);
    insert->quorum = sim_chance(sim, 30) ? 1 + pick(sim, MIN(sim->node_count, (size_t)3)) : 0;
    storm->open_inserts++;
    try_insert(sim, &(struct sim_event){.data = insert});
}

static void act_as_client(struct sim *sim, struct sim_event *event) {
    struct storm *storm = event->data;
    if (!storm->raging) return;
    uint64_t choice = pick(sim, 100);
    struct replica_request request = {REQUEST_SYNC, 5000, .sync_depth = SYNC_ROWS + pick(sim, 2),
                                      .final = sim_chance(sim, 50), .wait = true};
    if (choice == 0 && storm->truncates) request.kind = REQUEST_TRUNCATE;
    if (choice >= 1 && choice <= 3) request.kind = REQUEST_OPTIMIZE;
    if (choice < 10)
        call_send(any_node(sim), request, NULL, NULL);
    else
        begin_insert(sim, storm);
    sim_schedule(sim, sim_chance(sim, 85) ? pick(sim, 10) : pick(sim, 2000), *event);
}

static void restart(UNUSED struct sim *sim, struct sim_event *event) { node_start(event->node); }

static void change_policy(struct sim *sim, struct node *node) {
    node->settings.policy = (struct merge_policy){.may_lead = sim_chance(sim, 80),
                                                  .fetch_only = sim_chance(sim, 30),
                                                  .merges_stopped = sim_chance(sim, 5),
                                                  .threshold_s = sim_chance(sim, 40) ? 2 : 0};
    node->settings.fetches_stopped = sim_chance(sim, 10);
    node->settings.queue_stopped = sim_chance(sim, 5);
    node_apply_settings(node);
}

static void tend_dead_replica(struct sim *sim, struct sim_event *event);

static void on_dropped(struct sim *sim, struct call *call) {
    sim_schedule(sim, 1000, (struct sim_event){.run = tend_dead_replica, .node = call->context});
}

// The operator drops the dead replica, and only then sets up a new one under its name.
static void tend_dead_replica(struct sim *sim, struct sim_event *event) {
    struct node *dead = event->node;
    if (state_slot_of(&sim->truth, dead->name) == NO_SLOT && sim->now_ms > dead->retired_until_ms) {
        dead->retired_until_ms = 0;
        node_start(dead);
        return;
    }
    struct replica_request leave = {REQUEST_LEAVE, 5000, .replica = dead->name};
    call_send(any_node(sim), leave, on_dropped, dead);
}

static void cause_fault(struct sim *sim, struct sim_event *event) {
    struct storm *storm = event->data;
    if (!storm->raging) return;
    struct node *node = any_node(sim);
    uint64_t choice = pick(sim, 100), outage_ms = pick(sim, sim_chance(sim, 50) ? 100 : 6000);
    if (choice < 30) {
        (choice < 22 ? node_crash : node_stop)(node);
        sim_schedule(sim, outage_ms, (struct sim_event){.run = restart, .node = node});
    } else if (choice < 65) {
        link_cut(node, outage_ms);
    } else if (choice < 75) {
        node->isolated = sim_chance(sim, 50);
    } else if (choice < 80 && storm->loses_a_disk && !sim->disks_lost &&
               (sim->truth.registered & ~slot_bit(state_slot_of(&sim->truth, node->name)))) {
        node_lose_disk(node);
        node->retired_until_ms = sim->now_ms + 2 * SIM_SESSION_TIMEOUT_MS;
        sim_schedule(sim, 1000, (struct sim_event){.run = tend_dead_replica, .node = node});
    } else {
        change_policy(sim, node);
    }
    check_durability(sim);
    sim_schedule(sim, pick(sim, sim_chance(sim, 40) ? 20 : 1500), *event);
}

static void calm_down(struct sim *sim, struct storm *storm) {
    storm->raging = false;
    sim->loss_percent = 0;
    sim->nodes[0].settings.policy.may_lead = true;
    sim->nodes[sim->node_count - 1].settings.policy.fetch_only = false;
    for (struct node *node = sim->nodes; node < sim->nodes + sim->node_count; node++) {
        node->isolated = node->settings.policy.merges_stopped = false;
        node->settings.fetches_stopped = node->settings.queue_stopped = false;
        node_apply_settings(node);
        node_start(node);
    }
}

static const char *find_unrest(struct sim *sim, const struct storm *storm) {
    for (size_t i = 0; i < sim->node_count; i++)
        if (!sim->nodes[i].replica) return "a replica is down";
    const char *divergence = find_divergence(sim);
    return divergence ? divergence : storm->open_inserts ? "an insert never succeeds" : NULL;
}

static void weather(struct sim *sim) {
    struct storm storm = {true, sim_chance(sim, 20), sim_chance(sim, 30), 0};
    sim->max_delay_ms = 1 << pick(sim, 8);
    sim->loss_percent = sim_chance(sim, 50) ? pick(sim, 20) : 0;
    sim->nodes_per_segment = sim_chance(sim, 60) ? 2 + pick(sim, 30) : DEFAULT_NODES_PER_SEGMENT;
    any_node(sim)->merges_wrongly = sim_chance(sim, 15);
    for (size_t i = 0; i < sim->node_count; i++) {
        if (sim_chance(sim, 50)) change_policy(sim, &sim->nodes[i]);
        sim_schedule(sim, sim_chance(sim, 85) ? 0 : pick(sim, STORM_MS),
                     (struct sim_event){.run = restart, .node = &sim->nodes[i]});
    }
    sim_schedule(sim, 0, (struct sim_event){.run = act_as_client, .data = &storm});
    sim_schedule(sim, 0, (struct sim_event){.run = cause_fault, .data = &storm});
    sim_run(sim, STORM_MS);
    calm_down(sim, &storm);
    const char *unrest;
    while ((unrest = find_unrest(sim, &storm))) {
        SIM_CHECK(sim, sim->now_ms < STORM_MS + CALM_MS, "%s", unrest);
        sim_run(sim, 2000);
    }
    check_durability(sim);
}

static uint64_t number_from_environment(const char *name, uint64_t fallback) {
    const char *text = getenv(name); // NOLINT(concurrency-mt-unsafe): nothing sets it
    uint64_t value = fallback;
    cr_assert(!text || slice_to_u64(slice_of(text), &value), "%s is not a number", name);
    return value;
}

// How often the runs took each path that only a fault leads to.
static void count_rare_paths(const struct sim *sim, struct map *counts, struct arena *arena) {
    const struct {
        const char *name;
        uint64_t count;
    } paths[] = {
        {"a duplicate insert", sim->verdicts[ENTRY_GET_PART][VERDICT_DUPLICATE]},
        {"a second PART_READY", sim->verdicts[ENTRY_PART_READY][VERDICT_STALE]},
        {"a failed merge", sim->verdicts[ENTRY_FAILED][VERDICT_APPLIED]},
        {"a reassigned merge", sim->verdicts[ENTRY_REASSIGN][VERDICT_APPLIED]},
        {"a cancelled merge", sim->verdicts[ENTRY_CANCEL][VERDICT_APPLIED]},
        {"an inquiry", sim->verdicts[ENTRY_HAVE][VERDICT_APPLIED]},
        {"a lost part", sim->truth.lost_parts},
        {"a late or repeated batch", sim->repeated_batches},
        {"a start from a snapshot", sim->snapshot_reads},
        {"an insert of unknown status", sim->unknown_inserts},
    };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        uint64_t *total = map_get(counts, slice_of(paths[i].name));
        if (!total) map_put(counts, slice_of(paths[i].name), total = ARENA_ARRAY(arena, uint64_t, 1));
        *total += paths[i].count;
    }
}

Test(simulation, no_fault_loses_doubles_or_strands_a_row) {
    uint64_t first = number_from_environment("SIMULATION_FIRST", 1);
    uint64_t count = number_from_environment("SIMULATION_COUNT", DEFAULT_SEEDS);
    AUTO(arena) arena = {0};
    AUTO(map) counts = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        AUTO(sim) *sim = sim_create(seed, 2 + seed % 4);
        weather(sim);
        count_rare_paths(sim, &counts, &arena);
    }
    MAP_EACH (path, &counts) {
        cr_expect(*(uint64_t *)path->value > 0 || count < DEFAULT_SEEDS, "No run had %s",
                  path->key.data);
    }
}

Test(simulation, a_seed_replays_exactly) {
    AUTO(sim) *first = sim_create(7, 3);
    AUTO(sim) *second = sim_create(7, 3);
    weather(first);
    weather(second);
    cr_assert_eq(first->events_made, second->events_made);
    cr_assert_eq(first->truth.last.hash, second->truth.last.hash);
}
