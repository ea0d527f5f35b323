#include "server/refresh/tasks.h"

#include "base/pool.h"
#include "base/random.h"
#include "server/context/databases.h"
#include "server/context/server.h"

enum { MIN_THREADS = 4 };

struct refreshes refreshes = {{PTHREAD_MUTEX_INITIALIZER, LOCK_TABLE}};

static struct {
    bool is_running, has_thread; // tables are loaded before it runs
    pthread_t thread;
    struct pool *pool;
} scheduler;

struct refresh_task *refresh_find(struct table_name name) {
    EACH (task, &refreshes.tasks)
        if (text_equal((*task)->name.table, name.table) &&
            text_equal((*task)->name.database, name.database))
            return *task;
    return NULL;
}

static uint64_t slot_of(const struct refresh_task *task) {
    return schedule_next_slot(&task->schedule, task->record.done_ms);
}

uint64_t refresh_due_ms(const struct refresh_task *task) {
    return task->retry ? task->retry_ms
                       : schedule_scatter(&task->schedule, slot_of(task), task->seed);
}

// A view waits until those that it depends on have dealt with every slot up to its own.
static const char *obstacle_of(const struct refresh_task *task) {
    EACH (name, &task->dependencies) {
        const struct refresh_task *other =
            refresh_find((struct table_name){name->database, name->table});
        if (!other) return "MissingDependencies";
        if (slot_of(other) <= slot_of(task)) return "WaitingForDependencies";
    }
    return NULL;
}

const char *refresh_status(const struct refresh_task *task) {
    if (task->is_running) return "Running";
    if (task->is_stopped) return "Disabled";
    const char *obstacle = refresh_due_ms(task) <= wall_clock_ms() ? obstacle_of(task) : NULL;
    return obstacle ? obstacle : "Scheduled";
}

static bool is_ready_at(const struct refresh_task *task, uint64_t now_ms) {
    if (task->is_running || task->is_stopped) return false;
    return task->is_requested || (refresh_due_ms(task) <= now_ms && !obstacle_of(task));
}

bool refresh_is_ready(const struct refresh_task *task) {
    return is_ready_at(task, wall_clock_ms());
}

void refresh_cancel(struct refresh_task *task) {
    task->is_cancelled = task->is_running;
    if (task->query) task->query->cancelled = true;
}

void refresh_task_destroy(struct refresh_task *task) {
    VECTOR_FREE(&task->dependencies);
    mem_free(task);
}

// Returns the time until the next is due.
static uint64_t start_those_due(void) {
    uint64_t now_ms = wall_clock_ms(), wait_ms = UINT64_MAX;
    EACH (each, &refreshes.tasks) {
        struct refresh_task *task = *each;
        if (is_ready_at(task, now_ms)) {
            task->is_running = true;
            pool_submit(scheduler.pool, refresh_run, task);
        } else if (!task->is_running && !task->is_stopped && refresh_due_ms(task) > now_ms) {
            wait_ms = MIN(wait_ms, refresh_due_ms(task) - now_ms);
        }
    }
    return wait_ms;
}

static void run_scheduler(UNUSED void *argument) {
    LOCK(&refreshes.mutex);
    while (scheduler.is_running) {
        uint64_t wait_ms = start_those_due();
        if (wait_ms == UINT64_MAX)
            condition_wait(&refreshes.changed, &refreshes.mutex);
        else
            condition_wait_until(&refreshes.changed, &refreshes.mutex, clock_ms() + wait_ms);
    }
}

static void wake_scheduler(void) {
    condition_broadcast(&refreshes.changed);
    if (!scheduler.is_running || scheduler.has_thread || !refreshes.tasks.count) return;
    scheduler.thread = thread_start("schedule", run_scheduler, NULL);
    scheduler.has_thread = true;
}

static struct refresh_task *task_of(struct uuid view) {
    EACH (task, &refreshes.tasks)
        if (uuid_equal((*task)->uuid, view) || uuid_equal((*task)->successor, view)) return *task;
    return NULL;
}

