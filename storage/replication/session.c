// Every connection, in a new session or in the old one, begins with the same handshake:
//     verify   the metadata, and the last node that was read, are still what they were
//     read     the log to its end
//     claim    is_active
//     join     once per incarnation
// Each step is safe to repeat, so a connection may be lost at any point.
#include "storage/replication/machine.h"

enum { RESTART_DELAY_MS = 500 };

#define REBUILD_HINT                                                                               \
    "Its parts are kept and can be read. Run SYSTEM RESTORE REPLICA on each replica."
#define RECREATE_HINT "Its parts can still be read. Drop the table here, and create it again."

static void end_round(struct replica *replica, enum stage stage) {
    if (replica->stage == STAGE_ONLINE) replica->offline_since_ms = replica->time.now_ms;
    replica->stage = stage;
    replica->round++;
    replica->queue_changed = true;
    if (replica->writer.stage != FLIGHT_NONE) replica->writer.stage = FLIGHT_UNSENT;
    reader_reset(replica);
    trim_reset(&replica->trim);
    for (size_t slot = 0; slot < MAX_REPLICAS; slot++) replica->peers[slot].known = false;
    peers_update(replica);
}

void session_withdraw(struct replica *replica) {
    if (!replica->claimed || replica->claimed != replica->session) return;
    struct layout layout = machine_layout(replica);
    struct node_path presence = layout_presence(layout, replica->name);
    struct node_path folder = layout_replica(layout, replica->name);
    struct keeper_op ops[] = {{KEEPER_REMOVE, presence.text, .version = KEEPER_ANY_VERSION},
                              {KEEPER_REMOVE, folder.text, .version = KEEPER_ANY_VERSION}};
    bool is_member = state_slot_of(&replica->state, replica->name) != NO_SLOT;
    machine_ask(replica, FOR_NOTHING, NO_DETAIL, ops, is_member ? 1 : 2);
    replica->claimed = 0;
}

void session_halt(struct replica *replica) {
    session_withdraw(replica);
    end_round(replica, STAGE_HALTED);
    if (replica->established && !replica->leaving)
        machine_warn(replica, "%s. %s", replica->trouble.message, replica->trouble.hint);
    EACH (shelf, &replica->shelves) tasks_clear(replica, *shelf);
}

#define HALT(replica, code, hint, ...)                                                             \
    (error_set(&(replica)->trouble, code, hint, __VA_ARGS__), session_halt(replica))

static void halt_on_unreadable(struct replica *replica, const char *what) {
    error_prefix(&replica->trouble, "Cannot read %s of %s: ", what, replica->path);
    session_halt(replica);
}

void session_restart(struct replica *replica, enum keeper_code code) {
    if (replica->stage == STAGE_HALTED) return;
    end_round(replica, STAGE_OFFLINE);
    replica->retry_ms = replica->time.now_ms + RESTART_DELAY_MS;
    int ignored UNUSED = keeper_fail(code, replica->path, &replica->trouble);
}

static void begin(struct replica *replica) {
    end_round(replica, STAGE_VERIFYING);
    error_set(&replica->trouble, ERR_TABLE_IS_READ_ONLY, "Try again in a moment.",
              "Replica %s is catching up with the log at %s", replica->name, replica->path);
    struct node_path metadata = layout_child(machine_layout(replica), "metadata");
    machine_read(replica, FOR_NOTHING, NO_DETAIL, KEEPER_SYNC, metadata, false);
    machine_read(replica, FOR_METADATA, NO_DETAIL, KEEPER_GET, metadata, false);
}

static void read_manifest(struct replica *replica) {
    machine_read(replica, FOR_MANIFEST, NO_DETAIL, KEEPER_GET,
                 layout_manifest(machine_layout(replica)), true);
}

// The latest node on which anything here depends.
static struct log_mark furthest_mark(const struct replica *replica) {
    struct log_mark read = replica->state.last, saved = replica->saved_mark;
    return log_position_compare(saved.position, read.position) > 0 ? saved : read;
}

