// Binds the columns' default expressions, which may use each other.
#include "compute/expression/subcolumn.h"
#include "storage/schema/declare.h"

enum { MAX_DEFAULT_DEPTH = 100, MAX_EXPANDED_ALIASES = 10000 };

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

// The column that the node names, or names a part of.
static const struct schema_column *find_owner(const struct schema *schema, struct ast node) {
    AUTO(arena) arena = {0};
    for (struct ast owner;; node = owner) {
        const struct schema_column *column = schema_find_identifier(schema, &node);
        if (column || !split_subcolumn(&arena, &node, &owner, &(const char *){NULL})) return column;
    }
}

static int resolve_references(struct resolver *resolver, struct schema_column *column,
                              const struct ast *node, uint8_t *height, struct error *err) {
    const struct schema_column *used = find_owner(resolver->schema, *node);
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
    TRY(schema_bind_default(schema, column, &(struct expr_builder){&arena, &schema_no_query},
                            &value, err));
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

int defaults_resolve(struct schema *schema, struct error *err) {
    AUTO_FREE uint8_t *heights = mem_alloc(schema->column_count);
    struct resolver resolver = {schema, heights, 0};
    for (size_t i = 0; i < schema->column_count; i++) TRY(resolve_column(&resolver, i, err));
    return 0;
}

// A column of a key is filled with one value, whatever its default: old parts must stay sorted.
int defaults_declare_fillers(struct schema *schema, const struct create_table *create,
                             struct error *err) {
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    for (size_t i = 0; i < schema->column_count; i++) {
        struct schema_column *column = (struct schema_column *)&schema->columns[i];
        if (!is_stored_kind(column->default_kind) || !column->default_expr ||
            in_key[column->position])
            continue;
        struct function_context *context =
            arena_copy(&schema->arena, &schema_no_query, sizeof schema_no_query);
        context->now_us = create->columns.items[i].added_s * 1000000ULL;
        TRY(schema_bind_default(schema, column, &(struct expr_builder){&schema->arena, context},
                                &column->filler, err));
    }
    return 0;
}
