// Aggregates over events that meet conditions: retention, windowFunnel, sequenceMatch and
// sequenceCount.
#include <stdlib.h>

#include "compute/aggregates/definition.h"
#include "compute/types/escape.h"

enum { MOST_CONDITIONS = 32 };

struct event {
    uint64_t time, conditions; // a bit for each that it meets
};

static uint64_t conditions_of(const struct aggregate *self, const struct aggregate_input *in,
                              size_t first, size_t row) {
    uint64_t bits = 0;
    for (size_t i = first; i < self->argument_count; i++)
        bits |= (uint64_t)(column_get_uint(in->arguments[i], row) != 0) << (i - first);
    return bits;
}

static int check_conditions(const struct bound_aggregate *bound, size_t first, struct error *err) {
    for (size_t i = first; i < bound->aggregate.argument_count; i++)
        if (bound->aggregate.argument_types[i]->physical != TYPE_UINT8)
            return aggregate_refuse(bound, i, "a condition", err);
    return 0;
}

static int add_retention(const struct aggregate *self, const struct aggregate_input *in,
                         UNUSED struct error *err) {
    for (size_t row = 0; row < in->rows; row++)
        *(uint64_t *)state_for(in, row) |= conditions_of(self, in, 0, row);
    return 0;
}

static int merge_retention(UNUSED const struct aggregate *self, void *state, void *from,
                           UNUSED struct arena *arena, UNUSED struct error *err) {
    *(uint64_t *)state |= *(uint64_t *)from;
    return 0;
}

static int finish_retention(const struct aggregate *self, void *state, struct column *out,
                            UNUSED struct error *err) {
    uint64_t bits = *(uint64_t *)state;
    for (size_t i = 0; i < self->argument_count; i++)
        column_push_uint(out->children[0], bits & bits >> i & 1);
    column_push_nested(out);
    return 0;
}

static int bind_retention(struct bound_aggregate *bound, UNUSED struct arena *arena,
                          struct error *err) {
    static const struct aggregate_methods methods = {
        .add = add_retention, .merge = merge_retention, .finish = finish_retention};
    bound_set(bound, type_array(type_of(TYPE_UINT8)), sizeof(uint64_t), &methods);
    return check_conditions(bound, 0, err);
}

REGISTER(aggregate_function, retention) = {.name = "retention",
                                           .least_arguments = 2,
                                           .most_arguments = MOST_CONDITIONS,
                                           .bind = bind_retention};

// The state of the others is a buffer of the events that meet any condition.
static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    for (size_t row = 0; row < in->rows; row++) {
        struct event event = {column_get_uint(in->arguments[0], row),
                              conditions_of(self, in, 1, row)};
        if (event.conditions) buffer_append(state_for(in, row), &event, sizeof event);
    }
    return 0;
}

static int merge(UNUSED const struct aggregate *self, void *state, void *from,
                 UNUSED struct arena *arena, UNUSED struct error *err) {
    const struct buffer *other = from;
    buffer_append(state, other->data, other->size);
    return 0;
}

static void write_state(UNUSED const struct aggregate *self, const void *state,
                        struct buffer *out) {
    buffer_put_string(out, buffer_slice(state));
}

static int read_state(UNUSED const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct slice events = cursor_string(in);
    in->failed |= events.size % sizeof(struct event);
    buffer_append(state, events.data, events.size);
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) { buffer_cleanup(state); }

// Events of one time go in the order of their conditions, wherever they came from.
static int order_events(const void *a, const void *b) {
    const struct event *x = a, *y = b;
    return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->conditions, y->conditions);
}

static const struct event *sorted_events(struct buffer *state, size_t *count) {
    *count = state->size / sizeof(struct event);
    if (*count) qsort(state->data, *count, sizeof(struct event), order_events);
    return (const struct event *)state->data;
}

static int finish_funnel(const struct aggregate *self, void *state, struct column *out,
                         UNUSED struct error *err) {
    uint64_t window = *(const uint64_t *)bound_of(self)->own;
    uint64_t started[MOST_CONDITIONS] = {0}; // the latest start of a chain that reached each step
    size_t count = 0, reached = 0;
    const struct event *events = sorted_events(state, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t step = 0; step <= reached && step < MOST_CONDITIONS; step++) {
            if (!(events[i].conditions >> step & 1) ||
                (step && events[i].time - started[step - 1] > window))
                continue;
            started[step] = step ? started[step - 1] : events[i].time;
            reached = MAX(reached, step + 1);
        }
    column_push_uint(out, reached);
    return 0;
}

