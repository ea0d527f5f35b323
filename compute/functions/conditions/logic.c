// AND, OR, XOR and NOT, in SQL's logic of three values.
#include "compute/column/convert.h"
#include "compute/functions/definition.h"

enum { AND, OR, XOR, NOT };

CPU_CLONES static void fold(int operation, const uint8_t *restrict truth, uint8_t *restrict out,
                            size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = operation == AND  ? out[i] & truth[i]
                 : operation == OR ? out[i] | truth[i]
                                   : out[i] ^ truth[i];
}

// A NULL counts as what leaves the result open: true for AND, false for OR. If the result then is
// still open, it is NULL.
static void fold_batch(const struct invocation *in, size_t first, size_t count,
                       struct column *result) {
    uint8_t truth[NUMBER_BATCH], neutral = in->variant == AND;
    uint8_t *out = (uint8_t *)result->data.data + first;
    uint8_t *nulls = result->type->nullable ? (uint8_t *)result->nulls.data + first : NULL;
    memset(out, neutral || in->variant == NOT, count);
    for (size_t i = 0; i < in->count; i++) {
        const struct column *argument = in->arguments[i];
        column_truth(argument, first, count, truth);
        for (size_t row = 0; nulls && argument->type->nullable && row < count; row++) {
            if (!column_is_null(argument, first + row)) continue;
            truth[row] = neutral;
            nulls[row] = 1;
        }
        fold(in->variant, truth, out, count);
    }
    for (size_t row = 0; nulls && row < count; row++) nulls[row] &= out[row] == neutral;
}

static int execute_logic(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH)
        fold_batch(in, first, MIN(in->rows - first, (size_t)NUMBER_BATCH), *out);
    return 0;
}

static int bind_logic(struct binding *binding, UNUSED struct error *err) {
    bool is_bool = false, nullable = false;
    for (size_t i = 0; i < binding->count; i++) {
        is_bool |= binding->types[i]->kind == TYPE_BOOL;
        nullable |= binding->types[i]->nullable;
    }
    binding->result = type_of(is_bool ? TYPE_BOOL : TYPE_UINT8);
    if (nullable) binding->result = type_nullable(binding->result);
    return 0;
}

#define LOGIC(id, operation, signature_, traits_)                                                  \
    FUNCTION(id, signature_, .traits = TRAIT_ANY_CASE | (traits_), .variant = operation,           \
             .bind = bind_logic, .execute = execute_logic)
LOGIC(and, AND, "nn*", TRAIT_SEES_NULLS);
LOGIC(or, OR, "nn*", TRAIT_SEES_NULLS);
LOGIC(xor, XOR, "nn*", 0);
LOGIC(not, NOT, "n", 0);
