#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

void buffer_cleanup(struct buffer *buffer) {
    data_free(buffer->data);
    *buffer = (struct buffer){0};
}

static size_t grown_capacity(const struct buffer *buffer, size_t extra) {
    size_t needed = extra > SIZE_MAX - buffer->size ? SIZE_MAX : buffer->size + extra;
    return MAX(needed, MAX(buffer->capacity * 2, (size_t)16));
}

int buffer_grow(struct buffer *buffer, size_t extra, struct error *err) {
    size_t capacity = grown_capacity(buffer, extra);
    TRY(data_resize(&buffer->data, capacity, err));
    buffer->capacity = capacity;
    return 0;
}

void buffer_force_grow(struct buffer *buffer, size_t extra) {
    buffer->capacity = grown_capacity(buffer, extra);
    buffer->data = data_force_resize(buffer->data, buffer->capacity);
}

void buffer_put_varint(struct buffer *buffer, uint64_t value) {
    for (; value >= 0x80; value >>= 7) buffer_put(buffer, (char)(value | 0x80));
    buffer_put(buffer, (char)value);
}

void buffer_put_string(struct buffer *buffer, struct slice text) {
    buffer_put_varint(buffer, text.size);
    buffer_append(buffer, text.data, text.size);
}

void buffer_put_hex(struct buffer *buffer, struct slice bytes) {
    char *out = buffer_extend(buffer, bytes.size * 2);
    for (size_t i = 0; i < bytes.size; i++) {
        *out++ = "0123456789abcdef"[(uint8_t)bytes.data[i] >> 4];
        *out++ = "0123456789abcdef"[bytes.data[i] & 15];
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    char small[256];
    va_list arguments;
    va_start(arguments, format);
    size_t size = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (size < sizeof small) return buffer_append(buffer, small, size);
    va_start(arguments, format);
    vsnprintf(buffer_extend(buffer, size), size + 1, format, arguments); // the NUL lands in padding
    va_end(arguments);
}

const char *buffer_text(struct buffer *buffer) {
    if (!buffer->data) return "";
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

void buffer_consume(struct buffer *buffer, size_t size) {
    ASSERT(size <= buffer->size);
    buffer->size -= size;
    if (size) memmove(buffer->data, buffer->data + size, buffer->size);
}

struct slice cursor_bytes(struct cursor *cursor, size_t size) {
    if (cursor->failed || size > cursor_left(cursor)) {
        cursor->failed = true;
        cursor->at = cursor->end;
        return SLICE("", 0);
    }
    cursor->at += size;
    return SLICE(cursor->at - size, size);
}

static uint64_t cursor_fixed(struct cursor *cursor, size_t size) {
    uint64_t value = 0;
    struct slice bytes = cursor_bytes(cursor, size);
    if (bytes.size) memcpy(&value, bytes.data, size);
    return value;
}

uint8_t cursor_u8(struct cursor *cursor) { return cursor_fixed(cursor, 1); }
uint32_t cursor_u32(struct cursor *cursor) { return cursor_fixed(cursor, 4); }
uint64_t cursor_u64(struct cursor *cursor) { return cursor_fixed(cursor, 8); }

uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return cursor->failed ? 0 : value;
    }
    cursor->failed = true;
    return 0;
}

struct slice cursor_string(struct cursor *cursor) {
    return cursor_bytes(cursor, cursor_varint(cursor));
}
