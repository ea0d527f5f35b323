// Which disk a part belongs on. Each replica decides by its own policy, and tells nobody.
// Thread-safe.
#pragma once

#include "storage/part/store.h"
#include "storage/table/storage.h"

// NULL if there is none.
const struct storage_policy *storage_policy_named(const struct storage *storage, const char *name);
// The position of the volume that has the store's disk, or -1.
ptrdiff_t policy_volume_of(const struct storage_policy *policy, const struct part_store *store);
// The last volume that has one of the parts; 0 for NULL.
ptrdiff_t policy_furthest_volume(const struct storage_policy *policy,
                                 const struct part_list *parts);
// Whether it has more than one disk.
bool policy_has_choice(const struct storage_policy *policy);
// The next in turn of the volume's disks that has room for `bytes`; or NULL.
struct part_store *volume_choose(struct storage *storage, const struct volume *volume,
                                 uint64_t bytes);
// For a new part of about `bytes`: on the first volume that takes it, and is none before those of
// its `sources`, which may be NULL. Failing that, on the disk with the most room.
struct part_store *policy_choose(struct storage *storage, const struct storage_policy *policy,
                                 const struct part_list *sources, uint64_t bytes);
// The most bytes that a merge should take now: half of what the roomiest disk has free, which
// leaves room to insert.
uint64_t policy_merge_room(struct storage *storage, const struct storage_policy *policy);
