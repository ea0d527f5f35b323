#include "compute/operators/group.h"

#include "compute/column/key_table.h"

struct grouping {
    const struct group_spec *spec;
    struct key_table *table; // NULL without keys
    struct buffer states;    // `stride` bytes for each of `count` groups
    size_t stride, count;
    struct arena arena; // what the states point to
    struct buffer ids;  // the groups of the rows being added

    // Once partitioned: partition p is the groups `members[starts[p]]` to `members[starts[p + 1] -
    // 1]`.
    struct block *keys;
    uint32_t *members;
    uint32_t starts[KEY_PARTITIONS + 1];

    size_t offsets[]; // of each aggregate's state within a group's
};

static struct states states_of(const struct grouping *grouping, size_t aggregate) {
    return (struct states){grouping->states.data + grouping->offsets[aggregate], grouping->stride};
}

struct grouping *grouping_create(const struct group_spec *spec) {
    struct grouping *grouping =
        mem_alloc(sizeof *grouping + spec->aggregate_count * sizeof(size_t));
    grouping->spec = spec;
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        grouping->offsets[i] = grouping->stride;
        grouping->stride += spec->aggregates[i]->state_size;
    }
    if (spec->key_count) {
        grouping->table = key_table_create(spec->key_types, spec->key_count);
    } else {
        memset(buffer_extend(&grouping->states, grouping->stride), 0, grouping->stride);
        grouping->count = 1;
    }
    return grouping;
}

void grouping_destroy(struct grouping *grouping) {
    if (!grouping) return;
    for (size_t i = 0; i < grouping->spec->aggregate_count; i++)
        aggregate_destroy(grouping->spec->aggregates[i], states_of(grouping, i), grouping->count);
    block_destroy(grouping->keys);
    key_table_destroy(grouping->table);
    buffer_cleanup(&grouping->states);
    buffer_cleanup(&grouping->ids);
    arena_cleanup(&grouping->arena);
    data_free(grouping->members);
    mem_free(grouping);
}

size_t grouping_count(const struct grouping *grouping) { return grouping->count; }

int grouping_expect(struct grouping *grouping, size_t count, struct error *err) {
    TRY(key_table_expect(grouping->table, count, err));
    return buffer_reserve(&grouping->states, count * grouping->stride, err);
}

// Finds or makes the group of each row. `*groups` is valid until the next call.
static int assign_groups(struct grouping *grouping, const struct block *keys,
                         const uint32_t **groups, struct error *err) {
    TRY(buffer_reserve(&grouping->ids, keys->rows * sizeof **groups, err));
    uint32_t *ids = (uint32_t *)(void *)grouping->ids.data;
    *groups = ids;
    if (!grouping->table) return memset(ids, 0, keys->rows * sizeof *ids), 0;
    TRY(key_table_insert(grouping->table, keys->columns, keys->rows, ids, err));
    size_t count = key_table_count(grouping->table),
           size = (count - grouping->count) * grouping->stride;
    TRY(buffer_reserve(&grouping->states, size, err));
    memset(buffer_extend(&grouping->states, size), 0, size);
    grouping->count = count;
    return 0;
}

int grouping_add(struct grouping *grouping, const struct block *block, struct error *err) {
    const struct group_spec *spec = grouping->spec;
    const uint32_t *groups = NULL;
    if (grouping->table) TRY(assign_groups(grouping, block, &groups, err));
    const struct column *const *arguments =
        (const struct column *const *)block->columns + spec->key_count;
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        TRY(aggregate_add(spec->aggregates[i], states_of(grouping, i), groups, arguments,
                          block->rows, &grouping->arena, err));
        arguments += spec->aggregates[i]->argument_count;
    }
    return tracker_check(err);
}

int grouping_add_states(struct grouping *grouping, const struct block *block, struct error *err) {
    const struct group_spec *spec = grouping->spec;
    const uint32_t *groups = NULL;
    TRY(assign_groups(grouping, block, &groups, err));
    for (size_t i = 0; i < spec->aggregate_count; i++) {
        AUTO(column) *flat = NULL;
        TRY(column_flatten(block->columns[spec->key_count + i], &flat, err));
        TRY(aggregate_merge_serialized(spec->aggregates[i], states_of(grouping, i), groups, flat,
                                       &grouping->arena, err));
    }
    return tracker_check(err);
}

static int keys_of(const struct grouping *grouping, struct block **out, struct error *err) {
    if (grouping->table) return key_table_keys(grouping->table, out, err);
    *out = block_create(0, 1);
    return 0;
}

int grouping_partition(struct grouping *grouping, unsigned bits, struct error *err) {
    AUTO_DATA uint8_t *spread = NULL;
    TRY(data_zeroed(&spread, grouping->count, err));
    TRY(data_resize(&grouping->members, grouping->count * sizeof *grouping->members, err));
    TRY(keys_of(grouping, &grouping->keys, err));
    if (bits && grouping->table && !key_table_spread(grouping->table, spread))
        TRY(keys_spread(grouping->keys->columns, grouping->keys->count, grouping->count, spread,
                        err));
    key_table_destroy(MOVE(grouping->table));
    keys_order_by_spread(spread, grouping->count, bits, grouping->members, grouping->starts);
    return 0;
}

int grouping_absorb(struct grouping *grouping, struct grouping *from, size_t partition,
                    struct error *err) {
    const uint32_t *members = from->members + from->starts[partition], *groups = NULL;
    size_t count = from->starts[partition + 1] - from->starts[partition];
    if (count == 0) return 0;
    AUTO(block) *keys = NULL;
    TRY(block_gather(from->keys, members, count, &keys, err));
    TRY(assign_groups(grouping, keys, &groups, err));
    for (size_t i = 0; i < grouping->spec->aggregate_count; i++)
        TRY(aggregate_merge(grouping->spec->aggregates[i], states_of(grouping, i), groups,
                            states_of(from, i), members, count, &grouping->arena, err));
    return tracker_check(err);
}

int grouping_finish(struct grouping *grouping, bool as_states, struct block **out,
                    struct error *err) {
    const struct group_spec *spec = grouping->spec;
    AUTO(block) *keys = NULL;
    AUTO(block) *result = block_create(spec->key_count + spec->aggregate_count, grouping->count);
    TRY(keys_of(grouping, &keys, err));
    for (size_t i = 0; i < spec->key_count; i++) result->columns[i] = MOVE(keys->columns[i]);
    for (size_t i = 0; i < spec->aggregate_count; i++)
        TRY((as_states ? aggregate_serialize : aggregate_finish)(
            spec->aggregates[i], states_of(grouping, i), grouping->count,
            &result->columns[spec->key_count + i], err));
    *out = MOVE(result);
    return 0;
}
