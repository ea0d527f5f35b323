// Variance, covariance, correlation, regression and weighted averages, from sums of products. As in
// ClickHouse, these lose precision when the mean is far larger than the spread.
#include <math.h>

#include "compute/aggregates/definition.h"
#include "compute/column/convert.h"

struct sums {
    double count, x, y, xx, yy, xy;
};

enum { POPULATION = 0, SAMPLE = 1, ROOT = 2, CORRELATION = 4, WEIGHTED = 8, REGRESSION = 16 };

static inline void combine(struct sums *all, struct sums more) {
    *all = (struct sums){all->count + more.count, all->x + more.x,   all->y + more.y,
                         all->xx + more.xx,       all->yy + more.yy, all->xy + more.xy};
}

static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    struct number_reader first_reader, last_reader;
    number_reader_init(&first_reader, in->arguments[0], TYPE_FLOAT64);
    number_reader_init(&last_reader, in->arguments[self->argument_count - 1], TYPE_FLOAT64);
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const double *x = number_reader_get(&first_reader, first, count);
        const double *y = number_reader_get(&last_reader, first, count);
        for (size_t i = 0; i < count; i++)
            combine(state_for(in, first + i),
                    (struct sums){1, x[i], y[i], x[i] * x[i], y[i] * y[i], x[i] * y[i]});
    }
    return 0;
}

static int merge(UNUSED const struct aggregate *self, void *state, void *from,
                 UNUSED struct arena *arena, UNUSED struct error *err) {
    combine(state, *(struct sums *)from);
    return 0;
}

static double result_of(const struct aggregate *self, struct sums s) {
    int variant = bound_of(self)->variant;
    if (variant == WEIGHTED) return s.xy / s.y;
    if (variant == CORRELATION)
        return (s.count * s.xy - s.x * s.y) /
               sqrt((s.count * s.xx - s.x * s.x) * (s.count * s.yy - s.y * s.y));
    double covariance = (s.xy - s.x * s.y / s.count) / (s.count - (variant & SAMPLE));
    if (self->argument_count == 1 && covariance < 0) covariance = 0; // by rounding
    return variant & ROOT ? sqrt(covariance) : covariance;
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    struct sums s = *(struct sums *)state;
    if (bound_of(self)->variant != REGRESSION) return column_push_float(out, result_of(self, s)), 0;
    double slope = (s.xy * s.count - s.x * s.y) / (s.xx * s.count - s.x * s.x);
    column_push_float(out->children[0], slope);
    column_push_float(out->children[1], (s.y - slope * s.x) / s.count);
    column_push_nested(out);
    return 0;
}

static int bind(struct bound_aggregate *bound, UNUSED struct arena *arena,
                UNUSED struct error *err) {
    static const struct aggregate_methods methods = {.add = add, .merge = merge, .finish = finish};
    const struct type *const *types = bound->aggregate.argument_types;
    bool is_single = types[0]->kind == TYPE_FLOAT32 &&
                     types[bound->aggregate.argument_count - 1] == types[0] &&
                     bound->variant != WEIGHTED;
    bound_set(bound,
              bound->variant == REGRESSION ? type_named("Tuple(k Float64, b Float64)")
                                           : type_of(is_single ? TYPE_FLOAT32 : TYPE_FLOAT64),
              sizeof(struct sums), &methods);
    return 0;
}

#define MOMENT(id, aliases_, arguments, variant_)                                                  \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .aliases = aliases_,                                       \
                                        .least_arguments = arguments,                              \
                                        .most_arguments = arguments,                               \
                                        .numeric = true,                                           \
                                        .variant = variant_,                                       \
                                        .bind = bind}
MOMENT(varPop, "VAR_POP", 1, POPULATION);
MOMENT(varSamp, "VAR_SAMP", 1, SAMPLE);
MOMENT(stddevPop, "STDDEV_POP,STD", 1, POPULATION | ROOT);
MOMENT(stddevSamp, "STDDEV_SAMP,STDDEV", 1, SAMPLE | ROOT);
MOMENT(covarPop, "COVAR_POP", 2, POPULATION);
MOMENT(covarSamp, "COVAR_SAMP", 2, SAMPLE);
MOMENT(corr, NULL, 2, CORRELATION);
MOMENT(avgWeighted, NULL, 2, WEIGHTED);
MOMENT(simpleLinearRegression, NULL, 2, REGRESSION);
