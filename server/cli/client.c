// `ramet client`
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/cli/terminal.h"

static const char USAGE[] =
    "Usage: ramet client [OPTION...] [SQL]\n"
    "\n"
    "Runs the given statements; or else those on standard input; or, at a terminal, a prompt.\n"
    "With --query, an INSERT that has no data of its own reads standard input.\n"
    "\n"
    "  -h, --host HOST        localhost\n"
    "      --port PORT        the server's tcp_port: 9000\n"
    "  -u, --user NAME        $CLICKHOUSE_USER, or default\n"
    "      --password TEXT    $CLICKHOUSE_PASSWORD, or none\n"
    "      --ask-password     ask for it at the terminal\n"
    "  -d, --database NAME\n"
    "  -q, --query SQL        statements between semicolons; may be repeated\n"
    "      --queries-file F   the same, from a file\n"
    "  -f, --format NAME      PrettyCompact at a terminal, and TabSeparated elsewhere\n"
    "  -E, --vertical         the format Vertical\n"
    "      --query_id ID\n"
    "  -t, --time             print each statement's seconds to standard error\n"
    "      --SETTING VALUE    any setting of system.settings\n";

enum { DEFAULT_PORT = 9000, CONNECT_TIMEOUT_MS = 10000 };

struct invocation {
    struct terminal terminal;
    VECTOR(struct slice) scripts;
    bool wants_help;
};

static const char *from_environment(const char *name, const char *fallback) {
    const char *value = getenv(name); // NOLINT(concurrency-mt-unsafe): nothing sets it
    return value ? value : fallback;
}

static int add_script(struct invocation *self, const char *path, struct error *err) {
    AUTO(buffer) text = {0};
    TRY(file_load(path, &text, err));
    ARENA_PUSH(&self->terminal.arena, &self->scripts,
               SLICE(arena_text(&self->terminal.arena, buffer_slice(&text)), text.size));
    return 0;
}

static int read_valued_option(struct invocation *self, struct option_reader *option,
                              struct error *err) {
    struct terminal *terminal = &self->terminal;
    const struct {
        const char *names, **target;
    } texts[] = {
        {"host|h", &terminal->address.host},       {"user|u", &terminal->address.user},
        {"password", &terminal->address.password}, {"database|d", &terminal->address.database},
        {"format|f", &terminal->format},           {"query_id", &terminal->query_id},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (option_is(option, texts[i].names)) return option_text(option, texts[i].target, err);
    bool is_query = !option->name.size || option_is(option, "query|q"),
         is_file = option_is(option, "queries-file");
    const struct setting *setting = query_setting_find(option->name);
    if (!is_query && !is_file && !setting)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "See ramet client --help.",
                         "%.*s is neither an option nor a setting", SLICE_ARGS(option->name));
    const char *value = NULL;
    TRY(option_text(option, &value, err));
    if (is_file) return add_script(self, value, err);
    if (is_query) {
        ARENA_PUSH(&terminal->arena, &self->scripts, slice_of(value));
        return 0;
    }
    ARENA_PUSH(&terminal->arena, &terminal->settings, {setting->name, slice_of(value), true});
    return setting_set(setting, &terminal->local, slice_of(value), err);
}

static int read_options(struct invocation *self, char **arguments, struct error *err) {
    struct terminal *terminal = &self->terminal;
    uint64_t port = DEFAULT_PORT;
    for (struct option_reader option = {arguments}; option_next(&option);) {
        if (option_is(&option, "help"))
            self->wants_help = true;
        else if (option_is(&option, "time|t"))
            terminal->shows_time = true;
        else if (option_is(&option, "ask-password"))
            terminal->address.password = getpass("Password: "); // NOLINT(concurrency-mt-unsafe)
        else if (option_is(&option, "port"))
            TRY(option_number(&option, 1, UINT16_MAX, &port, err));
        else if (option_is(&option, "vertical|E"))
            terminal->format = "Vertical";
        else if (!option_is(&option, "multiquery|n|multiline|m|progress|stacktrace|no-warnings"))
            TRY(read_valued_option(self, &option, err));
    }
    terminal->address.port = port;
    return 0;
}

static int run_client(struct invocation *self, char **arguments, struct error *err) {
    struct terminal *terminal = &self->terminal;
    terminal->local = *query_settings_default();
    terminal->address =
        (struct remote_options){"localhost", .user = from_environment("CLICKHOUSE_USER", "default"),
                                .password = from_environment("CLICKHOUSE_PASSWORD", ""),
                                .connect_timeout_ms = CONNECT_TIMEOUT_MS};
    terminal->format = isatty(STDOUT_FILENO) ? "PrettyCompact" : "TabSeparated";
    TRY(read_options(self, arguments, err));
    if (self->wants_help) return fputs(USAGE, stdout), 0;
    TRY(terminal_connect(terminal, err));
    terminal->is_interactive = !self->scripts.count && isatty(STDIN_FILENO);
    terminal->stdin_is_data = self->scripts.count && !isatty(STDIN_FILENO);
    if (terminal->is_interactive) return terminal_prompt(terminal), 0;
    if (!self->scripts.count) TRY(add_script(self, "/dev/stdin", err));
    for (size_t i = 0; i < self->scripts.count; i++)
        TRY(terminal_run_script(terminal, self->scripts.items[i], err));
    return 0;
}

int client_command(UNUSED int argc, char **argv) {
    struct invocation invocation = {0};
    struct error error;
    int code = run_client(&invocation, argv + 1, &error);
    terminal_cleanup(&invocation.terminal);
    if (!code) return 0;
    // A reader such as `head` has had enough.
    if (code == ERR_CANNOT_WRITE_TO_FILE_DESCRIPTOR &&
        poll(&(struct pollfd){STDOUT_FILENO}, 1, 0) > 0)
        return 128 + SIGPIPE;
    fprintf(stderr, "%s\n", error_describe(&error).text);
    return code % 256 ? code % 256 : 1; // scripts written for clickhouse-client test for the code
}
