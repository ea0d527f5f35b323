// The sources that make rows from nothing: system.one, system.numbers and numbers().
#include "compute/expression/bind.h"
#include "server/context/system_table.h"

static const char COLUMNS[] = "number UInt64";

struct range {
    uint64_t first, count, step;
};

struct numbers_relation {
    struct relation relation;
    struct range range;
};

struct numbers_stream {
    struct stream stream;
    struct query *query;
    struct range range;
    uint64_t block_size, block_count;
    _Atomic uint64_t next_block;
};

CPU_CLONES static void fill_numbers(uint64_t *values, size_t count, uint64_t first, uint64_t step) {
    for (size_t i = 0; i < count; i++, first += step) values[i] = first;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct numbers_stream *self = CONTAINER_OF(stream, struct numbers_stream, stream);
    *out = (struct chunk){NULL, self->next_block++};
    if (out->sequence >= self->block_count) return 0;
    uint64_t done = out->sequence * self->block_size,
             rows = MIN(self->block_size, self->range.count - done);
    TRY(query_count_read(self->query, rows, rows * sizeof(uint64_t), err));
    AUTO(block) *block = block_create(stream->header->count, rows);
    if (block->count) {
        TRY(column_create(type_of(TYPE_UINT64), rows, block->columns, err));
        fill_numbers(column_data_mut(block->columns[0]), rows,
                     self->range.first + done * self->range.step, self->range.step);
    }
    out->block = MOVE(block);
    return 0;
}

static struct stream *open_range(struct query *query, const struct read_request *request,
                                 struct range range) {
    if (request->limit && !request->filter) range.count = MIN(range.count, request->limit);
    struct numbers_stream *self = ARENA_NEW(&query->arena, numbers_stream);
    uint64_t block_size = query_block_size(query);
    // One lane, as in ClickHouse: queries over numbers() count on groupArray and any seeing them in
    // order.
    *self = (struct numbers_stream){{request->columns, 1, next},
                                    query,
                                    range,
                                    block_size,
                                    range.count / block_size + (range.count % block_size != 0)};
    return &self->stream;
}

static int read_endless(UNUSED struct relation *relation, struct query *query,
                        const struct read_request *request, struct stream **out,
                        UNUSED struct error *err) {
    *out = open_range(query, request, (struct range){0, UINT64_MAX, 1});
    return 0;
}

static int read_range(struct relation *relation, struct query *query,
                      const struct read_request *request, struct stream **out,
                      UNUSED struct error *err) {
    struct range range = CONTAINER_OF(relation, struct numbers_relation, relation)->range;
    if (range.count < INT64_MAX && !request->limit)
        query_root(query)->progress.total_rows += range.count;
    *out = open_range(query, request, range);
    return 0;
}

static int read_range_in_parallel(struct relation *relation, struct query *query,
                                  const struct read_request *request, struct stream **out,
                                  struct error *err) {
    TRY(read_range(relation, query, request, out, err));
    (*out)->lanes = query_threads(query);
    return 0;
}

// numbers([count]) or numbers(first, count[, step]).
static int open_numbers(struct query *query, const struct ast *call, struct relation **out,
                        struct error *err) {
    static const struct relation_methods serial = {read_range}, parallel = {read_range_in_parallel};
    uint64_t values[] = {0, UINT64_MAX, 1};
    size_t count = call->arguments.count;
    if (count > COUNT_OF(values))
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "%s takes at most 3 arguments",
                    call->name);
    for (size_t i = 0; i < count; i++) {
        const struct column *value = NULL;
        TRY(bind_constant(&query->builder, call->arguments.items[i], &value, err));
        if (!constant_to_count(value, &values[count == 1 ? 1 : i]) || !values[2])
            return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                        "%s takes whole numbers that are not negative, and a step above 0",
                        call->name);
    }
    struct numbers_relation *self = ARENA_NEW(&query->arena, numbers_relation);
    self->relation.methods = text_equal(call->name, "numbers") ? &serial : &parallel;
    self->range =
        (struct range){values[0], values[1] / values[2] + (values[1] % values[2] != 0), values[2]};
    *out = &self->relation;
    return schema_of_header(query, header_named(&query->arena, COLUMNS), &self->relation.schema,
                            err);
}

static int fill_one(UNUSED struct query *query, UNUSED const struct read_request *request,
                    struct rows *rows, UNUSED struct error *err) {
    rows_uint(rows, 0);
    return 0;
}

static const struct relation_methods endless = {read_endless};

REGISTER(system_table, one) = {"one", "dummy UInt8", fill_one, .open_to_all = true};
REGISTER(system_table, numbers) = {"numbers", COLUMNS, .methods = &endless, .open_to_all = true};
REGISTER(table_function, numbers) = {"numbers", open_numbers};
REGISTER(table_function, numbers_mt) = {"numbers_mt", open_numbers};
