// histogram: Ben-Haim and Tom-Tov's adaptive bins. The two nearest bins are joined while there are
// too many. A state is written as the least and greatest value, and a string of bins in order.
#include <math.h>

#include "compute/aggregates/definition.h"

enum { MOST_BINS = 250 };

struct bin {
    double mean, weight;
};

struct histogram {
    double least, greatest;
    struct buffer bins;
};

static size_t size_of(const struct histogram *histogram) {
    return histogram->bins.size / sizeof(struct bin);
}

// Heavy bins count as further apart, which keeps detail where the values are.
static double distance_after(const struct bin *bin) {
    return (bin[1].mean - bin[0].mean) * (bin[0].weight + bin[1].weight);
}

static void shrink(struct histogram *histogram, size_t most) {
    struct bin *bins = (struct bin *)histogram->bins.data;
    for (size_t count; (count = size_of(histogram)) > most; histogram->bins.size -= sizeof *bins) {
        struct bin *best = bins;
        for (struct bin *bin = bins; bin + 1 < bins + count; bin++)
            if (distance_after(bin) < distance_after(best)) best = bin;
        best->weight += best[1].weight;
        best->mean += (best[1].mean - best->mean) * (best[1].weight / best->weight);
        memmove(best + 1, best + 2, (bins + count - best - 2) * sizeof *bins);
    }
}

static void offer(const struct aggregate *self, struct histogram *histogram, struct bin bin,
                  double least, double greatest) {
    size_t count = size_of(histogram), place = 0, most = *(const uint64_t *)bound_of(self)->own;
    histogram->least = count ? fmin(histogram->least, least) : least;
    histogram->greatest = count ? fmax(histogram->greatest, greatest) : greatest;
    const struct bin *old = (const struct bin *)histogram->bins.data;
    while (place < count && old[place].mean < bin.mean) place++;
    if (place == count || old[place].mean != bin.mean) {
        struct bin *at = (struct bin *)buffer_extend(&histogram->bins, sizeof bin) - count + place;
        memmove(at + 1, at, (count - place) * sizeof bin);
        *at = (struct bin){bin.mean};
    }
    ((struct bin *)histogram->bins.data)[place].weight += bin.weight;
    if (size_of(histogram) >= 2 * most) shrink(histogram, most);
}

static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    for (size_t row = 0; row < in->rows; row++) {
        double value = column_get_float(in->arguments[0], row);
        if (isfinite(value)) offer(self, state_for(in, row), (struct bin){value, 1}, value, value);
    }
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 UNUSED struct error *err) {
    const struct histogram *other = from;
    for (size_t i = 0; i < size_of(other); i++)
        offer(self, state, ((const struct bin *)other->bins.data)[i], other->least,
              other->greatest);
    return 0;
}

// Each bin gives an eighth of its weight to either neighbour.
static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    struct histogram *histogram = state;
    shrink(histogram, *(const uint64_t *)bound_of(self)->own);
    const struct bin *bins = (const struct bin *)histogram->bins.data;
    struct column *tuples = out->children[0];
    for (size_t i = 0, count = size_of(histogram); i < count; i++) {
        const struct bin *before = &bins[i - (i > 0)], *after = &bins[i + (i + 1 < count)];
        column_push_float(tuples->children[0],
                          i ? (before->mean + bins[i].mean) / 2 : histogram->least);
        column_push_float(tuples->children[1],
                          i + 1 < count ? (bins[i].mean + after->mean) / 2 : histogram->greatest);
        column_push_float(tuples->children[2],
                          (before->weight + 6 * bins[i].weight + after->weight) / 8);
        column_push_nested(tuples);
    }
    column_push_nested(out);
    return 0;
}

static void write_state(UNUSED const struct aggregate *self, const void *state,
                        struct buffer *out) {
    buffer_append(out, state, offsetof(struct histogram, bins));
    buffer_put_string(out, buffer_slice(&((const struct histogram *)state)->bins));
}

static int read_state(UNUSED const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct slice ends = cursor_bytes(in, offsetof(struct histogram, bins)),
                 bins = cursor_string(in);
    in->failed |= bins.size % sizeof(struct bin) || bins.size > sizeof(struct bin[2 * MOST_BINS]);
    if (in->failed) return 0;
    memcpy(state, ends.data, ends.size);
    buffer_append(&((struct histogram *)state)->bins, bins.data, bins.size);
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) {
    buffer_cleanup(&((struct histogram *)state)->bins);
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    uint64_t most = 0;
    TRY(aggregate_count_parameter(bound, &most, err));
    if (most - 1 >= MOST_BINS)
        return FAIL(err, ERR_PARAMETER_OUT_OF_BOUND,
                    "histogram needs a number of bins, from 1 to %d, as its parameter", MOST_BINS);
    bound->own = arena_copy(arena, &most, sizeof most);
    bound_set(bound, type_named("Array(Tuple(Float64, Float64, Float64))"),
              sizeof(struct histogram), &methods);
    return 0;
}

AGGREGATE_FUNCTION(histogram, 1, 1, .most_parameters = 1, .numeric = true, .bind = bind);
