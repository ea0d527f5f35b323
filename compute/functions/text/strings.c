// Measuring, cutting and joining strings.
#include "compute/column/text.h"
#include "compute/functions/arrays/arrays.h"
#include "compute/functions/text/utf8.h"

// What a variant counts in, and which end it works on.
enum { BYTES = 0, LEFT = FIRST_OWN_BIT, RIGHT = 2 * LEFT };
enum { MOST_REPEATS = 1000000 };

#define STRING_FUNCTION(id, aliases_, signature_, type, variant_, each_row_)                       \
    FUNCTION(id, signature_, .aliases = aliases_, .returns = #type, .traits = TRAIT_ANY_CASE,      \
             .variant = variant_, .each_row = each_row_)

enum { LENGTH, EMPTY, NOT_EMPTY };

CPU_CLONES static void measure(int variant, const uint64_t *offsets, void *restrict out,
                               size_t rows) {
    if (variant == LENGTH)
        for (size_t i = 0; i < rows; i++) ((uint64_t *)out)[i] = offsets[i + 1] - offsets[i];
    else
        for (size_t i = 0; i < rows; i++)
            ((uint8_t *)out)[i] = (offsets[i + 1] == offsets[i]) == (variant == EMPTY);
}

static int execute_measure(struct invocation *in, struct column **out, struct error *err) {
    AUTO(column) *flat = NULL;
    TRY(column_flatten(in->arguments[0], &flat, err));
    TRY(column_create(in->binding->result, in->rows, out, err));
    measure(in->variant, column_offsets(flat), column_data_mut(*out), in->rows);
    return 0;
}

// A FixedString, a UUID or an address is empty if it is all zeros.
static int measure_fixed_row(struct invocation *in, size_t row, struct column *out,
                             UNUSED struct error *err) {
    struct slice bytes = arg_string(in, 0, row);
    size_t zeros = 0;
    while (zeros < bytes.size && !bytes.data[zeros]) zeros++;
    column_push_uint(out, in->variant == LENGTH ? bytes.size
                                                : (zeros == bytes.size) == (in->variant == EMPTY));
    return 0;
}

static int bind_measure(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (type->kind == TYPE_FIXED_STRING || type->kind == TYPE_UUID || type_is_address(type))
        binding->each_row = measure_fixed_row;
    else if (type->kind == TYPE_STRING || type->kind == TYPE_ARRAY || type_is_enum(type))
        binding->execute = execute_measure;
    else
        return bind_refuse(binding, 0, "a string or an array", err);
    return type_is_enum(type) ? bind_as(binding, 0, type_of(TYPE_STRING), err) : 0;
}

#define MEASURE(id, aliases_, type, variant_)                                                      \
    FUNCTION(id, "x", .aliases = aliases_, .returns = #type, .traits = TRAIT_ANY_CASE,             \
             .variant = variant_, .bind = bind_measure)
MEASURE(length, "OCTET_LENGTH,CARDINALITY", UInt64, LENGTH);
MEASURE(empty, NULL, UInt8, EMPTY);
MEASURE(notEmpty, NULL, UInt8, NOT_EMPTY);

static size_t length_in(int variant, struct slice text) {
    return variant & CHARACTERS ? utf8_length(text) : text.size;
}

static int length_row(struct invocation *in, size_t row, struct column *out,
                      UNUSED struct error *err) {
    column_push_uint(out, utf8_length(arg_string(in, 0, row)));
    return 0;
}

STRING_FUNCTION(lengthUTF8, "CHAR_LENGTH,CHARACTER_LENGTH", "s", UInt64, 0, length_row);

static int case_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    bool upper = in->variant & RIGHT;
    if (in->variant & CHARACTERS) {
        utf8_case(text, upper, &out->data);
    } else {
        char *restrict changed = buffer_extend(&out->data, text.size);
        for (size_t i = 0; i < text.size; i++) changed[i] = ascii_case(text.data[i], upper);
    }
    column_end_row(out);
    return 0;
}

#define ASCII_CASE(id, alias, variant_)                                                            \
    FUNCTION(id, "s", .aliases = alias, .traits = TRAIT_ANY_CASE, .variant = variant_,             \
             .bind = bind_like_first, .each_row = case_row)
