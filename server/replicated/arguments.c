// ReplicatedMergeTree('path in ZooKeeper', 'replica name'). The other Replicated engines take their
// own arguments behind those.
#include "server/replicated/replicated.h"

#define USAGE "Write ReplicatedMergeTree('/clickhouse/tables/{shard}/name', '{replica}')."

static struct ast *fix_names(struct arena *arena, struct slice text, struct table_name name) {
    const struct macro macros[] = {{"{database}", name.database}, {"{table}", name.table}};
    AUTO(buffer) out = {0};
    for (const char *at = text.data; at < text.data + text.size;) {
        const struct macro *found = NULL;
        for (size_t i = 0; i < COUNT_OF(macros); i++)
            if (text_starts_with(at, macros[i].name)) found = &macros[i];
        if (found)
            buffer_puts(&out, found->value);
        else
            buffer_put(&out, *at);
        at += found ? strlen(found->name) : 1;
    }
    return ast_string(arena, buffer_slice(&out));
}

static struct ast_list own_arguments(const struct engine_clause *engine) {
    struct ast_list own = engine->arguments;
    if (!text_equal(engine->name, "ReplicatedMergeTree"))
        own.count -= folding_arguments(engine).count;
    return own;
}

static int check_shape(const struct ast_list *arguments, struct error *err) {
    if (arguments->count != 2)
        return FAIL_HINT(
            err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, USAGE,
            "A Replicated engine takes a path and a name, or neither; not %zu arguments",
            arguments->count);
    EACH (argument, arguments) {
        const struct literal *literal = &(*argument)->literal;
        if ((*argument)->kind != AST_LITERAL || literal->kind != LITERAL_STRING ||
            strlen(literal->string.data) != literal->string.size)
            return FAIL_HINT(err, ERR_BAD_ARGUMENTS, USAGE,
                             "A replica's path and name must be string literals");
    }
    return 0;
}

int arguments_prepare(struct query *query, struct create_table *create, struct error *err) {
    struct replicator *replicator = NULL;
    TRY(replication_require(&replicator, err));
    if (fills_table(create) && query->ddl_id)
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Create the table, then run INSERT ... SELECT.",
                         "CREATE ... ON CLUSTER ... AS SELECT is not implemented for a replicated "
                         "table: every replica would insert the rows");
    const struct xml *root = query->server->config->root;
    const char *defaults[] = {
        xml_text(root, "default_replica_path", "/clickhouse/tables/{uuid}/{shard}"),
        xml_text(root, "default_replica_name", "{replica}")};
    struct ast_list given = own_arguments(&create->engine), fixed = {0};
    if (given.count) TRY(check_shape(&given, err));
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        struct slice text = given.count ? given.items[i]->literal.string : slice_of(defaults[i]);
        ARENA_PUSH(&query->arena, &fixed, fix_names(&query->arena, text, create->name));
    }
    for (size_t i = given.count; i < create->engine.arguments.count; i++)
        ARENA_PUSH(&query->arena, &fixed, create->engine.arguments.items[i]);
    create->engine.arguments = fixed;
    return 0;
}

// As in ClickHouse, a final slash is dropped and a first one may be left out.
static const char *normalize(struct arena *arena, const char *path) {
    size_t size = strlen(path);
    if (size && path[size - 1] == '/') size--;
    return arena_printf(arena, "%s%.*s", path[0] == '/' ? "" : "/", (int)size, path);
}

int arguments_resolve(const struct config *config, const struct create_table *create,
                      struct uuid uuid, struct arena *arena, const char **path, const char **name,
                      struct error *err) {
    struct ast_list own = own_arguments(&create->engine), *arguments = &own;
    TRY(check_shape(arguments, err));
    struct uuid_text id = uuid_format(uuid);
    const struct macro extra[] = {{"uuid", id.text}};
    TRY(config_expand(config, arguments->items[0]->literal.string.data, extra, 1, arena, path,
                      err));
    TRY(config_expand(config, arguments->items[1]->literal.string.data, extra, 1, arena, name,
                      err));
    if ((*path)[0] != '/' && strstr(*path, ":/"))
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Auxiliary ZooKeepers are not implemented: %s",
                    *path);
    *path = normalize(arena, *path);
    if (!keeper_path_is_valid(*path) || !(*path)[1] || strlen(*path) >= KEEPER_PATH_MAX)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, USAGE,
                         "'%.200s' is not a ZooKeeper path of 2 to %d bytes", *path,
                         KEEPER_PATH_MAX - 1);
    if (!**name || strchr(*name, '/') || strlen(*name) > REPLICA_NAME_MAX ||
        !keeper_path_is_valid(arena_printf(arena, "/%s", *name)))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, USAGE,
                         "'%.200s' is not a replica name: 1 to %d bytes, without a slash", *name,
                         REPLICA_NAME_MAX);
    return 0;
}
