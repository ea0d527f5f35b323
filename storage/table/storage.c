#include "storage/table/storage.h"

#include "base/clock.h"
#include "base/file.h"
#include "storage/table/internal.h"

enum { MOVE_THREADS = 2 };

struct alarm {
    struct table *table;
    uint64_t due_ms;
};

struct storage {
    char *folder;
    struct disk_layout layout;
    struct arena arena;
    struct catalog *catalog;
    struct part_store *parts;
    struct pool *merge_pool, *move_pool;
    size_t merge_threads;
    part_observer_fn *_Atomic observer; // the system logs' tables may be merging before it is set
    void *observer_context;
    pthread_t timer;

    struct mutex mutex; // LOCK_MAILBOX; guards the rest
    struct condition changed;
    VECTOR(struct alarm) alarms;
    struct table *ringing;
    bool closing;
};

static size_t earliest_alarm(const struct storage *storage) {
    size_t earliest = 0;
    for (size_t i = 1; i < storage->alarms.count; i++)
        if (storage->alarms.items[i].due_ms < storage->alarms.items[earliest].due_ms) earliest = i;
    return earliest;
}

static void ring(struct storage *storage, size_t position) {
    struct table *table = storage->ringing = storage->alarms.items[position].table;
    VECTOR_REMOVE(&storage->alarms, position);
    mutex_unlock(&storage->mutex);
    table_on_alarm(table);
    mutex_lock(&storage->mutex);
    storage->ringing = NULL;
    condition_broadcast(&storage->changed);
}

static void run_timer(void *argument) {
    struct storage *storage = argument;
    LOCK(&storage->mutex);
    while (!storage->closing) {
        size_t next = earliest_alarm(storage);
        if (!storage->alarms.count)
            condition_wait(&storage->changed, &storage->mutex);
        else if (storage->alarms.items[next].due_ms <= clock_ms())
            ring(storage, next);
        else
            condition_wait_until(&storage->changed, &storage->mutex,
                                 storage->alarms.items[next].due_ms);
    }
}

static void remove_alarm(struct storage *storage, const struct table *table) {
    for (size_t i = 0; i < storage->alarms.count; i++)
        if (storage->alarms.items[i].table == table) VECTOR_REMOVE(&storage->alarms, i);
}

void storage_set_alarm(struct storage *storage, struct table *table, uint64_t due_ms) {
    LOCK(&storage->mutex);
    remove_alarm(storage, table);
    VECTOR_PUSH(&storage->alarms, (struct alarm){table, due_ms});
    condition_broadcast(&storage->changed);
}

void storage_cancel_alarm(struct storage *storage, struct table *table) {
    LOCK(&storage->mutex);
    while (storage->ringing == table) condition_wait(&storage->changed, &storage->mutex);
    remove_alarm(storage, table);
}

int storage_open(const struct storage_options *options, struct storage **out, struct error *err) {
    AUTO_FREE char *folder = mem_strdup(options->folder);
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/';) folder[--size] = '\0';
    AUTO_FREE char *path = mem_printf("%s/catalog.sqlite", folder);
    AUTO(catalog) *catalog = NULL;
    struct part_store *parts = NULL;
    TRY(folder_create(folder, err));
    TRY(catalog_open(path, &catalog, err));
    AUTO(arena) arena = {0};
    struct disk_layout layout = options->layout ? *options->layout : (struct disk_layout){0};
    if (!options->layout) ARENA_PUSH(&arena, &layout.disks, {"default", folder});
    layout_add_default(&layout, &arena);
    TRY(part_store_open_disks(layout.disks.items, layout.disks.count, catalog, &parts, err));
    struct storage *storage = *out = NEW(storage);
    storage->layout = layout;
    SWAP(storage->arena, arena);
    storage->folder = MOVE(folder);
    storage->catalog = MOVE(catalog);
    storage->parts = parts;
    // Even a small machine gets a few, so that long merges do not hold up the short ones.
    storage->merge_threads =
        options->merge_threads ? options->merge_threads : MIN(MAX(cpu_count(), 4UL), 16UL);
    storage->merge_pool = pool_create("merge", storage->merge_threads);
    storage->move_pool = pool_create("move", MOVE_THREADS);
    storage->mutex = MUTEX_INIT(LOCK_MAILBOX);
    storage->timer = thread_start("table-timer", run_timer, storage);
    return 0;
}

void storage_close(struct storage *storage) {
    {
        LOCK(&storage->mutex);
        storage->closing = true;
        condition_broadcast(&storage->changed);
    }
    pthread_join(storage->timer, NULL);
    pool_destroy(storage->merge_pool);
    pool_destroy(storage->move_pool);
    part_store_close(storage->parts);
    catalog_close(storage->catalog);
    VECTOR_FREE(&storage->alarms);
    mem_free(storage->folder);
    arena_cleanup(&storage->arena);
    mem_free(storage);
}

void storage_observe(struct storage *storage, part_observer_fn *observer, void *context) {
    storage->observer_context = context;
    storage->observer = observer;
}

void storage_report(struct storage *storage, struct table *table, const struct part_event *event) {
    if (storage->observer) storage->observer(storage->observer_context, table, event);
}

const struct disk_layout *storage_layout(const struct storage *storage) { return &storage->layout; }

struct pool *storage_move_pool(const struct storage *storage) {
    return storage->move_pool;
}

struct catalog *storage_catalog(const struct storage *storage) {
    return storage->catalog;
}
struct part_store *storage_parts(const struct storage *storage) {
    return storage->parts;
}
struct pool *storage_merge_pool(const struct storage *storage) {
    return storage->merge_pool;
}
size_t storage_merge_threads(const struct storage *storage) { return storage->merge_threads; }
