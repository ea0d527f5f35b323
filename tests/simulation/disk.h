// A replica's disk, with the catalog's guarantees and no more: changes take effect in order, and
// a crash undoes any number of those since the last sync.
#pragma once
#include "base/random.h"
#include "storage/replication/host.h"

// The bytes of a part: the numbers of its rows. Immutable.
struct content {
    char partition[PARTITION_ID_SIZE];
    struct part_facts facts;
    const uint32_t *rows;
    const uint32_t *updates; // how many mutations each row has been through
};

// One copy of a part. The replica knows it as a handle.
struct stored_part {
    const struct content *content;
    struct uuid id;
    bool active; // else staged
    bool ended;  // the replica has given the handle back
    struct part_name name;
    const struct stored_part *identity; // the handle that it was stored from
};

struct disk_image {
    VECTOR(struct stored_part) parts;
    struct slice saved[2]; // by `enum saved_kind`
    uint64_t schema_version;
};

enum disk_change_kind { DISK_PUT, DISK_ERASE, DISK_DROP_RANGE, DISK_SAVE, DISK_ALTER };

struct disk_change {
    enum disk_change_kind kind;
    struct stored_part part; // PUT, ERASE; its name is the range of a DROP_RANGE
    enum saved_kind saved_kind;
    struct slice bytes; // which outlive the disk
    uint64_t schema_version;
    bool joins_previous; // they are one batch
};

// A zeroed disk is empty.
struct disk {
    struct disk_image live, durable;
    VECTOR(struct disk_change) unsynced;
};

void disk_cleanup(struct disk *disk); // leaves it empty
void disk_write(struct disk *disk, struct disk_change change);
void disk_sync(struct disk *disk);
void disk_crash(struct disk *disk, struct random *random);
// The active part that covers `name`, or NULL.
const struct stored_part *disk_covering(const struct disk *disk, const struct part_name *name);
// How often a row is in the image's active parts, or in all its parts.
size_t image_count_row(const struct disk_image *image, uint32_t row, bool staged_too);
