// Makes a mutation's expressions give the same values on every replica, in every part and at any
// time, by putting constants in place of all that depends on the query.
#include "compute/column/cast.h"
#include "compute/expression/bind.h"
#include "server/context/statement.h"
#include "server/context/table_argument.h"
#include "server/dictionary/stored_calls.h"
#include "server/engines/lookup.h"
#include "server/statements/mutation.h"
#include "storage/table/partition.h"

enum { MAX_SET_BYTES = 256 << 20 };

struct freezer {
    struct query *query;
    struct table_name table;
    const struct schema *schema;
};

// The type with all its times in UTC, where no text stands for two moments.
static const struct type *in_utc(struct arena *arena, const struct type *type) {
    const struct time_zone *utc = type_named("DateTime('UTC')")->zone;
    const struct type **children = ARENA_ARRAY(arena, const struct type *, type->child_count);
    bool changes = false;
    for (size_t i = 0; i < type->child_count; i++)
        changes |= (children[i] = in_utc(arena, type->children[i])) != type->children[i];
    const struct type *result = NULL;
    if (type->kind == TYPE_DATETIME) result = type_datetime(utc);
    if (type->kind == TYPE_DATETIME64) result = type_datetime64(type->scale, utc);
    if (changes)
        result = type->is_map ? type_map(children[0]->children[0], children[0]->children[1])
                 : type->kind == TYPE_ARRAY ? type_array(children[0])
                 : type->child_names
                     ? type_named_tuple(children, type->child_names, type->child_count)
                     : type_tuple(children, type->child_count);
    return !result ? type : type->nullable ? type_nullable(result) : result;
}

static struct ast *cast_to(struct arena *arena, struct ast *value, const struct type *type) {
    struct ast *operands[] = {value, ast_string(arena, slice_of(type->name))};
    return ast_function(arena, "CAST", operands, 2);
}

// CAST('text', 'Type'), which stays one node however large the value is.
static int spell(struct arena *arena, const struct column *value, struct ast **out,
                 struct error *err) {
    AUTO(column) *text = NULL;
    AUTO(column) *exact = NULL;
    struct ast *literal = ARENA_NEW(arena, ast);
    TRY(column_cast(value, in_utc(arena, value->type), CAST_PLAIN, &exact, err));
    if (!column_is_null(value, 0)) {
        TRY(column_cast(exact, type_nullable(type_of(TYPE_STRING)), CAST_PLAIN, &text, err));
        literal = ast_string(arena, column_get_string(text, 0));
    }
    *out = cast_to(arena, literal, exact->type);
    if (exact->type != value->type) *out = cast_to(arena, *out, value->type);
    return 0;
}

// Appends the block's rows to the elements of an array: its one column, or tuples of them.
static int collect(void *array, struct block **block, struct error *err) {
    struct column *elements = ((struct column *)array)->children[0];
    size_t count = (*block)->count, rows = (*block)->rows;
    for (size_t i = 0; i < count; i++)
        TRY(column_append(count == 1 ? elements : elements->children[i], (*block)->columns[i], 0,
                          rows, err));
    if (count > 1) elements->rows += rows;
    if (column_bytes(elements) <= MAX_SET_BYTES) return 0;
    return FAIL_HINT(err, ERR_QUERY_IS_TOO_LARGE, "Split the mutation into several.",
                     "A subquery of a mutation may give at most %d bytes", MAX_SET_BYTES);
}

// One array, of all the rows.
static int read_rows(struct query *query, const struct select *select, struct column **out,
                     struct error *err) {
    struct stream *rows = NULL;
    TRY(run_subquery(query, select, &rows, err));
    const struct header *header = rows->header;
    const struct type **types = ARENA_ARRAY(&query->arena, const struct type *, header->count);
    for (size_t i = 0; i < header->count; i++) types[i] = type_plain(header->items[i].type);
    AUTO(column) *array =
        column_empty(type_array(header->count == 1 ? types[0] : type_tuple(types, header->count)));
    TRY(stream_drain(query, rows, collect, array, err));
    column_push_nested(array);
    *out = MOVE(array);
    return 0;
}

static int freeze_rows(struct query *query, const struct select *select, bool is_scalar,
                       struct ast **out, struct error *err) {
    AUTO(column) *array = NULL;
    TRY(read_rows(query, select, &array, err));
    return spell(&query->arena, is_scalar ? array->children[0] : array, out, err);
}

static bool is_join_get(const struct ast *node) {
    return (ast_is_function(node, "joinGet") || ast_is_function(node, "joinGetOrNull")) &&
           node->arguments.count > 2;
}

