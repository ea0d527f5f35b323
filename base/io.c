#include "base/io.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum { READ_SIZE = 64 << 10, DRAIN_SIZE = 256 << 10 };

void input_cleanup(struct input *input) {
    buffer_cleanup(&input->storage);
    input->at = input->end = NULL;
}

struct input input_of(struct slice bytes) {
    struct input input = {.ended = true};
    buffer_force_grow(&input.storage, bytes.size);
    buffer_append(&input.storage, bytes.data, bytes.size);
    input.at = input.storage.data;
    input.end = input.at + bytes.size;
    return input;
}

static int read_more(struct input *input, struct error *err) {
    struct buffer *storage = &input->storage;
    size_t unread = input_available(input);
    if (unread && input->at != storage->data) memmove(storage->data, input->at, unread);
    storage->size = unread;
    size_t got = 0;
    int code = buffer_reserve(storage, unread < READ_SIZE / 2 ? READ_SIZE - unread : unread, err);
    if (!code)
        code = input->read(input, storage->data + unread, storage->capacity - unread, &got, err);
    if (!code) storage->size += got;
    input->at = storage->data;
    input->end = storage->data + storage->size;
    input->ended = !code && !got;
    return code;
}

int input_want(struct input *input, size_t size, struct error *err) {
    while (input_available(input) < size && input->read && !input->ended)
        TRY(read_more(input, err));
    return 0;
}

static int need(struct input *input, size_t size, struct error *err) {
    if (LIKELY(input_available(input) >= size)) return 0;
    TRY(input_want(input, size, err));
    if (input_available(input) >= size) return 0;
    return FAIL(err, ERR_CANNOT_READ_ALL_DATA, "Cannot read all data: the input ends too early");
}

int input_read(struct input *input, void *out, size_t size, struct error *err) {
    for (size_t done = 0; done < size;) {
        TRY(need(input, 1, err));
        size_t piece = MIN(size - done, input_available(input));
        memcpy((char *)out + done, input->at, piece);
        input->at += piece;
        done += piece;
    }
    return 0;
}

int input_append(struct input *input, size_t size, struct buffer *out, struct error *err) {
    while (size) {
        TRY(need(input, 1, err));
        size_t piece = MIN(size, input_available(input));
        TRY(buffer_reserve(out, piece, err));
        buffer_append(out, input->at, piece);
        input->at += piece;
        size -= piece;
    }
    return 0;
}

int input_varint(struct input *input, uint64_t *value, struct error *err) {
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        TRY(need(input, 1, err));
        uint8_t byte = *input->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return 0;
    }
    return FAIL(err, ERR_INCORRECT_DATA, "A variable-length number is longer than 10 bytes");
}

int input_string(struct input *input, size_t limit, struct slice *out, struct error *err) {
    uint64_t size = 0;
    TRY(input_varint(input, &size, err));
    if (size > limit)
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE,
                    "A string of %zu bytes is over the limit of %zu", (size_t)size, limit);
    TRY(need(input, size, err));
    *out = SLICE(input->at, size);
    input->at += size;
    return 0;
}

void output_cleanup(struct output *output) { buffer_cleanup(&output->buffer); }

int output_flush(struct output *output, struct error *err) {
    if (!output->write) return tracker_check(err);
    struct slice bytes = buffer_slice(&output->buffer);
    output->buffer.size = 0;
    return bytes.size ? output->write(output, bytes, err) : 0;
}

int output_drain(struct output *output, struct error *err) {
    return output->buffer.size >= DRAIN_SIZE ? output_flush(output, err) : 0;
}

static int read_fd(struct input *input, char *out, size_t capacity, size_t *size,
                   struct error *err) {
    int fd = CONTAINER_OF(input, struct fd_input, input)->fd;
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, out, capacity));
    if (got < 0) return FAIL_ERRNO(err, ERR_CANNOT_READ_FROM_FILE_DESCRIPTOR, "Cannot read input");
    *size = got;
    return 0;
}

static int write_fd(struct output *output, struct slice bytes, struct error *err) {
    return file_write(CONTAINER_OF(output, struct fd_output, output)->fd, "the output", bytes, err);
}

struct fd_input fd_input_of(int fd) {
    return (struct fd_input){{.read = read_fd}, fd};
}
struct fd_output fd_output_of(int fd) {
    return (struct fd_output){{.write = write_fd}, fd};
}
