#include "storage/table/merging.h"

#include "base/clock.h"
#include "storage/table/internal.h"
#include "storage/table/moves.h"
#include "storage/table/prune.h"

static int begin(struct table *table, struct running_merge *merge, struct error *err) {
    LOCK(&table->mutex);
    if (table->closed || table->merges_stopped)
        return FAIL_HINT(
            err, ERR_ABORTED, table->merges_stopped ? "SYSTEM START MERGES resumes them." : "",
            "Merges of table %s.%s are stopped", table->label.database, table->label.table);
    table->users++;
    VECTOR_PUSH(&table->merges, merge);
    return 0;
}

static void end(struct table *table, const struct running_merge *merge) {
    {
        LOCK(&table->mutex);
        for (size_t i = 0; i < table->merges.count; i++)
            if (table->merges.items[i] == merge) VECTOR_REMOVE(&table->merges, i);
    }
    table_leave(table);
}

static int find_blocks(struct part_reader *reader, const struct expr *condition, uint8_t *wanted,
                       struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(block) *constants = block_create(0, 1);
    struct expr_builder builder = {.arena = &arena};
    return pruner_apply(pruner_create(&builder, reader->schema, condition, 0, NULL), reader,
                        constants, wanted, err);
}

int table_merge_on(struct table *table, const struct part_list *sources,
                   const struct part_name *name, const struct recipe *recipe,
                   struct merge_runner runner, struct part **out, struct error *err) {
    AUTO(tracker) *tracker = tracker_create("merge", 0);
    struct running_merge merge = {sources, name, recipe->reason, .tracker = tracker,
                                  .started_ms = clock_ms()};
    TRY(begin(table, &merge, err));
    bool mutates = recipe->reason == NOT_A_MERGE;
    struct part_event event = {mutates ? PART_EVENT_MUTATE_START : PART_EVENT_MERGE_START, name,
                               .sources = sources, .reason = recipe->reason};
    table_report(table, &event);
    struct merge_request request = {table->schema, sources,         table_block_limits(table),
                                    runner,        &merge.progress, *recipe};
    uint64_t bytes = 0;
    EACH (source, sources) bytes += (*source)->size;
    request.store = table_place(table, sources, bytes);
    request.find_blocks = find_blocks;
    struct part *damaged = NULL;
    int code;
    {
        TRACK(tracker);
        code = (mutates ? mutate_part : merge_parts)(&request, out, &damaged, err);
    }
    if (!code && *out) table_settle(table, *out, sources);
    event.kind = mutates ? PART_EVENT_MUTATE : PART_EVENT_MERGE;
    event.part = code ? NULL : *out;
    event.error = code ? err : NULL;
    event.duration_ms = clock_ms() - merge.started_ms;
    event.peak_memory = tracker_peak(tracker);
    table_report(table, &event);
    if (damaged) table_note_damage(table, damaged, err);
    end(table, &merge);
    return code;
}

int table_merge(struct table *table, const struct part_list *sources, const struct part_name *name,
                const struct recipe *recipe, struct part **out, struct error *err) {
    return table_merge_on(table, sources, name, recipe, (struct merge_runner){0}, out, err);
}

void table_cancel_merges(struct table *table, const struct part_name *range) {
    EACH (merge, &table->merges) {
        if (!range || !range->partition[0] || part_name_overlaps((*merge)->name, range))
            (*merge)->progress.cancelled = true;
    }
}

void table_cancel_merge(struct table *table, const struct part_name *name) {
    LOCK(&table->mutex);
    for (size_t i = 0; i < table->merges.count; i++)
        if (part_name_compare(table->merges.items[i]->name, name) == 0)
            table->merges.items[i]->progress.cancelled = true;
}

void table_stop_merges(struct table *table, bool stop) {
    LOCK(&table->mutex);
    table->merges_stopped = stop;
    if (stop)
        table_cancel_merges(table, NULL);
    else
        plain_wake(table);
}

bool table_merges_stopped(struct table *table) {
    LOCK(&table->mutex);
    return table->merges_stopped;
}

static struct merge_status status_of(const struct running_merge *merge, struct arena *arena) {
    const struct part_list *sources = merge->sources;
    struct part_name *names = ARENA_ARRAY(arena, struct part_name, sources->count);
    struct merge_status status = {.name = *merge->name,
                                  .reason = merge->reason,
                                  .partition_text =
                                      arena_strdup(arena, sources->items[0]->partition_text),
                                  .sources = names,
                                  .source_count = sources->count,
                                  .elapsed_ms = clock_ms() - merge->started_ms,
                                  .rows = merge->progress.rows,
                                  .bytes_written = merge->progress.bytes_written,
                                  .memory = tracker_used(merge->tracker)};
    for (size_t i = 0; i < sources->count; i++) {
        names[i] = sources->items[i]->name;
        status.total_rows += sources->items[i]->rows;
        status.total_bytes += sources->items[i]->size;
        status.total_uncompressed_bytes += sources->items[i]->uncompressed_bytes;
    }
    return status;
}

const struct merge_status *table_running_merges(struct table *table, struct arena *arena,
                                                size_t *count) {
    LOCK(&table->mutex);
    *count = table->merges.count;
    struct merge_status *statuses = ARENA_ARRAY(arena, struct merge_status, *count);
    for (size_t i = 0; i < *count; i++) statuses[i] = status_of(table->merges.items[i], arena);
    return statuses;
}
