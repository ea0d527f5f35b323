#include "server/context/detached_tables.h"

#include "server/context/databases.h"

struct record {
    struct uuid uuid;
    struct table_label label;
    char *definition;
    bool permanently;
};

STATIC_MUTEX(mutex, LOCK_LEAF);
static VECTOR(struct record) records;

void detached_tables_add(struct uuid uuid, const struct create_table *create, bool permanently) {
    AUTO(buffer) text = {0};
    databases_print_definition(create, &text);
    LOCK(&mutex);
    VECTOR_PUSH(&records, {uuid, table_label_of(create->name.database, create->name.table),
                           mem_strdup(buffer_text(&text)), permanently});
}

void detached_tables_remove(struct uuid uuid) {
    LOCK(&mutex);
    for (size_t i = records.count; i-- > 0;) {
        if (!uuid_equal(records.items[i].uuid, uuid)) continue;
        mem_free(records.items[i].definition);
        VECTOR_REMOVE(&records, i);
    }
}

void detached_tables_clear(void) {
    LOCK(&mutex);
    EACH (record, &records) mem_free(record->definition);
    VECTOR_FREE(&records);
}

struct detached_table_list detached_tables_find(struct table_name name, struct arena *arena) {
    struct detached_table_list found = {0};
    LOCK(&mutex);
    EACH (record, &records) {
        const struct table_label *label = &record->label;
        if ((!name.database || text_equal(name.database, label->database)) &&
            (!name.table || text_equal(name.table, label->table)))
            ARENA_PUSH(arena, &found,
                       {record->uuid,
                        {arena_strdup(arena, label->database), arena_strdup(arena, label->table)},
                        arena_strdup(arena, record->definition),
                        record->permanently});
    }
    return found;
}

int detached_tables_check_name(struct table_name name, struct error *err) {
    AUTO(arena) arena = {0};
    if (!detached_tables_find(name, &arena).count) return 0;
    return FAIL_HINT(err, ERR_TABLE_ALREADY_EXISTS, "ATTACH TABLE opens it again.",
                     "Table %s.%s already exists, and is detached", name.database, name.table);
}
