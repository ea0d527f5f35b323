// Functions that look through an array for one answer.
#include "compute/functions/arrays.h"

size_t position_in(struct elements array, const struct column *needle, size_t row) {
    for (size_t i = 0; i < array.count; i++)
        if (column_compare(array.column, array.first + i, needle, row) == 0) return i + 1;
    return 0;
}

enum { HAS, INDEX, COUNT };

static int element_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    size_t found = position_in(array, in->arguments[1], row), count = 0;
    for (; in->variant == COUNT && found;
         found = position_in(array, in->arguments[1], row), count++) {
        array.first += found;
        array.count -= found;
    }
    column_push_uint(out, in->variant == HAS ? found > 0 : in->variant == INDEX ? found : count);
    return 0;
}

#define ELEMENT_SEARCH(id, type, variant_)                                                         \
    REGISTER(function, id) = {.name = #id,                                                         \
                              .signature = "ax",                                                   \
                              .returns = type,                                                     \
                              .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,                       \
                              .variant = variant_,                                                 \
                              .bind = bind_array_and_element,                                      \
                              .each_row = element_row}
ELEMENT_SEARCH(has, "UInt8", HAS);
ELEMENT_SEARCH(indexOf, "UInt64", INDEX);
ELEMENT_SEARCH(countEqual, "UInt64", COUNT);

// The variant is the answer unless some element decides otherwise.
static int overlap_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row), wanted = arg_array(in, 1, row);
    bool answer = in->variant;
    for (size_t i = 0; i < wanted.count && answer == in->variant; i++)
        answer = position_in(array, wanted.column, wanted.first + i) > 0;
    column_push_uint(out, answer);
    return 0;
}

static int bind_overlap(struct binding *binding, struct error *err) {
    const struct type *common = NULL;
    return bind_common(binding, 0, &common, err);
}

#define OVERLAP(id, needs_all)                                                                     \
    REGISTER(function, id) = {.name = #id,                                                         \
                              .signature = "aa",                                                   \
                              .returns = "UInt8",                                                  \
                              .variant = needs_all,                                                \
                              .bind = bind_overlap,                                                \
                              .each_row = overlap_row}
OVERLAP(hasAny, false);
OVERLAP(hasAll, true);

static int substring_row(struct invocation *in, size_t row, struct column *out,
                         UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row), wanted = arg_array(in, 1, row);
    size_t same = 0;
    for (size_t start = 0; same < wanted.count && start + wanted.count <= array.count; start++)
        for (same = 0;
             same < wanted.count && !column_compare(array.column, array.first + start + same,
                                                    wanted.column, wanted.first + same);)
            same++;
    column_push_uint(out, same == wanted.count);
    return 0;
}

REGISTER(function, has_substr) = {.name = "hasSubstr",
                                  .signature = "aa",
                                  .returns = "UInt8",
                                  .bind = bind_overlap,
                                  .each_row = substring_row};

// transform(x, from, to[, otherwise])
static int transform_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements from = arg_array(in, 1, row), to = arg_array(in, 2, row);
    if (from.count != to.count)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The arrays of transform differ in size");
    size_t found = position_in(from, in->arguments[0], row);
    if (found)
        column_push_row(out, to.column, to.first + found - 1);
    else
        column_push_row(out, in->arguments[in->count > 3 ? 3 : 0], row);
    return 0;
}

static int bind_transform(struct binding *binding, struct error *err) {
    const struct type **types = binding->types, *key = NULL;
    const struct type *all[] = {types[0], types[1]->children[0], types[2]->children[0],
                                types[binding->count - 1]};
    bool has_otherwise = binding->count > 3;
    TRY(type_common(all, has_otherwise ? 2 : 3, &key, err));
    binding->result = key;
    if (has_otherwise) TRY(type_common(all + 2, 2, &binding->result, err));
    TRY(bind_as(binding, 0, key, err));
    TRY(bind_as(binding, 1, type_array(key), err));
    TRY(bind_as(binding, 2, type_array(binding->result), err));
    return has_otherwise ? bind_as(binding, 3, binding->result, err) : 0;
}

REGISTER(function, transform) = {.name = "transform",
                                 .signature = "xAA|x",
                                 .traits = TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE,
                                 .bind = bind_transform,
                                 .each_row = transform_row};