// What this replica has read of the log may now be the only record of it.
static void keep_for_restore(struct replica *replica) {
    replica->can_be_restored = replica->established;
    if (!replica->joined) return;
    copies_settle(replica);
    machine_save_state(replica);
}

static void halt_on_lost_table(struct replica *replica) {
    keep_for_restore(replica);
    replica->table_is_gone = true;
    HALT(replica, ERR_TABLE_IS_READ_ONLY, REBUILD_HINT,
         "ZooKeeper no longer has the table at %s: it was dropped, or ZooKeeper lost its data",
         replica->path);
}

static void halt_on_lost_log(struct replica *replica) {
    keep_for_restore(replica);
    HALT(replica, ERR_TABLE_IS_READ_ONLY, REBUILD_HINT,
         "The log at %s lacks entries that replica %s has applied: ZooKeeper was rolled back",
         replica->path, replica->name);
}

static void on_metadata(struct replica *replica, const struct keeper_reply *reply) {
    struct table_state *state = &replica->state;
    AUTO(metadata) metadata = {0};
    if (reply->code == KEEPER_OK && metadata_decode(reply->data, &metadata, &replica->trouble)) {
        halt_on_unreadable(replica, "the metadata");
        return;
    }
    if (!metadata.generation || (state->generation && state->generation != metadata.generation)) {
        halt_on_lost_table(replica);
        return;
    }
    if (!state->generation) {
        state->generation = metadata.generation;
        state->deduplication_window = metadata.deduplication_window;
        state->schema = MOVE(metadata.schema);
    }
    // The mark is read first: if it was trimmed, the manifest that is read next says so.
    struct log_mark mark = furthest_mark(replica);
    replica->mark_is_missing = false;
    if (mark.hash)
        machine_read(replica, FOR_MARK, NO_DETAIL, KEEPER_GET,
                     layout_log_node(machine_layout(replica), mark.position), false);
    read_manifest(replica);
}

static void on_mark(struct replica *replica, const struct keeper_reply *reply) {
    if (reply->code != KEEPER_OK)
        replica->mark_is_missing = true;
    else if (hash_bytes(reply->data.data, reply->data.size) != furthest_mark(replica).hash)
        halt_on_lost_log(replica);
}

static void on_manifest(struct replica *replica, const struct keeper_reply *reply) {
    if (reply->code != KEEPER_OK) {
        halt_on_lost_table(replica);
        return;
    }
    if (manifest_decode(reply->data, &replica->manifest, &replica->trouble)) {
        halt_on_unreadable(replica, "the snapshot");
        return;
    }
    replica->manifest_version = reply->stat.version;
    if (replica->stage != STAGE_VERIFYING) return;
    if (replica->mark_is_missing &&
        furthest_mark(replica).position.segment >= replica->manifest.first_segment)
        halt_on_lost_log(replica);
    else
        replica->stage = STAGE_READING;
}

static bool will_reset(const struct replica *replica) {
    return token_is_set(replica->reset_token) &&
           !state_remembers_statement(&replica->state, replica->reset_token);
}

// Whether a new replica may join the table as it is now; it halts otherwise.
static bool may_join(struct replica *replica) {
    const struct table_state *state = &replica->state;

    if (state->closed)
        halt_on_lost_table(replica);
    else if (rejoin_check(replica, &replica->trouble))
        session_halt(replica);
    else if (!replica->established && !will_reset(replica) &&
             !schemas_match(state->schema, replica->schema))
        HALT(replica, ERR_INCOMPATIBLE_COLUMNS,
             "Use the same columns and keys as the other replicas, or another path.",
             "The table at %s has another structure:\n%.800s", replica->path, state->schema);
    else if (state_slot_of(state, replica->name) == NO_SLOT && !~state->registered)
        HALT(replica, ERR_BAD_ARGUMENTS, "Remove one with SYSTEM DROP REPLICA.",
             "The table at %s already has %d replicas, the most that it can", replica->path,
             MAX_REPLICAS);
    return replica->stage != STAGE_HALTED;
}

static void read_own_presence(struct replica *replica) {
    machine_read(replica, FOR_OWN_PRESENCE, NO_DETAIL, KEEPER_GET,
                 layout_presence(machine_layout(replica), replica->name), false);
}

