// What all tables of a server share: the catalog, the part store and the background threads.
// Thread-safe.
#pragma once
#include "base/pool.h"
#include "storage/merge/recipe.h"
#include "storage/part/disk.h"
#include "storage/part/store.h"

struct storage;
struct table;

enum part_event_kind { // numbered as in system.part_log
    PART_EVENT_NEW = 1,
    PART_EVENT_MERGE = 2,
    PART_EVENT_DOWNLOAD = 3,
    PART_EVENT_REMOVE = 4,
    PART_EVENT_MUTATE = 5,
    PART_EVENT_MOVE = 6,
    PART_EVENT_MERGE_START = 7,
    PART_EVENT_MUTATE_START = 8,
};

struct part_event {
    enum part_event_kind kind;
    const struct part_name *name;
    const struct part *part;         // NULL if there is none, as after a failure
    const struct part_list *sources; // of a merge
    const char *query_id;            // or NULL
    const char *source_replica;      // of a download
    uint64_t duration_ms, peak_memory;
    const struct error *error; // or NULL
    enum merge_reason reason;  // with sources
};

// Called on any thread, under no lock. It must not wait.
typedef void part_observer_fn(void *context, struct table *table, const struct part_event *event);

struct storage_options {
    const char *folder;               // of the server's data
    size_t merge_threads;             // 0 for a default that suits the machine
    const struct disk_layout *layout; // its lists outlive the storage; NULL for the one folder
};

MUST_CHECK int storage_open(const struct storage_options *options, struct storage **out,
                            struct error *err);
// Every table is closed and every part released first.
void storage_close(struct storage *storage);
DEFINE_CLEANUP(storage, storage_close)
// Set before any table is opened.
void storage_observe(struct storage *storage, part_observer_fn *observer, void *context);
struct catalog *storage_catalog(const struct storage *storage);
struct part_store *storage_parts(const struct storage *storage);
const struct disk_layout *storage_layout(const struct storage *storage);

// The bounded pool on which merges run, but for the small ones of replicated tables.
struct pool *storage_merge_pool(const struct storage *storage);
