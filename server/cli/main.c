#include <signal.h>
#include <stdio.h>

#include "base/allocator.h"
#include "base/slice.h"
#include "server/cli/commands.h"

#ifdef RAMET_JEMALLOC
#include <jemalloc/jemalloc.h>

// Keep freed column buffers for the next block, however large they are, and give
// unused memory back to the system within seconds, even when idle.
const char *malloc_conf =
    "oversize_threshold:0,dirty_decay_ms:5000,background_thread:true,max_background_threads:1";

// A thread's own arena is quicker, but each arena would keep its own peak of large buffers.
static void *realloc_in_one_arena(void *memory, size_t size) {
    int flags = MALLOCX_ARENA(0) | MALLOCX_TCACHE_NONE;
    return memory ? rallocx(memory, size, flags) : mallocx(size, flags);
}

static void purge(void) {
    _Static_assert(MALLCTL_ARENAS_ALL == 4096, "the name below stands for all arenas");
    mallctl("arena.4096.purge", NULL, NULL, NULL, 0);
}

__attribute__((constructor)) static void tune_allocator(void) {
    allocator_purge = purge;
    allocator_realloc_large = realloc_in_one_arena;
}
#endif

static const char USAGE[] = "Usage: ramet COMMAND [OPTION...]\n"
                            "\n"
                            "  server          run a server\n"
                            "  client          run queries on a server\n"
                            "  cluster         start, inspect or stop a local cluster\n"
                            "  proxy           give a cluster one HTTP address\n"
                            "  keeper-client   look into ZooKeeper, and read a table's log\n"
                            "\n"
                            "Each takes --help. ramet --version prints the release.\n";

int main(int argc, char **argv) {
    const char *command = argc > 1 ? argv[1] : "";
    signal(SIGPIPE, SIG_IGN);
    if (text_equal(command, "server")) return server_command(argc - 1, argv + 1);
    if (text_equal(command, "client")) return client_command(argc - 1, argv + 1);
    if (text_equal(command, "cluster")) return cluster_command(argc - 1, argv + 1);
    if (text_equal(command, "proxy")) return proxy_command(argc - 1, argv + 1);
    if (text_equal(command, "keeper-client")) return keeper_client_command(argc - 1, argv + 1);
    if (text_equal(command, "--version")) return puts("ramet " RAMET_VERSION) < 0;
    bool asked =
        text_equal(command, "--help") || text_equal(command, "-h") || text_equal(command, "help");
    fputs(USAGE, asked ? stdout : stderr);
    return asked ? 0 : 2;
}
