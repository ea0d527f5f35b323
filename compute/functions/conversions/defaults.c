// Conversions to dates, times and Decimals that give a default for what does not convert.
#include "compute/functions/definition.h"

#define OR_DEFAULT(id, signature, formula)                                                         \
    FORMULA(id, signature, formula, .traits = TRAIT_SEES_NULLS)
// The type is that of an example.
#define LIKE(example) "accurateCastOrDefault(a, toTypeName(" example "))"
#define LIKE_OR(example, otherwise)                                                                \
    LIKE(example) "; accurateCastOrDefault(a, toTypeName(" example "), " otherwise ")"

OR_DEFAULT(toDateTime64OrDefault, "xI|Sx",
           LIKE("toDateTime64(0, b)") ";" LIKE_OR("toDateTime64(0, b, c)", "d"));
OR_DEFAULT(toDecimal32OrDefault, "xI|x", LIKE_OR("toDecimal32(0, b)", "c"));
OR_DEFAULT(toDecimal64OrDefault, "xI|x", LIKE_OR("toDecimal64(0, b)", "c"));
OR_DEFAULT(toDecimal128OrDefault, "xI|x", LIKE_OR("toDecimal128(0, b)", "c"));
OR_DEFAULT(toDecimal256OrDefault, "xI|x", LIKE_OR("toDecimal256(0, b)", "c"));

// The zone may be left out before the default.
static int bind_time(struct binding *binding, struct error *err) {
    bool is_zoneless = binding->count == 2 && !type_is_string(binding->types[1]);
    return is_zoneless ? bind_to_formula(binding, "accurateCastOrDefault(a, 'DateTime', b)", err)
                       : bind_formula(binding, err);
}

FUNCTION(toDateTimeOrDefault, "x|xx", .traits = TRAIT_SEES_NULLS,
         .data = LIKE("toDateTime(0)") ";" LIKE_OR("toDateTime(0, b)", "c"), .bind = bind_time);

// The data is the date without a default. Text may have a time of day, which is dropped.
static int bind_date(struct binding *binding, struct error *err) {
    const char *type = binding->result->name;
    const char *otherwise = binding->count > 1 ? "b" : binding->call.function->data;
    const char *value = type_is_string(binding->types[0])
                            ? arena_printf(binding->arena, "to%sOrNull(a)", type)
                            : "a";
    return bind_to_formula(
        binding,
        arena_printf(binding->arena, "accurateCastOrDefault(%s, '%s', %s)", value, type, otherwise),
        err);
}

FUNCTION(toDateOrDefault, "x|x", .returns = "Date", .traits = TRAIT_SEES_NULLS, .data = "0",
         .bind = bind_date);
FUNCTION(toDate32OrDefault, "x|x", .returns = "Date32", .traits = TRAIT_SEES_NULLS,
         .data = "'1900-01-01'", .bind = bind_date);
