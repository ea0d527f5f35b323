// `ramet cluster`
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/net.h"
#include "server/cli/commands.h"
#include "server/cli/daemon.h"
#include "server/cli/local_cluster.h"
#include "server/cli/options.h"

static const char USAGE[] =
    "Usage: ramet cluster up [--shards N] [--replicas M] [--port-offset K] [--quiet]\n"
    "       ramet cluster status\n"
    "       ramet cluster down\n"
    "\n"
    "Runs a ZooKeeper and N x M servers (2 x 2 unless told) on loopback, as the cluster `main`.\n"
    "Their configuration and data stay in --dir FOLDER (./ramet-cluster) between runs, and `up`\n"
    "starts whichever are not running. The servers' ports count up from 8123 (HTTP) and 9000\n"
    "(native), plus K.\n";

static const char ZOOKEEPER_JAR[] = "/usr/share/java/zookeeper.jar";
enum { MAX_SERVERS = 64, MAX_PORT_OFFSET = 56000 };
static const uint64_t NOT_GIVEN = UINT64_MAX;

struct invocation {
    const char *verb, *folder;
    struct local_shape asked;
    bool is_quiet;
    struct arena arena;
};

static int read_options(struct invocation *self, char **arguments, struct error *err) {
    for (struct option_reader option = {arguments}; option_next(&option);) {
        if (option_is(&option, "help|h"))
            return self->verb = "help", 0;
        else if (!option.name.size && !self->verb)
            self->verb = option.value;
        else if (option_is(&option, "quiet"))
            self->is_quiet = true;
        else if (option_is(&option, "dir"))
            TRY(option_text(&option, &self->folder, err));
        else if (option_is(&option, "shards"))
            TRY(option_number(&option, 1, MAX_SERVERS, &self->asked.shards, err));
        else if (option_is(&option, "replicas"))
            TRY(option_number(&option, 1, MAX_SERVERS, &self->asked.replicas, err));
        else if (option_is(&option, "port-offset"))
            TRY(option_number(&option, 0, MAX_PORT_OFFSET, &self->asked.port_offset, err));
        else
            return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "See ramet cluster --help.",
                             "Unknown argument %s", option.next[-1]);
    }
    return 0;
}

static struct local_shape overlay(struct local_shape base, struct local_shape asked) {
    return (struct local_shape){asked.shards == NOT_GIVEN ? base.shards : asked.shards,
                                asked.replicas == NOT_GIVEN ? base.replicas : asked.replicas,
                                asked.port_offset == NOT_GIVEN ? base.port_offset
                                                               : asked.port_offset};
}

static int check_ports_are_free(struct local_processes all, struct error *err) {
    for (size_t i = 0; i < all.count; i++) {
        const uint16_t ports[] = {all.items[i].port, all.items[i].http_port,
                                  all.items[i].interserver_port};
        for (size_t j = 0; j < COUNT_OF(ports) && ports[j] && !daemon_pid(all.items[i].folder);
             j++) {
            AUTO_FD fd = -1;
            if (net_listen("127.0.0.1", ports[j], &fd, err))
                return FAIL_HINT(err, ERR_NETWORK_ERROR,
                                 "Stop what uses it, or make a new cluster with --port-offset 100.",
                                 "%s", err->message);
        }
    }
    return 0;
}

static int prepare(struct invocation *self, struct local_processes *all, struct error *err) {
    struct local_shape stored = {2, 2, 0};
    int code = local_cluster_load(self->folder, &stored, err);
    if (code && code != ERR_FILE_DOESNT_EXIST) return code;
    struct local_shape shape = overlay(stored, self->asked);
    if (!code && memcmp(&shape, &stored, sizeof shape) != 0)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                         "Leave those options out, or make another cluster with --dir.",
                         "%s holds a cluster of %" PRIu64 " shards and %" PRIu64
                         " replicas, with port offset %" PRIu64,
                         self->folder, stored.shards, stored.replicas, stored.port_offset);
    if (shape.shards * shape.replicas > MAX_SERVERS)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A local cluster has at most %d servers", MAX_SERVERS);
    if (!file_exists(ZOOKEEPER_JAR))
        return FAIL_HINT(err, ERR_NO_ZOOKEEPER, "Run: apt-get install zookeeper", "%s is missing",
                         ZOOKEEPER_JAR);
    *all = local_cluster_processes(self->folder, shape, &self->arena);
    TRY(check_ports_are_free(*all, err));
    return code ? local_cluster_create(self->folder, shape, err) : 0;
}

