// The table function input(structure): the data that follows INSERT ... SELECT ... FORMAT name.
#include "server/context/relation.h"
#include "server/distributed/table.h"
#include "server/ingest/defaults.h"

#define LOGGED_NAME "_table_function.input"

struct input_stream {
    struct stream stream;
    struct query *query;
    const struct header *columns;
    const struct completion *completion;
    uint64_t sequence;
    bool has_ended;
};

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct input_stream *self = CONTAINER_OF(stream, struct input_stream, stream);
    AUTO(parsed_block) parsed = {0};
    AUTO(block) *rows = NULL;
    *out = (struct chunk){NULL, self->sequence++};
    TRY(query_check(self->query, err));
    if (!self->has_ended) TRY(query_read_data(query_root(self->query), &parsed, err));
    self->has_ended = !parsed.block;
    if (self->has_ended) return 0;
    TRY(completion_apply(self->completion, &parsed, &rows, err));
    TRY(query_count_read(self->query, rows->rows, block_bytes(rows), err));
    out->block = block_create(stream->header->count, rows->rows);
    for (size_t i = 0; i < stream->header->count; i++)
        out->block->columns[i] =
            column_ref(rows->columns[header_find(self->columns, stream->header->items[i].name)]);
    return 0;
}

static int read_input(struct relation *relation, struct query *query,
                      const struct read_request *request, struct stream **out, struct error *err) {
    struct query *root = query_root(query);
    EACH (name, &root->tables)
        if (text_equal(*name, LOGGED_NAME))
            return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                             "Name it once, and give a file() that is written its structure.",
                             "input() can be read only once");
    ARENA_PUSH(&root->arena, &root->tables, LOGGED_NAME);
    struct input_stream *self = ARENA_NEW(&query->arena, input_stream);
    *self = (struct input_stream){
        {request->columns, 1, next, .step = "ReadFromInput"}, query, &relation->schema->stored};
    *out = &self->stream;
    TRY(completion_create(query, relation->schema, self->columns, &self->completion, err));
    return query_open_data(root, self->columns, root->statement->insert.format, err);
}

static int open_input(struct query *query, const struct ast *call, struct relation **out,
                      struct error *err) {
    static const struct relation_methods methods = {read_input};
    const struct statement *statement = query_root(query)->statement;
    const char *structure = NULL;
    if (!statement || statement->kind != STATEMENT_INSERT || !statement->insert.select ||
        !statement->insert.format)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "input() belongs in INSERT ... SELECT ... FORMAT name, before the data");
    if (call->arguments.count != 1)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "input takes a structure");
    TRY(name_argument(query, call->arguments.items[0], &structure, err));
    *out = ARENA_NEW(&query->arena, relation);
    (*out)->methods = &methods;
    return schema_of_structure(query, structure, &(*out)->schema, err);
}

REGISTER(table_function, input) = {"input", open_input};
