// Reads rows that are JSON objects or arrays: bare, in an array, or as the "data" of a document.
#include "compute/formats/json.h"
#include "compute/types/escape.h"

static bool scan_null(struct cursor *in) {
    if (cursor_left(in) < 4 || memcmp(in->at, "null", 4) != 0) return false;
    in->at += 4;
    return true;
}

static bool scan_expected(struct cursor *in, struct slice text) {
    if (!text.size || cursor_left(in) < text.size || memcmp(in->at, text.data, text.size) != 0)
        return false;
    in->at += text.size;
    return true;
}

static int skip_value(struct chunk *chunk, struct error *err) {
    return json_skip(&chunk->in) ? 0 : chunk_expected(chunk, "a whole value", err);
}

// A String takes any value as it is written, and a number takes true and false.
ALWAYS_INLINE int scalar_text(struct chunk *chunk, const struct type *type, struct slice *out,
                              struct error *err) {
    struct cursor *in = &chunk->in;
    const char *start = in->at;
    if (cursor_left(in) && *start == '"') return json_string(chunk, out, err);
    *out = json_word(in);
    if (LIKELY(out->size && !is_letter(*start))) return 0;
    if (!out->size) {
        TRY(skip_value(chunk, err));
        *out = SLICE(start, in->at - start);
    } else if (!type_is_float(type) && !slice_is(*out, "true") && !slice_is(*out, "false")) {
        in->at = start;
        return chunk_expected(chunk, "a value", err);
    } else if (type_is_number(type) && (slice_is(*out, "true") || slice_is(*out, "false"))) {
        *out = SLICE(*start == 't' ? "1" : "0", 1);
    }
    return 0;
}

static int read_element(struct chunk *chunk, struct column *column, struct error *err);

static int read_array(struct chunk *chunk, struct column *column, struct error *err) {
    bool is_tuple = column->type->kind == TYPE_TUPLE, more = true;
    size_t count = 0, size = column->type->child_count;
    for (;; count++) {
        TRY(json_next(chunk, ']', count == 0, &more, err));
        if (!more || (is_tuple && count == size)) break;
        TRY(read_element(chunk, column->children[is_tuple ? count : 0], err));
    }
    if (is_tuple && (more || count < size))
        return FAIL(err, ERR_INCORRECT_DATA, "Expected the %zu elements of %s", size,
                    column->type->name);
    column_push_nested(column);
    return 0;
}

static int read_named_tuple(struct chunk *chunk, struct column *column, struct error *err) {
    const struct type *type = column->type;
    for (bool is_first = true, more = true;; is_first = false) {
        TRY(json_next(chunk, '}', is_first, &more, err));
        if (!more) break;
        struct slice key;
        TRY(json_key(chunk, &key, err));
        size_t i = 0;
        while (i < type->child_count && !slice_is(key, type->child_names[i])) i++;
        if (i == type->child_count) {
            TRY(unknown_field(chunk->layout->settings, key, err));
            TRY(skip_value(chunk, err));
            continue;
        }
        if (column->children[i]->rows > column->rows)
            return FAIL(err, ERR_INCORRECT_DATA, "The key %s comes twice", excerpt_of(key).text);
        TRY(read_element(chunk, column->children[i], err));
    }
    for (size_t i = 0; i < type->child_count; i++)
        if (column->children[i]->rows == column->rows) column_push_default(column->children[i]);
    column_push_nested(column);
    return 0;
}

static int read_map(struct chunk *chunk, struct column *column, struct error *err) {
    struct column *entries = column->children[0];
    for (bool is_first = true, more = true;; is_first = false) {
        TRY(json_next(chunk, '}', is_first, &more, err));
        if (!more) return column_push_nested(column), 0;
        struct slice key;
        TRY(json_key(chunk, &key, err));
        TRY(value_parse_text(entries->children[0], key, PARSE_STRICT, err));
        TRY(read_element(chunk, entries->children[1], err));
        column_push_nested(entries);
    }
}

