// Building, comparing and rewriting expressions.
#include "compute/expression/expr.h"

#include <stdio.h>

#include "base/hash.h"
#include "compute/aggregates/aggregate.h"
#include "compute/column/text.h"
#include "compute/expression/set.h"

// Aliases let a short query stand for a huge tree. These bound every walk over one.
enum { MAX_WEIGHT = 500000, MAX_DEPTH = 2000 };

static uint64_t combine(uint64_t hash, uint64_t value) { return hash_mix(hash * 31 + value); }

// A copy of `model` over these arguments, with all that depends on them worked out.
static struct expr *with_arguments(struct arena *arena, const struct expr *model,
                                   const struct expr *const *arguments, size_t count) {
    struct expr *expr = arena_copy(arena, model, sizeof *model);
    expr->arguments = arena_copy(arena, arguments, count * sizeof *arguments);
    expr->argument_count = count;
    expr->weight = expr->parameters = expr->depth = 0;
    expr->flags = expr->kind == EXPR_CALL        ? function_flags(expr->call->function)
                  : expr->kind == EXPR_AGGREGATE ? EXPR_HAS_AGGREGATE
                  : expr->kind == EXPR_UNNEST    ? EXPR_HAS_UNNEST
                                                 : 0;
    if (expr->kind == EXPR_CALL && call_may_fail(expr->call)) expr->flags |= FUNCTION_MAY_FAIL;
    expr->hash = combine(expr->kind, expr->kind == EXPR_CALL ? (uintptr_t)expr->call->function : 0);
    for (size_t i = 0; i < count; i++) {
        expr->hash = combine(expr->hash, arguments[i]->hash);
        expr->flags |= arguments[i]->flags;
        uint64_t own = !i && expr_has_lambda(expr) ? UINT64_MAX << expr->input : 0;
        expr->parameters |= arguments[i]->parameters & ~own;
        expr->weight += arguments[i]->weight + 1;
        expr->depth = MAX(expr->depth, arguments[i]->depth + 1);
    }
    return expr;
}

const struct expr *expr_input(struct arena *arena, size_t position, const struct type *type) {
    struct expr *expr = ARENA_NEW(arena, expr);
    *expr = (struct expr){EXPR_INPUT, type, combine(EXPR_INPUT, position), .input = position};
    return expr;
}

const struct expr *expr_parameter(struct arena *arena, size_t number, const struct type *type) {
    struct expr *expr = ARENA_NEW(arena, expr);
    *expr = (struct expr){EXPR_PARAMETER, type, combine(EXPR_PARAMETER, number), .input = number,
                          .parameters = UINT64_C(1) << number};
    return expr;
}

static bool reads_input(const struct expr *expr) {
    for (size_t i = 0; i < expr->argument_count; i++)
        if (reads_input(expr->arguments[i])) return true;
    return expr->kind == EXPR_INPUT;
}

bool expr_needs_rows(const struct expr *expr) {
    return expr->parameters || expr->flags & (EXPR_HAS_AGGREGATE | EXPR_HAS_UNNEST) ||
           reads_input(expr);
}

static void release_column(void *column) { column_unref(column); }

static struct expr *constant_of(struct arena *arena, const struct type *type,
                                const struct column *column, size_t row) {
    struct column *value = column_empty(type);
    column_push_row(value, column, row);
    arena_defer(arena, release_column, value);
    AUTO(buffer) bytes = {0};
    column_serialize(value, 0, &bytes);
    struct expr *expr = ARENA_NEW(arena, expr);
    *expr = (struct expr){EXPR_CONSTANT, type, hash_bytes(buffer_slice(&bytes).data, bytes.size),
                          .constant = value};
    return expr;
}

const struct expr *expr_constant(struct arena *arena, const struct column *column, size_t row) {
    return constant_of(arena, column->type, column, row);
}

// Makes `*expr` a constant if its arguments are. A failure that depends on the values is left for
// the rows that reach it, as in if(0, intDiv(1, 0), 1).
static int fold(struct arena *arena, const struct expr **expr, struct error *err) {
    for (size_t i = expr_has_lambda(*expr); i < (*expr)->argument_count; i++)
        if ((*expr)->arguments[i]->kind != EXPR_CONSTANT) return 0;
    AUTO(block) *one_row = block_create(0, 1);
    AUTO(column) *value = NULL;
    int code = expr_evaluate(*expr, one_row, &value, err);
    if (code) return (*expr)->flags & FUNCTION_MAY_FAIL ? 0 : code;
    struct expr *constant = constant_of(arena, (*expr)->type, value, 0);
    constant->flags = (*expr)->flags & (FUNCTION_PER_QUERY | FUNCTION_PER_SERVER);
    *expr = constant;
    return 0;
}

