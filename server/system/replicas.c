// system.replicas, system.replication_queue and system.replicated_fetches.
#include <inttypes.h>

#include "base/clock.h"
#include "server/context/system_table.h"
#include "server/system/health.h"

// One table, as all three see it.
struct subject {
    struct replicated_table *table;
    struct table_label label;
    struct runner_status status;
    struct arena arena;
};

static void subject_cleanup(struct subject *subject) { arena_cleanup(&subject->arena); }

static int fill_each(struct query *query, const struct read_request *request, struct rows *rows,
                     void (*add)(struct subject *, struct rows *), struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (table, &tables) {
        AUTO(subject) subject = {replicated_of(*table), .label = engine_table_label(*table)};
        if (!subject.table) continue;
        replicated_status(subject.table, &subject.arena, &subject.status);
        add(&subject, rows);
        TRY(query_check(query, err));
    }
    return 0;
}

struct backlog {
    uint64_t count;
    const struct queue_item *oldest;
};

static void add_to_backlog(struct backlog *backlog, const struct queue_item *item) {
    backlog->count++;
    if (!backlog->oldest || item->entry < backlog->oldest->entry) backlog->oldest = item;
}

static uint64_t oldest_time(struct backlog backlog) {
    return backlog.oldest ? backlog.oldest->create_time_s : 0;
}

static void add_oldest_name(struct rows *rows, struct backlog backlog) {
    rows_text(rows, backlog.oldest ? part_name_format(&backlog.oldest->name).text : "");
}

static void add_queue_summary(const struct replica_report *report, struct rows *rows) {
    struct backlog all = {0}, inserts = {0}, merges = {0};
    uint64_t running = 0;
    EACH (item, &report->queue) {
        add_to_backlog(&all, item);
        add_to_backlog(item->is_merge ? &merges : &inserts, item);
        running += item->running;
    }
    uint64_t numbers[] = {running, all.count,        inserts.count,        merges.count,
                          0,       oldest_time(all), oldest_time(inserts), oldest_time(merges)};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
    add_oldest_name(rows, inserts);
    add_oldest_name(rows, merges);
}

static void add_members(struct subject *subject, struct rows *rows) {
    const struct replica_report *report = &subject->status.replica;
    VECTOR(const char *) inactive = {0};
    EACH (member, &report->members) {
        if (!member->address) ARENA_PUSH(&subject->arena, &inactive, member->name);
    }
    rows_uint(rows, report->members.count);
    rows_uint(rows, report->members.count - inactive.count);
    rows_texts(rows, inactive.items, inactive.count);
}

static const char *policy_name(const struct merge_policy *policy) {
    if (policy->fetch_only) return "fetch only";
    if (policy->merges_stopped) return "merges stopped";
    return policy->threshold_s ? "merge if named" : "merge";
}

static void add_replica(struct subject *subject, struct rows *rows) {
    const struct replicated_table *table = subject->table;
    const struct replica_report *report = &subject->status.replica;
    uint64_t offline_s = report->offline_ms / 1000;
    rows_text(rows, subject->label.database);
    rows_text(rows, subject->label.table);
    rows_uuid(rows, table->base.uuid);
    rows_text(rows, table->base.engine->name);
    rows_uint(rows, report->is_leader);
    rows_uint(rows, table_settings(table->base.parts).replicated_can_become_leader);
    rows_uint(rows, !report->is_online);
    if (report->is_online)
        rows_default(rows);
    else
        rows_uint(rows, wall_clock_s() - offline_s);
    rows_uint(rows, report->session_expired);
    rows_uint(rows, 0);
    rows_text(rows, "default");
    rows_text(rows, table->path);
    rows_text(rows, table->name);
    rows_text(rows, layout_replica((struct layout){.path = table->path}, table->name).text);
    add_queue_summary(report, rows);
    rows_uint(rows, report->entries);
    rows_uint(rows, report->entries + 1);
    rows_uint(rows, report->last_update_s);
    rows_uint(rows, health_delay_s(report));
    add_members(subject, rows);
    rows_uint(rows, report->lost_parts);
    rows_text(rows, report->is_halted ? report->trouble : "");
    rows_text(rows, report->trouble);
    report->is_online ? rows_default(rows) : rows_uint(rows, offline_s);
    rows_uint(rows, 0); // no statement changes the columns
    rows_text(rows, policy_name(&report->settings.policy));
}

static int fill_replicas(struct query *query, const struct read_request *request, struct rows *rows,
                         struct error *err) {
    return fill_each(query, request, rows, add_replica, err);
}

