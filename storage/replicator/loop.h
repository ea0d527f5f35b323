// A thread that runs a libevent loop, and the functions that other threads post to it, in order.
#pragma once
#include <event2/event.h>

#include "base/pool.h"

struct loop;

struct loop *loop_start(const char *name);
// Runs what has been posted, then ends the thread. Every event on it has been freed.
void loop_stop(struct loop *loop);
struct event_base *loop_events(const struct loop *loop);
// Makes a timer of the loop fire after this long, in place of when it would have.
void loop_set_timer(struct event *timer, uint64_t delay_ms);
// Any thread.
void loop_post(struct loop *loop, task_fn *run, void *argument);
// Posts, and waits until it has run. Any thread but the loop's.
void loop_call(struct loop *loop, task_fn *run, void *argument);
