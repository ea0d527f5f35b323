// Entries that become ready while a batch is on its way share the next one, so the busier a table
// is, the fewer writes an insert costs.
#include "storage/replication/machine.h"

enum { MAX_BATCH_BYTES = 256 << 10, RELEASE_LINGER_MS = 1000 };

void writer_cleanup(struct writer *writer) {
    EACH (outgoing, &writer->outbox) entry_cleanup(&outgoing->entry);
    VECTOR_FREE(&writer->outbox);
    batch_cleanup(&writer->flight);
    buffer_cleanup(&writer->bytes);
}

void writer_add(struct replica *replica, struct entry entry, uint64_t linger_ms) {
    VECTOR_PUSH(&replica->writer.outbox,
                (struct outgoing){entry, replica->time.now_ms + linger_ms});
}

static size_t count_entries(const struct writer *writer, enum entry_kind kind,
                            const struct part_name *name) {
    size_t count = 0;
    EACH (each, &writer->outbox)
        count += each->entry.kind == kind && (!name || part_name_overlaps(&each->entry.name, name));
    EACH (entry, &writer->flight.entries)
        count += entry->kind == kind && (!name || part_name_overlaps(&entry->name, name));
    return count;
}

bool writer_has(const struct replica *replica, enum entry_kind kind, const struct part_name *name) {
    return count_entries(&replica->writer, kind, name) > 0;
}

size_t writer_count(const struct replica *replica, enum entry_kind kind) {
    return count_entries(&replica->writer, kind, NULL);
}

static void remove_outgoing(struct writer *writer, struct outgoing *outgoing) {
    entry_cleanup(&outgoing->entry);
    VECTOR_REMOVE(&writer->outbox, outgoing - writer->outbox.items);
}

bool writer_recall(struct replica *replica, uint64_t request) {
    EACH (outgoing, &replica->writer.outbox) {
        if (outgoing->entry.request != request) continue;
        remove_outgoing(&replica->writer, outgoing);
        return true;
    }
    return false;
}

void writer_recall_ready(struct replica *replica, uint64_t cites) {
    EACH (outgoing, &replica->writer.outbox) {
        if (outgoing->entry.kind != ENTRY_PART_READY || outgoing->entry.cites != cites) continue;
        remove_outgoing(&replica->writer, outgoing);
        return;
    }
}

static void begin_flight(struct replica *replica, uint64_t sequence) {
    replica->writer.stage = FLIGHT_UNSENT;
    replica->writer.flight = (struct batch){.replica = mem_strdup(replica->name),
                                            .incarnation = replica->incarnation,
                                            .sequence = sequence,
                                            .time_s = replica->time.wall_s};
}

static void end_flight(struct writer *writer) {
    writer->stage = FLIGHT_NONE;
    writer->sends++;
    batch_cleanup(&writer->flight);
}

void writer_join(struct replica *replica, struct entries entries) {
    ASSERT(replica->writer.stage == FLIGHT_NONE);
    begin_flight(replica, 0);
    replica->writer.flight.entries = entries;
}

static void fill_flight(struct replica *replica) {
    struct writer *writer = &replica->writer;
    begin_flight(replica, ++writer->sequence);
    size_t taken = 0;
    for (size_t size = 0; taken < writer->outbox.count; taken++) {
        const struct entry *entry = &writer->outbox.items[taken].entry;
        size += entry_size(entry);
        if (taken && size > MAX_BATCH_BYTES) break;
        VECTOR_PUSH(&writer->flight.entries, *entry);
    }
    writer->outbox.count -= taken;
    memmove(writer->outbox.items, writer->outbox.items + taken,
            writer->outbox.count * sizeof(struct outgoing));
    writer->flight.first_open = requests_first_open(replica);
    EACH (left, &writer->outbox) {
        if (left->entry.request)
            writer->flight.first_open = MIN(writer->flight.first_open, left->entry.request);
    }
}

