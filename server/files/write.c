// INSERT INTO FUNCTION file(...). The rows go to a hidden file, which takes the name, or is added
// to the file of that name, only when all are there.
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/files/paths.h"
#include "server/files/table.h"

enum { COPY_BYTES = 1 << 20 };

struct file_sink {
    struct sink sink;
    const char *path, *folder, *draft_path;
    bool replaces;
    struct coded_output draft;
    struct write_options options;
    struct format_writer *writer;
};

static void release(void *argument) {
    struct file_sink *self = argument;
    format_writer_destroy(self->writer);
    coded_output_cleanup(&self->draft);
    unlink(self->draft_path);
}

static int write_block(struct sink *sink, const struct block *block, struct error *err) {
    return format_write(CONTAINER_OF(sink, struct file_sink, sink)->writer, block, err);
}

static int copy_draft(const struct file_sink *self, int fd, struct error *err) {
    AUTO(buffer) piece = {0};
    for (uint64_t done = 0, size = lseek(self->draft.fd, 0, SEEK_END); done < size;
         done += piece.size) {
        size_t count = MIN(size - done, (uint64_t)COPY_BYTES);
        piece.size = 0;
        TRY(file_read_at(self->draft.fd, self->draft_path, done, buffer_extend(&piece, count),
                         count, err));
        TRY(file_write(fd, self->path, buffer_slice(&piece), err));
    }
    return file_sync(fd, self->path, err);
}

static int append_draft(const struct file_sink *self, struct error *err) {
    AUTO_FD fd = -1;
    TRY(file_open(self->path, O_WRONLY | O_APPEND, &fd, err));
    flock(fd, LOCK_EX);
    off_t size = lseek(fd, 0, SEEK_END);
    int code = copy_draft(self, fd, err);
    if (code) (void)!ftruncate(fd, size);
    return code;
}

static int finish(struct sink *sink, struct error *err) {
    struct file_sink *self = CONTAINER_OF(sink, struct file_sink, sink);
    TRY(format_finish(self->writer, NULL, err));
    TRY(coded_output_finish(&self->draft, err));
    if (self->options.continues) return append_draft(self, err);
    TRY(file_sync(self->draft.fd, self->draft_path, err));
    // Unlike rename, link fails if another statement has made the file meanwhile.
    if ((self->replaces ? rename : link)(self->draft_path, self->path))
        return FAIL_ERRNO(err, ERR_CANNOT_OPEN_FILE, "Cannot create %s", self->path);
    return folder_sync(self->folder, err);
}

int file_table_write(struct relation *relation, struct query *query, struct sink **out,
                     struct error *err) {
    const struct file_table *table = CONTAINER_OF(relation, struct file_table, relation);
    struct arena *arena = &query->arena;
    struct file_sink *self = ARENA_NEW(arena, file_sink);
    const struct format *format = NULL;
    const char *format_name = NULL;
    enum coding coding = CODING_NONE;
    TRY(file_table_describe(table, table->pattern, arena, &format_name, &coding, err));
    TRY(format_find_output(format_name, &format, err));
    TRY(user_files_place(query, table->pattern, &self->path, err));
    struct stat status;
    bool exists = !stat(self->path, &status);
    self->replaces = query->settings.engine_file_truncate_on_insert || (exists && !status.st_size);
    self->options = (struct write_options){&relation->schema->stored, &query->settings.format,
                                           .continues = exists && !self->replaces};
    if (self->options.continues && !format_can_continue(format, self->options.settings))
        return FAIL_HINT(
            err, ERR_CANNOT_APPEND_TO_FILE, "Set engine_file_truncate_on_insert = 1 to replace it.",
            "%s exists, and nothing can be added to the format %s", self->path, format_name);
    self->folder = arena_text(arena, SLICE(self->path, strrchr(self->path, '/') + 1 - self->path));
    self->draft_path = arena_printf(arena, "%s.%s", self->folder, uuid_format(uuid_random()).text);
    int fd = -1;
    TRY(file_open(self->draft_path, O_RDWR | O_CREAT | O_EXCL, &fd, err));
    coded_output_open(&self->draft, fd, self->path, coding);
    arena_defer(arena, release, self);
    self->writer = format_writer_create(format, &self->draft.output, &self->options);
    self->sink = (struct sink){write_block, finish};
    *out = &self->sink;
    return 0;
}
