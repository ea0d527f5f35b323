// What to do about each task: merge, fetch, or wait for something that has a name.
#include "storage/replication/machine.h"

enum {
    MAX_RUNNING_FETCHES = 4, // of each size, and fewer than a pool has threads
    MAX_RUNNING_MERGES = 8,
    PUSH_PATIENCE_MS = 100,
};

static struct decision decision_of(enum step step, uint64_t peers) {
    return (struct decision){step, peers, NEVER};
}

static bool holds_all(const struct shelf *shelf, const struct part_names *sources) {
    EACH (source, sources) {
        if (!shelf_holds(shelf, source)) return false;
    }
    return sources->count > 0;
}

static bool will_hold_all(const struct shelf *shelf, const struct part_names *sources) {
    EACH (source, sources) {
        if (shelf_holds(shelf, source)) continue;
        const struct task *task = task_find(shelf, source);
        if (!task || !task->job || task->job_kind != JOB_MERGE) return false;
    }
    return sources->count > 0;
}

// When a replica with a threshold stops waiting for another to merge.
static uint64_t patience_ends_ms(const struct replica *replica, const struct task *task) {
    uint64_t threshold_s = MIN(replica->settings.policy.threshold_s, (uint64_t)UINT32_MAX);
    return task->seen_ms + threshold_s * 1000;
}

static struct decision merge_here(const struct replica *replica, const struct shelf *shelf,
                                  const struct task *task, const struct part_names *sources) {
    if (replica->settings.policy.merges_stopped) return decision_of(WAIT_MERGES_STOPPED, 0);
    if (!holds_all(shelf, sources)) return decision_of(WAIT_SOURCES, 0);
    if (replica->time.now_ms < task->retry_ms && task->job_kind == JOB_MERGE)
        return (struct decision){WAIT_RETRY, 0, task->retry_ms};
    bool has_room = replica->running[JOB_MERGE][task->is_large] < MAX_RUNNING_MERGES;
    return decision_of(has_room ? STEP_MERGE : WAIT_MERGE_SLOT, 0);
}

static struct decision decide_planned(const struct replica *replica, const struct shelf *shelf,
                                      const struct task *task, const struct planned_merge *merge) {
    uint64_t mergers = peers_mergers(replica), named = slot_bit(merge->merger) & mergers;
    if (replica->settings.policy.fetch_only)
        return decision_of(mergers ? WAIT_MERGER : WAIT_NO_MERGER, named);
    uint64_t until_ms = patience_ends_ms(replica, task);
    if (merge->merger != replica->slot && replica->time.now_ms < until_ms &&
        !replica->settings.policy.merges_stopped)
        return (struct decision){WAIT_MERGER, named, until_ms};
    return merge_here(replica, shelf, task, &merge->sources);
}

// Every active peer has been asked.
static struct decision decide_unavailable(const struct replica *replica, const struct task *task,
                                          const struct state_part *part) {
    uint64_t others = replica->state.registered & ~slot_bit(replica->slot);
    uint64_t offline = others & ~replica->active;
    uint64_t until_ms = machine_others(replica) ? task->retry_ms : NEVER;
    if (!(others & ~task->lacking) && !offline && !part->former_disks)
        return decision_of(STEP_ASK_EVERYONE, 0);
    if (task->unreachable & replica->active) return (struct decision){WAIT_RETRY, 0, until_ms};
    if (part->holders & offline)
        return (struct decision){WAIT_HOLDER, part->holders & offline, until_ms};
    if (offline) return (struct decision){WAIT_HOLDER, offline, until_ms};
    return (struct decision){WAIT_FORMER_DISK, part->former_disks, until_ms};
}

static struct decision decide_fetch(const struct replica *replica, const struct task *task,
                                    const struct state_part *part) {
    if (replica->settings.fetches_stopped) return decision_of(WAIT_FETCHES_STOPPED, 0);
    uint64_t push_ends_ms = task->seen_ms + PUSH_PATIENCE_MS;
    if (part->pushed && replica->time.now_ms < push_ends_ms)
        return (struct decision){WAIT_PUSH, slot_bit(part->from.author), push_ends_ms};
    uint64_t untried = machine_others(replica) & ~task->lacking & ~task->unreachable;
    if (!untried) {
        struct decision stuck = decide_unavailable(replica, task, part);
        if (replica->time.now_ms < stuck.until_ms) return stuck;
        untried = machine_others(replica);
    }
    if (replica->running[JOB_FETCH][task->is_large] >= MAX_RUNNING_FETCHES)
        return decision_of(WAIT_FETCH_SLOT, 0);
    return decision_of(STEP_FETCH, untried & part->holders ? untried & part->holders : untried);
}

static struct decision decide_ready(const struct replica *replica, const struct shelf *shelf,
                                    const struct task *task, const struct state_part *part) {
    const struct merge_policy *policy = &replica->settings.policy;
    if (part->inquiry.entry)
        return decision_of(WAIT_INQUIRY, replica->state.registered & ~part->inquiry.answered);
    if (replacement_find(replica, &part->name)) return decision_of(WAIT_REPLACEMENT, 0);
    if (policy->fetch_only || task->must_fetch || !state_can_remake(&replica->state, part) ||
        !will_hold_all(shelf, &part->sources))
        return decide_fetch(replica, task, part);
    if (!policy->threshold_s) return merge_here(replica, shelf, task, &part->sources);

    // With a threshold it merges only if the result cannot be had in time.
    struct decision fetch = decide_fetch(replica, task, part);
    bool is_stuck = fetch.step == WAIT_RETRY || fetch.step == WAIT_HOLDER ||
                    fetch.step == WAIT_FORMER_DISK || fetch.step == WAIT_FETCHES_STOPPED;
    uint64_t until_ms = patience_ends_ms(replica, task);
    if (fetch.step == STEP_ASK_EVERYONE || (is_stuck && replica->time.now_ms >= until_ms))
        return merge_here(replica, shelf, task, &part->sources);
    if (is_stuck) fetch.until_ms = MIN(fetch.until_ms, until_ms);
    return fetch;
}

