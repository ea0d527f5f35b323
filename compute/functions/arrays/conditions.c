// Functions of an array of conditions, which a lambda usually makes: see expression/lambda.c.
#include "compute/column/convert.h"
#include "compute/functions/arrays/arrays.h"

enum { EXISTS, ALL, COUNT, FIRST_INDEX, LAST_INDEX, FILTER, FIRST, LAST, FILL, SPLIT };
enum { BACKWARD = 1 << 4 }; // for the last two

// A byte for each element of the last argument, worked out once for a block.
static const uint8_t *truths_of(struct invocation *in, struct elements conditions) {
    size_t count = conditions.column->rows;
    if (!in->scratch.data) {
        uint8_t *truths = buffer_extend(&in->scratch, count);
        for (size_t first = 0; first < count; first += NUMBER_BATCH)
            column_truth(conditions.column, first, MIN(count - first, (size_t)NUMBER_BATCH),
                         truths + first);
    }
    return (const uint8_t *)in->scratch.data + conditions.first;
}

// From 1; 0 if no condition holds.
static size_t position_of(const uint8_t *truths, size_t count, bool last) {
    const uint8_t *found = last ? memrchr(truths, 1, count) : memchr(truths, 1, count);
    return found ? found - truths + 1 : 0;
}

static int summary_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    struct elements conditions = arg_array(in, 0, row);
    const uint8_t *truths = truths_of(in, conditions);
    size_t count = 0;
    for (size_t i = 0; i < conditions.count; i++) count += truths[i];
    column_push_uint(out, in->variant == EXISTS ? count > 0
                          : in->variant == ALL  ? count == conditions.count
                          : in->variant == COUNT
                              ? count
                              : position_of(truths, conditions.count, in->variant == LAST_INDEX));
    return 0;
}

static int bind_conditions(struct binding *binding, struct error *err) {
    const struct type *condition = binding->types[binding->count - 1]->children[0];
    if (type_is_number(condition) || condition->kind == TYPE_NOTHING) return 0;
    return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT, "The condition of %s must be a number, not %s",
                binding->call.function->name, condition->name);
}

#define SUMMARY(id, type, variant_)                                                                \
    FUNCTION(id, "a", .returns = type, .variant = variant_, .bind = bind_conditions,               \
             .each_row = summary_row)
SUMMARY(arrayExists, "UInt8", EXISTS);
SUMMARY(arrayAll, "UInt8", ALL);
SUMMARY(arrayCount, "UInt32", COUNT);
SUMMARY(arrayFirstIndex, "UInt32", FIRST_INDEX);
SUMMARY(arrayLastIndex, "UInt32", LAST_INDEX);

static void push_pieces(struct elements array, const uint8_t *truths, bool cuts_after,
                        struct column *pieces) {
    for (size_t i = 0; i < array.count; i++) {
        column_push_row(pieces->children[0], array.column, array.first + i);
        if (i + 1 == array.count || truths[i + !cuts_after]) column_push_nested(pieces);
    }
}

static int choice_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row), conditions = arg_array(in, 1, row);
    TRY(check_same_size(in, array, conditions, err));
    const uint8_t *truths = truths_of(in, conditions);
    if (in->variant == FIRST || in->variant == LAST) {
        size_t position = position_of(truths, array.count, in->variant == LAST);
        if (!position) return column_push_default(out), 0;
        return column_push_row(out, array.column, array.first + position - 1), 0;
    }
    bool splits = (in->variant & ~BACKWARD) == SPLIT;
    if (splits) push_pieces(array, truths, in->variant & BACKWARD, out->children[0]);
    for (size_t i = 0, kept = 0; !splits && i < array.count; i++) {
        if (truths[i]) kept = i;
        while (in->variant & BACKWARD && (kept < i || (!truths[kept] && kept + 1 < array.count)))
            kept++;
        if (truths[i] || in->variant != FILTER)
            column_push_row(out->children[0], array.column, array.first + kept);
    }
    column_push_nested(out);
    return 0;
}

static int bind_choice(struct binding *binding, struct error *err) {
    const struct type *type = binding->types[0];
    if (binding->variant == FIRST || binding->variant == LAST) type = type->children[0];
    if (strstr(binding->call.function->name, "OrNull")) type = type_nullable(type);
    binding->result = (binding->variant & ~BACKWARD) == SPLIT ? type_array(type) : type;
    return bind_conditions(binding, err);
}

#define CHOICE(id, variant_)                                                                       \
    FUNCTION(id, "aa", .traits = TRAIT_INTERNAL, .variant = variant_, .bind = bind_choice,         \
             .each_row = choice_row)
CHOICE(arrayFilterBy, FILTER);
CHOICE(arrayFirstBy, FIRST);
CHOICE(arrayLastBy, LAST);
CHOICE(arrayFirstOrNullBy, FIRST);
CHOICE(arrayLastOrNullBy, LAST);
CHOICE(arrayFillBy, FILL);
CHOICE(arraySplitBy, SPLIT);
CHOICE(arrayReverseFillBy, FILL | BACKWARD);
CHOICE(arrayReverseSplitBy, SPLIT | BACKWARD);
