// Runs lanes on the compute pool. The caller always works too, and a pool thread returns to the
// pool's queue after a time slice, so one long query cannot starve the others.
#include <stdatomic.h>

#include "base/clock.h"
#include "base/events.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/pool.h"

enum { TIME_SLICE_NS = 5000000 };

struct job {
    lane_step_fn *step;
    void *context;
    struct tracker *tracker;
    struct activity *activity;
    atomic_size_t refs; // the caller and the queued helpers, which may outlive the call
    atomic_bool failed;
    struct mutex mutex; // guards the rest
    struct condition changed;
    struct error error;
    size_t running, idle_count;
    size_t idle[]; // unfinished lanes that no thread has
};

static struct pool *compute_pool;
static void create_compute_pool(void) { compute_pool = pool_create("compute", cpu_count()); }

static void job_unref(struct job *job) {
    if (atomic_fetch_sub(&job->refs, 1) == 1) mem_free(job);
}

// Steps an idle lane until it ends or `until_ns` passes. Holds the mutex on entry and on return.
static void run_lane(struct job *job, uint64_t until_ns) {
    size_t lane = job->idle[--job->idle_count];
    job->running++;
    mutex_unlock(&job->mutex);
    struct error error;
    bool done = false;
    int code = 0;
    {
        TRACK(job->tracker);
        WORK_FOR(job->activity);
        do code = job->step(job->context, lane, &done, &error);
        while (!code && !done && !job->failed && clock_ns() < until_ns);
    }
    mutex_lock(&job->mutex);
    if (code && !job->failed) {
        job->error = error;
        job->failed = true;
    }
    if (!done) job->idle[job->idle_count++] = lane;
    job->running--;
    condition_signal(&job->changed);
}

static bool has_idle_lane(const struct job *job) { return job->idle_count && !job->failed; }

static void help(void *argument) {
    struct job *job = argument;
    mutex_lock(&job->mutex);
    if (has_idle_lane(job)) run_lane(job, clock_ns() + TIME_SLICE_NS);
    bool again = has_idle_lane(job);
    mutex_unlock(&job->mutex);
    if (again)
        pool_submit(compute_pool, help, job);
    else
        job_unref(job);
}

static int finish_job(struct job *job, struct error *err) {
    LOCK(&job->mutex);
    while (has_idle_lane(job) || job->running) {
        if (has_idle_lane(job))
            run_lane(job, UINT64_MAX);
        else
            condition_wait(&job->changed, &job->mutex);
    }
    if (!job->failed) return 0;
    *err = job->error;
    return err->code;
}

int parallel_lanes(size_t lanes, lane_step_fn *step, void *context, struct error *err) {
    if (lanes <= 1) {
        for (bool done = lanes == 0; !done;) TRY(step(context, 0, &done, err));
        return 0;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_compute_pool);
    struct job *job = mem_alloc(sizeof *job + lanes * sizeof *job->idle);
    job->step = step;
    job->context = context;
    job->tracker = tracker_current();
    job->activity = activity_current();
    job->refs = lanes;
    job->mutex = MUTEX_INIT(LOCK_MAILBOX);
    while (job->idle_count < lanes) {
        job->idle[job->idle_count] = lanes - 1 - job->idle_count;
        job->idle_count++;
    }
    for (size_t i = 1; i < lanes; i++) pool_submit(compute_pool, help, job);
    int code = finish_job(job, err);
    job_unref(job);
    return code;
}

struct items {
    item_fn *run;
    void *context;
    size_t count;
    atomic_size_t next;
};

static int step_item(void *context, UNUSED size_t lane, bool *done, struct error *err) {
    struct items *items = context;
    size_t item = atomic_fetch_add(&items->next, 1);
    *done = item + 1 >= items->count;
    return item < items->count ? items->run(items->context, item, err) : 0;
}

int parallel_for(size_t count, size_t max_threads, item_fn *run, void *context, struct error *err) {
    struct items items = {run, context, count, 0};
    size_t lanes = count < 2 ? count : MIN(count, max_threads ? max_threads : cpu_count());
    return parallel_lanes(lanes, step_item, &items, err);
}
