// joinGet('database.table', 'column', key, ...) and joinGetOrNull. Binding a call reads the table's
// keys and that column, so a whole query sees one state of it.
#include "compute/column/key_table.h"
#include "compute/functions/definition.h"
#include "server/context/statement.h"
#include "server/context/table_argument.h"
#include "server/engines/lookup.h"

enum { TABLE, COLUMN, FIRST_KEY };
enum { OR_DEFAULT, OR_NULL };

struct lookup {
    struct key_table *keys;
    size_t key_count;
    struct column *values; // by key, and then the default
};

static void release(void *argument) {
    struct lookup *lookup = argument;
    key_table_destroy(lookup->keys);
    column_unref(lookup->values);
}

// The table gives each key once.
static int add_rows(void *context, struct block **rows, struct error *err) {
    struct lookup *lookup = context;
    const struct block *block = *rows;
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, block->rows * sizeof *ids, err));
    TRY(key_table_insert(lookup->keys, block->columns, block->rows, ids, err));
    return column_append(lookup->values, block->columns[lookup->key_count], 0, block->rows, err);
}

// Reads `columns`, the keys and then the value, as the types that they name.
static int load(struct query *query, struct table_name name, const struct header *columns,
                struct lookup *lookup, struct error *err) {
    struct select *select = select_all_from(&query->arena, (struct table_source){name});
    select->columns.count = 0;
    for (const struct field *field = columns->items; field < columns->items + columns->count;
         field++)
        ARENA_PUSH(&query->arena, &select->columns,
                   ast_column_as(&query->arena, field->name, field->type->name));
    struct stream *stream = NULL;
    TRY(run_subquery(query, select, &stream, err));
    TRY(stream_drain(query, stream, add_rows, lookup, err));
    column_push_default(lookup->values);
    return 0;
}

static int execute(struct invocation *in, struct column **out, struct error *err) {
    const struct lookup *lookup = in->state;
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, in->rows * sizeof *ids, err));
    TRY(key_table_find(lookup->keys, (struct column *const *)in->arguments + FIRST_KEY, in->rows,
                       ids, err));
    uint32_t absent = lookup->values->rows - 1;
    for (size_t row = 0; row < in->rows; row++) ids[row] = MIN(ids[row], absent);
    return column_gather(lookup->values, ids, in->rows, out, err);
}

// Both sides of each key get their common type.
static int bind_keys(struct binding *binding, struct header *keys, struct error *err) {
    if (binding->count - FIRST_KEY != keys->count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "joinGet is given %zu keys, and the table has %zu", binding->count - FIRST_KEY,
                    keys->count);
    for (size_t i = 0; i < keys->count; i++) {
        const struct type *pair[] = {type_plain(keys->items[i].type),
                                     binding->types[FIRST_KEY + i]};
        if (type_common(pair, 2, &keys->items[i].type, err))
            return FAIL(err, ERR_TYPE_MISMATCH, "Key %zu of joinGet is a %s, and the table's a %s",
                        i + 1, pair[1]->name, pair[0]->name);
        TRY(bind_as(binding, FIRST_KEY + i, keys->items[i].type, err));
    }
    return 0;
}

int join_get_contents(struct query *query, const struct ast *call, struct select **out,
                      struct error *err) {
    struct arena *arena = &query->arena;
    const struct ast *table = call->arguments.items[TABLE];
    struct table_source source = {0};
    struct relation *relation = NULL;
    struct header keys = {0};
    TRY(query_read_table_argument(query, table, &source.name, err));
    TRY(query_open_restricted(query, &source, &relation, NULL, err));
    TRY(lookup_join_keys(relation, source.name, arena, &keys, err));
    if (call->arguments.count != FIRST_KEY + keys.count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "joinGet needs the table, a column and its %zu keys", keys.count);
    struct ast **arguments =
        arena_copy(arena, call->arguments.items, call->arguments.count * sizeof *arguments);
    for (size_t i = 0; i < keys.count; i++)
        arguments[FIRST_KEY + i] = ast_identifier(arena, keys.items[i].name);
    struct select *select = *out = select_all_from(arena, (struct table_source){source.name});
    select->columns.items[0] =
        keys.count == 1 ? arguments[FIRST_KEY]
                        : ast_function(arena, "tuple", arguments + FIRST_KEY, keys.count);
    ARENA_PUSH(arena, &select->columns,
               ast_function(arena, call->name, arguments, call->arguments.count));
    return 0;
}

static int bind(struct binding *binding, struct error *err) {
    struct query *query = binding->call.context->query;
    if (!query)
        return FAIL(err, ERR_NOT_IMPLEMENTED,
                    "joinGet outside a query, as in a table's definition, is not implemented");
    struct table_source source = {0};
    struct relation *relation = NULL;
    struct header columns = {0};
    TRY(query_read_table_argument(
        query, ast_string(&query->arena, column_get_string(binding->constants[TABLE], 0)),
        &source.name, err));
    TRY(query_open_restricted(query, &source, &relation, NULL, err));
    TRY(lookup_join_keys(relation, source.name, &query->arena, &columns, err));
    TRY(bind_keys(binding, &columns, err));
    const char *name = arena_text(&query->arena, column_get_string(binding->constants[COLUMN], 0));
    ptrdiff_t position = header_find(&relation->schema->stored, name);
    if (position < 0 || header_find(&columns, name) >= 0)
        return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE,
                    "Table %s.%s has no column `%s` beside its key", source.name.database,
                    source.name.table, name);
    binding->result = type_plain(relation->schema->stored.items[position].type);
    if (binding->variant == OR_NULL) binding->result = type_nullable(binding->result);
    struct lookup *lookup = binding->call.state = ARENA_NEW(binding->arena, lookup);
    *lookup = (struct lookup){key_table_create(binding->types + FIRST_KEY, columns.count),
                              columns.count, column_empty(binding->result)};
    arena_defer(binding->arena, release, lookup);
    ARENA_PUSH(&query->arena, &columns, {name, binding->result});
    return load(query, source.name, &columns, lookup, err);
}

#define JOIN_GET(id, variant_)                                                                     \
    FUNCTION(id, "SSx*", .flags = FUNCTION_PER_QUERY | FUNCTION_PER_SERVER,                        \
             .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE, .variant = variant_, .bind = bind,     \
             .execute = execute)
JOIN_GET(joinGet, OR_DEFAULT);
JOIN_GET(joinGetOrNull, OR_NULL);
