// system.kafka_consumers
#include "server/context/databases.h"
#include "server/context/permissions.h"
#include "server/context/system_table.h"
#include "server/ingest/dependents.h"
#include "server/kafka/consumer.h"

// The next `count` cells, each an array whose elements the caller pushes.
static void open_arrays(struct rows *rows, struct column **arrays, size_t count) {
    for (size_t i = 0; i < count; i++) arrays[i] = rows_cell(rows);
}

static void close_arrays(struct column **arrays, size_t count) {
    for (size_t i = 0; i < count; i++) column_push_nested(arrays[i]);
}

static void add_guarded(struct consumer *consumer, struct rows *rows) {
    struct column *arrays[6];
    LOCK(&consumer->mutex);
    rows_text(rows, consumer->member_id);
    open_arrays(rows, arrays, COUNT_OF(arrays));
    EACH (lane, &consumer->lanes) {
        int64_t intent_size = (*lane)->intent_size;
        column_push_string(arrays[0]->children[0], slice_of((*lane)->topic));
        column_push_int(arrays[1]->children[0], (*lane)->partition);
        column_push_int(arrays[2]->children[0], (*lane)->offset);
        if (intent_size)
            column_push_int(arrays[3]->children[0], intent_size);
        else
            column_push_default(arrays[3]->children[0]);
    }
    EACH (failure, &consumer->failures) {
        column_push_uint(arrays[4]->children[0], failure->time_s);
        column_push_string(arrays[5]->children[0], slice_of(failure->text));
    }
    close_arrays(arrays, COUNT_OF(arrays));
}

static void add_views(struct query *query, const struct table_label *source, struct rows *rows) {
    struct table_list views =
        dependents_of(query, (struct table_name){source->database, source->table});
    struct column *chains = rows_cell(rows), *chain = chains->children[0];
    EACH (view, &views) {
        struct table_label label = engine_table_label(*view);
        if (!query_may_see(query, label.database, label.table)) continue;
        AUTO_FREE char *name = mem_printf("%s.%s", label.database, label.table);
        column_push_string(chain->children[0], slice_of(name));
        column_push_nested(chain);
    }
    column_push_nested(chains);
}

static void add_consumer(struct query *query, struct consumer *consumer, struct rows *rows) {
    struct table_label label = engine_table_label(&consumer->table->base);
    rows_text(rows, label.database);
    rows_text(rows, label.table);
    add_guarded(consumer, rows);
    uint64_t numbers[] = {
        consumer->polled_s,    consumer->messages_read, consumer->committed_s,
        consumer->commits,     consumer->rebalanced_s,  consumer->revocations,
        consumer->assignments, consumer->is_used,       consumer->polled_s * 1000000ULL};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
    add_views(query, &label, rows);
}

static int fill(struct query *query, const struct read_request *request, struct rows *rows,
                UNUSED struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (each, &tables) {
        struct kafka_table *table = kafka_table_of(*each);
        for (size_t i = 0; table && i < table->settings.kafka_num_consumers; i++)
            add_consumer(query, &table->consumers[i], rows);
    }
    return 0;
}

REGISTER(system_table, kafka_consumers) = {
    "kafka_consumers",
    "database String, table String, consumer_id String, assignments.topic Array(String), "
    "assignments.partition_id Array(Int32), assignments.current_offset Array(Int64), "
    "assignments.intent_size Array(Nullable(Int64)), exceptions.time Array(DateTime), "
    "exceptions.text Array(String), last_poll_time DateTime, num_messages_read UInt64, "
    "last_commit_time DateTime, num_commits UInt64, last_rebalance_time DateTime, "
    "num_rebalance_revocations UInt64, num_rebalance_assignments UInt64, is_currently_used UInt8, "
    "last_used DateTime64(6), dependencies Array(Array(String))",
    fill};
