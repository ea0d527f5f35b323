#include "sql/secrets.h"

#include "sql/lexer.h"

enum { FIRST_SECRET_ARGUMENT = 3 }; // remote('host', db.table, 'user', 'password')

bool hide_secrets(struct slice text, struct buffer *out) {
    const char *at = text.data, *end = at + text.size, *copied = at;
    bool identified = false, in_remote = false;
    size_t depth = 0, argument = 0; // within remote(...)
    for (struct token token; (token = token_next(at, end)).kind != TOKEN_END;) {
        at = token.text.data + token.text.size;
        if (token.kind == TOKEN_WORD) {
            identified |= slice_is_nocase(token.text, "IDENTIFIED");
            if (!depth)
                in_remote = slice_is(token.text, "remote") || slice_is(token.text, "remoteSecure");
        } else if (token.kind == TOKEN_SYMBOL) {
            if (in_remote)
                depth += slice_is(token.text, "(") - (depth && slice_is(token.text, ")"));
            argument = depth ? argument + (depth == 1 && slice_is(token.text, ",")) : 0;
            in_remote = depth > 0;
        } else if (identified ||
                   (argument >= FIRST_SECRET_ARGUMENT && token.kind != TOKEN_NUMBER)) {
            buffer_append(out, copied, token.text.data - copied);
            buffer_puts(out, "'[HIDDEN]'");
            copied = at;
        }
    }
    buffer_append(out, copied, end - copied);
    return copied != text.data;
}
