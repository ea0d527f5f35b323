// ROLLUP, CUBE, GROUPING SETS and WITH TOTALS. Each regroups the states of the finest groups, so
// the rows are aggregated once, and shards need to know nothing of them.
#include "server/executor/streams.h"

struct sets_lane {
    struct block *block;
    size_t next_set, next_blank;
    bool has_ended;
};

struct sets_stream {
    struct stream stream, *input;
    const struct select_plan *plan;
    struct sets_lane *lanes;
    size_t lane_count;
    _Atomic uint64_t sequence;
    struct group_spec whole; // without the keys
};

static void release_sets(void *argument) {
    struct sets_stream *self = argument;
    for (size_t i = 0; i < self->lane_count; i++) block_destroy(self->lanes[i].block);
}

static struct column *set_number(size_t number, size_t rows) {
    AUTO(column) *value = column_empty(type_of(TYPE_UINT32));
    column_push_uint(value, number);
    return column_constant(value, 0, rows);
}

// Empty states for each set without keys, which merge into its row, or are that row.
static int next_blank_set(struct sets_stream *self, struct sets_lane *state, struct chunk *out,
                          struct error *err) {
    const struct select_plan *plan = self->plan;
    while (state->next_blank < plan->sets.count &&
           memchr(plan->sets.items[state->next_blank], true, plan->keys.count))
        state->next_blank++;
    if (state->next_blank == plan->sets.count) return 0;
    AUTO(grouping) *nothing = grouping_create(&self->whole);
    AUTO(block) *states = NULL;
    TRY(grouping_finish(nothing, true, &states, err));
    const struct header *header = self->stream.header;
    *out = (struct chunk){block_create(header->count, 1), self->sequence++};
    for (size_t i = 0; i < header->count; i++)
        out->block->columns[i] = i < plan->keys.count ? column_defaults(header->items[i].type, 1)
                                 : i == plan->keys.count
                                     ? set_number(++state->next_blank, 1)
                                     : column_ref(states->columns[i - plan->keys.count - 1]);
    return 0;
}

static int next_set(struct stream *stream, size_t lane, struct chunk *out, struct error *err) {
    struct sets_stream *self = CONTAINER_OF(stream, struct sets_stream, stream);
    struct sets_lane *state = &self->lanes[lane];
    const struct select_plan *plan = self->plan;
    if (!state->block) {
        *out = (struct chunk){0};
        if (!state->has_ended) TRY(self->input->next(self->input, lane, out, err));
        state->has_ended = !out->block;
        state->block = MOVE(out->block);
        state->next_set = 0;
        if (!state->block)
            return lane == 0 && plan->lists_sets ? next_blank_set(self, state, out, err) : 0;
    }
    const struct block *block = state->block;
    const bool *set = plan->sets.items[state->next_set++];
    *out = (struct chunk){block_create(block->count + 1, block->rows), self->sequence++};
    out->block->columns[plan->keys.count] = set_number(state->next_set, block->rows);
    for (size_t i = 0; i < block->count; i++)
        out->block->columns[i + (i >= plan->keys.count)] =
            i < plan->keys.count && !set[i] ? column_defaults(block->columns[i]->type, block->rows)
                                            : column_ref(block->columns[i]);
    if (state->next_set == plan->sets.count) block_destroy(MOVE(state->block));
    return 0;
}

struct stream *stream_grouping_sets(const struct select_plan *plan, struct stream *input) {
    struct arena *arena = &plan->query->arena;
    struct header *header = ARENA_NEW(arena, header);
    for (size_t i = 0; i <= input->header->count; i++)
        ARENA_PUSH(arena, header,
                   i == plan->keys.count ? (struct field){"", type_of(TYPE_UINT32)}
                                         : input->header->items[i - (i > plan->keys.count)]);
    struct sets_stream *self = ARENA_NEW(arena, sets_stream);
    *self = (struct sets_stream){{header, input->lanes, next_set, .start = stream_start_input},
                                 input,
                                 plan,
                                 ARENA_ARRAY(arena, struct sets_lane, input->lanes),
                                 input->lanes};
    self->whole = group_spec_of(plan, false);
    self->whole.key_count = 0;
    arena_defer(arena, release_sets, self);
    return stream_label(plan->query, &self->stream, "GroupingSets", input);
}

struct totals_stream {
    struct stream stream;
    const struct select_plan *plan;
    struct ordered_reader *input;
    struct group_spec by_keys, whole;
    struct grouping *totals;
    uint64_t sequence;
};

static void release_totals(void *argument) {
    grouping_destroy(((struct totals_stream *)argument)->totals);
}

// The keys of a block are distinct, so finishing them keeps their order.
static int apply_having(const struct totals_stream *self, const struct block *states,
                        struct block **out, struct error *err) {
    if (!self->plan->having) return *out = block_share(states), 0;
    AUTO(grouping) *groups = grouping_create(&self->by_keys);
    AUTO(block) *values = NULL;
    AUTO(column) *passes = NULL;
    TRY(grouping_add_states(groups, states, err));
    TRY(grouping_finish(groups, false, &values, err));
    TRY(expr_evaluate(self->plan->having, values, &passes, err));
    return block_filter(states, passes, out, err);
}

static int add_to_totals(struct totals_stream *self, const struct block *passed,
                         struct error *err) {
    AUTO(block) *states = block_create(self->whole.aggregate_count, passed->rows);
    for (size_t i = 0; i < states->count; i++)
        states->columns[i] = column_ref(passed->columns[self->by_keys.key_count + i]);
    return grouping_add_states(self->totals, states, err);
}

static int finish_totals(struct totals_stream *self, struct error *err) {
    const struct select_plan *plan = self->plan;
    AUTO(block) *values = NULL;
    TRY(grouping_finish(self->totals, false, &values, err));
    size_t blanks = plan->keys.count + (plan->sets.count > 0);
    AUTO(block) *row = block_create(blanks + values->count, 1);
    for (size_t i = 0; i < row->count; i++)
        row->columns[i] =
            i >= blanks
                ? column_ref(values->columns[i - blanks])
                : column_defaults(
                      i < plan->keys.count ? plan->keys.items[i]->type : type_of(TYPE_UINT32), 1);
    *plan->totals = MOVE(row);
    return 0;
}

static int next_totalled(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                         struct error *err) {
    struct totals_stream *self = CONTAINER_OF(stream, struct totals_stream, stream);
    AUTO(block) *block = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    TRY(ordered_read(self->input, &block, err));
    if (!block) return finish_totals(self, err);
    TRY(apply_having(self, block, &out->block, err));
    return add_to_totals(self, out->block, err);
}

struct stream *stream_totals(const struct select_plan *plan, struct stream *input) {
    struct totals_stream *self = ARENA_NEW(&plan->query->arena, totals_stream);
    *self = (struct totals_stream){{input->header, 1, next_totalled},
                                   plan,
                                   ordered_reader_create(plan->query, input),
                                   group_spec_of(plan, false),
                                   group_spec_of(plan, false)};
    self->whole.key_count = 0;
    self->totals = grouping_create(&self->whole);
    arena_defer(&plan->query->arena, release_totals, self);
    return stream_label(plan->query, &self->stream, "TotalsHaving", input);
}
