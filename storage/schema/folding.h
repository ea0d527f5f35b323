// What a table's engine makes of rows with equal sorting keys. storage/merge/fold.h does it.
#pragma once
#include "compute/expression/expr.h"
#include "sql/statement.h"

struct schema;

enum fold_kind {
    FOLD_NONE,
    FOLD_REPLACING,  // keeps the last row of the highest version
    FOLD_COLLAPSING, // a row of sign -1 cancels the one of sign 1 before it
    FOLD_VERSIONED,  // likewise in any order, with the version as the end of the sorting key
    FOLD_AGGREGATING,
    FOLD_SUMMING, // aggregates too
};

enum column_role {
    ROLE_FIRST, // the group's first row gives its value
    ROLE_AGGREGATE,
    ROLE_SUM,
    ROLE_MAP_KEY, // of a Nested whose name ends in Map, which is summed by its keys
    ROLE_MAP_VALUE,
};

struct folded_column {
    enum column_role role;
    const struct aggregate *aggregate; // AGGREGATE
    size_t map;                        // MAP_KEY, MAP_VALUE: the position of the map's first column
};

// Columns are named by their position in the schema's `stored`.
struct folding {
    enum fold_kind kind;
    ptrdiff_t version, deleted, sign;    // or -1
    const struct folded_column *columns; // AGGREGATING, SUMMING
    struct ast_list arguments;           // the engine's, without a replica's path and name
};

// Whether rows are only kept or dropped, and never combined.
static inline bool folding_selects(const struct folding *folding) {
    return folding->kind < FOLD_AGGREGATING;
}

// The engine that mirrors another system's table replaces rows by their `_version`, and takes a
// `_sign` of -1 as a tombstone. A row's versions are in the order of the parts that have them, and
// a row that leaves a partition leaves a tombstone there.
#define MIRROR_ENGINE "MaterializedPostgreSQL"
static inline bool folding_mirrors(const struct folding *folding) {
    return folding->kind == FOLD_REPLACING && folding->sign >= 0;
}
// "ReplacingMergeTree", without "Replicated".
const char *fold_engine_name(enum fold_kind kind);
// The engine's arguments, without a replica's path and name.
struct ast_list folding_arguments(const struct engine_clause *engine);
// For `schema_create`: the first needs its columns, and the second its keys too.
MUST_CHECK int folding_declare(struct schema *schema, const struct engine_clause *engine,
                               struct error *err);
MUST_CHECK int folding_assign_roles(struct schema *schema, struct error *err);
