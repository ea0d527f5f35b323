// Makes the tree of a filter.
#include "storage/table/prune_tree.h"

#include "compute/expression/set.h"

static const struct expr *with_arguments(struct arena *arena, const struct expr *expr,
                                         const struct expr *const *arguments) {
    struct expr *copy = arena_copy(arena, expr, sizeof *expr);
    copy->arguments = arguments;
    return copy;
}

static ptrdiff_t find_expr(const struct expr_list *list, const struct expr *expr) {
    for (size_t i = 0; i < list->count; i++)
        if (expr_equal(list->items[i], expr)) return (ptrdiff_t)i;
    return -1;
}

// `expr` over the part's constants followed by its partition's value, or NULL if it varies.
static const struct expr *over_constants(const struct pruner *pruner, const struct expr *expr) {
    struct arena *arena = pruner->builder->arena;
    size_t stored = pruner->schema->stored.count;
    if (expr->kind == EXPR_CONSTANT) return expr;
    ptrdiff_t element = find_expr(&pruner->schema->partition_key.exprs, expr);
    if (element >= 0) return expr_input(arena, pruner->constant_count + element, expr->type);
    if (expr->kind == EXPR_INPUT)
        return expr->input - stored < pruner->constant_count
                   ? expr_input(arena, expr->input - stored, expr->type)
                   : NULL;
    if (expr->flags & FUNCTION_VOLATILE) return NULL;
    const struct expr **arguments = ARENA_ARRAY(arena, const struct expr *, expr->argument_count);
    for (size_t i = 0; i < expr->argument_count; i++) {
        arguments[i] = over_constants(pruner, expr->arguments[i]);
        if (!arguments[i]) return NULL;
    }
    return with_arguments(arena, expr, arguments);
}

bool names_include(const char *list, const char *name) {
    for (struct slice rest = slice_of(list ? list : ""); rest.size;)
        if (slice_is(slice_trim(slice_split(&rest, ',')), name)) return true;
    return false;
}

static bool may_use(const struct pruner *pruner, const struct skip_index *index) {
    return !pruner->use->is_off && !names_include(pruner->use->ignored, index->name);
}

static size_t stage_of(const struct pruner *pruner, const struct skip_index *index) {
    size_t stage = 0;
    while (stage < pruner->use->stages.count && pruner->use->stages.items[stage].index != index)
        stage++;
    if (stage == pruner->use->stages.count)
        ARENA_PUSH(pruner->builder->arena, &pruner->use->stages, {index});
    return stage;
}

static void find_minmax(const struct pruner *pruner, const struct expr *expr,
                        struct subject *subject) {
    EACH (index, &pruner->schema->indexes) {
        ptrdiff_t element = index->kind == SKIP_MINMAX ? find_expr(&index->elements, expr) : -1;
        if (element < 0 || subject->stage || !may_use(pruner, index)) continue;
        subject->stage = stage_of(pruner, index);
        subject->element = element;
    }
}

// `expr` as a function of a subject that never decreases, or NULL if it is not one.
static const struct expr *over_subject(const struct pruner *pruner, const struct expr *expr,
                                       struct subject *subject) {
    struct arena *arena = pruner->builder->arena;
    bool is_stored = expr->kind == EXPR_INPUT && expr->input < pruner->schema->stored.count;
    *subject = (struct subject){is_stored ? (ptrdiff_t)expr->input : -1,
                                find_expr(&pruner->schema->primary_key.exprs, expr)};
    if (expr->type->child_count) return NULL;
    find_minmax(pruner, expr, subject);
    if (is_stored || subject->key >= 0 || subject->stage) return expr_input(arena, 0, expr->type);
    if (expr->kind != EXPR_CALL || !expr->argument_count || !call_is_monotonic(expr->call))
        return NULL;
    size_t at = expr_is_call(expr, "dateTrunc");
    for (size_t i = 0; i < expr->argument_count; i++)
        if (i != at && expr->arguments[i]->kind != EXPR_CONSTANT) return NULL;
    const struct expr **arguments =
        arena_copy(arena, expr->arguments, expr->argument_count * sizeof *arguments);
    arguments[at] = over_subject(pruner, expr->arguments[at], subject);
    return arguments[at] ? with_arguments(arena, expr, arguments) : NULL;
}

static struct node join(const struct pruner *pruner, enum node_kind kind, struct node first,
                        struct node second) {
    if (first.kind == NODE_UNKNOWN && second.kind == NODE_UNKNOWN) return first;
    struct node node = {.kind = kind};
    ARENA_PUSH(pruner->builder->arena, &node.children, first);
    ARENA_PUSH(pruner->builder->arena, &node.children, second);
    return node;
}

