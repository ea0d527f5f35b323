// RESTORE. It checks the rights and every byte before it changes anything; then it creates the
// tables, copies all their parts in, and only then attaches those.
#include <fcntl.h>

#include "compute/formats/native.h"
#include "server/backup/operation.h"
#include "server/backup/selection.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/distributed/incoming.h"
#include "server/statements/claim.h"
#include "sql/parser.h"
#include "storage/part/clone.h"
#include "storage/table/import.h"
#include "storage/table/moves.h"

enum {
    READ_BYTES = 1 << 20,
    PARTS_PER_ENTRY = 2000, // the most that a replicated table attaches at once
};

struct target {
    const struct chosen_table *chosen;
    struct statement *definition;
    struct schema *schema;            // as the backup has it
    VECTOR(struct backup_file) files; // those that are chosen
    struct engine_table *table;       // once it is there
    struct part_list parts;
    uint64_t version; // of the table's schema, for which `parts` are made
};

struct restorer {
    const struct backup_order *order;
    struct query *query;
    struct manifest *manifest;
    struct selection selection;
    VECTOR(struct target) targets;
};

static void restorer_cleanup(struct restorer *self) {
    EACH (target, &self->targets) {
        part_list_cleanup(&target->parts);
        schema_cleanup(&target->schema);
    }
}

// A backup must not show anybody rows that its table would not.
static int authorize(struct query *query, const struct target *target, struct error *err) {
    struct table_name from = target->chosen->from, to = target->chosen->to;
    bool as_view = keeps_select(&target->definition->create_table);
    if (!query_holds(query, PRIVILEGE_SELECT, from, NULL))
        TRY(query_authorize(query, PRIVILEGE_BACKUP, from, err));
    TRY(query_refuse_row_filter(query, from, "a restored copy", err));
    if (!databases_find(query, to))
        TRY(query_authorize(query,
                            as_view ? PRIVILEGE_CREATE_VIEW
                            : target->definition->create_table.dictionary
                                ? PRIVILEGE_CREATE_DICTIONARY
                                : PRIVILEGE_CREATE_TABLE,
                            to, err));
    return target->files.count ? query_authorize(query, PRIVILEGE_INSERT, to, err) : 0;
}

static int plan_target(struct restorer *self, struct target *target, struct error *err) {
    struct query *query = self->query;
    const struct backup_table *table = &self->manifest->tables.items[target->chosen->index];
    struct name_list partitions = {0};
    TRY(check_changeable(target->chosen->to, err));
    TRY(selection_rename(query, &self->selection, target->chosen, table->definition,
                         &target->definition, err));
    TRY(schema_create(&target->definition->create_table, &target->schema, err));
    TRY(selection_partitions(query, target->chosen, target->schema, &partitions, err));
    EACH (file, &table->files)
        if (!self->order->options.structure_only &&
            partition_is_chosen(&partitions, file->partition))
            ARENA_PUSH(&query->arena, &target->files, *file);
    return authorize(query, target, err);
}

static int plan(struct restorer *self, struct error *err) {
    struct query *query = self->query;
    const struct backup_order *order = self->order;
    struct table_names names = {0};
    struct name_list databases = {0};
    TRY(manifest_load(query, order->place, &self->manifest, err));
    if (!order->options.structure_only)
        TRY(manifest_open_bases(query, self->manifest, order->base.name ? &order->base : NULL,
                                err));
    EACH (each, &self->manifest->databases) ARENA_PUSH(&query->arena, &databases, each->name);
    EACH (table, &self->manifest->tables) {
        ARENA_PUSH(&query->arena, &names, table->name);
        EACH (file, &table->files) {
            order->progress->files++;
            order->progress->bytes += file->size;
            order->progress->stored_files += !file->is_in_base;
            order->progress->stored_bytes += file->is_in_base ? 0 : file->size;
        }
    }
    TRY(selection_make(query, order->statement, &databases, &names, ERR_BACKUP_ENTRY_NOT_FOUND,
                       &self->selection, err));
    EACH (chosen, &self->selection.tables) ARENA_PUSH(&query->arena, &self->targets, {chosen});
    EACH (target, &self->targets) TRY(plan_target(self, target, err));
    return 0;
}

static int open_file(const struct restorer *self, const struct backup_file *file,
                     struct part_bytes *out, struct error *err) {
    out->fd = -1;
    TRY(query_check(self->query, err));
    TRY(manifest_locate(self->manifest, file, &out->path, err));
    return file_open(out->path, O_RDONLY, &out->fd, err);
}

