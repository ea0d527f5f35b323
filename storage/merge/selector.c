#include "storage/merge/selector.h"

enum {
    PART_OVERHEAD_BYTES = 16 << 10, // what handling one more part costs, as bytes to rewrite
    SMALL_PART_BYTES = 10 << 20,
    TINY_MERGE_BYTES = 1 << 20,
};

// How many times larger than its largest source a result should be. A tiny merge costs mostly its
// bookkeeping, so it waits for more sources.
static double wanted_growth(uint64_t bytes) { return bytes < TINY_MERGE_BYTES ? 8 : 5; }

struct choice {
    struct merge_range range;
    double cost; // bytes rewritten for each part that goes
};

static size_t run_end(const struct merge_candidate *candidates, size_t count, size_t first) {
    size_t end = first + 1;
    while (end < count && candidates[end].follows) end++;
    return end;
}

static bool within(struct merge_limits limits, size_t parts, uint64_t bytes) {
    return bytes <= limits.max_bytes && (!limits.max_parts || parts <= limits.max_parts);
}

// The cheapest range of [first, end) that grows by at least `strictness` of the wanted growth.
static struct choice cheapest(const struct merge_candidate *candidates, size_t first, size_t end,
                              struct merge_limits limits, double strictness) {
    struct choice best = {0};
    for (size_t left = first; left < end; left++) {
        uint64_t bytes = 0, largest = 0;
        for (size_t right = left; right < end; right++) {
            size_t parts = right - left + 1;
            bytes += candidates[right].size;
            largest = MAX(largest, candidates[right].size);
            if (!within(limits, parts, bytes)) break;
            double weight = (double)bytes + (double)parts * PART_OVERHEAD_BYTES;
            double growth = weight / (double)(largest + PART_OVERHEAD_BYTES);
            if (parts < 2 || growth < wanted_growth(bytes) * strictness) continue;
            double cost = weight / ((double)parts - 1.9);
            if (!best.range.count || cost < best.cost) best = (struct choice){{left, parts}, cost};
        }
    }
    return best;
}

static struct choice choose_in_run(const struct merge_candidate *candidates, size_t first,
                                   size_t end, struct merge_limits limits) {
    static const double strictness[] = {0.95, 0.6, 0.35, 0};
    size_t small = 0;
    for (size_t i = first; i < end; i++) small += candidates[i].size < SMALL_PART_BYTES;
    bool is_crowded = small > SELECTOR_SMALL_PARTS_AT_REST ||
                      (limits.crowded_parts && end - first >= limits.crowded_parts);
    size_t attempts = is_crowded ? COUNT_OF(strictness) : 1;
    struct choice choice = {0};
    for (size_t i = 0; i < attempts && !choice.range.count; i++)
        choice = cheapest(candidates, first, end, limits, strictness[i]);
    return choice;
}

struct merge_range merge_select(const struct merge_candidate *candidates, size_t count,
                                struct merge_limits limits) {
    struct choice best = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        end = run_end(candidates, count, first);
        struct choice choice = choose_in_run(candidates, first, end, limits);
        if (choice.range.count && (!best.range.count || choice.cost < best.cost)) best = choice;
    }
    return best.range;
}

struct merge_range merge_select_any(const struct merge_candidate *candidates, size_t count,
                                    struct merge_limits limits) {
    struct merge_range best = {0};
    uint64_t bytes = 0;
    for (size_t left = 0, right = 0; right < count; right++) {
        if (!candidates[right].follows) left = right, bytes = 0;
        bytes += candidates[right].size;
        while (left <= right && !within(limits, right - left + 1, bytes))
            bytes -= candidates[left++].size;
        size_t parts = right + 1 - left;
        if (parts >= 2 && parts > best.count) best = (struct merge_range){left, parts};
    }
    return best;
}

struct merge_range merge_select_old(const struct merge_candidate *candidates, size_t count,
                                    struct merge_limits limits, uint64_t *wait_s) {
    for (size_t first = 0, end = 0; limits.force_age_s && first < count;
         first = MAX(end, first + 1)) {
        for (end = first; end < count && (end == first || candidates[end].follows); end++)
            if (candidates[end].age_s < limits.force_age_s) break;
        if (end < count && candidates[end].age_s < limits.force_age_s)
            *wait_s = MIN(*wait_s, limits.force_age_s - candidates[end].age_s);
        if (end - first < 2 ||
            (limits.forces_only_partitions &&
             !(candidates[first].begins_partition && candidates[end - 1].ends_partition)))
            continue;
        struct merge_range range = merge_select_any(candidates + first, end - first, limits);
        if (range.count) return (struct merge_range){first + range.first, range.count};
    }
    return (struct merge_range){0};
}
