// The table functions cluster(), clusterAllReplicas(), remote() and remoteSecure():
//     cluster(NAME, TABLE [, sharding key])
//     remote(ADDRESSES, TABLE [, user [, password]] [, sharding key])
// where TABLE is `database.table`, `database, table` or a table function.
#include "server/context/statement.h"
#include "server/distributed/addresses.h"
#include "server/distributed/sharded.h"
#include "server/distributed/table.h"
#include "sql/parser.h"
#include "sql/print.h"

struct function_table {
    struct relation relation;
    struct sharded sharded;
    struct table_source source; // the shards' table
};

static const struct sharded *sharded_of(struct relation *relation) {
    return &CONTAINER_OF(relation, struct function_table, relation)->sharded;
}

static int read_shards(struct relation *relation, struct query *query,
                       const struct shard_plan *plan, struct stream **out, struct error *err) {
    return sharded_read(sharded_of(relation), query, plan, out, err);
}

static int write_shards(struct relation *relation, struct query *query, struct sink **out,
                        struct error *err) {
    TRY(query_authorize_shards(query, relation, PRIVILEGE_INSERT, err));
    return sharded_write(sharded_of(relation), query, out, err);
}

static int describe_shards(struct relation *relation, UNUSED struct query *query,
                           struct shard_layout *out, UNUSED struct error *err) {
    const struct function_table *self = CONTAINER_OF(relation, struct function_table, relation);
    *out = (struct shard_layout){self->sharded.cluster, self->source.name, self->sharded.key};
    return 0;
}

// Takes a string from the arguments at `*at`, or the cast that a query parameter has become.
static bool take_string(const struct ast_list *arguments, size_t *at, const char **out) {
    const struct ast *node = *at < arguments->count ? arguments->items[*at] : NULL;
    if (node && ast_is_function(node, "CAST") && node->arguments.count)
        node = node->arguments.items[0];
    if (!node || node->kind != AST_LITERAL || node->literal.kind != LITERAL_STRING) return false;
    return *out = node->literal.string.data, ++*at;
}

// Takes the table from the arguments at `*at`.
static int read_table(struct query *query, const struct ast_list *arguments, size_t *at,
                      struct table_source *out, struct error *err) {
    out->name = (struct table_name){"system", "one"};
    if (*at == arguments->count) return 0;
    struct ast *first = arguments->items[(*at)++];
    if (first->kind == AST_FUNCTION && !function_find(first->name))
        return *out = (struct table_source){.function = first}, 0;
    if (first->kind == AST_IDENTIFIER && first->table)
        return out->name = (struct table_name){first->table, first->name}, 0;
    const char *name = NULL;
    TRY(name_argument(query, first, &name, err));
    const char *dot = strchr(name, '.');
    if (dot)
        return out->name =
                   (struct table_name){arena_text(&query->arena, SLICE(name, dot - name)), dot + 1},
               0;
    if (*at == arguments->count) return out->name = (struct table_name){query->database, name}, 0;
    out->name.database = *name ? name : NULL;
    return name_argument(query, arguments->items[(*at)++], &out->name.table, err);
}

// One row of DESCRIBE TABLE.
static int add_column(struct arena *arena, const struct block *block, size_t row,
                      bool is_clickhouse, struct create_table *create, struct error *err) {
    const char *cells[4];
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        if (i >= block->count || block->columns[i]->type->kind != TYPE_STRING)
            return FAIL(err, ERR_UNEXPECTED_PACKET_FROM_SERVER,
                        "A server's DESCRIBE has other columns than expected");
        cells[i] = arena_text(arena, column_get_string(block->columns[i], row));
    }
    struct column_declaration column = {cells[0], cells[1]};
    for (enum default_kind kind = DEFAULT_VALUE; kind <= DEFAULT_EPHEMERAL; kind++)
        if (text_equal(cells[2], default_kind_name(kind))) column.default_kind = kind;
    if (is_clickhouse && column.default_kind == DEFAULT_EPHEMERAL) return 0;
    // ClickHouse's expressions need not be ramet's: all that counts is what * leaves out.
    if (is_clickhouse)
        column.default_kind =
            column.default_kind == DEFAULT_MATERIALIZED || column.default_kind == DEFAULT_ALIAS
                ? DEFAULT_MATERIALIZED
                : DEFAULT_NONE;
    else if (*cells[3])
        TRY(parse_expression(slice_of(cells[3]), arena, &column.default_expr, err));
    ARENA_PUSH(arena, &create->columns, column);
    return 0;
}

static int receive_columns(struct query *query, const struct sharded *sharded,
                           const struct cluster_host *host, struct remote *remote,
                           struct create_table *create, struct error *err) {
    struct query_packet packet;
    TRY(packet_for_shards(query, &query->arena, &packet, err));
    packet.sql = slice_of(arena_printf(&query->arena, "DESCRIBE TABLE %s", sharded->target));
    if (remote->is_clickhouse) packet.settings.count = 0;
    TRY(remote_write_query(remote, &packet, NULL, err));
    TRY(remote_flush(remote, err));
    while (!remote->is_idle) {
        AUTO(reply) reply = {0};
        TRY(connection_await(sharded->cluster, host, &query->settings, remote, query->server, query,
                             err));
        TRY(remote_receive(remote, &reply, err));
        for (size_t row = 0; reply.data.block && row < reply.data.block->rows; row++)
            TRY(add_column(&query->arena, reply.data.block, row, remote->is_clickhouse, create,
                           err));
    }
    return 0;
}

