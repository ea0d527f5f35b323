// Parts leave and enter a plain table: it is paused, one durable batch changes the catalog, and
// then queries see the change, all at once.
#include "storage/part/detached.h"
#include "storage/table/import.h"
#include "storage/table/internal.h"
#include "storage/table/plain.h"

struct swap {
    struct table *table;
    struct part_exchange exchange;
    struct part_list leaving; // with the outdated parts that they cover
    VECTOR(struct part_name) names;
};

static void swap_cleanup(struct swap *swap) {
    part_list_cleanup(&swap->leaving);
    VECTOR_FREE(&swap->names);
}

static int take_stock(struct swap *swap, struct catalog_batch *batch, struct error *err) {
    struct table *table = swap->table;
    const struct part_exchange *exchange = &swap->exchange;
    LOCK(&table->mutex);
    if (exchange->coming && exchange->version < table->plain.narrowed)
        return insert_fail_overtaken(err);
    if (exchange->is_one_part) {
        const struct part *part = part_set_covering(&table->active, exchange->leaving);
        if (!part || part_name_compare(&part->name, exchange->leaving))
            return FAIL_HINT(
                err, ERR_NO_SUCH_DATA_PART, "It may have been merged: see system.parts.",
                "The table has no active part %s", part_name_format(exchange->leaving).text);
    }
    if (exchange->leaving) {
        table_parts_within(table, exchange->leaving, &swap->leaving);
        repeats_record_drop(&table->plain.tokens, table->uuid, exchange->leaving, batch);
    }
    for (size_t i = 0; exchange->coming && i < exchange->coming->count; i++)
        VECTOR_PUSH(&swap->names, part_name_of_block(exchange->coming->items[i]->partition,
                                                     table->plain.next_block++));
    return 0;
}

static int prepare(struct swap *swap, struct catalog_batch *batch, struct error *err) {
    struct table *table = swap->table;
    TRY(take_stock(swap, batch, err));
    EACH (part, &swap->leaving) {
        AUTO(part) *active = table_covering_part(table, &(*part)->name);
        if (swap->exchange.detaches && active == *part)
            TRY(detached_keep(*part, table->uuid, "", err));
        part_add_erasure(*part, table->uuid, batch);
    }
    for (size_t i = 0; i < swap->names.count; i++)
        part_record(swap->exchange.coming->items[i], table->uuid, &swap->names.items[i], batch);
    plain_record_next_block(table, batch);
    return 0;
}

static void publish(struct swap *swap) {
    struct table *table = swap->table;
    AUTO(part_list) removed = {0}, unstaged = {0};
    {
        LOCK(&table->mutex);
        EACH (part, &swap->leaving) (*part)->recorded = false;
        if (swap->leaving.count) table_remove_range(table, swap->exchange.leaving, &removed);
        if (swap->exchange.leaving) repeats_drop(&table->plain.tokens, swap->exchange.leaving);
        for (size_t i = 0; i < swap->names.count; i++) {
            struct part *part = swap->exchange.coming->items[i];
            table_take_staged(table, part, &unstaged);
            part->name = swap->names.items[i];
            part->named = true;
            table_install(table, part);
        }
    }
    table_report_removed(table, &removed);
    for (size_t i = 0; i < swap->names.count; i++)
        table_report(table, &(struct part_event){PART_EVENT_NEW, &swap->names.items[i],
                                                 .part = swap->exchange.coming->items[i]});
}

// The first of the swaps is the one that has coming parts, if any has.
static int commit(struct swap *swaps, size_t count, struct catalog_batch *with, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    int code = 0;
    for (size_t i = 0; i < count && !code; i++) code = prepare(&swaps[i], &batch, err);
    if (!code) catalog_batch_take(&batch, with);
    if (!code) code = catalog_commit_freeing(storage_catalog(swaps->table->storage), &batch, err);
    for (size_t i = 0; code && i < swaps->names.count; i++)
        part_record_failed(swaps->exchange.coming->items[i], code);
    for (size_t i = 0; i < count; i++) {
        if (!code) publish(&swaps[i]);
        swap_cleanup(&swaps[i]);
    }
    return code;
}

int plain_exchange(struct table *table, const struct part_exchange *exchange,
                   struct catalog_batch *with, struct error *err) {
    TRY(plain_pause(table, exchange->leaving, err));
    int code = commit(&(struct swap){table, *exchange}, 1, with, err);
    plain_resume(table);
    return code;
}

static int move_paused(struct table *from, struct table *to, const struct part_name *range,
                       struct catalog_batch *with, struct error *err) {
    AUTO(part_list) copies = {0};
    TRY(import_range(from, range, to->schema, &copies, err));
    TRY(plain_pause(to, NULL, err));
    struct swap swaps[] = {{to, {.coming = &copies, .version = to->schema->version}},
                           {from, {.leaving = range}}};
    int code = commit(swaps, COUNT_OF(swaps), with, err);
    plain_resume(to);
    return code;
}

int plain_move_partition(struct table *from, struct table *to, const char *partition,
                         struct catalog_batch *with, struct error *err) {
    struct part_name range = part_name_of_partition(partition);
    TRY(plain_pause(from, &range, err));
    int code = move_paused(from, to, &range, with, err);
    plain_resume(from);
    return code;
}
