// The server's durable state: an ordered space of text keys, kept in SQLite. Thread-safe.
// Each module owns a key prefix, such as "table/", and starts its values with a version.
// Invariant 1: a batch takes effect whole or not at all.
// Invariant 2: batches take effect in the order of submission, so a crash loses only the last lazy
//              ones, and a durable commit makes all before it durable.
#pragma once
#include "base/buffer.h"

struct catalog;

// Changes to make together. A zeroed batch is empty. It copies what it is given.
struct catalog_batch {
    struct buffer operations;
};

void catalog_batch_cleanup(struct catalog_batch *batch);
void catalog_put(struct catalog_batch *batch, const char *key, struct slice value);
void catalog_delete(struct catalog_batch *batch, const char *key);
void catalog_delete_prefix(struct catalog_batch *batch, const char *prefix);
// Moves the changes of `other`, which may be NULL, to the end of `batch`.
void catalog_batch_take(struct catalog_batch *batch, struct catalog_batch *other);

// Opens or creates the file at `path`.
MUST_CHECK int catalog_open(const char *path, struct catalog **out, struct error *err);
// Commits what is still queued.
void catalog_close(struct catalog *catalog);
DEFINE_CLEANUP(catalog, catalog_close)

// Empties `batch` and returns once it is durable. Concurrent commits share one fsync. With NULL, it
// waits for the lazy batches before it. A failure leaves no effect, except ERR_CANNOT_FSYNC: then
// the outcome is unknown until a restart, and every later commit fails too.
MUST_CHECK int catalog_commit(struct catalog *catalog, struct catalog_batch *batch,
                              struct error *err);
// The same for a change that frees space. On a full disk it draws on a reserve.
MUST_CHECK int catalog_commit_freeing(struct catalog *catalog, struct catalog_batch *batch,
                                      struct error *err);
// Fails with ERR_CANNOT_FSYNC once a commit has.
MUST_CHECK int catalog_check_synced(struct catalog *catalog, struct error *err);
// Empties `batch` and returns at once, touching no disk. It is written with the next commit, or
// shortly. If that fails it stays queued, in its place.
void catalog_commit_lazy(struct catalog *catalog, struct catalog_batch *batch);

// Reads see every batch submitted before them, unless the disk refuses the lazy ones.
// Appends the value to `value`, if there is one.
MUST_CHECK int catalog_get(struct catalog *catalog, const char *key, struct buffer *value,
                           bool *found, struct error *err);
// Runs under no lock, so it may use the catalog. Its arguments last until it returns.
typedef int catalog_visit_fn(void *context, const char *key, struct slice value, struct error *err);
// Visits the entries whose keys start with `prefix`, in bytewise order, until `visit` fails.
MUST_CHECK int catalog_scan(struct catalog *catalog, const char *prefix, catalog_visit_fn *visit,
                            void *context, struct error *err);
// Likewise, but does not read the values: each is empty.
MUST_CHECK int catalog_scan_keys(struct catalog *catalog, const char *prefix,
                                 catalog_visit_fn *visit, void *context, struct error *err);
