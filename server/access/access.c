// In the catalog:
//     access/ID  an entity
#include "server/access/access.h"

#include "base/mutex.h"
#include "server/access/change.h"
#include "server/access/users_xml.h"
#include "storage/catalog/catalog.h"

static const char KEY_PREFIX[] = "access/";

STATIC_MUTEX(changing, LOCK_DDL); // one change at a time, held across its commit
STATIC_MUTEX(mutex, LOCK_LEAF);   // a change takes both, a reader either
static struct entities *current;
static struct catalog *stored_in;

struct entities *access_entities(void) {
    LOCK(&mutex);
    if (current) current->refs++;
    return current;
}

// Leaves the former ones in `*entities`.
static void publish(struct entities **entities) {
    LOCK(&mutex);
    SWAP(current, *entities);
}

static int load_entity(void *entities, const char *key, struct slice value, struct error *err) {
    struct entity *entity = NULL;
    int code = entity_decode(value, &entity, err);
    if (code) return error_prefix(err, "Cannot read %s in the catalog: ", key), code;
    entities_put(entities, entity);
    return 0;
}

int access_load(const struct xml *users, struct catalog *catalog, entities_check_fn *check,
                struct error *err) {
    LOCK(&changing);
    AUTO(entities) *entities = entities_create(NULL);
    TRY(catalog_scan(catalog, KEY_PREFIX, load_entity, entities, err));
    TRY(users_xml_read(users, entities, err));
    const struct entity *culprit = NULL;
    if (check(entities, &culprit, err)) return xml_blame(users_xml_find(users, culprit), err);
    stored_in = catalog;
    publish(&entities);
    return 0;
}

void access_close(void) {
    AUTO(entities) *none = NULL;
    publish(&none);
}

// Records each entity of `these` that `others` lacks, or has another version of.
static void record(const struct entities *these, const struct entities *others, bool erases,
                   struct catalog_batch *batch) {
    for (enum entity_kind kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        EACH (entity, &these->of[kind]) {
            if (entities_find(others, kind, (*entity)->key) == *entity) continue;
            AUTO_FREE char *key = mem_printf("%s%s", KEY_PREFIX, uuid_format((*entity)->id).text);
            AUTO(buffer) bytes = {0};
            entity_encode(*entity, &bytes);
            if (erases)
                catalog_delete(batch, key);
            else
                catalog_put(batch, key, buffer_slice(&bytes));
        }
    }
}

int access_change(const struct statement *statement, struct catalog_batch *with,
                  struct error *err) {
    LOCK(&changing);
    AUTO(entities) *next = entities_create(current);
    AUTO(catalog_batch) batch = {0};
    TRY(entities_change(next, statement, err));
    record(current, next, true, &batch);
    record(next, current, false, &batch);
    catalog_batch_take(&batch, with);
    TRY(catalog_commit(stored_in, &batch, err));
    publish(&next);
    return 0;
}
