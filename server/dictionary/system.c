// system.dictionaries
#include <ctype.h>

#include "server/context/databases.h"
#include "server/context/system_table.h"
#include "server/dictionary/dictionary.h"
#include "server/dictionary/source.h"

// COMPLEX_KEY_HASHED as ComplexKeyHashed.
static void add_layout(const char *kind, struct rows *rows) {
    AUTO(buffer) name = {0};
    for (const char *at = kind; *at; at++)
        if (*at != '_') buffer_put(&name, (char)(at == kind || at[-1] == '_' ? *at : tolower(*at)));
    rows_slice(rows, buffer_slice(&name));
}

static void add_columns(const struct dictionary_shape *shape, bool of_key, struct rows *rows) {
    AUTO_VECTOR(const char *) names = {0}, types = {0};
    for (size_t i = 0; i < shape->columns->count; i++) {
        bool is_key = false;
        EACH (position, &shape->key) is_key |= *position == i;
        if (is_key != of_key) continue;
        VECTOR_PUSH(&names, shape->columns->items[i].name);
        VECTOR_PUSH(&types, shape->columns->items[i].type->name);
    }
    rows_texts(rows, names.items, names.count);
    rows_texts(rows, types.items, types.count);
}

static void add_status(struct dictionary *dictionary, struct rows *rows) {
    LOCK(&dictionary->mutex);
    const struct dictionary_status *status = &dictionary->status;
    const struct contents *contents = status->contents;
    rows_text(rows, dictionary->loaders ? (contents ? "LOADED_AND_RELOADING" : "LOADING")
                    : contents          ? "LOADED"
                    : status->failures  ? "FAILED"
                                        : "NOT_LOADED");
    rows_uint(rows, contents ? block_bytes(contents->rows) : 0);
    rows_uint(rows, contents ? contents_count(contents) : 0);
    rows_uint(rows, status->started_s);
    rows_uint(rows, status->loaded_s);
    rows_uint(rows, status->failures);
    rows_float(rows, (double)status->duration_ms / 1000);
    rows_text(rows, status->failure.message);
}

static int fill(struct query *query, const struct read_request *request, struct rows *rows,
                struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "name");
    EACH (table, &tables) {
        struct dictionary *dictionary = dictionary_of(*table);
        struct statement *definition = NULL;
        if (!dictionary) continue;
        TRY(engine_table_definition(*table, &query->arena, &definition, err));
        const struct create_table *create = &definition->create_table;
        rows_text(rows, create->name.database);
        rows_text(rows, create->name.table);
        rows_uuid(rows, (*table)->uuid);
        rows_text(rows, uuid_format((*table)->uuid).text);
        add_layout(create->dictionary->layout.kind, rows);
        add_columns(&dictionary->shape, true, rows);
        add_columns(&dictionary->shape, false, rows);
        rows_text(rows, arena_printf(&query->arena, "ClickHouse: %s",
                                     dictionary_source_name(create, &query->arena)));
        rows_uint(rows, create->dictionary->min_lifetime_s);
        rows_uint(rows, create->dictionary->max_lifetime_s);
        add_status(dictionary, rows);
        rows_text(rows, create->comment);
    }
    return 0;
}

REGISTER(system_table, dictionaries) = {
    "dictionaries",
    "database String, name String, uuid UUID, origin String, type String, key.names Array(String), "
    "key.types "
    "Array(String), "
    "attribute.names Array(String), attribute.types Array(String), source String, lifetime_min "
    "UInt64, lifetime_max UInt64, "
    "status String, bytes_allocated UInt64, element_count UInt64, loading_start_time DateTime, "
    "last_successful_update_time DateTime, error_count UInt64, loading_duration Float32, "
    "last_exception String, comment String",
    fill, .open_to_all = true, .hides_rows = true};
