// Reloads the configuration on SIGHUP, and when one of its XML files changes. The kernel tells, so
// nothing polls.
#include <event2/event.h>
#include <signal.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/pool.h"
#include "server/context/server.h"

enum { SETTLE_US = 200000 }; // an edit is often several writes, or several files

static struct {
    struct server *server;
    int fd;
    struct event *readable, *settled, *hang_up;
    struct pool *pool; // the loop never waits on a disk
} reloader;

// A folder that does not exist yet is watched once its creation has been noticed.
static void watch_around(const char *path) {
    if (!path) return;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    AUTO(arena) arena = {0};
    int folder_size = (int)(name - path),
        stem_size = (int)(dot ? (size_t)(dot - path) : strlen(path));
    const char *folders[] = {arena_printf(&arena, "%.*s.", folder_size, path),
                             arena_printf(&arena, "%.*sconf.d", folder_size, path),
                             arena_printf(&arena, "%.*s.d", stem_size, path)};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        inotify_add_watch(reloader.fd, folders[i],
                          IN_CLOSE_WRITE | IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR);
}

static void watch_all(void) {
    watch_around(reloader.server->config->path);
    watch_around(reloader.server->config->users_path);
}

static void reload(UNUSED void *argument) {
    struct error err;
    watch_all();
    if (server_reload(reloader.server, &err))
        log_error("The changed configuration is not used: %s", error_describe(&err).text);
}

static void on_settled(UNUSED evutil_socket_t fd, UNUSED short what, UNUSED void *argument) {
    pool_submit(reloader.pool, reload, NULL);
}

static bool concerns_us(const struct inotify_event *event) {
    const char *dot = event->len ? strrchr(event->name, '.') : NULL;
    return event->mask & IN_Q_OVERFLOW ||
           (dot && (text_equal(dot, ".xml") || text_equal(dot, ".conf") || text_equal(dot, ".d")));
}

static void on_readable(evutil_socket_t fd, UNUSED short what, UNUSED void *argument) {
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t at = 0, size = read(fd, events, sizeof events); at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        if (concerns_us(event)) event_add(reloader.settled, &(struct timeval){0, SETTLE_US});
        at += (ssize_t)sizeof *event + event->len;
    }
}

static int start(struct server *server, struct error *err) {
    if (!server->config->path) return 0;
    reloader.server = server;
    reloader.pool = pool_create("reload", 1);
    reloader.hang_up = evsignal_new(server->events, SIGHUP, on_settled, NULL);
    event_add(reloader.hang_up, NULL);
    reloader.fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (reloader.fd < 0) {
        error_set_errno(err, ERR_SYSTEM_ERROR, "Cannot watch the configuration's files");
        return log_warning("%s. Use SYSTEM RELOAD CONFIG after a change.", err->message), 0;
    }
    reloader.settled = evtimer_new(server->events, on_settled, NULL);
    reloader.readable =
        event_new(server->events, reloader.fd, EV_READ | EV_PERSIST, on_readable, NULL);
    event_add(reloader.readable, NULL);
    watch_all();
    return 0;
}

static void stop(UNUSED struct server *server) {
    if (!reloader.pool) return;
    event_free(reloader.hang_up);
    if (reloader.readable) event_free(reloader.readable);
    if (reloader.settled) event_free(reloader.settled);
    pool_destroy(MOVE(reloader.pool));
    fd_cleanup(&reloader.fd);
}

REGISTER(service, reloader) = {SERVICE_LISTENERS, start, stop};
