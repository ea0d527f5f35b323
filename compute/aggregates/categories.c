// Aggregates of how often each value, or each pair of values, comes: entropy and association.
#include <math.h>

#include "compute/aggregates/keyed.h"
#include "compute/column/key_table.h"

enum { ENTROPY, CRAMERS_V, CRAMERS_V_CORRECTED, CONTINGENCY, THEILS_U };

// The key is a tuple of the arguments.
static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(column) *tuples = column_empty(keyed_spec_of(self)->key);
    for (size_t i = 0; i < self->argument_count; i++)
        TRY(column_append(tuples->children[i], in->arguments[i], 0, in->rows, err));
    tuples->rows = in->rows;
    return keyed_add(self, in, NULL, tuples, &(struct block){.rows = in->rows}, err);
}

// For each pair, how often its value of one side comes.
struct margin {
    uint32_t *ids;
    double *totals; // by id
    double different;
};

static void margin_cleanup(struct margin *margin) {
    data_free(margin->ids);
    data_free(margin->totals);
}

static int margin_init(struct margin *margin, const struct block *counts, size_t side,
                       struct error *err) {
    struct column *const *values = counts->columns[0]->children + side;
    AUTO(key_table) *table = key_table_create(&(*values)->type, 1);
    TRY(data_resize(&margin->ids, (counts->rows + 1) * sizeof *margin->ids, err));
    TRY(data_zeroed(&margin->totals, (counts->rows + 1) * sizeof *margin->totals, err));
    TRY(key_table_insert(table, values, counts->rows, margin->ids, err));
    for (size_t i = 0; i < counts->rows; i++)
        margin->totals[margin->ids[i]] += column_get_float(counts->columns[1], i);
    margin->different = (double)key_table_count(table);
    return 0;
}

static double result_of(int variant, const struct block *counts, const struct margin *a,
                        const struct margin *b) {
    double n = 0, phi_squared = -1, entropy = 0, entropy_of_a = 0, entropy_given_b = 0;
    for (size_t i = 0; i < counts->rows; i++) n += column_get_float(counts->columns[1], i);
    for (size_t i = 0; i < counts->rows; i++) {
        double count = column_get_float(counts->columns[1], i), of_a = a->totals[a->ids[i]],
               of_b = b->totals[b->ids[i]];
        phi_squared += count * count / (of_a * of_b);
        entropy -= count / n * log2(count / n);
        entropy_of_a -= count * log(of_a / n);
        entropy_given_b -= count * log(count / of_b);
    }
    if (variant == ENTROPY) return entropy;
    if (n < 2) return NAN;
    if (variant == THEILS_U) return entropy_of_a > 0 ? 1 - entropy_given_b / entropy_of_a : 0;
    phi_squared = MAX(phi_squared, 0.0);
    if (variant == CONTINGENCY) return sqrt(phi_squared / (phi_squared + 1));
    double p = a->different - 1, q = b->different - 1,
           bias = variant == CRAMERS_V_CORRECTED ? 1 / (n - 1) : 0;
    return sqrt(MAX(phi_squared - p * q * bias, 0.0) / MIN(p - p * p * bias, q - q * q * bias));
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    AUTO(block) *counts = NULL;
    AUTO(margin) first = {0}, last = {0};
    TRY(keyed_results(self, state, &counts, err));
    TRY(margin_init(&first, counts, 0, err));
    TRY(margin_init(&last, counts, self->argument_count - 1, err));
    column_push_float(out, result_of(bound_of(self)->variant, counts, &first, &last));
    return 0;
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = KEYED_METHODS(add, finish);
    struct keyed_spec *spec = ARENA_NEW(arena, keyed_spec);
    spec->key = type_tuple(bound->aggregate.argument_types, bound->aggregate.argument_count);
    bound->own = spec;
    bound_set(bound, type_of(TYPE_FLOAT64), sizeof(struct keyed), &methods);
    return aggregate_bind("count", NULL, 0, NULL, 0, arena, &spec->inner, err);
}

AGGREGATE_FUNCTION(entropy, 1, SIZE_MAX, .variant = ENTROPY, .bind = bind);
AGGREGATE_FUNCTION(cramersV, 2, 2, .variant = CRAMERS_V, .bind = bind);
AGGREGATE_FUNCTION(cramersVBiasCorrected, 2, 2, .variant = CRAMERS_V_CORRECTED, .bind = bind);
AGGREGATE_FUNCTION(contingency, 2, 2, .variant = CONTINGENCY, .bind = bind);
AGGREGATE_FUNCTION(theilsU, 2, 2, .variant = THEILS_U, .bind = bind);
