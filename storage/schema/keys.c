// Checks and binds PARTITION BY, ORDER BY, PRIMARY KEY and SAMPLE BY.
#include "compute/expression/bind.h"
#include "storage/schema/declare.h"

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
    TRY(schema_copy_expr(schema, node, &copy, err));
    key->syntax = ast_key_parts(&schema->arena, copy);
    struct binder binder = {{&schema->arena, &schema_no_query}, &schema->stored, NULL};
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

int keys_declare(struct schema *schema, const struct engine_clause *engine, struct error *err) {
    TRY(add_keys(schema, engine, err));
    return add_sampling_key(schema, engine->sample_by, err);
}
