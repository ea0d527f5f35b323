#include "storage/schema/ttl.h"

#include "base/hash.h"
#include "compute/aggregates/aggregate.h"
#include "compute/expression/bind.h"
#include "sql/put.h"
#include "storage/schema/declare.h"

// Binds a copy, because an expression may point into its syntax.
static int bind_fixed(struct schema *schema, const struct ast *node, const struct expr **out,
                      struct error *err) {
    struct ast *copy = NULL;
    struct expr_builder builder = schema_builder(schema);
    TRY(schema_copy_expr(schema, node, &copy, err));
    TRY(schema_bind(schema, copy, &builder, out, err));
    if ((*out)->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY | FUNCTION_PER_SERVER))
        return FAIL(err, ERR_BAD_ARGUMENTS, "It must give the same value every time");
    return 0;
}

// Binds a sum again, over a wider type: one that wrapped around would make its row expire at once.
static int widen_sum(struct schema *schema, const struct ast *when, const struct expr **out,
                     struct error *err) {
    if (when->kind != AST_FUNCTION || when->arguments.count != 2 ||
        !(ast_is_function(when, "plus") || text_starts_with(when->name, "add")))
        return 0;
    struct arena *arena = &schema->arena;
    struct ast *terms[2] = {0};
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        const struct expr *term = NULL;
        struct ast *operands[] = {terms[i] = when->arguments.items[i], ast_uint(arena, 0)};
        TRY(bind_fixed(schema, terms[i], &term, err));
        if (term->type->kind == TYPE_DATE) terms[i] = ast_function(arena, "toDate32", operands, 1);
        if (term->type->kind == TYPE_DATETIME)
            terms[i] = ast_function(arena, "toDateTime64", operands, 2);
    }
    return bind_fixed(schema, ast_function(arena, when->name, terms, 2), out, err);
}

static int bind_deadline(struct schema *schema, const struct ast *when, const struct ast *where,
                         const struct expr **out, struct error *err) {
    struct expr_builder builder = schema_builder(schema);
    const struct expr *choice[3] = {0};
    TRY(bind_fixed(schema, when, out, err));
    if (!type_is_temporal((*out)->type) || (*out)->type->nullable)
        return FAIL(err, ERR_BAD_TTL_EXPRESSION, "It must be a date or a time, not %s",
                    (*out)->type->name);
    if (!expr_needs_rows(*out)) return FAIL(err, ERR_BAD_ARGUMENTS, "It must depend on a column");
    TRY(widen_sum(schema, when, out, err));
    if (type_is_date((*out)->type))
        TRY(expr_cast(&builder, *out, type_datetime64(0, NULL), out, err));
    TRY(expr_cast(&builder, *out, type_of(TYPE_INT64), out, err));
    if (!where) return 0;
    AUTO(column) *never = column_defaults(type_of(TYPE_INT64), 1);
    TRY(bind_fixed(schema, where, &choice[0], err));
    choice[1] = *out;
    choice[2] = expr_constant(builder.arena, never, 0);
    return expr_call(&builder, "if", choice, 3, out, err);
}

struct set_binder {
    struct binder binder;
    struct schema *schema;
    struct ttl_rule *rule;
};

static int bind_aggregate(struct binder *binder, const struct ast *node, const struct expr **out,
                          struct error *err) {
    struct set_binder *self = CONTAINER_OF(binder, struct set_binder, binder);
    struct arena *arena = binder->builder.arena;
    if (node->kind == AST_IDENTIFIER)
        return FAIL(err, ERR_BAD_TTL_EXPRESSION, "In SET, %s must be inside an aggregate function",
                    node->name);
    if (node->kind != AST_FUNCTION || !aggregate_exists(node->name)) return 0;
    struct expr_list parameters = {0}, arguments = {0};
    TRY(bind_list(binder, &node->parameters, &parameters, err));
    EACH (argument, &node->arguments) {
        if ((*argument)->kind == AST_ASTERISK) continue;
        TRY(bind_fixed(self->schema, *argument, out, err));
        ARENA_PUSH(arena, &arguments, *out);
    }
    TRY(expr_aggregate(arena, node->name, &parameters, &arguments, out, err));
    *out = expr_input(arena, expr_list_intern(arena, &self->rule->aggregates, *out), (*out)->type);
    return 0;
}

