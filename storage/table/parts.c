// How a table's parts go from staged to active to outdated to gone.
// The catalog does not say which named parts are outdated: those that another covers are. So one
// record makes a merge's result replace its sources, and whoever removes an active part removes
// what it covers too. Lazy batches are submitted under the mutex, to keep the order of the changes.
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "storage/table/internal.h"

// A covering part is durable before its sources go, so nothing needs them but an operator's eye
// and a replica's search for lost rows. Under many small inserts, the oldest go early.
enum { MAX_OUTDATED_PARTS = 1000, OUTDATED_PARTS_AFTER_TRIM = 900 };

static struct catalog *catalog_of(const struct table *table) {
    return storage_catalog(table->storage);
}

static uint64_t seconds_after(uint64_t start_ms, uint64_t seconds) {
    return start_ms + MIN(seconds, (uint64_t)UINT32_MAX) * 1000;
}

void table_schedule_cleanup(struct table *table) {
    if (!table->outdated.count) return;
    const struct table_settings *settings = &table->settings;
    uint64_t due_ms =
        MAX(seconds_after(table->outdated.items[0].since_ms, settings->old_parts_lifetime),
            seconds_after(table->cleaned_ms, settings->cleanup_delay_period));
    table_request_alarm(table, table->outdated.count > MAX_OUTDATED_PARTS ? 1 : due_ms);
}

static void outdate(struct table *table, struct part *part) {
    part->outdated_s = wall_clock_s();
    VECTOR_PUSH(&table->outdated, (struct outdated_part){part_ref(part), clock_ms()});
}

void table_install(struct table *table, struct part *part) {
    AUTO(part_list) covered = {0};
    part_set_replace(&table->active, part_set_overlapping(&table->active, &part->name), part,
                     &covered);
    table_wake_expiry(table);
    if (!covered.count) return;
    for (size_t i = 0; i < covered.count; i++) outdate(table, covered.items[i]);
    table_schedule_cleanup(table);
    condition_broadcast(&table->changed); // inserts may be waiting for fewer parts
}

static int compare_names(const void *a, const void *b) {
    return part_name_compare(&(*(struct part *const *)a)->name, &(*(struct part *const *)b)->name);
}

static void sort_by_name(struct part_list *list, size_t first) {
    if (list->count > first)
        qsort(list->items + first, list->count - first, sizeof *list->items, compare_names);
}

// Name order, but for putting each part before those that it covers.
static int compare_widest_first(const void *a, const void *b) {
    const struct part_name *left = &(*(struct part *const *)a)->name;
    const struct part_name *right = &(*(struct part *const *)b)->name;
    bool same_start =
        left->min_block == right->min_block && text_equal(left->partition, right->partition);
    return same_start ? part_name_compare(right, left) : part_name_compare(left, right);
}

static void sort_widest_first(struct part_list *list) {
    if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_widest_first);
}

int table_load_parts(struct table *table, struct error *err) {
    AUTO(part_list) parts = {0};
    TRY(part_store_load(storage_parts(table->storage), table->uuid, &parts, err));
    sort_widest_first(&parts);
    LOCK(&table->mutex);
    for (size_t i = 0; i < parts.count; i++) {
        struct part *part = parts.items[i];
        if (!part->named)
            part_list_add(&table->staged, part);
        else if (part_set_covering(&table->active, &part->name))
            outdate(table, part);
        else if (!part_set_obstacle(&table->active, &part->name))
            table_install(table, part);
        else
            return FAIL(err, ERR_CORRUPTED_DATA, "Part %s overlaps another in the catalog",
                        part_label(part).text);
    }
    table_schedule_cleanup(table);
    return 0;
}

static void copy_list(const struct part_list *from, struct part_list *out) {
    for (size_t i = 0; i < from->count; i++) part_list_add(out, from->items[i]);
}

static void copy_outdated(const struct table *table, struct part_list *out) {
    for (size_t i = 0; i < table->outdated.count; i++)
        part_list_add(out, table->outdated.items[i].part);
}

void table_active_parts(struct table *table, struct part_list *out) {
    LOCK(&table->mutex);
    copy_list(&table->active.parts, out);
}

void table_named_parts(struct table *table, struct part_list *active, struct part_list *outdated) {
    size_t first = outdated->count;
    {
        LOCK(&table->mutex);
        copy_list(&table->active.parts, active);
        copy_outdated(table, outdated);
    }
    sort_by_name(outdated, first);
}

void table_outdated_parts(struct table *table, struct part_list *out) {
    AUTO(part_list) active = {0};
    table_named_parts(table, &active, out);
}

struct table_totals table_totals(struct table *table) {
    LOCK(&table->mutex);
    struct table_totals totals = {.parts = table->active.parts.count};
    for (size_t i = 0; i < totals.parts; i++) {
        const struct part *part = table->active.parts.items[i];
        totals.blocks += part->block_count;
        totals.rows += part->rows;
        totals.bytes += part->size;
        totals.uncompressed_bytes += part->uncompressed_bytes;
    }
    return totals;
}

