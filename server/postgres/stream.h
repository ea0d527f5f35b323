// Applies a slot's changes to the mirrors of its feed.
#pragma once
#include "server/postgres/mirror.h"

// Follows `snapshots_take`, on the same connections. It returns only with an error, as when the
// feed is stopped.
MUST_CHECK int stream_follow(struct feed *feed, struct pg *control, struct pg *replication,
                             struct error *err);
