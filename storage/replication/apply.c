#include "storage/replication/apply.h"

#include "storage/replication/inquiry.h"
#include "storage/replication/restore.h"

// One entry on its way into the state.
struct application {
    struct table_state *state;
    const struct batch *batch;
    struct entry *entry;
    struct provenance from;
    struct state_partition *partition; // that `entry->name` is in, or NULL
};

static const struct verdict APPLIED = {VERDICT_APPLIED, NULL};
static const struct verdict DUPLICATE = {VERDICT_DUPLICATE, NULL};
static const struct verdict STALE = {VERDICT_STALE, NULL};

static void remove_merge(struct table_state *state, struct state_partition *partition,
                         struct planned_merge *merge) {
    planned_merge_cleanup(merge);
    VECTOR_REMOVE(&partition->merges, merge - partition->merges.items);
    state->merge_count--;
}

static void check_optimized(struct state_partition *partition) {
    size_t count = partition_parts_to_optimize(partition);
    if (count == 0 || (count == 1 && partition->parts.items[0].name.level > 0))
        partition->optimize_below = 0;
}

// The replica in `slot` has left, or has come back with another disk.
static void forget_disk(struct table_state *state, size_t slot, bool left) {
    uint64_t bit = slot_bit(slot);
    EACH (each, &state->partitions) {
        EACH (part, &(*each)->parts) {
            part->former_disks |= part->holders & bit;
            if (left) part->former_disks &= ~bit;
            part->holders &= ~bit;
            inquiry_forget(&part->inquiry, slot);
        }
        EACH (merge, &(*each)->merges) {
            merge->failed &= ~bit;
            if (left && merge->merger == slot) merge->merger = NO_SLOT;
        }
    }
    state_touch_all(state);
}

static struct verdict apply_join(const struct application *a) {
    struct table_state *state = a->state;
    size_t slot = state_slot_of(state, a->batch->replica);
    uint64_t current = slot == NO_SLOT ? 0 : state->members[slot].incarnation;
    if (a->entry->incarnation != current || a->entry->resets != state->resets) return STALE;
    if (slot == NO_SLOT) {
        slot = first_slot(~state->registered);
        if (slot == NO_SLOT) return STALE;
        state->registered |= slot_bit(slot);
        state->members[slot].name = mem_strdup(a->batch->replica);
    } else if (state->members[slot].disk != a->entry->disk) {
        forget_disk(state, slot, false);
    }
    if (state->restoring & slot_bit(slot)) state_touch_all(state);
    state->restoring &= ~slot_bit(slot);
    struct member *member = &state->members[slot];
    *member = (struct member){member->name, a->entry->disk, a->batch->incarnation, 0, 0};
    return APPLIED;
}

static struct verdict apply_leave(const struct application *a) {
    struct table_state *state = a->state;
    size_t slot = state_slot_of(state, a->entry->replica);
    if (slot == NO_SLOT || state->members[slot].incarnation != a->entry->incarnation) return STALE;
    mem_free(state->members[slot].name);
    state->members[slot] = (struct member){0};
    state->registered &= ~slot_bit(slot);
    state->restoring &= ~slot_bit(slot);
    state->closed = !state->registered;
    forget_disk(state, slot, true);
    EACH (partition, &state->partitions) {
        inquiry_conclude(state, *partition, a->from);
        check_optimized(*partition);
    }
    return APPLIED;
}

// Every host runs an ON CLUSTER statement, and the first copy wins.
static bool is_first_copy(struct table_state *state, struct hash128 token) {
    if (!token_is_set(token)) return true;
    if (state_remembers_statement(state, token)) return false;
    if (state->statements.count == REMEMBERED_STATEMENTS) VECTOR_REMOVE(&state->statements, 0);
    VECTOR_PUSH(&state->statements, token);
    return true;
}

static bool is_selected(const void *selector, const char *partition) {
    return !*(const char *)selector || text_equal(selector, partition);
}

