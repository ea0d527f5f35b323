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

// Scripts drop ClickHouse's other caches, and nothing is held in any such.
static int drop_nothing(UNUSED struct query *query, UNUSED const struct statement *statement,
                        UNUSED struct error *err) {
    return 0;
}

REGISTER(statement_handler, drop_other_cache) = {STATEMENT_SYSTEM, SYSTEM_DROP_OTHER_CACHE,
                                                 .run = drop_nothing};
