// Making and removing a table's nodes in ZooKeeper. Both are safe to repeat, and to run on many
// servers at once. They wait for ZooKeeper.
#pragma once
#include "keeper-client/keeper.h"
#include "storage/replication/layout.h"

// Makes a table with this metadata at `path`, unless there is one.
MUST_CHECK int registry_create(struct keeper *keeper, const char *path,
                               const struct metadata *metadata, struct error *err);
// Publishes a replica's saved state, which it changes, as a new generation; unless the path already
// has another generation than that state's.
MUST_CHECK int registry_restore(struct keeper *keeper, const char *path, struct table_state *saved,
                                struct error *err);
// Removes the nodes of a generation whose last replica has left. It frees the path in one step.
MUST_CHECK int registry_remove(struct keeper *keeper, struct layout layout, struct error *err);
