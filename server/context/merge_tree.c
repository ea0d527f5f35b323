#include "server/context/merge_tree.h"

#include "base/events.h"
#include "base/log.h"
#include "server/context/merge_tree_parts.h"
#include "sql/print.h"
#include "storage/table/insert.h"
#include "storage/table/partition.h"
#include "storage/table/plain.h"
#include "storage/table/scan.h"

enum { MIN_ROWS_PER_LANE = 16384 };

int merge_tree_settings(const struct server *server, const struct assignment_list *clause,
                        struct table_settings *out, struct error *err) {
    settings_init(table_setting_list(), out);
    const struct xml *section = xml_find(server->config->root, "merge_tree");
    for (size_t i = 0; section && i < section->children.count; i++) {
        const struct xml *item = section->children.items[i];
        const struct setting *setting = table_setting_find(item->name);
        if (setting) TRY(setting_set(setting, out, slice_of(item->text), err));
    }
    TRY(table_settings_apply(out, clause ? clause : &(struct assignment_list){0}, err));
    return merge_tree_check_policy(server, NULL, out, err);
}

struct scan_stream {
    struct stream stream;
    struct query *query;
    struct scan *scan;
};

static int next_block(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct scan_stream *self = CONTAINER_OF(stream, struct scan_stream, stream);
    struct scan_result result;
    TRY(scan_next(self->scan, lane, &result, err));
    AUTO(block) *block = result.block;
    TRY(query_count_read(self->query, result.rows_read, result.bytes_read, err));
    *out = (struct chunk){MOVE(block), result.sequence};
    return 0;
}

static void release_scan(void *scan) { scan_destroy(scan); }

// `relation` is NULL for the table's latest schema, without FINAL.
static int read_parts(struct table *table, const struct relation *relation, struct query *query,
                      const struct read_request *request, struct stream **out, struct error *err) {
    struct arena *arena = &query->arena;
    struct scan_request wanted = {request->columns, request->output_count, request->filter,
                                  .builder = &query->builder, .lanes = query_threads(query)};
    if (relation) wanted.schema = relation->schema;
    if (relation) wanted.parts = relation->parts;
    if (relation) wanted.blocks = relation->blocks;
    wanted.uses_cache = query->settings.use_uncompressed_cache;
    wanted.indexes = ARENA_NEW(arena, index_use);
    *wanted.indexes = (struct index_use){!query->settings.use_skip_indexes,
                                         query->settings.ignore_data_skipping_indices,
                                         query_root(query)->only_explains};
    if (relation && relation->is_final) {
        wanted.final = query->settings.do_not_merge_across_partitions_select_final
                           ? FINAL_BY_PARTITION
                           : FINAL_ACROSS_PARTITIONS;
        wanted.before_final = relation->before_final;
    }
    wanted.top = request->top;
    struct scan_stream *self = ARENA_NEW(arena, scan_stream);
    self->query = query;
    TRY(scan_create(table, &wanted, &self->scan, err));
    arena_defer(arena, release_scan, self->scan);
    if (relation && !relation->projection) TRY(merge_tree_check_forced(query, wanted.indexes, err));
    struct scan_totals totals = scan_totals(self->scan);
    count_event(EVENT_SELECTED_PARTS, totals.parts);
    count_event(EVENT_SELECTED_MARKS, totals.blocks);
    query_root(query)->progress.total_rows += totals.rows;
    struct header *header = ARENA_NEW(arena, header);
    *header =
        (struct header){request->columns->items, request->output_count, request->output_count};
    // Waking another thread costs more than reading a few rows.
    size_t lanes = MIN(MIN(wanted.lanes, totals.blocks), totals.rows / MIN_ROWS_PER_LANE);
    self->stream = (struct stream){header, MAX(lanes, 1UL), next_block};
    struct table_label label = table_label(table);
    struct table_totals all = table_totals(table);
    struct scan_estimate estimate = {arena_strdup(arena, label.database),
                                     arena_strdup(arena, label.table),
                                     totals.parts,
                                     totals.blocks,
                                     totals.rows,
                                     all.parts,
                                     all.rows,
                                     relation ? relation->projection : NULL,
                                     wanted.indexes};
    self->stream.estimate = arena_copy(arena, &estimate, sizeof estimate);
    self->stream.step = "ReadFromMergeTree";
    *out = &self->stream;
    return 0;
}