void table_staged_parts(struct table *table, struct part_list *out) {
    LOCK(&table->mutex);
    copy_list(&table->staged, out);
}

struct part *table_covering_part(struct table *table, const struct part_name *name) {
    LOCK(&table->mutex);
    struct part *part = part_set_covering(&table->active, name);
    return part ? part_ref(part) : NULL;
}

int table_commit_parts(struct table *table, const struct part_list *parts,
                       const struct part_name *names, struct catalog_batch *batch,
                       struct error *err) {
    for (size_t i = 0; i < parts->count; i++)
        part_record(parts->items[i], table->uuid, names ? &names[i] : NULL, batch);
    int code = catalog_commit(catalog_of(table), batch, err);
    for (size_t i = 0; code && i < parts->count; i++) part_record_failed(parts->items[i], code);
    return code;
}

int table_stage(struct table *table, const struct part_list *parts, struct error *err) {
    TRY(table_enter(table, err));
    AUTO(catalog_batch) batch = {0};
    int code = table_commit_parts(table, parts, NULL, &batch, err);
    if (!code) {
        LOCK(&table->mutex);
        copy_list(parts, &table->staged);
    }
    table_leave(table);
    return code;
}

void table_take_staged(struct table *table, const struct part *part, struct part_list *out) {
    for (size_t i = 0; i < table->staged.count; i++) {
        if (table->staged.items[i] != part) continue;
        VECTOR_PUSH(out, table->staged.items[i]);
        VECTOR_REMOVE(&table->staged, i);
        return;
    }
}

static int check_room(const struct table *table, const struct part *part,
                      const struct part_name *name, struct error *err) {
    TRY(table_check_open(table, err));
    const struct part *obstacle = part->named ? part : part_set_obstacle(&table->active, name);
    if (!obstacle) return 0;
    return FAIL(err, ERR_DUPLICATE_DATA_PART, "Part %s of %s.%s conflicts with part %s",
                part_name_format(name).text, table->label.database, table->label.table,
                part_label(obstacle).text);
}

// The caller submits `batch` before it unlocks.
static int activate(struct table *table, struct part *part, const struct part_name *name,
                    struct catalog_batch *batch, struct error *err) {
    TRY(check_room(table, part, name, err));
    part->name = *name;
    part->named = true;
    part_record(part, table->uuid, name, batch);
    AUTO(part_list) unstaged = {0};
    table_take_staged(table, part, &unstaged);
    table_install(table, part);
    return 0;
}

int table_activate_locked(struct table *table, struct part *part, const struct part_name *name,
                          struct catalog_batch *with, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    catalog_batch_take(&batch, with);
    TRY(activate(table, part, name, &batch, err));
    catalog_commit_lazy(catalog_of(table), &batch);
    return 0;
}

int table_activate(struct table *table, struct part *part, const struct part_name *name,
                   struct catalog_batch *with, struct error *err) {
    LOCK(&table->mutex);
    return table_activate_locked(table, part, name, with, err);
}

static bool is_within(const struct part *part, const struct part_name *range) {
    return !range || part_name_is_within(&part->name, range);
}

void table_parts_within(struct table *table, const struct part_name *range, struct part_list *out) {
    EACH (part, &table->active.parts) {
        if (is_within(*part, range)) part_list_add(out, *part);
    }
    EACH (entry, &table->outdated) {
        if (is_within(entry->part, range)) part_list_add(out, entry->part);
    }
}

// Takes out the outdated parts within `range`; or, with `only`, that one.
static void take_outdated(struct table *table, const struct part_name *range,
                          const struct part *only, struct part_list *out) {
    size_t kept = 0;
    for (size_t i = 0; i < table->outdated.count; i++) {
        struct outdated_part entry = table->outdated.items[i];
        if (only ? entry.part == only : is_within(entry.part, range))
            VECTOR_PUSH(out, entry.part);
        else
            table->outdated.items[kept++] = entry;
    }
    table->outdated.count = kept;
}

static void take_range(struct table *table, const struct part_name *range, struct part_list *out) {
    struct part *const *active = table->active.parts.items;
    struct part_span span = {0, table->active.parts.count};
    if (range && range->partition[0]) span = part_set_overlapping(&table->active, range);
    if (span.first < span.end && !is_within(active[span.first], range)) span.first++;
    if (span.first < span.end && !is_within(active[span.end - 1], range)) span.end--;
    part_set_replace(&table->active, span, NULL, out);
    take_outdated(table, range, NULL, out);
    condition_broadcast(&table->changed);
}

static void erase_lazily(struct table *table, const struct part_list *parts,
                         struct catalog_batch *with) {
    AUTO(catalog_batch) batch = {0};
    for (size_t i = 0; i < parts->count; i++) part_erase(parts->items[i], table->uuid, &batch);
    catalog_batch_take(&batch, with);
    catalog_commit_lazy(catalog_of(table), &batch);
}

