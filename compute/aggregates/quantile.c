// Quantiles. The exact ones keep every value, written as a string of uint64 ranks. The others keep
// a reservoir, a uniform sample of bounded size, written as the number of values that it stands for
// and a number_list.h of ranks. Chance is seeded by that number, so equal steps give equal states.
#include "base/random.h"
#include "compute/aggregates/definition.h"
#include "compute/aggregates/levels.h"
#include "compute/aggregates/number_list.h"
#include "compute/aggregates/rank.h"

enum variant {
    EXACT = MANY_LEVELS << 1,
    INTERPOLATED = MANY_LEVELS << 2,
    EXCLUSIVE = MANY_LEVELS << 3, // the levels 0 and 1 lie one place beyond the extremes
    LOW = MANY_LEVELS << 4,       // of two middle values, the median is the lower
};
enum { RESERVOIR_SIZE = 8192 };

struct sample {
    struct buffer ranks;
    uint64_t seen; // unused by the exact ones
};

static size_t size_of(const struct sample *sample) { return sample->ranks.size / sizeof(uint64_t); }

static uint64_t *ranks_of(const struct sample *sample) {
    return (uint64_t *)(void *)sample->ranks.data;
}

static bool is_exact(const struct aggregate *self) { return bound_of(self)->variant & EXACT; }

ALWAYS_INLINE void offer(struct sample *sample, uint64_t rank) {
    if (++sample->seen <= RESERVOIR_SIZE) return buffer_put_u64(&sample->ranks, rank);
    uint64_t place = random_below(&(struct random){sample->seen}, sample->seen);
    if (place < RESERVOIR_SIZE) ranks_of(sample)[place] = rank;
}

static int add(const struct aggregate *self, const struct aggregate_input *in,
               UNUSED struct error *err) {
    enum type_kind kind = rank_kind(self->argument_types[0]);
    bool keeps_all = is_exact(self);
    struct number_reader reader;
    number_reader_init(&reader, in->arguments[0], kind);
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const uint64_t *values = number_reader_get(&reader, first, count);
        for (size_t i = 0; i < count; i++) {
            struct sample *sample = state_for(in, first + i);
            if (bits_are_nan(kind, values[i])) continue;
            if (keeps_all)
                buffer_put_u64(&sample->ranks, rank_of_bits(kind, values[i]));
            else
                offer(sample, rank_of_bits(kind, values[i]));
        }
    }
    return 0;
}

// `other` has seen no more values than `sample`.
static void merge_reservoirs(struct sample *sample, const struct sample *other) {
    if (other->seen <= RESERVOIR_SIZE) {
        for (size_t i = 0; i < size_of(other); i++) offer(sample, ranks_of(other)[i]);
        return;
    }
    sample->seen += MIN(other->seen, INT64_MAX - sample->seen);
    struct random random = {sample->seen};
    for (size_t i = 0; i < RESERVOIR_SIZE; i++)
        if (random_below(&random, sample->seen) < other->seen)
            ranks_of(sample)[i] = ranks_of(other)[i];
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 struct error *err) {
    struct sample *sample = state, *other = from;
    if (other->seen > sample->seen || size_of(other) > size_of(sample)) SWAP(*sample, *other);
    if (!is_exact(self)) return merge_reservoirs(sample, other), 0;
    if (other->ranks.size) TRY(buffer_reserve(&sample->ranks, other->ranks.size, err));
    buffer_append(&sample->ranks, other->ranks.data, other->ranks.size);
    return 0;
}

// The value that sorting would put at `wanted`. Random pivots take linear time on any input.
static uint64_t select_rank(struct sample *sample, size_t wanted) {
    uint64_t *ranks = ranks_of(sample);
    struct random random = {wanted};
    ptrdiff_t low = 0, high = (ptrdiff_t)size_of(sample) - 1, target = (ptrdiff_t)wanted;
    while (low < high) {
        uint64_t pivot = ranks[low + random_below(&random, high - low + 1)];
        ptrdiff_t left = low, right = high;
        for (; left <= right; left++, right--) {
            while (ranks[left] < pivot) left++;
            while (ranks[right] > pivot) right--;
            if (left > right) break;
            SWAP(ranks[left], ranks[right]);
        }
        if (target >= left)
            low = left;
        else if (target <= right)
            high = right;
        else
            break;
    }
    return ranks[wanted];
}

static void push_quantile(const struct aggregate *self, void *state, double level,
                          struct column *out) {
    struct sample *sample = state;
    size_t count = size_of(sample);
    int variant = bound_of(self)->variant;
    if (count == 0) {
        column_push_float(out, type_is_float(out->type) ? NAN : 0);
    } else if (!(variant & INTERPOLATED)) {
        size_t place =
            variant & LOW && level == 0.5 ? (count - 1) / 2 : (size_t)(level * (double)count);
        rank_push(out, select_rank(sample, MIN(place, count - 1)));
    } else {
        enum type_kind kind = rank_kind(self->argument_types[0]);
        double last = (double)(count - 1);
        double position =
            variant & EXCLUSIVE ? fmin(fmax(level * (last + 2) - 1, 0), last) : level * last;
        double weight = position - floor(position);
        double value = (double)rank_value(kind, select_rank(sample, (size_t)position));
        if (weight > 0)
            value = value * (1 - weight) +
                    (double)rank_value(kind, select_rank(sample, (size_t)position + 1)) * weight;
        column_push_float(out, value);
    }
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    push_quantiles(self, state, push_quantile, out);
    return 0;
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct sample *sample = state;
    if (is_exact(self)) return buffer_put_string(out, buffer_slice(&sample->ranks));
    buffer_put_varint(out, sample->seen);
    number_list_write(&sample->ranks, out);
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    struct sample *sample = state;
    if (is_exact(self)) {
        struct slice ranks = cursor_string(in);
        in->failed |= ranks.size % sizeof(uint64_t) != 0;
        buffer_append(&sample->ranks, ranks.data, ranks.size);
        return 0;
    }
    sample->seen = cursor_varint(in);
    number_list_read(in, RESERVOIR_SIZE, &sample->ranks);
    in->failed |=
        sample->seen > INT64_MAX || size_of(sample) != MIN(sample->seen, (uint64_t)RESERVOIR_SIZE);
    return 0;
}

static void destroy(UNUSED const struct aggregate *self, void *state) {
    buffer_cleanup(&((struct sample *)state)->ranks);
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    const struct type *type = bound->aggregate.argument_types[0];
    if (type->physical == TYPE_DECIMAL) // too wide for a rank
        return bind_as_float(bound, bind, arena, err);
    if (!type_is_numeric(type) && !type_is_temporal(type))
        return aggregate_refuse(bound, 0, "a number or a time", err);
    if (type_is_number(type) && bound->variant & INTERPOLATED) type = type_of(TYPE_FLOAT64);
    return bind_quantiles(bound, type, sizeof(struct sample), &methods, arena, err);
}

REGISTER_QUANTILES(, "median", INTERPOLATED);
REGISTER_QUANTILES(Exact, "medianExact", EXACT);
REGISTER_QUANTILES(ExactLow, "medianExactLow", EXACT | LOW);
REGISTER_QUANTILES(ExactHigh, "medianExactHigh", EXACT);
REGISTER_QUANTILES(ExactInclusive, NULL, EXACT | INTERPOLATED);
REGISTER_QUANTILES(ExactExclusive, NULL, EXACT | INTERPOLATED | EXCLUSIVE);
// Being exact, it has no need of the second argument to be repeatable.
REGISTER_WEIGHTED_QUANTILES(Deterministic, EXACT | INTERPOLATED);
