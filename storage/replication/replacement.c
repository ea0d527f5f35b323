// A replica goes on showing the rows that a REPLACE_RANGE dropped until it has all that take their
// place, and then shows those at once. Later inserts do not wait for that.
#include "storage/replication/machine.h"

static struct part_name new_blocks(const struct state_partition *partition) {
    struct part_name range = part_name_of_block(partition->id, partition->replaced_from);
    range.max_block = partition->replaced_until - 1;
    return range;
}

// An inquiry must hear of the copies, so it ends the wait.
bool replacement_is_pending(const struct replica *replica,
                            const struct state_partition *partition) {
    if (!partition || partition->replaced_until <= partition->replaced_from) return false;
    const struct shelf *shelf = shelf_find(replica, partition->id);
    if (!shelf || !shelf->parts.count ||
        shelf->parts.items[0].name.max_block >= partition->replaced_from)
        return false;
    struct part_name range = new_blocks(partition);
    bool has_parts = false;
    EACH (part, &partition->parts) {
        if (!part_name_overlaps(&part->name, &range)) break;
        if (part->inquiry.entry) return false;
        has_parts = true;
    }
    return has_parts;
}

bool replacement_withholds(const struct replica *replica, const struct part_name *name) {
    const struct state_partition *partition =
        state_find_partition(&replica->state, name->partition);
    return partition && name->min_block < partition->replaced_until &&
           name->min_block >= partition->replaced_from &&
           replacement_is_pending(replica, partition);
}

struct copy *replacement_find(const struct replica *replica, const struct part_name *name) {
    EACH (copy, &replica->copies) {
        if (copy->is_withheld && part_name_equal(&copy->name, name)) return copy;
    }
    return NULL;
}

static bool is_complete(const struct replica *replica, const struct state_partition *partition) {
    EACH (part, &partition->parts) {
        if (part->name.min_block >= partition->replaced_until) break;
        if (!replacement_find(replica, &part->name)) return false;
    }
    return true;
}

// A new part may have been merged with later inserts, and then covers those on the shelf.
static void swap_in(struct replica *replica, struct state_partition *partition) {
    AUTO_VECTOR(struct part_copy) copies = {0};
    AUTO_VECTOR(struct part_name) names = {0};
    struct shelf *shelf = shelf_add(replica, partition->id);
    struct part_name old = part_name_of_partition(partition->id);
    old.max_block = partition->replaced_from - 1;
    shelf_drop_within(replica, shelf, &old, false);
    EACH (part, &partition->parts) {
        if (part->name.min_block >= partition->replaced_until) break;
        struct copy *copy = replacement_find(replica, &part->name);
        if (!shelf_place(shelf, &copy->part, &copy->name)) continue;
        VECTOR_PUSH(&copies, copy->part);
        VECTOR_PUSH(&names, copy->name);
        VECTOR_REMOVE(&replica->copies, copy - replica->copies.items);
    }
    machine_save_mark(replica);
    replica->host->replace(replica->host, &old, copies.items, names.items, names.count);
    state_touch(&replica->state, partition);
}

static struct state_partition *find_complete(const struct replica *replica) {
    const struct state_partition *judged = NULL;
    EACH (copy, &replica->copies) {
        struct state_partition *partition =
            copy->is_withheld ? state_find_partition(&replica->state, copy->name.partition) : NULL;
        if (!partition || partition == judged) continue;
        if (replacement_is_pending(replica, partition) && is_complete(replica, partition))
            return partition;
        judged = partition;
    }
    return NULL;
}

void replacement_settle(struct replica *replica) {
    for (struct state_partition *partition; (partition = find_complete(replica));) {
        swap_in(replica, partition);
        copies_settle(replica); // the copies that those cover are of no more use
    }
}
