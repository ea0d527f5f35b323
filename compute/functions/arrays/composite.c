// Making arrays and tuples, and taking single elements out of them.
#include "compute/column/text.h"
#include "compute/functions/arrays/arrays.h"
#include "compute/functions/definition.h"

// Their elements may be NULL.
enum { COMPOSITE = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE };

static int execute_tuple(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *result = column_empty(in->binding->result);
    for (size_t i = 0; i < in->count; i++) {
        AUTO(column) *flat = NULL;
        TRY(column_flatten(in->arguments[i], &flat, err));
        SWAP(result->children[i], flat);
    }
    result->rows = in->rows;
    *out = MOVE(result);
    return 0;
}

static int bind_tuple(struct binding *binding, struct error *err) {
    // Tuples of tuples double the name of their type at each level.
    enum { LONGEST_TYPE_NAME = 1 << 20 };
    size_t size = 0;
    for (size_t i = 0; i < binding->count && size <= LONGEST_TYPE_NAME; i++)
        size += strlen(binding->types[i]->name);
    if (size > LONGEST_TYPE_NAME)
        return FAIL(err, ERR_TOO_BIG_AST, "The name of a tuple's type would be longer than 1 MiB");
    binding->result = type_tuple(binding->types, binding->count);
    return 0;
}

FUNCTION(tuple, "|x*", .traits = COMPOSITE | TRAIT_ANY_CASE, .bind = bind_tuple,
         .execute = execute_tuple);

// Of a tuple, or of the tuples in arrays.
static struct column *element_of(const struct column *column, size_t index,
                                 const struct type *type) {
    if (column->type->kind == TYPE_TUPLE) return column_ref(column->children[index]);
    AUTO(column) *inner = element_of(column->children[0], index, type->children[0]);
    return column_nest(type, inner, column);
}

static const struct type *element_type(const struct type *type, size_t index) {
    return type->kind == TYPE_TUPLE ? type->children[index]
                                    : type_array(element_type(type->children[0], index));
}

static int execute_tuple_element(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *flat = NULL;
    TRY(column_flatten(in->arguments[0], &flat, err));
    *out = element_of(flat, in->variant, in->binding->result);
    return 0;
}

static bool names_element(const struct column *key, const struct type *tuple, size_t index) {
    if (type_is_integer(key->type)) return column_get_uint(key, 0) == index + 1;
    return type_is_string(key->type) && tuple->child_names &&
           slice_is(column_get_string(key, 0), tuple->child_names[index]);
}

static int bind_tuple_element(struct binding *binding, struct error *err) {
    const struct type *tuple = binding->types[0];
    while (tuple->kind == TYPE_ARRAY) tuple = tuple->children[0];
    if (tuple->kind != TYPE_TUPLE) return bind_refuse(binding, 0, "a tuple", err);
    for (size_t i = 0; i < tuple->child_count; i++) {
        if (!names_element(binding->constants[1], tuple, i)) continue;
        binding->variant = (int)i;
        binding->result = element_type(binding->types[0], i);
        return 0;
    }
    if (binding->count > 2) return bind_to_formula(binding, "c", err);
    AUTO(buffer) key = {0};
    value_print_literal(binding->constants[1], 0, &key);
    return FAIL(err,
                type_is_integer(binding->types[1]) ? ERR_ARGUMENT_OUT_OF_BOUND
                                                   : ERR_NOT_FOUND_COLUMN_IN_BLOCK,
                "%s has no element %s", tuple->name, buffer_text(&key));
}

FUNCTION(tupleElement, "xX|x", .traits = COMPOSITE, .bind = bind_tuple_element,
         .execute = execute_tuple_element);

static int array_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    for (size_t i = 0; i < in->count; i++) column_push_row(out->children[0], in->arguments[i], row);
    column_push_nested(out);
    return 0;
}

static int bind_array(struct binding *binding, struct error *err) {
    const struct type *element = NULL;
    TRY(bind_common(binding, 0, &element, err));
    binding->result = type_array(element);
    return 0;
}

FUNCTION(array, "|x*", .traits = COMPOSITE | TRAIT_ANY_CASE, .bind = bind_array,
         .each_row = array_row);

// Counts from 1, or from the end if negative. Beyond the array lies the default.
static int element_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    int64_t index = arg_int(in, 1, row, 0);
    size_t position = index < 0 ? array.count + index : (size_t)index - 1;
    if (position < array.count)
        column_push_row(out, array.column, array.first + position);
    else
        column_push_default(out);
    return 0;
}

static int bind_element(struct binding *binding, struct error *err) {
    if (binding->types[0]->is_map) return bind_map_search(binding, err);
    if (!type_is_number(binding->types[1])) return bind_refuse(binding, 1, "an integer", err);
    binding->result = binding->types[0]->children[0];
    return bind_as(binding, 1, type_of(TYPE_INT64), err);
}

FUNCTION(arrayElement, "ax", .traits = TRAIT_PLAIN_TYPE, .bind = bind_element,
         .each_row = element_row);

static int bind_element_or_null(struct binding *binding, struct error *err) {
    const struct type *element = binding->types[0]->children[0];
    if (type_is_nested(binding->types[0]->is_map ? element->children[1] : element))
        return bind_to_formula(binding, "a[b]", err);
    return bind_to_formula(binding,
                           binding->types[0]->is_map
                               ? "if(mapContains(a, b), toNullable(a[b]), NULL)"
                               : "if(b != 0 AND abs(b) <= length(a), toNullable(a[b]), NULL)",
                           err);
}

FUNCTION(arrayElementOrNull, "ax", .traits = TRAIT_PLAIN_TYPE, .bind = bind_element_or_null);

static int bind_empty_array(struct binding *binding, UNUSED struct error *err) {
    column_push_default(bind_value(binding, binding->result));
    return 0;
}

#define EMPTY_ARRAY(type)                                                                          \
    FUNCTION(emptyArray##type, "", .returns = "Array(" #type ")", .bind = bind_empty_array)
EMPTY_ARRAY(UInt8);
EMPTY_ARRAY(UInt16);
EMPTY_ARRAY(UInt32);
EMPTY_ARRAY(UInt64);
EMPTY_ARRAY(Int8);
EMPTY_ARRAY(Int16);
EMPTY_ARRAY(Int32);
EMPTY_ARRAY(Int64);
EMPTY_ARRAY(Float32);
EMPTY_ARRAY(Float64);
EMPTY_ARRAY(Date);
EMPTY_ARRAY(DateTime);
EMPTY_ARRAY(String);
