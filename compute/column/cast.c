#include "compute/column/cast.h"

#include "compute/column/cast_number.h"
#include "compute/column/decimals.h"
#include "compute/column/text.h"
#include "compute/types/state_type.h"
#include "compute/types/wide.h"

// The element of `from` that fills an element of `to`: by name if all of its names are there.
static size_t source_element(const struct type *from, const struct type *to, size_t index) {
    size_t source = index, found = 0;
    for (size_t i = 0; from->child_names && to->child_names && i < to->child_count; i++)
        for (size_t j = 0; j < from->child_count; j++) {
            if (!text_equal(to->child_names[i], from->child_names[j])) continue;
            found++;
            if (i == index) source = j;
        }
    return found == to->child_count ? source : index;
}

// What a tuple of keys and values is cast to on its way to a Map.
static const struct type *pair_of_arrays(const struct type *map) {
    const struct type *const *sides = map->children[0]->children;
    return type_tuple((const struct type *[]){type_array(sides[0]), type_array(sides[1])}, 2);
}

static bool is_exact_number(const struct type *type) {
    return (type_holds_number(type) && !type_is_enum(type)) || type_is_decimal(type);
}

// A UUID and an IPv6 also convert as the 128-bit numbers that they are.
static bool converts_by_units(const struct type *from, const struct type *to) {
    if (to->is_wide_integer && (from->kind == TYPE_UUID || from->kind == TYPE_IPV6)) return true;
    if (from->is_wide_integer && to->kind == TYPE_IPV6) return true;
    return (type_is_decimal(from) || type_is_decimal(to)) && is_exact_number(from) &&
           is_exact_number(to);
}

static bool can_cast(const struct type *from, const struct type *to) {
    if (to->state && from->state) return states_are_alike(from->state, to->state);
    if (to->state) return from->kind == TYPE_NOTHING || (type_is_string(from) && !from->state);
    if (from->bare == to->bare || from->kind == TYPE_NOTHING || type_is_string(to)) return true;
    if (type_is_string(from)) return to->kind != TYPE_NOTHING;
    if (from->kind == TYPE_INTERVAL && to->kind == TYPE_INTERVAL) return false;
    if (type_is_decimal(from) || type_is_decimal(to)) return converts_by_units(from, to);
    if (type_is_address(from) && type_is_address(to)) return true;
    if (to->is_map && from->kind == TYPE_TUPLE) return can_cast(from, pair_of_arrays(to));
    if (type_holds_number(from) && type_holds_number(to)) return true;
    if (!type_is_nested(from) || from->kind != to->kind || from->child_count != to->child_count)
        return false;
    for (size_t i = 0; i < from->child_count; i++)
        if (!can_cast(from->children[source_element(from, to, i)], to->children[i])) return false;
    return true;
}

int cast_check(const struct type *from, const struct type *to, struct error *err) {
    if (can_cast(from, to)) return 0;
    return FAIL(err, ERR_CANNOT_CONVERT_TYPE, "Cannot convert %s to %s", from->name, to->name);
}

static bool is_lenient(enum cast_mode mode) { return mode != CAST_PLAIN && mode != CAST_INSERT; }

// A FixedString's text ends where its padding begins.
static struct slice text_of(const struct column *column, size_t row, struct buffer *scratch) {
    struct slice text = value_text(column, row, scratch);
    if (column->type->kind == TYPE_FIXED_STRING)
        while (text.size && !text.data[text.size - 1]) text.size--;
    return text;
}

static int print_values(const struct column *column, struct column *result, struct error *err) {
    AUTO(buffer) scratch = {0};
    for (size_t row = 0; row < column->rows; row++) {
        if (column_is_null(column, row)) {
            column_push_default(result);
        } else if (column->type->kind == TYPE_FIXED_STRING) {
            column_push_string(result, text_of(column, row, &scratch));
        } else {
            value_print_text(column, row, &result->data);
            column_end_row(result);
        }
    }
    return tracker_check(err);
}

// A cast has other codes than an input format for some texts, as in ClickHouse.
static int cast_parse_error(const struct type *type, struct slice text, enum parse_result result,
                            struct error *err) {
    int code = value_parse_error(type, text, result, err);
    bool is_whole = type->kind <= TYPE_INT64 || type->is_wide_integer;
    if (!text.size && (is_whole || type_is_decimal(type))) code = ERR_ATTEMPT_TO_READ_AFTER_EOF;
    if (!text.size) return err->code = code;
    if (is_whole && *text.data == '-' && type->bare->name[0] == 'U') code = ERR_CANNOT_PARSE_NUMBER;
    if (type_is_float(type) && *text.data >= '0' && *text.data <= '9') code = ERR_CANNOT_PARSE_TEXT;
    return err->code = code;
}

static int parse_values(const struct column *column, enum cast_mode mode, uint8_t *rejected,
                        struct column *result, struct error *err) {
    value_parser_fn *parse = value_parser(result->type);
    bool strict = mode == CAST_EXACT || (is_lenient(mode) && type_is_whole(result->type));
    AUTO(buffer) scratch = {0};
    for (size_t row = 0; row < column->rows; row++) {
        if (!column_is_null(column, row)) {
            struct slice text = text_of(column, row, &scratch);
            enum parse_result outcome = parse(result, text, strict ? PARSE_STRICT : PARSE_CAST);
            if (outcome == PARSE_OK) continue;
            if (!is_lenient(mode)) return cast_parse_error(result->type, text, outcome, err);
            if (rejected) rejected[row] = 1;
        }
        column_push_default(result);
    }
    return 0;
}

