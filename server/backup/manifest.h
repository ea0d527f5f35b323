// A backup is a folder: `contents/` has a file for each distinct part, named by its digest, and
// `manifest`, which is written last, says what they are. An incremental backup leaves out the files
// that its base has. All of this lives in the query's arena.
#pragma once
#include "base/hash.h"
#include "base/map.h"
#include "server/backup/place.h"

struct backup_file {
    struct hash128 digest;
    uint64_t size;
    const char *partition; // of a part; "" for the rows of a table without parts, as Native blocks
    bool is_in_base;
};

struct backup_table {
    struct table_name name;
    const char *definition; // as `history_parse` reads it
    VECTOR(struct backup_file) files;
};

struct backup_database {
    const char *name;
    const char *definition; // its CREATE DATABASE, if it has an engine that makes its tables; or ""
};

struct manifest {
    struct uuid id;
    const char *base_name; // as SQL, or ""
    struct uuid base_id;
    VECTOR(struct backup_database) databases; // those that it has as a whole
    VECTOR(struct backup_table) tables;

    // Not stored.
    struct backup_place place;
    struct manifest *base; // once `manifest_open_bases` has run
    struct map files;      // by digest; of one that was loaded
};

// Fails with ERR_BACKUP_NOT_FOUND, ERR_BACKUP_DAMAGED or ERR_BACKUP_VERSION_NOT_SUPPORTED.
MUST_CHECK int manifest_load(struct query *query, struct backup_place place, struct manifest **out,
                             struct error *err);
// Loads the chain of bases. `moved` is where the first is now, or NULL if it is where it was.
MUST_CHECK int manifest_open_bases(struct query *query, struct manifest *manifest,
                                   const struct backup_place *moved, struct error *err);
// Completes the backup, durably.
MUST_CHECK int manifest_store(const struct manifest *manifest, struct error *err);
bool manifest_exists(struct backup_place place);

// Free both with `mem_free`.
char *backup_contents_path(struct backup_place place);
char *backup_file_path(struct backup_place place, struct hash128 digest);
// Whether it is a name that `backup_file_path` gives.
bool backup_names_file(const char *name);
// The path of a file of a loaded backup or of its bases, which must be there in its full size.
MUST_CHECK int manifest_locate(const struct manifest *manifest, const struct backup_file *file,
                               char **path, struct error *err);
