// Apart from arrayFold, every higher-order function is an ordinary function of what arrayMap gives:
// arraySum(f, a) is arraySum(arrayMap(f, a)), and arrayFilter(f, a) is
// arrayFilterBy(a, arrayMap(f, a)).
#include "compute/expression/lambda.h"

#include "compute/functions/definition.h"

// A parameter, and through `outer` those that were declared before it.
struct parameter {
    const char *name;
    const struct expr *expr;
    const struct parameter *outer;
};

struct higher_order {
    const char *name;
    const char *finish; // the ordinary function; NULL for none
    bool takes_array;   // the first, before the mapped one
    bool has_limit;     // before the arrays: how much must be in order, which all of it will be
};

static const struct higher_order functions[] = {
    {"arrayMap"},
    {"arrayFold"},
    {"arrayFilter", "arrayFilterBy", true},
    {"arrayFirst", "arrayFirstBy", true},
    {"arrayLast", "arrayLastBy", true},
    {"arrayFirstOrNull", "arrayFirstOrNullBy", true},
    {"arrayLastOrNull", "arrayLastOrNullBy", true},
    {"arrayFill", "arrayFillBy", true},
    {"arraySplit", "arraySplitBy", true},
    {"arrayReverseFill", "arrayReverseFillBy", true},
    {"arrayReverseSplit", "arrayReverseSplitBy", true},
    {"arrayPartialSort", "arraySortBy", true, true},
    {"arrayPartialReverseSort", "arrayReverseSortBy", true, true},
    {"arraySort", "arraySortBy", true},
    {"arrayReverseSort", "arrayReverseSortBy", true},
    {"arrayCompact", "arrayCompactBy", true},
    {"arrayExists", "arrayExists"},
    {"arrayAll", "arrayAll"},
    {"arrayCount", "arrayCount"},
    {"arrayFirstIndex", "arrayFirstIndex"},
    {"arrayLastIndex", "arrayLastIndex"},
    {"arraySum", "arraySum"},
    {"arrayMin", "arrayMin"},
    {"arrayMax", "arrayMax"},
    {"arrayAvg", "arrayAvg"},
    {"arrayProduct", "arrayProduct"},
    {"arrayDifference", "arrayDifference"},
    {"arrayCumSum", "arrayCumSum"},
    {"arrayCumSumNonNegative", "arrayCumSumNonNegative"},
    {"mapApply", "mapFromEntries"},
    {"mapFilter", "arrayFilterBy", true},
    {"mapSort", "arraySortBy", true},
    {"mapReverseSort", "arrayReverseSortBy", true},
    {"mapExists", "arrayExists"},
    {"mapAll", "arrayAll"},
};

// Those that have no form without a lambda.
FUNCTION(arrayMap, "la*");
FUNCTION(arrayFilter, "la*");
FUNCTION(arrayFirst, "la*");
FUNCTION(arrayLast, "la*");
FUNCTION(arrayFirstOrNull, "la*");
FUNCTION(arrayLastOrNull, "la*");
FUNCTION(arrayFill, "la*");
FUNCTION(arrayReverseFill, "la*");
FUNCTION(arraySplit, "la*");
FUNCTION(arrayReverseSplit, "la*");
FUNCTION(arrayFold, "lax*");
FUNCTION(mapApply, "lm");
FUNCTION(mapFilter, "lm");
FUNCTION(mapExists, "lm");
FUNCTION(mapAll, "lm");

bool ast_takes_lambda(const struct ast *node) {
    return node->kind == AST_FUNCTION && node->arguments.count &&
           ast_is_function(node->arguments.items[0], "lambda");
}

const struct expr *lambda_parameter(const struct binder *binder, const struct ast *node) {
    if (node->kind != AST_IDENTIFIER || node->table) return NULL;
    for (const struct parameter *known = binder->parameters; known; known = known->outer)
        if (text_equal(known->name, node->name)) return known->expr;
    return NULL;
}

size_t lambda_next_number(const struct binder *binder) {
    return binder->parameters ? binder->parameters->expr->input + 1 : 0;
}

static int declare(struct binder *binder, const struct ast *name, const struct type *type,
                   struct error *err) {
    struct arena *arena = binder->builder.arena;
    if (name->kind != AST_IDENTIFIER || name->table)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The parameters of a lambda must be plain names");
    if (lambda_next_number(binder) == EXPR_MAX_PARAMETERS)
        return FAIL(err, ERR_TOO_DEEP_AST, "Nested lambdas have more than %d parameters",
                    EXPR_MAX_PARAMETERS);
    struct parameter parameter = {
        name->name, expr_parameter(arena, lambda_next_number(binder), type), binder->parameters};
    binder->parameters = arena_copy(arena, &parameter, sizeof parameter);
    return 0;
}

