// The messages of PostgreSQL's logical replication, in version 1 of its pgoutput protocol. A
// malformed one sets `failed` on its cursor.
#pragma once
#include "server/postgres/source.h"

uint64_t pg_read_number(struct cursor *in, size_t bytes); // big-endian
// As microseconds of the Unix epoch.
uint64_t pg_read_time(struct cursor *in);

struct wire_column {
    struct column_identity id; // without its number
    bool in_identity;
};

// What a Relation message says of a table, for the changes that follow it.
struct wire_table {
    uint32_t oid;
    VECTOR(struct wire_column) columns;
};

void pg_read_relation(struct cursor *in, struct wire_table *out);

struct cell {
    struct slice text; // its `data` is NULL for NULL
    bool is_unchanged; // a TOASTed value that is not sent
};

struct tuple {
    struct cell *items;
    size_t count, capacity;
};

// An INSERT has only the new tuple and a DELETE only the old one, of which only the replica
// identity need be there. An UPDATE has the old one at least if that has changed. An absent tuple
// is empty.
struct row_change {
    struct tuple old, new;
};

void row_change_cleanup(struct row_change *change);
// From behind the table's oid. The cells point into the message.
void pg_read_change(struct cursor *in, struct row_change *out);

// Tells the server that everything before `lsn` is durable.
MUST_CHECK int pg_confirm(struct pg *pg, uint64_t lsn, struct error *err);
