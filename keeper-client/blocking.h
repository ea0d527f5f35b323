// ZooKeeper requests that wait for their answer. Never call them from a callback of the session.
#pragma once
#include "keeper-client/keeper.h"

// Waits for a connection, sends, and waits for the reply. It never sends a request twice.
// `reply`, unless NULL, is always set.
enum keeper_code keeper_call(struct keeper *keeper, const struct keeper_op *ops, size_t count,
                             struct keeper_reply **reply);
// Sends `count` separate requests of one operation each before waiting, and sets as many replies.
void keeper_call_each(struct keeper *keeper, const struct keeper_op *ops, size_t count,
                      struct keeper_reply **replies);

// Creates an empty node and its ancestors, where they are missing.
MUST_CHECK int keeper_create_path(struct keeper *keeper, const char *path, struct error *err);
// Removes a node and all under it. A missing node is no error.
MUST_CHECK int keeper_remove_tree(struct keeper *keeper, const char *path, struct error *err);
