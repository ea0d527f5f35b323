// system.detached_parts, and the rows of system.warnings about the disk.
#include <inttypes.h>

#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "storage/part/detached.h"
#include "storage/part/store.h"

enum { LOW_SPACE_BYTES = 16 << 20 };

static void add_detached(const struct detached_part *part, const struct table_label *label,
                         struct rows *rows) {
    const struct part_name *name = &part->part_name;
    rows_text(rows, label->database);
    rows_text(rows, label->table);
    rows_text(rows, part->named ? name->partition : NULL);
    rows_text(rows, part->name);
    rows_uint(rows, part->size);
    rows_uint(rows, part->modified_s);
    rows_text(rows, part_store_disk(part->store)->name);
    rows_text(rows, part->path);
    rows_text(rows, part->reason);
    uint64_t numbers[] = {name->min_block, name->max_block, name->level};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        part->named ? rows_uint(rows, numbers[i]) : rows_default(rows);
}

static int fill_detached(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, struct error *err) {
    struct detached_list parts = {0};
    TRY(detached_list(storage_parts(query->server->storage), &query->arena, &parts, err));
    for (size_t i = 0; i < parts.count; i++) {
        AUTO(engine_table) *owner = databases_find_uuid(parts.items[i].owner);
        struct table_label label = owner ? engine_table_label(owner) : (struct table_label){0};
        if (query_may_see(query, label.database, label.table))
            add_detached(&parts.items[i], &label, rows);
    }
    return 0;
}

REGISTER(system_table, detached_parts) = {
    "detached_parts",
    "database String, table String, partition_id Nullable(String), name String, "
    "bytes_on_disk UInt64, modification_time DateTime, disk String, path String, "
    "reason Nullable(String), min_block_number Nullable(Int64), "
    "max_block_number Nullable(Int64), level Nullable(UInt32)",
    fill_detached, .open_to_all = true};

// A replicated table fetches such a part again, and reports by itself what it cannot.
static void warn_of_damage(struct server *server, struct arena *arena, struct name_list *out) {
    struct detached_list parts = {0};
    struct error err;
    if (detached_list(storage_parts(server->storage), arena, &parts, &err))
        ARENA_PUSH(arena, out, arena_strdup(arena, err.message));
    for (const struct detached_part *part = parts.items; part < parts.items + parts.count; part++) {
        AUTO(engine_table) *owner = databases_find_uuid(part->owner);
        if (!owner || !owner->parts || table_is_replicated(owner->parts) || !part->named ||
            !text_equal(part->reason, "broken"))
            continue;
        struct table_label label = engine_table_label(owner);
        ARENA_PUSH(arena, out,
                   arena_printf(arena,
                                "Table %s.%s may lack rows: its part %s was damaged and is set "
                                "aside. Insert what is missing again, then remove %s.",
                                label.database, label.table,
                                part_name_format(&part->part_name).text, part->path));
    }
}

static void warn(struct server *server, struct arena *arena, struct name_list *out) {
    struct error err;
    if (catalog_check_synced(storage_catalog(server->storage), &err))
        ARENA_PUSH(arena, out,
                   arena_printf(arena, "All writes are refused. %s. %s", err.message, err.hint));
    EACH (disk, &storage_layout(server->storage)->disks) {
        uint64_t free_bytes = disk_space_of(disk).free_bytes;
        if (free_bytes < LOW_SPACE_BYTES)
            ARENA_PUSH(arena, out,
                       arena_printf(arena,
                                    "The disk of %s has only %" PRIu64
                                    " bytes free. DROP and TRUNCATE work even when it is full.",
                                    disk->folder, free_bytes));
    }
    warn_of_damage(server, arena, out);
}

REGISTER(service, disk) = {SERVICE_TABLES, .warn = warn};
