#include "server/context/unopened.h"

struct unopened {
    struct engine_table table;
    struct error cause;
};

static void destroy(struct engine_table *table) { mem_free(table); }

static int drop(struct engine_table *table, UNUSED struct query *query, struct catalog_batch *batch,
                UNUSED struct error *err) {
    part_store_disown(table->uuid, batch);
    return 0;
}

static const struct engine engine = {.name = "Unopened", .destroy = destroy, .drop = drop};

struct engine_table *unopened_create(const struct table_spec *spec, const struct error *cause) {
    struct unopened *self = NEW(unopened);
    self->table.engine = &engine;
    self->table.uuid = spec->uuid;
    self->table.refs = 1;
    self->table.label = table_label_of(spec->create->name.database, spec->create->name.table);
    self->cause = *cause;
    return &self->table;
}

const struct error *unopened_cause(const struct engine_table *table) {
    return table->engine == &engine ? &CONTAINER_OF(table, struct unopened, table)->cause : NULL;
}
