#include "sql/normalize.h"

#include <ctype.h>

#include "base/hash.h"
#include "sql/lexer.h"

static const char *end_of(struct slice text) { return text.data + text.size; }

static bool is_literal(struct token token) {
    return token.kind == TOKEN_NUMBER || token.kind == TOKEN_STRING;
}

// Such names are usually made by a program, anew for each query.
static bool is_generated_name(struct token token) {
    size_t digits = 0;
    for (size_t i = 0; i < token.text.size; i++)
        digits += isdigit((unsigned char)token.text.data[i]) != 0;
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME) && digits > 2;
}

// What stands for `token`, which lies before `*at`. Moves `*at` to the end of a list of literals.
static struct slice normal_form(struct token token, const char **at, const char *end) {
    if (is_generated_name(token)) return slice_of("`?`");
    if (!is_literal(token)) return token.text;
    for (const char *form = "?";; form = "?..") {
        struct token comma = token_next(*at, end);
        if (!slice_is(comma.text, ",")) return slice_of(form);
        struct token next = token_next(end_of(comma.text), end);
        if (!is_literal(next)) return slice_of(form);
        *at = end_of(next.text);
    }
}

void normalize_query(struct slice text, struct buffer *out) {
    const char *at = text.data;
    for (struct token token; (token = token_next(at, end_of(text))).kind != TOKEN_END;) {
        if (token.text.data > at) buffer_put(out, ' ');
        at = end_of(token.text);
        struct slice form = normal_form(token, &at, end_of(text));
        buffer_append(out, form.data, form.size);
    }
    if (at < end_of(text)) buffer_put(out, ' ');
}

uint64_t normalized_query_hash(struct slice text) {
    const char *at = text.data;
    uint64_t hash = 0;
    for (struct token token; (token = token_next(at, end_of(text))).kind != TOKEN_END;) {
        at = end_of(token.text);
        struct slice form = normal_form(token, &at, end_of(text));
        hash = hash_mix(hash ^ hash_bytes(form.data, is_literal(token) ? 1 : form.size));
    }
    return hash;
}