static int check_weight(const struct expr *expr, struct error *err) {
    if (expr->depth > MAX_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_AST,
                    "An expression nests deeper than %d levels once aliases are expanded",
                    MAX_DEPTH);
    if (expr->weight <= MAX_WEIGHT) return 0;
    return FAIL(err, ERR_TOO_BIG_AST,
                "An expression has over %d elements once aliases are expanded", MAX_WEIGHT);
}

static unsigned unfoldable_flags(const struct expr_builder *builder) {
    return FUNCTION_VOLATILE | (builder->for_other_servers ? FUNCTION_PER_SERVER : 0);
}

int expr_call(const struct expr_builder *builder, const char *name,
              const struct expr *const *arguments, size_t count, const struct expr **out,
              struct error *err) {
    const struct function *function = function_find(name);
    if (!function) return function_unknown(name, err);
    struct argument *described = ARENA_ARRAY(builder->arena, struct argument, count);
    for (size_t i = 0; i < count; i++)
        described[i] = (struct argument){arguments[i]->type, arguments[i]->constant};
    struct expr model = {.kind = EXPR_CALL};
    TRY(function_bind(function, described, count, builder->context, builder->arena, &model.call,
                      err));
    model.type = model.call->type;
    if (count == 2 && model.type == arguments[0]->type && function == function_find("CAST"))
        return *out = arguments[0], 0;
    *out = with_arguments(builder->arena, &model, arguments, count);
    TRY(check_weight(*out, err));
    return function_flags(function) & unfoldable_flags(builder) ? 0
                                                                : fold(builder->arena, out, err);
}

int expr_cast(const struct expr_builder *builder, const struct expr *expr, const struct type *to,
              const struct expr **out, struct error *err) {
    if (expr->type == to) return *out = expr, 0;
    AUTO(column) *name = column_empty(type_of(TYPE_STRING));
    column_push_string(name, slice_of(to->name));
    const struct expr *arguments[] = {expr, expr_constant(builder->arena, name, 0)};
    return expr_call(builder, "CAST", arguments, 2, out, err);
}

const struct expr *expr_in(struct arena *arena, const struct expr *value,
                           const struct value_set *set, bool negated) {
    const struct type *type = type_of(TYPE_UINT8);
    struct expr model = {
        EXPR_IN,
        value->type->nullable && !value_set_matches_nulls(set) ? type_nullable(type) : type,
        .set = set, .negated = negated};
    return with_arguments(arena, &model, &value, 1);
}

int expr_aggregate(struct arena *arena, const char *name, const struct expr_list *parameters,
                   const struct expr_list *arguments, const struct expr **out, struct error *err) {
    const struct column **values = ARENA_ARRAY(arena, const struct column *, parameters->count);
    const struct type **types = ARENA_ARRAY(arena, const struct type *, arguments->count);
    AUTO(buffer) spelling = {0};
    name = aggregate_main_name(name, arena);
    buffer_puts(&spelling, name);
    for (size_t i = 0; i < parameters->count; i++) {
        if (!(values[i] = parameters->items[i]->constant))
            return FAIL(err, ERR_BAD_ARGUMENTS, "The parameters of %s must be constant", name);
        buffer_puts(&spelling, i ? ", " : "(");
        value_print_literal(values[i], 0, &spelling);
    }
    if (parameters->count) buffer_put(&spelling, ')');
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i]->flags & EXPR_HAS_AGGREGATE)
            return FAIL(err, ERR_ILLEGAL_AGGREGATION,
                        "An aggregate function is found inside the aggregate function %s", name);
        if (arguments->items[i]->parameters)
            return FAIL(err, ERR_ILLEGAL_AGGREGATION,
                        "The aggregate function %s cannot read the parameter of a lambda", name);
        types[i] = arguments->items[i]->type;
    }
    struct expr model = {EXPR_AGGREGATE, .spelling = arena_text(arena, buffer_slice(&spelling))};
    TRY(aggregate_bind(name, values, parameters->count, types, arguments->count, arena,
                       &model.aggregate, err));
    model.type = model.aggregate->type;
    *out = with_arguments(arena, &model, arguments->items, arguments->count);
    return check_weight(*out, err);
}

int expr_lambda(const struct expr_builder *builder, enum expr_kind kind, size_t first_parameter,
                const struct expr *body, const struct expr_list *operands, const struct expr **out,
                struct error *err) {
    if (kind == EXPR_FOLD && type_plain(body->type) != type_plain(operands->items[0]->type))
        return FAIL_HINT(err, ERR_TYPE_MISMATCH, "Convert one of them with CAST.",
                         "The lambda of arrayFold gives %s, but its accumulator is %s",
                         body->type->name, operands->items[0]->type->name);
    if (body->type->depth >= TYPE_MAX_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_RECURSION,
                    "The result of a lambda is nested more than %d deep", TYPE_MAX_DEPTH);
    struct expr_list arguments = {0};
    for (size_t i = 0; i <= operands->count; i++)
        ARENA_PUSH(builder->arena, &arguments, i ? operands->items[i - 1] : body);
    struct expr model = {
        kind, kind == EXPR_FOLD ? operands->items[0]->type : type_array(type_plain(body->type)),
        .input = first_parameter};
    *out = with_arguments(builder->arena, &model, arguments.items, arguments.count);
    TRY(check_weight(*out, err));
    return (*out)->flags & unfoldable_flags(builder) || expr_needs_rows(*out)
               ? 0
               : fold(builder->arena, out, err);
}

