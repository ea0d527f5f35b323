// From a request's verdict to its answer. Most wait for the same thing: that some parts, or parts
// that cover them, are active here.
#include "storage/replication/machine.h"
#include "storage/replication/restore.h"

#define RESTORE_HINT "Run SYSTEM RESTORE REPLICA on the others, or drop them."

static bool is_selected(const char *selector, const struct state_partition *partition) {
    return !*selector || text_equal(selector, partition->id);
}

static int begin_duplicate(struct replica *replica, struct pending *pending,
                           const struct entry *entry, const struct token *original) {
    struct replica_request *request = pending->request;
    bool is_identical = original->parts.count == entry->parts.count;
    EACH (made, &original->parts) {
        VECTOR_PUSH(&pending->awaited, made->name);
        is_identical = is_identical && entry_carries_digest(entry, made->facts.digest);
    }
    request->changed_nothing = true;
    if (is_identical || original->copies >= quorum_size(replica, request)) return 0;
    return FAIL_HINT(&request->error, ERR_TOO_FEW_LIVE_REPLICAS,
                     "Repeat it with the same rows as the first time, or under a new token.",
                     "Other rows were stored under this deduplication token, on fewer replicas "
                     "than insert_quorum asks for");
}

static int begin_insert(struct replica *replica, struct pending *pending, const struct entry *entry,
                        struct verdict verdict) {
    if (verdict.kind == VERDICT_STALE)
        return FAIL_HINT(
            &pending->request->error, ERR_ABORTED, "Nothing was stored. Repeat it.",
            "The insert was overtaken: a replica of its quorum has restarted, the "
            "rows that it repeats are being searched for, or an ALTER narrowed a type");
    if (verdict.original) return begin_duplicate(replica, pending, entry, verdict.original);
    if ((pending->request->changed_nothing = verdict.kind == VERDICT_DUPLICATE)) return 0;
    EACH (part, &entry->parts) VECTOR_PUSH(&pending->awaited, part->name);
    return 0;
}

static void await_state(const struct replica *replica, struct pending *pending, bool merges) {
    EACH (each, &replica->state.partitions) {
        const struct state_partition *partition = *each;
        if (!is_selected(pending->request->partition, partition)) continue;
        const struct shelf *shelf = shelf_find(replica, partition->id);
        EACH (part, &partition->parts) {
            if (!shelf_covering(shelf, &part->name)) VECTOR_PUSH(&pending->awaited, part->name);
        }
        if (!merges) continue;
        EACH (merge, &partition->merges) VECTOR_PUSH(&pending->awaited, merge->name);
    }
}

int outcome_check_can_merge(const struct replica *replica, struct error *err) {
    if (peers_leader(replica) == NO_SLOT)
        return FAIL_HINT(err, ERR_NOT_A_LEADER, "Set replicated_can_become_leader = 1 on one.",
                         "No active replica of %s may lead, so nobody plans merges", replica->path);
    if (!peers_mergers(replica))
        return FAIL_HINT(err, ERR_CANNOT_ASSIGN_OPTIMIZE,
                         "On one of them, set always_fetch_merged_part = 0 or run SYSTEM START "
                         "MERGES.",
                         "No active replica of %s may merge", replica->path);
    return 0;
}

static bool needs_merging(const struct replica *replica, const char *selector) {
    EACH (each, &replica->state.partitions) {
        const struct state_partition *partition = *each;
        size_t count = is_selected(selector, partition) ? partition->parts.count : 0;
        if (count > 1 || (count == 1 && partition->parts.items[0].name.level == 0)) return true;
    }
    return false;
}

// The log has been read to its end: now ask the leader.
static int log_optimize(struct replica *replica, struct pending *pending) {
    struct replica_request *request = pending->request;
    if (!request->final) {
        const struct state_partition *partition =
            leader_pick_partition(replica, request->partition);
        request->changed_nothing = !partition;
        if (!partition) return 0;
        memcpy(request->partition, partition->id, PARTITION_ID_SIZE);
    } else if (!(request->change && request->change->rewrites) &&
               !needs_merging(replica, request->partition)) {
        if (request->wait) await_state(replica, pending, false);
        return 0;
    }
    if (replica->stage == STAGE_ONLINE) TRY(outcome_check_can_merge(replica, &request->error));
    struct entry entry = request->change ? entry_copy(request->change) : (struct entry){0};
    entry.kind = ENTRY_OPTIMIZE;
    entry.request = pending->number;
    memcpy(entry.partition, request->partition, PARTITION_ID_SIZE);
    writer_add(replica, entry, 0);
    pending->stage = PENDING_LOGGING;
    return 0;
}

