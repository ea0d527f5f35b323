// A server's configuration. Immutable once loaded.
#pragma once
#include "base/file.h"
#include "base/log.h"
#include "server/config/cluster.h"

struct macro {
    const char *name, *value;
};

struct config {
    const char *path;        // of the main file, or NULL
    const char *users_path;  // or NULL
    const struct xml *root;  // each module reads its own section, such as <merge_tree>
    const struct xml *users; // the root of users.xml
    const char *data_folder; // absolute, with a final slash
    const char *host_name, *display_name, *default_database;
    struct name_list listen_hosts;
    bool listen_try;                                // an address that cannot be bound is skipped
    uint16_t http_port, tcp_port, interserver_port; // 0 for none
    uint16_t https_port, tcp_secure_port;           // likewise
    bool interserver_is_secure;
    const char *public_host;      // the first of `listen_hosts` that the network can reach, or NULL
    const char *interserver_host; // by which replicas reach this server
    struct log_options log;
    VECTOR(struct macro) macros;
    struct cluster_list clusters;
    struct arena arena;
};

// With a NULL `path`, the configuration of a server that runs alone on loopback.
MUST_CHECK int config_load(const char *path, struct config **out, struct error *err);
// Reads the files of `old`, which outlives the result, again. The data folder, the host's name and
// the addresses that it listens on stay as they are.
MUST_CHECK int config_reload(const struct config *old, struct config **out, struct error *err);
bool config_has_tls_port(const struct config *config);
void config_destroy(struct config *config);
DEFINE_CLEANUP(config, config_destroy)

// Replaces each {name} with the value from `extra`, such as {table}, or else from <macros>.
MUST_CHECK int config_expand(const struct config *config, const char *text,
                             const struct macro *extra, size_t extra_count, struct arena *arena,
                             const char **out, struct error *err);
// Expands macros in `name` first. Fails with ERR_CLUSTER_DOESNT_EXIST.
MUST_CHECK int config_cluster(const struct config *config, const char *name,
                              const struct cluster **out, struct error *err);

static inline struct native_ports config_own_ports(const struct config *config) {
    return (struct native_ports){config->tcp_port, config->tcp_secure_port};
}