// `operands` are the arrays, after the first value of the accumulator if it `folds`.
static int bind_body(struct binder *binder, const struct ast_list *names, const struct ast *body,
                     const struct expr_list *operands, bool folds, const struct expr **out,
                     struct error *err) {
    for (size_t i = 0; i < names->count; i++) {
        const struct type *type = operands->items[i]->type;
        TRY(declare(binder, names->items[i], folds && !i ? type : type->children[0], err));
    }
    return bind_expr(binder, body, out, err);
}

// A lambda with several parameters takes the elements of one array's tuples, as of a Map.
static int spread_tuples(const struct expr_builder *builder, size_t wanted,
                         struct expr_list *operands, struct error *err) {
    const struct expr *array = operands->items[0];
    const struct type *element = array->type->children[0];
    if (element->kind != TYPE_TUPLE || element->child_count != wanted) return 0;
    *operands = (struct expr_list){0};
    for (size_t i = 0; i < wanted; i++) {
        AUTO(column) *position = column_empty(type_of(TYPE_UINT64));
        column_push_uint(position, i + 1);
        const struct expr *pair[] = {array, expr_constant(builder->arena, position, 0)};
        TRY(expr_call(builder, "tupleElement", pair, 2, pair, err));
        ARENA_PUSH(builder->arena, operands, pair[0]);
    }
    return 0;
}

static int bind_operands(struct binder *binder, const struct ast *node, size_t first, bool folds,
                         struct expr_list *out, struct error *err) {
    size_t count = node->arguments.count - first;
    if (node->arguments.count < first + 1 + folds)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "%s needs an array%s", node->name,
                    folds ? " and a first value" : "");
    if (folds)
        TRY(bind_list(binder, &(struct ast_list){node->arguments.items + count, 1}, out, err));
    TRY(bind_list(binder, &(struct ast_list){node->arguments.items + first, count - folds}, out,
                  err));
    for (size_t i = folds; i < count; i++)
        if (out->items[i]->type->kind != TYPE_ARRAY)
            return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                        "Illegal type %s of an argument of function %s: expected an array",
                        out->items[i]->type->name, node->name);
    return 0;
}

static int bind_mapping(struct binder *binder, const struct ast *node, bool folds,
                        struct expr_list operands, const struct expr **out, struct error *err) {
    const struct ast_list *lambda = &node->arguments.items[0]->arguments;
    if (lambda->count != 2) return FAIL(err, ERR_BAD_ARGUMENTS, "Write a lambda as x -> x + 1");
    struct ast_list names = ast_key_parts(binder->builder.arena, lambda->items[0]);
    if (operands.count == 1 && names.count > 1)
        TRY(spread_tuples(&binder->builder, names.count, &operands, err));
    if (names.count != operands.count)
        return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                    "The lambda of %s has %zu parameters, and is given %zu values", node->name,
                    names.count, operands.count);
    const struct parameter *outer = binder->parameters;
    const struct expr *body = NULL;
    int code = bind_body(binder, &names, lambda->items[1], &operands, folds, &body, err);
    binder->parameters = outer;
    TRY(code);
    return expr_lambda(&binder->builder, folds ? EXPR_FOLD : EXPR_MAP, lambda_next_number(binder),
                       body, &operands, out, err);
}

static const struct higher_order *find_higher_order(const char *name) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (text_equal(functions[i].name, name)) return &functions[i];
    return NULL;
}

bool function_takes_lambda(const char *name) { return find_higher_order(name); }

int bind_lambda_call(struct binder *binder, const struct ast *node, const struct expr **out,
                     struct error *err) {
    const struct higher_order *function = find_higher_order(node->name);
    if (!function)
        return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT, "The function %s takes no lambda",
                    node->name);
    bool folds = text_equal(node->name, "arrayFold");
    struct expr_list operands = {0};
    TRY(bind_operands(binder, node, 1 + function->has_limit, folds, &operands, err));
    TRY(bind_mapping(binder, node, folds, operands, out, err));
    if (!function->finish) return 0;
    const struct expr *pair[] = {operands.items[0], *out};
    return expr_call(&binder->builder, function->finish, pair + !function->takes_array,
                     1 + function->takes_array, out, err);
}
