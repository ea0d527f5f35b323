// Which tables a BACKUP or a RESTORE takes, and under which names. It lives in the query's arena.
#pragma once
#include "server/context/query.h"
#include "sql/backup.h"

struct schema;

struct chosen_table {
    struct table_name from, to;
    size_t index; // among those on offer
    const struct backup_element *element;
};

struct chosen_database {
    const char *from, *to;
    size_t index; // among those on offer
};

struct table_names {
    struct table_name *items;
    size_t count, capacity;
};

struct selection {
    VECTOR(struct chosen_table) tables;
    VECTOR(struct chosen_database) databases; // that are taken as a whole
};

// `missing` is the error code for what is not on offer.
MUST_CHECK int selection_make(struct query *query, const struct backup_statement *statement,
                              const struct name_list *databases, const struct table_names *tables,
                              int missing, struct selection *out, struct error *err);
// Parses a table's stored definition under its new name. What it says of the other chosen tables
// follows them to theirs, so that a restored view never reads or feeds the originals.
MUST_CHECK int selection_rename(struct query *query, const struct selection *selection,
                                const struct chosen_table *table, const char *definition,
                                struct statement **out, struct error *err);
// The ids in its PARTITIONS clause; without one, all are chosen.
MUST_CHECK int selection_partitions(struct query *query, const struct chosen_table *table,
                                    const struct schema *schema, struct name_list *out,
                                    struct error *err);
bool partition_is_chosen(const struct name_list *partitions, const char *id);
