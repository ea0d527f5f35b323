// `ramet client`
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/version.h"
#include "server/cli/client_files.h"
#include "server/cli/client_login.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/cli/terminal.h"
#include "server/config/tls.h"

static const char USAGE[] =
    "Usage: ramet client [clickhouse://USER:PASSWORD@HOST:PORT/DATABASE] [OPTION...] [SQL]\n"
    "\n"
    "Runs the given statements; or else those on standard input; or, at a terminal, a prompt.\n"
    "With --query, an INSERT that has no data of its own reads standard input.\n"
    "\n"
    "  -h, --host HOST         $CLICKHOUSE_HOST, or localhost\n"
    "      --port PORT         9000, or 9440 with --secure\n"
    "  -s, --secure            use TLS, and verify the server's certificate\n"
    "      --ca-file FILE      trust this authority; or --accept-invalid-certificate\n"
    "  -u, --user NAME         $CLICKHOUSE_USER, or default\n"
    "      --password [TEXT]   $CLICKHOUSE_PASSWORD; without a text, like --ask-password, it asks\n"
    "  -d, --database NAME\n"
    "  -C, --config-file FILE  clickhouse-client's XML, with any of the above and <openSSL>\n"
    "      --compression 0|1   1 unless the server is on this machine\n"
    "\n"
    "  -q, --query SQL         statements between semicolons; may be repeated\n"
    "      --queries-file F    the same, from a file\n"
    "      --param_NAME VALUE  for {NAME:Type}\n"
    "      --SETTING VALUE     any setting of system.settings\n"
    "      --external --file F --structure 'a UInt8, ...' [--name _data] [--format TabSeparated]\n"
    "                          send a file as a table\n"
    "      --query_id ID\n"
    "      --ignore-error      go on after a statement has failed\n"
    "\n"
    "  -f, --format NAME       PrettyCompact at a terminal, and TabSeparated elsewhere\n"
    "  -E, --vertical          the format Vertical\n"
    "      --pager COMMAND     show each result through it, such as 'less -S'\n"
    "  -t, --time              print each statement's seconds to standard error\n"
    "      --echo              print each statement before its result\n"
    "      --progress[=off]    on when standard error is a terminal\n"
    "      --history_file F    ~/.ramet_history\n"
    "      --no-warnings, -A   show no warnings of the server; complete no words\n";

enum { CONNECT_TIMEOUT_MS = 10000 };

struct external_option {
    const char *file, *name, *format, *structure, *types;
};

struct invocation {
    struct terminal terminal;
    VECTOR(struct slice) scripts;
    VECTOR(struct external_option) externals;
    const char *config_path, *authorities, *compression;
    bool wants_help, wants_version, asks_password, accepts_any_certificate, is_plain;
};

static int add_script(struct invocation *self, const char *path, struct error *err) {
    AUTO(buffer) text = {0};
    TRY(file_load(path, &text, err));
    ARENA_PUSH(&self->terminal.arena, &self->scripts,
               SLICE(arena_text(&self->terminal.arena, buffer_slice(&text)), text.size));
    return 0;
}

static bool take_flag(struct invocation *self, const struct option_reader *option) {
    struct terminal *terminal = &self->terminal;
    bool is_off =
        option->value && (text_equal(option->value, "0") || text_equal(option->value, "off") ||
                          text_equal(option->value, "false"));
    const struct {
        const char *names;
        bool *target, value;
    } flags[] = {
        {"help", &self->wants_help, true},
        {"version|V", &self->wants_version, true},
        {"ask-password", &self->asks_password, true},
        {"secure|s", &terminal->address.secure, true},
        {"no-secure", &self->is_plain, true},
        {"accept-invalid-certificate", &self->accepts_any_certificate, true},
        {"time|t", &terminal->shows_time, true},
        {"echo", &terminal->echoes, true},
        {"progress", &terminal->shows_progress, true},
        {"ignore-error", &terminal->goes_on, true},
        {"no-warnings", &terminal->shows_warnings, false},
        {"disable_suggestion|A", &terminal->completes, false},
        {"multiquery|n|multiline|m|stacktrace", &(bool){0}}, // always so; there are no traces
    };
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (option_is(option, flags[i].names))
            return *flags[i].target = flags[i].value != is_off, true;
    return false;
}