static bool is_in_selected(const void *selector, const struct part_name *name) {
    return is_selected(selector, name->partition);
}

static void drop_partitions(struct table_state *state, const char *selector) {
    EACH (each, &state->partitions) {
        struct state_partition *partition = *each;
        if (!is_selected(selector, partition->id)) continue;
        while (partition->merges.count) remove_merge(state, partition, partition->merges.items);
        EACH (part, &partition->parts) state_part_cleanup(part);
        VECTOR_FREE(&partition->parts);
        partition->dropped_below = partition->next_block;
        partition->optimize_below = 0;
        state_touch(state, partition);
    }
    if (!*selector) state->dropped_below = state->first_block;
    dedup_window_erase(&state->tokens, is_in_selected, selector);
}

static struct verdict apply_drop_range(const struct application *a) {
    if (!is_first_copy(a->state, a->entry->token)) return DUPLICATE;
    drop_partitions(a->state, a->entry->partition);
    return APPLIED;
}

static struct verdict apply_reset(const struct application *a) {
    struct table_state *state = a->state;
    if (!a->entry->text) return STALE;
    if (!is_first_copy(state, a->entry->token)) return DUPLICATE;
    drop_partitions(state, "");
    mem_free(state->schema);
    state->schema = mem_strdup(a->entry->text);
    state->deduplication_window = a->entry->window;
    state->restoring = 0;
    state->resets++;
    EACH_SLOT (slot, state->registered) state->members[slot].incarnation = 0;
    return APPLIED;
}

// The replicas that an insert lists as holding its parts; none if one of them has restarted since,
// because a replica that starts discards the parts that no entry has named.
static uint64_t insert_holders(const struct application *a) {
    uint64_t holders = slot_bit(a->from.author);
    EACH (incarnation, &a->entry->copies) {
        size_t slot = state_slot_of_incarnation(a->state, *incarnation);
        if (slot == NO_SLOT) return 0;
        holders |= slot_bit(slot);
    }
    return holders;
}

static bool carries_digest(const struct entry *entry, struct hash128 digest) {
    EACH (part, &entry->parts) {
        if (hash128_equal(part->facts.digest, digest)) return true;
    }
    return false;
}

// A retry whose bytes are identical supplies more copies of the original.
static struct verdict apply_duplicate(const struct application *a, const struct token *original,
                                      uint64_t holders) {
    EACH (made, &original->parts) {
        const struct state_part *part =
            partition_covering(state_find_partition(a->state, made->name.partition), &made->name);
        if (part && part->inquiry.entry) return STALE;
    }
    EACH (made, &original->parts) {
        struct state_partition *partition = state_find_partition(a->state, made->name.partition);
        struct state_part *part = partition_part(partition, &made->name);
        if (!part || !carries_digest(a->entry, part->facts.digest)) continue;
        part->holders |= holders;
        state_touch(a->state, partition);
    }
    return (struct verdict){VERDICT_DUPLICATE, original};
}

static void remember_insert(struct table_state *state, const struct entry *entry) {
    if (!token_is_set(entry->token) || !entry->parts.count) return;
    struct token *token = dedup_add(&state->tokens, entry->token);
    size_t count = entry->parts.count, size = count * sizeof(struct named_part);
    token->copies = 1 + entry->copies.count;
    token->parts =
        (struct named_parts){memcpy(mem_alloc(size), entry->parts.items, size), count, count};
    dedup_window_limit(&state->tokens, state->deduplication_window);
}

static struct verdict apply_get_part(const struct application *a) {
    struct table_state *state = a->state;
    uint64_t holders = insert_holders(a);
    if (!holders) return STALE;
    const struct token *original = dedup_find(&state->tokens, a->entry->token);
    if (original) return apply_duplicate(a, original, holders);
    EACH (part, &a->entry->parts) {
        struct state_partition *partition = state_add_partition(state, part->name.partition);
        part->name = part_name_of_block(partition->id, partition->next_block++);
        VECTOR_PUSH(&partition->parts, (struct state_part){.name = part->name,
                                                           .id = part->id,
                                                           .facts = part->facts,
                                                           .from = a->from,
                                                           .holders = holders,
                                                           .pushed = a->entry->pushed});
        state_touch(state, partition);
    }
    remember_insert(state, a->entry);
    return APPLIED;
}

