#include "storage/schema/schema.h"

#include "compute/aggregates/stored.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "storage/schema/declare.h"

const struct function_context schema_no_query = {
    .database = "", .user = "", .host_name = "", .query_id = ""};

struct schema *schema_ref(const struct schema *schema) {
    struct schema *shared = (struct schema *)schema;
    shared->refs++;
    return shared;
}

void schema_unref(struct schema *schema) {
    if (!schema || --schema->refs) return;
    map_cleanup(&schema->by_name);
    arena_cleanup(&schema->arena);
    mem_free(schema);
}

const struct schema_column *schema_find(const struct schema *schema, const char *name) {
    return map_get(&schema->by_name, slice_of(name));
}

struct slice nested_name(const char *column) {
    const char *dot = strchr(column, '.');
    return SLICE(column, dot ? dot - column : 0);
}

bool *schema_key_columns(const struct schema *schema) {
    bool *used = mem_alloc(schema->stored.count);
    EACH (key, &schema->sorting_key.exprs) expr_mark_inputs(*key, used);
    EACH (key, &schema->partition_key.exprs) expr_mark_inputs(*key, used);
    return used;
}

struct expr_builder schema_builder(struct schema *schema) {
    return (struct expr_builder){&schema->arena, &schema_no_query};
}

const struct schema_column *schema_find_identifier(const struct schema *schema,
                                                   const struct ast *node) {
    if (node->kind != AST_IDENTIFIER) return NULL;
    if (!node->table) return schema_find(schema, node->name);
    AUTO_FREE char *name = mem_printf("%s.%s", node->table, node->name);
    return schema_find(schema, name);
}

static int check_storable(const struct schema_column *column, const struct type *type,
                          struct error *err) {
    if (type->kind == TYPE_NOTHING || type->kind == TYPE_INTERVAL)
        return FAIL_HINT(err, ERR_DATA_TYPE_CANNOT_BE_USED_IN_TABLES, "Cast it to another type.",
                         "Column %s has the type %s, which a table cannot hold", column->name,
                         column->type->name);
    for (size_t i = 0; i < type->child_count; i++)
        TRY(check_storable(column, type->children[i], err));
    return 0;
}

static int copy_expr(struct arena *arena, const struct ast *node, struct ast **out,
                     struct error *err) {
    AUTO(buffer) text = {0};
    print_expr(&text, node);
    return parse_expression(buffer_slice(&text), arena, out, err);
}

int schema_copy_expr(struct schema *schema, const struct ast *node, struct ast **out,
                     struct error *err) {
    return copy_expr(&schema->arena, node, out, err);
}

int schema_copy_list(struct schema *schema, const struct ast_list *list, struct ast_list *out,
                     struct error *err) {
    EACH (node, list) {
        ARENA_PUSH(&schema->arena, out, NULL);
        TRY(copy_expr(&schema->arena, *node, &out->items[out->count - 1], err));
    }
    return 0;
}

static int copy_codecs(struct arena *arena, const struct ast_list *codecs, struct ast_list *out,
                       struct error *err) {
    for (size_t i = 0; i < codecs->count; i++) {
        const struct ast *codec = codecs->items[i];
        struct ast *copy = ast_function(arena, arena_strdup(arena, codec->name), NULL, 0);
        for (size_t j = 0; j < codec->arguments.count; j++) {
            struct ast *argument = NULL;
            TRY(copy_expr(arena, codec->arguments.items[j], &argument, err));
            ARENA_PUSH(arena, &copy->arguments, argument);
        }
        ARENA_PUSH(arena, out, copy);
    }
    return 0;
}

static int declare_column(struct schema *schema, const struct column_declaration *declared,
                          struct schema_column *column, struct error *err) {
    struct arena *arena = &schema->arena;
    column->name = arena_strdup(arena, declared->name);
    column->comment = arena_strdup(arena, declared->comment ? declared->comment : "");
    column->default_kind = declared->default_kind;
    if (map_put(&schema->by_name, slice_of(column->name), column))
        return FAIL(err, ERR_ILLEGAL_COLUMN, "Column %s is declared twice", column->name);
    if (declared->type) TRY(type_parse(slice_of(declared->type), &column->type, err));
    struct ast *value = NULL;
    if (declared->default_expr) TRY(copy_expr(arena, declared->default_expr, &value, err));
    column->default_expr = value;
    struct ast *ttl = NULL;
    if (declared->ttl) TRY(copy_expr(arena, declared->ttl, &ttl, err));
    column->ttl = ttl;
    if (!column->type && !value)
        return FAIL(err, ERR_SYNTAX_ERROR, "Column %s needs a type or a default", column->name);
    return copy_codecs(arena, &declared->codecs, &column->codec_clause, err);
}

static void give_positions(struct schema *schema, struct schema_column *columns) {
    const struct schema_column **placed =
        ARENA_ARRAY(&schema->arena, const struct schema_column *, schema->column_count);
    struct header *all = &schema->insertable;
    for (int is_ephemeral = 0; is_ephemeral <= 1; is_ephemeral++) {
        schema->stored.count = all->count;
        for (struct schema_column *column = columns; column < columns + schema->column_count;
             column++) {
            if (is_ephemeral ? column->default_kind != DEFAULT_EPHEMERAL
                             : !is_stored_kind(column->default_kind))
                continue;
            placed[column->position = all->count] = column;
            ARENA_PUSH(&schema->arena, all, (struct field){column->name, column->type});
        }
    }
    schema->stored.items = all->items;
    schema->stored_columns = placed;
}

