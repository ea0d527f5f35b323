#include "storage/replication/restore.h"

#include "storage/replication/application.h"
#include "storage/replication/snapshot.h"

// More blocks than one replica can have been ahead of another.
#define BLOCK_GAP 1000000000

static void forget_plans(struct state_partition *partition) {
    EACH (merge, &partition->merges) planned_merge_cleanup(merge);
    VECTOR_FREE(&partition->merges);
    EACH (part, &partition->parts) {
        VECTOR_FREE(&part->inquiry.offers);
        part->inquiry = (struct inquiry){0};
    }
    apply_end_optimize(partition);
}

void restore_begin(struct table_state *state, uint64_t generation) {
    uint64_t highest = state->first_block;
    EACH (partition, &state->partitions) highest = MAX(highest, (*partition)->next_block);
    state->first_block = (highest + BLOCK_GAP + BLOCK_GAP / 2) / BLOCK_GAP * BLOCK_GAP;
    EACH (partition, &state->partitions) {
        forget_plans(*partition);
        (*partition)->next_block = state->first_block;
    }
    EACH_SLOT (slot, state->registered) state->members[slot].incarnation = 0;
    state->lineage = state_lineage(state);
    state->generation = generation;
    state->restoring = state->registered;
    state->restored_entries = state->entries;
    state->merge_count = 0;
    // A reader starts at segment 0, finds it trimmed, and so loads the snapshot.
    state->next = (struct log_position){.segment = 1};
    state->last = (struct log_mark){0};
}

static struct keeper_op write_of(enum keeper_op_kind kind, struct node_path path, struct slice data,
                                 struct arena *arena) {
    return (struct keeper_op){kind, arena_strdup(arena, path.text),
                              SLICE(arena_text(arena, data), data.size),
                              .version = KEEPER_ANY_VERSION};
}

struct restore_writes restore_writes(const char *path, const struct table_state *state,
                                     uint64_t old_generation, const struct keeper_stat *metadata,
                                     struct arena *arena) {
    struct restore_writes writes = {0};
    struct layout layout = {path, state->generation};
    AUTO(buffer) snapshot = {0};
    AUTO(buffer) bytes = {0};
    snapshot_encode(state, &snapshot);
    struct manifest manifest =
        manifest_of(buffer_slice(&snapshot), state->next, state->next.segment);
    for (uint64_t i = 0; i < manifest.chunks; i++)
        ARENA_PUSH(arena, &writes.chunks,
                   write_of(KEEPER_CREATE, layout_chunk(layout, manifest.position, i),
                            snapshot_chunk(buffer_slice(&snapshot), i), arena));
    manifest_encode(&manifest, &bytes);

    struct metadata table = {state->generation, state->deduplication_window, state->schema};
    struct keeper_op describe = layout_create_ops(path, &table, arena)[0];
    if (metadata) {
        describe.kind = KEEPER_SET;
        describe.version = metadata->version;
    }
    struct slice nothing = slice_of("");
    ARENA_PUSH(arena, &writes.commit, describe);
    ARENA_PUSH(arena, &writes.commit,
               write_of(KEEPER_CREATE, layout_manifest(layout), buffer_slice(&bytes), arena));
    ARENA_PUSH(
        arena, &writes.commit,
        write_of(KEEPER_CREATE, layout_segment(layout, state->next.segment), nothing, arena));
    if (metadata) // whoever still follows the old log watches this, and stops
        ARENA_PUSH(arena, &writes.commit,
                   write_of(KEEPER_REMOVE, layout_manifest((struct layout){path, old_generation}),
                            nothing, arena));
    return writes;
}

// The parts of one history are nested or disjoint, and those of one name are equal.
enum adoption restore_judge(const struct table_state *state, size_t slot,
                            const struct named_part *part) {
    const struct part_name *name = &part->name;
    const struct state_partition *partition = state_find_partition(state, name->partition);
    uint64_t dropped_below = partition ? partition->dropped_below : state->dropped_below;
    if (name->max_block >= state->first_block) return ADOPTION_CONFLICT;
    if (name->max_block < dropped_below || partition_has_dropped(partition, name))
        return ADOPTION_NEEDLESS;
    if (name->min_block < dropped_below) return ADOPTION_CONFLICT;
    if (!partition) return ADOPTION_NEEDED;
    for (size_t i = partition_seek(partition, name->min_block);
         i < partition->parts.count && partition->parts.items[i].name.min_block <= name->max_block;
         i++) {
        const struct state_part *known = &partition->parts.items[i];
        if (part_name_equal(&known->name, name)) {
            if (!hash128_equal(known->facts.digest, part->facts.digest)) return ADOPTION_CONFLICT;
            return known->holders & slot_bit(slot) ? ADOPTION_NEEDLESS : ADOPTION_NEEDED;
        }
        if (part_name_covers(&known->name, name)) return ADOPTION_NEEDLESS;
        if (!part_name_covers(name, &known->name)) return ADOPTION_CONFLICT;
    }
    return ADOPTION_NEEDED;
}

static void remove_parts(struct state_partition *partition, size_t at, uint64_t below) {
    while (at < partition->parts.count && partition->parts.items[at].name.max_block < below) {
        state_part_cleanup(&partition->parts.items[at]);
        VECTOR_REMOVE(&partition->parts, at);
    }
}

void restore_adopt(struct table_state *state, struct provenance from,
                   const struct named_part *part) {
    if (restore_judge(state, from.author, part) != ADOPTION_NEEDED) return;
    struct state_partition *partition = state_add_partition(state, part->name.partition);
    struct state_part *known = partition_part(partition, &part->name);
    state_touch(state, partition);
    if (known) {
        known->holders |= slot_bit(from.author);
        return;
    }
    size_t at = partition_seek(partition, part->name.min_block);
    remove_parts(partition, at, part->name.max_block + 1);
    VECTOR_INSERT(&partition->parts, at,
                  (struct state_part){part->name, .facts = part->facts, .from = from,
                                      .shrunk = part->name.level ||
                                                part->name.mutation, // for all that is known
                                      .holders = slot_bit(from.author)});
}

bool restore_lacks_hole(const struct table_state *state, const struct part_name *hole) {
    const struct state_partition *partition = state_find_partition(state, hole->partition);
    if (hole->max_block >= state->first_block) return false;
    if (!partition) return hole->max_block >= state->dropped_below;
    EACH (part, &partition->parts) {
        if (part_name_overlaps(&part->name, hole) && !part_name_is_within(&part->name, hole))
            return false;
    }
    return !partition_has_dropped(partition, hole);
}

static bool is_dropped(const void *context, const struct part_name *name) {
    const struct state_partition *partition = context;
    return name->max_block < partition->dropped_below && text_equal(name->partition, partition->id);
}

void restore_drop(struct table_state *state, const char *id, uint64_t below) {
    struct state_partition *partition = state_add_partition(state, id);
    if (below <= partition->dropped_below || below > state->first_block) return;
    partition->dropped_below = below;
    remove_parts(partition, 0, below);
    dedup_window_erase(&state->tokens, is_dropped, partition);
    state_touch(state, partition);
}