REGISTER(system_table, replicas) = {
    "replicas",
    "database String, table String, uuid UUID, engine String, is_leader UInt8, "
    "can_become_leader UInt8, is_readonly UInt8, readonly_start_time Nullable(DateTime), "
    "is_session_expired UInt8, parts_to_check UInt32, zookeeper_name String, "
    "zookeeper_path String, replica_name String, replica_path String, future_parts UInt32, "
    "queue_size UInt32, inserts_in_queue UInt32, merges_in_queue UInt32, "
    "part_mutations_in_queue UInt32, queue_oldest_time DateTime, inserts_oldest_time DateTime, "
    "merges_oldest_time DateTime, oldest_part_to_get String, oldest_part_to_merge_to String, "
    "log_max_index UInt64, log_pointer UInt64, last_queue_update DateTime, absolute_delay UInt64, "
    "total_replicas UInt32, active_replicas UInt32, inactive_replicas Array(String), "
    "lost_part_count UInt64, last_queue_update_exception String, zookeeper_exception String, "
    "readonly_duration Nullable(UInt64), columns_version Int32, merge_policy String",
    fill_replicas, .open_to_all = true};

static void add_queue_item(struct subject *subject, const struct queue_item *item,
                           struct rows *rows) {
    struct arena *arena = &subject->arena;
    VECTOR(const char *) sources = {0};
    EACH (source, &item->sources)
        ARENA_PUSH(arena, &sources, arena_strdup(arena, part_name_format(source).text));
    rows_text(rows, subject->label.database);
    rows_text(rows, subject->label.table);
    rows_text(rows, subject->table->name);
    rows_uint(rows, item - subject->status.replica.queue.items);
    rows_text(rows, arena_printf(arena, "queue-%010" PRIu64, item->entry));
    rows_text(rows, item->type);
    rows_uint(rows, item->create_time_s);
    rows_uint(rows, 0); // a quorum is reached before its insert is logged
    rows_text(rows, item->source_replica);
    rows_text(rows, part_name_format(&item->name).text);
    rows_texts(rows, sources.items, sources.count);
    rows_uint(rows, false);
    rows_uint(rows, item->running);
    rows_uint(rows, item->tries);
    rows_text(rows, item->error);
    rows_uint(rows, item->last_error_s);
    rows_uint(rows, item->last_try_s);
    rows_uint(rows, item->waits);
    rows_text(rows, item->reason);
    rows_uint(rows, item->last_wait_s);
    rows_text(rows, item->is_merge ? "Regular" : "");
    rows_text(rows, item->merger);
}

static void add_queue(struct subject *subject, struct rows *rows) {
    EACH (item, &subject->status.replica.queue) add_queue_item(subject, item, rows);
}

static int fill_queue(struct query *query, const struct read_request *request, struct rows *rows,
                      struct error *err) {
    return fill_each(query, request, rows, add_queue, err);
}

REGISTER(system_table, replication_queue) = {
    "replication_queue",
    "database String, table String, replica_name String, position UInt32, node_name String, "
    "type String, create_time DateTime, required_quorum UInt32, source_replica String, "
    "new_part_name String, parts_to_merge Array(String), is_detach UInt8, "
    "is_currently_executing UInt8, num_tries UInt32, last_exception String, "
    "last_exception_time DateTime, last_attempt_time DateTime, num_postponed UInt32, "
    "postpone_reason String, last_postpone_time DateTime, merge_type String, merger String",
    fill_queue, .open_to_all = true};

static void add_fetches(struct subject *subject, struct rows *rows) {
    struct layout layout = {.path = subject->table->path};
    EACH (fetch, &subject->status.fetches) {
        const char *address = fetch->source.address, *colon = strrchr(address, ':');
        uint64_t port = 0;
        if (!colon || !slice_to_u64(slice_of(colon + 1), &port)) colon = address + strlen(address);
        rows_text(rows, subject->label.database);
        rows_text(rows, subject->label.table);
        rows_float(rows, (double)fetch->elapsed_ms / 1000);
        rows_float(rows, fetch->size ? (double)fetch->received / (double)fetch->size : 0);
        rows_text(rows, part_name_format(&fetch->name).text);
        rows_text(rows, fetch->name.partition);
        rows_uint(rows, fetch->size);
        rows_uint(rows, fetch->received);
        rows_text(rows, layout_replica(layout, fetch->source.name).text);
        rows_slice(rows, SLICE(address, colon - address));
        rows_uint(rows, port);
        rows_uint(rows, false);
    }
}

static int fill_fetches(struct query *query, const struct read_request *request, struct rows *rows,
                        struct error *err) {
    return fill_each(query, request, rows, add_fetches, err);
}

REGISTER(system_table, replicated_fetches) = {
    "replicated_fetches",
    "database String, table String, elapsed Float64, progress Float64, result_part_name String, "
    "partition_id String, total_size_bytes_compressed UInt64, bytes_read_compressed UInt64, "
    "source_replica_path String, source_replica_hostname String, source_replica_port UInt16, "
    "to_detached UInt8",
    fill_fetches, .open_to_all = true};
