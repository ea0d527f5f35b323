#include "storage/replication/application.h"

static void remove_within(struct table_state *state, struct state_partition *partition,
                          const struct part_name *range) {
    for (size_t i = partition->merges.count; i-- > 0;)
        if (part_name_overlaps(&partition->merges.items[i].name, range))
            apply_remove_merge(state, partition, &partition->merges.items[i]);
    size_t kept = 0;
    EACH (part, &partition->parts) {
        if (part_name_is_within(&part->name, range))
            state_part_cleanup(part);
        else
            partition->parts.items[kept++] = *part;
    }
    partition->parts.count = kept;
    for (size_t i = partition->holes.count; i-- > 0;)
        if (part_name_is_within(&partition->holes.items[i], range))
            VECTOR_REMOVE(&partition->holes, i);
    apply_check_optimized(partition);
    state_touch(state, partition);
}

// A hole with no part before it needs no record of its own. While the table is being restored,
// such a part may yet be found.
void apply_make_hole(struct table_state *state, struct state_partition *partition,
                     const struct part_name *range) {
    remove_within(state, partition, range);
    VECTOR_PUSH(&partition->holes, *range);
    uint64_t first = partition->parts.count ? partition->parts.items[0].name.min_block : UINT64_MAX;
    for (size_t i = partition->holes.count; i-- > 0 && !state->restoring;) {
        uint64_t end = partition->holes.items[i].max_block + 1;
        if (end > first) continue;
        partition->dropped_below = MAX(partition->dropped_below, end);
        VECTOR_REMOVE(&partition->holes, i);
    }
}

static bool is_within(const void *range, const struct part_name *name) {
    return part_name_is_within(name, range);
}

static void note_detached(struct state_partition *partition, const struct part_name *range) {
    if (partition->detached.count == REMEMBERED_DETACHMENTS) VECTOR_REMOVE(&partition->detached, 0);
    VECTOR_PUSH(&partition->detached, *range);
}

static void end_departure(struct state_partition *partition) {
    mem_free(partition->departure.path);
    partition->departure = (struct departure){0};
}

static void drop_below(struct table_state *state, struct state_partition *partition, uint64_t block,
                       bool detaches) {
    if (partition->departure.below <= block) end_departure(partition);
    if (block <= partition->dropped_below) return;
    struct part_name range = part_name_of_block(partition->id, partition->dropped_below);
    range.max_block = block - 1;
    if (detaches) note_detached(partition, &range);
    partition->dropped_below = block;
    range.min_block = 0;
    remove_within(state, partition, &range);
}

void apply_drop_partitions(struct table_state *state, const char *selector, bool detaches) {
    EACH (partition, &state->partitions) {
        if (partition_is_selected(selector, (*partition)->id))
            drop_below(state, *partition, (*partition)->next_block, detaches);
    }
    if (!*selector) state->dropped_below = state->first_block;
    struct part_name range = part_name_of_partition(selector);
    dedup_window_erase(&state->tokens, is_within, &range);
}

// The parts that a move has taken to another table leave this one.
static struct verdict end_move(const struct application *a) {
    struct state_partition *partition = state_find_partition(a->state, a->entry->partition);
    if (!partition) return STALE;
    struct part_name range = part_name_of_partition(partition->id);
    range.max_block = a->entry->cites - 1;
    size_t at = partition_seek(partition, a->entry->cites);
    if (a->entry->cites > partition->next_block ||
        (at < partition->parts.count &&
         part_name_overlaps(&partition->parts.items[at].name, &range)))
        return STALE;
    drop_below(a->state, partition, a->entry->cites, false);
    dedup_window_erase(&a->state->tokens, is_within, &range);
    apply_remember_statement(a->state, a->entry->token);
    return APPLIED;
}

struct verdict apply_drop_range(const struct application *a) {
    if (a->entry->cites) return end_move(a);
    apply_drop_partitions(a->state, a->entry->partition, a->entry->detaches);
    apply_remember_statement(a->state, a->entry->token);
    return APPLIED;
}

struct verdict apply_drop_part(const struct application *a) {
    const struct part_name *name = &a->entry->name;
    if (!partition_part(a->partition, name)) return STALE;
    if (a->entry->detaches) note_detached(a->partition, name);
    apply_make_hole(a->state, a->partition, name);
    dedup_window_erase(&a->state->tokens, is_within, name);
    apply_remember_statement(a->state, a->entry->token);
    return APPLIED;
}

struct verdict apply_attach(const struct application *a) {
    const struct entry *entry = a->entry;
    bool replaces = entry->kind == ENTRY_REPLACE_RANGE;
    if (entry->version < a->state->narrowed || (replaces && !entry->partition[0])) return STALE;
    apply_remember_statement(a->state, entry->token);
    if (replaces) apply_drop_partitions(a->state, entry->partition, false);
    apply_add_parts(a, slot_bit(a->from.author));
    if (!replaces) return APPLIED;
    struct state_partition *partition = state_add_partition(a->state, entry->partition);
    partition->replaced_from = partition->dropped_below;
    partition->replaced_until = partition->next_block;
    return APPLIED;
}

// A second move to the same table joins the first, and so finishes it if that was cut short.
struct verdict apply_move_range(const struct application *a) {
    const struct entry *entry = a->entry;
    struct state_partition *partition = state_find_partition(a->state, entry->partition);
    if (!partition) return APPLIED;
    struct departure *departure = &partition->departure;
    state_touch(a->state, partition);
    if (!entry->text) {
        if (!hash128_equal(departure->token, entry->token)) return STALE;
        end_departure(partition);
    } else if (departure->below) {
        if (!text_equal(departure->path, entry->text)) return STALE;
    } else if (partition->parts.count) {
        *departure =
            (struct departure){partition->next_block, entry->token, mem_strdup(entry->text)};
    }
    return APPLIED;
}