void table_remove_range(struct table *table, const struct part_name *range, struct part_list *out) {
    take_range(table, range, out);
    erase_lazily(table, out, NULL);
}

void table_report_removed(struct table *table, const struct part_list *parts) {
    for (struct part **part = parts->items; part < parts->items + parts->count; part++)
        if ((*part)->named)
            table_report(table,
                         &(struct part_event){PART_EVENT_REMOVE, &(*part)->name, .part = *part});
}

void table_discard(struct table *table, struct part *part, struct catalog_batch *with) {
    AUTO(part_list) removed = {0};
    {
        LOCK(&table->mutex);
        if (!part->named)
            table_take_staged(table, part, &removed);
        else if (part_set_covering(&table->active, &part->name) == part)
            take_range(table, &part->name, &removed);
        else
            take_outdated(table, NULL, part, &removed);
        erase_lazily(table, &removed, with);
    }
    table_report_removed(table, &removed);
}

void table_drop_range(struct table *table, const struct part_name *range,
                      struct catalog_batch *with) {
    AUTO(part_list) removed = {0};
    {
        LOCK(&table->mutex);
        take_range(table, range, &removed);
        erase_lazily(table, &removed, with);
    }
    table_report_removed(table, &removed);
}

int table_replace_range(struct table *table, const struct part_name *range,
                        const struct part_list *parts, const struct part_name *names,
                        struct error *err) {
    AUTO(part_list) removed = {0};
    int code = 0;
    {
        AUTO(catalog_batch) batch = {0};
        LOCK(&table->mutex);
        take_range(table, range, &removed);
        for (size_t i = 0; i < parts->count; i++)
            if (activate(table, parts->items[i], &names[i], &batch, err)) code = err->code;
        erase_lazily(table, &removed, &batch);
    }
    table_report_removed(table, &removed);
    return code;
}

void table_fall_back(struct table *table, struct part *part) {
    AUTO(part_list) removed = {0};
    AUTO(part_list) sources = {0};
    {
        LOCK(&table->mutex);
        if (part_set_covering(&table->active, &part->name) == part) {
            part_set_replace(&table->active, part_set_overlapping(&table->active, &part->name),
                             NULL, &removed);
            take_outdated(table, &part->name, NULL, &sources);
        } else {
            take_outdated(table, NULL, part, &removed);
        }
        sort_widest_first(&sources);
        for (size_t i = 0; i < sources.count; i++)
            if (part_set_covering(&table->active, &sources.items[i]->name))
                outdate(table, sources.items[i]);
            else
                table_install(table, sources.items[i]);
        erase_lazily(table, &removed, NULL);
        plain_wake(table);
    }
    table_report_removed(table, &removed);
}

void table_remove_old_parts(struct table *table) {
    AUTO(part_list) removed = {0};
    {
        LOCK(&table->mutex);
        uint64_t now_ms = clock_ms();
        size_t count = table->outdated.count, expired = 0;
        struct outdated_part *outdated = table->outdated.items;
        if (count > MAX_OUTDATED_PARTS) expired = count - OUTDATED_PARTS_AFTER_TRIM;
        while (expired < count && seconds_after(outdated[expired].since_ms,
                                                table->settings.old_parts_lifetime) <= now_ms)
            expired++;
        for (size_t i = 0; i < count; i++)
            if (i < expired)
                VECTOR_PUSH(&removed, outdated[i].part);
            else
                outdated[i - expired] = outdated[i];
        table->outdated.count -= expired;
        if (expired) table->cleaned_ms = now_ms;
        erase_lazily(table, &removed, NULL);
        table_schedule_cleanup(table);
    }
    table_report_removed(table, &removed);
}

// The parts stay in the table, and keep their bytes, unless the commit succeeds.
int table_remove_everything(struct table *table, struct catalog_batch *with, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    AUTO(part_list) parts = {0};
    {
        LOCK(&table->mutex);
        copy_list(&table->active.parts, &parts);
        copy_list(&table->staged, &parts);
        copy_outdated(table, &parts);
    }
    for (size_t i = 0; i < parts.count; i++) part_add_erasure(parts.items[i], table->uuid, &batch);
    repeats_erase(table->uuid, &batch);
    catalog_batch_take(&batch, with);
    TRY(catalog_commit_freeing(catalog_of(table), &batch, err));
    AUTO(part_list) removed = {0};
    {
        LOCK(&table->mutex);
        // A query that found a table just before it was dropped must not see it empty.
        if (table->closed)
            copy_list(&parts, &removed);
        else
            take_range(table, NULL, &removed);
        part_list_cleanup(&table->staged);
        repeat_filter_cleanup(&table->plain.tokens);
    }
    for (size_t i = 0; i < parts.count; i++) parts.items[i]->recorded = false;
    table_report_removed(table, &removed);
    return 0;
}
