// Files that may be compressed, as file() and the client read and write them.
#pragma once
#include "base/arena.h"
#include "server/wire/coding.h"

// By `method`, such as "gzip"; or, if that is NULL or "auto", by the end of `path`. `*stem` is the
// path without such an ending.
MUST_CHECK int coding_of_file(const char *path, const char *method, struct arena *arena,
                              enum coding *out, const char **stem, struct error *err);

// Each takes over its descriptor. A zeroed one is closed.
struct coded_input {
    struct input *input; // the decoded bytes
    struct fd_input file;
    struct decoder *decoder;
};
void coded_input_open(struct coded_input *self, int fd, enum coding coding);
void coded_input_cleanup(struct coded_input *self);

struct coded_output {
    struct output output;
    int fd;
    const char *path; // for messages
    struct encoder *encoder;
};
void coded_output_open(struct coded_output *self, int fd, const char *path, enum coding coding);
// Flushes, and ends the compressed stream.
MUST_CHECK int coded_output_finish(struct coded_output *self, struct error *err);
void coded_output_cleanup(struct coded_output *self);
