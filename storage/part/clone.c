#include "storage/part/clone.h"

#include <unistd.h>

#include "base/file.h"
#include "storage/part/spool.h"

enum { COPY_BYTES = 1 << 20 };

int part_copy_in(struct part_store *store, const struct part_bytes *bytes, uint64_t size,
                 const struct hash128 *digest, struct part **out, struct error *err) {
    AUTO(buffer) chunk = {0};
    AUTO(part_spool) *spool = part_spool_create(store);
    TRY(buffer_reserve(&chunk, MIN(size, (uint64_t)COPY_BYTES), err));
    for (uint64_t offset = 0; offset < size; offset += COPY_BYTES) {
        size_t count = MIN(size - offset, (uint64_t)COPY_BYTES);
        TRY(part_bytes_read(bytes, offset, chunk.data, count, err));
        TRY(part_spool_write(spool, SLICE(chunk.data, count), err));
    }
    return part_spool_finish(spool, digest, out, err);
}

static void copy_deadlines(struct part *from, struct part *to) {
    TRACK(tracker_root());
    LOCK(&from->mutex);
    if (from->deadlines.size)
        buffer_append(&to->deadlines, from->deadlines.data, from->deadlines.size);
}

static int clone_on(struct part_store *store, struct part *part, struct part **out,
                    struct error *err) {
    AUTO(part_bytes) bytes = {0};
    TRY(part_open(part, &bytes, err));
    if (!bytes.path) return part_copy_in(store, &bytes, part->size, &part->digest, out, err);
    AUTO(part) *clone = part_create(store, uuid_random());
    clone->digest = part->digest;
    clone->size = part->size;
    clone->rows = part->rows;
    clone->uncompressed_bytes = part->uncompressed_bytes;
    clone->block_count = part->block_count;
    clone->created_s = part->created_s;
    memcpy(clone->partition, part->partition, sizeof clone->partition);
    clone->partition_text = mem_strdup(part->partition_text);
    copy_deadlines(part, clone);
    AUTO_FREE char *path = part_path(clone);
    if (link(bytes.path, path) != 0)
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot link %s to %s", bytes.path, path);
    *strrchr(path, '/') = '\0';
    TRY(folder_sync(path, err));
    *out = MOVE(clone);
    return 0;
}

int part_clone(struct part *part, struct part **out, struct error *err) {
    for (;;) {
        struct part_store *store = part->store;
        int code = clone_on(store, part, out, err);
        if (!code || store == part->store) return code; // else it has just moved
    }
}

struct reordering {
    struct part_reader *reader;
    const struct schema *schema;
    size_t block;
};

static int give_by_name(void *context, size_t position, struct column **out, struct error *err) {
    const struct reordering *r = context;
    const char *name = r->schema->stored.items[position].name;
    return part_reader_column(r->reader, header_find(&r->reader->schema->stored, name), r->block,
                              out, err);
}

static int add_reordered(struct part_writer *writer, struct reordering r, struct error *err) {
    const struct block *keys = NULL;
    AUTO(block) *ends = NULL;
    TRY(part_reader_keys(r.reader, &keys, err));
    TRY(block_slice(keys, r.block * 2, 2, &ends, err));
    return part_writer_add(writer, r.reader->footer->block_rows[r.block], ends, give_by_name, &r, 1,
                           err);
}

int part_translate(struct part_reader *reader, const struct schema *schema, struct part **out,
                   struct error *err) {
    bool is_same = part_reader_fits(reader), is_in_order = true;
    for (size_t i = 0; i < schema->stored.count; i++) {
        is_same &= schema->stored_columns[i]->id == reader->schema->stored_columns[i]->id;
        is_in_order &=
            text_equal(schema->stored.items[i].name, reader->schema->stored.items[i].name);
    }
    if (is_same && is_in_order) return part_clone(reader->part, out, err);
    AUTO(part_writer) *writer =
        part_writer_create(reader->part->store, schema, &reader->footer->partition);
    for (size_t block = 0; block < reader->footer->block_count; block++)
        TRY(is_in_order ? part_writer_copy(writer, reader, block, err)
                        : add_reordered(writer, (struct reordering){reader, schema, block}, err));
    return part_writer_finish(writer, out, err);
}
