#include "storage/replication/application.h"
#include "storage/replication/inquiry.h"
#include "storage/replication/restore.h"

void apply_remove_merge(struct table_state *state, struct state_partition *partition,
                        struct planned_merge *merge) {
    planned_merge_cleanup(merge);
    VECTOR_REMOVE(&partition->merges, merge - partition->merges.items);
    state->merge_count--;
}

void apply_end_optimize(struct state_partition *partition) {
    partition->optimize_below = partition->optimize_entry = 0;
    partition->optimize_cleanup = false;
    mem_free(MOVE(partition->optimize_deduplicate));
}

void apply_check_optimized(struct state_partition *partition) {
    size_t count = partition_parts_to_optimize(partition);
    if (count == 0 ||
        (count == 1 && partition->parts.items[0].name.level > 0 && !partition->optimize_entry))
        apply_end_optimize(partition);
}

static bool is_mutation_of(const struct state_partition *partition, const struct part_name *source,
                           const struct part_name *result) {
    struct part_name expected = *source;
    expected.mutation = result->mutation;
    EACH (mutation, &partition->mutations) {
        if (mutation->block == result->mutation)
            return part_name_version(source) < mutation->block &&
                   part_name_equal(&expected, result);
    }
    return false;
}

static bool sources_are_free(const struct state_partition *partition, const struct entry *entry) {
    if (!partition || !entry->parts.count || partition_merge_over(partition, &entry->name))
        return false;
    size_t at = partition_seek(partition, entry->name.min_block);
    if (entry->parts.count > partition->parts.count - at) return false;
    const struct part_name *first = &entry->parts.items[0].name;
    struct part_name result = {0};
    EACH (source, &entry->parts) {
        const struct state_part *part = &partition->parts.items[at++];
        if (!part_name_equal(&part->name, &source->name) || part->inquiry.entry ||
            !partition_may_join(partition, first, &part->name))
            return false;
        part_name_add_source(&result, &part->name);
    }
    return entry->kind == ENTRY_MERGE_PARTS
               ? part_name_equal(&result, &entry->name)
               : entry->parts.count == 1 && is_mutation_of(partition, first, &entry->name);
}

struct verdict apply_plan(const struct application *a) {
    const struct entry *entry = a->entry;
    if (!sources_are_free(a->partition, entry) || restore_freezes(a->state, &entry->name) ||
        (entry->cites && entry->cites != a->partition->optimize_entry))
        return STALE;
    bool is_for_ttl = entry->reason == TTL_DELETE_MERGE || entry->reason == TTL_RECOMPRESS_MERGE;
    uint64_t reason = entry->kind == ENTRY_MUTATE_PART ? NOT_A_MERGE
                      : is_for_ttl                     ? entry->reason
                                                       : REGULAR_MERGE;
    struct planned_merge merge = {.name = entry->name,
                                  .from = a->from,
                                  .merger = state_slot_of(a->state, entry->replica),
                                  .terms = {a->from.entry, a->from.time_s, reason, entry->cites},
                                  .cleanup = entry->cleanup,
                                  .deduplicate = mem_strdup(entry->text)};
    EACH (source, &entry->parts) VECTOR_PUSH(&merge.sources, source->name);
    VECTOR_PUSH(&a->partition->merges, merge);
    a->state->merge_count++;
    return APPLIED;
}

static void install_result(const struct application *a, struct planned_merge *merge) {
    struct state_partition *partition = a->partition;
    struct state_part *first = partition_part(partition, &merge->sources.items[0]);
    struct state_part *after = first + merge->sources.count;
    struct state_part result = {.name = merge->name,
                                .facts = a->entry->parts.items[0].facts,
                                .from = a->from,
                                .holders = slot_bit(a->from.author),
                                .terms = merge->terms};
    uint64_t rows = 0;
    for (struct state_part *source = first; source < after; source++) {
        rows += source->facts.rows;
        result.shrunk |= source->shrunk;
        state_part_cleanup(source);
    }
    result.shrunk |= result.facts.rows < rows;
    memmove(first + 1, after,
            (partition->parts.items + partition->parts.count - after) * sizeof *first);
    partition->parts.count -= merge->sources.count - 1;
    SWAP(result.sources, merge->sources);
    *first = result;
    apply_remove_merge(a->state, partition, merge);
    for (size_t i = partition->holes.count; i-- > 0;)
        if (part_name_covers(&result.name, &partition->holes.items[i]))
            VECTOR_REMOVE(&partition->holes, i);
}

static void finish_merge(const struct application *a, struct planned_merge *merge) {
    struct part_name name = merge->name;
    if (merge->terms.reason == NOT_A_MERGE) apply_mutation_outcome(a, merge);
    if (merge->terms.optimize == a->partition->optimize_entry) a->partition->optimize_entry = 0;
    if (a->entry->parts.items[0].facts.rows)
        install_result(a, merge);
    else
        apply_make_hole(a->state, a->partition, &name);
    apply_check_optimized(a->partition);
}

struct verdict apply_to_plan(const struct application *a) {
    const struct entry *entry = a->entry;
    struct planned_merge *merge = partition_merge_over(a->partition, &entry->name);
    if (!merge || merge->from.entry != entry->cites) return STALE;
    if (entry->kind == ENTRY_PART_READY) {
        if (entry->parts.count != 1) return STALE;
        finish_merge(a, merge);
    } else if (entry->kind == ENTRY_FAILED) {
        if (merge->terms.reason == NOT_A_MERGE) apply_mutation_outcome(a, merge);
        merge->failed |= slot_bit(a->from.author);
        mem_free(merge->error);
        merge->error = mem_strdup(entry->text);
    } else if (entry->kind == ENTRY_REASSIGN) {
        merge->merger = state_slot_of(a->state, entry->replica);
    } else {
        apply_remove_merge(a->state, a->partition, merge);
    }
    return APPLIED;
}

struct verdict apply_optimize(const struct application *a) {
    const struct entry *entry = a->entry;
    EACH (each, &a->state->partitions) {
        struct state_partition *partition = *each;
        if (!partition_is_selected(entry->partition, partition->id)) continue;
        partition->optimize_below = partition->next_block;
        if (entry->rewrites) partition->optimize_entry = a->from.entry;
        partition->optimize_cleanup |= entry->cleanup;
        if (entry->text) mem_free(partition->optimize_deduplicate);
        if (entry->text) partition->optimize_deduplicate = mem_strdup(entry->text);
        apply_check_optimized(partition);
        state_touch(a->state, partition);
    }
    return APPLIED;
}

struct verdict apply_part_missing(const struct application *a) {
    struct state_part *part = partition_part(a->partition, &a->entry->name);
    if (!part || part->from.entry != a->entry->cites || part->inquiry.entry ||
        restore_freezes(a->state, &part->name))
        return STALE;
    struct planned_merge *merge = partition_merge_over(a->partition, &part->name);
    if (merge) apply_remove_merge(a->state, a->partition, merge);
    part->inquiry.entry = a->from.entry;
    return APPLIED;
}

struct verdict apply_have(const struct application *a) {
    struct state_part *part = partition_part(a->partition, &a->entry->name);
    if (!part || !part->inquiry.entry || part->inquiry.entry != a->entry->cites) return STALE;
    inquiry_answer(part, a->from.author, &a->entry->parts);
    inquiry_conclude(a->state, a->partition, a->from);
    apply_check_optimized(a->partition);
    return APPLIED;
}
