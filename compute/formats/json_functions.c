// The SQL functions that read JSON. They are here because they share the input formats' scanner.
#include "compute/formats/json_document.h"
#include "compute/formats/json_scan.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"

enum { VALID, HAS, LENGTH, KIND, TYPED, RAW, RAW_ELEMENTS, KEYS, ENTRIES, RAW_ENTRIES };

// Whether the last argument names a type, rather than being a step of the path.
static bool names_type(const struct binding *binding) { return !binding->call.function->returns; }

static struct slice follow_path(struct invocation *in, size_t row) {
    struct slice value = json_validate(arg_string(in, 0, row));
    for (size_t i = 1; i < in->count - names_type(in->binding); i++)
        value = type_is_string(in->arguments[i]->type)
                    ? json_member(value, arg_string(in, i, row), &in->scratch)
                    : json_element(value, arg_int(in, i, row, 0));
    return value;
}

// The values of the Enum of JSONType.
static char kind_of(struct slice value) {
    char first = json_first(value);
    if (!first || first == 'n') return 0;
    if (is_one_of(first, "\"[{")) return first;
    if (is_one_of(first, "tf")) return 'b';
    return slice_to_i64(value, &(int64_t){0})    ? 'i'
           : slice_to_u64(value, &(uint64_t){0}) ? 'u'
                                                 : 'd';
}

static void push_raw(struct slice value, struct column *out) {
    if (value.size) json_print(value, &out->data);
    column_end_row(out);
}

static void push_members(struct invocation *in, struct slice value, struct column *out) {
    struct column *element = out->children[0];
    struct json_members members = json_members_of(value);
    while (members.is_object == (in->variant != RAW_ELEMENTS) && json_members_next(&members)) {
        if (in->variant == RAW_ELEMENTS) {
            push_raw(members.value, element);
            continue;
        }
        column_push_string(in->variant == KEYS ? element : element->children[0],
                           json_text(members.key, &in->scratch));
        if (in->variant == KEYS) continue;
        if (in->variant == RAW_ENTRIES)
            push_raw(members.value, element->children[1]);
        else
            json_extract(members.value, element->children[1], &in->scratch);
        column_push_nested(element);
    }
    column_push_nested(out);
}

static int path_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct slice value = follow_path(in, row);
    switch (in->variant) {
    case VALID:
    case HAS: column_push_uint(out, value.size > 0); break;
    case LENGTH: column_push_uint(out, json_length(value)); break;
    case KIND: column_push_int(out, kind_of(value)); break;
    case TYPED: json_extract(value, out, &in->scratch); break;
    case RAW: push_raw(value, out); break;
    default: push_members(in, value, out);
    }
    return 0;
}

static int bind_path(struct binding *binding, struct error *err) {
    size_t end = binding->count - names_type(binding);
    for (size_t i = 1; i < end; i++) {
        if (type_is_string(binding->types[i])) continue;
        if (!type_is_integer(binding->types[i]))
            return bind_refuse(binding, i, "a key or a position", err);
        TRY(bind_as(binding, i, type_of(TYPE_INT64), err));
    }
    if (!names_type(binding)) return 0;
    if (!binding->constants[end] || !type_is_string(binding->types[end]))
        return bind_refuse(binding, end, "the name of a type, as a constant", err);
    TRY(type_parse(column_get_string(binding->constants[end], 0), &binding->result, err));
    if (binding->variant == ENTRIES)
        binding->result = type_array(
            type_tuple((const struct type *[]){type_of(TYPE_STRING), binding->result}, 2));
    return 0;
}

#define BY_PATH(id, signature_, type, variant_)                                                    \
    FUNCTION(id, signature_, .returns = type, .flags = FUNCTION_COSTLY, .variant = variant_,       \
             .bind = bind_path, .each_row = path_row)
BY_PATH(isValidJSON, "s", "UInt8", VALID);
BY_PATH(JSONHas, "s|x*", "UInt8", HAS);
BY_PATH(JSONLength, "s|x*", "UInt64", LENGTH);
BY_PATH(JSONType, "s|x*",
        "Enum8('Null' = 0, 'String' = 34, 'Array' = 91, 'Bool' = 98, 'Double' = 100, 'Int64' = "
        "105, 'UInt64' = 117, 'Object' = 123)",
        KIND);
