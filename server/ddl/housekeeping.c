#include "server/ddl/housekeeping.h"

#include "base/clock.h"
#include "base/map.h"

// An earlier session's node may still be there, and would vanish with it.
static void announce_as(struct keeper *keeper, const char *path) {
    struct keeper_op ops[] = {{KEEPER_REMOVE, path, .version = KEEPER_ANY_VERSION},
                              {KEEPER_CREATE, path, .ephemeral = true}};
    if (keeper_call(keeper, &ops[1], 1, NULL) == KEEPER_NODE_EXISTS)
        keeper_call(keeper, ops, COUNT_OF(ops), NULL);
}

void ddl_announce(const struct server *server, const char *queue) {
    AUTO(arena) arena = {0};
    AUTO(map) announced = {0};
    struct error ignored;
    const char *folder = arena_printf(&arena, "%s" DDL_HOSTS_SUFFIX, queue);
    if (keeper_create_path(server->keeper, folder, &ignored)) return;
    const struct config *config = server->config; // read once: a reload may replace it meanwhile
    EACH (cluster, &config->clusters) {
        EACH (shard, &cluster->shards) {
            EACH (host, &shard->replicas) {
                if (!host->is_local) continue;
                const char *name =
                    ddl_host_node(&arena, "/", (struct ddl_host){(char *)host->host, host->port});
                char *path = arena_printf(&arena, "%s%s", folder, name);
                if (!map_put(&announced, slice_of(path), path)) announce_as(server->keeper, path);
            }
        }
    }
}

static bool is_finished(struct keeper *keeper, const char *node, struct slice bytes) {
    AUTO(arena) arena = {0};
    AUTO(ddl_entry) entry = {0};
    AUTO(keeper_reply) *listing = NULL;
    struct error ignored;
    if (ddl_entry_decode(bytes, &entry, &ignored) ||
        keeper_call(keeper, &(struct keeper_op){KEEPER_LIST, .path = node}, 1, &listing))
        return false;
    EACH (host, &entry.hosts) {
        if (!ddl_status_node(&arena, listing, *host)) return false;
    }
    return true;
}

void ddl_trim(const struct server *server, const char *queue, struct ddl_limits limits) {
    AUTO(keeper_reply) *listing = NULL;
    keeper_call(server->keeper, &(struct keeper_op){KEEPER_LIST, .path = queue}, 1, &listing);
    for (size_t i = 0; i + 1 < listing->child_count && !server->stopping; i++) {
        AUTO_FREE char *node = mem_printf("%s/%s", queue, listing->children[i]);
        AUTO(keeper_reply) *entry = NULL;
        uint64_t number = 0;
        if (!ddl_entry_number(listing->children[i], &number)) continue;
        if (keeper_call(server->keeper, &(struct keeper_op){KEEPER_GET, .path = node}, 1, &entry))
            return;
        int64_t age_s = (int64_t)wall_clock_s() - entry->stat.ctime_ms / 1000;
        bool is_expired = age_s > 0 && (uint64_t)age_s > limits.lifetime_s;
        bool is_surplus = listing->child_count - i > limits.entries;
        struct error ignored;
        if (!is_expired && !(is_surplus && is_finished(server->keeper, node, entry->data))) return;
        if (keeper_remove_tree(server->keeper, node, &ignored)) return;
    }
}
