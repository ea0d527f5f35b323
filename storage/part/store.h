// Where parts' bytes are kept. There is a store for each disk, with these folders:
//     tmp/       files being written; emptied at start
//     parts/     one file per part, named by its id
//     detached/  what was damaged, or what nothing explains; never deleted
// Thread-safe.
#pragma once
#include "storage/catalog/catalog.h"
#include "storage/part/disk.h"
#include "storage/part/part.h"

// Also clears away what a crash left. The catalog and the disks outlive the store, and the store
// its parts. `*out` is the first disk's, and owns the others.
MUST_CHECK int part_store_open_disks(const struct disk *disks, size_t count,
                                     struct catalog *catalog, struct part_store **out,
                                     struct error *err);
void part_store_close(struct part_store *store);
DEFINE_CLEANUP(part_store, part_store_close)
struct catalog *part_store_catalog(const struct part_store *store);
const struct disk *part_store_disk(const struct part_store *store);
// The stores of all the disks, by number from 0; NULL past the last.
struct part_store *part_store_at(const struct part_store *any, size_t number);
// NULL if there is none.
struct part_store *part_store_named(const struct part_store *any, const char *disk);
// Its twin for parts that no table will have: they stay in tmp/, and are never synced.
struct part_store *part_store_scratch(struct part_store *store);
bool part_store_is_scratch(const struct part_store *store);
const char *part_store_folder(const struct part_store *store);
// The file of the part with this id, in one of the folders above. Free it with `mem_free`.
char *part_store_path(const struct part_store *store, const char *subfolder, struct uuid id);

// Adds to `batch` the record that makes the part one of table `owner`, under `name` or, for NULL,
// under none yet. The caller holds a reference until the batch is submitted.
void part_record(struct part *part, struct uuid owner, const struct part_name *name,
                 struct catalog_batch *batch);
// Adds to `batch` that an inline part counts as being on that store's disk.
void part_record_disk(const struct part *part, const struct part_store *store,
                      struct catalog_batch *batch);
// Takes back a first `part_record` whose batch failed with `code`.
void part_record_failed(struct part *part, int code);
// Adds the removal of that record. The caller holds a reference until the batch is submitted.
void part_erase(struct part *part, struct uuid owner, struct catalog_batch *batch);
// The same removal, for a caller that clears `recorded` itself once the batch is committed.
void part_add_erasure(const struct part *part, struct uuid owner, struct catalog_batch *batch);
// The recorded parts of a table. It reads none of their bytes.
MUST_CHECK int part_store_load(struct part_store *store, struct uuid owner, struct part_list *out,
                               struct error *err);
// Adds the removal of all a table's records, unread. The next start moves its files to detached/.
void part_store_disown(struct uuid owner, struct catalog_batch *batch);
// Appends the bytes of an inline part.
MUST_CHECK int part_store_read_blob(const struct part *part, struct buffer *out, struct error *err);
// Deletes the bytes of a part that has lost its record and its last reference.
void part_store_release(struct part *part);
