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

enum mode { DEDUPLICATE = 1, IN_ORDER = 2, INCREASING = 4, ONCE = 8 };
static const char *const mode_names[] = {"strict_deduplication", "strict_order", "strict_increase",
                                         "strict_once"};

// The state of the others is a buffer of the events that meet any condition; with IN_ORDER, of all.
static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    for (size_t row = 0; row < in->rows; row++) {
        struct event event = {column_get_uint(in->arguments[0], row),
                              conditions_of(self, in, 1, row)};
        if (event.conditions || bound_of(self)->variant & IN_ORDER)
            buffer_append(state_for(in, row), &event, sizeof event);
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

// Events of one time go in the order of their first conditions, wherever they came from.
static int order_events(const void *a, const void *b) {
    const struct event *x = a, *y = b;
    if (x->time != y->time) return COMPARE(x->time, y->time);
    int order = COMPARE(x->conditions & -x->conditions, y->conditions & -y->conditions);
    return order ? order : COMPARE(x->conditions, y->conditions);
}

static const struct event *sorted_events(struct buffer *state, size_t *count) {
    *count = state->size / sizeof(struct event);
    if (*count) qsort(state->data, *count, sizeof(struct event), order_events);
    return (const struct event *)state->data;
}

struct funnel {
    uint64_t window;
    int modes;
    size_t reached;
    // Of the last chain that reached each step: when it began, and when it got there.
    uint64_t started[MOST_CONDITIONS], arrived[MOST_CONDITIONS];
};

// Takes an event that meets a step's condition. False if that ends the search.
static bool take_step(struct funnel *funnel, size_t step, uint64_t time) {
    if (step && step < funnel->reached && funnel->modes & DEDUPLICATE) return false;
    if (step > funnel->reached) return !(funnel->modes & IN_ORDER && funnel->reached);
    if (step && (time - funnel->started[step - 1] > funnel->window ||
                 (funnel->modes & INCREASING && time == funnel->arrived[step - 1])))
        return true;
    funnel->started[step] = step ? funnel->started[step - 1] : time;
    funnel->arrived[step] = time;
    funnel->reached = MAX(funnel->reached, step + 1);
    return true;
}

// The events of one time go step by step, so that they can make a chain. With ONCE, an event's
// steps go backwards, so that it cannot follow itself.
static bool take_events(struct funnel *funnel, const struct event *events, size_t count,
                        size_t steps) {
    if (!events->conditions && funnel->reached && funnel->modes & IN_ORDER) return false;
    for (size_t i = 0; i < count * steps; i++) {
        const struct event *event = &events[funnel->modes & ONCE ? i / steps : i % count];
        size_t step = funnel->modes & ONCE ? steps - 1 - i % steps : i / count;
        if (event->conditions >> step & 1 && !take_step(funnel, step, event->time)) return false;
    }
    return true;
}

static int finish_funnel(const struct aggregate *self, void *state, struct column *out,
                         UNUSED struct error *err) {
    struct funnel funnel = {*(const uint64_t *)bound_of(self)->own, bound_of(self)->variant};
    size_t count = 0;
    const struct event *events = sorted_events(state, &count);
    for (size_t i = 0, end = 0; i < count; i = end) {
        while (end < count && events[end].time == events[i].time) end++;
        if (!take_events(&funnel, events + i, end - i, self->argument_count - 1)) break;
    }
    column_push_uint(out, funnel.reached);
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
    for (size_t i = 1; i < bound->parameter_count; i++) {
        size_t mode = type_is_string(bound->parameters[i]->type) ? 0 : COUNT_OF(mode_names);
        while (mode < COUNT_OF(mode_names) &&
               !slice_is(column_get_string(bound->parameters[i], 0), mode_names[mode]))
            mode++;
        if (mode == COUNT_OF(mode_names))
            return FAIL(err, ERR_BAD_ARGUMENTS,
                        "The modes of windowFunnel are '%s', '%s', '%s' and '%s'", mode_names[0],
                        mode_names[1], mode_names[2], mode_names[3]);
        bound->variant |= 1 << mode;
    }
    uint64_t window = 0;
    if (!type_is_integer(bound->parameters[0]->type) || column_get_uint(bound->parameters[0], 0))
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

enum { MOST_STEPS = 63 };
// What may lie between a step's event and the one before: nothing, or any events. The others allow
// any, and compare the time that has passed.
enum gap { ADJACENT, ANY_GAP, AT_MOST, BELOW, AT_LEAST, ABOVE, EXACTLY };
static const char *const gap_signs[] = {[AT_MOST] = "<=", "<", ">=", ">", "=="};

struct step {
    uint64_t conditions; // the event meets one of them
    enum gap gap;
    uint64_t duration;
};

struct pattern {
    struct step steps[MOST_STEPS + 1];
    size_t length;
};

// The events at which the steps so far can end.
struct endings {
    bool any;
    size_t first, last;
    size_t candidate; // for EXACTLY: none before it is recent enough
};

// Whether the step `index` can be at the event `at`. `ends` has a bit for each step that an earlier
// event can be.
static bool can_follow(const struct step *step, size_t index, struct endings *before,
                       const struct event *events, const uint64_t *ends, size_t at) {
    if (!before->any) return false;
    uint64_t now = events[at].time, shortest = now - events[before->last].time,
             longest = now - events[before->first].time;
    switch (step->gap) {
    case ADJACENT: return before->last + 1 == at;
    case ANY_GAP: return true;
    case AT_MOST: return shortest <= step->duration;
    case BELOW: return shortest < step->duration;
    case AT_LEAST: return longest >= step->duration;
    case ABOVE: return longest > step->duration;
    case EXACTLY: break;
    }
    size_t *i = &before->candidate;
    while (*i < before->last &&
           (!(ends[*i] >> (index - 1) & 1) || now - events[*i].time > step->duration))
        ++*i;
    return now - events[*i].time == step->duration;
}

static int finish_sequence(const struct aggregate *self, void *state, struct column *out,
                           struct error *err) {
    const struct pattern *pattern = bound_of(self)->own;
    size_t count = 0, matches = 0;
    const struct event *events = sorted_events(state, &count);
    struct endings endings[MOST_STEPS] = {0};
    AUTO_DATA uint64_t *ends = NULL;
    TRY(data_zeroed(&ends, (count + 1) * sizeof *ends, err));
    for (size_t at = 0; at < count && pattern->length; at++) {
        for (size_t i = pattern->length; i--;) {
            const struct step *step = &pattern->steps[i];
            if (!(events[at].conditions & step->conditions) ||
                (i && !can_follow(step, i, &endings[i - 1], events, ends, at)))
                continue;
            if (!endings[i].any) endings[i] = (struct endings){true, at, at, at};
            endings[i].last = at;
            ends[at] |= UINT64_C(1) << i;
        }
        if (!endings[pattern->length - 1].any) continue;
        matches++;
        memset(endings, 0, pattern->length * sizeof *endings);
    }
    column_push_uint(out, bound_of(self)->variant ? matches : matches || !pattern->length);
    return 0;
}

// Reads <=5) and its kin.
static bool scan_gap(struct cursor *in, struct step *step) {
    for (step->gap = AT_MOST; step->gap <= EXACTLY; step->gap++) {
        struct cursor ahead = *in;
        if (!slice_is(cursor_bytes(&ahead, strlen(gap_signs[step->gap])), gap_signs[step->gap]))
            continue;
        *in = ahead;
        return slice_to_u64(scan_word(in), &step->duration) && scan_char(in, ')');
    }
    return false;
}

static int parse_pattern(struct slice text, size_t conditions, struct pattern *out,
                         struct error *err) {
    for (struct cursor in = cursor_of(text); cursor_left(&in);) {
        struct step *step = &out->steps[out->length];
        uint64_t number = 0;
        bool is_dot = scan_char(&in, '.'),
             is_open = !is_dot && scan_char(&in, '(') && scan_char(&in, '?');
        if (is_dot && scan_char(&in, '*')) {
            step->gap = MAX(step->gap, (enum gap)ANY_GAP);
            continue;
        }
        if (is_open && scan_char(&in, 't')) {
            if (step->gap > ANY_GAP)
                return FAIL(
                    err, ERR_NOT_IMPLEMENTED,
                    "Two conditions on the time between the same events are not implemented");
            if (out->length && scan_gap(&in, step)) continue;
            is_open = false;
        }
        if (!is_dot && !(is_open && slice_to_u64(scan_word(&in), &number) && scan_char(&in, ')')))
            return FAIL(err, ERR_SYNTAX_ERROR,
                        "A pattern is made of (?1), . and .*, and between events (?t<=5)");
        if (!is_dot && number - 1 >= conditions)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The pattern names the condition %lu of %zu",
                        number, conditions);
        step->conditions = is_dot ? UINT64_MAX : UINT64_C(1) << (number - 1);
        if (out->length++ == MOST_STEPS)
            return FAIL(err, ERR_BAD_ARGUMENTS, "A pattern has at most %d events", MOST_STEPS);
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
