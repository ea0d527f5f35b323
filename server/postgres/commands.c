// SYSTEM RESYNC TABLE, and system.postgresql_mirrors.
#include "base/clock.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/postgres/feed.h"

static int run_resync(struct query *query, const struct statement *statement, struct error *err) {
    struct table_name name = statement->system.table;
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, name, &table, err));
    if (mirror_of(table)) return feed_resync(mirror_of(table), err);
    return FAIL(err, ERR_BAD_ARGUMENTS, "Table %s.%s is not of the engine " MIRROR_ENGINE,
                name.database, name.table);
}

REGISTER(statement_handler, resync_table) = {STATEMENT_SYSTEM, SYSTEM_RESYNC_TABLE,
                                             .run = run_resync};

static void add_lsn(struct rows *rows, uint64_t lsn) {
    AUTO_FREE char *text = mem_printf(LSN_FORMAT, LSN_ARGS(lsn));
    rows_text(rows, text);
}

static void add_lag(const struct mirror_status *status, struct rows *rows) {
    uint64_t source_lsn = MAX(status->source_lsn, status->position), now_us = wall_clock_us();
    uint64_t lag_bytes = status->position ? source_lsn - status->position : 0;
    add_lsn(rows, status->position);
    add_lsn(rows, source_lsn);
    rows_uint(rows, lag_bytes);
    if (status->phase == PHASE_STREAMING && !lag_bytes)
        rows_float(rows, 0);
    else if (status->current_us)
        rows_float(rows, (double)(now_us - MIN(now_us, status->current_us)) / 1e6);
    else
        rows_default(rows);
}

static void add_mirror(struct mirror *mirror, struct rows *rows) {
    static const char *const phases[] = {[PHASE_CONNECTING] = "connecting",
                                         [PHASE_COPYING] = "copying",
                                         [PHASE_STREAMING] = "streaming",
                                         [PHASE_PAUSED] = "paused"};
    struct table_label label = engine_table_label(&mirror->base);
    struct mirror_status status = mirror_status(mirror);
    bool has_error = status.is_failing || status.phase == PHASE_PAUSED;
    rows_text(rows, label.database);
    rows_text(rows, label.table);
    rows_text(rows, mirror->target.address.endpoint);
    rows_text(rows, mirror->target.address.database);
    rows_text(rows, mirror->target.table);
    rows_text(rows, mirror->slot);
    rows_text(rows, phases[status.phase]);
    add_lag(&status, rows);
    rows_uint(rows, status.held_bytes);
    rows_uint(rows, status.copied_rows);
    rows_uint(rows, status.changes);
    rows_uint(rows, has_error);
    rows_text(rows, status.failure.code ? error_describe(&status.failure).text : NULL);
    rows_uint(rows, status.failed_s);
}

static int fill_mirrors(struct query *query, const struct read_request *request, struct rows *rows,
                        UNUSED struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (table, &tables)
        if (mirror_of(*table)) add_mirror(mirror_of(*table), rows);
    return 0;
}

REGISTER(system_table, postgresql_mirrors) = {
    "postgresql_mirrors",
    "database String, table String, source_address String, source_database String, "
    "source_table String, slot String, state String, applied_lsn String, source_lsn String, "
    "lag_bytes UInt64, lag_seconds Nullable(Float64), wal_held_bytes UInt64, copied_rows UInt64, "
    "applied_changes UInt64, is_failing UInt8, last_error String, last_error_time DateTime",
    fill_mirrors};
