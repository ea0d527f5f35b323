// system.parts_columns: what each column takes in each active part.
#include "server/context/databases.h"
#include "server/context/permissions.h"
#include "server/context/system_table.h"
#include "storage/part/reader.h"
#include "storage/table/table.h"

// A part that cannot be read is left out: reading its rows is what reports it.
static void add_part(const struct table_label *label, const struct schema *schema,
                     struct part *part, struct rows *rows) {
    AUTO(part_reader) reader = {0};
    if (part_reader_open(&reader, part, schema, &(struct error){0})) return;
    for (size_t i = 0; i < schema->stored.count; i++) {
        const struct footer_column *column = part_reader_find(&reader, i);
        if (!column) continue;
        rows_text(rows, part->partition_text);
        rows_text(rows, part_name_format(&part->name).text);
        rows_uint(rows, true);
        rows_uint(rows, part->rows);
        rows_uint(rows, part->size);
        rows_uint(rows, part->size);
        rows_uint(rows, part->uncompressed_bytes);
        rows_text(rows, part->partition);
        rows_text(rows, label->database);
        rows_text(rows, label->table);
        rows_text(rows, schema->stored.items[i].name);
        rows_slice(rows, column->type_name);
        rows_uint(rows, i + 1);
        rows_uint(rows, column->stored_bytes + column->index_extent.size);
        rows_uint(rows, column->stored_bytes);
        rows_uint(rows, column->uncompressed_bytes);
        rows_uint(rows, column->index_extent.size);
    }
}

static int fill_parts_columns(struct query *query, const struct read_request *request,
                              struct rows *rows, struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    EACH (table, &tables) {
        struct table_label label = engine_table_label(*table);
        struct table_name name = {label.database, label.table};
        if (!(*table)->parts || !query_may_read_whole(query, name)) continue;
        AUTO(part_list) parts = {0};
        table_active_parts((*table)->parts, &parts);
        EACH (part, &parts) add_part(&label, engine_table_schema(*table), *part, rows);
        TRY(query_check(query, err));
    }
    return 0;
}

REGISTER(system_table, parts_columns) = {
    "parts_columns",
    "partition String, name String, active UInt8, rows UInt64, bytes_on_disk UInt64, "
    "data_compressed_bytes UInt64, data_uncompressed_bytes UInt64, partition_id String, "
    "database String, table String, column String, type String, column_position UInt64, "
    "column_bytes_on_disk UInt64, column_data_compressed_bytes UInt64, "
    "column_data_uncompressed_bytes UInt64, column_marks_bytes UInt64",
    fill_parts_columns, .open_to_all = true};
