#include "tests/simulation/storm.h"

enum { CALM_MS = 120000 };

// At most one in a storm, so that the checks can tell which rows must survive.
enum disaster {
    NO_DISASTER,
    DISK_LOST,
    REPLICA_DROPPED,
    PART_DAMAGED,
    KEEPER_WIPED,
    DISASTER_COUNT
};

struct storm {
    bool raging, truncates, changes;
    enum disaster disaster; // that may still come
    bool is_restoring;
    uint64_t duration_ms;
    uint64_t open_inserts;
};

struct insert {
    struct storm *storm;
    uint32_t first_row;
    size_t count;
    uint64_t quorum;
    uint64_t wipes; // before it began
};

static uint64_t pick(struct sim *sim, uint64_t bound) { return random_below(&sim->random, bound); }
static struct node *any_node(struct sim *sim) { return &sim->nodes[pick(sim, sim->node_count)]; }

static void try_insert(struct sim *sim, struct sim_event *event);

// A client repeats an insert until it succeeds, and now and then once more.
static void on_inserted(struct sim *sim, struct call *call) {
    struct insert *insert = call->context;
    if (call->request.error.code || sim_chance(sim, 5))
        sim_schedule(sim, 50 + pick(sim, 1000),
                     (struct sim_event){.run = try_insert, .data = insert});
    else
        insert->storm->open_inserts--;
}

static void try_insert(struct sim *sim, struct sim_event *event) {
    struct insert *insert = event->data;
    struct node *node = any_node(sim);
    // A repeat is recognised only once every replica that may have seen the first try is restored.
    if (node->disk_is_full || (insert->storm->is_restoring && insert->wipes < sim->wipes))
        sim_schedule(sim, 200, (struct sim_event){.run = try_insert, .data = insert});
    else
        call_insert(node, insert->first_row, insert->count, insert->quorum, on_inserted, insert);
}

