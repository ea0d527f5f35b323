#include "storage/replication/report.h"

#include "storage/replication/machine.h"

#define NO_MERGER_TEXT                                                                             \
    "No active replica may merge: each has always_fetch_merged_part = 1, or has stopped merges. "  \
    "Run ALTER TABLE ... MODIFY SETTING always_fetch_merged_part = 0 on one of them"

static const char *explain_merger(const struct replica *replica, const char *names,
                                  struct arena *arena) {
    const char *setting = replica->settings.policy.fetch_only
                              ? "always_fetch_merged_part"
                              : "execute_merges_on_single_replica_time_threshold";
    if (!*names)
        return arena_printf(arena, "Waiting for the leader to name a merger, because of %s",
                            setting);
    return arena_printf(arena, "Waiting for replica %s to merge it, because of %s", names, setting);
}

static const char *explain(const struct replica *replica, struct decision decision,
                           struct arena *arena) {
    AUTO(buffer) list = {0};
    peers_print(replica, decision.peers, &list);
    const char *names = buffer_text(&list);
    switch (decision.step) {
    case STEP_RUNNING: return "";
    case STEP_FETCH:
    case STEP_MERGE: return "About to start";
    case STEP_ASK_EVERYONE: return "No replica has the part; asking each what it holds of it";
    case WAIT_KEEPER: return arena_strdup(arena, replica->trouble.message);
    case WAIT_QUEUE_STOPPED: return "The queue is stopped: run SYSTEM START REPLICATION QUEUES";
    case WAIT_FETCHES_STOPPED: return "Fetches are stopped: run SYSTEM START FETCHES";
    case WAIT_MERGES_STOPPED: return "Merges are stopped: run SYSTEM START MERGES";
    case WAIT_FETCH_SLOT: return "Waiting for another download of this table to finish";
    case WAIT_MERGE_SLOT: return "Waiting for another merge of this table to finish";
    case WAIT_READY: return "Merged here; waiting for the log to confirm the result";
    case WAIT_RETRY: return "The last try failed, as last_exception says; waiting to try again";
    case WAIT_MERGER: return explain_merger(replica, names, arena);
    case WAIT_NO_MERGER: return NO_MERGER_TEXT;
    case WAIT_SOURCES: return "Waiting for the parts to merge to arrive";
    case WAIT_REPLACEMENT: return "Here; waiting for the other parts that replace the partition";
    case WAIT_PUSH: return arena_printf(arena, "Replica %s is sending the part", names);
    case WAIT_INQUIRY:
        return arena_printf(arena, "No replica has the part; waiting to hear what %s holds of it",
                            names);
    case WAIT_HOLDER:
        return arena_printf(arena,
                            "No active replica has the part; waiting for %s. Start it, or give up "
                            "what only it holds with SYSTEM DROP REPLICA",
                            names);
    case WAIT_FORMER_DISK:
        return arena_printf(arena,
                            "The part was only on the former disk of %s. To give it up, drop the "
                            "table on that replica and create it again",
                            names);
    }
    UNREACHABLE();
}

static struct part_names copy_names(const struct part_names *names, struct arena *arena) {
    struct part_names copy = {0};
    EACH (name, names) ARENA_PUSH(arena, &copy, *name);
    return copy;
}

