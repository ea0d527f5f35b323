// system.part_log: what has happened to each part.
#include "base/clock.h"
#include "base/events.h"
#include "server/context/system_log.h"
#include "storage/part/store.h"
#include "storage/table/table.h"

static const char columns[] =
    "hostname String, query_id String, "
    "event_type Enum8('NewPart' = 1, 'MergeParts' = 2, 'DownloadPart' = 3, 'RemovePart' = 4, "
    "'MutatePart' = 5, 'MovePart' = 6, 'MergePartsStart' = 7, 'MutatePartStart' = 8), "
    "merge_reason Enum8('NotAMerge' = 1, 'RegularMerge' = 2, 'TTLDeleteMerge' = 3, "
    "'TTLRecompressMerge' = 4), "
    "event_date Date, event_time DateTime, event_time_microseconds DateTime64(6), "
    "duration_ms UInt64, database String, table String, table_uuid UUID, part_name String, "
    "partition_id String, partition String, part_type String, disk_name String, "
    "path_on_disk String, rows UInt64, size_in_bytes UInt64, merged_from Array(String), "
    "bytes_uncompressed UInt64, read_rows UInt64, read_bytes UInt64, peak_memory_usage UInt64, "
    "error UInt16, exception String, source_replica String";

REGISTER(system_log, part_log) = {"part_log", columns};

struct entry {
    const struct server *server;
    struct table_label label;
    struct uuid table_uuid;
    const struct part_event *event;
};

static void add_sources(const struct part_event *event, struct rows *rows) {
    const struct part_list *sources = event->sources ? event->sources : &(struct part_list){0};
    struct column *names = rows_cell(rows);
    uint64_t read_rows = 0, read_bytes = 0;
    for (size_t i = 0; i < sources->count; i++) {
        column_push_string(names->children[0], slice_of(part_label(sources->items[i]).text));
        read_rows += sources->items[i]->rows;
        read_bytes += sources->items[i]->uncompressed_bytes;
    }
    column_push_nested(names);
    rows_uint(rows, event->part ? event->part->uncompressed_bytes : 0);
    rows_uint(rows, event->part ? read_rows : 0);
    rows_uint(rows, event->part ? read_bytes : 0);
}

static void add_part(const struct part_event *event, struct rows *rows) {
    const struct part *part = event->part;
    const struct part *same_partition = event->sources ? event->sources->items[0] : part;
    AUTO_FREE char *path = part ? part_path(part) : NULL;
    rows_text(rows, part_name_format(event->name).text);
    rows_text(rows, event->name->partition);
    rows_text(rows, same_partition ? same_partition->partition_text : NULL);
    rows_text(rows, part ? part_type_name(part) : NULL);
    rows_text(rows, part ? part_store_disk(part->store)->name : NULL);
    rows_text(rows, path);
    rows_uint(rows, part ? part->rows : 0);
    rows_uint(rows, part ? part->size : 0);
}

static void add_entry(const void *context, struct rows *rows) {
    const struct entry *entry = context;
    const struct part_event *event = entry->event;
    rows_text(rows, entry->server->config->host_name);
    rows_text(rows, event->query_id);
    rows_uint(rows, event->kind);
    rows_uint(rows, event->sources ? event->reason : NOT_A_MERGE);
    system_log_add_time(rows, wall_clock_us());
    rows_uint(rows, event->duration_ms);
    rows_text(rows, entry->label.database);
    rows_text(rows, entry->label.table);
    rows_uuid(rows, entry->table_uuid);
    add_part(event, rows);
    add_sources(event, rows);
    rows_uint(rows, event->peak_memory);
    rows_uint(rows, event->error ? event->error->code : 0);
    rows_text(rows, event->error ? error_describe(event->error).text : NULL);
    rows_text(rows, event->source_replica);
}

static void count_merge(struct table *table, const struct part_event *event) {
    EACH (source, event->sources) {
        count_event(EVENT_MERGED_ROWS, (*source)->rows);
        count_event(EVENT_MERGED_UNCOMPRESSED_BYTES, (*source)->uncompressed_bytes);
    }
    count_event(EVENT_MERGE_TOTAL_MILLISECONDS, event->duration_ms);
    count_event(EVENT_REPLICATED_PART_MERGES, table_is_replicated(table));
}

static void count(struct table *table, const struct part_event *event) {
    if (event->kind == PART_EVENT_DOWNLOAD)
        count_event(
            event->error ? EVENT_REPLICATED_PART_FAILED_FETCHES : EVENT_REPLICATED_PART_FETCHES, 1);
    if (event->error) return;
    if (event->kind == PART_EVENT_MERGE_START) count_event(EVENT_MERGE, 1);
    if (event->kind == PART_EVENT_MERGE && event->sources) count_merge(table, event);
    if (event->kind == PART_EVENT_MUTATE) count_event(EVENT_MUTATION_TOTAL_PARTS, 1);
    if (event->kind != PART_EVENT_NEW || !event->part) return;
    count_event(EVENT_MERGE_TREE_DATA_WRITER_BLOCKS, 1);
    count_event(EVENT_MERGE_TREE_DATA_WRITER_ROWS, event->part->rows);
    count_event(EVENT_MERGE_TREE_DATA_WRITER_COMPRESSED_BYTES, event->part->size);
}

static void observe_part(void *server, struct table *table, const struct part_event *event) {
    struct entry entry = {server, table_label(table), table_uuid(table), event};
    // Logging the logs' own parts would never let the server rest.
    if (text_equal(entry.label.database, "system")) return;
    count(table, event);
    system_log_add(&system_log_part_log, add_entry, &entry);
}

static int start_observing(struct server *server, UNUSED struct error *err) {
    storage_observe(server->storage, observe_part, server);
    return 0;
}

REGISTER(service, part_log) = {SERVICE_ENGINES, .start = start_observing};

static int read_log(UNUSED struct relation *relation, struct query *query,
                    const struct read_request *request, struct stream **out, struct error *err) {
    return system_log_read(&system_log_part_log, query, request, out, err);
}

static const struct relation_methods methods = {.read = read_log, .applies_filter = true};

REGISTER(system_table, part_log) = {"part_log", columns, .methods = &methods};
