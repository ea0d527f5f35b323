// The half of a SELECT that runs on each shard.
#pragma once
#include "compute/column/sort.h"
#include "server/context/stream.h"

// A GLOBAL JOIN's table or a large set, which each shard is sent.
struct shipped_table {
    const char *name;
    struct stream *rows; // not started yet
};

struct shard_plan {
    // The query is `head`, " FROM ", the shard's table, and `tail`.
    const char *head, *tail;
    enum query_stage stage;
    const struct header *header; // of what a shard answers, by position
    const struct expr *filter;   // over the table's stored columns, then its virtual ones; or NULL
    VECTOR(struct shipped_table) tables;
    struct sort_order order; // in which each shard answers, and the stream must too; may be empty
    bool is_write;           // an INSERT ... SELECT, which must not be tried twice
};
