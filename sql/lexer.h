// Splits SQL into tokens, one at a time, so that the data behind an INSERT is never scanned.
#pragma once
#include "base/arena.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,        // a keyword or a bare name
    TOKEN_QUOTED_NAME, // `name` or "name"
    TOKEN_NUMBER,
    TOKEN_STRING, // 'text' or $tag$text$tag$
    TOKEN_SYMBOL,
    TOKEN_UNCLOSED, // a quote or comment that runs to the end of the text
};

struct token {
    enum token_kind kind;
    struct slice text; // as written
};

// The first token in [at, end), after any blanks and comments.
struct token token_next(const char *at, const char *end);
// What a string, quoted name or word stands for, with a NUL behind it.
struct slice token_value(struct token token, struct arena *arena);

bool is_word_character(char character);
// Whether the word ends an expression or a table, and so cannot be an alias without AS.
bool is_reserved_word(struct slice word);
