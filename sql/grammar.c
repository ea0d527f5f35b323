#include "sql/grammar.h"

#include <stdarg.h>
#include <stdio.h>

static const char *text_end(const struct parser *p) { return p->text.data + p->text.size; }

static struct token token_after(const struct parser *p, struct token token) {
    return token_next(token.text.data + token.text.size, text_end(p));
}

struct parser parser_start(struct slice text, struct arena *arena, struct error *err) {
    struct parser p = {.text = text, .arena = arena, .err = err};
    parser_resume(&p, text.data);
    return p;
}

void parser_resume(struct parser *p, const char *at) {
    if (p->failed) return;
    p->consumed = at;
    p->token = token_next(at, text_end(p));
}

void parser_advance(struct parser *p) { parser_resume(p, p->token.text.data + p->token.text.size); }

// The end of the phrase if it comes next, or NULL.
static const char *match(const struct parser *p, struct slice phrase) {
    for (struct token token = p->token;; token = token_after(p, token)) {
        if (token.kind != TOKEN_WORD && token.kind != TOKEN_SYMBOL) return NULL;
        if ((*token.text.data | 0x20) != (*phrase.data | 0x20)) return NULL;
        struct slice word = slice_split(&phrase, ' ');
        if (word.size != token.text.size || strncasecmp(word.data, token.text.data, word.size) != 0)
            return NULL;
        if (!phrase.size) return token.text.data + token.text.size;
    }
}

bool parser_sees(const struct parser *p, const char *phrase) {
    return match(p, slice_of(phrase)) != NULL;
}

bool parser_take(struct parser *p, const char *phrase) {
    const char *end = match(p, slice_of(phrase));
    if (end) parser_resume(p, end);
    return end != NULL;
}

void parser_expect(struct parser *p, const char *phrase) {
    if (!parser_take(p, phrase)) parser_fail(p, phrase);
}

