// system.parts, system.merges and system.merge_tree_settings.
#include "server/context/databases.h"
#include "server/context/merge_tree.h"
#include "server/context/system_table.h"
#include "storage/part/reader.h"
#include "storage/part/store.h"
#include "storage/table/merging.h"

// The position of the partition key's only column of this kind, or -1.
static ptrdiff_t partition_column(const struct schema *schema, enum type_kind kind) {
    AUTO_FREE bool *used = mem_alloc(schema->stored.count * sizeof *used);
    EACH (key, &schema->partition_key.exprs) expr_mark_inputs(*key, used);
    ptrdiff_t found = -1;
    for (size_t i = 0; i < schema->stored.count; i++) {
        if (!used[i] || schema->stored.items[i].type->kind != kind) continue;
        if (found >= 0) return -1;
        found = (ptrdiff_t)i;
    }
    return found;
}

// Two cells: a column's least and greatest value, or zeros if they are not known.
static void add_range(const struct schema *schema, struct part *part, ptrdiff_t position,
                      struct rows *rows) {
    AUTO(part_reader) reader = {0};
    const struct column_index *index = NULL;
    struct error ignored;
    uint64_t least = UINT64_MAX, most = 0;
    if (position >= 0 && !part_reader_open(&reader, part, schema, &ignored) &&
        !part_reader_index(&reader, position, &index, &ignored)) {
        for (size_t i = 0; i < part->block_count; i++) {
            if (!index->blocks[i].bounded) continue;
            least = MIN(least, column_get_uint(index->bounds, 2 * i));
            most = MAX(most, column_get_uint(index->bounds, 2 * i + 1));
        }
    }
    rows_uint(rows, MIN(least, most));
    rows_uint(rows, most);
}

// They take reading the part's footer.
static bool wants_ranges(const struct read_request *request) {
    static const char *const names[] = {"min_date", "max_date", "min_time", "max_time"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (header_find(request->columns, names[i]) >= 0) return true;
    return false;
}

static void add_part(struct engine_table *table, const struct table_label *label,
                     const struct part *part, bool active, struct rows *rows) {
    AUTO_FREE char *path = part_path(part);
    AUTO(buffer) digest = {0};
    buffer_put_hex(&digest, SLICE(&part->digest, sizeof part->digest));
    rows_text(rows, part->partition_text);
    rows_text(rows, part_name_format(&part->name).text);
    rows_uuid(rows, part->origin);
    rows_text(rows, part_type_name(part));
    rows_uint(rows, active);
    rows_uint(rows, part->block_count);
    rows_uint(rows, part->rows);
    rows_uint(rows, part->size);
    rows_uint(rows, part->size);
    rows_uint(rows, part->uncompressed_bytes);
    rows_uint(rows, part->created_s);
    rows_uint(rows, active ? 0 : part->outdated_s);
    rows_uint(rows, part->refs - 1);
    rows_text(rows, part->partition);
    rows_uint(rows, part->name.min_block);
    rows_uint(rows, part->name.max_block);
    rows_uint(rows, part->name.level);
    rows_uint(rows, part->name.mutation ? part->name.mutation : part->name.min_block);
    rows_text(rows, label->database);
    rows_text(rows, label->table);
    rows_text(rows, table->engine->name);
    rows_text(rows, part_store_disk(part->store)->name);
    rows_text(rows, path);
    rows_slice(rows, buffer_slice(&digest));
    rows_uint(rows, part->size);
    rows_text(rows, part_name_format(&part->name).text);
}

static int fill_parts(struct query *query, const struct read_request *request, struct rows *rows,
                      struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    for (struct engine_table **table = tables.items; table < tables.items + tables.count; table++) {
        if (!(*table)->parts) continue;
        struct table_label label = engine_table_label(*table);
        const struct schema *schema = engine_table_schema(*table);
        ptrdiff_t date = wants_ranges(request) ? partition_column(schema, TYPE_DATE) : -1;
        ptrdiff_t time = wants_ranges(request) ? partition_column(schema, TYPE_DATETIME) : -1;
        AUTO(part_list) active = {0};
        AUTO(part_list) outdated = {0};
        table_named_parts((*table)->parts, &active, &outdated);
        for (size_t a = 0, o = 0; a < active.count || o < outdated.count;) {
            bool is_active = o == outdated.count ||
                             (a < active.count && part_name_compare(&active.items[a]->name,
                                                                    &outdated.items[o]->name) < 0);
            struct part *part = is_active ? active.items[a++] : outdated.items[o++];
            add_part(*table, &label, part, is_active, rows);
            add_range(schema, part, date, rows);
            add_range(schema, part, time, rows);
        }
        TRY(query_check(query, err));
    }
    return 0;
}

REGISTER(system_table, parts) = {
    "parts",
    "partition String, name String, uuid UUID, part_type String, active UInt8, marks UInt64, "
    "rows UInt64, bytes_on_disk UInt64, data_compressed_bytes UInt64, "
    "data_uncompressed_bytes UInt64, modification_time DateTime, remove_time DateTime, "
    "refcount UInt32, "
    "partition_id String, min_block_number Int64, max_block_number Int64, level UInt32, "
    "data_version UInt64, database String, table String, engine String, disk_name String, "
    "path String, hash_of_all_files String, bytes UInt64, part_name String, min_date Date, "
    "max_date Date, min_time DateTime, max_time DateTime",
    fill_parts, .open_to_all = true};

static void add_merge(const struct table_label *label, const struct merge_status *merge,
                      struct arena *arena, struct rows *rows) {
    double progress = (double)merge->rows / (double)merge->total_rows;
    uint64_t bytes_done = (uint64_t)(progress * (double)merge->total_uncompressed_bytes);
    const char **sources = ARENA_ARRAY(arena, const char *, merge->source_count);
    for (size_t i = 0; i < merge->source_count; i++)
        sources[i] = arena_strdup(arena, part_name_format(&merge->sources[i]).text);
    rows_text(rows, label->database);
    rows_text(rows, label->table);
    rows_float(rows, (double)merge->elapsed_ms / 1000);
    rows_float(rows, progress);
    rows_uint(rows, merge->source_count);
    rows_texts(rows, sources, merge->source_count);
    rows_text(rows, part_name_format(&merge->name).text);
    rows_text(rows, merge->name.partition);
    rows_text(rows, merge->partition_text);
    rows_uint(rows, merge->reason == NOT_A_MERGE);
    uint64_t numbers[] = {merge->total_bytes, merge->total_uncompressed_bytes,
                          bytes_done,         merge->rows,
                          bytes_done,         merge->bytes_written,
                          merge->rows,        merge->memory};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) rows_uint(rows, numbers[i]);
    static const char *const kinds[] = {
        [NOT_A_MERGE] = "", "Regular", "TTLDelete", "TTLRecompress"};
    rows_text(rows, kinds[merge->reason]);
    rows_text(rows, "Horizontal");
}