static const char **text_option(struct invocation *self, const struct option_reader *option) {
    struct terminal *terminal = &self->terminal;
    struct external_option *external =
        self->externals.count ? &self->externals.items[self->externals.count - 1] : NULL;
    if (external && option_is(option, "file")) return &external->file;
    if (external && option_is(option, "name")) return &external->name;
    if (external && option_is(option, "structure")) return &external->structure;
    if (external && option_is(option, "types")) return &external->types;
    if (external && option_is(option, "format") && !external->format) return &external->format;
    const struct {
        const char *names, **target;
    } texts[] = {
        {"host|h", &terminal->address.host},
        {"user|u", &terminal->address.user},
        {"password", &terminal->address.password},
        {"database|d", &terminal->address.database},
        {"format|output-format|f", &terminal->format},
        {"query_id|query-id", &terminal->query_id},
        {"config-file|config|C|c", &self->config_path},
        {"pager", &terminal->pager},
        {"ca-file", &self->authorities},
        {"compression", &self->compression},
        {"history_file|history-file", &terminal->history_path},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (option_is(option, texts[i].names)) return texts[i].target;
    return NULL;
}

static int read_setting(struct terminal *terminal, struct option_reader *option,
                        struct error *err) {
    char *name = arena_text(&terminal->arena, option->name);
    for (char *dash; (dash = strchr(name, '-'));) *dash = '_';
    const struct setting *setting = query_setting_find(slice_of(name));
    const char *value = "1";
    if (!setting && !text_starts_with(name, PARAMETER_PREFIX))
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "See ramet client --help.",
                         "%.*s is neither an option nor a setting", SLICE_ARGS(option->name));
    if (!setting || setting->kind != SETTING_BOOL || option_has_value(option))
        TRY(option_text(option, &value, err));
    terminal_keep(terminal, name, value);
    // Only the server enforces `readonly`.
    if (!setting || text_equal(name, "readonly")) return 0;
    return query_settings_define(&terminal->local, slice_of(name), slice_of(value), err);
}

static int read_option(struct invocation *self, struct option_reader *option, struct error *err) {
    struct terminal *terminal = &self->terminal;
    const char **target = text_option(self, option), *value = NULL;
    uint64_t port = 0;
    if (take_flag(self, option)) return 0;
    if (option_is(option, "password") && !option_has_value(option))
        return self->asks_password = true, 0;
    if (target) return option_text(option, target, err);
    if (option_is(option, "vertical|E")) return terminal->format = "Vertical", 0;
    if (option_is(option, "external")) {
        ARENA_PUSH(&terminal->arena, &self->externals, {.name = "_data"});
    } else if (option_is(option, "port")) {
        TRY(option_number(option, 1, UINT16_MAX, &port, err));
        terminal->address.port = port;
    } else if (option_is(option, "queries-file")) {
        TRY(option_text(option, &value, err));
        TRY(add_script(self, value, err));
    } else if (!option->name.size && text_starts_with(option->value, "clickhouse:")) {
        TRY(login_from_url(&terminal->address, option->value, &terminal->arena, err));
    } else if (!option->name.size || option_is(option, "query|q")) {
        TRY(option_text(option, &value, err));
        ARENA_PUSH(&terminal->arena, &self->scripts, slice_of(value));
    } else {
        TRY(read_setting(terminal, option, err));
    }
    return 0;
}

// With only types given, the columns are _1, _2...
static int read_structure(const struct external_option *option, struct arena *arena,
                          struct header *out, struct error *err) {
    const struct type *tuple = NULL;
    if (!option->file || !(option->structure || option->types))
        return FAIL(err, ERR_BAD_ARGUMENTS, "--external needs --file, and --structure or --types");
    const char *list = option->structure ? option->structure : option->types;
    TRY(type_parse(slice_of(arena_printf(arena, "Tuple(%s)", list)), &tuple, err));
    for (size_t i = 0; i < tuple->child_count; i++)
        ARENA_PUSH(arena, out,
                   {tuple->child_names ? tuple->child_names[i] : arena_printf(arena, "_%zu", i + 1),
                    tuple->children[i]});
    return 0;
}

