// The log is read in rounds: a GET for each node that is known or guessed to exist, then a watch on
// the one after them. A replica that keeps up spends one round trip on a node, and one that is
// behind asks for more with each round. While nodes come as notices, there are no rounds.
#include "storage/replication/machine.h"
#include "storage/replication/snapshot.h"

enum {
    MAX_NODES_PER_ROUND = 128,
    QUIET_MS = 50, // the longest that a lost notice can hide a node
    NOTICE_PATIENCE_MS = 3,
};

void reader_reset(struct replica *replica) {
    buffer_cleanup(&replica->reader.snapshot);
    replica->reader = (struct reader){0};
}

static bool is_next(const struct replica *replica, struct log_position position) {
    return log_position_compare(position, replica->state.next) == 0;
}

static void apply_node(struct replica *replica, struct slice bytes) {
    AUTO(batch) batch = {0};
    if (batch_decode(bytes, &batch, &replica->trouble)) {
        error_prefix(&replica->trouble, "Replica %s has stopped at %s: ", replica->name,
                     layout_log_node(machine_layout(replica), replica->state.next).text);
        session_halt(replica);
        return;
    }
    state_apply(&replica->state, &batch, hash_bytes(bytes.data, bytes.size), machine_on_verdict,
                replica);
    replica->last_update_s = replica->time.wall_s;

    writer_on_batch(replica, &batch);
    session_check_standing(replica);
    if (machine_is_reading(replica)) writer_apply_own(replica);
}

void reader_learn(struct replica *replica, struct log_position position, struct slice bytes) {
    struct reader *reader = &replica->reader;
    struct log_position after = {position.segment, position.index + 1};
    if (log_position_compare(reader->known_end, replica->state.next) <= 0)
        reader->patient_until_ms = replica->time.now_ms + NOTICE_PATIENCE_MS;
    if (log_position_compare(after, reader->known_end) > 0) reader->known_end = after;
    if (bytes.size && !reader->loading && is_next(replica, position)) apply_node(replica, bytes);
}

void reader_hear(struct replica *replica, struct log_position position, struct slice bytes) {
    replica->reader.quiet_until_ms = replica->time.now_ms + QUIET_MS;
    reader_learn(replica, position, bytes);
}

// A watch also fires when its node is trimmed, which says the same: the node was written.
void reader_on_change(struct replica *replica, const char *path) {
    struct log_position position;
    struct slice node = slice_of(path), segment = slice_split(&node, '/');
    if (machine_is_reading(replica) &&
        layout_parse_segment(machine_layout(replica), segment, &position.segment) &&
        keeper_path_sequence(node, &position.index))
        reader_learn(replica, position, SLICE(NULL, 0));
}

static void on_log_end(struct replica *replica, struct log_position position, bool exists,
                       bool is_watched) {
    struct reader *reader = &replica->reader;
    reader->busy = false;
    reader->watching = is_watched && !exists;
    reader->watched = position;
    bool is_behind = exists && replica->stage != STAGE_ONLINE;
    reader->lookahead = is_behind || (exists && reader->rounds_behind >= 2)
                            ? MIN(reader->lookahead * 2 + 1, (uint64_t)MAX_NODES_PER_ROUND)
                            : 0;
    reader->rounds_behind = exists ? reader->rounds_behind + 1 : 0;
    if (exists)
        reader_learn(replica, position, SLICE(NULL, 0));
    else if (is_watched && is_next(replica, position) &&
             position.segment >= replica->manifest.first_segment)
        session_on_log_end(replica);
}

static void read_chunk(struct replica *replica, uint64_t chunk) {
    struct node_path path =
        layout_chunk(machine_layout(replica), replica->reader.source.position, chunk);
    machine_read(replica, FOR_CHUNK, (struct keeper_ticket){.index = chunk}, KEEPER_GET, path,
                 false);
}

static int decode_snapshot(const struct replica *replica, struct table_state *out,
                           struct error *err) {
    const struct reader *reader = &replica->reader;
    struct slice bytes = buffer_slice(&reader->snapshot);
    if (hash_bytes(bytes.data, bytes.size) != reader->source.hash)
        return FAIL(err, ERR_CHECKSUM_DOESNT_MATCH, "Its checksum does not match");
    TRY(snapshot_decode(bytes, out, err));
    if (out->generation != replica->state.generation ||
        out->next.segment < reader->source.first_segment)
        return FAIL(err, ERR_CORRUPTED_DATA, "It is not the one that its manifest describes");
    return 0;
}

