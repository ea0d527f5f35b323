//     uint8   0 as is, 1 LZ4, 2 zstd
//     varint  the size once decompressed; absent for 0
//     string  the stored bytes
#include "storage/part/frame.h"

enum { MIN_COMPRESSED_BYTES = 128 };

struct frame {
    enum compression method;
    uint64_t size;
    struct slice stored;
};

int frame_write(struct slice bytes, const struct codec *codec, struct buffer *out,
                struct error *err) {
    enum compression method = codec->fixed_compression ? codec->compression : COMPRESSION_LZ4;
    if (method != COMPRESSION_NONE && bytes.size >= MIN_COMPRESSED_BYTES) {
        AUTO(buffer) compressed = {0};
        TRY(compress_block(method, codec->level, bytes, &compressed, err));
        // Unasked, it must save enough to be worth its time on every read.
        size_t worthwhile = codec->fixed_compression ? bytes.size : bytes.size - bytes.size / 5;
        if (compressed.size < worthwhile) {
            buffer_put(out, (char)method);
            buffer_put_varint(out, bytes.size);
            buffer_put_string(out, buffer_slice(&compressed));
            return 0;
        }
    }
    buffer_put(out, COMPRESSION_NONE);
    buffer_put_string(out, bytes);
    return 0;
}

static int parse(struct cursor *in, struct frame *frame, struct error *err) {
    frame->method = cursor_u8(in);
    frame->size = frame->method == COMPRESSION_NONE ? 0 : cursor_varint(in);
    frame->stored = cursor_string(in);
    return in->failed || frame->method > COMPRESSION_ZSTD ? FAIL_MALFORMED(err) : 0;
}

static int expand(const struct frame *frame, struct buffer *out, struct error *err) {
    if (frame->method == COMPRESSION_NONE) {
        TRY(buffer_reserve(out, frame->stored.size, err));
        buffer_append(out, frame->stored.data, frame->stored.size);
        return 0;
    }
    TRY(buffer_reserve(out, frame->size, err));
    return decompress_block(frame->method, frame->stored, buffer_extend(out, frame->size),
                            frame->size, err);
}

int frame_read(struct cursor *in, struct buffer *out, struct error *err) {
    struct frame frame;
    TRY(parse(in, &frame, err));
    return expand(&frame, out, err);
}

int frame_view(struct cursor *in, struct buffer *scratch, struct slice *out, struct error *err) {
    struct frame frame;
    TRY(parse(in, &frame, err));
    *out = frame.stored;
    if (frame.method == COMPRESSION_NONE) return 0;
    TRY(expand(&frame, scratch, err));
    *out = buffer_slice(scratch);
    return 0;
}
