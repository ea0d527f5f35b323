#include "base/memory.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/allocator.h"

struct tracker {
    const char *kind;
    _Atomic uint64_t used, peak, limit;
    atomic_size_t refs; // one per holder and one per live allocation
};

// Stands before every `data_*` allocation.
struct data_header {
    struct tracker *tracker;
    size_t size;
};

// Charged too, or a million tiny buffers would count for far less than they take.
enum { OVERHEAD = sizeof(struct data_header) + DATA_PADDING };

// No machine has this much, and sums of such sizes cannot overflow.
static const uint64_t MAX_ALLOCATION = (uint64_t)1 << 46;

static struct tracker root = {.kind = "server"};
static _Thread_local struct tracker *current;

static void *or_abort(void *memory) {
    if (memory) return memory;
    fputs("ramet: the system has no memory left\n", stderr);
    abort();
}

// Not calloc: jemalloc's gives large blocks back to the system, to have them faulted in as zeros.
void *mem_alloc(size_t size) {
    void *memory = or_abort(malloc(size ? size : 1));
    explicit_bzero(memory, size); // which the compiler does not fold into a calloc
    return memory;
}

void *mem_realloc(void *memory, size_t size) { return or_abort(realloc(memory, size ? size : 1)); }
void mem_free(void *memory) { free(memory); }
char *mem_strdup(const char *text) { return text ? or_abort(strdup(text)) : NULL; }
void mem_cleanup(void *pointer_to_variable) { free(*(void **)pointer_to_variable); }

char *mem_strndup(const char *text, size_t size) {
    char *copy = mem_alloc(size + 1);
    if (size) memcpy(copy, text, size);
    return copy;
}

char *mem_printf(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_abort(size < 0 ? NULL : text);
}

struct tracker *tracker_root(void) {
    return &root;
}

struct tracker *tracker_create(const char *kind, uint64_t limit) {
    struct tracker *tracker = NEW(tracker);
    tracker->kind = kind;
    tracker->limit = limit;
    tracker->refs = 1;
    return tracker;
}

void tracker_unref(struct tracker *tracker) {
    if (tracker && tracker != &root && atomic_fetch_sub(&tracker->refs, 1) == 1) free(tracker);
}

void tracker_set_limit(struct tracker *tracker, uint64_t limit) { tracker->limit = limit; }
uint64_t tracker_used(const struct tracker *tracker) { return tracker->used; }
uint64_t tracker_limit(const struct tracker *tracker) { return tracker->limit; }
uint64_t tracker_peak(const struct tracker *tracker) { return tracker->peak; }
struct tracker *tracker_current(void) {
    return current ? current : &root;
}
void tracker_restore(struct tracker **previous) { current = *previous; }

struct tracker *tracker_switch(struct tracker *tracker) {
    struct tracker *previous = tracker_current();
    current = tracker;
    return previous;
}

static int check_one(const struct tracker *tracker, uint64_t extra, struct error *err) {
    uint64_t limit = tracker->limit ? tracker->limit : MAX_ALLOCATION;
    if (extra <= limit && tracker->used + extra <= limit) return 0;
    const double mebibyte = 1 << 20;
    return FAIL_HINT(err, ERR_MEMORY_LIMIT_EXCEEDED,
                     tracker == &root ? "Run fewer statements at once, or raise "
                                        "max_server_memory_usage."
                                      : "Process less at once, or raise max_memory_usage.",
                     "Memory limit (for %s) exceeded: would use %.2f MiB, maximum: %.2f MiB",
                     tracker->kind, ((double)tracker->used + (double)extra) / mebibyte,
                     (double)limit / mebibyte);
}

static int check(const struct tracker *tracker, uint64_t extra, struct error *err) {
    if (tracker != &root) TRY(check_one(tracker, extra, err));
    return check_one(&root, extra, err);
}

int tracker_check(struct error *err) { return check(tracker_current(), 0, err); }

static void charge_one(struct tracker *tracker, uint64_t change) {
    uint64_t used = atomic_fetch_add(&tracker->used, change) + change;
    // Racing threads may leave the peak a little low; it is only reported.
    if (used > tracker->peak) atomic_store_explicit(&tracker->peak, used, memory_order_relaxed);
}

void (*allocator_purge)(void);
void *(*allocator_realloc_large)(void *memory, size_t size) = realloc;

// Freed memory that the allocator keeps is in no account, but the kernel counts it.
static void purge_under_pressure(uint64_t added) {
    static _Atomic uint64_t added_since;
    uint64_t limit = root.limit;
    if (!limit || root.used < limit / 4 || !allocator_purge) return;
    if (atomic_fetch_add(&added_since, added) + added < limit / 32) return;
    added_since = 0;
    allocator_purge();
}

static void charge(struct tracker *tracker, uint64_t change) {
    charge_one(tracker, change);
    if (tracker != &root) charge_one(&root, change);
    if ((int64_t)change > 0) purge_under_pressure(change);
}

static struct data_header *header_of(void *memory) {
    return memory ? (struct data_header *)memory - 1 : NULL;
}

static void *open_account(struct data_header *header, size_t size) {
    *header = (struct data_header){tracker_current(), size};
    if (header->tracker != &root) atomic_fetch_add(&header->tracker->refs, 1);
    charge(header->tracker, size + OVERHEAD);
    return header + 1;
}

// Hash tables and columns are read all over, so large pages spare many misses of the address cache.
static void prefer_huge_pages(void *memory, size_t size) {
    const size_t page = 2 << 20, skipped = -(uintptr_t)memory % page;
    if (size >= 2 * page)
        madvise((char *)memory + skipped, (size - skipped) / page * page, MADV_HUGEPAGE);
}

// NULL if the system refuses.
static void *resize(void *memory, size_t size) {
    enum { LARGE_BYTES = 4 << 20 };
    struct data_header *header = (size < LARGE_BYTES ? realloc : allocator_realloc_large)(
        header_of(memory), size + OVERHEAD);
    if (!header) return NULL;
    prefer_huge_pages(header, size);
    if (!memory) return open_account(header, size);
    charge(header->tracker, size - header->size);
    header->size = size;
    return header + 1;
}

static int refused(size_t size, struct error *err) {
    return FAIL(err, ERR_MEMORY_LIMIT_EXCEEDED, "The system refused to allocate %zu bytes", size);
}

int data_resize(void *pointer_to_memory, size_t size, struct error *err) {
    void **memory = pointer_to_memory;
    const struct data_header *header = header_of(*memory);
    size_t held = header ? header->size : 0;
    if (size > held) TRY(check(header ? header->tracker : tracker_current(), size - held, err));
    void *resized = resize(*memory, size);
    if (!resized) return refused(size, err);
    *memory = resized;
    return 0;
}

int data_zeroed(void *pointer_to_memory, size_t size, struct error *err) {
    void *memory = NULL;
    TRY(data_resize(&memory, size, err));
    *(void **)pointer_to_memory = memset(memory, 0, size + DATA_PADDING);
    return 0;
}

void *data_force_resize(void *memory, size_t size) { return or_abort(resize(memory, size)); }

void data_free(void *memory) {
    struct data_header *header = header_of(memory);
    if (!header) return;
    charge(header->tracker, -(uint64_t)(header->size + OVERHEAD));
    tracker_unref(header->tracker);
    free(header);
}

void data_cleanup(void *pointer_to_variable) { data_free(*(void **)pointer_to_variable); }
