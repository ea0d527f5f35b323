// The SQL functions that read JSON. They are here because they share the input formats' scanner.
#include "compute/formats/json_document.h"
#include "compute/formats/json_scan.h"
#include "compute/functions/definition.h"
#include "compute/functions/text/find.h"

enum {
    VALID,
    HAS,
    LENGTH,
    KIND,
    KEY,
    TYPED,
    NUMBER,
    BOOLEAN,
    RAW,
    RAW_ELEMENTS,
    KEYS,
    ENTRIES,
    RAW_ENTRIES
};

// Whether the last argument names a type, rather than being a step of the path.
static bool names_type(const struct binding *binding) { return !binding->call.function->returns; }

// The member or element that an argument names; it has no value if there is none.
static struct json_members take_step(struct invocation *in, size_t index, size_t row,
                                     struct slice value) {
    struct json_members members = json_members_of(value);
    if (type_is_string(in->arguments[index]->type)) {
        struct slice wanted = arg_string(in, index, row);
        bool any_case = in->binding->call.function->data;
        while (members.is_object && json_members_next(&members)) {
            struct slice key = json_text(members.key, &in->scratch);
            if (key.size == wanted.size && !(any_case ? strncasecmp(key.data, wanted.data, key.size)
                                                      : slice_compare(key, wanted)))
                return members;
        }
    } else {
        int64_t position = arg_int(in, index, row, 0);
        if (position < 0) position += (int64_t)json_length(value) + 1;
        while (position > 0 && json_members_next(&members))
            if (--position == 0) return members;
    }
    return (struct json_members){0};
}

static struct json_members follow_path(struct invocation *in, size_t row) {
    struct json_members found = {.value = json_validate(arg_string(in, 0, row))};
    for (size_t i = 1; i < in->count - names_type(in->binding); i++)
        found = take_step(in, i, row, found.value);
    return found;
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
        if (in->variant == RAW_ENTRIES) push_raw(members.value, element->children[1]);
        if (in->variant == RAW_ENTRIES ||
            json_extract(members.value, element->children[1], &in->scratch))
            column_push_nested(element);
        else
            column_truncate(element, element->rows);
    }
    column_push_nested(out);
}

