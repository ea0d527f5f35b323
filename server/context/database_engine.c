// In the catalog:
//     database_engine/NAME  uint8 version; its CREATE DATABASE statement
#include "server/context/database_engine.h"

#include "base/map.h"
#include "base/mutex.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "sql/secrets.h"
#include "storage/catalog/catalog.h"
#include "storage/table/storage.h"

enum { RECORD_VERSION = 1 };
static const char prefix[] = "database_engine/";

DECLARE_REGISTRY(database_engine);

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map statements; // as text, by database

int database_engine_find(const char *name, const struct database_engine **out, struct error *err) {
    for (size_t i = 0; i < REGISTRY_COUNT(database_engine); i++)
        if (text_equal((*out = REGISTRY_AT(database_engine, i))->name, name)) return 0;
    return FAIL(err, ERR_UNKNOWN_DATABASE_ENGINE, "Unknown database engine %s", name);
}

const struct engine_clause *database_engine_of(const char *database, struct arena *arena) {
    const char *text;
    {
        LOCK(&mutex);
        text = arena_strdup(arena, map_get(&statements, slice_of(database)));
    }
    struct statement *statement = NULL;
    struct error printed_by_us;
    if (!text || parse_statement(slice_of(text), arena, &statement, &printed_by_us)) return NULL;
    return statement->database_engine;
}

void database_engine_show(const struct engine_clause *clause, struct buffer *out) {
    AUTO(buffer) text = {0};
    print_engine(&text, clause ? clause : &(struct engine_clause){.name = "Atomic"});
    hide_secrets(buffer_slice(&text), out);
}

static void print_stored(const struct statement *statement, struct buffer *out) {
    struct statement stored = {STATEMENT_CREATE_DATABASE, .name = statement->name,
                               .database_engine = statement->database_engine};
    print_statement(out, &stored, 0);
}

void database_engine_record(const struct statement *statement, struct catalog_batch *batch) {
    AUTO_FREE char *key = mem_printf("%s%s", prefix, statement->name);
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    print_stored(statement, &record);
    catalog_put(batch, key, buffer_slice(&record));
}

static void remember(const char *database, struct slice text) {
    LOCK(&mutex);
    mem_free(map_put(&statements, slice_of(database), mem_strndup(text.data, text.size)));
}

void database_engine_publish(const struct statement *statement) {
    AUTO(buffer) text = {0};
    print_stored(statement, &text);
    remember(statement->name, buffer_slice(&text));
}

void database_engine_erase(const char *database, struct catalog_batch *batch) {
    AUTO_FREE char *key = mem_printf("%s%s", prefix, database);
    catalog_delete(batch, key);
}

void database_engine_withdraw(const char *database) {
    LOCK(&mutex);
    mem_free(map_remove(&statements, slice_of(database)));
}

static int load_one(UNUSED void *context, const char *key, struct slice value, struct error *err) {
    if (!value.size || value.data[0] != RECORD_VERSION)
        return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, "Run the newer ramet that wrote it.",
                         "The catalog's %s has an unknown format", key);
    remember(key + strlen(prefix), SLICE(value.data + 1, value.size - 1));
    return 0;
}

static int load_all(struct server *server, struct error *err) {
    return catalog_scan(storage_catalog(server->storage), prefix, load_one, NULL, err);
}

static void forget_all(UNUSED struct server *server) {
    LOCK(&mutex);
    MAP_EACH (entry, &statements) mem_free(entry->value);
    map_cleanup(&statements);
}

REGISTER(service, database_engines) = {SERVICE_ENGINES, load_all, forget_all};
