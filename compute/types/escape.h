// Backslash escapes, as SQL literals and TabSeparated share them, and a scanner over such text.
#pragma once
#include "base/buffer.h"

// Escapes control characters, backslashes and `quote`.
void escape_text(struct slice text, char quote, struct buffer *out);
// The same, between two `quote`s.
void escape_quoted(struct slice text, char quote, struct buffer *out);
// In backticks unless it is a plain word.
void escape_identifier(struct slice name, struct buffer *out);
// Appends `text` with its escapes resolved. False for a bad \x or a final backslash.
bool unescape_text(struct slice text, struct buffer *out);

static inline bool is_digit(char c) { return (unsigned)(c - '0') < 10; }
static inline bool is_letter(char c) { return (unsigned)((c | 0x20) - 'a') < 26; }
static inline bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
static inline bool is_space(char c) { return c == ' ' || (unsigned)(c - '\t') < 5; }

static inline bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

static inline void scan_spaces(struct cursor *in) {
    while (in->at < in->end && is_space(*in->at)) in->at++;
}
// Takes `c` if it comes next.
static inline bool scan_char(struct cursor *in, char c) {
    if (in->at == in->end || *in->at != c) return false;
    in->at++;
    return true;
}
// As `scan_char`, after any white space.
static inline bool scan_symbol(struct cursor *in, char c) {
    scan_spaces(in);
    return scan_char(in, c);
}
// Letters, digits and underscores; may be empty.
struct slice scan_word(struct cursor *in);
// Reads the string whose opening quote comes next. `*out` points into the input, or, if there was
// anything to resolve, into `scratch`, which is overwritten. False if it is unclosed or malformed.
bool scan_quoted(struct cursor *in, struct buffer *scratch, struct slice *out);
