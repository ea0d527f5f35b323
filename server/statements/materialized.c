#include "server/statements/materialized.h"

#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/temporary.h"
#include "server/engines/materialized.h"
#include "server/ingest/by_name.h"
#include "server/ingest/dependents.h"
#include "server/statements/rebuild.h"
#include "server/statements/schedule.h"

int view_prepare(struct query *query, struct create_table *create, struct error *err) {
    struct materialized *view = create->materialized;
    TRY(query_settle_definer(query, &view->definer, err));
    if (view->refresh)
        EACH (name, &view->refresh->depends_on) *name = query_qualify(query, *name);
    if (!view->to.table) return 0;
    view->to = query_qualify(query, view->to);
    bool replaces = view->refresh && !view->refresh->append;
    TRY(query_authorize(query, PRIVILEGE_SELECT, view->to, err));
    TRY(query_authorize(query, PRIVILEGE_INSERT, view->to, err));
    return replaces ? query_authorize(query, PRIVILEGE_TRUNCATE, view->to, err) : 0;
}

static int check_source(const struct create_table *create, struct error *err) {
    struct table_source source = view_source(create->select);
    if (source.function)
        return FAIL_HINT(err, ERR_QUERY_IS_NOT_SUPPORTED_IN_MATERIALIZED_VIEW,
                         "Add REFRESH to run the SELECT on a schedule.",
                         "No insert goes to the table function %s, so the view would stay empty",
                         source.function->name);
    if (is_temporary(source.name) ||
        (source.name.database && is_system_database(source.name.database)))
        return FAIL(err, ERR_QUERY_IS_NOT_SUPPORTED_IN_MATERIALIZED_VIEW,
                    "A materialized view cannot follow the temporary or system table %s",
                    source.name.table);
    return 0;
}

static int check_refresh(struct query *query, const struct create_table *create,
                         struct error *err) {
    const struct materialized *view = create->materialized;
    struct schedule schedule;
    struct engine_table *target = NULL;
    struct statement *definition = NULL;
    TRY(schedule_of(view->refresh, &schedule, err));
    if (view->refresh->append) return 0;
    if (view->to.table) {
        TRY(databases_get_opened(query, view->to, &target, err));
        TRY(engine_table_definition(target, &query->arena, &definition, err));
    }
    const char *engine = (definition ? &definition->create_table : create)->engine.name;
    if (engine_can_rebuild(engine)) return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                     "Add APPEND, or give each server a plain table of its own.",
                     "A refresh cannot replace the rows of a %s table", engine);
}

static int open_target(struct query *query, const struct create_table *create,
                       const struct schema **out, struct error *err) {
    struct table_name name = create->materialized->to;
    struct relation *target = NULL;
    if (!name.table) return schema_of_statement(query, create, out, err);
    if (is_temporary(name) || (text_equal(name.database, create->name.database) &&
                               text_equal(name.table, create->name.table)))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The target of a view can be neither a temporary table nor the view itself");
    TRY(view_open_target(query, &name, &target, err));
    *out = target->schema;
    if (target->methods->write) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "The target %s.%s can be read but not written",
                name.database, name.table);
}

int view_check(struct query *query, const struct create_table *create,
               const struct header *selected, struct error *err) {
    const struct schema *target = NULL;
    const struct fitting *fitting = NULL;
    TRY(create->materialized->refresh ? check_refresh(query, create, err)
                                      : check_source(create, err));
    TRY(open_target(query, create, &target, err));
    return fitting_create(query, selected, target, true, &fitting, err);
}
