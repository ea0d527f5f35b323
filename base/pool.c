#include "base/pool.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>

#include "base/mutex.h"
#include "base/vector.h"

// Room for the deepest syntax tree that the parser accepts; untouched pages cost nothing.
enum { STACK_SIZE = 16 << 20 };

struct task {
    task_fn *run;
    void *argument;
    struct task *next;
};

// A thread that waits for work. The last to arrive is woken first, as its caches are the warmest.
struct sleeper {
    struct condition wake;
    bool woken;
    struct sleeper *next;
};

struct pool {
    const char *name;
    size_t max_threads;
    struct mutex mutex; // guards the rest
    struct task *first, **last;
    struct sleeper *sleepers;
    VECTOR(pthread_t) threads;
    bool closing;
};

static void *thread_main(void *argument) {
    struct task task = *(struct task *)argument;
    mem_free(argument);
    task.run(task.argument);
    return NULL;
}

// False if the system allows no more threads.
static bool try_start(const char *name, task_fn *run, void *argument, pthread_t *thread) {
    struct task *task = NEW(task);
    *task = (struct task){run, argument, NULL};
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &all);
    int failure = pthread_create(thread, &attributes, thread_main, task);
    pthread_attr_destroy(&attributes);
    if (failure) return mem_free(task), false;
    char short_name[16];
    snprintf(short_name, sizeof short_name, "%s", name);
    pthread_setname_np(*thread, short_name);
    return true;
}

pthread_t thread_start(const char *name, task_fn *run, void *argument) {
    pthread_t thread;
    bool started = try_start(name, run, argument, &thread);
    ASSERT(started);
    return thread;
}

size_t cpu_count(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
}

// NULL once the pool is closing and has nothing left.
static struct task *take_task(struct pool *pool, struct sleeper *self) {
    LOCK(&pool->mutex);
    while (!pool->first && !pool->closing) {
        self->woken = false;
        self->next = pool->sleepers;
        pool->sleepers = self;
        while (!self->woken) condition_wait(&self->wake, &pool->mutex);
    }
    struct task *task = pool->first;
    if (task && !(pool->first = task->next)) pool->last = &pool->first;
    return task;
}

static void work(void *argument) {
    AUTO_FREE struct sleeper *self = NEW(sleeper);
    for (struct task *task; (task = take_task(argument, self));) {
        task->run(task->argument);
        mem_free(task);
    }
}

static void wake_one(struct pool *pool) {
    struct sleeper *sleeper = pool->sleepers;
    pool->sleepers = sleeper->next;
    sleeper->woken = true;
    condition_signal(&sleeper->wake);
}

struct pool *pool_create(const char *name, size_t max_threads) {
    struct pool *pool = NEW(pool);
    *pool = (struct pool){.name = name, .max_threads = MAX(max_threads, (size_t)1)};
    pool->mutex = MUTEX_INIT(LOCK_LEAF);
    pool->last = &pool->first;
    return pool;
}

void pool_destroy(struct pool *pool) {
    mutex_lock(&pool->mutex);
    pool->closing = true;
    while (pool->sleepers) wake_one(pool);
    // A running task may still submit another, and so add a thread.
    for (size_t i = 0; i < pool->threads.count; i++) {
        pthread_t thread = pool->threads.items[i];
        mutex_unlock(&pool->mutex);
        pthread_join(thread, NULL);
        mutex_lock(&pool->mutex);
    }
    mutex_unlock(&pool->mutex);
    VECTOR_FREE(&pool->threads);
    mem_free(pool);
}

void pool_submit(struct pool *pool, task_fn *run, void *argument) {
    struct task *task = NEW(task);
    *task = (struct task){run, argument, NULL};
    LOCK(&pool->mutex);
    *pool->last = task;
    pool->last = &task->next;
    pthread_t thread;
    if (pool->sleepers)
        wake_one(pool);
    else if (pool->threads.count < pool->max_threads && try_start(pool->name, work, pool, &thread))
        VECTOR_PUSH(&pool->threads, thread);
    ASSERT(pool->threads.count); // at the system's limit, the task waits for one of these
}
