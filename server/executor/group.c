// GROUP BY on several threads. Each lane groups what it reads. Then, if the groups are many, they
// are cut into partitions by key, and each chunk of the output merges one partition from all lanes.
// A lane that outgrows the memory writes its states to disk by partition, and starts afresh.

#include "base/pool.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"

enum {
    GROUPS_PER_PARTITION = 16384,
    MAX_PARTITION_BITS = 8,
    MIN_SPILLED_GROUPS = 64
}; // so that one merges in the cache

struct group_stream {
    struct stream stream, *input;
    struct query *query;
    struct group_spec spec;
    struct group_options options;
    struct grouping **groupings; // by lane; once all is read, the first `grouping_count` are set
    size_t lane_count, grouping_count;
    unsigned partition_bits;
    atomic_size_t next_partition;
    struct memory_budget budget;
    struct spill *spill; // a list for each of the most partitions
    atomic_bool has_spilled;
};

static void release(void *argument) {
    struct group_stream *self = argument;
    for (size_t i = 0; i < self->lane_count; i++) grouping_destroy(self->groupings[i]);
}

static int spill_lane(void *context, size_t lane, struct error *err) {
    struct group_stream *self = context;
    AUTO(grouping) *grouping = MOVE(self->groupings[lane]);
    if (!grouping) return 0;
    self->has_spilled = true;
    TRY(grouping_partition(grouping, MAX_PARTITION_BITS, err));
    for (size_t partition = 0; partition < 1 << MAX_PARTITION_BITS; partition++) {
        AUTO(grouping) *part = grouping_create(&self->spec);
        AUTO(block) *states = NULL;
        TRY(grouping_absorb(part, grouping, partition, err));
        TRY(grouping_finish(part, true, &states, err));
        TRY(spill_write(self->spill, partition, states, err));
    }
    return 0;
}

static int consume(void *context, size_t lane, bool *done, struct error *err) {
    struct group_stream *self = context;
    AUTO(chunk) chunk = {0};
    TRY(query_check(self->query, err));
    TRY(self->input->next(self->input, lane, &chunk, err));
    *done = !chunk.block;
    if (*done || !chunk.block->rows) return 0;
    if (!self->groupings[lane]) self->groupings[lane] = grouping_create(&self->spec);
    TRY((self->options.takes_states ? grouping_add_states : grouping_add)(self->groupings[lane],
                                                                          chunk.block, err));
    // A few groups with large states would only come together again.
    bool helps = grouping_count(self->groupings[lane]) >= MIN_SPILLED_GROUPS;
    return helps && memory_budget_is_spent(&self->budget) ? spill_lane(self, lane, err) : 0;
}

static int partition_one(void *context, size_t item, struct error *err) {
    struct group_stream *self = context;
    return grouping_partition(self->groupings[item], self->partition_bits, err);
}

static int start(struct stream *stream, struct error *err) {
    struct group_stream *self = CONTAINER_OF(stream, struct group_stream, stream);
    TRY(stream_start(self->input, err));
    self->budget =
        memory_budget_start(self->query, self->query->settings.max_bytes_before_external_group_by);
    TRY(parallel_lanes(self->input->lanes, consume, self, err));
    if (self->has_spilled)
        return parallel_for(self->lane_count, stream->lanes, spill_lane, self, err);
    size_t groups = 0;
    for (size_t lane = 0; lane < self->lane_count; lane++) {
        struct grouping *grouping = MOVE(self->groupings[lane]);
        if (!grouping) continue;
        self->groupings[self->grouping_count++] = grouping;
        groups += grouping_count(grouping);
    }
    if (!self->grouping_count && !self->spec.key_count &&
        !self->query->settings.empty_result_for_aggregation_by_empty_set)
        self->groupings[self->grouping_count++] = grouping_create(&self->spec);
    while (self->grouping_count > 1 && self->partition_bits < MAX_PARTITION_BITS &&
           groups >> self->partition_bits > GROUPS_PER_PARTITION)
        self->partition_bits++;
    stream->lanes = MIN(stream->lanes, (size_t)1 << self->partition_bits);
    return self->partition_bits
               ? parallel_for(self->grouping_count, stream->lanes, partition_one, self, err)
               : 0;
}

