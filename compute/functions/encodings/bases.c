// Bytes and numbers as digits of a base, and back.
#include <endian.h>
#include <openssl/evp.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/utf8.h"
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
    bool is_whole = type_holds_number(type) && !type_is_float(type) && !type_is_decimal(type) &&
                    type->kind != TYPE_DATETIME64;
    if (type->kind == TYPE_UUID || type->is_wide_integer || is_whole) {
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

enum { LENIENT = 1, FOR_URLS = 2 };

static int check_size(const struct invocation *in, struct slice text, size_t most,
                      struct error *err) {
    if (text.size <= most) return 0;
    return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "Function %s takes at most %zu bytes",
                invoked_name(in), most);
}

// Ends the row of a decoding function, which is empty if the text was bad and that is allowed.
static int end_decoded(const struct invocation *in, size_t row, bool is_valid, struct column *out,
                       struct error *err) {
    if (!is_valid && !(in->variant & LENIENT))
        return FAIL(err, ERR_INCORRECT_DATA, "Function %s cannot read %s", invoked_name(in),
                    excerpt_of(arg_string(in, 0, row)).text);
    if (!is_valid) column_truncate(out, out->rows);
    column_end_row(out);
    return 0;
}

static void exchange(char *text, size_t size, const char from[2], const char to[2]) {
    for (size_t i = 0; i < size; i++)
        if (text[i] == from[0] || text[i] == from[1]) text[i] = to[text[i] == from[1]];
}

static int encode_64_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    TRY(check_size(in, text, 1 << 30, err));
    size_t size = (text.size + 2) / 3 * 4;
    char *digits = buffer_extend(&out->data, size);
    EVP_EncodeBlock((uint8_t *)digits, (const uint8_t *)text.data, (int)text.size);
    if (in->variant & FOR_URLS) {
        exchange(digits, size, "+/", "-_");
        out->data.size -= size - (text.size * 4 + 2) / 3;
    }
    column_end_row(out);
    return 0;
}

// White space is skipped, as in a mail or a PEM file.
static int decode_64_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    TRY(check_size(in, text, 1 << 30, err));
    char *digits = buffer_extend(&in->scratch, text.size + 2);
    size_t count = in->scratch.size = 0, start = out->data.size, padding = 0;
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.data[i] > ' ' || !text.data[i] || !is_one_of(text.data[i], " \t\r\n\f"))
            digits[count++] = text.data[i];
    if (in->variant & FOR_URLS) exchange(digits, count, "-_", "+/");
    while (in->variant & FOR_URLS && count % 4 > 1) digits[count++] = '=';
    while (padding < MIN(count, (size_t)2) && digits[count - 1 - padding] == '=') padding++;
    int size =
        EVP_DecodeBlock(buffer_extend(&out->data, count), (const uint8_t *)digits, (int)count);
    // OpenSSL takes an = anywhere for a zero.
    bool is_valid =
        size == (int)(count / 4 * 3) && count % 4 == 0 && !memchr(digits, '=', count - padding);
    if (is_valid) out->data.size = start + size - padding;
    return end_decoded(in, row, is_valid, out, err);
}

ENCODING(base64Encode, "TO_BASE64", "s", "String", 0, encode_64_row);
ENCODING(base64Decode, "FROM_BASE64", "s", "String", 0, decode_64_row);
ENCODING(tryBase64Decode, NULL, "s", "String", LENIENT, decode_64_row);
ENCODING(base64URLEncode, NULL, "s", "String", FOR_URLS, encode_64_row);
ENCODING(base64URLDecode, NULL, "s", "String", FOR_URLS, decode_64_row);
ENCODING(tryBase64URLDecode, NULL, "s", "String", FOR_URLS | LENIENT, decode_64_row);

static const char digits_32[32] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";

static int encode_32_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i += 5) {
        uint64_t group = 0, size = MIN(text.size - i, (size_t)5);
        memcpy(&group, text.data + i, size);
        for (size_t bit = 0; bit < 40; bit += 5)
            buffer_put(&out->data, bit < 8 * size ? digits_32[be64toh(group) << bit >> 59] : '=');
    }
    column_end_row(out);
    return 0;
}

