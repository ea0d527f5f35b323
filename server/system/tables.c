// system.databases, system.tables and system.columns.
#include "base/hash.h"
#include "server/context/database_engine.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/ingest/dependents.h"
#include "sql/print.h"
#include "sql/secrets.h"
#include "storage/part/reader.h"
#include "storage/table/moves.h"

static int fill_databases(struct query *query, UNUSED const struct read_request *request,
                          struct rows *rows, UNUSED struct error *err) {
    struct name_list names = databases_names(&query->arena);
    for (size_t i = 0; i < names.count; i++) {
        if (!query_may_see(query, names.items[i], NULL)) continue;
        rows_text(rows, names.items[i]);
        struct hash128 hash = hash128_bytes(names.items[i], strlen(names.items[i]));
        const struct engine_clause *engine = database_engine_of(names.items[i], &query->arena);
        AUTO(buffer) shown = {0};
        database_engine_show(engine, &shown);
        rows_text(rows, engine ? engine->name : "Atomic");
        rows_text(rows, query->server->config->data_folder);
        rows_uuid(rows, (struct uuid){hash.high, hash.low}); // a database is nothing but its name
        rows_slice(rows, buffer_slice(&shown));
        const char *comment = database_comment(names.items[i], &query->arena);
        rows_text(rows, comment ? comment : "");
        rows_text(rows, names.items[i]);
    }
    return 0;
}

REGISTER(system_table, databases) = {
    "databases",
    "name String, engine String, data_path String, uuid UUID, engine_full String, comment String, "
    "database String",
    fill_databases, .open_to_all = true};

// Ends a cell with the text printed so far.
static void rows_printed(struct rows *rows, struct buffer *text) {
    struct column *cell = rows_cell(rows);
    hide_secrets(buffer_slice(text), &cell->data);
    column_end_row(cell);
    text->size = 0;
}

static void add_sizes(struct engine_table *table, bool are_shown, struct rows *rows) {
    struct table_totals totals = {0};
    if (table->parts)
        totals = table_totals(table->parts);
    else if (table->engine->measure)
        table->engine->measure(table, &totals.rows, &totals.bytes);
    uint64_t sizes[] = {totals.rows,  totals.bytes, totals.uncompressed_bytes,
                        totals.parts, totals.parts, totals.blocks};
    size_t known = !are_shown ? 0 : table->parts ? COUNT_OF(sizes) : table->engine->measure ? 2 : 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        if (i < known)
            rows_uint(rows, sizes[i]);
        else
            rows_default(rows);
}

static void finish_row(struct rows *rows) {
    while (rows->column) rows_default(rows);
}

// A definition names all the columns, so one who may not see them gets only `has_own_data`.
static void finish_hidden(const struct engine_table *table, struct rows *rows) {
    enum { OWN_DATA_COLUMN = 21 };
    while (rows->column < OWN_DATA_COLUMN) rows_default(rows);
    rows_uint(rows, table->parts || table->engine->measure);
    finish_row(rows);
}

static void add_dependents(struct query *query, struct table_name name, struct rows *rows) {
    struct table_list views = dependents_of(query, name);
    struct column *databases = rows_cell(rows), *names = rows_cell(rows);
    EACH (view, &views) {
        struct table_label label = engine_table_label(*view);
        if (!query_may_see(query, label.database, label.table)) continue;
        column_push_string(databases->children[0], slice_of(label.database));
        column_push_string(names->children[0], slice_of(label.table));
    }
    column_push_nested(databases);
    column_push_nested(names);
}