// With few groups, the first lane's grouping takes in the others.
static int merge_whole(struct group_stream *self, struct block **out, struct error *err) {
    for (size_t i = 1; i < self->grouping_count; i++) {
        TRY(partition_one(self, i, err));
        TRY(grouping_absorb(self->groupings[0], self->groupings[i], 0, err));
    }
    return grouping_finish(self->groupings[0], self->options.gives_states, out, err);
}

static int merge_spilled(struct group_stream *self, size_t partition, struct block **out,
                         struct error *err) {
    AUTO(grouping) *merged = grouping_create(&self->spec);
    for (;;) {
        AUTO(block) *states = NULL;
        TRY(spill_read(self->spill, partition, &states, err));
        if (!states) return grouping_finish(merged, self->options.gives_states, out, err);
        TRY(grouping_add_states(merged, states, err));
    }
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct group_stream *self = CONTAINER_OF(stream, struct group_stream, stream);
    size_t partition = self->next_partition++;
    *out = (struct chunk){NULL, partition};
    if (self->has_spilled)
        return partition >> MAX_PARTITION_BITS ? 0
                                               : merge_spilled(self, partition, &out->block, err);
    if (!self->grouping_count || partition >> self->partition_bits) return 0;
    if (!self->partition_bits) return merge_whole(self, &out->block, err);
    AUTO(grouping) *merged = grouping_create(&self->spec);
    for (size_t i = 0; i < self->grouping_count; i++)
        TRY(grouping_absorb(merged, self->groupings[i], partition, err));
    return grouping_finish(merged, self->options.gives_states, &out->block, err);
}

struct group_spec group_spec_of(const struct select_plan *plan, bool has_set_number) {
    struct arena *arena = &plan->query->arena;
    const struct type **types = ARENA_ARRAY(arena, const struct type *, plan->keys.count + 1);
    const struct aggregate **aggregates =
        ARENA_ARRAY(arena, const struct aggregate *, plan->aggregates.count);
    for (size_t i = 0; i < plan->keys.count; i++) types[i] = plan->keys.items[i]->type;
    for (size_t i = 0; i < plan->aggregates.count; i++)
        aggregates[i] = plan->aggregates.items[i]->aggregate;
    types[plan->keys.count] = type_of(TYPE_UINT32);
    return (struct group_spec){types, plan->keys.count + has_set_number, aggregates,
                               plan->aggregates.count};
}

static const struct header *header_of(struct arena *arena, const struct group_spec *spec,
                                      bool as_states) {
    struct header *header = ARENA_NEW(arena, header);
    for (size_t i = 0; i < spec->key_count; i++)
        ARENA_PUSH(arena, header, {"", spec->key_types[i]});
    for (size_t i = 0; i < spec->aggregate_count; i++)
        ARENA_PUSH(arena, header,
                   {"", as_states ? type_of(TYPE_STRING) : spec->aggregates[i]->type});
    return header;
}

struct stream *stream_group(const struct select_plan *plan, struct stream *input,
                            struct group_options options) {
    struct arena *arena = &plan->query->arena;
    struct group_spec spec = group_spec_of(plan, options.has_set_number);
    struct group_stream *self = ARENA_NEW(arena, group_stream);
    *self = (struct group_stream){
        .stream = {header_of(arena, &spec, options.gives_states), query_threads(plan->query), next,
                   .start = start},
        .input = input,
        .query = plan->query,
        .spec = spec,
        .options = options,
        .groupings = ARENA_ARRAY(arena, struct grouping *, input->lanes),
        .lane_count = input->lanes,
        .spill = spill_create(plan->query, header_of(arena, &spec, true)),
    };
    if (spec.key_count) spill_add_lists(self->spill, 1 << MAX_PARTITION_BITS);
    arena_defer(arena, release, self);
    return stream_label(plan->query, &self->stream,
                        options.takes_states ? "MergingAggregated" : "Aggregating", input);
}
