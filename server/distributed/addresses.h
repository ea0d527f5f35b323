// The addresses of other servers, as statements give them.
#pragma once
#include "server/config/config.h"

struct address {
    const char *host;
    uint16_t port;
};

// Reads "host", "host:9000" or "[::1]:9000". Fails unless <remote_url_allow_hosts> allows it.
MUST_CHECK int address_admit(const struct config *config, const char *text, uint16_t usual_port,
                             struct arena *arena, struct address *out, struct error *err);

// The first argument of remote(): shards between commas, replicas between bars, and patterns such
// as "db{1..3}-{a|b}:9000". Each host is a copy of `login` with its address filled in. At most
// 1000.
MUST_CHECK int cluster_of_addresses(const struct config *config, const char *addresses,
                                    struct cluster_host login, struct arena *arena,
                                    struct cluster *out, struct error *err);
