// A table on ClickHouse servers, for moving in. Their functions may differ from ramet's, and their
// aggregate states do, so they are asked only for columns. Of the filter they get the simplest
// conditions, which is enough to move one partition at a time; all of it is applied here again.
#include <inttypes.h>

#include "compute/column/text.h"
#include "server/distributed/sharded.h"
#include "server/executor/streams.h"
#include "sql/print.h"

struct clickhouse_table {
    struct relation relation;
    const struct sharded *sharded;
    struct relation *shards;
};

static bool is_comparable(const struct type *type) {
    return type_is_integer(type) || type->kind == TYPE_STRING || type->kind == TYPE_DATE ||
           type->kind == TYPE_DATETIME;
}

static bool print_constant(const struct column *value, struct buffer *out) {
    if (column_is_null(value, 0)) return false;
    if (value->type->kind == TYPE_DATETIME) // as a number, which means the same in any time zone
        return buffer_printf(out, "toDateTime(%" PRIu64 ")", column_get_uint(value, 0)), true;
    if (value->type->kind == TYPE_DATE) buffer_puts(out, "toDate(");
    value_print_literal(value, 0, out);
    if (value->type->kind == TYPE_DATE) buffer_put(out, ')');
    return true;
}

// These two return false for what might mean something else there.
static bool print_operand(const struct expr *expr, const struct header *columns,
                          struct buffer *out) {
    if (!is_comparable(expr->type)) return false;
    if (expr->kind == EXPR_CONSTANT) return print_constant(expr->constant, out);
    if (expr->kind == EXPR_INPUT)
        return print_identifier(out, columns->items[expr->input].name), true;
    if (!expr_is_call(expr, "toYYYYMM") || expr->arguments[0]->type->kind != TYPE_DATE)
        return false;
    buffer_puts(out, "toYYYYMM(");
    return print_operand(expr->arguments[0], columns, out) && (buffer_put(out, ')'), true);
}

static bool print_comparison(const struct expr *expr, const struct header *columns,
                             struct buffer *out) {
    static const char *const names[] = {"equals",       "notEquals", "less",
                                        "lessOrEquals", "greater",   "greaterOrEquals"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!expr_is_call(expr, names[i])) continue;
        const struct type *left = expr->arguments[0]->type, *right = expr->arguments[1]->type;
        if (left->kind != right->kind && !(type_is_integer(left) && type_is_integer(right)))
            return false;
        buffer_printf(out, "%s(", names[i]);
        return print_operand(expr->arguments[0], columns, out) && (buffer_puts(out, ", "), true) &&
               print_operand(expr->arguments[1], columns, out) && (buffer_put(out, ')'), true);
    }
    return false;
}

static void print_conditions(const struct expr *filter, const struct header *columns,
                             struct buffer *out) {
    for (size_t i = 0; expr_is_call(filter, "and") && i < filter->argument_count; i++)
        print_conditions(filter->arguments[i], columns, out);
    size_t before = out->size;
    buffer_puts(out, before ? " AND " : " WHERE ");
    if (!print_comparison(filter, columns, out)) out->size = before;
}

static int print_columns(const struct header *columns, struct buffer *out, struct error *err) {
    EACH (column, columns) {
        if (strstr(column->type->name, "AggregateFunction(") &&
            !text_starts_with(column->type->name, "Simple"))
            return FAIL_HINT(
                err, ERR_NOT_IMPLEMENTED, "Move the rows that it was computed from.",
                "Column %s holds aggregate states of ClickHouse, which ramet cannot read",
                column->name);
        if (out->size) buffer_puts(out, ", ");
        print_identifier(out, column->name);
    }
    return 0;
}

static int read_columns(struct relation *relation, struct query *query,
                        const struct read_request *request, struct stream **out,
                        struct error *err) {
    struct arena *arena = &query->arena;
    const struct header *columns = request->columns;
    AUTO(buffer) list = {0};
    AUTO(buffer) tail = {0};
    TRY(print_columns(columns, &list, err));
    if (request->filter) print_conditions(request->filter, columns, &tail);
    if (request->limit && !request->filter) buffer_printf(&tail, " LIMIT %" PRIu64, request->limit);
    struct header *one_byte = ARENA_NEW(arena, header);
    ARENA_PUSH(arena, one_byte, {"1", type_of(TYPE_UINT8)});
    struct shard_plan *plan = ARENA_NEW(arena, shard_plan);
    *plan = (struct shard_plan){
        arena_printf(arena, "SELECT %s", columns->count ? buffer_text(&list) : "1"),
        arena_printf(arena, "%s%s", relation->is_final ? " FINAL" : "", buffer_text(&tail)),
        STAGE_COMPLETE, columns->count ? columns : one_byte};
    TRY(sharded_read(CONTAINER_OF(relation, struct clickhouse_table, relation)->sharded, query,
                     plan, out, err));
    if (!columns->count) *out = stream_project(query, *out, NULL, ARENA_NEW(arena, expr_list));
    return 0;
}

static void make_final(struct relation *relation, struct query *query, struct relation **out) {
    struct clickhouse_table *copy = ARENA_NEW(&query->arena, clickhouse_table);
    *copy = *CONTAINER_OF(relation, struct clickhouse_table, relation);
    copy->relation.is_final = true;
    *out = &copy->relation;
}

static int write_rows(struct relation *relation, struct query *query, struct sink **out,
                      struct error *err) {
    struct relation *shards = CONTAINER_OF(relation, struct clickhouse_table, relation)->shards;
    return shards->methods->write(shards, query, out, err);
}

// So that the grants on a cluster's table are checked here, as for any other shards.
static int describe_shards(struct relation *relation, struct query *query, struct shard_layout *out,
                           struct error *err) {
    struct relation *shards = CONTAINER_OF(relation, struct clickhouse_table, relation)->shards;
    return shards->methods->describe_shards(shards, query, out, err);
}

struct relation *clickhouse_relation(struct relation *shards, const struct sharded *table,
                                     struct query *query) {
    static const struct relation_methods methods = {.read = read_columns,
                                                    .write = write_rows,
                                                    .make_final = make_final,
                                                    .describe_shards = describe_shards};
    struct clickhouse_table *self = ARENA_NEW(&query->arena, clickhouse_table);
    *self = (struct clickhouse_table){{&methods, table->schema}, table, shards};
    return &self->relation;
}
