// quantileTDigest: Ted Dunning's t-digest. Neighbouring values are joined into centroids, which may
// be heavy in the middle and must be light near the ends. A state is written as a string of
// centroids in order, each a Float64 mean and a Float64 weight.
#include <math.h>
#include <stdlib.h>

#include "compute/aggregates/definition.h"
#include "compute/aggregates/levels.h"
#include "compute/column/convert.h"

// Compressing leaves about COMPRESSION centroids at most. It is due at MOST_CENTROIDS.
enum { COMPRESSION = 250, MOST_CENTROIDS = 2048 };

struct centroid {
    double mean, weight;
};

static struct centroid *centroids_of(const struct buffer *digest) { return (void *)digest->data; }
static size_t size_of(const struct buffer *digest) {
    return digest->size / sizeof(struct centroid);
}

static int compare(const void *a, const void *b) {
    const struct centroid *first = a, *second = b;
    if (first->mean != second->mean) return first->mean < second->mean ? -1 : 1;
    return (first->weight > second->weight) - (first->weight < second->weight);
}

// The level at which a centroid that begins at `level` must end.
static double furthest_level(double level) {
    double angle = asin(MIN(2 * level - 1, 1.0)) + 2 * M_PI / COMPRESSION;
    return angle >= M_PI_2 ? 1 : (sin(angle) + 1) / 2;
}

static double total_weight(const struct buffer *digest) {
    double total = 0;
    for (size_t i = 0; i < size_of(digest); i++) total += centroids_of(digest)[i].weight;
    return total;
}

// Also sorts it.
static void compress(struct buffer *digest) {
    struct centroid *items = centroids_of(digest);
    size_t count = size_of(digest), last = 0;
    if (count) qsort(items, count, sizeof *items, compare);
    if (count <= COMPRESSION) return;
    double total = total_weight(digest), before = 0;
    double end = total * furthest_level(0);
    for (size_t i = 1; i < count; i++) {
        double weight = items[last].weight + items[i].weight;
        double distance = items[i].mean == items[last].mean ? 0 : items[i].mean - items[last].mean;
        if (before + weight <= end && isfinite(distance)) {
            items[last] =
                (struct centroid){items[last].mean + distance * (items[i].weight / weight), weight};
        } else {
            before += items[last].weight;
            end = total * furthest_level(before / total);
            items[++last] = items[i];
        }
    }
    digest->size = (last + 1) * sizeof *items;
}

static void offer(struct buffer *digest, struct centroid centroid) {
    if (size_of(digest) >= MOST_CENTROIDS) compress(digest);
    buffer_append(digest, &centroid, sizeof centroid);
}

static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    struct number_reader reader;
    number_reader_init(&reader, in->arguments[0], TYPE_FLOAT64);
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const double *values = number_reader_get(&reader, first, count);
        for (size_t i = 0; i < count; i++) {
            struct centroid centroid = {values[i], (double)weight_at(self, in, first + i)};
            if (!isnan(centroid.mean) && centroid.weight > 0)
                offer(state_for(in, first + i), centroid);
        }
    }
    return 0;
}

static int merge(UNUSED const struct aggregate *self, void *state, void *from,
                 UNUSED struct arena *arena, UNUSED struct error *err) {
    for (size_t i = 0; i < size_of(from); i++) offer(state, centroids_of(from)[i]);
    return 0;
}

// Interpolates between the centroids' middles. A single value holds its whole place.
static double value_at(const struct buffer *digest, double position) {
    const struct centroid *items = centroids_of(digest);
    size_t count = size_of(digest);
    double before = 0;
    for (size_t i = 0; i + 1 < count; before += items[i++].weight) {
        const struct centroid *low = &items[i], *high = &items[i + 1];
        double from = before + (low->weight == 1 ? 1 : low->weight / 2);
        double to = before + low->weight + (high->weight == 1 ? 0 : high->weight / 2);
        if (position <= from) return low->mean;
        if (position >= to) continue;
        double distance = high->mean - low->mean;
        return isfinite(distance) ? low->mean + distance * (position - from) / (to - from)
                                  : low->mean;
    }
    return count ? items[count - 1].mean : NAN;
}

static void push_quantile(UNUSED const struct aggregate *self, void *state, double level,
                          struct column *out) {
    bool is_blank = !size_of(state) && !type_is_float(out->type);
    column_push_float(out, is_blank ? 0 : value_at(state, level * total_weight(state)));
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    compress(state);
    push_quantiles(self, state, push_quantile, out);
    return 0;
}

static void write_state(UNUSED const struct aggregate *self, const void *state,
                        struct buffer *out) {
    const struct buffer *digest = state;
    AUTO(buffer) copy = {0};
    buffer_append(&copy, digest->data, digest->size);
    compress(&copy);
    buffer_put_string(out, buffer_slice(&copy));
}

static int read_state(UNUSED const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct slice bytes = cursor_string(in);
    in->failed |= bytes.size % sizeof(struct centroid) != 0;
    buffer_append(state, bytes.data, bytes.size);
    for (size_t i = 0; i < size_of(state); i++) {
        struct centroid centroid = centroids_of(state)[i];
        in->failed |= isnan(centroid.mean) || !(centroid.weight >= 1 && isfinite(centroid.weight));
    }
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) { buffer_cleanup(state); }

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    const struct type *type = bound->aggregate.argument_types[0];
    if (!type_is_numeric(type) && !type_is_temporal(type))
        return aggregate_refuse(bound, 0, "a number or a time", err);
    if (type->physical == TYPE_DECIMAL) return bind_as_float(bound, bind, arena, err);
    if (type_is_number(type)) type = type_of(TYPE_FLOAT32);
    return bind_quantiles(bound, type, sizeof(struct buffer), &methods, arena, err);
}

REGISTER_QUANTILES(TDigest, "medianTDigest", 0);
REGISTER_WEIGHTED_QUANTILES(TDigestWeighted, 0);
