#include "storage/part/schema.h"

#include "compute/aggregates/stored.h"
#include "compute/expression/bind.h"
#include "sql/parser.h"
#include "sql/print.h"

enum { MAX_DEFAULT_DEPTH = 100, MAX_EXPANDED_ALIASES = 10000 };

// Keys may not depend on a query, and defaults are bound here only to be checked.
static const struct function_context no_query = {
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
    return (struct expr_builder){&schema->arena, &no_query};
}

const struct schema_column *schema_find_identifier(const struct schema *schema,
                                                   const struct ast *node) {
    if (node->kind != AST_IDENTIFIER) return NULL;
    if (!node->table) return schema_find(schema, node->name);
    AUTO_FREE char *name = mem_printf("%s.%s", node->table, node->name);
    return schema_find(schema, name);
}

struct default_binder {
    struct binder binder;
    const struct schema *schema;
    size_t expanded;
    bool is_inserting;
};

static int bind_value(struct binder *binder, const struct schema_column *column,
                      const struct expr **out, struct error *err) {
    if (!column->default_expr) {
        AUTO(column) *zero = column_defaults(column->type, 1);
        return *out = expr_constant(binder->builder.arena, zero, 0), 0;
    }
    TRY(bind_expr(binder, column->default_expr, out, err));
    return column->type ? expr_cast(&binder->builder, *out, column->type, out, err) : 0;
}

static int expand_column(struct binder *binder, const struct ast *node, const struct expr **out,
                         struct error *err) {
    struct default_binder *self = CONTAINER_OF(binder, struct default_binder, binder);
    const struct schema_column *column = schema_find_identifier(self->schema, node);
    if (!column) return 0;
    if (self->is_inserting ? column->default_kind != DEFAULT_ALIAS
                           : is_stored_kind(column->default_kind)) {
        *out = expr_input(binder->builder.arena, column->position, column->type);
        return 0;
    }
    if (++self->expanded > MAX_EXPANDED_ALIASES)
        return FAIL(err, ERR_TOO_BIG_AST, "ALIAS columns expand more than %d times",
                    MAX_EXPANDED_ALIASES);
    return bind_value(binder, column, out, err);
}

int schema_bind(const struct schema *schema, const struct ast *node,
                const struct expr_builder *builder, const struct expr **out, struct error *err) {
    struct default_binder binder = {{*builder, &schema->stored, expand_column}, schema, 0};
    return bind_expr(&binder.binder, node, out, err);
}

int schema_bind_inserted(const struct schema *schema, const struct ast *node,
                         const struct expr_builder *builder, const struct expr **out,
                         struct error *err) {
    struct default_binder binder = {
        {*builder, &schema->insertable, expand_column}, schema, 0, true};
    return bind_expr(&binder.binder, node, out, err);
}

int schema_bind_default(const struct schema *schema, const struct schema_column *column,
                        const struct expr_builder *builder, const struct expr **out,
                        struct error *err) {
    struct default_binder binder = {{*builder, &schema->stored, expand_column}, schema, 0};
    int code = bind_value(&binder.binder, column, out, err);
    if (code) error_prefix(err, "In the default of column %s: ", column->name);
    return code;
}

// Visits columns in the order that their defaults depend on each other.
struct resolver {
    struct schema *schema;
    uint8_t *heights; // by column: 0 unseen, VISITING, or else the length of its longest chain
    size_t depth;
};

enum { VISITING = UINT8_MAX };

static int resolve_column(struct resolver *resolver, size_t index, struct error *err);

static int resolve_references(struct resolver *resolver, struct schema_column *column,
                              const struct ast *node, uint8_t *height, struct error *err) {
    const struct schema_column *used = schema_find_identifier(resolver->schema, node);
    if (used) {
        size_t index = used - resolver->schema->columns;
        TRY(resolve_column(resolver, index, err));
        *height = MAX(*height, resolver->heights[index]);
        column->reads_ephemeral |= used->default_kind == DEFAULT_EPHEMERAL ||
                                   (used->default_kind == DEFAULT_ALIAS && used->reads_ephemeral);
    }
    for (size_t i = 0; i < node->arguments.count; i++)
        TRY(resolve_references(resolver, column, node->arguments.items[i], height, err));
    return 0;
}

