#include "server/system/findings.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "server/context/permissions.h"
#include "server/ddl/waiting.h"
#include "server/system/health.h"
#include "sql/print.h"
#include "storage/table/merging.h"

enum {
    MANY_PARTS = 300, // in a partition; reads are slow long before inserts are
    SLOW_DDL_S = 180, // when an initiator gives up by default
    SHOWN_QUERY_SIZE = 120,
};

static void inspection_cleanup(struct inspection *self) { arena_cleanup(&self->arena); }

void finding_add(struct inspection *inspection, struct finding finding) {
    struct rows *rows = inspection->rows;
    rows_text(rows, finding.kind);
    rows_uint(rows, finding.severity);
    rows_text(rows, inspection->label.database);
    rows_text(rows, inspection->label.table);
    rows_text(rows, finding.subject);
    rows_text(rows, finding.message);
    rows_text(rows, finding.advice);
    rows_text(rows, finding.cure);
}

const char *finding_quote(struct inspection *inspection, const char *text) {
    AUTO(buffer) quoted = {0};
    print_string_literal(&quoted, slice_of(text));
    return arena_text(&inspection->arena, buffer_slice(&quoted));
}

const char *finding_count(struct inspection *inspection, uint64_t count, const char *one,
                          const char *many) {
    return FINDING_TEXT(inspection, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

static void inspect_partition(struct inspection *self, struct table *table,
                              const struct table_settings *settings, struct partition_size size) {
    bool refuses = size.parts >= settings->parts_to_throw_insert;
    bool slows = settings->parts_to_delay_insert && size.parts >= settings->parts_to_delay_insert;
    if (size.parts < 2 || (!refuses && !slows && size.parts < MANY_PARTS)) return;
    struct finding finding = {"too_many_parts", refuses ? SEVERITY_ERROR : SEVERITY_WARNING,
                              size.id};
    finding.message = FINDING_TEXT(self, "Partition %s of %s has %" PRIu64 " parts, so %s.",
                                   size.id, self->table, size.parts,
                                   refuses ? "inserts into it are refused"
                                   : slows ? "inserts into it are slowed down"
                                           : "reading it is slow");
    if (table_merges_stopped(table)) {
        finding.advice = "Its merges are stopped on this server. Start them.";
        finding.cure = FINDING_TEXT(self, "SYSTEM START MERGES %s", self->table);
    } else {
        finding.advice = "Merge it now, and from then on insert fewer, larger batches.";
        finding.cure = FINDING_TEXT(self, "OPTIMIZE TABLE %s PARTITION ID %s FINAL", self->table,
                                    finding_quote(self, size.id));
    }
    finding_add(self, finding);
}

static void inspect_parts(struct inspection *self, struct table *table) {
    struct table_settings settings = table_settings(table);
    struct partition_sizes sizes = health_partitions(table, &self->arena);
    uint64_t total = 0;
    EACH (size, &sizes) {
        inspect_partition(self, table, &settings, *size);
        total += size->parts;
    }
    if (total < settings.max_parts_in_total) return;
    finding_add(
        self, (struct finding){
                  "too_many_parts", SEVERITY_ERROR, NULL,
                  FINDING_TEXT(self, "%s has %s in %s, so inserts are refused.", self->table,
                               finding_count(self, total, "part", "parts"),
                               finding_count(self, sizes.count, "partition", "partitions")),
                  "Raise the limit. Then drop old partitions, or partition by something coarser.",
                  FINDING_TEXT(self, "ALTER TABLE %s MODIFY SETTING max_parts_in_total = %" PRIu64,
                               self->table, 2 * total + 1)});
}

static bool is_granted(const struct query *query, const char *system_table) {
    return query_holds(query, PRIVILEGE_SELECT, (struct table_name){"system", system_table}, NULL);
}

// A finding is shown to those who could work it out from the other system tables.
static void inspect_table(struct query *query, struct engine_table *table, struct rows *rows) {
    AUTO(inspection) self = {query, rows, engine_table_label(table)};
    struct table_name name = {self.label.database, self.label.table};
    bool sees_all = is_granted(query, "findings");
    if (!sees_all && !query_may_read_whole(query, name)) return;
    AUTO(buffer) quoted = {0};
    print_table_name(&quoted, name);
    self.table = buffer_text(&quoted);
    inspect_replica(&self, table);
    inspect_mirror(&self, table);
    if (table->parts) inspect_parts(&self, table->parts);
    if (sees_all || is_granted(query, "distribution_queue")) inspect_send_queues(&self, table);
}

// The start of a statement, cut between characters.
static const char *abridge(struct inspection *self, const char *text) {
    int size = SHOWN_QUERY_SIZE;
    if (strlen(text) <= (size_t)size) return text;
    while (size && (text[size] & 0xC0) == 0x80) size--;
    return FINDING_TEXT(self, "%.*s...", size, text);
}

// `oldest` is the first of `count` entries that wait for one host.
static void inspect_host(struct inspection *self, const struct ddl_wait *oldest, uint64_t count) {
    uint32_t age_s = MAX(wall_clock_s(), oldest->created_s) - oldest->created_s;
    if (oldest->is_connected && age_s < SLOW_DDL_S) return;
    struct finding finding = {"ddl_waits", SEVERITY_WARNING, oldest->host};
    finding.message = FINDING_TEXT(
        self, "%s for %s, which is %s. The oldest has waited %u s: %s",
        finding_count(self, count, "ON CLUSTER statement waits", "ON CLUSTER statements wait"),
        oldest->host, oldest->is_connected ? "connected" : "offline", age_s,
        abridge(self, oldest->query));
    if (oldest->is_connected) {
        finding.advice = "Let it finish, or cancel it there.";
        finding.cure =
            FINDING_TEXT(self, "KILL QUERY ON CLUSTER %s WHERE query = %s AND NOT is_initial_query",
                         finding_quote(self, oldest->cluster), finding_quote(self, oldest->query));
    } else {
        struct slice queue = SLICE(oldest->node, strrchr(oldest->node, '/') - oldest->node);
        finding.advice = "Start that server, and it catches up. If it is gone for good, remove it "
                         "from <remote_servers> and stop waiting for it.";
        finding.cure = FINDING_TEXT(self, "SYSTEM DROP REPLICA %s FROM ZKPATH %s",
                                    finding_quote(self, oldest->host),
                                    finding_quote(self, arena_text(&self->arena, queue)));
    }
    finding_add(self, finding);
}

// Without ZooKeeper the queue cannot be seen, and the other findings matter all the more.
static int inspect_ddl_queue(struct query *query, struct rows *rows, struct error *err) {
    struct keeper *keeper = query->server->keeper;
    if (!keeper || !keeper_status(keeper).is_connected ||
        !is_granted(query, "distributed_ddl_queue"))
        return 0;
    struct ddl_waits waits = {0};
    if (ddl_waits_read(query, &waits, err)) return query_check(query, err);
    AUTO(inspection) self = {query, rows};
    AUTO(map) seen = {0};
    EACH (oldest, &waits) {
        if (map_put(&seen, slice_of(oldest->host), oldest)) continue;
        uint64_t count = 0;
        EACH (wait, &waits) count += text_equal(wait->host, oldest->host);
        inspect_host(&self, oldest, count);
    }
    return 0;
}

static int fill(struct query *query, const struct read_request *request, struct rows *rows,
                struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (table, &tables) {
        inspect_table(query, *table, rows);
        TRY(query_check(query, err));
    }
    return inspect_ddl_queue(query, rows, err);
}

REGISTER(system_table, findings) = {
    "findings",
    "kind String, severity Enum8('warning' = 1, 'error' = 2), database String, table String, "
    "subject String, message String, advice String, cure String",
    fill, .open_to_all = true, .hides_rows = true};
