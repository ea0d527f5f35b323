// The gauges of the process and its machine.
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/version.h"
#include "keeper-client/keeper.h"
#include "server/context/statement.h"
#include "server/system/metrics.h"
#include "storage/table/storage.h"

// The number behind `label` in the text of a file of /proc, or 0.
static double proc_number(struct buffer *text, const char *label) {
    const char *line = strstr(buffer_text(text), label);
    return line ? strtod(line + strlen(label), NULL) : 0;
}

static void measure_memory(struct metrics *metrics) {
    AUTO(buffer) text = {0};
    struct error ignored;
    metric_current(metrics, "MemoryTracking", tracker_used(tracker_root()),
                   "Bytes that count towards max_server_memory_usage.");
    metric_asynchronous(metrics, "MemoryLimit", (double)tracker_limit(tracker_root()),
                        "The server's memory limit in bytes, or 0.");
    if (file_load("/proc/self/status", &text, &ignored) ||
        file_load("/proc/meminfo", &text, &ignored))
        return;
    static const struct {
        const char *name, *label, *description;
    } sizes[] = {
        {"MemoryResident", "VmRSS:", "Bytes of physical memory that the server uses."},
        {"MemoryResidentMax", "VmHWM:", "The most bytes of physical memory that it has used."},
        {"MemoryVirtual", "VmSize:", "Bytes of its address space."},
        {"OSMemoryTotal", "MemTotal:", "Bytes of the machine's memory."},
        {"OSMemoryAvailable", "MemAvailable:", "Bytes of it that programs can still get."},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        metric_asynchronous(metrics, sizes[i].name, 1024 * proc_number(&text, sizes[i].label),
                            sizes[i].description);
    metric_current(metrics, "GlobalThread", (uint64_t)proc_number(&text, "Threads:"), "Threads.");
}

static void measure_machine(struct metrics *metrics) {
    struct sysinfo info;
    if (sysinfo(&info)) return;
    static const char *const names[] = {"LoadAverage1", "LoadAverage5", "LoadAverage15"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        metric_asynchronous(metrics, names[i], (double)info.loads[i] / (1 << SI_LOAD_SHIFT),
                            "The machine's load, averaged over that many minutes.");
    metric_asynchronous(metrics, "OSUptime", (double)info.uptime, "Seconds since it booted.");
}

static void measure_disks(struct metrics *metrics) {
    struct arena *arena = &metrics->query->arena;
    EACH (disk, &storage_layout(metrics->query->server->storage)->disks) {
        struct disk_space space = disk_space_of(disk);
        double total = (double)space.total_bytes, free = (double)space.free_bytes;
        metric_asynchronous(metrics, arena_printf(arena, "DiskTotal_%s", disk->name), total,
                            "Bytes of the disk, less those to keep free.");
        metric_asynchronous(metrics, arena_printf(arena, "DiskAvailable_%s", disk->name), free,
                            "Bytes of the disk that can still be written.");
        metric_asynchronous(metrics, arena_printf(arena, "DiskUsed_%s", disk->name), total - free,
                            "Bytes of the disk that are taken.");
        if (!text_equal(disk->name, "default")) continue;
        metric_asynchronous(metrics, "FilesystemMainPathTotalBytes", total,
                            "The same as DiskTotal_default.");
        metric_asynchronous(metrics, "FilesystemMainPathAvailableBytes", free,
                            "The same as DiskAvailable_default.");
    }
}

static void count_query(void *count, UNUSED struct query *query) { ++*(uint64_t *)count; }

static void measure(struct metrics *metrics) {
    const struct server *server = metrics->query->server;
    uint64_t queries = 0;
    running_queries_visit(count_query, &queries);
    metric_current(metrics, "Query", queries, "Running statements.");
    metric_current(metrics, "Revision", CLICKHOUSE_REVISION, "The native protocol's revision.");
    metric_current(metrics, "ZooKeeperSession",
                   server->keeper && keeper_status(server->keeper).is_connected,
                   "1 while there is a connection to ZooKeeper.");
    metric_asynchronous(metrics, "Uptime", (double)(clock_ms() - server->started_ms) / 1000,
                        "Seconds since the server started.");
    measure_memory(metrics);
    measure_machine(metrics);
    measure_disks(metrics);
}

REGISTER(metric_source, process) = {measure};
