#include "server/wire/coding.h"

#define ZLIB_CONST
#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>

#include "server/wire/frames.h"

enum { GZIP_WINDOW = MAX_WBITS + 16, OUTPUT_STEP = 64 << 10 };

static const char *const names[] = {"identity", "deflate", "gzip", "zstd", "lz4"};

bool coding_find(struct slice name, enum coding *out) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (slice_is_nocase(name, names[i])) return *out = i, true;
    return false;
}

const char *coding_name(enum coding coding) {
    return coding < COUNT_OF(names) ? names[coding] : NULL;
}

static bool is_zlib(enum coding coding) {
    return coding == CODING_GZIP || coding == CODING_DEFLATE;
}

struct encoder {
    enum coding coding;
    z_stream zlib;
    ZSTD_CCtx *zstd;
    LZ4F_cctx *lz4; // made with the first bytes
};

struct encoder *encoder_create(enum coding coding) {
    struct encoder *encoder = NEW(encoder);
    encoder->coding = coding;
    if (is_zlib(coding))
        ASSERT(deflateInit2(&encoder->zlib, 3, Z_DEFLATED,
                            coding == CODING_GZIP ? GZIP_WINDOW : MAX_WBITS, 8,
                            Z_DEFAULT_STRATEGY) == Z_OK);
    if (coding == CODING_ZSTD) encoder->zstd = ZSTD_createCCtx();
    return encoder;
}

void encoder_destroy(struct encoder *encoder) {
    if (!encoder) return;
    if (is_zlib(encoder->coding)) deflateEnd(&encoder->zlib);
    ZSTD_freeCCtx(encoder->zstd);
    LZ4F_freeCompressionContext(encoder->lz4);
    mem_free(encoder);
}

static int push_zlib(z_stream *zlib, struct slice bytes, bool last, struct buffer *out,
                     struct error *err) {
    if (bytes.size > UINT32_MAX) return FAIL(err, ERR_CANNOT_COMPRESS, "Too much at once for zlib");
    zlib->next_in = (const Bytef *)bytes.data;
    zlib->avail_in = bytes.size;
    do {
        zlib->next_out = buffer_extend(out, OUTPUT_STEP);
        zlib->avail_out = OUTPUT_STEP;
        deflate(zlib, last ? Z_FINISH : Z_SYNC_FLUSH);
        out->size -= zlib->avail_out;
    } while (zlib->avail_out == 0);
    return 0;
}

static int push_zstd(ZSTD_CCtx *zstd, struct slice bytes, bool last, struct buffer *out,
                     struct error *err) {
    ZSTD_inBuffer from = {bytes.data, bytes.size, 0};
    for (size_t left = 1; left;) {
        ZSTD_outBuffer to = {buffer_extend(out, OUTPUT_STEP), OUTPUT_STEP, 0};
        left = ZSTD_compressStream2(zstd, &to, &from, last ? ZSTD_e_end : ZSTD_e_flush);
        out->size -= to.size - to.pos;
        if (ZSTD_isError(left))
            return FAIL(err, ERR_CANNOT_COMPRESS, "zstd: %s", ZSTD_getErrorName(left));
    }
    return 0;
}

static int push_lz4(LZ4F_cctx **lz4, struct slice bytes, bool last, struct buffer *out,
                    struct error *err) {
    static const LZ4F_preferences_t options = {.autoFlush = 1};
    size_t room = LZ4F_HEADER_SIZE_MAX + LZ4F_compressBound(bytes.size, &options), size = 0;
    TRY(buffer_reserve(out, room, err));
    char *to = out->data + out->size;
    if (!*lz4) {
        ASSERT(LZ4F_createCompressionContext(lz4, LZ4F_VERSION) == 0);
        size += LZ4F_compressBegin(*lz4, to, room, &options);
    }
    size += LZ4F_compressUpdate(*lz4, to + size, room - size, bytes.data, bytes.size, NULL);
    if (last) size += LZ4F_compressEnd(*lz4, to + size, room - size, NULL);
    ASSERT(size <= room); // its only failure is a lack of room
    out->size += size;
    return 0;
}

int encoder_push(struct encoder *encoder, struct slice bytes, bool last, struct buffer *out,
                 struct error *err) {
    switch (encoder->coding) {
    case CODING_NONE: buffer_append(out, bytes.data, bytes.size); break;
    case CODING_GZIP:
    case CODING_DEFLATE: return push_zlib(&encoder->zlib, bytes, last, out, err);
    case CODING_ZSTD: return push_zstd(encoder->zstd, bytes, last, out, err);
    case CODING_LZ4: return push_lz4(&encoder->lz4, bytes, last, out, err);
    case CODING_FRAMES: return frames_write(bytes, out, err);
    }
    return 0;
}

