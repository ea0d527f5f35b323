#include "storage/part/part.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "storage/part/block_cache.h"
#include "storage/part/footer.h"
#include "storage/part/store.h"

enum { VERIFY_BYTES = 1 << 20 };

struct part *part_create(struct part_store *store, struct uuid id) {
    struct part *part = NEW(part);
    part->store = store;
    part->id = part->origin = id;
    part->refs = 1;
    part->mutex = MUTEX_INIT(LOCK_PARTS);
    return part;
}

void part_describe(struct part *part, struct part_footer *footer) {
    part->block_count = footer->block_count;
    for (size_t i = 0; i < footer->block_count; i++) part->rows += footer->block_rows[i];
    for (size_t i = 0; i < footer->column_count; i++)
        part->uncompressed_bytes += footer->columns[i].uncompressed_bytes;
    memcpy(part->partition, footer->partition.id, sizeof part->partition);
    part->partition_text = mem_strndup(footer->partition.text.data, footer->partition.text.size);
    part->footer = footer;
}

struct part *part_create_nested(struct part *outer, struct part_footer *footer) {
    struct part *part = part_create(outer->store, outer->id);
    part->outer = part_ref(outer);
    part->size = outer->size;
    part->created_s = outer->created_s;
    part->name = outer->name;
    part->named = outer->named;
    part_describe(part, footer);
    return part;
}

struct part *part_ref(const struct part *part) {
    struct part *shared = (struct part *)part;
    atomic_fetch_add_explicit(&shared->refs, 1, memory_order_relaxed);
    return shared;
}

void part_unref(struct part *part) {
    if (!part || --part->refs) return;
    if (!part->outer) block_cache_forget(part->id);
    if (!part->recorded && !part->outer) part_store_release(part);
    if (part->footer && !part->outer) part_footer_destroy(part->footer);
    part_unref(part->outer);
    buffer_cleanup(&part->blob);
    buffer_cleanup(&part->deadlines);
    mem_free(part->partition_text);
    mem_free(part);
}

void part_list_add(struct part_list *list, const struct part *part) {
    VECTOR_PUSH(list, part_ref(part));
}

void part_list_cleanup(struct part_list *list) {
    for (size_t i = 0; i < list->count; i++) part_unref(list->items[i]);
    VECTOR_FREE(list);
}

struct part_name_text part_label(const struct part *part) {
    if (part->named) return part_name_format(&part->name);
    struct part_name_text label;
    snprintf(label.text, sizeof label.text, "%s", uuid_format(part->id).text);
    return label;
}

char *part_path(const struct part *part) {
    return part_is_inline(part) ? NULL : part_store_path(part->store, "parts", part->id);
}

void part_bytes_cleanup(struct part_bytes *bytes) {
    if (bytes->path) fd_cleanup(&bytes->fd);
    mem_free(bytes->path);
    *bytes = (struct part_bytes){0};
}

static struct slice loaded_blob(struct part *part) {
    LOCK(&part->mutex);
    return buffer_slice(&part->blob);
}

static int load_blob(struct part *part, struct error *err) {
    TRACK(tracker_root());
    AUTO(buffer) blob = {0};
    TRY(part_store_read_blob(part, &blob, err));
    LOCK(&part->mutex);
    if (!part->blob.size) SWAP(part->blob, blob);
    return 0;
}

int part_open(struct part *part, struct part_bytes *out, struct error *err) {
    part = part_whole(part);
    *out = (struct part_bytes){.fd = -1};
    if (part_is_inline(part)) {
        if (!loaded_blob(part).size) TRY(load_blob(part, err));
        out->memory = loaded_blob(part);
        return 0;
    }
    for (;;) {
        struct part_store *store = part->store;
        AUTO_FREE char *path = part_store_path(store, "parts", part->id);
        int code = file_open(path, O_RDONLY, &out->fd, err);
        if (!code) out->path = MOVE(path);
        if (!code || store == part->store) return code; // else it has just moved
    }
}

int part_bytes_read(const struct part_bytes *bytes, uint64_t offset, void *out, size_t size,
                    struct error *err) {
    if (bytes->path) return file_read_at(bytes->fd, bytes->path, offset, out, size, err);
    if (offset > bytes->memory.size || size > bytes->memory.size - offset)
        return FAIL(err, ERR_CANNOT_READ_ALL_DATA, "The part ends before offset %lu",
                    offset + size);
    memcpy(out, bytes->memory.data + offset, size);
    return 0;
}

int part_verify(struct part *part, struct error *err) {
    AUTO(part_bytes) bytes = {0};
    TRY(part_open(part, &bytes, err));
    AUTO(hasher) *hasher = hasher_create();
    AUTO_DATA char *chunk = NULL;
    TRY(data_resize(&chunk, MIN(part->size, (uint64_t)VERIFY_BYTES), err));
    for (uint64_t offset = 0; offset < part->size; offset += VERIFY_BYTES) {
        size_t size = MIN(part->size - offset, (uint64_t)VERIFY_BYTES);
        TRY(part_bytes_read(&bytes, offset, chunk, size, err));
        hasher_add(hasher, chunk, size);
    }
    if (!hash128_equal(hasher_result(hasher), part->digest))
        return FAIL(err, ERR_CHECKSUM_DOESNT_MATCH, "Part %s no longer matches its digest",
                    part_label(part).text);
    return 0;
}

bool part_error_is_damage(int code) {
    return code == ERR_CHECKSUM_DOESNT_MATCH || code == ERR_CORRUPTED_DATA ||
           code == ERR_CANNOT_READ_ALL_DATA || code == ERR_CANNOT_DECOMPRESS ||
           code == ERR_FILE_DOESNT_EXIST;
}
