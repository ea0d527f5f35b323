// The slots of dropped mirrors that could not be removed at the time. Each would hold PostgreSQL's
// WAL for ever, so a thread keeps trying. In the catalog:
//     leftover_slot/NAME  uint8 version; the strings endpoint, database, user and password
#include "base/log.h"
#include "base/pool.h"
#include "server/ingest/feeder.h"
#include "server/postgres/slot.h"
#include "storage/table/storage.h"

enum { RECORD_VERSION = 1, TRY_SECONDS = 5 };
static const char prefix[] = "leftover_slot/";

struct leftover {
    struct arena arena;
    const char *slot;
    struct pg_address address;
};

static struct feeder feeder;
static struct pool *pool;
STATIC_MUTEX(mutex, LOCK_MAILBOX);
static VECTOR(struct leftover *) leftovers;
static bool is_sweeping;

static int release(const struct pg_address *address, const char *slot, uint32_t oid,
                   struct error *err) {
    AUTO(query) *query = feeder_query(&feeder);
    query->settings.max_execution_time = TRY_SECONDS;
    AUTO(pg) *pg = NULL;
    TRY(pg_connect(query, address, PG_PLAIN, &pg, err));
    return slot_release(pg, slot, oid, err);
}

static void leftover_destroy(struct leftover *leftover) {
    arena_cleanup(&leftover->arena);
    mem_free(leftover);
}

// Only the sweeping thread removes one, so it may use it without the lock.
static struct leftover *leftover_at(size_t index) {
    LOCK(&mutex);
    is_sweeping = leftovers.count;
    return leftovers.count ? leftovers.items[index % leftovers.count] : NULL;
}

static void forget(struct leftover *leftover) {
    AUTO(catalog_batch) batch = {0};
    catalog_delete(&batch, arena_printf(&leftover->arena, "%s%s", prefix, leftover->slot));
    catalog_commit_lazy(storage_catalog(feeder.server->storage), &batch);
    LOCK(&mutex);
    for (size_t i = leftovers.count; i-- > 0;)
        if (leftovers.items[i] == leftover) VECTOR_REMOVE(&leftovers, i);
    leftover_destroy(leftover);
}

static void sweep(UNUSED void *argument) {
    struct leftover *leftover;
    uint64_t pause_ms = 0;
    for (size_t turn = 0; !feeder.stopping && (leftover = leftover_at(turn)); turn++) {
        struct error err;
        feeder_sleep(&feeder, pause_ms = feeder_backoff_ms(pause_ms));
        if (!release(&leftover->address, leftover->slot, 0, &err)) forget(leftover);
    }
}

static int add(UNUSED void *context, const char *key, struct slice record, struct error *err) {
    TRACK(tracker_root());
    struct cursor in = cursor_of(record);
    if (cursor_u8(&in) != RECORD_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    struct leftover *leftover = NEW(leftover);
    const char *texts[4];
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i] = arena_text(&leftover->arena, cursor_string(&in));
    leftover->address = (struct pg_address){texts[0], texts[1], texts[2], texts[3]};
    leftover->slot = arena_strdup(&leftover->arena, key + strlen(prefix));
    bool starts;
    {
        LOCK(&mutex);
        VECTOR_PUSH(&leftovers, leftover);
        starts = !is_sweeping;
        is_sweeping = true;
    }
    if (starts) pool_submit(pool, sweep, NULL);
    return 0;
}

void slot_release_eventually(struct query *query, const struct pg_address *address,
                             const char *slot, uint32_t oid, struct catalog_batch *batch) {
    struct error err;
    if (query && !release(address, slot, oid, &err)) return;
    if (query) log_warning("Cannot yet release the replication slot %s: %s", slot, err.message);
    if (oid) return; // a table that stays published holds no WAL
    AUTO_FREE char *key = mem_printf("%s%s", prefix, slot);
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    const char *texts[] = {address->endpoint, address->database, address->user, address->password};
    for (size_t i = 0; i < COUNT_OF(texts); i++) buffer_put_string(&record, slice_of(texts[i]));
    catalog_put(batch, key, buffer_slice(&record));
    (void)!add(NULL, key, buffer_slice(&record), &err);
}

static void stop_sweeping(UNUSED struct server *server) {
    feeder_stop(&feeder);
    pool_destroy(pool);
    feeder_cleanup(&feeder);
    EACH (leftover, &leftovers) leftover_destroy(*leftover);
    VECTOR_FREE(&leftovers);
    is_sweeping = false;
}

static int start_sweeping(struct server *server, struct error *err) {
    feeder_init(&feeder, server);
    pool = pool_create("slots", 1);
    int code = catalog_scan(storage_catalog(server->storage), prefix, add, NULL, err);
    if (code) stop_sweeping(server);
    return code;
}

static void warn(UNUSED struct server *server, struct arena *arena, struct name_list *out) {
    LOCK(&mutex);
    EACH (leftover, &leftovers)
        ARENA_PUSH(arena, out,
                   arena_printf(arena,
                                "The replication slot %s of a dropped table still holds WAL in "
                                "PostgreSQL at %s. It is removed once that can be reached.",
                                (*leftover)->slot, (*leftover)->address.endpoint));
}

REGISTER(service, leftover_slots) = {SERVICE_ENGINES, start_sweeping, stop_sweeping, warn};
