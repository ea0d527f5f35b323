// The replica's picture of its active parts. It changes only together with the disk.
#include "storage/replication/machine.h"

static size_t seek_shelf(const struct replica *replica, const char *id) {
    return VECTOR_SEEK(&replica->shelves, shelf, strcmp((*shelf)->id, id) < 0);
}

struct shelf *shelf_find(const struct replica *replica, const char *id) {
    size_t at = seek_shelf(replica, id);
    if (at == replica->shelves.count) return NULL;
    return text_equal(replica->shelves.items[at]->id, id) ? replica->shelves.items[at] : NULL;
}

struct shelf *shelf_add(struct replica *replica, const char *id) {
    struct shelf *shelf = shelf_find(replica, id);
    if (shelf) return shelf;
    shelf = NEW(shelf);
    memcpy(shelf->id, id, strnlen(id, PARTITION_ID_SIZE - 1));
    VECTOR_INSERT(&replica->shelves, seek_shelf(replica, id), shelf);
    return shelf;
}

// The index of the first part that ends at or after `block`.
static size_t seek_block(const struct shelf *shelf, uint64_t block) {
    return VECTOR_SEEK(&shelf->parts, part, part->name.max_block < block);
}

const struct named_part *shelf_covering(const struct shelf *shelf, const struct part_name *name) {
    if (!shelf) return NULL;
    size_t at = seek_block(shelf, name->min_block);
    if (at == shelf->parts.count) return NULL;
    return part_name_covers(&shelf->parts.items[at].name, name) ? &shelf->parts.items[at] : NULL;
}

bool shelf_holds(const struct shelf *shelf, const struct part_name *name) {
    const struct named_part *part = shelf_covering(shelf, name);
    return part && part_name_equal(&part->name, name);
}

static void remove_parts(struct shelf *shelf, size_t first, size_t end) {
    if (first == end) return;
    memmove(shelf->parts.items + first, shelf->parts.items + end,
            (shelf->parts.count - end) * sizeof(struct named_part));
    shelf->parts.count -= end - first;
}

static void touch(struct replica *replica, const char *id) {
    struct state_partition *partition = state_find_partition(&replica->state, id);
    if (partition) state_touch(&replica->state, partition);
}

bool shelf_place(struct shelf *shelf, const struct part_copy *copy, const struct part_name *name) {
    size_t first = seek_block(shelf, name->min_block);
    size_t end = VECTOR_SEEK(&shelf->parts, part, part->name.min_block <= name->max_block);
    for (size_t i = first; i < end; i++) {
        const struct part_name *held = &shelf->parts.items[i].name;
        if (part_name_covers(held, name) || !part_name_covers(name, held)) return false;
    }
    remove_parts(shelf, first, end);
    VECTOR_INSERT(&shelf->parts, first, (struct named_part){*name, copy->id, copy->facts});
    return true;
}

void shelf_activate(struct replica *replica, const struct part_copy *copy,
                    const struct part_name *name) {
    if (!shelf_place(shelf_add(replica, name->partition), copy, name)) {
        replica->host->discard(replica->host, copy);
        return;
    }
    machine_save_mark(replica);
    replica->host->activate(replica->host, copy, name);
    touch(replica, name->partition);
}

void shelf_on_due(struct replica *replica, const struct due_part *due) {
    struct shelf *shelf = shelf_add(replica, due->name.partition);
    size_t kept = 0;
    EACH (known, &shelf->due) {
        if (shelf_holds(shelf, &known->name) && !part_name_equal(&known->name, &due->name))
            shelf->due.items[kept++] = *known;
    }
    shelf->due.count = kept;
    VECTOR_PUSH(&shelf->due, *due);
    shelf->needs_plan = replica->needs_plan = true;
}

void shelf_on_damage(struct replica *replica, const struct damage_report *damage) {
    const struct part_name *name = &damage->name;
    struct shelf *shelf = shelf_find(replica, name->partition);
    for (size_t i = 0; i < damage->salvaged_count; i++)
        copies_add(replica, (struct copy){damage->salvaged[i].copy, COPY_NAMED,
                                          .name = damage->salvaged[i].name});
    if (!shelf_holds(shelf, name)) return;
    VECTOR_REMOVE(&shelf->parts, seek_block(shelf, name->min_block));
    touch(replica, name->partition);
}

