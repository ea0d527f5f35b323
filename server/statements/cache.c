// The size of the cache of decoded blocks, and SYSTEM DROP UNCOMPRESSED CACHE.
#include "server/context/statement.h"
#include "storage/part/block_cache.h"

static int start(struct server *server, struct error *err) {
    uint64_t memory = tracker_limit(tracker_root()), bytes = memory / 8;
    TRY(xml_uint(server->config->root, "uncompressed_cache_size", &bytes, err));
    block_cache_resize(memory ? MIN(bytes, memory / 2) : bytes);
    return 0;
}

static void stop(UNUSED struct server *server) { block_cache_clear(); }

REGISTER(service, block_cache) = {SERVICE_ENGINES, start, stop};

static int run_drop(UNUSED struct query *query, UNUSED const struct statement *statement,
                    UNUSED struct error *err) {
    block_cache_clear();
    return 0;
}

REGISTER(statement_handler, drop_uncompressed_cache) = {
    STATEMENT_SYSTEM, SYSTEM_DROP_UNCOMPRESSED_CACHE, .run = run_drop};