static void begin_insert(struct sim *sim, struct storm *storm) {
    struct insert *insert = ARENA_NEW(&sim->arena, insert);
    insert->storm = storm;
    insert->wipes = sim->wipes;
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
    static const struct entry truncate = {.kind = ENTRY_DROP_RANGE},
                              rewrite = {ENTRY_OPTIMIZE, .rewrites = true};
    if (choice == 0 && storm->truncates)
        request = (struct replica_request){REQUEST_CHANGE, .change = &truncate};
    if (choice == 1) request.change = &rewrite;
    if (choice >= 1 && choice <= 3) request.kind = REQUEST_OPTIMIZE;
    if (choice < 10)
        call_send(any_node(sim), request, NULL, NULL);
    else if (choice < 22 && storm->changes)
        changes_send_one(any_node(sim), storm->truncates);
    else
        begin_insert(sim, storm);
    sim_schedule(sim, sim_chance(sim, 85) ? pick(sim, 10) : pick(sim, storm->duration_ms / 5),
                 *event);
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

static void retire(struct sim *sim, struct node *node) {
    node_lose_disk(node);
    node->retired_until_ms = sim->now_ms + 2 * SIM_SESSION_TIMEOUT_MS;
    sim_schedule(sim, 1000, (struct sim_event){.run = tend_dead_replica, .node = node});
}

static void on_left(struct sim *sim, struct call *call) { retire(sim, call->node); }

static void tend_restore(struct sim *sim, struct sim_event *event) {
    struct storm *storm = event->data;
    struct node *node = any_node(sim);
    if (node->replica && node_report(node).can_be_restored) node_restore(node);
    storm->is_restoring = sim->truth.restoring || !sim->truth.lineage;
    if (storm->is_restoring || storm->raging || find_divergence(sim))
        sim_schedule(sim, pick(sim, 600), *event);
}

static bool all_know_each_other(struct sim *sim) {
    for (struct node *node = sim->nodes; node < sim->nodes + sim->node_count; node++) {
        if (!node->replica) return false;
        struct replica_report report = node_report(node);
        if (!report.is_online || report.members.count != sim->node_count) return false;
    }
    return true;
}

static void cause_disaster(struct sim *sim, struct storm *storm, struct node *node) {
    bool has_peer = sim->truth.registered & ~slot_bit(state_slot_of(&sim->truth, node->name));
    if (storm->disaster == KEEPER_WIPED ? !all_know_each_other(sim) : !has_peer) return;
    switch (storm->disaster) {
    case DISK_LOST:
        sim->disks_lost++;
        retire(sim, node);
        break;
    case REPLICA_DROPPED:
        sim->disks_lost++; // as soon as it has left, its copies no longer count
        call_send(node, (struct replica_request){.kind = REQUEST_LEAVE}, on_left, NULL);
        break;
    case PART_DAMAGED: node_damage_part(node); break;
    case KEEPER_WIPED:
        sim_wipe_keeper(sim);
        storm->is_restoring = true;
        sim_schedule(sim, 0, (struct sim_event){.run = tend_restore, .data = storm});
        break;
    case NO_DISASTER:
    case DISASTER_COUNT: break;
    }
    storm->disaster = NO_DISASTER;
}

static void crash_briefly(struct sim *sim, struct sim_event *event) {
    const struct storm *storm = sim->context;
    if (storm->is_restoring) return;
    node_crash(event->node);
    sim_schedule(sim, pick(sim, 10), (struct sim_event){.run = restart, .node = event->node});
}

static void cut_briefly(struct sim *sim, struct sim_event *event) {
    link_cut(event->node, pick(sim, 10));
}

static void ambush(struct sim *sim, struct node *node, enum sim_moment moment) {
    if (!sim_chance(sim, moment == SIM_APPENDING ? 4 : 10)) return;
    bool cuts = moment == SIM_APPENDING && sim_chance(sim, 60);
    sim_schedule(sim, pick(sim, 2),
                 (struct sim_event){.run = cuts ? cut_briefly : crash_briefly, .node = node});
    // The writer's entry then arrives after the peer has started again.
    if (moment == SIM_SUPPLIED) {
        struct node *slow = any_node(sim);
        slow->last_sent_ms = MAX(slow->last_sent_ms, sim->now_ms + 100);
    }
}

static void cause_fault(struct sim *sim, struct sim_event *event) {
    struct storm *storm = event->data;
    if (!storm->raging) return;
    struct node *node = any_node(sim);
    uint64_t choice = pick(sim, 100), outage_ms = pick(sim, sim_chance(sim, 60) ? 100 : 6000);
    if (choice < 28) {
        // A crash on top of a wipe can lose the only record of an insert's token.
        (choice < 22 && !storm->is_restoring ? node_crash : node_stop)(node);
        sim_schedule(sim, outage_ms, (struct sim_event){.run = restart, .node = node});
    } else if (choice < 58) {
        link_cut(node, outage_ms);
    } else if (choice < 70) {
        node->mute = sim_chance(sim, 30);
        node->deaf = sim_chance(sim, 30);
        node->disk_is_full = sim_chance(sim, 20);
    } else if (choice < 85) {
        change_policy(sim, node);
    } else if (storm->disaster) {
        cause_disaster(sim, storm, node);
    }
    check_durability(sim);
    sim_schedule(sim, pick(sim, sim_chance(sim, 60) ? 20 : storm->duration_ms / 4), *event);
}

static void calm_down(struct sim *sim, struct storm *storm) {
    storm->raging = false;
    sim->ambush = NULL;
    sim->loss_percent = 0;
    sim->nodes[0].settings.policy.may_lead = true;
    sim->nodes[sim->node_count - 1].settings.policy.fetch_only = false;
    for (struct node *node = sim->nodes; node < sim->nodes + sim->node_count; node++) {
        node->mute = node->deaf = node->disk_is_full = false;
        node->settings.policy.merges_stopped = false;
        node->settings.fetches_stopped = node->settings.queue_stopped = false;
        node_apply_settings(node);
        node_start(node);
    }
}

static const char *find_unrest(struct sim *sim, const struct storm *storm) {
    for (size_t i = 0; i < sim->node_count; i++)
        if (!sim->nodes[i].replica) return "a replica is down";
    if (changes_tidy(any_node(sim))) return "a move or a failing mutation cannot be ended";
    const char *divergence = find_divergence(sim);
    return divergence ? divergence : storm->open_inserts ? "an insert never succeeds" : NULL;
}

void storm_run(struct sim *sim) {
    struct storm storm = {
        .raging = true, .disaster = sim_chance(sim, 50) ? pick(sim, DISASTER_COUNT) : NO_DISASTER};
    storm.truncates = storm.disaster != KEEPER_WIPED && sim_chance(sim, 35);
    storm.changes = sim_chance(sim, 60);
    storm.duration_ms = sim_chance(sim, 10) ? 12000 : sim_chance(sim, 30) ? 4000 : 600;
    sim->context = &storm;
    sim->ambush = sim_chance(sim, 40) ? ambush : NULL;
    sim->max_delay_ms = 1 << pick(sim, 8);
    sim->loss_percent = sim_chance(sim, 50) ? pick(sim, 20) : 0;
    sim->nodes_per_segment = sim_chance(sim, 60) ? 2 + pick(sim, 30) : DEFAULT_NODES_PER_SEGMENT;
    any_node(sim)->merges_wrongly = sim_chance(sim, 15);
    for (size_t i = 0; i < sim->node_count; i++) {
        if (sim_chance(sim, 50)) change_policy(sim, &sim->nodes[i]);
        sim_schedule(sim, sim_chance(sim, 85) ? 0 : pick(sim, storm.duration_ms),
                     (struct sim_event){.run = restart, .node = &sim->nodes[i]});
    }
    sim_schedule(sim, 0, (struct sim_event){.run = act_as_client, .data = &storm});
    sim_schedule(sim, 0, (struct sim_event){.run = cause_fault, .data = &storm});
    sim_run(sim, storm.duration_ms);
    calm_down(sim, &storm);
    const char *unrest;
    while ((unrest = find_unrest(sim, &storm))) {
        SIM_CHECK(sim, sim->now_ms < storm.duration_ms + CALM_MS, "%s", unrest);
        sim_run(sim, 2000);
    }
    check_durability(sim);
}