void parser_reject(struct parser *p, int code, const char *format, ...) {
    if (p->failed) return;
    char message[sizeof p->err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(p->err, code, "", "%s", message);
    p->failed = true;
    p->token = (struct token){TOKEN_END, SLICE(text_end(p), 0)};
}

void parser_fail(struct parser *p, const char *expected) {
    if (p->failed) return;
    size_t line = 1, column = 1, position = p->token.text.data - p->text.data;
    for (size_t i = 0; i < position; i++) {
        column = p->text.data[i] == '\n' ? 1 : column + ((p->text.data[i] & 0xc0) != 0x80);
        line += p->text.data[i] == '\n';
    }
    // A quoted text may be a password. Some clients take a bare word in parentheses for the
    // error's name.
    const char *shown =
        p->token.kind == TOKEN_END                                         ? "end of query"
        : p->token.kind == TOKEN_STRING || p->token.kind == TOKEN_UNCLOSED ? "quoted text"
        : p->token.text.size > 60                                          ? "a long word"
                                  : arena_printf(p->arena, "'%.*s'", SLICE_ARGS(p->token.text));
    if (p->token.kind == TOKEN_UNCLOSED) expected = "the end of this quote or comment";
    parser_reject(p, ERR_SYNTAX_ERROR,
                  "Syntax error: failed at position %zu (%s) (line %zu, col %zu). Expected %s",
                  position + 1, shown, line, column, expected);
}

void parser_refuse(struct parser *p, const char *context, const char *phrases) {
    for (struct slice rest = slice_of(phrases); rest.size;) {
        struct slice phrase = slice_split(&rest, '|');
        if (match(p, phrase))
            parser_reject(p, ERR_NOT_IMPLEMENTED, "%s%s%.*s is not implemented", context,
                          *context ? " " : "", SLICE_ARGS(phrase));
    }
}

struct parser *parser_descend(struct parser *p) {
    if (++p->depth > PARSER_MAX_DEPTH)
        parser_reject(p, ERR_TOO_DEEP_RECURSION, "The query nests deeper than %d levels",
                      PARSER_MAX_DEPTH);
    return p;
}

void parser_ascend(struct parser **p) { (*p)->depth--; }

struct ast *take_parameter(struct parser *p, const char **name, const char **type) {
    struct parser ahead = *p;
    if (!p->parameters || !parser_take(&ahead, "{") || ahead.token.kind != TOKEN_WORD) return NULL;
    *name = read_name(&ahead, "a parameter's name");
    if (!parser_take(&ahead, ":") || ahead.token.kind != TOKEN_WORD) return NULL;
    *type = read_type(&ahead);
    for (size_t i = p->parameters->count; i-- > 0;)
        if (text_equal(p->parameters->items[i].name, *name) && parser_take(&ahead, "}"))
            return *p = ahead,
                   arena_copy(p->arena, p->parameters->items[i].value, sizeof(struct ast));
    return NULL;
}

// The value of the parameter of this type that comes next, or NULL.
static const char *take_text_parameter(struct parser *p, const char *wanted_type) {
    struct parser ahead = *p;
    const char *name = NULL, *type = NULL;
    const struct ast *value = take_parameter(&ahead, &name, &type);
    if (!value || !text_equal(type, wanted_type)) return NULL;
    *p = ahead;
    struct slice text = value->literal.string;
    if (value->literal.kind == LITERAL_STRING && strlen(text.data) == text.size &&
        (text.size || text_equal(type, "String")))
        return text.data;
    parser_reject(p, ERR_BAD_QUERY_PARAMETER, "The query parameter `%s` is not a %s", name, type);
    return "";
}

static bool sees_identifier_parameter(const struct parser *p) {
    if (!parser_sees(p, "{")) return false;
    struct token colon = token_after(p, token_after(p, p->token));
    return slice_is(colon.text, ":") && slice_is(token_after(p, colon).text, "Identifier");
}

bool parser_sees_name(const struct parser *p) {
    return p->token.kind == TOKEN_WORD || p->token.kind == TOKEN_QUOTED_NAME ||
           sees_identifier_parameter(p);
}

static const char *take_text(struct parser *p, bool acceptable, const char *what) {
    struct slice value = acceptable ? token_value(p->token, p->arena) : slice_of("");
    if (!acceptable || strlen(value.data) != value.size) parser_fail(p, what);
    parser_advance(p);
    return value.data;
}

const char *read_name(struct parser *p, const char *what) {
    if (sees_identifier_parameter(p)) {
        const char *name = take_text_parameter(p, "Identifier");
        if (name) return name;
        parser_reject(p, ERR_UNKNOWN_QUERY_PARAMETER, "The query parameter `%.*s` is not set",
                      SLICE_ARGS(token_after(p, p->token).text));
    }
    bool is_empty = p->token.kind == TOKEN_QUOTED_NAME && p->token.text.size == 2;
    return take_text(p, parser_sees_name(p) && !is_empty, what);
}

const char *read_string(struct parser *p, const char *what) {
    const char *given = take_text_parameter(p, "String");
    return given ? given : take_text(p, p->token.kind == TOKEN_STRING, what);
}

const char *read_name_or_string(struct parser *p, const char *what) {
    return parser_sees_name(p) ? read_name(p, what) : read_string(p, what);
}

struct table_name read_table_name(struct parser *p) {
    const char *first = read_name(p, "a table's name");
    if (!parser_take(p, ".")) return (struct table_name){NULL, first};
    return (struct table_name){first, read_name(p, "a table's name")};
}

// Whether the token may come next in a type's text, which ends at a NUL and must hold no comment.
static bool fits_type(const struct parser *p, const struct buffer *text) {
    struct slice token = p->token.text;
    if (p->token.kind == TOKEN_END || p->token.kind == TOKEN_UNCLOSED ||
        memchr(token.data, 0, token.size))
        return false;
    if (p->token.kind != TOKEN_SYMBOL) return true;
    bool follows_minus = text->size && text->data[text->size - 1] == '-';
    return token.size == 1 && strchr("()[],=+-", *token.data) && !follows_minus;
}

// Copies a type's arguments, to the matching parenthesis, with uniform spacing.
static void read_type_arguments(struct parser *p, struct buffer *out) {
    size_t depth = 0;
    bool after_word = false;
    do {
        if (!fits_type(p, out)) return parser_fail(p, ")");
        bool is_word = p->token.kind != TOKEN_SYMBOL;
        depth += parser_sees(p, "(") - parser_sees(p, ")");
        if ((is_word && after_word) || parser_sees(p, "=")) buffer_put(out, ' ');
        buffer_append(out, p->token.text.data, p->token.text.size);
        if (parser_sees(p, ",") || parser_sees(p, "=")) buffer_put(out, ' ');
        after_word = is_word;
        parser_advance(p);
    } while (depth);
}

const char *read_type(struct parser *p) {
    static const char *const second_words[] = {"PRECISION", "UNSIGNED", "SIGNED", "VARYING"};
    AUTO(buffer) text = {0};
    parser_take(p, "NATIONAL");
    buffer_puts(&text, read_name(p, "a type"));
    if (parser_take(p, "LARGE OBJECT")) return "String";
    for (size_t i = 0; i < COUNT_OF(second_words); i++)
        if (parser_take(p, second_words[i])) buffer_printf(&text, " %s", second_words[i]);
    if (parser_sees(p, "(")) read_type_arguments(p, &text);
    return arena_text(p->arena, buffer_slice(&text));
}

const char *read_alias(struct parser *p, bool without_as) {
    if (parser_take(p, "AS")) return read_name(p, "an alias");
    if (!without_as || !parser_sees_name(p)) return NULL;
    if (p->token.kind == TOKEN_WORD && is_reserved_word(p->token.text)) return NULL;
    struct parser ahead = *p; // a view's comment may follow its SELECT
    if (parser_take(&ahead, "COMMENT") && ahead.token.kind == TOKEN_STRING) return NULL;
    return read_name(p, "an alias");
}
