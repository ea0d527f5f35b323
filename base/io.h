// Buffered byte streams. One thread uses a stream at a time.
#pragma once
#include "base/buffer.h"

// The unread bytes are [at, end), followed by DATA_PADDING readable ones. An implementation embeds
// this struct and sets `read`.
struct input {
    const char *at, *end;
    // Reads 1 to `capacity` bytes, or 0 at the end. NULL if there is nothing beyond `end`.
    int (*read)(struct input *input, char *out, size_t capacity, size_t *size, struct error *err);
    bool ended; // `read` has reported the end
    struct buffer storage;
};

void input_cleanup(struct input *input);
// An input of a copy of `bytes`.
struct input input_of(struct slice bytes);
static inline size_t input_available(const struct input *input) { return input->end - input->at; }
// Reads until `size` bytes are available or the stream ends. May move the unread bytes.
MUST_CHECK int input_want(struct input *input, size_t size, struct error *err);
// These fail with ERR_CANNOT_READ_ALL_DATA if the stream ends first.
MUST_CHECK int input_read(struct input *input, void *out, size_t size, struct error *err);
// Appends `size` bytes to `out`, which grows only as they arrive: `size` need not be trusted.
MUST_CHECK int input_append(struct input *input, size_t size, struct buffer *out,
                            struct error *err);
MUST_CHECK int input_varint(struct input *input, uint64_t *value, struct error *err);
// A varint size of at most `limit`, then the bytes. `*out` is valid until the next read.
MUST_CHECK int input_string(struct input *input, size_t limit, struct slice *out,
                            struct error *err);

// Writers append to `buffer` and call `output_drain` now and then. An implementation embeds this
// struct and sets `write`. A zeroed output collects everything in `buffer`.
struct output {
    struct buffer buffer;
    int (*write)(struct output *output, struct slice bytes, struct error *err);
};

void output_cleanup(struct output *output); // does not flush
MUST_CHECK int output_flush(struct output *output, struct error *err);
// Flushes if much has gathered.
MUST_CHECK int output_drain(struct output *output, struct error *err);

// Streams over a descriptor, which they do not own.
struct fd_input {
    struct input input;
    int fd;
};
struct fd_output {
    struct output output;
    int fd;
};
struct fd_input fd_input_of(int fd);
struct fd_output fd_output_of(int fd);
