// The half of a SELECT that other servers run, ready to be sent to them or to be run in process.
// It lives in the query's arena.
#pragma once
#include "server/context/shard_plan.h"
#include "server/context/trace.h"
#include "server/wire/remote.h"

struct shard_request {
    struct query *query;
    const struct shard_plan *plan;
    struct query_packet packet;
    VECTOR(struct external_block) externals; // the rows of the plan's tables
};

// `target` is the table on the other servers, as SQL.
MUST_CHECK int request_create(struct query *query, const struct shard_plan *plan,
                              const char *target, struct shard_request **out, struct error *err);
// Reads the plan's tables, once, before it is sent or run. Under EXPLAIN they stay empty.
MUST_CHECK int request_gather(struct shard_request *request, bool with_rows, struct error *err);

// What shardNum() and shardCount() are to say.
struct shard_position {
    uint32_t number, count;
};

// Sends it with `more` settings, which may be NULL, as a child of `span`.
MUST_CHECK int request_send(const struct shard_request *request, struct remote *remote,
                            struct shard_position position, const struct wire_settings *more,
                            const struct span *span, struct error *err);
// Opens it under `part`, a part of its query.
MUST_CHECK int request_open_here(const struct shard_request *request, struct query *part,
                                 struct stream **out, struct error *err);
// Gives a block of an answer the plan's types, as another server's table may have others.
MUST_CHECK int request_conform(const struct shard_request *request, struct block *block,
                               struct error *err);
// Ends the span of one sending. `failure` may be NULL.
void request_end_span(const struct shard_request *request, const struct span *span,
                      const struct cluster_host *host, const struct error *failure);
