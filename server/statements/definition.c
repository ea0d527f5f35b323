#include "server/statements/definition.h"

#include "server/context/databases.h"
#include "server/context/merge_tree.h"
#include "server/context/statement.h"
#include "server/dictionary/stored_calls.h"

enum { MAX_COLUMNS = 10000 };

void definition_assign(struct arena *arena, struct assignment_list *clause,
                       struct assignment assignment) {
    struct assignment_list changed = {0};
    bool placed = !assignment.value;
    for (size_t i = 0; i < clause->count; i++) {
        bool same = text_equal(clause->items[i].name, assignment.name);
        if (!same || !placed) ARENA_PUSH(arena, &changed, same ? assignment : clause->items[i]);
        placed |= same;
    }
    if (!placed) ARENA_PUSH(arena, &changed, assignment);
    *clause = changed;
}

static void declare_columns(struct arena *arena, const struct header *header,
                            struct create_table *create) {
    for (const struct field *field = header->items; field < header->items + header->count; field++)
        ARENA_PUSH(arena, &create->columns,
                   (struct column_declaration){.name = field->name, .type = field->type->name});
}

static void inherit_engine(struct arena *arena, const struct engine_clause *model,
                           struct engine_clause *engine) {
    const struct engine *named = NULL;
    struct error unknown;
    if (!engine->name) {
        struct assignment_list own = engine->settings;
        engine->name = model->name;
        engine->arguments = model->arguments;
        engine->settings = model->settings;
        if (!engine->ttl.count) engine->ttl = model->ttl;
        for (size_t i = 0; i < own.count; i++)
            definition_assign(arena, &engine->settings, own.items[i]);
    }
    if (engine_find(engine->name, &named, &unknown) || !named->is_merge_tree) return;
    if (!engine->partition_by) engine->partition_by = model->partition_by;
    if (engine->order_by || engine->primary_key) return;
    if (!engine->sample_by) engine->sample_by = model->sample_by;
    engine->order_by = model->order_by;
    engine->primary_key = model->primary_key;
}

// CREATE TABLE ... AS other_table.
static int copy_model(struct query *query, struct create_table *create, struct error *err) {
    struct table_name name = query_qualify(query, create->like);
    struct engine_table *table = databases_find(query, name);
    if (!table) {
        struct relation *relation = NULL;
        TRY(relation_open(query, name, &relation, err));
        if (!create->columns.count)
            declare_columns(&query->arena, &relation->schema->stored, create);
        return 0;
    }
    struct statement *model = NULL;
    TRY(engine_table_definition(table, &query->arena, &model, err));
    if (!create->columns.count) create->constraints = model->create_table.constraints;
    if (!create->columns.count) create->columns = model->create_table.columns;
    if (!is_view(&model->create_table) && !model->create_table.like_function &&
        !model->create_table.dictionary &&
        !(model->create_table.materialized && model->create_table.materialized->to.table))
        inherit_engine(&query->arena, &model->create_table.engine, &create->engine);
    const struct engine *engine = NULL;
    struct error unknown;
    if (create->columns.items != model->create_table.columns.items ||
        engine_find(create->engine.name ? create->engine.name : "MergeTree", &engine, &unknown))
        return 0;
    if (!engine->is_merge_tree) {
        EACH (column, &create->columns) column->ttl = NULL;
        return 0;
    }
    create->indexes = model->create_table.indexes;
    create->projections = model->create_table.projections;
    return 0;
}

static int complete_merge_tree(struct query *query, struct engine_clause *engine,
                               struct error *err) {
    struct arena *arena = &query->arena;
    if (!engine->order_by)
        engine->order_by =
            engine->primary_key ? engine->primary_key : ast_function(arena, "tuple", NULL, 0);
    struct table_settings settings;
    TRY(merge_tree_settings(query->server, &engine->settings, &settings, err));
    struct assignment_list given = engine->settings;
    engine->settings = (struct assignment_list){0};
    for (size_t i = 0; i < given.count; i++)
        definition_assign(arena, &engine->settings, given.items[i]);
    // It stays as it is now, whatever becomes of the server's default.
    definition_assign(
        arena, &engine->settings,
        (struct assignment){"index_granularity", ast_uint(arena, settings.index_granularity)});
    return 0;
}

