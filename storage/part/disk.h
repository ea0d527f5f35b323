// The folders that hold parts, and the policies by which tables use them. Immutable while the
// server runs, but for the turns.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "storage/catalog/catalog.h"
#include <stdatomic.h>

struct disk {
    const char *name, *folder;
    uint64_t keep_free_bytes;
};

struct disk_space {
    uint64_t free_bytes, total_bytes; // both less what is to be kept free; 0 if it cannot be asked
};
struct disk_space disk_space_of(const struct disk *disk);

struct volume {
    const char *name;
    VECTOR(const char *) disks;
    uint64_t max_part_bytes; // 0 for no limit
    bool moves_on_insert;    // a part whose TTL has come goes here before its insert is answered
    atomic_size_t *turn;     // of its disks
};

struct storage_policy {
    const char *name;
    VECTOR(struct volume) volumes; // new parts go to the first that has room
    double move_factor; // with less than this share of a disk free, its parts go to the next volume
};

// The first disk is `default`, the server's own folder.
struct disk_layout {
    VECTOR(struct disk) disks;
    VECTOR(struct storage_policy) policies;
};

// Appends a volume without disks.
struct volume *policy_add_volume(struct storage_policy *policy, const char *name,
                                 struct arena *arena);
// Adds the policy `default`, of the disk `default`, unless there is one of that name.
void layout_add_default(struct disk_layout *layout, struct arena *arena);

// Fails unless the folder of a disk other than `default` is this server's and is there, so that an
// unmounted disk is never taken for an empty one. A new disk is marked.
MUST_CHECK int disk_claim(const struct disk *disk, struct catalog *catalog, struct error *err);
// Forgets the disks that are no longer listed; or fails for one, if some parts' files are missing.
MUST_CHECK int disks_retire(const struct disk *listed, size_t count, bool files_are_missing,
                            struct catalog *catalog, struct error *err);