static int check_events(const struct bound_aggregate *bound, struct error *err) {
    if (bound->aggregate.argument_types[0]->physical > TYPE_UINT64)
        return aggregate_refuse(bound, 0, "a Date, a DateTime or an unsigned integer", err);
    if (!bound->parameter_count)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "%s needs a parameter",
                    bound->aggregate.name);
    return check_conditions(bound, 1, err);
}

static int bind_funnel(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish_funnel,
                                                     write_state, read_state, destroy};
    TRY(check_events(bound, err));
    if (bound->parameter_count > 1)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "The modes of windowFunnel are not implemented");
    uint64_t window = 0;
    TRY(aggregate_count_parameter(bound, &window, err));
    bound->own = arena_copy(arena, &window, sizeof window);
    bound_set(bound, type_of(TYPE_UINT8), sizeof(struct buffer), &methods);
    return 0;
}

REGISTER(aggregate_function, window_funnel) = {.name = "windowFunnel",
                                               .least_arguments = 2,
                                               .most_arguments = 1 + MOST_CONDITIONS,
                                               .most_parameters = SIZE_MAX,
                                               .bind = bind_funnel};

// A pattern as a bit-parallel automaton: bit n of a state means that n steps are matched.
struct pattern {
    uint64_t steps_of[MOST_CONDITIONS], any_steps; // the steps that an event takes
    uint64_t loops;                                // the states that `.*` keeps
    size_t length;
};

static int finish_sequence(const struct aggregate *self, void *state, struct column *out,
                           UNUSED struct error *err) {
    const struct pattern *pattern = bound_of(self)->own;
    size_t count = 0;
    const struct event *events = sorted_events(state, &count);
    uint64_t states = 1, matches = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t steps = pattern->any_steps;
        for (uint64_t bits = (uint32_t)events[i].conditions; bits; bits &= bits - 1)
            steps |= pattern->steps_of[__builtin_ctzl(bits)];
        states = 1 | (states & pattern->loops) | (states & steps) << 1;
        if (!(states >> pattern->length & 1)) continue;
        matches++;
        states = 1;
    }
    column_push_uint(out, bound_of(self)->variant ? matches : matches || !pattern->length);
    return 0;
}

static int parse_pattern(struct slice text, size_t conditions, struct pattern *out,
                         struct error *err) {
    for (struct cursor in = cursor_of(text); cursor_left(&in);) {
        uint64_t step = UINT64_C(1) << out->length, number = 0;
        if (scan_char(&in, '.')) {
            bool loops = scan_char(&in, '*');
            *(loops ? &out->loops : &out->any_steps) |= step;
            out->length += !loops;
        } else {
            bool opened = scan_char(&in, '(') && scan_char(&in, '?');
            if (opened && scan_char(&in, 't'))
                return FAIL(err, ERR_NOT_IMPLEMENTED,
                            "Conditions on time in a pattern are not implemented");
            if (!opened || !slice_to_u64(scan_word(&in), &number) || !scan_char(&in, ')'))
                return FAIL(err, ERR_SYNTAX_ERROR, "A pattern is made of (?1), . and .*");
            if (number - 1 >= conditions)
                return FAIL(err, ERR_BAD_ARGUMENTS, "The pattern names the condition %lu of %zu",
                            number, conditions);
            out->steps_of[number - 1] |= step;
            out->length++;
        }
        if (out->length == 64)
            return FAIL(err, ERR_BAD_ARGUMENTS, "A pattern has at most 63 events");
    }
    return 0;
}

static int bind_sequence(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish_sequence,
                                                     write_state, read_state, destroy};
    TRY(check_events(bound, err));
    if (!type_is_string(bound->parameters[0]->type))
        return FAIL(err, ERR_BAD_ARGUMENTS, "The pattern of %s must be a string",
                    bound->aggregate.name);
    struct pattern *pattern = ARENA_NEW(arena, pattern);
    bound->own = pattern;
    bound_set(bound, type_of(bound->variant ? TYPE_UINT64 : TYPE_UINT8), sizeof(struct buffer),
              &methods);
    return parse_pattern(column_get_string(bound->parameters[0], 0),
                         bound->aggregate.argument_count - 1, pattern, err);
}

#define SEQUENCE(id, counts)                                                                       \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .least_arguments = 2,                                      \
                                        .most_arguments = 1 + MOST_CONDITIONS,                     \
                                        .most_parameters = 1,                                      \
                                        .variant = counts,                                         \
                                        .bind = bind_sequence}
SEQUENCE(sequenceMatch, false);
SEQUENCE(sequenceCount, true);
