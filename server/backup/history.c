// system.backups: the latest operations since the server started.
#include "base/clock.h"
#include "base/mutex.h"
#include "server/backup/operation.h"
#include "server/context/system_table.h"

enum { KEPT_RECORDS = 1000 };

struct backup_record {
    struct arena arena; // of the texts
    const char *id, *name, *base_name, *query_id, *error;
    enum backup_status status;
    uint64_t started_us, ended_us;
    struct backup_progress progress;
};

STATIC_MUTEX(mutex, LOCK_LEAF); // guards the records, but for their progress
static VECTOR(struct backup_record *) records;

static void remove_record(size_t index) {
    arena_cleanup(&records.items[index]->arena);
    mem_free(records.items[index]);
    VECTOR_REMOVE(&records, index);
}

static int make_room(const char *id, struct error *err) {
    for (size_t i = 0; i < records.count; i++) {
        if (!text_equal(records.items[i]->id, id)) continue;
        if (records.items[i]->ended_us) return remove_record(i), 0;
        return FAIL(err, ERR_BAD_ARGUMENTS, "An operation with the id %s is in progress", id);
    }
    if (records.count < KEPT_RECORDS) return 0;
    for (size_t i = 0; i < records.count; i++)
        if (records.items[i]->ended_us) return remove_record(i), 0;
    return FAIL(err, ERR_TOO_MANY_SIMULTANEOUS_QUERIES, "%d backups and restores are in progress",
                KEPT_RECORDS);
}

int backup_record_begin(const struct backup_order *order, const char *id, bool restores,
                        struct backup_record **out, struct error *err) {
    TRACK(tracker_root());
    LOCK(&mutex);
    TRY(make_room(id, err));
    struct backup_record *record = *out = NEW(backup_record);
    record->id = arena_strdup(&record->arena, id);
    record->name = arena_strdup(&record->arena, order->place.name);
    record->base_name = arena_strdup(&record->arena, order->base.name);
    record->query_id = arena_strdup(&record->arena, order->query->id);
    record->status = restores ? RESTORING : CREATING_BACKUP;
    record->started_us = wall_clock_us();
    VECTOR_PUSH(&records, record);
    return 0;
}

struct backup_progress *backup_record_progress(struct backup_record *record) {
    return &record->progress;
}

void backup_record_end(struct backup_record *record, const struct error *failure) {
    TRACK(tracker_root());
    LOCK(&mutex);
    bool restores = record->status == RESTORING;
    record->ended_us = wall_clock_us();
    record->error = failure ? arena_strdup(&record->arena, error_describe(failure).text) : NULL;
    if (!failure)
        record->status = restores ? RESTORED : BACKUP_CREATED;
    else if (failure->code == ERR_QUERY_WAS_CANCELLED)
        record->status = restores ? RESTORE_CANCELLED : BACKUP_CANCELLED;
    else
        record->status = restores ? RESTORE_FAILED : BACKUP_FAILED;
}

static void add_record(struct rows *rows, const struct backup_record *record) {
    const struct backup_progress *progress = &record->progress;
    const char *texts[] = {record->id, record->name, record->base_name, record->query_id};
    for (size_t i = 0; i < COUNT_OF(texts); i++) rows_text(rows, texts[i]);
    rows_uint(rows, record->status);
    rows_text(rows, record->error);
    const uint64_t numbers[] = {
        record->started_us,     record->ended_us,       progress->files,
        progress->bytes,        progress->stored_files, progress->stored_bytes,
        progress->stored_bytes, progress->files_read,   progress->bytes_read};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
}

static int fill_backups(UNUSED struct query *query, UNUSED const struct read_request *request,
                        struct rows *rows, UNUSED struct error *err) {
    LOCK(&mutex);
    EACH (record, &records) add_record(rows, *record);
    return 0;
}

REGISTER(system_table, backups) = {
    "backups",
    "id String, name String, base_backup_name String, query_id String, status " BACKUP_STATUS_TYPE
    ", error String, start_time DateTime64(6), end_time DateTime64(6), num_files UInt64, "
    "total_size UInt64, num_entries UInt64, uncompressed_size UInt64, compressed_size UInt64, "
    "files_read UInt64, bytes_read UInt64",
    fill_backups};
