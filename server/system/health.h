// What the findings, the metrics and /replicas_status all ask about a table.
#pragma once
#include "server/replicated/replicated.h"

// For how many seconds the replica has lacked an inserted part, or been read-only.
uint64_t health_delay_s(const struct replica_report *report);
// The delay from which /replicas_status fails; UINT64_MAX for none.
uint64_t health_delay_limit_s(struct table *table);

struct partition_size {
    const char *id;
    uint64_t parts;
};

struct partition_sizes {
    struct partition_size *items;
    size_t count, capacity;
};

// How many active parts each partition has, in `arena`.
struct partition_sizes health_partitions(struct table *table, struct arena *arena);
