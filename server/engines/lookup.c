// The engines Set and Join. Their rows are kept in parts, as a MergeTree without keys keeps them,
// and each query builds the set or the join's table that it needs.
#include "server/engines/lookup.h"

#include "server/context/merge_tree.h"
#include "server/executor/streams.h"
#include "storage/table/plain.h"

enum { STRICTNESS, KIND, FIRST_KEY };

struct lookup_table {
    struct engine_table base;
    struct relation_methods methods;
    VECTOR(size_t) keys; // of a Join(ANY, ...): stored columns, for which only the first row counts
    bool is_left;
};

static int read_first_rows(struct relation *relation, struct query *query,
                           const struct read_request *request, struct stream **out,
                           struct error *err) {
    struct lookup_table *self = CONTAINER_OF(relation, struct lookup_table, base.relation);
    struct header *columns = arena_copy(&query->arena, request->columns, sizeof *columns);
    size_t *keys = ARENA_ARRAY(&query->arena, size_t, self->keys.count);
    struct expr_list asked = {0};
    for (size_t i = 0; i < columns->count; i++)
        ARENA_PUSH(&query->arena, &asked, expr_input(&query->arena, i, columns->items[i].type));
    columns->capacity = 0; // so that adding copies it
    for (size_t i = 0; i < self->keys.count; i++) {
        struct field key = relation->schema->stored.items[self->keys.items[i]];
        if (header_find(columns, key.name) < 0) ARENA_PUSH(&query->arena, columns, key);
        keys[i] = header_find(columns, key.name);
    }
    struct read_request *all =
        arena_copy(&query->arena, &(struct read_request){columns, columns->count}, sizeof *all);
    TRY(merge_tree_read(self->base.parts, query, all, out, err));
    *out = stream_project(
        query, stream_limit_by(query, *out, keys, self->keys.count, (struct row_window){0, 1}),
        NULL, &asked);
    return 0;
}

int lookup_join_keys(const struct relation *relation, struct table_name name, struct arena *arena,
                     struct header *keys, struct error *err) {
    const struct lookup_table *self =
        relation->methods->read == read_first_rows
            ? CONTAINER_OF(relation, struct lookup_table, base.relation)
            : NULL;
    if (!self || !self->is_left)
        return FAIL(err, ERR_INCOMPATIBLE_TYPE_OF_JOIN,
                    "joinGet needs the engine Join(ANY, LEFT, ...), which %s.%s does not have",
                    name.database, name.table);
    for (size_t i = 0; i < self->keys.count; i++)
        ARENA_PUSH(arena, keys, relation->schema->stored.items[self->keys.items[i]]);
    return 0;
}

static bool is_word(const struct ast *node, const char *words) {
    for (struct slice rest = slice_of(words); node->kind == AST_IDENTIFIER && rest.size;)
        if (slice_is_nocase(slice_split(&rest, '|'), node->name)) return true;
    return false;
}

static int read_join_arguments(const struct table_spec *spec, struct lookup_table *self,
                               struct error *err) {
    const struct ast_list *arguments = &spec->create->engine.arguments;
    if (arguments->count <= FIRST_KEY ||
        !is_word(arguments->items[STRICTNESS], "ANY|ALL|SEMI|ANTI") ||
        !is_word(arguments->items[KIND], "LEFT|INNER|RIGHT|FULL"))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "Join takes a strictness, a kind and keys, as in Join(ANY, LEFT, id)");
    bool keeps_first = is_word(arguments->items[STRICTNESS], "ANY") &&
                       is_word(arguments->items[KIND], "LEFT|INNER");
    self->is_left = is_word(arguments->items[KIND], "LEFT");
    for (size_t i = FIRST_KEY; i < arguments->count; i++) {
        const struct ast *key = arguments->items[i];
        ptrdiff_t position =
            key->kind == AST_IDENTIFIER ? header_find(&spec->schema->stored, key->name) : -1;
        if (position < 0)
            return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE, "Key %zu of Join is not a column",
                        i - KIND);
        if (keeps_first) VECTOR_PUSH(&self->keys, position);
    }
    return 0;
}

static void destroy_lookup(struct engine_table *table) {
    struct lookup_table *self = CONTAINER_OF(table, struct lookup_table, base);
    VECTOR_FREE(&self->keys);
    mem_free(self);
}

static int open_lookup(const struct table_spec *spec, struct engine_table **out,
                       struct error *err) {
    struct lookup_table *self = NEW(lookup_table);
    bool is_set = text_equal(spec->create->engine.name, "Set");
    int code = is_set ? 0 : read_join_arguments(spec, self, err);
    if (!code) code = merge_tree_open(spec, NULL, &self->base, err);
    if (code) return destroy_lookup(&self->base), code;
    self->methods = self->keys.count
                        ? (struct relation_methods){read_first_rows,
                                                    .write = self->base.relation.methods->write}
                        : *self->base.relation.methods;
    self->base.relation = (struct relation){&self->methods, spec->schema, .only_for_in = is_set,
                                            .owner = &self->base};
    *out = &self->base;
    return 0;
}

static int truncate_lookup(struct engine_table *table, struct query *query, struct error *err) {
    return table_truncate(table->parts, query->commit_with, err);
}

REGISTER(engine, set) = {.name = "Set",
                         .prepare = engine_take_no_arguments,
                         .open = open_lookup,
                         .destroy = destroy_lookup,
                         .truncate = truncate_lookup};
REGISTER(engine, join) = {
    .name = "Join", .open = open_lookup, .destroy = destroy_lookup, .truncate = truncate_lookup};