static bool covers_all(const struct table_state *state, const struct named_parts *parts) {
    EACH (part, parts) {
        if (!partition_covering(state_find_partition(state, part->name.partition), &part->name))
            return false;
    }
    return true;
}

static struct verdict apply_adopt(const struct application *a) {
    struct table_state *state = a->state;
    const struct entry *entry = a->entry;
    struct provenance from = a->from;
    from.author = state_slot_of(state, a->batch->replica);
    if (!(state->restoring & slot_bit(from.author)) ||
        state->members[from.author].disk != entry->disk)
        return STALE;
    if (token_is_set(entry->token)) {
        if (dedup_find(&state->tokens, entry->token) || !covers_all(state, &entry->parts))
            return STALE;
        remember_insert(state, entry);
    } else if (entry->partition[0]) {
        restore_drop(state, entry->partition, entry->cites);
    } else {
        EACH (part, &entry->parts) restore_adopt(state, from, part);
    }
    return APPLIED;
}

static bool sources_are_free(const struct state_partition *partition, const struct entry *entry) {
    if (!partition || !entry->parts.count || partition_merge_over(partition, &entry->name))
        return false;
    size_t at = partition_seek(partition, entry->name.min_block);
    if (entry->parts.count > partition->parts.count - at) return false;
    struct part_name result = {0};
    EACH (source, &entry->parts) {
        const struct state_part *part = &partition->parts.items[at++];
        if (!part_name_equal(&part->name, &source->name) || part->inquiry.entry) return false;
        part_name_add_source(&result, &part->name);
    }
    return part_name_equal(&result, &entry->name);
}

static struct verdict apply_merge_parts(const struct application *a) {
    if (!sources_are_free(a->partition, a->entry) || restore_freezes(a->state, &a->entry->name))
        return STALE;
    struct planned_merge merge = {.name = a->entry->name,
                                  .from = a->from,
                                  .merger = state_slot_of(a->state, a->entry->replica)};
    EACH (source, &a->entry->parts) VECTOR_PUSH(&merge.sources, source->name);
    VECTOR_PUSH(&a->partition->merges, merge);
    a->state->merge_count++;
    return APPLIED;
}

static void finish_merge(const struct application *a, struct planned_merge *merge) {
    struct state_partition *partition = a->partition;
    struct state_part *first = partition_part(partition, &merge->sources.items[0]);
    struct state_part *after = first + merge->sources.count;
    for (struct state_part *source = first; source < after; source++) state_part_cleanup(source);
    memmove(first + 1, after,
            (partition->parts.items + partition->parts.count - after) * sizeof *first);
    partition->parts.count -= merge->sources.count - 1;
    *first = (struct state_part){.name = merge->name,
                                 .facts = a->entry->parts.items[0].facts,
                                 .from = a->from,
                                 .holders = slot_bit(a->from.author)};
    SWAP(first->sources, merge->sources);
    remove_merge(a->state, partition, merge);
    check_optimized(partition);
}

// PART_READY, FAILED, REASSIGN and CANCEL.
static struct verdict apply_to_merge(const struct application *a) {
    const struct entry *entry = a->entry;
    struct planned_merge *merge = partition_merge_over(a->partition, &entry->name);
    if (!merge || merge->from.entry != entry->cites) return STALE;
    if (entry->kind == ENTRY_PART_READY) {
        if (entry->parts.count != 1) return STALE;
        finish_merge(a, merge);
    } else if (entry->kind == ENTRY_FAILED) {
        merge->failed |= slot_bit(a->from.author);
        mem_free(merge->error);
        merge->error = mem_strdup(entry->text);
    } else if (entry->kind == ENTRY_REASSIGN) {
        merge->merger = state_slot_of(a->state, entry->replica);
    } else {
        remove_merge(a->state, a->partition, merge);
    }
    return APPLIED;
}

