#include "server/context/relation.h"

#include "base/guess.h"
#include "compute/column/cast.h"
#include "compute/expression/set.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "server/context/temporary.h"
#include "sql/parser.h"

DECLARE_REGISTRY(table_function);

static const char MISSING_FUNCTIONS[] =
    "SQLStandardValues arrowstream azureBlobStorage azureBlobStorageCluster cosn deltaLake "
    "deltaLakeAzure deltaLakeAzureCluster deltaLakeCluster deltaLakeLocal deltaLakeS3 "
    "deltaLakeS3Cluster eval executable fileCluster filesystem fuzzJSON fuzzQuery gcs hdfs "
    "hdfsCluster hudi hudiCluster iceberg icebergAzure icebergAzureCluster icebergCluster "
    "icebergHDFS icebergHDFSCluster icebergLocal icebergLocalCluster icebergS3 icebergS3Cluster "
    "jdbc loop mergeTreeAnalyzeIndexes mergeTreeAnalyzeIndexesUUID mergeTreeIndex "
    "mergeTreeProjection mergeTreeTextIndex mongodb mysql odbc oss paimon paimonAzure "
    "paimonAzureCluster paimonCluster paimonHDFS paimonHDFSCluster paimonLocal paimonS3 "
    "paimonS3Cluster primes prometheusQuery prometheusQueryRange redis s3 s3Cluster sqlite "
    "timeSeriesData timeSeriesMetrics timeSeriesSamples timeSeriesSelector timeSeriesTags url "
    "urlCluster viewExplain viewIfPermitted ytsaurus";

int relation_open(struct query *query, struct table_name name, struct relation **out,
                  struct error *err) {
    name = query_qualify(query, name);
    if (query->replacement && text_equal(name.database, query->replaced_table.database) &&
        text_equal(name.table, query->replaced_table.table))
        return *out = query->replacement, 0;
    if (is_temporary(name)) {
        struct engine_table *temporary = NULL;
        TRY(temporary_get(query, name.table, &temporary, err));
        return *out = &temporary->relation, 0;
    }
    struct query *root = query_root(query);
    ARENA_PUSH(&root->arena, &root->tables,
               arena_printf(&root->arena, "%s.%s", name.database, name.table));
    const struct system_table *table = system_table_find(name);
    return table ? system_table_open(query, table, out, err)
                 : databases_open_table(query, name, out, err);
}

int relation_open_function(struct query *query, const struct ast *call, struct relation **out,
                           struct error *err) {
    for (size_t i = 0; i < REGISTRY_COUNT(table_function); i++)
        if (text_equal(REGISTRY_AT(table_function, i)->name, call->name))
            return REGISTRY_AT(table_function, i)->open(query, call, out, err);
    // A view with parameters is called like a function.
    struct table_name name = {query->database, call->name};
    struct engine_table *view = databases_find(query, name);
    if (view && view->relation.methods->expand) {
        TRY(query_authorize(query, PRIVILEGE_SELECT, name, err));
        TRY(query_refuse_row_filter(query, name, "a view with parameters", err));
        return relation_open(query, name, out, err);
    }
    TRY(refuse_if_missing("table function", call->name, MISSING_FUNCTIONS, err));
    struct guess guess = guess_start(call->name, "system.table_functions lists them.");
    for (size_t i = 0; i < REGISTRY_COUNT(table_function); i++)
        guess_consider(&guess, REGISTRY_AT(table_function, i)->name);
    return FAIL_HINT(err, ERR_UNKNOWN_FUNCTION, guess.hint, "Unknown table function %s",
                     call->name);
}

static void release_schema(void *schema) { schema_unref(schema); }

int schema_of_statement(struct query *query, const struct create_table *create,
                        const struct schema **out, struct error *err) {
    struct schema *schema = NULL;
    TRY(schema_create(create, &schema, err));
    arena_defer(&query->arena, release_schema, schema);
    *out = schema;
    return 0;
}

int schema_of_header(struct query *query, const struct header *header, const struct schema **out,
                     struct error *err) {
    struct create_table create = {0};
    for (size_t i = 0; i < header->count; i++)
        ARENA_PUSH(&query->arena, &create.columns,
                   {header->items[i].name, header->items[i].type->name});
    return schema_of_statement(query, &create, out, err);
}

int schema_of_structure(struct query *query, const char *structure, const struct schema **out,
                        struct error *err) {
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(arena_printf(&query->arena, "CREATE TABLE t (%s)", structure)),
                        &query->arena, &statement, err));
    return schema_of_statement(
        query, &(struct create_table){.columns = statement->create_table.columns}, out, err);
}

struct stream *stream_of_columns(struct query *query, const struct header *header,
                                 const struct block *block, const struct read_request *request) {
    struct block *asked = block_create(request->columns->count, block->rows);
    for (size_t i = 0; i < asked->count; i++)
        asked->columns[i] =
            column_ref(block->columns[header_find(header, request->columns->items[i].name)]);
    return stream_of_blocks(query, request->columns, &asked, 1);
}

static bool is_input(const struct expr *expr, size_t column) {
    return expr->kind == EXPR_INPUT && expr->input == column;
}

// Appends a constant, if the column's type holds exactly that value.
static bool add_equal_value(struct column *values, const struct column *constant) {
    // A date equals a time at its midnight, which a cast does not tell.
    if (constant->type->bare != values->type && constant->type->kind != TYPE_STRING &&
        !(type_is_integer(constant->type) && type_is_integer(values->type)))
        return false;
    AUTO(column) *exact = NULL;
    AUTO(column) *bare = NULL;
    struct error ignored;
    if (column_cast(constant, type_nullable(values->type), CAST_EXACT, &exact, &ignored) ||
        column_is_null(exact, 0) || column_cast(exact, values->type, CAST_PLAIN, &bare, &ignored))
        return false;
    column_push_row(values, bare, 0);
    return true;
}

// Appends to `*values`, which it creates. After a failure it may hold too many, which is harmless.
static bool collect_allowed(const struct expr *filter, size_t column, struct column **values) {
    const struct expr *const *arguments = filter->arguments;
    if (expr_is_call(filter, "and") || expr_is_call(filter, "or")) {
        bool needs_all = expr_is_call(filter, "or");
        for (size_t i = 0; i < filter->argument_count; i++)
            if (collect_allowed(arguments[i], column, values) != needs_all) return !needs_all;
        return needs_all;
    }
    bool is_in = filter->kind == EXPR_IN && !filter->negated && !value_set_deferred(filter->set);
    if (!is_in && !expr_is_call(filter, "equals")) return false;
    size_t side = !is_in && is_input(arguments[1], column);
    if (!is_input(arguments[side], column)) return false;
    if (!*values) *values = column_empty(arguments[side]->type->bare);
    if (!is_in)
        return arguments[!side]->constant && add_equal_value(*values, arguments[!side]->constant);
    const struct column *members = value_set_members(filter->set);
    struct error ignored;
    return members && members->type == (*values)->type &&
           !column_append(*values, members, 0, members->rows, &ignored);
}

static void release_column(void *column) { column_unref(column); }

bool filter_allowed_values(struct query *query, const struct expr *filter, size_t column,
                           const struct column **out) {
    AUTO(column) *values = NULL;
    if (!filter || !collect_allowed(filter, column, &values)) return false;
    *out = values;
    arena_defer(&query->arena, release_column, MOVE(values));
    return true;
}
