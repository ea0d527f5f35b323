// Conversions to types with parameters that give a default for what does not convert.
#include "compute/functions/definition.h"

#define OR_DEFAULT(id, signature, formula)                                                         \
    FORMULA(id, signature, formula, .traits = TRAIT_SEES_NULLS)
// The type is that of an example.
#define LIKE(example) "accurateCastOrDefault(a, toTypeName(" example "))"
#define LIKE_OR(example, otherwise)                                                                \
    LIKE(example) "; accurateCastOrDefault(a, toTypeName(" example "), " otherwise ")"

OR_DEFAULT(toDateOrDefault, "x|x", LIKE_OR("toDate(0)", "b"));
OR_DEFAULT(
    toDate32OrDefault, "x|x",
    "accurateCastOrDefault(a, 'Date32', '1900-01-01'); accurateCastOrDefault(a, 'Date32', b)");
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
