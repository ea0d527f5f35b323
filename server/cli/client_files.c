#include "server/cli/client_files.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int outfile_open(struct outfile *self, const struct client_file *clause, struct arena *arena,
                 struct error *err) {
    enum coding coding = CODING_NONE;
    const char *stem = NULL;
    struct stat status;
    TRY(coding_of_file(clause->path, clause->compression, arena, &coding, &stem, err));
    *self = (struct outfile){.path = clause->path, .appends_at = -1};
    if (format_of_file(stem, &self->format, err)) self->format = NULL;
    bool exists = !stat(self->path, &status), is_device = exists && !S_ISREG(status.st_mode);
    if (exists && !is_device && !clause->appends && !clause->truncates)
        return FAIL_HINT(err, ERR_FILE_ALREADY_EXISTS, "Add APPEND or TRUNCATE behind its name.",
                         "The file %s exists", self->path);
    if (exists && !is_device && clause->appends) self->appends_at = status.st_size;
    if (!is_device && self->appends_at < 0)
        self->draft_path = arena_printf(arena, "%s.%d.partial", self->path, getpid());
    int fd = open(self->draft_path ? self->draft_path : self->path,
                  O_WRONLY | O_CLOEXEC | (self->draft_path ? O_CREAT | O_EXCL : O_APPEND),
                  exists ? status.st_mode & 0777 : 0666);
    if (fd < 0) return FAIL_ERRNO(err, ERR_CANNOT_OPEN_FILE, "Cannot write %s", self->path);
    coded_output_open(&self->coded, fd, self->path, coding);
    return 0;
}

int outfile_finish(struct outfile *self, struct error *err) {
    TRY(coded_output_finish(&self->coded, err));
    if (self->draft_path && rename(self->draft_path, self->path))
        return FAIL_ERRNO(err, ERR_CANNOT_OPEN_FILE, "Cannot create %s", self->path);
    coded_output_cleanup(&self->coded);
    return 0;
}

void outfile_cleanup(struct outfile *self) {
    if (!self->coded.encoder) return;
    if (self->draft_path) unlink(self->draft_path);
    if (self->appends_at >= 0) (void)!ftruncate(self->coded.fd, self->appends_at);
    coded_output_cleanup(&self->coded);
}

int infiles_find(struct infiles *self, const char *pattern, struct arena *arena,
                 struct error *err) {
    glob_t found = {0};
    struct stat status;
    if (text_equal(pattern, "-") || file_exists(pattern))
        ARENA_PUSH(arena, &self->paths, pattern);
    else // NOLINTNEXTLINE(concurrency-mt-unsafe): only here
        glob(pattern, GLOB_BRACE | GLOB_TILDE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ARENA_PUSH(arena, &self->paths, arena_strdup(arena, found.gl_pathv[i]));
    globfree(&found);
    EACH (path, &self->paths)
        if (!(text_equal(*path, "-") ? fstat(STDIN_FILENO, &status) : stat(*path, &status)) &&
            S_ISREG(status.st_mode))
            self->bytes += status.st_size;
    return self->paths.count ? 0 : FAIL(err, ERR_FILE_DOESNT_EXIST, "There is no file %s", pattern);
}

static int open_next(struct infiles *self, const struct read_options *options, struct error *err) {
    AUTO(arena) arena = {0};
    const char *path = self->paths.items[self->opened++], *stem = NULL, *name = self->format;
    const struct format *format = NULL;
    enum coding coding = CODING_NONE;
    TRY(coding_of_file(path, self->compression, &arena, &coding, &stem, err));
    if (!*name) TRY(format_of_file(stem, &name, err));
    TRY(format_find_input(name, &format, err));
    int fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0) TRY(file_open(path, O_RDONLY, &fd, err));
    coded_input_open(&self->current, fd, coding);
    self->bytes_before = self->bytes_done;
    return format_reader_create(format, self->current.input, options, &self->reader, err);
}

int infiles_read(struct infiles *self, const struct read_options *options, struct parsed_block *out,
                 struct error *err) {
    while (!out->block && (self->reader || self->opened < self->paths.count)) {
        if (!self->reader) TRY(open_next(self, options, err));
        const char *path = self->paths.items[self->opened - 1];
        int code = format_read(self->reader, out, err);
        if (code && !text_equal(path, "-")) error_prefix(err, "In %s: ", path);
        TRY(code);
        self->bytes_done =
            self->bytes_before + MAX(lseek(self->current.file.fd, 0, SEEK_CUR), (off_t)0);
        if (!out->block) infiles_cleanup(self);
    }
    return 0;
}

void infiles_cleanup(struct infiles *self) {
    format_reader_destroy(MOVE(self->reader));
    coded_input_cleanup(&self->current);
}