static int path_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct json_members found = follow_path(in, row);
    struct slice value = found.value;
    char kind = in->variant == NUMBER || in->variant == BOOLEAN ? kind_of(value) : 0;
    switch (in->variant) {
    case VALID:
    case HAS: column_push_uint(out, value.size > 0); break;
    case LENGTH: column_push_uint(out, json_length(value)); break;
    case KIND: column_push_int(out, kind_of(value)); break;
    case TYPED: json_extract(value, out, &in->scratch); break;
    case KEY:
        column_push_string(out,
                           found.is_object ? json_text(found.key, &in->scratch) : SLICE("", 0));
        break;
    case NUMBER: json_extract(kind == 'b' ? SLICE(NULL, 0) : value, out, &in->scratch); break;
    case BOOLEAN:
        column_push_uint(out, kind == 'b' ? *value.data == 't'
                                          : is_one_of(kind, "iu") && !slice_is(value, "0"));
        break;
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

#define BY_PATH(id, signature, type, variant_, ...)                                                \
    FUNCTION(id, signature, .returns = type, .flags = FUNCTION_COSTLY, .traits = TRAIT_PLAIN_TYPE, \
             .variant = variant_, .bind = bind_path, .each_row = path_row, __VA_ARGS__)
#define EXTRACT(id, signature, type, variant)                                                      \
    BY_PATH(id, signature, type, variant);                                                         \
    BY_PATH(id##CaseInsensitive, signature, type, variant, .data = "in any case")
FUNCTION(isValidJSON, "s", .returns = "UInt8", .flags = FUNCTION_COSTLY, .traits = TRAIT_PLAIN_TYPE,
         .variant = VALID, .each_row = path_row);
FORMULA(JSONArrayLength, "s", "if(JSONType(a) = 'Array', JSONLength(a), NULL)",
        .aliases = "JSON_ARRAY_LENGTH");
BY_PATH(JSONKey, "s|x*", "String", KEY);
BY_PATH(JSONHas, "s|x*", "UInt8", HAS);
BY_PATH(JSONLength, "s|x*", "UInt64", LENGTH);
BY_PATH(JSONType, "s|x*",
        "Enum8('Null' = 0, 'String' = 34, 'Array' = 91, 'Bool' = 98, 'Double' = 100, 'Int64' = "
        "105, 'UInt64' = 117, 'Object' = 123)",
        KIND);
EXTRACT(JSONExtractInt, "s|x*", "Int64", NUMBER);
EXTRACT(JSONExtractUInt, "s|x*", "UInt64", NUMBER);
EXTRACT(JSONExtractFloat, "s|x*", "Float64", NUMBER);
EXTRACT(JSONExtractBool, "s|x*", "UInt8", BOOLEAN);
EXTRACT(JSONExtractString, "s|x*", "String", TYPED);
EXTRACT(JSONExtract, "sx*", NULL, TYPED);
EXTRACT(JSONExtractRaw, "s|x*", "String", RAW);
EXTRACT(JSONExtractArrayRaw, "s|x*", "Array(String)", RAW_ELEMENTS);
EXTRACT(JSONExtractKeys, "s|x*", "Array(String)", KEYS);
EXTRACT(JSONExtractKeysAndValues, "sx*", NULL, ENTRIES);
EXTRACT(JSONExtractKeysAndValuesRaw, "s|x*", "Array(Tuple(String, String))", RAW_ENTRIES);

// RFC 7386, except that a null is kept, as in ClickHouse. The target may be no value.
static void print_patched(struct slice target, struct slice patch, struct buffer *out) {
    if (json_first(patch) != '{') return json_print(patch, out);
    AUTO(buffer) key = {0}, scratch = {0};
    size_t start = out->size;
    for (int side = 0; side < 2; side++) {
        struct json_members members = json_members_of(side ? patch : target);
        while (members.is_object && json_members_next(&members)) {
            struct slice other =
                json_member(side ? target : patch, json_text(members.key, &key), &scratch);
            struct slice change = side ? members.value : other;
            if (side && other.size) continue;
            buffer_printf(out, "%c%.*s:", out->size == start ? '{' : ',', SLICE_ARGS(members.key));
            if (change.size)
                print_patched(side ? other : members.value, change, out);
            else
                json_print(members.value, out);
        }
    }
    buffer_puts(out, out->size == start ? "{}" : "}");
}

static int merge_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    AUTO(buffer) merged = {0};
    for (size_t i = 0; i < in->count; i++) {
        struct slice patch = json_validate(arg_string(in, i, row));
        if (json_first(patch) != '{')
            return FAIL(err, ERR_BAD_ARGUMENTS, "%s is not a JSON object",
                        excerpt_of(arg_string(in, i, row)).text);
        SWAP(merged, in->scratch);
        merged.size = 0;
        print_patched(i ? buffer_slice(&in->scratch) : patch, i ? patch : slice_of("{}"), &merged);
    }
    column_push_string(out, buffer_slice(&merged));
    return 0;
}

FUNCTION(JSONMergePatch, "s*", .aliases = "jsonMergePatch", .returns = "String",
         .flags = FUNCTION_COSTLY | FUNCTION_MAY_FAIL, .each_row = merge_row);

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
        if (json_skip(&rest) && (in->variant != RAW || cursor_left(&rest)))
            value = SLICE(start, rest.at - start);
    }
    if (in->variant == HAS)
        column_push_uint(out, found != NULL);
    else if (in->variant == RAW)
        column_push_string(out, value);
    else if (out->type->width == 1)
        column_push_uint(out, slice_is(value, "true"));
    else if (out->type->width ? json_first(value) == 't' : json_first(value) != '"')
        column_push_default(out);
    else
        json_extract(value, out, &in->scratch);
    return 0;
}

#define SIMPLE(suffix, type, variant_)                                                             \
    FUNCTION(simpleJSON##suffix, "sS", .aliases = "visitParam" #suffix, .returns = type,           \
             .variant = variant_, .each_row = simple_row)
SIMPLE(Has, "UInt8", HAS);
SIMPLE(ExtractInt, "Int64", NUMBER);
SIMPLE(ExtractUInt, "UInt64", NUMBER);
SIMPLE(ExtractFloat, "Float64", NUMBER);
SIMPLE(ExtractBool, "UInt8", TYPED);
SIMPLE(ExtractString, "String", TYPED);
SIMPLE(ExtractRaw, "String", RAW);
