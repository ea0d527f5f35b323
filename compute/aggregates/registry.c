// Finds aggregate functions by name, and wraps them in their combinators.
#include <pthread.h>
#include <stdlib.h>

#include "compute/aggregates/combinators.h"
#include "compute/column/text.h"
#include "compute/types/escape.h"

DECLARE_REGISTRY(aggregate_function);

enum { LONGEST_NAME = 80 };

enum combinator {
    IF,
    DISTINCT,
    OR_NULL,
    OR_DEFAULT,
    ARRAY,
    SIMPLE_STATE,
    STATE,
    MERGE,
    FOR_EACH,
    MAP,
    RESAMPLE,
    ARG_MIN,
    ARG_MAX,
    NO_COMBINATOR
};
static const char *const suffixes[] = {"If",          "Distinct", "OrNull", "OrDefault", "Array",
                                       "SimpleState", "State",    "Merge",  "ForEach",   "Map",
                                       "Resample",    "ArgMin",   "ArgMax"};

static bool same_name(struct slice a, struct slice b) {
    return a.size == b.size && strncasecmp(a.data, b.data, a.size) == 0;
}

static const struct aggregate_function *find_function(struct slice name) {
    for (size_t i = 0; i < REGISTRY_COUNT(aggregate_function); i++) {
        const struct aggregate_function *function = REGISTRY_AT(aggregate_function, i);
        if (same_name(name, slice_of(function->name))) return function;
        for (struct slice rest = slice_of(function->aliases ? function->aliases : ""); rest.size;)
            if (same_name(name, slice_split(&rest, ','))) return function;
    }
    return NULL;
}

static enum combinator strip_combinator(struct slice *name) {
    for (enum combinator combinator = 0; combinator < NO_COMBINATOR; combinator++) {
        size_t size = strlen(suffixes[combinator]);
        if (name->size <= size || name->size > LONGEST_NAME ||
            !slice_is(SLICE(name->data + name->size - size, size), suffixes[combinator]))
            continue;
        name->size -= size;
        return combinator;
    }
    return NO_COMBINATOR;
}

bool aggregate_is_never_null(const char *name) {
    struct slice rest = slice_of(name);
    while (!find_function(rest))
        if (strip_combinator(&rest) == NO_COMBINATOR) return false;
    return find_function(rest)->never_null;
}

bool aggregate_exists(const char *name) {
    struct slice rest = slice_of(name);
    while (!find_function(rest))
        if (strip_combinator(&rest) == NO_COMBINATOR) return false;
    return true;
}

int aggregate_refuse(const struct bound_aggregate *bound, size_t index, const char *expected,
                     struct error *err) {
    return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                "Illegal type %s of argument %zu of aggregate function %s: expected %s",
                bound->aggregate.argument_types[index]->name, index + 1, bound->aggregate.name,
                expected);
}

int aggregate_count_parameter(const struct bound_aggregate *bound, uint64_t *out,
                              struct error *err) {
    return aggregate_count_at(bound, 0, out, err);
}

int aggregate_count_at(const struct bound_aggregate *bound, size_t index, uint64_t *out,
                       struct error *err) {
    if (index >= bound->parameter_count) return 0;
    const struct column *parameter = bound->parameters[index];
    if (!type_is_integer(parameter->type) || column_get_float(parameter, 0) < 1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The parameter of %s must be a positive integer",
                    bound->aggregate.name);
    *out = column_get_uint(parameter, 0);
    return 0;
}

static int wrong_count(const struct aggregate *aggregate, struct error *err) {
    return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "Aggregate function %s cannot take this number of arguments", aggregate->name);
}

// A copy of `outer` to bind an inner aggregate in. Its argument types may be changed.
static struct bound_aggregate *nest(const struct bound_aggregate *outer, struct arena *arena,
                                    const struct type ***types) {
    struct bound_aggregate *inner = arena_copy(arena, outer, sizeof *outer);
    *types = ARENA_ARRAY(arena, const struct type *, outer->aggregate.argument_count);
    for (size_t i = 0; i < outer->aggregate.argument_count; i++)
        (*types)[i] = outer->aggregate.argument_types[i];
    inner->aggregate.argument_types = *types;
    return inner;
}

