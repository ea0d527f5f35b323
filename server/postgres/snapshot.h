// Copies the tables that need it, as of the very point from which the slot goes on for them.
#pragma once
#include "server/postgres/mirror.h"
#include "server/postgres/slot.h"

// Afterwards the slot exists, and each mirror either is paused or has a position that the slot can
// serve. `control` is a plain connection, and `replication` one that has not begun to stream.
MUST_CHECK int snapshots_take(struct feed *feed, struct pg *control, struct pg *replication,
                              struct error *err);
