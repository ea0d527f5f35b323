// The client's connection: runs statements on a server and prints their results.
#pragma once
#include "server/context/settings.h"
#include "server/wire/remote.h"

struct terminal {
    struct remote_options address;
    struct wire_settings settings;     // from the command line and from SET; sent with every query
    struct assignment_list parameters; // likewise; each is a field of TabSeparated
    VECTOR(struct external_block) externals;
    const char *format; // or NULL for the usual one
    const char *query_id, *history_path, *pager;
    bool is_interactive, shows_time, shows_progress, shows_warnings, echoes, goes_on, compresses;
    bool completes;
    bool stdin_is_data; // an INSERT without data of its own takes standard input

    struct remote *remote;
    struct query_settings local; // of which the formats' matter here
    uint64_t changes;            // how many statements may have changed the tables' names
    struct arena arena;
};

// terminal.c
void terminal_cleanup(struct terminal *terminal);
// Does nothing if it is connected.
MUST_CHECK int terminal_connect(struct terminal *terminal, struct error *err);
// Gives a setting or, under its prefix, a parameter a value for all later statements. NULL drops
// it.
void terminal_keep(struct terminal *terminal, const char *name, const char *value);
// Runs a query for the client's own use. `*out` is NULL if it has no rows.
MUST_CHECK int terminal_fetch(struct terminal *terminal, const char *sql, struct block **out,
                              struct error *err);

// script.c
// Runs statements until one fails, unless it `goes_on`, and prints the errors. Returns the code of
// the last. SIGINT cancels the statement that is running.
MUST_CHECK int terminal_run_script(struct terminal *terminal, struct slice script);
// Whether the text ends in a semicolon or \G that closes a statement.
bool script_is_complete(struct slice text);

// run.c
struct request {
    struct slice text;
    const struct statement *statement; // NULL if it does not parse here; the server then says why
    bool needs_data;                   // an INSERT that has none in its text
    bool is_vertical;
};
MUST_CHECK int terminal_run(struct terminal *terminal, const struct request *request,
                            struct error *err);

// prompt.c: reads statements until the user leaves.
void terminal_prompt(struct terminal *terminal);
