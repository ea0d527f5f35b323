#include "sql/secrets.h"

#include <stdio.h>

#include "sql/lexer.h"

static const char HIDDEN[] = "'[HIDDEN]'";

// Which arguments of a call may hold a password.
enum secrecy {
    SECRET_NONE,
    SECRET_ALL,
    SECRET_FROM_FOURTH, // remote('host', db.table, 'user', 'password')
    SECRET_FIFTH,       // postgresql('host', 'db', 'table', 'user', 'password', 'schema')
};

struct open_call {
    size_t depth, argument;
    enum secrecy secrecy;
};

struct finder {
    const char *at, *end;
    struct token previous, before_previous;
    bool about_user, about_database, identified;
    size_t depth; // of parentheses
    VECTOR(struct open_call) calls;
};

static void finder_cleanup(struct finder *finder) { VECTOR_FREE(&finder->calls); }

static bool is_among(struct token token, const char *words) {
    for (struct slice rest = slice_of(words); rest.size && token.text.data;) {
        struct slice word = slice_split(&rest, '|');
        if (word.size == token.text.size && !strncasecmp(word.data, token.text.data, word.size))
            return true;
    }
    return false;
}

static bool contains(struct token token, const char *word) {
    for (size_t at = 0, size = strlen(word); at + size <= token.text.size; at++)
        if (!strncasecmp(token.text.data + at, word, size)) return true;
    return false;
}

// Most of these are not implemented, but a refused statement is logged too.
static enum secrecy secrecy_of(const struct finder *self, struct token name) {
    if (name.kind == TOKEN_QUOTED_NAME) name.text = SLICE(name.text.data + 1, name.text.size - 2);
    if (is_among(name, "remote|remoteSecure")) return SECRET_FROM_FOURTH;
    if (is_among(name, "postgresql|MaterializedPostgreSQL"))
        return self->about_database ? SECRET_FROM_FOURTH : SECRET_FIFTH;
    bool is_foreign =
        is_among(name, "mysql|mongodb|redis|s3|s3Cluster|S3Queue|gcs|azureBlobStorage|"
                       "url|odbc|jdbc|iceberg|deltaLake");
    return is_foreign ? SECRET_ALL : SECRET_NONE;
}

// A call that lacks an argument ends with its password too soon, and an address may hold one.
static bool is_in_secret(const struct finder *self, const struct open_call *call,
                         struct token token) {
    if (call->secrecy == SECRET_ALL || contains(token, "://") || contains(token, "password="))
        return true;
    if (call->secrecy == SECRET_FROM_FOURTH) return call->argument >= 3;
    if (call->argument >= 4) return call->argument != 5;
    return call->argument == 3 && !slice_is(token_next(self->at, self->end).text, ",");
}

static void note_symbol(struct finder *self, struct token token) {
    struct open_call *call = self->calls.count ? &self->calls.items[self->calls.count - 1] : NULL;
    bool is_own = call && call->depth == self->depth;
    if (slice_is(token.text, ",") && is_own) call->argument++;
    if (slice_is(token.text, ")")) {
        self->calls.count -= is_own;
        self->depth -= self->depth > 0;
    }
    if (!slice_is(token.text, "(")) return;
    struct open_call opened = {++self->depth, 0, secrecy_of(self, self->previous)};
    if (call && is_in_secret(self, call, token)) opened.secrecy = SECRET_ALL;
    if (opened.secrecy != SECRET_NONE) VECTOR_PUSH(&self->calls, opened);
}

static bool is_secret(const struct finder *self, struct token token) {
    bool is_quoted = token.kind != TOKEN_WORD && token.kind != TOKEN_NUMBER;
    if (self->about_user && is_among(self->previous, "BY|SALT|PASSWORD") &&
        !is_among(self->before_previous, "ORDER|GROUP|PARTITION"))
        return true;
    if (!is_quoted) return false;
    if (self->depth && token.kind != TOKEN_QUOTED_NAME && token.text.size > 2 &&
        is_among(self->previous, "PASSWORD"))
        return true; // of a dictionary's source
    if (self->identified)
        return !is_among(self->previous, "IP|NAME|REGEXP|LIKE|UNTIL|PROFILE|ROLE|CLUSTER|=");
    if (slice_is(self->previous.text, "=") &&
        (contains(self->before_previous, "password") || contains(self->before_previous, "secret_")))
        return true;
    const struct open_call *call =
        self->calls.count ? &self->calls.items[self->calls.count - 1] : NULL;
    return call && is_in_secret(self, call, token);
}

// The next token that may be a password; TOKEN_END after the last.
static struct token next_secret(struct finder *self) {
    for (struct token token; (token = token_next(self->at, self->end)).kind != TOKEN_END;) {
        self->at = token.text.data + token.text.size;
        bool found = token.kind != TOKEN_SYMBOL && is_secret(self, token);
        if (token.kind == TOKEN_SYMBOL) note_symbol(self, token);
        if (slice_is(token.text, ";"))
            self->identified = self->about_user = self->about_database = false;
        if (token.kind == TOKEN_WORD) {
            self->about_database |=
                is_among(token, "DATABASE") && is_among(self->previous, "CREATE|ATTACH");
            self->identified |= is_among(token, "IDENTIFIED");
            self->about_user |=
                self->identified ||
                (is_among(token, "USER") && is_among(self->previous, "CREATE|REPLACE|ALTER"));
        }
        self->before_previous = self->previous;
        self->previous = token;
        if (found) return token;
    }
    return (struct token){TOKEN_END};
}

bool hide_secrets(struct slice text, struct buffer *out) {
    AUTO(finder) finder = {text.data, text.data + text.size};
    const char *copied = text.data;
    for (struct token token; (token = next_secret(&finder)).kind != TOKEN_END; copied = finder.at) {
        buffer_append(out, copied, token.text.data - copied);
        buffer_puts(out, HIDDEN);
    }
    buffer_append(out, copied, finder.end - copied);
    return copied != text.data;
}

void hide_secrets_in_error(struct slice text, struct error *err) {
    AUTO(finder) finder = {text.data, text.data + text.size};
    for (struct token token; (token = next_secret(&finder)).kind != TOKEN_END;) {
        const char *quote = token.kind == TOKEN_STRING ? "" : "'", *at = err->message;
        AUTO_FREE char *quoted = mem_printf("%s%.*s%s", quote, SLICE_ARGS(token.text), quote);
        AUTO(buffer) message = {0};
        for (const char *found; (found = strstr(at, quoted)); at = found + strlen(quoted))
            buffer_printf(&message, "%.*s%s", (int)(found - at), at, HIDDEN);
        buffer_puts(&message, at);
        snprintf(err->message, sizeof err->message, "%s", buffer_text(&message));
    }
}
