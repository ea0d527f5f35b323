// Threads, and pools of them. A pool starts its threads as work arrives; idle ones sleep.
#pragma once
#include <pthread.h>

#include "base/error.h"

typedef void task_fn(void *argument);

// Starts a joinable thread with all signals blocked. `name` shows in `top -H`.
pthread_t thread_start(const char *name, task_fn *run, void *argument);
// The processors that this process may use.
size_t cpu_count(void);

struct pool;
struct pool *pool_create(const char *name, size_t max_threads);
// Runs what is queued, then joins the threads.
void pool_destroy(struct pool *pool);
// Queues a task, first in, first out. Thread-safe.
void pool_submit(struct pool *pool, task_fn *run, void *argument);

// One small piece of a lane's work. Sets `*done` when the lane has no more.
typedef int lane_step_fn(void *context, size_t lane, bool *done, struct error *err);
// Steps `lanes` lanes until all are done or one fails, on the caller and on the process-wide
// compute pool, under the caller's memory tracker. A lane is on one thread at a time. Calls may
// nest, and the caller alone finishes the work if the pool is busy, so a lane must never wait for
// another lane to start.
MUST_CHECK int parallel_lanes(size_t lanes, lane_step_fn *step, void *context, struct error *err);

typedef int item_fn(void *context, size_t item, struct error *err);
// Runs `run` for each item below `count`, on at most `max_threads` threads (0: all processors).
MUST_CHECK int parallel_for(size_t count, size_t max_threads, item_fn *run, void *context,
                            struct error *err);
