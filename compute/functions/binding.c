// Checks a call against its function's signature, and works out the result's type.
#include <ctype.h>

#include "compute/column/cast.h"
#include "compute/functions/definition.h"

static void release_column(void *column) { column_unref(column); }

const struct column *bind_keep(struct binding *binding, struct column *column) {
    arena_defer(binding->arena, release_column, column);
    return column;
}

struct column *bind_value(struct binding *binding, const struct type *type) {
    struct column *value = column_empty(type);
    binding->result = type;
    binding->value = bind_keep(binding, value);
    return value;
}

int bind_as(struct binding *binding, size_t index, const struct type *type, struct error *err) {
    if (binding->types[index] == type) return 0;
    TRY(cast_check(binding->types[index], type, err));
    binding->types[index] = type;
    if (!binding->constants[index]) return 0;
    struct column *converted = NULL;
    TRY(column_cast(binding->constants[index], type, CAST_INSERT, &converted, err));
    binding->constants[index] = bind_keep(binding, converted);
    return 0;
}

int bind_common(struct binding *binding, size_t first, const struct type **out, struct error *err) {
    TRY(type_common(binding->types + first, binding->count - first, out, err));
    for (size_t i = first; i < binding->count; i++) TRY(bind_as(binding, i, *out, err));
    return 0;
}

int bind_helper(struct binding *binding, const char *name, size_t left, size_t right,
                const struct call **out, struct error *err) {
    struct argument pair[] = {{binding->types[left], binding->constants[left]},
                              {binding->types[right], binding->constants[right]}};
    return function_bind(function_find(name), pair, 2, binding->call.context, binding->arena, out,
                         err);
}

int bind_refuse(const struct binding *binding, size_t index, const char *expected,
                struct error *err) {
    return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                "Illegal type %s of argument %zu of function %s: expected %s",
                binding->call.arguments[index].type->name, index + 1, binding->call.function->name,
                expected);
}

int bind_zone(const struct binding *binding, size_t index, const struct time_zone **out,
              struct error *err) {
    *out = binding->count ? binding->types[0]->zone : NULL;
    if (index >= binding->count) return 0;
    if (!binding->constants[index] || !type_is_string(binding->types[index]))
        return bind_refuse(binding, index, "the name of a time zone, as a constant", err);
    struct slice name = column_get_string(binding->constants[index], 0);
    return name.size ? time_zone_find(name, out, err) : 0;
}

int bind_like_first(struct binding *binding, UNUSED struct error *err) {
    binding->result = binding->types[0];
    return 0;
}

int bind_misplaced(struct binding *binding, struct error *err) {
    return FAIL(err, ERR_UNKNOWN_FUNCTION, "Function %s cannot be used here",
                binding->call.function->name);
}

static int check_count(const struct function *function, size_t count, struct error *err) {
    const char *signature = function->signature;
    size_t least = strcspn(signature, "|*"), most = strlen(signature) - !!strchr(signature, '|');
    bool open = strchr(signature, '*');
    if (count >= least && (open || count <= most)) return 0;
    AUTO(buffer) expected = {0};
    buffer_printf(&expected, "%s%zu", open ? "at least " : "", least);
    if (!open && most > least) buffer_printf(&expected, " to %zu", most);
    return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "Number of arguments for function %s doesn't match: passed %zu, should be %s",
                function->name, count, buffer_text(&expected));
}

static int check_argument(struct binding *binding, size_t index, char letter, struct error *err) {
    const struct type *type = binding->types[index];
    if (isupper(letter) && !binding->constants[index])
        return FAIL(err, ERR_ILLEGAL_COLUMN, "Argument %zu of function %s must be a constant",
                    index + 1, binding->call.function->name);
    bool is_number = type_is_numeric(type) || type->kind == TYPE_NOTHING;
    switch (tolower(letter)) {
    case 's':
        if (type_is_string(type) && !type->state) return 0;
        if (!type_is_enum(type) && type->kind != TYPE_NOTHING)
            return bind_refuse(binding, index, "a string", err);
        return bind_as(binding, index, type_of(TYPE_STRING), err);
    case 'i':
        if (!is_number) return bind_refuse(binding, index, "an integer", err);
        return bind_as(binding, index, type_of(TYPE_INT64), err);
    case 'f':
        if (!is_number) return bind_refuse(binding, index, "a number", err);
        return bind_as(binding, index, type_of(TYPE_FLOAT64), err);
    case 'd':
    case 'n':
        if (!is_number) return bind_refuse(binding, index, "a number", err);
        if (type_is_decimal(type) && tolower(letter) == 'n')
            return bind_as(binding, index, type_of(TYPE_FLOAT64), err);
        if (type->kind != TYPE_NOTHING || type->nullable) return 0;
        return bind_as(binding, index, type_of(TYPE_UINT8), err);
    case 't':
        return type_is_temporal(type) ? 0 : bind_refuse(binding, index, "a date or a time", err);
    case 'a': return type->kind == TYPE_ARRAY ? 0 : bind_refuse(binding, index, "an array", err);
    case 'l': return bind_refuse(binding, index, "a lambda, such as x -> x + 1", err);
    case 'm': return type->is_map ? 0 : bind_refuse(binding, index, "a map", err);
    default: return 0;
    }
}

