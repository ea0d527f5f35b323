// The client's connection: runs statements on a server and prints their results.
#pragma once
#include "server/context/settings.h"
#include "server/wire/remote.h"

struct terminal {
    struct remote_options address;
    struct wire_settings settings; // from the command line; sent with every query
    const char *format, *query_id;
    bool is_interactive, shows_time;
    bool stdin_is_data; // an INSERT without data of its own takes standard input

    struct remote *remote;
    struct query_settings local; // of which the formats' matter here
    struct arena arena;
};

void terminal_cleanup(struct terminal *terminal);
// Does nothing if it is connected.
MUST_CHECK int terminal_connect(struct terminal *terminal, struct error *err);
// Runs statements until one fails. SIGINT cancels the one that is running.
MUST_CHECK int terminal_run_script(struct terminal *terminal, struct slice script,
                                   struct error *err);
// prompt.c: reads statements until the user leaves.
void terminal_prompt(struct terminal *terminal);
