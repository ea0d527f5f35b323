// In the catalog:
//     part/OWNER/ID  uint8 version; the name as a string, empty while staged; uint64 x 2 the
//                    origin; uint64 x 2 the digest; as varints the size, rows, uncompressed size,
//                    blocks and time of creation; the partition's id and text, and the deadlines of
//                    its TTL, as strings
//     blob/ID        the bytes of an inline part
//     placed/ID      uint8 version, and the name of the disk that an inline part counts as being on
//     garbage/ID     empty: this file has lost its record on purpose, and may be deleted
// Bytes are deleted only after the removal of their record is durable.
#include "storage/part/store.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/map.h"
#include "base/pool.h"
#include "storage/part/recovery.h"

enum { RECORD_VERSION = 1 };

struct part_store {
    struct disk disk;
    struct part_store **all; // ends with NULL
    struct catalog *catalog;
    struct pool *janitor;       // deletes files, so that dropping a reference never waits
    struct part_store *scratch; // NULL in the twin itself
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

const char *part_store_folder(const struct part_store *store) { return store->disk.folder; }

const struct disk *part_store_disk(const struct part_store *store) { return &store->disk; }

struct part_store *part_store_at(const struct part_store *any, size_t number) {
    return any->all[number];
}

struct part_store *part_store_named(const struct part_store *any, const char *disk) {
    struct part_store **store = any->all;
    while (*store && !text_equal((*store)->disk.name, disk)) store++;
    return *store;
}

struct part_store *part_store_scratch(struct part_store *store) {
    return store->scratch ? store->scratch : store;
}

bool part_store_is_scratch(const struct part_store *store) { return !store->scratch; }

char *part_store_path(const struct part_store *store, const char *subfolder, struct uuid id) {
    if (part_store_is_scratch(store)) subfolder = "tmp";
    return mem_printf("%s/%s/%s.part", store->disk.folder, subfolder, uuid_format(id).text);
}

static void put_deadlines(struct part *part, struct buffer *record) {
    LOCK(&part->mutex);
    buffer_put_string(record, buffer_slice(&part->deadlines));
}

void part_record_disk(const struct part *part, const struct part_store *store,
                      struct catalog_batch *batch) {
    AUTO_FREE char *record = mem_printf("%c%s", RECORD_VERSION, store->disk.name);
    catalog_put(batch, key_of("placed", part->id).text, slice_of(record));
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
    if (part_is_inline(part) && !atomic_exchange(&part->blob_stored, true)) {
        catalog_put(batch, key_of("blob", part->id).text, buffer_slice(&part->blob));
        if (part->store != part->store->all[0]) part_record_disk(part, part->store, batch);
    }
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

static int find_disk(struct part *part, struct error *err) {
    struct part_store *any = part->store;
    for (size_t i = 1; any->all[i] && !part_is_inline(part); i++) {
        AUTO_FREE char *path = part_store_path(any->all[i], "parts", part->id);
        if (file_exists(path)) part->store = any->all[i];
    }
    AUTO(buffer) record = {0};
    bool found = false;
    if (any->all[1] && part_is_inline(part))
        TRY(catalog_get(any->catalog, key_of("placed", part->id).text, &record, &found, err));
    struct part_store *named = record.size ? part_store_named(any, buffer_text(&record) + 1) : NULL;
    if (named) part->store = named;
    return 0;
}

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
    return find_disk(part, err);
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

int part_store_delete_file(struct part_store *store, struct uuid id, struct error *err) {
    for (struct part_store **each = store->all; *each; each++) {
        AUTO_FREE char *path = part_store_path(*each, "parts", id);
        TRY(folder_remove(path, err));
    }
    AUTO(catalog_batch) batch = {0};
    catalog_delete(&batch, key_of("garbage", id).text);
    catalog_commit_lazy(store->catalog, &batch);
    return 0;
}

static void delete_when_durable(void *argument) {
    AUTO_FREE struct deletion *deletion = argument;
    struct error err;
    if (catalog_commit_freeing(deletion->store->catalog, NULL, &err) ||
        part_store_delete_file(deletion->store, deletion->id, &err))
        log_warning("The file of an old part stays until the next start: %s", err.message);
}

void part_store_release(struct part *part) {
    if (part->blob_stored) {
        AUTO(catalog_batch) batch = {0};
        catalog_delete(&batch, key_of("blob", part->id).text);
        if (part->store->all[1]) catalog_delete(&batch, key_of("placed", part->id).text);
        catalog_commit_lazy(part->store->catalog, &batch);
    } else if (part_store_is_scratch(part->store)) {
        AUTO_FREE char *path = part_path(part);
        if (path) unlink(path);
    } else if (!part_is_inline(part)) {
        struct deletion *deletion = NEW(deletion);
        *deletion = (struct deletion){part->store, part->id};
        pool_submit(part->store->janitor, delete_when_durable, deletion);
    }
}

static struct part_store *create_store(const struct part_store *model, const struct disk *disk) {
    struct part_store *store = NEW(part_store), *scratch = NEW(part_store);
    *scratch = *model;
    scratch->disk = *disk;
    scratch->scratch = NULL;
    *store = *scratch;
    size_t size = strlen(disk->folder);
    while (size > 1 && disk->folder[size - 1] == '/') size--;
    store->disk.folder = scratch->disk.folder = mem_strndup(disk->folder, size);
    store->scratch = scratch;
    return store;
}

int part_store_open_disks(const struct disk *disks, size_t count, struct catalog *catalog,
                          struct part_store **out, struct error *err) {
    struct part_store model = {.catalog = catalog,
                               .janitor = pool_create("janitor", 1),
                               .all = mem_alloc((count + 1) * sizeof *model.all)};
    for (size_t i = 0; i < count; i++) model.all[i] = create_store(&model, &disks[i]);
    AUTO(part_store) *store = model.all[0];
    for (size_t i = 1; i < count; i++) TRY(disk_claim(&disks[i], catalog, err));
    TRY(part_store_recover(store, disks, count, err));
    *out = MOVE(store);
    return 0;
}

void part_store_close(struct part_store *store) {
    pool_destroy(store->janitor);
    AUTO_FREE struct part_store **all = store->all;
    for (struct part_store **each = all; *each; each++) {
        mem_free((char *)(*each)->disk.folder);
        mem_free((*each)->scratch);
        mem_free(*each);
    }
}
