#include "server/context/engine.h"

#include "base/guess.h"
#include "server/context/databases.h"

static const char MISSING[] =
    "Alias ArrowStream AzureBlobStorage AzureQueue Buffer COSN CoalescingMergeTree DeltaLake "
    "DeltaLakeAzure DeltaLakeLocal DeltaLakeS3 EmbeddedRocksDB Executable ExecutablePool File "
    "FileLog FuzzJSON FuzzQuery GCS GraphiteMergeTree HDFS Hive Hudi Iceberg IcebergAzure "
    "IcebergHDFS IcebergLocal IcebergS3 JDBC KeeperMap Loop MongoDB MySQL NATS ODBC OSS Paimon "
    "PaimonAzure PaimonHDFS PaimonLocal PaimonS3 PostgreSQL QueryRunner RabbitMQ Redis Remote "
    "RemoteSecure ReplicatedCoalescingMergeTree ReplicatedGraphiteMergeTree S3 S3Queue SQLite "
    "SharedMergeTree TimeSeries URL WindowView YTsaurus";

int engine_find(const char *name, const struct engine **out, struct error *err) {
    for (size_t i = 0; i < REGISTRY_COUNT(engine); i++)
        if (text_equal((*out = REGISTRY_AT(engine, i))->name, name)) return 0;
    TRY(refuse_if_missing("table engine", name, MISSING, err));
    struct guess guess = guess_start(name, "system.table_engines lists them.");
    for (size_t i = 0; i < REGISTRY_COUNT(engine); i++)
        guess_consider(&guess, REGISTRY_AT(engine, i)->name);
    return FAIL_HINT(err, ERR_UNKNOWN_STORAGE, guess.hint, "Unknown table engine %s", name);
}

int engine_take_no_arguments(UNUSED struct query *query, struct create_table *create,
                             struct error *err) {
    struct engine_clause *engine = &create->engine;
    if (engine->arguments.count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "Engine %s takes no arguments",
                    engine->name);
    if (engine->settings.count)
        return FAIL(err, ERR_UNKNOWN_SETTING, "Engine %s has no setting '%s'", engine->name,
                    engine->settings.items[0].name);
    return 0;
}

int engine_table_open(struct table_spec *spec, struct engine_table **out, struct error *err) {
    TRACK(tracker_root());
    const struct engine *engine = NULL;
    AUTO(schema) *schema = NULL;
    TRY(engine_find(spec->create->engine.name, &engine, err));
    TRY(schema_create(spec->create, &schema, err));
    spec->schema = schema;
    struct engine_table *table = NULL;
    TRY(engine->open(spec, &table, err));
    table->relation.schema = MOVE(schema);
    table->engine = engine;
    table->uuid = spec->uuid;
    table->refs = 1;
    table->label = table_label_of(spec->create->name.database, spec->create->name.table);
    *out = table;
    return 0;
}

const struct schema *engine_table_schema(const struct engine_table *table) {
    return table->parts ? table_schema(table->parts) : table->relation.schema;
}

struct relation *engine_table_relation(struct engine_table *table, struct query *query) {
    if (!table->engine->is_merge_tree) return &table->relation;
    struct relation *fixed = ARENA_NEW(&query->arena, relation);
    *fixed = (struct relation){table->relation.methods, table_schema(table->parts),
                               table->relation.virtual_columns, .owner = table};
    return fixed;
}

void engine_table_close(struct engine_table *table) {
    if (atomic_exchange(&table->closed, true)) return;
    if (table->engine->close) table->engine->close(table);
    if (table->parts) table_close(table->parts);
}

int engine_table_drop(struct engine_table *table, const struct table_removal *removal,
                      struct error *err) {
    AUTO(catalog_batch) batch = {0};
    if (table->engine->drop && !table->closed)
        TRY(table->engine->drop(table, removal->query, &batch, err));
    engine_table_close(table);
    databases_erase_table(table->uuid, &batch);
    catalog_batch_take(&batch, removal->with);
    if (removal->ends_statement) catalog_batch_take(&batch, removal->query->commit_with);
    return table->parts
               ? table_drop(table->parts, &batch, err)
               : catalog_commit_freeing(storage_catalog(removal->server->storage), &batch, err);
}

struct engine_table *engine_table_ref(struct engine_table *table) {
    table->refs++;
    return table;
}

static void release(void *table) { engine_table_unref(table); }

struct engine_table *engine_table_hold(struct engine_table *table, struct query *query) {
    if (table) arena_defer(&query->arena, release, engine_table_ref(table));
    return table;
}

void engine_table_unref(struct engine_table *table) {
    if (!table || --table->refs) return;
    AUTO(schema) *schema = (struct schema *)table->relation.schema;
    AUTO(table) *parts = table->parts;
    mem_free(table->definition);
    mem_free(table->structure);
    table->engine->destroy(table);
}