void session_on_log_end(struct replica *replica) {
    if (replica->stage != STAGE_READING || !may_join(replica)) return;
    replica->stage = STAGE_CLAIMING;
    read_own_presence(replica);
}

static struct slice encode_presence(const struct replica *replica, struct buffer *out) {
    struct presence presence = {replica->incarnation, replica->disk, replica->address,
                                replica->settings.policy};
    presence_encode(&presence, out);
    return buffer_slice(out);
}

static void write_presence(struct replica *replica, enum purpose purpose) {
    AUTO(buffer) bytes = {0};
    struct node_path path = layout_presence(machine_layout(replica), replica->name);
    struct keeper_op set = {KEEPER_SET, path.text, encode_presence(replica, &bytes),
                            .version = KEEPER_ANY_VERSION};
    machine_ask(replica, purpose, NO_DETAIL, &set, 1);
}

void session_publish(struct replica *replica) {
    if (machine_is_reading(replica) && replica->claimed == replica->session)
        write_presence(replica, FOR_NOTHING);
}

// `stale` is the is_active that an earlier session of this disk has left, or NULL.
static void create_presence(struct replica *replica, const struct keeper_stat *stale) {
    AUTO(buffer) bytes = {0};
    struct node_path folder = layout_replica(machine_layout(replica), replica->name);
    struct node_path path = layout_presence(machine_layout(replica), replica->name);
    struct keeper_op make_folder = {.kind = KEEPER_CREATE, .path = folder.text};
    struct keeper_op ops[] = {
        {KEEPER_REMOVE, path.text, .version = stale ? stale->version : 0},
        {KEEPER_CREATE, path.text, encode_presence(replica, &bytes), .ephemeral = true},
    };
    if (!stale) machine_ask(replica, FOR_NOTHING, NO_DETAIL, &make_folder, 1);
    machine_ask(replica, FOR_CLAIM, NO_DETAIL, stale ? ops : ops + 1, stale ? 2 : 1);
}

static void on_name_taken(struct replica *replica, const struct presence *owner) {
    if (replica->established) session_restart(replica, KEEPER_NODE_EXISTS);
    error_set(&replica->trouble, ERR_REPLICA_ALREADY_EXISTS,
              "Give each replica a name of its own, such as with the {replica} macro.",
              "Replica %s of the table at %s already exists, and is active at %s", replica->name,
              replica->path, owner->address ? owner->address : "an unknown address");
    if (!replica->established) session_halt(replica);
}

static void on_own_presence(struct replica *replica, const struct keeper_reply *reply) {
    AUTO(presence) found = {0};
    if (reply->code != KEEPER_OK)
        create_presence(replica, NULL);
    else if (presence_decode(reply->data, &found, &replica->trouble))
        halt_on_unreadable(replica, "a replica");
    else if (found.disk != replica->disk && found.disk != replica->replaced_disk)
        on_name_taken(replica, &found);
    else if (reply->stat.ephemeral_owner == replica->session)
        write_presence(replica, FOR_CLAIM);
    else
        create_presence(replica, &reply->stat);
    // From here on, whatever is sent follows the claim.
    if (replica->stage == STAGE_CLAIMING) replica->claimed = replica->session;
}

static void on_claim(struct replica *replica, const struct keeper_reply *reply) {
    if (reply->code != KEEPER_OK) {
        replica->claimed = 0;
        session_restart(replica, reply->code);
        return;
    }
    replica->stage = STAGE_JOINING;
    peers_read(replica, replica->state.registered);
}

void session_on_reply(struct replica *replica, enum purpose purpose,
                      const struct keeper_reply *reply) {
    if (purpose == FOR_METADATA) on_metadata(replica, reply);
    if (purpose == FOR_MARK) on_mark(replica, reply);
    if (purpose == FOR_MANIFEST) on_manifest(replica, reply);
    if (purpose == FOR_OWN_PRESENCE) on_own_presence(replica, reply);
    if (purpose == FOR_CLAIM) on_claim(replica, reply);
}

