#include "server/wire/coded_file.h"

#include "base/file.h"

static const struct {
    const char *name;
    int coding; // -1 if it is not implemented
} methods[] = {
    {"gz", CODING_GZIP},
    {"gzip", CODING_GZIP},
    {"zst", CODING_ZSTD},
    {"zstd", CODING_ZSTD},
    {"lz4", CODING_LZ4},
    {"none", CODING_NONE},
    {"deflate", CODING_DEFLATE},
    {"xz", -1},
    {"bz2", -1},
    {"br", -1},
    {"zip", -1},
};

int coding_of_file(const char *path, const char *method, struct arena *arena, enum coding *out,
                   const char **stem, struct error *err) {
    const char *dot = strrchr(path, '.');
    bool is_named = method && *method && !text_equal(method, "auto");
    int coding = is_named ? -1 : CODING_NONE;
    *stem = path;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        bool ends_so = dot && !strcasecmp(dot + 1, methods[i].name);
        if (ends_so) *stem = arena_text(arena, SLICE(path, dot - path));
        if (is_named ? !strcasecmp(method, methods[i].name) : ends_so) coding = methods[i].coding;
    }
    if (coding >= 0) return *out = coding, 0;
    return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Use gzip, zstd, lz4 or deflate.",
                     "The compression %s is not implemented", is_named ? method : dot + 1);
}

void coded_input_open(struct coded_input *self, int fd, enum coding coding) {
    *self = (struct coded_input){&self->file.input, fd_input_of(fd)};
    if (coding) self->input = decoder_input(self->decoder = decoder_create(coding, self->input));
}

void coded_input_cleanup(struct coded_input *self) {
    if (!self->input) return;
    decoder_destroy(self->decoder);
    input_cleanup(&self->file.input);
    fd_cleanup(&self->file.fd);
    *self = (struct coded_input){0};
}

static int write_encoded(struct coded_output *self, struct slice bytes, bool last,
                         struct error *err) {
    AUTO(buffer) encoded = {0};
    TRY(encoder_push(self->encoder, bytes, last, &encoded, err));
    return file_write(self->fd, self->path, buffer_slice(&encoded), err);
}

static int write_piece(struct output *output, struct slice bytes, struct error *err) {
    return write_encoded(CONTAINER_OF(output, struct coded_output, output), bytes, false, err);
}

void coded_output_open(struct coded_output *self, int fd, const char *path, enum coding coding) {
    *self = (struct coded_output){{.write = write_piece}, fd, path, encoder_create(coding)};
}

int coded_output_finish(struct coded_output *self, struct error *err) {
    struct slice rest = buffer_slice(&self->output.buffer);
    self->output.buffer.size = 0;
    return write_encoded(self, rest, true, err);
}

void coded_output_cleanup(struct coded_output *self) {
    if (!self->encoder) return;
    encoder_destroy(self->encoder);
    output_cleanup(&self->output);
    fd_cleanup(&self->fd);
    *self = (struct coded_output){0};
}
