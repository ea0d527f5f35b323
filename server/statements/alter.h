// ALTER TABLE.
#pragma once
#include "server/context/databases.h"

// alter_partitions.c. Runs commands that are all about partitions or parts.
MUST_CHECK int alter_partitions(struct query *query, const struct alter *alter, struct error *err);
// Waits, if `sync` is 2, until the other replicas have done what this one has.
MUST_CHECK int alter_await_replicas(struct query *query, struct engine_table *table, uint64_t sync,
                                    struct error *err);
MUST_CHECK int alter_refuse(const struct engine_table *table, enum alter_kind kind,
                            struct error *err);
