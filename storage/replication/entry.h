// The entries of a table's log. One node of the log holds a batch of them, from one writer.
#pragma once
#include "base/buffer.h"
#include "base/hash.h"
#include "base/uuid.h"
#include "base/vector.h"
#include "storage/part/name.h"

enum entry_kind {
#define X(name) ENTRY_##name,
#include "storage/replication/entries.inc"
#undef X
    ENTRY_KIND_COUNT,
};

// What replicas agree on about a part's bytes.
struct part_facts {
    struct hash128 digest;
    uint64_t rows, bytes;
};

struct named_part {
    struct part_name name; // in GET_PART, only the partition until the entry is applied
    struct uuid id;        // of an inserted part
    struct part_facts facts;
};

struct named_parts {
    struct named_part *items;
    size_t count, capacity;
};

struct entry {
    enum entry_kind kind;
    uint64_t request; // the writer's number for the statement that waits for the verdict
    struct part_name name;
    uint64_t cites; // the number of the entry that this one answers or concerns
    char partition[PARTITION_ID_SIZE];
    char *replica, *text, *commands, *shown;
    uint64_t version, seen, guard; // see `struct alteration`
    uint64_t reason, code;
    bool detaches, rewrites, cleanup;
    uint64_t incarnation, disk, resets, window;
    struct hash128 token; // zero for none
    bool pushed;          // its parts are on their way to the other replicas
    struct named_parts parts;
    VECTOR(uint64_t) copies; // the incarnations, beside the writer, that hold its parts durably
};

struct entries {
    struct entry *items;
    size_t count, capacity;
};

struct batch {
    char *replica;
    uint64_t incarnation;
    uint64_t sequence;   // counts from 1 in each incarnation; 0 before it has joined
    uint64_t first_open; // no later batch of this incarnation has a lower `request`
    uint64_t time_s;
    bool seals; // it is the last node of its segment
    struct entries entries;
};

static inline bool token_is_set(struct hash128 token) { return token.low || token.high; }
// Whether its parts are new to the table, which names them.
static inline bool entry_brings_parts(enum entry_kind kind) {
    return kind >= ENTRY_GET_PART && kind <= ENTRY_REPLACE_RANGE;
}
const char *entry_kind_name(enum entry_kind kind);
// Roughly how many bytes it takes in a batch.
size_t entry_size(const struct entry *entry);
bool entry_carries_digest(const struct entry *entry, struct hash128 digest);
// Of one that has neither parts nor copies.
struct entry entry_copy(const struct entry *entry);
void entry_cleanup(struct entry *entry);

void batch_encode(const struct batch *batch, struct buffer *out);
// Fills a zeroed batch, which needs cleaning up even on failure.
MUST_CHECK int batch_decode(struct slice bytes, struct batch *out, struct error *err);
void batch_cleanup(struct batch *batch); // leaves it zeroed

// The fields of `member`, a `struct part_facts`, for a RECORD_TYPE.
#define FACT_FIELDS(type, member)                                                                  \
    FIELD_AS("digest", HASH, type, member.digest), FIELD_AS("rows", NUMBER, type, member.rows),    \
        FIELD_AS("bytes", NUMBER, type, member.bytes)
