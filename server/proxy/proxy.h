// One HTTP address for the clusters of a configuration: `database=*NAME` goes to a live server of
// the cluster NAME. The servers log the user in; the proxy holds no rights of its own.
#pragma once
#include "server/listeners/connection.h"

struct proxy_options {
    const char *name;    // by which it names itself in replies
    const char *cluster; // for requests that name none; or NULL
};

// Its connections' `server` needs only a configuration and an event loop. `options` outlive it.
const struct protocol *proxy_protocol(const struct proxy_options *options);
