// Checking, repairing, normalising and recoding UTF-8.
#include <errno.h>
#include <iconv.h>
#include <utf8proc.h>

#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/utf8.h"

// The variant is the longest character allowed, in bytes.
static int valid_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    size_t size = 1;
    for (size_t i = 0; i < text.size && size - 1 < (size_t)in->variant; i += size)
        size = utf8_decode(SLICE(text.data + i, text.size - i), &(int32_t){0});
    column_push_uint(out, size - 1 < (size_t)in->variant);
    return 0;
}

FUNCTION(isValidUTF8, "s", .returns = "UInt8", .variant = 4, .each_row = valid_row);
FUNCTION(isValidASCII, "s", .aliases = "isASCII", .returns = "UInt8", .variant = 1,
         .each_row = valid_row);

// A run of bad bytes becomes one replacement character.
static int repair_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0, size = 1; i < text.size; i += MAX(size, (size_t)1)) {
        bool follows_valid = size;
        size = utf8_decode(SLICE(text.data + i, text.size - i), &(int32_t){0});
        buffer_append(&out->data, text.data + i, size);
        if (!size && follows_valid) utf8_encode(0xfffd, &out->data);
    }
    column_end_row(out);
    return 0;
}

FUNCTION(toValidUTF8, "s", .returns = "String", .each_row = repair_row);

static int initcap_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    bool in_word = false;
    for (size_t i = 0, size; i < text.size; i += size) {
        int32_t point = 0;
        size = MAX(utf8_decode(SLICE(text.data + i, text.size - i), &point), (size_t)1);
        utf8_case(SLICE(text.data + i, size), !in_word, &out->data);
        in_word =
            *utf8proc_category_string(point) == 'L' || *utf8proc_category_string(point) == 'N';
    }
    column_end_row(out);
    return 0;
}

FUNCTION(initcapUTF8, "s", .returns = "String", .each_row = initcap_row);

enum { MOST_MARKS = 1000 }; // in a row: utf8proc takes the square of their number to order them

static bool has_too_many_marks(struct slice text, int options) {
    size_t run = 0;
    for (size_t i = 0, size; text.size > MOST_MARKS && i < text.size && run <= MOST_MARKS;
         i += size) {
        int32_t point = 0, parts[32];
        size = MAX(utf8_decode(SLICE(text.data + i, text.size - i), &point), (size_t)1);
        if (utf8proc_decompose_char(point, parts, COUNT_OF(parts), options, NULL) > 0)
            run = utf8proc_get_property(*parts)->combining_class ? run + 1 : 0;
    }
    return run > MOST_MARKS;
}

// The variant is utf8proc's options.
static int normalize_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (has_too_many_marks(text, in->variant))
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "%s takes at most %d combining marks in a row",
                    invoked_name(in), MOST_MARKS);
    ptrdiff_t count = utf8proc_decompose(bytes, (ptrdiff_t)text.size, NULL, 0, in->variant);
    if (count < 0) return FAIL(err, ERR_BAD_ARGUMENTS, "%s is not UTF-8", excerpt_of(text).text);
    TRY(buffer_reserve(&in->scratch, (count + 1) * sizeof(int32_t), err));
    int32_t *points = (int32_t *)in->scratch.data;
    utf8proc_decompose(bytes, (ptrdiff_t)text.size, points, count, in->variant);
    column_push_string(out, SLICE(points, utf8proc_reencode(points, count, in->variant)));
    return 0;
}

#define NORMALIZE(id, options, ...)                                                                \
    FUNCTION(id, "s", .returns = "String", .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL,           \
             .variant = UTF8PROC_STABLE | options, .each_row = normalize_row, __VA_ARGS__)
NORMALIZE(normalizeUTF8NFC, UTF8PROC_COMPOSE);
NORMALIZE(normalizeUTF8NFD, UTF8PROC_DECOMPOSE);
NORMALIZE(normalizeUTF8NFKC, UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
NORMALIZE(normalizeUTF8NFKD, UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
NORMALIZE(normalizeUTF8NFKCCasefold,
          UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
NORMALIZE(caseFoldUTF8, UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
NORMALIZE(removeDiacriticsUTF8, UTF8PROC_COMPOSE | UTF8PROC_STRIPMARK,
          .aliases = "removeAccentsUTF8");

static int recode(iconv_t converter, struct slice text, struct buffer *out, struct error *err) {
    iconv(converter, NULL, NULL, NULL, NULL);
    for (struct slice rest = text; rest.size;) {
        size_t room = 4 * rest.size + 16;
        TRY(buffer_reserve(out, room, err));
        char *end = out->data + out->size;
        bool failed = iconv(converter, (char **)&rest.data, &rest.size, &end, &room) == SIZE_MAX &&
                      errno != E2BIG;
        out->size = end - out->data;
        if (failed)
            return FAIL(err, ERR_BAD_ARGUMENTS, "convertCharset cannot convert %s",
                        excerpt_of(text).text);
    }
    return 0;
}

static int execute_recode(struct invocation *in, struct column **out, struct error *err) {
    struct slice from = arg_string(in, 1, 0), to = arg_string(in, 2, 0);
    AUTO_FREE char *from_name = mem_strndup(from.data, from.size),
                   *to_name = mem_printf("%.*s//TRANSLIT", SLICE_ARGS(to));
    iconv_t converter = iconv_open(to_name, from_name);
    if ((intptr_t)converter == -1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "There is no conversion from %s to %s",
                    excerpt_of(from).text, excerpt_of(to).text);
    AUTO(column) *result = column_empty(in->binding->result);
    int code = 0;
    for (size_t row = 0; row < in->rows && !code; row++) {
        code = recode(converter, arg_string(in, 0, row), &result->data, err);
        column_end_row(result);
    }
    iconv_close(converter);
    if (!code) *out = MOVE(result);
    return code;
}

FUNCTION(convertCharset, "sSS", .returns = "String", .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL,
         .execute = execute_recode);
