// Finds formats by name, and drives their writers.
#include "base/guess.h"
#include "compute/formats/dates.h"
#include "compute/formats/rows.h"

DECLARE_REGISTRY(format);

struct setting_list format_setting_list(void) {
    static const struct setting list[] = {
#define X(...) SETTING_ENTRY(format_settings, __VA_ARGS__)
#include "compute/formats/settings.inc"
#undef X
    };
    return (struct setting_list){list, COUNT_OF(list)};
}

static const char MISSING[] =
    "Arrow ArrowStream Avro AvroConfluent BSONEachRow Buffers CapnProto CustomSeparated "
    "CustomSeparatedIgnoreSpaces CustomSeparatedIgnoreSpacesWithNames "
    "CustomSeparatedIgnoreSpacesWithNamesAndTypes CustomSeparatedWithNames "
    "CustomSeparatedWithNamesAndTypes DWARF Form GeoJSON Hash JSONAsObject MsgPack MySQLDump "
    "MySQLWire Npy ODBCDriver2 ORC One PNG Parquet ParquetMetadata PostgreSQLWire Prometheus "
    "Protobuf ProtobufList ProtobufSingle Regexp SQLInsert Template TemplateIgnoreSpaces XML";

static bool is_called(const struct format *format, const char *name) {
    for (struct slice rest = slice_of(format->aliases ? format->aliases : ""); rest.size;)
        if (slice_is_nocase(slice_split(&rest, ','), name)) return true;
    return slice_is_nocase(slice_of(format->name), name);
}

static int find(const char *name, bool for_output, const struct format **out, struct error *err) {
    bool exists = false;
    for (size_t i = 0; i < REGISTRY_COUNT(format); i++) {
        *out = REGISTRY_AT(format, i);
        if (!is_called(*out, name)) continue;
        if (!!(*out)->writing == for_output) return 0;
        exists = true;
    }
    if (exists)
        return FAIL(err,
                    for_output ? ERR_FORMAT_IS_NOT_SUITABLE_FOR_OUTPUT
                               : ERR_FORMAT_IS_NOT_SUITABLE_FOR_INPUT,
                    "Format %s is not suitable for %s", name, for_output ? "output" : "input");
    TRY(refuse_if_missing("format", name, MISSING, err));
    struct guess guess = guess_start(name, "Use CSV, TabSeparated, JSONEachRow or Native.");
    for (size_t i = 0; i < REGISTRY_COUNT(format); i++)
        guess_consider(&guess, REGISTRY_AT(format, i)->name);
    return FAIL_HINT(err, ERR_UNKNOWN_FORMAT, guess.hint, "Unknown format %s", name);
}

int format_find_input(const char *name, const struct format **out, struct error *err) {
    return find(name, false, out, err);
}

int format_find_output(const char *name, const struct format **out, struct error *err) {
    return find(name, true, out, err);
}

const char *format_name(const struct format *format) { return format->name; }

const char *format_content_type(const struct format *format) {
    return format->content_type ? format->content_type : PLAIN_TEXT;
}

bool format_can_continue(const struct format *format, const struct format_settings *settings) {
    bool ends_array =
        format->writing->ends_only_arrays && !settings->output_format_json_array_of_rows;
    return (!format->writing->end || ends_array) && !text_equal(format->name, "Values");
}

bool format_parses_in_parallel(const struct format *format) {
    return format->syntax && format->syntax->seams[0];
}

struct format_names format_names(struct arena *arena) {
    struct format_names names = {0};
    for (size_t i = 0; i < REGISTRY_COUNT(format); i++) {
        const struct format *format = REGISTRY_AT(format, i);
        const char *all =
            arena_printf(arena, "%s,%s", format->name, format->aliases ? format->aliases : "");
        for (struct slice rest = slice_of(all); rest.size;) {
            const char *name = arena_text(arena, slice_split(&rest, ','));
            size_t at = VECTOR_SEEK(&names, item, strcmp(*item, name) < 0);
            if (at < names.count && text_equal(names.items[at], name)) continue;
            ARENA_PUSH(arena, &names, name);
            memmove(names.items + at + 1, names.items + at, (names.count - 1 - at) * sizeof name);
            names.items[at] = name;
        }
    }
    return names;
}

