// A plain table plans its own merges, in the background after each change. A plan reserves its
// result's name, so no two overlap.
#include "base/clock.h"
#include "base/log.h"
#include "storage/merge/selector.h"
#include "storage/table/internal.h"
#include "storage/table/placement.h"

enum { FIRST_BACKOFF_MS = 1000, MAX_BACKOFF_MS = 300000 };

void plain_plan_cleanup(struct plain_plan *plan) {
    part_list_cleanup(&plan->sources);
    arena_cleanup(&plan->arena);
}

static bool any_overlaps(const struct part_name *names, size_t count,
                         const struct part_name *name) {
    for (size_t i = 0; i < count; i++)
        if (part_name_overlaps(&names[i], name)) return true;
    return false;
}

bool plain_is_reserved(const struct table *table, const struct part_name *name) {
    return any_overlaps(table->plain.reserved.items, table->plain.reserved.count, name);
}

bool plain_follows(const struct table *table, size_t position) {
    const struct plain_state *plain = &table->plain;
    const struct part *before = table->active.parts.items[position - 1];
    const struct part *part = table->active.parts.items[position];
    if (before->damaged || part->damaged || !text_equal(before->partition, part->partition) ||
        plain_next_mutation(table, &before->name) != plain_next_mutation(table, &part->name))
        return false;
    struct part_name both = before->name;
    both.max_block = part->name.max_block;
    return !plain_is_reserved(table, &both) &&
           !any_overlaps(plain->committing.items, plain->committing.count, &both);
}

static struct merge_candidate *list_candidates(const struct table *table, struct part_span span) {
    struct part *const *parts = table->active.parts.items;
    struct merge_candidate *candidates = mem_alloc((span.end - span.first) * sizeof *candidates);
    uint32_t now_s = wall_clock_s();
    for (size_t i = span.first; i < span.end; i++)
        candidates[i - span.first] = (struct merge_candidate){
            parts[i]->size, i > span.first && plain_follows(table, i),
            now_s - MIN(now_s, parts[i]->created_s),
            i == span.first || !text_equal(parts[i - 1]->partition, parts[i]->partition),
            i + 1 == span.end || !text_equal(parts[i + 1]->partition, parts[i]->partition)};
    return candidates;
}

static struct merge_limits limits_of(const struct table *table) {
    const struct table_settings *settings = &table->settings;
    return (struct merge_limits){
        MIN(settings->max_bytes_to_merge_at_max_space_in_pool,
            policy_merge_room(table->storage, table->moves.policy)),
        settings->max_parts_to_merge_at_once, settings->min_age_to_force_merge_seconds,
        settings->min_age_to_force_merge_on_partition_only, settings->parts_to_throw_insert};
}

struct part_span plain_choose_any(struct table *table, const char *partition) {
    struct part_span all = {0, table->active.parts.count};
    if (partition) all = part_set_partition(&table->active, partition);
    AUTO_FREE struct merge_candidate *candidates = list_candidates(table, all);
    struct merge_range range = merge_select_any(candidates, all.end - all.first, limits_of(table));
    return (struct part_span){all.first + range.first, all.first + range.first + range.count};
}

void plain_reserve(struct table *table, struct part_span span, struct plain_plan *plan) {
    if (span.first == span.end) return;
    for (size_t i = span.first; i < span.end; i++) {
        part_list_add(&plan->sources, table->active.parts.items[i]);
        part_name_add_source(&plan->name, &table->active.parts.items[i]->name);
    }
    plan->recipe.reason = REGULAR_MERGE;
    // With the oldest part of their partition, a mirror's tombstones have met all that they delete.
    plan->recipe.cleanup =
        folding_mirrors(&table->schema->folding) &&
        span.first == part_set_partition(&table->active, plan->name.partition).first;
    plan->recipe.time_s = table->expiry.stopped ? 0 : wall_clock_s();
    VECTOR_PUSH(&table->plain.reserved, plan->name);
}

static void plan_expiry(struct table *table, struct plain_plan *plan) {
    for (size_t i = 0; !table->expiry.stopped && i < table->active.parts.count; i++) {
        const struct part *part = table->active.parts.items[i];
        if (!part->due || part->damaged || plain_is_reserved(table, &part->name)) continue;
        plain_reserve(table, (struct part_span){i, i + 1}, plan);
        plan->recipe.reason = part->due;
        return;
    }
}

