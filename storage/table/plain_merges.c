// A plain table plans its own merges: in the background after each change, and for OPTIMIZE.
// A plan reserves its result's name, so no two overlap.
#include "base/clock.h"
#include "base/log.h"
#include "storage/merge/selector.h"
#include "storage/table/internal.h"
#include "storage/table/plain.h"

enum { CHECK_INTERVAL_MS = 100, FIRST_BACKOFF_MS = 1000, MAX_BACKOFF_MS = 300000 };

struct plan {
    struct part_list sources; // empty if there is nothing to do
    struct part_name name;
    bool is_last; // of an OPTIMIZE FINAL in its partition
};

static void plan_cleanup(struct plan *plan) { part_list_cleanup(&plan->sources); }

static bool any_overlaps(const struct part_name *names, size_t count,
                         const struct part_name *name) {
    for (size_t i = 0; i < count; i++)
        if (part_name_overlaps(&names[i], name)) return true;
    return false;
}

static bool is_reserved(const struct table *table, const struct part_name *name) {
    return any_overlaps(table->plain.reserved.items, table->plain.reserved.count, name);
}

static bool spans_a_commit(const struct table *table, const struct part_name *name) {
    return any_overlaps(table->plain.committing.items, table->plain.committing.count, name);
}

static struct part_name name_of_span(const struct table *table, struct part_span span) {
    struct part_name name = {0};
    for (size_t i = span.first; i < span.end; i++)
        part_name_add_source(&name, &table->active.parts.items[i]->name);
    return name;
}

// Whether the active part at `position` may be merged with the one before it.
static bool follows(const struct table *table, size_t position) {
    const struct part *before = table->active.parts.items[position - 1];
    const struct part *part = table->active.parts.items[position];
    if (before->damaged || part->damaged || !text_equal(before->partition, part->partition))
        return false;
    struct part_name both = name_of_span(table, (struct part_span){position - 1, position + 1});
    return !is_reserved(table, &both) && !spans_a_commit(table, &both);
}

typedef struct merge_range select_fn(const struct merge_candidate *, size_t, struct merge_limits);

static struct part_span choose(const struct table *table, const char *partition,
                               select_fn *select) {
    struct part_span all = {0, table->active.parts.count};
    if (partition) all = part_set_partition(&table->active, partition);
    size_t count = all.end - all.first;
    AUTO_FREE struct merge_candidate *candidates = mem_alloc(count * sizeof *candidates);
    for (size_t i = 0; i < count; i++)
        candidates[i] = (struct merge_candidate){table->active.parts.items[all.first + i]->size,
                                                 i > 0 && follows(table, all.first + i)};
    struct merge_limits limits = {MIN(table->settings.max_bytes_to_merge_at_max_space_in_pool,
                                      storage_merge_room(table->storage)),
                                  table->settings.max_parts_to_merge_at_once};
    struct merge_range range = select(candidates, count, limits);
    return (struct part_span){all.first + range.first, all.first + range.first + range.count};
}

static void reserve(struct table *table, struct part_span span, struct plan *plan) {
    if (span.first == span.end) return;
    for (size_t i = span.first; i < span.end; i++)
        part_list_add(&plan->sources, table->active.parts.items[i]);
    plan->name = name_of_span(table, span);
    VECTOR_PUSH(&table->plain.reserved, plan->name);
}

static int carry_out(struct table *table, const struct plan *plan, struct merge_runner runner,
                     struct error *err) {
    AUTO(part) *result = NULL;
    int code = table_merge_on(table, &plan->sources, &plan->name, runner, &result, err);
    struct plain_state *plain = &table->plain;
    LOCK(&table->mutex);
    // A source may have been dropped meanwhile, and its rows must not come back.
    for (size_t i = 0; i < plan->sources.count && !code; i++)
        if (!plan->sources.items[i]->recorded)
            code = FAIL(err, ERR_ABORTED, "A source of the merge was removed");
    if (!code) code = table_activate_locked(table, result, &plan->name, NULL, err);
    for (size_t i = 0; i < plain->reserved.count; i++)
        if (part_name_overlaps(&plain->reserved.items[i], &plan->name))
            VECTOR_REMOVE(&plain->reserved, i);
    if (!code) {
        plain->backoff_ms = 0;
    } else if (code != ERR_ABORTED && code != ERR_TABLE_IS_DROPPED && !runner.check) {
        log_error("Cannot merge %s in table %s.%s: %s", part_name_format(&plan->name).text,
                  table->label.database, table->label.table, err->message);
        plain->backoff_ms =
            MIN(MAX(plain->backoff_ms * 2, (uint64_t)FIRST_BACKOFF_MS), (uint64_t)MAX_BACKOFF_MS);
        plain->retry_ms = clock_ms() + plain->backoff_ms;
    }
    condition_broadcast(&table->changed);
    plain_wake(table);
    return code;
}

static bool may_merge_in_background(const struct table *table) {
    const struct plain_state *plain = &table->plain;
    return !table->committer && !table->closed && !table->merges_stopped && !plain->truncating &&
           !plain->optimizers && plain->reserved.count < storage_merge_threads(table->storage);
}