static int add_table(struct query *query, struct engine_table *table, struct rows *rows,
                     struct error *err) {
    AUTO(arena) arena = {0};
    AUTO(buffer) text = {0};
    struct statement *definition = NULL;
    TRY(engine_table_definition(table, &arena, &definition, err));
    const struct create_table *create = &definition->create_table;
    const struct schema *schema = engine_table_schema(table);
    bool shows_definition = query_holds(query, PRIVILEGE_SHOW_COLUMNS, create->name, NULL);
    rows_text(rows, create->name.database);
    rows_text(rows, create->name.table);
    rows_text(rows, create->name.table);
    rows_text(rows, create->materialized ? "MaterializedView" : table->engine->name);
    rows_uuid(rows, table->uuid);
    rows_uint(rows, false);
    rows_uint(rows, table->changed_s);
    if (!shows_definition) return finish_hidden(table, rows), 0;
    print_statement(&text, definition, PRINT_HIDE_SECRETS);
    rows_printed(rows, &text);
    print_engine(&text, &create->engine);
    rows_printed(rows, &text);
    if (!schema) return finish_row(rows), 0;
    if (schema->partition_key.syntax.count) print_expr(&text, create->engine.partition_by);
    rows_printed(rows, &text);
    print_expr_list(&text, &schema->sorting_key.syntax);
    rows_printed(rows, &text);
    print_expr_list(&text, &schema->primary_key.syntax);
    rows_printed(rows, &text);
    print_expr_list(&text, &schema->sampling_key.syntax);
    rows_printed(rows, &text);
    rows_text(rows, table->parts ? table_policy(table->parts)->name : "");
    add_sizes(table, query_may_read_whole(query, create->name), rows);
    rows_text(rows, create->comment);
    rows_uint(rows, table->parts || table->engine->measure);
    add_dependents(query, create->name, rows);
    if (create->select) print_select(&text, create->select);
    rows_printed(rows, &text);
    const char *folder = query->server->config->data_folder;
    rows_texts(rows, &folder, table->parts != NULL);
    return 0;
}

// A temporary table has no database.
static void add_bare(struct rows *rows, const char *database, const char *name,
                     const char *engine) {
    const char *texts[] = {database, name, name, engine};
    for (size_t i = 0; i < COUNT_OF(texts); i++) rows_text(rows, texts[i]);
    rows_default(rows);
    rows_uint(rows, !*database);
    finish_row(rows);
}

static int fill_tables(struct query *query, const struct read_request *request, struct rows *rows,
                       struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "name");
    for (size_t i = 0; i < tables.count; i++) TRY(add_table(query, tables.items[i], rows, err));
    for (size_t i = 0; i < REGISTRY_COUNT(system_table); i++) {
        const struct system_table *table = REGISTRY_AT(system_table, i);
        const char *database = system_table_database(table);
        if (query_may_see(query, database, table->name))
            add_bare(rows, database, table->name, table->select ? "View" : "System");
    }
    const struct session *session = query_root(query)->session;
    for (size_t i = 0; session && i < session->temporaries.count; i++)
        add_bare(rows, "", session->temporaries.items[i]->label.table, "Memory");
    return 0;
}

REGISTER(system_table, tables) = {
    "tables",
    "database String, name String, table String, engine String, uuid UUID, is_temporary UInt8, "
    "metadata_modification_time DateTime, create_table_query String, engine_full String, "
    "partition_key String, sorting_key String, primary_key String, sampling_key String, "
    "storage_policy String, total_rows Nullable(UInt64), total_bytes Nullable(UInt64), "
    "total_bytes_uncompressed Nullable(UInt64), parts Nullable(UInt64), "
    "active_parts Nullable(UInt64), "
    "total_marks Nullable(UInt64), comment String, has_own_data UInt8, "
    "dependencies_database Array(String), dependencies_table Array(String), as_select String, "
    "data_paths Array(String)",
    fill_tables, .open_to_all = true, .hides_rows = true};

struct column_sizes {
    uint64_t stored, uncompressed, index;
};

// A part that cannot be read counts for nothing: reading its rows is what reports it.
static void measure_columns(struct table *table, struct column_sizes *sizes) {
    const struct schema *schema = table_schema(table);
    AUTO(part_list) parts = {0};
    table_active_parts(table, &parts);
    for (size_t p = 0; p < parts.count; p++) {
        AUTO(part_reader) reader = {0};
        struct error ignored;
        if (part_reader_open(&reader, parts.items[p], schema, &ignored)) continue;
        for (size_t i = 0; i < schema->stored.count; i++) {
            const struct footer_column *column = part_reader_find(&reader, i);
            if (!column) continue;
            sizes[i].stored += column->stored_bytes;
            sizes[i].uncompressed += column->uncompressed_bytes;
            sizes[i].index += column->index_extent.size;
        }
    }
}

static bool *columns_in(struct arena *arena, const struct schema *schema,
                        const struct schema_key *key) {
    bool *used = ARENA_ARRAY(arena, bool, schema->stored.count);
    for (size_t i = 0; i < key->exprs.count; i++) expr_mark_inputs(key->exprs.items[i], used);
    return used;
}

static void begin_column(const struct table_label *label, struct field field, size_t index,
                         struct rows *rows) {
    rows_text(rows, label->database);
    rows_text(rows, label->table);
    rows_text(rows, field.name);
    rows_text(rows, field.type->name);
    rows_uint(rows, index + 1);
}

