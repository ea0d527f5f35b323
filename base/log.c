#include "base/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/events.h"
#include "base/file.h"
#include "base/mutex.h"

struct log_file {
    char *path;
    int fd;
    uint64_t size;
};

static atomic_int max_level = LOG_INFO;
STATIC_MUTEX(mutex, LOCK_LOG); // guards the rest
static struct log_options current = {.console = true};
static struct log_file main_file, error_file;

static int reopen(struct log_file *file, struct error *err) {
    int fd = -1;
    TRY(file_open(file->path, O_WRONLY | O_CREAT | O_APPEND, &fd, err));
    if (file->fd > 0) close(file->fd);
    file->fd = fd;
    file->size = MAX(lseek(fd, 0, SEEK_END), (off_t)0);
    return 0;
}

static int open_file(struct log_file *file, const char *path, struct error *err) {
    mem_free(file->path);
    file->path = mem_strdup(path);
    if (!path) return 0;
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *folder = slash ? mem_strndup(path, slash - path + 1) : NULL;
    if (folder) TRY(folder_create(folder, err));
    return reopen(file, err);
}

int log_configure(const struct log_options *options, struct error *err) {
    LOCK(&mutex);
    TRY(open_file(&main_file, options->path, err));
    TRY(open_file(&error_file, options->error_path, err));
    current = *options;
    max_level = options->level;
    return 0;
}

static void rotate(struct log_file *file) {
    for (unsigned i = MAX(current.rotate_count, 1U); i-- > 0;) {
        AUTO_FREE char *from = i ? mem_printf("%s.%u", file->path, i - 1) : mem_strdup(file->path);
        AUTO_FREE char *to = mem_printf("%s.%u", file->path, i);
        rename(from, to);
    }
    struct error ignored; // there is nowhere to report it; the old file stays in use
    if (reopen(file, &ignored)) file->size = 0;
}

static void append(struct log_file *file, struct slice line) {
    if (!file->path || file->fd <= 0) return;
    if (write(file->fd, line.data, line.size) > 0) file->size += line.size;
    if (current.rotate_bytes && file->size >= current.rotate_bytes) rotate(file);
}

void log_write(enum log_level level, const char *format, ...) {
    static const char *const names[] = {"", "Error", "Warning", "Information", "Debug"};
    if ((int)level > max_level) return;
    char line[4096];
    uint64_t now_us = wall_clock_us();
    struct tm local;
    localtime_r(&(time_t){(time_t)(now_us / 1000000)}, &local);
    size_t size = strftime(line, sizeof line, "%Y.%m.%d %H:%M:%S", &local);
    const struct activity *activity = activity_current();
    size += snprintf(line + size, sizeof line - size, ".%06u [ %d ] {%.255s} <%s> ",
                     (unsigned)(now_us % 1000000), gettid(), activity ? activity->query_id : "",
                     names[level]);
    va_list arguments;
    va_start(arguments, format);
    size += vsnprintf(line + size, sizeof line - size, format, arguments);
    va_end(arguments);
    size = MIN(size, sizeof line - 1);
    // A user's text must not be able to forge a line or drive a terminal.
    for (size_t i = 0; i < size; i++)
        if ((unsigned char)line[i] < ' ') line[i] = ' ';
    line[size++] = '\n';

    LOCK(&mutex);
    if (current.console) fwrite(line, 1, size, stderr);
    append(&main_file, SLICE(line, size));
    if (level <= LOG_WARNING) append(&error_file, SLICE(line, size));
}
