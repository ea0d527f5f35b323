#include "compute/formats/json_document.h"

#include "compute/formats/json_scan.h"

enum { DEEPEST = 1024 };

static bool scan_digits(struct cursor *in) {
    const char *start = in->at;
    while (cursor_left(in) && is_digit(*in->at)) in->at++;
    return in->at > start;
}

static bool is_valid_word(struct slice word) {
    struct cursor in = cursor_of(word);
    scan_char(&in, '-');
    if (!scan_char(&in, '0') && !scan_digits(&in))
        return slice_is(word, "true") || slice_is(word, "false") || slice_is(word, "null");
    if (scan_char(&in, '.') && !scan_digits(&in)) return false;
    if (!scan_char(&in, 'e') && !scan_char(&in, 'E')) return !cursor_left(&in);
    if (!scan_char(&in, '+')) scan_char(&in, '-');
    return scan_digits(&in) && !cursor_left(&in);
}

static bool is_valid(struct chunk *chunk, size_t depth, struct error *err) {
    struct cursor *in = &chunk->in;
    struct slice text;
    bool is_object = scan_symbol(in, '{');
    if (!is_object && !scan_char(in, '['))
        return cursor_left(in) && *in->at == '"' ? !json_string(chunk, &text, err)
                                                 : is_valid_word(json_word(in));
    for (bool is_first = true, more = true; depth < DEEPEST; is_first = false) {
        if (json_next(chunk, is_object ? '}' : ']', is_first, &more, err)) break;
        if (!more) return true;
        if ((is_object && json_key(chunk, &text, err)) || !is_valid(chunk, depth + 1, err)) break;
    }
    return false;
}

struct slice json_validate(struct slice text) {
    text = slice_trim(text);
    struct chunk chunk = {.in = cursor_of(text)};
    struct error ignored;
    bool valid = is_valid(&chunk, 0, &ignored) && !cursor_left(&chunk.in);
    buffer_cleanup(&chunk.scratch);
    return valid ? text : SLICE(NULL, 0);
}

struct json_members json_members_of(struct slice value) {
    if (!is_one_of(json_first(value), "[{")) return (struct json_members){0};
    return (struct json_members){cursor_of(SLICE(value.data + 1, value.size - 2)),
                                 *value.data == '{'};
}

static struct slice take_value(struct cursor *in, char separator) {
    scan_spaces(in);
    const char *start = in->at;
    json_skip(in);
    struct slice value = SLICE(start, in->at - start);
    scan_symbol(in, separator);
    return value;
}

bool json_members_next(struct json_members *members) {
    scan_spaces(&members->in);
    if (!cursor_left(&members->in)) return false;
    if (members->is_object) members->key = take_value(&members->in, ':');
    members->value = take_value(&members->in, ',');
    return true;
}

size_t json_length(struct slice value) {
    size_t count = 0;
    for (struct json_members members = json_members_of(value); json_members_next(&members);)
        count++;
    return count;
}

struct slice json_text(struct slice string, struct buffer *scratch) {
    struct chunk chunk = {.in = cursor_of(string), .scratch = *scratch};
    struct slice text = {0};
    struct error ignored;
    if (json_string(&chunk, &text, &ignored)) text = slice_of("");
    *scratch = chunk.scratch;
    return text;
}

struct slice json_member(struct slice object, struct slice key, struct buffer *scratch) {
    for (struct json_members members = json_members_of(object);
         members.is_object && json_members_next(&members);)
        if (slice_equal(json_text(members.key, scratch), key)) return members.value;
    return SLICE(NULL, 0);
}

struct slice json_element(struct slice value, int64_t position) {
    if (position < 0) position += (int64_t)json_length(value) + 1;
    for (struct json_members members = json_members_of(value);
         position > 0 && json_members_next(&members);)
        if (--position == 0) return members.value;
    return SLICE(NULL, 0);
}

void json_print(struct slice value, struct buffer *out) {
    for (struct cursor in = cursor_of(value); cursor_left(&in); scan_spaces(&in)) {
        const char *start = in.at;
        if (*start == '"')
            json_skip(&in);
        else
            in.at++;
        buffer_append(out, start, in.at - start);
    }
}

static void extract_tuple(struct slice value, struct column *out, struct buffer *scratch) {
    const char *const *names = json_first(value) == '{' ? out->type->child_names : NULL;
    for (size_t i = 0; i < out->type->child_count; i++)
        json_extract(names ? json_member(value, slice_of(names[i]), scratch)
                           : json_element(value, (int64_t)i + 1),
                     out->children[i], scratch);
}

static void extract_array(struct slice value, struct column *out, struct buffer *scratch) {
    struct json_members members = json_members_of(value);
    while (members.is_object == out->type->is_map && json_members_next(&members)) {
        struct column *element = out->children[0];
        if (members.is_object) json_extract(members.key, element->children[0], scratch);
        json_extract(members.value, members.is_object ? element->children[1] : element, scratch);
        if (members.is_object) column_push_nested(element);
    }
}

static bool extract_scalar(struct slice value, struct column *out, struct buffer *scratch) {
    const struct type *type = out->type;
    char first = json_first(value);
    if (!first || first == 'n') return false;
    if (type->kind == TYPE_STRING && first != '"')
        return json_print(value, &out->data), column_end_row(out), true;
    struct slice text = first == '"' ? json_text(value, scratch) : value;
    if (type_is_numeric(type) && is_one_of(first, "tf")) text = slice_of(first == 't' ? "1" : "0");
    if (value_parser(type)(out, text, PARSE_STRICT) == PARSE_OK) return true;
    // An integer takes the whole part of a fraction.
    double real = 0;
    if (!type_is_integer(type) || parse_float64(text, &real) != PARSE_OK ||
        !(real > -0x1p63 && real < 0x1p63))
        return false;
    AUTO(buffer) whole = {0};
    print_int(type->kind == TYPE_BOOL ? real != 0 : (int64_t)real, &whole);
    return value_parser(type)(out, buffer_slice(&whole), PARSE_STRICT) == PARSE_OK;
}

bool json_extract(struct slice value, struct column *out, struct buffer *scratch) {
    if (type_is_nested(out->type)) {
        (out->type->kind == TYPE_TUPLE ? extract_tuple : extract_array)(value, out, scratch);
        column_push_nested(out);
        return is_one_of(json_first(value), "[{");
    }
    if (extract_scalar(value, out, scratch)) return true;
    column_push_default(out);
    return out->type->nullable;
}
