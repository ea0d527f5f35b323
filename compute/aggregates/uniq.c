// Counting different values. uniqExact keeps numbers themselves, and of anything else a 128-bit
// hash, as ClickHouse does. uniq keeps 64-bit keys, and beyond a limit only a sample of them.
#include "base/hash.h"
#include "compute/aggregates/definition.h"
#include "compute/aggregates/hash_set.h"
#include "compute/column/convert.h"

enum { EXACT, SAMPLED, SAMPLE_LIMIT = 1 << 17, PREFETCH_KEYS = 16 };

struct uniq {
    struct hash_set set;
    uint64_t unwanted; // the sample is the keys with none of these bits
};

static bool is_one_number(const struct aggregate *self) {
    return self->argument_count == 1 && type_holds_number(self->argument_types[0]);
}

static size_t words_of(const struct aggregate *self) {
    return is_one_number(self) || bound_of(self)->variant == SAMPLED ? 1 : 2;
}

// Each step can be undone, so different numbers stay different.
CPU_CLONES static void mix_numbers(const uint64_t *restrict values, uint64_t *restrict keys,
                                   size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint64_t key = (values[i] ^ values[i] >> 32) * UINT64_C(0xd6e8feb86659fd93);
        key = (key ^ key >> 32) * UINT64_C(0xd6e8feb86659fd93);
        keys[i] = key ^ key >> 32;
    }
}

static void hash_rows(const struct aggregate *self, const struct column *const *arguments,
                      size_t first, size_t count, uint64_t *keys) {
    AUTO(buffer) scratch = {0};
    size_t words = words_of(self);
    bool direct = self->argument_count == 1 && !type_is_nested(self->argument_types[0]);
    for (size_t i = 0; i < count; i++) {
        scratch.size = 0;
        for (size_t k = 0; !direct && k < self->argument_count; k++)
            column_serialize(arguments[k], first + i, &scratch);
        struct slice bytes =
            direct ? column_get_string(arguments[0], first + i) : buffer_slice(&scratch);
        struct hash128 hash = hash128_bytes(bytes.data, bytes.size);
        keys[i * words] = hash.low ? hash.low : 1;
        if (words == 2) keys[i * 2 + 1] = hash.high;
    }
}

static int keep_within_limit(const struct aggregate *self, struct uniq *uniq, struct error *err) {
    while (bound_of(self)->variant == SAMPLED && uniq->set.count > SAMPLE_LIMIT) {
        uniq->unwanted = uniq->unwanted << 1 | 1;
        TRY(hash_set_thin(&uniq->set, uniq->unwanted, err));
    }
    return 0;
}

ALWAYS_INLINE int insert_keys(const struct aggregate *self, const struct aggregate_input *in,
                              size_t first, size_t count, const uint64_t *keys, size_t words,
                              struct error *err) {
    bool sampled = bound_of(self)->variant == SAMPLED;
    const struct aggregate_input rows = *in;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_KEYS < count)
            hash_set_prefetch(state_for(&rows, first + i + PREFETCH_KEYS),
                              keys + (i + PREFETCH_KEYS) * words, words);
        struct uniq *uniq = state_for(&rows, first + i);
        if (keys[i * words] & uniq->unwanted) continue;
        if (UNLIKELY(hash_set_is_full(&uniq->set)))
            TRY(hash_set_reserve(&uniq->set, words, uniq->set.count + 1, err));
        hash_set_add(&uniq->set, keys + i * words, words);
        if (UNLIKELY(sampled && uniq->set.count > SAMPLE_LIMIT))
            TRY(keep_within_limit(self, uniq, err));
    }
    return 0;
}

static int add_batches(const struct aggregate *self, const struct aggregate_input *in,
                       const uint64_t *dictionary_keys, struct error *err) {
    const struct column *column = in->arguments[0];
    size_t words = words_of(self);
    struct number_reader reader;
    if (is_one_number(self))
        number_reader_init(&reader, column,
                           type_is_float(column->type) ? TYPE_FLOAT64 : TYPE_UINT64);
    uint64_t keys[NUMBER_BATCH * 2];
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        if (is_one_number(self))
            mix_numbers(number_reader_get(&reader, first, count), keys, count);
        else if (!dictionary_keys)
            hash_rows(self, in->arguments, first, count, keys);
        else
            for (size_t i = 0; i < count; i++)
                memcpy(keys + i * words, dictionary_keys + column_codes(column)[first + i] * words,
                       2 * sizeof *keys);
        TRY(words == 1 ? insert_keys(self, in, first, count, keys, 1, err)
                       : insert_keys(self, in, first, count, keys, 2, err));
    }
    return 0;
}

