// The table functions
//     file(path [, format [, structure [, compression]]])
//     format(format [, structure], text)
// where 'auto' stands for what can be worked out.
#include "server/files/table.h"

#include "compute/expression/bind.h"
#include "server/context/statement.h"
#include "server/distributed/table.h"
#include "server/files/paths.h"

int file_table_describe(const struct file_table *table, const char *path, struct arena *arena,
                        const char **format, enum coding *coding, struct error *err) {
    const char *stem = NULL;
    TRY(coding_of_file(path, table->compression, arena, coding, &stem, err));
    *format = table->format;
    return *format ? 0 : format_of_file(stem, format, err);
}

// NULL if it is absent or 'auto'.
static int optional_argument(struct query *query, const struct ast *call, size_t index,
                             const char **out, struct error *err) {
    *out = NULL;
    if (index < call->arguments.count)
        TRY(name_argument(query, call->arguments.items[index], out, err));
    if (*out && text_equal(*out, "auto")) *out = NULL;
    return 0;
}

static int apply_hints(struct query *query, struct header *header, struct error *err) {
    const char *hints = query->settings.format.schema_inference_hints;
    const struct schema *hinted = NULL;
    if (!*hints) return 0;
    int code = schema_of_structure(query, hints, &hinted, err);
    if (code) error_prefix(err, "In schema_inference_hints: ");
    TRY(code);
    EACH (field, header) {
        ptrdiff_t at = header_find(&hinted->stored, field->name);
        if (at >= 0) field->type = hinted->stored.items[at].type;
    }
    return 0;
}

static int settle_columns(struct query *query, struct file_table *table, const char *structure,
                          struct error *err) {
    if (structure) return schema_of_structure(query, structure, &table->relation.schema, err);
    struct header header = {0};
    TRY(file_table_infer(table, query, &header, err));
    TRY(apply_hints(query, &header, err));
    if (header.count) return schema_of_header(query, &header, &table->relation.schema, err);
    return FAIL_HINT(err, ERR_CANNOT_EXTRACT_TABLE_STRUCTURE, "Give the structure.",
                     "Cannot work out the columns: %s",
                     table->pattern && !table->paths.count ? "no file matches"
                                                           : "there are no rows");
}

static int open_file(struct query *query, const struct ast *call, struct relation **out,
                     struct error *err) {
    static const struct relation_methods methods = {file_table_read, .write = file_table_write};
    TRY(query_authorize_source(query, PRIVILEGE_FILE, err));
    if (!call->arguments.count || call->arguments.count > 4)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "file takes a path, and optionally a format, a structure and a compression");
    struct file_table *table = ARENA_NEW(&query->arena, file_table);
    const char *structure = NULL;
    *out = &table->relation;
    table->relation.methods = &methods;
    TRY(name_argument(query, call->arguments.items[0], &table->pattern, err));
    TRY(optional_argument(query, call, 1, &table->format, err));
    TRY(optional_argument(query, call, 2, &structure, err));
    TRY(optional_argument(query, call, 3, &table->compression, err));
    const struct statement *statement = query->statement;
    bool is_written =
        statement && statement->kind == STATEMENT_INSERT && statement->insert.function == call;
    if (is_written && !structure && statement->insert.select) {
        struct stream *rows = NULL;
        TRY(run_subquery(query, statement->insert.select, &rows, err));
        return schema_of_header(query, rows->header, &table->relation.schema, err);
    }
    if (!structure) TRY(user_files_find(query, table->pattern, &table->paths, err));
    TRY(settle_columns(query, table, structure, err));
    table->relation.virtual_columns = file_virtual_columns(&query->arena);
    return 0;
}

static int open_text(struct query *query, const struct ast *call, struct relation **out,
                     struct error *err) {
    static const struct relation_methods methods = {file_table_read};
    size_t count = call->arguments.count;
    if (count < 2 || count > 3)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "format takes a format, optionally a structure, and the data");
    struct file_table *table = ARENA_NEW(&query->arena, file_table);
    const struct column *text = NULL;
    const char *structure = NULL;
    *out = &table->relation;
    table->relation.methods = &methods;
    TRY(name_argument(query, call->arguments.items[0], &table->format, err));
    if (count == 3) TRY(optional_argument(query, call, 1, &structure, err));
    TRY(bind_constant(&query->builder, call->arguments.items[count - 1], &text, err));
    if (text->type->kind != TYPE_STRING)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The data of format must be a string");
    table->text = column_get_string(text, 0);
    ARENA_PUSH(&query->arena, &table->paths, "");
    return settle_columns(query, table, structure, err);
}

REGISTER(table_function, file) = {"file", open_file};
REGISTER(table_function, format) = {"format", open_text};