static int load_external(struct terminal *terminal, const struct external_option *option,
                         struct error *err) {
    struct arena *arena = &terminal->arena;
    struct header *header = ARENA_NEW(arena, header);
    TRY(read_structure(option, arena, header, err));
    struct read_options options = {header, &terminal->local.format, terminal->local.max_block_size,
                                   1};
    AUTO(infiles) files = {.format = option->format ? option->format : "TabSeparated"};
    TRY(infiles_find(&files, option->file, arena, err));
    for (bool more = true; more;) {
        AUTO(parsed_block) rows = {0};
        TRY(infiles_read(&files, &options, &rows, err));
        more = rows.block;
        ARENA_PUSH(arena, &terminal->externals, {option->name, header, MOVE(rows.block)});
    }
    return 0;
}

static int choose_trust(const struct invocation *self, const struct xml *config,
                        struct error *err) {
    struct tls_context *context = NULL;
    struct tls_options options = {
        .authorities = self->authorities,
        .verification = self->accepts_any_certificate ? TLS_VERIFY_NONE : TLS_VERIFY_REQUIRED};
    TRY(self->authorities || self->accepts_any_certificate
            ? tls_context_create(TLS_CLIENT, &options, &context, err)
            : tls_context_of_config(config, TLS_CLIENT, &context, err));
    tls_install(TLS_CLIENT, context);
    return 0;
}

static int log_in(struct invocation *self, struct error *err) {
    struct terminal *terminal = &self->terminal;
    struct remote_options *login = &terminal->address;
    const struct xml *config = NULL;
    TRY(login_from_file(login, self->config_path, &terminal->arena, &config, err));
    login->secure &= !self->is_plain;
    login_complete(login);
    login->secure &= !self->is_plain;
    login->connect_timeout_ms = CONNECT_TIMEOUT_MS;
    terminal->compresses =
        self->compression ? !strchr("0fF", *self->compression) : !net_is_local(login->host);
    if (login->secure) TRY(choose_trust(self, config, err));
    int code = self->asks_password ? 0 : terminal_connect(terminal, err);
    if (!self->asks_password &&
        (code != ERR_AUTHENTICATION_FAILED || login->password || !terminal->is_interactive))
        return code;
    login->password =
        getpass("Password: "); // NOLINT(concurrency-mt-unsafe): there is one thread so far
    return terminal_connect(terminal, err);
}

static int prepare(struct invocation *self, char **arguments, struct error *err) {
    struct terminal *terminal = &self->terminal;
    *terminal = (struct terminal){.shows_progress = isatty(STDERR_FILENO),
                                  .shows_warnings = true,
                                  .completes = true,
                                  .local = *query_settings_default()};
    terminal->history_path = path_at_home(".ramet_history", &terminal->arena);
    for (struct option_reader option = {arguments}; option_next(&option);)
        TRY(read_option(self, &option, err));
    if (self->wants_help || self->wants_version) return 0;
    terminal->is_interactive = !self->scripts.count && isatty(STDIN_FILENO);
    terminal->stdin_is_data = self->scripts.count && !isatty(STDIN_FILENO);
    EACH (external, &self->externals) TRY(load_external(terminal, external, err));
    TRY(log_in(self, err));
    return self->scripts.count || terminal->is_interactive ? 0
                                                           : add_script(self, "/dev/stdin", err);
}

static int run_client(struct invocation *self, char **arguments) {
    struct error err;
    int code = prepare(self, arguments, &err);
    if (code) return fprintf(stderr, "%s\n", error_describe(&err).text), code;
    if (self->wants_help) return fputs(USAGE, stdout), 0;
    if (self->wants_version) return puts("ramet client, for ClickHouse " CLICKHOUSE_VERSION), 0;
    if (self->terminal.is_interactive) terminal_prompt(&self->terminal);
    for (size_t i = 0; i < self->scripts.count && (!code || self->terminal.goes_on); i++)
        code = terminal_run_script(&self->terminal, self->scripts.items[i]);
    return self->terminal.goes_on ? 0 : code;
}

int client_command(UNUSED int argc, char **argv) {
    struct invocation invocation = {0};
    int code = run_client(&invocation, argv + 1);
    terminal_cleanup(&invocation.terminal);
    tls_install(TLS_CLIENT, NULL);
    if (code == ERR_CANNOT_WRITE_TO_FILE_DESCRIPTOR &&
        poll(&(struct pollfd){STDOUT_FILENO}, 1, 0) > 0)
        return 128 + SIGPIPE;
    return code % 256 || !code ? code % 256
                               : 1; // scripts written for clickhouse-client test for the code
}
