// Counting different values. uniqExact keeps numbers themselves, and of anything else a 128-bit
// hash, as ClickHouse does. The others keep short hashes up to a limit, and then a HyperLogLog.
// Their state depends only on the set of values, not on the order of adding and merging. It is
// written as the byte 0 and a number_list.h of the hashes, or the byte 1 and the registers.
#include "base/hash.h"
#include "compute/aggregates/definition.h"
#include "compute/aggregates/hash_set.h"
#include "compute/aggregates/hyper_log_log.h"
#include "compute/aggregates/number_list.h"
#include "compute/column/convert.h"

enum variant { EXACT, DEFAULT, COMBINED, HLL12, UP_TO };
enum { PREFETCH_KEYS = 16, UNUSED_KEY_BITS = 64 - SKETCH_KEY_BITS };

struct sketch_size {
    uint64_t most_keys;
    unsigned precision; // 0 for uniqUpTo, which ignores the keys beyond them
};

struct uniq {
    struct hash_set set;
    uint8_t *registers; // once it is set, the set is empty
};

// NULL for uniqExact.
static const struct sketch_size *size_of(const struct aggregate *self) {
    return bound_of(self)->own;
}

static bool is_one_number(const struct aggregate *self) {
    return self->argument_count == 1 && type_holds_number(self->argument_types[0]);
}

static size_t words_of(const struct aggregate *self) {
    return is_one_number(self) || size_of(self) ? 1 : 2;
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

static int turn_into_registers(struct uniq *uniq, unsigned precision, struct error *err) {
    if (uniq->registers) return 0;
    AUTO(buffer) keys = {0};
    TRY(data_zeroed(&uniq->registers, (size_t)1 << precision, err));
    hash_set_list(&uniq->set, 0, &keys);
    for (struct cursor in = cursor_of(buffer_slice(&keys)); cursor_left(&in);)
        hyper_log_log_add(uniq->registers, precision, cursor_u64(&in));
    hash_set_cleanup(&uniq->set);
    return 0;
}

ALWAYS_INLINE int insert(struct uniq *uniq, const uint64_t *key, size_t words, struct error *err) {
    if (UNLIKELY(hash_set_is_full(&uniq->set)))
        TRY(hash_set_reserve(&uniq->set, words, uniq->set.count + 1, err));
    hash_set_add(&uniq->set, key, words);
    return 0;
}

ALWAYS_INLINE int sketch(struct uniq *uniq, struct sketch_size size, uint64_t key,
                         struct error *err) {
    if (uniq->registers) return hyper_log_log_add(uniq->registers, size.precision, key), 0;
    if (!size.precision && hash_set_size(&uniq->set) == size.most_keys) return 0;
    key = key >> UNUSED_KEY_BITS << UNUSED_KEY_BITS;
    TRY(insert(uniq, &key, 1, err));
    if (hash_set_size(&uniq->set) <= size.most_keys) return 0;
    return turn_into_registers(uniq, size.precision, err);
}

// Leaves out each row that repeats the one before it, as sorted tables have many. Returns how many
// are left, with their states.
ALWAYS_INLINE size_t skip_repeats(const struct aggregate_input *in, size_t first, size_t count,
                                  uint64_t *keys, size_t words, struct uniq **states) {
    const struct aggregate_input rows = *in;
    struct uniq *last_state = NULL;
    uint64_t last[2] = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key[2] = {keys[i * words], keys[i * words + words - 1]};
        struct uniq *state = states[kept] = state_for(&rows, first + i);
        memcpy(keys + kept * words, key, words * sizeof *key);
        kept += (state != last_state) | (key[0] != last[0]) | (key[1] != last[1]);
        last_state = state;
        memcpy(last, key, sizeof last);
    }
    return kept;
}

// `size` is NULL for uniqExact.
ALWAYS_INLINE int insert_keys(const struct sketch_size *size, const struct aggregate_input *in,
                              size_t first, size_t count, uint64_t *keys, size_t words,
                              struct error *err) {
    struct uniq *states[NUMBER_BATCH];
    count = skip_repeats(in, first, count, keys, words, states);
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_KEYS < count)
            hash_set_prefetch(&states[i + PREFETCH_KEYS]->set, keys + (i + PREFETCH_KEYS) * words,
                              words);
        TRY(size ? sketch(states[i], *size, keys[i], err)
                 : insert(states[i], keys + i * words, words, err));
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
        TRY(size_of(self) ? insert_keys(size_of(self), in, first, count, keys, 1, err)
            : words == 1  ? insert_keys(NULL, in, first, count, keys, 1, err)
                          : insert_keys(NULL, in, first, count, keys, 2, err));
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

