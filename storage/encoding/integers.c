// A frame holds one stream. A stream is a byte that names its encoding, then:
//     PACKED      the values, bit-packed
//     DELTA       uint64 the first value; the differences that follow, bit-packed
//     RUNS        varint their number; their values, as a stream; their lengths, bit-packed
//     DICTIONARY  varint its size; its values, bit-packed; each row's position, bit-packed
//     SPARSE      uint64 the value of most rows; the exceptions
//     COUNTING    the exceptions; the other rows count up from 0, as a dictionary's new codes do
// Exceptions are a varint their number; their values, as a stream; and for each the number of
// other rows since the one before, bit-packed. A stream within another has no runs or exceptions.
#include "storage/encoding/integers.h"

#include "base/hash.h"
#include "storage/encoding/bitpack.h"

enum encoding { PACKED, DELTA, RUNS, DICTIONARY, SPARSE, COUNTING };

enum {
    MIN_ENCODED_ROWS = 16,
    MAX_DICTIONARY = 1024,
    DICTIONARY_SLOTS = MAX_DICTIONARY * 4,
    RUN_LENGTH_BITS = 6, // a guess, for choosing
    SAMPLED_ROWS = 32,
};

#define MAX_LENGTH (1UL << 38) // of all the strings or arrays of a block

ALWAYS_INLINE void widen(const void *values, size_t count, bool is_signed, int64_t *restrict out,
                         size_t width) {
    uint64_t sign = is_signed ? 1UL << (width * 8 - 1) : 0;
    for (size_t i = 0; i < count; i++) out[i] = (load_integer(values, i, width) ^ sign) - sign;
}

CPU_CLONES void integers_widen(const void *values, size_t count, size_t width, bool is_signed,
                               int64_t *out) {
    BY_WIDTH(width, widen, values, count, is_signed, out);
}

// Fills `deltas` with `count - 1` differences, and returns the number of runs of equal values.
CPU_CLONES static size_t subtract_neighbours(const int64_t *values, size_t count,
                                             int64_t *restrict deltas) {
    size_t runs = 1;
    for (size_t i = 1; i < count; i++) {
        deltas[i - 1] = values[i] - values[i - 1];
        runs += values[i] != values[i - 1];
    }
    return runs;
}

struct dictionary {
    int64_t values[MAX_DICTIONARY];
    size_t size;
};

// False if there are more than `limit` distinct values.
static bool build_dictionary(const int64_t *values, size_t count, size_t limit,
                             struct dictionary *dictionary, int64_t *codes) {
    uint16_t slots[DICTIONARY_SLOTS] = {0}; // positions, from 1
    dictionary->size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t slot = hash_mix(values[i]) % DICTIONARY_SLOTS;
        while (slots[slot] && dictionary->values[slots[slot] - 1] != values[i])
            slot = (slot + 1) % DICTIONARY_SLOTS;
        if (!slots[slot]) {
            if (dictionary->size == limit) return false;
            dictionary->values[dictionary->size++] = values[i];
            slots[slot] = dictionary->size;
        }
        codes[i] = slots[slot] - 1;
    }
    return true;
}

// Writes a dictionary stream if it takes fewer than `budget` bytes. `codes` is scratch.
static bool try_dictionary(const int64_t *values, size_t count, size_t budget, int64_t *codes,
                           struct buffer *out) {
    size_t code_bits = MIN(budget * 8 / count, 16UL);
    size_t limit = MIN(MIN(1UL << code_bits, count / 8), (size_t)MAX_DICTIONARY);
    struct dictionary dictionary;
    if (limit < 2 || !build_dictionary(values, count, limit, &dictionary, codes)) return false;
    size_t size = bitpack_estimate(dictionary.values, dictionary.size);
    if (size + bitpack_estimate(codes, count) >= budget) return false;
    buffer_put(out, DICTIONARY);
    buffer_put_varint(out, dictionary.size);
    bitpack_encode(dictionary.values, dictionary.size, out);
    bitpack_encode(codes, count, out);
    return true;
}

static void write_packed(const int64_t *values, size_t count, struct buffer *out) {
    buffer_put(out, PACKED);
    bitpack_encode(values, count, out);
}

static int write_stream(const int64_t *values, size_t count, bool nested, struct buffer *out,
                        struct error *err);

