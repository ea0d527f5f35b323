// Parts in name order whose block ranges never overlap. Not thread-safe. A zeroed set is empty.
#pragma once
#include "storage/part/part.h"

struct part_set {
    struct part_list parts;
};

// Positions [first, end) in `parts`.
struct part_span {
    size_t first, end;
};

void part_set_cleanup(struct part_set *set);
// The parts that have a block in common with `name`; if none has, where it would go.
struct part_span part_set_overlapping(const struct part_set *set, const struct part_name *name);
struct part_span part_set_partition(const struct part_set *set, const char *partition);
// Borrowed, or NULL.
struct part *part_set_covering(const struct part_set *set, const struct part_name *name);
// A part that overlaps `name` and that a new part of that name could not replace, or NULL.
struct part *part_set_obstacle(const struct part_set *set, const struct part_name *name);
// Puts `part`, unless it is NULL, in place of the span's parts, whose references go to `removed`.
void part_set_replace(struct part_set *set, struct part_span span, struct part *part,
                      struct part_list *removed);