static int check_arguments(struct binding *binding, struct error *err) {
    const char *letter = binding->call.function->signature;
    for (size_t i = 0; i < binding->count; i++) {
        letter += *letter == '|';
        TRY(check_argument(binding, i, *letter, err));
        letter += letter[1] != '*';
    }
    return 0;
}

static struct binding *binding_create(const struct function *function,
                                      const struct argument *arguments, size_t count,
                                      const struct function_context *context, struct arena *arena) {
    struct binding *binding = ARENA_NEW(arena, binding);
    struct argument *kept = ARENA_ARRAY(arena, struct argument, count);
    *binding = (struct binding){
        .call = {.function = function,
                 .arguments = kept,
                 .argument_count = count,
                 .context = context},
        .arena = arena,
        .count = count,
        .types = ARENA_ARRAY(arena, const struct type *, count),
        .constants = ARENA_ARRAY(arena, const struct column *, count),
        .execute = function->execute,
        .each_row = function->each_row,
        .variant = function->variant,
        .monotonic = function->traits & TRAIT_MONOTONIC,
        .may_fail = function->flags & FUNCTION_MAY_FAIL,
    };
    for (size_t i = 0; i < count; i++) {
        kept[i] = arguments[i];
        const struct type *type = type_plain(arguments[i].type);
        binding->types[i] = function->traits & TRAIT_SEES_NULLS ? type : type->bare;
        if (arguments[i].constant)
            binding->constants[i] =
                bind_keep(binding, column_view(arguments[i].constant, binding->types[i]));
    }
    return binding;
}

// Puts back the flags that the function did not see.
static const struct type *outer_type(const struct binding *binding) {
    const struct call *call = &binding->call;
    size_t varying = 0, low_cardinality = 0;
    bool nullable = false;
    for (size_t i = 0; i < binding->count; i++) {
        varying += !call->arguments[i].constant && !call->arguments[i].type->low_cardinality;
        low_cardinality += call->arguments[i].type->low_cardinality;
        nullable |= call->arguments[i].type->nullable;
    }
    const struct type *type = binding->result;
    unsigned traits = call->function->traits;
    if (nullable && !(traits & TRAIT_SEES_NULLS)) type = type_nullable(type);
    if (low_cardinality == 1 && !varying && !(traits & TRAIT_PLAIN_TYPE))
        type = type_low_cardinality(type);
    return type;
}

static bool has_null_literal(const struct call *call) {
    for (size_t i = 0; i < call->argument_count; i++)
        if (call->arguments[i].type->kind == TYPE_NOTHING && call->arguments[i].type->nullable)
            return true;
    return false;
}

int function_bind(const struct function *function, const struct argument *arguments, size_t count,
                  const struct function_context *context, struct arena *arena,
                  const struct call **out, struct error *err) {
    TRY(check_count(function, count, err));
    struct binding *binding = binding_create(function, arguments, count, context, arena);
    if (!(function->traits & TRAIT_SEES_NULLS) && has_null_literal(&binding->call)) {
        column_push_default(bind_value(binding, type_nullable(type_of(TYPE_NOTHING))));
    } else {
        TRY(check_arguments(binding, err));
        if (function->returns) binding->result = type_named(function->returns);
        if (function->bind) TRY(function->bind(binding, err));
    }
    ASSERT(binding->result && (binding->value || binding->execute || binding->each_row));
    if (binding->result->depth > TYPE_MAX_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_RECURSION, "The result of %s is nested more than %d deep",
                    function->name, TYPE_MAX_DEPTH);
    binding->call.type = outer_type(binding);
    *out = &binding->call;
    return 0;
}

bool call_is_monotonic(const struct call *call) {
    return CONTAINER_OF(call, struct binding, call)->monotonic;
}

bool call_may_fail(const struct call *call) {
    return CONTAINER_OF(call, struct binding, call)->may_fail;
}
