// Functions that find words and pieces in text, or rewrite it a character at a time.
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

#define TEXT_FUNCTION(id, aliases_, signature_, type, variant_, each_row_)                         \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = type,                                 \
             .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .variant = variant_,                    \
             .each_row = each_row_)

static bool is_token_byte(char c) { return is_letter(c) || is_digit(c) || c & 0x80; }

// Empty at the end.
static struct slice next_token(struct cursor *in, bool (*belongs)(char)) {
    while (cursor_left(in) && !belongs(*in->at)) in->at++;
    const char *start = in->at;
    while (cursor_left(in) && belongs(*in->at)) in->at++;
    return SLICE(start, in->at - start);
}

static int tokens_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct cursor text = cursor_of(arg_string(in, 0, row));
    for (struct slice token;
         (token = next_token(&text, in->variant ? is_letter : is_token_byte)).size;)
        column_push_string(out->children[0], token);
    column_push_nested(out);
    return 0;
}

TEXT_FUNCTION(tokens, NULL, "s", "Array(String)", false, tokens_row);
TEXT_FUNCTION(alphaTokens, "splitByAlpha", "s", "Array(String)", true, tokens_row);

static int has_token_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice wanted = arg_string(in, 1, row), token;
    struct cursor text = cursor_of(wanted);
    if (next_token(&text, is_token_byte).size != wanted.size)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A token has only letters and digits");
    text = cursor_of(arg_string(in, 0, row));
    while ((token = next_token(&text, is_token_byte)).size)
        if (token.size == wanted.size &&
            (in->variant ? strncasecmp : strncmp)(token.data, wanted.data, token.size) == 0)
            break;
    column_push_uint(out, token.size > 0);
    return 0;
}

TEXT_FUNCTION(hasToken, NULL, "ss", "UInt8", false, has_token_row);
TEXT_FUNCTION(hasTokenCaseInsensitive, NULL, "ss", "UInt8", true, has_token_row);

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

TEXT_FUNCTION(ngrams, NULL, "si", "Array(String)", 0, ngrams_row);

// What lies before the nth delimiter, or after the nth from the end.
static int substring_index_row(struct invocation *in, size_t row, struct column *out,
                               struct error *err) {
    struct slice text = arg_string(in, 0, row), delimiter = arg_string(in, 1, row);
    if (delimiter.size != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The delimiter of substringIndex must be one byte");
    int64_t count = arg_int(in, 2, row, 0);
    size_t size = 0;
    for (uint64_t left = count < 0 ? -(uint64_t)count : (uint64_t)count;
         left && size<text.size; size += left> 0)
        left -= text.data[count < 0 ? text.size - 1 - size : size] == *delimiter.data;
    column_push_string(out, SLICE(count < 0 ? text.data + text.size - size : text.data, size));
    return 0;
}

TEXT_FUNCTION(substringIndex, "SUBSTRING_INDEX", "ssi", "String", 0, substring_index_row);

// From 1, or 0.
static size_t position_of(struct slice text, struct slice needle) {
    const char *found = needle.size ? find_text(text, needle) : text.data;
    return found ? found - text.data + 1 : 0;
}

static int locate_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct slice text = arg_string(in, 1, row);
    size_t skipped = MAX(arg_int(in, 2, row, 1), 1) - 1;
    size_t position =
        skipped > text.size
            ? 0
            : position_of(SLICE(text.data + skipped, text.size - skipped), arg_string(in, 0, row));
    column_push_uint(out, position ? position + skipped : 0);
    return 0;
}

FUNCTION(locate, "ss|i", .returns = "UInt64", .traits = TRAIT_ANY_CASE, .each_row = locate_row);

enum { ANY, FIRST_INDEX, FIRST_POSITION, ALL_POSITIONS };

