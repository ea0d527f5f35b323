// The sources that make rows from nothing: system.one, numbers, generate_series and zeros.
#include "compute/expression/bind.h"
#include "server/context/system_table.h"

static const char COLUMNS[] = "number UInt64", ZEROS[] = "zero UInt8";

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
    if (block->count && stream->header->items[0].type->kind == TYPE_UINT8) {
        block->columns[0] = column_defaults(type_of(TYPE_UINT8), rows);
    } else if (block->count) {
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

static int read_counts(struct query *query, const struct ast *call, size_t least, size_t most,
                       uint64_t *out, struct error *err) {
    size_t count = call->arguments.count;
    if (count < least || count > most)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "%s takes %zu to %zu arguments",
                    call->name, least, most);
    for (size_t i = 0; i < count; i++) {
        const struct column *value = NULL;
        TRY(bind_constant(&query->builder, call->arguments.items[i], &value, err));
        if (!constant_to_count(value, &out[i]) || (i == 2 && !out[i]))
            return FAIL(err, ERR_ILLEGAL_TYPE_OF_ARGUMENT,
                        "%s takes whole numbers that are not negative, and a step above 0",
                        call->name);
    }
    return 0;
}

static int open_counted(struct query *query, const struct ast *call, const char *columns,
                        struct range range, struct relation **out, struct error *err) {
    static const struct relation_methods serial = {read_range}, parallel = {read_range_in_parallel};
    struct numbers_relation *self = ARENA_NEW(&query->arena, numbers_relation);
    *self = (struct numbers_relation){{strstr(call->name, "_mt") ? &parallel : &serial}, range};
    *out = &self->relation;
    return schema_of_header(query, header_named(&query->arena, columns), &self->relation.schema,
                            err);
}

// numbers([count]) or numbers(first, count[, step]).
static int open_numbers(struct query *query, const struct ast *call, struct relation **out,
                        struct error *err) {
    uint64_t values[] = {0, UINT64_MAX, 1};
    TRY(read_counts(query, call, 0, 3, values + (call->arguments.count == 1), err));
    struct range range = {values[0], values[1] / values[2] + (values[1] % values[2] != 0),
                          values[2]};
    return open_counted(query, call, COLUMNS, range, out, err);
}

// generate_series(first, last[, step])
static int open_series(struct query *query, const struct ast *call, struct relation **out,
                       struct error *err) {
    uint64_t values[] = {0, 0, 1};
    TRY(read_counts(query, call, 2, 3, values, err));
    uint64_t steps = MIN((values[1] - values[0]) / values[2], UINT64_MAX - 1);
    struct range range = {values[0], values[0] > values[1] ? 0 : steps + 1, values[2]};
    return open_counted(query, call, "generate_series UInt64", range, out, err);
}

static int open_zeros(struct query *query, const struct ast *call, struct relation **out,
                      struct error *err) {
    struct range range = {.count = UINT64_MAX};
    TRY(read_counts(query, call, 0, 1, &range.count, err));
    return open_counted(query, call, ZEROS, range, out, err);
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
REGISTER(system_table, numbers_mt) = {"numbers_mt", COLUMNS, .methods = &endless,
                                      .open_to_all = true};
REGISTER(system_table, zeros) = {"zeros", ZEROS, .methods = &endless, .open_to_all = true};
REGISTER(system_table, zeros_mt) = {"zeros_mt", ZEROS, .methods = &endless, .open_to_all = true};
REGISTER(table_function, zeros) = {"zeros", open_zeros};
REGISTER(table_function, zeros_mt) = {"zeros_mt", open_zeros};
REGISTER(table_function, series) = {"generate_series", open_series};
REGISTER(table_function, series_in_camel_case) = {"generateSeries", open_series};
