// Endless random rows: generateRandom('structure'[, seed[, longest string[, longest array]]]), and
// the engine GenerateRandom with the last three. A seed gives the same rows every time.
#include "base/random.h"
#include "compute/column/wide.h"
#include "compute/expression/bind.h"
#include "compute/types/calendar.h"
#include "server/context/engine.h"

enum { SEED, LONGEST_STRING, LONGEST_ARRAY, OPTION_COUNT };
enum { MAX_LENGTH = 1000000, BLOCK_BYTES = 4 << 20, ROWS_PER_NULL = 16 };

struct random_table {
    struct engine_table base;
    uint64_t options[OPTION_COUNT];
    bool is_seeded;
};

struct random_stream {
    struct stream stream;
    struct query *query;
    const struct random_table *table;
    struct random *sources; // by column, so that its values do not depend on which others are read
    uint64_t rows, limit;
};

static int64_t random_between(struct random *random, int64_t least, int64_t most) {
    return least + (int64_t)random_below(random, (uint64_t)most - (uint64_t)least + 1);
}

static void push_bytes(struct random *random, size_t size, bool is_text, struct column *out) {
    char *bytes = buffer_extend(&out->data, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] =
            (char)(is_text ? random_between(random, ' ', '~') : (int64_t)random_next(random));
    column_end_row(out);
}

static void push_decimal(struct random *random, struct column *out) {
    uint64_t words[WIDE_BYTES / sizeof(uint64_t)];
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = random_next(random);
    AUTO_WIDE(units);
    wide_load(SLICE(words, sizeof words), true, units);
    mpz_tdiv_r(units, units, wide_power(out->type->precision));
    column_push_wide(out, units);
}

static void push_scalar(const uint64_t *options, struct random *random, struct column *out) {
    const struct type *type = out->type;
    if (type->kind == TYPE_STRING)
        push_bytes(random, random_below(random, options[LONGEST_STRING] + 1), true, out);
    else if (type_is_enum(type))
        column_push_int(out, type->values[random_below(random, type->value_count)].value);
    else if (type->kind == TYPE_BOOL)
        column_push_uint(out, random_below(random, 2));
    else if (type->kind == TYPE_DATE32)
        column_push_int(out, random_between(random, CALENDAR_FIRST_DAY, CALENDAR_LAST_DAY));
    else if (type->kind == TYPE_DATETIME64)
        column_push_int(out,
                        random_between(random, 0, UINT32_MAX * (int64_t)power_of_ten(type->scale)));
    else if (type->precision)
        push_decimal(random, out);
    else
        push_bytes(random, type->width, false, out);
}

static int push_value(const uint64_t *options, struct random *random, struct column *out,
                      struct error *err) {
    const struct type *type = out->type;
    if (type->state)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "Random values of %s are not implemented",
                    type->name);
    if (type->nullable && !random_below(random, ROWS_PER_NULL)) return column_push_default(out), 0;
    if (!type_is_nested(type)) return push_scalar(options, random, out), 0;
    bool is_array = type->kind == TYPE_ARRAY;
    size_t count = is_array ? random_below(random, options[LONGEST_ARRAY] + 1) : type->child_count;
    for (size_t i = 0; i < count; i++) {
        TRY(push_value(options, random, out->children[is_array ? 0 : i], err));
        TRY(tracker_check(err));
    }
    return column_push_nested(out), 0;
}

static int next(struct stream *stream, UNUSED size_t lane, struct chunk *out, struct error *err) {
    struct random_stream *self = CONTAINER_OF(stream, struct random_stream, stream);
    AUTO(block) *block = block_empty(stream->header);
    size_t most = MIN(query_block_size(self->query), self->limit - self->rows);
    *out = (struct chunk){NULL, self->rows};
    for (; block->rows < most && block_bytes(block) < BLOCK_BYTES; block->rows++)
        for (size_t i = 0; i < block->count; i++)
            TRY(push_value(self->table->options, &self->sources[i], block->columns[i], err));
    self->rows += block->rows;
    TRY(tracker_check(err));
    TRY(query_count_read(self->query, block->rows, block_bytes(block), err));
    if (most) out->block = MOVE(block);
    return 0;
}

static int read_random(struct relation *relation, struct query *query,
                       const struct read_request *request, struct stream **out,
                       UNUSED struct error *err) {
    const struct random_table *table = CONTAINER_OF(relation, struct random_table, base.relation);
    const struct header *columns = request->columns;
    struct random_stream *self = ARENA_NEW(&query->arena, random_stream);
    *self = (struct random_stream){{columns, 1, next},
                                   query,
                                   table,
                                   ARENA_ARRAY(&query->arena, struct random, columns->count),
                                   .limit = request->limit && !request->filter ? request->limit
                                                                               : UINT64_MAX};
    uint64_t seed = table->is_seeded ? table->options[SEED] : random_u64();
    for (size_t i = 0; i < columns->count; i++) {
        uint64_t identity[] = {seed,
                               header_find(&relation->schema->stored, columns->items[i].name)};
        self->sources[i].state = hash_bytes(identity, sizeof identity);
    }
    *out = &self->stream;
    return 0;
}

static int init_table(struct random_table *self, struct ast *const *arguments, size_t count,
                      struct error *err) {
    static const struct relation_methods methods = {read_random};
    self->base.relation.methods = &methods;
    self->options[LONGEST_STRING] = self->options[LONGEST_ARRAY] = 10;
    if (count > OPTION_COUNT)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "Random rows take a seed and the greatest lengths of strings and arrays");
    for (size_t i = 0; i < count; i++) {
        const struct literal *given = &arguments[i]->literal;
        bool is_literal = arguments[i]->kind == AST_LITERAL;
        if (is_literal && given->kind == LITERAL_NULL && i == SEED) continue;
        if (!is_literal || given->kind != LITERAL_UINT || (i != SEED && given->uint > MAX_LENGTH))
            return FAIL(err, ERR_BAD_ARGUMENTS,
                        "A seed is a whole number or NULL, and a length at most %d", MAX_LENGTH);
        self->options[i] = given->uint;
        self->is_seeded |= i == SEED;
    }
    return 0;
}

static int open_function(struct query *query, const struct ast *call, struct relation **out,
                         struct error *err) {
    const struct column *structure = NULL;
    if (call->arguments.count)
        TRY(bind_constant(&query->builder, call->arguments.items[0], &structure, err));
    if (!structure || structure->type->kind != TYPE_STRING)
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Give one, such as 'id UInt64, name String'.",
                         "generateRandom without a structure is not implemented");
    struct random_table *self = ARENA_NEW(&query->arena, random_table);
    TRY(init_table(self, call->arguments.items + 1, call->arguments.count - 1, err));
    *out = &self->base.relation;
    return schema_of_structure(query, arena_text(&query->arena, column_get_string(structure, 0)),
                               &(*out)->schema, err);
}

static int open_table(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    AUTO_FREE struct random_table *self = NEW(random_table);
    const struct ast_list *arguments = &spec->create->engine.arguments;
    TRY(init_table(self, arguments->items, arguments->count, err));
    *out = &MOVE(self)->base;
    return 0;
}

static void destroy_table(struct engine_table *table) {
    mem_free(CONTAINER_OF(table, struct random_table, base));
}

REGISTER(table_function, generate_random) = {"generateRandom", open_function};
REGISTER(engine, generate_random) = {
    .name = "GenerateRandom", .holds_no_rows = true, .open = open_table, .destroy = destroy_table};
