// Running a SELECT.
#pragma once
#include "server/context/stream.h"

// Plans the SELECT that is the whole of `query`, and opens it as far as `query->stage`.
MUST_CHECK int select_open(struct query *query, const struct select *select, struct stream **out,
                           struct error *err);
// Opens the SELECT of an INSERT into a Distributed table of `cluster`. If it reads one of the same
// cluster, each shard is to run it behind `insert`, such as "INSERT INTO t ": `*is_stored` is then
// set, and the stream ends without rows once they have.
MUST_CHECK int select_open_for_insert(struct query *query, const struct select *select,
                                      const struct cluster *cluster, const char *insert,
                                      struct stream **out, bool *is_stored, struct error *err);