// `scratch` has room for `count` values, of which there are at most half as many runs.
static int write_runs(const int64_t *values, size_t count, size_t runs, int64_t *scratch,
                      struct buffer *out, struct error *err) {
    int64_t *lengths = scratch + runs; // at first, where each run ends
    for (size_t i = 0, run = 0; i < count; i++) {
        scratch[run] = values[i];
        lengths[run] = (int64_t)i + 1;
        run += i + 1 < count && values[i + 1] != values[i];
    }
    for (size_t run = runs - 1; run > 0; run--) lengths[run] -= lengths[run - 1];
    buffer_put(out, RUNS);
    buffer_put_varint(out, runs);
    TRY(write_stream(scratch, runs, true, out, err));
    bitpack_encode(lengths, runs, out);
    return 0;
}

CPU_CLONES static size_t count_others(const int64_t *values, size_t count, int64_t usual) {
    size_t others = 0;
    for (size_t i = 0; i < count; i++) others += values[i] != usual;
    return others;
}

// How many rows differ from the most frequent value, which a sample must suggest; or all.
static size_t find_usual(const int64_t *values, size_t count, int64_t *usual) {
    size_t lead = 0, step = count / SAMPLED_ROWS + 1;
    for (size_t i = 0; i < count; i += step) {
        if (!lead) *usual = values[i];
        lead += values[i] == *usual ? 1 : -1;
    }
    return lead * step > count / 4 ? count_others(values, count, *usual) : count;
}

// The rule expects `next`, and then `step` more after each row that follows it. `scratch` has room
// for twice the exceptions, and two more.
ALWAYS_INLINE int write_exceptions(const int64_t *values, size_t count, int64_t next, int step,
                                   size_t exceptions, int64_t *scratch, struct buffer *out,
                                   struct error *err) {
    int64_t *gaps = scratch + exceptions + 1; // at first, their rows
    for (size_t i = 0, found = 0; i < count; i++) {
        bool follows = values[i] == next;
        scratch[found] = values[i];
        gaps[found] = (int64_t)i;
        found += !follows;
        next += follows * step;
    }
    for (size_t i = exceptions; i-- > 1;) gaps[i] -= gaps[i - 1] + 1;
    buffer_put_varint(out, exceptions);
    TRY(write_stream(scratch, exceptions, true, out, err));
    bitpack_encode(gaps, exceptions, out);
    return 0;
}

// Plain packing decodes fastest, so any other encoding has to save a quarter.
static int write_stream(const int64_t *values, size_t count, bool nested, struct buffer *out,
                        struct error *err) {
    if (count < MIN_ENCODED_ROWS) return write_packed(values, count, out), 0;
    AUTO_DATA int64_t *scratch = NULL;
    TRY(data_resize(&scratch, count * sizeof *scratch, err));
    size_t runs = subtract_neighbours(values, count, scratch);
    size_t packed = bitpack_estimate(values, count), budget = packed - packed / 4;
    size_t as_deltas = bitpack_estimate(scratch, count - 1) + sizeof *values;
    size_t as_runs = packed * runs / count + runs * RUN_LENGTH_BITS / 8;
    int64_t usual = 0;
    size_t others = nested || runs < 3 ? count : find_usual(values, count, &usual);
    if (others <= count / 4 && others < runs &&
        packed * others / count + others * RUN_LENGTH_BITS / 8 < MIN(budget, as_deltas)) {
        buffer_put(out, SPARSE);
        buffer_put_u64(out, usual);
        return write_exceptions(values, count, usual, 0, others, scratch, out, err);
    }
    if (!nested && runs <= count / 2 && as_runs < MIN(budget, as_deltas))
        return write_runs(values, count, runs, scratch, out, err);
    if (as_deltas < budget) {
        buffer_put(out, DELTA);
        buffer_put_u64(out, values[0]);
        bitpack_encode(scratch, count - 1, out);
    } else if (!try_dictionary(values, count, budget, scratch, out)) {
        write_packed(values, count, out);
    }
    return 0;
}

int integers_encode(const int64_t *values, size_t count, const struct codec *codec,
                    struct buffer *out, struct error *err) {
    AUTO(buffer) stream = {0};
    TRY(buffer_reserve(&stream, count * sizeof *values + count / 16 + 32, err));
    if (codec->plain)
        write_packed(values, count, &stream);
    else
        TRY(write_stream(values, count, false, &stream, err));
    return frame_write(buffer_slice(&stream), codec, out, err);
}

