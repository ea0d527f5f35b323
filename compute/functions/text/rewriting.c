// Replacing parts of text, and taking parts of it by what they hold.
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

#define REWRITE(id, signature, variant_, each_row_, ...)                                           \
    FUNCTION(id, signature, .returns = "String", .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL,     \
             .traits = TRAIT_ANY_CASE, .variant = variant_, .each_row = each_row_, __VA_ARGS__)

static int replace_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row), needle = arg_string(in, 1, row);
    struct slice replacement = arg_string(in, 2, row);
    for (const char *found; needle.size && (found = find_text(text, needle));) {
        TRY(buffer_reserve(&out->data, text.size + replacement.size, err));
        buffer_append(&out->data, text.data, found - text.data);
        buffer_append(&out->data, replacement.data, replacement.size);
        text = text_from(text, found + needle.size);
        if (in->variant) break;
    }
    column_push_string(out, text);
    return 0;
}

REWRITE(replaceAll, "sss", false, replace_row, .aliases = "replace");
REWRITE(replaceOne, "sss", true, replace_row);

static size_t units_in(int variant, struct slice text) {
    return variant ? utf8_length(text) : text.size;
}

static size_t offset_of(int variant, struct slice text, size_t units) {
    return variant ? utf8_offset(text, units) : MIN(units, text.size);
}

static int overlay_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), patch = arg_string(in, 1, row);
    int64_t position = arg_int(in, 2, row, 0), length = arg_int(in, 3, row, -1);
    if (position <= 0) position = MAX((int64_t)units_in(in->variant, text) + position, 0) + 1;
    size_t kept = offset_of(in->variant, text, position - 1);
    buffer_append(&out->data, text.data, kept);
    buffer_append(&out->data, patch.data, patch.size);
    text = text_from(text, text.data + kept);
    size_t covered =
        offset_of(in->variant, text, length < 0 ? units_in(in->variant, patch) : (size_t)length);
    column_push_string(out, text_from(text, text.data + covered));
    return 0;
}

REWRITE(overlay, "ssi|i", 0, overlay_row);
REWRITE(overlayUTF8, "ssi|i", CHARACTERS, overlay_row);

// A character of `from` that `to` is too short for is dropped.
static int translate_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row), from = arg_string(in, 1, row),
                 to = arg_string(in, 2, row);
    if (units_in(in->variant, to) > utf8_length(from) ||
        units_in(in->variant, from) != utf8_length(from) ||
        units_in(in->variant, to) != utf8_length(to))
        return FAIL(err, ERR_BAD_ARGUMENTS, "%s maps %scharacters to at most as many others",
                    invoked_name(in), in->variant ? "" : "ASCII ");
    while (text.size) {
        struct slice unit = SLICE(text.data, offset_of(in->variant, text, 1));
        text = text_from(text, text.data + unit.size);
        const char *found = find_text(from, unit);
        if (found) {
            unit = text_from(to,
                             to.data + offset_of(in->variant, to,
                                                 utf8_length(SLICE(from.data, found - from.data))));
            unit.size = offset_of(in->variant, unit, 1);
        }
        buffer_append(&out->data, unit.data, unit.size);
    }
    column_end_row(out);
    return 0;
}

REWRITE(translate, "sSS", 0, translate_row);
REWRITE(translateUTF8, "sSS", CHARACTERS, translate_row);

// What lies before the nth delimiter, or after the nth from the end.
static int substring_index_row(struct invocation *in, size_t row, struct column *out,
                               struct error *err) {
    struct slice text = arg_string(in, 0, row), delimiter = arg_string(in, 1, row);
    if (units_in(in->variant, delimiter) != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The delimiter of %s must be one %s", invoked_name(in),
                    in->variant ? "character" : "byte");
    int64_t count = arg_int(in, 2, row, 0);
    size_t size = count ? text.size : 0;
    uint64_t left = count < 0 ? -(uint64_t)count : (uint64_t)count;
    for (size_t i = 0; left && i + delimiter.size <= text.size; i++) {
        left -= !memcmp(text.data + (count < 0 ? text.size - delimiter.size - i : i),
                        delimiter.data, delimiter.size);
        if (!left) size = i;
    }
    column_push_string(out, SLICE(count < 0 ? text.data + text.size - size : text.data, size));
    return 0;
}

REWRITE(substringIndex, "ssi", 0, substring_index_row, .aliases = "SUBSTRING_INDEX");
REWRITE(substringIndexUTF8, "ssi", CHARACTERS, substring_index_row);

// Ends at any byte of the function's data, of which the variant is the size.
static int until_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    size_t size = 0;
    while (size < text.size &&
           !memchr(in->binding->call.function->data, text.data[size], in->variant))
        size++;
    column_push_string(out, SLICE(text.data, size));
    return 0;
}

REWRITE(firstLine, "s", 2, until_row, .data = "\r\n");
REWRITE(toStringCutToZero, "s", 1, until_row, .data = "");

static int initcap_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++)
        buffer_put(&out->data, ascii_case(text.data[i], !i || !(is_letter(text.data[i - 1]) ||
                                                                is_digit(text.data[i - 1]))));
    column_end_row(out);
    return 0;
}

REWRITE(initcap, "s", 0, initcap_row);

static int quote_meta_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++) {
        if (!text.data[i] || is_one_of(text.data[i], "\\|()^$.[]?*+{:-"))
            buffer_put(&out->data, '\\');
        buffer_put(&out->data, text.data[i]);
    }
    column_end_row(out);
    return 0;
}

REWRITE(regexpQuoteMeta, "s", 0, quote_meta_row);

static int append_trailing_row(struct invocation *in, size_t row, struct column *out,
                               struct error *err) {
    struct slice text = arg_string(in, 0, row), last = arg_string(in, 1, row);
    if (last.size != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Argument 2 of %s must be one byte", invoked_name(in));
    buffer_append(&out->data, text.data, text.size);
    column_push_string(out, SLICE(last.data, text.size && text.data[text.size - 1] != *last.data));
    return 0;
}

REWRITE(appendTrailingCharIfAbsent, "sS", 0, append_trailing_row);

static int soundex_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    char code[] = "0000", previous = 0;
    size_t size = 0;
    for (size_t i = 0; i < text.size && size < 4; i++) {
        if (!is_letter(text.data[i])) continue;
        char letter = ascii_case(text.data[i], true),
             digit = "01230120022455012623010202"[letter - 'A'];
        if (!size)
            code[size++] = letter;
        else if (digit != '0' && digit != previous)
            code[size++] = digit;
        previous = digit;
    }
    column_push_string(out, SLICE(code, 4));
    return 0;
}

REWRITE(soundex, "s", 0, soundex_row);
