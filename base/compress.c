#include "base/compress.h"

#include <lz4.h>
#include <lz4hc.h>
#include <pthread.h>
#include <zstd.h>

// One thread's zstd contexts, freed when it ends.
struct contexts {
    ZSTD_CCtx *compress;
    ZSTD_DCtx *decompress;
};

static pthread_key_t contexts_key;

static void contexts_destroy(void *argument) {
    struct contexts *contexts = argument;
    ZSTD_freeCCtx(contexts->compress);
    ZSTD_freeDCtx(contexts->decompress);
    mem_free(contexts);
}

__attribute__((constructor)) static void create_key(void) {
    pthread_key_create(&contexts_key, contexts_destroy);
}

static struct contexts *thread_contexts(void) {
    struct contexts *contexts = pthread_getspecific(contexts_key);
    if (contexts) return contexts;
    contexts = NEW(contexts);
    *contexts = (struct contexts){ZSTD_createCCtx(), ZSTD_createDCtx()};
    ASSERT(contexts->compress && contexts->decompress);
    pthread_setspecific(contexts_key, contexts);
    return contexts;
}

static int compress_lz4(int level, struct slice input, struct buffer *out, struct error *err) {
    if (input.size > LZ4_MAX_INPUT_SIZE)
        return FAIL(err, ERR_CANNOT_COMPRESS, "%zu bytes are too many for LZ4", input.size);
    int bound = LZ4_compressBound((int)input.size);
    TRY(buffer_reserve(out, bound, err));
    char *to = out->data + out->size;
    out->size += level > 0 ? LZ4_compress_HC(input.data, to, (int)input.size, bound, level)
                           : LZ4_compress_default(input.data, to, (int)input.size, bound);
    return 0;
}

static int compress_zstd(int level, struct slice input, struct buffer *out, struct error *err) {
    size_t bound = ZSTD_compressBound(input.size);
    TRY(buffer_reserve(out, bound, err));
    size_t size = ZSTD_compressCCtx(thread_contexts()->compress, out->data + out->size, bound,
                                    input.data, input.size, level ? level : 1);
    if (ZSTD_isError(size))
        return FAIL(err, ERR_CANNOT_COMPRESS, "zstd failed: %s", ZSTD_getErrorName(size));
    out->size += size;
    return 0;
}

int compress_block(enum compression method, int level, struct slice input, struct buffer *out,
                   struct error *err) {
    if (method == COMPRESSION_LZ4) return compress_lz4(level, input, out, err);
    if (method == COMPRESSION_ZSTD) return compress_zstd(level, input, out, err);
    TRY(buffer_reserve(out, input.size, err));
    buffer_append(out, input.data, input.size);
    return 0;
}

static bool decompress(enum compression method, struct slice input, void *out, size_t size) {
    switch (method) {
    case COMPRESSION_NONE:
        if (input.size == size && size) memcpy(out, input.data, size);
        return input.size == size;
    case COMPRESSION_LZ4:
        return size <= INT32_MAX && input.size <= INT32_MAX &&
               LZ4_decompress_safe(input.data, out, (int)input.size, (int)size) == (int)size;
    case COMPRESSION_ZSTD:
        return ZSTD_decompressDCtx(thread_contexts()->decompress, out, size, input.data,
                                   input.size) == size;
    }
    return false;
}

int decompress_block(enum compression method, struct slice input, void *out, size_t size,
                     struct error *err) {
    if (decompress(method, input, out, size)) return 0;
    return FAIL(err, ERR_CANNOT_DECOMPRESS, "A compressed block does not give its %zu bytes", size);
}
