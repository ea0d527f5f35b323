#include "server/ingest/insert.h"

#include "base/pool.h"
#include "compute/column/cast.h"
#include "server/context/statement.h"
#include "server/engines/materialized.h"
#include "server/executor/select.h"
#include "server/ingest/async.h"
#include "server/ingest/by_name.h"
#include "server/ingest/defaults.h"
#include "server/ingest/outlet.h"
#include "server/ingest/squash.h"
#include "sql/print.h"

struct ingest {
    struct query *query;
    struct table_name name; // absent if it feeds no view
    const struct header *given;
    const struct fitting *fitting; // in place of `completion`, for a view's SELECT
    const struct completion *completion;
    struct squasher squasher;
    struct outlet outlet;
    bool input_ended;
    atomic_bool abandoned; // a write has failed, so reading ahead is in vain
};

static void ingest_cleanup(struct ingest *ingest) { squasher_cleanup(&ingest->squasher); }

static int find_named_column(const struct query *query, const struct schema *schema,
                             const char *name, const struct schema_column **out,
                             struct error *err) {
    const struct schema_column *column = *out = schema_find(schema, name);
    if (!column)
        return FAIL_HINT(err, ERR_NO_SUCH_COLUMN_IN_TABLE, "DESCRIBE lists its columns.",
                         "The table has no column %s", name);
    if (column->default_kind == DEFAULT_ALIAS)
        return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE,
                    "Cannot insert into %s, which is an ALIAS and is not stored", name);
    // Another server's Distributed table has computed them already.
    if (column->default_kind == DEFAULT_MATERIALIZED && query->is_initial &&
        !query->settings.insert_allow_materialized_columns)
        return FAIL_HINT(err, ERR_ILLEGAL_COLUMN, "Leave it out, and the table computes it.",
                         "Cannot insert into %s, which is MATERIALIZED", name);
    return 0;
}

static int list_columns(struct query *query, const struct schema *schema,
                        const struct ast_list *names, struct header *out, struct error *err) {
    struct arena *arena = &query->arena;
    bool *named = ARENA_ARRAY(arena, bool, schema->insertable.count);
    for (struct ast *const *node = names->items; node < names->items + names->count; node++) {
        const char *name = (*node)->table
                               ? arena_printf(arena, "%s.%s", (*node)->table, (*node)->name)
                               : (*node)->name;
        const struct schema_column *column = NULL;
        TRY(find_named_column(query, schema, name, &column, err));
        if (named[column->position])
            return FAIL(err, ERR_DUPLICATE_COLUMN, "The INSERT names column %s twice", name);
        named[column->position] = true;
        ARENA_PUSH(arena, out, schema->insertable.items[column->position]);
    }
    for (size_t i = 0; !names->count && i < schema->stored.count; i++)
        if (schema->stored_columns[i]->default_kind != DEFAULT_MATERIALIZED)
            ARENA_PUSH(arena, out, schema->stored.items[i]);
    return 0;
}

static int begin(struct ingest *ingest, struct relation *target, const struct ast_list *names,
                 struct error *err) {
    struct query *query = ingest->query;
    TRY(outlet_open(&ingest->outlet, query, ingest->name, target, err));
    struct header *given = ARENA_NEW(&query->arena, header);
    TRY(list_columns(query, target->schema, names, given, err));
    ingest->given = given;
    TRY(completion_create(query, target->schema, given, &ingest->completion, err));
    ingest->squasher = (struct squasher){.header = &target->schema->stored,
                                         .min_rows = query->settings.min_insert_block_size_rows,
                                         .min_bytes = query->settings.min_insert_block_size_bytes};
    return 0;
}

static int accept_rows(struct ingest *ingest, const struct parsed_block *rows, struct error *err) {
    if (!rows->block->rows) return 0;
    struct block *block = NULL;
    TRY(ingest->fitting ? fitting_apply(ingest->fitting, rows->block, &block, err)
                        : completion_apply(ingest->completion, rows, &block, err));
    squasher_add(&ingest->squasher, block);
    return 0;
}

