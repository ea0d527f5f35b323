#include "server/postgres/batch.h"

#include <stdlib.h>

#include "server/postgres/views.h"
#include "storage/table/storage.h"

enum { MAX_BLOCK_ROWS = 1 << 18, MAX_BLOCK_BYTES = 32 << 20 };

struct change_batch batch_of(struct mirror *mirror) {
    return (struct change_batch){mirror, .version = mirror->state.version,
                                 .commit = mirror->state.last_change};
}

static void forget_rows(struct change_batch *batch) {
    block_destroy(MOVE(batch->rows));
    batch->gaps.count = batch->bytes = batch->earlier_rows = 0;
}

static void forget_all(struct change_batch *batch) {
    forget_rows(batch);
    mirror_discard(batch->mirror, &batch->parts);
    batch->truncates = batch->is_sealed = false;
    batch->changes = 0;
}

void change_batch_cleanup(struct change_batch *batch) {
    forget_all(batch);
    VECTOR_FREE(&batch->routes);
    VECTOR_FREE(&batch->gaps);
}

void batch_enter(struct change_batch *batch, struct commit_mark commit) {
    if (batch->commit.lsn != commit.lsn) batch->earlier_rows = batch->rows ? batch->rows->rows : 0;
    batch->commit = commit;
}

static int compare_partitions(const void *a, const void *b) {
    return strcmp((*(struct part *const *)a)->partition, (*(struct part *const *)b)->partition);
}

void batch_list_parts(const struct change_batch *batch, struct part_list *out) {
    if (!batch->truncates) table_active_parts(batch->mirror->base.parts, out);
    EACH (part, &batch->parts) part_list_add(out, *part);
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_partitions);
}

// Invariant 3.
static int record_intent(struct change_batch *batch, struct error *err) {
    struct mirror_state next = batch->mirror->state;
    if (next.intent >= batch->commit.lsn) return 0;
    next.intent = batch->commit.lsn;
    return mirror_store(batch->mirror, next, NULL, err);
}

// Changes that are older than a column leave it empty.
static int complete_columns(const struct schema *schema, struct block *block, struct error *err) {
    for (size_t i = 0; i < block->count; i++) {
        if (block->columns[i]->rows) continue;
        const struct schema_column *column = schema->stored_columns[i];
        column_unref(MOVE(block->columns[i]));
        if (column->filler)
            TRY(expr_evaluate(column->filler, block, &block->columns[i], err));
        else
            block->columns[i] = column_defaults(column->type, block->rows);
    }
    return 0;
}

static int seal(struct change_batch *batch, bool commits_now, struct error *err) {
    struct mirror *mirror = batch->mirror;
    if (!batch->rows) return 0;
    batch->is_sealed = true;
    TRY(complete_columns(batch->schema, batch->rows, err));
    if (batch->gaps.count) TRY(batch_fill_gaps(batch, err));
    if (views_exist(mirror)) {
        TRY(record_intent(batch, err));
        TRY(views_push(mirror, batch->schema, batch->rows, err));
    }
    TRY(mirror_write(mirror, batch->schema, batch->rows, !commits_now, &batch->parts, err));
    forget_rows(batch);
    return 0;
}

int batch_bind(struct change_batch *batch, const struct wire_table *table, struct error *err) {
    batch->is_bound = true;
    if (batch->rows && batch->routes.count == table->columns.count) return 0;
    TRY(seal(batch, false, err));
    const struct schema *schema = batch->schema = table_schema(batch->mirror->base.parts);
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    batch->routes.count = 0;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct known_column *known = &batch->mirror->state.columns.items[i];
        ptrdiff_t position = header_find(&schema->stored, known->id.name);
        struct route route = {position};
        if (position >= 0) {
            route.in_key = in_key[position];
            route.decoder =
                pg_decoder_of(known->element, known->is_array, &schema->stored.items[position]);
        }
        VECTOR_PUSH(&batch->routes, route);
    }
    return 0;
}

// A version is the LSN of its commit, or else the next number.
static uint64_t next_version(struct change_batch *batch) {
    return batch->version = MAX(batch->version + 1, batch->commit.lsn);
}

static void end_row(struct change_batch *batch, int sign) {
    const struct folding *folding = &batch->schema->folding;
    column_push_int(batch->rows->columns[folding->sign], sign);
    column_push_uint(batch->rows->columns[folding->version], next_version(batch));
    batch->rows->rows++;
}

static int add_cell(struct change_batch *batch, const struct route *route, struct slice text,
                    struct error *err) {
    batch->bytes += text.size;
    return pg_decode(&route->decoder, text, batch->rows->columns[route->position], err);
}

