// Finding plain strings in text.
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"
#include "compute/functions/text/utf8.h"

// The text from the start position on, which counts from 1. False if that lies beyond its end.
static bool skip_to(int variant, int64_t start, struct slice *text) {
    size_t skipped = MAX(start, 1) - 1;
    if (skipped && skipped > (variant & CHARACTERS ? utf8_length(*text) : text->size)) return false;
    *text = text_from(*text,
                      text->data + (variant & CHARACTERS ? utf8_offset(*text, skipped) : skipped));
    return true;
}

// From 1, or 0.
static size_t position_of(struct invocation *in, struct slice text, struct slice needle,
                          int64_t start) {
    fold_both(in->variant, &text, &needle, &in->scratch);
    struct slice rest = text;
    const char *found = skip_to(in->variant, start, &rest) ? find_text(rest, needle) : NULL;
    if (!found) return 0;
    text.size = found - text.data;
    return 1 + (in->variant & CHARACTERS ? utf8_length(text) : text.size);
}

static int position_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    column_push_uint(out, position_of(in, arg_string(in, 0, row), arg_string(in, 1, row),
                                      arg_int(in, 2, row, 1)));
    return 0;
}

static int count_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), needle = arg_string(in, 1, row);
    fold_both(in->variant, &text, &needle, &in->scratch);
    size_t count = 0;
    if (needle.size && skip_to(in->variant, arg_int(in, 2, row, 1), &text))
        for (const char *found; (found = find_text(text, needle)); count++)
            text = text_from(text, found + needle.size);
    column_push_uint(out, count);
    return 0;
}

#define SEARCH(id, variant_, each_row_, ...)                                                       \
    FUNCTION(id, "ss|i", .returns = "UInt64", .flags = FUNCTION_COSTLY, .traits = TRAIT_ANY_CASE,  \
             .variant = variant_, .each_row = each_row_, __VA_ARGS__)
SEARCH(position, 0, position_row);
SEARCH(positionUTF8, CHARACTERS, position_row);
SEARCH(positionCaseInsensitive, ANY_CASE, position_row, .aliases = "instr");
SEARCH(positionCaseInsensitiveUTF8, ANY_CASE | CHARACTERS, position_row);
SEARCH(countSubstrings, 0, count_row);
SEARCH(countSubstringsCaseInsensitive, ANY_CASE, count_row);
SEARCH(countSubstringsCaseInsensitiveUTF8, ANY_CASE | CHARACTERS, count_row);
FORMULA(locate, "ss|i", "position(b, a); position(b, a, c)", .traits = TRAIT_ANY_CASE);

static int subsequence_row(struct invocation *in, size_t row, struct column *out,
                           UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), needle = arg_string(in, 1, row);
    fold_both(in->variant, &text, &needle, &in->scratch);
    while (needle.size) {
        size_t size = in->variant & CHARACTERS ? utf8_offset(needle, 1) : 1;
        const char *found = find_text(text, SLICE(needle.data, size));
        if (!found) break;
        text = text_from(text, found + size);
        needle = text_from(needle, needle.data + size);
    }
    column_push_uint(out, !needle.size);
    return 0;
}

IN_FOUR_WAYS(hasSubsequence, "ss", 0, .returns = "UInt8", .flags = FUNCTION_COSTLY,
             .traits = TRAIT_ANY_CASE, .each_row = subsequence_row);

enum { AT_END = FIRST_OWN_BIT };

static int affix_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), affix = arg_string(in, 1, row);
    fold_both(in->variant, &text, &affix, &in->scratch);
    size_t start = in->variant & AT_END ? text.size - affix.size : 0;
    column_push_uint(out,
                     affix.size <= text.size && !memcmp(text.data + start, affix.data, affix.size));
    return 0;
}

static int bind_affix(struct binding *binding, struct error *err) {
    if (binding->types[0]->kind == TYPE_ARRAY)
        return bind_to_formula(binding,
                               binding->variant & AT_END
                                   ? "startsWith(arrayReverse(a), arrayReverse(b))"
                                   : "hasSubstr(arraySlice(a, 1, length(b)), b)",
                               err);
    for (size_t i = 0; i < 2; i++) {
        if (type_is_enum(binding->types[i])) TRY(bind_as(binding, i, type_of(TYPE_STRING), err));
        if (!type_is_string(binding->types[i])) return bind_refuse(binding, i, "a string", err);
    }
    return 0;
}

IN_FOUR_WAYS(startsWith, "xx", 0, .returns = "UInt8", .traits = TRAIT_ANY_CASE, .bind = bind_affix,
             .each_row = affix_row);
IN_FOUR_WAYS(endsWith, "xx", AT_END, .returns = "UInt8", .traits = TRAIT_ANY_CASE,
             .bind = bind_affix, .each_row = affix_row);

enum {
    ANY = FIRST_OWN_BIT,
    FIRST_INDEX = 2 * ANY,
    FIRST_POSITION = 4 * ANY,
    ALL_POSITIONS = 8 * ANY
};

static int multi_search_row(struct invocation *in, size_t row, struct column *out,
                            UNUSED struct error *err) {
    struct elements needles = arg_array(in, 1, row);
    size_t best = 0;
    for (size_t i = 0; i < needles.count && (!best || in->variant >= FIRST_POSITION); i++) {
        size_t position = position_of(in, arg_string(in, 0, row),
                                      column_string(needles.column, needles.first + i), 1);
        if (!arg_string(in, 0, row).size) position = 0; // even for an empty needle
        if (in->variant & ALL_POSITIONS)
            column_push_uint(out->children[0], position);
        else if (position && (!best || position < best))
            best = in->variant & ANY ? 1 : in->variant & FIRST_INDEX ? i + 1 : position;
    }
    if (in->variant & ALL_POSITIONS)
        column_push_nested(out);
    else
        column_push_uint(out, best);
    return 0;
}

static int bind_multi_search(struct binding *binding, struct error *err) {
    return bind_as(binding, 1, type_array(type_of(TYPE_STRING)), err);
}

#define MULTI_SEARCH(id, type, variant)                                                            \
    IN_FOUR_WAYS(id, "sa", variant, .returns = type, .flags = FUNCTION_COSTLY,                     \
                 .bind = bind_multi_search, .each_row = multi_search_row)
MULTI_SEARCH(multiSearchAny, "UInt8", ANY);
MULTI_SEARCH(multiSearchFirstIndex, "UInt64", FIRST_INDEX);
MULTI_SEARCH(multiSearchFirstPosition, "UInt64", FIRST_POSITION);
MULTI_SEARCH(multiSearchAllPositions, "Array(UInt64)", ALL_POSITIONS);