static int complete_engine(struct query *query, struct create_table *create, struct error *err) {
    struct engine_clause *clause = &create->engine;
    const struct engine *engine = NULL;
    if (!clause->name) clause->name = "MergeTree";
    TRY(engine_find(clause->name, &engine, err));
    if (engine->is_merge_tree)
        TRY(complete_merge_tree(query, clause, err));
    else if (clause->order_by || clause->partition_by || clause->primary_key || clause->sample_by)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Only the MergeTree engines have keys.",
                         "Engine %s takes no ORDER BY, PARTITION BY, PRIMARY KEY or SAMPLE BY",
                         engine->name);
    if (!engine->is_merge_tree && (create->indexes.count || create->projections.count))
        return FAIL(err, ERR_BAD_ARGUMENTS, "Engine %s has neither skip indexes nor projections",
                    engine->name);
    bool expires = clause->ttl.count;
    EACH (column, &create->columns) expires |= column->ttl != NULL;
    if (expires && !engine->is_merge_tree)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Engine %s has no TTL", engine->name);
    return engine->prepare ? engine->prepare(query, create, err) : 0;
}

// `n Nested(a T, b U)` stands for the columns `n.a Array(T)` and `n.b Array(U)`.
static int flatten_nested(struct arena *arena, struct create_table *create, struct error *err) {
    __typeof__(create->columns) flat = {0};
    EACH (column, &create->columns) {
        if (!column->type || !text_starts_with(column->type, "Nested(")) {
            ARENA_PUSH(arena, &flat, *column);
            continue;
        }
        const struct type *array = NULL;
        TRY(type_parse(slice_of(column->type), &array, err));
        const struct type *tuple = array->children[0];
        for (size_t i = 0; i < tuple->child_count; i++) {
            struct column_declaration element = *column;
            element.name = arena_printf(arena, "%s.%s", column->name, tuple->child_names[i]);
            element.type = type_array(tuple->children[i])->name;
            ARENA_PUSH(arena, &flat, element);
        }
    }
    create->columns = flat;
    return 0;
}

static int complete_columns(struct arena *arena, struct create_table *create, struct error *err) {
    AUTO(schema) *schema = NULL;
    TRY(schema_create(create, &schema, err));
    struct column_declaration *columns =
        arena_copy(arena, create->columns.items, create->columns.count * sizeof *columns);
    for (size_t i = 0; i < create->columns.count; i++) {
        const struct expr *filler = schema->columns[i].filler;
        if (columns[i].ttl && filler && filler->flags & FUNCTION_NEEDS_QUERY)
            return FAIL(err, ERR_NOT_IMPLEMENTED,
                        "A TTL for column %s, whose default reads a dictionary, is not implemented",
                        columns[i].name);
        columns[i].type = schema->columns[i].type->name;
        columns[i].codecs =
            codec_complete_clause(arena, &columns[i].codecs, schema->columns[i].type);
    }
    create->columns.items = columns;
    create->columns.capacity = create->columns.count;
    EACH (rule, &create->engine.ttl) {
        if (rule->action == TTL_RECOMPRESS)
            rule->list = codec_complete_clause(arena, &rule->list, type_of(TYPE_UINT64));
    }
    return 0;
}

int definition_complete_columns(struct query *query, struct create_table *create,
                                struct error *err) {
    struct arena *arena = &query->arena;
    TRY(flatten_nested(arena, create, err));
    if (create->columns.count > MAX_COLUMNS)
        return FAIL(err, ERR_TOO_MANY_COLUMNS, "A table has at most %d columns, not %zu",
                    MAX_COLUMNS, create->columns.count);
    TRY(dictionary_pin_calls(query, create, err));
    return complete_columns(arena, create, err);
}

int definition_complete(struct query *query, struct create_table *create,
                        const struct header *selected, struct error *err) {
    struct relation *function = NULL;
    if (create->like_function)
        TRY(relation_open_function(query, create->like_function, &function, err));
    if (function) selected = &function->schema->stored;
    if (create->like.table) TRY(copy_model(query, create, err));
    if (selected && !create->columns.count) declare_columns(&query->arena, selected, create);
    TRY(flatten_nested(&query->arena, create, err));
    TRY(complete_engine(query, create, err));
    if (!create->columns.count)
        return FAIL_HINT(err, ERR_INCORRECT_QUERY, "List them, or add AS and a table or a SELECT.",
                         "The new table has no columns");
    return definition_complete_columns(query, create, err);
}
