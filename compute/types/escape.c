#include "compute/types/escape.h"

// What follows the backslash for a byte that needs one.
static const char escape_letters[256] = {
    ['\0'] = '0', ['\b'] = 'b', ['\f'] = 'f',  ['\n'] = 'n',
    ['\r'] = 'r', ['\t'] = 't', ['\\'] = '\\',
};

void escape_text(struct slice text, char quote, struct buffer *out) {
    size_t copied = 0;
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.data[i] == quote ? quote : escape_letters[(uint8_t)text.data[i]];
        if (LIKELY(!letter)) continue;
        buffer_append(out, text.data + copied, i - copied);
        buffer_append(out, (char[]){'\\', letter}, 2);
        copied = i + 1;
    }
    buffer_append(out, text.data + copied, text.size - copied);
}

void escape_quoted(struct slice text, char quote, struct buffer *out) {
    buffer_put(out, quote);
    escape_text(text, quote, out);
    buffer_put(out, quote);
}

void escape_identifier(struct slice name, struct buffer *out) {
    struct cursor in = cursor_of(name);
    if (name.size && !is_digit(name.data[0]) && scan_word(&in).size == name.size)
        buffer_append(out, name.data, name.size);
    else
        escape_quoted(name, '`', out);
}

// Resolves the escape whose backslash has been read.
static bool unescape_one(struct cursor *in, struct buffer *out) {
    static const char letters[] = "0abefnrtv\\'\"`/=", bytes[] = "\0\a\b\033\f\n\r\t\v\\'\"`/=";
    if (in->at == in->end) return false;
    char letter = *in->at++;
    const char *known = memchr(letters, letter, sizeof letters - 1);
    if (known) {
        buffer_put(out, bytes[known - letters]);
    } else if (letter == 'x') {
        if (cursor_left(in) < 2) return false;
        int high = hex_digit_value(in->at[0]), low = hex_digit_value(in->at[1]);
        if (high < 0 || low < 0) return false;
        buffer_put(out, (char)(high * 16 + low));
        in->at += 2;
    } else if (letter != 'N') {
        // An unknown escape keeps its backslash, so that '\d' and '\%' reach a pattern.
        if ((uint8_t)letter >= ' ') buffer_put(out, '\\');
        buffer_put(out, letter);
    }
    return true;
}

bool unescape_text(struct slice text, struct buffer *out) {
    struct cursor in = cursor_of(text);
    for (const char *slash; (slash = memchr(in.at, '\\', cursor_left(&in)));) {
        buffer_append(out, in.at, slash - in.at);
        in.at = slash + 1;
        if (!unescape_one(&in, out)) return false;
    }
    buffer_append(out, in.at, cursor_left(&in));
    return true;
}

struct slice scan_word(struct cursor *in) {
    const char *start = in->at;
    while (in->at < in->end && is_word_character(*in->at)) in->at++;
    return SLICE(start, in->at - start);
}

bool scan_quoted(struct cursor *in, struct buffer *scratch, struct slice *out) {
    char quote = *in->at++;
    scratch->size = 0;
    for (bool first_run = true;; first_run = false) {
        const char *start = in->at;
        while (in->at < in->end && *in->at != quote && *in->at != '\\') in->at++;
        if (in->at == in->end) return false;
        *out = SLICE(start, in->at - start);
        bool is_escape = *in->at++ == '\\';
        bool closed = !is_escape && !scan_char(in, quote);
        if (closed && first_run) return true;
        buffer_append(scratch, out->data, out->size);
        if (closed) break;
        if (!is_escape)
            buffer_put(scratch, quote);
        else if (!unescape_one(in, scratch))
            return false;
    }
    *out = buffer_slice(scratch);
    return true;
}
