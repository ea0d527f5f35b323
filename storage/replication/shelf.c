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

void shelf_activate(struct replica *replica, const struct part_copy *copy,
                    const struct part_name *name) {
    struct shelf *shelf = shelf_add(replica, name->partition);
    size_t first = seek_block(shelf, name->min_block);
    size_t end = VECTOR_SEEK(&shelf->parts, part, part->name.min_block <= name->max_block);
    bool fits = !shelf_covering(shelf, name);
    EACH (part, &shelf->parts) {
        if (part_name_overlaps(name, &part->name))
            fits = fits && part_name_covers(name, &part->name);
    }
    if (!fits) {
        replica->host->discard(replica->host, copy);
        return;
    }
    remove_parts(shelf, first, end);
    VECTOR_INSERT(&shelf->parts, first, (struct named_part){*name, copy->id, copy->facts});
    machine_save_mark(replica);
    replica->host->activate(replica->host, copy, name);
    touch(replica, name->partition);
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

static void drop_below(struct replica *replica, struct shelf *shelf, uint64_t block) {
    size_t dropped = seek_block(shelf, block);
    if (!dropped) return;
    struct part_name range = part_name_of_block(shelf->id, 0);
    range.max_block = block - 1;
    range.level = UINT32_MAX;
    remove_parts(shelf, 0, dropped);
    machine_save_mark(replica);
    replica->host->drop_range(replica->host, &range);
}

void shelf_drop_old(struct replica *replica, const struct state_partition *partition) {
    drop_below(replica, shelf_add(replica, partition->id), partition->dropped_below);
}

static void audit_shelf(struct replica *replica, struct shelf *shelf) {
    const struct state_partition *partition = state_find_partition(&replica->state, shelf->id);
    uint64_t dropped_below = partition ? partition->dropped_below : replica->state.dropped_below;
    if (!partition) drop_below(replica, shelf, dropped_below);
    for (size_t i = shelf->parts.count; i-- > 0;) {
        struct part_name name = shelf->parts.items[i].name;
        if (partition_covering(partition, &name) || name.max_block < dropped_below) continue;
        machine_warn(replica, "The log does not explain part %s; it goes to detached/",
                     part_name_format(&name).text);
        VECTOR_REMOVE(&shelf->parts, i);
        replica->host->detach(replica->host, &name);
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
