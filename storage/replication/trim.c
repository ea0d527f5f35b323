// The replica that has been active longest keeps the log short. Every other segment it writes a
// snapshot, chunks first and the manifest last, and then removes what that made obsolete. It waits
// for no one: a replica that falls further behind than the kept log loads the snapshot.
// Two replicas doing this at once is harmless, since snapshots of one position are equal.
#include "storage/replication/machine.h"
#include "storage/replication/snapshot.h"

enum {
    SEGMENTS_PER_SNAPSHOT = 2,
    SEGMENTS_KEPT = 1, // before that of the snapshot

    REMOVALS_PER_REQUEST = 200,
    TRIM_RETRY_MS = 1000,
};

static void forget_doomed(struct trim *trim, size_t count) {
    while (count--) mem_free(trim->doomed.items[--trim->doomed.count]);
}

void trim_reset(struct trim *trim) {
    forget_doomed(trim, trim->doomed.count);
    VECTOR_FREE(&trim->doomed);
    buffer_cleanup(&trim->snapshot);
    *trim = (struct trim){.swept_segment = trim->swept_segment};
}

static void ask(struct replica *replica, enum trim_stage stage, struct keeper_op op) {
    replica->trim.stage = stage;
    machine_ask(replica, FOR_TRIM, NO_DETAIL, &op, 1);
}

static void list(struct replica *replica, enum trim_stage stage, struct node_path path) {
    ask(replica, stage, (struct keeper_op){.kind = KEEPER_LIST, .path = path.text});
}

static void publish(struct replica *replica) {
    struct trim *trim = &replica->trim;
    if (replica->manifest.position.segment >= trim->manifest.position.segment) {
        trim_reset(trim); // another replica was quicker
        return;
    }
    AUTO(buffer) bytes = {0};
    manifest_encode(&trim->manifest, &bytes);
    struct node_path path = layout_manifest(machine_layout(replica));
    ask(replica, TRIM_PUBLISHING,
        (struct keeper_op){KEEPER_SET, path.text, buffer_slice(&bytes),
                           .version = replica->manifest_version});
}

static void write_next_chunk(struct replica *replica) {
    struct trim *trim = &replica->trim;
    if (trim->chunks_written == trim->manifest.chunks) {
        publish(replica);
        return;
    }
    struct slice bytes = snapshot_chunk(buffer_slice(&trim->snapshot), trim->chunks_written);
    struct node_path path =
        layout_chunk(machine_layout(replica), trim->manifest.position, trim->chunks_written++);
    ask(replica, TRIM_WRITING,
        (struct keeper_op){.kind = KEEPER_CREATE, .path = path.text, .data = bytes});
}

static void begin_snapshot(struct replica *replica) {
    struct trim *trim = &replica->trim;
    snapshot_encode(&replica->state, &trim->snapshot);
    trim->manifest = manifest_of(buffer_slice(&trim->snapshot), replica->state.next,
                                 replica->state.next.segment - SEGMENTS_KEPT);
    write_next_chunk(replica);
}

// Removes the next few doomed nodes, or else looks for a segment to doom.
static void sweep(struct replica *replica) {
    struct trim *trim = &replica->trim;
    size_t count = MIN(trim->doomed.count, (size_t)REMOVALS_PER_REQUEST);
    if (!count) {
        list(replica, TRIM_LISTING_SEGMENTS, layout_child(machine_layout(replica), "log"));
        return;
    }
    struct keeper_op ops[REMOVALS_PER_REQUEST];
    for (size_t i = 0; i < count; i++)
        ops[i] = (struct keeper_op){KEEPER_REMOVE, trim->doomed.items[trim->doomed.count - 1 - i],
                                    .version = KEEPER_ANY_VERSION};
    trim->stage = TRIM_REMOVING;
    machine_ask(replica, FOR_TRIM, NO_DETAIL, ops, count);
    forget_doomed(trim, count);
}

static void on_chunks(struct replica *replica, const struct keeper_reply *reply) {
    struct trim *trim = &replica->trim;
    struct layout layout = machine_layout(replica);
    for (size_t i = 0; i < reply->child_count; i++) {
        uint64_t segment = 0;
        if (layout_parse_segment(layout, slice_of(reply->children[i]), &segment) &&
            segment < trim->manifest.position.segment)
            VECTOR_PUSH(&trim->doomed,
                        mem_printf("%s/snapshot/%s", replica->path, reply->children[i]));
    }
    sweep(replica);
}

static void on_segments(struct replica *replica, const struct keeper_reply *reply) {
    struct trim *trim = &replica->trim;
    struct layout layout = machine_layout(replica);
    for (size_t i = 0; i < reply->child_count; i++) {
        if (layout_parse_segment(layout, slice_of(reply->children[i]), &trim->segment) &&
            trim->segment < trim->manifest.first_segment) {
            list(replica, TRIM_LISTING_NODES, layout_segment(layout, trim->segment));
            return;
        }
    }
    trim->swept_segment = trim->manifest.position.segment;
    trim_reset(trim);
}

static void on_nodes(struct replica *replica, const struct keeper_reply *reply) {
    struct trim *trim = &replica->trim;
    struct node_path segment = layout_segment(machine_layout(replica), trim->segment);
    VECTOR_PUSH(&trim->doomed, mem_strdup(segment.text));
    for (size_t i = reply->child_count; i-- > 0;)
        VECTOR_PUSH(&trim->doomed, mem_printf("%s/%s", segment.text, reply->children[i]));
    sweep(replica);
}

void trim_on_reply(struct replica *replica, const struct keeper_reply *reply) {
    struct trim *trim = &replica->trim;
    if (reply->code != KEEPER_OK &&
        !(trim->stage == TRIM_WRITING && reply->code == KEEPER_NODE_EXISTS)) {
        trim_reset(trim);
        trim->retry_ms = replica->time.now_ms + TRIM_RETRY_MS;
        return;
    }
    switch (trim->stage) {
    case TRIM_IDLE: UNREACHABLE();
    case TRIM_WRITING: write_next_chunk(replica); break;
    case TRIM_PUBLISHING: // the watch on the manifest will start the sweep
        trim_reset(trim);
        trim->retry_ms = replica->time.now_ms + TRIM_RETRY_MS;
        break;
    case TRIM_LISTING_CHUNKS: on_chunks(replica, reply); break;
    case TRIM_LISTING_SEGMENTS: on_segments(replica, reply); break;
    case TRIM_LISTING_NODES: on_nodes(replica, reply); break;
    case TRIM_REMOVING: sweep(replica); break;
    }
}

void trim_settle(struct replica *replica) {
    struct trim *trim = &replica->trim;
    uint64_t published = replica->manifest.position.segment;
    bool needs_sweep = trim->swept_segment < published;
    bool needs_snapshot = replica->state.next.segment >= published + SEGMENTS_PER_SNAPSHOT;
    if (trim->stage != TRIM_IDLE || !(needs_sweep || needs_snapshot)) return;
    if (peers_oldest(replica, replica->active) != replica->slot) return;
    if (!machine_is_due(replica, trim->retry_ms)) return;
    if (needs_sweep) {
        trim->manifest = replica->manifest;
        list(replica, TRIM_LISTING_CHUNKS, layout_child(machine_layout(replica), "snapshot"));
    } else {
        begin_snapshot(replica);
    }
}
