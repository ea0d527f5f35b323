// The table function postgresql('host:port', database, table, user, password [, schema]).
#include <inttypes.h>

#include "server/context/permissions.h"
#include "server/context/relation.h"
#include "server/postgres/copy.h"

enum { MAX_LISTED_VALUES = 10000 };

struct foreign_table {
    struct relation relation;
    struct pg_target target;
    struct source_table source;
};

struct foreign_stream {
    struct stream stream;
    struct query *query;
    const struct foreign_table *table;
    const char *tail;
    struct arena arena; // the query's belongs to another thread
    struct pg *pg;
    struct copy_reader reader;
    uint64_t sequence;
};

static void release_stream(void *argument) {
    struct foreign_stream *self = argument;
    pg_close(self->pg);
    arena_cleanup(&self->arena);
}

static int next_block(struct stream *stream, UNUSED size_t lane, struct chunk *out,
                      struct error *err) {
    struct foreign_stream *self = CONTAINER_OF(stream, struct foreign_stream, stream);
    if (!self->pg) {
        TRY(pg_connect(self->query, &self->table->target.address, PG_PLAIN, &self->pg, err));
        TRY(copy_begin(self->pg, &self->table->source, stream->header, self->tail, &self->arena,
                       &self->reader, err));
    }
    AUTO(block) *block = NULL;
    TRY(copy_next(&self->reader, query_block_size(self->query), &block, err));
    if (block) TRY(query_count_read(self->query, block->rows, block_bytes(block), err));
    *out = (struct chunk){MOVE(block), self->sequence++};
    return 0;
}

// PostgreSQL is told what the filter allows of integers, which both compare alike.
static const char *tail_of(const struct foreign_table *table, struct query *query,
                           const struct read_request *request) {
    AUTO(buffer) sql = {0};
    buffer_puts(&sql, "WHERE true");
    for (size_t i = 0; i < request->columns->count; i++) {
        const struct field *field = &request->columns->items[i];
        const struct column *values = NULL;
        if (!type_is_integer(field->type) || !type_is_signed(field->type) ||
            !filter_allowed_values(query, request->filter, i, &values) ||
            values->rows > MAX_LISTED_VALUES)
            continue;
        buffer_printf(&sql, " AND %s IN (NULL", source_find(&table->source, field->name)->shown);
        for (size_t row = 0; row < values->rows; row++)
            buffer_printf(&sql, ", %" PRId64, column_get_int(values, row));
        buffer_put(&sql, ')');
    }
    if (request->limit && request->limit <= INT64_MAX && !request->filter)
        buffer_printf(&sql, " LIMIT %" PRIu64, request->limit);
    return arena_text(&query->arena, buffer_slice(&sql));
}

static int read_table(struct relation *relation, struct query *query,
                      const struct read_request *request, struct stream **out,
                      UNUSED struct error *err) {
    const struct foreign_table *table = CONTAINER_OF(relation, struct foreign_table, relation);
    struct foreign_stream *self = ARENA_NEW(&query->arena, foreign_stream);
    *self = (struct foreign_stream){
        {request->columns, 1, next_block}, query, table, tail_of(table, query, request)};
    arena_defer(&query->arena, release_stream, self);
    *out = stream_label(query, &self->stream, "ReadFromPostgreSQL", NULL);
    return 0;
}

static int open_function(struct query *query, const struct ast *call, struct relation **out,
                         struct error *err) {
    static const struct relation_methods methods = {read_table};
    TRY(query_authorize_source(query, PRIVILEGE_POSTGRES, err));
    struct arena *arena = &query->arena;
    struct foreign_table *table = ARENA_NEW(arena, foreign_table);
    struct ast_list arguments = call->arguments;
    TRY(pg_settle_arguments(query, &arguments, err));
    TRY(pg_target_of(&arguments, arena, &table->target, err));
    AUTO(pg) *pg = NULL;
    TRY(pg_connect(query, &table->target.address, PG_PLAIN, &pg, err));
    TRY(source_describe(pg, &table->target, COLUMNS_ALL, arena, &table->source, err));
    struct header header = {0};
    EACH (column, &table->source.columns)
        ARENA_PUSH(arena, &header, {column->id.name, pg_natural_type(column)});
    table->relation.methods = &methods;
    *out = &table->relation;
    return schema_of_header(query, &header, &table->relation.schema, err);
}

REGISTER(table_function, postgresql) = {"postgresql", open_function};