static struct refresh_task *add_task(struct uuid view, bool starts_empty) {
    struct refresh_task *task = NEW(refresh_task);
    task->seed = random_u64();
    VECTOR_PUSH(&refreshes.tasks, task);
    if (!starts_empty) return task;
    AUTO(catalog_batch) batch = {0};
    task->record.done_ms = wall_clock_ms();
    refresh_record_put(view, &task->record, &batch);
    catalog_commit_lazy(storage_catalog(refreshes.server->storage), &batch);
    return task;
}

static void define(struct uuid view, const struct create_table *create) {
    const struct refresh_clause *clause = create->materialized->refresh;
    struct refresh_task *task = task_of(view);
    if (!task) task = add_task(view, create->materialized->empty);
    task->uuid = view;
    task->name = table_label_of(create->name.database, create->name.table);
    // CREATE and ALTER have checked the settings, but perhaps those of a newer release.
    if (schedule_of(clause, &task->schedule, &task->failure)) task->is_stopped = true;
    task->dependencies.count = 0;
    EACH (name, &clause->depends_on)
        VECTOR_PUSH(&task->dependencies, table_label_of(name->database, name->table));
}

// A running refresh frees its task when it ends.
static void withdraw(struct uuid view) {
    for (size_t i = refreshes.tasks.count; i-- > 0;) {
        struct refresh_task *task = refreshes.tasks.items[i];
        if (!uuid_equal(task->uuid, view)) continue;
        VECTOR_REMOVE(&refreshes.tasks, i);
        task->is_dropped = true;
        refresh_cancel(task);
        if (!task->is_running) refresh_task_destroy(task);
    }
}

static void follow_changes(const struct table_change *changes, size_t count) {
    LOCK(&refreshes.mutex);
    for (const struct table_change *change = changes; change < changes + count; change++)
        if (change->create && change->create->materialized && change->create->materialized->refresh)
            define(change->table->uuid, change->create);
    for (const struct table_change *change = changes; change < changes + count; change++)
        if (!change->create &&
            (change == changes || !uuid_equal(change->table->uuid, changes->table->uuid)))
            withdraw(change->table->uuid); // unless it was only reopened
    wake_scheduler();
}

static int start_scheduler(UNUSED struct server *server, struct error *err) {
    TRY(refresh_records_load(err));
    LOCK(&refreshes.mutex);
    scheduler.pool = pool_create("refresh", MAX(cpu_count(), (size_t)MIN_THREADS));
    scheduler.is_running = true;
    wake_scheduler();
    return 0;
}

static void stop_scheduler(UNUSED struct server *server) {
    {
        LOCK(&refreshes.mutex);
        scheduler.is_running = false;
        condition_broadcast(&refreshes.changed);
    }
    if (scheduler.has_thread) pthread_join(scheduler.thread, NULL);
    scheduler.has_thread = false;
    pool_destroy(scheduler.pool);
}

static int remember_server(struct server *server, UNUSED struct error *err) {
    refreshes.server = server;
    return 0;
}

static void forget_tasks(UNUSED struct server *server) {
    EACH (task, &refreshes.tasks) refresh_task_destroy(*task);
    VECTOR_FREE(&refreshes.tasks);
}

static void warn_of_failures(UNUSED struct server *server, struct arena *arena,
                             struct name_list *out) {
    LOCK(&refreshes.mutex);
    EACH (each, &refreshes.tasks) {
        const struct refresh_task *task = *each;
        if (task->failure.code && task->failure.code != ERR_QUERY_WAS_CANCELLED)
            ARENA_PUSH(arena, out,
                       arena_printf(arena,
                                    "The last refresh of view %s.%s failed: see "
                                    "system.view_refreshes.",
                                    task->name.database, task->name.table));
    }
}

REGISTER(service, refresh_tasks) = {SERVICE_ENGINES, remember_server, forget_tasks,
                                    .tables_changed = follow_changes};
REGISTER(service, refresh_scheduler) = {SERVICE_WORKERS, start_scheduler, stop_scheduler,
                                        warn_of_failures};