static bool reads_a_column(const struct expr *expr) {
    for (size_t i = 0; i < expr->argument_count; i++)
        if (reads_a_column(expr->arguments[i])) return true;
    return expr->kind == EXPR_INPUT;
}

static int check_default(struct schema *schema, struct schema_column *column, struct error *err) {
    AUTO(arena) arena = {0};
    const struct expr *value = NULL;
    TRY(schema_bind_default(schema, column, &(struct expr_builder){&arena, &no_query}, &value,
                            err));
    if (!column->type) column->type = value->type;
    if (value->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY) || reads_a_column(value)) return 0;
    // It would fail in the same way on every insert.
    AUTO(block) *one_row = block_create(0, 1);
    AUTO(column) *result = NULL;
    int code = expr_evaluate(value, one_row, &result, err);
    if (code) error_prefix(err, "In the default of column %s: ", column->name);
    return code;
}

static int resolve_column(struct resolver *resolver, size_t index, struct error *err) {
    struct schema *schema = resolver->schema;
    struct schema_column *column = (struct schema_column *)&schema->columns[index];
    if (resolver->heights[index] == VISITING)
        return FAIL(err, ERR_CYCLIC_ALIASES, "The default of column %s depends on itself",
                    column->name);
    if (resolver->heights[index]) return 0;
    uint8_t height = 0;
    if (column->default_expr) {
        resolver->heights[index] = VISITING;
        if (++resolver->depth <= MAX_DEFAULT_DEPTH)
            TRY(resolve_references(resolver, column, column->default_expr, &height, err));
        if (resolver->depth-- > MAX_DEFAULT_DEPTH || height > MAX_DEFAULT_DEPTH)
            return FAIL(err, ERR_TOO_DEEP_AST, "More than %d defaults depend on each other in turn",
                        MAX_DEFAULT_DEPTH);
        TRY(check_default(schema, column, err));
    }
    resolver->heights[index] = height + 1;
    if (column->default_kind != DEFAULT_ALIAS)
        schema->insertable.items[column->position].type = column->type;
    return 0;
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
    AUTO_FREE uint8_t *heights = mem_alloc(count);
    struct resolver resolver = {schema, heights, 0};
    for (size_t i = 0; i < count; i++) {
        TRY(resolve_column(&resolver, i, err));
        TRY(check_storable(&columns[i], columns[i].type, err));
        TRY(aggregate_check_type(columns[i].type, err));
        TRY(codec_from_clause(&columns[i].codec_clause, columns[i].type, &columns[i].codec, err));
    }
    return 0;
}

static int check_key_element(const struct schema_key *key, const struct expr *expr,
                             struct error *err) {
    if (expr->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY | FUNCTION_PER_SERVER))
        return FAIL(err, ERR_BAD_ARGUMENTS, "It must give the same value every time");
    if (expr->kind == EXPR_CONSTANT)
        return FAIL_HINT(err, ERR_ILLEGAL_COLUMN, "For no key at all, write tuple().",
                         "It cannot be a constant");
    for (size_t i = 0; i < key->exprs.count; i++)
        if (expr_equal(key->exprs.items[i], expr))
            return FAIL(err, ERR_BAD_ARGUMENTS, "It is in the key twice");
    return 0;
}

static int add_key(struct schema *schema, const char *clause, const struct ast *node,
                   struct schema_key *key, struct error *err) {
    if (!node) return 0;
    struct ast *copy = NULL;
    TRY(copy_expr(&schema->arena, node, &copy, err));
    key->syntax = ast_key_parts(&schema->arena, copy);
    struct binder binder = {{&schema->arena, &no_query}, &schema->stored, NULL};
    for (size_t i = 0; i < key->syntax.count; i++) {
        const struct expr *expr = NULL;
        if (bind_expr(&binder, key->syntax.items[i], &expr, err) ||
            check_key_element(key, expr, err)) {
            error_prefix(err, "In element %zu of %s: ", i + 1, clause);
            return error_nonzero(err->code);
        }
        ARENA_PUSH(&schema->arena, &key->exprs, expr);
    }
    return 0;
}

