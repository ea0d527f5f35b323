#include "storage/encoding/encoding.h"

#include <math.h>

#include "storage/encoding/text_frame.h"
#include "tests/unit/storage_fixture.h"

static const char *const type_names[] = {"UInt8",
                                         "UInt16",
                                         "UInt32",
                                         "UInt64",
                                         "Int8",
                                         "Int16",
                                         "Int32",
                                         "Int64",
                                         "Float32",
                                         "Float64",
                                         "String",
                                         "UUID",
                                         "FixedString(3)",
                                         "Nullable(Int32)",
                                         "Nullable(Float64)",
                                         "Nullable(String)",
                                         "Nullable(UUID)",
                                         "Array(String)",
                                         "Array(Array(Nullable(Int16)))",
                                         "Tuple(String, Float32)"};

static const struct codec codecs[] = {
    {0}, {0}, {0}, {true, COMPRESSION_ZSTD, 1, false}, {true, COMPRESSION_NONE, 0, true}};

static struct column *sample(struct random *random, uint64_t seed) {
    static const size_t sizes[] = {1, 2, 15, 17, 255, 256, 257, 1000, 2100};
    const struct type *type = type_named(type_names[seed % COUNT_OF(type_names)]);
    return random_column(random, type, sizes[random_below(random, COUNT_OF(sizes))]);
}

static void check_bounds(const struct column *column, const struct bounds *bounds, uint64_t seed) {
    if (!bounds->known) return;
    AUTO(column) *ends = column_empty(column->type);
    column_push_string(ends, buffer_slice(&bounds->least));
    column_push_string(ends, buffer_slice(&bounds->most));
    for (size_t row = 0; row < column->rows; row++)
        if (!column_is_null(column, row) &&
            (column_compare(ends, 0, column, row) > 0 || column_compare(ends, 1, column, row) < 0))
            cr_assert_fail("seed %lu: row %zu is out of bounds", seed, row);
}

Test(encoding, every_column_comes_back_bit_for_bit_within_its_bounds) {
    for (uint64_t seed = 0; seed < 4000; seed++) {
        struct random random = {seed};
        AUTO(column) *column = sample(&random, seed);
        AUTO(buffer) bytes = {0};
        AUTO(bounds) bounds = {0};
        MUST(encoding_write, column, &codecs[random_below(&random, COUNT_OF(codecs))], &bytes,
             &bounds);
        AUTO(column) *read = NULL;
        MUST(encoding_read, buffer_slice(&bytes), column->type, column->rows, &read);
        if (!columns_are_identical(column, read)) cr_assert_fail("seed %lu differs", seed);
        check_bounds(column, &bounds, seed);
    }
}

Test(encoding, mangled_bytes_give_an_error_or_a_valid_column) {
    AUTO(tracker) *tracker = tracker_create("test", 64 << 20);
    TRACK(tracker);
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 4000; seed++) {
        struct random random = {seed};
        AUTO(column) *column = sample(&random, seed);
        AUTO(buffer) bytes = {0};
        MUST(encoding_write, column, &codecs[0], &bytes, NULL);
        size_t at = random_below(&random, seed % 3 ? MIN(bytes.size, 12UL) : bytes.size);
        bytes.data[at] = (char)random_next(&random);
        AUTO(column) *read = NULL;
        struct error err;
        if (encoding_read(buffer_slice(&bytes), column->type, column->rows, &read, &err))
            refused++;
        else if (read->rows != column->rows || !columns_are_identical(read, read))
            cr_assert_fail("seed %lu gave a malformed column", seed);
    }
    cr_assert(refused > 500);
}

// Addresses of a few hosts, with words from a vocabulary that the `era` chooses, and any bytes.
static struct column *addresses(struct random *random, uint64_t era) {
    struct column *column = column_empty(type_of(TYPE_STRING));
    for (size_t row = 0, rows = 1500 + random_below(random, 1500); row < rows; row++) {
        if (row && !random_below(random, 4)) {
            column_push_string(column, slice_of("https://example/"));
            continue;
        }
        buffer_printf(&column->data, "https://%0*d.example", (int)(era % 3 * 30), (int)(row / 200));
        for (size_t words = random_below(random, 12); words; words--) {
            uint64_t word = hash_mix(era * 100 + random_below(random, 60));
            buffer_append(&column->data, &word, 1 + word % 5);
        }
        if (!random_below(random, 9)) buffer_put(&column->data, (char)random_next(random));
        column_end_row(column);
    }
    return column;
}

Test(encoding, symbols_beat_lz4_on_words_and_follow_a_change_of_vocabulary) {
    AUTO(tracker) *tracker = tracker_create("test", 64 << 20);
    TRACK(tracker);
    AUTO(text_lessons) lessons = {0};
    size_t with_symbols = 0, with_lz4 = 0, refused = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct random random = {seed};
        AUTO(column) *column = addresses(&random, seed / 10), *read = NULL;
        AUTO(buffer) bytes = {0}, plain = {0};
        lessons.next = 0;
        MUST(encoding_write, column, &(struct codec){.lessons = &lessons}, &bytes, NULL);
        MUST(encoding_write, column, &codecs[0], &plain, NULL);
        MUST(encoding_read, buffer_slice(&bytes), column->type, column->rows, &read);
        if (!columns_are_identical(column, read)) cr_assert_fail("seed %lu differs", seed);
        with_symbols += bytes.size;
        with_lz4 += plain.size;
        for (int i = 0; i < 20; i++) {
            AUTO(column) *mangled = NULL;
            struct error err;
            char *byte = &bytes.data[random_below(&random, bytes.size)], old = *byte;
            *byte = (char)random_next(&random);
            refused +=
                !!encoding_read(buffer_slice(&bytes), column->type, column->rows, &mangled, &err);
            *byte = old;
        }
    }
    cr_assert_lt(with_symbols, with_lz4 * 3 / 4);
    cr_assert_gt(refused, 500);
}

static size_t encoded_size(const char *type, double (*value)(size_t)) {
    AUTO(column) *column = column_empty(type_named(type));
    for (size_t i = 0; i < 8192; i++) column_push_float(column, value(i));
    AUTO(buffer) bytes = {0};
    MUST(encoding_write, column, &codecs[0], &bytes, NULL);
    return bytes.size;
}

static double timestamp(size_t i) { return 1.7e9 + (double)(i * 60 + hash_mix(i) % 4); }
static double price(size_t i) { return (double)(hash_mix(i) % 1024) / 100; }
static double status(size_t i) { return hash_mix(i) % 2 ? 200 : 1e9; }
static double rare(size_t i) { return hash_mix(i) % 50 ? 0 : (double)(hash_mix(i + 1) % 60000); }

Test(encoding, ordinary_data_takes_a_few_bits_a_value) {
    cr_assert_lt(encoded_size("UInt32", timestamp), 8192 * 4 / 8);
    cr_assert_lt(encoded_size("Float64", price), 8192 * 11 / 8);
    cr_assert_lt(encoded_size("UInt64", status), 8192 * 2 / 8);
    cr_assert_lt(encoded_size("UInt32", rare), 8192 / 2 / 7);
}
