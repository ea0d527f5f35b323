// A simulated server: the host of one replica.
#include <stdio.h>
#include <stdlib.h>

#include "storage/replication/restore.h"
#include "storage/replication/snapshot.h"
#include "tests/simulation/sim.h"

enum { MAX_PUSH_BYTES = 1000, SETTLE_SOON_PERCENT = 80 };

static struct node *node_of(struct replica_host *host) {
    return CONTAINER_OF(host, struct node, host);
}

static struct replica_time time_of(const struct node *node) {
    return (struct replica_time){node->sim->now_ms, node->sim->now_ms / 1000};
}

struct part_copy node_new_copy(struct node *node, const struct content *content, struct uuid id) {
    struct stored_part *part = ARENA_NEW(&node->sim->arena, stored_part);
    *part = (struct stored_part){.content = content, .id = id, .identity = part};
    node->copies_out++;
    struct part_copy copy = {.handle = part, .id = id, .facts = content->facts};
    memcpy(copy.partition, content->partition, PARTITION_ID_SIZE);
    return copy;
}

struct stored_part *node_part(struct node *node, const struct part_copy *copy) {
    struct stored_part *part = copy->handle;
    SIM_CHECK(node->sim, !part->ended, "%s uses a copy that it has given back", node->name);
    return part;
}

static struct stored_part take_back(struct node *node, const struct part_copy *copy) {
    struct stored_part *part = node_part(node, copy);
    part->ended = true;
    node->copies_out--;
    return *part;
}

void node_stage(struct node *node, const struct part_copy *copy) {
    disk_write(&node->disk, (struct disk_change){DISK_PUT, .part = *node_part(node, copy)});
    disk_sync(&node->disk);
}

static void put_active(struct node *node, const struct part_copy *copy,
                       const struct part_name *name, bool joins_previous) {
    EACH (part, &node->disk.live.parts) {
        bool is_replaced =
            part_name_covers(name, &part->name) && !part_name_equal(name, &part->name);
        SIM_CHECK(node->sim, !part->active || is_replaced || !part_name_overlaps(name, &part->name),
                  "%s activates %s over an active part", node->name, part_name_format(name).text);
    }
    struct disk_change change = {DISK_PUT, .part = take_back(node, copy),
                                 .joins_previous = joins_previous};
    change.part.active = true;
    change.part.name = *name;
    disk_write(&node->disk, change);
    check_no_row_twice(node);
}

static void activate(struct replica_host *host, const struct part_copy *copy,
                     const struct part_name *name) {
    put_active(node_of(host), copy, name, false);
}

static void discard(struct replica_host *host, const struct part_copy *copy) {
    disk_write(&node_of(host)->disk,
               (struct disk_change){DISK_ERASE, .part = take_back(node_of(host), copy)});
}

static void drop_range(struct replica_host *host, const struct part_name *range) {
    disk_write(&node_of(host)->disk, (struct disk_change){DISK_DROP_RANGE, .part.name = *range});
}

static void replace(struct replica_host *host, const struct part_name *range,
                    const struct part_copy *copies, const struct part_name *names, size_t count) {
    drop_range(host, range);
    for (size_t i = 0; i < count; i++) put_active(node_of(host), &copies[i], &names[i], true);
    node_of(host)->sim->withheld += count > 1;
}

static int alter(struct replica_host *host, const char *schema, UNUSED struct error *err) {
    struct node *node = node_of(host);
    uint64_t version = strtoul(strchr(schema, '\n') + 1, NULL, 10);
    SIM_CHECK(node->sim, version > node->disk.live.schema_version,
              "%s goes back to an older schema", node->name);
    disk_write(&node->disk, (struct disk_change){DISK_ALTER, .schema_version = version});
    return 0;
}

static void save(struct replica_host *host, enum saved_kind kind, struct slice bytes) {
    struct node *node = node_of(host);
    bytes.data = arena_copy(&node->sim->arena, bytes.data, bytes.size);
    disk_write(&node->disk, (struct disk_change){DISK_SAVE, .saved_kind = kind, .bytes = bytes});
    // As CREATE TABLE does before it answers.
    if (kind == SAVED_STATE && !node->has_joined) disk_sync(&node->disk);
    node->has_joined |= kind == SAVED_STATE;
}

static void detach(struct replica_host *host, const struct part_name *name, bool on_request) {
    struct sim *sim = node_of(host)->sim;
    // A crash can bring back a part that an inquiry was told is not here.
    SIM_CHECK(sim, on_request || sim->disks_lost, "%s cannot explain part %s", node_of(host)->name,
              part_name_format(name).text);
    sim->detached += on_request;
    drop_range(host, name);
}

static void detach_copy(struct replica_host *host, const struct part_copy *copy,
                        UNUSED const struct part_name *name) {
    node_of(host)->sim->detached++;
    discard(host, copy);
}

static void release(struct replica_host *host, const struct part_copy *copy) {
    take_back(node_of(host), copy);
}

// A cancelled job may still succeed, which is the harder case.
static void cancel_job(UNUSED struct replica_host *host, UNUSED uint64_t id) {}
static void warn(UNUSED struct replica_host *host, UNUSED const char *message) {}

void node_init(struct node *node, struct sim *sim, size_t index) {
    *node = (struct node){
        .host = {link_ask, activate, discard, drop_range, save, replace, alter, detach, detach_copy,
                 release, job_start, cancel_job, job_push, job_notify, call_on_answer, warn},
        .sim = sim,
        .settings = {.policy.may_lead = true,
                     .merge_limits = {UINT64_MAX, 100},
                     .max_planned_merges = 1000},
        .disk_id = random_next(&sim->random),
    };
    snprintf(node->name, sizeof node->name, "r%u", (unsigned)(uint8_t)index);
}

