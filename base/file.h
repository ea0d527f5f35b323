// Files and folders. Every descriptor is close-on-exec; `path` beside one is for messages.
#pragma once
#include "base/arena.h"
#include "base/buffer.h"

void fd_cleanup(const int *fd); // closes it unless it is negative
#define AUTO_FD __attribute__((cleanup(fd_cleanup))) int

// `flags` as for open(2). A missing file is ERR_FILE_DOESNT_EXIST.
MUST_CHECK int file_open(const char *path, int flags, int *fd, struct error *err);
MUST_CHECK int file_write(int fd, const char *path, struct slice bytes, struct error *err);
// Reads exactly `size` bytes, or fails with ERR_CANNOT_READ_ALL_DATA.
MUST_CHECK int file_read_at(int fd, const char *path, uint64_t offset, void *out, size_t size,
                            struct error *err);
MUST_CHECK int file_sync(int fd, const char *path, struct error *err);
// Appends a whole file to `out`.
MUST_CHECK int file_load(const char *path, struct buffer *out, struct error *err);
// Replaces a file atomically and durably.
MUST_CHECK int file_store(const char *path, struct slice bytes, struct error *err);
bool file_exists(const char *path);

// Creates the folder and any missing parents, durably.
MUST_CHECK int folder_create(const char *path, struct error *err);
MUST_CHECK int folder_sync(const char *path, struct error *err);
// Removes a file, or a folder with all in it. A missing one is no error.
MUST_CHECK int folder_remove(const char *path, struct error *err);

struct name_list {
    const char **items;
    size_t count, capacity;
};
// The names in a folder, sorted, without "." and "..".
MUST_CHECK int folder_list(const char *path, struct arena *arena, struct name_list *out,
                           struct error *err);