int codes_encode(const int64_t *codes, size_t count, size_t size, const struct codec *codec,
                 struct buffer *out, struct error *err) {
    if (size < count / 3) return integers_encode(codes, count, codec, out, err);
    AUTO(buffer) stream = {0};
    AUTO_DATA int64_t *scratch = NULL;
    TRY(data_resize(&scratch, 2 * (count - size + 1) * sizeof *scratch, err));
    buffer_put(&stream, COUNTING);
    TRY(write_exceptions(codes, count, 0, 1, count - size, scratch, &stream, err));
    return frame_write(buffer_slice(&stream), codec, out, err);
}

ALWAYS_INLINE void accumulate(void *values, size_t count, size_t width) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        store_integer(values, i, width, sum += load_integer(values, i, width));
}

// Writes each run in whole vectors, whose excess the next run overwrites.
ALWAYS_INLINE bool expand_runs(const void *values, const uint32_t *lengths, size_t runs,
                               size_t count, char *restrict out, size_t width) {
    typedef uint64_t chunk __attribute__((vector_size(32), aligned(1)));
    uint64_t spread = UINT64_MAX / (UINT64_MAX >> (64 - width * 8)); // a 1 in each element
    size_t left = count;
    for (size_t run = 0; run < runs; run++) {
        if (lengths[run] > left) return false;
        left -= lengths[run];
        chunk copies = (chunk){0} + load_integer(values, run, width) * spread;
        char *end = out + lengths[run] * width;
        do *(chunk *)out = copies;
        while ((out += sizeof copies) < end);
        out = end;
    }
    return left == 0;
}

ALWAYS_INLINE void look_up(const void *values, const uint32_t *codes, size_t count,
                           void *restrict out, size_t width) {
    for (size_t i = 0; i < count; i++)
        store_integer(out, i, width, load_integer(values, codes[i], width));
}

CPU_CLONES bool codes_are_below(const uint32_t *codes, size_t count, size_t size) {
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) most = codes[i] > most ? codes[i] : most;
    return !count || most < size;
}

static int read_stream(struct cursor *in, size_t count, size_t width, bool nested, void *out,
                       struct error *err);

// Runs and dictionaries both have a short list of values, and numbers that spread them over rows.
CPU_CLONES static int read_indirect(struct cursor *in, enum encoding encoding, size_t count,
                                    size_t width, void *out, struct error *err) {
    uint64_t size = cursor_varint(in);
    if (size > count) return FAIL_MALFORMED(err);
    size_t number_count = encoding == RUNS ? size : count;
    AUTO_DATA void *values = NULL;
    AUTO_DATA uint32_t *numbers = NULL;
    TRY(data_resize(&values, size * width, err));
    TRY(data_resize(&numbers, number_count * sizeof *numbers, err));
    if (encoding == RUNS)
        TRY(read_stream(in, size, width, true, values, err));
    else
        bitpack_decode(in, size, width, values);
    bitpack_decode(in, number_count, sizeof *numbers, numbers);
    if (in->failed) return FAIL_MALFORMED(err);
    if (encoding == RUNS)
        return BY_WIDTH(width, expand_runs, values, numbers, size, count, out)
                   ? 0
                   : FAIL_MALFORMED(err);
    if (!codes_are_below(numbers, count, size)) return FAIL_MALFORMED(err);
    BY_WIDTH(width, look_up, values, numbers, count, out);
    return 0;
}

struct exceptions {
    size_t count;
    void *values;
    uint32_t *gaps;
};

static void exceptions_cleanup(struct exceptions *exceptions) {
    data_free(exceptions->values);
    data_free(exceptions->gaps);
}

static int read_exceptions(struct cursor *in, size_t rows, size_t width, struct exceptions *out,
                           struct error *err) {
    uint64_t count = out->count = cursor_varint(in), covered = count;
    if (count > rows) return FAIL_MALFORMED(err);
    TRY(data_resize(&out->values, count * width, err));
    TRY(data_resize(&out->gaps, count * sizeof *out->gaps, err));
    TRY(read_stream(in, count, width, true, out->values, err));
    bitpack_decode(in, count, sizeof *out->gaps, out->gaps);
    if (in->failed) return FAIL_MALFORMED(err);
    for (size_t i = 0; i < count; i++) covered += out->gaps[i];
    return covered <= rows ? 0 : FAIL_MALFORMED(err);
}

