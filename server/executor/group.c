// GROUP BY on several threads. Each lane groups what it reads, or puts it in a backlog while that
// would hardly shrink it. Then, if the groups are many, they are cut into partitions by key, and
// each chunk of the output merges one partition from all lanes.
// A lane that outgrows the memory writes its states to disk by partition, and starts afresh.

#include "base/pool.h"
#include "compute/operators/backlog.h"
#include "server/executor/spill.h"
#include "server/executor/streams.h"

enum {
    GROUPS_PER_PARTITION = 16384, // so that one merges in the cache
    MIN_SPILLED_GROUPS = 64,
    CACHED_GROUPS = 32768, // a table with fewer needs no backlog
    MAX_BACKLOG_ROW_BYTES = 48,
    FREE_BACKLOG_BYTES = 4 << 20,
    BACKLOG_BYTES_PER_GROUP = 96, // about twice what a table takes
};

struct lane {
    struct grouping *grouping; // NULL until it has rows
    struct backlog *backlog;   // of rows that came after the grouping's; or NULL
};

struct group_stream {
    struct stream stream, *input;
    struct query *query;
    struct group_spec spec;
    struct group_options options;
    struct lane *lanes; // once all is read, the first `used_count` have a grouping
    size_t lane_count, used_count;
    unsigned partition_bits;
    atomic_size_t next_partition;
    atomic_size_t last_partition_groups; // the next one will have about as many
    struct memory_budget budget;
    struct spill *spill; // a list for each of the most partitions
    atomic_bool has_spilled;
};

static void lane_cleanup(struct lane *lane) {
    grouping_destroy(MOVE(lane->grouping));
    backlog_destroy(MOVE(lane->backlog));
}

static void release(void *argument) {
    struct group_stream *self = argument;
    for (size_t i = 0; i < self->lane_count; i++) lane_cleanup(&self->lanes[i]);
}

static int add_rows(const struct group_stream *self, struct grouping *grouping,
                    const struct block *block, struct error *err) {
    return (self->options.takes_states ? grouping_add_states : grouping_add)(grouping, block, err);
}

static int add_backlog(const struct group_stream *self, struct grouping *grouping,
                       const struct backlog *backlog, size_t partition, struct error *err) {
    for (size_t position = 0;;) {
        AUTO(block) *rows = NULL;
        TRY(backlog_take(backlog, partition, &position, &rows, err));
        if (!rows) return 0;
        TRY(add_rows(self, grouping, rows, err));
    }
}

static int partition_lane(struct lane *lane, unsigned bits, struct error *err) {
    if (lane->backlog) TRY(backlog_seal(lane->backlog, err));
    return grouping_partition(lane->grouping, bits, err);
}

static int merge_partition(struct group_stream *self, const struct lane *lanes, size_t count,
                           size_t partition, bool as_states, struct block **out,
                           struct error *err) {
    AUTO(grouping) *merged = grouping_create(&self->spec);
    size_t expected = self->last_partition_groups;
    if (expected) TRY(grouping_expect(merged, expected + expected / 16, err));
    for (const struct lane *lane = lanes; lane < lanes + count; lane++) {
        TRY(grouping_absorb(merged, lane->grouping, partition, err));
        if (lane->backlog) TRY(add_backlog(self, merged, lane->backlog, partition, err));
    }
    self->last_partition_groups = grouping_count(merged);
    return grouping_finish(merged, as_states, out, err);
}

static int spill_lane(void *context, size_t index, struct error *err) {
    struct group_stream *self = context;
    AUTO(lane) lane = {0};
    SWAP(lane, self->lanes[index]);
    if (!lane.grouping) return 0;
    self->has_spilled = true;
    TRY(partition_lane(&lane, KEY_PARTITION_BITS, err));
    for (size_t partition = 0; partition < KEY_PARTITIONS; partition++) {
        AUTO(block) *states = NULL;
        TRY(merge_partition(self, &lane, 1, partition, true, &states, err));
        TRY(spill_write(self->spill, partition, states, err));
    }
    return 0;
}

// A backlog whose keys repeat is grouped after all, before it takes much more memory than a table.
static int postpone(const struct group_stream *self, struct lane *lane, const struct block *block,
                    struct error *err) {
    TRY(backlog_add(lane->backlog, block, err));
    if (backlog_bytes(lane->backlog) <
        FREE_BACKLOG_BYTES + backlog_estimate_keys(lane->backlog) * BACKLOG_BYTES_PER_GROUP)
        return 0;
    AUTO(backlog) *backlog = MOVE(lane->backlog);
    TRY(backlog_seal(backlog, err));
    for (size_t partition = 0; partition < KEY_PARTITIONS; partition++)
        TRY(add_backlog(self, lane->grouping, backlog, partition, err));
    return 0;
}

static bool is_narrow(const struct block *block) {
    size_t bytes = 0;
    for (size_t i = 0; i < block->count; i++) bytes += column_flat_bytes(block->columns[i]);
    return bytes <= block->rows * MAX_BACKLOG_ROW_BYTES;
}