int csv_delimiter(const struct format_settings *settings, char *out, struct error *err) {
    const char *text = settings->format_csv_delimiter;
    *out = text[0];
    if (strlen(text) == 1 && !strchr("\"\r\n", *text)) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS,
                "format_csv_delimiter must be one character, and neither a quote nor a line's end");
}

void write_header_rows(struct format_writer *writer,
                       void (*write)(struct format_writer *, const struct block *, size_t)) {
    if (!(writer->format->traits & FORMAT_WITH_NAMES)) return;
    const struct header *header = writer->options.header;
    AUTO(block) *block = block_create(header->count, 2);
    for (size_t i = 0; i < header->count; i++) {
        block->columns[i] = column_empty(type_of(TYPE_STRING));
        column_push_string(block->columns[i], slice_of(header->items[i].name));
        column_push_string(block->columns[i], slice_of(header->items[i].type->name));
    }
    write(writer, block, 0);
    if (writer->format->traits & FORMAT_WITH_TYPES) write(writer, block, 1);
}

struct format_writer *format_writer_create(const struct format *format, struct output *output,
                                           const struct write_options *options) {
    struct format_writer *writer = NEW(format_writer);
    *writer = (struct format_writer){
        .format = format, .options = *options, .output = output, .out = &output->buffer};
    return writer;
}

static int begin(struct format_writer *writer, struct error *err) {
    if (writer->begun || writer->options.continues || !writer->format->writing->begin) return 0;
    writer->begun = true;
    return writer->format->writing->begin(writer, err);
}

// `*out` stays NULL if the block can be written as it is.
static int restyle(const struct format_writer *writer, const struct block *block,
                   struct block **out, struct error *err) {
    const struct format_settings *settings = writer->options.settings;
    if (text_equal(settings->date_time_output_format, "simple") ||
        text_equal(format_content_type(writer->format), BINARY_DATA))
        return 0;
    return block_restyle_times(block, settings, out, err);
}

int format_write(struct format_writer *writer, const struct block *block, struct error *err) {
    const struct writing *writing = writer->format->writing;
    PAD_DECIMALS(writer->options.settings->output_format_decimal_trailing_zeros);
    AUTO(block) *restyled = NULL;
    TRY(restyle(writer, block, &restyled, err));
    if (restyled) block = restyled;
    TRY(begin(writer, err));
    if (writing->block && block->rows) {
        TRY(writing->block(writer, block, err));
        writer->rows += block->rows;
    }
    for (size_t row = 0; writing->row && row < block->rows; row++) {
        writing->row(writer, block, row);
        writer->rows++;
        TRY(output_drain(writer->output, err));
    }
    return output_drain(writer->output, err);
}

int format_write_totals(struct format_writer *writer, const struct block *block,
                        struct error *err) {
    ASSERT(block->rows == 1 && !writer->totals);
    PAD_DECIMALS(writer->options.settings->output_format_decimal_trailing_zeros);
    TRY(begin(writer, err));
    TRY(restyle(writer, block, &writer->totals, err));
    if (!writer->totals) writer->totals = block_share(block);
    if (!writer->format->writing->totals_after_blank_line) return 0;
    buffer_put(writer->out, '\n');
    writer->format->writing->row(writer, writer->totals, 0);
    return 0;
}

int format_finish(struct format_writer *writer, const struct result_summary *summary,
                  struct error *err) {
    static const struct result_summary nothing;
    PAD_DECIMALS(writer->options.settings->output_format_decimal_trailing_zeros);
    TRY(begin(writer, err));
    if (!writer->format->writing->end) return 0;
    return writer->format->writing->end(writer, summary ? summary : &nothing, err);
}

void format_writer_destroy(struct format_writer *writer) {
    if (!writer) return;
    buffer_cleanup(&writer->scratch);
    block_destroy(writer->held);
    block_destroy(writer->totals);
    mem_free(writer);
}

static const struct writing nothing_written;
REGISTER(format, null_output) = {.name = "Null", .writing = &nothing_written};