static int verify(const struct restorer *self, const struct target *target,
                  const struct backup_file *file, struct error *err) {
    AUTO(part_bytes) bytes = {0};
    AUTO(hasher) *hasher = hasher_create();
    AUTO_DATA char *piece = NULL;
    TRY(open_file(self, file, &bytes, err));
    TRY(data_resize(&piece, MIN(file->size, (uint64_t)READ_BYTES), err));
    for (uint64_t offset = 0; offset < file->size; offset += READ_BYTES) {
        size_t size = MIN(file->size - offset, (uint64_t)READ_BYTES);
        TRY(query_check(self->query, err));
        TRY(part_bytes_read(&bytes, offset, piece, size, err));
        hasher_add(hasher, piece, size);
    }
    if (hash128_equal(hasher_result(hasher), file->digest)) return 0;
    return FAIL_HINT(err, ERR_BACKUP_DAMAGED, "Nothing has been restored.",
                     "Backup %s is damaged: %s, of table %s.%s, does not match its checksum",
                     self->manifest->place.name, bytes.path, target->chosen->from.database,
                     target->chosen->from.table);
}

static int create_database(struct query *query, const char *name, const char *definition,
                           struct error *err) {
    struct statement create = {STATEMENT_CREATE_DATABASE, .if_exists = true, .name = name};
    struct statement *stored = NULL;
    if (database_exists(name)) return 0;
    if (*definition) TRY(parse_statement(slice_of(definition), &query->arena, &stored, err));
    if (stored) create.database_engine = stored->database_engine;
    if (stored) create.database_comment = stored->database_comment;
    return run_inner_statement(query_create_part(query), &create, err);
}

// Servers that restore one backup must agree on {uuid}, or their tables would not be replicas.
static const char *shared_uuid(const struct restorer *self, struct table_name name) {
    struct arena *arena = &self->query->arena;
    const char *seed = arena_printf(arena, "%s %s.%s", uuid_format(self->manifest->id).text,
                                    name.database, name.table);
    struct hash128 hash = hash128_bytes(seed, strlen(seed));
    struct uuid uuid = {hash.high, hash.low};
    return databases_have_uuid(uuid) ? NULL : arena_strdup(arena, uuid_format(uuid).text);
}

// The new table has no past, so its columns are numbered anew.
static int create_table(struct restorer *self, const struct target *target, struct error *err) {
    struct query *part = query_create_part(self->query);
    struct statement statement = *target->definition;
    struct create_table *create = &statement.create_table;
    create->version = create->last_column_id = 0;
    EACH (column, &create->columns) column->id = column->added_s = 0;
    if (create->engine.name && text_starts_with(create->engine.name, "Replicated"))
        create->uuid = shared_uuid(self, create->name);
    // A refresh would replace the rows that are about to be restored.
    if (create->materialized) create->materialized->empty = create->materialized->refresh != NULL;
    TRY(query_use(part, create->name.database, err));
    return run_inner_statement(part, &statement, err);
}

static int check_definition(const struct restorer *self, const struct target *target,
                            struct error *err) {
    const struct engine_table *table = target->table;
    const char *engine = target->definition->create_table.engine.name;
    TRY(import_check_schemas(target->schema, engine_table_schema(table), err));
    bool has_parts = target->files.count && *target->files.items->partition;
    if (target->files.count && (has_parts ? !table->engine->changer : !is_copied_by_rows(table)))
        return FAIL(err, ERR_INCOMPATIBLE_COLUMNS, "Engine %s cannot take the rows of %s",
                    table->engine->name, engine);
    if (self->order->options.allow_different_table_def || !engine ||
        text_equal(engine, table->engine->name))
        return 0;
    return FAIL_HINT(err, ERR_INCOMPATIBLE_COLUMNS, "Add SETTINGS allow_different_table_def = 1.",
                     "Its engine is %s, and that of the backup %s", table->engine->name, engine);
}

static int check_empty(const struct restorer *self, const struct target *target,
                       struct error *err) {
    struct engine_table *table = target->table;
    const struct table_changer *changer = table->engine->changer;
    uint64_t rows = 0, bytes = 0;
    if (!target->files.count || self->order->options.allow_non_empty_tables) return 0;
    if (changer)
        TRY(changer->observe(table, self->query, true, &(struct table_moment){0}, &(bool){false},
                             err));
    if (table->parts)
        rows = table_totals(table->parts).rows;
    else
        table->engine->measure(table, &rows, &bytes);
    if (!rows) return 0;
    return FAIL_HINT(err, ERR_CANNOT_RESTORE_TABLE,
                     "To add to them, set allow_non_empty_tables = 1. A further replica needs only "
                     "structure_only = 1.",
                     "It already has rows");
}

static int blame(const struct target *target, int code, struct error *err) {
    if (code)
        error_prefix(err, "Cannot restore %s.%s: ", target->chosen->to.database,
                     target->chosen->to.table);
    return code;
}

static int adopt_table(struct restorer *self, struct target *target, struct error *err) {
    TRY(databases_get_opened(self->query, target->chosen->to, &target->table, err));
    if (check_definition(self, target, err)) return err->code = ERR_CANNOT_RESTORE_TABLE;
    return check_empty(self, target, err);
}

