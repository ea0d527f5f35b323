// The file `manifest`. A string is a varint size and the bytes; a list is a varint count and the
// items.
//   "ramet backup\n", then uint8 version, 1
//   uuid    its id
//   string  its base, or empty; then that one's id
//   list    of databases: the name and the definition as strings
//   list    of tables: the database, the name and the definition as strings, and a list of files:
//           16 bytes of digest, varint size, string partition, uint8 1 if it is in the base
//   16 bytes: the digest of all the above, in every version
#include "server/backup/manifest.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { MANIFEST_VERSION = 1, MAX_BASES = 1000 };

static const char MAGIC[] = "ramet backup\n";

static char *manifest_path(struct backup_place place) {
    return mem_printf("%s/manifest", place.folder);
}

char *backup_contents_path(struct backup_place place) {
    return mem_printf("%s/contents", place.folder);
}

char *backup_file_path(struct backup_place place, struct hash128 digest) {
    return mem_printf("%s/contents/%016" PRIx64 "%016" PRIx64, place.folder, digest.high,
                      digest.low);
}

bool backup_names_file(const char *name) {
    size_t digits = strspn(name, "0123456789abcdef");
    return digits == 2 * sizeof(struct hash128) && !name[digits];
}

bool manifest_exists(struct backup_place place) {
    AUTO_FREE char *path = manifest_path(place);
    return file_exists(path);
}

static void put_table(struct buffer *out, const struct backup_table *table) {
    buffer_put_string(out, slice_of(table->name.database));
    buffer_put_string(out, slice_of(table->name.table));
    buffer_put_string(out, slice_of(table->definition));
    buffer_put_varint(out, table->files.count);
    EACH (file, &table->files) {
        buffer_append(out, &file->digest, sizeof file->digest);
        buffer_put_varint(out, file->size);
        buffer_put_string(out, slice_of(file->partition));
        buffer_put(out, (char)file->is_in_base);
    }
}

int manifest_store(const struct manifest *manifest, struct error *err) {
    AUTO(buffer) out = {0};
    buffer_puts(&out, MAGIC);
    buffer_put(&out, MANIFEST_VERSION);
    buffer_append(&out, &manifest->id, sizeof manifest->id);
    buffer_put_string(&out, slice_of(manifest->base_name));
    buffer_append(&out, &manifest->base_id, sizeof manifest->base_id);
    buffer_put_varint(&out, manifest->databases.count);
    EACH (database, &manifest->databases) {
        buffer_put_string(&out, slice_of(database->name));
        buffer_put_string(&out, slice_of(database->definition));
    }
    buffer_put_varint(&out, manifest->tables.count);
    EACH (table, &manifest->tables) put_table(&out, table);
    struct hash128 digest = hash128_bytes(out.data, out.size);
    buffer_append(&out, &digest, sizeof digest);
    AUTO_FREE char *path = manifest_path(manifest->place);
    return file_store(path, buffer_slice(&out), err);
}

static void take_bytes(struct cursor *in, void *out, size_t size) {
    struct slice bytes = cursor_bytes(in, size);
    if (bytes.size) memcpy(out, bytes.data, size);
}

static struct backup_table take_table(struct cursor *in, struct arena *arena) {
    struct backup_table table = {0};
    table.name.database = arena_text(arena, cursor_string(in));
    table.name.table = arena_text(arena, cursor_string(in));
    table.definition = arena_text(arena, cursor_string(in));
    for (uint64_t left = cursor_varint(in); left && !in->failed; left--) {
        struct backup_file file = {0};
        take_bytes(in, &file.digest, sizeof file.digest);
        file.size = cursor_varint(in);
        file.partition = arena_text(arena, cursor_string(in));
        file.is_in_base = cursor_u8(in);
        ARENA_PUSH(arena, &table.files, file);
    }
    return table;
}

static int fail_damaged(const struct manifest *manifest, struct error *err) {
    return FAIL(err, ERR_BACKUP_DAMAGED, "The manifest of backup %s is damaged",
                manifest->place.name);
}