struct decoder {
    struct input input, *source;
    enum coding coding;
    bool within_stream; // so the source must not end here
    z_stream zlib;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
    struct buffer frame;
    size_t frame_taken;
};

static int read_frames(struct input *input, char *out, size_t capacity, size_t *size,
                       struct error *err) {
    struct decoder *self = CONTAINER_OF(input, struct decoder, input);
    while (self->frame_taken == self->frame.size) {
        self->frame.size = self->frame_taken = *size = 0;
        TRY(input_want(self->source, 1, err));
        if (!input_available(self->source)) return 0;
        TRY(frames_read_one(self->source, &self->frame, err));
    }
    *size = MIN(capacity, self->frame.size - self->frame_taken);
    memcpy(out, self->frame.data + self->frame_taken, *size);
    self->frame_taken += *size;
    return 0;
}

// Turns the sizes available into those used. Returns what went wrong, or NULL.
static const char *decode(struct decoder *self, size_t *in_size, char *out, size_t *out_size) {
    if (self->coding == CODING_LZ4) {
        size_t left = LZ4F_decompress(self->lz4, out, out_size, self->source->at, in_size, NULL);
        self->within_stream = left != 0;
        return LZ4F_isError(left) ? LZ4F_getErrorName(left) : NULL;
    }
    if (self->coding == CODING_ZSTD) {

        ZSTD_inBuffer from = {self->source->at, *in_size, 0};
        ZSTD_outBuffer to = {out, *out_size, 0};
        size_t left = ZSTD_decompressStream(self->zstd, &to, &from);
        *in_size = from.pos;
        *out_size = to.pos;
        self->within_stream = left != 0;
        return ZSTD_isError(left) ? ZSTD_getErrorName(left) : NULL;
    }
    z_stream *zlib = &self->zlib;
    zlib->next_in = (const Bytef *)self->source->at;
    zlib->avail_in = *in_size = MIN(*in_size, (size_t)UINT32_MAX);
    zlib->next_out = (Bytef *)out;
    zlib->avail_out = *out_size = MIN(*out_size, (size_t)UINT32_MAX);
    int status = inflate(zlib, Z_NO_FLUSH);
    *in_size -= zlib->avail_in;
    *out_size -= zlib->avail_out;
    self->within_stream = status != Z_STREAM_END;
    if (status == Z_STREAM_END) inflateReset(zlib);
    return status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR ? NULL
                                                                             : zError(status);
}

static int read_stream(struct input *input, char *out, size_t capacity, size_t *size,
                       struct error *err) {
    struct decoder *self = CONTAINER_OF(input, struct decoder, input);
    for (*size = 0; !*size;) {
        TRY(input_want(self->source, 1, err));
        size_t available = input_available(self->source), used = available;
        if (!available && !self->within_stream) return 0;
        *size = capacity;
        const char *problem = decode(self, &used, out, size);
        if (!problem && !available && !*size) problem = "it ends too early";
        if (problem)
            return FAIL(err, ERR_CANNOT_DECOMPRESS, "Cannot decode the %s data: %s",
                        coding_name(self->coding), problem);
        self->source->at += used;
    }
    return 0;
}

struct decoder *decoder_create(enum coding coding, struct input *source) {
    ASSERT(coding != CODING_NONE);
    struct decoder *self = NEW(decoder);
    self->input.read = coding == CODING_FRAMES ? read_frames : read_stream;
    self->source = source;
    self->coding = coding;
    if (is_zlib(coding))
        ASSERT(inflateInit2(&self->zlib, coding == CODING_GZIP ? GZIP_WINDOW : MAX_WBITS) == Z_OK);
    if (coding == CODING_ZSTD) self->zstd = ZSTD_createDCtx();
    if (coding == CODING_LZ4)
        ASSERT(LZ4F_createDecompressionContext(&self->lz4, LZ4F_VERSION) == 0);
    return self;
}

void decoder_destroy(struct decoder *decoder) {
    if (!decoder) return;
    if (is_zlib(decoder->coding)) inflateEnd(&decoder->zlib);
    ZSTD_freeDCtx(decoder->zstd);
    LZ4F_freeDecompressionContext(decoder->lz4);
    buffer_cleanup(&decoder->frame);
    input_cleanup(&decoder->input);
    mem_free(decoder);
}

struct input *decoder_input(struct decoder *decoder) {
    return &decoder->input;
}
