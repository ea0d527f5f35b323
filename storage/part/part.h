// A part: one immutable sequence of bytes that holds sorted rows of one partition. A small one is a
// BLOB in the catalog, any other a file. Reference-counted and thread-safe.
#pragma once
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "base/mutex.h"
#include "base/uuid.h"
#include "storage/part/name.h"

struct part_footer;
struct part_store;

enum { PART_INLINE_MAX_BYTES = 32 << 10 };

struct part {
    struct uuid id;        // random, and of this copy alone
    struct uuid origin;    // the id that replicas know it by; `id`, unless it was received
    struct hash128 digest; // of all its bytes
    uint64_t size, rows, uncompressed_bytes;
    uint32_t block_count;
    uint32_t created_s;
    char partition[PARTITION_ID_SIZE];
    char *partition_text; // as SQL prints the value

    // Written once, by the table that activates it; read them only after that.
    atomic_bool named;
    struct part_name name;

    // Of a projection: the part whose bytes and name it shares, and how many of those are its own.
    struct part *outer;
    uint64_t nested_bytes;

    // The rest belongs to storage/.
    struct part_store *_Atomic store; // changes when it moves to another disk
    atomic_size_t refs;
    atomic_uint outdated_s;     // when it stopped being active
    atomic_bool recorded;       // the catalog names it, so its bytes outlive the last reference
    atomic_bool blob_stored;    // the catalog holds its bytes
    atomic_bool damaged;        // a read has found wrong bytes
    atomic_bool under_review;   // a thread is deciding whether to set it aside
    atomic_int due;             // the `enum merge_reason` for which its TTL wants a merge, or 0
    struct mutex mutex;         // LOCK_PARTS; guards the rest
    struct buffer deadlines;    // of the table's TTL: see storage/merge/expiry.c
    struct buffer blob;         // of an inline part, once loaded
    struct part_footer *footer; // once loaded
};

struct part_list {
    struct part **items;
    size_t count, capacity;
};

// Otherwise blank: for the store and the spool to fill in.
struct part *part_create(struct part_store *store, struct uuid id);
// A projection of `outer`, which owns `footer`.
struct part *part_create_nested(struct part *outer, struct part_footer *footer);
static inline struct part *part_whole(struct part *part) {
    return part->outer ? part->outer : part;
}
// Sets what a part's footer says of it.
void part_describe(struct part *part, struct part_footer *footer);
struct part *part_ref(const struct part *part);
// Accepts NULL, and never waits for a disk. The bytes of a part that no table has go with the last
// reference.
void part_unref(struct part *part);
DEFINE_CLEANUP(part, part_unref)
// Takes a reference.
void part_list_add(struct part_list *list, const struct part *part);
// Drops the references and leaves the list empty.
void part_list_cleanup(struct part_list *list);

static inline bool part_is_inline(const struct part *part) {
    return part->size <= PART_INLINE_MAX_BYTES;
}
// "Compact" for an inline part and "Wide" for a file, as the system tables show it.
static inline const char *part_type_name(const struct part *part) {
    return part_is_inline(part) ? "Compact" : "Wide";
}
// Its file, or NULL for an inline part. Free it with `mem_free`.
char *part_path(const struct part *part);
// Its name, or else its id: for messages.
struct part_name_text part_label(const struct part *part);

// A part's `size` bytes, for reading or sending. Valid while a reference to the part is held.
struct part_bytes {
    struct slice memory; // of an inline part
    char *path;          // of any other, or NULL
    int fd;              // open if `path` is set
};

void part_bytes_cleanup(struct part_bytes *bytes); // accepts a zeroed one
MUST_CHECK int part_open(struct part *part, struct part_bytes *out, struct error *err);
MUST_CHECK int part_bytes_read(const struct part_bytes *bytes, uint64_t offset, void *out,
                               size_t size, struct error *err);
// Reads it all; fails with ERR_CHECKSUM_DOESNT_MATCH unless it still has its digest.
MUST_CHECK int part_verify(struct part *part, struct error *err);
// Whether a read failed because the part's bytes are wrong or gone.
bool part_error_is_damage(int code);
