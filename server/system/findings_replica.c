// The findings about one replica of a table.
#include <inttypes.h>

#include "base/clock.h"
#include "server/system/findings.h"
#include "server/system/health.h"

enum { NOTABLE_DELAY_S = 30 };

static const char *modify(struct inspection *self, const char *assignment) {
    return FINDING_TEXT(self, "ALTER TABLE %s MODIFY SETTING %s", self->table, assignment);
}

static void inspect_read_only(struct inspection *self, const char *name,
                              const struct replica_report *report) {
    struct finding finding = {"read_only", SEVERITY_ERROR, name};
    size_t size = strlen(report->trouble);
    while (size && strchr(". ", report->trouble[size - 1])) size--;
    finding.message = FINDING_TEXT(self, "Replica %s of %s is read-only. %.*s.", name, self->table,
                                   (int)size, report->trouble);
    finding.advice = report->can_be_restored
                         ? "Publish the table again from what the replicas hold. Do so on each."
                     : report->is_halted
                         ? "Remove the cause, then start the replica again from its disk."
                         : "Make ZooKeeper reachable from this server. The replica then recovers "
                           "by itself; the statement tries at once.";
    finding.cure = FINDING_TEXT(self, "SYSTEM %s REPLICA %s",
                                report->can_be_restored ? "RESTORE" : "RESTART", self->table);
    finding_add(self, finding);
}

static void inspect_mergers(struct inspection *self, const struct replica_report *report) {
    struct finding finding = {"nobody_may_merge",
                              report->planned_merges ? SEVERITY_ERROR : SEVERITY_WARNING};
    if (report->lacks_merger) {
        finding.message = FINDING_TEXT(
            self,
            "Nobody may merge %s: each active replica only downloads, or has stopped its merges. "
            "%s.",
            self->table,
            report->planned_merges
                ? finding_count(self, report->planned_merges, "merge waits", "merges wait")
                : "Parts will pile up");
        finding.advice = "Start a replica that merges, or let this one.";
        finding.cure = report->settings.policy.fetch_only
                           ? modify(self, "always_fetch_merged_part = 0")
                           : FINDING_TEXT(self, "SYSTEM START MERGES %s", self->table);
    } else if (report->lacks_leader) {
        finding.message = FINDING_TEXT(
            self, "Nobody plans merges of %s: no active replica may lead. Parts pile up.",
            self->table);
        finding.advice = "Start a replica that may lead, or let this one.";
        finding.cure = modify(self, "replicated_can_become_leader = 1");
    }
    if (finding.message) finding_add(self, finding);
}

static bool waits_for(const struct queue_item *item, const char *replica) {
    EACH (holder, &item->absent_holders)
        if (text_equal(*holder, replica)) return true;
    return false;
}

static void inspect_holder(struct inspection *self, const struct replica_report *report,
                           const char *holder) {
    const struct queue_item *first = NULL;
    uint64_t count = 0;
    EACH (item, &report->queue)
        if (waits_for(item, holder) && !count++) first = item;
    if (!first) return;
    finding_add(
        self,
        (struct finding){
            "holder_offline", SEVERITY_ERROR, holder,
            FINDING_TEXT(self, "No active replica has %s of %s, %s %s. Replica %s is offline.",
                         finding_count(self, count, "part", "parts"), self->table,
                         count == 1 ? "namely" : "such as", part_name_format(&first->name).text,
                         holder),
            FINDING_TEXT(self,
                         "Start %s, and nothing is lost. Only if it is gone for good, drop "
                         "it: that gives up the rows which no other replica has.",
                         holder),
            FINDING_TEXT(self, "SYSTEM DROP REPLICA %s FROM TABLE %s", finding_quote(self, holder),
                         self->table)});
}

static void prescribe_for_lag(struct inspection *self, struct table *table,
                              const struct replica_report *report, const struct queue_item *oldest,
                              struct finding *finding) {
    if (report->settings.queue_stopped) {
        finding->advice = "Its queue is stopped. Start it.";
        finding->cure = FINDING_TEXT(self, "SYSTEM START REPLICATION QUEUES %s", self->table);
    } else if (report->settings.fetches_stopped) {
        finding->advice = "Its downloads are stopped. Start them.";
        finding->cure = FINDING_TEXT(self, "SYSTEM START FETCHES %s", self->table);
    } else if (table_settings(table).max_replicated_fetches_network_bandwidth && !*oldest->error) {
        finding->advice = "Its downloads are throttled. Lift the limit.";
        finding->cure = modify(self, "max_replicated_fetches_network_bandwidth = 0");
    } else {
        const char *cause = *oldest->error    ? oldest->error
                            : oldest->running ? "It is being downloaded"
                                              : oldest->reason;
        finding->advice =
            FINDING_TEXT(self, "Part %s: %s. The statement returns once the replica has caught up.",
                         part_name_format(&oldest->name).text, cause);
        finding->cure = FINDING_TEXT(self, "SYSTEM SYNC REPLICA %s LIGHTWEIGHT", self->table);
    }
}

// What waits for an offline replica has a finding of its own.
static void inspect_lag(struct inspection *self, const struct replicated_table *table,
                        const struct replica_report *report) {
    const struct queue_item *oldest = NULL;
    uint64_t count = 0, limit_s = health_delay_limit_s(table->base.parts);
    EACH (item, &report->queue) {
        if (item->is_merge || item->absent_holders.count) continue;
        if (!count++ || item->entry < oldest->entry) oldest = item;
    }
    if (!oldest) return;
    uint64_t delay_s = MAX((uint64_t)wall_clock_s(), oldest->create_time_s) - oldest->create_time_s;
    bool is_stopped = report->settings.queue_stopped || report->settings.fetches_stopped;
    if (!is_stopped && delay_s < MIN(limit_s, (uint64_t)NOTABLE_DELAY_S)) return;
    struct finding finding = {"lagging", delay_s >= limit_s ? SEVERITY_ERROR : SEVERITY_WARNING,
                              table->name};
    finding.message = FINDING_TEXT(
        self, "Replica %s of %s is %s: its reads lack the rows of %s.", table->name, self->table,
        delay_s ? FINDING_TEXT(self, "%" PRIu64 " s behind", delay_s) : "falling behind",
        finding_count(self, count, "part", "parts"));
    prescribe_for_lag(self, table->base.parts, report, oldest, &finding);
    finding_add(self, finding);
}

void inspect_replica(struct inspection *inspection, struct engine_table *table) {
    struct replicated_table *replicated = replicated_of(table);
    if (!replicated) return;
    struct runner_status status;
    replicated_status(replicated, &inspection->arena, &status);
    const struct replica_report *report = &status.replica;
    if (!report->is_online) return inspect_read_only(inspection, replicated->name, report);
    inspect_mergers(inspection, report);
    EACH (member, &report->members) inspect_holder(inspection, report, member->name);
    inspect_lag(inspection, replicated, report);
}
