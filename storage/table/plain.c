// A plain table's commits: it numbers its own blocks, and one durable batch makes them active. In
// the catalog, once parts have left the table:
//     plain/UUID/next   uint8 version; uint64 a block number above all that it has given
#include "storage/table/plain.h"

#include "base/clock.h"
#include "storage/table/internal.h"

enum { BATCH_TOKEN_WINDOW = 10000, RECORD_VERSION = 1 };

static char *next_block_key(struct uuid table) {
    return mem_printf("plain/%s/next", uuid_format(table).text);
}

void plain_record_next_block(struct table *table, struct catalog_batch *batch) {
    AUTO_FREE char *key = next_block_key(table->uuid);
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    buffer_put_u64(&record, plain_moment(table).position);
    catalog_put(batch, key, buffer_slice(&record));
}

void plain_erase_records(struct uuid table, struct catalog_batch *batch) {
    AUTO_FREE char *prefix = mem_printf("plain/%s/", uuid_format(table).text);
    catalog_delete_prefix(batch, prefix);
}

static int load_next_block(struct table *table, struct error *err) {
    AUTO_FREE char *key = next_block_key(table->uuid);
    AUTO(buffer) record = {0};
    bool found = false;
    TRY(catalog_get(storage_catalog(table->storage), key, &record, &found, err));
    struct cursor in = cursor_of(buffer_slice(&record));
    if (found && cursor_u8(&in) != RECORD_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    table->plain.next_block = found ? cursor_u64(&in) : 1;
    return 0;
}

struct table_moment plain_moment(struct table *table) {
    LOCK(&table->mutex);
    const struct plain_state *plain = &table->plain;
    return (struct table_moment){table->schema->version, plain->committing.count
                                                             ? plain->committing.items[0].min_block
                                                             : plain->next_block};
}

int plain_open(struct table *table, struct error *err) {
    struct plain_state *plain = &table->plain;
    TRY(repeats_load(&plain->tokens, storage_catalog(table->storage), table->uuid, err));
    TRY(load_next_block(table, err));
    TRY(plain_load_mutations(table, err));
    LOCK(&table->mutex);
    EACH (part, &table->active.parts)
        plain->next_block =
            MAX(plain->next_block, MAX((*part)->name.max_block, (*part)->name.mutation) + 1);
    EACH (mutation, &plain->mutations)
        plain->next_block = MAX(plain->next_block, mutation->number + 1);
    plain_wake(table);
    return 0;
}

struct commit {
    const struct commit_request *request;
    struct part_list parts; // those that the table does not have yet
    struct part_name *names;
    struct catalog_batch batch;
    size_t window; // how many tokens to keep; 0 if this block's is not one of them
    bool is_overtaken;
};

static void commit_cleanup(struct commit *commit) {
    part_list_cleanup(&commit->parts);
    mem_free(commit->names);
    catalog_batch_cleanup(&commit->batch);
}

static size_t token_window(const struct table *table, const struct insert_options *options) {
    size_t window = table->settings.non_replicated_deduplication_window;
    if (options->always_remember) return MAX(window, (size_t)BATCH_TOKEN_WINDOW);
    return options->deduplicate ? window : 0;
}

// Numbers the parts. False if the block is a repeat, or is overtaken.
static bool begin_commit(struct table *table, struct commit *commit) {
    struct plain_state *plain = &table->plain;
    const struct commit_request *request = commit->request;
    LOCK(&table->mutex);
    commit->window = token_window(table, request->options);
    // A repeat is acknowledged only once the original is durable.
    while (plain->paused ||
           (commit->window && repeats_state(&plain->tokens, request->token) == TOKEN_COMMITTING))
        condition_wait(&table->changed, &table->mutex);
    if ((commit->is_overtaken = request->version < plain->narrowed)) return false;
    bool is_repeat =
        commit->window && repeats_state(&plain->tokens, request->token) == TOKEN_STORED;
    EACH (part, request->parts) {
        const char *partition = (*part)->partition;
        if (is_repeat && !repeats_was_dropped(&plain->tokens, request->token, partition)) continue;
        commit->names[commit->parts.count] = part_name_of_block(partition, plain->next_block++);
        VECTOR_PUSH(&plain->committing, commit->names[commit->parts.count]);
        part_list_add(&commit->parts, *part);
    }
    if (commit->window && commit->parts.count)
        repeats_add(&plain->tokens, table->uuid, request->token, commit->names, commit->parts.count,
                    commit->window, &commit->batch);
    return commit->parts.count;
}

static void end_commit(struct table *table, const struct commit *commit, bool stored) {
    struct plain_state *plain = &table->plain;
    const struct part_list *parts = &commit->parts;
    LOCK(&table->mutex);
    size_t first = 0;
    while (plain->committing.items[first].min_block != commit->names[0].min_block) first++;
    for (size_t i = 0; i < parts->count; i++) {
        VECTOR_REMOVE(&plain->committing, first);
        if (!stored) continue;
        parts->items[i]->name = commit->names[i];
        parts->items[i]->named = true;
        table_install(table, parts->items[i]);
    }
    if (commit->window) repeats_settle(&plain->tokens, commit->request->token, stored);
    condition_broadcast(&table->changed);
    plain_wake(table);
}

int plain_commit(struct table *table, const struct commit_request *request, struct error *err) {
    AUTO(commit) commit = {.request = request};
    commit.names = mem_alloc(request->parts->count * sizeof *commit.names);
    TRY(catalog_check_synced(storage_catalog(table->storage), err));
    if (!begin_commit(table, &commit)) return commit.is_overtaken ? insert_fail_overtaken(err) : 0;
    int code = table_commit_parts(table, &commit.parts, commit.names, &commit.batch, err);
    end_commit(table, &commit, !code);
    if (code == ERR_CANNOT_FSYNC) code = err->code = ERR_UNKNOWN_STATUS_OF_INSERT;
    return code;
}

static bool merges_within(const struct table *table, const struct part_name *range) {
    return range && (range->partition[0] ? plain_is_reserved(table, range)
                                         : table->plain.reserved.count > 0);
}

int plain_pause(struct table *table, const struct part_name *range, struct error *err) {
    struct plain_state *plain = &table->plain;
    TRY(table_enter(table, err));
    LOCK(&table->mutex);
    while (plain->paused) condition_wait(&table->changed, &table->mutex);
    plain->paused = true;
    while (plain->committing.count || merges_within(table, range)) {
        if (range) table_cancel_merges(table, range);
        condition_wait_until(&table->changed, &table->mutex, clock_ms() + CANCEL_AGAIN_MS);
    }
    return 0;
}

void plain_resume(struct table *table) {
    {
        LOCK(&table->mutex);
        table->plain.paused = false;
        condition_broadcast(&table->changed);
        plain_wake(table);
    }
    table_leave(table);
}

int table_truncate(struct table *table, struct catalog_batch *with, struct error *err) {
    AUTO(catalog_batch) batch = {0};
    struct part_name all = part_name_of_partition("");
    TRY(plain_pause(table, &all, err));
    plain_record_next_block(table, &batch);
    catalog_batch_take(&batch, with);
    int code = table_remove_everything(table, &batch, err);
    plain_resume(table);
    return code;
}
