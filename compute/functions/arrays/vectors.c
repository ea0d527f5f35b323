// Norms, distances and products of vectors, which are arrays or tuples of numbers.
#include <math.h>
#include <stdlib.h>

#include "compute/functions/arrays/arrays.h"

enum measure { L1, L2, L2_SQUARED, L_INFINITY, LP, COSINE, DOT };
enum { MEASURE = 7, OF_TWO = 8 }; // a variant's parts

// `b` is NULL for a norm.
ALWAYS_INLINE double add_up(enum measure measure, const double *a, const double *b, size_t count,
                            double power) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        double x = fabs(a[i] - (b ? b[i] : 0));
        total = measure == L_INFINITY ? MAX(total, x)
                                      : total + (measure == L1   ? x
                                                 : measure == LP ? pow(x, power)
                                                                 : x * x);
    }
    return measure == L2 ? sqrt(total) : measure == LP ? pow(total, 1 / power) : total;
}

static double dot(const double *a, const double *b, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++) total += a[i] * b[i];
    return total;
}

static int measure_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    bool has_two = in->variant & OF_TWO;
    struct elements left = arg_array(in, 0, row), right = arg_array(in, has_two, row);
    TRY(check_same_size(in, left, right, err));
    const double *a = (const double *)column_data(left.column) + left.first,
                 *b = (const double *)column_data(right.column) + right.first;
    size_t count = left.count;
    enum measure measure = in->variant & MEASURE;
    if (!type_is_float(out->type)) {
        uint64_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += ((const uint64_t *)a)[i] * ((const uint64_t *)b)[i];
        return column_push_uint(out, total), 0;
    }
    column_push_float(out, measure == DOT ? dot(a, b, count)
                           : measure == COSINE
                               ? 1 - dot(a, b, count) / sqrt(dot(a, a, count) * dot(b, b, count))
                               : add_up(measure, a, has_two ? b : NULL, count,
                                        arg_float(in, 1 + has_two, row, 0)));
    return 0;
}

// A tuple's measure is plain arithmetic on its elements, and has the type of that.
static int bind_tuple_measure(struct binding *binding, struct error *err) {
    static const char *const forms[][3] = {[L1] = {"", "abs(a.@)", ""},
                                           [L2] = {"sqrt(", "a.@ * a.@", ")"},
                                           [L2_SQUARED] = {"", "a.@ * a.@", ""},
                                           [L_INFINITY] = {"toFloat64(greatest(", "abs(a.@)", "))"},
                                           [LP] = {"pow(", "pow(abs(a.@), b)", ", 1 / b)"}};
    enum measure measure = binding->variant & MEASURE;
    const char *name = binding->call.function->name;
    if (measure == COSINE)
        return bind_to_formula(binding, "1 - dotProduct(a, b) / (L2Norm(a) * L2Norm(b))", err);
    if (measure == DOT) return bind_to_formula(binding, "tupleSum(tupleMultiply(a, b))", err);
    if (binding->variant & OF_TWO)
        return bind_to_formula(binding,
                               arena_printf(binding->arena, "%.*sNorm(tupleMinus(a, b)%s)",
                                            (int)(strlen(name) - strlen("Distance")), name,
                                            measure == LP ? ", c" : ""),
                               err);
    return bind_over_elements(binding, forms[measure][0], forms[measure][1],
                              measure == L_INFINITY ? ", " : " + ", forms[measure][2], err);
}

static int bind_measure(struct binding *binding, struct error *err) {
    if (binding->types[0]->kind == TYPE_TUPLE) return bind_tuple_measure(binding, err);
    size_t count = binding->variant & OF_TWO ? 2 : 1, width = 0;
    bool any_float = false, any_signed = false, all_single = true;
    for (size_t i = 0; i < count; i++) {
        const struct type *type =
            binding->types[i]->kind == TYPE_ARRAY ? binding->types[i]->children[0] : NULL;
        if (!type || type->nullable || !type_is_number(type))
            return bind_refuse(binding, i, "an array of numbers", err);
        width = MAX(width, type->width);
        any_float |= type_is_float(type);
        any_signed |= type_is_signed(type);
        all_single &=
            type->kind == TYPE_FLOAT32 || (type->width <= 2 && (binding->variant & MEASURE) != DOT);
    }
    bool is_whole = (binding->variant & MEASURE) == DOT && !any_float;
    binding->result = is_whole ? type_integer(2 * width, any_signed)
                               : type_of(any_float && all_single ? TYPE_FLOAT32 : TYPE_FLOAT64);
    for (size_t i = 0; i < count; i++)
        TRY(bind_as(binding, i, type_array(type_of(is_whole ? TYPE_UINT64 : TYPE_FLOAT64)), err));
    return 0;
}