static int bind_function(const struct aggregate_function *function, struct bound_aggregate *bound,
                         struct arena *arena, struct error *err) {
    const struct aggregate *aggregate = &bound->aggregate;
    if (aggregate->argument_count < function->least_arguments ||
        aggregate->argument_count > function->most_arguments)
        return wrong_count(aggregate, err);
    if (bound->parameter_count > function->most_parameters)
        return FAIL(err, ERR_AGGREGATE_FUNCTION_DOESNT_ALLOW_PARAMETERS,
                    "Aggregate function %s takes at most %zu parameters", function->name,
                    function->most_parameters);
    bound->variant = function->variant;
    bound->own = function->data;
    const struct type **types = NULL;
    struct bound_aggregate *inner = nest(bound, arena, &types);
    bool converts = false;
    for (size_t i = 0; i < aggregate->argument_count; i++) {
        if (function->numeric && !type_is_numeric(types[i]))
            return aggregate_refuse(bound, i, "a number", err);
        if (!function->numeric || function->takes_decimals || !type_is_decimal(types[i])) continue;
        types[i] = type_of(TYPE_FLOAT64);
        converts = true;
    }
    TRY(function->bind(converts ? inner : bound, arena, err));
    if (converts) wrap_cast(bound, &inner->aggregate);
    return 0;
}

static int bind_name(struct slice name, struct bound_aggregate *bound, struct arena *arena,
                     struct error *err);

int aggregate_delegate(struct bound_aggregate *bound, const char *name, struct arena *arena,
                       struct error *err) {
    return bind_name(slice_of(name), bound, arena, err);
}

static bool is_never_null(struct slice name) {
    while (!find_function(name)) strip_combinator(&name);
    return find_function(name)->never_null;
}

static int bind_over_nulls(struct slice name, struct bound_aggregate *bound, struct arena *arena,
                           struct error *err) {
    const struct type **types = NULL;
    struct bound_aggregate *inner = nest(bound, arena, &types);
    bool only_null = false, never_null = is_never_null(name);
    for (size_t i = 0; i < bound->aggregate.argument_count; i++) {
        only_null |= types[i]->kind == TYPE_NOTHING;
        types[i] = types[i]->kind == TYPE_NOTHING ? type_of(TYPE_UINT8) : types[i]->bare;
    }
    TRY(bind_name(name, inner, arena, err));
    const struct type *type =
        only_null && !never_null ? type_of(TYPE_NOTHING) : inner->aggregate.type;
    wrap_skipping_nulls(bound, &inner->aggregate, never_null ? type : type_nullable(type));
    return 0;
}

// The main name, with the same combinators.
static const char *main_name(struct slice name, struct arena *arena) {
    struct slice base = name;
    while (!find_function(base)) strip_combinator(&base);
    return arena_printf(arena, "%s%.*s", find_function(base)->name, (int)(name.size - base.size),
                        name.data + base.size);
}

const char *aggregate_main_name(const char *name, struct arena *arena) {
    return aggregate_exists(name) ? main_name(slice_of(name), arena) : name;
}

// What a state holds does not depend on how its rows were chosen.
static const char *state_name(struct slice name, struct arena *arena) {
    for (struct slice rest = name; !find_function(rest); name = rest) {
        enum combinator combinator = strip_combinator(&rest);
        if (combinator != IF && combinator != ARRAY) break;
    }
    return main_name(name, arena);
}

