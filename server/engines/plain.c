// The MergeTree engines that are not replicated, and the Log engines: the same parts without a key.
#include "server/context/databases.h"
#include "server/context/merge_tree.h"

static int open_table(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    AUTO_FREE struct engine_table *table = NEW(engine_table);
    TRY(merge_tree_open(spec, NULL, table, err));
    *out = MOVE(table);
    return 0;
}

static void destroy_table(struct engine_table *table) { mem_free(table); }

static int truncate_table(struct engine_table *table, struct query *query, struct error *err) {
    return table_truncate(table->parts, query->commit_with, err);
}

static int check_query(void *query, struct error *err) { return query_check(query, err); }

static int optimize_table(struct engine_table *table, struct query *query,
                          const struct optimize *statement, struct error *err) {
    struct optimize_request request;
    bool merged = false;
    TRY(merge_tree_read_optimize(table, query, statement, &request, err));
    request.runner = (struct merge_runner){query_threads(query), check_query, query};
    TRY(table_optimize(table->parts, &request, &merged, err));
    if (!merged && query->settings.optimize_throw_if_noop)
        return FAIL(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "There are no parts to merge");
    return 0;
}

static int observe(struct engine_table *table, UNUSED struct query *query, UNUSED bool needs_rows,
                   struct table_moment *out, bool *is_repeat, UNUSED struct error *err) {
    *out = plain_moment(table->parts);
    *is_repeat = false;
    return 0;
}

// The batch gets a copy of the DDL queue's progress, because a stale attempt commits nothing.
static int alter(struct engine_table *table, struct query *query,
                 const struct alteration *alteration, const struct create_table *create,
                 struct alteration_result *out, struct error *err) {
    AUTO(schema) *schema = NULL;
    AUTO(catalog_batch) batch = {0};
    struct buffer *progress =
        query->commit_with ? &query->commit_with->operations : &(struct buffer){0};
    if (create) TRY(schema_create(create, &schema, err));
    if (progress->size) buffer_append(&batch.operations, progress->data, progress->size);
    if (create) databases_record_table(table->uuid, create, TABLE_FINISHED, &batch);
    TRY(plain_alter(table->parts, alteration, schema, &batch, out, err));
    if (out->is_stale) return 0;
    progress->size = 0;
    if (create) databases_publish_tables(&(struct table_change){table, create}, 1);
    return 0;
}

static int list_mutations(struct engine_table *table, struct arena *arena,
                          struct mutation_list *out, UNUSED struct error *err) {
    *out = plain_mutations(table->parts, arena);
    return 0;
}

static int kill_mutation(struct engine_table *table, UNUSED struct query *query, uint64_t number,
                         struct error *err) {
    return plain_kill_mutation(table->parts, number, err);
}

static int exchange(struct engine_table *table, struct query *query,
                    const struct part_exchange *parts, struct error *err) {
    return plain_exchange(table->parts, parts, query->commit_with, err);
}

static int move(struct engine_table *from, struct engine_table *to, struct query *query,
                const char *partition, struct error *err) {
    return plain_move_partition(from->parts, to->parts, partition, query->commit_with, err);
}

static const struct table_changer changer = {observe,       alter,    list_mutations,
                                             kill_mutation, exchange, move};

#define PLAIN_ENGINE(id, engine_name)                                                              \
    REGISTER(engine, id) = {.name = engine_name,                                                   \
                            .is_merge_tree = true,                                                 \
                            .changer = &changer,                                                   \
                            .open = open_table,                                                    \
                            .destroy = destroy_table,                                              \
                            .truncate = truncate_table,                                            \
                            .optimize = optimize_table};
EACH_MERGE_TREE(PLAIN_ENGINE)

#define LOG_ENGINE(id)                                                                             \
    REGISTER(engine, id) = {.name = #id,                                                           \
                            .prepare = engine_take_no_arguments,                                   \
                            .open = open_table,                                                    \
                            .destroy = destroy_table,                                              \
                            .truncate = truncate_table}
LOG_ENGINE(Log);
LOG_ENGINE(TinyLog);
LOG_ENGINE(StripeLog);
