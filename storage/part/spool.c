#include "storage/part/spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/random.h"
#include "storage/part/footer.h"
#include "storage/part/store.h"

enum { WRITE_BYTES = 256 << 10, WRITEBACK_BYTES = 4 << 20 };

struct part_spool {
    struct part_store *store;
    struct uuid id;
    uint64_t size, written, written_back;
    struct buffer pending; // all the bytes, until there is a file
    struct part_bytes file;
    struct hasher *hasher; // of what is in the file
};

struct part_spool *part_spool_create(struct part_store *store) {
    struct part_spool *spool = NEW(part_spool);
    spool->store = store;
    // Ids that grow with the time keep the catalog's latest changes on few pages.
    spool->id = (struct uuid){.high = wall_clock_us(), .low = random_u64()};
    return spool;
}

void part_spool_destroy(struct part_spool *spool) {
    if (spool->file.path) unlink(spool->file.path);
    part_bytes_cleanup(&spool->file);
    if (spool->hasher) hasher_destroy(spool->hasher);
    buffer_cleanup(&spool->pending);
    mem_free(spool);
}

uint64_t part_spool_size(const struct part_spool *spool) { return spool->size; }

static int write_out(struct part_spool *spool, struct slice bytes, struct error *err) {
    struct part_bytes *file = &spool->file;
    if (!file->path) {
        AUTO_FREE char *path = part_store_path(spool->store, "tmp", spool->id);
        TRY(file_open(path, O_RDWR | O_CREAT | O_EXCL, &file->fd, err));
        file->path = MOVE(path);
        spool->hasher = hasher_create();
    }
    hasher_add(spool->hasher, bytes.data, bytes.size);
    TRY(file_write(file->fd, file->path, bytes, err));
    spool->written += bytes.size;
    // The disk works while we encode, which leaves the final fsync little to wait for. That fsync
    // also reports any error.
    if (spool->written - spool->written_back >= WRITEBACK_BYTES) {
        sync_file_range(file->fd, (off_t)spool->written_back, 0, SYNC_FILE_RANGE_WRITE);
        spool->written_back = spool->written;
    }
    return 0;
}

static int flush(struct part_spool *spool, struct error *err) {
    if (spool->pending.size) TRY(write_out(spool, buffer_slice(&spool->pending), err));
    spool->pending.size = 0;
    return 0;
}

int part_spool_write(struct part_spool *spool, struct slice bytes, struct error *err) {
    spool->size += bytes.size;
    if (spool->pending.size + bytes.size > WRITE_BYTES) {
        TRY(flush(spool, err));
        if (bytes.size > WRITE_BYTES / 4) return write_out(spool, bytes, err);
    }
    buffer_append(&spool->pending, bytes.data, bytes.size);
    return 0;
}

static struct part *create_part(const struct part_spool *spool, struct hash128 digest,
                                struct part_footer *footer) {
    struct part *part = part_create(spool->store, spool->id);
    part->digest = digest;
    part->size = spool->size;
    part->created_s = wall_clock_s();
    part_describe(part, footer);
    return part;
}

static int install_file(struct part_spool *spool, struct error *err) {
    TRY(file_sync(spool->file.fd, spool->file.path, err));
    AUTO_FREE char *path = part_store_path(spool->store, "parts", spool->id);
    if (rename(spool->file.path, path) != 0)
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot move a new part to %s", path);
    SWAP(path, spool->file.path);
    AUTO_FREE char *folder = mem_strdup(spool->file.path);
    *strrchr(folder, '/') = '\0';
    return folder_sync(folder, err);
}

int part_spool_finish(struct part_spool *spool, const struct hash128 *digest, struct part **out,
                      struct error *err) {
    bool is_inline = spool->size <= PART_INLINE_MAX_BYTES;
    if (!is_inline) TRY(flush(spool, err));
    struct slice memory = spool->file.memory = buffer_slice(&spool->pending);
    struct hash128 actual =
        is_inline ? hash128_bytes(memory.data, memory.size) : hasher_result(spool->hasher);
    if (digest && !hash128_equal(*digest, actual))
        return FAIL(err, ERR_CHECKSUM_DOESNT_MATCH,
                    "The %lu bytes received do not match the part's digest", spool->size);
    TRACK(tracker_root()); // the part outlives the query
    AUTO(part_footer) *footer = NULL;
    TRY(footer_read(&spool->file, spool->size, &footer, err));
    if (!is_inline && !part_store_is_scratch(spool->store)) TRY(install_file(spool, err));
    *out = create_part(spool, actual, MOVE(footer));
    if (is_inline) buffer_append(&(*out)->blob, memory.data, memory.size);
    part_bytes_cleanup(&spool->file);
    return 0;
}
