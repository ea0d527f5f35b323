#include "compute/expression/bind.h"

#include "base/guess.h"
#include "compute/expression/lambda.h"
#include "compute/expression/set.h"
#include "compute/expression/subcolumn.h"
#include "compute/functions/definition.h"

// The narrowest that holds it.
static const struct type *literal_type(const struct literal *literal) {
    switch (literal->kind) {
    case LITERAL_NULL: return type_nullable(type_of(TYPE_NOTHING));
    case LITERAL_BOOL: return type_of(TYPE_BOOL);
    case LITERAL_UINT:
        return type_of(TYPE_UINT8 + (literal->uint > UINT8_MAX) + (literal->uint > UINT16_MAX) +
                       (literal->uint > UINT32_MAX));
    case LITERAL_INT:
        return type_of(TYPE_INT8 + (literal->sint < INT8_MIN) + (literal->sint < INT16_MIN) +
                       (literal->sint < INT32_MIN));
    case LITERAL_FLOAT: return type_of(TYPE_FLOAT64);
    case LITERAL_STRING: return type_of(TYPE_STRING);
    }
    UNREACHABLE();
}

static const struct expr *bind_literal(struct arena *arena, const struct literal *literal) {
    AUTO(column) *value = column_empty(literal_type(literal));
    switch (literal->kind) {
    case LITERAL_NULL: column_push_default(value); break;
    case LITERAL_BOOL:
    case LITERAL_UINT: column_push_uint(value, literal->uint); break;
    case LITERAL_INT: column_push_int(value, literal->sint); break;
    case LITERAL_FLOAT: column_push_float(value, literal->real); break;
    case LITERAL_STRING: column_push_string(value, literal->string); break;
    }
    return expr_constant(arena, value, 0);
}

int bind_fail_unknown(const struct ast *identifier, const struct header *known, struct error *err) {
    struct guess guess = guess_start(identifier->name, "");
    for (size_t i = 0; known && i < known->count; i++) guess_consider(&guess, known->items[i].name);
    return FAIL_HINT(
        err, ERR_UNKNOWN_IDENTIFIER, guess.hint, "Unknown expression identifier `%s%s%s`",
        identifier->table ? identifier->table : "", identifier->table ? "." : "", identifier->name);
}

static int bind_identifier(const struct binder *binder, const struct ast *node,
                           const struct expr **out, struct error *err) {
    ptrdiff_t position =
        binder->inputs && !node->table ? header_find(binder->inputs, node->name) : -1;
    if (position < 0) return bind_fail_unknown(node, binder->inputs, err);
    *out = expr_input(binder->builder.arena, position, binder->inputs->items[position].type);
    return 0;
}

int bind_list(struct binder *binder, const struct ast_list *nodes, struct expr_list *out,
              struct error *err) {
    for (size_t i = 0; i < nodes->count; i++) {
        const struct expr *expr = NULL;
        TRY(bind_expr(binder, nodes->items[i], &expr, err));
        ARENA_PUSH(binder->builder.arena, out, expr);
    }
    return 0;
}

FUNCTION(in, "xx", .returns = "UInt8", .bind = bind_misplaced);
FUNCTION(notIn, "xx", .returns = "UInt8", .bind = bind_misplaced);
FUNCTION(globalIn, "xx", .returns = "UInt8", .bind = bind_misplaced);
FUNCTION(globalNotIn, "xx", .returns = "UInt8", .bind = bind_misplaced);

bool ast_is_in(const struct ast *node, bool *negated) {
    static const char *const names[] = {"in",     "notIn",     "globalIn",     "globalNotIn",
                                        "nullIn", "notNullIn", "globalNullIn", "globalNotNullIn"};
    *negated = false;
    for (size_t i = 0; node->arguments.count == 2 && i < COUNT_OF(names); i++)
        if (ast_is_function(node, names[i])) return *negated = i % 2, true;
    return false;
}

bool in_matches_nulls(const struct binder *binder, const struct ast *in) {
    return binder->matches_nulls || strcasestr(in->name, "null");
}

// How many tuples and arrays are wrapped around a type's first plain value.
static size_t nesting_of(const struct type *type) {
    return type->child_count ? 1 + nesting_of(type->children[0]) : 0;
}

