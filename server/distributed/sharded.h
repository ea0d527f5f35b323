// A table whose rows are on the shards of a cluster: a Distributed table, cluster() or remote().
#pragma once
#include "server/context/relation.h"
#include "server/context/shard_plan.h"

struct send_queues;

// What it names outlives the query that uses it.
struct sharded {
    const struct cluster *cluster;
    const char *target; // the shards' table as SQL: "db.table", or a table function
    bool is_function;
    const struct schema *schema;
    const struct ast *key;      // the sharding key, or NULL
    struct send_queues *queues; // NULL if every insert waits for the shards
    bool is_clickhouse;         // its servers are asked only for rows, and are sent no settings
};

// The virtual column _shard_num.
const struct header *sharded_virtual_columns(void);

// read.c
MUST_CHECK int sharded_read(const struct sharded *table, struct query *query,
                            const struct shard_plan *plan, struct stream **out, struct error *err);
// clickhouse.c
// The table `shards`, with all of a query's work done on this server.
struct relation *clickhouse_relation(struct relation *shards, const struct sharded *table,
                                     struct query *query);
// write.c
MUST_CHECK int sharded_write(const struct sharded *table, struct query *query, struct sink **out,
                             struct error *err);

// key.c
// The key over the schema's stored columns. It must be an integer.
MUST_CHECK int sharding_key_bind(const struct schema *schema, const struct ast *key,
                                 const struct expr_builder *builder, const struct expr **out,
                                 struct error *err);
// Writes each row's shard, from 0: the key modulo the total weight falls in that shard's range.
MUST_CHECK int sharding_assign(const struct cluster *cluster, const struct expr *key,
                               const struct block *block, uint32_t *shards, struct error *err);
// Marks the shards that can hold a row that passes `filter`; `*pruned` says if the key could tell.
MUST_CHECK int sharding_prune(const struct sharded *table, struct query *query,
                              const struct expr *filter, bool *needed, bool *pruned,
                              struct error *err);
