// The narrowest type that holds the values of several.
#include "base/buffer.h"
#include "base/vector.h"
#include "compute/types/wide.h"

typedef VECTOR(const struct type *) type_list;

static const struct type *common_of(const struct type *const *types, size_t count);

static bool all(const type_list *types, bool (*test)(const struct type *)) {
    for (size_t i = 0; i < types->count; i++)
        if (!test(types->items[i])) return false;
    return true;
}

static bool is_number_or_enum(const struct type *type) {
    return type_is_number(type) || type->is_wide_integer || type_is_enum(type) ||
           type->kind == TYPE_IPV4;
}

static bool is_string_or_enum(const struct type *type) {
    return (type_is_string(type) && !type->state) || type_is_enum(type);
}

static const struct type *common_number(const type_list *types) {
    size_t signed_width = 0, unsigned_width = 0, float_width = 0, most = 8;
    for (size_t i = 0; i < types->count; i++) {
        const struct type *type = types->items[i];
        size_t *widest = type_is_float(type)      ? &float_width
                         : units_are_signed(type) ? &signed_width
                                                  : &unsigned_width;
        *widest = MAX(*widest, type->width);
        if (type->is_wide_integer) most = WIDE_BYTES;
    }
    if (float_width) {
        size_t width = MAX(float_width, 2 * MAX(signed_width, unsigned_width));
        return width > 8 ? NULL : type_of(width == 8 ? TYPE_FLOAT64 : TYPE_FLOAT32);
    }
    if (!signed_width) return type_any_integer(unsigned_width, false);
    size_t width = MAX(signed_width, 2 * unsigned_width);
    return width > most ? NULL : type_any_integer(width, true);
}

static const struct type *common_decimal(const type_list *types) {
    static const unsigned integer_digits[] = {[1] = 3, [2] = 5, [4] = 10, [8] = 19};
    unsigned scale = 0, whole = 0;
    size_t width = 0;
    bool alike = true;
    for (size_t i = 0; i < types->count; i++) {
        const struct type *type = types->items[i];
        if (type->is_wide_integer) return NULL;
        if (type_is_float(type)) return type_of(TYPE_FLOAT64);
        alike &= type_is_decimal(type) && type->width == types->items[0]->width &&
                 type->scale == types->items[0]->scale;
        scale = MAX(scale, type->scale);
        if (type_is_decimal(type))
            width = MAX(width, type->width);
        else
            whole = MAX(whole, integer_digits[type->width] + (type->kind == TYPE_UINT64));
    }
    if (alike) return types->items[0]; // as in ClickHouse, where the precision is only a label
    while (width < 16 && whole + scale > decimal_digits(width)) width *= 2;
    return type_decimal(decimal_digits(width), scale);
}

static const struct type *common_temporal(const type_list *types) {
    const struct type *finest = types->items[0];
    bool before_1970 = false;
    for (size_t i = 0; i < types->count; i++) {
        const struct type *type = types->items[i];
        if (type->kind > finest->kind || type->scale > finest->scale) finest = type;
        before_1970 |= type->kind == TYPE_DATE32;
    }
    return before_1970 && finest->kind == TYPE_DATETIME ? type_datetime64(0, finest->zone) : finest;
}

// Of tuples of one size; NULL unless all have the same.
static const char *const *shared_names(const type_list *types) {
    const struct type *first = types->items[0];
    EACH (type, types)
        for (size_t i = 0; i < first->child_count; i++)
            if (!(*type)->child_names ||
                !text_equal((*type)->child_names[i], first->child_names[i]))
                return NULL;
    return first->child_names;
}

static const struct type *common_nested(const type_list *types) {
    const struct type *first = types->items[0];
    for (size_t i = 1; i < types->count; i++)
        if (types->items[i]->kind != first->kind || types->items[i]->is_map != first->is_map ||
            types->items[i]->child_count != first->child_count)
            return NULL;
    AUTO_FREE type_list children = {0}, candidates = {0};
    for (size_t child = 0; child < first->child_count; child++) {
        candidates.count = 0;
        for (size_t i = 0; i < types->count; i++)
            VECTOR_PUSH(&candidates, types->items[i]->children[child]);
        const struct type *common = common_of(candidates.items, candidates.count);
        if (!common) return NULL;
        if (first->is_map) return type_map(common->children[0], common->children[1]);
        if (first->kind == TYPE_ARRAY) return type_array(common);
        VECTOR_PUSH(&children, common);
    }
    return type_named_tuple(children.items, shared_names(types), children.count);
}

static const struct type *common_bare(const type_list *types) {
    if (types->count == 0) return type_of(TYPE_NOTHING);
    if (types->count == 1) return types->items[0];
    if (all(types, is_number_or_enum)) return common_number(types);
    if (all(types, type_is_numeric)) return common_decimal(types);
    if (all(types, type_is_address)) return type_of(TYPE_IPV6);
    if (all(types, is_string_or_enum)) return type_of(TYPE_STRING);
    if (all(types, type_is_temporal)) return common_temporal(types);
    return all(types, type_is_nested) ? common_nested(types) : NULL;
}

static const struct type *common_of(const struct type *const *types, size_t count) {
    AUTO_FREE type_list bare = {0};
    bool nullable = false, low_cardinality = true;
    for (size_t i = 0; i < count; i++) {
        nullable |= types[i]->nullable;
        if (types[i]->kind == TYPE_NOTHING) continue;
        low_cardinality &= types[i]->low_cardinality;
        if (!bare.count || bare.items[bare.count - 1] != types[i]->bare)
            VECTOR_PUSH(&bare, types[i]->bare);
    }
    const struct type *common = common_bare(&bare);
    if (!common || (nullable && type_is_nested(common))) return NULL;
    if (nullable) common = type_nullable(common);
    return low_cardinality ? type_low_cardinality(common) : common;
}

int type_common(const struct type *const *types, size_t count, const struct type **out,
                struct error *err) {
    *out = common_of(types, count);
    if (*out) return 0;
    AUTO(buffer) names = {0};
    for (size_t i = 0; i < count && names.size < sizeof err->message; i++)
        if (i == 0 || types[i] != types[i - 1])
            buffer_printf(&names, "%s%s", i ? ", " : "", types[i]->name);
    return FAIL_HINT(err, ERR_NO_COMMON_TYPE, "Convert them to one type with CAST.",
                     "There is no type that holds all of %s", buffer_text(&names));
}
