#include "server/engines/materialized.h"

#include "server/context/databases.h"
#include "server/context/query.h"
#include "server/context/statement.h"

enum { MAX_FORWARDS = 32 };

struct forwarding_view {
    struct engine_table base;
    struct table_label target;
    char *definer;
};

static const struct relation_methods methods;

static struct forwarding_view *view_of(const struct relation *relation) {
    return CONTAINER_OF(relation, struct forwarding_view, base.relation);
}

static struct table_name target_of(const struct relation *relation) {
    return (struct table_name){view_of(relation)->target.database, view_of(relation)->target.table};
}

bool view_forwards(const struct relation *relation, struct table_name *name) {
    if (relation->methods == &methods) *name = target_of(relation);
    return relation->methods == &methods;
}

int view_open_target(struct query *query, struct table_name *name, struct relation **out,
                     struct error *err) {
    for (size_t i = 0; i < MAX_FORWARDS; i++) {
        TRY(relation_open(query, *name, out, err));
        if (!view_forwards(*out, name)) return 0;
    }
    return FAIL(err, ERR_TOO_DEEP_RECURSION, "The TO of view %s.%s never leads to a table",
                name->database, name->table);
}

void view_lend_rights(const struct create_table *view, struct query *part) {
    query_become_definer(part, view->materialized->definer);
    part->database = part->functions.database = arena_strdup(&part->arena, view->name.database);
    part->parameters = (struct assignment_list){0};
}

static int expand(struct relation *relation, struct query *query, const struct ast *call,
                  const struct select **out, struct error *err) {
    if (call) return FAIL(err, ERR_UNKNOWN_FUNCTION, "The view %s has no parameters", call->name);
    struct select *select =
        select_all_from(&query->arena, (struct table_source){target_of(relation)});
    select->columns.count = 0;
    EACH (field, &relation->schema->stored)
        ARENA_PUSH(&query->arena, &select->columns,
                   ast_column_as(&query->arena, field->name, field->type->name));
    query_become_definer(query, view_of(relation)->definer);
    *out = select;
    return 0;
}

static const struct relation_methods methods = {.expand = expand};

static int open_view(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    const struct materialized *view = spec->create->materialized;
    if (!view || !view->to.table)
        return FAIL(err, ERR_INCORRECT_QUERY,
                    "Only CREATE MATERIALIZED VIEW ... TO makes a table of this engine");
    struct forwarding_view *self = NEW(forwarding_view);
    self->base.relation.methods = &methods;
    self->base.relation.passes_final = true;
    self->target = table_label_of(view->to.database, view->to.table);
    self->definer = mem_strdup(view->definer);
    *out = &self->base;
    return 0;
}

static void destroy_view(struct engine_table *table) {
    mem_free(view_of(&table->relation)->definer);
    mem_free(view_of(&table->relation));
}

static int optimize_target(struct engine_table *table, struct query *query,
                           const struct optimize *statement, struct error *err) {
    struct table_name name = target_of(&table->relation);
    struct relation *relation = NULL;
    struct engine_table *target = NULL;
    TRY(view_open_target(query, &name, &relation, err));
    TRY(query_authorize(query, PRIVILEGE_OPTIMIZE, name, err));
    TRY(databases_get_opened(query, name, &target, err));
    if (target->engine->optimize && target->engine != table->engine)
        return target->engine->optimize(target, query, statement, err);
    return FAIL(err, ERR_NOT_IMPLEMENTED, "Engine %s does not support OPTIMIZE",
                target->engine->name);
}

REGISTER(engine, materialized_view) = {.name = "MaterializedView",
                                       .prepare = engine_take_no_arguments,
                                       .open = open_view,
                                       .destroy = destroy_view,
                                       .optimize = optimize_target};
