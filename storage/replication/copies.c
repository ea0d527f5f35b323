// A part reaches a disk before the log has named it: its writer stages it, and peers are sent it.
// Invariant 1: a copy that an insert lists is discarded only once the log shows that the insert's
//              entry can no longer take effect, or once an active part has its rows.
#include "storage/replication/machine.h"

enum { LOOSE_LIFETIME_MS = 3000, MAX_COPIES_TO_ACCEPT_LOOSE = 2048 };

void copies_add(struct replica *replica, struct copy copy) { VECTOR_PUSH(&replica->copies, copy); }

static void name_copy(struct copy *copy, const struct part_name *name) {
    copy->role = COPY_NAMED;
    copy->name = *name;
    copy->known_from = 0;
}

// Newest first: that is where a part that has just been sent is.
static const struct state_part *find_in_state(const struct replica *replica,
                                              const struct part_copy *copy, bool or_digest) {
    const struct state_partition *partition =
        state_find_partition(&replica->state, copy->partition);
    for (size_t i = partition ? partition->parts.count : 0; i-- > 0;) {
        const struct state_part *part = &partition->parts.items[i];
        if (!hash128_equal(part->facts.digest, copy->facts.digest)) continue;
        if (uuid_equal(part->id, copy->id)) return part;
        if (or_digest && !shelf_covering(shelf_find(replica, copy->partition), &part->name))
            return part;
    }
    return NULL;
}

static bool accepts(const struct replica *replica, const struct delivery *delivery) {
    if (!replica->joined || replica->stage == STAGE_HALTED) return false;
    if (replica->settings.fetches_stopped || replica->settings.queue_stopped) return false;
    if (!delivery->incarnation) return replica->copies.count < MAX_COPIES_TO_ACCEPT_LOOSE;
    return state_slot_of_incarnation(&replica->state, delivery->incarnation) != NO_SLOT;
}

void copies_on_delivery(struct replica *replica, const struct delivery *delivery) {
    bool accepted = accepts(replica, delivery);
    if (delivery->accepted) *delivery->accepted = accepted;
    for (size_t i = 0; i < delivery->part_count; i++) {
        struct copy copy = {.part = delivery->parts[i],
                            .role = delivery->incarnation ? COPY_PROMISED : COPY_LOOSE,
                            .incarnation = delivery->incarnation,
                            .request_number = delivery->request_number,
                            .expires_ms = replica->time.now_ms + LOOSE_LIFETIME_MS};
        const struct state_part *part = find_in_state(replica, &copy.part, false);
        if (part) name_copy(&copy, &part->name);
        if (accepted)
            copies_add(replica, copy);
        else
            replica->host->discard(replica->host, &copy.part);
    }
}

// The name under which the bytes of an insert's part are in the table, or NULL.
static const struct part_name *name_in_table(const struct named_part *part,
                                             struct verdict verdict) {
    if (verdict.kind == VERDICT_APPLIED) return &part->name;
    if (!verdict.original) return NULL;
    EACH (made, &verdict.original->parts) {
        if (hash128_equal(made->facts.digest, part->facts.digest)) return &made->name;
    }
    return NULL;
}

void copies_on_insert(struct replica *replica, const struct entry *entry, struct verdict verdict) {
    EACH (part, &entry->parts) {
        const struct part_name *name = name_in_table(part, verdict);
        if (!name) continue;
        EACH (copy, &replica->copies) {
            if (copy->role != COPY_NAMED && uuid_equal(copy->part.id, part->id) &&
                hash128_equal(copy->part.facts.digest, part->facts.digest))
                name_copy(copy, name);
        }
    }
}

typedef bool copy_ends_fn(struct replica *replica, struct copy *copy, const void *context);

// Removes the copies that `ends` has activated or discarded.
static void sweep(struct replica *replica, copy_ends_fn *ends, const void *context) {
    size_t kept = 0;
    EACH (copy, &replica->copies) {
        if (!ends(replica, copy, context)) replica->copies.items[kept++] = *copy;
    }
    replica->copies.count = kept;
}

static bool discard(struct replica *replica, const struct copy *copy) {
    replica->host->discard(replica->host, &copy->part);
    return true;
}

static bool end_if_abandoned(struct replica *replica, struct copy *copy, const void *number) {
    return copy->role == COPY_PROMISED && copy->incarnation == replica->incarnation &&
           copy->request_number == *(const uint64_t *)number && discard(replica, copy);
}

