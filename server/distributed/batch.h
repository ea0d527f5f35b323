// One block on its way from a sharded table to one destination, and delivering it.
#pragma once
#include "server/distributed/connections.h"

// A shard, any replica of which may take the block, or one particular replica.
struct destination {
    const struct cluster *cluster;
    const struct cluster_shard *shard;
    const struct cluster_host *host; // or NULL
};

// "shard1", or "shard1@host:9000".
const char *destination_name(struct destination destination, struct arena *arena);
// Fails if the cluster no longer has it.
MUST_CHECK int destination_find(const struct cluster *cluster, const char *name,
                                struct destination *out, struct error *err);

// It borrows all that it names.
struct batch {
    struct query_packet packet; // the INSERT; its settings include the batch's id
    const struct header *header;
    const struct block *block;
};

MUST_CHECK int batch_store(const struct batch *batch, struct buffer *out, struct error *err);
// What it names lives in `storage`.
MUST_CHECK int batch_load(struct slice bytes, struct named_block *storage, struct batch *out,
                          struct error *err);

// A delivery in two steps, so that several shards work at once.
struct delivery {
    struct server *server;
    struct query *query; // whose insert waits for it; NULL in the background
    const struct query_settings *settings;
    struct destination destination;
    struct batch batch;

    struct arena arena;
    struct replica_order replicas;
    size_t tried;
    struct remote *remote; // has been sent the batch
    bool is_done;
    struct buffer failures;
};

void delivery_cleanup(struct delivery *delivery);
// Sends the batch to the first replica that accepts a connection, unless this server is to take it.
MUST_CHECK int delivery_begin(struct delivery *delivery, struct error *err);
// Waits for the acknowledgement, and tries the other replicas if that one fails.
MUST_CHECK int delivery_finish(struct delivery *delivery, struct error *err);
