// The first argument of remote(): shards between commas, replicas between bars, and patterns such
// as "db{1..3}-{a|b}:9000".
#pragma once
#include "server/config/config.h"

// Each host is a copy of `login` with its address filled in. At most 1000.
MUST_CHECK int cluster_of_addresses(const struct config *config, const char *addresses,
                                    struct cluster_host login, struct arena *arena,
                                    struct cluster *out, struct error *err);
