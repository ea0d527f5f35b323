// What PostgreSQL's catalog says that a table's rows depend on, beyond its columns: its partitions,
// the labels of its enums, the fields of its composite types, its primary key. DDL on those changes
// what the table shows, and replicates no row. So a mirror keeps the facts that held for its rows,
// and needs a new snapshot once they no longer do.
#pragma once
#include "server/postgres/connection.h"

struct fact {
    uint64_t hash;
    bool may_appear; // it says nothing of the rows that are older than it
};

// In order of their hashes.
struct facts {
    struct fact *items;
    size_t count, capacity;
};

// SQL for a WITH RECURSIVE that has defined `roots`, the oids of some tables. `tree` is those and
// all their partitions. `types` is what their columns are made of; `is_whole` unless it is inside
// an array, a range or a composite.
#define TREE_OF_ROOTS                                                                              \
    "tree(oid) AS (TABLE roots UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = "   \
    "  tree.oid WHERE (SELECT relispartition FROM pg_class WHERE oid = inhrelid)) "
#define TYPES_OF_ROOTS                                                                             \
    "types(oid, is_whole) AS (SELECT atttypid, true FROM pg_attribute "                            \
    "  WHERE attrelid = ANY(ARRAY(TABLE roots)) AND atttypid >= 16384 AND attgenerated = '' "      \
    "  UNION SELECT part, is_whole AND typtype = 'd' FROM types JOIN pg_type t USING (oid), "      \
    "  LATERAL (SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid UNION ALL "            \
    "    SELECT refobjid FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid = t.oid "    \
    "    AND refclassid = classid) parts(part) WHERE part >= 16384) "

// `*out` lives in `arena`, and is never empty.
MUST_CHECK int facts_read(struct pg *pg, uint32_t table, struct arena *arena, struct facts *out,
                          struct error *err);
// Whether rows that were right under `known` still are.
bool facts_still_hold(const struct facts *known, const struct facts *now);

bool facts_have_partition(const struct facts *facts, uint32_t oid);
// False only if `type` is an enum, and `text` none of its labels.
bool facts_allow_value(const struct facts *facts, uint32_t type, struct slice text);
