// SYSTEM DROP UNCOMPRESSED CACHE.
#include "server/context/statement.h"
#include "storage/part/block_cache.h"

static void stop(UNUSED struct server *server) { block_cache_clear(); }

REGISTER(service, block_cache) = {SERVICE_ENGINES, .stop = stop};

static int run_drop(UNUSED struct query *query, UNUSED const struct statement *statement,
                    UNUSED struct error *err) {
    block_cache_clear();
    return 0;
}

REGISTER(statement_handler, drop_uncompressed_cache) = {
    STATEMENT_SYSTEM, SYSTEM_DROP_UNCOMPRESSED_CACHE, .run = run_drop};
