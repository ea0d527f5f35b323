#include "server/postgres/mirror.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "storage/table/insert.h"
#include "storage/table/scan.h"
#include "storage/table/storage.h"

bool mirror_error_lasts(int code) {
    return code == ERR_BAD_ARGUMENTS || code == ERR_INCOMPATIBLE_COLUMNS ||
           code == ERR_TYPE_MISMATCH || code == ERR_UNKNOWN_TABLE;
}

void mirror_adopt(struct mirror *mirror, struct mirror_state next) {
    if (next.columns.items != mirror->state.columns.items) mirror_state_cleanup(&mirror->state);
    mirror->state = next;
    LOCK(&mirror->mutex);
    struct mirror_status *status = &mirror->status;
    status->has_rows = next.has_rows;
    status->position = next.position;
    if (next.pause[0]) {
        status->phase = PHASE_PAUSED;
        error_set(&status->failure, ERR_POSTGRESQL_REPLICATION_INTERNAL_ERROR,
                  "Once the cause is gone, SYSTEM RESYNC TABLE copies the table anew, with the "
                  "columns that the source has then.",
                  "%s", next.pause);
    } else if (status->phase == PHASE_PAUSED) {
        status->phase = PHASE_CONNECTING;
    }
    condition_broadcast(&mirror->changed);
}

int mirror_store(struct mirror *mirror, struct mirror_state next, const struct part_exchange *parts,
                 struct error *err) {
    struct table *table = mirror->base.parts;
    AUTO(catalog_batch) batch = {0};
    mirror_state_put(&next, table_uuid(table), &batch);
    int code = parts ? plain_exchange(table, parts, &batch, err)
                     : catalog_commit(storage_catalog(mirror->server->storage), &batch, err);
    if (!code)
        mirror_adopt(mirror, next);
    else if (next.columns.items != mirror->state.columns.items)
        mirror_state_cleanup(&next);
    return code;
}

int mirror_outdate(struct mirror *mirror, const char *cause, struct error *err) {
    struct table_label label = table_label(mirror->base.parts);
    struct mirror_state next = mirror->state;
    next.position = 0;
    log_warning("Table %s.%s is copied anew: %s", label.database, label.table, cause);
    return mirror_store(mirror, next, NULL, err);
}

int mirror_pause(struct mirror *mirror, struct error *err) {
    struct table_label label = table_label(mirror->base.parts);
    struct mirror_state next = mirror->state;
    snprintf(next.pause, sizeof next.pause, "%.1000s", err->message);
    log_warning("Table %s.%s no longer follows PostgreSQL: %s", label.database, label.table,
                next.pause);
    mirror_note_failure(mirror, err);
    return mirror_store(mirror, next, NULL, err);
}

struct mirror_status mirror_status(struct mirror *mirror) {
    LOCK(&mirror->mutex);
    return mirror->status;
}

void mirror_note_phase(struct mirror *mirror, enum mirror_phase phase) {
    LOCK(&mirror->mutex);
    if (mirror->status.phase == PHASE_PAUSED) return;
    mirror->status.phase = phase;
    if (phase == PHASE_COPYING) mirror->status.copied_rows = 0;
}

void mirror_note_failure(struct mirror *mirror, const struct error *failure) {
    LOCK(&mirror->mutex);
    if (mirror->status.phase == PHASE_PAUSED) return;
    mirror->status.failure = *failure;
    mirror->status.failed_s = wall_clock_s();
    mirror->status.is_failing = true;
    condition_broadcast(&mirror->changed);
}

int mirror_write(struct mirror *mirror, const struct schema *schema, const struct block *block,
                 bool stages, struct part_list *parts, struct error *err) {
    AUTO(part_list) written = {0};
    // What is staged is large, and is written while more is read: one thread is enough for it.
    struct insert_options options = {.max_threads = 1, .schema = schema, .folds = !stages};
    TRY(table_write_parts(mirror->base.parts, block, &options, &written, err));
    if (stages && written.count) TRY(table_stage(mirror->base.parts, &written, err));
    EACH (part, &written) part_list_add(parts, *part);
    return 0;
}

void mirror_discard(struct mirror *mirror, struct part_list *parts) {
    EACH (part, parts)
        if (!(*part)->named) table_discard(mirror->base.parts, *part, NULL);
    part_list_cleanup(parts);
}

int mirror_scan(struct mirror *mirror, struct query *query, const struct mirror_scan *wanted,
                block_fn *consume, void *context, struct error *err) {
    const struct schema *schema = wanted->schema;
    struct scan_request request = {wanted->columns,
                                   wanted->columns->count,
                                   wanted->filter,
                                   .builder = &query->builder,
                                   .lanes = 1,
                                   .schema = schema,
                                   .parts = wanted->parts,
                                   .final = FINAL_BY_PARTITION};
    // Under a condition, here one that always holds, FINAL gives whole rows in order of their keys.
    if (wanted->is_ordered)
        request.before_final =
            expr_input(&query->arena, schema->folding.version, type_of(TYPE_UINT64));
    struct heartbeat *heartbeat = mirror->feed->heartbeat;
    AUTO(scan) *scan = NULL;
    TRY(scan_create(mirror->base.parts, &request, &scan, err));
    for (;;) {
        struct scan_result result;
        TRY(query_check(query, err));
        if (heartbeat) TRY(heartbeat->beat(heartbeat, err));
        TRY(scan_next(scan, 0, &result, err));
        AUTO(block) *block = result.block;
        if (!block) return 0;
        if (block->rows) TRY(consume(context, &block, err));
    }
}
