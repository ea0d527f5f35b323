// Reads files one after the other. Each is parsed on several threads.
#include <fcntl.h>
#include <sys/stat.h>

#include "server/context/system_table.h"
#include "server/files/paths.h"
#include "server/files/table.h"
#include "server/ingest/defaults.h"

// One file, while it is open.
struct source {
    const char *path;
    const struct format *format;
    struct coded_input file;
    struct input text, *input;
    struct stat status;
    struct format_reader *reader;
};

static void source_cleanup(struct source *source) {
    format_reader_destroy(source->reader);
    coded_input_cleanup(&source->file);
    input_cleanup(&source->text);
    *source = (struct source){0};
}

static int source_open(struct source *source, const struct file_table *table, const char *path,
                       struct error *err) {
    AUTO(arena) arena = {0};
    const char *format = NULL;
    enum coding coding = CODING_NONE;
    int fd = -1;
    source->path = path;
    TRY(file_table_describe(table, path, &arena, &format, &coding, err));
    TRY(format_find_input(format, &source->format, err));
    if (!table->pattern)
        return source->text = input_of(table->text), source->input = &source->text, 0;
    TRY(file_open(path, O_RDONLY, &fd, err));
    fstat(fd, &source->status);
    coded_input_open(&source->file, fd, coding);
    source->input = source->file.input;
    return 0;
}

static int blame(const struct source *source, int code, struct error *err) {
    if (code && *source->path) error_prefix(err, "In %s: ", source->path);
    return code;
}

int file_table_infer(const struct file_table *table, struct query *query, struct header *out,
                     struct error *err) {
    for (size_t i = 0; i < table->paths.count && !out->count; i++) {
        AUTO(source) source = {0};
        TRY(source_open(&source, table, table->paths.items[i], err));
        TRY(blame(&source,
                  format_infer(source.format, source.input, &query->settings.format, &query->arena,
                               out, err),
                  err));
    }
    return 0;
}

const struct header *file_virtual_columns(struct arena *arena) {
    return header_named(arena, "_path LowCardinality(String), _file LowCardinality(String), "
                               "_size Nullable(UInt64), _time Nullable(DateTime)");
}

struct files_stream {
    struct stream stream;
    struct query *query;
    struct file_table *table;
    const struct completion *completion;
    struct read_options options;
    struct source source;
    size_t opened;
    uint64_t sequence;
};

static void release(void *self) { source_cleanup(&((struct files_stream *)self)->source); }

static struct column *virtual_column(const struct source *source, struct field field, size_t rows) {
    AUTO(column) *value = column_empty(field.type);
    if (field.type->kind == TYPE_STRING)
        column_push_string(value, slice_of(text_equal(field.name, "_path")
                                               ? source->path
                                               : strrchr(source->path, '/') + 1));
    else
        column_push_int(value, text_equal(field.name, "_size") ? source->status.st_size
                                                               : source->status.st_mtime);
    return column_constant(value, 0, rows);
}

static int give_rows(struct files_stream *self, const struct parsed_block *parsed,
                     struct block **out, struct error *err) {
    const struct header *asked = self->stream.header;
    AUTO(block) *stored = NULL;
    TRY(completion_apply(self->completion, parsed, &stored, err));
    *out = block_create(asked->count, stored->rows);
    for (size_t i = 0; i < asked->count; i++) {
        ptrdiff_t at = header_find(self->options.header, asked->items[i].name);
        (*out)->columns[i] = at >= 0 ? column_ref(stored->columns[at])
                                     : virtual_column(&self->source, asked->items[i], stored->rows);
    }
    return query_count_read(self->query, stored->rows, block_bytes(stored), err);
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct files_stream *self = CONTAINER_OF(stream, struct files_stream, stream);
    struct source *source = &self->source;
    *out = (struct chunk){NULL, self->sequence++};
    for (;; source_cleanup(source)) {
        TRY(query_check(self->query, err));
        if (!source->reader && self->opened == self->table->paths.count) return 0;
        if (!source->reader) {
            TRY(source_open(source, self->table, self->table->paths.items[self->opened++], err));
            TRY(format_reader_create(source->format, source->input, &self->options, &source->reader,
                                     err));
        }
        AUTO(parsed_block) parsed = {0};
        TRY(blame(source, format_read(source->reader, &parsed, err), err));
        if (parsed.block) return give_rows(self, &parsed, &out->block, err);
    }
}

int file_table_read(struct relation *relation, struct query *query,
                    const struct read_request *request, struct stream **out, struct error *err) {
    struct file_table *table = CONTAINER_OF(relation, struct file_table, relation);
    struct files_stream *self = ARENA_NEW(&query->arena, files_stream);
    const struct header *columns = &relation->schema->stored;
    if (!table->paths.count) TRY(user_files_find(query, table->pattern, &table->paths, err));
    *self =
        (struct files_stream){{request->columns, 1, next, .step = "ReadFromFile"}, query, table};
    self->options = (struct read_options){columns, &query->settings.format, query_block_size(query),
                                          query_threads(query), &query->functions};
    arena_defer(&query->arena, release, self);
    *out = &self->stream;
    return completion_create(query, relation->schema, columns, &self->completion, err);
}
