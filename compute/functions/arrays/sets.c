// Functions that tell equal elements apart: numbering them, and arrays as sets.
#include "compute/column/key_table.h"
#include "compute/functions/arrays/arrays.h"

// The elements of a block's arrays, numbered so that equal ones have equal numbers.
struct numbering {
    struct block *arrays; // flat or constant
    uint32_t **ids;       // for each argument
    uint32_t *counts;     // for each number: zero between rows
};

static void numbering_cleanup(struct numbering *numbering) {
    for (size_t i = 0; numbering->arrays && i < numbering->arrays->count; i++)
        data_free(numbering->ids[i]);
    mem_free(numbering->ids);
    data_free(numbering->counts);
    block_destroy(numbering->arrays);
}

static int numbering_init(struct numbering *out, const struct invocation *in, struct error *err) {
    AUTO(key_table) *table = key_table_create(in->arguments[0]->type->children, 1);
    out->arrays = block_create(in->count, in->rows);
    out->ids = mem_alloc(in->count * sizeof *out->ids);
    for (size_t i = 0; i < in->count; i++) {
        if (in->arguments[i]->shape == COLUMN_CONST)
            out->arrays->columns[i] = column_ref(in->arguments[i]);
        else
            TRY(column_flatten(in->arguments[i], &out->arrays->columns[i], err));
        struct column *const *elements =
            column_resolve(out->arrays->columns[i], &(size_t){0})->children;
        TRY(data_resize(&out->ids[i], ((*elements)->rows + 1) * sizeof **out->ids, err));
        TRY(key_table_insert(table, elements, (*elements)->rows, out->ids[i], err));
    }
    return data_zeroed(&out->counts, (key_table_count(table) + 1) * sizeof *out->counts, err);
}

static const uint64_t *range_of(const struct numbering *numbering, size_t array, size_t row) {
    const struct column *flat = column_resolve(numbering->arrays->columns[array], &row);
    return column_offsets(flat) + row;
}

enum { OCCURRENCE, DENSE, EXCEPT, INTERSECTION, UNION, SYMMETRIC_DIFFERENCE };

// An element's count becomes the number of arrays in a row, from the first, that have it.
static void count_arrays(const struct numbering *numbering, size_t row) {
    for (size_t array = 0; array < numbering->arrays->count; array++) {
        const uint64_t *range = range_of(numbering, array, row);
        for (size_t i = range[0]; i < range[1]; i++) {
            uint32_t *count = &numbering->counts[numbering->ids[array][i]];
            *count += *count == array;
        }
    }
}

static void clear_counts(const struct numbering *numbering, size_t array, size_t row) {
    const uint64_t *range = range_of(numbering, array, row);
    for (size_t i = range[0]; i < range[1]; i++) numbering->counts[numbering->ids[array][i]] = 0;
}

static void push_results(const struct numbering *numbering, int variant, size_t array, size_t row,
                         struct column *out) {
    const uint32_t pushed = UINT32_MAX;
    const struct column *source = column_resolve(numbering->arrays->columns[array], &(size_t){0});
    const uint64_t *range = range_of(numbering, array, row);
    for (size_t i = range[0], different = 0; i < range[1]; i++) {
        uint32_t *count = &numbering->counts[numbering->ids[array][i]];
        bool in_all = *count == numbering->arrays->count;
        if (variant == OCCURRENCE) {
            column_push_uint(out, ++*count);
        } else if (variant == DENSE) {
            column_push_uint(out, *count ? *count : (*count = ++different));
        } else if (*count != pushed && (variant == UNION || in_all == (variant == INTERSECTION))) {
            column_push_row(out, source->children[0], i);
            if (variant != EXCEPT) *count = pushed;
        }
    }
}

static int execute_numbered(struct invocation *in, struct column **out, struct error *err) {
    AUTO(numbering) numbering = {0};
    TRY(numbering_init(&numbering, in, err));
    AUTO(column) *result = column_empty(in->binding->result);
    for (size_t row = 0; row < in->rows; row++) {
        if (in->variant >= EXCEPT) count_arrays(&numbering, row);
        for (size_t i = 0; i < (in->variant >= UNION ? in->count : 1); i++)
            push_results(&numbering, in->variant, i, row, result->children[0]);
        for (size_t i = 0; i < in->count; i++) clear_counts(&numbering, i, row);
        column_push_nested(result);
        if (check_is_due(row)) TRY(invocation_check(in, err));
    }
    *out = MOVE(result);
    return 0;
}

static int bind_sets(struct binding *binding, struct error *err) {
    return bind_common(binding, 0, &binding->result, err);
}

#define NUMBERED(id, signature, variant_, ...)                                                     \
    FUNCTION(id, signature, .variant = variant_, .execute = execute_numbered, __VA_ARGS__)
NUMBERED(arrayEnumerateUniq, "a*", OCCURRENCE, .returns = "Array(UInt32)", .bind = bind_zipped);
NUMBERED(arrayEnumerateDense, "a*", DENSE, .returns = "Array(UInt32)", .bind = bind_zipped);
NUMBERED(arrayExcept, "aa", EXCEPT, .bind = bind_sets);
NUMBERED(arrayIntersect, "a*", INTERSECTION, .bind = bind_sets);
NUMBERED(arrayUnion, "a*", UNION, .bind = bind_sets);
NUMBERED(arraySymmetricDifference, "a*", SYMMETRIC_DIFFERENCE, .bind = bind_sets);
FORMULA(arrayJaccardIndex, "aa",
        "length(arrayIntersect(a, b)) / (length(a) + length(b) - length(arrayIntersect(a, b)))");
