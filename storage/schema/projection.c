#include "storage/schema/projection.h"

#include "base/hash.h"
#include "compute/aggregates/aggregate.h"
#include "compute/expression/bind.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "storage/schema/declare.h"
#include "storage/schema/derived.h"

enum { MAX_PROJECTIONS = 25, MAX_ALIAS_USES = 1000 };

struct projection_binder {
    struct binder binder;
    struct schema *table;
    const struct select *select;
    bool *is_expanding; // by column of the SELECT: within its own alias, a name is the table's
    size_t alias_uses;
    struct projection projection;
    struct create_table layout;
};

static int bind_selected(struct projection_binder *self, size_t column, const struct expr **out,
                         struct error *err) {
    if (++self->alias_uses > self->select->columns.count + MAX_ALIAS_USES)
        return FAIL(err, ERR_TOO_BIG_AST, "Its aliases expand more than %d times", MAX_ALIAS_USES);
    self->is_expanding[column] = true;
    TRY(bind_expr(&self->binder, self->select->columns.items[column], out, err));
    self->is_expanding[column] = false;
    return 0;
}

static int bind_name(struct projection_binder *self, const struct ast *node,
                     const struct expr **out, struct error *err) {
    for (size_t i = 0; !node->table && i < self->select->columns.count; i++) {
        const char *alias = self->select->columns.items[i]->alias;
        if (alias && !self->is_expanding[i] && text_equal(alias, node->name))
            return bind_selected(self, i, out, err);
    }
    return schema_bind(self->table, node, &self->binder.builder, out, err);
}

static int bind_node(struct binder *binder, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct projection_binder *self = CONTAINER_OF(binder, struct projection_binder, binder);
    if (node->kind == AST_IDENTIFIER) return bind_name(self, node, out, err);
    if (node->window) return FAIL(err, ERR_ILLEGAL_PROJECTION, "It cannot have a window function");
    if (node->kind != AST_FUNCTION || function_find(node->name) || !aggregate_exists(node->name))
        return 0;
    struct expr_list parameters = {0}, arguments = {0};
    bool counts_rows = node->arguments.count == 1 && node->arguments.items[0]->kind == AST_ASTERISK;
    TRY(bind_list(binder, &node->parameters, &parameters, err));
    if (!counts_rows) TRY(bind_list(binder, &node->arguments, &arguments, err));
    return expr_aggregate(binder->builder.arena, node->name, &parameters, &arguments, out, err);
}

static const char *stored_type(struct arena *arena, const struct expr *expr) {
    if (expr->kind != EXPR_AGGREGATE) return expr->type->name;
    AUTO(buffer) name = {0};
    buffer_printf(&name, "AggregateFunction(%s", expr->spelling);
    for (size_t i = 0; i < expr->argument_count; i++)
        buffer_printf(&name, ", %s", expr->arguments[i]->type->name);
    return arena_printf(arena, "%s)", buffer_text(&name));
}

// A computed column is named by its place, behind a dot so that no column of the table is.
static int add_column(struct projection_binder *self, const struct expr *expr, struct error *err) {
    struct arena *arena = &self->table->arena;
    size_t count = self->projection.columns.count;
    TRY(derived_check(expr, err));
    if (expr->kind == EXPR_CONSTANT ||
        expr_list_intern(arena, &self->projection.columns, expr) < count)
        return 0;
    struct column_declaration column = {arena_printf(arena, ".%zu", count + 1),
                                        stored_type(arena, expr)};
    if (expr->kind == EXPR_INPUT) {
        column.name = self->table->stored.items[expr->input].name;
        column.codecs = self->table->stored_columns[expr->input]->codec_clause;
    }
    ARENA_PUSH(arena, &self->layout.columns, column);
    return 0;
}

// Adds each node of that kind within `expr`.
static int add_nodes(struct projection_binder *self, const struct expr *expr, enum expr_kind kind,
                     struct error *err) {
    if (expr->kind == kind) return add_column(self, expr, err);
    for (size_t i = 0; i < expr->argument_count; i++)
        TRY(add_nodes(self, expr->arguments[i], kind, err));
    return 0;
}

static int add_keys(struct projection_binder *self, struct error *err) {
    struct arena *arena = &self->table->arena;
    struct ast_list keys = self->select->group_by, names = {0};
    EACH (item, &self->select->order_by) {
        if (item->descending || item->nulls_first || item->with_fill || !item->expr)
            return FAIL(err, ERR_ILLEGAL_PROJECTION, "Its ORDER BY can only list expressions");
        struct ast_list parts = ast_key_parts(arena, item->expr);
        EACH (part, &parts) ARENA_PUSH(arena, &keys, *part);
    }
    EACH (key, &keys) {
        const struct expr *expr = NULL;
        TRY(bind_expr(&self->binder, *key, &expr, err));
        if (expr->flags & EXPR_HAS_AGGREGATE || expr->kind == EXPR_CONSTANT)
            return FAIL(err, ERR_ILLEGAL_PROJECTION, "A key cannot be an aggregate or a constant");
        TRY(add_column(self, expr, err));
    }
    self->projection.key_count = self->projection.columns.count;
    EACH (column, &self->layout.columns)
        ARENA_PUSH(arena, &names, ast_identifier(arena, column->name));
    self->layout.engine.order_by = ast_function(arena, "tuple", names.items, names.count);
    for (size_t i = 0; !self->projection.aggregates && i < self->projection.key_count; i++)
        TRY(add_nodes(self, self->projection.columns.items[i], EXPR_INPUT, err));
    return 0;
}

