// system.clusters and system.distribution_queue, and what else tells of the queues of batches.
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/distributed/table.h"
#include "server/system/findings.h"
#include "server/system/metrics.h"

static void add_shard(struct rows *rows, const struct cluster *cluster,
                      const struct cluster_shard *shard) {
    for (size_t i = 0; i < shard->replicas.count; i++) {
        const struct cluster_host *host = &shard->replicas.items[i];
        rows_text(rows, cluster->name);
        rows_uint(rows, shard->number);
        rows_uint(rows, shard->weight);
        rows_uint(rows, shard->internal_replication);
        rows_uint(rows, i + 1);
        rows_text(rows, host->host);
        rows_text(rows, net_address_of(host->host).text);
        rows_uint(rows, host->port);
        rows_uint(rows, host->is_local);
        rows_text(rows, host->user);
        rows_text(rows, host->default_database);
        rows_uint(rows, host_failures(host));
    }
}

static int fill_clusters(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, UNUSED struct error *err) {
    const struct cluster_list *clusters = &query->server->config->clusters;
    for (const struct cluster *cluster = clusters->items;
         cluster < clusters->items + clusters->count; cluster++)
        for (size_t i = 0; i < cluster->shards.count; i++)
            add_shard(rows, cluster, &cluster->shards.items[i]);
    return 0;
}

REGISTER(system_table, clusters) = {
    "clusters",
    "cluster String, shard_num UInt32, shard_weight UInt32, internal_replication UInt8, "
    "replica_num UInt32, host_name String, host_address String, port UInt16, is_local UInt8, "
    "user String, default_database String, errors_count UInt32",
    fill_clusters};

struct listing {
    struct table_label label;
    struct rows *rows; // or, for warnings,
    struct arena *arena;
    struct name_list *warnings;
};

static void list_queues(struct query *query, void (*visit)(void *, const struct queue_status *),
                        struct listing listing) {
    struct table_list tables = databases_tables(query, NULL);
    for (size_t i = 0; i < tables.count; i++) {
        struct send_queues *queues = distributed_queues(tables.items[i]);
        listing.label = engine_table_label(tables.items[i]);
        if (queues && query_may_see(query, listing.label.database, listing.label.table))
            send_queues_visit(queues, visit, &listing);
    }
}

static void add_queue(void *context, const struct queue_status *status) {
    const struct listing *listing = context;
    struct rows *rows = listing->rows;
    rows_text(rows, listing->label.database);
    rows_text(rows, listing->label.table);
    rows_text(rows, status->destination);
    const uint64_t numbers[] = {status->paused, status->errors,         status->batches,
                                status->bytes,  status->broken_batches, status->broken_bytes};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
    rows_text(rows, status->last_error->code ? error_describe(status->last_error).text : "");
    rows_uint(rows, status->last_error_s);
}

static int fill_queue(struct query *query, UNUSED const struct read_request *request,
                      struct rows *rows, UNUSED struct error *err) {
    list_queues(query, add_queue, (struct listing){.rows = rows});
    return 0;
}

REGISTER(system_table, distribution_queue) = {
    "distribution_queue",
    "database String, table String, data_path String, is_blocked UInt8, error_count UInt64, "
    "data_files UInt64, data_compressed_bytes UInt64, broken_data_files UInt64, "
    "broken_data_compressed_bytes UInt64, last_exception String, last_exception_time DateTime",
    fill_queue};

static void add_warning(void *context, const struct queue_status *status) {
    const struct listing *listing = context;
    if (!status->broken_batches) return;
    ARENA_PUSH(
        listing->arena, listing->warnings,
        arena_printf(
            listing->arena,
            "Table %s.%s has set aside %zu batches that %s rejected. See last_exception in "
            "system.distribution_queue, mend the shard's table, and run SYSTEM FLUSH DISTRIBUTED.",
            listing->label.database, listing->label.table, (size_t)status->broken_batches,
            status->destination));
}

static void warn(struct server *server, struct arena *arena, struct name_list *out) {
    struct session session;
    session_init_trusted(&session, server);
    AUTO(query) *query = query_create(server, &session, NULL);
    list_queues(query, add_warning, (struct listing){.arena = arena, .warnings = out});
}

REGISTER(service, distribution_warnings) = {SERVICE_WORKERS, .warn = warn};

static void inspect_queue(void *context, const struct queue_status *status) {
    struct inspection *self = context;
    if (!status->broken_batches) return;
    const struct error *cause = status->last_error;
    finding_add(self,
                (struct finding){
                    "batch_set_aside", SEVERITY_ERROR, status->destination,
                    FINDING_TEXT(self, "%s has set aside %s that %s rejected%s%s.", self->table,
                                 finding_count(self, status->broken_batches, "batch", "batches"),
                                 status->destination, cause->code ? ": " : "",
                                 cause->code ? cause->message : ""),
                    "The rows are safe on this server. Mend the shard's table, then send them "
                    "again.",
                    FINDING_TEXT(self, "SYSTEM FLUSH DISTRIBUTED %s", self->table)});
}

void inspect_send_queues(struct inspection *inspection, struct engine_table *table) {
    if (distributed_queues(table))
        send_queues_visit(distributed_queues(table), inspect_queue, inspection);
}

static void add_up(void *context, const struct queue_status *status) {
    struct queue_status *sum = context;
    sum->batches += status->batches;
    sum->bytes += status->bytes;
    sum->broken_batches += status->broken_batches;
    sum->broken_bytes += status->broken_bytes;
}

static void measure(struct metrics *metrics) {
    struct queue_status sum = {0};
    struct table_list tables = databases_tables(metrics->query, NULL);
    EACH (table, &tables)
        if (distributed_queues(*table)) send_queues_visit(distributed_queues(*table), add_up, &sum);
    metric_current(metrics, "DistributedFilesToInsert", sum.batches,
                   "Batches that wait to be sent to shards.");
    metric_current(metrics, "DistributedBytesToInsert", sum.bytes,
                   "Bytes that wait to be sent to shards.");
    metric_current(metrics, "BrokenDistributedFilesToInsert", sum.broken_batches,
                   "Batches that shards rejected.");
    metric_current(metrics, "BrokenDistributedBytesToInsert", sum.broken_bytes,
                   "Bytes that shards rejected.");
}

REGISTER(metric_source, send_queues) = {measure};
