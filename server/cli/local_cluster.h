// The folder of a local cluster: cluster.xml records its shape, and each process has a subfolder.
#pragma once
#include "base/arena.h"

struct local_shape {
    uint64_t shards, replicas, port_offset;
};

struct local_process {
    const char *name, *folder;
    uint16_t port; // a server's tcp_port, or ZooKeeper's
    uint16_t http_port, interserver_port;
    uint64_t shard;
};

// ZooKeeper, then the servers.
struct local_processes {
    struct local_process *items;
    size_t count, capacity;
};

struct local_processes local_cluster_processes(const char *folder, struct local_shape shape,
                                               struct arena *arena);
// Fails with ERR_FILE_DOESNT_EXIST if there is no cluster in the folder.
MUST_CHECK int local_cluster_load(const char *folder, struct local_shape *out, struct error *err);
// Writes the configuration of every process, and last the shape.
MUST_CHECK int local_cluster_create(const char *folder, struct local_shape shape,
                                    struct error *err);
