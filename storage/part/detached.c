#include "storage/part/detached.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static int keep_on(struct part_store *store, struct part *part, struct uuid owner,
                   const char *reason, struct error *err) {
    AUTO(part_bytes) bytes = {0};
    int code = part_open(part, &bytes, err);
    if (code && !part_error_is_damage(code)) return code;
    AUTO_FREE char *folder =
        mem_printf("%s/detached/%s", part_store_folder(store), uuid_format(owner).text);
    struct uuid id =
        *reason ? part->id : (struct uuid){.high = part->digest.high, .low = part->digest.low};
    AUTO_FREE char *path =
        mem_printf("%s/%s_%s_%s.part", folder, reason,
                   part->named || !*reason ? part_name_format(&part->name).text : "staged",
                   uuid_format(id).text);
    TRY(folder_create(folder, err));
    if (!bytes.path) return file_store(path, bytes.memory, err);
    if (link(bytes.path, path) != 0 && errno != EEXIST)
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot keep %s as %s", bytes.path, path);
    return folder_sync(folder, err);
}

int detached_keep(struct part *part, struct uuid owner, const char *reason, struct error *err) {
    for (;;) {
        struct part_store *store = part->store;
        int code = keep_on(store, part, owner, reason, err);
        if (!code || store == part->store) return code; // else it has just moved
    }
}

static void read_name(const char *file, struct arena *arena, struct detached_part *out) {
    const char *first = strchr(file, '_'), *last = strrchr(file, '_');
    out->reason = arena_text(arena, SLICE(file, first ? first - file : 0));
    out->named =
        first != last && part_name_parse(SLICE(first + 1, last - first - 1), &out->part_name);
    const char *start = file + (first == file);
    out->name = out->named ? arena_text(arena, SLICE(start, last - start)) : file;
    struct uuid id = {0};
    out->has_digest =
        out->named && first == file && uuid_parse(SLICE(last + 1, strcspn(last + 1, ".")), &id);
    out->digest = (struct hash128){.high = id.high, .low = id.low};
}

static int list_folder(struct part_store *store, const char *folder, struct uuid owner,
                       struct arena *arena, struct detached_list *out, struct error *err) {
    struct name_list names = {0};
    TRY(folder_list(folder, arena, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        struct detached_part part = {owner, arena_printf(arena, "%s/%s", folder, names.items[i]),
                                     .store = store};
        struct stat status;
        if (lstat(part.path, &status) != 0) continue; // an operator has just removed it
        if (S_ISDIR(status.st_mode) && uuid_parse(slice_of(names.items[i]), &part.owner)) {
            TRY(list_folder(store, part.path, part.owner, arena, out, err));
            continue;
        }
        part.size = status.st_size;
        part.modified_s = status.st_mtime;
        read_name(names.items[i], arena, &part);
        ARENA_PUSH(arena, out, part);
    }
    return 0;
}

int detached_list(const struct part_store *store, struct arena *arena, struct detached_list *out,
                  struct error *err) {
    struct part_store *each;
    for (size_t i = 0; (each = part_store_at(store, i)); i++)
        TRY(list_folder(each, arena_printf(arena, "%s/detached", part_store_folder(each)),
                        (struct uuid){0}, arena, out, err));
    return 0;
}

int detached_list_table(const struct part_store *store, struct uuid owner, struct arena *arena,
                        struct detached_list *out, struct error *err) {
    struct part_store *each;
    for (size_t i = 0; (each = part_store_at(store, i)); i++) {
        const char *folder =
            arena_printf(arena, "%s/detached/%s", part_store_folder(each), uuid_format(owner).text);
        if (file_exists(folder)) TRY(list_folder(each, folder, owner, arena, out, err));
    }
    return 0;
}

static char *folder_of(const char *path) { return mem_strndup(path, strrchr(path, '/') - path); }

int detached_relabel(struct detached_part *part, const char *reason, struct arena *arena,
                     struct error *err) {
    AUTO_FREE char *folder = folder_of(part->path);
    const char *rest = part->path + strlen(folder) + 1 + strlen(part->reason);
    const char *path = arena_printf(arena, "%s/%s%s", folder, reason, rest);
    if (rename(part->path, path) != 0)
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot rename %s to %s", part->path, path);
    part->path = path;
    part->reason = reason;
    return folder_sync(folder, err);
}

int detached_remove(const struct detached_part *part, struct error *err) {
    AUTO_FREE char *folder = folder_of(part->path);
    TRY(folder_remove(part->path, err));
    return folder_sync(folder, err);
}