static int describe_on(struct query *query, const struct cluster_host *host,
                       struct function_table *self, struct error *err) {
    if (host->is_local && query->settings.prefer_localhost_replica) {
        struct relation *local = NULL;
        TRY(query_open_restricted(query, &self->source, &local, NULL, err));
        self->sharded.schema = local->schema;
        return 0;
    }
    struct create_table create = {0};
    struct remote *remote = NULL;
    TRY(connection_take(self->sharded.cluster, host, &query->settings, &remote, err));
    self->sharded.is_clickhouse = remote->is_clickhouse;
    int code = receive_columns(query, &self->sharded, host, remote, &create, err);
    connection_return(self->sharded.cluster, host, remote);
    return code ? code : schema_of_statement(query, &create, &self->sharded.schema, err);
}

// The columns come from this server's table if it has one, and else from the first that answers.
static int find_schema(struct query *query, struct function_table *self, struct error *err) {
    const struct cluster *cluster = self->sharded.cluster;
    for (int local = 1; local >= 0; local--) {
        for (size_t i = 0; i < cluster->shards.count; i++) {
            for (size_t j = 0; j < cluster->shards.items[i].replicas.count; j++) {
                const struct cluster_host *host = &cluster->shards.items[i].replicas.items[j];
                if (host->is_local != local) continue;
                int code = describe_on(query, host, self, err);
                if (!is_replica_failure(code)) return code;
            }
        }
    }
    error_prefix(err, "No server of %s can describe %s: ", cluster->name, self->sharded.target);
    return error_nonzero(err->code);
}

static const struct cluster *replicas_as_shards(const struct cluster *cluster,
                                                struct arena *arena) {
    struct cluster *flat = ARENA_NEW(arena, cluster);
    *flat = (struct cluster){cluster->name, cluster->secret};
    for (size_t i = 0; i < cluster->shards.count; i++)
        for (size_t j = 0; j < cluster->shards.items[i].replicas.count; j++)
            ARENA_PUSH(arena, &flat->shards,
                       {flat->shards.count + 1,
                        1,
                        true,
                        {&cluster->shards.items[i].replicas.items[j], 1}});
    return flat;
}

static int read_cluster(struct query *query, const struct ast *call, size_t *at,
                        const struct cluster **out, struct error *err) {
    const struct ast_list *arguments = &call->arguments;
    const char *name = NULL;
    TRY(name_argument(query, arguments->items[0], &name, err));
    if (!text_starts_with(call->name, "remote")) {
        TRY(config_cluster(query->server->config, name, out, err));
        if (text_equal(call->name, "clusterAllReplicas"))
            *out = replicas_as_shards(*out, &query->arena);
        return 0;
    }
    struct cluster_host login = {.user = "default", .password = "", .default_database = ""};
    login.secure = text_equal(call->name, "remoteSecure");
    bool has_user = take_string(arguments, at, &login.user);
    take_string(arguments, at, &login.password);
    struct cluster *cluster = ARENA_NEW(&query->arena, cluster);
    *out = cluster;
    TRY(cluster_of_addresses(query->server->config, name, login, &query->arena, cluster, err));
    cluster->has_callers_login = has_user;
    // In process it would run as the user who asks, and not as the one named.
    EACH (shard, &cluster->shards)
        EACH (host, &shard->replicas) host->is_local &= !has_user;
    return 0;
}

static int open_function(struct query *query, const struct ast *call, struct relation **out,
                         struct error *err) {
    static const struct relation_methods methods = {
        .write = write_shards, .read_shards = read_shards, .describe_shards = describe_shards};
    const struct ast_list *arguments = &call->arguments;
    struct function_table *self = ARENA_NEW(&query->arena, function_table);
    size_t at = 1;
    TRY(query_authorize_source(query, PRIVILEGE_REMOTE, err));
    if (arguments->count) {
        TRY(read_table(query, arguments, &at, &self->source, err));
        TRY(read_cluster(query, call, &at, &self->sharded.cluster, err));
    }
    if (at < arguments->count) self->sharded.key = arguments->items[at++];
    if (at != arguments->count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "%s takes its servers, a table and optionally a sharding key", call->name);
    AUTO(buffer) target = {0};
    print_table_source(&target, &self->source);
    self->sharded.target = arena_text(&query->arena, buffer_slice(&target));
    self->sharded.is_function = self->source.function != NULL;
    self->relation = (struct relation){&methods, .virtual_columns = sharded_virtual_columns()};
    TRY(query_authorize_shards(query, &self->relation, PRIVILEGE_SHOW_TABLES, err));
    if (self->source.function && cluster_lends_login(self->sharded.cluster))
        TRY(query_check_lent_source(query, &self->source, err));
    TRY(find_schema(query, self, err));
    self->relation.schema = self->sharded.schema;
    *out = self->sharded.is_clickhouse ? clickhouse_relation(&self->relation, &self->sharded, query)
                                       : &self->relation;
    return 0;
}

REGISTER(table_function, cluster) = {"cluster", open_function};
REGISTER(table_function, cluster_all_replicas) = {"clusterAllReplicas", open_function};
REGISTER(table_function, remote) = {"remote", open_function};
REGISTER(table_function, remote_secure) = {"remoteSecure", open_function};
