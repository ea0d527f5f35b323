// The aggregates that keep one row's value: min, max, any, anyLast, argMin and argMax.
#include <endian.h>

#include "base/uuid.h"
#include "compute/aggregates/definition.h"
#include "compute/aggregates/rank.h"
#include "compute/column/decimals.h"

enum { LEAST, GREATEST, FIRST, LAST };

// min and max of numbers keep the highest score: the rank, complemented for min. NaN scores 0.
struct best_number {
    uint64_t score, seen;
};

static inline uint64_t score_of(enum type_kind kind, uint64_t flip, uint64_t bits) {
    return bits_are_nan(kind, bits) ? 0 : rank_of_bits(kind, bits) ^ flip;
}

static uint64_t flip_of(const struct aggregate *self) {
    return bound_of(self)->variant == LEAST ? UINT64_MAX : 0;
}

CPU_CLONES static uint64_t best_score(enum type_kind kind, uint64_t flip, const uint64_t *values,
                                      size_t count) {
    // Vector units compare signed numbers.
    int64_t best = INT64_MIN;
    uint64_t mask = score_of(kind, flip, 0) ^ RANK_SIGN;
    if (kind == TYPE_FLOAT64)
        for (size_t i = 0; i < count; i++)
            best = MAX(best, (int64_t)(score_of(TYPE_FLOAT64, flip, values[i]) ^ RANK_SIGN));
    else
        for (size_t i = 0; i < count; i++) best = MAX(best, (int64_t)(values[i] ^ mask));
    return best ^ RANK_SIGN;
}

static inline void offer_score(struct best_number *best, uint64_t score) {
    // A new best is rare, and not storing keeps the rows of one group from waiting for each other.
    if (score > best->score || !best->seen) *best = (struct best_number){score, true};
}

static int add_numbers(const struct aggregate *self, const struct aggregate_input *in,
                       UNUSED struct error *err) {
    enum type_kind kind = rank_kind(self->type);
    uint64_t flip = flip_of(self);
    struct states states = in->states;
    struct number_reader reader;
    number_reader_init(&reader, in->arguments[0], kind);
    for (size_t first = 0; first < in->rows; first += NUMBER_BATCH) {
        size_t count = MIN(in->rows - first, (size_t)NUMBER_BATCH);
        const uint64_t *values = number_reader_get(&reader, first, count);
        if (!in->groups) {
            offer_score(state_at(states, 0), best_score(kind, flip, values, count));
            continue;
        }
        const uint32_t *groups = in->groups + first;
        for (size_t i = 0; i < count; i++)
            offer_score(state_at(states, groups[i]), score_of(kind, flip, values[i]));
    }
    return 0;
}

static int merge_numbers(UNUSED const struct aggregate *self, void *state, void *from,
                         UNUSED struct arena *arena, UNUSED struct error *err) {
    const struct best_number *other = from;
    if (other->seen) offer_score(state, other->score);
    return 0;
}

static int finish_number(const struct aggregate *self, void *state, struct column *out,
                         UNUSED struct error *err) {
    const struct best_number *best = state;
    if (best->seen)
        rank_push(out, best->score ^ flip_of(self));
    else
        column_push_default(out);
    return 0;
}

// Bytes kept in place if they are few, and otherwise in the arena.
struct held {
    size_t size, capacity; // `capacity` is 0 while they are in place
    union {
        char in_place[8];
        char *outside;
    };
};

static struct slice held_bytes(const struct held *held) {
    return SLICE(held->capacity ? held->outside : held->in_place, held->size);
}

static void hold(struct held *held, struct slice bytes, struct arena *arena) {
    if (bytes.size > MAX(held->capacity, sizeof held->in_place)) {
        held->capacity = MAX(bytes.size, 2 * held->capacity);
        held->outside = arena_bytes(arena, held->capacity);
    }
    held->size = bytes.size;
    if (bytes.size) memcpy((char *)held_bytes(held).data, bytes.data, bytes.size);
}

struct best_row {
    uint64_t seen;
    struct held value, key; // `key` exists only if it is not the value itself
};

static bool has_key(const struct aggregate *self) {
    return self->state_size == sizeof(struct best_row);
}

static void put_big_endian(uint64_t word, struct buffer *out) {
    buffer_put_u64(out, htobe64(word));
}

// Appends bytes that sort as the value does, and that no other value's begin with.
static void encode_key(const struct column *column, size_t row, struct buffer *out) {
    column = column_resolve(column, &row);
    const struct type *type = column->type;
    if (type->nullable) buffer_put(out, (char)column_is_null(column, row));
    if (column_is_null(column, row)) return;
    if (type_holds_number(type)) {
        double real = column_get_float(column, row);
        uint64_t bits = column_get_uint(column, row);
        if (type_is_float(type)) memcpy(&bits, &real, sizeof bits);
        put_big_endian(isnan(real) ? UINT64_MAX : rank_of_bits(rank_kind(type), bits), out);
    } else if (type_is_decimal(type)) {
        const uint64_t *words = (const void *)column_bytes_at(column, row).data;
        uint64_t sign = type->is_unsigned ? 0 : RANK_SIGN;
        for (size_t i = type->width / sizeof *words; i--; sign = 0)
            put_big_endian(words[i] ^ sign, out);
    } else if (type->kind == TYPE_UUID) {
        put_big_endian(((const struct uuid *)column_data(column))[row].low, out);
        put_big_endian(((const struct uuid *)column_data(column))[row].high, out);
    } else if (type->kind == TYPE_TUPLE) {
        for (size_t i = 0; i < type->child_count; i++) encode_key(column->children[i], row, out);
    } else if (type->kind == TYPE_ARRAY) {
        for (size_t i = column_offsets(column)[row]; i < column_offsets(column)[row + 1]; i++) {
            buffer_put(out, 1);
            encode_key(column->children[0], i, out);
        }
        buffer_put(out, 0);
    } else {
        struct slice text = column_bytes_at(column, row);
        for (size_t i = 0; i < text.size; i++) buffer_append(out, (char[]){1, text.data[i]}, 2);
        buffer_put(out, 0);
    }
}

