// Finding, replacing and splitting at plain strings.
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

enum { CHARACTERS = 1, ANY_CASE = 2 };

static struct slice after(struct slice text, const char *position) {
    return SLICE(position, text.data + text.size - position);
}

static void fold_both(struct invocation *in, struct slice *haystack, struct slice *needle) {
    struct slice *texts[] = {haystack, needle};
    size_t ends[2];
    in->scratch.size = 0;
    for (size_t i = 0; i < 2; i++) {
        if (in->variant & CHARACTERS)
            utf8_case(*texts[i], false, &in->scratch);
        else
            for (size_t k = 0; k < texts[i]->size; k++)
                buffer_put(&in->scratch, ascii_case(texts[i]->data[k], false));
        ends[i] = in->scratch.size;
    }
    *haystack = SLICE(buffer_text(&in->scratch), ends[0]);
    *needle = SLICE(haystack->data + ends[0], ends[1] - ends[0]);
}

static int position_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), needle = arg_string(in, 1, row);
    if (in->variant & ANY_CASE) fold_both(in, &text, &needle);
    bool characters = in->variant & CHARACTERS;
    size_t skipped = MAX(arg_int(in, 2, row, 1), 1) - 1;
    const char *found = NULL;
    if (!skipped || skipped <= (characters ? utf8_length(text) : text.size))
        found = find_text(
            after(text, text.data + (characters ? utf8_offset(text, skipped) : skipped)), needle);
    struct slice before = SLICE(text.data, found ? found - text.data : 0);
    column_push_uint(out, !found ? 0 : 1 + (characters ? utf8_length(before) : before.size));
    return 0;
}

#define SEARCH(id, aliases_, signature_, type, variant_, each_row_)                                \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = type, .flags = FUNCTION_COSTLY,       \
             .traits = TRAIT_ANY_CASE, .variant = variant_, .each_row = each_row_)
SEARCH(position, NULL, "ss|i", "UInt64", 0, position_row);
SEARCH(positionUTF8, NULL, "ss|i", "UInt64", CHARACTERS, position_row);
SEARCH(positionCaseInsensitive, "instr", "ss|i", "UInt64", ANY_CASE, position_row);
SEARCH(positionCaseInsensitiveUTF8, NULL, "ss|i", "UInt64", ANY_CASE | CHARACTERS, position_row);

static int count_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), needle = arg_string(in, 1, row);
    size_t count = 0;
    for (const char *found; needle.size && (found = find_text(text, needle)); count++)
        text = after(text, found + needle.size);
    column_push_uint(out, count);
    return 0;
}

SEARCH(countSubstrings, NULL, "ss", "UInt64", 0, count_row);

static int replace_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row), needle = arg_string(in, 1, row);
    struct slice replacement = arg_string(in, 2, row);
    for (const char *found; needle.size && (found = find_text(text, needle));) {
        TRY(buffer_reserve(&out->data, text.size + replacement.size, err));
        buffer_append(&out->data, text.data, found - text.data);
        buffer_append(&out->data, replacement.data, replacement.size);
        text = after(text, found + needle.size);
        if (in->variant) break;
    }
    column_push_string(out, text);
    return 0;
}

SEARCH(replaceAll, "replace", "sss", "String", false, replace_row);
SEARCH(replaceOne, NULL, "sss", "String", true, replace_row);

// An empty separator splits into bytes. Parts beyond the limit are dropped.
static int split_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice separator = arg_string(in, 0, row), text = arg_string(in, 1, row);
    if (in->variant && separator.size != 1)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Use splitByString.",
                         "The separator of splitByChar must be one byte, not %s",
                         excerpt_of(separator).text);
    int64_t limit = arg_int(in, 2, row, 0);
    for (int64_t count = 0; (limit <= 0 || count < limit) && (separator.size || text.size);
         count++) {
        const char *found = separator.size ? find_text(text, separator) : text.data + 1;
        column_push_string(out->children[0], found ? SLICE(text.data, found - text.data) : text);
        if (!found) break;
        text = after(text, found + separator.size);
    }
    column_push_nested(out);
    return 0;
}

SEARCH(splitByChar, NULL, "ss|i", "Array(String)", true, split_row);
SEARCH(splitByString, NULL, "ss|i", "Array(String)", false, split_row);

static int words_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct cursor text = cursor_of(arg_string(in, 0, row));
    for (scan_spaces(&text); cursor_left(&text); scan_spaces(&text)) {
        const char *start = text.at;
        while (cursor_left(&text) && !is_space(*text.at)) text.at++;
        column_push_string(out->children[0], SLICE(start, text.at - start));
    }
    column_push_nested(out);
    return 0;
}

SEARCH(splitByWhitespace, NULL, "s", "Array(String)", 0, words_row);

static int join_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    struct slice separator = in->count > 1 ? arg_string(in, 1, row) : SLICE("", 0);
    for (size_t i = array.first, joined = 0; i < array.first + array.count; i++) {
        if (column_is_null(array.column, i)) continue;
        TRY(buffer_reserve(&out->data, separator.size, err));
        if (joined++) buffer_append(&out->data, separator.data, separator.size);
        value_print_text(array.column, i, &out->data);
    }
    column_end_row(out);
    return 0;
}

SEARCH(arrayStringConcat, "array_to_string", "a|s", "String", 0, join_row);
