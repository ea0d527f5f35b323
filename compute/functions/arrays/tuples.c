// Functions that work on each element of tuples. Most are formulas, written out for the tuple's
// size.
#include "compute/functions/arrays/arrays.h"

int bind_over_elements(struct binding *binding, const char *start, const char *term,
                       const char *separator, const char *end, struct error *err) {
    const struct type *type = binding->types[0];
    if (type->kind != TYPE_TUPLE || !type->child_count)
        return bind_refuse(binding, 0, "a tuple", err);
    AUTO(buffer) formula = {0};
    for (size_t number = 1; number <= type->child_count; number++) {
        buffer_puts(&formula, number == 1 ? start : separator);
        for (const char *at = term; *at; at++)
            if (*at == '@')
                buffer_printf(&formula, "%zu", number);
            else
                buffer_put(&formula, *at);
    }
    buffer_puts(&formula, end);
    return bind_to_formula(binding, buffer_text(&formula), err);
}

int bind_elementwise(struct binding *binding, const char *name, struct error *err) {
    const struct type *other = binding->types[binding->count - 1];
    if (other->kind == TYPE_TUPLE && other->child_count != binding->types[0]->child_count)
        return bind_refuse(binding, 1, "a tuple of the same size", err);
    const char *second = binding->count == 1 ? "" : other->kind == TYPE_TUPLE ? ", b.@" : ", b";
    return bind_over_elements(
        binding, "tuple(", arena_printf(binding->arena, "%s(a.@%s)", name, second), ", ", ")", err);
}

static int bind_operation(struct binding *binding, struct error *err) {
    return bind_elementwise(binding, binding->call.function->data, err);
}

#define OPERATION(id, signature, operation, ...)                                                   \
    FUNCTION(id, signature, .data = #operation, .bind = bind_operation, __VA_ARGS__)
#define BOTH_WAYS(id, operation)                                                                   \
    OPERATION(id, "xx", operation);                                                                \
    OPERATION(id##ByNumber, "xd", operation)
OPERATION(tuplePlus, "xx", plus, .aliases = "vectorSum");
OPERATION(tupleMinus, "xx", minus, .aliases = "vectorDifference");
OPERATION(tupleNegate, "x", negate);
OPERATION(tuplePositiveModuloByNumber, "xd", positiveModulo);
BOTH_WAYS(tupleMultiply, multiply);
BOTH_WAYS(tupleDivide, divide);
BOTH_WAYS(tupleModulo, modulo);
BOTH_WAYS(tupleIntDiv, intDiv);
BOTH_WAYS(tupleIntDivOrZero, intDivOrZero);

static int bind_sum(struct binding *binding, struct error *err) {
    return bind_over_elements(binding, "", binding->call.function->data, " + ", "", err);
}

FUNCTION(tupleSum, "x", .traits = TRAIT_INTERNAL, .data = "a.@", .bind = bind_sum);
FUNCTION(tupleHammingDistance, "xx", .data = "notEquals(a.@, b.@)", .bind = bind_sum);

int bind_tuple_reverse(struct binding *binding, struct error *err) {
    size_t count = binding->types[0]->child_count;
    return bind_over_elements(binding, "tuple(",
                              arena_printf(binding->arena, "tupleElement(a, %zu - @)", count + 1),
                              ", ", ")", err);
}

static int execute_concat(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(in->binding->result);
    for (size_t i = 0, next = 0; i < in->count; i++) {
        AUTO(column) *flat = NULL;
        TRY(column_flatten(in->arguments[i], &flat, err));
        for (size_t k = 0; k < flat->type->child_count; k++, next++) {
            column_unref(result->children[next]);
            result->children[next] = column_ref(flat->children[k]);
        }
    }
    result->rows = in->rows;
    *out = MOVE(result);
    return 0;
}

int bind_tuple_concat(struct binding *binding, struct error *err) {
    enum { MOST_ELEMENTS = 1 << 16 };
    AUTO_VECTOR(const struct type *) types = {0};
    for (size_t i = 0; i < binding->count; i++) {
        if (binding->types[i]->kind != TYPE_TUPLE || types.count > MOST_ELEMENTS)
            return bind_refuse(binding, i, "a tuple, and at most 65536 elements in all", err);
        for (size_t k = 0; k < binding->types[i]->child_count; k++)
            VECTOR_PUSH(&types, binding->types[i]->children[k]);
    }
    binding->result = type_tuple(types.items, types.count);
    binding->execute = execute_concat;
    return 0;
}

FUNCTION(tupleConcat, "x*", .bind = bind_tuple_concat);

static int bind_names(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (type->kind != TYPE_TUPLE) return bind_refuse(binding, 0, "a tuple", err);
    struct column *names = bind_value(binding, binding->result);
    for (size_t i = 0; i < type->child_count; i++)
        column_push_string(names->children[0],
                           slice_of(type->child_names
                                        ? type->child_names[i]
                                        : arena_printf(binding->arena, "%zu", i + 1)));
    column_push_nested(names);
    return 0;
}

static int bind_pairs(struct binding *binding, struct error *err) {
    return bind_over_elements(binding, "arrayZip(tupleNames(a), [", "a.@", ", ", "])", err);
}

FUNCTION(tupleNames, "x", .returns = "Array(String)", .bind = bind_names);
FUNCTION(tupleToNameValuePairs, "x", .bind = bind_pairs);

struct leaves {
    struct buffer formula;
    VECTOR(const char *) names;
};

static void leaves_cleanup(struct leaves *leaves) {
    buffer_cleanup(&leaves->formula);
    VECTOR_FREE(&leaves->names);
}

// Goes down through named tuples and arrays of them. `term` gives the value that is called `name`.
static void find_leaves(const struct type *type, const char *term, const char *name,
                        struct arena *arena, struct leaves *out) {
    while (type->kind == TYPE_ARRAY && !type->is_map) type = type->children[0];
    if (type->kind != TYPE_TUPLE || !type->child_names) {
        buffer_printf(&out->formula, "%s%s", out->names.count ? ", " : "tuple(", term);
        VECTOR_PUSH(&out->names, name);
        return;
    }
    for (size_t i = 0; i < type->child_count; i++)
        find_leaves(type->children[i], arena_printf(arena, "tupleElement(%s, %zu)", term, i + 1),
                    arena_printf(arena, "%s%s%s", name, *name ? "." : "", type->child_names[i]),
                    arena, out);
}

static int bind_flatten(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (type->kind != TYPE_TUPLE || !type->child_names)
        return bind_refuse(binding, 0, "a named tuple", err);
    AUTO(leaves) leaves = {0};
    find_leaves(type, "a", "", binding->arena, &leaves);
    buffer_put(&leaves.formula, ')');
    for (size_t i = 0; i < leaves.names.count; i++)
        for (size_t k = 0; k < i; k++)
            if (text_equal(leaves.names.items[i], leaves.names.items[k]))
                return FAIL(err, ERR_DUPLICATE_COLUMN,
                            "flattenTuple would give two elements the name %s",
                            leaves.names.items[i]);
    TRY(bind_to_formula(binding, buffer_text(&leaves.formula), err));
    binding->result =
        type_named_tuple(binding->result->children, leaves.names.items, leaves.names.count);
    return 0;
}

FUNCTION(flattenTuple, "x", .bind = bind_flatten);
