// BACKUP. It first takes hold of every table's parts, which takes no time and stops nothing, and
// only then copies them. The manifest comes last, so a backup that has one is whole.
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>

#include "compute/formats/native.h"
#include "server/backup/operation.h"
#include "server/backup/selection.h"
#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "server/context/permissions.h"
#include "server/context/system_table.h"
#include "server/statements/mutation.h"
#include "sql/print.h"

enum { COPY_BYTES = 1 << 20, MAX_ATTEMPTS = 10 };

struct source {
    const struct chosen_table *chosen;
    struct engine_table *table;
    uint64_t changes; // as `count_changes` gave when it had settled
    const char *definition;
    struct part_list parts;
    struct stream *rows; // of a table that is copied by rows
};

struct writer {
    const struct backup_order *order;
    struct query *query;
    struct selection selection;
    VECTOR(struct source) sources;
    struct manifest manifest;
    struct map stored; // by digest
};

static void writer_cleanup(struct writer *writer) {
    EACH (source, &writer->sources) part_list_cleanup(&source->parts);
    map_cleanup(&writer->stored);
}

static int authorize_elements(struct query *query, const struct backup_statement *statement,
                              struct error *err) {
    EACH (element, &statement->elements) {
        struct table_name on = element->name;
        if (!on.database) on.database = on.table ? query->database : "*";
        if (is_system_database(on.database))
            return FAIL_HINT(err, ERR_NOT_IMPLEMENTED,
                             "SHOW ACCESS prints the users and their grants.",
                             "A backup of the database %s is not implemented", on.database);
        if (!on.table) on.table = "*";
        TRY(query_authorize(query, PRIVILEGE_BACKUP, on, err));
    }
    return 0;
}

static void list_database(struct writer *writer, const char *from, const char *to) {
    struct arena *arena = &writer->query->arena;
    struct statement create = {STATEMENT_CREATE_DATABASE, .name = to};
    AUTO(buffer) text = {0};
    create.database_engine = (struct engine_clause *)database_engine_of(from, arena);
    if (create.database_engine) print_statement(&text, &create, 0);
    ARENA_PUSH(arena, &writer->manifest.databases, {to, arena_text(arena, buffer_slice(&text))});
}

static int choose_sources(struct writer *writer, struct error *err) {
    struct query *query = writer->query;
    struct arena *arena = &query->arena;
    TRY(authorize_elements(query, writer->order->statement, err));
    struct table_list tables = databases_tables(query, NULL);
    struct table_names names = {0};
    struct name_list all = databases_names(arena), databases = {0};
    EACH (name, &all)
        if (!is_system_database(*name)) ARENA_PUSH(arena, &databases, *name);
    EACH (table, &tables) {
        struct table_label label = engine_table_label(*table);
        ARENA_PUSH(arena, &names,
                   {arena_strdup(arena, label.database), arena_strdup(arena, label.table)});
    }
    TRY(selection_make(query, writer->order->statement, &databases, &names, ERR_UNKNOWN_TABLE,
                       &writer->selection, err));
    EACH (chosen, &writer->selection.databases)
        list_database(writer, databases.items[chosen->index], chosen->to);
    EACH (chosen, &writer->selection.tables) {
        struct source source = {chosen};
        if (database_engine_of(chosen->from.database, arena)) {
            if (!chosen->element->name.table) continue; // its database will make it again
            return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Use BACKUP DATABASE.",
                             "Table %s.%s is made by the engine of its database",
                             chosen->from.database, chosen->from.table);
        }
        TRY(query_refuse_row_filter(query, chosen->from, "a backup", err));
        TRY(databases_get_opened(query, chosen->from, &source.table, err));
        if (chosen->element->partitions.count && !source.table->engine->changer)
            return FAIL(err, ERR_BAD_ARGUMENTS, "Engine %s has no partitions",
                        source.table->engine->name);
        ARENA_PUSH(arena, &writer->sources, source);
    }
    return 0;
}

// A number that grows with each ALTER and each mutation.
static int count_changes(const struct writer *writer, struct engine_table *table, uint64_t *out,
                         struct error *err) {
    AUTO(arena) arena = {0};
    struct mutation_list mutations = {0};
    if (writer->order->options.sync_replica)
        TRY(table->engine->changer->list_mutations(table, &arena, &mutations, err));
    *out = 0;
    EACH (mutation, &mutations) *out = MAX(*out, mutation->number + 1);
    *out += table_schema(table->parts)->version;
    return 0;
}

// The parts must have every acknowledged row, and no mutation may be half done.
static int settle(struct writer *writer, struct source *source, struct error *err) {
    struct engine_table *table = source->table;
    const struct table_changer *changer = table->engine->changer;
    bool syncs = writer->order->options.sync_replica;
    if (!changer || writer->order->options.structure_only) return 0;
    if ((syncs && changer->observe(table, writer->query, true, &(struct table_moment){0},
                                   &(bool){false}, err)) ||
        count_changes(writer, table, &source->changes, err) ||
        (syncs && mutation_await(writer->query, table, UINT64_MAX, AWAIT_ALL, err))) {
        error_prefix(err, "Cannot back up %s.%s: ", source->chosen->from.database,
                     source->chosen->from.table);
        snprintf(err->hint, sizeof err->hint,
                 "To take the parts as they are, add SETTINGS sync_replica = 0.");
        return error_nonzero(err->code);
    }
    return 0;
}

