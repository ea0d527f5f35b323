// Requests and replies in the terms of libzookeeper_mt. Private to this folder.
#pragma once
#include <zookeeper/zookeeper.h>

#include "keeper-client/keeper.h"

// Hands a request to the library, which will call `done`. If it returns anything but KEEPER_OK,
// nothing was sent and `done` is not called. Watches go to the handle's own watcher.
enum keeper_code wire_send(zhandle_t *handle, const struct ACL_vector *acl,
                           const struct keeper_op *ops, size_t count, keeper_reply_fn *done,
                           void *context);