static struct verdict apply_optimize(const struct application *a) {
    EACH (partition, &a->state->partitions) {
        if (!is_selected(a->entry->partition, (*partition)->id)) continue;
        (*partition)->optimize_below = (*partition)->next_block;
        check_optimized(*partition);
        state_touch(a->state, *partition);
    }
    return APPLIED;
}

static struct verdict apply_part_missing(const struct application *a) {
    struct state_part *part = partition_part(a->partition, &a->entry->name);
    if (!part || part->from.entry != a->entry->cites || part->inquiry.entry ||
        restore_freezes(a->state, &part->name))
        return STALE;
    struct planned_merge *merge = partition_merge_over(a->partition, &part->name);
    if (merge) remove_merge(a->state, a->partition, merge);
    part->inquiry.entry = a->from.entry;
    return APPLIED;
}

static struct verdict apply_have(const struct application *a) {
    struct state_part *part = partition_part(a->partition, &a->entry->name);
    if (!part || !part->inquiry.entry || part->inquiry.entry != a->entry->cites) return STALE;
    inquiry_answer(part, a->from.author, &a->entry->parts);
    inquiry_conclude(a->state, a->partition, a->from);
    check_optimized(a->partition);
    return APPLIED;
}

static struct verdict apply_entry(const struct application *a) {
    enum entry_kind kind = a->entry->kind;
    bool is_joining = kind == ENTRY_JOIN || kind == ENTRY_RESET || kind == ENTRY_ADOPT;
    if (a->state->closed || is_joining != (a->batch->sequence == 0)) return STALE;
    if (!is_joining && a->from.author == NO_SLOT) return STALE;
    switch (a->entry->kind) {
    case ENTRY_JOIN: return apply_join(a);
    case ENTRY_LEAVE: return apply_leave(a);
    case ENTRY_RESET: return apply_reset(a);
    case ENTRY_ADOPT: return apply_adopt(a);
    case ENTRY_GET_PART: return apply_get_part(a);
    case ENTRY_MERGE_PARTS: return apply_merge_parts(a);
    case ENTRY_PART_READY:
    case ENTRY_FAILED:
    case ENTRY_REASSIGN:
    case ENTRY_CANCEL: return apply_to_merge(a);
    case ENTRY_OPTIMIZE: return apply_optimize(a);
    case ENTRY_DROP_RANGE: return apply_drop_range(a);
    case ENTRY_PART_MISSING: return apply_part_missing(a);
    case ENTRY_HAVE: return apply_have(a);
    case ENTRY_BARRIER: return APPLIED;
    case ENTRY_KIND_COUNT: break;
    }
    UNREACHABLE();
}

static bool admit(struct table_state *state, const struct batch *batch) {
    if (batch->sequence == 0) return true;
    size_t slot = state_slot_of_incarnation(state, batch->incarnation);
    if (slot == NO_SLOT || batch->sequence <= state->members[slot].sequence) return false;
    state->members[slot].sequence = batch->sequence;
    state->members[slot].first_open = batch->first_open;
    return true;
}

void state_apply(struct table_state *state, struct batch *batch, uint64_t hash, verdict_fn *report,
                 void *context) {
    state->last = (struct log_mark){state->next, hash};
    state->next.index++;
    if (batch->seals) state->next = (struct log_position){state->next.segment + 1, 0};
    if (!admit(state, batch)) return;
    EACH (entry, &batch->entries) {
        size_t author = state_slot_of_incarnation(state, batch->incarnation);
        struct application application = {state,
                                          batch,
                                          entry,
                                          {++state->entries, batch->time_s, author},
                                          state_find_partition(state, entry->name.partition)};
        struct verdict verdict = apply_entry(&application);
        // Even a stale entry tells its writer to look again.
        if (application.partition) state_touch(state, application.partition);
        report(context, batch, entry, verdict);
    }
}