static void add_measures(const struct type *type, struct rows *rows) {
    bool is_integer = type_is_integer(type) || type->is_wide_integer,
         is_decimal = type_is_decimal(type);
    const int64_t measures[] = {
        type->kind == TYPE_FIXED_STRING ? (int64_t)type->width : -1,
        is_integer   ? 8 * (int64_t)type->width
        : is_decimal ? (int64_t)type->precision
                     : -1,
        is_integer   ? 2
        : is_decimal ? 10
                     : -1,
        is_integer || is_decimal ? (int64_t)type->scale : -1,
        type_is_temporal(type) ? (int64_t)type->scale : -1,
    };
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        if (measures[i] < 0)
            rows_default(rows);
        else
            rows_int(rows, measures[i]);
}

static void add_columns(const struct query *query, struct engine_table *table, bool with_sizes,
                        struct rows *rows) {
    AUTO(arena) arena = {0};
    AUTO(buffer) text = {0};
    const struct schema *schema = engine_table_schema(table);
    struct table_label label = engine_table_label(table);
    struct column_sizes *sizes = ARENA_ARRAY(&arena, struct column_sizes, schema->stored.count);
    struct table_name name = {label.database, label.table};
    if (table->parts && with_sizes && query_may_read_whole(query, name))
        measure_columns(table->parts, sizes);
    const bool *keys[] = {columns_in(&arena, schema, &schema->partition_key),
                          columns_in(&arena, schema, &schema->sorting_key),
                          columns_in(&arena, schema, &schema->primary_key),
                          columns_in(&arena, schema, &schema->sampling_key)};
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        if (!query_holds(query, PRIVILEGE_SHOW_COLUMNS, name, column->name)) continue;
        bool stored = is_stored_kind(column->default_kind);
        begin_column(&label, (struct field){column->name, column->type}, i, rows);
        rows_text(rows, default_kind_name(column->default_kind));
        if (column->default_expr) print_expr(&text, column->default_expr);
        rows_printed(rows, &text);
        struct column_sizes size = stored ? sizes[column->position] : (struct column_sizes){0};
        rows_uint(rows, size.stored);
        rows_uint(rows, size.uncompressed);
        rows_uint(rows, size.index);
        rows_text(rows, column->comment);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            rows_uint(rows, stored && keys[k][column->position]);
        if (column->codec_clause.count) {
            buffer_puts(&text, "CODEC(");
            codec_print_clause(&column->codec_clause, &text);
            buffer_put(&text, ')');
        }
        rows_printed(rows, &text);
        add_measures(column->type, rows);
    }
}

static int fill_columns(struct query *query, const struct read_request *request, struct rows *rows,
                        UNUSED struct error *err) {
    bool with_sizes = false; // they take reading every part's footer
    for (size_t i = 0; i < request->columns->count; i++)
        with_sizes |= strstr(request->columns->items[i].name, "_bytes") != NULL;
    struct table_list tables = databases_visible_tables(query, request, "table");
    for (size_t i = 0; i < tables.count; i++)
        if (tables.items[i]->relation.schema) add_columns(query, tables.items[i], with_sizes, rows);
    for (size_t t = 0; t < REGISTRY_COUNT(system_table); t++) {
        const struct system_table *table = REGISTRY_AT(system_table, t);
        struct table_label label = table_label_of(system_table_database(table), table->name);
        if (!query_may_see(query, label.database, label.table)) continue;
        const struct header *header = system_table_header(table, &query->arena);
        for (size_t i = 0; i < header->count; i++) {
            begin_column(&label, header->items[i], i, rows);
            finish_row(rows);
        }
    }
    return 0;
}

REGISTER(system_table, columns) = {
    "columns",
    "database String, table String, name String, type String, position UInt64, "
    "default_kind String, default_expression String, data_compressed_bytes UInt64, "
    "data_uncompressed_bytes UInt64, marks_bytes UInt64, comment String, "
    "is_in_partition_key UInt8, is_in_sorting_key UInt8, is_in_primary_key UInt8, "
    "is_in_sampling_key UInt8, compression_codec String, "
    "character_octet_length Nullable(UInt64), numeric_precision Nullable(UInt64), "
    "numeric_precision_radix Nullable(UInt64), numeric_scale Nullable(UInt64), "
    "datetime_precision Nullable(UInt64)",
    fill_columns, .open_to_all = true, .hides_rows = true};