static int fill_merges(struct query *query, const struct read_request *request, struct rows *rows,
                       UNUSED struct error *err) {
    struct table_list tables = databases_visible_tables(query, request, "table");
    for (struct engine_table **table = tables.items; table < tables.items + tables.count; table++) {
        if (!(*table)->parts) continue;
        struct table_label label = engine_table_label(*table);
        size_t count = 0;
        const struct merge_status *merges =
            table_running_merges((*table)->parts, &query->arena, &count);
        for (size_t i = 0; i < count; i++) add_merge(&label, &merges[i], &query->arena, rows);
    }
    return 0;
}

REGISTER(system_table, merges) = {
    "merges",
    "database String, table String, elapsed Float64, progress Float64, num_parts UInt64, "
    "source_part_names Array(String), result_part_name String, partition_id String, "
    "partition String, is_mutation UInt8, total_size_bytes_compressed UInt64, "
    "total_size_bytes_uncompressed UInt64, bytes_read_uncompressed UInt64, rows_read UInt64, "
    "bytes_written_uncompressed UInt64, bytes_written UInt64, rows_written UInt64, "
    "memory_usage UInt64, merge_type String, merge_algorithm String",
    fill_merges, .open_to_all = true};

static int fill_settings(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, struct error *err) {
    struct table_settings values;
    TRY(merge_tree_settings(query->server, NULL, &values, err));
    struct setting_list list = table_setting_list(), inert = table_inert_settings();
    for (size_t i = 0; i < list.count + inert.count; i++) {
        const struct setting *setting =
            i < list.count ? &list.items[i] : &inert.items[i - list.count];
        AUTO(buffer) value = {0};
        setting_print(setting, &values, &value);
        rows_text(rows, setting->name);
        rows_slice(rows, buffer_slice(&value));
        rows_text(rows, setting->default_value);
        rows_uint(rows, !setting_is_default(setting, &values));
        rows_text(rows, setting->description);
        rows_uint(rows, table_setting_is_fixed(setting->name));
        rows_text(rows, setting_type_name(setting));
    }
    return 0;
}

#define SETTINGS_TABLE(id)                                                                         \
    REGISTER(system_table, id) = {                                                                 \
        #id,                                                                                       \
        "name String, value String, default String, changed UInt8, description String, "           \
        "readonly UInt8, type String",                                                             \
        fill_settings, .open_to_all = true}
SETTINGS_TABLE(merge_tree_settings);
SETTINGS_TABLE(replicated_merge_tree_settings);
