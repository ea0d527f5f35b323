// What a mirror keeps in the catalog, in the same commits as its parts.
#pragma once
#include "server/postgres/source.h"
#include "storage/catalog/catalog.h"

enum { SLOT_NAME_SIZE = 64 };

// A column of the source, as the mirror last took it up.
struct known_column {
    struct column_identity id;
    uint32_t element; // the rest is as in `struct source_column`
    bool is_array, is_nullable;
};

struct known_columns {
    struct known_column *items;
    size_t count, capacity;
};

// What names a transaction, even among the histories that follow a restore.
struct commit_mark {
    uint64_t lsn, time_us;
};

// A copy by assignment shares `columns` and `facts`.
struct mirror_state {
    char slot[SLOT_NAME_SIZE]; // also the name of the publication
    uint32_t oid, file;        // these three are the source's
    uint64_t column_mark;
    // The mirror has every transaction that committed before this LSN, and no other. With 0, it
    // needs a snapshot.
    uint64_t position;
    uint64_t snapshot_lsn;
    // The last transaction before `position` that changed the table. If its time is 0, there has
    // been none after that LSN, and nothing is known of those up to it.
    struct commit_mark last_change;
    uint64_t version; // the highest `_version` that it has given
    // If not 0, the views may have rows of a batch whose last transaction commits at this LSN.
    uint64_t intent;
    bool has_rows;    // a snapshot is complete, so it can be read
    bool owes_views;  // they have yet to get all of that snapshot
    bool may_reshape; // the next snapshot takes the source's columns as it finds them
    char pause[sizeof((struct error){0}.message)]; // why it no longer follows the source, or ""
    struct known_columns columns;
    struct facts facts;
};

void mirror_state_cleanup(struct mirror_state *state);
// A copy that knows the table as it is described, but for the first `kept` columns. It has its
// own `columns` and `facts`.
struct mirror_state mirror_state_learn(const struct mirror_state *state,
                                       const struct source_table *source, size_t kept);

void mirror_state_put(const struct mirror_state *state, struct uuid table,
                      struct catalog_batch *batch);
void mirror_state_erase(struct uuid table, struct catalog_batch *batch);
MUST_CHECK int mirror_state_load(struct catalog *catalog, struct uuid table,
                                 struct mirror_state *out, struct error *err);

// What the other mirrors, detached ones included, have in common with one.
struct sharing {
    bool slot, source;
};
MUST_CHECK int mirror_state_sharing(struct catalog *catalog, struct uuid table,
                                    const struct mirror_state *state, struct sharing *out,
                                    struct error *err);