static int read_element(struct chunk *chunk, struct column *column, struct error *err) {
    struct cursor *in = &chunk->in;
    scan_spaces(in);
    if ((column->type->nullable || chunk->layout->settings->input_format_null_as_default) &&
        scan_null(in)) {
        column_push_default(column);
        return 0;
    }
    if (type_is_nested(column->type) && scan_char(in, '[')) return read_array(chunk, column, err);
    if (column->type->is_map && scan_char(in, '{')) return read_map(chunk, column, err);
    if (column->type->child_names && scan_char(in, '{'))
        return read_named_tuple(chunk, column, err);
    struct slice text;
    TRY(scalar_text(chunk, column->type, &text, err));
    return value_parse_text(column, text, PARSE_STRICT, err);
}

// A bare integer is the stored number, even if its digits could spell a date. For a DateTime64, one
// as long as today's Unix time in seconds, or in a finer unit, is left to be read as that.
ALWAYS_INLINE bool take_stored_time(struct chunk *chunk, struct column *column) {
    enum type_kind kind = column->type->kind;
    if (kind != TYPE_DATETIME && kind != TYPE_DATETIME64) return false;
    struct cursor ahead = chunk->in;
    struct slice word = json_word(&ahead);
    int64_t number = 0;
    if (!slice_to_i64(word, &number)) return false;
    if (kind == TYPE_DATETIME ? number < 0 || number > UINT32_MAX
                              : number > 0 && word.size >= 10 && word.size % 3 == 1)
        return false;
    chunk->in = ahead;
    column_push_uint(column, (uint64_t)number);
    return true;
}

ALWAYS_INLINE int read_cell(struct chunk *chunk, ptrdiff_t index, struct error *err) {
    chunk->column = index;
    if (index < 0) return skip_value(chunk, err);
    struct column *column = chunk->block->columns[index];
    scan_spaces(&chunk->in);
    if (scan_null(&chunk->in) || (chunk->layout->format->variant & STRINGS &&
                                  scan_expected(&chunk->in, slice_of("\"" NULL_AS_STRING "\""))))
        return chunk_put_null(chunk, index, err);
    if (type_is_nested(column->type)) return read_element(chunk, column, err);
    if (take_stored_time(chunk, column)) return 0;
    struct slice text;
    TRY(scalar_text(chunk, column->type, &text, err));
    return chunk_put_text(chunk, text, err);
}

int json_read_cell(struct chunk *chunk, ptrdiff_t index, struct error *err) {
    return read_cell(chunk, index, err);
}

// Keys usually come in the order of the columns, and then need no look-up.
static void prepare_keys(struct layout *layout) {
    layout->keys = ARENA_ARRAY(&layout->arena, struct slice, layout->header->count);
    for (size_t i = 0; i < layout->header->count; i++) {
        const char *name = layout->header->items[i].name;
        if (!strpbrk(name, "\"\\"))
            layout->keys[i] = slice_of(arena_printf(&layout->arena, "\"%s\":", name));
    }
}

// `*key` is set if it is no column.
static int read_key(struct chunk *chunk, ptrdiff_t *index, struct slice *key, struct error *err) {
    const struct layout *layout = chunk->layout;
    scan_spaces(&chunk->in);
    chunk->column = -1;
    if ((size_t)++ * index < layout->header->count &&
        scan_expected(&chunk->in, layout->keys[*index]))
        return 0;
    TRY(json_key(chunk, key, err));
    *index = layout_find(layout, *key);
    return 0;
}

ALWAYS_INLINE int read_member(struct chunk *chunk, ptrdiff_t index, struct slice key, size_t *known,
                              struct error *err) {
    if (index < 0) {
        buffer_put_string(&chunk->work, key);
        TRY(unknown_field(chunk->layout->settings, key, err));
    } else if (chunk->block->columns[index]->rows > chunk->block->rows) {
        return FAIL(err, ERR_INCORRECT_DATA, "The key '%s' comes twice",
                    chunk->layout->header->items[index].name);
    }
    *known += index >= 0;
    return read_cell(chunk, index, err);
}

// The members of the object `parent` are the columns parent.key.
static int read_nested(struct chunk *chunk, struct slice parent, size_t *known, struct error *err) {
    AUTO(buffer) name = {0};
    buffer_append(&name, parent.data, parent.size);
    buffer_put(&name, '.');
    for (bool is_first = true, more = true;; is_first = false) {
        struct slice key;
        TRY(json_next(chunk, '}', is_first, &more, err));
        if (!more) return 0;
        TRY(json_key(chunk, &key, err));
        name.size = parent.size + 1;
        buffer_append(&name, key.data, key.size);
        key = buffer_slice(&name);
        TRY(read_member(chunk, layout_find(chunk->layout, key), key, known, err));
    }
}