ALWAYS_INLINE void expand_sparse(struct exceptions exceptions, uint64_t usual, size_t count,
                                 void *restrict out, size_t width) {
    for (size_t i = 0; i < count; i++) store_integer(out, i, width, usual);
    for (size_t i = 0, row = 0; i < exceptions.count; i++, row++) {
        row += exceptions.gaps[i];
        store_integer(out, row, width, load_integer(exceptions.values, i, width));
    }
}

CPU_CLONES static int read_sparse(struct cursor *in, size_t count, size_t width, void *out,
                                  struct error *err) {
    AUTO(exceptions) exceptions = {0};
    uint64_t usual = cursor_u64(in);
    TRY(read_exceptions(in, count, width, &exceptions, err));
    BY_WIDTH(width, expand_sparse, exceptions, usual, count, out);
    return 0;
}

// Counts in whole vectors, whose excess the next rows overwrite.
CPU_CLONES static int read_counting(struct cursor *in, size_t count, uint32_t *out,
                                    struct error *err) {
    typedef uint32_t eight __attribute__((vector_size(32), aligned(4)));
    AUTO(exceptions) exceptions = {0};
    TRY(read_exceptions(in, count, sizeof *out, &exceptions, err));
    uint32_t *end = out + count, next = 0;
    for (size_t i = 0; i <= exceptions.count; i++) {
        uint32_t gap = i < exceptions.count ? exceptions.gaps[i] : end - out, done = 0;
        do *(eight *)(out + done) = (eight){0, 1, 2, 3, 4, 5, 6, 7} + (next + done);
        while ((done += 8) < gap);
        out += gap;
        next += gap;
        if (i < exceptions.count) *out++ = ((const uint32_t *)exceptions.values)[i];
    }
    return 0;
}

static int read_stream(struct cursor *in, size_t count, size_t width, bool nested, void *out,
                       struct error *err) {
    uint8_t encoding = cursor_u8(in);
    if (encoding == SPARSE && !nested) return read_sparse(in, count, width, out, err);
    if (encoding == COUNTING && !nested && width == sizeof(uint32_t))
        return read_counting(in, count, out, err);
    if (encoding == DICTIONARY || (encoding == RUNS && !nested))
        return read_indirect(in, encoding, count, width, out, err);
    if (encoding == PACKED) {
        bitpack_decode(in, count, width, out);
    } else if (encoding == DELTA && count) {
        store_integer(out, 0, width, cursor_u64(in));
        bitpack_decode(in, count - 1, width, (char *)out + width);
        if (!in->failed) BY_WIDTH(width, accumulate, out, count);
    } else {
        in->failed = true;
    }
    return in->failed ? FAIL_MALFORMED(err) : 0;
}

int integers_decode(struct cursor *in, size_t count, size_t width, void *out, struct error *err) {
    AUTO(buffer) scratch = {0};
    struct slice bytes;
    TRY(frame_view(in, &scratch, &bytes, err));
    struct cursor stream = cursor_of(bytes);
    return read_stream(&stream, count, width, false, out, err);
}

int offsets_encode(const uint64_t *offsets, size_t count, const struct codec *codec,
                   struct buffer *out, struct error *err) {
    AUTO_DATA int64_t *lengths = NULL;
    TRY(data_resize(&lengths, count * sizeof *lengths, err));
    subtract_neighbours((const int64_t *)offsets, count + 1, lengths);
    return integers_encode(lengths, count, codec, out, err);
}

int offsets_decode(struct cursor *in, size_t count, struct buffer *offsets, struct error *err) {
    offsets->size = 0;
    TRY(buffer_reserve(offsets, (count + 1) * sizeof(uint64_t), err));
    uint64_t *ends = buffer_extend(offsets, (count + 1) * sizeof *ends);
    ends[0] = 0;
    TRY(integers_decode(in, count, sizeof *ends, ends + 1, err));
    uint64_t sum = 0, seen = 0;
    for (size_t i = 1; i <= count; i++) {
        seen |= ends[i];
        sum += ends[i];
        seen |= sum;
        ends[i] = sum;
    }
    return seen < MAX_LENGTH ? 0 : FAIL_MALFORMED(err);
}
