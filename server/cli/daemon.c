#include "server/cli/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/net.h"

enum { PATIENCE_MS = 60000, CHECK_INTERVAL_MS = 20, LAST_WORDS_SIZE = 600, LOCK_FD = 3 };

pid_t daemon_pid(const char *folder) {
    AUTO_FREE char *path = mem_printf("%s/pid", folder);
    AUTO_FD fd = -1;
    AUTO(buffer) text = {0};
    struct error ignored;
    uint64_t pid = 0;
    if (file_open(path, O_RDONLY, &fd, &ignored) || flock(fd, LOCK_SH | LOCK_NB) == 0 ||
        file_load(path, &text, &ignored) || !slice_to_u64(slice_trim(buffer_slice(&text)), &pid))
        return 0;
    return (pid_t)pid;
}

int daemon_start(const char *folder, const char *const *arguments, struct error *err) {
    AUTO_FREE char *path = mem_printf("%s/pid", folder);
    AUTO_FD lock = -1;
    TRY(file_open(path, O_WRONLY | O_CREAT, &lock, err));
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 || ftruncate(lock, 0) != 0)
        return FAIL_ERRNO(err, ERR_CANNOT_OPEN_FILE, "Cannot take over %s", path);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addchdir_np(&actions, folder);
    posix_spawn_file_actions_adddup2(&actions, lock, LOCK_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output.log",
                                     O_WRONLY | O_CREAT | O_APPEND, 0640);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    pid_t pid = 0;
    int failure =
        posix_spawnp(&pid, arguments[0], &actions, &attributes, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    errno = failure;
    if (failure) return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot run %s", arguments[0]);
    AUTO_FREE char *text = mem_printf("%d\n", pid);
    return file_write(lock, path, slice_of(text), err);
}

static int fail_ended(const char *folder, struct error *err) {
    AUTO_FREE char *path = mem_printf("%s/output.log", folder);
    AUTO(buffer) log = {0};
    TRY(file_load(path, &log, err));
    struct slice text = slice_trim(buffer_slice(&log));
    const char *line = memrchr(text.data, '\n', text.size);
    line = line ? line + 1 : text.data;
    return FAIL(err, ERR_SYSTEM_ERROR, "The process in %s has ended; %s ends with: %.*s", folder,
                path, (int)MIN(text.data + text.size - line, (ptrdiff_t)LAST_WORDS_SIZE), line);
}

int daemon_await_port(const char *folder, uint16_t port, struct error *err) {
    for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; daemon_pid(folder);
         sleep_ms(CHECK_INTERVAL_MS)) {
        AUTO(socket) *socket = NULL;
        int code = socket_connect("127.0.0.1", port, PATIENCE_MS, &socket, err);
        if (!code || clock_ms() > deadline_ms) return code;
    }
    return fail_ended(folder, err);
}

void daemon_signal_stop(const char *folder) {
    pid_t pid = daemon_pid(folder);
    if (pid) kill(pid, SIGTERM);
}

int daemon_await_end(const char *folder, struct error *err) {
    for (uint64_t deadline_ms = clock_ms() + PATIENCE_MS; daemon_pid(folder);
         sleep_ms(CHECK_INTERVAL_MS))
        if (clock_ms() > deadline_ms)
            return FAIL(err, ERR_TIMEOUT_EXCEEDED, "Process %d, in %s, has not stopped",
                        daemon_pid(folder), folder);
    return 0;
}