// Adds a constant to the set, or its elements if it is a list of what the set holds.
static int add_constant(struct value_set *set, const struct type *member_type,
                        const struct column *constant, struct error *err) {
    value_set_note_constant(set, constant);
    if (nesting_of(constant->type) <= nesting_of(member_type))
        return value_set_add(set, (struct column *const *)&constant, 1, 1, err);
    for (size_t i = 0; i < constant->type->child_count; i++)
        TRY(value_set_add(set, &constant->children[i], 1, constant->children[i]->rows, err));
    return 0;
}

// The list's items one by one, because binding it whole would make a type as long as the list.
static int bind_members(struct binder *binder, const struct expr *value, const struct ast *list,
                        struct expr_list *out, struct error *err) {
    if (ast_is_function(list, "tuple") || ast_is_function(list, "array")) {
        TRY(bind_list(binder, &list->arguments, out, err));
        if (!out->count || nesting_of(out->items[0]->type) >= nesting_of(value->type)) return 0;
        out->count = 0; // (a, b) IN (1, 2) has one member
    }
    return bind_list(binder, &(struct ast_list){(struct ast **)&list, 1, 1}, out, err);
}

// `x IN (a, b)` with members that vary is `x = a OR x = b`.
static int bind_varying_in(const struct expr_builder *builder, const struct expr *value,
                           struct expr_list *members, bool negated, bool matches_nulls,
                           const struct expr **out, struct error *err) {
    for (size_t i = 0; i < members->count; i++) {
        bool is_list =
            members->items[i]->type->kind == TYPE_ARRAY && value->type->kind != TYPE_ARRAY;
        const struct expr *pair[] = {members->items[i], value};
        TRY(expr_call(builder,
                      is_list         ? "has"
                      : matches_nulls ? "isNotDistinctFrom"
                                      : "equals",
                      pair, 2, &members->items[i], err));
        if (value->type->nullable || !members->items[i]->type->nullable) continue;
        // A NULL member equals nothing; it does not make the answer unknown.
        pair[0] = members->items[i];
        pair[1] = bind_literal(builder->arena, &(struct literal){LITERAL_UINT});
        TRY(expr_call(builder, "ifNull", pair, 2, &members->items[i], err));
    }
    const struct expr *any = members->items[0];
    if (members->count > 1)
        TRY(expr_call(builder, "or", members->items, members->count, &any, err));
    if (negated) return expr_call(builder, "not", &any, 1, out, err);
    *out = any;
    return 0;
}

static int bind_in(struct binder *binder, const struct ast *node, bool negated,
                   const struct expr **out, struct error *err) {
    const struct expr *value = NULL;
    struct expr_list members = {0};
    TRY(bind_expr(binder, node->arguments.items[0], &value, err));
    TRY(bind_members(binder, value, node->arguments.items[1], &members, err));
    for (size_t i = 0; i < members.count; i++)
        if (!members.items[i]->constant)
            return bind_varying_in(&binder->builder, value, &members, negated,
                                   in_matches_nulls(binder, node), out, err);
    struct value_set *set =
        value_set_create(binder->builder.arena, value->type, in_matches_nulls(binder, node));
    value_set_begin_list(set);
    for (size_t i = 0; i < members.count; i++)
        TRY(add_constant(set, value->type, members.items[i]->constant, err));
    *out = expr_in(binder->builder.arena, value, set, negated);
    if (!value->constant) return 0;
    const struct column *result = NULL;
    TRY(expr_to_constant(binder->builder.arena, *out, "IN", &result, err));
    *out = expr_constant(binder->builder.arena, result, 0);
    return 0;
}

int bind_named_call(struct binder *binder, const char *name, const struct expr_list *arguments,
                    const struct expr **out, struct error *err) {
    bool is_getter = text_equal(name, "getSubcolumn");
    const struct column *part = arguments->count == 2 ? arguments->items[1]->constant : NULL;
    *out = NULL;
    if (part && part->type->kind == TYPE_STRING && (is_getter || text_equal(name, "tupleElement")))
        TRY(bind_subcolumn(binder, arguments->items[0],
                           arena_text(binder->builder.arena, column_get_string(part, 0)), out,
                           err));
    if (*out) return 0;
    if (is_getter)
        return FAIL(err, ERR_ILLEGAL_COLUMN,
                    "getSubcolumn takes a value and the name of one of its parts");
    return expr_call(&binder->builder, name, arguments->items, arguments->count, out, err);
}

