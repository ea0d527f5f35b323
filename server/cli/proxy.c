// `ramet proxy`
#include "server/proxy/proxy.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <signal.h>
#include <stdio.h>

#include "base/pool.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/config/tls.h"
#include "server/context/server.h"
#include "server/proxy/backends.h"

static const char USAGE[] =
    "Usage: ramet proxy --config-file=FILE --http-port=PORT [--listen-host=HOST] [--cluster=NAME]\n"
    "\n"
    "Sends each HTTP request with database=*NAME, or *NAME.DATABASE, to a live server of the\n"
    "cluster NAME in <remote_servers>, until SIGTERM or SIGINT. SIGHUP reads the file again.\n"
    "\n"
    "  --listen-host   where to listen, in place of the file's <listen_host>\n"
    "  --cluster       the cluster for requests that name none\n";

DEFINE_CLEANUP(event_base, event_base_free)
DEFINE_CLEANUP(event, event_free)

struct arguments {
    const char *config_path, *listen_host, *cluster;
    uint64_t port;
    bool asks_help;
};

static int read_arguments(char **argv, struct arguments *out, struct error *err) {
    for (struct option_reader reader = {argv + 1}; option_next(&reader);) {
        if (option_is(&reader, "config-file|C"))
            TRY(option_text(&reader, &out->config_path, err));
        else if (option_is(&reader, "http-port"))
            TRY(option_number(&reader, 1, UINT16_MAX, &out->port, err));
        else if (option_is(&reader, "listen-host"))
            TRY(option_text(&reader, &out->listen_host, err));
        else if (option_is(&reader, "cluster"))
            TRY(option_text(&reader, &out->cluster, err));
        else if (option_is(&reader, "help|h"))
            return out->asks_help = true, 0;
        else
            return FAIL(err, ERR_BAD_ARGUMENTS, "Unknown argument %s", reader.next[-1]);
    }
    if (out->config_path && out->port) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "Both --config-file and --http-port are needed");
}

struct running_proxy {
    struct server server;
    const struct arguments *arguments;
    struct pool *reloads;            // the loop never waits on a disk
    VECTOR(struct config *) configs; // all so far: a request may still use a former one
};

static void running_proxy_cleanup(struct running_proxy *self) {
    EACH (config, &self->configs) config_destroy(*config);
    VECTOR_FREE(&self->configs);
}

// After a failure nothing has changed.
static int read_config(struct running_proxy *self, struct error *err) {
    const struct arguments *arguments = self->arguments;
    AUTO(config) *config = NULL;
    struct tls_context *tls = NULL;
    const struct cluster *cluster = NULL;
    TRY(config_load(arguments->config_path, &config, err));
    if (arguments->listen_host) {
        config->listen_hosts = (struct name_list){0};
        ARENA_PUSH(&config->arena, &config->listen_hosts, arguments->listen_host);
    }
    if (!config->clusters.count)
        return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG, "%s has no cluster in <remote_servers>",
                    arguments->config_path);
    if (arguments->cluster) TRY(config_cluster(config, arguments->cluster, &cluster, err));
    TRY(tls_context_of_config(config->root, TLS_CLIENT, &tls, err));
    tls_install(TLS_CLIENT, tls);
    self->server.config = config;
    VECTOR_PUSH(&self->configs, MOVE(config));
    return 0;
}

static void reload(void *self) {
    struct error error;
    if (read_config(self, &error))
        log_error("The changed configuration is not used: %s", error_describe(&error).text);
    else
        log_info("The configuration has been reloaded");
}

static void on_signal(evutil_socket_t signal, UNUSED short events, void *argument) {
    struct running_proxy *self = argument;
    if (signal == SIGHUP)
        pool_submit(self->reloads, reload, self);
    else
        event_base_loopbreak(self->server.events);
}

static struct event *catch_signal(struct running_proxy *self, int signal) {
    struct event *event = evsignal_new(self->server.events, signal, on_signal, self);
    event_add(event, NULL);
    return event;
}

static int serve(const struct arguments *arguments, struct error *err) {
    AUTO(running_proxy) self = {.arguments = arguments};
    struct server *server = &self.server;
    TRY(read_config(&self, err));
    evthread_use_pthreads();
    AUTO(event_base) *loop = server->events = event_base_new();
    AUTO(event) *terminate = catch_signal(&self, SIGTERM);
    AUTO(event) *interrupt = catch_signal(&self, SIGINT);
    AUTO(event) *hang_up = catch_signal(&self, SIGHUP);
    AUTO_FREE char *name =
        mem_printf("%s:%u", server->config->host_name, (unsigned)arguments->port);
    struct proxy_options options = {name, arguments->cluster};
    TRY(listeners_start(server, &(struct listened_port){proxy_protocol(&options), arguments->port},
                        1, err));
    self.reloads = pool_create("reload", 1);
    event_base_dispatch(loop);
    pool_destroy(self.reloads);
    server->stopping = true;
    listeners_stop(server);
    backends_cleanup();
    return 0;
}

int proxy_command(UNUSED int argc, char **argv) {
    struct arguments arguments = {0};
    struct error error;
    if (read_arguments(argv, &arguments, &error))
        return fprintf(stderr, "%s.\n\n%s", error.message, USAGE), 2;
    if (arguments.asks_help) return fputs(USAGE, stdout), 0;
    if (!serve(&arguments, &error)) return 0;
    fprintf(stderr, "ramet proxy cannot start. %s\n", error_describe(&error).text);
    return 1;
}