static void plan_merge(struct table *table, struct plain_plan *plan) {
    size_t count = table->active.parts.count;
    AUTO_FREE struct merge_candidate *candidates =
        list_candidates(table, (struct part_span){0, count});
    struct merge_limits limits = limits_of(table);
    struct merge_range range = merge_select(candidates, count, limits);
    uint64_t wait_s = UINT32_MAX;
    if (!range.count) range = merge_select_old(candidates, count, limits, &wait_s);
    if (wait_s < UINT32_MAX) plain_wake_at(table, clock_ms() + wait_s * 1000);
    plain_reserve(table, (struct part_span){range.first, range.first + range.count}, plan);
    if (!range.count) plan_expiry(table, plan);
}

static int install(struct table *table, const struct plain_plan *plan, struct part *result,
                   struct part_list *removed, struct error *err) {
    // A source may have been set aside meanwhile, and its rows must not come back.
    EACH (source, &plan->sources) {
        if (!(*source)->recorded)
            return FAIL(err, ERR_ABORTED, "A source of the merge was removed");
    }
    if (result) return table_activate_locked(table, result, &plan->name, NULL, err);
    TRY(table_check_open(table, err));
    table_remove_range(table, &plan->name, removed);
    return 0;
}

static void back_off(struct table *table, const struct plain_plan *plan, const struct error *err) {
    struct plain_state *plain = &table->plain;
    log_error("Cannot merge %s in table %s.%s: %s", part_name_format(&plan->name).text,
              table->label.database, table->label.table, err->message);
    plain->backoff_ms =
        MIN(MAX(plain->backoff_ms * 2, (uint64_t)FIRST_BACKOFF_MS), (uint64_t)MAX_BACKOFF_MS);
    plain->retry_ms = clock_ms() + plain->backoff_ms;
}

int plain_carry_out(struct table *table, const struct plain_plan *plan, struct merge_runner runner,
                    struct error *err) {
    AUTO(part) *result = NULL;
    AUTO(part_list) removed = {0};
    struct plain_state *plain = &table->plain;
    int code =
        table_merge_on(table, &plan->sources, &plan->name, &plan->recipe, runner, &result, err);
    {
        LOCK(&table->mutex);
        if (!code) code = install(table, plan, result, &removed, err);
        for (size_t i = 0; i < plain->reserved.count; i++)
            if (part_name_overlaps(&plain->reserved.items[i], &plan->name))
                VECTOR_REMOVE(&plain->reserved, i);
        bool is_aborted = code == ERR_ABORTED || code == ERR_TABLE_IS_DROPPED;
        if (plan->recipe.reason == NOT_A_MERGE && !is_aborted)
            plain_end_mutation(table, plan, code ? err : NULL);
        else if (!code)
            plain->backoff_ms = 0;
        else if (!is_aborted && !runner.check)
            back_off(table, plan, err);
        condition_broadcast(&table->changed);
        plain_wake(table);
    }
    table_report_removed(table, &removed);
    return code;
}

static bool may_work_in_background(const struct table *table) {
    const struct plain_state *plain = &table->plain;
    return !table->committer && !table->closed && !table->merges_stopped && !plain->paused &&
           plain->reserved.count < storage_merge_threads(table->storage);
}

static void plan_in_background(struct table *table, struct plain_plan *plan) {
    struct plain_state *plain = &table->plain;
    LOCK(&table->mutex);
    plain->worker_queued = false;
    if (!may_work_in_background(table)) return;
    if ((plain->mutates_next = !plain->mutates_next)) plain_plan_mutation(table, plan);
    if (plain->retry_ms > clock_ms())
        plain_wake_at(table, plain->retry_ms);
    else if (!plan->sources.count && !plain->optimizers)
        plan_merge(table, plan);
    if (!plan->sources.count) plain_plan_mutation(table, plan);
    table->users += plan->sources.count > 0;
    if (plan->sources.count) plain_wake(table); // there may be more
}

static void work(void *argument) {
    AUTO(table) *table = argument;
    AUTO(plain_plan) plan = {0};
    plan_in_background(table, &plan);
    if (!plan.sources.count) return;
    struct error err;
    (void)!plain_carry_out(table, &plan, (struct merge_runner){0}, &err); // it has been reported
    table_leave(table);
}

void plain_wake(struct table *table) {
    struct plain_state *plain = &table->plain;
    size_t parts = table->active.parts.count;
    bool may_have_work =
        parts > 1 || (parts && (plain->mutations.count || table->active.parts.items[0]->due));
    if (plain->worker_queued || !may_have_work || !may_work_in_background(table)) return;
    plain->worker_queued = true;
    pool_submit(storage_merge_pool(table->storage), work, table_ref(table));
}

void plain_wake_at(struct table *table, uint64_t due_ms) {
    table->plain.wake_ms = due_ms;
    table_request_alarm(table, due_ms);
}
