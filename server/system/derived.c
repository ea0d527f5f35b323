// system.data_skipping_indices, system.projections and system.projection_parts.
#include "server/context/databases.h"
#include "server/context/system_table.h"
#include "sql/print.h"
#include "storage/part/reader.h"
#include "storage/part/store.h"

typedef int table_rows_fn(struct engine_table *table, const struct create_table *create,
                          const struct schema *schema, struct rows *rows, struct error *err);

static int visit_tables(struct query *query, const struct read_request *request, table_rows_fn *add,
                        struct rows *rows, struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (table, &tables) {
        AUTO(arena) arena = {0};
        AUTO(schema) *schema = NULL;
        struct statement *definition = NULL;
        if (!(*table)->parts) continue;
        TRY(engine_table_definition(*table, &arena, &definition, err));
        const struct create_table *create = &definition->create_table;
        if (!create->indexes.count && !create->projections.count) continue;
        TRY(schema_create(create, &schema, err));
        TRY(add(*table, create, schema, rows, err));
    }
    return 0;
}

static void begin_row(struct rows *rows, const struct create_table *create, const char *name) {
    rows_text(rows, create->name.database);
    rows_text(rows, create->name.table);
    rows_text(rows, name);
}

// A part that cannot be read counts for nothing: reading its rows is what reports it.
static struct footer_annex measure(struct table *table, const struct schema *schema,
                                   uint64_t hash) {
    struct footer_annex total = {0};
    AUTO(part_list) parts = {0};
    table_active_parts(table, &parts);
    EACH (part, &parts) {
        AUTO(part_reader) reader = {0};
        struct error ignored;
        if (part_reader_open(&reader, *part, schema, &ignored)) continue;
        const struct footer_annex *annex = footer_find_annex(reader.footer, hash);
        total.stored_bytes += annex ? annex->stored_bytes : 0;
        total.extent.size += annex ? annex->extent.size : 0;
    }
    return total;
}

static int add_indexes(struct engine_table *table, const struct create_table *create,
                       const struct schema *schema, struct rows *rows, UNUSED struct error *err) {
    for (size_t i = 0; i < create->indexes.count; i++) {
        const struct index_declaration *index = &create->indexes.items[i];
        struct footer_annex total = measure(table->parts, schema, schema->indexes.items[i].hash);
        AUTO(arena) arena = {0};
        AUTO(buffer) type = {0}, expr = {0};
        struct ast_list elements = ast_key_parts(&arena, index->expr);
        print_index_type(&type, index);
        print_expr_list(&expr, &elements);
        begin_row(rows, create, index->name);
        rows_text(rows, index->type->name);
        rows_slice(rows, buffer_slice(&type));
        rows_slice(rows, buffer_slice(&expr));
        rows_uint(rows, index->granularity);
        rows_uint(rows, total.stored_bytes - total.extent.size);
        rows_uint(rows, total.extent.size);
    }
    return 0;
}

static int fill_indexes(struct query *query, const struct read_request *request, struct rows *rows,
                        struct error *err) {
    return visit_tables(query, request, add_indexes, rows, err);
}

REGISTER(system_table, data_skipping_indices) = {
    "data_skipping_indices",
    "database String, table String, name String, type String, type_full String, expr String, "
    "granularity UInt64, data_compressed_bytes UInt64, marks_bytes UInt64",
    fill_indexes, .open_to_all = true};

static void add_keys(const struct select *select, struct column *out) {
    AUTO(arena) arena = {0};
    struct ast_list keys = select->group_by;
    EACH (item, &select->order_by) {
        struct ast_list parts = ast_key_parts(&arena, item->expr);
        EACH (part, &parts) ARENA_PUSH(&arena, &keys, *part);
    }
    EACH (key, &keys) {
        print_column_name(&out->children[0]->data, *key);
        column_end_row(out->children[0]);
    }
    column_push_nested(out);
}

static int add_projections(UNUSED struct engine_table *table, const struct create_table *create,
                           const struct schema *schema, struct rows *rows,
                           UNUSED struct error *err) {
    for (size_t i = 0; i < schema->projections.count; i++) {
        const struct projection *projection = &schema->projections.items[i];
        begin_row(rows, create, projection->name);
        rows_uint(rows, projection->aggregates);
        add_keys(create->projections.items[i].select, rows_cell(rows));
        rows_text(rows, projection->query);
    }
    return 0;
}

static int fill_projections(struct query *query, const struct read_request *request,
                            struct rows *rows, struct error *err) {
    return visit_tables(query, request, add_projections, rows, err);
}

REGISTER(system_table, projections) = {
    "projections",
    "database String, table String, name String, type Enum8('Normal' = 0, 'Aggregate' = 1), "
    "sorting_key Array(String), query String",
    fill_projections, .open_to_all = true};

static void add_nested(const struct part *part, struct rows *rows) {
    rows_text(rows, part->partition_text);
    rows_text(rows, part->partition);
    rows_text(rows, part_label(part).text);
    rows_text(rows, part_store_disk(part->store)->name);
    uint64_t numbers[] = {true,
                          part->block_count,
                          part->rows,
                          part->nested_bytes,
                          part->nested_bytes,
                          part->uncompressed_bytes,
                          part->outer->block_count,
                          part->outer->rows,
                          part->outer->size,
                          part->created_s,
                          part->name.level};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
}

static int add_parts(struct engine_table *table, const struct create_table *create,
                     const struct schema *schema, struct rows *rows, UNUSED struct error *err) {
    AUTO(part_list) parts = {0};
    table_active_parts(table->parts, &parts);
    EACH (part, &parts) {
        AUTO(part_reader) reader = {0};
        struct error ignored;
        if (part_reader_open(&reader, *part, schema, &ignored)) continue;
        EACH (projection, &schema->projections) {
            AUTO(part) *nested = NULL;
            if (projection_open(projection, &reader, &nested, &ignored) || !nested) continue;
            begin_row(rows, create, projection->name);
            add_nested(nested, rows);
        }
    }
    return 0;
}

static int fill_parts(struct query *query, const struct read_request *request, struct rows *rows,
                      struct error *err) {
    return visit_tables(query, request, add_parts, rows, err);
}

REGISTER(system_table, projection_parts) = {
    "projection_parts",
    "database String, table String, name String, partition String, partition_id String, "
    "parent_name String, disk_name String, active UInt8, marks UInt64, rows UInt64, "
    "bytes_on_disk UInt64, data_compressed_bytes UInt64, data_uncompressed_bytes UInt64, "
    "parent_marks UInt64, parent_rows UInt64, parent_bytes_on_disk UInt64, "
    "modification_time DateTime, level UInt32",
    fill_parts, .open_to_all = true};