static struct queue_item describe_task(const struct replica *replica, const struct shelf *shelf,
                                       const struct task *task, struct arena *arena) {
    const struct table_state *state = &replica->state;
    const struct state_partition *partition = state_find_partition(state, shelf->id);
    const struct state_part *part = partition_part(partition, &task->name);
    const struct planned_merge *merge = partition_merge_over(partition, &task->name);
    if (merge && !part_name_equal(&merge->name, &task->name)) merge = NULL;
    const char *error = task->error ? task->error : merge ? merge->error : NULL;
    struct decision decision = queue_decide(replica, shelf, task);
    struct queue_item item = {
        .name = task->name,
        .entry = task->from.entry,
        .create_time_s = task->from.time_s,
        .source_replica = arena_strdup(arena, state_member_name(state, task->from.author)),
        .merger = arena_strdup(arena, state_member_name(state, merge ? merge->merger : NO_SLOT)),
        .running = task->job != 0,
        .reason = explain(replica, decision, arena),
        .tries = task->tries,
        .waits = task->waits,
        .last_wait_s = task->last_wait_s,
        .last_try_s = task->last_try_s,
        .error = error ? arena_strdup(arena, error) : "",
        .last_error_s = task->last_error_s,
    };
    EACH_SLOT (slot, decision.step == WAIT_HOLDER ? decision.peers : 0)
        ARENA_PUSH(arena, &item.absent_holders,
                   arena_strdup(arena, state_member_name(state, slot)));
    if (merge || part) item.sources = copy_names(merge ? &merge->sources : &part->sources, arena);
    uint64_t reason = merge ? merge->terms.reason : part ? part->terms.reason : 0;
    item.is_merge = task->name.level > 0 || reason == NOT_A_MERGE;
    item.type = entry_kind_name(reason == NOT_A_MERGE    ? ENTRY_MUTATE_PART
                                : item.is_merge          ? ENTRY_MERGE_PARTS
                                : part && part->attached ? ENTRY_ATTACH_PART
                                                         : ENTRY_GET_PART);
    return item;
}

static const char *find_warning(const struct replica *replica, struct arena *arena) {
    const struct table_state *state = &replica->state;
    if (replica->stage == STAGE_HALTED || (replica->stage != STAGE_ONLINE && replica->expired))
        return arena_printf(arena, "%s. %s", replica->trouble.message, replica->trouble.hint);
    if (replica->stage != STAGE_ONLINE) return "";
    if (state->restoring) {
        AUTO(buffer) names = {0};
        peers_print(replica, state->restoring, &names);
        return arena_printf(arena,
                            "Its old parts are not merged until %s has run SYSTEM RESTORE REPLICA, "
                            "or is dropped with SYSTEM DROP REPLICA",
                            buffer_text(&names));
    }
    if (state->merge_count && !peers_mergers(replica)) return NO_MERGER_TEXT;
    if (peers_leader(replica) == NO_SLOT)
        return "No active replica may lead, so nobody plans merges. Run ALTER TABLE ... MODIFY "
               "SETTING replicated_can_become_leader = 1 on one of them";
    EACH (partition, &state->partitions) {
        if ((*partition)->departure.below)
            return arena_printf(arena,
                                "Partition %s is being moved to %s, and its rows may be in both "
                                "tables. If that was cut short, repeat the MOVE PARTITION",
                                (*partition)->id, (*partition)->departure.path);
    }
    if (state->lost_parts)
        return arena_printf(arena, "Rows are lost: no replica had %llu of its parts in full",
                            (unsigned long long)state->lost_parts);
    return "";
}

void replica_report(const struct replica *replica, struct arena *arena,
                    struct replica_report *out) {
    bool is_online = replica->stage == STAGE_ONLINE;
    *out = (struct replica_report){
        .is_online = is_online,
        .is_leader = is_online && peers_leader(replica) == replica->slot,
        .is_halted = replica->stage == STAGE_HALTED,
        .can_be_restored = replica->can_be_restored,
        .session_expired = replica->expired,
        .lacks_merger = is_online && !peers_mergers(replica),
        .lacks_leader = is_online && peers_leader(replica) == NO_SLOT,
        .planned_merges = replica->state.merge_count,
        .settings = replica->settings,
        .trouble = is_online ? "" : arena_strdup(arena, replica->trouble.message),
        .warning = find_warning(replica, arena),
        .offline_ms = is_online ? 0 : replica->time.now_ms - replica->offline_since_ms,
        .generation = replica->state.generation,
        .entries = replica->state.entries,
        .lost_parts = replica->state.lost_parts,
        .last_update_s = replica->last_update_s,
    };
    EACH_SLOT (slot, replica->state.registered) {
        bool active = replica->active & slot_bit(slot);
        const char *address = active ? replica->peers[slot].presence.address : NULL;
        ARENA_PUSH(arena, &out->members,
                   (struct contact){arena_strdup(arena, replica->state.members[slot].name),
                                    arena_strdup(arena, address),
                                    replica->state.members[slot].incarnation});
    }
    EACH (shelf, &replica->shelves) {
        EACH (task, &(*shelf)->tasks)
            ARENA_PUSH(arena, &out->queue, describe_task(replica, *shelf, *task, arena));
    }
}