static int take_block(struct ingest *ingest, struct block **out, struct error *err) {
    return squasher_take(&ingest->squasher, query_threads(ingest->query), out, err);
}

static int write_gathered(struct ingest *ingest, struct error *err) {
    AUTO(block) *block = NULL;
    TRY(take_block(ingest, &block, err));
    return block ? outlet_write(&ingest->outlet, block, err) : 0;
}

static int finish(struct ingest *ingest, struct error *err) {
    TRY(write_gathered(ingest, err));
    return outlet_finish(&ingest->outlet, err);
}

static int consume_selected(void *context, struct block **block, struct error *err) {
    struct ingest *ingest = context;
    TRY(accept_rows(ingest, &(struct parsed_block){.block = *block}, err));
    return squasher_is_full(&ingest->squasher) ? write_gathered(ingest, err) : 0;
}

static int ingest_stream(struct ingest *ingest, struct stream *stream, struct error *err) {
    const struct header *given = ingest->given, *selected = stream->header;
    if (selected->count != given->count)
        return FAIL_HINT(err, ERR_NUMBER_OF_COLUMNS_DOESNT_MATCH,
                         "They are matched by position; name some with INSERT INTO t (a, b).",
                         "The SELECT gives %zu columns, but the INSERT needs %zu", selected->count,
                         given->count);
    for (size_t i = 0; i < given->count; i++) {
        int code = cast_check(selected->items[i].type, given->items[i].type, err);
        if (code) error_prefix(err, "In column %s: ", given->items[i].name);
        TRY(code);
    }
    TRY(stream_drain(ingest->query, stream, consume_selected, ingest, err));
    return finish(ingest, err);
}

int insert_stream(struct query *query, struct relation *target, struct stream *stream,
                  struct error *err) {
    AUTO(ingest) ingest = {.query = query};
    TRY(begin(&ingest, target, &(struct ast_list){0}, err));
    return ingest_stream(&ingest, stream, err);
}

int insert_by_name(struct query *query, struct table_name name, struct relation *target,
                   struct stream *stream, struct error *err) {
    AUTO(ingest) ingest = {query, name};
    TRY(begin(&ingest, target, &(struct ast_list){0}, err));
    TRY(fitting_create(query, stream->header, target->schema, false, &ingest.fitting, err));
    TRY(stream_drain(query, stream, consume_selected, &ingest, err));
    return finish(&ingest, err);
}

// Reads until there is a whole block to write, or the data ends.
static int gather(struct ingest *ingest, struct error *err) {
    while (!squasher_is_full(&ingest->squasher) && !ingest->input_ended && !ingest->abandoned) {
        AUTO(parsed_block) rows = {0};
        TRY(query_read_data(ingest->query, &rows, err));
        ingest->input_ended = !rows.block;
        if (rows.block) TRY(accept_rows(ingest, &rows, err));
    }
    return 0;
}

struct read_ahead {
    struct ingest *ingest;
    int code;
    struct error err;
};

static void run_read_ahead(void *argument) {
    struct read_ahead *ahead = argument;
    TRACK(ahead->ingest->query->tracker);
    ahead->code = gather(ahead->ingest, &ahead->err);
}

// The reader waits on the network, so it has a thread of its own and none of the compute pool's.
static int write_while_reading(struct ingest *ingest, struct error *err) {
    AUTO(block) *block = NULL;
    TRY(take_block(ingest, &block, err));
    struct read_ahead ahead = {.ingest = ingest};
    pthread_t reader = thread_start("read-ahead", run_read_ahead, &ahead);
    int code = outlet_write(&ingest->outlet, block, err);
    ingest->abandoned = code != 0;
    block_destroy(MOVE(block));
    pthread_join(reader, NULL);
    if (!code && ahead.code) *err = ahead.err;
    return code ? code : ahead.code;
}

