// Group commit: whoever finds the file free writes everything that is queued, so a lone commit
// changes no thread. One background thread writes the lazy batches that no commit has carried.
#include "storage/catalog/catalog.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/mutex.h"
#include "base/pool.h"
#include "base/vector.h"
#include "storage/catalog/reserve.h"
#include "storage/catalog/sqlite.h"

enum { LAZY_DELAY_MS = 50, LAZY_RETRY_MS = 1000 };

struct waiter {
    bool done, frees_space;
    int code;
    struct error *err;
};

struct queued {
    struct buffer operations;
    struct waiter *waiter; // NULL for a lazy batch
};

struct queue {
    struct queued *items;
    size_t count, capacity;
};

struct catalog {
    struct sqlite_file *file; // these two are used only by the thread that set `busy`
    struct reserve reserve;
    pthread_t flusher;
    struct mutex mutex; // LOCK_MAILBOX; guards the rest
    struct condition file_free, flusher_wake;
    struct queue queue;
    bool busy, flusher_idle, closing;
    struct error sync_failure; // once its code is set, nothing more is written
};

void catalog_batch_cleanup(struct catalog_batch *batch) { buffer_cleanup(&batch->operations); }

static void add(struct catalog_batch *batch, enum catalog_operation operation, const char *key,
                struct slice value) {
    buffer_put(&batch->operations, (char)operation);
    buffer_put_string(&batch->operations, slice_of(key));
    buffer_put_string(&batch->operations, value);
}

void catalog_put(struct catalog_batch *batch, const char *key, struct slice value) {
    add(batch, CATALOG_PUT, key, value);
}

void catalog_delete(struct catalog_batch *batch, const char *key) {
    add(batch, CATALOG_DELETE, key, slice_of(""));
}

void catalog_delete_prefix(struct catalog_batch *batch, const char *prefix) {
    add(batch, CATALOG_DELETE_PREFIX, prefix, slice_of(""));
}

void catalog_batch_take(struct catalog_batch *batch, struct catalog_batch *other) {
    if (!other) return;
    buffer_append(&batch->operations, other->operations.data, other->operations.size);
    catalog_batch_cleanup(other);
}

static void enqueue(struct catalog *catalog, struct catalog_batch *batch, struct waiter *waiter) {
    struct queued entry = {.waiter = waiter};
    if (batch) SWAP(entry.operations, batch->operations);
    VECTOR_PUSH(&catalog->queue, entry);
}

static int write_group(struct catalog *catalog, const struct queue *group, struct error *err) {
    AUTO_VECTOR(struct slice) batches = {0};
    bool frees_space = false;
    for (const struct queued *entry = group->items; entry < group->items + group->count; entry++) {
        if (entry->operations.size) VECTOR_PUSH(&batches, buffer_slice(&entry->operations));
        frees_space |= entry->waiter && entry->waiter->frees_space;
    }
    if (!batches.count) return 0;
    int code = sqlite_file_write(catalog->file, batches.items, batches.count, err);
    if (!code && !frees_space) reserve_refill(&catalog->reserve);
    if (code != ERR_NOT_ENOUGH_SPACE || !frees_space) return code;
    while (code == ERR_NOT_ENOUGH_SPACE && reserve_release_some(&catalog->reserve))
        code = sqlite_file_write(catalog->file, batches.items, batches.count, err);
    return code;
}

// Answers the group's waiters. After a failure its lazy batches return to the head of the queue.
static void settle_group(struct catalog *catalog, struct queue *group, int code,
                         const struct error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < group->count; i++) {
        struct queued entry = group->items[i];
        if (entry.waiter) {
            entry.waiter->done = true;
            entry.waiter->code = code;
            if (code) *entry.waiter->err = *err;
        }
        if (code && code != ERR_CANNOT_FSYNC && !entry.waiter)
            group->items[kept++] = entry;
        else
            buffer_cleanup(&entry.operations);
    }
    group->count = kept;
    if (kept) {
        for (size_t i = 0; i < catalog->queue.count; i++)
            VECTOR_PUSH(group, catalog->queue.items[i]);
        SWAP(*group, catalog->queue);
        condition_signal(&catalog->flusher_wake);
    }
    VECTOR_FREE(group);
}

// Called with the mutex held, which it lets go while it writes.
static void write_queue(struct catalog *catalog) {
    struct queue group = {0};
    SWAP(group, catalog->queue);
    if (catalog->sync_failure.code) {
        settle_group(catalog, &group, ERR_CANNOT_FSYNC, &catalog->sync_failure);
        return;
    }
    struct error err;
    catalog->busy = true;
    mutex_unlock(&catalog->mutex);
    int code = write_group(catalog, &group, &err);
    mutex_lock(&catalog->mutex);
    catalog->busy = false;
    if (code == ERR_CANNOT_FSYNC) catalog->sync_failure = err;
    settle_group(catalog, &group, code, &err);
}

static int commit_locked(struct catalog *catalog, struct catalog_batch *batch, bool frees_space,
                         struct error *err) {
    struct waiter waiter = {.frees_space = frees_space, .err = err};
    enqueue(catalog, batch, &waiter);
    while (!waiter.done && catalog->busy) condition_wait(&catalog->file_free, &catalog->mutex);
    if (!waiter.done) {
        write_queue(catalog);
        condition_broadcast(&catalog->file_free);
    }
    return waiter.code;
}