static const char *find_obstacle(const struct replica *replica, struct arena *arena) {
    struct error cause;
    if (replica->stage == STAGE_HALTED) return arena_strdup(arena, replica->trouble.message);
    if (replica->stage != STAGE_ONLINE) return NULL;
    if (outcome_check_can_merge(replica, &cause))
        return arena_printf(arena, "%s. %s", cause.message, cause.hint);
    const struct replica_settings *settings = &replica->settings;
    enum step step = settings->queue_stopped ? WAIT_QUEUE_STOPPED
                     : settings->policy.fetch_only
                         ? (settings->fetches_stopped ? WAIT_FETCHES_STOPPED : STEP_RUNNING)
                     : settings->policy.merges_stopped ? WAIT_MERGES_STOPPED
                                                       : STEP_RUNNING;
    return step == STEP_RUNNING ? NULL : explain(replica, (struct decision){.step = step}, arena);
}

// A mutation is done here once no part needs it: none of the state's, and none that is shown here.
static void add_parts_to_do(const struct replica *replica, const struct state_partition *partition,
                            uint64_t block, struct mutation_status *status, struct arena *arena) {
    const struct shelf *shelf = shelf_find(replica, partition->id);
    ARENA_PUSH(arena, &status->blocks, part_name_of_block(partition->id, block));
    EACH (part, &partition->parts) {
        if (part_name_version(&part->name) >= block) continue;
        ARENA_PUSH(arena, &status->to_do, part->name);
        if (!status->obstacle && replica->stage == STAGE_ONLINE &&
            !(part->holders & replica->active) && !leader_can_reach(replica, part))
            status->obstacle = arena_printf(arena, "No active replica is known to hold part %s",
                                            part_name_format(&part->name).text);
    }
    for (size_t i = 0; shelf && i < shelf->parts.count; i++) {
        const struct part_name *name = &shelf->parts.items[i].name;
        const struct state_part *part = partition_covering(partition, name);
        if (part && part_name_version(name) < block && part_name_version(&part->name) >= block)
            ARENA_PUSH(arena, &status->to_do, *name);
    }
}

struct mutation_list replica_mutations(const struct replica *replica, struct arena *arena) {
    const struct table_state *state = &replica->state;
    const char *obstacle = find_obstacle(replica, arena);
    struct mutation_list list = {0};
    EACH (mutation, &state->mutations)
        ARENA_PUSH(arena, &list,
                   {mutation->number, mutation->time_s,
                    arena_printf(arena, "%010lu", mutation->number - 1),
                    arena_strdup(arena, mutation->shown), .obstacle = obstacle,
                    .failure = mutation->failure});
    EACH (partition, &state->partitions) {
        EACH (taken, &(*partition)->mutations) {
            size_t at = state_find_mutation(state, taken->number) - state->mutations.items;
            if (at < list.count)
                add_parts_to_do(replica, *partition, taken->block, &list.items[at], arena);
        }
    }
    EACH (status, &list) {
        if (!status->to_do.count) status->failure = (struct mutation_failure){0};
        status->failure.error = arena_strdup(arena, status->failure.error);
    }
    return list;
}

const struct table_state *replica_state(const struct replica *replica) { return &replica->state; }