static bool joins_others(const struct ingest *ingest, const struct relation *target) {
    return ingest->input_ended && ingest->squasher.rows && ingest->name.table &&
           ingest->squasher.bytes < ingest->query->settings.async_insert_max_data_size &&
           async_insert_applies(ingest->query, target);
}

static int ingest_data(struct ingest *ingest, struct relation *target, const char *format,
                       struct error *err) {
    TRY(query_open_data(ingest->query, ingest->given, format, err));
    TRY(gather(ingest, err));
    if (joins_others(ingest, target)) {
        AUTO(block) *block = NULL;
        TRY(take_block(ingest, &block, err));
        return async_insert(ingest->query, ingest->name, target, block, err);
    }
    while (!ingest->input_ended) TRY(write_while_reading(ingest, err));
    return finish(ingest, err);
}

static int open_select(struct query *query, const struct insert *insert, struct relation *target,
                       const struct header *columns, struct stream **out, bool *is_stored,
                       struct error *err) {
    struct shard_layout layout = {0};
    if (query->settings.parallel_distributed_insert_select == 2 && target->methods->describe_shards)
        TRY(target->methods->describe_shards(target, query, &layout, err));
    // Without internal replication, a shard's other replicas would miss the rows.
    for (size_t i = 0; layout.table.table && i < layout.cluster->shards.count; i++)
        if (!layout.cluster->shards.items[i].internal_replication &&
            layout.cluster->shards.items[i].replicas.count > 1)
            layout.table.table = NULL;
    if (!layout.table.table) return run_subquery(query, insert->select, out, err);
    AUTO(buffer) sql = {0};
    buffer_puts(&sql, "INSERT INTO ");
    print_table_name(&sql, layout.table);
    for (size_t i = 0; i < columns->count; i++) {
        buffer_puts(&sql, i ? ", " : " (");
        print_identifier(&sql, columns->items[i].name);
    }
    buffer_puts(&sql, ") ");
    return select_open_for_insert(query, insert->select, layout.cluster, buffer_text(&sql), out,
                                  is_stored, err);
}

// An insert into a view with TO gives the view's columns to its target.
static int open_named(struct ingest *ingest, struct ast_list *columns, struct relation **out,
                      struct error *err) {
    struct arena *arena = &ingest->query->arena;
    TRY(relation_open(ingest->query, ingest->name, out, err));
    if (!view_forwards(*out, &ingest->name)) return 0;
    if (!columns->count)
        EACH (field, &(*out)->schema->stored)
            ARENA_PUSH(arena, columns, ast_identifier(arena, field->name));
    TRY(query_authorize(ingest->query, PRIVILEGE_INSERT, ingest->name, err));
    return view_open_target(ingest->query, &ingest->name, out, err);
}

static int run_insert(struct query *query, const struct statement *statement, struct error *err) {
    const struct insert *insert = &statement->insert;
    struct relation *target = NULL;
    struct ast_list columns = insert->columns;
    AUTO(ingest) ingest = {query, insert->table};
    TRY(insert->function ? relation_open_function(query, insert->function, &target, err)
                         : open_named(&ingest, &columns, &target, err));
    TRY(begin(&ingest, target, &columns, err));
    if (!insert->select) return ingest_data(&ingest, target, insert->format, err);
    struct stream *stream = NULL;
    bool is_stored = false;
    struct insert limited = *insert;
    limited.select = select_within_settings(query, insert->select);
    // Rows that stayed on the shards would pass the table's views by.
    TRY(ingest.outlet.fanout
            ? run_subquery(query, limited.select, &stream, err)
            : open_select(query, &limited, target, ingest.given, &stream, &is_stored, err));
    return is_stored ? stream_drain(query, stream, NULL, NULL, err)
                     : ingest_stream(&ingest, stream, err);
}

REGISTER(statement_handler, insert) = {.kind = STATEMENT_INSERT, .run = run_insert};
