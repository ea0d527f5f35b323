// In the catalog:
//     disks      uint8 version, then a random word that stands in the file `owner` of each disk
//     disk/NAME  uint8 version: this disk has been in use
#include "storage/part/disk.h"

#include <sys/statvfs.h>

#include "base/file.h"
#include "base/uuid.h"

enum { RECORD_VERSION = 1 };
static const char prefix[] = "disk/";

struct disk_space disk_space_of(const struct disk *disk) {
    struct statvfs status;
    if (statvfs(disk->folder, &status) != 0) return (struct disk_space){0};
    uint64_t free_bytes = (uint64_t)status.f_bavail * status.f_frsize;
    uint64_t total_bytes = (uint64_t)status.f_blocks * status.f_frsize;
    return (struct disk_space){free_bytes - MIN(free_bytes, disk->keep_free_bytes),
                               total_bytes - MIN(total_bytes, disk->keep_free_bytes)};
}

struct volume *policy_add_volume(struct storage_policy *policy, const char *name,
                                 struct arena *arena) {
    ARENA_PUSH(arena, &policy->volumes,
               {name, .moves_on_insert = true, .turn = ARENA_ARRAY(arena, atomic_size_t, 1)});
    return &policy->volumes.items[policy->volumes.count - 1];
}

void layout_add_default(struct disk_layout *layout, struct arena *arena) {
    EACH (policy, &layout->policies)
        if (text_equal(policy->name, "default")) return;
    struct storage_policy policy = {"default"};
    struct volume *volume = policy_add_volume(&policy, "default", arena);
    ARENA_PUSH(arena, &volume->disks, "default");
    ARENA_PUSH(arena, &layout->policies, policy);
}

static int load_owner(struct catalog *catalog, struct buffer *out, struct error *err) {
    bool found = false;
    TRY(catalog_get(catalog, "disks", out, &found, err));
    if (found) return 0;
    AUTO(catalog_batch) batch = {0};
    buffer_printf(out, "%c%s\n", RECORD_VERSION, uuid_format(uuid_random()).text);
    catalog_put(&batch, "disks", buffer_slice(out));
    return catalog_commit(catalog, &batch, err);
}

int disk_claim(const struct disk *disk, struct catalog *catalog, struct error *err) {
    AUTO_FREE char *key = mem_printf("%s%s", prefix, disk->name);
    AUTO_FREE char *path = mem_printf("%s/owner", disk->folder);
    AUTO(buffer) owner = {0}, marked = {0}, record = {0};
    bool is_known = false, has_mark = file_exists(path);
    TRY(load_owner(catalog, &owner, err));
    TRY(catalog_get(catalog, key, &record, &is_known, err));
    if (has_mark) TRY(file_load(path, &marked, err));
    if (is_known && !has_mark)
        return FAIL_HINT(err, ERR_INVALID_CONFIG_PARAMETER,
                         "Mount it. If it has been replaced, create that file empty.",
                         "Disk %s has been in use, but %s is missing", disk->name, path);
    if (marked.size && !slice_equal(buffer_slice(&marked), buffer_slice(&owner)))
        return FAIL_HINT(err, ERR_INVALID_CONFIG_PARAMETER,
                         "Give each server its own folder. To take this one over, empty that file.",
                         "Disk %s belongs to another server, says %s", disk->name, path);
    TRY(folder_create(disk->folder, err));
    if (!marked.size) TRY(file_store(path, buffer_slice(&owner), err));
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, key, SLICE(&(char){RECORD_VERSION}, 1));
    return is_known ? 0 : catalog_commit(catalog, &batch, err);
}

struct retirement {
    const struct disk *listed;
    size_t count;
    bool files_are_missing;
    struct catalog_batch *batch;
};

static int retire(void *context, const char *key, UNUSED struct slice value, struct error *err) {
    const struct retirement *retirement = context;
    const char *name = key + strlen(prefix);
    for (size_t i = 0; i < retirement->count; i++)
        if (text_equal(retirement->listed[i].name, name)) return 0;
    catalog_delete(retirement->batch, key);
    if (!retirement->files_are_missing) return 0;
    return FAIL_HINT(
        err, ERR_UNKNOWN_DISK, "Put it back, and move its parts away first.",
        "<storage_configuration> no longer has disk %s, and some parts are on no other", name);
}

int disks_retire(const struct disk *listed, size_t count, bool files_are_missing,
                 struct catalog *catalog, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    TRY(catalog_scan_keys(catalog, prefix, retire,
                          &(struct retirement){listed, count, files_are_missing, &batch}, err));
    catalog_commit_lazy(catalog, &batch);
    return 0;
}
