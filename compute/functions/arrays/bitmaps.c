// Bitmaps: sets of integers, held as states of groupBitmap. They are worked on as sorted arrays.
#include "compute/aggregates/bitmap.h"
#include "compute/functions/definition.h"

static int array_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    TRY(bitmap_list(arg_string(in, 0, row), out->children[0], err));
    column_push_nested(out);
    return 0;
}

static int bind_array(struct binding *binding, struct error *err) {
    const struct type *element = bitmap_element(binding->types[0]);
    if (!element) return bind_refuse(binding, 0, "a bitmap", err);
    binding->result = type_array(element);
    return 0;
}

FUNCTION(bitmapToArray, "x", .flags = FUNCTION_MAY_FAIL, .bind = bind_array, .each_row = array_row);

static int build_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    return bitmap_push(array.column, array.first, array.count, out, err);
}

static int bind_build(struct binding *binding, struct error *err) {
    binding->result =
        type_state(&(struct state_type){"groupBitmap", "", binding->types[0]->children, 1});
    return bitmap_element(binding->result) ? 0
                                           : bind_refuse(binding, 0, "an array of integers", err);
}

FUNCTION(bitmapBuild, "a", .bind = bind_build, .each_row = build_row);

#define A "bitmapToArray(a)"
#define B "bitmapToArray(b)"
#define COMBINATION(id, function)                                                                  \
    FORMULA(id, "xx", "bitmapBuild(" function "(" A ", " B "))");                                  \
    FORMULA(id##Cardinality, "xx", "length(" function "(" A ", " B "))")
COMBINATION(bitmapAnd, "arrayIntersect");
COMBINATION(bitmapOr, "arrayUnion");
COMBINATION(bitmapXor, "arraySymmetricDifference");
COMBINATION(bitmapAndnot, "arrayExcept");
FORMULA(bitmapCardinality, "x", "length(" A ")");
FORMULA(bitmapContains, "xn", "has(" A ", b)");
FORMULA(bitmapHasAny, "xx", "bitmapAndCardinality(a, b) > 0");
FORMULA(bitmapHasAll, "xx", "bitmapAndnotCardinality(b, a) = 0");

// A negative member counts as the unsigned number with its bits. The variant says which end.
static int bind_extreme(struct binding *binding, struct error *err) {
    const struct type *element = bitmap_element(binding->types[0]);
    if (!element) return bind_refuse(binding, 0, "a bitmap", err);
    uint64_t empty = !binding->variant ? 0 : element->width == 8 ? UINT64_MAX : UINT32_MAX;
    return bind_to_formula(
        binding,
        arena_printf(binding->arena, "toUInt64(if(empty(" A "), %lu, toUInt%zu(" A "[%s])))", empty,
                     8 * (size_t)element->width, binding->variant ? "1" : "negate(1)"),
        err);
}

FUNCTION(bitmapMin, "x", .variant = true, .bind = bind_extreme);
FUNCTION(bitmapMax, "x", .bind = bind_extreme);

// The position at which a number is, or would be.
#define PLACE(number) "toInt64(indexOf(arraySort(arrayPushBack(" A ", " number ")), " number "))"
FORMULA(subBitmap, "xnn", "bitmapBuild(arraySlice(" A ", b + 1, c))");
FORMULA(bitmapSubsetLimit, "xnn", "bitmapBuild(arraySlice(" A ", " PLACE("b") ", c))");
FORMULA(bitmapSubsetInRange, "xnn",
        "bitmapSubsetLimit(a, b, toUInt64(greatest(" PLACE("c") " - " PLACE("b") ", 0)))");
