// BACKUP: copies its sources into the folder. The manifest comes last, so a backup that has one is
// whole.
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "compute/formats/native.h"
#include "server/backup/sources.h"
#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "sql/print.h"

enum { COPY_BYTES = 1 << 20 };

struct writer {
    const struct backup_order *order;
    struct query *query;
    struct backup_sources sources;
    struct manifest manifest;
    struct map stored; // by digest
};

static void writer_cleanup(struct writer *writer) {
    backup_sources_cleanup(&writer->sources);
    map_cleanup(&writer->stored);
}

// A file on its way into the backup, under a passing name until its digest is known.
struct draft {
    struct writer *writer;
    const struct header *header; // if it is written from blocks
    char *path;
    int fd;
    struct hasher *hasher;
    uint64_t size;
};

static void draft_cleanup(struct draft *draft) {
    fd_cleanup(&draft->fd);
    hasher_destroy(draft->hasher);
    mem_free(draft->path);
}

static struct draft draft_of(struct writer *writer) {
    AUTO_FREE char *contents = backup_contents_path(writer->manifest.place);
    return (struct draft){writer, NULL, mem_printf("%s/draft", contents), -1, hasher_create()};
}

static int draft_write(struct draft *draft, struct slice bytes, struct error *err) {
    TRY(query_check(draft->writer->query, err));
    if (draft->fd < 0) TRY(file_open(draft->path, O_WRONLY | O_CREAT | O_TRUNC, &draft->fd, err));
    hasher_add(draft->hasher, bytes.data, bytes.size);
    draft->size += bytes.size;
    return file_write(draft->fd, draft->path, bytes, err);
}

static int draft_keep(struct draft *draft, struct hash128 digest, struct error *err) {
    struct writer *writer = draft->writer;
    AUTO_FREE char *path = backup_file_path(writer->manifest.place, digest);
    TRY(file_sync(draft->fd, draft->path, err));
    if (rename(draft->path, path))
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot rename %s", draft->path);
    map_put(&writer->stored, SLICE(&digest, sizeof digest), writer);
    writer->order->progress->stored_files++;
    writer->order->progress->stored_bytes += draft->size;
    return 0;
}

// Adds the file to the table's list, and says whether its bytes have yet to be stored.
static bool list_file(struct writer *writer, struct backup_table *table, struct backup_file file) {
    AUTO_FREE char *path = NULL;
    struct error absent;
    bool is_stored = map_get(&writer->stored, SLICE(&file.digest, sizeof file.digest));
    file.is_in_base = !is_stored && writer->manifest.base &&
                      !manifest_locate(writer->manifest.base, &file, &path, &absent);
    ARENA_PUSH(&writer->query->arena, &table->files, file);
    writer->order->progress->files++;
    writer->order->progress->bytes += file.size;
    return !is_stored && !file.is_in_base;
}

static int copy_part(struct writer *writer, struct table *table, struct part *part,
                     struct error *err) {
    AUTO(draft) draft = draft_of(writer);
    AUTO(part_bytes) bytes = {0};
    AUTO_DATA char *piece = NULL;
    TRY(part_open(part, &bytes, err));
    TRY(data_resize(&piece, MIN(part->size, (uint64_t)COPY_BYTES), err));
    while (draft.size < part->size) {
        size_t size = MIN(part->size - draft.size, (uint64_t)COPY_BYTES);
        TRY(part_bytes_read(&bytes, draft.size, piece, size, err));
        TRY(draft_write(&draft, SLICE(piece, size), err));
    }
    if (hash128_equal(hasher_result(draft.hasher), part->digest))
        return draft_keep(&draft, part->digest, err);
    struct table_label label = table_label(table);
    return FAIL_HINT(err, ERR_CHECKSUM_DOESNT_MATCH, "Run CHECK TABLE.",
                     "Part %s of %s.%s is damaged", part_label(part).text, label.database,
                     label.table);
}

static int write_block(void *context, struct block **block, struct error *err) {
    struct draft *draft = context;
    AUTO(buffer) bytes = {0};
    TRY(native_write_block(draft->header, *block, 0, &bytes, err));
    return draft_write(draft, buffer_slice(&bytes), err);
}

static int copy_rows(struct writer *writer, const struct backup_source *source,
                     struct backup_table *table, struct error *err) {
    AUTO(draft) draft = draft_of(writer);
    draft.header = &source->table->relation.schema->stored;
    TRY(stream_drain(writer->query, source->rows, write_block, &draft, err));
    if (!draft.size) return 0;
    struct hash128 digest = hasher_result(draft.hasher);
    return list_file(writer, table, (struct backup_file){digest, draft.size, ""})
               ? draft_keep(&draft, digest, err)
               : folder_remove(draft.path, err);
}

