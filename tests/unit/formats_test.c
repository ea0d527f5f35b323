#include "base/random.h"
#include "compute/formats/format.h"
#include "tests/unit/values.h"

static struct error err;
static struct format_settings settings;

static void use_defaults(void) { settings_init(format_setting_list(), &settings); }
TestSuite(formats, .init = use_defaults);

static const char *const both_ways[] = {"TSV",
                                        "TSVWithNamesAndTypes",
                                        "CSV",
                                        "CSVWithNames",
                                        "Values",
                                        "JSONEachRow",
                                        "JSONCompactEachRowWithNames",
                                        "JSON",
                                        "JSONCompact",
                                        "RowBinary",
                                        "RowBinaryWithNamesAndTypes",
                                        "Native"};

// The header of the elements of a named tuple.
static struct header header_of(const char *tuple, struct arena *arena) {
    const struct type *type = type_named(tuple);
    struct header header = {0};
    for (size_t i = 0; i < type->child_count; i++)
        ARENA_PUSH(arena, &header, {type->child_names[i], type->children[i]});
    return header;
}

static void write_all(const char *name, const struct header *header, const struct block *block,
                      struct output *output) {
    const struct format *format = NULL;
    SUCCEEDS(format_find_output(name, &format, &err));
    AUTO(format_writer) *writer = format_writer_create(
        format, output, &(struct write_options){.header = header, .settings = &settings});
    SUCCEEDS(format_write(writer, block, &err));
    SUCCEEDS(format_finish(writer, &(struct result_summary){0}, &err));
}

enum { BLOCK_ROWS = 1000 };

// Appends to `out` the blocks that are read before the end or an error.
static int read_all(const char *name, const struct header *header, struct slice bytes,
                    struct block *out) {
    const struct format *format = NULL;
    TRY(format_find_input(name, &format, &err));
    AUTO(input) input = input_of(bytes);
    struct read_options options = {
        .header = header, .settings = &settings, .max_rows = BLOCK_ROWS, .max_threads = 4};
    AUTO(format_reader) *reader = NULL;
    TRY(format_reader_create(format, &input, &options, &reader, &err));
    for (;;) {
        AUTO(parsed_block) parsed = {0};
        TRY(format_read(reader, &parsed, &err));
        if (!parsed.block) return 0;
        cr_assert_eq(out->rows % BLOCK_ROWS, 0, "Only the last block may be short");
        TRY(block_append(out, parsed.block, 0, parsed.block->rows, &err));
    }
}

// Strings are made of what looks like the end of a row in some format.
static void push_random(struct column *column, struct random *random, size_t longest) {
    static const char *const pieces[] = {"\n",   "\r\n", "\"", "'", "\\", "),(", "},{", "\n{",
                                         "],\n", ",",    "\t", " ", "é",  "\\N", "word"};
    const struct type *type = column->type;
    if (type->nullable && random_below(random, 4) == 0) {
        column_push_default(column);
    } else if (type_is_nested(type)) {
        size_t count = type->kind == TYPE_ARRAY ? random_below(random, 3) : type->child_count;
        for (size_t i = 0; i < count; i++)
            push_random(column->children[i % type->child_count], random, 4);
        column_push_nested(column);
    } else if (type->kind == TYPE_STRING) {
        for (size_t count = random_below(random, longest); count; count--)
            buffer_puts(&column->data, pieces[random_below(random, COUNT_OF(pieces))]);
        column_end_row(column);
    } else if (type->kind == TYPE_BOOL || type_is_enum(type)) {
        column_push_uint(column, random_below(random, 2));
    } else {
        column_push_int(column, (int32_t)random_next(random));
    }
}

static const char everything[] =
    "Tuple(i Int64, s String, f Nullable(Float32), d Date, t DateTime64(3, 'Asia/Tokyo'), b Bool, "
    "e Enum('a,' = 0, 'b\\t' = 1), l LowCardinality(Nullable(String)), p Tuple(x UInt8, y String), "
    "a Array(Array(LowCardinality(String))))";

static struct block *random_block(const struct header *header, size_t rows, size_t long_row) {
    struct random random = {7};
    struct block *block = block_empty(header);
    for (; block->rows < rows; block->rows++)
        for (size_t i = 0; i < block->count; i++)
            push_random(block->columns[i], &random, block->rows == long_row ? 2000000 : 40);
    return block;
}

