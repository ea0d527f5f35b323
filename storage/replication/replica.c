#include "storage/replication/replica.h"

#include <stdarg.h>
#include <stdio.h>

#include "storage/replication/machine.h"
#include "storage/replication/snapshot.h"

void machine_ask(struct replica *replica, enum purpose purpose, struct keeper_ticket detail,
                 const struct keeper_op *ops, size_t count) {
    detail.round = replica->round;
    detail.purpose = purpose;
    replica->host->ask_keeper(replica->host, detail, ops, count);
}

void machine_read(struct replica *replica, enum purpose purpose, struct keeper_ticket detail,
                  enum keeper_op_kind kind, struct node_path path, bool watch) {
    struct keeper_op op = {.kind = kind, .path = path.text, .watch = watch};
    machine_ask(replica, purpose, detail, &op, 1);
}

bool machine_is_due(struct replica *replica, uint64_t when_ms) {
    if (when_ms <= replica->time.now_ms) return true;
    replica->wake_ms = MIN(replica->wake_ms, when_ms);
    return false;
}

void machine_warn(struct replica *replica, const char *format, ...) {
    char message[sizeof(struct error_text)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    replica->host->warn(replica->host, message);
}

void machine_save_mark(struct replica *replica) {
    const struct log_mark *last = &replica->state.last;
    if (log_position_compare(last->position, replica->saved_mark.position) <= 0) return;
    AUTO(buffer) bytes = {0};
    saved_mark_encode(&(struct saved_mark){replica->state.generation, *last}, &bytes);
    replica->host->save(replica->host, SAVED_MARK, buffer_slice(&bytes));
    replica->saved_mark = *last;
}

// A saved state skips the entries before it at the next start, so the parts that those entries
// named must be active by now.
void machine_save_state(struct replica *replica) {
    AUTO(buffer) bytes = {0};
    snapshot_encode(&replica->state, &bytes);
    replica->host->save(replica->host, SAVED_STATE, buffer_slice(&bytes));
    replica->saved_segment = replica->state.next.segment;
}

static int load_saved(struct replica *replica, const struct replica_options *options,
                      struct error *err) {
    if (!options->saved_state.size) return 0;
    if (options->is_restored) return snapshot_decode(options->saved_state, &replica->former, err);
    TRY(snapshot_decode(options->saved_state, &replica->state, err));
    struct saved_mark saved = {0};
    if (options->saved_mark.size) TRY(saved_mark_decode(options->saved_mark, &saved, err));
    if (saved.generation == replica->state.generation) replica->saved_mark = saved.mark;
    replica->established = true;
    replica->resets = replica->state.resets;
    replica->reported_losses = replica->state.lost_parts;
    return 0;
}

static void load_parts(struct replica *replica, const struct replica_options *options) {
    EACH (part, options->active)
        VECTOR_PUSH(&shelf_add(replica, part->name.partition)->parts, *part);
    for (size_t i = 0; i < options->staged_count; i++)
        copies_add(replica, (struct copy){.part = options->staged[i], .role = COPY_FOUND});
}

int replica_create(const struct replica_options *options, struct replica_host *host,
                   struct replica_time time, struct replica **out, struct error *err) {
    ASSERT(options->incarnation && options->nodes_per_segment);
    struct replica *replica = NEW(replica);
    *replica = (struct replica){
        .host = host,
        .time = time,
        .path = mem_strdup(options->path),
        .name = mem_strdup(options->name),
        .address = mem_strdup(options->address),
        .schema = mem_strdup(options->schema),
        .schema_version = options->schema_version,
        .disk = options->disk,
        .replaced_disk = options->replaced_disk,
        .incarnation = options->incarnation,
        .nodes_per_segment = options->nodes_per_segment,
        .max_push_bytes = options->max_push_bytes,
        .reset_token = options->reset_token,
        .deduplication_window = options->deduplication_window,
        .settings = options->settings,
        .offline_since_ms = time.now_ms,
        .slot = NO_SLOT,
        .queue_wake_ms = NEVER,
        .plan_wake_ms = NEVER,
    };
    session_on_event(replica, &(struct keeper_event){.kind = KEEPER_DISCONNECTED});
    int code = load_saved(replica, options, err);
    if (code) {
        replica_destroy(replica, false);
        return code;
    }
    load_parts(replica, options);
    *out = replica;
    return 0;
}

static bool is_serving(const struct replica *replica) {
    return replica->joined && replica->stage != STAGE_HALTED;
}

static bool follow_schema(struct replica *replica) {
    const struct table_state *state = &replica->state;
    if (state->schema_version <= replica->schema_version) return true;
    machine_save_mark(replica);
    if (replica->host->alter(replica->host, state->schema, &replica->trouble)) {
        session_halt(replica);
        return false;
    }
    replica->schema_version = state->schema_version;
    return true;
}

void replica_destroy(struct replica *replica, bool save) {
    if (save && is_serving(replica) && follow_schema(replica)) {
        copies_settle(replica);
        replacement_settle(replica);
        machine_save_state(replica);
    }
    struct error cause;
    error_set(&cause, ERR_TABLE_IS_READ_ONLY, "", "Replica %s is shutting down", replica->name);
    requests_fail_all(replica, &cause);
    session_withdraw(replica);
    EACH (shelf, &replica->shelves) {
        tasks_clear(replica, *shelf);
        VECTOR_FREE(&(*shelf)->parts);
        VECTOR_FREE(&(*shelf)->due);
        mem_free(*shelf);
    }
    EACH (copy, &replica->copies) replica->host->release(replica->host, &copy->part);
    for (size_t slot = 0; slot < MAX_REPLICAS; slot++)
        presence_cleanup(&replica->peers[slot].presence);
    reader_reset(replica);
    writer_cleanup(&replica->writer);
    trim_reset(&replica->trim);
    table_state_cleanup(&replica->state);
    table_state_cleanup(&replica->former);
    VECTOR_FREE(&replica->shelves);
    VECTOR_FREE(&replica->copies);
    VECTOR_FREE(&replica->pending);
    mem_free(replica->path);
    mem_free(replica->name);
    mem_free(replica->address);
    mem_free(replica->schema);
    mem_free(replica);
}

void machine_on_verdict(void *context, const struct batch *batch, const struct entry *entry,
                        struct verdict verdict) {
    struct replica *replica = context;
    bool applied = verdict.kind == VERDICT_APPLIED;
    bool empties = entry->kind == ENTRY_PART_READY && applied && !entry->parts.items[0].facts.rows;
    replica->needs_saving |=
        entry->kind == ENTRY_JOIN || entry->kind == ENTRY_LEAVE || empties ||
        entry->kind == ENTRY_REPLACE_RANGE ||
        (entry->kind >= ENTRY_DROP_RANGE && entry->kind <= ENTRY_KILL_MUTATION);
    if (entry_brings_parts(entry->kind)) copies_on_insert(replica, entry, verdict);
    if (entry->kind == ENTRY_PART_READY && applied) tasks_on_ready(replica, entry);
    if (entry->kind == ENTRY_JOIN && applied && replica->stage >= STAGE_JOINING)
        peers_read(replica, slot_bit(state_slot_of(&replica->state, batch->replica)));
    if ((entry->kind == ENTRY_JOIN || entry->kind == ENTRY_LEAVE) && applied) peers_update(replica);
    if (batch->incarnation == replica->incarnation && entry->request)
        requests_on_verdict(replica, entry, verdict);
}

void machine_on_snapshot(struct replica *replica) {
    session_check_standing(replica);
    if (replica->stage == STAGE_HALTED) return;
    copies_on_snapshot(replica);
    writer_on_snapshot(replica);
    if (replica->stage >= STAGE_JOINING) peers_read(replica, replica->state.registered);
    peers_update(replica);
    replica->needs_audit = true;
}

static void on_reply(struct replica *replica, struct keeper_ticket ticket,
                     const struct keeper_reply *reply) {
    if (ticket.round != replica->round) return;
    if (keeper_code_is_lost(reply->code) || reply->code == KEEPER_DENIED) {
        session_restart(replica, reply->code);
        return;
    }
    switch ((enum purpose)ticket.purpose) {
    case FOR_NOTHING: break;
    case FOR_METADATA:
    case FOR_MARK:
    case FOR_MANIFEST:
    case FOR_OWN_PRESENCE:
    case FOR_CLAIM: session_on_reply(replica, ticket.purpose, reply); break;
    case FOR_PEER: peers_on_reply(replica, ticket.index, reply); break;
    case FOR_LOG_NODE:
    case FOR_LOG_END:
    case FOR_CHUNK: reader_on_reply(replica, ticket, reply); break;
    case FOR_APPEND:
        if (ticket.index == replica->writer.sends) writer_on_reply(replica, reply);
        break;
    case FOR_TRIM: trim_on_reply(replica, reply); break;
    }
}

static void change_settings(struct replica *replica, const struct replica_settings *settings) {
    struct merge_policy old = replica->settings.policy, new = settings->policy;
    replica->settings = *settings;
    if (old.may_lead != new.may_lead || old.fetch_only != new.fetch_only ||
        old.merges_stopped != new.merges_stopped || old.threshold_s != new.threshold_s)
        session_publish(replica);
    peers_update(replica);
}

static void set_time(struct replica *replica, struct replica_time time) {
    ASSERT(time.now_ms >= replica->time.now_ms);
    replica->time = time;
}

void replica_step(struct replica *replica, const struct replica_event *event,
                  struct replica_time time) {
    set_time(replica, time);
    switch (event->kind) {
    case REPLICA_KEEPER_EVENT: session_on_event(replica, &event->keeper); break;
    case REPLICA_KEEPER_REPLY: on_reply(replica, event->ticket, event->reply); break;
    case REPLICA_REQUEST: requests_take(replica, event->request); break;
    case REPLICA_CANCEL: requests_cancel(replica, event->request); break;
    case REPLICA_JOB_DONE:
        if (!quorum_on_job(replica, &event->job)) tasks_on_job(replica, &event->job);
        break;
    case REPLICA_DELIVERY: copies_on_delivery(replica, &event->delivery); break;
    case REPLICA_NOTICE: notices_take(replica, &event->notice); break;
    case REPLICA_PART_DAMAGED: shelf_on_damage(replica, &event->damage); break;
    case REPLICA_PART_DUE: shelf_on_due(replica, &event->due); break;
    case REPLICA_SETTINGS: change_settings(replica, &event->settings); break;
    }
}

static void follow_partition(struct replica *replica, struct state_partition *partition) {
    shelf_drop_old(replica, partition);
    tasks_derive(replica, partition);
    shelf_answer_inquiries(replica, partition);
    shelf_add(replica, partition->id)->needs_plan = true;
    replica->queue_changed = replica->needs_plan = true;
    partition->changed = false;
}

// Brings the disk as close to the state as it can come without a fetch or a merge.
static void follow_state(struct replica *replica) {
    struct table_state *state = &replica->state;
    if (!follow_schema(replica)) return;
    if (replica->needs_audit) shelf_audit(replica);
    copies_settle(replica);
    replacement_settle(replica);
    if (replica->needs_audit || replica->needs_saving ||
        state->next.segment != replica->saved_segment)
        machine_save_state(replica);

    replica->needs_audit = replica->needs_saving = false;
    EACH (partition, &state->changed) follow_partition(replica, *partition);
    state->changed.count = 0;
    if (state->lost_parts > replica->reported_losses)
        machine_warn(replica, "Rows are lost: no replica had %llu of the table's parts in full",
                     (unsigned long long)(state->lost_parts - replica->reported_losses));
    replica->reported_losses = state->lost_parts;
}

uint64_t replica_settle(struct replica *replica, struct replica_time time) {
    set_time(replica, time);
    replica->wake_ms = NEVER;
    session_settle(replica);
    if (is_serving(replica)) follow_state(replica);
    requests_settle(replica);
    if (replica->stage == STAGE_ONLINE) {
        queue_settle(replica);
        leader_settle(replica);
        trim_settle(replica);
    }
    writer_settle(replica);
    reader_settle(replica);
    return replica->wake_ms;
}
