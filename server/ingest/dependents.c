#include "server/ingest/dependents.h"

#include "base/map.h"
#include "base/mutex.h"
#include "server/context/server.h"

struct dependent {
    struct engine_table *view; // the registry of tables holds the reference
    struct table_label name, source;
};

STATIC_MUTEX(mutex, LOCK_TABLE);
static VECTOR(struct dependent *) dependents; // by source, then by name

static const struct select *common_table(const struct select *select, struct table_name name) {
    EACH (common, &select->common_tables)
        if (name.table && !name.database && text_equal(common->name, name.table))
            return common->select;
    return NULL;
}

struct table_source view_source(const struct select *select) {
    AUTO_VECTOR(const struct select *) path = {0};
    while (select->from) {
        const struct select *inner = select->from->select;
        VECTOR_PUSH(&path, select);
        for (size_t i = path.count; !inner && i-- > 0;)
            inner = common_table(path.items[i], select->from->name);
        EACH (seen, &path)
            if (*seen == inner) inner = NULL;
        if (!inner) return *select->from;
        select = inner;
    }
    return (struct table_source){0};
}

static int compare_labels(const struct table_label *a, const struct table_label *b) {
    int order = strcmp(a->database, b->database);
    return order ? order : strcmp(a->table, b->table);
}

static bool precedes(const struct dependent *a, const struct dependent *b) {
    int order = compare_labels(&a->source, &b->source);
    return (order ? order : compare_labels(&a->name, &b->name)) < 0;
}

struct table_list dependents_of(struct query *query, struct table_name source) {
    struct table_list views = {0};
    struct table_label wanted = table_label_of(source.database, source.table);
    LOCK(&mutex);
    size_t at = VECTOR_SEEK(&dependents, item, compare_labels(&(*item)->source, &wanted) < 0);
    for (; at < dependents.count && !compare_labels(&dependents.items[at]->source, &wanted); at++)
        ARENA_PUSH(&query->arena, &views, engine_table_hold(dependents.items[at]->view, query));
    return views;
}

static void forget(const struct engine_table *view) {
    for (size_t i = dependents.count; i-- > 0;) {
        if (view && dependents.items[i]->view != view) continue;
        mem_free(dependents.items[i]);
        VECTOR_REMOVE(&dependents, i);
    }
}

static void note(struct engine_table *view, const struct create_table *create) {
    if (!create || !create->materialized || create->materialized->refresh) return;
    struct table_name source = view_source(create->select).name;
    if (!source.database) return;
    struct dependent *added = NEW(dependent);
    *added = (struct dependent){view, table_label_of(create->name.database, create->name.table),
                                table_label_of(source.database, source.table)};
    VECTOR_INSERT(&dependents, VECTOR_SEEK(&dependents, item, precedes(*item, added)), added);
}

static void follow_changes(const struct table_change *changes, size_t count) {
    LOCK(&mutex);
    for (size_t i = 0; i < count; i++) {
        forget(changes[i].table);
        note(changes[i].table, changes[i].create);
    }
}

static void forget_all(UNUSED struct server *server) {
    LOCK(&mutex);
    forget(NULL);
    VECTOR_FREE(&dependents);
}

REGISTER(service, dependents) = {SERVICE_ENGINES, .stop = forget_all,
                                 .tables_changed = follow_changes};
