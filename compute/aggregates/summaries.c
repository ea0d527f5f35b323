// Aggregates of one or two numbers whose state is a few Float64. Each says what the state of one
// row is, and how the states of two runs of rows join.
#include <math.h>

#include "compute/aggregates/definition.h"
#include "compute/aggregates/distributions.h"
#include "compute/column/convert.h"

struct summary {
    double count; // of rows
    union {
        double powers[5]; // sums of x, x^2...
        struct {
            double mean_x, mean_y, xx, yy, xy;
        } spread; // sums of products of deviations
        struct {
            double sum, lost;
        } kahan;
        struct {
            double first_x, first_y, last_x, last_y;
        } ends;
        struct {
            double sum, time;
        } decay;
        struct {
            double count, x[2], xx[2];
        } samples; // `count` of the second
    };
};

struct method {
    struct summary (*of_row)(double x, double y);
    // Neither is empty. `parameter` is the aggregate's.
    void (*join)(struct summary *all, const struct summary *more, double parameter);
    // Sets the result, or each element of a tuple.
    void (*result)(const struct summary *s, int variant, double parameter, double *out);
    const char *type; // NULL for the float of the argument
    double parameter;
};

ALWAYS_INLINE void join(const struct method *method, struct summary *all,
                        const struct summary *more) {
    if (all->count == 0) {
        *all = *more;
    } else if (more->count != 0) {
        method->join(all, more, method->parameter);
        all->count += more->count;
    }
}

static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    const struct method *method = bound_of(self)->own;
    struct number_reader first_reader, last_reader;
    number_reader_init(&first_reader, in->arguments[0], TYPE_FLOAT64);
    number_reader_init(&last_reader, in->arguments[self->argument_count - 1], TYPE_FLOAT64);
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const double *x = number_reader_get(&first_reader, first, count),
                     *y = number_reader_get(&last_reader, first, count);
        for (size_t i = 0; i < count; i++) {
            struct summary row = method->of_row(x[i], y[i]);
            join(method, state_for(in, first + i), &row);
        }
    }
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 UNUSED struct error *err) {
    join(bound_of(self)->own, state, from);
    return 0;
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    const struct method *method = bound_of(self)->own;
    double results[2] = {0};
    method->result(state, bound_of(self)->variant, method->parameter, results);
    for (size_t i = 0; i < out->type->child_count; i++)
        column_push_float(out->children[i], results[i]);
    out->type->child_count ? column_push_nested(out) : column_push_float(out, results[0]);
    return 0;
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {.add = add, .merge = merge, .finish = finish};
    struct method *method = arena_copy(arena, bound->own, sizeof *method);
    const struct type *const *types = bound->aggregate.argument_types;
    for (size_t i = 0; i < bound->aggregate.argument_count; i++)
        if (!type_holds_number(types[i]) || types[i]->scale)
            return aggregate_refuse(bound, i, "a number", err);
    if (bound->parameter_count && type_is_number(bound->parameters[0]->type))
        method->parameter = column_get_float(bound->parameters[0], 0);
    if (isnan(method->parameter))
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "%s needs a number as its parameter",
                    bound->aggregate.name);
    bound->own = method;
    const struct type *type = types[0]->kind == TYPE_FLOAT32 ? types[0] : type_of(TYPE_FLOAT64);
    bound_set(bound, method->type ? type_named(method->type) : type, sizeof(struct summary),
              &methods);
    return 0;
}

#define SUMMARY(id, arguments, method, ...)                                                        \
    AGGREGATE_FUNCTION(id, arguments, arguments, .data = &method, .bind = bind, __VA_ARGS__)

enum { POPULATION = 0, SAMPLE = 1, ROOT = 2, CORRELATION = 4, KURTOSIS = 8 };

static void join_sums(struct summary *all, const struct summary *more, UNUSED double parameter) {
    for (size_t i = 0; i < COUNT_OF(all->powers); i++) all->powers[i] += more->powers[i];
}

static struct summary powers_of(double x, UNUSED double y) {
    return (struct summary){1, .powers = {x, x * x, x * x * x, x * x * x * x}};
}

static void shape_result(const struct summary *s, int variant, UNUSED double parameter,
                         double *out) {
    const double *p = s->powers, n = s->count, mean = p[0] / n;
    double variance = (p[1] - p[0] * mean) / (n - (variant & SAMPLE));
    double third = (p[2] - (3 * p[1] - 2 * p[0] * mean) * mean) / n,
           fourth = (p[3] - (4 * p[2] - (6 * p[1] - 3 * p[0] * mean) * mean) * mean) / n;
    *out = !(variance > 0)      ? NAN
           : variant & KURTOSIS ? fourth / (variance * variance)
                                : third / pow(variance, 1.5);
}

static const struct method shape = {powers_of, join_sums, shape_result};
SUMMARY(skewPop, 1, shape, .numeric = true, .variant = POPULATION);
SUMMARY(skewSamp, 1, shape, .numeric = true, .variant = SAMPLE);
SUMMARY(kurtPop, 1, shape, .numeric = true, .variant = KURTOSIS);
SUMMARY(kurtSamp, 1, shape, .numeric = true, .variant = KURTOSIS | SAMPLE);

static struct summary spread_of(double x, double y) {
    return (struct summary){1, .spread = {x, y}};
}

// Chan, Golub and LeVeque's update, which loses no precision to a large mean.
static void join_spreads(struct summary *all, const struct summary *more, UNUSED double parameter) {
    double dx = more->spread.mean_x - all->spread.mean_x,
           dy = more->spread.mean_y - all->spread.mean_y;
    double share = more->count / (all->count + more->count), weight = all->count * share;
    all->spread.mean_x += dx * share;
    all->spread.mean_y += dy * share;
    all->spread.xx += more->spread.xx + dx * dx * weight;
    all->spread.yy += more->spread.yy + dy * dy * weight;
    all->spread.xy += more->spread.xy + dx * dy * weight;
}

