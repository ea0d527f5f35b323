#include "server/backup/sources.h"

#include <stdio.h>

#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "server/context/permissions.h"
#include "server/context/system_table.h"
#include "server/statements/mutation.h"

enum { MAX_ATTEMPTS = 10 };

void backup_sources_cleanup(struct backup_sources *self) {
    EACH (source, &self->tables) part_list_cleanup(&source->parts);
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

int sources_choose(struct backup_sources *self, struct error *err) {
    struct query *query = self->order->query;
    struct arena *arena = &query->arena;
    TRY(authorize_elements(query, self->order->statement, err));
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
    TRY(selection_make(query, self->order->statement, &databases, &names, ERR_UNKNOWN_TABLE,
                       &self->selection, err));
    EACH (chosen, &self->selection.tables) {
        struct backup_source source = {chosen};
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
        ARENA_PUSH(arena, &self->tables, source);
    }
    return 0;
}

// A number that grows with each ALTER and each mutation.
static int count_changes(const struct backup_sources *self, struct engine_table *table,
                         uint64_t *out, struct error *err) {
    AUTO(arena) arena = {0};
    struct mutation_list mutations = {0};
    if (self->order->options.sync_replica)
        TRY(table->engine->changer->list_mutations(table, &arena, &mutations, err));
    *out = 0;
    EACH (mutation, &mutations) *out = MAX(*out, mutation->number + 1);
    *out += table_schema(table->parts)->version;
    return 0;
}

// The parts must have every acknowledged row, and no mutation may be half done.
static int settle(struct backup_sources *self, struct backup_source *source, struct error *err) {
    struct engine_table *table = source->table;
    const struct table_changer *changer = table->engine->changer;
    bool syncs = self->order->options.sync_replica;
    if (!changer || self->order->options.structure_only) return 0;
    if ((syncs && changer->observe(table, self->order->query, true, &(struct table_moment){0},
                                   &(bool){false}, err)) ||
        count_changes(self, table, &source->changes, err) ||
        (syncs && mutation_await(self->order->query, table, UINT64_MAX, AWAIT_ALL, err))) {
        error_prefix(err, "Cannot back up %s.%s: ", source->chosen->from.database,
                     source->chosen->from.table);
        snprintf(err->hint, sizeof err->hint,
                 "To take the parts as they are, add SETTINGS sync_replica = 0.");
        return error_nonzero(err->code);
    }
    return 0;
}

static int seize_rows(struct query *query, struct backup_source *source, struct error *err) {
    struct relation *relation = &source->table->relation;
    const struct header *columns = &relation->schema->stored;
    struct read_request *all = ARENA_NEW(&query->arena, read_request);
    *all = (struct read_request){columns, columns->count};
    return relation->methods->read(relation, query, all, &source->rows, err);
}

// `*is_settled` is cleared if the table has been altered since it settled.
static int seize(struct backup_sources *self, struct backup_source *source, bool *is_settled,
                 struct error *err) {
    struct query *query = self->order->query;
    struct statement *definition = NULL;
    AUTO(buffer) text = {0};
    TRY(engine_table_definition(source->table, &query->arena, &definition, err));
    databases_print_definition(&definition->create_table, &text);
    source->definition = arena_text(&query->arena, buffer_slice(&text));
    if (self->order->options.structure_only) return 0;
    if (is_copied_by_rows(source->table)) return seize_rows(query, source, err);
    if (!source->table->engine->changer) return 0;
    uint64_t changes = 0;
    part_list_cleanup(&source->parts);
    table_active_parts(source->table->parts, &source->parts);
    TRY(count_changes(self, source->table, &changes, err));
    *is_settled &= changes == source->changes &&
                   definition->create_table.version == table_schema(source->table->parts)->version;
    return 0;
}

int sources_seize(struct backup_sources *self, struct error *err) {
    for (size_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        bool is_settled = true;
        EACH (source, &self->tables) TRY(settle(self, source, err));
        EACH (source, &self->tables) TRY(seize(self, source, &is_settled, err));
        if (is_settled) return 0;
    }
    return FAIL_HINT(err, ERR_UNFINISHED, "Try again when the ALTERs pause.",
                     "The tables were altered during each of %d attempts at a snapshot",
                     MAX_ATTEMPTS);
}
