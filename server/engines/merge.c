// The engine Merge(database, 'pattern') and the table function merge: the rows of all the tables
// whose names match, with the virtual columns _table and _database.
#include "compute/expression/bind.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/distributed/table.h"
#include "sql/parser.h"
#include "sql/print.h"

struct merge_table {
    struct engine_table base;
    char *database, *pattern;
    struct field labels[2];
    struct header virtual_columns;
};

static int name_matches(struct query *query, const char *name, const char *pattern, bool *out,
                        struct error *err) {
    struct ast *operands[] = {ast_string(&query->arena, slice_of(name)),
                              ast_string(&query->arena, slice_of(pattern))};
    const struct column *verdict = NULL;
    TRY(bind_constant(&query->builder, ast_function(&query->arena, "match", operands, 2), &verdict,
                      err));
    *out = column_get_uint(verdict, 0);
    return 0;
}

// An element that an array lacks is its type's default.
static struct ast *default_of(struct arena *arena, const struct type *type) {
    struct ast *empty[] = {ast_function(arena, "array", NULL, 0),
                           ast_string(arena, slice_of(type_array(type)->name))};
    return ast_function(arena, "arrayElement",
                        (struct ast *[]){ast_function(arena, "CAST", empty, 2), ast_uint(arena, 1)},
                        2);
}

// A copy, because the planner writes to its trees.
static struct ast *alias_value(struct arena *arena, const struct schema_column *column) {
    AUTO(buffer) text = {0};
    struct ast *copy = NULL;
    print_expr(&text, column->default_expr);
    ASSERT(!parse_expression(slice_of(arena_text(arena, buffer_slice(&text))), arena, &copy,
                             &(struct error){0}));
    return copy;
}

// A column that the table lacks gets its type's default. Without a table, the SELECT has no rows.
static struct select *select_from(struct arena *arena, const struct merge_table *self,
                                  const struct engine_table *table, const char *name) {
    struct select *select = ARENA_NEW(arena, select);
    if (table)
        select->from =
            arena_copy(arena, &(struct table_source){{self->database, name}}, sizeof *select->from);
    if (!table) select->where = ast_uint(arena, 0);
    const struct schema *own = self->base.relation.schema,
                        *its = table ? engine_table_schema(table) : NULL;
    for (const struct schema_column *each = own->columns; each < own->columns + own->column_count;
         each++) {
        if (each->default_kind == DEFAULT_EPHEMERAL) continue;
        struct ast *column = ast_column_as(arena, each->name, each->type->name);
        const struct schema_column *found = its ? schema_find(its, each->name) : NULL;
        if (!table || (its && (!found || found->default_kind == DEFAULT_EPHEMERAL)))
            column->arguments.items[0] = each->default_kind == DEFAULT_ALIAS
                                             ? alias_value(arena, each)
                                             : default_of(arena, each->type);
        ARENA_PUSH(arena, &select->columns, column);
    }
    for (size_t i = 0; i < COUNT_OF(self->labels); i++) {
        struct ast *label = ast_string(arena, slice_of(i ? self->database : name));
        label->alias = schema_find(own, self->labels[i].name) ? NULL : self->labels[i].name;
        ARENA_PUSH(arena, &select->columns, label);
    }
    return select;
}

static int find_tables(struct query *query, const struct merge_table *self, struct table_list *out,
                       struct error *err) {
    struct table_list tables = databases_tables(query, self->database);
    EACH (table, &tables) {
        struct table_label label = engine_table_label(*table);
        bool matches = false;
        TRY(name_matches(query, label.table, self->pattern, &matches, err));
        if (!matches || *table == &self->base) continue;
        if (query_may_see(query, self->database, label.table))
            ARENA_PUSH(&query->arena, out, *table);
        else // like a row policy, this is lost where another login expands the table
            query_root(query)->row_filters_met++;
    }
    return 0;
}

static int expand(struct relation *relation, struct query *query, UNUSED const struct ast *call,
                  const struct select **out, struct error *err) {
    const struct merge_table *self = CONTAINER_OF(relation, struct merge_table, base.relation);
    struct table_list tables = {0};
    struct select *first = NULL, **link = &first;
    TRY(find_tables(query, self, &tables, err));
    EACH (table, &tables) {
        *link = select_from(&query->arena, self, *table,
                            arena_strdup(&query->arena, engine_table_label(*table).table));
        link = &(*link)->union_all;
    }
    *out = first ? first : select_from(&query->arena, self, NULL, "");
    return 0;
}