struct decision queue_decide(const struct replica *replica, const struct shelf *shelf,
                             const struct task *task) {
    if (task->job) return decision_of(STEP_RUNNING, 0);
    if (replica->stage != STAGE_ONLINE) return decision_of(WAIT_KEEPER, 0);
    if (task->has_result) return decision_of(WAIT_READY, 0);
    if (replica->settings.queue_stopped) return decision_of(WAIT_QUEUE_STOPPED, 0);
    const struct state_partition *partition = state_find_partition(&replica->state, shelf->id);
    const struct state_part *part = partition_part(partition, &task->name);
    if (part) return decide_ready(replica, shelf, task, part);
    const struct planned_merge *merge = partition_merge_over(partition, &task->name);
    ASSERT(merge && part_name_equal(&merge->name, &task->name));
    return decide_planned(replica, shelf, task, merge);
}

static void start(struct replica *replica, struct task *task, struct job job) {
    job.id = task->job = ++replica->jobs_started;
    job.name = task->name;
    task->job_kind = job.kind;
    task->tries++;
    task->last_try_s = replica->time.wall_s;
    job.is_large = task->is_large;
    replica->running[job.kind][job.is_large]++;
    replica->host->start_job(replica->host, &job);
}

static void start_fetch(struct replica *replica, const struct state_part *part, struct task *task,
                        uint64_t peers) {
    if (!(peers & ~task->lacking & ~task->unreachable)) task->lacking = task->unreachable = 0;
    // Taking turns spreads a new replica's downloads over its peers.
    for (uint64_t skip = replica->jobs_started % __builtin_popcountll(peers); skip; skip--)
        peers &= peers - 1;
    task->job_peer = first_slot(peers);
    ASSERT(task->job_peer != NO_SLOT);
    start(replica, task,
          (struct job){.kind = JOB_FETCH,
                       .digest = part->facts.digest,
                       .was_attached = part->attached,
                       .peer = peers_contact(replica, task->job_peer),
                       .entries = replica->state.entries});
}

static void start_merge(struct replica *replica, const struct state_partition *partition,
                        struct task *task) {
    const struct state_part *part = partition_part(partition, &task->name);
    const struct planned_merge *plan = part ? NULL : partition_merge_over(partition, &task->name);
    const struct part_names *sources = part ? &part->sources : &plan->sources;
    const struct plan_terms *terms = part ? &part->terms : &plan->terms;
    AUTO_VECTOR(struct mutation_text) texts = {0};
    EACH (taken, &partition->mutations) {
        const struct state_mutation *mutation = state_find_mutation(&replica->state, taken->number);
        if (terms->reason == NOT_A_MERGE && taken->block > part_name_version(sources->items) &&
            taken->block <= task->name.mutation)
            VECTOR_PUSH(&texts, {mutation->commands, mutation->time_s});
    }
    struct recipe recipe = {terms->reason,         terms->time_s,
                            plan && plan->cleanup, plan ? plan->deduplicate : NULL,
                            texts.items,           texts.count};
    start(replica, task,
          (struct job){.kind = JOB_MERGE, .sources = sources, .recipe = &recipe, .durable = !part});
}

static void ask_everyone(struct replica *replica, const struct state_part *part) {
    if (writer_has(replica, ENTRY_PART_MISSING, &part->name)) return;
    machine_warn(replica, "No replica has part %s; asking each what it holds of it",
                 part_name_format(&part->name).text);
    writer_add(replica,
               (struct entry){ENTRY_PART_MISSING, .name = part->name, .cites = part->from.entry},
               0);
}

static void run_shelf(struct replica *replica, const struct shelf *shelf) {
    const struct state_partition *partition = state_find_partition(&replica->state, shelf->id);
    EACH (each, &shelf->tasks) {
        struct task *task = *each;
        struct decision decision = queue_decide(replica, shelf, task);
        replica->queue_wake_ms = MIN(replica->queue_wake_ms, decision.until_ms);
        if (decision.step >= WAIT_KEEPER && decision.step != task->waits_for) {
            task->waits++;
            task->last_wait_s = replica->time.wall_s;
        }
        task->waits_for = decision.step;
        if (decision.step == STEP_FETCH)
            start_fetch(replica, partition_part(partition, &task->name), task, decision.peers);
        if (decision.step == STEP_MERGE) start_merge(replica, partition, task);
        if (decision.step == STEP_ASK_EVERYONE)
            ask_everyone(replica, partition_part(partition, &task->name));
    }
}

void queue_settle(struct replica *replica) {
    if (replica->queue_changed || replica->time.now_ms >= replica->queue_wake_ms) {
        replica->queue_changed = false;
        replica->queue_wake_ms = NEVER;
        EACH (shelf, &replica->shelves) {
            if ((*shelf)->tasks.count) run_shelf(replica, *shelf);
        }
    }
    replica->wake_ms = MIN(replica->wake_ms, replica->queue_wake_ms);
}
