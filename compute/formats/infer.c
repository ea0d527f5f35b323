// Finds the format of a file by its name, and the columns of an input from its start.
#include "compute/formats/guess.h"
#include "compute/formats/native.h"
#include "compute/formats/rows.h"

enum { MAX_COLUMNS = 10000 };

int format_of_file(const char *path, const char **out, struct error *err) {
    static const char *const formats[][2] = {
        {"csv", "CSV"},       {"tsv", "TabSeparated"},  {"tab", "TabSeparated"},
        {"json", "JSON"},     {"jsonl", "JSONEachRow"}, {"ndjson", "JSONEachRow"},
        {"native", "Native"}, {"bin", "RowBinary"},     {"md", "Markdown"},
    };
    const char *dot = strrchr(path, '.');
    const struct format *named = NULL;
    for (size_t i = 0; dot && i < COUNT_OF(formats); i++)
        if (!strcasecmp(dot + 1, formats[i][0])) return *out = formats[i][1], 0;
    if (dot && !format_find_input(dot + 1, &named, err)) return *out = named->name, 0;
    return FAIL_HINT(err, ERR_CANNOT_DETECT_FORMAT, "Name it, such as CSV or JSONEachRow.",
                     "The name %s does not tell the file's format", path);
}

int guess_declared(struct guesser *guesser, struct guess *row, const struct column *names,
                   const struct column *types, struct error *err) {
    if (types && types->rows != names->rows)
        return FAIL(err, ERR_INCORRECT_DATA, "There are %zu names, but %zu types", names->rows,
                    types->rows);
    for (size_t i = 0; i < names->rows; i++) {
        struct guess *member = guess_member_at(guesser, row, i);
        member->name = arena_text(guesser->arena, slice_trim(column_string(names, i)));
        if (types) TRY(type_parse(column_string(types, i), &member->type, err));
    }
    return 0;
}

static int header_of(const struct guesser *guesser, const struct guess *row, struct arena *arena,
                     struct header *out, struct error *err) {
    AUTO(map) seen = {0};
    if (row->members.count > MAX_COLUMNS)
        return FAIL(err, ERR_TOO_MANY_COLUMNS, "It has over %d columns", MAX_COLUMNS);
    for (size_t i = 0; i < row->members.count; i++) {
        struct guess member = *row->members.items[i];
        const char *name = member.name && *member.name ? arena_strdup(arena, member.name)
                                                       : arena_printf(arena, "c%zu", i + 1);
        if (map_put(&seen, slice_of(name), (void *)name))
            return FAIL(err, ERR_DUPLICATE_COLUMN, "Two columns are named `%s`", name);
        if (row->by_name && member.times < row->times) member.kinds |= GUESS_NULL;
        ARENA_PUSH(arena, out, {name, guess_type(guesser, &member)});
    }
    return 0;
}

static int infer_rows(const struct format *format, struct input *input,
                      const struct format_settings *settings, struct arena *arena,
                      struct header *out, struct error *err) {
    size_t limit = MAX(settings->input_format_max_bytes_to_read_for_schema_inference, (uint64_t)1);
    TRY(input_want(input, limit, err));
    AUTO(layout) layout = {0};
    layout_init(&layout, format, &(struct read_options){&(struct header){0}, settings});
    AUTO_CHUNK chunk = chunk_over(&layout, SLICE(input->at, input_available(input)), input->ended);
    struct guesser guesser = {settings, &layout.arena};
    struct guess row = {0};
    if (!format->syntax->is_binary) TRY(skip_byte_order_mark(&chunk.in, err));
    if (cursor_left(&chunk.in)) TRY(format->syntax->infer(&layout, &chunk, &guesser, &row, err));
    return header_of(&guesser, &row, arena, out, err);
}

int format_infer(const struct format *format, struct input *input,
                 const struct format_settings *settings, struct arena *arena, struct header *out,
                 struct error *err) {
    if (format->only_column) {
        ARENA_PUSH(arena, out, {format->only_column, type_of(TYPE_STRING)});
        return 0;
    }
    if (format->syntax && !format->syntax->infer)
        return FAIL_HINT(err, ERR_CANNOT_EXTRACT_TABLE_STRUCTURE, "Give the structure.",
                         "The format %s does not tell its columns", format->name);
    AUTO(block) *first = NULL;
    TRY(input_want(input, 1, err));
    if (!input_available(input)) return 0;
    int code = format->syntax ? infer_rows(format, input, settings, arena, out, err)
                              : native_read_block(input, 0, arena, out, &first, err);
    if (!code || code == ERR_MEMORY_LIMIT_EXCEEDED) return code;
    error_prefix(err, "Cannot work out the columns of %s data: ", format->name);
    return err->code = ERR_CANNOT_EXTRACT_TABLE_STRUCTURE;
}
