#include "server/config/config.h"

#include <limits.h>
#include <unistd.h>

#include "base/net.h"
#include "base/setting.h"
#include "server/config/keys.h"

static const char ALONE[] =
    "<clickhouse><listen_host>127.0.0.1</listen_host><http_port>8123</http_port>"
    "<tcp_port>9000</tcp_port><path>ramet-data/</path><query_log/><part_log/></clickhouse>";

// For a configuration that names no users at all.
static const char LOOPBACK_USER[] =
    "<clickhouse><users><default><password/><access_management>1</access_management>"
    "<networks><ip>127.0.0.1</ip><ip>::1</ip></networks></default></users></clickhouse>";

enum { MAX_MACRO_DEPTH = 10 };

static int read_level(const char *name, enum log_level *out, struct error *err) {
    static const struct {
        const char *name;
        enum log_level level;
    } levels[] = {
        {"none", LOG_NONE},        {"fatal", LOG_ERROR},     {"critical", LOG_ERROR},
        {"error", LOG_ERROR},      {"warning", LOG_WARNING}, {"notice", LOG_INFO},
        {"information", LOG_INFO}, {"debug", LOG_DEBUG},     {"trace", LOG_DEBUG},
        {"test", LOG_DEBUG},
    };
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (slice_is_nocase(slice_of(name), levels[i].name)) return *out = levels[i].level, 0;
    return FAIL_HINT(err, ERR_INVALID_CONFIG_PARAMETER, "Use error, warning, information or debug.",
                     "The log level '%s' is unknown", name);
}

static int read_logger(const struct xml *logger, struct log_options *out, struct error *err) {
    static const struct setting size = {"logger.size", SETTING_UINT};
    uint64_t count = 1;
    out->path = xml_text(logger, "log", NULL);
    out->error_path = xml_text(logger, "errorlog", NULL);
    out->console = !out->path;
    if (read_level(xml_text(logger, "level", "information"), &out->level, err))
        return xml_blame(xml_find(logger, "level"), err);
    TRY(xml_bool(logger, "console", &out->console, err));
    if (setting_set(&size, &out->rotate_bytes, slice_of(xml_text(logger, "size", "100M")), err))
        return xml_blame(xml_find(logger, "size"), err);
    TRY(xml_uint(logger, "count", &count, err));
    out->rotate_count = MIN(count, (uint64_t)1000);
    return 0;
}

static int read_network(struct config *config, const char *machine, struct error *err) {
    const struct xml *root = config->root;
    for (size_t i = 0; i < root->children.count; i++)
        if (text_equal(root->children.items[i]->name, "listen_host"))
            ARENA_PUSH(&config->arena, &config->listen_hosts, root->children.items[i]->text);
    TRY(xml_bool(root, "listen_try", &config->listen_try, err));
    if (!config->listen_hosts.count) {
        ARENA_PUSH(&config->arena, &config->listen_hosts, "127.0.0.1");
        ARENA_PUSH(&config->arena, &config->listen_hosts, "::1");
        config->listen_try = true;
    }
    EACH (host, &config->listen_hosts)
        if (!config->public_host && xml_find(root, "listen_host") && !net_is_loopback(*host))
            config->public_host = *host;
    bool is_secure = config->interserver_is_secure = xml_find(root, "interserver_https_port");
    if (is_secure && xml_find(root, "interserver_http_port"))
        return FAIL(err, ERR_INVALID_CONFIG_PARAMETER,
                    "Only one of <interserver_http_port> and <interserver_https_port> may be set");
    config->interserver_host = xml_text(root, "interserver_http_host", machine);
    if (is_secure)
        config->interserver_host =
            xml_text(root, "interserver_https_host", config->interserver_host);
    TRY(xml_port(root, "https_port", &config->https_port, err));
    TRY(xml_port(root, "tcp_port_secure", &config->tcp_secure_port, err));
    TRY(xml_port(root, "http_port", &config->http_port, err));
    TRY(xml_port(root, "tcp_port", &config->tcp_port, err));
    return xml_port(root, is_secure ? "interserver_https_port" : "interserver_http_port",
                    &config->interserver_port, err);
}

bool config_has_tls_port(const struct config *config) {
    return config->https_port || config->tcp_secure_port || config->interserver_is_secure;
}

// A relative name is beside the main file.
static int read_users(struct config *config, const char *path, struct error *err) {
    const char *name = xml_text(config->root, "users_config",
                                xml_text(config->root, "user_directories.users_xml.path", NULL));
    struct xml *users = NULL;
    if (!name && xml_find(config->root, "users")) return config->users = config->root, 0;
    const char *slash = path && !(name && *name == '/') ? strrchr(path, '/') : NULL;
    const char *file = arena_printf(&config->arena, "%.*s%s", slash ? (int)(slash + 1 - path) : 0,
                                    slash ? path : "", name ? name : "users.xml");
    if (name || (path && file_exists(file))) config->users_path = file;
    TRY(config->users_path
            ? xml_load(file, &config->arena, &users, err)
            : xml_parse(slice_of(LOOPBACK_USER), "The default user", &config->arena, &users, err));
    config->users = users;
    return 0;
}

