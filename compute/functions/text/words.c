// Cutting text into pieces and words, finding words, and joining pieces.
#include "compute/column/text.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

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
        text = text_from(text, found + separator.size);
    }
    column_push_nested(out);
    return 0;
}

#define SPLIT(id, signature, variant_, each_row_, ...)                                             \
    FUNCTION(id, signature, .returns = "Array(String)",                                            \
             .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .variant = variant_,                    \
             .each_row = each_row_, __VA_ARGS__)
SPLIT(splitByChar, "ss|i", true, split_row);
SPLIT(splitByString, "ss|i", false, split_row);
FORMULA(reverseBySeparator, "s|s",
        "reverseBySeparator(a, '.'); arrayStringConcat(arrayReverse(splitByString(b, a)), b)");

// What words are made of.
enum word { TOKEN, LETTERS, NOT_SPACE, NOT_PUNCTUATION };

static bool belongs(enum word word, char c) {
    switch (word) {
    case TOKEN: return is_letter(c) || is_digit(c) || c & 0x80;
    case LETTERS: return is_letter(c);
    case NOT_SPACE: return !is_space(c);
    case NOT_PUNCTUATION: return belongs(TOKEN, c) || c == 0x7f || (c < ' ' && !is_space(c));
    }
    UNREACHABLE();
}

// Empty at the end.
static struct slice next_word(struct cursor *in, enum word word) {
    while (cursor_left(in) && !belongs(word, *in->at)) in->at++;
    const char *start = in->at;
    while (cursor_left(in) && belongs(word, *in->at)) in->at++;
    return SLICE(start, in->at - start);
}

static int words_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct cursor text = cursor_of(arg_string(in, 0, row));
    int64_t limit = arg_int(in, 1, row, 0), count = 0;
    for (struct slice word;
         (limit <= 0 || count++ < limit) && (word = next_word(&text, in->variant)).size;)
        column_push_string(out->children[0], word);
    column_push_nested(out);
    return 0;
}

SPLIT(alphaTokens, "s|i", LETTERS, words_row, .aliases = "splitByAlpha");
SPLIT(splitByWhitespace, "s|i", NOT_SPACE, words_row);
SPLIT(splitByNonAlpha, "s|i", NOT_PUNCTUATION, words_row);

static int bind_tokens(struct binding *binding, struct error *err) {
    if (binding->count == 1) return 0;
    struct slice name = column_get_string(binding->constants[1], 0);
    if (slice_is(name, "ngrams"))
        return bind_to_formula(binding, binding->count > 2 ? "ngrams(a, c)" : "ngrams(a, 3)", err);
    if (slice_is(name, "array"))
        return bind_to_formula(binding, "arraySlice([a], 1, notEmpty(a))", err);
    if (slice_is(name, "splitByNonAlpha")) return bind_to_formula(binding, "tokens(a)", err);
    return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Use 'splitByNonAlpha', 'ngrams' or 'array'.",
                     "The tokenizer %s is not implemented", excerpt_of(name).text);
}

SPLIT(tokens, "s|SI", TOKEN, words_row, .bind = bind_tokens);

static int ngrams_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row);
    int64_t size = arg_int(in, 1, row, 0);
    if (size < 1) return FAIL(err, ERR_BAD_ARGUMENTS, "The size of an n-gram must be positive");
    for (int64_t left = (int64_t)utf8_length(text); left >= size; left--) {
        size_t bytes = utf8_offset(text, size), step = utf8_offset(text, 1);
        TRY(buffer_reserve(&out->children[0]->data, bytes, err));
        column_push_string(out->children[0], SLICE(text.data, bytes));
        text = SLICE(text.data + step, text.size - step);
    }
    column_push_nested(out);
    return 0;
}

SPLIT(ngrams, "si", 0, ngrams_row);

static int has_token_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice wanted = arg_string(in, 1, row), token;
    struct cursor text = cursor_of(wanted);
    if (next_word(&text, TOKEN).size != wanted.size) {
        if (out->type->nullable) return column_push_default(out), 0;
        return FAIL(err, ERR_BAD_ARGUMENTS, "A token has only letters and digits");
    }
    text = cursor_of(arg_string(in, 0, row));
    while ((token = next_word(&text, TOKEN)).size)
        if (token.size == wanted.size &&
            (in->variant ? strncasecmp : strncmp)(token.data, wanted.data, token.size) == 0)
            break;
    column_push_uint(out, token.size > 0);
    return 0;
}

#define HAS_TOKEN(id, type, variant_)                                                              \
    FUNCTION(id, "ss", .returns = type, .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL,              \
             .variant = variant_, .each_row = has_token_row)
HAS_TOKEN(hasToken, "UInt8", 0);
HAS_TOKEN(hasTokenOrNull, "Nullable(UInt8)", 0);
HAS_TOKEN(hasTokenCaseInsensitive, "UInt8", ANY_CASE);
HAS_TOKEN(hasTokenCaseInsensitiveOrNull, "Nullable(UInt8)", ANY_CASE);

// The tokens come as an array, or as text. The data is the function of arrays that looks for them.
static int bind_has_tokens(struct binding *binding, struct error *err) {
    const char *wanted = binding->types[1]->kind == TYPE_ARRAY ? "b" : "tokens(b)";
    return bind_to_formula(binding,
                           arena_printf(binding->arena, "%s(tokens(a), %s) AND notEmpty(%s)",
                                        (const char *)binding->call.function->data, wanted, wanted),
                           err);
}

FUNCTION(hasAnyTokens, "sx", .aliases = "hasAnyToken", .data = "hasAny", .bind = bind_has_tokens);
FUNCTION(hasAllTokens, "sx", .aliases = "hasAllToken", .data = "hasAll", .bind = bind_has_tokens);
FUNCTION(hasPhrase, "ss", .aliases = "matchPhrase", .data = "hasSubstr", .bind = bind_has_tokens);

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

FUNCTION(arrayStringConcat, "a|s", .aliases = "array_to_string", .returns = "String",
         .flags = FUNCTION_COSTLY, .each_row = join_row);
