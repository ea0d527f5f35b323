// system.functions, from which the reference in the manual is made.
#include "compute/aggregates/aggregate.h"
#include "compute/functions/function.h"
#include "server/context/query.h"
#include "server/context/system_table.h"
#include "server/statements/user_functions.h"

static void add_row(struct rows *rows, struct function_name function, bool is_aggregate,
                    const char *statement) {
    rows_text(rows, function.name);
    rows_uint(rows, is_aggregate);
    rows_uint(rows, function.case_insensitive);
    rows_text(rows, function.alias_to);
    rows_text(rows, statement);
    rows_text(rows, *statement ? "SQLUserDefined" : "System");
    rows_text(rows, function.arguments);
    rows_text(rows, function.returns);
    rows_text(rows, function.family);
}

static int fill_functions(struct query *query, UNUSED const struct read_request *request,
                          struct rows *rows, UNUSED struct error *err) {
    size_t count = 0;
    const struct function_name *names = function_names(&count);
    for (size_t i = 0; i < count; i++) add_row(rows, names[i], false, "");
    const char *const *aggregates = aggregate_names(&count);
    for (size_t i = 0; i < count; i++) {
        const char *name = aggregates[i], *main = aggregate_main_name(name, &query->arena);
        add_row(rows,
                (struct function_name){name, text_equal(main, name) ? "" : main, true, "aggregates",
                                       aggregate_describe(name, &query->arena), ""},
                true, "");
    }
    struct user_function_texts defined = user_functions_list(&query->arena);
    EACH (function, &defined)
        add_row(rows, (struct function_name){function->name, "", false, "", "", ""}, false,
                function->statement);
    return 0;
}

REGISTER(system_table,
         functions) = {"functions",
                       "name String, is_aggregate UInt8, case_insensitive UInt8, alias_to String, "
                       "create_query String, origin String, arguments String, returned_value "
                       "String, categories String",
                       fill_functions, .open_to_all = true};
