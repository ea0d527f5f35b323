// AES, by OpenSSL: (mode, text, key[, IV[, data that GCM authenticates]]).
#include <openssl/evp.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"

enum { DECRYPT, ENCRYPT };
enum { TAG_SIZE = 16, LONGEST_TEXT = 1 << 30 }; // GCM's tag follows the encrypted text

static bool has_tag(const EVP_CIPHER *cipher) {
    return EVP_CIPHER_get_mode(cipher) == EVP_CIPH_GCM_MODE;
}

static const uint8_t *bytes_of(struct slice text) { return (const uint8_t *)text.data; }

// `out` has room for the text, a block and a tag.
static bool run_cipher(EVP_CIPHER_CTX *context, const struct invocation *in, struct slice text,
                       struct slice key, struct slice iv, struct slice extra, struct buffer *out) {
    static const uint8_t zeros[EVP_MAX_IV_LENGTH];
    bool tagged = has_tag(in->state), encrypts = in->variant == ENCRYPT;
    if (tagged && !encrypts && text.size < TAG_SIZE) return false;
    if (tagged && !encrypts) text.size -= TAG_SIZE;
    uint8_t *at = (uint8_t *)out->data + out->size;
    int size = 0, last = 0;
    bool done =
        EVP_CipherInit_ex(context, in->state, NULL, NULL, NULL, encrypts) &&
        (!tagged || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_IVLEN, (int)iv.size, NULL)) &&
        EVP_CipherInit_ex(context, NULL, NULL, bytes_of(key), iv.size ? bytes_of(iv) : zeros,
                          encrypts) &&
        (!extra.size || EVP_CipherUpdate(context, NULL, &size, bytes_of(extra), (int)extra.size)) &&
        EVP_CipherUpdate(context, at, &size, bytes_of(text), (int)text.size) &&
        (!tagged || encrypts ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE,
                             (void *)(text.data + text.size))) &&
        EVP_CipherFinal_ex(context, at + size, &last) &&
        (!tagged || !encrypts ||
         EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, at + size + last));
    if (done) out->size += size + last + (tagged && encrypts ? TAG_SIZE : 0);
    return done;
}

static int cipher_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    const EVP_CIPHER *cipher = in->state;
    struct slice text = arg_string(in, 1, row), key = arg_string(in, 2, row), iv = {0}, extra = {0};
    if (in->count > 3) iv = arg_string(in, 3, row);
    if (in->count > 4) extra = arg_string(in, 4, row);
    if (MAX(text.size, MAX(iv.size, extra.size)) > LONGEST_TEXT)
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "Function %s takes at most 1 GiB",
                    invoked_name(in));
    if (key.size != (size_t)EVP_CIPHER_get_key_length(cipher) ||
        (has_tag(cipher)
             ? !iv.size
             : extra.size || (iv.size && iv.size != (size_t)EVP_CIPHER_get_iv_length(cipher))))
        return FAIL(err, ERR_BAD_ARGUMENTS, "%s takes a key of %d bytes and an IV of %d",
                    EVP_CIPHER_get0_name(cipher), EVP_CIPHER_get_key_length(cipher),
                    EVP_CIPHER_get_iv_length(cipher));
    TRY(buffer_reserve(&out->data, text.size + EVP_MAX_BLOCK_LENGTH + TAG_SIZE, err));
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    bool done = (in->variant == DECRYPT && !text.size) ||
                (context && run_cipher(context, in, text, key, iv, extra, &out->data));
    EVP_CIPHER_CTX_free(context);
    if (!done && !out->type->nullable)
        return FAIL(err, ERR_OPENSSL_ERROR,
                    "Function %s failed: the text, the key or the IV is wrong", invoked_name(in));
    done ? column_end_row(out) : column_push_default(out);
    return 0;
}

static int bind_cipher(struct binding *binding, struct error *err) {
    struct slice name = column_get_string(binding->constants[0], 0);
    char *text = arena_text(binding->arena, name), *full_width = strstr(text, "cfb128");
    if (full_width) full_width[strlen("cfb")] = 0; // as OpenSSL spells it
    const EVP_CIPHER *cipher = EVP_get_cipherbyname(text);
    binding->call.state = (void *)cipher;
    if (cipher && !strncmp(name.data, "aes-", 4) &&
        EVP_CIPHER_get_mode(cipher) - 1U < EVP_CIPH_GCM_MODE &&
        name.size < strlen("aes-128-cbc-hmac"))
        return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Write it as aes-256-gcm.",
                     "There is no mode of encryption %s", excerpt_of(name).text);
}

#define CIPHER(id, type, variant_)                                                                 \
    FUNCTION(id, "Sss|ss", .returns = type, .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL,          \
             .variant = variant_, .bind = bind_cipher, .each_row = cipher_row)
CIPHER(encrypt, "String", ENCRYPT);
CIPHER(decrypt, "String", DECRYPT);
CIPHER(tryDecrypt, "Nullable(String)", DECRYPT);
