// Checksums, cryptographic digests and HMAC.
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <zlib.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"

static void release_method(void *method) { EVP_MD_free(method); }

static int bind_method(struct binding *binding, struct error *err) {
    const char *name = binding->call.function->data;
    if (!name) name = arena_text(binding->arena, column_get_string(binding->constants[0], 0));
    binding->call.state = EVP_MD_fetch(NULL, name, NULL);
    arena_defer(binding->arena, release_method, binding->call.state);
    if (!binding->call.state || EVP_MD_get_size(binding->call.state) <= 0) // as for "null"
        return FAIL(err, ERR_BAD_ARGUMENTS, "OpenSSL has no digest named %s",
                    excerpt_of(slice_of(name)).text);
    return 0;
}

// With more than one argument it is an HMAC.
static int digest_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, in->count > 1, row),
                 key = arg_string(in, in->count - 1, row);
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    if (in->count > 1 ? !HMAC(in->state, key.data, (int)key.size, (const uint8_t *)text.data,
                              text.size, digest, &size)
                      : !EVP_Digest(text.data, text.size, digest, &size, in->state, NULL))
        return FAIL(err, ERR_OPENSSL_ERROR, "OpenSSL cannot compute %s", invoked_name(in));
    column_push_string(out, SLICE(digest, size));
    return 0;
}

#define DIGEST(id, method, size)                                                                   \
    FUNCTION(id, "s", .returns = "FixedString(" #size ")", .flags = FUNCTION_COSTLY,               \
             .traits = TRAIT_ANY_CASE, .data = method, .bind = bind_method,                        \
             .each_row = digest_row)
DIGEST(MD5, "MD5", 16);
DIGEST(SHA1, "SHA1", 20);
DIGEST(SHA224, "SHA224", 28);
DIGEST(SHA256, "SHA256", 32);
DIGEST(SHA384, "SHA384", 48);
DIGEST(SHA512, "SHA512", 64);
DIGEST(SHA512_256, "SHA512-256", 32);
DIGEST(RIPEMD160, "RIPEMD160", 20);
FUNCTION(HMAC, "Sss", .returns = "String", .flags = FUNCTION_COSTLY, .traits = TRAIT_ANY_CASE,
         .bind = bind_method, .each_row = digest_row);

// The variant is the register before the first byte, and inverts the result likewise.
static int crc32_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    uint32_t flip = ~in->variant; // zlib inverts at both ends itself
    column_push_uint(out, crc32_z(flip, (const uint8_t *)text.data, text.size) ^ flip);
    return 0;
}

// ECMA-182's polynomial, reflected.
static int crc64_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    uint64_t crc = 0;
    for (size_t i = 0; i < text.size; i++) {
        crc ^= (uint8_t)text.data[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (-(crc & 1) & 0xc96c5795d7870f42);
    }
    column_push_uint(out, crc);
    return 0;
}

FUNCTION(CRC32, "s", .returns = "UInt32", .traits = TRAIT_ANY_CASE, .variant = -1,
         .each_row = crc32_row);
FUNCTION(CRC32IEEE, "s", .returns = "UInt32", .traits = TRAIT_ANY_CASE, .each_row = crc32_row);
FUNCTION(CRC64, "s", .returns = "UInt64", .traits = TRAIT_ANY_CASE, .each_row = crc64_row);
