#include "server/context/temporary.h"

enum { MAX_TEMPORARY_TABLES = 1000 };

static struct engine_table *find_in(const struct temporary_list *list, const char *name) {
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i]->label.table, name)) return list->items[i];
    return NULL;
}

struct engine_table *temporary_find(const struct query *query, const char *name) {
    if (query->filtered_source) return NULL; // or a user could redefine what a policy reads
    struct engine_table *table = find_in(&query->externals, name);
    if (!table && query->parent) return temporary_find(query->parent, name);
    return table || !query->session ? table : find_in(&query->session->temporaries, name);
}

int temporary_get(struct query *query, const char *name, struct engine_table **out,
                  struct error *err) {
    *out = engine_table_hold(temporary_find(query, name), query);
    return *out ? 0 : FAIL(err, ERR_UNKNOWN_TABLE, "Temporary table %s does not exist", name);
}

int temporary_create(struct server *server, const struct create_table *create,
                     struct temporary_list *list, struct engine_table **out, struct error *err) {
    if (list->count == MAX_TEMPORARY_TABLES || strlen(create->name.table) >= NAME_SIZE)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "There may be %d temporary tables, with names of under %d bytes",
                    MAX_TEMPORARY_TABLES, NAME_SIZE);
    struct create_table memory = {{TEMPORARY_DATABASE, create->name.table},
                                  .columns = create->columns,
                                  .engine.name = "Memory"};
    TRY(engine_table_open(&(struct table_spec){server, &memory}, out, err));
    VECTOR_PUSH(list, *out);
    return 0;
}

void temporary_drop(struct temporary_list *list, const struct engine_table *table) {
    for (size_t i = list->count; i-- > 0;) {
        if (list->items[i] != table) continue;
        engine_table_unref(list->items[i]);
        VECTOR_REMOVE(list, i);
    }
}

void temporary_list_cleanup(struct temporary_list *list) {
    for (size_t i = 0; i < list->count; i++) engine_table_unref(list->items[i]);
    VECTOR_FREE(list);
}

int external_table_add(struct query *query, const char *name, const struct header *header,
                       const struct block *block, struct error *err) {
    struct engine_table *table = find_in(&query->externals, name);
    struct create_table create = {.name.table = name};
    for (size_t i = 0; !table && i < header->count; i++)
        ARENA_PUSH(&query->arena, &create.columns,
                   {header->items[i].name, header->items[i].type->name});
    if (!table) TRY(temporary_create(query->server, &create, &query->externals, &table, err));
    const struct header *stored = &table->relation.schema->stored;
    bool fits = stored->count == header->count;
    for (size_t i = 0; fits && i < header->count; i++)
        fits = stored->items[i].type == header->items[i].type;
    if (!fits)
        return FAIL(err, ERR_TYPE_MISMATCH,
                    "The blocks of the external table %s differ in their types", name);
    struct sink *sink = NULL;
    TRY(table->relation.methods->write(&table->relation, query, &sink, err));
    return block && block->rows ? sink->write(sink, block, err) : 0;
}