static void on_change(struct replica *replica, const char *path) {
    struct slice rest = slice_of(path);
    size_t prefix = strlen(replica->path) + 1;
    if (replica->stage == STAGE_OFFLINE || rest.size <= prefix) return;
    if (text_starts_with(path + prefix, "log/"))
        reader_on_change(replica, path + prefix + strlen("log/"));
    else if (text_starts_with(path + prefix, "replicas/"))
        peers_on_change(replica, path + prefix + strlen("replicas/"));
    else if (machine_is_reading(replica))
        read_manifest(replica);
}

void session_on_event(struct replica *replica, const struct keeper_event *event) {
    if (replica->stage == STAGE_HALTED) return;
    switch (event->kind) {
    case KEEPER_CONNECTED:
        replica->session = event->session;
        replica->expired = false;
        begin(replica);
        break;
    case KEEPER_DISCONNECTED:
        replica->session = 0;
        end_round(replica, STAGE_OFFLINE);
        error_set(&replica->trouble, ERR_TABLE_IS_READ_ONLY,
                  "It recovers by itself once ZooKeeper can be reached.",
                  "Replica %s of %s is read-only: it has no connection to ZooKeeper", replica->name,
                  replica->path);
        break;
    case KEEPER_EXPIRED: replica->expired = true; break;
    case KEEPER_CHANGED: on_change(replica, event->path); break;
    }
}

static void become_member(struct replica *replica, size_t slot) {
    if (!replica->established) replica->reported_losses = replica->state.lost_parts;
    replica->established = replica->joined = replica->needs_audit = true;
    table_state_cleanup(&replica->former);
    replica->resets = replica->state.resets;
    replica->slot = slot;

    peers_update(replica);
}

void session_check_standing(struct replica *replica) {
    const struct table_state *state = &replica->state;
    size_t slot = state_slot_of(state, replica->name);
    const struct member *member = slot == NO_SLOT ? NULL : &state->members[slot];
    bool is_current = member && member->incarnation == replica->incarnation;
    if (replica->established && state->resets != replica->resets)
        HALT(replica, ERR_TABLE_IS_READ_ONLY, "It goes when this host runs the same statement.",
             "The table at %s was replaced by CREATE OR REPLACE ... ON CLUSTER", replica->path);
    else if (replica->established && !member)
        HALT(replica, ERR_TABLE_IS_READ_ONLY, RECREATE_HINT,
             "Replica %s was dropped from the table at %s", replica->name, replica->path);
    else if (replica->established &&
             (member->disk != replica->disk || (replica->joined && !is_current)))
        HALT(replica, ERR_TABLE_IS_READ_ONLY, RECREATE_HINT,
             "Another server has become replica %s of the table at %s", replica->name,
             replica->path);
    else if (is_current && !replica->joined)
        become_member(replica, slot);
}

static struct entry joining_entry(const struct replica *replica) {
    const struct table_state *state = &replica->state;
    if (will_reset(replica))
        return (struct entry){ENTRY_RESET, .token = replica->reset_token,
                              .window = replica->deduplication_window,
                              .text = mem_strdup(replica->schema)};
    size_t slot = state_slot_of(state, replica->name);
    uint64_t previous = slot == NO_SLOT ? 0 : state->members[slot].incarnation;
    return (struct entry){ENTRY_JOIN, .incarnation = previous, .disk = replica->disk,
                          .resets = state->resets};
}

static void join(struct replica *replica) {
    if (replica->writer.stage != FLIGHT_NONE || !may_join(replica)) return;
    struct entries entries = rejoin_offers(replica);
    if (!entries.count) VECTOR_PUSH(&entries, joining_entry(replica));
    writer_join(replica, entries);
}

void session_settle(struct replica *replica) {
    if (replica->stage == STAGE_OFFLINE && replica->session &&
        machine_is_due(replica, replica->retry_ms))
        begin(replica);
    if (replica->stage != STAGE_JOINING) return;
    if (!replica->joined) {
        join(replica);
    } else if (peers_are_known(replica)) {
        replica->stage = STAGE_ONLINE;
        replica->trouble.code = 0;
        peers_update(replica);
    }
}