static struct slice key_at(const struct column *column, size_t row, struct buffer *scratch) {
    if (type_is_string(column->type)) return column_get_string(column, row);
    scratch->size = 0;
    encode_key(column, row, scratch);
    return buffer_slice(scratch);
}

static struct slice value_at(const struct column *column, size_t row, struct buffer *scratch) {
    if (!type_is_nested(column->type)) return column_get_string(column, row);
    scratch->size = 0;
    column_serialize(column, row, scratch);
    return buffer_slice(scratch);
}

static bool beats(const struct aggregate *self, struct slice key, const struct best_row *best) {
    int variant = bound_of(self)->variant;
    if (!best->seen || variant >= FIRST) return !best->seen || variant == LAST;
    int order = slice_compare(key, held_bytes(has_key(self) ? &best->key : &best->value));
    return variant == LEAST ? order < 0 : order > 0;
}

static void keep(const struct aggregate *self, struct best_row *best, struct slice value,
                 struct slice key, struct arena *arena) {
    best->seen = true;
    hold(&best->value, value, arena);
    if (has_key(self)) hold(&best->key, key, arena);
}

static int add_rows(const struct aggregate *self, const struct aggregate_input *in,
                    struct error *err) {
    enum { LARGE_VALUE = 1024 };
    AUTO(buffer) key_scratch = {0}, value_scratch = {0};
    const struct column *keys = in->arguments[self->argument_count - 1];
    int variant = bound_of(self)->variant;
    size_t row = !in->groups && variant == LAST ? in->rows - 1 : 0;
    size_t end = !in->groups && variant == FIRST ? 1 : in->rows;
    for (; row < end; row++) {
        struct best_row *best = state_for(in, row);
        struct slice key = variant < FIRST ? key_at(keys, row, &key_scratch) : SLICE("", 0);
        if (!beats(self, key, best)) continue;
        struct slice value = value_at(in->arguments[0], row, &value_scratch);
        keep(self, best, value, key, in->arena);
        // Each group may copy the same value of a constant or a dictionary.
        if (value.size + key.size > LARGE_VALUE) TRY(tracker_check(err));
    }
    return 0;
}

static int merge_rows(const struct aggregate *self, void *state, void *from,
                      UNUSED struct arena *arena, UNUSED struct error *err) {
    const struct best_row *other = from;
    if (other->seen && beats(self, held_bytes(has_key(self) ? &other->key : &other->value), state))
        memcpy(state, from, self->state_size);
    return 0;
}

static int finish_row(UNUSED const struct aggregate *self, void *state, struct column *out,
                      UNUSED struct error *err) {
    const struct best_row *best = state;
    struct cursor value = cursor_of(held_bytes(&best->value));
    if (!best->seen)
        column_push_default(out);
    else if (type_is_nested(out->type))
        column_deserialize(out, &value);
    else
        column_push_string(out, held_bytes(&best->value));
    return 0;
}

static void write_row(const struct aggregate *self, const void *state, struct buffer *out) {
    const struct best_row *best = state;
    buffer_put(out, (char)best->seen);
    if (!best->seen) return;
    buffer_put_string(out, held_bytes(&best->value));
    if (has_key(self)) buffer_put_string(out, held_bytes(&best->key));
}

static int read_row(const struct aggregate *self, void *state, struct cursor *in,
                    struct arena *arena, UNUSED struct error *err) {
    if (!cursor_u8(in)) return 0;
    struct slice value = cursor_string(in), key = has_key(self) ? cursor_string(in) : value;
    in->failed |= self->type->width && value.size != self->type->width;
    keep(self, state, value, key, arena);
    return 0;
}

static int bind(struct bound_aggregate *bound, UNUSED struct arena *arena,
                UNUSED struct error *err) {
    static const struct aggregate_methods number_methods = {
        .add = add_numbers, .merge = merge_numbers, .finish = finish_number};
    static const struct aggregate_methods row_methods = {add_rows,  merge_rows, finish_row,
                                                         write_row, read_row,   NULL};
    const struct type *type = bound->aggregate.argument_types[0];
    bool alone = bound->aggregate.argument_count == 1, ordered = bound->variant < FIRST;
    if (alone && ordered && type_holds_number(type))
        bound_set(bound, type, sizeof(struct best_number), &number_methods);
    else if (alone && (!ordered || type_is_string(type)))
        bound_set(bound, type, offsetof(struct best_row, key), &row_methods);
    else
        bound_set(bound, type, sizeof(struct best_row), &row_methods);
    return 0;
}

#define EXTREME(id, aliases_, arguments, variant_)                                                 \
    REGISTER(aggregate_function, id) = {.name = #id,                                               \
                                        .aliases = aliases_,                                       \
                                        .least_arguments = arguments,                              \
                                        .most_arguments = arguments,                               \
                                        .variant = variant_,                                       \
                                        .bind = bind}
EXTREME(min, NULL, 1, LEAST);
EXTREME(max, NULL, 1, GREATEST);
EXTREME(any, "any_value,first_value", 1, FIRST);
EXTREME(anyLast, "last_value", 1, LAST);
EXTREME(argMin, "min_by", 2, LEAST);
EXTREME(argMax, "max_by", 2, GREATEST);
