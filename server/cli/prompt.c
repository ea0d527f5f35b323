// The interactive prompt.
#include <editline/readline.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>

#include "server/cli/terminal.h"
#include "sql/lexer.h"
#include "sql/secrets.h"

enum { HISTORY_SIZE = 1000 };

static bool is_farewell(struct slice line) {
    static const char *const words[] = {"exit", "quit", "logout", "q", "\\q"};
    if (line.size && line.data[line.size - 1] == ';') line.size--;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_nocase(line, words[i])) return true;
    return false;
}

// A statement runs once a line ends with a semicolon, or an empty line follows it.
static bool is_complete(struct slice text, const char *last_line) {
    struct token last = {TOKEN_END};
    const char *end = text.data + text.size;
    for (struct token token = token_next(text.data, end); token.kind != TOKEN_END;
         token = token_next(token.text.data + token.text.size, end))
        last = token;
    return last.kind != TOKEN_UNCLOSED && (!*last_line || slice_is(last.text, ";"));
}

static void remember(struct slice statement, const char *history_path) {
    AUTO(buffer) shown = {0};
    hide_secrets(statement, &shown);
    if (!shown.size) return;
    add_history(buffer_text(&shown));
    if (history_path) write_history(history_path);
}

static volatile sig_atomic_t abandoned;
static void on_interrupt(UNUSED int number) { abandoned = 1; }

// NULL at the end of the input, and after Ctrl-C, which sets `abandoned`.
static char *read_line(const char *prompt) {
    abandoned = 0;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    return readline(prompt);
}

void terminal_prompt(struct terminal *terminal) {
    setlocale(LC_CTYPE, "");           // NOLINT(concurrency-mt-unsafe): there is one thread so far
    const char *home = getenv("HOME"); // NOLINT(concurrency-mt-unsafe): nothing sets it
    AUTO_FREE char *history_path = home ? mem_printf("%s/.ramet_history", home) : NULL;
    AUTO_FREE char *prompt = mem_printf("%s :) ", terminal->remote->display_name);
    using_history();
    stifle_history(HISTORY_SIZE);
    if (history_path) read_history(history_path);
    printf("Connected to %s:%u. End a statement with ; and leave with exit or Ctrl-D.\n\n",
           terminal->address.host, terminal->address.port);
    for (AUTO(buffer) text = {0};;) {
        AUTO_FREE char *line = read_line(text.size ? ":-] " : prompt);
        if (abandoned) {
            puts("^C");
            text.size = 0;
            continue;
        }
        if (!line || (!text.size && is_farewell(slice_trim(slice_of(line))))) return;
        buffer_printf(&text, "%s\n", line);
        if (!is_complete(buffer_slice(&text), line)) continue;
        struct error error;
        remember(slice_trim(buffer_slice(&text)), history_path);
        if (terminal_run_script(terminal, buffer_slice(&text), &error))
            fprintf(stderr, "%s\n\n", error_describe(&error).text);
        text.size = 0;
    }
}
