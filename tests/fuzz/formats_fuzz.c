// The first byte picks a format and the next two the columns' types. What the format reads from the
// rest, it can write. It also tries to work out the columns from them.
#include "compute/formats/format.h"
#include "compute/functions/function.h"
#include "tests/fuzz/harness.h"

static const char *const names[] = {"CSV",
                                    "TSV",
                                    "JSONEachRow",
                                    "Values",
                                    "Native",
                                    "RowBinary",
                                    "CSVWithNames",
                                    "TSVRaw",
                                    "TSVWithNamesAndTypes",
                                    "JSONCompactEachRow",
                                    "RowBinaryWithNamesAndTypes",
                                    "JSON",
                                    "JSONColumns",
                                    "JSONObjectEachRow"};

static int convert(const char *name, const struct header *header, struct input *input,
                   struct error *err) {
    static const struct function_context context = {"", "", "", "", .now_us = 0};
    struct format_settings settings;
    settings_init(format_setting_list(), &settings);
    struct read_options reading = {header, &settings, 3, 1, &context};
    struct write_options writing = {header, &settings};
    const struct format *from = NULL, *to = NULL;
    ASSERT(!format_find_input(name, &from, err) && !format_find_output(name, &to, err));
    AUTO(output) output = {0};
    AUTO(format_reader) *reader = NULL;
    AUTO(format_writer) *writer = format_writer_create(to, &output, &writing);
    TRY(format_reader_create(from, input, &reading, &reader, err));
    for (;;) {
        AUTO(parsed_block) parsed = {0};
        TRY(format_read(reader, &parsed, err));
        if (!parsed.block) return 0;
        for (size_t i = 0; i < header->count; i++) {
            const struct column *column = parsed.block->columns[i];
            ASSERT(column->rows == parsed.block->rows && column->type == header->items[i].type);
        }
        TRY(format_write(writer, parsed.block, err));
    }
}

static int infer(const char *name, struct slice bytes, struct error *err) {
    struct format_settings settings;
    settings_init(format_setting_list(), &settings);
    const struct format *format = NULL;
    AUTO(input) input = input_of(bytes);
    AUTO(arena) arena = {0};
    TRY(format_find_input(name, &format, err));
    return format_infer(format, &input, &settings, &arena, &(struct header){0}, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 3 || memmem(data, size, "sleep", 5)) return 0;
    tracker_set_limit(tracker_root(), 20 << 20);
    struct field fields[] = {{"a", fuzz_type(data[1])}, {"b", fuzz_type(data[2])}};
    AUTO(input) input = input_of(SLICE(data + 3, size - 3));
    struct error err;
    convert(names[data[0] % COUNT_OF(names)], &(struct header){fields, COUNT_OF(fields)}, &input,
            &err);
    infer(names[data[0] % COUNT_OF(names)], SLICE(data + 3, size - 3), &err);
    return 0;
}