static int add_columns(struct schema *schema, const struct create_table *create,
                       struct error *err) {
    struct arena *arena = &schema->arena;
    size_t count = schema->column_count = create->columns.count;
    struct schema_column *columns = ARENA_ARRAY(arena, struct schema_column, count);
    schema->columns = columns;
    for (size_t i = 0; i < count; i++) {
        TRY(declare_column(schema, &create->columns.items[i], &columns[i], err));
        columns[i].id = create->version ? create->columns.items[i].id : i + 1;
    }
    give_positions(schema, columns);
    if (!schema->stored.count)
        return FAIL(err, ERR_EMPTY_LIST_OF_COLUMNS_PASSED,
                    "A table needs at least one column that is neither an ALIAS nor EPHEMERAL");
    TRY(defaults_resolve(schema, err));
    for (size_t i = 0; i < count; i++) {
        TRY(check_storable(&columns[i], columns[i].type, err));
        TRY(aggregate_check_type(columns[i].type, err));
        TRY(codec_from_clause(&columns[i].codec_clause, columns[i].type, &columns[i].codec, err));
    }
    return 0;
}

static int add_constraints(struct schema *schema, const struct create_table *create,
                           struct error *err) {
    AUTO(map) names = {0};
    EACH (given, &create->constraints) {
        AUTO(arena) arena = {0};
        const struct expr *condition = NULL;
        if (map_put(&names, slice_of(given->name), schema))
            return FAIL(err, ERR_ILLEGAL_COLUMN, "The table already has a constraint %s",
                        given->name);
        if (schema_bind_inserted(schema, given->expr,
                                 &(struct expr_builder){&arena, &schema_no_query}, &condition, err))
            return error_prefix(err, "In constraint %s: ", given->name), error_nonzero(err->code);
        if (condition->type->physical != TYPE_UINT8)
            return FAIL(err, ERR_UNSUPPORTED_METHOD, "Constraint %s gives a %s, not a condition",
                        given->name, condition->type->name);
        if (given->is_assumed) continue;
        struct constraint_declaration check = {arena_strdup(&schema->arena, given->name)};
        TRY(copy_expr(&schema->arena, given->expr, &check.expr, err));
        ARENA_PUSH(&schema->arena, &schema->checks, check);
    }
    return 0;
}

int schema_create(const struct create_table *create, struct schema **out, struct error *err) {
    TRACK(tracker_root());
    AUTO(schema) *schema = NEW(schema);
    schema->refs = 1;
    TRY(add_columns(schema, create, err));
    TRY(folding_declare(schema, &create->engine, err));
    TRY(keys_declare(schema, &create->engine, err));
    TRY(add_constraints(schema, create, err));
    TRY(folding_assign_roles(schema, err));
    TRY(defaults_declare_fillers(schema, create, err));
    TRY(ttl_declare(schema, create, err));
    TRY(skip_indexes_declare(schema, create, err));
    TRY(projections_declare(schema, create, err));
    schema->version = create->version;
    *out = MOVE(schema);
    return 0;
}

static void describe_key(const char *title, const struct schema_key *key, struct buffer *out) {
    buffer_printf(out, "%s: ", title);
    print_expr_list(out, &key->syntax);
    buffer_put(out, '\n');
}

const char *default_kind_name(enum default_kind kind) {
    static const char *const names[] = {[DEFAULT_NONE] = "",
                                        [DEFAULT_VALUE] = "DEFAULT",
                                        [DEFAULT_MATERIALIZED] = "MATERIALIZED",
                                        [DEFAULT_ALIAS] = "ALIAS",
                                        [DEFAULT_EPHEMERAL] = "EPHEMERAL"};
    return names[kind];
}

void schema_describe(const struct schema *schema, struct buffer *out) {
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        buffer_puts(out, "column ");
        print_identifier(out, column->name);
        buffer_printf(out, " %s", column->type->name);
        if (column->default_kind)
            buffer_printf(out, " %s ", default_kind_name(column->default_kind));
        if (column->default_expr) print_expr(out, column->default_expr);
        if (column->codec_clause.count) {
            buffer_puts(out, " CODEC ");
            codec_print_clause(&column->codec_clause, out);
        }
        buffer_put(out, '\n');
    }
    EACH (index, &schema->indexes) buffer_printf(out, "index %s\n", index->definition);
    EACH (projection, &schema->projections)
        buffer_printf(out, "projection %s %s\n", projection->name, projection->query);
    describe_key("partition key", &schema->partition_key, out);
    describe_key("sorting key", &schema->sorting_key, out);
    describe_key("primary key", &schema->primary_key, out);
    buffer_printf(out, "engine: %s ", fold_engine_name(schema->folding.kind));
    print_expr_list(out, &schema->folding.arguments);
    buffer_put(out, '\n');
}
