#include "storage/part/name.h"

#include <stdio.h>

struct part_name part_name_of_block(const char *partition, uint64_t block) {
    struct part_name name = {.min_block = block, .max_block = block};
    size_t size = strlen(partition);
    ASSERT(size < sizeof name.partition);
    memcpy(name.partition, partition, size + 1);
    return name;
}

struct part_name_text part_name_format(const struct part_name *name) {
    struct part_name_text out;
    int size = snprintf(out.text, sizeof out.text, "%s_%lu_%lu_%u", name->partition,
                        name->min_block, name->max_block, name->level);
    if (name->mutation) snprintf(out.text + size, sizeof out.text - size, "_%lu", name->mutation);
    return out;
}

bool part_name_parse(struct slice text, struct part_name *out) {
    *out = (struct part_name){0};
    if (!text.size || text.data[text.size - 1] == '_') return false;
    struct slice partition = slice_split(&text, '_');
    if (!partition.size || partition.size >= sizeof out->partition) return false;
    memcpy(out->partition, partition.data, partition.size);
    uint64_t level = 0;
    bool parsed = slice_to_u64(slice_split(&text, '_'), &out->min_block) &&
                  slice_to_u64(slice_split(&text, '_'), &out->max_block) &&
                  slice_to_u64(slice_split(&text, '_'), &level) &&
                  (!text.size || slice_to_u64(text, &out->mutation));
    out->level = level;
    return parsed && level <= UINT32_MAX && out->min_block <= out->max_block;
}

int part_name_compare(const struct part_name *a, const struct part_name *b) {
    int order = strcmp(a->partition, b->partition);
    if (!order) order = COMPARE(a->min_block, b->min_block);
    if (!order) order = COMPARE(a->max_block, b->max_block);
    if (!order) order = COMPARE(a->level, b->level);
    return order ? order : COMPARE(a->mutation, b->mutation);
}

bool part_name_covers(const struct part_name *a, const struct part_name *b) {
    return a->min_block <= b->min_block && a->max_block >= b->max_block && a->level >= b->level &&
           a->mutation >= b->mutation && text_equal(a->partition, b->partition);
}

bool part_name_overlaps(const struct part_name *a, const struct part_name *b) {
    return a->min_block <= b->max_block && b->min_block <= a->max_block &&
           text_equal(a->partition, b->partition);
}

void part_name_add_source(struct part_name *result, const struct part_name *source) {
    if (!result->partition[0]) *result = *source;
    result->min_block = MIN(result->min_block, source->min_block);
    result->max_block = MAX(result->max_block, source->max_block);
    result->level = MAX(result->level, source->level + 1);
    result->mutation = MAX(result->mutation, source->mutation);
}

struct part_name part_name_of_partition(const char *partition) {
    struct part_name range = part_name_of_block(partition, 0);
    range.max_block = range.mutation = UINT64_MAX;
    range.level = UINT32_MAX;
    return range;
}

bool part_name_is_within(const struct part_name *name, const struct part_name *range) {
    return name->min_block >= range->min_block && name->max_block <= range->max_block &&
           (!range->partition[0] || text_equal(name->partition, range->partition));
}
