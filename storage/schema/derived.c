#include "storage/schema/derived.h"

#include "storage/schema/schema.h"

int derived_check(const struct expr *expr, struct error *err) {
    if (expr->flags & (FUNCTION_VOLATILE | FUNCTION_PER_QUERY | FUNCTION_PER_SERVER))
        return FAIL(err, ERR_BAD_ARGUMENTS, "It must give the same value every time");
    if (expr->flags & EXPR_HAS_UNNEST)
        return FAIL(err, ERR_BAD_ARGUMENTS, "It cannot have arrayJoin");
    return 0;
}

static void describe_values(const struct column *values, struct buffer *out) {
    buffer_put_varint(out, values ? values->rows : 0);
    for (size_t row = 0; values && row < values->rows; row++) column_serialize(values, row, out);
}

void derived_describe(const struct schema *schema, const struct expr *expr, struct buffer *out) {
    buffer_put_string(out, slice_of(expr->type->name));
    switch (expr->kind) {
    case EXPR_INPUT:
        buffer_printf(out, "column %u", schema->stored_columns[expr->input]->id);
        break;
    case EXPR_CONSTANT: buffer_puts(out, "value "), describe_values(expr->constant, out); break;
    case EXPR_CALL: buffer_printf(out, "call %s", function_name(expr->call->function)); break;
    case EXPR_IN:
        buffer_puts(out, expr->negated ? "not in " : "in ");
        describe_values(value_set_members(expr->set), out);
        break;
    case EXPR_PARAMETER: buffer_printf(out, "parameter %zu", expr->input); break;
    case EXPR_MAP: buffer_printf(out, "map %zu", expr->input); break;
    case EXPR_FOLD: buffer_printf(out, "fold %zu", expr->input); break;
    case EXPR_AGGREGATE: buffer_printf(out, "aggregate %s", expr->spelling); break;
    case EXPR_UNNEST: buffer_puts(out, "unnest"); break;
    }
    buffer_put(out, '(');
    for (size_t i = 0; i < expr->argument_count; i++)
        derived_describe(schema, expr->arguments[i], out);
    buffer_put(out, ')');
}

struct rewriting {
    struct arena *arena;
    const struct expr_list *kept;
    bool needs_more;
};

static const struct expr *read_kept(void *context, const struct expr *expr) {
    struct rewriting *rewriting = context;
    ptrdiff_t place = expr->kind == EXPR_CONSTANT ? -1 : expr_list_find(rewriting->kept, expr);
    if (place >= 0) return expr_input(rewriting->arena, place, expr->type);
    rewriting->needs_more |= expr->kind == EXPR_INPUT || expr->kind == EXPR_AGGREGATE;
    return rewriting->needs_more ? expr : NULL;
}

const struct expr *derived_rewrite(struct arena *arena, const struct expr *expr,
                                   const struct expr_list *kept) {
    struct rewriting rewriting = {arena, kept};
    expr = expr_replace(arena, expr, read_kept, &rewriting);
    return rewriting.needs_more ? NULL : expr;
}
