// A table's life and its properties. parts.c has what happens to its parts.
#include "storage/table/table.h"

#include <stdio.h>

#include "base/clock.h"
#include "storage/table/internal.h"
#include "storage/table/placement.h"

int table_open(struct storage *storage, const struct table_options *options, struct table **out,
               struct error *err) {
    AUTO(table) *table = NEW(table);
    table->storage = storage;
    table->uuid = options->uuid;
    table->schema = options->schema;
    VECTOR_PUSH(&table->schemas, schema_ref(options->schema));
    table->committer = options->committer;
    table->refs = 1;
    table->mutex = MUTEX_INIT(LOCK_TABLE);
    table->settings = *options->settings;
    table->moves.policy = storage_policy_named(storage, table->settings.storage_policy);
    ASSERT(table->moves.policy);
    table_relabel(table, options->database, options->name);
    if (table_load_parts(table, err) || (!table->committer && plain_open(table, err))) {
        table_close(table);
        return error_nonzero(err->code);
    }
    *out = MOVE(table);
    return 0;
}

void table_close(struct table *table) {
    {
        LOCK(&table->mutex);
        if (table->closed && !table->users) return;
        table->closed = true;
        table_cancel_merges(table, NULL);
        condition_broadcast(&table->changed);
        while (table->users) condition_wait(&table->changed, &table->mutex);
    }
    storage_cancel_alarm(table->storage, table);
}

int table_drop(struct table *table, struct catalog_batch *with, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    table_close(table);
    plain_erase_records(table->uuid, &batch);
    catalog_batch_take(&batch, with);
    return table_remove_everything(table, &batch, err);
}

struct table *table_ref(struct table *table) {
    table->refs++;
    return table;
}

void table_unref(struct table *table) {
    if (!table || --table->refs) return;
    ASSERT(table->closed);
    part_set_cleanup(&table->active);
    part_list_cleanup(&table->staged);
    for (size_t i = 0; i < table->outdated.count; i++) part_unref(table->outdated.items[i].part);
    VECTOR_FREE(&table->outdated);
    VECTOR_FREE(&table->merges);
    VECTOR_FREE(&table->plain.committing);
    VECTOR_FREE(&table->plain.reserved);
    repeat_filter_cleanup(&table->plain.tokens);
    EACH (mutation, &table->plain.mutations) plain_mutation_cleanup(mutation);
    VECTOR_FREE(&table->plain.mutations);
    VECTOR_FREE(&table->expiry.cooling);
    EACH (schema, &table->schemas) schema_unref(*schema);
    VECTOR_FREE(&table->schemas);
    mem_free(table);
}

struct uuid table_uuid(const struct table *table) {
    return table->uuid;
}
const struct schema *table_schema(const struct table *table) { return table->schema; }
bool table_is_replicated(const struct table *table) { return table->committer; }

void table_change_schema(struct table *table, const struct schema *schema) {
    LOCK(&table->mutex);
    VECTOR_PUSH(&table->schemas, schema_ref(schema));
    table->schema = schema;
    table_wake_expiry(table);
}

struct table_label table_label_of(const char *database, const char *name) {
    struct table_label label;
    snprintf(label.database, sizeof label.database, "%s", database);
    snprintf(label.table, sizeof label.table, "%s", name);
    return label;
}

struct table_label table_label(struct table *table) {
    LOCK(&table->mutex);
    return table->label;
}

void table_relabel(struct table *table, const char *database, const char *name) {
    LOCK(&table->mutex);
    table->label = table_label_of(database, name);
}

struct table_settings table_settings(struct table *table) {
    LOCK(&table->mutex);
    return table->settings;
}

void table_change_settings(struct table *table, const struct table_settings *settings) {
    LOCK(&table->mutex);
    table->settings = *settings;
    table->moves.policy = storage_policy_named(table->storage, settings->storage_policy);
    ASSERT(table->moves.policy);
    table_schedule_cleanup(table);
    table_wake_expiry(table);
    plain_wake(table);
    condition_broadcast(&table->changed);
}

struct block_limits table_block_limits(struct table *table) {
    LOCK(&table->mutex);
    uint64_t bytes = table->settings.index_granularity_bytes;
    return (struct block_limits){table->settings.index_granularity, bytes ? bytes : SIZE_MAX};
}

void table_report(struct table *table, const struct part_event *event) {
    storage_report(table->storage, table, event);
}

int table_check_open(const struct table *table, struct error *err) {
    if (!table->closed) return 0;
    return FAIL(err, ERR_TABLE_IS_DROPPED, "Table %s.%s has been dropped or shut down",
                table->label.database, table->label.table);
}

int table_enter(struct table *table, struct error *err) {
    LOCK(&table->mutex);
    TRY(table_check_open(table, err));
    table->users++;
    return 0;
}

void table_leave(struct table *table) {
    LOCK(&table->mutex);
    if (!--table->users && table->closed) condition_broadcast(&table->changed);
}

void table_request_alarm(struct table *table, uint64_t due_ms) {
    if (table->closed || (table->alarm_ms && table->alarm_ms <= due_ms)) return;
    table->alarm_ms = due_ms;
    storage_set_alarm(table->storage, table, due_ms);
}

void table_on_alarm(struct table *table) {
    {
        LOCK(&table->mutex);
        table->alarm_ms = 0;
        bool wakes = table->plain.wake_ms;
        table->plain.wake_ms = 0;
        if (wakes) plain_wake(table);
        if (table->moves.next_ms > clock_ms())
            table_request_alarm(table, table->moves.next_ms);
        else if (table->moves.next_ms)
            table_wake_moves(table);
        if (table->expiry.next_ms > clock_ms())
            table_request_alarm(table, table->expiry.next_ms);
        else if (table->expiry.next_ms)
            table_wake_expiry(table);
    }
    table_remove_old_parts(table);
}