static const struct type *type_of_state(struct slice name, const struct bound_aggregate *bound,
                                        struct arena *arena) {
    const struct aggregate *aggregate = &bound->aggregate;
    struct slice rest = name;
    if (!find_function(name) && strip_combinator(&rest) == MERGE)
        return aggregate->argument_types[0];
    AUTO(buffer) parameters = {0};
    for (size_t i = 0; i < bound->parameter_count; i++) {
        if (i) buffer_puts(&parameters, ", ");
        value_print_literal(bound->parameters[i], 0, &parameters);
    }
    return type_state(&(struct state_type){main_name(name, arena), buffer_text(&parameters),
                                           aggregate->argument_types, aggregate->argument_count});
}

static const struct type *parameter_type(struct cursor in) {
    if (scan_symbol(&in, '\'')) return type_of(TYPE_STRING);
    bool is_array = scan_symbol(&in, '[');
    if (is_array && scan_symbol(&in, '\'')) return type_array(type_of(TYPE_STRING));
    struct slice rest = SLICE(in.at, cursor_left(&in)), first = slice_split(&rest, ',');
    const struct type *type =
        type_of(slice_to_i64(slice_split(&first, ']'), &(int64_t){0}) ? TYPE_INT64 : TYPE_FLOAT64);
    return is_array ? type_array(type) : type;
}

int aggregate_of_state(const struct type *type, struct arena *arena, const struct aggregate **out,
                       struct error *err) {
    const struct state_type *state = type->state;
    AUTO(block) *parameters = block_create(strlen(state->parameters), 1);
    size_t count = 0;
    for (struct cursor in = cursor_of(slice_of(state->parameters)); cursor_left(&in);
         scan_symbol(&in, ',')) {
        parameters->columns[count] = column_empty(parameter_type(in));
        TRY(value_parse_literal(parameters->columns[count++], &in, PARSE_STRICT, err));
    }
    return aggregate_bind(state->function, (const struct column *const *)parameters->columns, count,
                          state->arguments, state->argument_count, arena, out, err);
}

static int bind_merge(struct slice name, struct bound_aggregate *bound, struct arena *arena,
                      struct error *err) {
    if (bound->aggregate.argument_count != 1) return wrong_count(&bound->aggregate, err);
    const struct type *type = bound->aggregate.argument_types[0];
    const struct state_type *state = type->state;
    const char *wanted = state_name(name, arena);
    if (!state || !aggregate_exists(state->function) ||
        !text_equal(state_name(slice_of(state->function), arena), wanted))
        return aggregate_refuse(bound, 0, arena_printf(arena, "a state of %s", wanted), err);
    const struct aggregate *inner = NULL;
    TRY(bound->parameter_count
            ? aggregate_bind(state->function, bound->parameters, bound->parameter_count,
                             state->arguments, state->argument_count, arena, &inner, err)
            : aggregate_of_state(type, arena, &inner, err));
    wrap_merge(bound, inner);
    return 0;
}

// Of a Map, or of an array of keys and some of values, which may come as a tuple.
static int bind_map(struct slice name, struct bound_aggregate *bound, struct arena *arena,
                    struct error *err) {
    const struct type **types = NULL;
    struct bound_aggregate *inner = nest(bound, arena, &types);
    size_t count = bound->aggregate.argument_count;
    if (count == 1 && types[0]->kind == TYPE_TUPLE && types[0]->child_count >= 2) {
        inner->aggregate.argument_types = types[0]->children;
        inner->aggregate.argument_count = types[0]->child_count;
        TRY(bind_map(name, inner, arena, err));
        return wrap_untuple(bound, &inner->aggregate), 0;
    }
    for (size_t i = 0; i < count; i++)
        if (types[i]->kind != TYPE_ARRAY || types[i]->is_map != (count == 1))
            return aggregate_refuse(bound, i, "one map, or arrays", err);
    if (!count) return wrong_count(&bound->aggregate, err);
    size_t value_count = MAX(count - 1, (size_t)1);
    const struct aggregate **values = ARENA_ARRAY(arena, const struct aggregate *, value_count);
    for (size_t i = 0; i < value_count; i++) {
        struct bound_aggregate *one = arena_copy(arena, bound, sizeof *bound);
        one->aggregate.argument_types =
            count == 1 ? types[0]->children[0]->children + 1 : types[i + 1]->children;
        one->aggregate.argument_count = 1;
        TRY(bind_name(name, one, arena, err));
        values[i] = &one->aggregate;
    }
    if (value_count > 1) wrap_several(inner, values, value_count, arena);
    bool is_sum = slice_is(name, "sum") || slice_is(name, "sumWithOverflow");
    wrap_map(bound, value_count > 1 ? &inner->aggregate : values[0], count > 1 && is_sum, arena);
    return 0;
}

