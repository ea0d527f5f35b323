// Allocation. Small, bounded objects use `mem_*`. Anything sized by data uses `data_*`, which is
// charged to the calling thread's tracker and to the trackers above it. Thread-safe.
#pragma once
#include "base/error.h"

// Zeroed and never NULL: the process aborts if the system refuses.
void *mem_alloc(size_t size);
void *mem_realloc(void *memory, size_t size); // added bytes are not zeroed
void mem_free(void *memory);
char *mem_strdup(const char *text); // NULL for NULL
char *mem_strndup(const char *text, size_t size);
PRINTF(1, 2) char *mem_printf(const char *format, ...);
#define NEW(type) ((struct type *)mem_alloc(sizeof(struct type)))
void mem_cleanup(void *pointer_to_variable);
#define AUTO_FREE __attribute__((cleanup(mem_cleanup)))

// A memory account. It lives until its last reference and its last allocation are gone.
struct tracker;
// The account of the whole process, and the parent of all others.
struct tracker *tracker_root(void);
// `kind` is a literal, such as "query", for messages. A `limit` of 0 means none.
struct tracker *tracker_create(const char *kind, uint64_t limit);
void tracker_unref(struct tracker *tracker);
DEFINE_CLEANUP(tracker, tracker_unref)
void tracker_set_limit(struct tracker *tracker, uint64_t limit);
uint64_t tracker_used(const struct tracker *tracker);
uint64_t tracker_limit(const struct tracker *tracker);
uint64_t tracker_peak(const struct tracker *tracker);
// The calling thread's tracker: the root unless switched. Switching returns the previous one.
struct tracker *tracker_current(void);
struct tracker *tracker_switch(struct tracker *tracker);
void tracker_restore(struct tracker **previous);
// Charges this thread's allocations to `t` until the scope ends.
#define TRACK(t)                                                                                   \
    __attribute__((cleanup(tracker_restore), unused)) struct tracker *CONCAT(tracked_, __LINE__) = \
        tracker_switch(t)
// Fails with ERR_MEMORY_LIMIT_EXCEEDED if the current account is over its limit.
MUST_CHECK int tracker_check(struct error *err);

// Kernels may read and write this many bytes past the end of any `data_*` allocation.
enum { DATA_PADDING = 64 };
// Resizes the 16-byte aligned allocation whose pointer, NULL at first, is at `pointer_to_memory`.
// New bytes are not zeroed. On ERR_MEMORY_LIMIT_EXCEEDED it is unchanged.
MUST_CHECK int data_resize(void *pointer_to_memory, size_t size, struct error *err);
// Allocates `size` zeroed bytes.
MUST_CHECK int data_zeroed(void *pointer_to_memory, size_t size, struct error *err);
// As `data_resize`, but overdraws the account: for sizes that memory already held bounds.
void *data_force_resize(void *memory, size_t size);
void data_free(void *memory);
void data_cleanup(void *pointer_to_variable);
#define AUTO_DATA __attribute__((cleanup(data_cleanup)))