BY_PATH(JSONExtractInt, "s|x*", "Int64", TYPED);
BY_PATH(JSONExtractUInt, "s|x*", "UInt64", TYPED);
BY_PATH(JSONExtractFloat, "s|x*", "Float64", TYPED);
BY_PATH(JSONExtractBool, "s|x*", "UInt8", TYPED);
BY_PATH(JSONExtractString, "s|x*", "String", TYPED);
BY_PATH(JSONExtract, "sx*", NULL, TYPED);
BY_PATH(JSONExtractRaw, "s|x*", "String", RAW);
BY_PATH(JSONExtractArrayRaw, "s|x*", "Array(String)", RAW_ELEMENTS);
BY_PATH(JSONExtractKeys, "s|x*", "Array(String)", KEYS);
BY_PATH(JSONExtractKeysAndValues, "sx*", NULL, ENTRIES);
BY_PATH(JSONExtractKeysAndValuesRaw, "s|x*", "Array(Tuple(String, String))", RAW_ENTRIES);

// Follows $.key, $["key"] and $[0].
static int follow_json_path(struct slice path, struct slice *value, struct buffer *scratch,
                            struct error *err) {
    AUTO(buffer) key_scratch = {0};
    struct cursor in = cursor_of(path);
    bool valid = scan_symbol(&in, '$');
    while (valid && cursor_left(&in)) {
        bool bracketed = scan_char(&in, '[');
        valid = (bracketed || scan_char(&in, '.')) && cursor_left(&in);
        bool quoted = valid && is_one_of(*in.at, "'\"");
        struct slice key = scan_word(&in);
        int64_t index = 0;
        valid &= quoted ? scan_quoted(&in, &key_scratch, &key)
                        : key.size && (!bracketed || slice_to_i64(key, &index));
        valid &= !bracketed || scan_char(&in, ']');
        if (!bracketed || quoted)
            *value = json_member(*value, key, scratch);
        else
            *value =
                json_element(*value, json_first(*value) == '[' ? MIN(index, INT32_MAX) + 1 : 0);
    }
    if (valid) return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Wildcards and ranges are not implemented.",
                     "Expected a path such as $.a[0], found %s", excerpt_of(path).text);
}

static int json_path_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice value = json_validate(arg_string(in, 0, row));
    TRY(follow_json_path(arg_string(in, 1, row), &value, &in->scratch, err));
    if (in->variant == HAS) return column_push_uint(out, value.size > 0), 0;
    if (is_one_of(json_first(value), "[{")) value.size = 0;
    column_push_string(out, json_first(value) == '"' ? json_text(value, &in->scratch) : value);
    return 0;
}

FUNCTION(JSON_VALUE, "sS", .returns = "String", .variant = TYPED, .each_row = json_path_row);
FUNCTION(JSON_EXISTS, "sS", .returns = "UInt8", .variant = HAS, .each_row = json_path_row);

// Takes the first `"key":` at any depth, and never checks the rest.
static int simple_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row), key = arg_string(in, 1, row), value = {0};
    in->scratch.size = 0;
    buffer_printf(&in->scratch, "\"%.*s\":", SLICE_ARGS(key));
    const char *found = find_text(text, buffer_slice(&in->scratch));
    if (found) {
        struct cursor rest = {found + in->scratch.size, text.data + text.size};
        scan_spaces(&rest);
        const char *start = rest.at;
        if (json_skip(&rest)) value = SLICE(start, rest.at - start);
    }
    if (in->variant == HAS)
        column_push_uint(out, found != NULL);
    else if (in->variant == RAW)
        column_push_string(out, value);
    else if (out->type->width == 1)
        column_push_uint(out, slice_is(value, "true"));
    else if (!out->type->width && json_first(value) != '"')
        column_push_default(out);
    else
        json_extract(value, out, &in->scratch);
    return 0;
}

#define SIMPLE(suffix, type, variant_)                                                             \
    FUNCTION(simpleJSON##suffix, "sS", .aliases = "visitParam" #suffix, .returns = type,           \
             .variant = variant_, .each_row = simple_row)
SIMPLE(Has, "UInt8", HAS);
SIMPLE(ExtractInt, "Int64", TYPED);
SIMPLE(ExtractUInt, "UInt64", TYPED);
SIMPLE(ExtractFloat, "Float64", TYPED);
SIMPLE(ExtractBool, "UInt8", TYPED);
SIMPLE(ExtractString, "String", TYPED);
SIMPLE(ExtractRaw, "String", RAW);
