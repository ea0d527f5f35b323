// In the catalog:
//     database/NAME  uint8 version
//     table/UUID     uint8 version; uint8 its `enum table_standing`; uint32 when it was last
//                    changed; its CREATE TABLE statement, as in storage/schema/history.h
#include "server/context/databases.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/guess.h"
#include "base/log.h"
#include "server/context/detached_tables.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/unopened.h"
#include "sql/print.h"
#include "storage/schema/history.h"

enum { RECORD_VERSION = 1 };

static const char database_prefix[] = "database/", table_prefix[] = "table/";

STATIC_MUTEX(mutex, LOCK_DATABASES); // also guards each table's label and definition
static struct map databases;         // by name, a `struct database`

struct database {
    struct map tables; // by name; first, so that the database is also this map
    char comment[];
};

static struct map *tables_of(const char *database) {
    return map_get(&databases, slice_of(database));
}

bool database_exists(const char *database) {
    LOCK(&mutex);
    return tables_of(database) != NULL;
}

int database_require(const char *database, struct error *err) {
    if (database_exists(database)) return 0;
    return FAIL_HINT(err, ERR_UNKNOWN_DATABASE, "SHOW DATABASES lists them.",
                     "Database %s does not exist", database);
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct name_list sorted_names(const struct map *map, struct arena *arena) {
    struct name_list names = {0};
    MAP_EACH (entry, map) ARENA_PUSH(arena, &names, arena_text(arena, entry->key));
    if (names.count) qsort(names.items, names.count, sizeof *names.items, compare_texts);
    return names;
}

struct name_list databases_names(struct arena *arena) {
    LOCK(&mutex);
    return sorted_names(&databases, arena);
}

struct engine_table *databases_find(struct query *query, struct table_name name) {
    LOCK(&mutex);
    struct map *tables = tables_of(name.database);
    return tables ? engine_table_hold(map_get(tables, slice_of(name.table)), query) : NULL;
}

static const char *hint_for_missing(struct query *query, struct table_name name) {
    struct guess guess = guess_start(name.table, "SHOW TABLES lists them.");
    struct table_list tables = databases_tables(query, name.database);
    EACH (table, &tables) {
        struct table_label label = engine_table_label(*table);
        if (query_may_see(query, label.database, label.table)) guess_consider(&guess, label.table);
    }
    for (size_t i = 0; i < REGISTRY_COUNT(system_table); i++)
        if (text_equal(system_table_database(REGISTRY_AT(system_table, i)), name.database))
            guess_consider(&guess, REGISTRY_AT(system_table, i)->name);
    return arena_strdup(&query->arena, guess.hint);
}

int databases_get(struct query *query, struct table_name name, struct engine_table **out,
                  struct error *err) {
    *out = databases_find(query, name);
    if (*out) return 0;
    TRY(database_require(name.database, err));
    return FAIL_HINT(err, ERR_UNKNOWN_TABLE, hint_for_missing(query, name),
                     "Table %s.%s does not exist", name.database, name.table);
}

static int check_opened(struct engine_table *table, struct error *err) {
    const struct error *cause = unopened_cause(table);
    if (!cause) return 0;
    struct table_label label = engine_table_label(table);
    return FAIL_HINT(
        err, cause->code, "Remove the cause and restart the server, or drop the table.",
        "Table %s.%s could not be opened: %s", label.database, label.table, cause->message);
}

int databases_get_opened(struct query *query, struct table_name name, struct engine_table **out,
                         struct error *err) {
    TRY(databases_get(query, name, out, err));
    return check_opened(*out, err);
}

int databases_open_table(struct query *query, struct table_name name, struct relation **out,
                         struct error *err) {
    struct engine_table *table = NULL;
    TRY(databases_get_opened(query, name, &table, err));
    *out = engine_table_relation(table, query);
    return 0;
}

struct table_list databases_tables(struct query *query, const char *database) {
    struct table_list list = {0};
    LOCK(&mutex);
    struct name_list all = sorted_names(&databases, &query->arena);
    for (size_t i = 0; i < all.count; i++) {
        if (database && !text_equal(database, all.items[i])) continue;
        struct map *tables = tables_of(all.items[i]);
        struct name_list names = sorted_names(tables, &query->arena);
        for (size_t j = 0; j < names.count; j++)
            ARENA_PUSH(&query->arena, &list,
                       engine_table_hold(map_get(tables, slice_of(names.items[j])), query));
    }
    return list;
}

static bool is_allowed(const struct column *values, const char *name) {
    for (size_t i = 0; values && i < values->rows; i++)
        if (slice_is(column_get_string(values, i), name)) return true;
    return !values;
}

// The only values of a column that the request's filter lets through, or NULL.
static const struct column *allowed_names(struct query *query, const struct read_request *request,
                                          const char *column) {
    ptrdiff_t position = header_find(request->columns, column);
    const struct column *values = NULL;
    return request->filter && position >= 0 &&
                   filter_allowed_values(query, request->filter, position, &values)
               ? values
               : NULL;
}

struct table_list databases_visible_tables(struct query *query, const struct read_request *request,
                                           const char *name_column) {
    const struct column *in_databases = allowed_names(query, request, "database");
    const struct column *in_tables = allowed_names(query, request, name_column);
    struct table_list tables = databases_tables(query, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < tables.count; i++) {
        struct table_label label = engine_table_label(tables.items[i]);
        if (is_allowed(in_databases, label.database) && is_allowed(in_tables, label.table) &&
            query_may_see(query, label.database, label.table))
            tables.items[kept++] = tables.items[i];
    }
    tables.count = kept;
    return tables;
}

static char *table_key(struct uuid uuid) {
    return mem_printf("%s%s", table_prefix, uuid_format(uuid).text);
}

struct engine_table *databases_find_uuid(struct uuid uuid) {
    LOCK(&mutex);
    MAP_EACH (database, &databases)
        MAP_EACH (entry, database->value)
            if (uuid_equal(((struct engine_table *)entry->value)->uuid, uuid))
                return engine_table_ref(entry->value);
    return NULL;
}

bool databases_have_uuid(struct uuid uuid) {
    AUTO(engine_table) *table = databases_find_uuid(uuid);
    return table;
}

struct table_label engine_table_label(struct engine_table *table) {
    LOCK(&mutex);
    return table->label;
}

int engine_table_definition(struct engine_table *table, struct arena *arena, struct statement **out,
                            struct error *err) {
    const char *text, *structure;
    {
        LOCK(&mutex);
        text = arena_strdup(arena, table->definition);
        structure = arena_strdup(arena, table->structure);
    }
    struct statement *shared = NULL;
    TRY(history_parse(slice_of(text), arena, out, err));
    if (structure) TRY(history_parse(slice_of(structure), arena, &shared, err));
    if (shared) history_adopt(&(*out)->create_table, &shared->create_table);
    return 0;
}

int engine_table_restructure(struct engine_table *table, const char *structure, struct error *err) {
    TRACK(tracker_root());
    AUTO(arena) arena = {0};
    AUTO(schema) *schema = NULL;
    struct statement *shared = NULL;
    TRY(history_parse(slice_of(structure), &arena, &shared, err));
    if (shared->create_table.version <= table_schema(table->parts)->version) return 0;
    TRY(schema_create(&shared->create_table, &schema, err));
    LOCK(&mutex);
    mem_free(table->structure);
    table->structure = mem_strdup(structure);
    table->changed_s = wall_clock_s();
    table_change_schema(table->parts, schema);
    return 0;
}

void databases_record(const char *database, const char *comment, struct catalog_batch *batch) {
    AUTO_FREE char *key = mem_printf("%s%s", database_prefix, database);
    AUTO_FREE char *record = mem_printf("%c%s", RECORD_VERSION, comment);
    catalog_put(batch, key, slice_of(record));
}

void databases_erase(const char *database, struct catalog_batch *batch) {
    AUTO_FREE char *key = mem_printf("%s%s", database_prefix, database);
    catalog_delete(batch, key);
}

void databases_publish(const char *database, const char *comment) {
    LOCK(&mutex);
    if (tables_of(database)) return;
    struct database *added = mem_alloc(sizeof *added + strlen(comment) + 1);
    memcpy(added->comment, comment, strlen(comment) + 1);
    map_put(&databases, slice_of(database), added);
}

const char *database_comment(const char *database, struct arena *arena) {
    LOCK(&mutex);
    const struct database *found = map_get(&databases, slice_of(database));
    return found && *found->comment ? arena_strdup(arena, found->comment) : NULL;
}

void databases_withdraw(const char *database) {
    LOCK(&mutex);
    AUTO_FREE struct map *tables = map_remove(&databases, slice_of(database));
    ASSERT(tables && !tables->count);
    map_cleanup(tables);
}

void databases_print_definition(const struct create_table *create, struct buffer *out) {
    history_print(create, out);
    struct statement statement = {STATEMENT_CREATE_TABLE, .create_table = *create};
    struct create_table *kept = &statement.create_table;
    kept->uuid = NULL;
    kept->or_replace = kept->must_exist = kept->is_empty = false;
    kept->like = (struct table_name){0};
    if (!keeps_select(create)) kept->select = NULL;
    struct materialized view =
        create->materialized ? *create->materialized : (struct materialized){0};
    view.populate = view.empty = false;
    if (create->materialized) kept->materialized = &view;
    print_statement(out, &statement, 0);
}

void databases_record_table(struct uuid uuid, const struct create_table *create,
                            enum table_standing standing, struct catalog_batch *batch) {
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    buffer_put(&record, (char)standing);
    buffer_put_u32(&record, wall_clock_s());
    databases_print_definition(create, &record);
    AUTO_FREE char *key = table_key(uuid);
    catalog_put(batch, key, buffer_slice(&record));
}

void databases_erase_table(struct uuid uuid, struct catalog_batch *batch) {
    AUTO_FREE char *key = table_key(uuid);
    catalog_delete(batch, key);
}

static void enter(struct engine_table *table, const struct create_table *create) {
    AUTO(buffer) text = {0};
    databases_print_definition(create, &text);
    mem_free(table->definition);
    table->definition = mem_strdup(buffer_text(&text));
    table->label = table_label_of(create->name.database, create->name.table);
    table->changed_s = wall_clock_s();
    void *previous = map_put(tables_of(create->name.database), slice_of(create->name.table),
                             engine_table_ref(table));
    ASSERT(!previous);
}

// The caller holds a reference to each table, so none is destroyed under the lock.
void databases_publish_tables(const struct table_change *changes, size_t count) {
    LOCK(&mutex);
    for (size_t i = 0; i < count; i++) {
        struct table_label *label = &changes[i].table->label;
        if (changes[i].table->definition)
            engine_table_unref(map_remove(tables_of(label->database), slice_of(label->table)));
    }
    for (size_t i = 0; i < count; i++)
        if (changes[i].create) enter(changes[i].table, changes[i].create);
    for (size_t i = 0; i < REGISTRY_COUNT(service); i++)
        if (REGISTRY_AT(service, i)->tables_changed)
            REGISTRY_AT(service, i)->tables_changed(changes, count);
}

static int unknown_format(const char *key, struct error *err) {
    return FAIL_HINT(err, ERR_UNKNOWN_FORMAT_VERSION, "Run the newer ramet that wrote it.",
                     "The catalog's %s has an unknown format", key);
}

static int load_database(UNUSED void *context, const char *key, struct slice value,
                         struct error *err) {
    if (!value.size || value.data[0] != RECORD_VERSION) return unknown_format(key, err);
    AUTO_FREE char *comment = mem_strndup(value.data + 1, value.size - 1);
    databases_publish(key + strlen(database_prefix), comment);
    return 0;
}

static void drop_unfinished(struct server *server, struct engine_table *table) {
    struct error err;
    if (engine_table_drop(table, &(struct table_removal){.server = server}, &err))
        log_warning("Cannot yet remove the unfinished table %s.%s: %s", table->label.database,
                    table->label.table, err.message);
    engine_table_close(table);
}

static int load_table(void *server, const char *key, struct slice value, struct error *err) {
    struct cursor in = cursor_of(value);
    struct table_spec spec = {.server = server};
    if (cursor_u8(&in) != RECORD_VERSION ||
        !uuid_parse(slice_of(key + strlen(table_prefix)), &spec.uuid))
        return unknown_format(key, err);
    enum table_standing standing = cursor_u8(&in);
    bool finished = standing != TABLE_UNFINISHED;
    uint32_t changed_s = cursor_u32(&in);
    AUTO(arena) arena = {0};
    struct statement *statement = NULL;
    TRY(history_parse(cursor_bytes(&in, cursor_left(&in)), &arena, &statement, err));
    spec.create = &statement->create_table;
    if (standing == TABLE_DETACHED) return detached_tables_add(spec.uuid, spec.create, true), 0;
    AUTO(engine_table) *table = NULL;
    if (engine_table_open(&spec, &table, err)) {
        log_error("Cannot open table %s.%s: %s", spec.create->name.database,
                  spec.create->name.table, err->message);
        if (!finished) return 0; // the next start tries again to remove it
        table = unopened_create(&spec, err);
    }
    if (!finished) return drop_unfinished(server, table), 0;
    databases_publish(spec.create->name.database, "");
    databases_publish_tables(&(struct table_change){table, spec.create}, 1);
    table->changed_s = changed_s;
    return 0;
}

static void close_tables(UNUSED struct server *server) {
    AUTO(map) closing = {0};
    detached_tables_clear();
    {
        LOCK(&mutex);
        SWAP(closing, databases);
    }
    MAP_EACH (database, &closing) {
        MAP_EACH (entry, database->value) {
            engine_table_close(entry->value);
            engine_table_unref(entry->value);
        }
        map_cleanup(database->value);
        mem_free(database->value);
    }
}

static int open_tables(struct server *server, struct error *err) {
    struct catalog *catalog = storage_catalog(server->storage);
    databases_publish("system", "");
    databases_publish("information_schema", "");
    databases_publish("INFORMATION_SCHEMA", "");
    databases_publish(server->config->default_database, "");
    int code = catalog_scan(catalog, database_prefix, load_database, NULL, err);
    if (!code) code = catalog_scan(catalog, table_prefix, load_table, server, err);
    if (code) close_tables(server);
    return code;
}

static void warn_of_unopened(UNUSED struct server *server, struct arena *arena,
                             struct name_list *out) {
    AUTO_VECTOR(struct engine_table *) unopened = {0};
    {
        LOCK(&mutex);
        MAP_EACH (database, &databases)
            MAP_EACH (entry, database->value)
                if (unopened_cause(entry->value))
                    VECTOR_PUSH(&unopened, engine_table_ref(entry->value));
    }
    for (size_t i = 0; i < unopened.count; i++) {
        AUTO(engine_table) *table = unopened.items[i];
        struct error err;
        if (check_opened(table, &err))
            ARENA_PUSH(arena, out, arena_printf(arena, "%s. %s", err.message, err.hint));
    }
}

REGISTER(service, databases) = {SERVICE_TABLES, open_tables, close_tables, warn_of_unopened};
