// DETACH TABLE and ATTACH TABLE.
#include "server/statements/attach.h"

#include "base/log.h"
#include "server/context/statement.h"
#include "server/ingest/defaults.h"
#include "server/statements/claim.h"
#include "storage/schema/history.h"

static int record(struct query *query, struct uuid uuid, const struct create_table *create,
                  enum table_standing standing, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    databases_record_table(uuid, create, standing, &batch);
    return commit_statement(query, &batch, err);
}

// Lists the columns that both store, as they were and under their new names.
static void pair_columns(struct arena *arena, const struct schema *before,
                         const struct schema *after, struct header *old, struct header *renamed) {
    for (size_t i = 0; i < after->stored.count; i++)
        for (size_t j = 0; j < before->stored.count; j++) {
            if (after->stored_columns[i]->id != before->stored_columns[j]->id) continue;
            ARENA_PUSH(arena, old, before->stored.items[j]);
            ARENA_PUSH(arena, renamed, {after->stored.items[i].name, before->stored.items[j].type});
        }
}

// Without `converts` the columns are the same, and no limit stops it: it undoes a failed ALTER.
static int copy_rows(struct query *query, struct relation *from, struct relation *to, bool converts,
                     struct error *err) {
    struct query *part = query_create_part(query);
    struct schema unchecked = *to->schema;
    struct header *old = ARENA_NEW(&part->arena, header), renamed = {0};
    const struct completion *completion = NULL;
    struct stream *rows = NULL;
    struct sink *sink = NULL;
    unchecked.checks.count = 0;
    part->settings.max_rows_to_read = part->settings.max_bytes_to_read = 0;
    pair_columns(&part->arena, from->schema, to->schema, old, &renamed);
    if (converts) TRY(completion_create(part, &unchecked, &renamed, &completion, err));
    TRY(from->methods->read(from, part, &(struct read_request){old}, &rows, err));
    TRY(to->methods->write(to, part, &sink, err));
    TRY(stream_start(rows, err));
    for (;;) {
        AUTO(chunk) chunk = {0};
        AUTO(block) *completed = NULL;
        TRY(rows->next(rows, 0, &chunk, err));
        if (!chunk.block) return 0;
        if (converts) TRY(query_check(part, err));
        if (converts)
            TRY(completion_apply(completion, &(struct parsed_block){chunk.block}, &completed, err));
        TRY(sink->write(sink, converts ? completed : chunk.block, err));
    }
}

// Opens and records it, and publishes it in place of `old`, which may be NULL.
static int open_in_place(struct query *query, struct table_spec spec, struct engine_table *old,
                         bool records, struct error *err) {
    AUTO(engine_table) *table = NULL;
    TRY(engine_table_open(&spec, &table, err));
    bool copies = old && table->engine->is_altered_by_copy;
    if ((copies && copy_rows(query, &old->relation, &table->relation, records, err)) ||
        (records && record(query, spec.uuid, spec.create, TABLE_FINISHED, err))) {
        engine_table_close(table);
        return error_nonzero(err->code);
    }
    databases_publish_tables((struct table_change[]){{table, spec.create}, {old, NULL}},
                             old ? 2 : 1);
    return 0;
}

int table_attach(struct query *query, const struct detached_table *detached, struct error *err) {
    struct statement *definition = NULL;
    TRY(history_parse(slice_of(detached->definition), &query->arena, &definition, err));
    struct table_spec spec = {query->server, &definition->create_table, .uuid = detached->uuid};
    TRY(open_in_place(query, spec, NULL, true, err));
    detached_tables_remove(detached->uuid);
    return 0;
}

int table_reopen(struct query *query, struct engine_table *table, const struct create_table *create,
                 struct error *err) {
    struct statement *before = NULL;
    TRY(engine_table_definition(table, &query->arena, &before, err));
    engine_table_close(table);
    struct table_spec spec = {query->server, create, .uuid = table->uuid, .creator = query};
    int code = open_in_place(query, spec, table, true, err);
    spec = (struct table_spec){query->server, &before->create_table, .uuid = table->uuid};
    struct error second;
    if (code && open_in_place(query, spec, table, false, &second))
        log_error("Table %s stays closed: %s", create->name.table, second.message);
    return code;
}

static int run_detach(struct query *query, const struct statement *statement, struct error *err) {
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &statement->table, 1, err));
    if (statement->if_exists && !databases_find(query, statement->table)) return 0;
    struct engine_table *table = NULL;
    struct statement *definition = NULL;
    TRY(databases_get(query, statement->table, &table, err));
    TRY(engine_table_definition(table, &query->arena, &definition, err));
    const struct create_table *create = &definition->create_table;
    TRY(record(query, table->uuid, create, statement->permanently ? TABLE_DETACHED : TABLE_FINISHED,
               err));
    detached_tables_add(table->uuid, create, statement->permanently);
    databases_publish_tables(&(struct table_change){.table = table}, 1);
    engine_table_close(table);
    return 0;
}

static int run_attach(struct query *query, const struct statement *statement, struct error *err) {
    struct table_name name = statement->table;
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, query, &name, 1, err));
    struct detached_table_list found = detached_tables_find(name, &query->arena);
    if (found.count) return table_attach(query, found.items, err);
    if (!databases_find(query, name))
        return FAIL_HINT(err, ERR_CANNOT_GET_CREATE_TABLE_QUERY, "See system.detached_tables.",
                         "There is no detached table %s.%s", name.database, name.table);
    if (statement->if_exists) return 0;
    return FAIL(err, ERR_TABLE_ALREADY_EXISTS, "Table %s.%s already exists", name.database,
                name.table);
}

REGISTER(statement_handler, detach_table) = {.kind = STATEMENT_DETACH_TABLE, .run = run_detach};
REGISTER(statement_handler, attach_table) = {.kind = STATEMENT_ATTACH_TABLE, .run = run_attach};