static int refuse_strange_object(struct chunk *chunk, struct error *err) {
    AUTO(column) *names = column_empty(type_of(TYPE_STRING));
    for (struct cursor keys = cursor_of(buffer_slice(&chunk->work)); cursor_left(&keys);)
        column_deserialize(names, &keys);
    return no_known_field(chunk->layout->header, names, err);
}

static int read_object(struct chunk *chunk, struct error *err) {
    size_t known = 0;
    ptrdiff_t index = -1;
    chunk->work.size = 0; // the keys that are no columns
    for (bool is_first = true, more = true;; is_first = false) {
        TRY(json_next(chunk, '}', is_first, &more, err));
        if (!more) break;
        struct slice key = {0};
        TRY(read_key(chunk, &index, &key, err));
        if (index < 0 && chunk->layout->settings->input_format_import_nested_json &&
            scan_symbol(&chunk->in, '{'))
            TRY(read_nested(chunk, key, &known, err));
        else
            TRY(read_member(chunk, index, key, &known, err));
    }
    if (!known && chunk->work.size) return refuse_strange_object(chunk, err);
    if (known < chunk->block->count) chunk_omit_rest(chunk);
    return 0;
}

static int read_list(struct chunk *chunk, struct error *err) {
    const struct layout *layout = chunk->layout;
    size_t count = 0;
    for (bool more = true;; count++) {
        TRY(json_next(chunk, ']', count == 0, &more, err));
        if (!more) break;
        TRY(read_cell(chunk, count < layout->field_count ? layout->targets[count] : -1, err));
    }
    chunk->column = -1;
    if (count != layout->field_count)
        return FAIL(err, ERR_CANNOT_PARSE_INPUT_ASSERTION_FAILED, "Expected %zu values, found %zu",
                    layout->field_count, count);
    if (layout->has_gaps) chunk_omit_rest(chunk);
    return 0;
}

static int read_row(struct chunk *chunk, enum row_outcome *outcome, struct error *err) {
    struct cursor *in = &chunk->in;
    while (scan_symbol(in, ',')) continue;
    chunk->closed = scan_char(in, chunk->layout->closing ? chunk->layout->closing[1] : ';');
    if (chunk->closed || !cursor_left(in)) {
        *outcome = ROW_NONE;
        return 0;
    }
    if (chunk->layout->format->variant & KEYED) {
        struct slice name;
        int code = json_key(chunk, &name, err);
        scan_spaces(in);
        if (!cursor_left(in) && !chunk->is_last) return *outcome = ROW_CUT_SHORT, 0;
        TRY(code);
    }
    struct cursor row = *in;
    bool is_list = chunk->layout->format->variant & ARRAYS;
    if (!scan_char(in, is_list ? '[' : '{'))
        return chunk_expected(chunk, is_list ? "'[' to begin a row" : "'{' to begin a row", err);
    int code = is_list ? read_list(chunk, err) : read_object(chunk, err);
    // An error at the chunk's end may only be a token cut in two.
    json_word(in);
    if (code && !chunk->is_last && !cursor_left(in) && !json_skip(&row)) *outcome = ROW_CUT_SHORT;
    return code;
}

// A row ends where its brackets close, or at the latest where a line begins as a row does.
bool json_skip_row(struct chunk *chunk, const char *start) {
    struct cursor *in = &chunk->in;
    char opening = chunk->layout->format->variant & ARRAYS ? '[' : '{';
    while (start < in->end && (is_space(*start) || *start == ',')) start++;
    size_t depth = 0;
    bool in_string = false;
    for (in->at = start; cursor_left(in);) {
        char c = *in->at++;
        if (c == '\n' && (!depth || (cursor_left(in) && *in->at == opening))) return true;
        in->at += in_string && c == '\\' && cursor_left(in) && *in->at != '\n';
        in_string = c != '\n' && in_string != (c == '"');
        depth += !in_string && (c == '{' || c == '[');
        if (!in_string && (c == '}' || c == ']') && depth && !--depth) return true;
    }
    return chunk->is_last;
}

