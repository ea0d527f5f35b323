// `ramet server`
#include <event2/event.h>
#include <event2/thread.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "server/cli/commands.h"
#include "server/context/server.h"

static const char USAGE[] =
    "Usage: ramet server [--config-file=FILE]\n"
    "\n"
    "Runs a server from ClickHouse's XML configuration until SIGTERM or SIGINT.\n"
    "SIGHUP reloads it.\n"
    "With none, it runs alone on 127.0.0.1:8123 and :9000, with its data in ./ramet-data.\n";

DEFINE_CLEANUP(event_base, event_base_free)
DEFINE_CLEANUP(event, event_free)

static void on_signal(UNUSED evutil_socket_t signal, UNUSED short events, void *loop) {
    event_base_loopbreak(loop);
}

static struct event *stop_on(struct event_base *loop, int signal) {
    struct event *event = evsignal_new(loop, signal, on_signal, loop);
    event_add(event, NULL);
    return event;
}

// Every connection and every part being read holds a descriptor.
static void allow_many_files(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static int serve(const char *config_path, struct error *err) {
    AUTO(config) *config = NULL;
    TRY(config_load(config_path, &config, err));
    TRY(log_configure(&config->log, err));
    allow_many_files();
    signal(SIGXFSZ, SIG_IGN); // a file that may not grow is an error of the write
    signal(SIGHUP, SIG_IGN);  // until there is a configuration to reload
    evthread_use_pthreads();
    AUTO(event_base) *loop = event_base_new();
    AUTO(event) *terminate = stop_on(loop, SIGTERM);
    AUTO(event) *interrupt = stop_on(loop, SIGINT);
    AUTO(server) *server = NULL;
    TRY(server_start(config, loop, &server, err));
    log_info("Ready for connections; the data is in %s", config->data_folder);
    event_base_dispatch(loop);
    log_info("Stopping");
    return 0;
}

int server_command(int argc, char **argv) {
    static const struct option options[] = {
        {"config-file", required_argument, NULL, 'C'}, {"help", no_argument, NULL, 'h'}, {0}};
    const char *config_path = NULL;
    int option = 0;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread so far
    while ((option = getopt_long(argc, argv, "C:h", options, NULL)) == 'C') config_path = optarg;
    if (option != -1 || optind < argc) {
        fputs(USAGE, option == 'h' ? stdout : stderr);
        return option == 'h' ? 0 : 2;
    }
    struct error error;
    if (!serve(config_path, &error)) return 0;
    fprintf(stderr, "ramet server cannot start. %s\n", error_describe(&error).text);
    return 1;
}