static void init_relation(struct merge_table *self) {
    static const struct relation_methods methods = {.expand = expand};
    self->labels[0] = (struct field){"_table", type_of(TYPE_STRING)};
    self->labels[1] = (struct field){"_database", type_of(TYPE_STRING)};
    self->virtual_columns = (struct header){self->labels, COUNT_OF(self->labels)};
    self->base.relation = (struct relation){&methods, .virtual_columns = &self->virtual_columns,
                                            .passes_final = true};
}

static int prepare(struct query *query, struct create_table *create, struct error *err) {
    struct ast_list *arguments = &create->engine.arguments;
    if (arguments->count != 2)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "Merge takes a database and a pattern of table names");
    const char *text = NULL;
    for (size_t i = 0; i < 2; i++) {
        TRY(name_argument(query, arguments->items[i], &text, err));
        arguments->items[i] = ast_string(&query->arena, slice_of(text));
    }
    return name_matches(query, "", text, &(bool){false}, err);
}

static int open_merge(const struct table_spec *spec, struct engine_table **out,
                      UNUSED struct error *err) {
    struct merge_table *self = NEW(merge_table);
    self->database = mem_strdup(spec->create->engine.arguments.items[0]->literal.string.data);
    self->pattern = mem_strdup(spec->create->engine.arguments.items[1]->literal.string.data);
    init_relation(self);
    *out = &self->base;
    return 0;
}

static void destroy_merge(struct engine_table *table) {
    struct merge_table *self = CONTAINER_OF(table, struct merge_table, base);
    mem_free(self->database);
    mem_free(self->pattern);
    mem_free(self);
}

REGISTER(engine, merge) = {.name = "Merge",
                           .holds_no_rows = true,
                           .prepare = prepare,
                           .open = open_merge,
                           .destroy = destroy_merge};

// Widens a column that another table has too. One that * leaves out stays so.
static int add_column(struct arena *arena, const struct schema_column *column,
                      struct create_table *create, struct error *err) {
    EACH (known, &create->columns) {
        const struct type *types[] = {NULL, column->type}, *common = NULL;
        if (!text_equal(known->name, column->name)) continue;
        if (type_parse(slice_of(known->type), &types[0], err) ||
            type_common(types, 2, &common, err))
            return error_prefix(err, "In column %s: ", column->name), error_nonzero(err->code);
        return known->type = common->name, 0;
    }
    ARENA_PUSH(arena, &create->columns,
               {column->name, column->type->name,
                column->default_kind > DEFAULT_VALUE ? DEFAULT_MATERIALIZED : DEFAULT_NONE});
    return 0;
}

static int add_columns(struct query *query, struct engine_table *table, struct create_table *create,
                       struct error *err) {
    const struct schema *schema = engine_table_schema(table);
    struct table_label label = engine_table_label(table);
    for (size_t i = 0; schema && i < schema->column_count; i++) {
        const struct schema_column *column = &schema->columns[i];
        if (column->default_kind != DEFAULT_EPHEMERAL &&
            query_holds(query, PRIVILEGE_SHOW_COLUMNS,
                        (struct table_name){label.database, label.table}, column->name))
            TRY(add_column(&query->arena, column, create, err));
    }
    return 0;
}

// merge([database,] 'pattern') has the columns of all its tables.
static int open_function(struct query *query, const struct ast *call, struct relation **out,
                         struct error *err) {
    size_t count = call->arguments.count;
    const char *names[] = {query->database, NULL};
    if (count < 1 || count > 2)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "merge takes an optional database, and a pattern of table names");
    for (size_t i = 0; i < count; i++)
        TRY(name_argument(query, call->arguments.items[i], &names[i + 2 - count], err));
    TRY(database_require(names[0], err));
    struct merge_table *self = ARENA_NEW(&query->arena, merge_table);
    self->database = arena_strdup(&query->arena, names[0]);
    self->pattern = arena_strdup(&query->arena, names[1]);
    init_relation(self);
    struct table_list tables = {0};
    struct create_table create = {0};
    TRY(find_tables(query, self, &tables, err));
    EACH (table, &tables) TRY(add_columns(query, *table, &create, err));
    if (!create.columns.count)
        return FAIL(err, ERR_CANNOT_EXTRACT_TABLE_STRUCTURE,
                    "No table of the database %s matches '%s'", names[0], names[1]);
    *out = &self->base.relation;
    return schema_of_statement(query, &create, &(*out)->schema, err);
}

REGISTER(table_function, merge) = {"merge", open_function};
