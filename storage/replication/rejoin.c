// A replica that is being restored tells the new generation what only it knows: see restore.h.
#include "storage/replication/machine.h"
#include "storage/replication/restore.h"

enum { RECORDS_PER_BATCH = 1000 };

#define KEPT_HINT "Its parts are kept and can be read. Copy the rows that the others lack."

// Two logs that went on from one backup have given the same name to different inserts.
static const struct part_name *find_reused_name(const struct replica *replica) {
    AUTO(map) names = {0};
    for (struct token *token = replica->state.tokens.oldest; token; token = token->newer)
        EACH (made, &token->parts)
            map_put(&names, slice_of(part_name_format(&made->name).text), token);
    for (const struct token *token = replica->former.tokens.oldest; token; token = token->newer) {
        EACH (made, &token->parts) {
            const struct token *other =
                map_get(&names, slice_of(part_name_format(&made->name).text));
            if (other && !hash128_equal(other->value, token->value)) return &made->name;
        }
    }
    return NULL;
}

static const struct part_name *find_conflict(const struct replica *replica, size_t slot) {
    EACH (shelf, &replica->shelves) {
        EACH (part, &(*shelf)->parts) {
            if (restore_judge(&replica->state, slot, part) == ADOPTION_CONFLICT) return &part->name;
        }
    }
    return find_reused_name(replica);
}

int rejoin_check(const struct replica *replica, struct error *err) {
    const struct table_state *state = &replica->state, *former = &replica->former;
    if (!former->generation) return 0;
    size_t slot = state_slot_of(state, replica->name);
    if (state->lineage != state_lineage(former) || state->resets != former->resets)
        return FAIL_HINT(err, ERR_METADATA_MISMATCH, KEPT_HINT,
                         "The table at %s is no longer the one that replica %s belonged to",
                         replica->path, replica->name);
    if (slot == NO_SLOT || state->members[slot].disk != replica->disk)
        return FAIL_HINT(err, ERR_METADATA_MISMATCH, KEPT_HINT,
                         "The restored table at %s does not know replica %s with this disk",
                         replica->path, replica->name);
    const struct part_name *name =
        state->restoring & slot_bit(slot) ? find_conflict(replica, slot) : NULL;
    if (!name) return 0;
    return FAIL_HINT(err, ERR_METADATA_MISMATCH, KEPT_HINT,
                     "Replica %s and the restored table at %s have different rows in part %s: one "
                     "of them was written to after ZooKeeper went back in time",
                     replica->name, replica->path, part_name_format(name).text);
}

static void offer_drops(const struct replica *replica, struct entries *out) {
    EACH (each, &replica->former.partitions) {
        const struct state_partition *known = state_find_partition(&replica->state, (*each)->id);
        uint64_t below = (*each)->dropped_below;
        if (below <= (known ? known->dropped_below : replica->state.dropped_below) ||
            below > replica->state.first_block || out->count == RECORDS_PER_BATCH)
            continue;
        struct entry drop = {ENTRY_ADOPT, .disk = replica->disk, .cites = below};
        memcpy(drop.partition, (*each)->id, PARTITION_ID_SIZE);
        VECTOR_PUSH(out, drop);
    }
}

static void offer_holes(const struct replica *replica, struct entries *out) {
    EACH (partition, &replica->former.partitions) {
        EACH (hole, &(*partition)->holes) {
            if (out->count < RECORDS_PER_BATCH && restore_lacks_hole(&replica->state, hole))
                VECTOR_PUSH(out, {ENTRY_ADOPT, .name = *hole, .disk = replica->disk});
        }
    }
}

// One at a time, because each may be large.
static void offer_change(const struct replica *replica, struct entries *out) {
    const struct table_state *former = &replica->former;
    struct entry adopt = {ENTRY_ADOPT, .disk = replica->disk, .version = former->schema_version};
    if (former->schema_version > replica->state.schema_version) {
        adopt.text = mem_strdup(former->schema);
        VECTOR_PUSH(out, adopt);
        return;
    }
    size_t at =
        VECTOR_SEEK(&former->mutations, each, each->number <= replica->state.mutations_made);
    if (at == former->mutations.count) return;
    const struct state_mutation *mutation = &former->mutations.items[at];
    adopt.cites = mutation->number;
    adopt.seen = mutation->time_s;
    adopt.commands = mem_strdup(mutation->commands);
    adopt.shown = mem_strdup(mutation->shown);
    EACH (partition, &former->partitions) {
        EACH (taken, &(*partition)->mutations) {
            if (taken->number == mutation->number)
                VECTOR_PUSH(&adopt.parts, {part_name_of_block((*partition)->id, taken->block)});
        }
    }
    VECTOR_PUSH(out, adopt);
}

static void offer_parts(const struct replica *replica, size_t slot, struct entries *out) {
    struct entry adopt = {ENTRY_ADOPT, .disk = replica->disk};
    EACH (shelf, &replica->shelves) {
        EACH (part, &(*shelf)->parts) {
            if (adopt.parts.count < RECORDS_PER_BATCH &&
                restore_judge(&replica->state, slot, part) == ADOPTION_NEEDED)
                VECTOR_PUSH(&adopt.parts, *part);
        }
    }
    if (adopt.parts.count) VECTOR_PUSH(out, adopt);
}

// Each token is offered once, and then forgotten: adopting one can push another out of the window.
static void offer_tokens(struct replica *replica, struct entries *out) {
    struct dedup_window *tokens = &replica->former.tokens;
    if (replica->former.entries <= replica->state.restored_entries) return;
    for (size_t records = 0; tokens->oldest && records < RECORDS_PER_BATCH;) {
        const struct token *token = tokens->oldest;
        const struct token *known = dedup_find(&replica->state.tokens, token->value);
        if (!known || known->parts.count < token->parts.count) {
            struct entry adopt = {ENTRY_ADOPT, .disk = replica->disk, .token = token->value};
            EACH (made, &token->parts) VECTOR_PUSH(&adopt.parts, *made);
            VECTOR_PUSH(out, adopt);
            records += 1 + token->parts.count;
        }
        dedup_window_limit(tokens, tokens->by_value.count - 1);
    }
}

struct entries rejoin_offers(struct replica *replica) {
    struct entries offers = {0};
    size_t slot = state_slot_of(&replica->state, replica->name);
    if (!replica->former.generation || !(replica->state.restoring & slot_bit(slot))) return offers;
    offer_drops(replica, &offers);
    if (!offers.count) offer_holes(replica, &offers);
    if (!offers.count) offer_change(replica, &offers);
    if (!offers.count) offer_parts(replica, slot, &offers);
    if (!offers.count) offer_tokens(replica, &offers);
    return offers;
}
