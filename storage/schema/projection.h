// Projections: a part's rows once more, in another order or aggregated. A projection is laid out as
// a part of its own schema, within the bytes of the part that it belongs to.
#pragma once

#include "compute/expression/expr.h"
#include "sql/statement.h"

struct schema;

struct projection {
    const char *name, *query;
    bool aggregates;
    // What its columns hold, over the table's `stored`. The first `key_count` are its sorting key.
    // If it aggregates, the others are aggregates, whose states it holds.
    struct expr_list columns;
    size_t key_count;
    const struct schema *schema;
    uint64_t hash; // of all that its rows depend on
};

// For `schema_create`, which has made the columns.
MUST_CHECK int projections_declare(struct schema *schema, const struct create_table *create,
                                   struct error *err);