// Makes the tables, or the views, that are not there yet. One that needs another that is still to
// come leaves its error in `*blocked`.
static int create_some(struct restorer *self, bool views, size_t *made, struct error *blocked,
                       struct error *err) {
    EACH (target, &self->targets) {
        if (target->table || keeps_select(&target->definition->create_table) != views) continue;
        int code = blame(target, create_table(self, target, err), err);
        if (code == ERR_UNKNOWN_TABLE || code == ERR_BAD_ARGUMENTS) { // the latter for a dictionary
            *blocked = *err;
            continue;
        }
        TRY(code);
        TRY(blame(target, adopt_table(self, target, err), err));
        ++*made;
    }
    return 0;
}

static int create_tables(struct restorer *self, struct error *err) {
    for (;;) {
        struct error blocked = {0};
        size_t made = 0;
        TRY(create_some(self, false, &made, &blocked, err));
        TRY(create_some(self, true, &made, &blocked, err));
        if (!blocked.code) return 0;
        if (!made) return *err = blocked, blocked.code;
    }
}

static void count_read(const struct restorer *self, const struct backup_file *file) {
    self->order->progress->files_read++;
    self->order->progress->bytes_read += file->size;
}

static int load_parts(const struct restorer *self, struct target *target, struct error *err) {
    struct table *table = target->table->parts;
    const struct schema *schema = table_schema(table);
    target->version = schema->version;
    TRY(import_check_schemas(target->schema, schema, err));
    EACH (file, &target->files) {
        AUTO(part_bytes) bytes = {0};
        AUTO(part) *copy = NULL;
        AUTO(part_reader) reader = {0};
        struct part *fitted = NULL;
        TRY(open_file(self, file, &bytes, err));
        TRY(part_copy_in(table_place(table, NULL, file->size), &bytes, file->size, &file->digest,
                         &copy, err));
        TRY(part_reader_open(&reader, copy, target->schema, err));
        TRY(part_translate(&reader, schema, &fitted, err));
        VECTOR_PUSH(&target->parts, fitted);
        count_read(self, file);
    }
    return 0;
}

static int attach_parts(struct query *query, struct target *target, struct error *err) {
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &target->chosen->to, 1, err));
    size_t most = table_is_replicated(target->table->parts) ? PARTS_PER_ENTRY : target->parts.count;
    for (size_t first = 0; first < target->parts.count; first += most) {
        struct part_list some = {target->parts.items + first,
                                 MIN(most, target->parts.count - first)};
        struct part_exchange exchange = {.coming = &some, .version = target->version};
        TRY(target->table->engine->changer->exchange(target->table, query, &exchange, err));
        EACH (part, &some) query_count_written(query, (*part)->rows, (*part)->uncompressed_bytes);
    }
    return 0;
}

static int insert_blocks(struct input *input, const struct header *columns, struct sink *sink,
                         struct error *err) {
    for (;;) {
        AUTO(named_block) stored = {0};
        AUTO(parsed_block) rows = {0};
        TRY(input_want(input, 1, err));
        if (!input_available(input)) return sink->finish ? sink->finish(sink, err) : 0;
        TRY(native_read_block(input, 0, &stored.arena, &stored.header, &stored.block, err));
        TRY(incoming_convert(&stored.header, stored.block, columns, &rows, err));
        TRY(sink->write(sink, rows.block, err));
    }
}

// They go straight into the table: its views have their own rows in the backup.
static int insert_rows(const struct restorer *self, const struct target *target,
                       const struct backup_file *file, struct error *err) {
    struct relation *relation = &target->table->relation;
    struct sink *sink = NULL;
    AUTO(part_bytes) bytes = {0};
    TRY(open_file(self, file, &bytes, err));
    TRY(relation->methods->write(relation, self->query, &sink, err));
    struct fd_input stream = fd_input_of(bytes.fd);
    int code = insert_blocks(&stream.input, &relation->schema->stored, sink, err);
    input_cleanup(&stream.input);
    count_read(self, file);
    return code;
}

static int fill_tables(struct restorer *self, struct error *err) {
    EACH (target, &self->targets)
        if (target->table->engine->changer) TRY(blame(target, load_parts(self, target, err), err));
    EACH (target, &self->targets) {
        if (target->parts.count)
            TRY(blame(target, attach_parts(self->query, target, err), err));
        else
            EACH (file, &target->files)
                TRY(blame(target, insert_rows(self, target, file, err), err));
    }
    return 0;
}

int backup_restore(const struct backup_order *order, struct error *err) {
    AUTO(restorer) self = {order, order->query};
    TRY(plan(&self, err));
    EACH (target, &self.targets)
        if (databases_find(self.query, target->chosen->to))
            TRY(blame(target, adopt_table(&self, target, err), err));
    EACH (target, &self.targets)
        EACH (file, &target->files) TRY(verify(&self, target, file, err));
    EACH (database, &self.selection.databases)
        TRY(create_database(self.query, database->to,
                            self.manifest->databases.items[database->index].definition, err));
    EACH (target, &self.targets)
        TRY(create_database(self.query, target->chosen->to.database, "", err));
    TRY(create_tables(&self, err));
    return fill_tables(&self, err);
}