static int add_all_columns(struct projection_binder *self, const struct ast *asterisk,
                           struct error *err) {
    const struct schema *table = self->table;
    if (self->projection.aggregates || asterisk->name || asterisk->arguments.count ||
        asterisk->parameters.count)
        return FAIL(err, ERR_ILLEGAL_PROJECTION,
                    "It can have only a plain *, and only with ORDER BY");
    for (size_t i = 0; i < table->stored.count; i++)
        if (table->stored_columns[i]->default_kind != DEFAULT_MATERIALIZED)
            TRY(add_column(self, expr_input(&self->table->arena, i, table->stored.items[i].type),
                           err));
    return 0;
}

static int add_selected(struct projection_binder *self, size_t column, struct error *err) {
    const struct ast *node = self->select->columns.items[column];
    const struct expr *expr = NULL;
    if (node->kind == AST_ASTERISK) return add_all_columns(self, node, err);
    TRY(bind_selected(self, column, &expr, err));
    if (!self->projection.aggregates)
        return expr->flags & EXPR_HAS_AGGREGATE
                   ? FAIL(err, ERR_NOT_AN_AGGREGATE, "With aggregates it cannot have ORDER BY")
                   : add_column(self, expr, err);
    TRY(add_nodes(self, expr, EXPR_AGGREGATE, err));
    if (derived_rewrite(&self->table->arena, expr, &self->projection.columns)) return 0;
    return FAIL_HINT(err, ERR_NOT_AN_AGGREGATE, "Add GROUP BY or ORDER BY.",
                     "Its column %zu is neither under an aggregate function nor a key", column + 1);
}

static int check_shape(const struct select *select, struct error *err) {
    struct select allowed = {.columns = select->columns, .group_by = select->group_by};
    if (!allowed.group_by.count) allowed.order_by = select->order_by;
    AUTO(buffer) given = {0}, reduced = {0};
    print_select(&given, select);
    print_select(&reduced, &allowed);
    if (slice_equal(buffer_slice(&given), buffer_slice(&reduced))) return 0;
    return FAIL(err, ERR_ILLEGAL_PROJECTION,
                "It can have nothing but a list of columns, and either GROUP BY or ORDER BY");
}

static uint64_t hash_of(const struct schema *table, const struct projection *projection) {
    AUTO(buffer) text = {0};
    buffer_printf(&text, "projection %d %zu ", projection->aggregates, projection->key_count);
    EACH (column, &projection->columns) derived_describe(table, *column, &text);
    return hash_bytes(text.data, text.size);
}

static void release_schema(void *schema) { schema_unref(schema); }

static int declare(struct schema *table, const struct projection_declaration *given,
                   struct error *err) {
    struct arena *arena = &table->arena;
    EACH (other, &table->projections)
        if (text_equal(other->name, given->name))
            return FAIL(err, ERR_ILLEGAL_PROJECTION, "Another has that name");
    TRY(check_shape(given->select, err));
    AUTO(buffer) text = {0};
    struct statement *copy = NULL; // an expression may point into its syntax
    print_select(&text, given->select);
    TRY(parse_statement(buffer_slice(&text), arena, &copy, err));
    const struct select *select = copy->select;
    struct projection_binder self = {{schema_builder(table), &table->stored, bind_node},
                                     table,
                                     select,
                                     ARENA_ARRAY(arena, bool, select->columns.count),
                                     .projection = {arena_strdup(arena, given->name),
                                                    arena_text(arena, buffer_slice(&text)),
                                                    .aggregates = !select->order_by.count}};
    self.layout.engine.name = self.projection.aggregates ? "AggregatingMergeTree" : "MergeTree";
    TRY(add_keys(&self, err));
    for (size_t i = 0; i < select->columns.count; i++) TRY(add_selected(&self, i, err));
    struct schema *schema = NULL;
    TRY(schema_create(&self.layout, &schema, err));
    arena_defer(arena, release_schema, schema);
    self.projection.schema = schema;
    self.projection.hash = hash_of(table, &self.projection);
    ARENA_PUSH(arena, &table->projections, self.projection);
    return 0;
}

int projections_declare(struct schema *schema, const struct create_table *create,
                        struct error *err) {
    if (create->projections.count > MAX_PROJECTIONS)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A table has at most %d projections", MAX_PROJECTIONS);
    EACH (given, &create->projections) {
        if (!declare(schema, given, err)) continue;
        error_prefix(err, "In projection %s: ", given->name);
        return error_nonzero(err->code);
    }
    return 0;
}
