// Variance, covariance, correlation and weighted averages. The state holds means and sums of
// squared deviations, which stay accurate where sums of squares would cancel.
#include <math.h>

#include "compute/aggregates/definition.h"

struct moments {
    double count, mean_x, mean_y, xx, yy, xy;
};

enum { POPULATION = 0, SAMPLE = 1, ROOT = 2, CORRELATION = 4, WEIGHTED = 8 };

static void combine(struct moments *all, const struct moments *more) {
    if (more->count == 0) return;
    double count = all->count + more->count, share = more->count / count;
    double dx = more->mean_x - all->mean_x, dy = more->mean_y - all->mean_y;
    all->xx += more->xx + dx * dx * all->count * share;
    all->yy += more->yy + dy * dy * all->count * share;
    all->xy += more->xy + dx * dy * all->count * share;
    all->mean_x += dx * share;
    all->mean_y += dy * share;
    all->count = count;
}

// A weighted average needs only two sums, kept in `xy` and `yy`.
static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 UNUSED struct error *err) {
    struct moments *all = state, *more = from;
    if (bound_of(self)->variant != WEIGHTED) {
        combine(all, more);
    } else {
        all->xy += more->xy;
        all->yy += more->yy;
    }
    return 0;
}

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    bool weighted = bound_of(self)->variant == WEIGHTED;
    for (size_t row = 0; row < in->rows; row++) {
        double x = column_get_float(in->arguments[0], row);
        double y = self->argument_count > 1 ? column_get_float(in->arguments[1], row) : x;
        struct moments one = weighted ? (struct moments){.xy = x * y, .yy = y}
                                      : (struct moments){.count = 1, .mean_x = x, .mean_y = y};
        TRY(merge(self, state_for(in, row), &one, in->arena, err));
    }
    return 0;
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    const struct moments *all = state;
    int variant = bound_of(self)->variant;
    double divisor = variant == WEIGHTED      ? all->yy
                     : variant == CORRELATION ? sqrt(all->xx * all->yy)
                                              : fmax(all->count - (variant & SAMPLE), 0);
    column_push_float(out, variant & ROOT ? sqrt(all->xy / divisor) : all->xy / divisor);
    return 0;
}

static int bind(struct bound_aggregate *bound, UNUSED struct arena *arena,
                UNUSED struct error *err) {
    static const struct aggregate_methods methods = {.add = add, .merge = merge, .finish = finish};
    bound_set(bound, type_of(TYPE_FLOAT64), sizeof(struct moments), &methods);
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
MOMENT(varPop, "VAR_POP,varPopStable", 1, POPULATION);
MOMENT(varSamp, "VAR_SAMP,varSampStable", 1, SAMPLE);
MOMENT(stddevPop, "STDDEV_POP,STD,stddevPopStable", 1, POPULATION | ROOT);
MOMENT(stddevSamp, "STDDEV_SAMP,stddevSampStable", 1, SAMPLE | ROOT);
MOMENT(covarPop, "COVAR_POP,covarPopStable", 2, POPULATION);
MOMENT(covarSamp, "COVAR_SAMP,covarSampStable", 2, SAMPLE);
MOMENT(corr, "corrStable", 2, CORRELATION);
MOMENT(avgWeighted, NULL, 2, WEIGHTED);