static void plan_in_background(struct table *table, struct plan *plan) {
    LOCK(&table->mutex);
    table->plain.worker_queued = false;
    if (!may_merge_in_background(table)) return;
    reserve(table, choose(table, NULL, merge_select), plan);
    table->users += plan->sources.count > 0;
    if (plan->sources.count) plain_wake(table); // there may be more
}

static void work(void *argument) {
    AUTO(table) *table = argument;
    AUTO(plan) plan = {0};
    plan_in_background(table, &plan);
    if (!plan.sources.count) return;
    struct error err;
    carry_out(table, &plan, (struct merge_runner){0}, &err);
    table_leave(table);
}

void plain_wake(struct table *table) {
    struct plain_state *plain = &table->plain;
    if (plain->retry_ms > clock_ms()) return table_request_alarm(table, plain->retry_ms);
    plain->retry_ms = 0;
    if (plain->worker_queued || table->active.parts.count < 2 || !may_merge_in_background(table))
        return;
    plain->worker_queued = true;
    pool_submit(storage_merge_pool(table->storage), work, table_ref(table));
}

struct optimization {
    struct table *table;
    VECTOR(struct part_name) goals; // for each partition, the blocks that it had at the start
    struct merge_runner runner;
};

static void optimization_cleanup(struct optimization *optimization) {
    VECTOR_FREE(&optimization->goals);
}

// With too many parts for one merge, the least merged go first, so that a row is rewritten once for
// each level of a tree.
static struct part_span next_step(const struct table *table, struct part_span span,
                                  uint32_t top_level) {
    struct part *const *parts = table->active.parts.items;
    size_t most = table->settings.max_parts_to_merge_at_once;
    if (!most) return span;
    while (span.end - span.first > most && parts[span.first]->name.level == top_level &&
           parts[span.end - 1]->name.level < top_level)
        span.first++;
    span.end = MIN(span.end, span.first + most);
    return span;
}

// Plans the next step towards one part for `goal`. False, after a short wait, if something else is
// at work within it.
static bool plan_final(struct table *table, const struct part_name *goal, struct plan *plan) {
    LOCK(&table->mutex);
    struct part_span span = part_set_overlapping(&table->active, goal);
    if (span.first == span.end) return true;
    struct part_name whole = name_of_span(table, span);
    if (table->plain.truncating || is_reserved(table, &whole) || spans_a_commit(table, &whole)) {
        condition_wait_until(&table->changed, &table->mutex, clock_ms() + CHECK_INTERVAL_MS);
        return false;
    }
    reserve(table, next_step(table, span, whole.level - 1), plan);
    plan->is_last = plan->sources.count == span.end - span.first;
    return true;
}

static int finish_partition(void *context, size_t item, struct error *err) {
    struct optimization *optimization = context;
    const struct part_name *goal = &optimization->goals.items[item];
    struct merge_runner runner = optimization->runner;
    for (;;) {
        AUTO(plan) plan = {0};
        while (!plan_final(optimization->table, goal, &plan))
            if (runner.check) TRY(runner.check(runner.context, err));
        if (!plan.sources.count) return 0;
        TRY(carry_out(optimization->table, &plan, runner, err));
        if (plan.is_last) return 0;
    }
}

static void begin_final(struct optimization *optimization, const char *partition) {
    struct table *table = optimization->table;
    LOCK(&table->mutex);
    table->plain.optimizers++;
    for (size_t i = 0; i < table->active.parts.count;) {
        const char *id = table->active.parts.items[i]->partition;
        struct part_span span = part_set_partition(&table->active, id);
        i = span.end;
        if (partition && !text_equal(partition, id)) continue;
        VECTOR_PUSH(&optimization->goals, name_of_span(table, span));
    }
}

static int optimize_final(struct table *table, const struct optimize_request *request, bool *merged,
                          struct error *err) {
    AUTO(optimization) optimization = {.table = table, .runner = request->runner};
    begin_final(&optimization, request->partition);
    *merged = optimization.goals.count > 0;
    int code = parallel_for(optimization.goals.count, request->runner.max_threads, finish_partition,
                            &optimization, err);
    LOCK(&table->mutex);
    table->plain.optimizers--;
    plain_wake(table);
    return code;
}

static int optimize_once(struct table *table, const struct optimize_request *request, bool *merged,
                         struct error *err) {
    AUTO(plan) plan = {0};
    {
        LOCK(&table->mutex);
        reserve(table, choose(table, request->partition, merge_select_any), &plan);
    }
    *merged = plan.sources.count > 0;
    return *merged ? carry_out(table, &plan, request->runner, err) : 0;
}

int table_optimize(struct table *table, const struct optimize_request *request, bool *merged,
                   struct error *err) {
    TRY(table_enter(table, err));
    int code = request->final ? optimize_final(table, request, merged, err)
                              : optimize_once(table, request, merged, err);
    table_leave(table);
    return code ? code : catalog_commit(storage_catalog(table->storage), NULL, err);
}
