#include "server/ingest/view_graph.h"

#include "base/log.h"
#include "server/context/statement.h"
#include "server/engines/materialized.h"
#include "server/ingest/dependents.h"

struct explorer {
    struct query *query;
    struct view_graph seen, *done;
    size_t depth;
};

static int explore(struct explorer *explorer, struct table_name name, struct relation *relation,
                   struct view_node **out, struct error *err);

static int open_target(struct query *query, const struct create_table *view,
                       struct table_name *name, struct relation **out, struct error *err) {
    *name = view->materialized->to.table ? view->materialized->to : view->name;
    AUTO(query) *definer = query_create_brief(query);
    view_lend_rights(view, definer);
    if (view->materialized->to.table) TRY(query_authorize(definer, PRIVILEGE_INSERT, *name, err));
    TRY(view_open_target(query, name, out, err));
    if ((*out)->methods->write) return 0;
    return FAIL(err, ERR_NOT_IMPLEMENTED, "Table %s.%s can be read but not written", name->database,
                name->table);
}

static int add_edge(struct explorer *explorer, struct view_node *node, struct engine_table *view,
                    struct error *err) {
    struct query *query = explorer->query;
    struct statement *definition = NULL;
    TRY(engine_table_definition(view, &query->arena, &definition, err));
    const struct create_table *create = &definition->create_table;
    struct table_name name;
    struct relation *target = NULL;
    if (open_target(query, create, &name, &target, err)) {
        if (view->closed) return 0; // it has just been dropped
        error_prefix(err, "In view %s.%s: ", create->name.database, create->name.table);
        if (!query->settings.materialized_views_ignore_errors) return error_nonzero(err->code);
        return log_warning("An insert skips a view. %s", err->message), 0;
    }
    struct view_edge edge = {view};
    TRY(explore(explorer, name, target, &edge.target, err));
    if (!edge.target->writer) edge.target->writer = create;
    if (create->materialized->to.table && dependents_of(query, create->name).count)
        TRY(explore(explorer, create->name, engine_table_relation(view, explorer->query),
                    &edge.echo, err));
    ARENA_PUSH(&query->arena, &node->edges, edge);
    return 0;
}

static int too_deep(struct table_name name, struct error *err) {
    return FAIL(err, ERR_TOO_DEEP_RECURSION,
                "A chain of more than %d materialized views passes through %s.%s", MAX_VIEW_DEPTH,
                name.database, name.table);
}

static int explore(struct explorer *explorer, struct table_name name, struct relation *relation,
                   struct view_node **out, struct error *err) {
    struct query *query = explorer->query;
    EACH (seen, &explorer->seen) {
        if (!text_equal((*seen)->name.table, name.table) ||
            !text_equal((*seen)->name.database, name.database))
            continue;
        if ((*seen)->height) return *out = *seen, 0;
        return FAIL_HINT(err, ERR_TOO_DEEP_RECURSION, "Drop one of them.",
                         "Materialized views lead from %s.%s back to it", name.database,
                         name.table);
    }
    if (explorer->depth++ > MAX_VIEW_DEPTH) return too_deep(name, err);
    struct view_node *node = *out = ARENA_NEW(&query->arena, view_node);
    *node = (struct view_node){name, relation,
                               .gathered = {&relation->schema->stored,
                                            query->settings.min_insert_block_size_rows,
                                            query->settings.min_insert_block_size_bytes}};
    ARENA_PUSH(&query->arena, &explorer->seen, node);
    struct table_list views = dependents_of(query, name);
    EACH (view, &views) TRY(add_edge(explorer, node, *view, err));
    EACH (edge, &node->edges)
        node->height =
            MAX(node->height, MAX(edge->target->height, edge->echo ? edge->echo->height : 0));
    if (node->height++ > MAX_VIEW_DEPTH) return too_deep(name, err);
    explorer->depth--;
    ARENA_PUSH(&query->arena, explorer->done, node);
    return 0;
}

int view_graph_build(struct query *query, struct table_name name, struct relation *source,
                     struct view_graph *out, struct error *err) {
    struct view_node *root = NULL;
    return explore(&(struct explorer){query, .done = out}, name, source, &root, err);
}