static int decode_32_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    bool is_valid = text.size % 8 == 0;
    while (text.size % 8 != 2 && text.size && text.data[text.size - 1] == '=') text.size--;
    for (size_t i = 0, bits = 0; i < text.size && is_valid; i++) {
        const char *digit = memchr(digits_32, ascii_case(text.data[i], true), sizeof digits_32);
        is_valid = digit;
        bits = bits << 5 | (digit ? digit - digits_32 : 0);
        if ((i + 1) * 5 % 8 < 5) buffer_put(&out->data, (char)(bits >> (i + 1) * 5 % 8));
    }
    return end_decoded(in, row, is_valid, out, err);
}

ENCODING(base32Encode, NULL, "s", "String", 0, encode_32_row);
ENCODING(base32Decode, NULL, "s", "String", 0, decode_32_row);
ENCODING(tryBase32Decode, NULL, "s", "String", LENIENT, decode_32_row);

static const char digits_58[58] = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
enum { LONGEST_58 = 10000 }; // the work is the square of the size

// Adds a digit of the base `from` to a number whose digits of the base `to` go lowest first.
static void push_digit(struct buffer *number, unsigned digit, unsigned from, unsigned to) {
    for (size_t i = 0; i < number->size || digit; i++, digit /= to) {
        if (i == number->size) buffer_put(number, 0);
        digit += (uint8_t)number->data[i] * from;
        number->data[i] = (char)(digit % to);
    }
}

// Zeros in front are kept one for one.
static int encode_58_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    TRY(check_size(in, text, LONGEST_58, err));
    in->scratch.size = 0;
    for (size_t i = 0; i < text.size; i++) {
        push_digit(&in->scratch, (uint8_t)text.data[i], 256, 58);
        if (!in->scratch.size) buffer_put(&out->data, *digits_58);
    }
    while (in->scratch.size)
        buffer_put(&out->data, digits_58[(uint8_t)in->scratch.data[--in->scratch.size]]);
    column_end_row(out);
    return 0;
}

static int decode_58_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    TRY(check_size(in, text, 2 * LONGEST_58, err));
    in->scratch.size = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = memchr(digits_58, text.data[i], sizeof digits_58);
        if (!digit) return end_decoded(in, row, false, out, err);
        push_digit(&in->scratch, digit - digits_58, 58, 256);
        if (!in->scratch.size) buffer_put(&out->data, 0);
    }
    while (in->scratch.size) buffer_put(&out->data, in->scratch.data[--in->scratch.size]);
    return end_decoded(in, row, true, out, err);
}

ENCODING(base58Encode, NULL, "s", "String", 0, encode_58_row);
ENCODING(base58Decode, NULL, "s", "String", 0, decode_58_row);
ENCODING(tryBase58Decode, NULL, "s", "String", LENIENT, decode_58_row);

// As in MySQL, it reads up to the first bad digit, saturates, and wraps a negative number.
static int convert_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    static const char digits[36] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    uint64_t from = arg_int(in, 1, row, 0), to = arg_int(in, 2, row, 0), number = 0;
    if (MIN(from, to) < 2 || MAX(from, to) > sizeof digits)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The bases of conv are from 2 to 36");
    struct slice text = slice_trim(value_text(in->arguments[0], row, &in->scratch));
    if (!text.size) return FAIL(err, ERR_BAD_ARGUMENTS, "The number of conv is empty");
    bool is_negative = *text.data == '-';
    const char *digit = NULL;
    for (size_t i = is_negative;
         i < text.size && (digit = memchr(digits, ascii_case(text.data[i], true), from)); i++)
        number =
            (uint64_t)MIN((__uint128_t)number * from + (digit - digits), (__uint128_t)UINT64_MAX);
    if (is_negative) number = -number;
    char written[64], *end = written + sizeof written, *start = end;
    do *--start = digits[number % to];
    while (number /= to);
    column_push_string(out, SLICE(start, end - start));
    return 0;
}

ENCODING(conv, NULL, "xii", "String", 0, convert_row);