ASCII_CASE(lower, "lcase", BYTES);
ASCII_CASE(upper, "ucase", BYTES | RIGHT);
STRING_FUNCTION(lowerUTF8, NULL, "s", String, CHARACTERS, case_row);
STRING_FUNCTION(upperUTF8, NULL, "s", String, CHARACTERS | RIGHT, case_row);

static int reverse_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t end = text.size, start; end > 0; end = start) {
        for (start = end - 1; in->variant && start && utf8_continues(text.data[start]);) start--;
        buffer_append(&out->data, text.data + start, end - start);
    }
    column_end_row(out);
    return 0;
}

static int bind_reverse(struct binding *binding, struct error *err) {
    if (binding->types[0]->kind == TYPE_TUPLE) return bind_tuple_reverse(binding, err);
    binding->result = binding->types[0];
    binding->each_row = binding->result->kind == TYPE_ARRAY ? array_reverse_row : reverse_row;
    if (binding->result->kind == TYPE_ARRAY || type_is_string(binding->result)) return 0;
    return bind_refuse(binding, 0, "a string or an array", err);
}

FUNCTION(reverse, "x", .traits = TRAIT_ANY_CASE, .bind = bind_reverse);
STRING_FUNCTION(reverseUTF8, NULL, "s", String, CHARACTERS, reverse_row);

static void push_range(int variant, struct slice text, struct range range, struct column *out) {
    size_t start = variant & CHARACTERS ? utf8_offset(text, range.first) : range.first;
    text = SLICE(text.data + start, text.size - start);
    text.size = variant & CHARACTERS ? utf8_offset(text, range.count) : range.count;
    column_push_string(out, text);
}

static int substring_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    int64_t offset = arg_int(in, 1, row, 0), length = arg_int(in, 2, row, INT64_MAX);
    if (in->variant & LEFT) {
        length = offset;
        offset = 1;
    } else if (in->variant & RIGHT) {
        offset = offset < 0 ? 1 - offset : -offset;
    }
    size_t size = length_in(in->variant, text);
    // ClickHouse counts characters from the start if the offset lies before it.
    if (in->variant == CHARACTERS) offset = MAX(offset, -(int64_t)size);
    push_range(in->variant, text, range_within(size, offset, length), out);
    return 0;
}

STRING_FUNCTION(substring, "substr,mid,byteSlice", "si|i", String, BYTES, substring_row);
STRING_FUNCTION(substringUTF8, NULL, "si|i", String, CHARACTERS, substring_row);
STRING_FUNCTION(left, NULL, "si", String, LEFT, substring_row);
STRING_FUNCTION(right, NULL, "si", String, RIGHT, substring_row);
STRING_FUNCTION(leftUTF8, NULL, "si", String, LEFT | CHARACTERS, substring_row);
STRING_FUNCTION(rightUTF8, NULL, "si", String, RIGHT | CHARACTERS, substring_row);

static int trim_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    struct slice set = in->count > 1 ? arg_string(in, 1, row) : SLICE(" ", 1);
    while (in->variant & LEFT && text.size && memchr(set.data, text.data[0], set.size))
        text = SLICE(text.data + 1, text.size - 1);
    while (in->variant & RIGHT && text.size && memchr(set.data, text.data[text.size - 1], set.size))
        text.size--;
    column_push_string(out, text);
    return 0;
}

STRING_FUNCTION(trimBoth, "trim", "s|s", String, LEFT | RIGHT, trim_row);
STRING_FUNCTION(trimLeft, "ltrim", "s|s", String, LEFT, trim_row);
STRING_FUNCTION(trimRight, "rtrim", "s|s", String, RIGHT, trim_row);

static int append_copies(const struct invocation *in, struct slice text, int64_t count,
                         struct buffer *out, struct error *err) {
    if (count > MOST_REPEATS)
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "Function %s repeats at most %d times, not %ld",
                    invoked_name(in), MOST_REPEATS, count);
    if (count > 0) TRY(buffer_reserve(out, text.size * count, err));
    for (int64_t i = 0; i < count && text.size; i++) buffer_append(out, text.data, text.size);
    return 0;
}

static int repeat_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = in->count > 1 ? arg_string(in, 0, row) : SLICE(" ", 1);
    TRY(append_copies(in, text, arg_int(in, in->count - 1, row, 0), &out->data, err));
    column_end_row(out);
    return 0;
}