// Too few rows give infinity, as in ClickHouse.
static void spread_result(const struct summary *s, int variant, UNUSED double parameter,
                          double *out) {
    double covariance = s->spread.xy / (variant == CORRELATION ? sqrt(s->spread.xx * s->spread.yy)
                                                               : s->count - (variant & SAMPLE));
    *out = s->count <= !!(variant & (SAMPLE | CORRELATION)) ? INFINITY
           : variant & ROOT                                 ? sqrt(covariance)
                                                            : covariance;
}

static const struct method spread = {spread_of, join_spreads, spread_result, "Float64"};
SUMMARY(varPopStable, 1, spread, .numeric = true, .variant = POPULATION);
SUMMARY(varSampStable, 1, spread, .numeric = true, .variant = SAMPLE);
SUMMARY(stddevPopStable, 1, spread, .numeric = true, .variant = ROOT);
SUMMARY(stddevSampStable, 1, spread, .numeric = true, .variant = ROOT | SAMPLE);
SUMMARY(covarPopStable, 2, spread, .numeric = true, .variant = POPULATION);
SUMMARY(covarSampStable, 2, spread, .numeric = true, .variant = SAMPLE);
SUMMARY(corrStable, 2, spread, .numeric = true, .variant = CORRELATION);

static struct summary term_of(double x, UNUSED double y) {
    return (struct summary){1, .kahan = {x}};
}

// Knuth's two-sum gives what an addition loses.
static void join_terms(struct summary *all, const struct summary *more, UNUSED double parameter) {
    double a = all->kahan.sum, b = more->kahan.sum, sum = a + b, kept = sum - a;
    all->kahan.sum = sum;
    all->kahan.lost += more->kahan.lost + (isfinite(sum) ? (a - (sum - kept)) + (b - kept) : 0);
}

static void kahan_result(const struct summary *s, UNUSED int variant, UNUSED double parameter,
                         double *out) {
    *out = s->kahan.sum + s->kahan.lost;
}

static const struct method kahan = {term_of, join_terms, kahan_result, "Float64"};
SUMMARY(sumKahan, 1, kahan, .numeric = true);

static struct summary ends_of(double x, double y) {
    return (struct summary){1, .ends = {x, y, x, y}};
}

static void join_extremes(struct summary *all, const struct summary *more,
                          UNUSED double parameter) {
    if (more->ends.first_x < all->ends.first_x)
        all->ends.first_x = more->ends.first_x, all->ends.first_y = more->ends.first_y;
    if (more->ends.last_x > all->ends.last_x)
        all->ends.last_x = more->ends.last_x, all->ends.last_y = more->ends.last_y;
}

static void slope_result(const struct summary *s, UNUSED int variant, UNUSED double parameter,
                         double *out) {
    *out = (s->ends.last_y - s->ends.first_y) / (s->ends.last_x - s->ends.first_x);
}

static const struct method slope = {ends_of, join_extremes, slope_result, "Float64"};
SUMMARY(boundingRatio, 2, slope);

static struct summary decay_of(double x, double time) {
    return (struct summary){1, .decay = {x, time}};
}

static void join_decays(struct summary *all, const struct summary *more, double half_life) {
    double time = MAX(all->decay.time, more->decay.time);
    all->decay.sum = all->decay.sum * exp2((all->decay.time - time) / half_life) +
                     more->decay.sum * exp2((more->decay.time - time) / half_life);
    all->decay.time = time;
}

static void decay_result(const struct summary *s, UNUSED int variant, double half_life,
                         double *out) {
    *out = s->decay.sum * (1 - exp2(-1 / half_life));
}

static const struct method decay = {decay_of, join_decays, decay_result, "Float64", NAN};
SUMMARY(exponentialMovingAverage, 2, decay, .most_parameters = 1);

static struct summary sample_of(double x, double which) {
    struct summary row = {1, .samples = {which != 0}};
    row.samples.x[which != 0] = x;
    row.samples.xx[which != 0] = x * x;
    return row;
}

// The variant says whether the variances may differ.
static void t_test_result(const struct summary *s, int variant, UNUSED double parameter,
                          double *out) {
    double n[] = {s->count - s->samples.count, s->samples.count}, squares[2], errors[2];
    for (size_t i = 0; i < 2; i++) {
        squares[i] = s->samples.xx[i] - s->samples.x[i] * s->samples.x[i] / n[i];
        errors[i] = squares[i] / (n[i] - 1) / n[i];
    }
    double freedom = s->count - 2,
           error = (squares[0] + squares[1]) / freedom * (1 / n[0] + 1 / n[1]);
    if (variant) {
        error = errors[0] + errors[1];
        freedom = error * error /
                  (errors[0] * errors[0] / (n[0] - 1) + errors[1] * errors[1] / (n[1] - 1));
    }
    out[0] = n[0] > 0 && n[1] > 0 ? (s->samples.x[0] / n[0] - s->samples.x[1] / n[1]) / sqrt(error)
                                  : NAN;
    out[1] = fisher_tail(out[0] * out[0], 1, freedom);
}

static const struct method t_test = {sample_of, join_sums, t_test_result,
                                     "Tuple(t_statistic Float64, p_value Float64)"};
SUMMARY(studentTTest, 2, t_test, .numeric = true);
SUMMARY(welchTTest, 2, t_test, .numeric = true, .variant = true);
