// The gauges that add up all tables.
#include "server/system/health.h"
#include "server/system/metrics.h"
#include "storage/table/merging.h"

struct sum_and_max {
    uint64_t sum, max;
};

static void count_in(struct sum_and_max *total, uint64_t value) {
    total->sum += value;
    total->max = MAX(total->max, value);
}

struct census {
    struct table_totals active;
    uint64_t outdated_parts, most_parts, merges, mutations, merge_memory;
    uint64_t replicas, read_only, leaders, without_merger, stranded, lost, fetches, delay_s;
    struct sum_and_max queue, queued_inserts, queued_merges;
};

static void count_parts(struct census *census, struct table *table, struct arena *arena) {
    struct table_totals totals = table_totals(table);
    census->active.parts += totals.parts;
    census->active.rows += totals.rows;
    census->active.bytes += totals.bytes;
    AUTO(part_list) outdated = {0};
    table_outdated_parts(table, &outdated);
    census->outdated_parts += outdated.count;
    struct partition_sizes sizes = health_partitions(table, arena);
    EACH (size, &sizes) census->most_parts = MAX(census->most_parts, size->parts);
    size_t count = 0;
    const struct merge_status *merges = table_running_merges(table, arena, &count);
    for (size_t i = 0; i < count; i++) {
        ++*(merges[i].reason == NOT_A_MERGE ? &census->mutations : &census->merges);
        census->merge_memory += merges[i].memory;
    }
}

static void count_replica(struct census *census, struct replicated_table *table,
                          struct arena *arena) {
    struct runner_status status;
    replicated_status(table, arena, &status);
    const struct replica_report *report = &status.replica;
    uint64_t merges = 0;
    EACH (item, &report->queue) {
        merges += item->is_merge;
        census->stranded += item->absent_holders.count > 0;
    }
    census->replicas++;
    census->read_only += !report->is_online;
    census->leaders += report->is_leader;
    census->without_merger += report->lacks_merger || report->lacks_leader;
    census->lost += report->lost_parts;
    census->fetches += status.fetches.count;
    census->delay_s = MAX(census->delay_s, health_delay_s(report));
    count_in(&census->queue, report->queue.count);
    count_in(&census->queued_merges, merges);
    count_in(&census->queued_inserts, report->queue.count - merges);
}

struct reading {
    const char *name;
    uint64_t value;
    const char *description;
};

static void add_current(struct metrics *metrics, const struct census *all) {
    const struct reading readings[] = {
        {"PartsActive", all->active.parts, "Parts that queries read."},
        {"PartsOutdated", all->outdated_parts, "Parts that are replaced, and not yet removed."},
        {"Merge", all->merges, "Running merges."},
        {"PartMutation", all->mutations, "Parts that are being mutated."},
        {"MergesMutationsMemoryTracking", all->merge_memory, "Bytes that both hold."},
        {"AttachedReplicatedTable", all->replicas, "Replicated tables."},
        {"ReadonlyReplica", all->read_only, "Replicated tables that refuse writes."},
        {"LeaderReplica", all->leaders, "Replicated tables whose merges this server plans."},
        {"ReplicatedFetch", all->fetches, "Parts that are being downloaded."},
    };
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        metric_current(metrics, readings[i].name, readings[i].value, readings[i].description);
}

static void add_asynchronous(struct metrics *metrics, const struct census *all) {
    const struct reading readings[] = {
        {"TotalPartsOfMergeTreeTables", all->active.parts, "Active parts."},
        {"TotalRowsOfMergeTreeTables", all->active.rows, "Rows in active parts."},
        {"TotalBytesOfMergeTreeTables", all->active.bytes, "Stored bytes of active parts."},
        {"MaxPartCountForPartition", all->most_parts, "The most active parts in one partition."},
        {"ReplicasMaxAbsoluteDelay", all->delay_s,
         "The most seconds for which a replica has lacked an insert, or been read-only."},
        {"ReplicasMaxRelativeDelay", all->delay_s, "The same as ReplicasMaxAbsoluteDelay."},
        {"ReplicasSumQueueSize", all->queue.sum, "Entries in all replication queues."},
        {"ReplicasMaxQueueSize", all->queue.max, "Entries in the longest replication queue."},
        {"ReplicasSumInsertsInQueue", all->queued_inserts.sum, "Inserted parts that are missing."},
        {"ReplicasMaxInsertsInQueue", all->queued_inserts.max,
         "The most inserted parts that one table lacks."},
        {"ReplicasSumMergesInQueue", all->queued_merges.sum, "Merged parts that are missing."},
        {"ReplicasMaxMergesInQueue", all->queued_merges.max,
         "The most merged parts that one table lacks."},
        {"ReplicasWithoutMerger", all->without_merger,
         "Replicated tables that no active replica may merge, or lead."},
        {"ReplicasPartsOnOfflineHolders", all->stranded,
         "Missing parts that wait for a replica which is offline."},
        {"ReplicasLostParts", all->lost, "Parts whose rows no replica had in full."},
    };
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        metric_asynchronous(metrics, readings[i].name, (double)readings[i].value,
                            readings[i].description);
}

static void measure(struct metrics *metrics) {
    struct query *query = metrics->query;
    struct table_list tables = databases_tables(query, NULL);
    struct census census = {0};
    EACH (table, &tables) {
        AUTO(arena) arena = {0};
        if ((*table)->parts) count_parts(&census, (*table)->parts, &arena);
        if (replicated_of(*table)) count_replica(&census, replicated_of(*table), &arena);
    }
    add_current(metrics, &census);
    add_asynchronous(metrics, &census);
    metric_asynchronous(metrics, "NumberOfTables", (double)tables.count, "Tables and views.");
    metric_asynchronous(metrics, "NumberOfDatabases", (double)databases_names(&query->arena).count,
                        "Databases.");
}

REGISTER(metric_source, tables) = {measure};