static void settle(struct sim *sim, struct sim_event *event);

static void wake_at(struct node *node, uint64_t when_ms) {
    if (when_ms >= node->wake_ms) return;
    node->wake_ms = MAX(when_ms, node->sim->now_ms);
    sim_schedule(node->sim, node->wake_ms - node->sim->now_ms,
                 (struct sim_event){.run = settle, .node = node, .life = node->life});
}

static void settle_now(struct node *node) {
    wake_at(node, replica_settle(node->replica, time_of(node)));
    check_replacements(node);
}

static void settle(struct sim *sim, struct sim_event *event) {
    if (event->node->wake_ms > sim->now_ms) return;
    event->node->wake_ms = NEVER;
    settle_now(event->node);
}

// Like the server's loop, it sometimes takes several events before it settles.
void node_deliver(struct node *node, struct replica_event event) {
    replica_step(node->replica, &event, time_of(node));
    wake_at(node, node->sim->now_ms + !sim_chance(node->sim, SETTLE_SOON_PERCENT));
}

static int compare_parts(const void *a, const void *b) {
    return part_name_compare(&((const struct named_part *)a)->name,
                             &((const struct named_part *)b)->name);
}

void node_start(struct node *node) {
    if (node->replica || node->retired_until_ms) return;
    struct sim *sim = node->sim;
    node->incarnation = random_next(&sim->random) | 1;
    node->copies_out = 0;
    struct named_parts active = {0};
    VECTOR(struct part_copy) staged = {0};
    EACH (part, &node->disk.live.parts) {
        struct part_copy copy = node_new_copy(node, part->content, part->id);
        ((struct stored_part *)copy.handle)->identity = part->identity;
        if (part->active)
            ARENA_PUSH(&sim->arena, &active, (struct named_part){part->name, part->id, copy.facts});
        else
            ARENA_PUSH(&sim->arena, &staged, copy);
    }
    if (active.count) qsort(active.items, active.count, sizeof *active.items, compare_parts);
    node->copies_out -= active.count;
    struct replica_options options = {
        .path = "/t",
        .name = node->name,
        .address = node->name,
        .schema = sim->truth.schema,
        .schema_version = node->disk.live.schema_version,
        .disk = node->disk_id,
        .incarnation = node->incarnation,
        .settings = node->settings,
        .nodes_per_segment = sim->nodes_per_segment,
        .max_push_bytes = MAX_PUSH_BYTES,
        .saved_state = node->disk.live.saved[SAVED_STATE],
        .saved_mark = node->disk.live.saved[SAVED_MARK],
        .is_restored = node->is_restored,
        .active = &active,
        .staged = staged.items,
        .staged_count = staged.count,
    };
    struct error err;
    SIM_CHECK(sim, !replica_create(&options, &node->host, time_of(node), &node->replica, &err),
              "%s", err.message);
    node->is_restored = false;
    node->life++;
    node->wake_ms = NEVER;
    link_connect(node);
}

void node_stop(struct node *node) {
    if (!node->replica) return;
    replica_destroy(MOVE(node->replica), true);
    SIM_CHECK(node->sim, !node->copies_out, "%s has leaked a copy", node->name);
    disk_sync(&node->disk);
    link_abandon(node, true);
}

void node_crash(struct node *node) {
    if (!node->replica) return;
    link_abandon(node, false);
    disk_crash(&node->disk, &node->sim->random);
    // Freeing the replica must not touch what the crash has left.
    struct disk left = node->disk;
    node->disk = (struct disk){0};
    replica_destroy(MOVE(node->replica), false);
    disk_cleanup(&node->disk);
    node->disk = left;
}

void node_lose_disk(struct node *node) {
    node_crash(node);
    disk_cleanup(&node->disk);
    node->disk_id = random_next(&node->sim->random);
    node->has_joined = false;
}

void node_damage_part(struct node *node) {
    const struct disk_image *image = &node->disk.live;
    if (!node->replica || !image->parts.count) return;
    struct stored_part part =
        image->parts.items[random_below(&node->sim->random, image->parts.count)];
    if (!part.active) return;
    node->sim->disks_lost++;
    node->was_damaged = true;
    disk_write(&node->disk, (struct disk_change){DISK_ERASE, .part = part});
    node_deliver(node, (struct replica_event){REPLICA_PART_DAMAGED, .damage.name = part.name});
}

void node_restore(struct node *node) {
    struct sim *sim = node->sim;
    node_stop(node);
    if (!map_get(&sim->keeper.nodes, slice_of("/t/metadata"))) {
        struct error err;
        table_state_cleanup(&sim->truth);
        SIM_CHECK(sim, !snapshot_decode(node->disk.live.saved[SAVED_STATE], &sim->truth, &err),
                  "%s", err.message);
        restore_begin(&sim->truth, sim->truth.generation + 1);
        struct restore_writes writes = restore_writes("/t", &sim->truth, 0, NULL, &sim->arena);
        EACH (chunk, &writes.chunks) sim_write(sim, chunk, 1);
        sim_write(sim, writes.commit.items, writes.commit.count);
    }
    node->is_restored = true;
    node_start(node);
}

void node_apply_settings(struct node *node) {
    if (node->replica)
        node_deliver(node, (struct replica_event){REPLICA_SETTINGS, .settings = node->settings});
}

struct replica_report node_report(struct node *node) {
    struct replica_report report;
    settle_now(node);
    replica_report(node->replica, &node->sim->arena, &report);
    EACH (item, &report.queue)
        SIM_CHECK(node->sim, item->running || *item->reason, "a wait has no reason");
    return report;
}
