// Finds the parts that the TTL wants merged. It looks whenever a part has come, and when the next
// deadline passes; a table without a TTL is never looked at.
#include "storage/merge/expiry.h"
#include "base/clock.h"
#include "base/log.h"
#include "storage/table/internal.h"
#include "storage/table/merging.h"

enum { RETRY_S = 60 };

struct look {
    struct table *table;
    const struct schema *schema;
    struct table_settings settings;
    int64_t now_s, next_s;
    size_t cooling; // how many partitions were so when it began
};

// What is found is recorded, so that a restart need not read every part again.
static int survey(struct look *look, struct part *part, struct deadlines *out, struct error *err) {
    if (expiry_recall(look->schema, part, out)) return 0;
    AUTO(part_reader) reader = {0};
    TRY(part_reader_open(&reader, part, look->schema, err));
    TRY(expiry_survey(&reader, out, err));
    struct table *table = look->table;
    AUTO(catalog_batch) batch = {0};
    LOCK(&table->mutex);
    if (table->plain.paused || part_set_covering(&table->active, &part->name) != part) return 0;
    part_record(part, table->uuid, &part->name, &batch);
    catalog_commit_lazy(storage_catalog(table->storage), &batch);
    return 0;
}

static bool has_come(struct look *look, int64_t time_s) {
    if (time_s > look->now_s) look->next_s = MIN(look->next_s, time_s);
    return time_s <= look->now_s;
}

// Rewriting a part for a few of its rows is costly, so a partition does it only now and then.
static bool may_rewrite(struct look *look, const char *partition) {
    struct expiry_state *state = &look->table->expiry;
    for (size_t i = 0; i < state->cooling.count; i++)
        if (text_equal(state->cooling.items[i].id, partition))
            return i >= look->cooling || has_come(look, (int64_t)state->cooling.items[i].until_s);
    struct cooling_partition cooling = {
        .until_s = look->now_s + MIN(look->settings.merge_with_ttl_timeout, (uint64_t)UINT32_MAX)};
    memcpy(cooling.id, partition, sizeof cooling.id);
    VECTOR_PUSH(&state->cooling, cooling);
    return true;
}

static enum merge_reason judge(struct look *look, const struct part *part,
                               const struct deadlines *deadlines) {
    bool has_due_rows = false, recompresses = false;
    EACH (rule, &look->schema->ttl.rules) {
        bool deletes_rows = rule->action == TTL_DELETE && rule->column < 0;
        if (deletes_rows && has_come(look, deadlines->latest)) return TTL_DELETE_MERGE;
        if (rule->action == TTL_RECOMPRESS)
            recompresses |= has_come(look, deadlines->next);
        else if (!ttl_waits_for_all(rule) && !look->settings.ttl_only_drop_parts)
            has_due_rows |= has_come(look, deadlines->next);
        deadlines++;
    }
    if (has_due_rows && may_rewrite(look, part->partition)) return TTL_DELETE_MERGE;
    return recompresses ? TTL_RECOMPRESS_MERGE : 0;
}

static void look_at_part(struct look *look, struct part *part) {
    struct table *table = look->table;
    AUTO_FREE struct deadlines *deadlines =
        mem_alloc(look->schema->ttl.rules.count * sizeof *deadlines);
    struct error err;
    if (survey(look, part, deadlines, &err)) {
        struct table_label label = table_label(table);
        log_error("Cannot apply the TTL of table %s.%s: %s", label.database, label.table,
                  err.message);
        look->next_s = MIN(look->next_s, look->now_s + RETRY_S);
        return;
    }
    if (!part->due) part->due = (int)judge(look, part, deadlines);
    if (part->due && table->committer) table->committer->due(table->committer, part);
}

static void forget_cooled(struct look *look) {
    struct expiry_state *state = &look->table->expiry;
    EACH (cooling, &state->cooling) {
        if ((int64_t)cooling->until_s > look->now_s)
            state->cooling.items[look->cooling++] = *cooling;
    }
    state->cooling.count = look->cooling;
}

static bool begin_look(struct table *table, struct look *look, struct part_list *parts) {
    LOCK(&table->mutex);
    struct expiry_state *state = &table->expiry;
    state->is_running = state->is_wanted && !state->stopped && !table->closed;
    state->is_wanted = false;
    if (!state->is_running) return false;
    table->users++;
    *look = (struct look){table, table->schema, table->settings, wall_clock_s(), NO_DEADLINE};
    EACH (part, &table->active.parts) part_list_add(parts, *part);
    return true;
}

static void end_look(const struct look *look) {
    struct table *table = look->table;
    {
        LOCK(&table->mutex);
        int64_t wait_s = MIN(look->next_s - look->now_s, (int64_t)UINT32_MAX);
        int64_t wait_ms = (look->now_s + wait_s) * 1000 - (int64_t)(wall_clock_us() / 1000);
        table->expiry.next_ms = look->next_s == NO_DEADLINE ? 0 : clock_ms() + MAX(wait_ms, 0L) + 1;
        if (table->expiry.next_ms) table_request_alarm(table, table->expiry.next_ms);
        plain_wake(table);
    }
    table_leave(table);
}

static bool is_closed(struct table *table) {
    LOCK(&table->mutex);
    return table->closed;
}

static void work(void *argument) {
    AUTO(table) *table = argument;
    for (;;) {
        AUTO(part_list) parts = {0};
        struct look look;
        if (!begin_look(table, &look, &parts)) return;
        forget_cooled(&look);
        for (size_t i = 0; i < parts.count && !is_closed(table); i++)
            look_at_part(&look, parts.items[i]);
        part_list_cleanup(&parts);
        end_look(&look);
    }
}

void table_wake_expiry(struct table *table) {
    table_wake_moves(table);
    struct expiry_state *state = &table->expiry;
    state->next_ms = 0;
    if (!table->schema->ttl.rules.count || table->closed) return;
    state->is_wanted = true;
    if (!state->is_running) pool_submit(storage_merge_pool(table->storage), work, table_ref(table));
    state->is_running = true;
}

void table_review_expiry(struct table *table) {
    LOCK(&table->mutex);
    table_wake_expiry(table);
}

void table_stop_expiry(struct table *table, bool stop) {
    LOCK(&table->mutex);
    table->expiry.stopped = stop;
    table_wake_expiry(table);
}
