#include "compute/formats/json_scan.h"

#include <utf8proc.h>

#include "compute/column/copy.h"
#include "compute/formats/scan.h"
#include "compute/types/escape.h"

// The four digits after \u, or -1.
static int32_t scan_code_unit(struct cursor *in) {
    int32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        int digit = cursor_left(in) ? hex_digit_value(*in->at++) : -1;
        if (digit < 0) return -1;
        unit = unit * 16 + digit;
    }
    return unit;
}

static bool unescape_unicode(struct cursor *in, struct buffer *out) {
    int32_t point = scan_code_unit(in);
    if (point < 0) return false;
    struct cursor ahead = *in;
    if (point >> 10 == 0x36 && scan_char(&ahead, '\\') && scan_char(&ahead, 'u')) {
        int32_t low = scan_code_unit(&ahead);
        if (low >> 10 == 0x37) {
            point = 0x10000 + ((point & 0x3ff) << 10) + (low & 0x3ff);
            *in = ahead;
        }
    }
    utf8proc_uint8_t bytes[4];
    buffer_append(out, bytes, utf8proc_encode_char(point, bytes));
    return true;
}

static bool unescape(struct cursor *in, struct buffer *out) {
    static const char bytes[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    if (!cursor_left(in)) return false;
    uint8_t letter = *in->at++;
    if (letter == 'u') return unescape_unicode(in, out);
    buffer_put(out, bytes[letter]);
    return bytes[letter];
}

int json_string(struct chunk *chunk, struct slice *out, struct error *err) {
    struct cursor *in = &chunk->in;
    if (!scan_symbol(in, '"')) return chunk_expected(chunk, "a string in double quotes", err);
    struct buffer *scratch = &chunk->scratch;
    scratch->size = 0;
    for (;;) {
        const char *stop = find_any(in->at, in->end, '"', '\\', '\\');
        *out = SLICE(in->at, stop - in->at);
        in->at = MIN(stop + 1, in->end);
        if (stop == in->end)
            return FAIL(err, ERR_CANNOT_PARSE_QUOTED_STRING, "A string is never closed");
        if (*stop == '"' && !scratch->size) return 0;
        copy_padded(buffer_extend(scratch, out->size), out->data, out->size);
        if (*stop == '"') break;
        if (!unescape(in, scratch))
            return FAIL(err, ERR_CANNOT_PARSE_ESCAPE_SEQUENCE, "Bad escape %s in a string",
                        excerpt_of(SLICE(stop, in->at - stop)).text);
    }
    *out = buffer_slice(scratch);
    return 0;
}

int json_key(struct chunk *chunk, struct slice *out, struct error *err) {
    TRY(json_string(chunk, out, err));
    return scan_symbol(&chunk->in, ':') ? 0 : chunk_expected(chunk, "':'", err);
}

static bool skip_string(struct cursor *in) {
    for (in->at++; (in->at = find_any(in->at, in->end, '"', '\\', '\\')) < in->end;) {
        if (*in->at++ == '"') return true;
        in->at += in->at < in->end;
    }
    return false;
}

bool json_skip(struct cursor *in) {
    scan_spaces(in);
    if (json_word(in).size) return true;
    size_t depth = 0;
    do {
        if (!cursor_left(in)) return false;
        char c = *in->at;
        if (c == '"') {
            if (!skip_string(in)) return false;
            continue;
        }
        if (c == '{' || c == '[')
            depth++;
        else if (depth == 0)
            return false;
        else
            depth -= c == '}' || c == ']';
        in->at++;
    } while (depth);
    return true;
}