// Whether values of these types compare in the order in which `value`'s bounds were found.
static bool keeps_order(const struct type *value, const struct type *constant) {
    if (value->bare == constant->bare) return true;
    if (value->kind == TYPE_ENUM8 || value->kind == TYPE_ENUM16) return type_is_number(constant);
    return type_holds_number(value) || value->physical == TYPE_DECIMAL ||
           constant->kind == TYPE_STRING;
}

static struct node order_test(const struct pruner *pruner, const char *function,
                              const struct expr *const *operands, bool negated) {
    size_t side = operands[0]->kind == EXPR_CONSTANT;
    const struct expr *arguments[] = {operands[0], operands[1]};
    struct node node = {.kind = NODE_TEST, .negated = negated};
    struct error ignored;
    if (operands[!side]->kind != EXPR_CONSTANT ||
        !keeps_order(operands[side]->type, operands[!side]->type))
        return (struct node){0};
    arguments[side] = over_subject(pruner, operands[side], &node.subject);
    if (!arguments[side] ||
        expr_call(pruner->builder, function, arguments, 2, &node.expr, &ignored))
        return (struct node){0};
    return node;
}

// NULL unless it is written as a tuple, or is a constant one.
static const struct expr *tuple_element(struct arena *arena, const struct expr *tuple, size_t i) {
    if (tuple->type->kind != TYPE_TUPLE || tuple->type->nullable || i >= tuple->type->child_count)
        return NULL;
    if (tuple->kind == EXPR_CONSTANT) return expr_constant(arena, tuple->constant->children[i], 0);
    return expr_is_call(tuple, "tuple") ? tuple->arguments[i] : NULL;
}

static struct node equality_test(const struct pruner *pruner, const struct expr *const *operands,
                                 bool negated) {
    struct arena *arena = pruner->builder->arena;
    struct node elements = {.kind = negated ? NODE_ANY : NODE_ALL};
    for (size_t i = 0; i < operands[0]->type->child_count; i++) {
        const struct expr *pair[] = {tuple_element(arena, operands[0], i),
                                     tuple_element(arena, operands[1], i)};
        if (!pair[0] || !pair[1]) return (struct node){0};
        ARENA_PUSH(arena, &elements.children, equality_test(pruner, pair, negated));
    }
    if (elements.children.count) return elements;
    return join(pruner, negated ? NODE_ANY : NODE_ALL,
                order_test(pruner, "lessOrEquals", operands, negated),
                order_test(pruner, "greaterOrEquals", operands, negated));
}

static bool is_like_syntax(char byte) { return byte == '%' || byte == '_' || byte == '\\'; }

static struct node prefix_test(const struct pruner *pruner, const struct expr *call, bool is_like) {
    const struct expr *text = call->arguments[0], *pattern = call->arguments[1];
    struct node node = {.kind = NODE_PREFIX};
    if (text->type->kind != TYPE_STRING || pattern->kind != EXPR_CONSTANT ||
        pattern->type->kind != TYPE_STRING || column_is_null(pattern->constant, 0))
        return (struct node){0};
    node.prefix = column_get_string(pattern->constant, 0);
    for (size_t i = 0; is_like && i < node.prefix.size; i++)
        if (is_like_syntax(node.prefix.data[i])) node.prefix.size = i;
    node.expr = node.prefix.size ? over_subject(pruner, text, &node.subject) : NULL;
    return node.expr ? node : (struct node){0};
}

// `subject` is one of the flat `values`.
static struct node list_test(const struct pruner *pruner, const struct expr *subject,
                             struct column *values) {
    struct node node = {.kind = NODE_SET};
    struct error ignored;
    node.expr = over_subject(pruner, subject, &node.subject);
    if (!node.expr) return (struct node){0};
    struct value_set *set = value_set_create(pruner->builder->arena, subject->type, false);
    if (!value_set_add(set, &values, 1, values->rows, &ignored))
        node.members = value_set_members(set);
    return node.members ? node : (struct node){0};
}

static struct node set_test(const struct pruner *pruner, const struct expr *in) {
    const struct expr *subject = in->arguments[0];
    bool is_tuple = expr_is_call(subject, "tuple");
    struct node node = {.kind = is_tuple ? NODE_ALL : NODE_SET};
    node.expr = over_subject(pruner, subject, &node.subject);
    if (node.expr || is_tuple) node.members = value_set_members(in->set);
    if (!node.members) return (struct node){0};
    for (size_t i = 0; is_tuple && i < subject->argument_count; i++)
        ARENA_PUSH(pruner->builder->arena, &node.children,
                   list_test(pruner, subject->arguments[i], node.members->children[i]));
    return node;
}

