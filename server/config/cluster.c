#include "server/config/cluster.h"

#include "base/net.h"

#define XML_FAIL(node, err, code, ...)                                                             \
    (error_set(err, code, "", __VA_ARGS__), xml_blame(node, err), (code))

void cluster_host_locate(struct cluster_host *host, struct native_ports own) {
    host->on_this_machine = net_is_local(host->host);
    host->is_local = host->on_this_machine && host->port == (host->secure ? own.secure : own.plain);
}

static int read_host(const struct xml *node, struct native_ports own, struct cluster_host *out,
                     struct error *err) {
    uint64_t priority = 1;
    *out = (struct cluster_host){
        .host = xml_text(node, "host", ""),
        .user = xml_text(node, "user", "default"),
        .password = xml_text(node, "password", ""),
        .default_database = xml_text(node, "default_database", ""),
    };
    out->secure = xml_find(node, "secure") && !*xml_text(node, "secure", "");
    if (!out->secure) TRY(xml_bool(node, "secure", &out->secure, err));
    out->port = out->secure ? own.secure : own.plain;
    TRY(xml_port(node, "port", &out->port, err));
    TRY(xml_uint(node, "priority", &priority, err));
    if (!*out->host || !out->port)
        return XML_FAIL(node, err, ERR_NO_ELEMENTS_IN_CONFIG, "<%s> needs <host> and <port>",
                        node->name);
    out->priority = (int64_t)priority;
    cluster_host_locate(out, own);
    return 0;
}

// A <node> is a shard of one replica.
static int read_shard(const struct xml *node, struct native_ports own, struct arena *arena,
                      struct cluster_shard *out, struct error *err) {
    struct cluster_host host;
    out->weight = 1;
    TRY(xml_uint(node, "weight", &out->weight, err));
    TRY(xml_bool(node, "internal_replication", &out->internal_replication, err));
    if (out->weight > UINT32_MAX)
        return XML_FAIL(node, err, ERR_INVALID_CONFIG_PARAMETER, "<weight> is over %u", UINT32_MAX);
    if (text_equal(node->name, "node")) {
        TRY(read_host(node, own, &host, err));
        ARENA_PUSH(arena, &out->replicas, host);
    }
    for (size_t i = 0; i < node->children.count; i++) {
        if (!text_starts_with(node->children.items[i]->name, "replica")) continue;
        TRY(read_host(node->children.items[i], own, &host, err));
        ARENA_PUSH(arena, &out->replicas, host);
    }
    if (out->replicas.count) return 0;
    return XML_FAIL(node, err, ERR_NO_ELEMENTS_IN_CONFIG, "Shard %u has no <replica>", out->number);
}

static int read_cluster(const struct xml *node, struct native_ports own, struct arena *arena,
                        struct cluster *out, struct error *err) {
    *out = (struct cluster){.name = node->name, .secret = xml_text(node, "secret", "")};
    for (size_t i = 0; i < node->children.count; i++) {
        const struct xml *child = node->children.items[i];
        if (text_equal(child->name, "secret") ||
            text_equal(child->name, "allow_distributed_ddl_queries"))
            continue;
        if (!text_starts_with(child->name, "shard") && !text_equal(child->name, "node"))
            return XML_FAIL(child, err, ERR_UNKNOWN_ELEMENT_IN_CONFIG,
                            "<%s> is unknown; expected <shard>", child->name);
        struct cluster_shard shard = {.number = out->shards.count + 1};
        TRY(read_shard(child, own, arena, &shard, err));
        ARENA_PUSH(arena, &out->shards, shard);
    }
    return out->shards.count ? 0
                             : XML_FAIL(node, err, ERR_NO_ELEMENTS_IN_CONFIG, "It has no <shard>");
}

int clusters_read(const struct xml *remote_servers, struct native_ports own, struct arena *arena,
                  struct cluster_list *out, struct error *err) {
    for (size_t i = 0; remote_servers && i < remote_servers->children.count; i++) {
        struct cluster cluster;
        if (read_cluster(remote_servers->children.items[i], own, arena, &cluster, err)) {
            error_prefix(err, "The cluster %s in <remote_servers>: ", cluster.name);
            return error_nonzero(err->code);
        }
        ARENA_PUSH(arena, out, cluster);
    }
    return 0;
}

bool cluster_has_this_server(const struct cluster *cluster) {
    for (size_t i = 0; i < cluster->shards.count; i++)
        for (size_t j = 0; j < cluster->shards.items[i].replicas.count; j++)
            if (cluster->shards.items[i].replicas.items[j].is_local) return true;
    return false;
}
