#include "storage/table/part_set.h"

#include "base/vector.h"

void part_set_cleanup(struct part_set *set) { part_list_cleanup(&set->parts); }

// How many parts lie in earlier partitions, or end (or else start) before `block` in this one.
static size_t count_before(const struct part_set *set, const char *partition, uint64_t block,
                           bool by_end) {
    size_t low = 0, high = set->parts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct part_name *name = &set->parts.items[middle]->name;
        int order = strcmp(name->partition, partition);
        bool before = by_end ? name->max_block < block : name->min_block <= block;
        if (order < 0 || (order == 0 && before))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct part_span part_set_overlapping(const struct part_set *set, const struct part_name *name) {
    return (struct part_span){count_before(set, name->partition, name->min_block, true),
                              count_before(set, name->partition, name->max_block, false)};
}

struct part_span part_set_partition(const struct part_set *set, const char *partition) {
    return (struct part_span){count_before(set, partition, 0, true),
                              count_before(set, partition, UINT64_MAX, false)};
}

struct part *part_set_covering(const struct part_set *set, const struct part_name *name) {
    struct part_span span = part_set_overlapping(set, name);
    if (span.first == span.end) return NULL;
    struct part *part = set->parts.items[span.first];
    return part_name_covers(&part->name, name) ? part : NULL;
}

struct part *part_set_obstacle(const struct part_set *set, const struct part_name *name) {
    struct part_span span = part_set_overlapping(set, name);
    for (size_t i = span.first; i < span.end; i++) {
        struct part *part = set->parts.items[i];
        if (!part_name_covers(name, &part->name) || part_name_covers(&part->name, name))
            return part;
    }
    return NULL;
}

void part_set_replace(struct part_set *set, struct part_span span, struct part *part,
                      struct part_list *removed) {
    struct part_list *parts = &set->parts;
    for (size_t i = span.first; i < span.end; i++) VECTOR_PUSH(removed, parts->items[i]);
    size_t tail = parts->count - span.end, tail_start = span.first + (part != NULL);
    if (tail_start > span.end) VECTOR_PUSH(parts, NULL);
    if (tail) memmove(parts->items + tail_start, parts->items + span.end, tail * sizeof part);
    if (part) parts->items[span.first] = part_ref(part);
    parts->count = tail_start + tail;
}
