//     varint  the size of the dictionary, or 0 if there is none
//     stream  the lengths of the dictionary's values, or else of the rows
//     ...     their bytes, as prefixes.c lays them out
//     stream  with a dictionary, each row's position in it
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash.h"
#include "storage/encoding/prefixes.h"
#include "storage/encoding/values.h"

enum {
    MIN_DICTIONARY_ROWS = 16,
    TRIAL_ROWS = 1024, // a block whose first rows hardly repeat is not hashed to its end
    BOUND_BYTES = 32,
};

struct slot {
    uint32_t tag;      // the high half of the hash
    uint32_t position; // in the dictionary, from 1
};

struct dictionary {
    struct slot *slots;
    size_t mask;
    uint32_t *first_rows; // where each value first appears
    size_t size;
    int64_t *codes;
};

static void dictionary_cleanup(struct dictionary *dictionary) {
    data_free(dictionary->slots);
    data_free(dictionary->first_rows);
    data_free(dictionary->codes);
}

// Most repetitive strings are short, and padding lets these read a whole word of one.
static inline uint64_t short_word(struct slice value) {
    uint64_t word;
    memcpy(&word, value.data, sizeof word);
    return word & ((1UL << value.size * 8) - 1);
}

static inline uint64_t hash_string(struct slice value) {
    return value.size < 8 ? hash_mix(short_word(value) | value.size << 56)
                          : XXH3_64bits(value.data, value.size);
}

static inline bool same_string(struct slice a, struct slice b) {
    if (a.size != b.size) return false;
    return a.size < 8 ? short_word(a) == short_word(b) : memcmp(a.data, b.data, a.size) == 0;
}

static inline uint32_t intern(struct dictionary *dictionary, const struct column *column,
                              size_t row) {
    struct slice value = column_string(column, row);
    uint64_t hash = hash_string(value);
    for (size_t at = hash;; at++) {
        struct slot *slot = &dictionary->slots[at & dictionary->mask];
        if (!slot->position) {
            dictionary->first_rows[dictionary->size++] = row;
            *slot = (struct slot){hash >> 32, dictionary->size};
            return slot->position - 1;
        }
        if (slot->tag == hash >> 32 &&
            same_string(value, column_string(column, dictionary->first_rows[slot->position - 1])))
            return slot->position - 1;
    }
}

// Leaves the size 0 if too few rows repeat.
static int dictionary_build(struct dictionary *dictionary, const struct column *column,
                            struct error *err) {
    size_t rows = column->rows, limit = rows - rows / 8, slots = 16;
    while (slots < rows * 2) slots *= 2;
    dictionary->mask = slots - 1;
    TRY(data_zeroed(&dictionary->slots, slots * sizeof *dictionary->slots, err));
    TRY(data_resize(&dictionary->first_rows, rows * sizeof *dictionary->first_rows, err));
    TRY(data_resize(&dictionary->codes, rows * sizeof *dictionary->codes, err));
    for (size_t row = 0; row < rows; row++) {
        dictionary->codes[row] = intern(dictionary, column, row);
        if (dictionary->size > limit || (row == TRIAL_ROWS && dictionary->size > row - row / 32)) {
            dictionary->size = 0;
            break;
        }
    }
    return 0;
}

static struct slice cut(struct slice value) {
    return SLICE(value.data, MIN(value.size, (size_t)BOUND_BYTES));
}

// As `slice_compare`, a word at a time, since the strings are short and padded.
static inline int compare_cut(struct slice a, struct slice b) {
    size_t common = MIN(a.size, b.size);
    for (size_t done = 0; done < common; done += sizeof(uint64_t)) {
        uint64_t left, right;
        memcpy(&left, a.data + done, sizeof left);
        memcpy(&right, b.data + done, sizeof right);
        if (left == right) continue;
        size_t at = done + __builtin_ctzll(left ^ right) / 8;
        if (at < common) return (uint8_t)a.data[at] - (uint8_t)b.data[at];
    }
    return COMPARE(a.size, b.size);
}

// The values are `column[rows[i]]`, or all its rows for NULL.
struct values {
    const struct column *column;
    const uint32_t *rows;
    size_t count;
};

static inline struct slice value_at(struct values values, size_t i) {
    return column_string(values.column, values.rows ? values.rows[i] : i);
}

// A prefix is a lower bound. For an upper one, a prefix that may have been cut is rounded up.
static void bound_strings(struct values values, struct bounds *bounds) {
    struct slice least = cut(value_at(values, 0)), most = least;
    for (size_t i = 1; i < values.count; i++) {
        struct slice value = cut(value_at(values, i));
        if (compare_cut(value, most) > 0)
            most = value;
        else if (compare_cut(value, least) < 0)
            least = value;
    }
    bool rounded = most.size == BOUND_BYTES;
    while (rounded && most.size && (uint8_t)most.data[most.size - 1] == UINT8_MAX) most.size--;
    if (rounded && !most.size) return;
    buffer_append(&bounds->least, least.data, least.size);
    buffer_append(&bounds->most, most.data, most.size);
    if (rounded) bounds->most.data[most.size - 1]++;
    bounds->known = true;
}

static int write_values(struct values values, const struct codec *codec, struct buffer *out,
                        struct bounds *bounds, struct error *err) {
    AUTO_DATA int64_t *lengths = NULL;
    TRY(data_resize(&lengths, values.count * sizeof *lengths, err));
    for (size_t i = 0; i < values.count; i++) lengths[i] = (int64_t)value_at(values, i).size;
    if (bounds && values.count) bound_strings(values, bounds);
    TRY(integers_encode(lengths, values.count, codec, out, err));
    return prefixes_write(values.column, values.rows, values.count, codec, out, err);
}

int strings_encode(const struct column *column, const struct codec *codec, struct buffer *out,
                   struct bounds *bounds, struct error *err) {
    AUTO(dictionary) dictionary = {0};
    if (column->rows >= MIN_DICTIONARY_ROWS && column->data.size && !codec->plain)
        TRY(dictionary_build(&dictionary, column, err));
    buffer_put_varint(out, dictionary.size);
    if (!dictionary.size)
        return write_values((struct values){column, NULL, column->rows}, codec, out, bounds, err);
    TRY(write_values((struct values){column, dictionary.first_rows, dictionary.size}, codec, out,
                     bounds, err));
    return codes_encode(dictionary.codes, column->rows, dictionary.size, codec, out, err);
}

static int read_flat(struct cursor *in, const struct type *type, size_t rows, struct column **out,
                     struct error *err) {
    AUTO(column) *column = column_empty(type);
    TRY(offsets_decode(in, rows, &column->offsets, err));
    TRY(prefixes_read(in, rows, column, err));
    if (type->nullable) memset(buffer_extend(&column->nulls, rows), 0, rows);
    column->rows = rows;
    *out = MOVE(column);
    return 0;
}

int strings_decode(struct cursor *in, const struct type *type, size_t rows, struct column **out,
                   struct error *err) {
    uint64_t size = cursor_varint(in);
    if (!size) return read_flat(in, type, rows, out, err);
    if (size > rows) return FAIL_MALFORMED(err);
    AUTO(column) *values = NULL;
    AUTO(column) *column = NULL;
    TRY(read_flat(in, type, size, &values, err));
    TRY(column_create_dictionary(values, rows, &column, err));
    TRY(integers_decode(in, rows, sizeof(uint32_t), column_data_mut(column), err));
    if (!codes_are_below(column_codes(column), rows, size)) return FAIL_MALFORMED(err);
    *out = MOVE(column);
    return 0;
}