static int add(const struct aggregate *self, const struct aggregate_input *in, struct error *err) {
    const struct column *column = in->arguments[0], *values = column->values;
    AUTO_DATA uint64_t *dictionary_keys = NULL;
    if (self->argument_count == 1 && !is_one_number(self) && column->shape == COLUMN_DICTIONARY &&
        values->rows < in->rows) {
        TRY(data_resize(&dictionary_keys, values->rows * 2 * sizeof *dictionary_keys, err));
        hash_rows(self, &values, 0, values->rows, dictionary_keys);
    }
    return add_batches(self, in, dictionary_keys, err);
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 struct error *err) {
    struct uniq *uniq = state, *other = from;
    if (uniq->unwanted != other->unwanted) {
        struct uniq *finer = uniq->unwanted < other->unwanted ? uniq : other;
        finer->unwanted = uniq->unwanted | other->unwanted;
        TRY(hash_set_thin(&finer->set, finer->unwanted, err));
    }
    TRY(hash_set_merge(&uniq->set, &other->set, words_of(self), err));
    return keep_within_limit(self, uniq, err);
}

static int finish(UNUSED const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    const struct uniq *uniq = state;
    column_push_uint(out, hash_set_size(&uniq->set) * (uniq->unwanted + 1));
    return 0;
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct uniq *uniq = state;
    buffer_put_varint(out, uniq->unwanted);
    hash_set_write(&uniq->set, words_of(self), out);
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, struct error *err) {
    struct uniq *uniq = state;
    uniq->unwanted = cursor_varint(in);
    in->failed |= uniq->unwanted && bound_of(self)->variant == EXACT;
    return hash_set_read(&uniq->set, words_of(self), in, err);
}

static void destroy(UNUSED const struct aggregate *self, void *state) {
    hash_set_cleanup(&((struct uniq *)state)->set);
}

static int bind(struct bound_aggregate *bound, UNUSED struct arena *arena,
                UNUSED struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    bound_set(bound, type_of(TYPE_UINT64), sizeof(struct uniq), &methods);
    return 0;
}

#define UNIQ(id, aliases_, variant_)                                                               \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .aliases = aliases_,                                       \
                                        .least_arguments = 1,                                      \
                                        .most_arguments = SIZE_MAX,                                \
                                        .never_null = true,                                        \
                                        .variant = variant_,                                       \
                                        .bind = bind}
UNIQ(uniqExact, "countDistinct", EXACT);
UNIQ(uniq, "uniqCombined,uniqCombined64,uniqHLL12", SAMPLED);

// Exact up to the parameter, and one more beyond it.
static int finish_up_to(const struct aggregate *self, void *state, struct column *out,
                        UNUSED struct error *err) {
    column_push_uint(out, MIN(hash_set_size(&((struct uniq *)state)->set),
                              *(const uint64_t *)bound_of(self)->own + 1));
    return 0;
}

static int bind_up_to(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish_up_to,
                                                     write_state, read_state, destroy};
    uint64_t limit = 5;
    TRY(aggregate_count_parameter(bound, &limit, err));
    if (limit > 100)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "uniqUpTo counts up to at most 100");
    bound->own = arena_copy(arena, &limit, sizeof limit);
    bound_set(bound, type_of(TYPE_UINT64), sizeof(struct uniq), &methods);
    return 0;
}

REGISTER(aggregate_function, uniq_up_to) = {.name = "uniqUpTo",
                                            .least_arguments = 1,
                                            .most_arguments = SIZE_MAX,
                                            .most_parameters = 1,
                                            .never_null = true,
                                            .variant = SAMPLED,
                                            .bind = bind_up_to};