// Whoever finds a segment full seals it with its own batch, and opens the next in the same write.
static void send_flight(struct replica *replica) {
    struct writer *writer = &replica->writer;
    struct layout layout = machine_layout(replica);
    writer->position.segment = replica->state.next.segment;
    writer->flight.seals = replica->state.next.index + 1 >= replica->nodes_per_segment;
    writer->bytes.size = 0;
    batch_encode(&writer->flight, &writer->bytes);

    struct node_path segment = layout_segment(layout, writer->position.segment);
    struct node_path prefix = layout_log_prefix(layout, writer->position.segment);
    struct node_path following = layout_segment(layout, writer->position.segment + 1);
    struct keeper_op ops[] = {
        {writer->flight.seals ? KEEPER_SET : KEEPER_CHECK, segment.text, .version = 0},
        {KEEPER_CREATE, prefix.text, buffer_slice(&writer->bytes), .sequential = true},
        {.kind = KEEPER_CREATE, .path = following.text},
    };
    writer->stage = FLIGHT_SENT;
    machine_ask(replica, FOR_APPEND, (struct keeper_ticket){.index = ++writer->sends}, ops,
                writer->flight.seals ? 3 : 2);
}

void writer_apply_own(struct replica *replica) {
    struct writer *writer = &replica->writer;
    if (writer->stage != FLIGHT_STORED || replica->reader.loading ||
        log_position_compare(writer->position, replica->state.next) != 0)
        return;
    notices_send(replica, buffer_slice(&writer->bytes));
    reader_hear(replica, writer->position, buffer_slice(&writer->bytes));
}

void writer_on_reply(struct replica *replica, const struct keeper_reply *reply) {
    struct writer *writer = &replica->writer;
    if (reply->code == KEEPER_OK && keeper_path_sequence(reply->data, &writer->position.index)) {
        writer->stage = FLIGHT_STORED;
        reader_learn(replica, writer->position, SLICE(NULL, 0));
        writer_apply_own(replica);
    } else if (reply->code == KEEPER_BAD_VERSION) {
        writer->stage = FLIGHT_SEALED_OUT;
    } else {
        session_restart(replica, reply->code);
    }
}

void writer_on_batch(struct replica *replica, const struct batch *batch) {
    struct writer *writer = &replica->writer;
    if (writer->stage != FLIGHT_NONE && batch->incarnation == replica->incarnation &&
        batch->sequence == writer->flight.sequence)
        end_flight(writer);
}

void writer_on_snapshot(struct replica *replica) {
    struct writer *writer = &replica->writer;
    if (writer->stage == FLIGHT_NONE) return;
    uint64_t sequence = writer->flight.sequence;
    if (sequence && replica->state.members[replica->slot].sequence < sequence) return;
    EACH (entry, &writer->flight.entries) {
        if (entry->request) requests_on_unseen_verdict(replica, entry);
    }

    end_flight(writer);
}

static bool outbox_is_due(struct replica *replica) {
    uint64_t due_ms = NEVER;
    EACH (outgoing, &replica->writer.outbox) due_ms = MIN(due_ms, outgoing->due_ms);
    return machine_is_due(replica, due_ms);
}

// Peers keep what they were supplied until a batch shows that its insert is over.
static void release_copies(struct replica *replica) {
    uint64_t number = replica->last_supplied;
    if (number && !replica->writer.outbox.count &&
        number >= replica->state.members[replica->slot].first_open &&
        number < requests_first_open(replica))
        writer_add(replica, (struct entry){.kind = ENTRY_BARRIER}, RELEASE_LINGER_MS);
}

void writer_settle(struct replica *replica) {
    struct writer *writer = &replica->writer;
    if (replica->stage != STAGE_JOINING && replica->stage != STAGE_ONLINE) return;
    if (writer->stage == FLIGHT_NONE && replica->stage == STAGE_ONLINE) {
        release_copies(replica);
        if (outbox_is_due(replica)) fill_flight(replica);
    }
    if (writer->stage == FLIGHT_UNSENT || (writer->stage == FLIGHT_SEALED_OUT &&
                                           writer->position.segment != replica->state.next.segment))
        send_flight(replica);
}