// The last three parameters and the last argument are the combinator's.
static int bind_resample(struct slice name, struct bound_aggregate *bound, struct arena *arena,
                         struct error *err) {
    if (!bound->aggregate.argument_count || bound->parameter_count < 3)
        return wrong_count(&bound->aggregate, err);
    struct bound_aggregate *inner = arena_copy(arena, bound, sizeof *bound);
    inner->aggregate.argument_count--;
    inner->parameter_count -= 3;
    TRY(bind_name(name, inner, arena, err));
    return wrap_resample(bound, &inner->aggregate, arena, err);
}

static int bind_synonym(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    return aggregate_delegate(bound, bound->own, arena, err);
}

#define SYNONYM(id, most, meaning)                                                                 \
    AGGREGATE_FUNCTION(id, 1, most, .data = #meaning, .bind = bind_synonym)
SYNONYM(sumMappedArrays, SIZE_MAX, sumMap);
SYNONYM(minMappedArrays, SIZE_MAX, minMap);
SYNONYM(maxMappedArrays, SIZE_MAX, maxMap);
SYNONYM(sumMapWithOverflow, SIZE_MAX, sumWithOverflowMap);
SYNONYM(array_concat_agg, 1, groupArrayArray);
SYNONYM(BIT_AND, 1, groupBitAnd);
SYNONYM(BIT_OR, 1, groupBitOr);
SYNONYM(BIT_XOR, 1, groupBitXor);

static int bind_combinator(enum combinator combinator, struct slice name,
                           struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    if (combinator == MERGE) return bind_merge(name, bound, arena, err);
    if (combinator == MAP) return bind_map(name, bound, arena, err);
    if (combinator == RESAMPLE) return bind_resample(name, bound, arena, err);
    const struct type **types = NULL;
    struct bound_aggregate *inner = nest(bound, arena, &types);
    size_t count = bound->aggregate.argument_count;
    if (count == 0 && combinator != OR_NULL && combinator != OR_DEFAULT && combinator != STATE)
        return wrong_count(&bound->aggregate, err);
    if (combinator == IF) {
        if (!type_is_number(types[count - 1]) && types[count - 1]->kind != TYPE_NOTHING)
            return aggregate_refuse(bound, count - 1, "a condition", err);
        inner->aggregate.argument_count--;
    }
    if (combinator == ARG_MIN || combinator == ARG_MAX) inner->aggregate.argument_count--;
    for (size_t i = 0; (combinator == ARRAY || combinator == FOR_EACH) && i < count; i++) {
        if (types[i]->kind != TYPE_ARRAY) return aggregate_refuse(bound, i, "an array", err);
        types[i] = types[i]->children[0];
    }
    TRY(bind_name(name, inner, arena, err));
    const struct aggregate *wrapped = &inner->aggregate;
    switch (combinator) {
    case IF: wrap_if(bound, wrapped); break;
    case DISTINCT: wrap_distinct(bound, wrapped); break;
    case OR_NULL: wrap_or_default(bound, wrapped, type_nullable(wrapped->type)); break;
    case OR_DEFAULT: wrap_or_default(bound, wrapped, wrapped->type); break;
    case ARRAY: wrap_array(bound, wrapped); break;
    case FOR_EACH: wrap_for_each(bound, wrapped, arena); break;
    case ARG_MIN: wrap_best_key(bound, wrapped, -1); break;
    case ARG_MAX: wrap_best_key(bound, wrapped, 1); break;
    case STATE: wrap_state(bound, wrapped, type_of_state(name, bound, arena)); break;
    case SIMPLE_STATE:
        wrap_cast(bound, wrapped);
        bound->aggregate.type = type_simple_state(main_name(name, arena), wrapped->type);
        break;
    case MERGE:
    case MAP:
    case RESAMPLE:
    case NO_COMBINATOR: UNREACHABLE();
    }
    return 0;
}

static int bind_name(struct slice name, struct bound_aggregate *bound, struct arena *arena,
                     struct error *err) {
    const struct aggregate_function *function = find_function(name);
    struct slice rest = name;
    enum combinator combinator = function ? NO_COMBINATOR : strip_combinator(&rest);
    // A condition may be NULL without making the result so, and a state is never NULL.
    bool sees_nulls = combinator == IF || combinator == STATE || combinator == SIMPLE_STATE ||
                      (function && function->sees_nulls);
    for (size_t i = 0; !sees_nulls && i < bound->aggregate.argument_count; i++) {
        const struct type *type = bound->aggregate.argument_types[i];
        if (type->nullable || type->kind == TYPE_NOTHING)
            return bind_over_nulls(name, bound, arena, err);
    }
    return function ? bind_function(function, bound, arena, err)
                    : bind_combinator(combinator, rest, bound, arena, err);
}

int aggregate_bind(const char *name, const struct column *const *parameters, size_t parameter_count,
                   const struct type *const *argument_types, size_t argument_count,
                   struct arena *arena, const struct aggregate **out, struct error *err) {
    if (!aggregate_exists(name))
        return FAIL(err, ERR_UNKNOWN_AGGREGATE_FUNCTION, "Unknown aggregate function %s", name);
    const struct type **types = ARENA_ARRAY(arena, const struct type *, argument_count);
    for (size_t i = 0; i < argument_count; i++) types[i] = type_plain(argument_types[i]);
    struct bound_aggregate *bound = ARENA_NEW(arena, bound_aggregate);
    *bound = (struct bound_aggregate){.aggregate = {.name = arena_strdup(arena, name),
                                                    .argument_types = types,
                                                    .argument_count = argument_count},
                                      .parameters = parameters,
                                      .parameter_count = parameter_count};
    TRY(bind_name(slice_of(name), bound, arena, err));
    *out = &bound->aggregate;
    return 0;
}

static VECTOR(const char *) names;

static int order_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void list_names(void) {
    for (size_t i = 0; i < REGISTRY_COUNT(aggregate_function); i++) {
        const struct aggregate_function *function = REGISTRY_AT(aggregate_function, i);
        VECTOR_PUSH(&names, function->name);
        for (struct slice rest = slice_of(function->aliases ? function->aliases : ""); rest.size;) {
            struct slice alias = slice_split(&rest, ',');
            VECTOR_PUSH(&names, mem_strndup(alias.data, alias.size));
        }
    }
    qsort(names.items, names.count, sizeof *names.items, order_names);
}

const char *const *aggregate_names(size_t *count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_names);
    *count = names.count;
    return names.items;
}

const char *aggregate_describe(const char *name, struct arena *arena) {
    const struct aggregate_function *function = find_function(slice_of(name));
    size_t least = function->least_arguments, most = function->most_arguments;
    const char *range = most == least      ? ""
                        : most == SIZE_MAX ? " or more"
                                           : arena_printf(arena, " to %zu", most);
    return arena_printf(arena, "%zu%s %s%s%s", least, range, function->numeric ? "number" : "value",
                        most == 1 && least == 1 ? "" : "s",
                        function->most_parameters == 1 ? "; a parameter"
                        : function->most_parameters    ? "; parameters"
                                                       : "");
}
