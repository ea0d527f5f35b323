// A plain table's commits: it numbers its own blocks, and one durable batch makes them active.
#include "storage/table/plain.h"

#include "storage/table/internal.h"

enum { BATCH_TOKEN_WINDOW = 10000 };

int plain_open(struct table *table, struct error *err) {
    struct plain_state *plain = &table->plain;
    TRY(repeats_load(&plain->tokens, storage_catalog(table->storage), table->uuid, err));
    LOCK(&table->mutex);
    plain->next_block = 1;
    for (size_t i = 0; i < table->active.parts.count; i++)
        plain->next_block =
            MAX(plain->next_block, table->active.parts.items[i]->name.max_block + 1);
    plain_wake(table);
    return 0;
}

struct commit {
    const struct commit_request *request;
    struct part_name *names;
    struct catalog_batch batch;
    size_t window; // how many tokens to keep; 0 if this block's is not one of them
};

static void commit_cleanup(struct commit *commit) {
    mem_free(commit->names);
    catalog_batch_cleanup(&commit->batch);
}

static size_t token_window(const struct table *table, const struct insert_options *options) {
    size_t window = table->settings.non_replicated_deduplication_window;
    if (options->always_remember) return MAX(window, (size_t)BATCH_TOKEN_WINDOW);
    return options->deduplicate ? window : 0;
}

// Numbers the parts. False if the block is a repeat.
static bool begin_commit(struct table *table, struct commit *commit) {
    struct plain_state *plain = &table->plain;
    const struct commit_request *request = commit->request;
    LOCK(&table->mutex);
    commit->window = token_window(table, request->options);
    // A repeat is acknowledged only once the original is durable.
    while (plain->truncating ||
           (commit->window && repeats_state(&plain->tokens, request->token) == TOKEN_COMMITTING))
        condition_wait(&table->changed, &table->mutex);
    if (commit->window) {
        if (repeats_state(&plain->tokens, request->token) == TOKEN_STORED) return false;
        repeats_add(&plain->tokens, table->uuid, request->token, commit->window, &commit->batch);
    }
    for (size_t i = 0; i < request->parts->count; i++) {
        commit->names[i] =
            part_name_of_block(request->parts->items[i]->partition, plain->next_block++);
        VECTOR_PUSH(&plain->committing, commit->names[i]);
    }
    return true;
}

static void end_commit(struct table *table, const struct commit *commit, bool stored) {
    struct plain_state *plain = &table->plain;
    const struct part_list *parts = commit->request->parts;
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
    if (!begin_commit(table, &commit)) return 0;
    int code = table_commit_parts(table, request->parts, commit.names, &commit.batch, err);
    end_commit(table, &commit, !code);
    if (code == ERR_CANNOT_FSYNC) code = err->code = ERR_UNKNOWN_STATUS_OF_INSERT;
    return code;
}

static void pause_changes(struct table *table) {
    struct plain_state *plain = &table->plain;
    LOCK(&table->mutex);
    while (plain->truncating) condition_wait(&table->changed, &table->mutex);
    plain->truncating = true;
    table_cancel_merges(table);
    while (plain->committing.count || plain->reserved.count)
        condition_wait(&table->changed, &table->mutex);
}

static void resume_changes(struct table *table) {
    LOCK(&table->mutex);
    table->plain.truncating = false;
    condition_broadcast(&table->changed);
    plain_wake(table);
}

int table_truncate(struct table *table, struct catalog_batch *with, struct error *err) {
    TRY(table_enter(table, err));
    pause_changes(table);
    int code = table_remove_everything(table, with, err);
    resume_changes(table);
    table_leave(table);
    return code;
}