static int parse(struct slice bytes, struct arena *arena, struct manifest *out, struct error *err) {
    struct hash128 digest;
    if (bytes.size < sizeof MAGIC + sizeof digest) return fail_damaged(out, err);
    bytes.size -= sizeof digest;
    memcpy(&digest, bytes.data + bytes.size, sizeof digest);
    struct cursor in = cursor_of(bytes);
    if (!slice_is(cursor_bytes(&in, strlen(MAGIC)), MAGIC)) return fail_damaged(out, err);
    if (!hash128_equal(hash128_bytes(bytes.data, bytes.size), digest))
        return fail_damaged(out, err);
    if (cursor_u8(&in) != MANIFEST_VERSION)
        return FAIL_HINT(err, ERR_BACKUP_VERSION_NOT_SUPPORTED,
                         "Run the newer ramet that wrote it.",
                         "Backup %s has a format that this release does not know", out->place.name);
    take_bytes(&in, &out->id, sizeof out->id);
    out->base_name = arena_text(arena, cursor_string(&in));
    take_bytes(&in, &out->base_id, sizeof out->base_id);
    for (uint64_t left = cursor_varint(&in); left && !in.failed; left--) {
        const char *name = arena_text(arena, cursor_string(&in));
        ARENA_PUSH(arena, &out->databases, {name, arena_text(arena, cursor_string(&in))});
    }
    for (uint64_t left = cursor_varint(&in); left && !in.failed; left--)
        ARENA_PUSH(arena, &out->tables, take_table(&in, arena));
    return in.failed || cursor_left(&in) ? fail_damaged(out, err) : 0;
}

static void release_map(void *map) { map_cleanup(map); }

int manifest_load(struct query *query, struct backup_place place, struct manifest **out,
                  struct error *err) {
    if (!manifest_exists(place))
        return FAIL(err, ERR_BACKUP_NOT_FOUND, "Backup %s %s", place.name,
                    file_exists(place.folder) ? "has no manifest: it was never finished"
                                              : "not found");
    struct manifest *manifest = *out = ARENA_NEW(&query->arena, manifest);
    manifest->place = place;
    AUTO_FREE char *path = manifest_path(place);
    AUTO(buffer) bytes = {0};
    TRY(file_load(path, &bytes, err));
    TRY(parse(buffer_slice(&bytes), &query->arena, manifest, err));
    arena_defer(&query->arena, release_map, &manifest->files);
    EACH (table, &manifest->tables)
        EACH (file, &table->files)
            map_put(&manifest->files, SLICE(&file->digest, sizeof file->digest), file);
    return tracker_check(err);
}

// A chain that has been moved as a whole is found by the last steps of its paths.
static bool open_base_beside(struct query *query, struct manifest *manifest) {
    struct backup_place place;
    struct error absent;
    return !backup_place_beside(query, manifest->place, manifest->base_name, &place, &absent) &&
           !manifest_load(query, place, &manifest->base, &absent) &&
           uuid_equal(manifest->base->id, manifest->base_id);
}

static int open_base(struct query *query, struct manifest *manifest,
                     const struct backup_place *moved, struct error *err) {
    struct backup_place place;
    if (moved)
        place = *moved;
    else if (open_base_beside(query, manifest))
        return 0;
    else
        TRY(backup_place_named(query, manifest->base_name, &place, err));
    if (!manifest_exists(place))
        return FAIL_HINT(err, ERR_NO_BASE_BACKUP,
                         "If it has moved, name it with SETTINGS base_backup = File('path').",
                         "Backup %s needs its base %s, which is not there", manifest->place.name,
                         place.name);
    TRY(manifest_load(query, place, &manifest->base, err));
    if (uuid_equal(manifest->base->id, manifest->base_id)) return 0;
    return FAIL(err, ERR_WRONG_BASE_BACKUP, "%s is not the backup that %s was based on", place.name,
                manifest->place.name);
}

int manifest_open_bases(struct query *query, struct manifest *manifest,
                        const struct backup_place *moved, struct error *err) {
    for (size_t depth = 0; *manifest->base_name; manifest = manifest->base, depth++) {
        if (depth == MAX_BASES)
            return FAIL(err, ERR_TOO_DEEP_RECURSION, "A backup may rest on at most %d others",
                        MAX_BASES);
        TRY(open_base(query, manifest, depth ? NULL : moved, err));
    }
    return 0;
}

int manifest_locate(const struct manifest *manifest, const struct backup_file *file, char **path,
                    struct error *err) {
    ASSERT(manifest);
    for (const struct manifest *each = manifest; each; each = each->base) {
        const struct backup_file *found =
            map_get(&each->files, SLICE(&file->digest, sizeof file->digest));
        if (!found || found->is_in_base) continue;
        struct stat status;
        *path = backup_file_path(each->place, file->digest);
        if (!stat(*path, &status) && S_ISREG(status.st_mode) &&
            (uint64_t)status.st_size == file->size)
            return 0;
        return FAIL(err, ERR_BACKUP_DAMAGED,
                    "Backup %s is damaged: %s is missing or has another size", each->place.name,
                    *path);
    }
    return FAIL(err, ERR_BACKUP_DAMAGED, "Backup %s lists a file that none of its bases has",
                manifest->place.name);
}
