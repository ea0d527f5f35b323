#include "server/distributed/table.h"

#include "compute/expression/bind.h"
#include "server/distributed/sharded.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "storage/catalog/catalog.h"

enum { CLUSTER, DATABASE, TABLE, KEY, POLICY, MAX_ARGUMENTS };

struct distributed_table {
    struct engine_table base;
    const char *cluster; // found anew by each query, so that the server starts without it
    struct table_name target;
    struct sharded sharded;
    struct arena arena;
};

static struct distributed_table *table_of(struct relation *relation) {
    return CONTAINER_OF(relation, struct distributed_table, base.relation);
}

int name_argument(struct query *query, const struct ast *node, const char **out,
                  struct error *err) {
    if (node->kind == AST_IDENTIFIER && !node->table) return *out = node->name, 0;
    const struct column *value = NULL;
    TRY(bind_constant(&query->builder, node, &value, err));
    if (value->type->kind != TYPE_STRING)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Expected a name or a string, not a value of type %s",
                    value->type->name);
    struct slice text = column_get_string(value, 0);
    *out = arena_text(&query->arena, text);
    return strlen(*out) == text.size
               ? 0
               : FAIL(err, ERR_BAD_ARGUMENTS, "A name or a path has a NUL byte");
}

static int resolve(struct relation *relation, const struct query *query, struct sharded *out,
                   struct error *err) {
    *out = table_of(relation)->sharded;
    return config_cluster(query->server->config, table_of(relation)->cluster, &out->cluster, err);
}

static int read_shards(struct relation *relation, struct query *query,
                       const struct shard_plan *plan, struct stream **out, struct error *err) {
    struct sharded sharded;
    TRY(resolve(relation, query, &sharded, err));
    return sharded_read(&sharded, query, plan, out, err);
}

static int write_shards(struct relation *relation, struct query *query, struct sink **out,
                        struct error *err) {
    struct sharded sharded;
    TRY(resolve(relation, query, &sharded, err));
    return sharded_write(&sharded, query, out, err);
}

static int describe_shards(struct relation *relation, struct query *query, struct shard_layout *out,
                           struct error *err) {
    struct sharded sharded;
    TRY(resolve(relation, query, &sharded, err));
    *out = (struct shard_layout){sharded.cluster, table_of(relation)->target, sharded.key};
    return 0;
}

static int check_settings(const struct assignment_list *settings, struct error *err) {
    // They tune ClickHouse's queue of files. This queue is always durable, and never delays.
    static const char *const harmless[] = {"fsync_after_insert", "fsync_directories",
                                           "background_insert_", "monitor_", "flush_on_detach"};
    for (size_t i = 0; i < settings->count; i++) {
        size_t found = 0;
        while (found < COUNT_OF(harmless) &&
               !text_starts_with(settings->items[i].name, harmless[found]))
            found++;
        if (found == COUNT_OF(harmless))
            return FAIL(err, ERR_UNKNOWN_SETTING,
                        "The setting %s of Distributed is unknown or not implemented",
                        settings->items[i].name);
    }
    return 0;
}

static int prepare(struct query *query, struct create_table *create, struct error *err) {
    struct ast_list *arguments = &create->engine.arguments;
    if (arguments->count <= TABLE || arguments->count > MAX_ARGUMENTS)
        return FAIL(
            err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
            "Distributed takes a cluster, a database, a table and optionally a sharding key");
    const char *names[KEY];
    for (size_t i = 0; i < KEY; i++) {
        TRY(name_argument(query, arguments->items[i], &names[i], err));
        arguments->items[i] = ast_string(&query->arena, slice_of(names[i]));
    }
    const struct cluster *cluster = NULL;
    TRY(config_cluster(query->server->config, names[CLUSTER], &cluster, err));
    if (text_equal(names[DATABASE], create->name.database) &&
        text_equal(names[TABLE], create->name.table) && cluster_has_this_server(cluster))
        return FAIL(err, ERR_INFINITE_LOOP, "The Distributed table %s looks at itself",
                    names[TABLE]);
    return check_settings(&create->engine.settings, err);
}

static void destroy(struct engine_table *table) {
    struct distributed_table *self = table_of(&table->relation);
    send_queues_destroy(self->sharded.queues);
    arena_cleanup(&self->arena);
    mem_free(self);
}

static int set_up(struct distributed_table *self, const struct table_spec *spec,
                  struct error *err) {
    struct ast *const *arguments = spec->create->engine.arguments.items;
    self->cluster = arena_text(&self->arena, arguments[CLUSTER]->literal.string);
    self->sharded.schema = spec->schema;
    struct slice database = arguments[DATABASE]->literal.string; // empty for each shard's default
    self->target = (struct table_name){database.size ? arena_text(&self->arena, database) : NULL,
                                       arena_text(&self->arena, arguments[TABLE]->literal.string)};
    AUTO(buffer) target = {0};
    print_table_name(&target, self->target);
    self->sharded.target = arena_text(&self->arena, buffer_slice(&target));
    if (spec->create->engine.arguments.count > KEY) {
        AUTO(buffer) text = {0};
        struct ast *key = NULL;
        const struct expr *bound = NULL;
        print_expr(&text, arguments[KEY]);
        TRY(parse_expression(buffer_slice(&text), &self->arena, &key, err));
        if (spec->creator)
            TRY(sharding_key_bind(spec->schema, key, &spec->creator->builder, &bound, err));
        self->sharded.key = key;
    }
    return send_queues_open(spec->server, spec->uuid, self->cluster, &self->sharded.queues, err);
}

static int open_table(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    static const struct relation_methods methods = {
        .write = write_shards, .read_shards = read_shards, .describe_shards = describe_shards};
    struct distributed_table *self = NEW(distributed_table);
    self->base.relation = (struct relation){&methods, .virtual_columns = sharded_virtual_columns()};
    int code = set_up(self, spec, err);
    if (code) return destroy(&self->base), code;
    *out = &self->base;
    return 0;
}

static void close_table(struct engine_table *table) {
    send_queues_close(distributed_queues(table));
}

// Its rows were acknowledged, so they get a last chance to reach their shards.
static int drop(struct engine_table *table, struct query *query, struct catalog_batch *batch,
                UNUSED struct error *err) {
    struct error failure;
    if (query && send_queues_flush(distributed_queues(table), query, &failure))
        log_warning("Dropping %s.%s discards rows that it could not send: %s",
                    table->label.database, table->label.table, failure.message);
    close_table(table);
    send_queues_discard(distributed_queues(table), batch);
    return 0;
}

// As in ClickHouse, it empties the queue and leaves the shards alone.
static int truncate_table(struct engine_table *table, struct query *query, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    send_queues_discard(distributed_queues(table), &batch);
    catalog_batch_take(&batch, query->commit_with);
    return catalog_commit(storage_catalog(query->server->storage), &batch, err);
}

REGISTER(engine, distributed) = {
    .name = "Distributed",
    .holds_no_rows = true,
    .prepare = prepare,
    .open = open_table,
    .close = close_table,
    .destroy = destroy,
    .drop = drop,
    .truncate = truncate_table,
};

struct send_queues *distributed_queues(struct engine_table *table) {
    bool is_other = table->engine && table->engine != &engine_distributed;
    return is_other ? NULL : table_of(&table->relation)->sharded.queues;
}