static int start_all(struct local_processes all, struct error *err) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot find this program");
    const char *const keeper[] = {"java",
                                  "-Xmx512m",
                                  "-XX:+UseSerialGC",
                                  "-XX:TieredStopAtLevel=1",
                                  "-cp",
                                  ZOOKEEPER_JAR,
                                  "org.apache.zookeeper.server.ZooKeeperServerMain",
                                  "zoo.cfg",
                                  NULL};
    const char *const server[] = {program, "server", "--config-file=config.xml", NULL};
    for (size_t i = 0; i < all.count; i++) {
        if (!daemon_pid(all.items[i].folder))
            TRY(daemon_start(all.items[i].folder, i ? server : keeper, err));
        TRY(daemon_await_port(all.items[i].folder, all.items[i].port, err));
    }
    return 0;
}

// The servers first, so that they can close their sessions.
static int stop_all(struct local_processes all, struct error *err) {
    for (size_t i = 1; i < all.count; i++) daemon_signal_stop(all.items[i].folder);
    for (size_t i = 1; i < all.count; i++) TRY(daemon_await_end(all.items[i].folder, err));
    daemon_signal_stop(all.items[0].folder);
    return daemon_await_end(all.items[0].folder, err);
}

// Returns whether all are running.
static bool print_status(struct local_processes all) {
    bool all_run = true;
    printf("%-10s %-8s %8s %6s %6s\n", "name", "state", "pid", "native", "http");
    for (const struct local_process *process = all.items; process < all.items + all.count;
         process++) {
        pid_t pid = daemon_pid(process->folder);
        all_run &= pid != 0;
        printf("%-10s %-8s %8.0d %6u %6.0u\n", process->name, pid ? "running" : "stopped", pid,
               process->port, process->http_port);
    }
    return all_run;
}

static int run_verb(struct invocation *self, int *status, struct error *err) {
    struct local_processes all = {0};
    if (text_equal(self->verb, "up")) {
        TRY(prepare(self, &all, err));
        TRY(start_all(all, err));
        if (self->is_quiet) return 0;
        print_status(all);
        printf("\nConnect with `ramet client --port %u`, and use ON CLUSTER main.\n"
               "The console is at http://localhost:%u/console\n",
               all.items[1].port, all.items[1].http_port);
        return 0;
    }
    struct local_shape shape = {0};
    TRY(local_cluster_load(self->folder, &shape, err));
    all = local_cluster_processes(self->folder, shape, &self->arena);
    if (text_equal(self->verb, "status")) return *status = print_status(all) ? 0 : 3, 0;
    TRY(stop_all(all, err));
    printf("Stopped. The data stays in %s.\n", self->folder);
    return 0;
}

int cluster_command(UNUSED int argc, char **argv) {
    struct invocation self = {.folder = "ramet-cluster",
                              .asked = {NOT_GIVEN, NOT_GIVEN, NOT_GIVEN}};
    struct error error;
    int status = 0, code = read_options(&self, argv + 1, &error);
    const char *verb = self.verb ? self.verb : "";
    if (!code && !text_equal(verb, "up") && !text_equal(verb, "status") &&
        !text_equal(verb, "down")) {
        fputs(USAGE, text_equal(verb, "help") ? stdout : stderr);
        return text_equal(verb, "help") ? 0 : 2;
    }
    if (!code) code = run_verb(&self, &status, &error);
    arena_cleanup(&self.arena);
    if (code) fprintf(stderr, "ramet cluster: %s. %s\n", error.message, error.hint);
    return code ? 1 : status;
}
