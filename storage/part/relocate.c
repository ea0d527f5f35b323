// No record says where a part's file is: it is wherever it is found. The copy is whole before it
// gets its name, so after a crash either of two files will do.
#include "storage/part/relocate.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "storage/part/store.h"

enum { COPY_BYTES = 1 << 20 };

static int copy_checked(struct part *part, const char *path, struct write_watch watch,
                        struct error *err) {
    AUTO(part_bytes) bytes = {0};
    AUTO(hasher) *hasher = hasher_create();
    AUTO_DATA char *chunk = NULL;
    AUTO_FD fd = -1;
    TRY(part_open(part, &bytes, err));
    TRY(data_resize(&chunk, COPY_BYTES, err));
    TRY(file_open(path, O_WRONLY | O_CREAT | O_TRUNC, &fd, err));
    for (uint64_t offset = 0; offset < part->size; offset += COPY_BYTES) {
        size_t size = MIN(part->size - offset, (uint64_t)COPY_BYTES);
        if (watch.check) TRY(watch.check(watch.context, err));
        TRY(part_bytes_read(&bytes, offset, chunk, size, err));
        hasher_add(hasher, chunk, size);
        TRY(file_write(fd, path, SLICE(chunk, size), err));
    }
    if (!hash128_equal(hasher_result(hasher), part->digest))
        return FAIL(err, ERR_CHECKSUM_DOESNT_MATCH, "Part %s no longer matches its digest",
                    part_label(part).text);
    return file_sync(fd, path, err);
}

static int sync_parts_folder(const struct part_store *store, struct error *err) {
    AUTO_FREE char *folder = mem_printf("%s/parts", part_store_folder(store));
    return folder_sync(folder, err);
}

static int move_file(struct part *part, struct part_store *to, struct write_watch watch,
                     struct error *err) {
    struct part_store *from = part->store;
    AUTO_FREE char *old = part_path(part);
    AUTO_FREE char *draft = part_store_path(to, "tmp", part->id);
    AUTO_FREE char *path = part_store_path(to, "parts", part->id);
    int code = copy_checked(part, draft, watch, err);
    if (!code && rename(draft, path) != 0)
        code = FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot move a part to %s", path);
    if (code) return unlink(draft), code;
    TRY(sync_parts_folder(to, err));
    part->store = to;
    TRY(folder_remove(old, err));
    return sync_parts_folder(from, err);
}

int part_relocate(struct part *part, struct part_store *to, struct write_watch watch,
                  struct error *err) {
    if (part->store == to) return 0;
    if (!part_is_inline(part)) return move_file(part, to, watch, err);
    AUTO(catalog_batch) batch = {0};
    part_record_disk(part, to, &batch);
    if (part->blob_stored) TRY(catalog_commit(part_store_catalog(to), &batch, err));
    part->store = to;
    return 0;
}
