#include "storage/replication/state.h"

void state_part_cleanup(struct state_part *part) {
    VECTOR_FREE(&part->sources);
    VECTOR_FREE(&part->inquiry.offers);
}

void planned_merge_cleanup(struct planned_merge *merge) {
    VECTOR_FREE(&merge->sources);
    mem_free(MOVE(merge->error));
    mem_free(MOVE(merge->deduplicate));
}

void state_mutation_cleanup(struct state_mutation *mutation) {
    mem_free(mutation->commands);
    mem_free(mutation->shown);
    mem_free(mutation->failure.error);
}

static void partition_destroy(struct state_partition *partition) {
    EACH (part, &partition->parts) state_part_cleanup(part);
    EACH (merge, &partition->merges) planned_merge_cleanup(merge);
    VECTOR_FREE(&partition->parts);
    VECTOR_FREE(&partition->merges);
    VECTOR_FREE(&partition->mutations);
    VECTOR_FREE(&partition->holes);
    VECTOR_FREE(&partition->detached);
    mem_free(partition->optimize_deduplicate);
    mem_free(partition->departure.path);
    mem_free(partition);
}

void table_state_cleanup(struct table_state *state) {
    for (size_t slot = 0; slot < MAX_REPLICAS; slot++) mem_free(state->members[slot].name);
    EACH (partition, &state->partitions) partition_destroy(*partition);
    VECTOR_FREE(&state->partitions);
    EACH (mutation, &state->mutations) state_mutation_cleanup(mutation);
    VECTOR_FREE(&state->mutations);
    VECTOR_FREE(&state->statements);
    VECTOR_FREE(&state->changed);
    dedup_window_cleanup(&state->tokens);
    mem_free(state->schema);
    *state = (struct table_state){0};
}

size_t state_slot_of(const struct table_state *state, const char *name) {
    EACH_SLOT (slot, name ? state->registered : 0) {
        if (text_equal(state->members[slot].name, name)) return slot;
    }
    return NO_SLOT;
}

size_t state_slot_of_incarnation(const struct table_state *state, uint64_t incarnation) {
    EACH_SLOT (slot, incarnation ? state->registered : 0) {
        if (state->members[slot].incarnation == incarnation) return slot;
    }
    return NO_SLOT;
}

const char *state_member_name(const struct table_state *state, size_t slot) {
    return state->registered & slot_bit(slot) ? state->members[slot].name : "";
}

bool state_remembers_statement(const struct table_state *state, struct hash128 token) {
    EACH (known, &state->statements) {
        if (hash128_equal(*known, token)) return true;
    }
    return false;
}

static size_t seek_partition(const struct table_state *state, const char *id) {
    return VECTOR_SEEK(&state->partitions, partition, strcmp((*partition)->id, id) < 0);
}

struct state_partition *state_find_partition(const struct table_state *state, const char *id) {
    size_t at = seek_partition(state, id);
    if (at == state->partitions.count) return NULL;
    return text_equal(state->partitions.items[at]->id, id) ? state->partitions.items[at] : NULL;
}

struct state_partition *state_add_partition(struct table_state *state, const char *id) {
    struct state_partition *partition = state_find_partition(state, id);
    if (partition) return partition;
    partition = NEW(state_partition);
    memcpy(partition->id, id, strnlen(id, PARTITION_ID_SIZE - 1));
    partition->next_block = state->first_block;
    partition->dropped_below = state->dropped_below;
    VECTOR_INSERT(&state->partitions, seek_partition(state, id), partition);
    return partition;
}

void state_touch(struct table_state *state, struct state_partition *partition) {
    if (!partition->changed) VECTOR_PUSH(&state->changed, partition);
    partition->changed = true;
}

void state_touch_all(struct table_state *state) {
    EACH (partition, &state->partitions) state_touch(state, *partition);
}

size_t partition_seek(const struct state_partition *partition, uint64_t block) {
    return VECTOR_SEEK(&partition->parts, part, part->name.max_block < block);
}

struct state_part *partition_covering(const struct state_partition *partition,
                                      const struct part_name *name) {
    if (!partition) return NULL;
    size_t at = partition_seek(partition, name->min_block);
    if (at == partition->parts.count) return NULL;
    struct state_part *part = &partition->parts.items[at];
    return part_name_covers(&part->name, name) ? part : NULL;
}

struct state_part *partition_part(const struct state_partition *partition,
                                  const struct part_name *name) {
    struct state_part *part = partition_covering(partition, name);
    return part && part_name_equal(&part->name, name) ? part : NULL;
}

struct planned_merge *partition_merge_over(const struct state_partition *partition,
                                           const struct part_name *name) {
    if (!partition) return NULL;
    EACH (merge, &partition->merges) {
        if (part_name_overlaps(&merge->name, name)) return merge;
    }
    return NULL;
}

size_t partition_parts_to_optimize(const struct state_partition *partition) {
    return VECTOR_SEEK(&partition->parts, part, part->name.min_block < partition->optimize_below);
}

uint64_t partition_bytes_within(const struct state_partition *partition,
                                const struct part_name *name) {
    uint64_t bytes = 0;
    for (size_t i = partition_seek(partition, name->min_block);
         i < partition->parts.count && partition->parts.items[i].name.min_block <= name->max_block;
         i++)
        bytes += partition->parts.items[i].facts.bytes;
    return bytes;
}

static bool is_within_any(const struct part_name *name, const struct part_names *ranges) {
    EACH (range, ranges) {
        if (part_name_is_within(name, range)) return true;
    }
    return false;
}

bool partition_has_dropped(const struct state_partition *partition, const struct part_name *name) {
    return partition &&
           (name->max_block < partition->dropped_below || is_within_any(name, &partition->holes));
}

bool partition_has_detached(const struct state_partition *partition, const struct part_name *name) {
    return partition && is_within_any(name, &partition->detached);
}

const struct mutation_block *partition_next_mutation(const struct state_partition *partition,
                                                     const struct part_name *name) {
    size_t at = VECTOR_SEEK(&partition->mutations, each, each->block <= part_name_version(name));
    return at < partition->mutations.count ? &partition->mutations.items[at] : NULL;
}

bool partition_may_join(const struct state_partition *partition, const struct part_name *first,
                        const struct part_name *second) {
    uint64_t border = partition->departure.below;
    return partition_next_mutation(partition, first) ==
               partition_next_mutation(partition, second) &&
           (first->min_block < border) == (second->min_block < border);
}

struct state_mutation *state_find_mutation(const struct table_state *state, uint64_t number) {
    size_t at = VECTOR_SEEK(&state->mutations, each, each->number < number);
    bool found = at < state->mutations.count && state->mutations.items[at].number == number;
    return found ? &state->mutations.items[at] : NULL;
}

bool state_can_remake(const struct table_state *state, const struct state_part *part) {
    if (!part->sources.count || part->terms.entry < state->last_upheaval || part->terms.optimize)
        return false;
    return part->terms.reason != NOT_A_MERGE ||
           part_name_version(part->sources.items) >=
               state_find_partition(state, part->name.partition)->forgotten_block;
}
