#include "server/context/server.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "compute/types/time_zone.h"
#include "keeper-client/keeper.h"
#include "server/access/access.h"
#include "server/config/disks.h"
#include "server/config/keys.h"
#include "server/config/tls.h"
#include "server/context/profiles.h"
#include "server/context/query.h"
#include "storage/part/block_cache.h"
#include "storage/table/storage.h"

enum { MIN_MEMORY_BYTES = 16 << 20, RELOAD_HEADROOM_BYTES = 16 << 20 };

struct running_server {
    struct server server;
    int lock_fd;
    struct arena arena;
    VECTOR(const struct service *) started;
    VECTOR(struct config *) reloaded; // tables and running queries may point into any of them
};

// The kernel releases the lock when the process ends, however it ends.
static int lock_data_folder(const char *folder, int *fd, struct error *err) {
    AUTO_FREE char *path = mem_printf("%sstatus", folder);
    TRY(folder_create(folder, err));
    TRY(file_open(path, O_RDWR | O_CREAT, fd, err));
    if (flock(*fd, LOCK_EX | LOCK_NB) != 0)
        return FAIL_HINT(err, ERR_CANNOT_OPEN_FILE,
                         "Stop that server, or give this one another <path>.",
                         "Another server is running in the data folder %s", folder);
    AUTO_FREE char *status = mem_printf("PID: %-10d\n", getpid());
    return file_write(*fd, path, slice_of(status), err);
}

// In a container, the kernel ends a process at the container's limit.
static uint64_t machine_memory(void) {
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), allowed = 0;
    AUTO(buffer) text = {0};
    struct error absent;
    if (file_load("/sys/fs/cgroup/memory.max", &text, &absent) ||
        !slice_to_u64(slice_trim(buffer_slice(&text)), &allowed))
        return physical;
    return MIN(physical, allowed);
}

static int read_memory_limit(const struct xml *root, uint64_t *out, struct error *err) {
    static const struct setting ratio_setting = {"max_server_memory_usage_to_ram_ratio",
                                                 SETTING_FLOAT};
    uint64_t limit = 0;
    double ratio = 0;
    TRY(xml_uint(root, "max_server_memory_usage", &limit, err));
    TRY(setting_set(&ratio_setting, &ratio, slice_of(xml_text(root, ratio_setting.name, "0.9")),
                    err));
    double machine = (double)machine_memory();
    *out = limit ? limit : (uint64_t)(machine * MAX(ratio, 0.0));
    if (!*out || *out >= MIN_MEMORY_BYTES) return 0;
    error_set(err, ERR_INVALID_CONFIG_PARAMETER, "<max_server_memory_usage> counts bytes.",
              "A memory limit of %zu bytes is below the least, %d", (size_t)*out, MIN_MEMORY_BYTES);
    return xml_blame(xml_find(root, limit ? "max_server_memory_usage" : ratio_setting.name), err);
}

int keeper_open_configured(const struct xml *section, struct keeper **out, struct error *err) {
    AUTO(buffer) hosts = {0};
    for (size_t i = 0; i < section->children.count; i++) {
        const struct xml *node = section->children.items[i];
        if (!text_starts_with(node->name, "node")) continue;
        uint16_t port = 2181;
        bool secure = false;
        TRY(xml_port(node, "port", &port, err));
        TRY(xml_bool(node, "secure", &secure, err));
        if (secure) return FAIL(err, ERR_NOT_IMPLEMENTED, "<secure> ZooKeeper is not implemented");
        if (!*xml_text(node, "host", ""))
            return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG, "A <node> of <zookeeper> has no <host>");
        buffer_printf(&hosts, "%s%s:%u", hosts.size ? "," : "", xml_text(node, "host", ""), port);
    }
    if (!hosts.size) return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG, "<zookeeper> has no <node>");
    struct keeper_options options = {buffer_text(&hosts), xml_text(section, "root", NULL),
                                     xml_text(section, "identity", NULL), 30000, 10000};
    TRY(xml_uint(section, "session_timeout_ms", &options.session_timeout_ms, err));
    TRY(xml_uint(section, "operation_timeout_ms", &options.operation_timeout_ms, err));
    *out = keeper_open(&options);
    return 0;
}

static int start_services(struct running_server *running, struct error *err) {
    for (enum service_phase phase = 0; phase < SERVICE_PHASE_COUNT; phase++) {
        for (size_t i = 0; i < REGISTRY_COUNT(service); i++) {
            const struct service *service = REGISTRY_AT(service, i);
            if (service->phase != phase) continue;
            if (service->start) TRY(service->start(&running->server, err));
            VECTOR_PUSH(&running->started, service);
        }
    }
    return 0;
}

static int load_users(struct server *server, const struct config *config, struct error *err) {
    const char *common = xml_text(config->root, "default_profile", "default");
    if (!text_equal(common, "default") && !xml_find(xml_find(config->users, "profiles"), common))
        return FAIL(err, ERR_THERE_IS_NO_PROFILE,
                    "<default_profile> names `%s`, which users.xml lacks", common);
    return access_load(config->users, storage_catalog(server->storage), profiles_check, err);
}

struct tls_sides {
    struct tls_context *server, *client;
};

static void tls_sides_cleanup(struct tls_sides *sides) {
    tls_context_destroy(sides->server);
    tls_context_destroy(sides->client);
}

