// Parts that are set aside: detached/TABLE/REASON_NAME_ID.part, where TABLE is a uuid, and
// detached/unexpected_ID.part for a file that no table claimed at start. Only an operator deletes
// them. A part that a user detached has no reason, and its digest for an id. Thread-safe.
#pragma once
#include "base/arena.h"
#include "storage/part/store.h"

struct detached_part {
    struct uuid owner; // zero if no table claims it
    const char *path, *reason;
    struct part_store *store; // of its disk
    const char *name;         // REASON_NAME, or the file's name if that cannot be read
    bool named;
    struct part_name part_name; // if `named`
    bool has_digest;
    struct hash128 digest;
    uint64_t size;
    uint32_t modified_s;
};

struct detached_list {
    struct detached_part *items;
    size_t count, capacity;
};

// Keeps a copy of the part. If its bytes are gone, an empty file records the loss.
MUST_CHECK int detached_keep(struct part *part, struct uuid owner, const char *reason,
                             struct error *err);
MUST_CHECK int detached_list(const struct part_store *store, struct arena *arena,
                             struct detached_list *out, struct error *err);
// Those of one table. Both look on every disk.
MUST_CHECK int detached_list_table(const struct part_store *store, struct uuid owner,
                                   struct arena *arena, struct detached_list *out,
                                   struct error *err);
// Renames its file, durably, to give it another reason.
MUST_CHECK int detached_relabel(struct detached_part *part, const char *reason, struct arena *arena,
                                struct error *err);
MUST_CHECK int detached_remove(const struct detached_part *part, struct error *err);
