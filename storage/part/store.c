// In the catalog:
//     part/OWNER/ID  uint8 version; the name as a string, empty while staged; uint64 x 2 the
//                    origin; uint64 x 2 the digest; as varints the size, rows, uncompressed size,
//                    blocks and time of creation; the partition's id and text, and the deadlines of
//                    its TTL, as strings
//     blob/ID        the bytes of an inline part
//     garbage/ID     empty: this file has lost its record on purpose, and may be deleted
// Bytes are deleted only after the removal of their record is durable.
#include "storage/part/store.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/pool.h"

enum { RECORD_VERSION = 1, ID_LENGTH = 36 };

struct part_store {
    char *folder;
    struct catalog *catalog;
    struct pool *janitor; // deletes files, so that dropping a reference never waits
};

struct key {
    char text[96];
};

static struct key key_of(const char *kind, struct uuid id) {
    struct key key;
    snprintf(key.text, sizeof key.text, "%s/%s", kind, uuid_format(id).text);
    return key;
}

static struct key record_key(struct uuid owner, struct uuid id) {
    struct key key;
    snprintf(key.text, sizeof key.text, "part/%s/%s", uuid_format(owner).text,
             uuid_format(id).text);
    return key;
}

static const char *id_in_key(const char *key) { return strrchr(key, '/') + 1; }

struct catalog *part_store_catalog(const struct part_store *store) {
    return store->catalog;
}

const char *part_store_folder(const struct part_store *store) { return store->folder; }

char *part_store_path(const struct part_store *store, const char *subfolder, struct uuid id) {
    return mem_printf("%s/%s/%s.part", store->folder, subfolder, uuid_format(id).text);
}

static void put_deadlines(struct part *part, struct buffer *record) {
    LOCK(&part->mutex);
    buffer_put_string(record, buffer_slice(&part->deadlines));
}

void part_record(struct part *part, struct uuid owner, const struct part_name *name,
                 struct catalog_batch *batch) {
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    buffer_put_string(&record, name ? slice_of(part_name_format(name).text) : slice_of(""));
    uint64_t words[] = {part->origin.high, part->origin.low, part->digest.low, part->digest.high};
    buffer_append(&record, words, sizeof words);
    uint64_t numbers[] = {part->size, part->rows, part->uncompressed_bytes, part->block_count,
                          part->created_s};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) buffer_put_varint(&record, numbers[i]);
    buffer_put_string(&record, slice_of(part->partition));
    buffer_put_string(&record, slice_of(part->partition_text));
    put_deadlines(part, &record);
    catalog_put(batch, record_key(owner, part->id).text, buffer_slice(&record));
    if (part_is_inline(part) && !atomic_exchange(&part->blob_stored, true))
        catalog_put(batch, key_of("blob", part->id).text, buffer_slice(&part->blob));
    part->recorded = true;
}

void part_record_failed(struct part *part, int code) {
    if (code == ERR_CANNOT_FSYNC) return; // the record may be there after a restart
    part->recorded = false;
    part->blob_stored = false;
}

void part_add_erasure(const struct part *part, struct uuid owner, struct catalog_batch *batch) {
    catalog_delete(batch, record_key(owner, part->id).text);
    if (!part_is_inline(part)) catalog_put(batch, key_of("garbage", part->id).text, slice_of(""));
}

void part_erase(struct part *part, struct uuid owner, struct catalog_batch *batch) {
    if (atomic_exchange(&part->recorded, false)) part_add_erasure(part, owner, batch);
}

void part_store_disown(struct uuid owner, struct catalog_batch *batch) {
    catalog_delete_prefix(batch, key_of("part", owner).text);
}

struct loading {
    struct part_store *store;
    struct part_list *parts;
};

static int load_record(void *context, const char *key, struct slice value, struct error *err) {
    struct loading *loading = context;
    struct cursor in = cursor_of(value);
    struct uuid id = {0};
    if (cursor_u8(&in) != RECORD_VERSION || !uuid_parse(slice_of(id_in_key(key)), &id))
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    AUTO(part) *part = part_create(loading->store, id);
    part->recorded = true;
    struct slice name = cursor_string(&in);
    part->named = name.size > 0;
    uint64_t *words[] = {&part->origin.high, &part->origin.low, &part->digest.low,
                         &part->digest.high};
    for (size_t i = 0; i < COUNT_OF(words); i++) *words[i] = cursor_u64(&in);
    part->size = cursor_varint(&in);
    part->rows = cursor_varint(&in);
    part->uncompressed_bytes = cursor_varint(&in);
    part->block_count = cursor_varint(&in);
    part->created_s = cursor_varint(&in);
    part->blob_stored = part_is_inline(part);
    struct slice partition = cursor_string(&in), text = cursor_string(&in);
    struct slice deadlines = cursor_string(&in);
    if (deadlines.size) buffer_append(&part->deadlines, deadlines.data, deadlines.size);
    if (in.failed || partition.size >= sizeof part->partition ||
        (part->named && !part_name_parse(name, &part->name)))
        return FAIL(err, ERR_CORRUPTED_DATA, "The catalog's %s is malformed", key);
    memcpy(part->partition, partition.data, partition.size);
    part->partition_text = mem_strndup(text.data, text.size);
    part_list_add(loading->parts, part);
    return 0;
}

