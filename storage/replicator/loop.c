#include "storage/replicator/loop.h"

#include <event2/thread.h>

#include "base/mutex.h"
#include "base/vector.h"

struct letter {
    task_fn *run;
    void *argument;
};

struct letters {
    struct letter *items;
    size_t count, capacity;
};

struct loop {
    struct event_base *events;
    struct event *doorbell;
    pthread_t thread;
    struct mutex mutex; // LOCK_MAILBOX; guards `posted`
    struct letters posted;
    struct letters taken; // the loop's thread only
};

static void read_letters(UNUSED evutil_socket_t fd, UNUSED short what, void *argument) {
    struct loop *loop = argument;
    {
        LOCK(&loop->mutex);
        SWAP(loop->posted, loop->taken);
    }
    EACH (letter, &loop->taken) letter->run(letter->argument);
    loop->taken.count = 0;
}

static void run_loop(void *events) { event_base_loop(events, EVLOOP_NO_EXIT_ON_EMPTY); }

struct loop *loop_start(const char *name) {
    evthread_use_pthreads();
    struct loop *loop = NEW(loop);
    loop->mutex = MUTEX_INIT(LOCK_MAILBOX);
    loop->events = event_base_new();
    ASSERT(loop->events);
    loop->doorbell = event_new(loop->events, -1, 0, read_letters, loop);
    loop->thread = thread_start(name, run_loop, loop->events);
    return loop;
}

static void break_loop(void *events) { event_base_loopbreak(events); }

void loop_stop(struct loop *loop) {
    loop_post(loop, break_loop, loop->events);
    pthread_join(loop->thread, NULL);
    while (loop->posted.count) read_letters(-1, 0, loop);
    event_free(loop->doorbell);
    event_base_free(loop->events);
    VECTOR_FREE(&loop->posted);
    VECTOR_FREE(&loop->taken);
    mem_free(loop);
}

struct event_base *loop_events(const struct loop *loop) {
    return loop->events;
}

void loop_set_timer(struct event *timer, uint64_t delay_ms) {
    event_add(timer,
              &(struct timeval){(time_t)(delay_ms / 1000), (suseconds_t)(delay_ms % 1000 * 1000)});
}

void loop_post(struct loop *loop, task_fn *run, void *argument) {
    bool is_first;
    {
        LOCK(&loop->mutex);
        is_first = !loop->posted.count;
        VECTOR_PUSH(&loop->posted, (struct letter){run, argument});
    }
    if (is_first) event_active(loop->doorbell, 0, 0);
}

struct call {
    struct letter letter;
    struct mutex mutex;
    struct condition finished;
    bool done;
};

static void run_call(void *argument) {
    struct call *call = argument;
    call->letter.run(call->letter.argument);
    LOCK(&call->mutex);
    call->done = true;
    condition_signal(&call->finished);
}

void loop_call(struct loop *loop, task_fn *run, void *argument) {
    struct call call = {.letter = {run, argument}, .mutex = MUTEX_INIT(LOCK_LEAF)};
    loop_post(loop, run_call, &call);
    LOCK(&call.mutex);
    while (!call.done) condition_wait(&call.finished, &call.mutex);
}
