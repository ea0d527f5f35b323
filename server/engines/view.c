// Views: the engine View, and the table function view(), which the planner mostly unfolds itself.
#include "server/context/engine.h"
#include "server/context/statement.h"
#include "sql/parser.h"
#include "sql/print.h"

struct view {
    struct engine_table base;
    char *select; // parsed anew by each query, as planning writes on the tree
};

// The call is name(parameter = value, ...).
static int set_parameters(struct query *query, const struct ast *call, struct error *err) {
    query->parameters = (struct assignment_list){0};
    for (size_t i = 0; call && i < call->arguments.count; i++) {
        const struct ast *argument = call->arguments.items[i];
        if (!ast_is_function(argument, "equals") || argument->arguments.count != 2 ||
            argument->arguments.items[0]->kind != AST_IDENTIFIER)
            return FAIL(err, ERR_BAD_ARGUMENTS, "The view %s takes arguments such as name = value",
                        call->name);
        ARENA_PUSH(&query->arena, &query->parameters,
                   {argument->arguments.items[0]->name, argument->arguments.items[1]});
    }
    return 0;
}

// The view keeps its columns and their types, whatever has become of the tables behind it.
static int expand(struct relation *relation, struct query *query, const struct ast *call,
                  const struct select **out, struct error *err) {
    const struct view *self = CONTAINER_OF(relation, struct view, base.relation);
    struct statement *statement = NULL;
    TRY(set_parameters(query, call, err));
    TRY(parse_statement(slice_of(arena_printf(&query->arena, "SELECT 1 FROM (%s)", self->select)),
                        &query->arena, &statement, err));
    struct ast_list *columns = &statement->select->columns;
    columns->count = 0;
    for (size_t i = 0; i < relation->schema->stored.count; i++)
        ARENA_PUSH(&query->arena, columns,
                   ast_column_as(&query->arena, relation->schema->stored.items[i].name,
                                 relation->schema->stored.items[i].type->name));
    *out = statement->select;
    return 0;
}

static int open_view(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    static const struct relation_methods methods = {.expand = expand};
    if (!spec->create->select) return FAIL(err, ERR_INCORRECT_QUERY, "A view needs AS SELECT");
    AUTO(buffer) text = {0};
    print_select(&text, spec->create->select);
    struct view *self = NEW(view);
    self->base.relation.methods = &methods;
    self->select = mem_strdup(buffer_text(&text));
    *out = &self->base;
    return 0;
}

static void destroy_view(struct engine_table *table) {
    struct view *self = CONTAINER_OF(table, struct view, base);
    mem_free(self->select);
    mem_free(self);
}

REGISTER(engine, view) = {.name = "View", .open = open_view, .destroy = destroy_view};

// For those who ask for its columns, as DESCRIBE and cluster() do.
static int open_function(struct query *query, const struct ast *call, struct relation **out,
                         struct error *err) {
    static const struct relation_methods methods = {0};
    if (call->arguments.count != 1 || call->arguments.items[0]->kind != AST_SUBQUERY)
        return FAIL(err, ERR_BAD_ARGUMENTS, "view takes one SELECT");
    struct stream *stream = NULL;
    TRY(run_subquery(query, call->arguments.items[0]->select, &stream, err));
    *out = ARENA_NEW(&query->arena, relation);
    (*out)->methods = &methods;
    return schema_of_header(query, stream->header, &(*out)->schema, err);
}

REGISTER(table_function, view) = {"view", open_function};
