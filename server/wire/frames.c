#include "server/wire/frames.h"

#include "base/city_hash.h"
#include "base/compress.h"

enum {
    HEADER_SIZE = 9,
    WRITTEN_FRAME_SIZE = 1 << 20,
    MAX_FRAME_SIZE = 1 << 30,
    METHOD_STORED = 0x02,
    METHOD_LZ4 = 0x82,
    METHOD_ZSTD = 0x90,
};

int frames_write(struct slice bytes, struct buffer *out, struct error *err) {
    for (size_t done = 0; done < bytes.size; done += WRITTEN_FRAME_SIZE) {
        uint32_t raw_size = MIN(bytes.size - done, (size_t)WRITTEN_FRAME_SIZE);
        size_t start = out->size + sizeof(struct hash128);
        buffer_extend(out, sizeof(struct hash128) + HEADER_SIZE);
        TRY(compress_block(COMPRESSION_LZ4, 0, SLICE(bytes.data + done, raw_size), out, err));
        uint32_t size = out->size - start;
        char *frame = out->data + start;
        frame[0] = (char)METHOD_LZ4;
        memcpy(frame + 1, &size, sizeof size);
        memcpy(frame + 5, &raw_size, sizeof raw_size);
        struct hash128 checksum = city_hash128(frame, size);
        memcpy(frame - sizeof checksum, &checksum, sizeof checksum);
    }
    return 0;
}

int frames_read_one(struct input *input, struct buffer *out, struct error *err) {
    struct hash128 checksum;
    AUTO(buffer) frame = {0};
    TRY(input_read(input, &checksum, sizeof checksum, err));
    TRY(input_append(input, HEADER_SIZE, &frame, err));
    struct cursor header = cursor_of(buffer_slice(&frame));
    uint8_t method = cursor_u8(&header);
    uint32_t size = cursor_u32(&header), raw_size = cursor_u32(&header);
    if (method != METHOD_LZ4 && method != METHOD_ZSTD && method != METHOD_STORED)
        return FAIL(err, ERR_UNKNOWN_COMPRESSION_METHOD, "Unknown compression method 0x%02x",
                    method);
    if (size < HEADER_SIZE || size > MAX_FRAME_SIZE || raw_size > MAX_FRAME_SIZE)
        return FAIL(err, ERR_CANNOT_DECOMPRESS, "A compressed frame has an impossible size");
    TRY(input_append(input, size - HEADER_SIZE, &frame, err));
    if (!hash128_equal(checksum, city_hash128(frame.data, size)))
        return FAIL(err, ERR_CHECKSUM_DOESNT_MATCH,
                    "Checksum doesn't match: a compressed frame is damaged");
    TRY(buffer_reserve(out, raw_size, err));
    return decompress_block(method == METHOD_LZ4    ? COMPRESSION_LZ4
                            : method == METHOD_ZSTD ? COMPRESSION_ZSTD
                                                    : COMPRESSION_NONE,
                            SLICE(frame.data + HEADER_SIZE, size - HEADER_SIZE),
                            buffer_extend(out, raw_size), raw_size, err);
}
