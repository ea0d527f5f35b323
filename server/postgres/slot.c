#include "server/postgres/slot.h"

#include "base/clock.h"

enum { RELEASE_TRIES = 100, RELEASE_PAUSE_MS = 20 };

#define PUBLISHED                                                                                  \
    "SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid "             \
    "WHERE pubname = '%s'"

// A row of PostgreSQL's catalog gets a new xmin whenever DDL changes it.
#define INSPECT                                                                                    \
    "WITH RECURSIVE roots(oid) AS (" PUBLISHED "), " TREE_OF_ROOTS ", " TYPES_OF_ROOTS ", "        \
    "marks AS (SELECT xmin FROM pg_class WHERE oid = ANY(ARRAY(TABLE tree)) UNION ALL "            \
    "  SELECT xmin FROM pg_index WHERE indrelid = ANY(ARRAY(TABLE tree)) UNION ALL "               \
    "  SELECT xmin FROM pg_attribute WHERE attrelid = ANY(ARRAY(TABLE roots UNION "                \
    "    SELECT typrelid FROM types JOIN pg_type USING (oid))) UNION ALL "                         \
    "  SELECT xmin FROM pg_enum WHERE enumtypid IN (SELECT oid FROM types)) "                      \
    "SELECT wal_status <> 'lost' AND pubinsert AND pubupdate AND pubdelete AND pubtruncate, "      \
    "  active, confirmed_flush_lsn, pg_current_wal_flush_lsn(), restart_lsn, "                     \
    "  (SELECT sum(xmin::text::bigint) FROM marks), obj_description(p.oid, 'pg_publication') "     \
    "FROM pg_replication_slots LEFT JOIN pg_publication p ON pubname = slot_name "                 \
    "WHERE slot_name = '%s'"

int slot_check_server(struct pg *pg, struct error *err) {
    AUTO(pg_result) *facts = NULL;
    TRY(pg_run(pg, &facts, err,
               "SELECT current_setting('wal_level') = 'logical', "
               "current_setting('server_version_num')::int >= 130000, pg_is_in_recovery()"));
    if (!pg_get_bool(facts, 0, 1) || pg_get_bool(facts, 0, 2))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "A mirror needs a primary server of PostgreSQL 13 or later");
    if (pg_get_bool(facts, 0, 0)) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS,
                "PostgreSQL's wal_level is not logical. Run there, and restart it: ALTER SYSTEM "
                "SET wal_level = logical;");
}

int slot_inspect(struct pg *pg, const char *slot, struct slot_report *out, struct error *err) {
    AUTO(pg_result) *row = NULL;
    TRY(pg_run(pg, &row, err, INSPECT, slot, slot));
    *out = (struct slot_report){0};
    if (!PQntuples(row)) return 0;
    uint64_t end = pg_get_lsn(row, 0, 3), oldest = pg_get_lsn(row, 0, 4);
    *out = (struct slot_report){pg_get_bool(row, 0, 0),
                                pg_get_bool(row, 0, 1),
                                pg_get_lsn(row, 0, 2),
                                end,
                                oldest && oldest < end ? end - oldest : 0,
                                pg_get_int(row, 0, 5),
                                pg_get_lsn(row, 0, 6)};
    return 0;
}

int slot_note_snapshot(struct pg *pg, const char *slot, uint64_t lsn, struct error *err) {
    return pg_run(pg, NULL, err, "COMMENT ON PUBLICATION %s IS '" LSN_FORMAT "'", slot,
                  LSN_ARGS(lsn));
}

// The process that served a closed connection may still hold the slot: for a moment, or for as
// long as it waits to finish making it.
static int drop_slot(struct pg *pg, const char *slot, struct error *err) {
    for (size_t tries = 0; tries < RELEASE_TRIES; tries++) {
        AUTO(pg_result) *holder = NULL;
        TRY(pg_run(pg, &holder, err,
                   "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots "
                   "WHERE slot_name = '%s' AND active",
                   slot));
        if (!PQntuples(holder)) break;
        sleep_ms(RELEASE_PAUSE_MS);
    }
    return pg_run(pg, NULL, err,
                  "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots "
                  "WHERE slot_name = '%s'",
                  slot);
}

int slot_reset(struct pg *pg, const char *slot, struct error *err) {
    TRY(slot_release(pg, slot, 0, err));
    return pg_run(pg, NULL, err, "CREATE PUBLICATION %s", slot);
}

// `*name` is ready for a statement, or NULL if the table is not published.
static int find_published(struct pg *pg, const char *slot, uint32_t oid, struct arena *arena,
                          const char **name, struct error *err) {
    AUTO(pg_result) *found = NULL;
    TRY(pg_run(pg, &found, err, "SELECT prrelid::regclass FROM (" PUBLISHED " AND prrelid = %u) t",
               slot, oid));
    *name = PQntuples(found) ? arena_strdup(arena, PQgetvalue(found, 0, 0)) : NULL;
    return 0;
}

int slot_publishes(struct pg *pg, const char *slot, const struct source_table *table, bool *out,
                   struct error *err) {
    AUTO(pg_result) *found = NULL;
    TRY(pg_run(pg, &found, err,
               "SELECT prrelid::regclass, prrelid = %u FROM (" PUBLISHED ") t WHERE prrelid = %u "
               "OR prrelid IN (SELECT pg_partition_ancestors(%u)) ORDER BY 2",
               table->oid, slot, table->oid, table->oid));
    *out = PQntuples(found);
    if (!*out || pg_get_bool(found, 0, 1)) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS,
                "PostgreSQL's %s is a partition of %s, which gets its changes from the same slot. "
                "Mirror it outside this database",
                table->shown, PQgetvalue(found, 0, 0));
}

int slot_publish(struct pg *pg, const char *slot, const struct source_table *table,
                 struct error *err) {
    bool is_published = false;
    TRY(slot_publishes(pg, slot, table, &is_published, err));
    if (is_published) return 0;
    if (table->kind == 'p')
        TRY(pg_run(pg, NULL, err, "ALTER PUBLICATION %s SET (publish_via_partition_root)", slot));
    return pg_run(pg, NULL, err, "ALTER PUBLICATION %s ADD TABLE ONLY %s", slot, table->quoted);
}

int slot_release(struct pg *pg, const char *slot, uint32_t oid, struct error *err) {
    if (!oid) {
        TRY(drop_slot(pg, slot, err));
        return pg_run(pg, NULL, err, "DROP PUBLICATION IF EXISTS %s", slot);
    }
    AUTO(arena) arena = {0};
    const char *name = NULL;
    TRY(find_published(pg, slot, oid, &arena, &name, err));
    return name ? pg_run(pg, NULL, err, "ALTER PUBLICATION %s DROP TABLE ONLY %s", slot, name) : 0;
}
