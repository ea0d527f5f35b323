// In the records of storage/replication/record.h:
//     STATEMENT id=... cluster=main database=default query=DROP%20TABLE%20db.t
//     HOST name=ch1 port=9000
//     SETTING name=alter_sync value=2
#include "server/ddl/entry.h"

#include "storage/replication/record.h"

RECORD_TYPE(entry_type, "STATEMENT", FIELD(TEXT, ddl_entry, id), FIELD(TEXT, ddl_entry, cluster),
            FIELD(TEXT, ddl_entry, initiator.name), FIELD(NUMBER, ddl_entry, initiator.port),
            FIELD(TEXT, ddl_entry, database), FIELD(TEXT, ddl_entry, query));
RECORD_TYPE(host_type, "HOST", FIELD(TEXT, ddl_host, name), FIELD(NUMBER, ddl_host, port));
RECORD_TYPE(setting_type, "SETTING", FIELD(TEXT, ddl_setting, name),
            FIELD(TEXT, ddl_setting, value));
RECORD_TYPE(status_type, "FINISHED", FIELD(NUMBER, ddl_status, code),
            FIELD(NUMBER, ddl_status, duration_ms), FIELD(TEXT, ddl_status, message));

void ddl_entry_cleanup(struct ddl_entry *entry) {
    char *texts[] = {entry->id, entry->cluster, entry->query, entry->database,
                     entry->initiator.name};
    for (size_t i = 0; i < COUNT_OF(texts); i++) mem_free(texts[i]);
    EACH (host, &entry->hosts) mem_free(host->name);
    EACH (setting, &entry->settings) {
        mem_free(setting->name);
        mem_free(setting->value);
    }
    VECTOR_FREE(&entry->hosts);
    VECTOR_FREE(&entry->settings);
    *entry = (struct ddl_entry){0};
}

void ddl_entry_encode(const struct ddl_entry *entry, struct buffer *out) {
    record_encode(&entry_type, entry, out);
    EACH (host, &entry->hosts) record_write(out, &host_type, host);
    EACH (setting, &entry->settings) record_write(out, &setting_type, setting);
}

static int decode_detail(const struct record_reader *reader, struct ddl_entry *entry,
                         struct error *err) {
    if (record_is(reader, &host_type)) {
        TRY(RECORD_READ_INTO(&entry->hosts, reader, &host_type, err));
        return entry->hosts.items[entry->hosts.count - 1].name ? 0 : record_refuse(reader, err);
    }
    TRY(RECORD_READ_INTO(&entry->settings, reader, &setting_type, err));
    return entry->settings.items[entry->settings.count - 1].name ? 0 : record_refuse(reader, err);
}

int ddl_entry_decode(struct slice bytes, struct ddl_entry *out, struct error *err) {
    struct record_reader reader;
    TRY(record_open(bytes, &reader, err));
    record_next(&reader);
    TRY(record_read(&reader, &entry_type, out, err));
    if (!out->id || !out->query || !out->database) return record_refuse(&reader, err);
    while (record_next(&reader)) TRY(decode_detail(&reader, out, err));
    return 0;
}

void ddl_status_cleanup(struct ddl_status *status) { mem_free(MOVE(status->message)); }

void ddl_status_encode(const struct ddl_status *status, struct buffer *out) {
    record_encode(&status_type, status, out);
}

struct ddl_status ddl_status_decode(struct slice bytes) {
    struct ddl_status status = {0};
    struct error err;
    if (!record_decode(&status_type, bytes, &status, &err)) return status;
    ddl_status_cleanup(&status);
    return (struct ddl_status){.code = (uint64_t)err.code, .message = mem_strdup(err.message)};
}

int ddl_queue_path(const struct config *config, struct arena *arena, const char **out,
                   struct error *err) {
    const struct xml *section = xml_find(config->root, "distributed_ddl");
    if (!section || !xml_find(config->root, "zookeeper"))
        return FAIL_HINT(err, ERR_NO_ELEMENTS_IN_CONFIG,
                         "Add <zookeeper> and <distributed_ddl> to the configuration of each host.",
                         "ON CLUSTER needs a queue in ZooKeeper");
    struct slice path = slice_of(xml_text(section, "path", "/clickhouse/task_queue/ddl"));
    if (path.size && path.data[path.size - 1] == '/') path.size--;
    *out = arena_text(arena, path);
    if (path.size && keeper_path_is_valid(*out)) return 0;
    return FAIL(err, ERR_INVALID_CONFIG_PARAMETER,
                "The <path> of <distributed_ddl> is not a ZooKeeper path: '%s'", *out);
}

const char *ddl_host_node(struct arena *arena, const char *prefix, struct ddl_host host) {
    return arena_printf(arena, "%s%s:%u", prefix, host.name, (unsigned)host.port);
}

const char *ddl_status_node(struct arena *arena, const struct keeper_reply *listing,
                            struct ddl_host host) {
    const char *name = ddl_host_node(arena, DDL_FINISHED_PREFIX, host);
    if (keeper_reply_has_child(listing, name)) return name;
    name = ddl_host_node(arena, DDL_FAILED_PREFIX, host);
    return keeper_reply_has_child(listing, name) ? name : NULL;
}

bool ddl_entry_number(const char *name, uint64_t *number) {
    return text_starts_with(name, DDL_ENTRY_PREFIX) && keeper_path_sequence(slice_of(name), number);
}