static int cast_nested(const struct column *column, enum cast_mode mode, struct column *result,
                       struct error *err) {
    for (size_t i = 0; i < result->type->child_count; i++) {
        AUTO(column) *child = NULL, *flat = NULL;
        TRY(column_cast(column->children[source_element(column->type, result->type, i)],
                        result->type->children[i], mode, &child, err));
        TRY(column_flatten(child, &flat, err));
        SWAP(result->children[i], flat);
    }
    result->offsets.size = 0;
    buffer_append(&result->offsets, column->offsets.data, column->offsets.size);
    result->rows = column->rows;
    return 0;
}

// Converts the values of a flat column to a bare type. Those behind NULLs never fail.
static int cast_values(const struct column *column, const struct type *to, enum cast_mode mode,
                       uint8_t *rejected, struct column **out, struct error *err) {
    const struct type *from = column->type;
    bool same_bytes =
        from->width == to->width && ((from->kind == TYPE_IPV6 && to->kind == TYPE_FIXED_STRING) ||
                                     (from->kind == TYPE_FIXED_STRING && to->kind == TYPE_IPV6));
    if (from->bare == to || same_bytes || (from->state && to->state))
        return *out = column_view(column, to), 0;
    if (converts_by_units(from, to)) return cast_decimal(column, to, mode, rejected, out, err);
    if (to->is_map && from->kind == TYPE_TUPLE) {
        AUTO(column) *pair = NULL;
        TRY(column_cast(column, pair_of_arrays(to), mode, &pair, err));
        return column_zip(to, pair->children, out, err);
    }
    if (type_holds_number(from) && type_holds_number(to))
        return cast_number(column, to, mode, rejected, out, err);
    AUTO(column) *result = column_empty(to);
    TRY(column_reserve(result, column->rows, err));
    if (from->kind == TYPE_NOTHING)
        for (size_t row = 0; row < column->rows; row++) column_push_default(result);
    else if (to->kind == TYPE_STRING)
        TRY(print_values(column, result, err));
    else if (type_is_nested(from) && type_is_nested(to))
        TRY(cast_nested(column, mode, result, err));
    else
        TRY(parse_values(column, mode, rejected, result, err));
    *out = MOVE(result);
    return 0;
}

static int default_where(const struct column *values, const uint8_t *flags, struct column **out,
                         struct error *err) {
    AUTO(column) *result = column_empty(values->type);
    TRY(column_reserve(result, values->rows, err));
    for (size_t row = 0; row < values->rows; row++)
        if (flags[row])
            column_push_default(result);
        else
            column_push_row(result, values, row);
    *out = MOVE(result);
    return 0;
}

static int refuse_null(const struct type *from, const struct type *to, struct error *err) {
    return FAIL_HINT(err,
                     from->kind == TYPE_NOTHING ? ERR_CANNOT_CONVERT_TYPE
                                                : ERR_CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN,
                     "Make the type Nullable, or give a value with ifNull.",
                     "Cannot convert NULL to %s", to->name);
}

static int cast_flat(const struct column *column, const struct type *to, enum cast_mode mode,
                     struct column **out, struct error *err) {
    size_t rows = column->rows;
    const uint8_t *nulls = column_nulls(column);
    if (nulls && !to->nullable && mode == CAST_PLAIN && memchr(nulls, 1, rows))
        return refuse_null(column->type, to, err);
    AUTO_DATA uint8_t *missing = NULL;
    if (nulls || to->nullable || mode == CAST_EXACT) TRY(data_zeroed(&missing, rows + 1, err));
    if (nulls && missing) memcpy(missing, nulls, rows);
    AUTO(column) *values = NULL, *filled = NULL;
    TRY(cast_values(column, to->bare, mode, missing, &values, err));
    if (missing && !to->nullable && memchr(missing, 1, rows))
        TRY(default_where(values, missing, &filled, err));
    *out = column_view(filled ? filled : values, to);
    if (missing && to->nullable) memcpy((*out)->nulls.data, missing, rows);
    return 0;
}

static int cast_dictionary(const struct column *column, const struct type *to, enum cast_mode mode,
                           struct column **out, struct error *err) {
    AUTO(column) *values = NULL, *flat = NULL;
    // A value that fails may be one that no row uses.
    if (column->values->rows <= column->rows &&
        cast_flat(column->values, to, mode, &values, err) == 0) {
        TRY(column_create_dictionary(values, column->rows, out, err));
        memcpy(column_data_mut(*out), column_codes(column), column->data.size);
        return 0;
    }
    TRY(column_flatten(column, &flat, err));
    return cast_flat(flat, to, mode, out, err);
}

int column_cast(const struct column *column, const struct type *to, enum cast_mode mode,
                struct column **out, struct error *err) {
    const struct type *from = column->type;
    if (mode == CAST_EXACT || mode == CAST_OR_NULL) to = type_nullable(to);
    if (from->bare == to->bare && from->nullable <= to->nullable) {
        *out = column_view(column, to);
        return 0;
    }
    TRY(cast_check(from, to, err));
    if (column->shape == COLUMN_DICTIONARY) return cast_dictionary(column, to, mode, out, err);
    if (column->shape == COLUMN_FLAT) return cast_flat(column, to, mode, out, err);
    AUTO(column) *value = NULL;
    if (column->rows) TRY(cast_flat(column->values, to, mode, &value, err));
    *out = value ? column_constant(value, 0, column->rows) : column_empty(to);
    return 0;
}