int merge_tree_read(struct table *table, struct query *query, const struct read_request *request,
                    struct stream **out, struct error *err) {
    return read_parts(table, NULL, query, request, out, err);
}

static struct table *parts_of(struct relation *relation) { return relation->owner->parts; }

static int read_table(struct relation *relation, struct query *query,
                      const struct read_request *request, struct stream **out, struct error *err) {
    return read_parts(parts_of(relation), relation, query, request, out, err);
}

static bool count_rows(struct relation *relation, uint64_t *rows) {
    *rows = table_totals(parts_of(relation)).rows;
    return !relation->is_final;
}

static void make_final(struct relation *relation, struct query *query, struct relation **out) {
    if (relation->schema->folding.kind == FOLD_NONE) return;
    *out = arena_copy(&query->arena, relation, sizeof *relation);
    (*out)->is_final = true;
}

struct table_sink {
    struct sink sink;
    struct table *table;
    struct insert_options options;
};

static int write_block(struct sink *sink, const struct block *block, struct error *err) {
    struct table_sink *self = CONTAINER_OF(sink, struct table_sink, sink);
    TRY(table_insert(self->table, block, &self->options, err));
    self->options.block_index++;
    return 0;
}

// The same SELECT may rightly give the same rows twice, so only a token makes those a repeat.
static int write_table(struct relation *relation, struct query *query, struct sink **out,
                       UNUSED struct error *err) {
    const struct query_settings *settings = &query->settings;
    const char *token =
        settings->insert_deduplication_token[0] ? settings->insert_deduplication_token : NULL;
    struct table_sink *self = ARENA_NEW(&query->arena, table_sink);
    self->sink.write = write_block;
    self->table = parts_of(relation);
    self->options = (struct insert_options){
        .query_id = query->id,
        .max_threads = query_threads(query),
        .max_partitions = settings->max_partitions_per_insert_block,
        .token = token,
        .deduplicate = settings->insert_deduplicate && (token || !query_inserts_a_select(query)),
        .always_remember = token && query->is_distributed_batch,
        .schema = relation->schema,
        .folds = settings->optimize_on_insert,
        .context = query};
    self->options.deduplicate |= self->options.always_remember;
    self->options.used_token = &self->sink.token;
    self->sink.drops_repeats = self->options.deduplicate &&
                               (self->options.always_remember || table_is_replicated(self->table) ||
                                table_settings(self->table).non_replicated_deduplication_window);
    *out = &self->sink;
    return 0;
}

static const struct relation_methods methods = {.read = read_table,
                                                .applies_filter = true,
                                                .write = write_table,
                                                .count_rows = count_rows,
                                                .split = merge_tree_split,
                                                .make_final = make_final};

static int refuse_nullable(const char *clause, const struct schema_key *key, struct error *err) {
    for (size_t i = 0; i < key->exprs.count; i++)
        if (key->exprs.items[i]->type->nullable)
            return FAIL_HINT(err, ERR_ILLEGAL_COLUMN, "Add SETTINGS allow_nullable_key = 1.",
                             "Element %zu of %s is Nullable", i + 1, clause);
    return 0;
}

int merge_tree_open(const struct table_spec *spec, struct committer *committer,
                    struct engine_table *table, struct error *err) {
    struct table_settings settings;
    TRY(merge_tree_settings(spec->server, &spec->create->engine.settings, &settings, err));
    if (spec->creator && !settings.allow_nullable_key) {
        TRY(refuse_nullable("ORDER BY", &spec->schema->sorting_key, err));
        TRY(refuse_nullable("PARTITION BY", &spec->schema->partition_key, err));
    }
    if (spec->creator) {
        TRY(merge_tree_check_projections(spec->schema, &settings, err));
        TRY(merge_tree_check_moves(spec->server, spec->schema, &settings, err));
    }
    struct table_name name = spec->create->name;
    struct table_options options = {spec->uuid,   name.database, name.table,
                                    spec->schema, &settings,     committer};
    TRY(table_open(spec->server->storage, &options, &table->parts, err));
    table->relation =
        (struct relation){&methods, spec->schema, scan_virtual_columns(), .owner = table};
    return 0;
}