// `keys` are uint64, without their unused bits.
static int sketch_all(struct uniq *uniq, struct sketch_size size, const struct buffer *keys,
                      struct error *err) {
    // They come in the order of their slots, and would pile up in a table that is too small.
    size_t count = uniq->set.count + keys->size / sizeof(uint64_t);
    if (!uniq->registers) TRY(hash_set_reserve(&uniq->set, 1, count, err));
    for (struct cursor in = cursor_of(buffer_slice(keys)); cursor_left(&in);)
        TRY(sketch(uniq, size, cursor_u64(&in) << UNUSED_KEY_BITS, err));
    return 0;
}

static int merge(const struct aggregate *self, void *state, void *from, UNUSED struct arena *arena,
                 struct error *err) {
    struct uniq *uniq = state, *other = from;
    const struct sketch_size *size = size_of(self);
    if (!size) return hash_set_merge(&uniq->set, &other->set, words_of(self), err);
    if (!uniq->registers && (other->registers || other->set.count > uniq->set.count))
        SWAP(*uniq, *other);
    if (other->registers)
        return hyper_log_log_merge(uniq->registers, other->registers, size->precision), 0;
    AUTO(buffer) keys = {0};
    hash_set_list(&other->set, UNUSED_KEY_BITS, &keys);
    return sketch_all(uniq, *size, &keys, err);
}

static int finish(const struct aggregate *self, void *state, struct column *out,
                  UNUSED struct error *err) {
    const struct uniq *uniq = state;
    column_push_uint(out, uniq->registers
                              ? hyper_log_log_estimate(uniq->registers, size_of(self)->precision)
                              : hash_set_size(&uniq->set));
    return 0;
}

static void write_state(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct uniq *uniq = state;
    if (!size_of(self)) return hash_set_write(&uniq->set, words_of(self), out);
    buffer_put(out, (char)(uniq->registers != NULL));
    if (uniq->registers) return hyper_log_log_write(uniq->registers, size_of(self)->precision, out);
    AUTO(buffer) keys = {0};
    hash_set_list(&uniq->set, UNUSED_KEY_BITS, &keys);
    number_list_write(&keys, out);
}

static int read_state(const struct aggregate *self, void *state, struct cursor *in,
                      UNUSED struct arena *arena, struct error *err) {
    struct uniq *uniq = state;
    const struct sketch_size *size = size_of(self);
    if (!size) return hash_set_read(&uniq->set, words_of(self), in, err);
    uint8_t has_registers = cursor_u8(in);
    if (has_registers > (size->precision != 0)) return in->failed = true, 0;
    if (has_registers) {
        TRY(turn_into_registers(uniq, size->precision, err));
        return hyper_log_log_read(uniq->registers, size->precision, in), 0;
    }
    AUTO(buffer) keys = {0};
    number_list_read(in, size->most_keys, &keys);
    return sketch_all(uniq, *size, &keys, err);
}

static void destroy(UNUSED const struct aggregate *self, void *state) {
    struct uniq *uniq = state;
    hash_set_cleanup(&uniq->set);
    data_free(MOVE(uniq->registers));
}

static int choose_size(const struct bound_aggregate *bound, struct sketch_size *out,
                       struct error *err) {
    uint64_t parameter = bound->variant == UP_TO ? 5 : bound->variant == HLL12 ? 12 : 17;
    TRY(aggregate_count_parameter(bound, &parameter, err));
    if (bound->variant == UP_TO) {
        *out = (struct sketch_size){parameter + 1};
        if (parameter <= 100) return 0;
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "uniqUpTo counts up to at most 100");
    }
    if (parameter < 12 || parameter > 20)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "The precision of %s must be from 12 to 20",
                    bound->aggregate.name);
    // uniq is exact as far as ClickHouse's is. The others' keys take no more room than registers.
    *out = bound->variant == DEFAULT ? (struct sketch_size){1 << 16, 16}
                                     : (struct sketch_size){1 << (parameter - 4), parameter};
    return 0;
}

static int bind(struct bound_aggregate *bound, struct arena *arena, struct error *err) {
    static const struct aggregate_methods methods = {add,         merge,      finish,
                                                     write_state, read_state, destroy};
    bound_set(bound, type_of(TYPE_UINT64), sizeof(struct uniq), &methods);
    if (bound->variant == EXACT) return 0;
    struct sketch_size *size = ARENA_NEW(arena, sketch_size);
    bound->own = size;
    return choose_size(bound, size, err);
}

#define UNIQ(id, aliases_, parameters, variant_)                                                   \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .aliases = aliases_,                                       \
                                        .least_arguments = 1,                                      \
                                        .most_arguments = SIZE_MAX,                                \
                                        .most_parameters = parameters,                             \
                                        .never_null = true,                                        \
                                        .variant = variant_,                                       \
                                        .bind = bind}
UNIQ(uniqExact, "countDistinct", 0, EXACT);
UNIQ(uniq, NULL, 0, DEFAULT);
UNIQ(uniqCombined, "uniqCombined64", 1, COMBINED);
UNIQ(uniqHLL12, NULL, 0, HLL12);
UNIQ(uniqUpTo, NULL, 1, UP_TO);
