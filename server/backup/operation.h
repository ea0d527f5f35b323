// One BACKUP or RESTORE, and its row of system.backups.
#pragma once
#include "server/backup/manifest.h"
#include "server/context/engine.h"
#include "sql/backup.h"

// Numbered as in ClickHouse.
enum backup_status {
    CREATING_BACKUP,
    BACKUP_CREATED,
    BACKUP_FAILED,
    RESTORING,
    RESTORED,
    RESTORE_FAILED,
    BACKUP_CANCELLED,
    RESTORE_CANCELLED,
};
#define BACKUP_STATUS_TYPE                                                                         \
    "Enum8('CREATING_BACKUP' = 0, 'BACKUP_CREATED' = 1, 'BACKUP_FAILED' = 2, 'RESTORING' = 3, "    \
    "'RESTORED' = 4, 'RESTORE_FAILED' = 5, 'BACKUP_CANCELLED' = 6, 'RESTORE_CANCELLED' = 7)"

// Any thread may read it.
struct backup_progress {
    _Atomic uint64_t files, bytes;               // that the backup describes
    _Atomic uint64_t stored_files, stored_bytes; // those of them that are in its own folder
    _Atomic uint64_t files_read, bytes_read;     // by a RESTORE
};

struct backup_options {
#define X SETTING_FIELD
#include "server/backup/options.inc"
#undef X
};

struct backup_order {
    struct query *query;
    const struct backup_statement *statement;
    struct backup_options options;
    struct backup_place place, base; // the latter is zeroed if there is none
    struct backup_progress *progress;
};

// write.c and restore.c. Both check the user's rights.
MUST_CHECK int backup_write(const struct backup_order *order, struct error *err);
MUST_CHECK int backup_restore(const struct backup_order *order, struct error *err);

// Whether the table has rows of its own, but cannot give and take them as parts. One that copies
// another system gets them from there again.
static inline bool is_copied_by_rows(const struct engine_table *table) {
    const struct engine *engine = table->engine;
    return !engine->changer && !engine->holds_no_rows && !engine->populate &&
           (table->parts || engine->measure);
}

// history.c. Adds a row to system.backups. It is kept at least until it is ended.
struct backup_record;
MUST_CHECK int backup_record_begin(const struct backup_order *order, const char *id, bool restores,
                                   struct backup_record **out, struct error *err);
struct backup_progress *backup_record_progress(struct backup_record *record);
// `failure` is NULL after a success.
void backup_record_end(struct backup_record *record, const struct error *failure);