int expr_unnest(struct arena *arena, const struct expr *array, const struct expr **out,
                struct error *err) {
    if (array->type->kind != TYPE_ARRAY)
        return FAIL(err, ERR_TYPE_MISMATCH, "arrayJoin takes an array, not %s", array->type->name);
    if (array->parameters)
        return FAIL(err, ERR_BAD_ARGUMENTS, "arrayJoin cannot read the parameter of a lambda");
    struct expr model = {.kind = EXPR_UNNEST, .type = array->type->children[0]};
    *out = with_arguments(arena, &model, &array, 1);
    return 0;
}

static bool nodes_equal(const struct expr *a, const struct expr *b) {
    switch (a->kind) {
    case EXPR_INPUT:
    case EXPR_PARAMETER:
    case EXPR_MAP:
    case EXPR_FOLD: return a->input == b->input;
    case EXPR_CONSTANT: return column_compare(a->constant, 0, b->constant, 0) == 0;
    case EXPR_CALL: return a->call->function == b->call->function;
    case EXPR_IN: return value_set_same(a->set, b->set) && a->negated == b->negated;
    case EXPR_AGGREGATE: return text_equal(a->spelling, b->spelling);
    case EXPR_UNNEST: return true;
    }
    return false;
}

bool expr_equal(const struct expr *a, const struct expr *b) {
    if (a == b) return true;
    if (a->hash != b->hash || a->kind != b->kind || a->type != b->type ||
        a->argument_count != b->argument_count || !nodes_equal(a, b))
        return false;
    for (size_t i = 0; i < a->argument_count; i++)
        if (!expr_equal(a->arguments[i], b->arguments[i])) return false;
    return true;
}

bool expr_is_call(const struct expr *expr, const char *name) {
    return expr->kind == EXPR_CALL && text_equal(function_name(expr->call->function), name);
}

void expr_mark_inputs(const struct expr *expr, bool *used) {
    if (expr->kind == EXPR_INPUT) used[expr->input] = true;
    for (size_t i = 0; i < expr->argument_count; i++) expr_mark_inputs(expr->arguments[i], used);
}

const struct expr *expr_replace(struct arena *arena, const struct expr *expr,
                                expr_replace_fn *replace, void *context) {
    const struct expr *replacement = replace(context, expr);
    if (replacement || !expr->argument_count) return replacement ? replacement : expr;
    AUTO_FREE const struct expr **arguments = mem_alloc(expr->argument_count * sizeof *arguments);
    bool changed = false;
    for (size_t i = 0; i < expr->argument_count; i++) {
        arguments[i] = expr_replace(arena, expr->arguments[i], replace, context);
        changed |= arguments[i] != expr->arguments[i];
    }
    return changed ? with_arguments(arena, expr, arguments, expr->argument_count) : expr;
}

struct input_moves {
    struct arena *arena;
    const size_t *positions;
};

static const struct expr *move_input(void *context, const struct expr *expr) {
    const struct input_moves *moves = context;
    if (expr->kind != EXPR_INPUT || moves->positions[expr->input] == expr->input) return NULL;
    return expr_input(moves->arena, moves->positions[expr->input], expr->type);
}

const struct expr *expr_move_inputs(struct arena *arena, const struct expr *expr,
                                    const size_t *positions) {
    return expr_replace(arena, expr, move_input, &(struct input_moves){arena, positions});
}

void expr_conjuncts(struct arena *arena, const struct expr *expr, struct expr_list *out) {
    if (!expr_is_call(expr, "and")) {
        ARENA_PUSH(arena, out, expr);
        return;
    }
    for (size_t i = 0; i < expr->argument_count; i++)
        expr_conjuncts(arena, expr->arguments[i], out);
}

ptrdiff_t expr_list_find(const struct expr_list *list, const struct expr *expr) {
    for (size_t i = 0; i < list->count; i++)
        if (expr_equal(list->items[i], expr)) return (ptrdiff_t)i;
    return -1;
}

size_t expr_list_intern(struct arena *arena, struct expr_list *list, const struct expr *expr) {
    ptrdiff_t found = expr_list_find(list, expr);
    if (found >= 0) return found;
    ARENA_PUSH(arena, list, expr);
    return list->count - 1;
}
