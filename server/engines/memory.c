// The engines that keep nothing on disk: Memory holds its blocks until the server stops, and Null
// discards them.
#include "server/context/engine.h"
#include "server/distributed/table.h"

struct memory_table {
    struct engine_table table;
    bool discards;
    struct mutex mutex; // LOCK_TABLE; guards the rest
    VECTOR(struct block *) blocks;
    uint64_t rows, bytes;
};

static struct memory_table *memory_of(struct engine_table *table) {
    return CONTAINER_OF(table, struct memory_table, table);
}

static struct memory_table *memory_of_relation(struct relation *relation) {
    return memory_of(CONTAINER_OF(relation, struct engine_table, relation));
}

static int read_memory(struct relation *relation, struct query *query,
                       const struct read_request *request, struct stream **out, struct error *err) {
    struct memory_table *self = memory_of_relation(relation);
    const struct header *columns = request->columns;
    size_t *positions = ARENA_ARRAY(&query->arena, size_t, columns->count);
    for (size_t i = 0; i < columns->count; i++)
        positions[i] = schema_find(relation->schema, columns->items[i].name)->position;
    AUTO_VECTOR(struct block *) blocks = {0};
    uint64_t rows = 0, bytes = 0;
    {
        LOCK(&self->mutex);
        for (size_t b = 0; b < self->blocks.count; b++) {
            struct block *block = block_create(columns->count, self->blocks.items[b]->rows);
            for (size_t i = 0; i < columns->count; i++)
                block->columns[i] = column_ref(self->blocks.items[b]->columns[positions[i]]);
            VECTOR_PUSH(&blocks, block);
            rows += block->rows;
            bytes += block_bytes(block);
        }
    }
    *out = stream_of_blocks(query, columns, blocks.items, blocks.count);
    return query_count_read(query, rows, bytes, err);
}

struct memory_sink {
    struct sink sink;
    struct memory_table *table;
};

static int keep_block(struct sink *sink, const struct block *block, struct error *err) {
    struct memory_table *self = CONTAINER_OF(sink, struct memory_sink, sink)->table;
    if (self->discards) return 0;
    LOCK(&self->mutex);
    if (self->table.closed)
        return FAIL_HINT(err, ERR_TABLE_IS_DROPPED, "Repeat the statement.",
                         "The table was altered or dropped meanwhile");
    VECTOR_PUSH(&self->blocks, block_share(block));
    self->rows += block->rows;
    self->bytes += block_bytes(block);
    return 0;
}

static int write_memory(struct relation *relation, struct query *query, struct sink **out,
                        UNUSED struct error *err) {
    struct memory_sink *sink = ARENA_NEW(&query->arena, memory_sink);
    *sink = (struct memory_sink){{.write = keep_block}, memory_of_relation(relation)};
    *out = &sink->sink;
    return 0;
}

static const struct relation_methods methods = {.read = read_memory, .write = write_memory};

static void measure(struct engine_table *table, uint64_t *rows, uint64_t *bytes) {
    struct memory_table *self = memory_of(table);
    LOCK(&self->mutex);
    *rows = self->rows;
    *bytes = self->bytes;
}

static void clear(struct memory_table *self) {
    LOCK(&self->mutex);
    for (size_t i = 0; i < self->blocks.count; i++) block_destroy(self->blocks.items[i]);
    VECTOR_FREE(&self->blocks);
    self->rows = self->bytes = 0;
}

static int truncate_memory(struct engine_table *table, UNUSED struct query *query,
                           UNUSED struct error *err) {
    clear(memory_of(table));
    return 0;
}

static int open_memory(const struct table_spec *spec, struct engine_table **out,
                       UNUSED struct error *err) {
    struct memory_table *self = NEW(memory_table);
    self->table.relation.methods = &methods;
    self->discards = text_equal(spec->create->engine.name, "Null");
    self->mutex = MUTEX_INIT(LOCK_TABLE);
    *out = &self->table;
    return 0;
}

static void destroy_memory(struct engine_table *table) {
    clear(memory_of(table));
    mem_free(memory_of(table));
}

REGISTER(engine, memory) = {.name = "Memory",
                            .is_altered_by_copy = true,
                            .prepare = engine_take_no_arguments,
                            .open = open_memory,
                            .destroy = destroy_memory,
                            .truncate = truncate_memory,
                            .measure = measure};

REGISTER(engine, null) = {.name = "Null",
                          .holds_no_rows = true,
                          .prepare = engine_take_no_arguments,
                          .open = open_memory,
                          .destroy = destroy_memory,
                          .truncate = truncate_memory,
                          .measure = measure};

// null('structure')
static int open_null(struct query *query, const struct ast *call, struct relation **out,
                     struct error *err) {
    const char *structure = NULL;
    if (call->arguments.count != 1)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "null takes a structure, such as 'id UInt64'");
    TRY(name_argument(query, call->arguments.items[0], &structure, err));
    struct memory_table *self = ARENA_NEW(&query->arena, memory_table);
    *self = (struct memory_table){{{&methods}}, .discards = true, MUTEX_INIT(LOCK_TABLE)};
    *out = &self->table.relation;
    return schema_of_structure(query, structure, &(*out)->schema, err);
}

REGISTER(table_function, null) = {"null", open_null};
