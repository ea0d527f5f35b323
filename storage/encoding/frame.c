//     uint8   0 as is, 1 LZ4, 2 zstd, 3 symbols
//     varint  the size once decompressed; absent for 0
//     string  the stored bytes
#include "storage/encoding/frame.h"

#include "storage/encoding/symbols.h"

enum { MIN_COMPRESSED_BYTES = 128 };

struct frame {
    uint8_t method;
    uint64_t size;
    struct slice stored;
};

void frame_put(uint8_t method, size_t size, struct slice stored, struct buffer *out) {
    buffer_put(out, (char)method);
    buffer_put_varint(out, size);
    buffer_put_string(out, stored);
}

int frame_write(struct slice bytes, const struct codec *codec, struct buffer *out,
                struct error *err) {
    enum compression method = codec->fixed_compression ? codec->compression : COMPRESSION_LZ4;
    if (method != COMPRESSION_NONE && bytes.size >= MIN_COMPRESSED_BYTES) {
        AUTO(buffer) compressed = {0};
        TRY(compress_block(method, codec->level, bytes, &compressed, err));
        if (codec->fixed_compression ? compressed.size < bytes.size
                                     : frame_pays(compressed.size, bytes.size))
            return frame_put(method, bytes.size, buffer_slice(&compressed), out), 0;
    }
    buffer_put(out, COMPRESSION_NONE);
    buffer_put_string(out, bytes);
    return 0;
}

static int parse(struct cursor *in, struct frame *frame, struct error *err) {
    frame->method = cursor_u8(in);
    frame->size = frame->method == COMPRESSION_NONE ? 0 : cursor_varint(in);
    frame->stored = cursor_string(in);
    return in->failed || frame->method > FRAME_SYMBOLS ? FAIL_MALFORMED(err) : 0;
}

static int expand(const struct frame *frame, struct buffer *out, struct error *err) {
    if (frame->method == COMPRESSION_NONE) {
        TRY(buffer_reserve(out, frame->stored.size, err));
        buffer_append(out, frame->stored.data, frame->stored.size);
        return 0;
    }
    TRY(buffer_reserve(out, frame->size, err));
    if (frame->method == FRAME_SYMBOLS)
        return symbols_decompress(frame->stored, buffer_extend(out, frame->size), frame->size)
                   ? 0
                   : FAIL_MALFORMED(err);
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