static int bind_function(struct binder *binder, const struct ast *node, const struct expr **out,
                         struct error *err) {
    bool negated = false;
    if (ast_is_in(node, &negated)) return bind_in(binder, node, negated, out, err);
    if (node->parameters.count && function_find(node->name))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The function %s takes no parameters", node->name);
    struct expr_list arguments = {0};
    TRY(bind_list(binder, &node->arguments, &arguments, err));
    return bind_named_call(binder, node->name, &arguments, out, err);
}

static int bind_node(struct binder *binder, const struct ast *node, const struct expr **out,
                     struct error *err) {
    *out = lambda_parameter(binder, node);
    if (*out) return 0;
    if (ast_is_function(node, "lambda"))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "A lambda can only be the first argument of a function such as arrayMap");
    bool negated = false;
    bool is_ours = ast_takes_lambda(node) || (ast_is_in(node, &negated) &&
                                              lambda_parameter(binder, node->arguments.items[1]));
    if (binder->hook && (node->alias || !is_ours)) TRY(binder->hook(binder, node, out, err));
    if (*out) return 0;
    if (ast_takes_lambda(node)) return bind_lambda_call(binder, node, out, err);
    switch (node->kind) {
    case AST_LITERAL: *out = bind_literal(binder->builder.arena, &node->literal); return 0;
    case AST_IDENTIFIER: return bind_identifier(binder, node, out, err);
    case AST_FUNCTION: return bind_function(binder, node, out, err);
    case AST_ASTERISK: return FAIL(err, ERR_UNSUPPORTED_METHOD, "* is not allowed here");
    case AST_SUBQUERY: return FAIL(err, ERR_UNSUPPORTED_METHOD, "A subquery is not allowed here");
    }
    UNREACHABLE();
}

// `a.b` that names no column is a part of `a`.
static bool bind_element(struct binder *binder, const struct ast *node, const struct expr **out) {
    struct ast owner;
    const char *part = NULL;
    const struct expr *whole = NULL;
    struct error ignored;
    return split_subcolumn(binder->builder.arena, node, &owner, &part) &&
           !bind_expr(binder, &owner, &whole, &ignored) &&
           !bind_subcolumn(binder, whole, part, out, &ignored) && *out;
}

int bind_expr(struct binder *binder, const struct ast *node, const struct expr **out,
              struct error *err) {
    if (node->kind != AST_IDENTIFIER || lambda_parameter(binder, node))
        return bind_node(binder, node, out, err);
    // The name may be an alias, whose definition lies outside the lambdas around this use of it.
    const struct parameter *parameters = MOVE(binder->parameters);
    int code = bind_node(binder, node, out, err);
    binder->parameters = parameters;
    return code == ERR_UNKNOWN_IDENTIFIER && bind_element(binder, node, out) ? 0 : code;
}

int expr_to_constant(struct arena *arena, const struct expr *expr, const char *what,
                     const struct column **out, struct error *err) {
    if (expr->constant) return *out = expr->constant, 0;
    if (expr_needs_rows(expr)) return FAIL(err, ERR_BAD_ARGUMENTS, "%s must be constant", what);
    AUTO(block) *one_row = block_create(0, 1);
    AUTO(column) *value = NULL;
    TRY(expr_evaluate(expr, one_row, &value, err));
    *out = expr_constant(arena, value, 0)->constant;
    return 0;
}

int bind_constant(const struct expr_builder *builder, const struct ast *node,
                  const struct column **out, struct error *err) {
    const struct expr *expr = NULL;
    TRY(bind_expr(&(struct binder){.builder = *builder}, node, &expr, err));
    return expr_to_constant(builder->arena, expr, "The expression", out, err);
}

bool constant_to_count(const struct column *constant, uint64_t *out) {
    if (!type_is_number(constant->type) || column_is_null(constant, 0)) return false;
    double real = column_get_float(constant, 0);
    if (!(real >= 0)) return false;
    if (!type_is_float(constant->type)) return *out = column_get_uint(constant, 0), true;
    if (real >= 0x1p64 || real != (double)(uint64_t)real) return false;
    *out = (uint64_t)real;
    return true;
}
