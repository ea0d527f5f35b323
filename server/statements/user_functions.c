// In the catalog:
//     function/NAME   uint8 version; its lambda
#include "server/statements/user_functions.h"

#include "compute/aggregates/aggregate.h"
#include "compute/expression/lambda.h"
#include "compute/operators/window.h"
#include "server/context/statement.h"
#include "server/statements/claim.h"
#include "sql/parser.h"
#include "sql/print.h"
#include "storage/table/storage.h"

enum { RECORD_VERSION = 1 };
static const char PREFIX[] = "function/";

STATIC_MUTEX(mutex, LOCK_LEAF);
static struct map lambdas; // as text, by name

static const char *find_lambda(const char *name, struct arena *arena) {
    LOCK(&mutex);
    return arena_strdup(arena, map_get(&lambdas, slice_of(name)));
}

// `lambda` is NULL to remove the function.
static void publish(const char *name, const char *lambda) {
    TRACK(tracker_root());
    LOCK(&mutex);
    mem_free(lambda ? map_put(&lambdas, slice_of(name), mem_strdup(lambda))
                    : map_remove(&lambdas, slice_of(name)));
}

struct user_function_texts user_functions_list(struct arena *arena) {
    struct user_function_texts list = {0};
    LOCK(&mutex);
    MAP_EACH (entry, &lambdas) {
        AUTO(buffer) name = {0};
        print_identifier(&name, entry->key.data);
        ARENA_PUSH(arena, &list,
                   {arena_text(arena, entry->key),
                    arena_printf(arena, "CREATE FUNCTION %s AS %s", buffer_text(&name),
                                 (const char *)entry->value)});
    }
    return list;
}

// The binder knows the listed ones without the registry.
static bool is_built_in(const char *name) {
    static const char *const forms[] = {"lambda", "arrayJoin",  "untuple",     "grouping",
                                        "exists", "getSetting", "getSubcolumn"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (text_equal(name, forms[i])) return true;
    return ast_is_in(&(struct ast){AST_FUNCTION, .name = name, .arguments.count = 2},
                     &(bool){false}) ||
           function_find(name) || aggregate_exists(name) || window_function_exists(name) ||
           function_takes_lambda(name);
}

static int check_change(const struct statement *statement, bool exists, struct error *err) {
    const struct user_function *function = &statement->function;
    if (!exists && is_built_in(function->name))
        return FAIL(err, function->lambda ? ERR_FUNCTION_ALREADY_EXISTS : ERR_CANNOT_DROP_FUNCTION,
                    "Function %s is built in", function->name);
    if (statement->if_exists || function->or_replace || exists == !function->lambda) return 0;
    return exists ? FAIL_HINT(err, ERR_FUNCTION_ALREADY_EXISTS, "Add IF NOT EXISTS or OR REPLACE.",
                              "Function %s already exists", function->name)
                  : FAIL(err, ERR_UNKNOWN_FUNCTION, "Function %s does not exist", function->name);
}

// So that two statements commit and publish in one order.
STATIC_MUTEX(change_mutex, LOCK_DDL);

static int run_change(struct query *query, const struct statement *statement, struct error *err) {
    const struct user_function *function = &statement->function;
    LOCK(&change_mutex);
    bool exists = find_lambda(function->name, &query->arena);
    TRY(check_change(statement, exists, err));
    if (statement->if_exists && exists != !function->lambda) return 0;
    const char *key = arena_printf(&query->arena, "%s%s", PREFIX, function->name);
    AUTO(catalog_batch) batch = {0};
    AUTO(buffer) record = {0};
    buffer_put(&record, RECORD_VERSION);
    if (function->lambda) {
        print_expr(&record, function->lambda);
        catalog_put(&batch, key, buffer_slice(&record));
    } else {
        catalog_delete(&batch, key);
    }
    TRY(commit_statement(query, &batch, err));
    publish(function->name, function->lambda ? buffer_text(&record) + 1 : NULL);
    return 0;
}

REGISTER(statement_handler, create_function) = {.kind = STATEMENT_CREATE_FUNCTION,
                                                .run = run_change};
REGISTER(statement_handler, drop_function) = {.kind = STATEMENT_DROP_FUNCTION, .run = run_change};

static int load(UNUSED void *context, const char *key, struct slice record, struct error *err) {
    if (!record.size || record.data[0] != RECORD_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "The catalog's %s has an unknown format", key);
    AUTO_FREE char *lambda = mem_strndup(record.data + 1, record.size - 1);
    publish(key + strlen(PREFIX), lambda);
    return 0;
}

static int start(struct server *server, struct error *err) {
    parser_set_function_source(find_lambda, function_takes_lambda);
    return catalog_scan(storage_catalog(server->storage), PREFIX, load, NULL, err);
}

static void stop(UNUSED struct server *server) {
    LOCK(&mutex);
    MAP_EACH (entry, &lambdas) mem_free(entry->value);
    map_cleanup(&lambdas);
    lambdas = (struct map){0};
}

REGISTER(service, user_functions) = {SERVICE_ENGINES, start, stop};
