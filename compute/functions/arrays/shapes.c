// Arrays in another shape or order: windows, transposition and shuffling.
#include "base/random.h"
#include "compute/functions/arrays/arrays.h"

static int shingles_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements array = arg_array(in, 0, row);
    uint64_t size = arg_int(in, 1, row, 0);
    if (size - 1 >= array.count)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "A shingle has from one element to as many as the array");
    for (size_t i = 0; i + size <= array.count; i++) {
        TRY(column_append(out->children[0]->children[0], array.column, array.first + i, size, err));
        column_push_nested(out->children[0]);
    }
    column_push_nested(out);
    return 0;
}

static int bind_shingles(struct binding *binding, UNUSED struct error *err) {
    binding->result = type_array(binding->types[0]);
    return 0;
}

FUNCTION(arrayShingles, "ai", .flags = FUNCTION_MAY_FAIL, .bind = bind_shingles,
         .each_row = shingles_row);

static int transpose_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements lines = arg_array(in, 0, row);
    const uint64_t *starts = column_offsets(lines.column) + lines.first;
    size_t width = lines.count ? starts[1] - starts[0] : 0;
    for (size_t i = 0; i < lines.count; i++)
        if (starts[i + 1] - starts[i] != width)
            return FAIL(err, ERR_SIZES_OF_ARRAYS_DONT_MATCH,
                        "The inner arrays of arrayTranspose differ in size");
    for (size_t place = 0; place < width; place++) {
        for (size_t i = 0; i < lines.count; i++)
            column_push_row(out->children[0]->children[0], lines.column->children[0],
                            starts[i] + place);
        column_push_nested(out->children[0]);
    }
    column_push_nested(out);
    return 0;
}

static int bind_transpose(struct binding *binding, struct error *err) {
    const struct type *line = binding->types[0]->children[0];
    binding->result = binding->types[0];
    return line->kind == TYPE_ARRAY && !line->is_map
               ? 0
               : bind_refuse(binding, 0, "an array of arrays", err);
}

FUNCTION(arrayTranspose, "a", .flags = FUNCTION_MAY_FAIL, .bind = bind_transpose,
         .each_row = transpose_row);

// The variant is the position of the optional seed.
static int execute_shuffle(struct invocation *in, struct column **out, struct error *err) {
    struct random random = {arg_int(in, in->variant, 0, (int64_t)random_u64())};
    AUTO(column) *flat = NULL, *shuffled = NULL;
    AUTO_DATA uint32_t *order = NULL;
    TRY(column_flatten(in->arguments[0], &flat, err));
    const uint64_t *offsets = column_offsets(flat);
    TRY(data_resize(&order, (offsets[in->rows] + 1) * sizeof *order, err));
    for (size_t row = 0; row < in->rows; row++)
        for (size_t i = offsets[row]; i < offsets[row + 1]; i++) {
            size_t other = offsets[row] + random_below(&random, i - offsets[row] + 1);
            order[i] = i;
            SWAP(order[i], order[other]);
        }
    TRY(column_gather(flat->children[0], order, offsets[in->rows], &shuffled, err));
    *out = column_nest(in->binding->result, shuffled, flat);
    return 0;
}

enum { RANDOM = FUNCTION_VOLATILE | FUNCTION_RANDOM };
FUNCTION(arrayShuffle, "a|I", .flags = RANDOM, .variant = 1, .bind = bind_like_first,
         .execute = execute_shuffle);
FUNCTION(arrayPartialShuffle, "a|iI", .flags = RANDOM, .variant = 2, .bind = bind_like_first,
         .execute = execute_shuffle);
FORMULA(arrayRandomSample, "ai", "arraySlice(arrayShuffle(a), 1, b)", .flags = RANDOM);
