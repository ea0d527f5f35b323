// What PostgreSQL's catalog says of a table.
#pragma once
#include "server/postgres/facts.h"

enum { PG_NAME_SIZE = 256 }; // a name has at most 63 characters

// What tells a column from any that has been, or will be, in its place.
struct column_identity {
    char name[PG_NAME_SIZE];
    uint32_t number, type;
    int32_t modifier;
};

struct source_column {
    struct column_identity id;
    const char *shown, *type_name; // as PostgreSQL would write them
    uint32_t element;              // the type behind any domain and array
    int32_t element_modifier;
    unsigned dimensions; // 0 unless it is an array
    bool is_nullable, in_identity;
    unsigned key_position;     // in the primary key, from 1; or 0
    const char *initial_value; // of the rows that are older than the column; NULL for NULL
};

struct source_table {
    uint32_t oid, file;   // the second changes whenever the table is rewritten
    uint64_t column_mark; // changes with the definition of any column
    const char *quoted;   // its schema and name, for a statement
    const char *shown;    // likewise, but quoted only if it must be
    char kind;            // 'r' for an ordinary table, 'p' for a partitioned one
    const char *unlogged; // it or a partition, if the WAL lacks its rows, as if it is foreign
    // A unique index that is the replica identity stands in for a missing primary key, but not in a
    // partitioned table, whose new partitions would lack it. A deferrable key counts as none.
    size_t key_size;
    VECTOR(struct source_column) columns;
    struct facts facts; // only with COLUMNS_REPLICATED
};

// PostgreSQL does not replicate generated columns.
enum source_columns { COLUMNS_ALL, COLUMNS_REPLICATED };

// `*out` lives in `arena`. Fails with ERR_UNKNOWN_TABLE.
MUST_CHECK int source_describe(struct pg *pg, const struct pg_target *target,
                               enum source_columns which, struct arena *arena,
                               struct source_table *out, struct error *err);
// NULL if there is none.
const struct source_column *source_find(const struct source_table *table, const char *name);

static inline bool column_identity_equal(const struct column_identity *a,
                                         const struct column_identity *b) {
    return a->number == b->number && a->type == b->type && a->modifier == b->modifier &&
           text_equal(a->name, b->name);
}
