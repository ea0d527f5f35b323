// A replication slot, and the publication of the same name. ramet makes the names, and they need
// no quotes.
#pragma once
#include "server/postgres/source.h"
#include "storage/catalog/catalog.h"

// Fails, with the cure, unless the server and the user can have a slot.
MUST_CHECK int slot_check_server(struct pg *pg, struct error *err);

struct slot_report {
    bool is_usable;     // it exists, with its whole publication and the WAL that it needs
    bool is_active;     // a connection streams from it
    uint64_t confirmed; // it would send the transactions that commit from here on
    uint64_t source_lsn, held_bytes;
    uint64_t catalog_mark; // changes with the definition of any published table
    uint64_t snapshot_lsn; // the last one noted
};
MUST_CHECK int slot_inspect(struct pg *pg, const char *slot, struct slot_report *out,
                            struct error *err);

// Removes whatever is left of both, and makes an empty publication.
MUST_CHECK int slot_reset(struct pg *pg, const char *slot, struct error *err);
// Leaves a trace of a snapshot in the source, which a copy of its earlier files lacks.
MUST_CHECK int slot_note_snapshot(struct pg *pg, const char *slot, uint64_t lsn, struct error *err);
// Fails with ERR_BAD_ARGUMENTS if its changes are sent as those of a table that it is a part of.
MUST_CHECK int slot_publishes(struct pg *pg, const char *slot, const struct source_table *table,
                              bool *out, struct error *err);
MUST_CHECK int slot_publish(struct pg *pg, const char *slot, const struct source_table *table,
                            struct error *err);
// Takes one table out of the publication or, for the `oid` 0, removes the publication and the slot.
MUST_CHECK int slot_release(struct pg *pg, const char *slot, uint32_t oid, struct error *err);

// leftovers.c: `slot_release` for a table that is being dropped. If PostgreSQL cannot be reached,
// or `query` is NULL, the duty goes into `batch`, and a background thread keeps trying.
void slot_release_eventually(struct query *query, const struct pg_address *address,
                             const char *slot, uint32_t oid, struct catalog_batch *batch);
