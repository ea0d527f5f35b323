#include "server/system/health.h"

#include "base/clock.h"

uint64_t health_delay_s(const struct replica_report *report) {
    uint64_t now_s = wall_clock_s(), oldest_s = now_s;
    EACH (item, &report->queue)
        if (!item->is_merge) oldest_s = MIN(oldest_s, item->create_time_s);
    return MAX(now_s - oldest_s, report->offline_ms / 1000);
}

uint64_t health_delay_limit_s(struct table *table) {
    struct table_settings settings = table_settings(table);
    uint64_t relative_s = settings.min_relative_delay_to_close,
             absolute_s = settings.min_absolute_delay_to_close;
    return MIN(relative_s ? relative_s : UINT64_MAX, absolute_s ? absolute_s : UINT64_MAX);
}

struct partition_sizes health_partitions(struct table *table, struct arena *arena) {
    struct partition_sizes sizes = {0};
    AUTO(part_list) parts = {0};
    table_active_parts(table, &parts);
    EACH (part, &parts) {
        if (!sizes.count || !text_equal(sizes.items[sizes.count - 1].id, (*part)->partition))
            ARENA_PUSH(arena, &sizes, {arena_strdup(arena, (*part)->partition)});
        sizes.items[sizes.count - 1].parts++;
    }
    return sizes;
}
