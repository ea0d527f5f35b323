// The tables that an insert reaches through materialized views. It lives in the query's arena.
#pragma once

#include "server/context/databases.h"
#include "server/ingest/squash.h"

enum { MAX_VIEW_DEPTH = 32 };

struct view_node;

struct view_edge {
    struct engine_table *view;
    struct view_node *target;
    struct view_node *echo; // if the view has TO and other views select from it, itself; or NULL
};

struct view_node {
    struct table_name name;
    struct relation *relation;
    const struct create_table *writer; // a view that writes to it; NULL for the source and echoes
    VECTOR(struct view_edge) edges;
    size_t height; // 1 more than the longest chain below it; 0 while it is being explored
    // What the current block has sent here and is not yet written, and how often it has been.
    struct squasher gathered;
    uint64_t chunks;
};

// Each node comes after all those that it feeds, so the source is last.
struct view_graph {
    struct view_node **items;
    size_t count, capacity;
};

MUST_CHECK int view_graph_build(struct query *query, struct table_name name,
                                struct relation *source, struct view_graph *out, struct error *err);
