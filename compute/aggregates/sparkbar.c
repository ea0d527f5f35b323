// sparkbar(width[, least x, greatest x])(x, y): a bar chart in one line of text. The y of each x
// are added up, and a bar is the mean of the positive sums under it.
#include <math.h>

#include "compute/aggregates/keyed.h"

enum { WIDEST = 1024, LEVELS = 8 };

struct chart {
    struct keyed_spec spec;
    uint64_t width;
    bool has_range;
    double least, greatest;
};

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    AUTO(block) *heights = block_create(1, in->rows);
    heights->columns[0] = column_empty(type_of(TYPE_FLOAT64));
    for (size_t row = 0; row < in->rows; row++)
        column_push_float(heights->columns[0], fmax(column_get_float(in->arguments[1], row), 0));
    return keyed_add(self, in, NULL, in->arguments[0], heights, err);
}

static void draw(const struct chart *chart, const struct block *sums, bool is_whole,
                 struct buffer *out) {
    static const char *const bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double heights[WIDEST] = {0}, counts[WIDEST] = {0}, highest = 0;
    for (size_t i = 0; i < sums->rows; i++) {
        double x = column_get_float(sums->columns[0], i), y = column_get_float(sums->columns[1], i);
        if (x < chart->least || x > chart->greatest || !(y > 0)) continue;
        double place =
            (x - chart->least) * (double)chart->width / (chart->greatest - chart->least + 1);
        size_t bar = MIN((size_t)place, chart->width - 1);
        heights[bar] += y, counts[bar]++;
    }
    for (size_t i = 0; i < chart->width; i++) {
        heights[i] /= fmax(counts[i], 1);
        if (is_whole) heights[i] = floor(heights[i]);
        highest = fmax(highest, heights[i]);
    }
    if (highest > 0 && chart->least == chart->greatest) return buffer_puts(out, bars[LEVELS]);
    for (size_t i = 0; highest > 0 && i < chart->width; i++)
        buffer_puts(
            out,
            bars[heights[i] > 0 ? (int)fmin(heights[i] * (LEVELS - 1) / highest + 1, LEVELS) : 0]);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  struct error *err) {
    struct chart chart = *(const struct chart *)bound_of(self)->own;
    AUTO(block) *sums = NULL;
    TRY(keyed_results(self, state, &sums, err));
    for (size_t i = 0; !chart.has_range && i < sums->rows; i++) {
        double x = column_get_float(sums->columns[0], i);
        chart.least = i ? fmin(chart.least, x) : x;
        chart.greatest = i ? fmax(chart.greatest, x) : x;
    }
    draw(&chart, sums, type_is_integer(self->argument_types[1]), &out->data);
    column_end_row(out);
    return 0;
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = KEYED_METHODS(add, finish);
    const struct type *const *types = bound->aggregate.argument_types,
                             *height = type_of(TYPE_FLOAT64);
    if (!type_holds_number(types[0]) || type_is_float(types[0]) || types[0]->scale)
        return aggregate_refuse(bound, 0, "an integer, a Date or a DateTime", err);
    if (!type_is_number(types[1])) return aggregate_refuse(bound, 1, "a number", err);
    struct chart *chart = ARENA_NEW(arena, chart);
    TRY(aggregate_count_parameter(bound, &chart->width, err));
    const struct column *const *given = bound->parameters;
    chart->has_range = bound->parameter_count == 3 && type_holds_number(given[1]->type) &&
                       type_holds_number(given[2]->type);
    if (chart->has_range)
        chart->least = column_get_float(given[1], 0),
        chart->greatest = column_get_float(given[2], 0);
    if (chart->width < 2 || chart->width > WIDEST ||
        (bound->parameter_count > 1 &&
         !(chart->least < chart->greatest && isfinite(chart->greatest - chart->least))))
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "sparkbar takes a width from 2 to %d, and optionally the least and greatest x",
                    WIDEST);
    chart->spec.key = types[0];
    bound->own = chart;
    bound_set(bound, type_of(TYPE_STRING), sizeof(struct keyed), &methods);
    return aggregate_bind("sum", NULL, 0, &height, 1, arena, &chart->spec.inner, err);
}

AGGREGATE_FUNCTION(sparkbar, 2, 2, .aliases = "sparkBar", .most_parameters = 3, .bind = bind);