// The call becomes transform(key, the table's keys, their values, the fallback). Without a
// fallback, that is the values' default.
static int freeze_lookup(struct query *query, struct frozen_lookup lookup, struct ast **out,
                         struct error *err) {
    struct arena *arena = &query->arena;
    AUTO(column) *pairs = NULL;
    TRY(read_rows(query, lookup.pairs, &pairs, err));
    struct column *const *sides = pairs->children[0]->children;
    struct ast *operands[4] = {lookup.key, [3] = lookup.fallback};
    for (size_t i = 0; i < 2; i++) {
        AUTO(column) *array = column_nest(type_array(sides[i]->type), sides[i], pairs);
        TRY(spell(arena, array, &operands[1 + i], err));
    }
    AUTO(column) *absent = column_defaults(sides[1]->type, 1);
    if (!lookup.fallback) TRY(spell(arena, absent, &operands[3], err));
    *out = ast_function(arena, "transform", operands, COUNT_OF(operands));
    return 0;
}

static int freeze_call(struct query *query, struct ast **call, struct error *err) {
    struct frozen_lookup lookup = {0};
    if (is_join_get(*call)) {
        struct ast **keys = (*call)->arguments.items + 2;
        size_t count = (*call)->arguments.count - 2;
        lookup.key = count == 1 ? keys[0] : ast_function(&query->arena, "tuple", keys, count);
        TRY(join_get_contents(query, *call, &lookup.pairs, err));
    } else if (dictionary_call_can_freeze(*call)) {
        TRY(dictionary_freeze_call(query, *call, &lookup, err));
    } else if (call_names_table(*call)) {
        return FAIL(err, ERR_NOT_IMPLEMENTED, "This call of %s in a mutation is not implemented",
                    (*call)->name);
    }
    return lookup.pairs ? freeze_lookup(query, lookup, call, err) : 0;
}

static bool depends_on_query(const struct ast *node) {
    if (node->kind != AST_FUNCTION) return node->kind == AST_SUBQUERY;
    if (ast_is_function(node, QUERY_PARAMETER) || slice_is_nocase(slice_of(node->name), "exists"))
        return true;
    const struct function *function = function_find(node->name);
    EACH (argument, &node->arguments) {
        if ((*argument)->kind != AST_LITERAL) return false;
    }
    return function && function_flags(function) & (FUNCTION_PER_QUERY | FUNCTION_PER_SERVER) &&
           !(function_flags(function) & FUNCTION_VOLATILE);
}

// The SELECT behind the right side of an IN, or NULL if that is an expression.
static const struct select *select_behind_in(const struct freezer *f, const struct ast *right) {
    if (right->kind == AST_SUBQUERY) return right->select;
    if (right->kind != AST_IDENTIFIER || schema_find_identifier(f->schema, right)) return NULL;
    struct table_name name =
        query_qualify(f->query, (struct table_name){right->table, right->name});
    return select_all_from(&f->query->arena, (struct table_source){.name = name});
}

static int freeze(const struct freezer *f, struct ast **node, struct error *err) {
    struct arena *arena = &f->query->arena;
    if (!*node) return 0;
    if (depends_on_query(*node)) {
        struct select *select = ARENA_NEW(arena, select);
        ARENA_PUSH(arena, &select->columns, *node);
        return freeze_rows(f->query, select, true, node, err);
    }
    TRY(freeze_call(f->query, node, err));
    struct ast *copy = *node = arena_copy(arena, *node, sizeof **node);
    struct ast_list given = copy->arguments;
    if (copy->kind == AST_IDENTIFIER && copy->table && text_equal(copy->table, f->table.table) &&
        !schema_find_identifier(f->schema, copy))
        copy->database = copy->table = NULL;
    bool negated = false, is_in = ast_is_in(copy, &negated);
    if (is_in && f->query->settings.transform_null_in) {
        copy->name = negated ? "notNullIn" : "nullIn";
        copy->is_operator = false;
    }
    copy->arguments = (struct ast_list){0};
    for (size_t i = 0; i < given.count; i++) {
        struct ast *argument = given.items[i];
        const struct select *set = is_in && i ? select_behind_in(f, argument) : NULL;
        TRY(set ? freeze_rows(f->query, set, false, &argument, err) : freeze(f, &argument, err));
        ARENA_PUSH(arena, &copy->arguments, argument);
    }
    return 0;
}

int mutation_freeze(struct query *query, const struct alter *alter, const struct schema *schema,
                    struct alter_commands *out, struct error *err) {
    struct freezer freezer = {query, alter->table, schema};
    EACH (given, &alter->commands) {
        if (!alters_rows(given->kind)) continue;
        struct alter_command command = *given;
        command.assignments = (struct assignment_list){0};
        command.partition.value = NULL;
        TRY(partition_id_of_clause(schema, &given->partition, &query->builder,
                                   &command.partition.id, err));
        TRY(freeze(&freezer, &command.expr, err));
        EACH (assignment, &given->assignments) {
            struct assignment frozen = *assignment;
            TRY(freeze(&freezer, &frozen.value, err));
            ARENA_PUSH(&query->arena, &command.assignments, frozen);
        }
        ARENA_PUSH(&query->arena, out, command);
    }
    return 0;
}
