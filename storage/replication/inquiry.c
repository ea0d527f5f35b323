#include "storage/replication/inquiry.h"

static void add_offer(struct inquiry *inquiry, const struct named_part *part, size_t slot) {
    EACH (offer, &inquiry->offers) {
        const struct part_name *known = &offer->part.name;
        if (part_name_equal(known, &part->name)) offer->holders |= slot_bit(slot);
        if (part_name_covers(known, &part->name)) return;
        if (part_name_overlaps(known, &part->name) && !part_name_covers(&part->name, known)) return;
    }
    size_t at = VECTOR_SEEK(&inquiry->offers, offer, //
                            offer->part.name.max_block < part->name.min_block);
    while (at < inquiry->offers.count &&
           part_name_covers(&part->name, &inquiry->offers.items[at].part.name))
        VECTOR_REMOVE(&inquiry->offers, at);
    VECTOR_INSERT(&inquiry->offers, at, (struct offer){*part, slot_bit(slot)});
}

void inquiry_answer(struct state_part *part, size_t slot, const struct named_parts *held) {
    part->inquiry.answered |= slot_bit(slot);
    EACH (offered, held) {
        if (part_name_covers(&part->name, &offered->name)) add_offer(&part->inquiry, offered, slot);
    }
}

// Its offers may have hidden narrower ones of other replicas, so everyone is asked again.
void inquiry_forget(struct inquiry *inquiry, size_t slot) {
    if (!(inquiry->answered & slot_bit(slot))) return;
    inquiry->answered = 0;
    VECTOR_FREE(&inquiry->offers);
}

static bool was_not_offered(const void *context, const struct part_name *name) {
    const struct state_part *missing = context;
    EACH (offer, &missing->inquiry.offers) {
        if (part_name_covers(&offer->part.name, name)) return false;
    }
    return part_name_covers(&missing->name, name);
}

// Whether the offers have every block of the part but those that mutations took.
static bool is_offered_whole(const struct state_partition *partition,
                             const struct state_part *part) {
    uint64_t next = part->name.min_block;
    const struct offer *offer = part->inquiry.offers.items;
    for (size_t left = part->inquiry.offers.count; left; left--, offer++) {
        EACH (mutation, &partition->mutations) next += mutation->block == next;
        if (offer->part.name.min_block > next) return false;
        next = offer->part.name.max_block + 1;
    }
    return next > part->name.max_block;
}

static void conclude(struct table_state *state, struct state_partition *partition, size_t at,
                     struct provenance from) {
    struct state_part missing = partition->parts.items[at];
    VECTOR_REMOVE(&partition->parts, at);
    uint64_t rows = 0;
    EACH (offer, &missing.inquiry.offers) {
        rows += offer->part.facts.rows;
        from.author = first_slot(offer->holders);
        VECTOR_INSERT(&partition->parts, at++,
                      (struct state_part){.name = offer->part.name,
                                          .facts = offer->part.facts,
                                          .from = from,
                                          .holders = offer->holders,
                                          .shrunk = missing.shrunk});
    }
    if (missing.shrunk ? !is_offered_whole(partition, &missing) : rows < missing.facts.rows)
        state->lost_parts++;
    dedup_window_erase(&state->tokens, was_not_offered, &missing);
    state_part_cleanup(&missing);
    state_touch(state, partition);
}

void inquiry_conclude(struct table_state *state, struct state_partition *partition,
                      struct provenance from) {
    for (size_t at = partition->parts.count; at-- > 0;) {
        const struct inquiry *inquiry = &partition->parts.items[at].inquiry;
        if (inquiry->entry && !(state->registered & ~inquiry->answered))
            conclude(state, partition, at, from);
    }
}
