// A table's state as bytes: in ZooKeeper, so that the log behind it can go, and in each replica's
// catalog, so that it need not read the log from the start. Equal states give equal bytes.
#pragma once
#include "storage/replication/state.h"

void snapshot_encode(const struct table_state *state, struct buffer *out);
// Fills a zeroed state, which needs cleaning up even on failure. Every partition is then changed.
MUST_CHECK int snapshot_decode(struct slice bytes, struct table_state *out, struct error *err);
