// The inserts that a Distributed table has acknowledged and not yet delivered: one durable queue
// for each destination, sent in order in the background. A batch that its shard rejects is set
// aside, so that it blocks no other. Thread-safe.
#pragma once
#include "server/context/system_table.h"
#include "server/distributed/batch.h"

struct catalog_batch;
struct send_queues;

// Loads what the catalog has for the table, and starts sending it.
MUST_CHECK int send_queues_open(struct server *server, struct uuid table, const char *cluster,
                                struct send_queues **out, struct error *err);
// Waits for the sends under way, and starts no more. Idempotent.
void send_queues_close(struct send_queues *queues);
void send_queues_destroy(struct send_queues *queues); // closes it first; accepts NULL

struct queued_batch {
    const char *destination;
    struct batch batch;
};
// Stores them all durably, or none.
MUST_CHECK int send_queues_add(struct send_queues *queues, const struct queued_batch *batches,
                               size_t count, struct error *err);
void send_queues_pause(struct send_queues *queues, bool paused);
// Sends what is queued now, on this thread, even if sending is paused. What was set aside gets
// another try.
MUST_CHECK int send_queues_flush(struct send_queues *queues, struct query *query,
                                 struct error *err);
// Forgets every batch, and adds their removal to `batch`.
void send_queues_discard(struct send_queues *queues, struct catalog_batch *batch);

struct queue_status {
    const char *destination;
    bool paused;
    uint64_t errors, batches, bytes, broken_batches, broken_bytes;
    const struct error *last_error; // its code is 0 if there is none
    uint32_t last_error_s;
};
// Calls `visit` under a lock of rank LOCK_TABLE.
void send_queues_visit(struct send_queues *queues,
                       void (*visit)(void *context, const struct queue_status *status),
                       void *context);