static void install_snapshot(struct replica *replica) {
    AUTO(table_state) state = {0};
    if (decode_snapshot(replica, &state, &replica->trouble)) {
        error_prefix(&replica->trouble, "Cannot read the snapshot of %s: ", replica->path);
        session_halt(replica);
        return;
    }
    SWAP(state, replica->state);
    reader_reset(replica);
    machine_on_snapshot(replica);
}

static void on_chunk(struct replica *replica, uint64_t chunk, const struct keeper_reply *reply) {
    if (reply->code != KEEPER_OK) { // a newer snapshot has replaced it
        session_restart(replica, reply->code);
        return;
    }
    buffer_append(&replica->reader.snapshot, reply->data.data, reply->data.size);
    if (chunk + 1 < replica->reader.source.chunks)
        read_chunk(replica, chunk + 1);
    else
        install_snapshot(replica);
}

void reader_on_reply(struct replica *replica, struct keeper_ticket ticket,
                     const struct keeper_reply *reply) {
    bool exists = reply->code == KEEPER_OK;
    if (ticket.purpose == FOR_CHUNK) {
        on_chunk(replica, ticket.index, reply);
    } else if (ticket.purpose == FOR_LOG_END) {
        on_log_end(replica, ticket.position, exists, ticket.index);
    } else if (exists && reply->data.size) {
        reader_learn(replica, ticket.position, reply->data);
    } else if (is_next(replica, ticket.position) && (exists || ticket.index) &&
               ticket.position.segment >= replica->manifest.first_segment) {
        // It was known to exist. The handshake will find out whether it has been trimmed.
        session_restart(replica, KEEPER_NO_NODE);
    }
}

// How many nodes from the next one on are known to exist. Of a later segment it only tells that
// this one has more.
static uint64_t known_nodes(const struct replica *replica) {
    struct log_position next = replica->state.next, end = replica->reader.known_end;
    if (log_position_compare(end, next) <= 0) return 0;
    return end.segment == next.segment ? end.index - next.index : 1;
}

static void read_round(struct replica *replica, uint64_t known) {
    struct layout layout = machine_layout(replica);
    struct keeper_ticket ticket = {.position = replica->state.next};
    uint64_t count = MIN(known + replica->reader.lookahead, (uint64_t)MAX_NODES_PER_ROUND);
    for (uint64_t i = 0; i < count; i++, ticket.position.index++) {
        ticket.index = i < known;
        machine_read(replica, FOR_LOG_NODE, ticket, KEEPER_GET,
                     layout_log_node(layout, ticket.position), false);
    }
    // A watch behind the node that seals a segment would never fire, and never be freed.
    ticket.index = !count || ticket.position.index < replica->nodes_per_segment;
    machine_read(replica, FOR_LOG_END, ticket, KEEPER_EXISTS,
                 layout_log_node(layout, ticket.position), ticket.index);
    replica->reader.busy = true;
}

static bool awaits_notice(struct replica *replica, uint64_t known) {
    const struct reader *reader = &replica->reader;
    return replica->stage == STAGE_ONLINE && !reader->rounds_behind &&
           !machine_is_due(replica, known ? reader->patient_until_ms : reader->quiet_until_ms);
}

void reader_settle(struct replica *replica) {
    struct reader *reader = &replica->reader;
    if (!machine_is_reading(replica) || reader->busy || reader->loading) return;
    if (replica->state.next.segment < replica->manifest.first_segment) {
        reader->loading = true;
        reader->source = replica->manifest;
        read_chunk(replica, 0);
        return;
    }
    uint64_t known = known_nodes(replica);
    // The one new node is most likely this replica's own, which the reply to it will show.
    if (known == 1 && replica->writer.stage == FLIGHT_SENT) return;
    if (!known && reader->watching && is_next(replica, reader->watched)) return;
    if (!awaits_notice(replica, known)) read_round(replica, known);
}