static int multi_search_row(struct invocation *in, size_t row, struct column *out,
                            UNUSED struct error *err) {
    struct elements needles = arg_array(in, 1, row);
    size_t best = 0;
    for (size_t i = 0; i < needles.count && (!best || in->variant >= FIRST_POSITION); i++) {
        size_t position =
            position_of(arg_string(in, 0, row), column_string(needles.column, needles.first + i));
        if (in->variant == ALL_POSITIONS)
            column_push_uint(out->children[0], position);
        else if (position && (!best || position < best))
            best = in->variant == ANY ? 1 : in->variant == FIRST_INDEX ? i + 1 : position;
    }
    if (in->variant == ALL_POSITIONS)
        column_push_nested(out);
    else
        column_push_uint(out, best);
    return 0;
}

static int bind_multi_search(struct binding *binding, struct error *err) {
    return bind_as(binding, 1, type_array(type_of(TYPE_STRING)), err);
}

#define MULTI_SEARCH(id, type, variant_)                                                           \
    FUNCTION(id, "sa", .returns = type, .flags = FUNCTION_COSTLY, .variant = variant_,             \
             .bind = bind_multi_search, .each_row = multi_search_row)
MULTI_SEARCH(multiSearchAny, "UInt8", ANY);
MULTI_SEARCH(multiSearchFirstIndex, "UInt64", FIRST_INDEX);
MULTI_SEARCH(multiSearchFirstPosition, "UInt64", FIRST_POSITION);
MULTI_SEARCH(multiSearchAllPositions, "Array(UInt64)", ALL_POSITIONS);

static int initcap_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++)
        buffer_put(&out->data, ascii_case(text.data[i], !i || !(is_letter(text.data[i - 1]) ||
                                                                is_digit(text.data[i - 1]))));
    column_end_row(out);
    return 0;
}

TEXT_FUNCTION(initcap, "initCap", "s", "String", 0, initcap_row);

// A byte of `from` that `to` is too short for is dropped.
static int translate_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row), from = arg_string(in, 1, row),
                 to = arg_string(in, 2, row);
    if (to.size > from.size || utf8_length(from) != from.size || utf8_length(to) != to.size)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "translate maps ASCII characters to at most as many others");
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(from.data, text.data[i], from.size);
        if (!found || (size_t)(found - from.data) < to.size)
            buffer_put(&out->data, found ? to.data[found - from.data] : text.data[i]);
    }
    column_end_row(out);
    return 0;
}

TEXT_FUNCTION(translate, NULL, "sSS", "String", 0, translate_row);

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

TEXT_FUNCTION(regexpQuoteMeta, NULL, "s", "String", 0, quote_meta_row);

static int append_trailing_row(struct invocation *in, size_t row, struct column *out,
                               struct error *err) {
    struct slice text = arg_string(in, 0, row), last = arg_string(in, 1, row);
    if (last.size != 1)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Argument 2 of %s must be one byte", invoked_name(in));
    buffer_append(&out->data, text.data, text.size);
    column_push_string(out, SLICE(last.data, text.size && text.data[text.size - 1] != *last.data));
    return 0;
}

TEXT_FUNCTION(appendTrailingCharIfAbsent, NULL, "sS", "String", 0, append_trailing_row);

static int edit_distance_row(struct invocation *in, size_t row, struct column *out,
                             struct error *err) {
    struct slice a = arg_string(in, 0, row), b = arg_string(in, 1, row);
    if (MAX(a.size, b.size) > 1 << 16)
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "editDistance takes at most 65536 bytes");
    TRY(buffer_reserve(&in->scratch, (b.size + 1) * sizeof(uint32_t), err));
    uint32_t *distances = (uint32_t *)in->scratch.data;
    for (size_t j = 0; j <= b.size; j++) distances[j] = j;
    for (size_t i = 0; i < a.size; i++) {
        uint32_t diagonal = distances[0]++;
        for (size_t j = 1; j <= b.size; j++) {
            uint32_t replaced = diagonal + (a.data[i] != b.data[j - 1]);
            diagonal = distances[j];
            distances[j] = MIN(replaced, MIN(diagonal, distances[j - 1]) + 1);
        }
    }
    column_push_uint(out, distances[b.size]);
    return 0;
}

TEXT_FUNCTION(editDistance, "levenshteinDistance", "ss", "UInt64", 0, edit_distance_row);
