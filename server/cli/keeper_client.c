// `ramet keeper-client`
#include <editline/readline.h>
#include <unistd.h>

#include "server/cli/commands.h"
#include "server/cli/keeper_commands.h"
#include "server/cli/options.h"
#include "server/context/server.h"

#define COMMANDS                                                                                   \
    "  ls [PATH]     its children\n"                                                               \
    "  get [PATH]    its data\n"                                                                   \
    "  stat [PATH]   its versions, times and sizes\n"                                              \
    "  tree [PATH]   all that is under it\n"                                                       \
    "  log [PATH]    the log of the replicated table at that path, oldest first, in UTC\n"         \
    "  cd PATH       where a PATH without a leading slash starts from\n"

static const char USAGE[] = "Usage: ramet keeper-client [OPTION...] [COMMAND [PATH]]\n"
                            "\n"
                            "Looks into ZooKeeper, and changes nothing. Without a command, it "
                            "reads them from standard input.\n"
                            "\n"
                            "  -h, --host HOST           localhost\n"
                            "  -p, --port PORT           2181\n"
                            "      --identity USER:PASSWORD\n"
                            "  -C, --config-file FILE    take <zookeeper>, with its root and "
                            "identity, from a server's file\n"
                            "  -q, --query COMMANDS      between semicolons\n"
                            "\n" COMMANDS;

enum { USUAL_PORT = 2181, SESSION_TIMEOUT_MS = 30000, OPERATION_TIMEOUT_MS = 5000 };

struct shell {
    struct keeper *keeper;
    const char *host, *identity, *config_path;
    uint64_t port;
    struct buffer commands;
    const char *folder;
    bool wants_help, has_ended;
    struct arena arena;
};

static void shell_cleanup(struct shell *shell) {
    if (shell->keeper) keeper_close(shell->keeper);
    buffer_cleanup(&shell->commands);
    arena_cleanup(&shell->arena);
}

static const char *resolve(struct shell *shell, struct slice path) {
    if (path.size >= 2 && (*path.data == '\'' || *path.data == '"') &&
        path.data[path.size - 1] == *path.data)
        path = SLICE(path.data + 1, path.size - 2);
    AUTO(buffer) out = {0};
    if ((!path.size || *path.data != '/') && shell->folder[1]) buffer_puts(&out, shell->folder);
    while (path.size) {
        struct slice step = slice_split(&path, '/');
        if (slice_is(step, ".."))
            while (out.size && out.data[--out.size] != '/') continue;
        else if (step.size && !slice_is(step, "."))
            buffer_printf(&out, "/%.*s", SLICE_ARGS(step));
    }
    return out.size ? arena_text(&shell->arena, buffer_slice(&out)) : "/";
}

static int run_command(struct shell *shell, struct slice text, struct error *err) {
    static const struct {
        const char *name;
        keeper_command_fn *run;
    } commands[] = {{"ls", keeper_print_children}, {"get", keeper_print_data},
                    {"stat", keeper_print_stat},   {"get_stat", keeper_print_stat},
                    {"tree", keeper_print_tree},   {"log", keeper_print_log}};
    struct slice name = slice_split(&text, ' ');
    const char *path = resolve(shell, slice_trim(text));
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (slice_is(name, commands[i].name)) return commands[i].run(shell->keeper, path, err);
    if (slice_is(name, "help")) return fputs(COMMANDS, stdout), 0;
    if (slice_is(name, "exit") || slice_is(name, "quit")) return shell->has_ended = true, 0;
    if (!slice_is(name, "cd"))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Use ls, get, stat, tree, log or cd.",
                         "There is no command %.*s", SLICE_ARGS(name));
    AUTO(keeper_reply) *node = NULL;
    TRY(keeper_read(shell->keeper, KEEPER_EXISTS, path, &node, err));
    shell->folder = path;
    return 0;
}

static int run_commands(struct shell *shell, struct slice text, struct error *err) {
    while (text.size && !shell->has_ended) {
        for (struct slice line = slice_split(&text, '\n'); line.size;) {
            struct slice command = slice_trim(slice_split(&line, ';'));
            if (command.size) TRY(run_command(shell, command, err));
        }
    }
    return 0;
}

static void converse(struct shell *shell) {
    for (struct error err; !shell->has_ended;) {
        AUTO_FREE char *prompt = mem_printf("%s :) ", shell->folder), *line = readline(prompt);
        if (!line) return (void)putchar('\n');
        if (*line) add_history(line);
        if (run_commands(shell, slice_of(line), &err))
            fprintf(stderr, "%s\n", error_describe(&err).text);
    }
}

static int read_option(struct shell *shell, struct option_reader *option, struct error *err) {
    const char *text = NULL;
    if (option_is(option, "help")) return shell->wants_help = true, 0;
    if (option_is(option, "host|h")) return option_text(option, &shell->host, err);
    if (option_is(option, "port|p")) return option_number(option, 1, UINT16_MAX, &shell->port, err);
    if (option_is(option, "identity")) return option_text(option, &shell->identity, err);
    if (option_is(option, "config-file|C|c")) return option_text(option, &shell->config_path, err);
    if (option->name.size && !option_is(option, "query|q"))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "See ramet keeper-client --help.",
                         "There is no option %.*s", SLICE_ARGS(option->name));
    TRY(option_text(option, &text, err));
    buffer_printf(&shell->commands, "%s%c", text, option->name.size ? '\n' : ' ');
    return 0;
}

static int open_session(struct shell *shell, struct error *err) {
    struct xml *root = NULL;
    if (shell->config_path) {
        TRY(xml_load(shell->config_path, &shell->arena, &root, err));
        if (!xml_find(root, "zookeeper"))
            return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG, "%s has no <zookeeper>",
                        shell->config_path);
        return keeper_open_configured(xml_find(root, "zookeeper"), &shell->keeper, err);
    }
    const char *address = arena_printf(&shell->arena, "%s:%u", shell->host, (unsigned)shell->port);
    shell->keeper = keeper_open(&(struct keeper_options){address, NULL, shell->identity,
                                                         SESSION_TIMEOUT_MS, OPERATION_TIMEOUT_MS});
    if (keeper_await_connection(shell->keeper)) return 0;
    return FAIL_HINT(err, ERR_KEEPER_EXCEPTION, "Name it with --host and --port.",
                     "No ZooKeeper answers at %s", address);
}

static int run_shell(char **arguments, struct error *err) {
    AUTO(shell) shell = {.host = "localhost", .port = USUAL_PORT, .folder = "/"};
    for (struct option_reader option = {arguments}; option_next(&option);)
        TRY(read_option(&shell, &option, err));
    if (shell.wants_help) return fputs(USAGE, stdout), 0;
    TRY(log_configure(&(struct log_options){LOG_NONE}, err));
    TRY(open_session(&shell, err));
    if (!shell.commands.size && isatty(STDIN_FILENO)) return converse(&shell), 0;
    if (!shell.commands.size) TRY(file_load("/dev/stdin", &shell.commands, err));
    return run_commands(&shell, buffer_slice(&shell.commands), err);
}

int keeper_client_command(UNUSED int argc, char **argv) {
    struct error err;
    if (!run_shell(argv + 1, &err)) return 0;
    fflush(stdout);
    fprintf(stderr, "%s\n", error_describe(&err).text);
    return 1;
}