static int add_tombstone(struct change_batch *batch, const struct tuple *old, struct error *err) {
    for (size_t i = 0; i < old->count; i++) {
        const struct route *route = &batch->routes.items[i];
        if (route->position < 0) continue;
        if (old->items[i].text.data)
            TRY(add_cell(batch, route, old->items[i].text, err));
        else
            column_push_default(batch->rows->columns[route->position]);
    }
    return end_row(batch, -1), 0;
}

static int add_row(struct change_batch *batch, const struct row_change *change, uint32_t keyed_by,
                   struct error *err) {
    for (size_t i = 0; i < change->new.count; i++) {
        const struct route *route = &batch->routes.items[i];
        const struct cell *cell = &change->new.items[i];
        if (route->position < 0) continue;
        if (cell->is_unchanged && change->old.count && change->old.items[i].text.data)
            cell = &change->old.items[i];
        if (!cell->is_unchanged) {
            TRY(add_cell(batch, route, cell->text, err));
            continue;
        }
        if (route->in_key)
            return FAIL(err, ERR_INCOMPATIBLE_COLUMNS,
                        "PostgreSQL has not sent the TOASTed value of the key column %s",
                        route->decoder.name);
        VECTOR_PUSH(&batch->gaps, {batch->rows->rows, route->position, keyed_by});
        column_push_default(batch->rows->columns[route->position]);
    }
    return end_row(batch, 1), 0;
}

static bool changes_keys(const struct change_batch *batch, const struct row_change *change) {
    for (size_t i = 0; i < change->old.count; i++) {
        const struct cell *old = &change->old.items[i], *new = &change->new.items[i];
        if (!batch->routes.items[i].in_key || new->is_unchanged) continue;
        bool has_null = !old->text.data || !new->text.data;
        if (has_null ? old->text.data != new->text.data : !slice_equal(old->text, new->text))
            return true;
    }
    return false;
}

int batch_add(struct change_batch *batch, const struct row_change *change, struct error *err) {
    size_t count = batch->routes.count;
    if ((change->old.count && change->old.count != count) ||
        (change->new.count ? change->new.count : change->old.count) != count)
        return FAIL(err, ERR_INCORRECT_DATA, "PostgreSQL has sent a row with unannounced columns");
    if (!batch->rows) batch->rows = block_empty(&batch->schema->stored);
    size_t first = batch->rows->rows;
    if (!change->new.count || changes_keys(batch, change))
        TRY(add_tombstone(batch, &change->old, err));
    if (change->new.count) TRY(add_row(batch, change, first, err));
    batch->changes++;
    batch->bytes += count * sizeof(uint64_t);
    bool is_full = batch->rows->rows >= MAX_BLOCK_ROWS || batch->bytes >= MAX_BLOCK_BYTES;
    return is_full ? seal(batch, false, err) : 0;
}

int batch_truncate(struct change_batch *batch, struct error *err) {
    TRY(seal(batch, false, err));
    uint64_t version = next_version(batch);
    batch->is_sealed = true;
    if (views_exist(batch->mirror)) {
        AUTO(part_list) parts = {0};
        batch_list_parts(batch, &parts);
        TRY(record_intent(batch, err));
        TRY(views_push_all(batch->mirror, &parts, -1, version, err));
    }
    mirror_discard(batch->mirror, &batch->parts);
    batch->truncates = true;
    batch->changes++;
    return 0;
}

void batch_roll_back(struct change_batch *batch) {
    if (batch->is_sealed || !batch->earlier_rows) return forget_all(batch);
    struct block *block = batch->rows;
    block->rows = batch->earlier_rows;
    for (size_t i = 0; i < block->count; i++)
        if (block->columns[i]->rows) column_truncate(block->columns[i], block->rows);
    while (batch->gaps.count && batch->gaps.items[batch->gaps.count - 1].row >= block->rows)
        batch->gaps.count--;
}

static void advance_lazily(struct mirror *mirror, struct mirror_state next) {
    AUTO(catalog_batch) record = {0};
    mirror_state_put(&next, table_uuid(mirror->base.parts), &record);
    catalog_commit_lazy(storage_catalog(mirror->server->storage), &record);
    mirror_adopt(mirror, next);
}

int batch_commit(struct change_batch *batch, uint64_t position, struct error *err) {
    struct mirror *mirror = batch->mirror;
    TRY(seal(batch, true, err));
    struct mirror_state next = mirror->state;
    next.position = position;
    next.last_change = batch->commit;
    next.version = batch->version;
    next.intent = 0;
    if (batch_is_empty(batch)) return advance_lazily(mirror, next), 0;
    struct part_name all = part_name_of_partition("");
    struct part_exchange exchange = {batch->truncates ? &all : NULL, .coming = &batch->parts,
                                     .version = table_schema(mirror->base.parts)->version};
    TRY(mirror_store(mirror, next, &exchange, err)); // invariant 1
    uint64_t changes = batch->changes;
    forget_all(batch);
    LOCK(&mirror->mutex);
    mirror->status.changes += changes;
    return 0;
}
