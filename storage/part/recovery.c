#include "storage/part/recovery.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"

enum { ID_LENGTH = 36 };

struct recovery {
    struct part_store *store;
    struct map recorded, found; // ids, as text; the second of those whose bytes are there
    struct catalog_batch batch;
    struct arena arena;
};

static void recovery_cleanup(struct recovery *recovery) {
    map_cleanup(&recovery->recorded);
    map_cleanup(&recovery->found);
    catalog_batch_cleanup(&recovery->batch);
    arena_cleanup(&recovery->arena);
}

static struct slice id_in_key(const char *key) { return slice_of(strrchr(key, '/') + 1); }

static int note_record(void *context, const char *key, UNUSED struct slice value,
                       UNUSED struct error *err) {
    struct recovery *recovery = context;
    map_put(&recovery->recorded, id_in_key(key), recovery);
    return 0;
}

static int sweep_inline(void *context, const char *key, UNUSED struct slice value,
                        UNUSED struct error *err) {
    struct recovery *recovery = context;
    if (map_get(&recovery->recorded, id_in_key(key)))
        map_put(&recovery->found, id_in_key(key), recovery);
    else
        catalog_delete(&recovery->batch, key);
    return 0;
}

static int sweep_garbage(void *context, const char *key, UNUSED struct slice value,
                         struct error *err) {
    struct recovery *recovery = context;
    struct uuid id;
    if (map_get(&recovery->recorded, id_in_key(key)) || !uuid_parse(id_in_key(key), &id)) return 0;
    return part_store_delete_file(recovery->store, id, err);
}

// An unknown file is usually an insert or a merge that a crash cut short, but if the catalog was
// lost it is the only copy of its rows. A second file of one part is that of an unfinished move.
static int sweep_files(struct recovery *recovery, const char *folder, struct error *err) {
    struct arena *arena = &recovery->arena;
    struct name_list names = {0};
    TRY(folder_list(arena_printf(arena, "%s/parts", folder), arena, &names, err));
    EACH (name, &names) {
        struct slice id = SLICE(*name, strnlen(*name, ID_LENGTH));
        bool is_known = map_get(&recovery->recorded, id) && text_equal(*name + id.size, ".part");
        if (is_known && !map_put(&recovery->found, id, recovery)) continue;
        const char *to = arena_printf(arena, "%s/detached/unexpected_%s", folder, *name);
        if (rename(arena_printf(arena, "%s/parts/%s", folder, *name), to) != 0)
            return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot move a file to %s", to);
        log_warning("No table needs the part file %s, so it was moved to %s", *name, to);
    }
    return 0;
}

static int prepare_folders(const char *folder, struct error *err) {
    static const char *const subfolders[] = {"tmp", "parts", "detached"};
    for (size_t i = 0; i < COUNT_OF(subfolders); i++) {
        AUTO_FREE char *path = mem_printf("%s/%s", folder, subfolders[i]);
        if (text_equal(subfolders[i], "tmp")) TRY(folder_remove(path, err));
        TRY(folder_create(path, err));
    }
    return 0;
}

// Two names for one folder would make each of its files look like a second copy.
static int check_distinct(const struct disk *disks, size_t count, struct error *err) {
    AUTO_FREE struct stat *found = mem_alloc(count * sizeof *found);
    for (size_t i = 0; i < count; i++) {
        if (stat(disks[i].folder, &found[i]) != 0)
            return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot find %s", disks[i].folder);
        for (size_t j = 0; j < i; j++)
            if (found[i].st_dev == found[j].st_dev && found[i].st_ino == found[j].st_ino)
                return FAIL(err, ERR_INVALID_CONFIG_PARAMETER,
                            "Disks %s and %s are the same folder", disks[j].name, disks[i].name);
    }
    return 0;
}

int part_store_recover(struct part_store *store, const struct disk *disks, size_t count,
                       struct error *err) {
    struct catalog *catalog = part_store_catalog(store);
    AUTO(recovery) recovery = {store};
    for (size_t i = 0; i < count; i++) TRY(prepare_folders(disks[i].folder, err));
    TRY(check_distinct(disks, count, err));
    TRY(catalog_scan_keys(catalog, "part/", note_record, &recovery, err));
    TRY(catalog_scan_keys(catalog, "blob/", sweep_inline, &recovery, err));
    TRY(catalog_scan_keys(catalog, "placed/", sweep_inline, &recovery, err));
    TRY(catalog_scan_keys(catalog, "garbage/", sweep_garbage, &recovery, err));
    catalog_commit_lazy(catalog, &recovery.batch);
    for (size_t i = 0; i < count; i++) TRY(sweep_files(&recovery, disks[i].folder, err));
    return disks_retire(disks, count, recovery.found.count < recovery.recorded.count, catalog, err);
}
