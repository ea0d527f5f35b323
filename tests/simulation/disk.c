#include "tests/simulation/disk.h"

void disk_cleanup(struct disk *disk) {
    VECTOR_FREE(&disk->live.parts);
    VECTOR_FREE(&disk->durable.parts);
    VECTOR_FREE(&disk->unsynced);
    *disk = (struct disk){0};
}

static bool is_removed_by(const struct stored_part *part, const struct disk_change *change) {
    if (part->identity == change->part.identity) return true;
    bool is_wide =
        change->kind == DISK_DROP_RANGE || (change->kind == DISK_PUT && change->part.active);
    return is_wide && part->active && part_name_is_within(&part->name, &change->part.name);
}

static void apply(struct disk_image *image, const struct disk_change *change) {
    if (change->kind == DISK_ALTER) {
        image->schema_version = change->schema_version;
        return;
    }
    if (change->kind == DISK_SAVE) {
        image->saved[change->saved_kind] = change->bytes;
        return;
    }
    for (size_t i = image->parts.count; i-- > 0;)
        if (is_removed_by(&image->parts.items[i], change)) VECTOR_REMOVE(&image->parts, i);
    if (change->kind == DISK_PUT) VECTOR_PUSH(&image->parts, change->part);
}

void disk_write(struct disk *disk, struct disk_change change) {
    apply(&disk->live, &change);
    VECTOR_PUSH(&disk->unsynced, change);
}

void disk_sync(struct disk *disk) {
    EACH (change, &disk->unsynced) apply(&disk->durable, change);
    disk->unsynced.count = 0;
}

void disk_crash(struct disk *disk, struct random *random) {
    size_t kept = random_below(random, disk->unsynced.count + 1);
    while (kept < disk->unsynced.count && disk->unsynced.items[kept].joins_previous) kept++;
    disk->unsynced.count = kept;
    disk_sync(disk);
    disk->live.parts.count = 0;
    EACH (part, &disk->durable.parts) VECTOR_PUSH(&disk->live.parts, *part);
    disk->live.schema_version = disk->durable.schema_version;
    memcpy(disk->live.saved, disk->durable.saved, sizeof disk->live.saved);
}

const struct stored_part *disk_covering(const struct disk *disk, const struct part_name *name) {
    EACH (part, &disk->live.parts) {
        if (part->active && part_name_covers(&part->name, name)) return part;
    }
    return NULL;
}

size_t image_count_row(const struct disk_image *image, uint32_t row, bool staged_too) {
    size_t count = 0;
    EACH (part, &image->parts) {
        if (!part->active && !staged_too) continue;
        for (size_t i = 0; i < part->content->facts.rows; i++)
            count += part->content->rows[i] == row;
    }
    return count;
}