static int bind_assignment(struct schema *schema, const struct assignment *given,
                           struct ttl_rule *rule, struct error *err) {
    const struct schema_column *column = schema_find(schema, given->name);
    if (!column || !is_stored_kind(column->default_kind))
        return FAIL(err, ERR_BAD_TTL_EXPRESSION, "SET names %s, which the table does not store",
                    given->name);
    struct set_binder binder = {{schema_builder(schema), .hook = bind_aggregate}, schema, rule};
    struct ttl_assignment assignment = {.position = column->position};
    struct ast *copy = NULL;
    TRY(schema_copy_expr(schema, given->value, &copy, err));
    TRY(bind_expr(&binder.binder, copy, &assignment.value, err));
    TRY(expr_cast(&binder.binder.builder, assignment.value, column->type, &assignment.value, err));
    ARENA_PUSH(&schema->arena, &rule->set, assignment);
    return 0;
}

static int bind_grouping(struct schema *schema, const struct ttl_clause *clause,
                         struct ttl_rule *rule, struct error *err) {
    const struct expr_list *primary = &schema->primary_key.exprs;
    EACH (key, &clause->list) {
        const struct expr *expr = NULL;
        TRY(bind_fixed(schema, *key, &expr, err));
        if (rule->key_count == primary->count ||
            !expr_equal(expr, primary->items[rule->key_count++]))
            return FAIL(err, ERR_BAD_TTL_EXPRESSION,
                        "GROUP BY must be a prefix of the primary key");
    }
    EACH (assignment, &clause->set) TRY(bind_assignment(schema, assignment, rule, err));
    return 0;
}

static int add_clause(struct schema *schema, const struct ttl_clause *clause, struct error *err) {
    struct ttl_rule rule = {clause->action, .column = -1,
                            .destination = arena_strdup(&schema->arena, clause->destination)};
    TRY(bind_deadline(schema, clause->when, clause->where, &rule.deadline, err));
    if (rule.action == TTL_GROUP_BY) TRY(bind_grouping(schema, clause, &rule, err));
    if (rule.action == TTL_RECOMPRESS)
        TRY(codec_from_clause(&clause->list, type_of(TYPE_UINT64), &rule.codec, err));
    ARENA_PUSH(&schema->arena, &schema->ttl.rules, rule);
    return 0;
}

static int add_column_rule(struct schema *schema, const struct schema_column *column,
                           struct error *err) {
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    if (!is_stored_kind(column->default_kind) || in_key[column->position])
        return FAIL(err, ERR_ILLEGAL_COLUMN, "Only a stored column that is in no key can expire");
    struct ttl_rule rule = {TTL_DELETE, .column = (ptrdiff_t)column->position};
    TRY(bind_deadline(schema, column->ttl, NULL, &rule.deadline, err));
    ARENA_PUSH(&schema->arena, &schema->ttl.rules, rule);
    return 0;
}

static uint64_t hash_of_rules(const struct schema *schema, const struct create_table *create) {
    AUTO(buffer) text = {0};
    put_ttl(&text, "", &create->engine.ttl);
    EACH (column, &create->columns) put_column(&text, "", column);
    for (size_t i = 0; i < schema->column_count; i++) buffer_put_u32(&text, schema->columns[i].id);
    return hash_bytes(text.data, text.size) | 1;
}

int ttl_declare(struct schema *schema, const struct create_table *create, struct error *err) {
    size_t unconditional = 0;
    EACH (clause, &create->engine.ttl) {
        if ((unconditional += clause->action == TTL_DELETE && !clause->where) > 1)
            return FAIL(err, ERR_BAD_TTL_EXPRESSION, "Only one TTL may delete rows without WHERE");
        if (!add_clause(schema, clause, err)) continue;
        error_prefix(err, "In the table's TTL: ");
        return error_nonzero(err->code);
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        if (!schema->columns[i].ttl || !add_column_rule(schema, &schema->columns[i], err)) continue;
        error_prefix(err, "In the TTL of column %s: ", schema->columns[i].name);
        return error_nonzero(err->code);
    }
    if (schema->ttl.rules.count) schema->ttl.hash = hash_of_rules(schema, create);
    return 0;
}