// ClickHouse's stock file names a certificate that need not exist until a port needs it.
static int read_tls(const struct config *config, struct tls_sides *out, struct error *err) {
    TRY(tls_context_of_config(config->root, TLS_CLIENT, &out->client, err));
    if (!config_has_tls_port(config)) return 0;
    if (!*xml_text(config->root, "openSSL.server.certificateFile", ""))
        return FAIL(err, ERR_NO_ELEMENTS_IN_CONFIG,
                    "A port for TLS needs <openSSL><server><certificateFile> and <privateKeyFile>");
    return tls_context_of_config(config->root, TLS_SERVER, &out->server, err);
}

// All that a running server can take up.
static int adopt(struct server *server, const struct config *config, struct error *err) {
    AUTO(tls_sides) tls = {0};
    uint64_t memory_limit = 0;
    TRY(read_memory_limit(config->root, &memory_limit, err));
    uint64_t cache_bytes = memory_limit / 8;
    TRY(xml_uint(config->root, "uncompressed_cache_size", &cache_bytes, err));
    TRY(read_tls(config, &tls, err));
    TRY(load_users(server, config, err));
    block_cache_resize(memory_limit ? MIN(cache_bytes, memory_limit / 2) : cache_bytes);
    tracker_set_limit(tracker_root(), memory_limit);
    tls_install(TLS_SERVER, MOVE(tls.server));
    tls_install(TLS_CLIENT, MOVE(tls.client));
    server->config = config;
    return 0;
}

static void log_unknown_keys(const struct config *config) {
    AUTO(arena) arena = {0};
    struct name_list unknown = {0};
    config_list_unknown(config, &arena, &unknown);
    EACH (sentence, &unknown) log_warning("%s", *sentence);
}

// The log's files are opened anew, which is what a rotation by another program needs.
static int reload(struct server *server, struct error *err) {
    const struct config *old = server->config;
    AUTO(config) *config = NULL;
    TRY(config_reload(old, &config, err));
    int code = log_configure(&config->log, err);
    if (!code) code = adopt(server, config, err);
    if (code) return (void)!log_configure(&old->log, &(struct error){0}), code;
    log_info("The configuration has been reloaded");
    log_unknown_keys(config);
    VECTOR_PUSH(&CONTAINER_OF(server, struct running_server, server)->reloaded, MOVE(config));
    return 0;
}

STATIC_MUTEX(refusal_mutex, LOCK_LEAF);
static struct error refusal; // of the last reload; its code is 0 if that succeeded

int server_reload(struct server *server, struct error *err) {
    STATIC_MUTEX(reloading, LOCK_RELOAD);
    LOCK(&reloading);
    TRACK(tracker_root());
    // A server that is out of memory must still be able to read a higher limit.
    struct tracker *memory = tracker_root();
    uint64_t limit = tracker_limit(memory);
    if (limit) tracker_set_limit(memory, MAX(limit, tracker_used(memory) + RELOAD_HEADROOM_BYTES));
    int code = reload(server, err);
    if (code) tracker_set_limit(memory, limit);
    LOCK(&refusal_mutex);
    refusal = code ? *err : (struct error){0};
    return code;
}

static void warn_of_config(struct server *server, struct arena *arena, struct name_list *out) {
    config_list_unknown(server->config, arena, out);
    LOCK(&refusal_mutex);
    if (refusal.code)
        ARENA_PUSH(
            arena, out,
            arena_printf(arena, "The changed configuration is not used: %s", refusal.message));
}

REGISTER(service, configuration) = {SERVICE_ENGINES, .warn = warn_of_config};

int server_start(const struct config *config, struct event_base *events, struct server **out,
                 struct error *err) {
    struct running_server *running = NEW(running_server);
    running->server = (struct server){.config = config, .events = events, .started_ms = clock_ms()};
    running->lock_fd = -1;
    AUTO(server) *server = &running->server;
    uint64_t merge_threads = 0;
    log_unknown_keys(config);
    TRY(time_zone_set_server(xml_text(config->root, "timezone", NULL), err));
    TRY(xml_uint(config->root, "background_pool_size", &merge_threads, err));
    TRY(lock_data_folder(config->data_folder, &running->lock_fd, err));
    struct disk_layout layout;
    TRY(config_disk_layout(config, &running->arena, &layout, err));
    TRY(storage_open(&(struct storage_options){config->data_folder, merge_threads, &layout},
                     &server->storage, err));
    TRY(adopt(server, config, err));
    const struct xml *zookeeper = xml_find(config->root, "zookeeper");
    if (zookeeper && zookeeper->children.count)
        TRY(keeper_open_configured(zookeeper, &server->keeper, err));
    TRY(start_services(running, err));
    *out = MOVE(server);
    return 0;
}

void server_stop(struct server *server) {
    struct running_server *running = CONTAINER_OF(server, struct running_server, server);
    server->stopping = true;
    for (size_t i = running->started.count; i-- > 0;)
        if (running->started.items[i]->stop) running->started.items[i]->stop(server);
    if (server->keeper) keeper_close(server->keeper);
    access_close();
    tls_install(TLS_SERVER, NULL);
    tls_install(TLS_CLIENT, NULL);
    if (server->storage) storage_close(server->storage);
    fd_cleanup(&running->lock_fd);
    EACH (config, &running->reloaded) config_destroy(*config);
    VECTOR_FREE(&running->reloaded);
    VECTOR_FREE(&running->started);
    arena_cleanup(&running->arena);
    mem_free(running);
}
