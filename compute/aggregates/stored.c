#include "compute/aggregates/stored.h"

#include "compute/aggregates/definition.h"
#include "compute/column/block.h"

static const char simple_prefix[] = "SimpleAggregateFunction(";
// Those whose result can be fed to them again without changing the outcome.
static const char simple_functions[] =
    "any,anyLast,min,max,sum,sumWithOverflow,groupBitAnd,groupBitOr,groupBitXor,sumMap,minMap,"
    "maxMap,groupArrayArray,groupUniqArrayArray";

static bool is_simple_function(const char *name) {
    for (struct slice rest = slice_of(simple_functions); rest.size;)
        if (slice_is_nocase(slice_split(&rest, ','), name)) return true;
    return false;
}

static bool same_layout(const struct type *a, const struct type *b) {
    if (a->nullable != b->nullable || a->child_count != b->child_count) return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (!same_layout(a->children[i], b->children[i])) return false;
    return a->child_count ? a->kind == b->kind : a->bare == b->bare;
}

static int bind_simple(const struct type *type, struct arena *arena, const struct aggregate **out,
                       struct error *err) {
    const char *call = type->name + strlen(simple_prefix), *end = call + strcspn(call, "(,");
    const struct type *plain = type_plain(type);
    struct state_type state = {arena_text(arena, SLICE(call, end - call)), "", &plain, 1};
    if (*end == '(') state.parameters = arena_text(arena, SLICE(end + 1, strcspn(end + 1, ")")));
    if (aggregate_exists(state.function) && !is_simple_function(state.function))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Use AggregateFunction.",
                         "SimpleAggregateFunction cannot hold %s, only %s", state.function,
                         simple_functions);
    TRY(aggregate_of_state(type_state(&state), arena, out, err));
    if (!same_layout((*out)->type, plain))
        return FAIL(err, ERR_BAD_ARGUMENTS, "In %s, the function returns another type: %s",
                    type->name, (*out)->type->name);
    ((struct aggregate *)*out)->type = type;
    return 0;
}

int aggregate_of_column(const struct type *type, struct arena *arena, const struct aggregate **out,
                        struct error *err) {
    *out = NULL;
    if (text_starts_with(type->name, simple_prefix)) return bind_simple(type, arena, out, err);
    if (!type->state) return 0;
    const struct aggregate *inner = NULL;
    TRY(aggregate_of_state(type, arena, &inner, err));
    return aggregate_bind(arena_printf(arena, "%sMergeState", type->state->function), NULL, 0,
                          &type, 1, arena, out, err);
}

int aggregate_check_type(const struct type *type, struct error *err) {
    AUTO(arena) arena = {0};
    const struct aggregate *aggregate = NULL;
    TRY(aggregate_of_column(type, &arena, &aggregate, err));
    for (size_t i = 0; i < type->child_count; i++)
        TRY(aggregate_check_type(type->children[i], err));
    return 0;
}

bool type_holds_states(const struct type *type) {
    for (size_t i = 0; i < type->child_count; i++)
        if (type_holds_states(type->children[i])) return true;
    return type->state != NULL;
}

static int check_state(const struct aggregate *aggregate, struct slice bytes, void *state,
                       struct error *err) {
    AUTO(arena) arena = {0};
    memset(state, 0, aggregate->state_size);
    int code = state_load(aggregate, state, bytes, &arena, err);
    state_destroy(aggregate, state);
    return code;
}

int aggregate_check_states(const struct column *column, struct error *err) {
    if (column->shape != COLUMN_FLAT) column = column->values;
    for (size_t i = 0; i < column->type->child_count; i++)
        TRY(aggregate_check_states(column->children[i], err));
    if (!column->type->state) return 0;
    AUTO(arena) arena = {0};
    const struct aggregate *aggregate = NULL;
    TRY(aggregate_of_state(column->type, &arena, &aggregate, err));
    void *state = arena_alloc(&arena, aggregate->state_size);
    for (size_t row = 0; row < column->rows; row++)
        TRY(check_state(aggregate, column_string(column, row), state, err));
    return 0;
}