// VersionedCollapsingMergeTree sorts by its version too.
static void append_version(struct schema *schema) {
    struct schema_key *key = &schema->sorting_key;
    const struct field *field = &schema->stored.items[schema->folding.version];
    const struct expr *version = expr_input(&schema->arena, schema->folding.version, field->type);
    if (expr_list_find(&key->exprs, version) >= 0) return;
    ARENA_PUSH(&schema->arena, &key->exprs, version);
    ARENA_PUSH(&schema->arena, &key->syntax, ast_identifier(&schema->arena, field->name));
}

static int add_keys(struct schema *schema, const struct engine_clause *engine, struct error *err) {
    const struct ast *order_by = engine->order_by ? engine->order_by : engine->primary_key;
    const struct ast *primary_key = engine->primary_key ? engine->primary_key : order_by;
    TRY(add_key(schema, "PARTITION BY", engine->partition_by, &schema->partition_key, err));
    TRY(add_key(schema, "ORDER BY", order_by, &schema->sorting_key, err));
    TRY(add_key(schema, "PRIMARY KEY", primary_key, &schema->primary_key, err));
    if (schema->folding.kind == FOLD_VERSIONED) append_version(schema);
    const struct expr_list *primary = &schema->primary_key.exprs;
    const struct expr_list *sorting = &schema->sorting_key.exprs;
    for (size_t i = 0; i < primary->count; i++)
        if (i >= sorting->count || !expr_equal(primary->items[i], sorting->items[i]))
            return FAIL(err, ERR_BAD_ARGUMENTS,
                        "PRIMARY KEY must be a prefix of ORDER BY, but its element %zu differs",
                        i + 1);
    for (size_t i = 0; i < schema->partition_key.exprs.count; i++)
        if (type_is_float(schema->partition_key.exprs.items[i]->type))
            return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Round it to an integer.",
                             "PARTITION BY cannot be a floating-point number");
    return 0;
}

static int add_sampling_key(struct schema *schema, const struct ast *node, struct error *err) {
    const struct expr_list *key = &schema->sampling_key.exprs;
    TRY(add_key(schema, "SAMPLE BY", node, &schema->sampling_key, err));
    if (!node) return 0;
    if (key->count != 1 || expr_list_find(&schema->primary_key.exprs, key->items[0]) < 0)
        return FAIL(err, ERR_BAD_ARGUMENTS, "SAMPLE BY must be one element of the primary key");
    if (key->items[0]->type->kind <= TYPE_UINT64 && !key->items[0]->type->nullable) return 0;
    return FAIL_HINT(err, ERR_ILLEGAL_TYPE_OF_COLUMN_FOR_FILTER,
                     "Wrap it in a hash function, such as cityHash64.",
                     "SAMPLE BY has the type %s, but must be an unsigned integer",
                     key->items[0]->type->name);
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
        if (schema_bind_inserted(schema, given->expr, &(struct expr_builder){&arena, &no_query},
                                 &condition, err))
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

// A column of a key is filled with one value, whatever its default: old parts must stay sorted.
static int add_fillers(struct schema *schema, const struct create_table *create,
                       struct error *err) {
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct schema_column *column = (struct schema_column *)&schema->columns[i];
        if (!is_stored_kind(column->default_kind) || !column->default_expr ||
            in_key[column->position])
            continue;
        struct function_context *context = arena_copy(&schema->arena, &no_query, sizeof no_query);
        context->now_us = create->columns.items[i].added_s * 1000000ULL;
        TRY(schema_bind_default(schema, column, &(struct expr_builder){&schema->arena, context},
                                &column->filler, err));
    }
    return 0;
}

int schema_create(const struct create_table *create, struct schema **out, struct error *err) {
    TRACK(tracker_root());
    AUTO(schema) *schema = NEW(schema);
    schema->refs = 1;
    TRY(add_columns(schema, create, err));
    TRY(folding_declare(schema, &create->engine, err));
    TRY(add_keys(schema, &create->engine, err));
    TRY(add_sampling_key(schema, create->engine.sample_by, err));
    TRY(add_constraints(schema, create, err));
    TRY(folding_assign_roles(schema, err));
    TRY(add_fillers(schema, create, err));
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
