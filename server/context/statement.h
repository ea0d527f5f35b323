// Running statements. Each kind is handled where it is implemented:
//     REGISTER(statement_handler, optimize) = {.kind = STATEMENT_OPTIMIZE, .run = run_optimize};
#pragma once
#include "server/context/permissions.h"

typedef int statement_fn(struct query *query, const struct statement *statement, struct error *err);

// A handler gets a statement whose settings are applied, whose rights are checked, and whose table
// names have their databases (but for those inside a SELECT, and a SYSTEM command's absent one).
struct statement_handler {
    enum statement_kind kind;
    enum system_action action; // with STATEMENT_SYSTEM
    bool on_cluster;           // it gets every statement with ON CLUSTER, whatever its kind
    bool temporary; // it gets every statement that creates, drops or asks about such a table
    // May be NULL. Rewrites the statement before it runs here or is sent to a cluster.
    int (*prepare)(struct query *query, struct statement *statement, struct error *err);
    statement_fn *run;
};

// Runs a whole query: shows it in system.processes, charges its memory, and logs it. `text` is the
// statement as written, without data. The statement lives in the query's arena.
MUST_CHECK int run_statement(struct query *query, struct statement *statement, struct slice text,
                             struct error *err);
// Likewise, but `run` stands for its handler, and checks the rights itself.
MUST_CHECK int run_statement_with(struct query *query, struct statement *statement,
                                  struct slice text, statement_fn *run, struct error *err);
// Runs a statement as a step of another, under a part of that one's query, with its rights checked.
MUST_CHECK int run_inner_statement(struct query *part, struct statement *statement,
                                   struct error *err);
// Parses the one statement of `input`, within `max_query_size`, and leaves `input` at an INSERT's
// data. `*text` is the statement as written. A failure is logged.
MUST_CHECK int read_statement(struct query *query, struct input *input, struct statement **out,
                              struct slice *text, struct error *err);

// Plans a SELECT inside another statement, and checks the rights to what it reads. The stream's
// header is known at once; its rows are computed as they are pulled.
typedef int subquery_fn(struct query *query, const struct select *select, struct stream **out,
                        struct error *err);
MUST_CHECK subquery_fn run_subquery;
// A statement's SELECT under the settings `limit` and `offset`, which apply to its whole result.
struct select *select_within_settings(struct query *query, struct select *select);
// The planner hands in its implementation at start.
void set_subquery_planner(subquery_fn *plan);

// Fills in the statement's databases, and checks `readonly` and the user's rights.
MUST_CHECK int statement_authorize(struct query *query, struct statement *statement,
                                   struct error *err);
// Calls `visit` for each running query, under a lock of rank LOCK_MAILBOX.
void running_queries_visit(void (*visit)(void *context, struct query *query), void *context);
// "Select", as the system tables show it; "" for NULL.
const char *statement_kind_name(const struct statement *statement);
