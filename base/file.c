#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void fd_cleanup(const int *fd) {
    if (*fd >= 0) close(*fd);
}

int file_open(const char *path, int flags, int *fd, struct error *err) {
    *fd = open(path, flags | O_CLOEXEC, 0640);
    if (*fd >= 0) return 0;
    return FAIL_ERRNO(err, errno == ENOENT ? ERR_FILE_DOESNT_EXIST : ERR_CANNOT_OPEN_FILE,
                      "Cannot open %s", path);
}

int file_write(int fd, const char *path, struct slice bytes, struct error *err) {
    while (bytes.size) {
        ssize_t size = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.size));
        if (size < 0)
            return FAIL_ERRNO(err, ERR_CANNOT_WRITE_TO_FILE_DESCRIPTOR, "Cannot write to %s", path);
        bytes = SLICE(bytes.data + size, bytes.size - size);
    }
    return 0;
}

int file_read_at(int fd, const char *path, uint64_t offset, void *out, size_t size,
                 struct error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, (char *)out + done, size - done, offset + done));
        if (got < 0)
            return FAIL_ERRNO(err, ERR_CANNOT_READ_FROM_FILE_DESCRIPTOR, "Cannot read %s", path);
        if (got == 0)
            return FAIL(err, ERR_CANNOT_READ_ALL_DATA, "%s ends before byte %zu", path,
                        (size_t)offset + size);
        done += got;
    }
    return 0;
}

int file_sync(int fd, const char *path, struct error *err) {
    return fsync(fd) == 0 ? 0 : FAIL_ERRNO(err, ERR_CANNOT_FSYNC, "Cannot fsync %s", path);
}

int file_load(const char *path, struct buffer *out, struct error *err) {
    AUTO_FD fd = -1;
    TRY(file_open(path, O_RDONLY, &fd, err));
    for (;;) {
        TRY(buffer_reserve(out, 16384, err));
        ssize_t got =
            TEMP_FAILURE_RETRY(read(fd, out->data + out->size, out->capacity - out->size));
        if (got < 0)
            return FAIL_ERRNO(err, ERR_CANNOT_READ_FROM_FILE_DESCRIPTOR, "Cannot read %s", path);
        if (got == 0) return 0;
        out->size += got;
    }
}

static char *parent_of(const char *path) {
    AUTO_FREE char *copy = mem_strdup(path);
    return mem_strdup(dirname(copy)); // NOLINT(concurrency-mt-unsafe): glibc's keeps no state
}

int file_store(const char *path, struct slice bytes, struct error *err) {
    AUTO_FREE char *temporary = mem_printf("%s.tmp", path);
    AUTO_FREE char *parent = parent_of(path);
    AUTO_FD fd = -1;
    TRY(file_open(temporary, O_WRONLY | O_CREAT | O_TRUNC, &fd, err));
    TRY(file_write(fd, temporary, bytes, err));
    TRY(file_sync(fd, temporary, err));
    if (rename(temporary, path) != 0)
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot rename %s", temporary);
    return folder_sync(parent, err);
}

bool file_exists(const char *path) { return access(path, F_OK) == 0; }

int folder_create(const char *path, struct error *err) {
    if (file_exists(path)) return 0;
    AUTO_FREE char *parent = parent_of(path);
    if (!text_equal(parent, path)) TRY(folder_create(parent, err));
    if (mkdir(path, 0750) != 0 && errno != EEXIST)
        return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot create the folder %s", path);
    return folder_sync(parent, err);
}

int folder_sync(const char *path, struct error *err) {
    AUTO_FD fd = -1;
    TRY(file_open(path, O_RDONLY | O_DIRECTORY, &fd, err));
    return file_sync(fd, path, err);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *walk) {
    return remove(path) != 0 && errno != ENOENT ? -1 : 0;
}

int folder_remove(const char *path, struct error *err) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without FTW_CHDIR
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT) return 0;
    return FAIL_ERRNO(err, ERR_SYSTEM_ERROR, "Cannot remove %s", path);
}

int folder_list(const char *path, struct arena *arena, struct name_list *out, struct error *err) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL_ERRNO(err, errno == ENOENT ? ERR_FILE_DOESNT_EXIST : ERR_CANNOT_OPEN_FILE,
                          "Cannot list %s", path);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!text_equal(name, ".") && !text_equal(name, ".."))
            ARENA_PUSH(arena, out, arena_strdup(arena, name));
        free(entries[i]);
    }
    free(entries);
    return 0;
}
