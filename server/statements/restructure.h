// What the commands of an ALTER make of a table's definition.
#pragma once
#include "server/context/engine.h"

struct restructuring {
    struct query *query;
    struct create_table *create; // in the query's arena; it is changed in place
    const struct schema *before;
    bool is_merge_tree;
    // The outcome.
    const struct schema *after; // lives as long as the query
    enum change_guard guard;
    struct alter_commands rewrites; // the mutation that brings the parts up to date
};

// Applies those of the commands that change the structure, or fails with why it cannot be done.
// Whether the values fit a narrower type is left to the caller.
MUST_CHECK int restructure(struct restructuring *r, const struct alter_commands *commands,
                           struct error *err);

// rename_column.c
// Renames it wherever the definition's expressions name it.
void rename_column_in(struct create_table *create, const char *from, const char *to);
// Whether an expression, which may be NULL, names the column.
bool names_column(struct ast *node, const char *name);