void copies_abandon(struct replica *replica, uint64_t request_number) {
    sweep(replica, end_if_abandoned, &request_number);
}

// The deduplication window still knows the name of a part that has since been merged.
static const struct part_name *find_by_token(const struct replica *replica,
                                             const struct part_copy *copy) {
    const struct shelf *shelf = shelf_find(replica, copy->partition);
    for (const struct token *token = replica->state.tokens.oldest; token; token = token->newer) {
        EACH (made, &token->parts) {
            if (hash128_equal(made->facts.digest, copy->facts.digest) &&
                !shelf_covering(shelf, &made->name))
                return &made->name;
        }
    }
    return NULL;
}

static bool entry_may_come(const struct replica *replica, const struct copy *copy) {
    const struct table_state *state = &replica->state;
    size_t slot = state_slot_of_incarnation(state, copy->incarnation);
    return slot != NO_SLOT && copy->request_number >= state->members[slot].first_open;
}

void copies_on_snapshot(struct replica *replica) {
    EACH (copy, &replica->copies) {
        if (copy->role != COPY_PROMISED) continue;
        const struct state_part *part = find_in_state(replica, &copy->part, false);
        if (part) name_copy(copy, &part->name);
        copy->entry_may_be_skipped = true;
    }
}

static bool keep_aside(struct replica *replica, const struct copy *copy,
                       const struct part_name *name) {
    replica->host->detach_copy(replica->host, &copy->part, name);
    return true;
}

static bool end_named(struct replica *replica, struct copy *copy) {
    const struct state_partition *partition =
        state_find_partition(&replica->state, copy->name.partition);
    const struct state_part *part = partition_covering(partition, &copy->name);
    copy->is_withheld = false;
    if (replica->state.entries < copy->known_from) return false;
    if (!part || partition_has_dropped(partition, &copy->name)) {
        if (!partition_has_detached(partition, &copy->name)) return discard(replica, copy);
        return keep_aside(replica, copy, &copy->name);
    }
    if (part->inquiry.entry && shelf_has_answered(replica, part)) return false;
    if (part_name_equal(&part->name, &copy->name) &&
        !hash128_equal(part->facts.digest, copy->part.facts.digest))
        return discard(replica, copy);
    copy->is_withheld = replacement_withholds(replica, &copy->name);
    if (copy->is_withheld) return false;
    shelf_activate(replica, &copy->part, &copy->name);
    return true;
}

static bool lacks_a_merged_part(const struct replica *replica, const char *id) {
    const struct state_partition *partition = state_find_partition(&replica->state, id);
    const struct shelf *shelf = shelf_find(replica, id);
    for (size_t i = 0; partition && i < partition->parts.count; i++) {
        const struct part_name *name = &partition->parts.items[i].name;
        if ((name->level || name->mutation) && !shelf_covering(shelf, name)) return true;
    }
    return false;
}

// It may be a quorum's copy of rows that were merged since. So it stays until the merged parts are
// here, and goes to detached/ if a part is lost first.
static bool end_nameless(struct replica *replica, struct copy *copy) {
    if (!copy->is_reserve) copy->lost_before = replica->state.lost_parts;
    copy->is_reserve = true;
    if (replica->state.lost_parts > copy->lost_before) return keep_aside(replica, copy, NULL);
    return !lacks_a_merged_part(replica, copy->part.partition) && discard(replica, copy);
}

// Its entry, if there was one, went by unseen, so its bytes are all that can tell its name.
static bool end_unclaimed(struct replica *replica, struct copy *copy) {
    const struct state_part *part = find_in_state(replica, &copy->part, true);
    const struct part_name *name = part ? &part->name : find_by_token(replica, &copy->part);
    if (!name) return end_nameless(replica, copy);
    name_copy(copy, name);
    return end_named(replica, copy);
}

static bool end_if_settled(struct replica *replica, struct copy *copy, UNUSED const void *context) {
    switch (copy->role) {
    case COPY_PROMISED:
        if (entry_may_come(replica, copy)) return false;
        return copy->entry_may_be_skipped ? end_unclaimed(replica, copy) : discard(replica, copy);
    case COPY_LOOSE: return machine_is_due(replica, copy->expires_ms) && discard(replica, copy);
    case COPY_FOUND:
        return end_unclaimed(replica, copy); // the JOIN has ended the run that staged it
    case COPY_NAMED: return end_named(replica, copy);
    }
    UNREACHABLE();
}

void copies_settle(struct replica *replica) { sweep(replica, end_if_settled, NULL); }