int json_read_names(struct chunk *chunk, struct column *names, struct error *err) {
    if (!scan_symbol(&chunk->in, '[')) return chunk_expected(chunk, "an array of names", err);
    for (bool more = true;;) {
        TRY(json_next(chunk, ']', names->rows == 0, &more, err));
        if (!more) return 0;
        struct slice name;
        TRY(json_string(chunk, &name, err));
        column_push_string(names, name);
    }
}

int json_read_meta(struct chunk *chunk, struct column **out, struct error *err) {
    *out = column_empty(type_named("Array(Tuple(name String, type String))"));
    return read_element(chunk, *out, err);
}

static int read_meta(struct layout *layout, struct chunk *chunk, struct error *err) {
    AUTO(column) *meta = NULL;
    TRY(json_read_meta(chunk, &meta, err));
    return layout_use_names(layout, meta->children[0]->children[0], err);
}

// Goes to the rows of {"meta": [...], "data": [...]}, or nowhere if this is a row itself.
static int enter_document(struct layout *layout, struct chunk *chunk, struct error *err) {
    struct cursor *in = &chunk->in, start = *in;
    bool has_meta = false;
    struct slice key;
    for (char before = '{'; scan_symbol(in, before) && json_key(chunk, &key, err) == 0;
         before = ',') {
        if (slice_is(key, "meta") && layout_find(layout, key) < 0) {
            TRY(read_meta(layout, chunk, err));
            has_meta = true;
            continue;
        }
        if (!has_meta && layout_find(layout, key) >= 0) break;
        if (slice_is(key, "data") && scan_symbol(in, '[')) {
            layout->closing = "']'";
            layout->has_trailer = true;
            return 0;
        }
        if (!json_skip(in)) break;
    }
    if (has_meta) return chunk_expected(chunk, "\"data\"", err);
    *in = start;
    return 0;
}

static int start(struct layout *layout, struct chunk *chunk, struct error *err) {
    const struct format *format = layout->format;
    prepare_keys(layout);
    if (format->variant & KEYED && scan_symbol(&chunk->in, '{')) layout->closing = "'}'";
    if (format->variant & DOCUMENT) TRY(enter_document(layout, chunk, err));
    if (!layout->closing && !(format->variant & ARRAYS) && scan_symbol(&chunk->in, '['))
        layout->closing = "']'";
    if (!(format->traits & FORMAT_WITH_NAMES)) return 0;
    AUTO(column) *names = column_empty(type_of(TYPE_STRING));
    TRY(json_read_names(chunk, names, err));
    TRY(layout_use_names(layout, names, err));
    return format->traits & FORMAT_WITH_TYPES ? skip_value(chunk, err) : 0;
}

#define SYNTAX(...)                                                                                \
    {                                                                                              \
        .start = start, .read_row = read_row, .skip_row = json_skip_row, .infer = json_infer_rows, \
        .seams = {                                                                                 \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }
static const struct row_syntax objects = SYNTAX("\n{", "},{", "},\n"),
                               arrays = SYNTAX("\n[", "],\n");

#define JSON_INPUT(id, aliases_, variant_)                                                         \
    REGISTER(format, id##_input) = {.name = #id,                                                   \
                                    .aliases = aliases_,                                           \
                                    .variant = variant_,                                           \
                                    .syntax = (variant_)&ARRAYS ? &arrays : &objects}
JSON_INPUT(JSONEachRow, "JSONLines,JSONL,NDJSON", OBJECTS);
JSON_INPUT(JSONStringsEachRow, NULL, STRINGS);
JSON_INPUT(JSONObjectEachRow, NULL, KEYED);
JSON_INPUT(JSON, NULL, DOCUMENT);
JSON_INPUT(JSONStrings, NULL, DOCUMENT | STRINGS);
JSON_INPUT(JSONCompact, NULL, DOCUMENT | ARRAYS);
JSON_INPUT(JSONCompactStrings, NULL, DOCUMENT | ARRAYS | STRINGS);
REGISTER_WITH_HEADERS(lists_input, "JSONCompactEachRow", "JSONCompactEachRow", .variant = ARRAYS,
                      .syntax = &arrays);
REGISTER_WITH_HEADERS(string_lists_input, "JSONCompactStringsEachRow", "JSONCompactStringsEachRow",
                      .variant = ARRAYS | STRINGS, .syntax = &arrays);