static int add_named(const struct schema *schema, const struct ast *node, bool *columns,
                     struct error *err) {
    if (node->kind == AST_ASTERISK && !node->name && !node->parameters.count) {
        for (size_t i = 0; i < schema->stored.count; i++)
            columns[i] |= schema->stored_columns[i]->default_kind != DEFAULT_MATERIALIZED;
        EACH (excepted, &node->arguments) {
            if ((*excepted)->kind != AST_IDENTIFIER)
                return FAIL(err, ERR_NOT_IMPLEMENTED,
                            "DEDUPLICATE BY with a pattern is not implemented");
            const struct schema_column *column = schema_find_identifier(schema, *excepted);
            if (column && is_stored_kind(column->default_kind)) columns[column->position] = false;
        }
        return 0;
    }
    const struct schema_column *column = schema_find_identifier(schema, node);
    if (!column || !is_stored_kind(column->default_kind))
        return FAIL(err,
                    node->kind == AST_IDENTIFIER ? ERR_THERE_IS_NO_COLUMN : ERR_NOT_IMPLEMENTED,
                    "DEDUPLICATE BY takes stored columns, * and * EXCEPT");
    columns[column->position] = true;
    return 0;
}

static int list_distinct_columns(const struct schema *schema, const struct ast_list *by,
                                 struct buffer *out, struct error *err) {
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    AUTO_FREE bool *columns =
        memset(mem_alloc(schema->stored.count), !by->count, schema->stored.count);
    EACH (node, by) TRY(add_named(schema, *node, columns, err));
    for (size_t i = 0; i < schema->stored.count; i++) {
        const char *name = schema->stored.items[i].name;
        if (in_key[i] && !columns[i])
            return FAIL(err, ERR_THERE_IS_NO_COLUMN,
                        "DEDUPLICATE BY must include %s, which is in a key", name);
        if (!columns[i]) continue;
        buffer_puts(out, out->size ? ", " : "tuple(");
        print_identifier(out, name);
    }
    buffer_put(out, ')');
    return 0;
}

int merge_tree_read_optimize(struct engine_table *table, struct query *query,
                             const struct optimize *statement, struct optimize_request *out,
                             struct error *err) {
    const struct schema *schema = table_schema(table->parts);
    *out = (struct optimize_request){
        .final = statement->final || statement->cleanup || statement->deduplicate,
        .cleanup = statement->cleanup,
        .skips_merged = query->settings.optimize_skip_merged_partitions && !statement->cleanup &&
                        !statement->deduplicate};
    if (statement->cleanup && schema->folding.kind != FOLD_REPLACING)
        return FAIL(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "Only ReplacingMergeTree has rows to CLEANUP");
    if (statement->cleanup &&
        !table_settings(table->parts).allow_experimental_replacing_merge_with_cleanup)
        return FAIL_HINT(err, ERR_SUPPORT_IS_DISABLED,
                         "Set the table's allow_experimental_replacing_merge_with_cleanup.",
                         "After a CLEANUP, an old row that is inserted again would come back");
    AUTO(buffer) columns = {0};
    if (statement->deduplicate)
        TRY(list_distinct_columns(schema, &statement->deduplicate_by, &columns, err));
    if (columns.size) out->deduplicate = arena_text(&query->arena, buffer_slice(&columns));
    return partition_id_of_clause(schema, &statement->partition, &query->builder, &out->partition,
                                  err);
}

static int check_defaults(struct server *server, struct error *err) {
    struct table_settings settings;
    int code = merge_tree_settings(server, NULL, &settings, err);
    if (code) error_prefix(err, "In <merge_tree>: ");
    return code;
}

REGISTER(service, merge_tree) = {SERVICE_ENGINES, .start = check_defaults};
