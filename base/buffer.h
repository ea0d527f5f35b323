// A growable byte string in tracked memory, and a cursor that reads such bytes back.
// A zeroed buffer is empty. Numbers are little-endian; a varint is unsigned LEB128.
#pragma once
#include "base/memory.h"
#include "base/slice.h"

struct buffer {
    char *data; // followed by DATA_PADDING spare bytes
    size_t size, capacity;
};

void buffer_cleanup(struct buffer *buffer); // frees it and leaves it empty
MUST_CHECK int buffer_grow(struct buffer *buffer, size_t extra, struct error *err);
void buffer_force_grow(struct buffer *buffer, size_t extra);

// Makes room for `extra` more bytes, within the memory limit. Call it for any size that comes from
// outside or multiplies the input. The appends below never fail: they overdraw the account.
MUST_CHECK static inline int buffer_reserve(struct buffer *buffer, size_t extra,
                                            struct error *err) {
    return buffer->data && extra <= buffer->capacity - buffer->size
               ? 0
               : buffer_grow(buffer, extra, err);
}

// Adds `size` unset bytes and returns them.
static inline void *buffer_extend(struct buffer *buffer, size_t size) {
    if (UNLIKELY(!buffer->data || size > buffer->capacity - buffer->size))
        buffer_force_grow(buffer, size);
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size) {
    if (size) memcpy(buffer_extend(buffer, size), data, size);
}
static inline void buffer_put(struct buffer *buffer, char byte) {
    *(char *)buffer_extend(buffer, 1) = byte;
}
static inline void buffer_puts(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}
static inline void buffer_put_u32(struct buffer *buffer, uint32_t value) {
    buffer_append(buffer, &value, sizeof value);
}
static inline void buffer_put_u64(struct buffer *buffer, uint64_t value) {
    buffer_append(buffer, &value, sizeof value);
}
static inline struct slice buffer_slice(const struct buffer *buffer) {
    return SLICE(buffer->data ? buffer->data : "", buffer->size);
}
void buffer_put_varint(struct buffer *buffer, uint64_t value);
void buffer_put_string(struct buffer *buffer, struct slice text); // varint size, then the bytes
void buffer_put_hex(struct buffer *buffer, struct slice bytes);   // lower case
PRINTF(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
// The contents followed by a NUL; valid until the next change.
const char *buffer_text(struct buffer *buffer);
// Drops the first `size` bytes.
void buffer_consume(struct buffer *buffer, size_t size);

// A read past the end sets `failed` and gives zeros, so a decoder checks once, at its end.
struct cursor {
    const char *at, *end;
    bool failed;
};

static inline struct cursor cursor_of(struct slice bytes) {
    return (struct cursor){bytes.data, bytes.data + bytes.size, false};
}
static inline size_t cursor_left(const struct cursor *cursor) { return cursor->end - cursor->at; }
struct slice cursor_bytes(struct cursor *cursor, size_t size); // empty on failure
uint8_t cursor_u8(struct cursor *cursor);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_u64(struct cursor *cursor);
uint64_t cursor_varint(struct cursor *cursor);
struct slice cursor_string(struct cursor *cursor);
