// The engine Dictionary. It is loaded by the first query that needs it, and again by the first one
// after its LIFETIME; meanwhile, and if that fails, the others use the rows that it has.
#pragma once
#include "server/context/engine.h"
#include "server/dictionary/contents.h"

struct dictionary_status {
    struct contents *contents; // NULL until it has been loaded
    uint64_t tried_ms;
    uint32_t started_s, loaded_s;
    uint64_t duration_ms, failures; // the latter since it was last loaded
    struct error failure;
};

struct dictionary {
    struct engine_table base;
    struct dictionary_shape shape; // these three are immutable
    uint64_t lifetime_ms;          // UINT64_MAX for ever
    struct arena arena;
    struct mutex mutex; // LOCK_TABLE; guards the rest
    struct dictionary_status status;
    size_t loaders;
    struct condition load_ended;
};

// NULL for a table of another engine.
struct dictionary *dictionary_of(struct engine_table *table);
// It stays valid until the query ends. It checks the right dictGet.
MUST_CHECK int dictionary_open(struct query *query, struct table_name name, struct dictionary **out,
                               struct error *err);
// Its rows, which stay valid until the query ends.
MUST_CHECK int dictionary_contents(struct dictionary *dictionary, struct query *query,
                                   const struct contents **out, struct error *err);