static int add_to_lane(const struct group_stream *self, struct lane *lane,
                       const struct block *block, struct error *err) {
    if (lane->backlog) return postpone(self, lane, block, err);
    if (!lane->grouping) lane->grouping = grouping_create(&self->spec);
    size_t before = grouping_count(lane->grouping);
    TRY(add_rows(self, lane->grouping, block, err));
    size_t groups = grouping_count(lane->grouping);
    if (groups > CACHED_GROUPS && groups - before > block->rows / 8 && is_narrow(block))
        lane->backlog = backlog_create(block, self->spec.key_count);
    return 0;
}

static struct row_guard guard_of(const struct query *query) {
    return (struct row_guard){"max_rows_to_group_by", query->settings.max_rows_to_group_by,
                              ERR_TOO_MANY_ROWS};
}

static int consume(void *context, size_t lane, bool *done, struct error *err) {
    struct group_stream *self = context;
    AUTO(chunk) chunk = {0};
    TRY(query_check(self->query, err));
    TRY(self->input->next(self->input, lane, &chunk, err));
    *done = !chunk.block;
    if (*done || !chunk.block->rows) return 0;
    TRY(add_to_lane(self, &self->lanes[lane], chunk.block, err));
    TRY(row_guard_check(guard_of(self->query), grouping_count(self->lanes[lane].grouping), err));
    // A few groups with large states would only come together again.
    bool helps = grouping_count(self->lanes[lane].grouping) >= MIN_SPILLED_GROUPS;
    return helps && memory_budget_is_spent(&self->budget) ? spill_lane(self, lane, err) : 0;
}

static int partition_one(void *context, size_t item, struct error *err) {
    struct group_stream *self = context;
    return partition_lane(&self->lanes[item], self->partition_bits, err);
}

static unsigned choose_partition_bits(const struct group_stream *self) {
    size_t groups = 0;
    for (const struct lane *lane = self->lanes; lane < self->lanes + self->used_count; lane++) {
        if (lane->backlog) return KEY_PARTITION_BITS;
        groups += grouping_count(lane->grouping);
    }
    unsigned bits = 0;
    while (self->used_count > 1 && bits < KEY_PARTITION_BITS &&
           groups >> bits > GROUPS_PER_PARTITION)
        bits++;
    return bits;
}

static int start(struct stream *stream, struct error *err) {
    struct group_stream *self = CONTAINER_OF(stream, struct group_stream, stream);
    TRY(stream_start(self->input, err));
    self->budget =
        memory_budget_start(self->query, self->query->settings.max_bytes_before_external_group_by);
    TRY(parallel_lanes(self->input->lanes, consume, self, err));
    if (self->has_spilled)
        return parallel_for(self->lane_count, stream->lanes, spill_lane, self, err);
    for (size_t i = 0; i < self->lane_count; i++) {
        if (!self->lanes[i].grouping) continue;
        SWAP(self->lanes[self->used_count], self->lanes[i]);
        self->used_count++;
    }
    if (!self->used_count && !self->spec.key_count &&
        !self->query->settings.empty_result_for_aggregation_by_empty_set)
        self->lanes[self->used_count++].grouping = grouping_create(&self->spec);
    self->partition_bits = choose_partition_bits(self);
    stream->lanes = MIN(stream->lanes, (size_t)1 << self->partition_bits);
    return self->partition_bits
               ? parallel_for(self->used_count, stream->lanes, partition_one, self, err)
               : 0;
}

// With few groups, the first lane's grouping takes in the others.
static int merge_whole(struct group_stream *self, struct block **out, struct error *err) {
    for (size_t i = 1; i < self->used_count; i++) {
        TRY(partition_one(self, i, err));
        TRY(grouping_absorb(self->lanes[0].grouping, self->lanes[i].grouping, 0, err));
    }
    return grouping_finish(self->lanes[0].grouping, self->options.gives_states, out, err);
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
        return partition < KEY_PARTITIONS ? merge_spilled(self, partition, &out->block, err) : 0;
    if (!self->used_count || partition >> self->partition_bits) return 0;
    if (!self->partition_bits) return merge_whole(self, &out->block, err);
    return merge_partition(self, self->lanes, self->used_count, partition,
                           self->options.gives_states, &out->block, err);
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
        .lanes = ARENA_ARRAY(arena, struct lane, input->lanes),
        .lane_count = input->lanes,
        .spill = spill_create(plan->query, header_of(arena, &spec, true)),
    };
    if (spec.key_count) spill_add_lists(self->spill, KEY_PARTITIONS);
    arena_defer(arena, release, self);
    stream_label(plan->query, &self->stream,
                 options.takes_states ? "MergingAggregated" : "Aggregating", input);
    return stream_guard(plan->query, &self->stream, guard_of(plan->query));
}
