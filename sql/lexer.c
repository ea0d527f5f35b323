#include "sql/lexer.h"

#include <ctype.h>

bool is_word_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || character == '$';
}

bool is_reserved_word(struct slice word) {
    static const char *const reserved[] = {
        "ALL",         "AND",    "ANTI",      "ANY",     "ARRAY",  "AS",     "ASC",
        "ASCENDING",   "ASOF",   "BETWEEN",   "COLLATE", "CROSS",  "DESC",   "DESCENDING",
        "DIV",         "ELSE",   "END",       "EXCEPT",  "FETCH",  "FINAL",  "FORMAT",
        "FROM",        "FULL",   "GLOBAL",    "GROUP",   "HAVING", "ILIKE",  "IN",
        "INTERPOLATE", "INNER",  "INTERSECT", "INTO",    "IS",     "JOIN",   "LEFT",
        "LIKE",        "LIMIT",  "MOD",       "NATURAL", "NOT",    "NULLS",  "OFFSET",
        "ON",          "OR",     "ORDER",     "OUTER",   "OVER",   "PASTE",  "PREWHERE",
        "QUALIFY",     "REGEXP", "RIGHT",     "SAMPLE",  "SELECT", "SEMI",   "SETTINGS",
        "THEN",        "UNION",  "USING",     "WHEN",    "WHERE",  "WINDOW", "WITH",
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (slice_is_nocase(word, reserved[i])) return true;
    return false;
}

static bool starts(const char *at, const char *end, const char *prefix) {
    size_t size = strlen(prefix);
    return (size_t)(end - at) >= size && memcmp(at, prefix, size) == 0;
}

// The scanners below return the end of what they scan, or NULL if it is not closed.

static const char *scan_block_comment(const char *at, const char *end) {
    for (size_t depth = 0; at < end;) {
        bool opens = starts(at, end, "/*"), closes = starts(at, end, "*/");
        at += opens || closes ? 2 : 1;
        depth += opens - closes;
        if (depth == 0) return at;
    }
    return NULL;
}

static const char *scan_quoted(const char *at, const char *end) {
    char quote = *at++;
    for (; at < end; at++) {
        if (*at == quote && (at + 1 == end || at[1] != quote)) return at + 1;
        if ((*at == quote || *at == '\\') && at + 1 < end) at++;
    }
    return NULL;
}

static const char *scan_word(const char *at, const char *end) {
    while (at < end && is_word_character(*at)) at++;
    return at;
}

static const char *scan_number(const char *at, const char *end) {
    bool hexadecimal = starts(at, end, "0x") || starts(at, end, "0X"), has_point = false;
    for (; at < end; at++) {
        if (*at == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!is_word_character(*at)) break;
        bool exponent = (*at | 0x20) == (hexadecimal ? 'p' : 'e');
        if (exponent && at + 1 < end && (at[1] == '+' || at[1] == '-')) at++;
    }
    return at;
}

// The size of the `$tag$` at `at`, or 0.
static size_t heredoc_tag_size(const char *at, const char *end) {
    const char *next = at + 1;
    while (next < end && *next != '$' && is_word_character(*next)) next++;
    return next < end && *next == '$' ? (size_t)(next + 1 - at) : 0;
}

static const char *scan_symbol(const char *at, const char *end) {
    static const char *const long_symbols[] = {
        "<=>", "<=", ">=", "<>", "!=", "==", "||", "::", "->"};
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++)
        if (starts(at, end, long_symbols[i])) return at + strlen(long_symbols[i]);
    at++;
    while (at < end && (*at & 0xc0) == 0x80) at++; // a whole character, for the message
    return at;
}

static struct token token_of(enum token_kind kind, const char *at, const char *stop,
                             const char *end) {
    return (struct token){stop ? kind : TOKEN_UNCLOSED, SLICE(at, (stop ? stop : end) - at)};
}

struct token token_next(const char *at, const char *end) {
    while (at < end) {
        const char *next = at + 1;
        if (starts(at, end, "--") || starts(at, end, "# ") || starts(at, end, "#!") ||
            starts(at, end, "//")) {
            next = memchr(at, '\n', end - at);
            if (!next) next = end;
        } else if (starts(at, end, "/*")) {
            if (!(next = scan_block_comment(at, end))) return token_of(TOKEN_END, at, NULL, end);
        } else if (starts(at, end, "\xef\xbb\xbf")) { // a byte order mark
            next = at + 3;
        } else if (starts(at, end, "\xc2\xa0")) { // a no-break space, as pasted from a page
            next = at + 2;
        } else if (!isspace((unsigned char)*at)) {
            break;
        }
        at = next;
    }
    if (at == end) return token_of(TOKEN_END, at, at, end);
    if (*at == '\'') return token_of(TOKEN_STRING, at, scan_quoted(at, end), end);
    if (*at == '"' || *at == '`') return token_of(TOKEN_QUOTED_NAME, at, scan_quoted(at, end), end);
    size_t tag_size = *at == '$' ? heredoc_tag_size(at, end) : 0;
    if (tag_size) {
        const char *closing = memmem(at + tag_size, end - at - tag_size, at, tag_size);
        return token_of(TOKEN_STRING, at, closing ? closing + tag_size : NULL, end);
    }
    if (isdigit((unsigned char)*at) ||
        (*at == '.' && at + 1 < end && isdigit((unsigned char)at[1])))
        return token_of(TOKEN_NUMBER, at, scan_number(at, end), end);
    if (is_word_character(*at)) return token_of(TOKEN_WORD, at, scan_word(at, end), end);
    return token_of(TOKEN_SYMBOL, at, scan_symbol(at, end), end);
}

// Decodes the escape whose backslash is at `*at`, and leaves `*at` on its last character.
static char *unescape(const char **at, const char *end, char *out) {
    static const char letters[] = "abefnrtv0", values[] = "\a\b\033\f\n\r\t\v\0";
    char next = *++*at;
    const char *letter = memchr(letters, next, sizeof letters - 1);
    if (letter) {
        *out++ = values[letter - letters];
    } else if (next == 'x' && end - *at > 2 && hex_digit_value((*at)[1]) >= 0 &&
               hex_digit_value((*at)[2]) >= 0) {
        *out++ = (char)(hex_digit_value((*at)[1]) * 16 + hex_digit_value((*at)[2]));
        *at += 2;
    } else if (next != 'N') {
        // Other escapes keep their backslash, so that '\d' and '\%' reach a pattern unharmed.
        if (!strchr("\\'\"`/=", next) && !iscntrl((unsigned char)next)) *out++ = '\\';
        *out++ = next;
    }
    return out;
}

struct slice token_value(struct token token, struct arena *arena) {
    const char *at = token.text.data, *end = at + token.text.size;
    if (token.kind == TOKEN_WORD || *at == '$') {
        size_t tag_size = token.kind == TOKEN_WORD ? 0 : heredoc_tag_size(at, end);
        struct slice value = SLICE(at + tag_size, token.text.size - 2 * tag_size);
        return SLICE(arena_text(arena, value), value.size);
    }
    char quote = *at++, *value = arena_bytes(arena, token.text.size), *out = value;
    for (end--; at < end; at++) {
        if (*at == '\\') {
            out = unescape(&at, end, out);
        } else {
            *out++ = *at;
            at += *at == quote;
        }
    }
    *out = '\0';
    return SLICE(value, out - value);
}
