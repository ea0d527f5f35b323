#include "storage/table/placement.h"

const struct storage_policy *storage_policy_named(const struct storage *storage, const char *name) {
    EACH (policy, &storage_layout(storage)->policies)
        if (text_equal(policy->name, name)) return policy;
    return NULL;
}

ptrdiff_t policy_volume_of(const struct storage_policy *policy, const struct part_store *store) {
    EACH (volume, &policy->volumes)
        EACH (disk, &volume->disks)
            if (text_equal(*disk, part_store_disk(store)->name))
                return volume - policy->volumes.items;
    return -1;
}

ptrdiff_t policy_furthest_volume(const struct storage_policy *policy,
                                 const struct part_list *parts) {
    ptrdiff_t furthest = 0;
    if (parts)
        EACH (part, parts) furthest = MAX(furthest, policy_volume_of(policy, (*part)->store));
    return furthest;
}

bool policy_has_choice(const struct storage_policy *policy) {
    return policy->volumes.count > 1 || policy->volumes.items->disks.count > 1;
}

struct part_store *volume_choose(struct storage *storage, const struct volume *volume,
                                 uint64_t bytes) {
    size_t count = volume->disks.count, turn = atomic_fetch_add(volume->turn, 1);
    for (size_t i = 0; i < count; i++) {
        struct part_store *store =
            part_store_named(storage_parts(storage), volume->disks.items[(turn + i) % count]);
        if (disk_space_of(part_store_disk(store)).free_bytes > bytes) return store;
    }
    return NULL;
}

static struct part_store *roomiest(struct storage *storage, const struct storage_policy *policy,
                                   uint64_t *free_bytes) {
    struct part_store *best = NULL;
    EACH (volume, &policy->volumes) {
        EACH (disk, &volume->disks) {
            struct part_store *store = part_store_named(storage_parts(storage), *disk);
            uint64_t own = disk_space_of(part_store_disk(store)).free_bytes;
            if (best && own <= *free_bytes) continue;
            best = store;
            *free_bytes = own;
        }
    }
    return best;
}

struct part_store *policy_choose(struct storage *storage, const struct storage_policy *policy,
                                 const struct part_list *sources, uint64_t bytes) {
    const struct volume *volumes = policy->volumes.items;
    if (!policy_has_choice(policy))
        return part_store_named(storage_parts(storage), volumes->disks.items[0]);
    for (size_t i = policy_furthest_volume(policy, sources); i < policy->volumes.count; i++) {
        bool is_too_large = volumes[i].max_part_bytes && bytes > volumes[i].max_part_bytes;
        struct part_store *store = is_too_large ? NULL : volume_choose(storage, &volumes[i], bytes);
        if (store) return store;
    }
    return roomiest(storage, policy, &(uint64_t){0});
}

uint64_t policy_merge_room(struct storage *storage, const struct storage_policy *policy) {
    uint64_t free_bytes = 0;
    roomiest(storage, policy, &free_bytes);
    return free_bytes / 2;
}
