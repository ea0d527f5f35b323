// The table that CREATE TABLE ... AS function(...) makes. It opens the function anew for each
// query, and its readers need no FILE or REMOTE: its creator had that.
#include "server/context/engine.h"
#include "server/context/statement.h"
#include "sql/parser.h"
#include "sql/print.h"

struct proxy {
    struct engine_table base;
    char *call, *database;
};

static int parse_call(const struct relation *relation, struct query *part, struct ast **out,
                      struct error *err) {
    const struct proxy *self = CONTAINER_OF(relation, struct proxy, base.relation);
    struct statement *statement = NULL;
    part->may_use_sources = true;
    part->database = arena_strdup(&part->arena, self->database);
    part->parameters = (struct assignment_list){0};
    TRY(parse_statement(slice_of(arena_printf(&part->arena, "SELECT 1 FROM %s", self->call)),
                        &part->arena, &statement, err));
    *out = statement->select->from->function;
    return 0;
}

static int expand(struct relation *relation, struct query *query, UNUSED const struct ast *call,
                  const struct select **out, struct error *err) {
    struct table_source source = {0};
    TRY(parse_call(relation, query, &source.function, err));
    struct select *select = select_all_from(&query->arena, source);
    select->columns.count = 0;
    EACH (field, &relation->schema->stored)
        ARENA_PUSH(&query->arena, &select->columns,
                   ast_column_as(&query->arena, field->name, field->type->name));
    *out = select;
    return 0;
}

static int write_through(struct relation *relation, struct query *query, struct sink **out,
                         struct error *err) {
    struct query *part = query_create_part(query);
    struct relation *target = NULL;
    struct ast *call = NULL;
    TRY(parse_call(relation, part, &call, err));
    TRY(relation_open_function(part, call, &target, err));
    if (!target->methods->write)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "The table function %s can be read but not written",
                    call->name);
    const struct header *own = &relation->schema->stored, *theirs = &target->schema->stored;
    bool fits = own->count == theirs->count;
    for (size_t i = 0; fits && i < own->count; i++)
        fits = text_equal(own->items[i].name, theirs->items[i].name) &&
               own->items[i].type == theirs->items[i].type;
    if (fits) return target->methods->write(target, part, out, err);
    return FAIL(err, ERR_INCOMPATIBLE_COLUMNS, "The table has other columns than %s gives now",
                call->name);
}

static int open_proxy(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    static const struct relation_methods methods = {.write = write_through, .expand = expand};
    if (!spec->create->like_function)
        return FAIL(err, ERR_INCORRECT_QUERY,
                    "Only CREATE TABLE ... AS function(...) makes such a table");
    AUTO(buffer) call = {0};
    print_expr(&call, spec->create->like_function);
    struct proxy *self = NEW(proxy);
    self->base.relation.methods = &methods;
    self->call = mem_strdup(buffer_text(&call));
    self->database = mem_strdup(spec->create->name.database);
    *out = &self->base;
    return 0;
}

static void destroy_proxy(struct engine_table *table) {
    struct proxy *self = CONTAINER_OF(table, struct proxy, base);
    mem_free(self->call);
    mem_free(self->database);
    mem_free(self);
}

REGISTER(engine, proxy) = {.name = "Proxy", .open = open_proxy, .destroy = destroy_proxy};