static int read_data_folder(struct config *config, struct error *err) {
    const char *folder = xml_text(config->root, "path", "/var/lib/ramet/");
    char current[PATH_MAX] = "";
    if (!*folder) return FAIL(err, ERR_INVALID_CONFIG_PARAMETER, "<path> is empty");
    if (*folder != '/' && !getcwd(current, sizeof current))
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot find the current folder");
    config->data_folder = arena_printf(&config->arena, "%s%s%s%s", current, *current ? "/" : "",
                                       folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
    return 0;
}

static void keep_fixed(struct config *config, const struct config *old) {
    if (!text_equal(config->data_folder, old->data_folder) || config->http_port != old->http_port ||
        config->tcp_port != old->tcp_port || config->interserver_port != old->interserver_port)
        log_warning("A changed <path> or port takes effect only at the next start");
    config->data_folder = old->data_folder;
    config->host_name = old->host_name;
    config->default_database = old->default_database;
    config->listen_hosts = old->listen_hosts;
    config->public_host = old->public_host;
    config->https_port = old->https_port;
    config->tcp_secure_port = old->tcp_secure_port;
    config->interserver_is_secure = old->interserver_is_secure;
    config->http_port = old->http_port;
    config->tcp_port = old->tcp_port;
    config->interserver_port = old->interserver_port;
}

static int load(const char *path, const struct config *old, struct config **out,
                struct error *err) {
    AUTO(config) *config = NEW(config);
    struct arena *arena = &config->arena;
    struct xml *root = NULL;
    TRY(path ? xml_load(path, arena, &root, err)
             : xml_parse(slice_of(ALONE), "The default configuration", arena, &root, err));
    config->root = root;
    config->path = arena_strdup(arena, path);
    char *machine = arena_alloc(arena, HOST_NAME_MAX + 1);
    gethostname(machine, HOST_NAME_MAX);
    config->host_name = xml_text(root, "host_name", machine);
    config->display_name = xml_text(root, "display_name", config->host_name);
    config->default_database = xml_text(root, "default_database", "default");
    const struct xml *macros = xml_find(root, "macros");
    for (size_t i = 0; macros && i < macros->children.count; i++)
        ARENA_PUSH(arena, &config->macros,
                   {macros->children.items[i]->name, macros->children.items[i]->text});
    TRY(read_logger(xml_find(root, "logger"), &config->log, err));
    TRY(read_data_folder(config, err));
    TRY(read_network(config, machine, err));
    if (old) keep_fixed(config, old);
    TRY(read_users(config, path, err));
    if (old && old->users_path && config->users != root && !config->users_path)
        return FAIL(err, ERR_FILE_DOESNT_EXIST, "%s is gone", old->users_path);
    TRY(clusters_read(xml_find(root, "remote_servers"), config_own_ports(config), arena,
                      &config->clusters, err));
    TRY(config_check_values(config, err));
    *out = MOVE(config);
    return 0;
}

int config_load(const char *path, struct config **out, struct error *err) {
    return load(path, NULL, out, err);
}

int config_reload(const struct config *old, struct config **out, struct error *err) {
    return load(old->path, old, out, err);
}

void config_destroy(struct config *config) {
    arena_cleanup(&config->arena);
    mem_free(config);
}

static const char *find_macro(const struct macro *macros, size_t count, struct slice name) {
    for (size_t i = 0; i < count; i++)
        if (slice_is(name, macros[i].name)) return macros[i].value;
    return NULL;
}

// The configuration's macros may use others; the extra ones, which users name, stay text.
static int expand(const struct config *config, const char *text, const struct macro *extra,
                  size_t extra_count, size_t depth, struct buffer *out, struct error *err) {
    if (depth > MAX_MACRO_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_RECURSION, "The macros in '%s' refer to each other", text);
    const char *at = text;
    for (const char *open; (open = strchr(at, '{'));) {
        const char *close = strchr(open, '}');
        if (!close) return FAIL(err, ERR_SYNTAX_ERROR, "A { is not closed in '%s'", text);
        buffer_append(out, at, open - at);
        at = close + 1;
        struct slice name = SLICE(open + 1, close - open - 1);
        const char *value = find_macro(extra, extra_count, name);
        if (value)
            buffer_puts(out, value);
        else if ((value = find_macro(config->macros.items, config->macros.count, name)))
            TRY(expand(config, value, extra, extra_count, depth + 1, out, err));
        else
            return FAIL_HINT(err, ERR_NO_ELEMENTS_IN_CONFIG, "Define it in <macros>.",
                             "No macro '%.*s' in the configuration, for '%s'", SLICE_ARGS(name),
                             text);
    }
    buffer_puts(out, at);
    return 0;
}

int config_expand(const struct config *config, const char *text, const struct macro *extra,
                  size_t extra_count, struct arena *arena, const char **out, struct error *err) {
    AUTO(buffer) expanded = {0};
    TRY(expand(config, text, extra, extra_count, 0, &expanded, err));
    *out = arena_text(arena, buffer_slice(&expanded));
    return 0;
}

int config_cluster(const struct config *config, const char *name, const struct cluster **out,
                   struct error *err) {
    AUTO(buffer) expanded = {0};
    TRY(expand(config, name, NULL, 0, 0, &expanded, err));
    for (size_t i = 0; i < config->clusters.count; i++)
        if (slice_is(buffer_slice(&expanded), config->clusters.items[i].name))
            return *out = &config->clusters.items[i], 0;
    return FAIL_HINT(err, ERR_CLUSTER_DOESNT_EXIST,
                     "system.clusters lists those that <remote_servers> defines.",
                     "Requested cluster '%s' not found", buffer_text(&expanded));
}