int catalog_commit(struct catalog *catalog, struct catalog_batch *batch, struct error *err) {
    LOCK(&catalog->mutex);
    return commit_locked(catalog, batch, false, err);
}

int catalog_commit_freeing(struct catalog *catalog, struct catalog_batch *batch,
                           struct error *err) {
    LOCK(&catalog->mutex);
    return commit_locked(catalog, batch, true, err);
}

int catalog_check_synced(struct catalog *catalog, struct error *err) {
    LOCK(&catalog->mutex);
    *err = catalog->sync_failure;
    return err->code;
}

void catalog_commit_lazy(struct catalog *catalog, struct catalog_batch *batch) {
    if (!batch || !batch->operations.size) return;
    LOCK(&catalog->mutex);
    enqueue(catalog, batch, NULL);
    if (catalog->flusher_idle) condition_signal(&catalog->flusher_wake);
}

static void flush_lazily(void *argument) {
    struct catalog *catalog = argument;
    LOCK(&catalog->mutex);
    bool failing = false;
    do {
        catalog->flusher_idle = true;
        while (!catalog->queue.count && !catalog->closing)
            condition_wait(&catalog->flusher_wake, &catalog->mutex);
        catalog->flusher_idle = false;
        uint64_t deadline_ms = clock_ms() + (failing ? LAZY_RETRY_MS : LAZY_DELAY_MS);
        while (!catalog->closing &&
               condition_wait_until(&catalog->flusher_wake, &catalog->mutex, deadline_ms)) {
        }
        struct error err;
        bool failed = catalog->queue.count && commit_locked(catalog, NULL, false, &err);
        if (failed && !failing) log_error("%s", error_describe(&err).text);
        failing = failed;
    } while (!catalog->closing || (catalog->queue.count && !failing));
}

int catalog_open(const char *path, struct catalog **out, struct error *err) {
    AUTO(sqlite_file) *file = NULL;
    struct reserve reserve;
    TRY(sqlite_file_open(path, &file, err));
    AUTO_FREE char *reserve_path = mem_printf("%s-reserve", path);
    TRY(reserve_open(reserve_path, &reserve, err));
    struct catalog *catalog = NEW(catalog);
    catalog->file = MOVE(file);
    catalog->reserve = reserve;
    catalog->mutex = MUTEX_INIT(LOCK_MAILBOX);
    catalog->flusher = thread_start("catalog", flush_lazily, catalog);
    *out = catalog;
    return 0;
}

void catalog_close(struct catalog *catalog) {
    {
        LOCK(&catalog->mutex);
        catalog->closing = true;
        condition_signal(&catalog->flusher_wake);
    }
    pthread_join(catalog->flusher, NULL);
    for (size_t i = 0; i < catalog->queue.count; i++)
        buffer_cleanup(&catalog->queue.items[i].operations);
    VECTOR_FREE(&catalog->queue);
    sqlite_file_close(catalog->file);
    reserve_close(&catalog->reserve);
    mem_free(catalog);
}

// Takes the file for a read. A full disk must not stop reads, so a failed flush is passed over.
static struct catalog *begin_read(struct catalog *catalog) {
    LOCK(&catalog->mutex);
    struct error ignored;
    if (catalog->queue.count || catalog->busy) commit_locked(catalog, NULL, false, &ignored);
    while (catalog->busy) condition_wait(&catalog->file_free, &catalog->mutex);
    catalog->busy = true;
    return catalog;
}

static void end_read(struct catalog **catalog) {
    LOCK(&(*catalog)->mutex);
    (*catalog)->busy = false;
    condition_broadcast(&(*catalog)->file_free);
}

#define READING(catalog)                                                                           \
    __attribute__((cleanup(end_read), unused)) struct catalog *reading = begin_read(catalog)

int catalog_get(struct catalog *catalog, const char *key, struct buffer *value, bool *found,
                struct error *err) {
    READING(catalog);
    return sqlite_file_get(catalog->file, key, value, found, err);
}

static int scan(struct catalog *catalog, const char *prefix, bool with_values,
                catalog_visit_fn *visit, void *context, struct error *err) {
    AUTO(buffer) from = {0};
    buffer_puts(&from, prefix);
    for (;;) {
        AUTO(buffer) page = {0};
        {
            READING(catalog);
            TRY(sqlite_file_page(catalog->file, prefix, buffer_slice(&from), with_values, &page,
                                 err));
        }
        if (!page.size) return 0;
        const char *key = "";
        for (struct cursor in = cursor_of(buffer_slice(&page)); cursor_left(&in);) {
            key = cursor_string(&in).data;
            TRY(visit(context, key, cursor_string(&in), err));
        }
        from.size = 0;
        buffer_printf(&from, "%s\x01", key); // the least key after it
    }
}

int catalog_scan(struct catalog *catalog, const char *prefix, catalog_visit_fn *visit,
                 void *context, struct error *err) {
    return scan(catalog, prefix, true, visit, context, err);
}

int catalog_scan_keys(struct catalog *catalog, const char *prefix, catalog_visit_fn *visit,
                      void *context, struct error *err) {
    return scan(catalog, prefix, false, visit, context, err);
}
