// count, sum, avg, and the bitwise folds.
#include "compute/aggregates/decimal_sum.h"
#include "compute/aggregates/definition.h"
#include "compute/column/convert.h"

union total {
    uint64_t bits;
    double real;
};

static bool sums_floats(const struct aggregate *self) {
    return self->argument_count && type_is_float(self->argument_types[0]);
}

enum addend { ONES, INTEGERS, FLOATS };
enum { FEW_GROUPS = 32, WAYS = 4 };

ALWAYS_INLINE void add_to(union total *total, enum addend addend, const union total *values,
                          size_t i) {
    if (addend == FLOATS)
        total->real += values[i].real;
    else
        total->bits += addend == ONES ? 1 : values[i].bits;
}

CPU_CLONES static uint32_t highest_group(const uint32_t *groups, size_t count) {
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) highest = MAX(highest, groups[i]);
    return highest;
}

// With few groups, each addition would wait for the one before it to reach memory. So neighbouring
// rows go to different totals, which are added up at the end.
ALWAYS_INLINE void add_grouped(struct states states, const uint32_t *groups, enum addend addend,
                               const union total *values, size_t count) {
    size_t i = 0, highest = count > FEW_GROUPS * WAYS ? highest_group(groups, count) : SIZE_MAX;
    if (highest < FEW_GROUPS) {
        union total totals[FEW_GROUPS][WAYS] = {0};
        for (; i + WAYS <= count; i += WAYS)
            for (size_t way = 0; way < WAYS; way++)
                add_to(&totals[groups[i + way]][way], addend, values, i + way);
        for (size_t group = 0; group <= highest; group++)
            for (size_t way = 0; way < WAYS; way++)
                add_to(state_at(states, group), addend == FLOATS ? FLOATS : INTEGERS, totals[group],
                       way);
    }
    for (; i < count; i++) add_to(state_at(states, groups[i]), addend, values, i);
}

static void count_rows(const struct aggregate_input *in, size_t offset) {
    struct states counts = {in->states.base + offset, in->states.stride};
    if (in->groups)
        add_grouped(counts, in->groups, ONES, NULL, in->rows);
    else
        *(uint64_t *)counts.base += in->rows;
}

static int add_count(UNUSED const struct aggregate *self, const struct aggregate_input *in,
                     UNUSED struct error *err) {
    count_rows(in, 0);
    return 0;
}

CPU_CLONES static uint64_t sum_integers(const uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += values[i];
    return sum;
}

// Several running sums, because the compiler may not reorder one.
CPU_CLONES static double sum_floats(const double *values, size_t count) {
    enum { LANES = 16 };
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++) lanes[lane] += values[i + lane];
    for (size_t lane = 0; lane < LANES; lane++) sum += lanes[lane];
    for (; i < count; i++) sum += values[i];
    return sum;
}

static void sum_rows(const struct aggregate_input *in, bool as_floats) {
    struct number_reader reader;
    number_reader_init(&reader, in->arguments[0], as_floats ? TYPE_FLOAT64 : TYPE_UINT64);
    struct states states = in->states;
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const union total *values = number_reader_get(&reader, first, count);
        const uint32_t *groups = in->groups ? in->groups + first : NULL;
        if (!groups && as_floats)
            *(double *)states.base += sum_floats(&values->real, count);
        else if (!groups)
            *(uint64_t *)states.base += sum_integers(&values->bits, count);
        else if (as_floats)
            add_grouped(states, groups, FLOATS, values, count);
        else
            add_grouped(states, groups, INTEGERS, values, count);
    }
}

static int add_sum(const struct aggregate *self, const struct aggregate_input *in,
                   UNUSED struct error *err) {
    sum_rows(in, sums_floats(self));
    return 0;
}

static int merge_total(const struct aggregate *self, void *state, void *from,
                       UNUSED struct arena *arena, UNUSED struct error *err) {
    union total *total = state, *other = from;
    if (type_is_float(self->type))
        total->real += other->real;
    else
        total->bits += other->bits;
    return 0;
}

static int finish_total(UNUSED const struct aggregate *self, void *state, struct column *out,
                        UNUSED struct error *err) {
    const union total *total = state;
    if (type_is_float(out->type))
        column_push_float(out, total->real);
    else
        column_push_uint(out, total->bits);
    return 0;
}

static int bind_count(struct bound_aggregate *bound, UNUSED struct arena *arena,
                      UNUSED struct error *err) {
    static const struct aggregate_methods methods = {
        .add = add_count, .merge = merge_total, .finish = finish_total, .result_is_state = true};
    bound_set(bound, type_of(TYPE_UINT64), sizeof(union total), &methods);
    return 0;
}

REGISTER(aggregate_function,
         count) = {.name = "count", .most_arguments = 1, .never_null = true, .bind = bind_count};

