// The feeds of a server, and their threads. A feed is stopped for every change to it, so its thread
// shares nothing but the mirrors' status. Thread-safe.
#pragma once
#include "server/postgres/mirror.h"

// Adds the mirror to the feed of its slot, which it leaves stopped.
void feed_join(struct mirror *mirror);
// Afterwards no thread uses it. It may have left already.
void feed_leave(struct mirror *mirror);
// Runs its feed, unless the server has yet to load all tables and views.
void feed_start(struct mirror *mirror);

// Has it copied anew, with the columns that its source has now.
MUST_CHECK int feed_resync(struct mirror *mirror, struct error *err);
// Waits until a new mirror has its rows, or fails with whatever goes wrong first. At `deadline_ms`
// it succeeds, and the copying goes on.
MUST_CHECK int feed_await(struct mirror *mirror, struct query *query, uint64_t deadline_ms,
                          struct error *err);
enum { FIRST_SNAPSHOT_WAIT_MS = 10000 };
