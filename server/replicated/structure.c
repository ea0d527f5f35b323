// The part of a table's definition that its replicas share: a CREATE TABLE as in
// storage/schema/history.h, after a line with a hash of all in it that a new replica must match. In
// the catalog, once the table has been altered:
//     replica/UUID/structure   uint8 version; that text
#include "server/replicated/replicated.h"
#include "sql/put.h"

enum { RECORD_VERSION = 1 };

static char *key_of(struct uuid table) {
    return mem_printf("replica/%s/structure", uuid_format(table).text);
}

static void describe(const struct schema *schema, const struct create_table *create,
                     const struct table_settings *settings, struct buffer *out) {
    schema_describe(schema, out);
    put_ttl(out, "TTL ", &create->engine.ttl);
    EACH (column, &create->columns) put_expr(out, column->name, column->ttl);
    put_expr(out, "SAMPLE BY ", create->engine.sample_by);
    EACH (constraint, &create->constraints) put_constraint(out, "CONSTRAINT ", constraint);
    struct setting_list list = table_setting_list();
    for (const struct setting *each = list.items; each < list.items + list.count; each++) {
        if (!table_setting_is_fixed(each->name)) continue;
        buffer_printf(out, "\n%s = ", each->name);
        setting_print(each, settings, out);
    }
}

int structure_print(const struct replicated_table *table, const struct create_table *create,
                    char **out, struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(schema) *schema = NULL;
    AUTO(buffer) text = {0};
    struct table_settings settings = table_settings(table->base.parts);
    TRY(schema_create(create, &schema, err));
    describe(schema, create, &settings, &text);
    uint64_t hash = hash_bytes(text.data, text.size);
    struct create_table shared = {.name.table = "t",
                                  .columns = create->columns,
                                  .engine = create->engine,
                                  .version = create->version,
                                  .last_column_id = create->last_column_id,
                                  .indexes = create->indexes,
                                  .projections = create->projections,
                                  .constraints = create->constraints};
    shared.engine.name = fold_engine_name(schema->folding.kind);
    shared.engine.arguments = folding_arguments(&create->engine);
    shared.engine.settings = (struct assignment_list){0};
    EACH (setting, &create->engine.settings) {
        if (table_setting_is_fixed(setting->name))
            ARENA_PUSH(&arena, &shared.engine.settings, *setting);
    }
    text.size = 0;
    buffer_printf(&text, "-- structure %016lx\n", hash);
    databases_print_definition(&shared, &text);
    *out = mem_strdup(buffer_text(&text));
    return 0;
}

int structure_load(struct replicated_table *table, struct uuid uuid, struct error *err) {
    AUTO_FREE char *key = key_of(uuid);
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(storage_catalog(table->server->storage), key, &record, &found, err));
    if (!found) return 0;
    if (!record.size || record.data[0] != RECORD_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    return engine_table_restructure(&table->base, buffer_text(&record) + 1, err);
}

int structure_follow(struct schema_follower *follower, const char *schema, struct error *err) {
    struct replicated_table *table = CONTAINER_OF(follower, struct replicated_table, follower);
    if (engine_table_restructure(&table->base, schema, err)) {
        error_prefix(err, "Replica %s cannot follow an ALTER of the table at %s: ", table->name,
                     table->path);
        return error_nonzero(err->code);
    }
    AUTO_FREE char *key = key_of(table_uuid(table->base.parts));
    AUTO_FREE char *record = mem_printf("%c%s", RECORD_VERSION, schema);
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, key, slice_of(record));
    catalog_commit_lazy(storage_catalog(table->server->storage), &batch);
    return 0;
}

void structure_erase(struct uuid table, struct catalog_batch *batch) {
    AUTO_FREE char *key = key_of(table);
    catalog_delete(batch, key);
}