static int bind_sum(struct bound_aggregate *bound, UNUSED struct arena *arena,
                    UNUSED struct error *err) {
    static const struct aggregate_methods methods = {
        .add = add_sum, .merge = merge_total, .finish = finish_total, .result_is_state = true};
    const struct type *type = bound->aggregate.argument_types[0];
    bool wraps = bound->variant;
    if (type->precision > DECIMAL_MAX_DIGITS && !wraps)
        type = type_decimal(WIDE_DIGITS, type->scale);
    if (type_is_decimal(type))
        return bind_decimal_sum(bound, wraps || type_is_wide(type)
                                           ? type
                                           : type_decimal(DECIMAL_MAX_DIGITS, type->scale));
    if (!wraps)
        type = type_is_float(type) ? type_of(TYPE_FLOAT64) : type_integer(8, type_is_signed(type));
    bound_set(bound, type, sizeof(union total), &methods);
    return 0;
}

#define OF_ONE_NUMBER(id, variant_, bind_)                                                         \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .least_arguments = 1,                                      \
                                        .most_arguments = 1,                                       \
                                        .numeric = true,                                           \
                                        .takes_decimals = true,                                    \
                                        .variant = variant_,                                       \
                                        .bind = bind_}
OF_ONE_NUMBER(sum, 0, bind_sum);
OF_ONE_NUMBER(sumWithOverflow, true, bind_sum);

struct average {
    union total sum;
    uint64_t count;
};

static int add_average(const struct aggregate *self, const struct aggregate_input *in,
                       UNUSED struct error *err) {
    sum_rows(in, sums_floats(self));
    count_rows(in, offsetof(struct average, count));
    return 0;
}

static int merge_average(const struct aggregate *self, void *state, void *from,
                         UNUSED struct arena *arena, UNUSED struct error *err) {
    struct average *average = state, *other = from;
    if (sums_floats(self))
        average->sum.real += other->sum.real;
    else
        average->sum.bits += other->sum.bits;
    average->count += other->count;
    return 0;
}

static int finish_average(const struct aggregate *self, void *state, struct column *out,
                          UNUSED struct error *err) {
    const struct average *average = state;
    double sum = sums_floats(self)                         ? average->sum.real
                 : type_is_signed(self->argument_types[0]) ? (double)(int64_t)average->sum.bits
                                                           : (double)average->sum.bits;
    column_push_float(out, sum / (double)average->count);
    return 0;
}

static int bind_average(struct bound_aggregate *bound, UNUSED struct arena *arena,
                        UNUSED struct error *err) {
    static const struct aggregate_methods methods = {
        .add = add_average, .merge = merge_average, .finish = finish_average};
    if (type_is_decimal(bound->aggregate.argument_types[0]))
        return bind_decimal_sum(bound, type_of(TYPE_FLOAT64));
    bound_set(bound, type_of(TYPE_FLOAT64), sizeof(struct average), &methods);
    return 0;
}

OF_ONE_NUMBER(avg, 0, bind_average);

static int finish_sum_count(const struct aggregate *self, void *state, struct column *out,
                            struct error *err) {
    column_push_uint(out->children[1], ((const struct average *)state)->count);
    column_push_nested(out);
    return finish_total(self, state, out->children[0], err);
}

static int bind_sum_count(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {
        .add = add_average, .merge = merge_average, .finish = finish_sum_count};
    TRY(bind_sum(bound, arena, err));
    const struct type *pair[] = {bound->aggregate.type, type_of(TYPE_UINT64)};
    if (type_is_decimal(pair[0])) return bind_decimal_sum(bound, type_tuple(pair, 2));
    bound_set(bound, type_tuple(pair, 2), sizeof(struct average), &methods);
    return 0;
}

OF_ONE_NUMBER(sumCount, 0, bind_sum_count);

// AND keeps the complement, so that its empty state is zero too.
enum { BITS_OR, BITS_AND, BITS_XOR };

static void fold_bits(const struct aggregate *self, uint64_t *state, uint64_t bits) {
    *state = bound_of(self)->variant == BITS_XOR ? *state ^ bits : *state | bits;
}

static uint64_t complement(const struct aggregate *self, uint64_t bits) {
    return bound_of(self)->variant == BITS_AND ? ~bits : bits;
}

static int add_bits(const struct aggregate *self, const struct aggregate_input *in,
                    UNUSED struct error *err) {
    for (size_t row = 0; row < in->rows; row++)
        fold_bits(self, state_for(in, row),
                  complement(self, column_get_uint(in->arguments[0], row)));
    return 0;
}

static int merge_bits(const struct aggregate *self, void *state, void *from,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    fold_bits(self, state, *(uint64_t *)from);
    return 0;
}

static int finish_bits(const struct aggregate *self, void *state, struct column *out,
                       UNUSED struct error *err) {
    column_push_uint(out, complement(self, *(uint64_t *)state));
    return 0;
}

static int bind_bits(struct bound_aggregate *bound, UNUSED struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {
        .add = add_bits, .merge = merge_bits, .finish = finish_bits};
    const struct type *type = bound->aggregate.argument_types[0];
    if (!type_is_integer(type)) return aggregate_refuse(bound, 0, "an integer", err);
    bound_set(bound, type, sizeof(uint64_t), &methods);
    return 0;
}

OF_ONE_NUMBER(groupBitOr, BITS_OR, bind_bits);
OF_ONE_NUMBER(groupBitAnd, BITS_AND, bind_bits);
OF_ONE_NUMBER(groupBitXor, BITS_XOR, bind_bits);