STRING_FUNCTION(repeat, NULL, "si", String, 0, repeat_row);
STRING_FUNCTION(space, NULL, "i", String, 0, repeat_row);

static int pad_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct slice text = arg_string(in, 0, row),
                 pad = in->count > 2 ? arg_string(in, 2, row) : SLICE(" ", 1);
    size_t wanted = MAX(arg_int(in, 1, row, 0), 0), length = length_in(in->variant, text);
    if (wanted <= length) {
        push_range(in->variant, text, (struct range){0, wanted}, out);
        return 0;
    }
    if (!length_in(in->variant, pad)) pad = SLICE(" ", 1);
    size_t missing = wanted - length, step = MAX(length_in(in->variant, pad), (size_t)1);
    if (in->variant & RIGHT) buffer_append(&out->data, text.data, text.size);
    TRY(append_copies(in, pad, (int64_t)(missing / step), &out->data, err));
    buffer_append(&out->data, pad.data,
                  in->variant & CHARACTERS ? utf8_offset(pad, missing % step) : missing % step);
    if (in->variant & LEFT) buffer_append(&out->data, text.data, text.size);
    column_end_row(out);
    return 0;
}

STRING_FUNCTION(leftPad, "lpad", "si|s", String, LEFT, pad_row);
STRING_FUNCTION(rightPad, "rpad", "si|s", String, RIGHT, pad_row);
STRING_FUNCTION(leftPadUTF8, NULL, "si|s", String, LEFT | CHARACTERS, pad_row);
STRING_FUNCTION(rightPadUTF8, NULL, "si|s", String, RIGHT | CHARACTERS, pad_row);

// The variant is the position of the first part; before it stands the separator, if any.
static int concat_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    for (size_t i = in->variant; i < in->count; i++) {
        if (in->variant && i > 1) value_print_text(in->arguments[0], row, &out->data);
        if (in->arguments[i]->type->kind != TYPE_STRING) {
            value_print_text(in->arguments[i], row, &out->data);
            continue;
        }
        struct slice part = arg_string(in, i, row);
        TRY(buffer_reserve(&out->data, part.size, err));
        buffer_append(&out->data, part.data, part.size);
    }
    column_end_row(out);
    return 0;
}

static int bind_concat(struct binding *binding, struct error *err) {
    if (binding->count < 2) return 0;
    enum type_kind kind = binding->types[0]->kind;
    for (size_t i = 0; i < binding->count; i++)
        if (binding->types[i]->kind != kind) return 0;
    return kind == TYPE_ARRAY   ? bind_array_concat(binding, err)
           : kind == TYPE_TUPLE ? bind_tuple_concat(binding, err)
                                : 0;
}

FUNCTION(concat, "|x*", .aliases = "concatAssumeInjective", .returns = "String",
         .traits = TRAIT_ANY_CASE, .bind = bind_concat, .each_row = concat_row);
STRING_FUNCTION(concatWithSeparator, "concat_ws,concatWithSeparatorAssumeInjective", "s|x*", String,
                1, concat_row);

static int ascii_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    column_push_uint(out, text.size ? (uint8_t)text.data[0] : 0);
    return 0;
}

static int char_row(struct invocation *in, size_t row, struct column *out,
                    UNUSED struct error *err) {
    for (size_t i = 0; i < in->count; i++) buffer_put(&out->data, (char)arg_int(in, i, row, 0));
    column_end_row(out);
    return 0;
}

STRING_FUNCTION(ascii, NULL, "s", Int32, 0, ascii_row);
STRING_FUNCTION(char, NULL, "i*", String, 0, char_row);

static int compare_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct slice texts[2];
    for (size_t i = 0; i < 2; i++) {
        struct slice text = arg_string(in, i, row);
        size_t skipped = MIN((uint64_t)arg_int(in, 2 + i, row, 0), text.size);
        texts[i] =
            SLICE(text.data + skipped, MIN(text.size - skipped, (uint64_t)arg_int(in, 4, row, 0)));
    }
    int order = slice_compare(texts[0], texts[1]);
    column_push_int(out, COMPARE(order, 0));
    return 0;
}

STRING_FUNCTION(compareSubstrings, NULL, "ssiii", Int8, 0, compare_row);