static int copy_table(struct writer *writer, struct backup_source *source, struct error *err) {
    struct query *query = writer->query;
    struct statement *renamed = NULL;
    struct name_list partitions = {0};
    AUTO(buffer) text = {0};
    TRY(selection_rename(query, &writer->sources.selection, source->chosen, source->definition,
                         &renamed, err));
    databases_print_definition(&renamed->create_table, &text);
    struct backup_table table = {source->chosen->to,
                                 arena_text(&query->arena, buffer_slice(&text))};
    TRY(selection_partitions(query, source->chosen, engine_table_schema(source->table), &partitions,
                             err));
    EACH (each, &source->parts) {
        struct part *part = *each;
        struct backup_file file = {part->digest, part->size,
                                   arena_strdup(&query->arena, part->partition)};
        if (partition_is_chosen(&partitions, part->partition) && list_file(writer, &table, file))
            TRY(copy_part(writer, source->table->parts, part, err));
    }
    part_list_cleanup(&source->parts); // what has been merged meanwhile can go now
    if (source->rows) TRY(copy_rows(writer, source, &table, err));
    ARENA_PUSH(&query->arena, &writer->manifest.tables, table);
    return 0;
}

static void list_database(struct writer *writer, const char *from, const char *to) {
    struct arena *arena = &writer->query->arena;
    struct statement create = {STATEMENT_CREATE_DATABASE, .name = to};
    AUTO(buffer) text = {0};
    create.database_engine = (struct engine_clause *)database_engine_of(from, arena);
    create.database_comment = database_comment(from, arena);
    if (create.database_engine || create.database_comment) print_statement(&text, &create, 0);
    ARENA_PUSH(arena, &writer->manifest.databases, {to, arena_text(arena, buffer_slice(&text))});
}

// Whether it has only what a backup puts there. It is about to be removed.
static int holds_only_leftovers(struct backup_place place, bool *out, struct error *err) {
    AUTO(arena) arena = {0};
    AUTO_FREE char *contents = backup_contents_path(place);
    struct name_list names = {0}, files = {0};
    TRY(folder_list(place.folder, &arena, &names, err));
    if (file_exists(contents)) TRY(folder_list(contents, &arena, &files, err));
    *out = true;
    EACH (name, &names) *out &= text_equal(*name, "contents") || text_equal(*name, "manifest.tmp");
    EACH (name, &files) *out &= text_equal(*name, "draft") || backup_names_file(*name);
    return 0;
}

// The lock lasts as long as `*fd`, so what a crash has left is told from a backup in progress.
static int claim_folder(struct backup_place place, int *fd, struct error *err) {
    bool is_free = false;
    TRY(folder_create(place.folder, err));
    TRY(file_open(place.folder, O_RDONLY | O_DIRECTORY, fd, err));
    if (flock(*fd, LOCK_EX | LOCK_NB))
        return FAIL(err, ERR_BACKUP_ALREADY_EXISTS, "Backup %s is being written already",
                    place.name);
    TRY(holds_only_leftovers(place, &is_free, err));
    if (is_free) return 0;
    return FAIL_HINT(err, ERR_BACKUP_ALREADY_EXISTS, "Choose another name.",
                     manifest_exists(place) ? "Backup %s already exists"
                                            : "The folder of backup %s has other files",
                     place.name);
}

static int fill_folder(struct writer *writer, const char *contents, struct error *err) {
    TRY(folder_remove(contents, err));
    TRY(folder_create(contents, err));
    TRY(sources_seize(&writer->sources, err));
    EACH (source, &writer->sources.tables) TRY(copy_table(writer, source, err));
    TRY(folder_sync(contents, err));
    return manifest_store(&writer->manifest, err);
}

static int open_base(struct writer *writer, struct error *err) {
    struct manifest *manifest = &writer->manifest;
    if (!writer->order->base.name) return 0;
    TRY(manifest_load(writer->query, writer->order->base, &manifest->base, err));
    manifest->base_name = manifest->base->place.name;
    manifest->base_id = manifest->base->id;
    // The whole chain, as RESTORE will need it.
    return manifest_open_bases(writer->query, manifest, &writer->order->base, err);
}

int backup_write(const struct backup_order *order, struct error *err) {
    AUTO(writer) writer = {order, order->query,
                           .manifest = {uuid_random(), "", .place = order->place}};
    writer.sources.order = order;
    TRY(sources_choose(&writer.sources, err));
    EACH (each, &writer.sources.selection.databases) list_database(&writer, each->from, each->to);
    TRY(open_base(&writer, err));
    AUTO_FD folder = -1;
    TRY(claim_folder(order->place, &folder, err));
    AUTO_FREE char *contents = backup_contents_path(order->place);
    int code = fill_folder(&writer, contents, err);
    struct error left_behind;
    if (code && !manifest_exists(order->place) && !folder_remove(contents, &left_behind))
        remove(order->place.folder);
    return code;
}
