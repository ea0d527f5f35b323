// Cuts a script into statements, and shows where one is wrong.
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compute/formats/screen.h"
#include "compute/functions/text/utf8.h"
#include "server/cli/terminal.h"
#include "sql/lexer.h"
#include "sql/parser.h"
#include "sql/secrets.h"

enum { CONTEXT_BYTES = 60 }; // of a long line, on each side of the caret

// The first `;`, `\g` or `\G` that is outside quotes and comments; empty, at `end`, if there is
// none.
static struct slice find_terminator(const char *at, const char *end) {
    for (struct token token; (token = token_next(at, end)).kind != TOKEN_END;) {
        at = token.text.data + token.text.size;
        if (slice_is(token.text, ";")) return token.text;
        if (slice_is(token.text, "\\") && at < end && (*at | 0x20) == 'g')
            return SLICE(token.text.data, 2);
    }
    return SLICE(end, 0);
}

bool script_is_complete(struct slice text) {
    for (const char *at = text.data, *end = at + text.size;;) {
        struct slice terminator = find_terminator(at, end);
        at = terminator.data + terminator.size;
        if (!terminator.size || token_next(at, end).kind == TOKEN_END) return terminator.size;
    }
}

// As in clickhouse-client, any format but Values ends at an empty line.
static const char *end_of_data(const char *at, const char *end) {
    while ((at = memchr(at, '\n', end - at)) && ++at < end)
        if (*at == '\n' || (*at == '\r' && at + 1 < end && at[1] == '\n')) return at;
    return end;
}

// Takes the statement that begins `*rest`.
static struct request take_request(const struct terminal *terminal, struct slice *rest,
                                   struct arena *arena) {
    const char *start = rest->data, *end = start + rest->size;
    struct slice terminator = find_terminator(start, end);
    struct request request = {SLICE(start, terminator.data - start),
                              .is_vertical = slice_is(terminator, "\\G")};
    const char *next = terminator.data + terminator.size;
    struct statement *statement = NULL;
    struct error left_to_server;
    size_t used = 0;
    if (!parse_with_parameters(request.text, &terminal->parameters, arena, &statement, &used,
                               &left_to_server))
        request.statement = statement;
    if (request.statement && statement->kind == STATEMENT_INSERT && statement->insert.format) {
        request.needs_data = !slice_trim(SLICE(start + used, request.text.size - used)).size;
        if (!request.needs_data && !slice_is_nocase(slice_of(statement->insert.format), "Values")) {
            // JSON quotes its text, and at a prompt the last semicolon is what sent the statement.
            bool is_json = !strncasecmp(statement->insert.format, "JSON", strlen("JSON"));
            next = end_of_data(start + used, is_json ? terminator.data : end);
            struct slice data = slice_trim(SLICE(start + used, next - start - used));
            if (terminal->is_interactive && data.size && data.data[data.size - 1] == ';' &&
                !slice_trim(SLICE(next, end - next)).size)
                next = data.data + data.size - 1;
            request.text.size = next - start;
        }
    }
    *rest = SLICE(next, end - next);
    return request;
}

static void print_caret(struct slice text, const struct error *err) {
    static const char marker[] = "Syntax error: failed at position ";
    AUTO(buffer) line = {0};
    if (!text_starts_with(err->message, marker) || hide_secrets(text, &line)) return;
    size_t position = strtoul(err->message + strlen(marker), NULL, 10) - 1;
    text = slice_trim(text);
    const char *end = text.data + text.size, *at = text.data + MIN(position, text.size), *from = at,
               *to = at;
    while (from > text.data && from[-1] != '\n' &&
           (at - from < CONTEXT_BYTES || (*from & 0xc0) == 0x80))
        from--;
    while (to < end && *to != '\n' && (to - at < CONTEXT_BYTES || (*to & 0xc0) == 0x80)) to++;
    line.size = 0;
    for (const char *each = from; each < to; each++)
        buffer_put(&line, (char)(*each == '\t' ? ' ' : *each));
    const char *shown = buffer_text(&line);
    fprintf(stderr, "%s\n%*s^\n", shown, (int)utf8_width(SLICE(shown, at - from)), "");
}

static void print_error(const struct terminal *terminal, struct slice text,
                        const struct error *err) {
    // A reader such as `head` has had enough.
    if (err->code == ERR_CANNOT_WRITE_TO_FILE_DESCRIPTOR &&
        poll(&(struct pollfd){STDOUT_FILENO}, 1, 0) > 0)
        return;
    if (terminal->is_interactive && err->code == ERR_QUERY_WAS_CANCELLED) {
        fprintf(stderr, "%s.\n\n", err->message);
        return;
    }
    fprintf(stderr, "%s\n", error_describe(err).text);
    print_caret(text, err);
    if (terminal->is_interactive) fputc('\n', stderr);
}

int terminal_run_script(struct terminal *terminal, struct slice script) {
    int last_code = 0;
    for (const char *end = script.data + script.size;;) {
        struct token first = token_next(script.data, end);
        if (first.kind == TOKEN_END) return last_code;
        AUTO(arena) arena = {0};
        struct error err;
        script = SLICE(first.text.data, end - first.text.data);
        struct request request = take_request(terminal, &script, &arena);
        if (!request.text.size) continue;
        if (terminal->echoes)
            dprintf(STDOUT_FILENO, "%.*s\n", SLICE_ARGS(slice_trim(request.text)));
        int code = terminal_run(terminal, &request, &err);
        if (!code) continue;
        print_error(terminal, request.text, &err);
        last_code = code;
        if (!terminal->goes_on || code == ERR_QUERY_WAS_CANCELLED) return code;
    }
}
