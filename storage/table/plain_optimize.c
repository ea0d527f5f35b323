// OPTIMIZE of a plain table, which merges on the statement's own threads.
#include "base/clock.h"
#include "storage/table/internal.h"
#include "storage/table/plain.h"

enum { CHECK_INTERVAL_MS = 100 };

struct optimization {
    struct table *table;
    VECTOR(struct part_name) goals; // for each partition, the blocks that it had at the start
    const struct optimize_request *request;
};

static void optimization_cleanup(struct optimization *optimization) {
    VECTOR_FREE(&optimization->goals);
}

static struct part_name name_of_span(const struct table *table, struct part_span span) {
    struct part_name name = {0};
    for (size_t i = span.first; i < span.end; i++)
        part_name_add_source(&name, &table->active.parts.items[i]->name);
    return name;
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

// Why the parts cannot become one, unless that may pass by itself.
static int check_hope(const struct table *table, struct part_span span, struct error *err) {
    for (size_t i = span.first; i < span.end; i++) {
        const struct part *part = table->active.parts.items[i];
        const struct plain_mutation *mutation = plain_next_mutation(table, &part->name);
        if (part->damaged && !part->under_review)
            return FAIL(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "Part %s is damaged",
                        part_label(part).text);
        if (mutation && (mutation->failure.error || table->merges_stopped))
            return FAIL_HINT(err, ERR_CANNOT_ASSIGN_OPTIMIZE, "See system.mutations.",
                             "Part %s waits for a mutation that cannot go on",
                             part_label(part).text);
    }
    return table_check_open(table, err);
}

// Plans the next step towards one part for `goal`. It sets `*waited`, after a short wait, if
// something else is at work within it.
static int plan_final(struct table *table, const struct part_name *goal, struct plain_plan *plan,
                      bool *waited, struct error *err) {
    LOCK(&table->mutex);
    struct part_span span = part_set_overlapping(&table->active, goal);
    *waited = false;
    if (span.first == span.end) return 0;
    struct part_name whole = name_of_span(table, span);
    *waited = table->plain.paused || plain_is_reserved(table, &whole);
    for (size_t i = span.first + 1; i < span.end && !*waited; i++)
        *waited = !plain_follows(table, i);
    if (*waited) {
        TRY(check_hope(table, span, err));
        condition_wait_until(&table->changed, &table->mutex, clock_ms() + CHECK_INTERVAL_MS);
        return 0;
    }
    plain_reserve(table, next_step(table, span, whole.level - 1), plan);
    plan->is_last = plan->sources.count == span.end - span.first;
    return 0;
}

static int finish_partition(void *context, size_t item, struct error *err) {
    struct optimization *optimization = context;
    const struct optimize_request *request = optimization->request;
    struct merge_runner runner = request->runner;
    for (bool waited = false;;) {
        AUTO(plain_plan) plan = {0};
        if (waited && runner.check) TRY(runner.check(runner.context, err));
        TRY(plan_final(optimization->table, &optimization->goals.items[item], &plan, &waited, err));
        if (waited) continue;
        if (!plan.sources.count) return 0;
        plan.recipe.deduplicate = request->deduplicate;
        plan.recipe.cleanup |= request->cleanup && plan.is_last; // or a deleted row could return
        TRY(plain_carry_out(optimization->table, &plan, runner, err));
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
        bool is_merged =
            span.end - span.first == 1 && table->active.parts.items[span.first]->name.level;
        if (is_merged && optimization->request->skips_merged) continue;
        VECTOR_PUSH(&optimization->goals, name_of_span(table, span));
    }
}

static int optimize_final(struct table *table, const struct optimize_request *request, bool *merged,
                          struct error *err) {
    AUTO(optimization) optimization = {.table = table, .request = request};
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
    AUTO(plain_plan) plan = {0};
    {
        LOCK(&table->mutex);
        while (table->plain.paused) condition_wait(&table->changed, &table->mutex);
        plain_reserve(table, plain_choose_any(table, request->partition), &plan);
    }
    *merged = plan.sources.count > 0;
    plan.recipe.deduplicate = request->deduplicate;
    return *merged ? plain_carry_out(table, &plan, request->runner, err) : 0;
}

int table_optimize(struct table *table, const struct optimize_request *request, bool *merged,
                   struct error *err) {
    TRY(table_enter(table, err));
    int code = request->final ? optimize_final(table, request, merged, err)
                              : optimize_once(table, request, merged, err);
    table_leave(table);
    return code ? code : catalog_commit(storage_catalog(table->storage), NULL, err);
}