void shelf_drop_within(struct replica *replica, struct shelf *shelf, const struct part_name *range,
                       bool tells_host) {
    const struct state_partition *partition = state_find_partition(&replica->state, shelf->id);
    size_t first = VECTOR_SEEK(&shelf->parts, part, part->name.min_block < range->min_block);
    size_t end = VECTOR_SEEK(&shelf->parts, part, part->name.max_block <= range->max_block);
    if (first >= end) return;
    machine_save_mark(replica);
    bool keeps_any = false;
    for (size_t i = first; i < end; i++)
        keeps_any |= partition_has_detached(partition, &shelf->parts.items[i].name);
    for (size_t i = first; i < end && keeps_any; i++) {
        const struct part_name *name = &shelf->parts.items[i].name;
        if (partition_has_detached(partition, name))
            replica->host->detach(replica->host, name, true);
        else
            replica->host->drop_range(replica->host, name);
    }
    remove_parts(shelf, first, end);
    if (tells_host && !keeps_any) replica->host->drop_range(replica->host, range);
}

static void drop_between(struct replica *replica, struct shelf *shelf, uint64_t from,
                         uint64_t until) {
    struct part_name range = part_name_of_partition(shelf->id);
    range.min_block = from;
    range.max_block = until - 1;
    if (from < until) shelf_drop_within(replica, shelf, &range, true);
}

void shelf_drop_old(struct replica *replica, const struct state_partition *partition) {
    struct shelf *shelf = shelf_add(replica, partition->id);
    uint64_t from = replacement_is_pending(replica, partition) ? partition->replaced_from : 0;
    drop_between(replica, shelf, from, partition->dropped_below);
    EACH (hole, &partition->holes) {
        if (hole->min_block >= from)
            drop_between(replica, shelf, hole->min_block, hole->max_block + 1);
    }
}

static void audit_shelf(struct replica *replica, struct shelf *shelf) {
    const struct state_partition *partition = state_find_partition(&replica->state, shelf->id);
    uint64_t dropped_below = partition ? partition->dropped_below : replica->state.dropped_below;
    if (!partition) drop_between(replica, shelf, 0, dropped_below);
    for (size_t i = shelf->parts.count; i-- > 0;) {
        struct part_name name = shelf->parts.items[i].name;
        if (partition_covering(partition, &name) || partition_has_dropped(partition, &name))
            continue;
        machine_warn(replica, "The log does not explain part %s; it goes to detached/",
                     part_name_format(&name).text);
        VECTOR_REMOVE(&shelf->parts, i);
        replica->host->detach(replica->host, &name, false);
    }
}

void shelf_audit(struct replica *replica) {
    EACH (shelf, &replica->shelves) audit_shelf(replica, *shelf);
}

bool shelf_has_answered(const struct replica *replica, const struct state_part *part) {
    return (part->inquiry.answered & slot_bit(replica->slot)) ||
           writer_has(replica, ENTRY_HAVE, &part->name);
}

// A job that is running may yet bring some of the rows.
static bool is_busy_within(const struct shelf *shelf, const struct part_name *name) {
    EACH (task, &shelf->tasks) {
        if ((*task)->job && part_name_overlaps(&(*task)->name, name)) return true;
    }
    return false;
}

void shelf_answer_inquiries(struct replica *replica, const struct state_partition *partition) {
    const struct shelf *shelf = shelf_add(replica, partition->id);
    EACH (part, &partition->parts) {
        if (!part->inquiry.entry || shelf_has_answered(replica, part) ||
            is_busy_within(shelf, &part->name))
            continue;
        struct entry have = {ENTRY_HAVE, .name = part->name, .cites = part->inquiry.entry};
        EACH (held, &shelf->parts) {
            if (part_name_covers(&part->name, &held->name)) VECTOR_PUSH(&have.parts, *held);
        }
        writer_add(replica, have, 0);
    }
}