static int seize_rows(struct query *query, struct source *source, struct error *err) {
    struct relation *relation = &source->table->relation;
    const struct header *columns = &relation->schema->stored;
    struct read_request *all = ARENA_NEW(&query->arena, read_request);
    *all = (struct read_request){columns, columns->count};
    return relation->methods->read(relation, query, all, &source->rows, err);
}

// `*is_settled` is cleared if the table has been altered since it settled.
static int seize(struct writer *writer, struct source *source, bool *is_settled,
                 struct error *err) {
    struct query *query = writer->query;
    struct statement *definition = NULL;
    AUTO(buffer) text = {0};
    TRY(engine_table_definition(source->table, &query->arena, &definition, err));
    databases_print_definition(&definition->create_table, &text);
    source->definition = arena_text(&query->arena, buffer_slice(&text));
    if (writer->order->options.structure_only) return 0;
    if (is_copied_by_rows(source->table)) return seize_rows(query, source, err);
    if (!source->table->engine->changer) return 0;
    uint64_t changes = 0;
    part_list_cleanup(&source->parts);
    table_active_parts(source->table->parts, &source->parts);
    TRY(count_changes(writer, source->table, &changes, err));
    *is_settled &= changes == source->changes &&
                   definition->create_table.version == table_schema(source->table->parts)->version;
    return 0;
}

static int take_snapshot(struct writer *writer, struct error *err) {
    for (size_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        bool is_settled = true;
        EACH (source, &writer->sources) TRY(settle(writer, source, err));
        EACH (source, &writer->sources) TRY(seize(writer, source, &is_settled, err));
        if (is_settled) return 0;
    }
    return FAIL_HINT(err, ERR_UNFINISHED, "Try again when the ALTERs pause.",
                     "The tables were altered during each of %d attempts at a snapshot",
                     MAX_ATTEMPTS);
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

static int copy_rows(struct writer *writer, const struct source *source, struct backup_table *table,
                     struct error *err) {
    AUTO(draft) draft = draft_of(writer);
    draft.header = &source->table->relation.schema->stored;
    TRY(stream_drain(writer->query, source->rows, write_block, &draft, err));
    if (!draft.size) return 0;
    struct hash128 digest = hasher_result(draft.hasher);
    return list_file(writer, table, (struct backup_file){digest, draft.size, ""})
               ? draft_keep(&draft, digest, err)
               : folder_remove(draft.path, err);
}

static int copy_table(struct writer *writer, struct source *source, struct error *err) {
    struct query *query = writer->query;
    struct statement *renamed = NULL;
    struct name_list partitions = {0};
    AUTO(buffer) text = {0};
    TRY(selection_rename(query, &writer->selection, source->chosen, source->definition, &renamed,
                         err));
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

// The lock lasts as long as `*fd`, so what a crash has left is told from a backup in progress.
static int claim_folder(struct backup_place place, int *fd, struct error *err) {
    AUTO(arena) arena = {0};
    struct name_list names = {0};
    TRY(folder_create(place.folder, err));
    TRY(file_open(place.folder, O_RDONLY | O_DIRECTORY, fd, err));
    if (flock(*fd, LOCK_EX | LOCK_NB))
        return FAIL(err, ERR_BACKUP_ALREADY_EXISTS, "Backup %s is being written already",
                    place.name);
    TRY(folder_list(place.folder, &arena, &names, err));
    EACH (name, &names)
        if (!text_equal(*name, "contents") && !text_equal(*name, "manifest.tmp"))
            return FAIL_HINT(err, ERR_BACKUP_ALREADY_EXISTS, "Choose another name.",
                             manifest_exists(place) ? "Backup %s already exists"
                                                    : "The folder of backup %s has other files",
                             place.name);
    return 0;
}

static int fill_folder(struct writer *writer, const char *contents, struct error *err) {
    TRY(folder_remove(contents, err));
    TRY(folder_create(contents, err));
    TRY(take_snapshot(writer, err));
    EACH (source, &writer->sources) TRY(copy_table(writer, source, err));
    TRY(folder_sync(contents, err));
    return manifest_store(&writer->manifest, err);
}

static int open_base(struct writer *writer, struct error *err) {
    struct manifest *manifest = &writer->manifest;
    if (!writer->order->base.name) return 0;
    TRY(manifest_load(writer->query, writer->order->base, &manifest->base, err));
    manifest->base_name = manifest->base->place.name;
    manifest->base_id = manifest->base->id;
    return manifest_open_bases(writer->query, manifest, &writer->order->base,
                               err); // as RESTORE will
}

int backup_write(const struct backup_order *order, struct error *err) {
    AUTO(writer) writer = {order, order->query,
                           .manifest = {uuid_random(), "", .place = order->place}};
    TRY(choose_sources(&writer, err));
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
