#include "server/statements/claim.h"

#include "base/clock.h"
#include "server/context/system_table.h"

enum { CHECK_INTERVAL_MS = 100 };

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct condition released;
static VECTOR(const struct claim *) claims;

static bool conflict(struct table_name a, struct table_name b) {
    return text_equal(a.database, b.database) &&
           (!a.table || !b.table || text_equal(a.table, b.table));
}

static bool is_free(const struct table_name *names, size_t count) {
    for (size_t c = 0; c < claims.count; c++)
        for (size_t held = 0; held < claims.items[c]->count; held++)
            for (size_t i = 0; i < count; i++)
                if (conflict(claims.items[c]->names[held], names[i])) return false;
    return true;
}

static bool take_soon(struct claim *claim, const struct table_name *names, size_t count) {
    LOCK(&mutex);
    uint64_t deadline_ms = clock_ms() + CHECK_INTERVAL_MS;
    while (!is_free(names, count))
        if (!condition_wait_until(&released, &mutex, deadline_ms)) return false;
    *claim = (struct claim){names, count};
    VECTOR_PUSH(&claims, claim);
    return true;
}

int claim_take(struct claim *claim, struct query *query, const struct table_name *names,
               size_t count, struct error *err) {
    for (size_t i = 0; i < count; i++) TRY(check_changeable(names[i], err));
    while (!take_soon(claim, names, count)) TRY(query_check(query, err));
    return 0;
}

void claim_cleanup(struct claim *claim) {
    if (!claim->names) return;
    LOCK(&mutex);
    for (size_t i = 0; i < claims.count; i++)
        if (claims.items[i] == claim) VECTOR_REMOVE(&claims, i);
    condition_broadcast(&released);
}

static int check_length(const char *name, struct error *err) {
    if (name[0] && strlen(name) < TABLE_NAME_SIZE) return 0;
    return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A name must have from 1 to %d bytes, not %zu",
                TABLE_NAME_SIZE - 1, strlen(name));
}

int check_changeable(struct table_name name, struct error *err) {
    if (is_system_database(name.database))
        return FAIL(err, ERR_QUERY_IS_PROHIBITED, "The database %s belongs to the server",
                    name.database);
    TRY(check_length(name.database, err));
    return name.table ? check_length(name.table, err) : 0;
}

int commit_statement(struct query *query, struct catalog_batch *batch, struct error *err) {
    catalog_batch_take(batch, query->commit_with);
    return catalog_commit(storage_catalog(query->server->storage), batch, err);
}
