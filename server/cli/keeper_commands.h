// What `ramet keeper-client` can do with a node. None of it writes.
#pragma once
#include "keeper-client/blocking.h"

typedef int keeper_command_fn(struct keeper *keeper, const char *path, struct error *err);
MUST_CHECK keeper_command_fn keeper_print_children, keeper_print_data, keeper_print_stat,
    keeper_print_tree;
// `path` is a replicated table's.
MUST_CHECK keeper_command_fn keeper_print_log;
MUST_CHECK int keeper_read(struct keeper *keeper, enum keeper_op_kind kind, const char *path,
                           struct keeper_reply **out, struct error *err);
