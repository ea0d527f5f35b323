// The changes that a mirror has received and not yet committed. They gather in a block; a full one
// is sealed into parts, so a transaction of any size takes bounded memory. The feed's thread only.
#pragma once
#include "server/postgres/mirror.h"
#include "server/postgres/pgoutput.h"
#include "server/postgres/values.h"

// Where a cell of a tuple goes.
struct route {
    ptrdiff_t position; // in the schema's `stored`, or -1
    bool in_key;
    struct pg_decoder decoder;
};

// A cell of the block that awaits the unchanged value of the row that an UPDATE has replaced.
struct gap {
    uint32_t row, position;
    uint32_t keyed_by; // a row that has the replaced row's keys: this one, or its tombstone
};

struct change_batch {
    struct mirror *mirror;
    // The shape of the tuples. `is_bound` is false if a Relation message has come since.
    bool is_bound;
    const struct schema *schema;
    VECTOR(struct route) routes;

    struct block *rows; // or NULL
    VECTOR(struct gap) gaps;
    size_t bytes;
    struct part_list parts; // sealed
    bool truncates;         // they replace all the table's
    bool is_sealed;         // so the batch ends with the current transaction
    uint64_t version, changes;
    struct commit_mark commit; // of the last transaction that has changed the table
    bool awaits_last_change;   // the slot is to send the mirror's `last_change` again
    size_t earlier_rows;       // of the block, from the transactions before that
};

struct change_batch batch_of(struct mirror *mirror);
void change_batch_cleanup(struct change_batch *batch);

static inline bool batch_is_empty(const struct change_batch *batch) {
    return !batch->rows && !batch->is_sealed;
}

// Precedes each change: it is one of this transaction.
void batch_enter(struct change_batch *batch, struct commit_mark commit);
// From now on, tuples have the columns of `table`, which are the first that the mirror knows.
MUST_CHECK int batch_bind(struct change_batch *batch, const struct wire_table *table,
                          struct error *err);
MUST_CHECK int batch_add(struct change_batch *batch, const struct row_change *change,
                         struct error *err);
MUST_CHECK int batch_truncate(struct change_batch *batch, struct error *err);
// Forgets the current transaction, and the earlier ones too if they were sealed with it.
void batch_roll_back(struct change_batch *batch);
// Between transactions, moves the mirror to `position`: lazily, if the batch is empty.
MUST_CHECK int batch_commit(struct change_batch *batch, uint64_t position, struct error *err);

// The table's parts as they would be with the sealed ones, in order of their partitions.
void batch_list_parts(const struct change_batch *batch, struct part_list *out);
// unchanged.c: fills the gaps of the block, whose columns are complete.
MUST_CHECK int batch_fill_gaps(struct change_batch *batch, struct error *err);
