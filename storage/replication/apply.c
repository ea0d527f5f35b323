#include "storage/replication/application.h"
#include "storage/replication/inquiry.h"
#include "storage/replication/restore.h"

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
        apply_check_optimized(*partition);
    }
    return APPLIED;
}

void apply_remember_statement(struct table_state *state, struct hash128 token) {
    if (!token_is_set(token)) return;
    if (state->statements.count == REMEMBERED_STATEMENTS) VECTOR_REMOVE(&state->statements, 0);
    VECTOR_PUSH(&state->statements, token);
}

static struct verdict apply_reset(const struct application *a) {
    struct table_state *state = a->state;
    if (!a->entry->text) return STALE;
    apply_remember_statement(state, a->entry->token);
    apply_drop_partitions(state, "", false);
    apply_forget_mutations(state);
    state->schema_version = state->narrowed = 0;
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

static bool has_partition(const struct token *token, const char *partition) {
    EACH (made, &token->parts) {
        if (text_equal(made->name.partition, partition)) return true;
    }
    return false;
}

static void add_part(const struct application *a, struct named_part *part, uint64_t holders) {
    struct state_partition *partition = state_add_partition(a->state, part->name.partition);
    part->name = part_name_of_block(partition->id, partition->next_block++);
    VECTOR_PUSH(&partition->parts, {.name = part->name,
                                    .id = part->id,
                                    .facts = part->facts,
                                    .from = a->from,
                                    .holders = holders,
                                    .pushed = a->entry->pushed,
                                    .attached = a->entry->kind == ENTRY_ATTACH_PART});
    state_touch(a->state, partition);
    a->state->last_insert = a->from.entry;
}

// A retry whose bytes are identical supplies more copies of the original. Its rows for a partition
// in which those of the original were dropped or lost are stored anew.
static struct verdict apply_duplicate(const struct application *a, struct token *original,
                                      uint64_t holders) {
    EACH (made, &original->parts) {
        const struct state_part *part =
            partition_covering(state_find_partition(a->state, made->name.partition), &made->name);
        if (part && part->inquiry.entry) return STALE;
    }
    EACH (part, &a->entry->parts) {
        if (has_partition(original, part->name.partition)) continue;
        if (a->entry->version < a->state->narrowed) return STALE;
        add_part(a, part, holders);
        VECTOR_PUSH(&original->parts, *part);
        original->copies = MIN(original->copies, 1 + a->entry->copies.count);
    }
    EACH (made, &original->parts) {
        struct state_partition *partition = state_find_partition(a->state, made->name.partition);
        struct state_part *part = partition_part(partition, &made->name);
        if (!part || !entry_carries_digest(a->entry, part->facts.digest)) continue;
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

void apply_add_parts(const struct application *a, uint64_t holders) {
    EACH (part, &a->entry->parts) add_part(a, part, holders);
}

static struct verdict apply_get_part(const struct application *a) {
    struct table_state *state = a->state;
    uint64_t holders = insert_holders(a);
    if (!holders) return STALE;
    struct token *original = dedup_find(&state->tokens, a->entry->token);
    if (original) return apply_duplicate(a, original, holders);
    if (a->entry->version < state->narrowed) return STALE;
    apply_add_parts(a, holders);
    remember_insert(state, a->entry);
    return APPLIED;
}

// A token stands only for those of its parts that the table has. A retry stores the others anew,
// unless a replica that is restored later brings them first.
static struct verdict adopt_token(struct table_state *state, const struct entry *entry) {
    struct token *known = dedup_find(&state->tokens, entry->token);
    struct entry covered = {.token = entry->token};
    EACH (part, &entry->parts) {
        if (partition_covering(state_find_partition(state, part->name.partition), &part->name) &&
            !(known && has_partition(known, part->name.partition)))
            VECTOR_PUSH(&covered.parts, *part);
    }
    size_t count = covered.parts.count;
    if (known)
        for (size_t i = 0; i < count; i++) VECTOR_PUSH(&known->parts, covered.parts.items[i]);
    else if (count)
        remember_insert(state, &covered);
    VECTOR_FREE(&covered.parts);
    return count ? APPLIED : STALE;
}

static struct verdict apply_adopt(const struct application *a) {
    struct table_state *state = a->state;
    const struct entry *entry = a->entry;
    struct provenance from = a->from;
    from.author = state_slot_of(state, a->batch->replica);
    if (!(state->restoring & slot_bit(from.author)) ||
        state->members[from.author].disk != entry->disk)
        return STALE;
    if (token_is_set(entry->token)) return adopt_token(state, entry);
    if (entry->partition[0]) {
        restore_drop(state, entry->partition, entry->cites);
    } else if (entry->name.partition[0]) {
        if (!restore_lacks_hole(state, &entry->name)) return STALE;
        apply_make_hole(state, state_add_partition(state, entry->name.partition), &entry->name);
    } else if (entry->text) {
        if (entry->version <= state->schema_version) return STALE;
        mem_free(state->schema);
        state->schema = mem_strdup(entry->text);
        state->schema_version = state->narrowed = entry->version;
        state->last_upheaval = from.entry;
    } else if (entry->commands) {
        apply_adopt_mutation(a);
    } else {
        EACH (part, &entry->parts) restore_adopt(state, from, part);
    }
    return APPLIED;
}

static bool is_statement(enum entry_kind kind) {
    return kind == ENTRY_RESET || kind == ENTRY_ATTACH_PART || kind == ENTRY_REPLACE_RANGE ||
           (kind >= ENTRY_DROP_RANGE && kind <= ENTRY_KILL_MUTATION);
}

static struct verdict apply_entry(const struct application *a) {
    enum entry_kind kind = a->entry->kind;
    bool is_joining = kind == ENTRY_JOIN || kind == ENTRY_RESET || kind == ENTRY_ADOPT;
    if (a->state->closed || is_joining != (a->batch->sequence == 0)) return STALE;
    if (!is_joining && a->from.author == NO_SLOT) return STALE;
    if (is_statement(kind) && token_is_set(a->entry->token) &&
        state_remembers_statement(a->state, a->entry->token))
        return DUPLICATE;
    switch (a->entry->kind) {
    case ENTRY_JOIN: return apply_join(a);
    case ENTRY_LEAVE: return apply_leave(a);
    case ENTRY_RESET: return apply_reset(a);
    case ENTRY_ADOPT: return apply_adopt(a);
    case ENTRY_GET_PART: return apply_get_part(a);
    case ENTRY_ATTACH_PART:
    case ENTRY_REPLACE_RANGE: return apply_attach(a);
    case ENTRY_MERGE_PARTS:
    case ENTRY_MUTATE_PART: return apply_plan(a);
    case ENTRY_PART_READY:
    case ENTRY_FAILED:
    case ENTRY_REASSIGN:
    case ENTRY_CANCEL: return apply_to_plan(a);
    case ENTRY_OPTIMIZE: return apply_optimize(a);
    case ENTRY_DROP_RANGE: return apply_drop_range(a);
    case ENTRY_DROP_PART: return apply_drop_part(a);
    case ENTRY_MOVE_RANGE: return apply_move_range(a);
    case ENTRY_ALTER_METADATA:
    case ENTRY_MUTATION: return apply_alteration(a);
    case ENTRY_KILL_MUTATION: return apply_kill_mutation(a);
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