Test(formats, what_is_written_reads_back_across_chunks_and_threads) {
    AUTO(arena) arena = {0};
    struct header header = header_of(everything, &arena);
    AUTO(block) *block = random_block(&header, 20000, 12345);
    for (size_t f = 0; f < COUNT_OF(both_ways); f++) {
        AUTO(output) output = {0};
        AUTO(block) *back = block_empty(&header);
        write_all(both_ways[f], &header, block, &output);
        SUCCEEDS(read_all(both_ways[f], &header, buffer_slice(&output.buffer), back));
        cr_assert_eq(back->rows, block->rows, "%s", both_ways[f]);
        for (size_t i = 0; i < block->count; i++)
            for (size_t row = 0; row < block->rows; row++)
                if (column_compare(block->columns[i], row, back->columns[i], row))
                    cr_assert_fail("%s changed %s in row %zu", both_ways[f], header.items[i].name,
                                   row);
    }
}

// Leading blanks move the end of the first chunk through every byte of the rows.
Test(formats, a_chunk_may_end_at_any_byte_of_a_row) {
    static const char *const inputs[][2] = {
        {"JSONEachRow",
         "{\"a\" : null,\"s\":\"\\ud83c\\udf31\\\"\",\"x\":[{}]} {\"s\":true,\"a\":-12}"},
        {"Values", "(NULL, '🌱\"') /* ) */ ,-- (\n(-2 * (6), concat('tr', 'ue'));"},
        {"CSV", ",\"🌱\"\"\"\r\n-12,true\r\n\r\n"}};
    AUTO(arena) arena = {0};
    struct header header = header_of("Tuple(a Nullable(Int8), s String)", &arena);
    for (size_t f = 0; f < COUNT_OF(inputs); f++) {
        for (size_t cut = 0; cut <= strlen(inputs[f][1]); cut++) {
            AUTO(buffer) text = {0};
            AUTO(block) *rows = block_empty(&header);
            memset(buffer_extend(&text, (512 << 10) - cut), ' ', (512 << 10) - cut);
            buffer_puts(&text, inputs[f][1]);
            SUCCEEDS(read_all(inputs[f][0], &header, buffer_slice(&text), rows));
            assert_values(rows->columns[0], "[NULL,-12]");
            assert_values(rows->columns[1], "['🌱\"','true']");
        }
    }
}

Test(formats, a_bad_row_far_into_the_input_is_named_after_the_blocks_before_it) {
    AUTO(arena) arena = {0};
    struct header header = header_of("Tuple(id UInt32, note String, small UInt8)", &arena);
    AUTO(buffer) text = {0};
    for (int row = 1; row <= 200000; row++)
        buffer_printf(&text, "%d,\"two\nlines\",%d\n", row, row == 150500 ? 256 : 1);
    AUTO(block) *rows = block_empty(&header);
    cr_assert_neq(read_all("CSV", &header, buffer_slice(&text), rows), 0);
    cr_assert_str_eq(err.message, "Bad CSV data at row 150500, column small: "
                                  "The value '256' is out of range for UInt8");
    cr_assert_eq(rows->rows, 150000);
}

Test(formats, a_file_is_not_taken_for_one_long_header) {
    AUTO(arena) arena = {0};
    struct header header = header_of("Tuple(id UInt32, note String)", &arena);
    AUTO(block) *rows = block_empty(&header);
    cr_assert_neq(read_all("TSVWithNames", &header, slice_of("id\tnote\r1\ta\r"), rows), 0);
    cr_assert(strstr(err.message, "carriage return"), "%s", err.message);
}

Test(formats, the_members_of_a_json_document_come_in_any_order) {
    AUTO(arena) arena = {0};
    struct header header = header_of("Tuple(id UInt32)", &arena);
    AUTO(block) *rows = block_empty(&header);
    SUCCEEDS(read_all("JSON", &header, slice_of("{\"rows\":1,\"data\":[{\"id\":7}],\"meta\":[]}"),
                      rows));
    assert_values(rows->columns[0], "[7]");
}

Test(formats, damaged_input_is_read_or_refused_with_a_message) {
    AUTO(arena) arena = {0};
    struct header header = header_of(everything, &arena);
    AUTO(block) *block = random_block(&header, 3, SIZE_MAX);
    struct random random = {8};
    for (size_t f = 0; f < COUNT_OF(both_ways); f++) {
        size_t refused = 0;
        for (int round = 0; round < 300; round++) {
            AUTO(output) output = {0};
            AUTO(block) *back = block_empty(&header);
            write_all(both_ways[f], &header, block, &output);
            struct buffer *bytes = &output.buffer;
            for (int i = 0; i < 3; i++)
                bytes->data[random_below(&random, bytes->size)] =
                    i ? bytes->data[random_below(&random, bytes->size)]
                      : (char)random_next(&random);
            if (round % 3 == 0) bytes->size = random_below(&random, bytes->size);
            int code = read_all(both_ways[f], &header, buffer_slice(bytes), back);
            refused += code != 0;
            if (code) cr_assert(code == err.code && err.message[0]);
        }
        cr_assert_gt(refused, 50, "%s", both_ways[f]);
    }
}