int part_store_load(struct part_store *store, struct uuid owner, struct part_list *out,
                    struct error *err) {
    struct loading loading = {store, out};
    return catalog_scan(store->catalog, key_of("part", owner).text, load_record, &loading, err);
}

int part_store_read_blob(const struct part *part, struct buffer *out, struct error *err) {
    bool found = false;
    TRY(catalog_get(part->store->catalog, key_of("blob", part->id).text, out, &found, err));
    if (!found || out->size != part->size)
        return FAIL(err, ERR_CORRUPTED_DATA, "The catalog lacks the part's bytes");
    return 0;
}

struct deletion {
    struct part_store *store;
    struct uuid id;
};

static int delete_file(struct part_store *store, struct uuid id, struct error *err) {
    AUTO_FREE char *path = part_store_path(store, "parts", id);
    TRY(folder_remove(path, err));
    AUTO(catalog_batch) batch = {0};
    catalog_delete(&batch, key_of("garbage", id).text);
    catalog_commit_lazy(store->catalog, &batch);
    return 0;
}

static void delete_when_durable(void *argument) {
    AUTO_FREE struct deletion *deletion = argument;
    struct error err;
    if (catalog_commit_freeing(deletion->store->catalog, NULL, &err) ||
        delete_file(deletion->store, deletion->id, &err))
        log_warning("The file of an old part stays until the next start: %s", err.message);
}

void part_store_release(struct part *part) {
    if (part->blob_stored) {
        AUTO(catalog_batch) batch = {0};
        catalog_delete(&batch, key_of("blob", part->id).text);
        catalog_commit_lazy(part->store->catalog, &batch);
    } else if (!part_is_inline(part)) {
        struct deletion *deletion = NEW(deletion);
        *deletion = (struct deletion){part->store, part->id};
        pool_submit(part->store->janitor, delete_when_durable, deletion);
    }
}

struct recovery {
    struct part_store *store;
    struct map recorded; // ids, as text
    struct catalog_batch batch;
};

static void recovery_cleanup(struct recovery *recovery) {
    map_cleanup(&recovery->recorded);
    catalog_batch_cleanup(&recovery->batch);
}

static int note_record(void *context, const char *key, UNUSED struct slice value,
                       UNUSED struct error *err) {
    struct recovery *recovery = context;
    map_put(&recovery->recorded, slice_of(id_in_key(key)), recovery);
    return 0;
}

static int sweep_blob(void *context, const char *key, UNUSED struct slice value,
                      UNUSED struct error *err) {
    struct recovery *recovery = context;
    if (!map_get(&recovery->recorded, slice_of(id_in_key(key))))
        catalog_delete(&recovery->batch, key);
    return 0;
}

static int sweep_garbage(void *context, const char *key, UNUSED struct slice value,
                         struct error *err) {
    struct recovery *recovery = context;
    struct slice text = slice_of(id_in_key(key));
    struct uuid id;
    if (map_get(&recovery->recorded, text) || !uuid_parse(text, &id)) return 0;
    return delete_file(recovery->store, id, err);
}

// Such a file is usually an insert or a merge that a crash cut short, but if the catalog was lost
// it is the only copy of its rows.
static int detach_unknown_files(struct recovery *recovery, struct error *err) {
    AUTO(arena) arena = {0};
    const char *folder = recovery->store->folder;
    struct name_list names = {0};
    TRY(folder_list(arena_printf(&arena, "%s/parts", folder), &arena, &names, err));
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (map_get(&recovery->recorded, SLICE(name, strnlen(name, ID_LENGTH)))) continue;
        const char *to = arena_printf(&arena, "%s/detached/unexpected_%s", folder, name);
        if (rename(arena_printf(&arena, "%s/parts/%s", folder, name), to) != 0)
            return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot move a file to %s", to);
        log_warning("No table has the part file %s, so it was moved to %s", name, to);
    }
    return 0;
}

static int recover(struct part_store *store, struct error *err) {
    static const char *const subfolders[] = {"tmp", "parts", "detached"};
    for (size_t i = 0; i < COUNT_OF(subfolders); i++) {
        AUTO_FREE char *path = mem_printf("%s/%s", store->folder, subfolders[i]);
        if (text_equal(subfolders[i], "tmp")) TRY(folder_remove(path, err));
        TRY(folder_create(path, err));
    }
    AUTO(recovery) recovery = {.store = store};
    TRY(catalog_scan_keys(store->catalog, "part/", note_record, &recovery, err));
    TRY(catalog_scan_keys(store->catalog, "blob/", sweep_blob, &recovery, err));
    TRY(catalog_scan_keys(store->catalog, "garbage/", sweep_garbage, &recovery, err));
    catalog_commit_lazy(store->catalog, &recovery.batch);
    return detach_unknown_files(&recovery, err);
}

int part_store_open(const char *folder, struct catalog *catalog, struct part_store **out,
                    struct error *err) {
    AUTO(part_store) *store = NEW(part_store);
    store->folder = mem_strdup(folder);
    store->catalog = catalog;
    store->janitor = pool_create("janitor", 1);
    TRY(recover(store, err));
    *out = MOVE(store);
    return 0;
}

void part_store_close(struct part_store *store) {
    pool_destroy(store->janitor);
    mem_free(store->folder);
    mem_free(store);
}