#define VECTORS(id, aliases_, signature, variant_)                                                 \
    FUNCTION(id, signature, .aliases = aliases_, .flags = FUNCTION_MAY_FAIL, .variant = variant_,  \
             .bind = bind_measure, .each_row = measure_row)
#define NORM(kind, power, measure)                                                                 \
    VECTORS(kind##Norm, "norm" #kind, "x" power, measure);                                         \
    VECTORS(kind##Distance, "distance" #kind, "xx" power, (measure) | OF_TWO)
NORM(L1, "", L1);
NORM(L2, "", L2);
NORM(L2Squared, "", L2_SQUARED);
NORM(Linf, "", L_INFINITY);
NORM(Lp, "F", LP);
VECTORS(cosineDistance, "distanceCosine", "xx", COSINE | OF_TWO);
VECTORS(dotProduct, "scalarProduct", "xx", DOT | OF_TWO);
VECTORS(arrayDotProduct, NULL, "aa", DOT | OF_TWO);

static int scale_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct elements array = arg_array(in, 0, row);
    for (size_t i = 0; i < array.count; i++)
        column_push_float(out->children[0], column_get_float(array.column, array.first + i) /
                                                column_get_float(in->arguments[1], row));
    column_push_nested(out);
    return 0;
}

static int bind_scale(struct binding *binding, struct error *err) {
    if (binding->types[0]->kind == TYPE_TUPLE) return bind_elementwise(binding, "divide", err);
    if (binding->types[0]->kind != TYPE_ARRAY || !type_is_number(binding->types[0]->children[0]))
        return bind_refuse(binding, 0, "a vector", err);
    binding->result = type_array(binding->types[1]);
    return 0;
}

FUNCTION(vectorDivide, "xn", .traits = TRAIT_INTERNAL, .bind = bind_scale, .each_row = scale_row);
#define NORMALIZE(kind, signature)                                                                 \
    FORMULA(kind##Normalize, signature, "vectorDivide(a, " #kind "Norm(*))",                       \
            .aliases = "normalize" #kind)
NORMALIZE(L1, "x");
NORMALIZE(L2, "x");
NORMALIZE(Linf, "x");
NORMALIZE(Lp, "xF");

struct scored {
    double score;
    bool is_positive;
};

static int order_scores(const void *a, const void *b) {
    return COMPARE(((const struct scored *)a)->score, ((const struct scored *)b)->score);
}

// The share of the pairs of a positive and a negative that are in the right order; a tie is half.
static int roc_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    struct elements scores = arg_array(in, 0, row), labels = arg_array(in, 1, row);
    TRY(check_same_size(in, scores, labels, err));
    TRY(buffer_reserve(&in->scratch, scores.count * sizeof(struct scored), err));
    struct scored *items = (struct scored *)in->scratch.data;
    for (size_t i = 0; i < scores.count; i++)
        items[i] = (struct scored){column_get_float(scores.column, scores.first + i),
                                   column_get_float(labels.column, labels.first + i) > 0};
    qsort(items, scores.count, sizeof *items, order_scores);
    double area = 0, all[2] = {0}, tied[2] = {0};
    for (size_t i = 0; i < scores.count; i++) {
        if (i && items[i].score != items[i - 1].score) tied[0] = tied[1] = 0;
        area += items[i].is_positive ? all[0] - tied[0] / 2 : tied[1] / 2;
        all[items[i].is_positive]++;
        tied[items[i].is_positive]++;
    }
    column_push_float(out, area / (all[0] * all[1]));
    return 0;
}

static int bind_roc(struct binding *binding, struct error *err) {
    for (size_t i = 0; i < 2; i++) TRY(bind_as(binding, i, type_array(type_of(TYPE_FLOAT64)), err));
    return 0;
}

FUNCTION(arrayROCAUC, "aa", .aliases = "arrayAUC", .returns = "Float64", .flags = FUNCTION_MAY_FAIL,
         .bind = bind_roc, .each_row = roc_row);
