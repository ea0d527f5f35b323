// Running a SELECT.
#pragma once
#include "server/context/stream.h"

// Plans the SELECT that is the whole of `query`, and opens it as far as `query->stage`.
MUST_CHECK int select_open(struct query *query, const struct select *select, struct stream **out,
                           struct error *err);
