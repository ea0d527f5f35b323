#include "compute/expression/subcolumn.h"

#include "compute/expression/lambda.h"

static bool has_element(const struct type *type, const char *name) {
    for (size_t i = 0; type->child_names && i < type->child_count; i++)
        if (text_equal(type->child_names[i], name)) return true;
    return false;
}

// `levels` arrays lie around the value.
static const char *function_for(const struct type *type, const char *name, size_t levels) {
    uint64_t level = 0;
    if (type->kind == TYPE_ARRAY && text_starts_with(name, "size") &&
        slice_to_u64(slice_of(name + strlen("size")), &level) && level == levels)
        return "length";
    if (type->kind == TYPE_STRING && !type->state && text_equal(name, "size")) return "length";
    if (type->nullable && text_equal(name, "null")) return "isNull";
    if (type->is_map && text_equal(name, "keys")) return "mapKeys";
    return type->is_map && text_equal(name, "values") ? "mapValues" : NULL;
}

static int bind_within(struct binder *binder, const struct expr *whole, const char *name,
                       size_t levels, const struct expr **out, struct error *err) {
    const struct expr_builder *builder = &binder->builder;
    const char *function = function_for(whole->type, name, levels);
    if (function) return expr_call(builder, function, &whole, 1, out, err);
    if (has_element(whole->type, name)) {
        const struct expr *pair[] = {whole, NULL};
        TRY(bind_expr(binder, ast_string(builder->arena, slice_of(name)), &pair[1], err));
        return expr_call(builder, "tupleElement", pair, 2, out, err);
    }
    size_t number = lambda_next_number(binder) + levels;
    if (whole->type->kind != TYPE_ARRAY || whole->type->is_map || number >= EXPR_MAX_PARAMETERS)
        return 0;
    const struct expr *each = NULL;
    TRY(bind_within(binder, expr_parameter(builder->arena, number, whole->type->children[0]), name,
                    levels + 1, &each, err));
    return each ? expr_lambda(builder, EXPR_MAP, number, each, &(struct expr_list){&whole, 1}, out,
                              err)
                : 0;
}

int bind_subcolumn(struct binder *binder, const struct expr *whole, const char *name,
                   const struct expr **out, struct error *err) {
    *out = NULL;
    return bind_within(binder, whole, name, 0, out, err);
}

bool split_subcolumn(struct arena *arena, const struct ast *node, struct ast *owner,
                     const char **part) {
    enum { LONGEST_PATH = 256 }; // as each dot is a level of recursion
    if (node->kind != AST_IDENTIFIER) return false;
    const char *dot = strlen(node->name) <= LONGEST_PATH ? strrchr(node->name, '.') : NULL;
    *owner = dot ? (struct ast){AST_IDENTIFIER, .database = node->database, .table = node->table,
                                .name = arena_text(arena, SLICE(node->name, dot - node->name))}
                 : (struct ast){AST_IDENTIFIER, .table = node->database, .name = node->table};
    *part = dot ? dot + 1 : node->name;
    return owner->name;
}