// Unlike IN, `has` finds a NULL, and compares other types in one that they have in common.
static struct node has_test(const struct pruner *pruner, const struct expr *call) {
    const struct expr *array = call->arguments[0], *subject = call->arguments[1];
    if (array->kind != EXPR_CONSTANT || array->type->kind != TYPE_ARRAY || subject->type->nullable)
        return (struct node){0};
    struct column *values = array->constant->children[0];
    bool is_exact = (values->type->bare == subject->type->bare && !type_is_float(values->type)) ||
                    (type_is_integer(values->type) && type_is_integer(subject->type));
    return is_exact ? list_test(pruner, subject, values) : (struct node){0};
}

struct sole_input {
    struct arena *arena;
    const struct expr *input;
    bool has_others;
};

static const struct expr *note_input(void *context, const struct expr *expr) {
    struct sole_input *self = context;
    if (expr->kind != EXPR_INPUT) return NULL;
    self->has_others |= self->input && self->input->input != expr->input;
    self->input = expr;
    return expr_input(self->arena, 0, expr->type);
}

// Bounds say nothing of NULLs, and do not tell 0 from -0.
static struct node point_test(const struct pruner *pruner, const struct expr *expr, bool negated) {
    struct sole_input sole = {pruner->builder->arena};
    struct node node = {NODE_POINT, .negated = negated};
    node.expr = expr_replace(sole.arena, expr, note_input, &sole);
    bool can_tell = sole.input && !sole.has_others && !(expr->flags & FUNCTION_VOLATILE) &&
                    !sole.input->type->nullable && !type_is_float(sole.input->type) &&
                    !sole.input->type->child_count &&
                    sole.input->input < pruner->schema->stored.count;
    if (!can_tell) return (struct node){0};
    node.subject = (struct subject){(ptrdiff_t)sole.input->input,
                                    find_expr(&pruner->schema->primary_key.exprs, sole.input)};
    return node;
}

static struct node analyse(const struct pruner *pruner, const struct expr *expr, bool negated);

static struct node by_ranges(const struct pruner *pruner, const struct expr *expr, bool negated) {
    static const char *const orderings[] = {"less", "lessOrEquals", "greater", "greaterOrEquals"};
    const struct expr *constant = over_constants(pruner, expr);
    if (constant) return (struct node){NODE_CONSTANT, .expr = constant, .negated = negated};
    if (expr->kind == EXPR_IN && expr->negated == negated && !value_set_matches_nulls(expr->set))
        return set_test(pruner, expr);
    if (expr_is_call(expr, "not")) return analyse(pruner, expr->arguments[0], !negated);
    if (expr_is_call(expr, "and") || expr_is_call(expr, "or")) {
        struct node node = {.kind = expr_is_call(expr, "and") != negated ? NODE_ALL : NODE_ANY};
        for (size_t i = 0; i < expr->argument_count; i++)
            ARENA_PUSH(pruner->builder->arena, &node.children,
                       analyse(pruner, expr->arguments[i], negated));
        return node;
    }
    if (expr_is_call(expr, "equals")) return equality_test(pruner, expr->arguments, negated);
    if (expr_is_call(expr, "notEquals")) return equality_test(pruner, expr->arguments, !negated);
    for (size_t i = 0; i < COUNT_OF(orderings); i++)
        if (expr_is_call(expr, orderings[i]))
            return order_test(pruner, orderings[i], expr->arguments, negated);
    if (expr_is_call(expr, "has") && !negated) return has_test(pruner, expr);
    if (expr_is_call(expr, "like") && !negated) return prefix_test(pruner, expr, true);
    if (expr_is_call(expr, "startsWith") && !negated) return prefix_test(pruner, expr, false);
    return (struct node){0};
}

static struct node analyse(const struct pruner *pruner, const struct expr *expr, bool negated) {
    struct node node = by_ranges(pruner, expr, negated);
    if (node.kind == NODE_UNKNOWN) node = point_test(pruner, expr, negated);
    if (node.kind == NODE_CONSTANT || expr_is_call(expr, "not") ||
        expr_is_call(expr, negated ? "and" : "or"))
        return node;
    EACH (index, &pruner->schema->indexes) {
        const struct skip_test *test =
            may_use(pruner, index) ? skip_test_create(pruner->builder->arena, index, expr, negated)
                                   : NULL;
        if (test)
            node = join(
                pruner, NODE_ALL, node,
                (struct node){NODE_SKIP, .subject.stage = stage_of(pruner, index), .test = test});
    }
    return node;
}

const struct pruner *pruner_create(const struct expr_builder *builder, const struct schema *schema,
                                   const struct expr *filter, size_t constant_count,
                                   struct index_use *use) {
    struct pruner *pruner = ARENA_NEW(builder->arena, pruner);
    *pruner = (struct pruner){builder, schema, constant_count,
                              use ? use : ARENA_NEW(builder->arena, index_use)};
    stage_of(pruner, NULL);
    pruner->root = analyse(pruner, filter, false);
    return pruner;
}