// While merging, `awaited` has the range of blocks that is to become one part in each partition.
static void begin_optimize(const struct replica *replica, struct pending *pending) {
    if (!pending->request->wait) return;
    pending->stage = PENDING_MERGING;
    EACH (each, &replica->state.partitions) {
        const struct state_partition *partition = *each;
        if (!is_selected(pending->request->partition, partition) || !partition->parts.count)
            continue;
        struct part_name range = partition->parts.items[0].name;
        range.max_block = partition->parts.items[partition->parts.count - 1].name.max_block;
        VECTOR_PUSH(&pending->awaited, range);
    }
}

static int begin_sync(const struct replica *replica, struct pending *pending) {
    struct replica_request *request = pending->request;
    request->is_repeat =
        token_is_set(request->token) && state_remembers_statement(&replica->state, request->token);
    if (request->sync_depth == SYNC_LOG) return 0;
    if (replica->state.restoring)
        return FAIL_HINT(&request->error, ERR_UNFINISHED, RESTORE_HINT,
                         "The table at %s may lack rows until every replica is restored",
                         replica->path);
    await_state(replica, pending, request->sync_depth >= SYNC_MERGES);
    return 0;
}

static int begin_leave(struct replica *replica, struct replica_request *request,
                       struct verdict verdict) {
    if (verdict.kind == VERDICT_STALE)
        return FAIL(&request->error, ERR_TABLE_WAS_NOT_DROPPED,
                    "The replica has come back, or has been dropped, meanwhile");
    if (!request->replica) return 0;
    struct node_path folder = layout_replica(machine_layout(replica), request->replica);
    struct keeper_op remove = {KEEPER_REMOVE, folder.text, .version = KEEPER_ANY_VERSION};
    machine_ask(replica, FOR_NOTHING, NO_DETAIL, &remove, 1);
    return 0;
}

static int begin_change(const struct replica *replica, struct replica_request *request,
                        const struct entry *entry, struct verdict verdict) {
    const struct state_partition *partition =
        state_find_partition(&replica->state, entry->partition);
    request->is_stale = verdict.kind == VERDICT_STALE;
    request->is_repeat = verdict.kind == VERDICT_DUPLICATE;
    if (partition)
        request->departure =
            (struct departure){partition->departure.below, partition->departure.token, NULL};
    if (!request->is_stale || !replica->state.restoring) return 0;
    return FAIL_HINT(&request->error, ERR_UNFINISHED, RESTORE_HINT,
                     "The table at %s cannot be altered until every replica is restored",
                     replica->path);
}

int outcome_begin(struct replica *replica, struct pending *pending, const struct entry *entry,
                  struct verdict verdict) {
    struct replica_request *request = pending->request;
    pending->stage = PENDING_PARTS;
    request->moment = (struct table_moment){replica->state.schema_version, replica->state.entries};
    request->mutation = replica->state.mutations_made;
    switch (request->kind) {
    case REQUEST_INSERT: return begin_insert(replica, pending, entry, verdict);
    case REQUEST_LEAVE: return begin_leave(replica, request, verdict);
    case REQUEST_OPTIMIZE:
        if (entry->kind == ENTRY_BARRIER) return log_optimize(replica, pending);
        begin_optimize(replica, pending);
        return 0;
    case REQUEST_SYNC: return begin_sync(replica, pending);
    case REQUEST_CHANGE: return begin_change(replica, request, entry, verdict);
    case REQUEST_START:
    case REQUEST_CATCH_UP: break;
    }
    UNREACHABLE();
}

// Why the parts of a range cannot become one, if that is so.
static int check_progress(const struct replica *replica, const struct state_partition *partition,
                          const struct part_name *range, struct error *err) {
    if (replica->stage != STAGE_ONLINE) return 0;
    TRY(outcome_check_can_merge(replica, err));
    if (restore_freezes(&replica->state, range))
        return FAIL_HINT(err, ERR_CANNOT_ASSIGN_OPTIMIZE, RESTORE_HINT,
                         "The old parts of %s are not merged until every replica is restored",
                         replica->path);
    if (partition->departure.below && partition->departure.below <= range->max_block)
        return FAIL_HINT(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "Repeat the MOVE PARTITION to finish it.",
                         "Partition %s is being moved to %s", partition->id,
                         partition->departure.path);
    EACH (part, &partition->parts) {
        const struct mutation_block *next = partition_next_mutation(partition, &part->name);
        if (next && state_find_mutation(&replica->state, next->number)->failure.error &&
            partition->parts.count > 1)
            return FAIL_HINT(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "See system.mutations.",
                             "Part %s waits for a mutation that fails",
                             part_name_format(&part->name).text);
    }
    EACH (merge, &partition->merges) {
        if (merge->terms.reason != NOT_A_MERGE && part_name_overlaps(&merge->name, range) &&
            !(peers_mergers(replica) & ~merge->failed))
            return FAIL_HINT(
                err, ERR_UNFINISHED, "It is tried again in the background.",
                "The merge into %s has failed on every replica that may run it: %.700s",
                part_name_format(&merge->name).text, merge->error ? merge->error : "");
    }
    EACH (part, &partition->parts) {
        if (part_name_overlaps(&part->name, range) && !(part->holders & replica->active) &&
            !leader_can_reach(replica, part))
            return FAIL_HINT(err, ERR_CANNOT_ASSIGN_OPTIMIZE,
                             "The merge will run once it is back: see system.replication_queue.",
                             "No active replica is known to hold part %s",
                             part_name_format(&part->name).text);
    }
    return 0;
}

