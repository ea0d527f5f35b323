// system.disks and system.storage_policies.
#include "storage/table/storage.h"
#include "server/context/server.h"
#include "server/context/system_table.h"

static int fill_disks(struct query *query, UNUSED const struct read_request *request,
                      struct rows *rows, UNUSED struct error *err) {
    EACH (disk, &storage_layout(query->server->storage)->disks) {
        struct disk_space space = disk_space_of(disk);
        rows_text(rows, disk->name);
        rows_text(rows, disk->folder);
        rows_uint(rows, space.free_bytes);
        rows_uint(rows, space.total_bytes);
        rows_uint(rows, space.free_bytes);
        rows_uint(rows, disk->keep_free_bytes);
        rows_text(rows, "Local");
        while (rows->column) rows_default(rows);
    }
    return 0;
}

REGISTER(system_table, disks) = {
    "disks",
    "name String, path String, free_space UInt64, total_space UInt64, unreserved_space UInt64, "
    "keep_free_space UInt64, type String, is_encrypted UInt8, is_read_only UInt8, is_remote UInt8",
    fill_disks};

static int fill_policies(struct query *query, UNUSED const struct read_request *request,
                         struct rows *rows, UNUSED struct error *err) {
    EACH (policy, &storage_layout(query->server->storage)->policies) {
        EACH (volume, &policy->volumes) {
            rows_text(rows, policy->name);
            rows_text(rows, volume->name);
            rows_uint(rows, volume - policy->volumes.items + 1);
            rows_texts(rows, volume->disks.items, volume->disks.count);
            rows_default(rows);
            rows_uint(rows, volume->max_part_bytes);
            rows_float(rows, policy->move_factor);
            rows_uint(rows, false);
            rows_uint(rows, volume->moves_on_insert);
        }
    }
    return 0;
}

REGISTER(system_table, storage_policies) = {
    "storage_policies",
    "policy_name String, volume_name String, volume_priority UInt64, disks Array(String), "
    "volume_type Enum8('JBOD' = 0), max_data_part_size UInt64, move_factor Float32, "
    "prefer_not_to_merge UInt8, perform_ttl_move_on_insert UInt8",
    fill_policies};
