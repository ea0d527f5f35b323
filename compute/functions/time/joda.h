// The pieces of a pattern in Joda-Time's syntax, such as yyyy-MM-dd'T'HH.
#pragma once
#include "compute/types/escape.h"

struct joda_pattern {
    struct cursor in;
    bool is_quoted;
};

struct joda_piece {
    char letter;
    size_t count; // how often it is repeated; 0 if it stands for itself
};

// False at the end.
static inline bool joda_next(struct joda_pattern *pattern, struct joda_piece *out) {
    while (cursor_left(&pattern->in)) {
        *out = (struct joda_piece){*pattern->in.at++};
        if (out->letter == '\'' && !scan_char(&pattern->in, '\'')) {
            pattern->is_quoted ^= true;
            continue;
        }
        out->count = !pattern->is_quoted && is_letter(out->letter);
        while (out->count && scan_char(&pattern->in, out->letter)) out->count++;
        return true;
    }
    return false;
}
