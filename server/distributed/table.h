// The engine Distributed.
#pragma once
#include "server/context/engine.h"
#include "server/distributed/queue.h"

// NULL for a table of another engine.
struct send_queues *distributed_queues(struct engine_table *table);
// An argument that names something: a bare word, or a constant string such as currentDatabase().
MUST_CHECK int name_argument(struct query *query, const struct ast *node, const char **out,
                             struct error *err);
