// Bytes as text and back, and digests.
#include <endian.h>
#include <openssl/evp.h>
#include <zlib.h>

#include "base/uuid.h"
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/types/escape.h"

#define ENCODING(id, aliases_, signature_, type, variant_, each_row_)                              \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = type,                                 \
             .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .traits = TRAIT_ANY_CASE,               \
             .variant = variant_, .each_row = each_row_)

// Integers go high byte first, without leading zeros. The variant is the bits in a digit.
static int digits_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    const struct type *type = in->arguments[0]->type;
    if (type_is_nested(type)) return bind_refuse(in->binding, 0, "a string or a number", err);
    struct slice bytes = arg_string(in, 0, row);
    uint64_t words[4] = {0};
    if (type->kind == TYPE_UUID || type->is_wide_integer ||
        (type_holds_number(type) && !type_is_float(type))) {
        size_t count = (bytes.size + 7) / sizeof *words;
        memcpy(words, bytes.data, bytes.size);
        for (size_t i = 0; i < count; i++) words[i] = htobe64(words[i]);
        for (size_t i = 0; type->is_wide_integer && i < count / 2; i++)
            SWAP(words[i], words[count - 1 - i]);
        bytes = SLICE(words, count * sizeof *words);
        while (type->kind != TYPE_UUID && bytes.size > 1 && !bytes.data[0])
            bytes = SLICE(bytes.data + 1, bytes.size - 1);
    }
    int bits = in->variant;
    char *digits = buffer_extend(&out->data, bytes.size * 8 / bits);
    for (size_t i = 0; i < bytes.size; i++)
        for (int shift = 8 - bits; shift >= 0; shift -= bits)
            *digits++ = "0123456789ABCDEF"[(uint8_t)bytes.data[i] >> shift & ((1 << bits) - 1)];
    column_end_row(out);
    return 0;
}

ENCODING(hex, NULL, "x", "String", 4, digits_row);
ENCODING(bin, NULL, "x", "String", 1, digits_row);

static int undigits_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    int bits = in->variant;
    unsigned byte = 0;
    for (size_t i = 0; i < text.size; i++) {
        int digit = hex_digit_value(text.data[i]);
        if (digit < 0 || digit >> bits)
            return FAIL(err, ERR_BAD_ARGUMENTS, "Function %s cannot read %s", invoked_name(in),
                        excerpt_of(text).text);
        byte = byte << bits | digit;
        if ((text.size - 1 - i) * bits % 8 == 0) buffer_put(&out->data, (char)byte);
    }
    column_end_row(out);
    return 0;
}

ENCODING(unhex, NULL, "s", "String", 4, undigits_row);
ENCODING(unbin, NULL, "s", "String", 1, undigits_row);

static int check_size(const struct invocation *in, struct slice text, struct error *err) {
    if (text.size <= 1 << 30) return 0;
    return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "Function %s takes at most 1 GiB",
                invoked_name(in));
}

static int encode_64_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    TRY(check_size(in, text, err));
    EVP_EncodeBlock(buffer_extend(&out->data, (text.size + 2) / 3 * 4), (const uint8_t *)text.data,
                    (int)text.size);
    column_end_row(out);
    return 0;
}

static int decode_64_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    TRY(check_size(in, text, err));
    text = slice_trim(text);
    size_t start = out->data.size, padding = 0;
    int size = EVP_DecodeBlock(buffer_extend(&out->data, text.size), (const uint8_t *)text.data,
                               (int)text.size);
    if (size < 0 && !in->variant)
        return FAIL(err, ERR_INCORRECT_DATA, "%s is not Base64", excerpt_of(text).text);
    while (size > 0 && padding < 2 && text.data[text.size - 1 - padding] == '=') padding++;
    out->data.size = start + MAX(size, 0) - padding;
    column_end_row(out);
    return 0;
}

ENCODING(base64Encode, "TO_BASE64", "s", "String", 0, encode_64_row);
ENCODING(base64Decode, "FROM_BASE64", "s", "String", false, decode_64_row);
ENCODING(tryBase64Decode, NULL, "s", "String", true, decode_64_row);

// The result's width tells which.
static int digest_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    size_t width = out->type->width;
    const EVP_MD *method = width == 16   ? EVP_md5()
                           : width == 20 ? EVP_sha1()
                           : width == 28 ? EVP_sha224()
                           : width == 32 ? EVP_sha256()
                                         : EVP_sha512();
    struct slice text = arg_string(in, 0, row);
    if (!EVP_Digest(text.data, text.size, buffer_extend(&out->data, width), NULL, method, NULL))
        return FAIL(err, ERR_SYSTEM_ERROR, "OpenSSL cannot compute %s", invoked_name(in));
    column_end_row(out);
    return 0;
}

ENCODING(MD5, NULL, "s", "FixedString(16)", 0, digest_row);
ENCODING(SHA1, NULL, "s", "FixedString(20)", 0, digest_row);
ENCODING(SHA224, NULL, "s", "FixedString(28)", 0, digest_row);
ENCODING(SHA256, NULL, "s", "FixedString(32)", 0, digest_row);
ENCODING(SHA512, NULL, "s", "FixedString(64)", 0, digest_row);

static int crc_row(struct invocation *in, size_t row, struct column *out,
                   UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    column_push_uint(out, crc32_z(0, (const uint8_t *)text.data, text.size));
    return 0;
}

ENCODING(CRC32, NULL, "s", "UInt32", 0, crc_row);

static int encode_url_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++)
        if (is_word_character(text.data[i]) || is_one_of(text.data[i], "-.~"))
            buffer_put(&out->data, text.data[i]);
        else
            buffer_printf(&out->data, "%%%02X", (uint8_t)text.data[i]);
    column_end_row(out);
    return 0;
}

static int decode_url_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++) {
        int high =
            text.data[i] == '%' && i + 2 < text.size ? hex_digit_value(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(text.data[i + 2]);
        buffer_put(&out->data, (char)(low < 0 ? text.data[i] : high * 16 + low));
        if (low >= 0) i += 2;
    }
    column_end_row(out);
    return 0;
}

ENCODING(encodeURLComponent, NULL, "s", "String", 0, encode_url_row);
ENCODING(decodeURLComponent, NULL, "s", "String", 0, decode_url_row);
