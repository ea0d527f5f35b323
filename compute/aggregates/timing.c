// quantileTiming, for durations in milliseconds. Negative ones are skipped, and those above LONGEST
// count as that. A state lists up to MOST_LISTED values, and then counts them in buckets, which are
// exact below EXACT_BELOW and BUCKET_WIDTH wide beyond. It is written as the byte 0 and a
// number_list.h, or the byte 1 and a varint for each bucket.
#include <math.h>

#include "compute/aggregates/definition.h"
#include "compute/aggregates/levels.h"
#include "compute/aggregates/number_list.h"
#include "compute/column/convert.h"

enum {
    LONGEST = 30000,
    MOST_LISTED = 5670, // as far as ClickHouse's is exact
    EXACT_BELOW = 1024,
    BUCKET_WIDTH = 16,
    BUCKETS = EXACT_BELOW + (LONGEST - EXACT_BELOW) / BUCKET_WIDTH + 1,
};

struct timings {
    struct buffer numbers; // uint64: the values, or the buckets' counts
    bool has_buckets;
};

static uint64_t *numbers_of(const struct timings *timings) { return (void *)timings->numbers.data; }
static size_t size_of(const struct timings *timings) {
    return timings->numbers.size / sizeof(uint64_t);
}

static size_t bucket_of(uint64_t value) {
    return value < EXACT_BELOW ? value : EXACT_BELOW + (value - EXACT_BELOW) / BUCKET_WIDTH;
}

static uint64_t middle_of(size_t bucket) {
    if (bucket < EXACT_BELOW) return bucket;
    return MIN(EXACT_BELOW + (bucket - EXACT_BELOW) * BUCKET_WIDTH + BUCKET_WIDTH / 2,
               (size_t)LONGEST);
}

static void turn_into_buckets(struct timings *timings) {
    struct timings counted = {.has_buckets = true};
    size_t bytes = BUCKETS * sizeof(uint64_t);
    uint64_t *counts = memset(buffer_extend(&counted.numbers, bytes), 0, bytes);
    for (size_t i = 0; i < size_of(timings); i++) counts[bucket_of(numbers_of(timings)[i])]++;
    buffer_cleanup(&timings->numbers);
    *timings = counted;
}

static void offer(struct timings *timings, uint64_t value, uint64_t times) {
    if (!timings->has_buckets && times > MOST_LISTED - size_of(timings)) turn_into_buckets(timings);
    if (timings->has_buckets)
        numbers_of(timings)[bucket_of(value)] += times;
    else
        while (times--) buffer_put_u64(&timings->numbers, value);
}

static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    struct number_reader reader;
    number_reader_init(&reader, in->arguments[0], TYPE_FLOAT64);
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const double *values = number_reader_get(&reader, first, count);
        for (size_t i = 0; i < count; i++)
            if (values[i] >= 0)
                offer(state_for(in, first + i), (uint64_t)MIN(values[i], (double)LONGEST),
                      weight_at(self, in, first + i));
    }
    return 0;
}

static int merge(UNUSED const struct aggregate *self, void *state, void *from,
                 UNUSED struct arena *arena, UNUSED struct error *err) {
    struct timings *timings = state, *other = from;
    if (other->has_buckets && !timings->has_buckets) SWAP(*timings, *other);
    for (size_t i = 0; i < size_of(other); i++) {
        if (other->has_buckets)
            numbers_of(timings)[i] += numbers_of(other)[i];
        else
            offer(timings, numbers_of(other)[i], 1);
    }
    return 0;
}

// Listed values are sorted.
static double value_at(const struct timings *timings, double level) {
    const uint64_t *numbers = numbers_of(timings);
    size_t size = size_of(timings);
    if (!size) return NAN;
    if (!timings->has_buckets)
        return (double)numbers[MIN((size_t)(level * (double)size), size - 1)];
    double total = 0, reached = 0;
    for (size_t i = 0; i < size; i++) total += (double)numbers[i];
    for (size_t i = 0; i < size; i++) {
        reached += (double)numbers[i];
        if (numbers[i] && reached >= ceil(level * total)) return (double)middle_of(i);
    }
    return NAN;
}

static void push_quantile(UNUSED const struct aggregate *self, void *state, double level,
                          struct column *out) {
    column_push_float(out, value_at(state, level));
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    struct timings *timings = state;
    if (!timings->has_buckets) number_list_sort(&timings->numbers);
    push_quantiles(self, state, push_quantile, out);
    return 0;
}

static void write_state(UNUSED const struct aggregate *self, const void *state,
                        struct buffer *out) {
    const struct timings *timings = state;
    buffer_put(out, (char)timings->has_buckets);
    if (!timings->has_buckets) return number_list_write(&timings->numbers, out);
    for (size_t i = 0; i < BUCKETS; i++) buffer_put_varint(out, numbers_of(timings)[i]);
}

static int read_state(UNUSED const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct timings *timings = state;
    timings->has_buckets = cursor_u8(in);
    if (timings->has_buckets) {
        for (size_t i = 0; i < BUCKETS; i++) buffer_put_u64(&timings->numbers, cursor_varint(in));
        return 0;
    }
    number_list_read(in, MOST_LISTED, &timings->numbers);
    in->failed |= size_of(timings) && numbers_of(timings)[size_of(timings) - 1] > LONGEST;
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) {
    buffer_cleanup(&((struct timings *)state)->numbers);
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    if (!type_is_number(bound->aggregate.argument_types[0]))
        return aggregate_refuse(bound, 0, "a number", err);
    return bind_quantiles(bound, type_of(TYPE_FLOAT32), sizeof(struct timings), &methods, arena,
                          err);
}

REGISTER_QUANTILES(Timing, "medianTiming", 0);
REGISTER_WEIGHTED_QUANTILES(TimingWeighted, 0);