static int check_merging(struct replica *replica, struct pending *pending) {
    bool merged = true;
    EACH (range, &pending->awaited) {
        const struct state_partition *partition =
            state_find_partition(&replica->state, range->partition);
        if (!partition) continue;
        size_t at = partition_seek(partition, range->min_block);
        if (at == partition->parts.count) continue;
        const struct part_name *first = &partition->parts.items[at].name;
        if (!part_name_overlaps(first, range)) continue;
        if (!partition->optimize_below ||
            (first->level && first->max_block >= range->max_block && !partition->optimize_entry)) {
            *range = *first;
            continue;
        }
        TRY(check_progress(replica, partition, range, &pending->request->error));
        merged = false;
    }
    if (merged) pending->stage = PENDING_PARTS;
    return 0;
}

static bool holds_rows_of(const struct shelf *shelf, const struct state_partition *partition,
                          const struct part_name *name) {
    const struct state_part *part = partition_part(partition, name);
    if (!part || part->terms.reason == NOT_A_MERGE) return false;
    EACH (source, &part->sources) {
        if (!shelf_covering(shelf, source)) return false;
    }
    return part->sources.count > 0;
}

// Whether a SYNC has no more to wait for in a part that is not here.
static bool is_synced_without(const struct replica *replica, const struct shelf *shelf,
                              const struct replica_request *request, const struct part_name *name) {
    const struct state_partition *partition =
        state_find_partition(&replica->state, name->partition);
    const struct task *task = task_find(shelf, name);
    if (request->sync_depth == SYNC_ROWS) return holds_rows_of(shelf, partition, name);
    if (!task) return false;
    enum step step = queue_decide(replica, shelf, task).step;
    return step == WAIT_NO_MERGER || step == WAIT_MERGES_STOPPED;
}

// A name that the state no longer covers was dropped, cancelled, or replaced by what was found.
static bool lacks_any_of(const struct shelf *shelf, const struct state_partition *partition,
                         const struct part_name *name) {
    const struct planned_merge *merge = partition_merge_over(partition, name);
    if (partition_covering(partition, name) || (merge && part_name_equal(&merge->name, name)))
        return true;
    EACH (part, &partition->parts) {
        if (part_name_covers(name, &part->name) && !shelf_covering(shelf, &part->name)) return true;
    }
    return false;
}

static int check_part(const struct replica *replica, struct replica_request *request,
                      const struct part_name *name, bool *done) {
    const struct shelf *shelf = shelf_find(replica, name->partition);
    const struct state_partition *partition =
        state_find_partition(&replica->state, name->partition);
    *done = true;
    if (shelf_covering(shelf, name) || !partition || partition_has_dropped(partition, name))
        return 0;
    if (request->kind == REQUEST_SYNC && is_synced_without(replica, shelf, request, name)) return 0;
    const struct task *task = task_find(shelf, name);
    enum step step = task ? queue_decide(replica, shelf, task).step : STEP_RUNNING;
    if (request->kind == REQUEST_OPTIMIZE &&
        (step == WAIT_QUEUE_STOPPED || step == WAIT_FETCHES_STOPPED || step == WAIT_MERGES_STOPPED))
        return FAIL_HINT(&request->error, ERR_ABORTED,
                         "system.replication_queue says what to start.",
                         "Part %s is merged, but this replica has been stopped from getting it",
                         part_name_format(name).text);
    *done = !lacks_any_of(shelf, partition, name);
    if (!*done || request->kind != REQUEST_INSERT) return 0;
    return FAIL_HINT(&request->error, ERR_NO_REPLICA_HAS_PART, "Repeat the INSERT.",
                     "The rows that this insert repeats were in part %s, which is lost",
                     part_name_format(name).text);
}

int outcome_check(struct replica *replica, struct pending *pending, bool *done) {
    // A halted replica no longer follows its state; only leaving ends that way on purpose.
    *done = false;
    if (replica->stage == STAGE_HALTED && pending->request->kind != REQUEST_LEAVE) return 0;
    if (pending->stage == PENDING_MERGING) TRY(check_merging(replica, pending));
    if (pending->stage == PENDING_MERGING) return 0;
    if (pending->request->sync_depth == SYNC_EMPTY_QUEUE) {
        pending->awaited.count = 0;
        await_state(replica, pending, true);
    }
    for (*done = true; *done && pending->awaited.count; pending->awaited.count -= *done)
        TRY(check_part(replica, pending->request,
                       &pending->awaited.items[pending->awaited.count - 1], done));
    return 0;
}
