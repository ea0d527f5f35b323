#include "server/statements/placement.h"

#include <inttypes.h>

#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/distributed/sharded.h"
#include "sql/parser.h"
#include "sql/print.h"

struct shard_findings {
    uint64_t rows, misplaced;
    const char *log_path; // of its replicated table, or NULL
};

struct survey {
    struct query *query;
    struct shard_layout layout;
    struct shard_findings *shards; // by number
};

static int note_counts(void *context, struct block **block, UNUSED struct error *err) {
    struct survey *survey = context;
    for (size_t row = 0; row < (*block)->rows; row++) {
        struct shard_findings *shard = &survey->shards[MIN(
            column_get_uint((*block)->columns[0], row), survey->layout.cluster->shards.count)];
        shard->rows = column_get_uint((*block)->columns[1], row);
        shard->misplaced = column_get_uint((*block)->columns[2], row);
    }
    return 0;
}

static int note_paths(void *context, struct block **block, UNUSED struct error *err) {
    struct survey *survey = context;
    for (size_t row = 0; row < (*block)->rows; row++)
        survey
            ->shards[MIN(column_get_uint((*block)->columns[0], row),
                         survey->layout.cluster->shards.count)]
            .log_path =
            arena_text(&survey->query->arena, column_get_string((*block)->columns[1], row));
    return 0;
}

static int ask(struct survey *survey, struct buffer *sql, block_fn *note, struct error *err) {
    struct statement *statement = NULL;
    struct stream *stream = NULL;
    TRY(parse_statement(buffer_slice(sql), &survey->query->arena, &statement, err));
    TRY(run_subquery(survey->query, statement->select, &stream, err));
    return stream_drain(survey->query, stream, note, survey, err);
}

// Whether the row's key falls outside its shard's range of weights. A key such as rand() allows
// any.
static int print_misplaced(const struct survey *survey, const struct schema *schema,
                           struct buffer *sql, struct error *err) {
    const struct cluster *cluster = survey->layout.cluster;
    const struct expr *key = NULL;
    if (survey->layout.key)
        TRY(sharding_key_bind(schema, survey->layout.key, &survey->query->builder, &key, err));
    if (!key || key->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY | FUNCTION_PER_SERVER))
        return buffer_put(sql, '0'), 0;
    AUTO(buffer) bounds = {0};
    uint64_t total = 0;
    for (size_t i = 0; i < cluster->shards.count; i++)
        buffer_printf(&bounds, ", %" PRIu64, total += cluster->shards.items[i].weight);
    buffer_puts(sql, "CAST(");
    print_expr(sql, survey->layout.key);
    buffer_printf(sql,
                  ", 'UInt%d') %% %" PRIu64
                  " NOT BETWEEN ([0%s] AS __bounds)[_shard_num] AND __bounds[_shard_num + 1] - 1",
                  key->type->width <= 4 ? 32 : 64, total, buffer_text(&bounds));
    return 0;
}

static int count_rows(struct survey *survey, struct table_name name, const struct schema *schema,
                      struct error *err) {
    AUTO(buffer) sql = {0};
    buffer_puts(&sql, "SELECT _shard_num, count(), countIf(");
    TRY(print_misplaced(survey, schema, &sql, err));
    buffer_puts(&sql, ") FROM ");
    print_table_name(&sql, name);
    buffer_puts(&sql, " GROUP BY _shard_num");
    return ask(survey, &sql, note_counts, err);
}

static int find_logs(struct survey *survey, struct error *err) {
    struct table_name table = survey->layout.table;
    AUTO(buffer) sql = {0};
    buffer_puts(&sql, "SELECT _shard_num, zookeeper_path FROM cluster(");
    print_string_literal(&sql, slice_of(survey->layout.cluster->name));
    buffer_puts(&sql, ", view(SELECT zookeeper_path FROM system.replicas WHERE table = ");
    print_string_literal(&sql, slice_of(table.table));
    buffer_puts(&sql, table.database ? " AND database = " : " AND database = currentDatabase()");
    if (table.database) print_string_literal(&sql, slice_of(table.database));
    buffer_puts(&sql, "))");
    return ask(survey, &sql, note_paths, err);
}

static bool share_a_server(const struct cluster_shard *a, const struct cluster_shard *b) {
    for (const struct cluster_host *x = a->replicas.items;
         x < a->replicas.items + a->replicas.count; x++)
        for (const struct cluster_host *y = b->replicas.items;
             y < b->replicas.items + b->replicas.count; y++)
            if (x->port == y->port && text_equal(x->host, y->host) &&
                text_equal(x->default_database, y->default_database))
                return true;
    return false;
}

// The first shard that holds the same table as shard `number`, or 0.
static uint32_t twin_of(const struct survey *survey, uint32_t number) {
    const struct cluster *cluster = survey->layout.cluster;
    const char *path = survey->shards[number].log_path;
    for (uint32_t other = 1; other <= cluster->shards.count; other++) {
        const char *other_path = survey->shards[other].log_path;
        if (other != number &&
            ((path && other_path && text_equal(path, other_path)) ||
             share_a_server(&cluster->shards.items[number - 1], &cluster->shards.items[other - 1])))
            return other;
    }
    return 0;
}

static bool add_verdict(const struct survey *survey, uint32_t number, struct rows *rows) {
    const struct shard_findings *shard = &survey->shards[number];
    uint32_t twin = twin_of(survey, number);
    const uint64_t numbers[] = {number, shard->rows, shard->misplaced, twin,
                                !twin && !shard->misplaced};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
    rows_text(
        rows,
        twin ? "It holds the same table as another shard, so queries count its rows twice. Make "
               "the two replicas of one shard in <remote_servers>, or give them different paths."
        : shard->misplaced ? "The sharding key places some of its rows on other shards. Copy the "
                             "rows into a new table through a Distributed table."
                           : "");
    return !twin && !shard->misplaced;
}

int check_placement(struct query *query, const struct check *check, struct relation *table,
                    struct error *err) {
    if (check->part || check->partition.id || check->partition.value)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "A Distributed table has no parts or partitions to check");
    struct survey survey = {query_create_part(query)};
    survey.query->settings.skip_unavailable_shards = false; // a shard that was left out would pass
    TRY(table->methods->describe_shards(table, query, &survey.layout, err));
    survey.shards =
        ARENA_ARRAY(&query->arena, struct shard_findings, survey.layout.cluster->shards.count + 1);
    TRY(count_rows(&survey, check->table, table->schema, err));
    TRY(find_logs(&survey, err));
    const struct header *header =
        header_named(&query->arena, "shard_num UInt32, rows UInt64, misplaced_rows UInt64, "
                                    "same_as_shard UInt32, is_passed UInt8, message String");
    AUTO(rows) rows = rows_of(header);
    bool all_passed = true;
    for (uint32_t number = 1; number <= survey.layout.cluster->shards.count; number++)
        all_passed &= add_verdict(&survey, number, &rows);
    if (query->settings.check_query_single_value_result) {
        rows_cleanup(&rows);
        rows = rows_of(header = header_named(&query->arena, "result UInt8"));
        rows_uint(&rows, all_passed);
    }
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}
