#include "storage/merge/mutator.h"

#include "compute/expression/bind.h"
#include "sql/parser.h"

void mutator_cleanup(struct mutator *mutator) { arena_cleanup(&mutator->arena); }

static bool is_nested(const struct field *field) {
    return nested_name(field->name).size && field->type->kind == TYPE_ARRAY && !field->type->is_map;
}

bool mutator_are_siblings(const struct header *stored, size_t a, size_t b) {
    const struct field *first = &stored->items[a], *second = &stored->items[b];
    return a != b && is_nested(first) && is_nested(second) &&
           slice_equal(nested_name(first->name), nested_name(second->name));
}

struct binding {
    struct binder binder;
    struct mutator *mutator;
    const struct schema *schema;
};

static const struct expr *extra_input(const struct binding *b, size_t which) {
    return expr_input(&b->mutator->arena, b->schema->stored.count + which,
                      type_of(which == MUTATOR_MATCHES ? TYPE_UINT8 : TYPE_STRING));
}

static int bind_column(struct binder *binder, const struct ast *node, const struct expr **out,
                       struct error *err) {
    const struct binding *b = CONTAINER_OF(binder, struct binding, binder);
    if (schema_find_identifier(b->schema, node))
        return schema_bind(b->schema, node, &binder->builder, out, err);
    if (node->kind != AST_IDENTIFIER || node->table) return 0;
    if (text_equal(node->name, "_part")) *out = extra_input(b, MUTATOR_PART);
    if (text_equal(node->name, "_partition_id")) *out = extra_input(b, MUTATOR_PARTITION_ID);
    return 0;
}

static int bind_value(struct binding *b, const struct ast *node, const struct expr **out,
                      struct error *err) {
    TRY(bind_expr(&b->binder, node, out, err));
    if ((*out)->flags & FUNCTION_NEEDS_QUERY)
        return FAIL_HINT(
            err, ERR_NOT_IMPLEMENTED, "Write its expression instead.",
            "A mutation with an ALIAS column that reads a dictionary is not implemented");
    b->mutator->flags |= (*out)->flags;
    return 0;
}

static struct mutator_step *add_step(struct binding *b) {
    ARENA_PUSH(&b->mutator->arena, &b->mutator->steps, {0});
    return &b->mutator->steps.items[b->mutator->steps.count - 1];
}

// Without `node`, every row matches.
static int begin_command(struct binding *b, const struct ast *node, struct error *err) {
    const struct expr *condition = NULL;
    TRY(bind_value(b, node ? node : ast_uint(&b->mutator->arena, 1), &condition, err));
    if (!type_is_number(condition->type) && condition->type->kind != TYPE_NOTHING)
        return FAIL(err, ERR_BAD_ARGUMENTS, "WHERE needs a number or a Bool, not %s",
                    condition->type->name);
    add_step(b)->condition = condition;
    return 0;
}

static int assign(struct binding *b, const struct schema_column *column, const struct expr *value,
                  struct error *err) {
    const struct expr_builder *builder = &b->binder.builder;
    const struct expr *choice[] = {extra_input(b, MUTATOR_MATCHES), NULL,
                                   expr_input(builder->arena, column->position, column->type)};
    struct mutator_assignment assignment = {.position = column->position};
    if (value->flags & FUNCTION_NEEDS_QUERY)
        return FAIL(
            err, ERR_CANNOT_UPDATE_COLUMN,
            "Column %s would be computed anew from a dictionary, which only an insert can do",
            column->name);
    TRY(expr_cast(builder, value, column->type, &choice[1], err));
    TRY(expr_call(builder, "if", choice, 3, &assignment.value, err));
    TRY(expr_cast(builder, assignment.value, column->type, &assignment.value, err));
    struct mutator_step *step = &b->mutator->steps.items[b->mutator->steps.count - 1];
    ARENA_PUSH(builder->arena, &step->assignments, assignment);
    return 0;
}

// A column of a Nested keeps its number of elements.
static int zero_of(struct binding *b, const struct schema_column *column, const struct expr **out,
                   struct error *err) {
    const struct expr_builder *builder = &b->binder.builder;
    const struct header *stored = &b->schema->stored;
    AUTO(column) *zero = column_defaults(column->type, 1);
    const struct expr *own = expr_input(builder->arena, column->position, column->type);
    const struct expr *arguments[] = { *out = expr_constant(builder->arena, zero, 0), NULL};
    for (size_t i = 0; i < stored->count; i++) {
        if (!mutator_are_siblings(stored, column->position, i)) continue;
        TRY(expr_call(builder, "length", &own, 1, &arguments[1], err));
        return expr_call(builder, "arrayResize", arguments, 2, out, err);
    }
    return 0;
}

static int assign_default(struct binding *b, const struct schema_column *column,
                          struct error *err) {
    const struct expr *value = NULL;
    TRY(column->default_expr
            ? schema_bind_default(b->schema, column, &b->binder.builder, &value, err)
            : zero_of(b, column, &value, err));
    return assign(b, column, value, err);
}

static bool reads_any(const struct schema *schema, const struct expr *expr, const bool *columns) {
    AUTO_FREE bool *read = mem_alloc(schema->stored.count);
    expr_mark_inputs(expr, read);
    for (size_t i = 0; i < schema->stored.count; i++)
        if (read[i] && columns[i]) return true;
    return false;
}

static int check_computable(const struct schema_column *column, struct error *err) {
    if (!column->reads_ephemeral) return 0;
    return FAIL(
        err, ERR_CANNOT_UPDATE_COLUMN,
        "Column %s cannot be computed anew: the EPHEMERAL values that it reads were not stored",
        column->name);
}

// Computes anew, step by step, the MATERIALIZED columns that depend on what the last step changed.
static int refresh_dependents(struct binding *b, struct error *err) {
    const struct schema *schema = b->schema;
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    for (;;) {
        AUTO_FREE bool *changed = mem_alloc(schema->stored.count);
        EACH (assignment, &b->mutator->steps.items[b->mutator->steps.count - 1].assignments)
            changed[assignment->position] = true;
        const struct mutator_step *step = add_step(b);
        for (size_t i = 0; i < schema->stored.count; i++) {
            const struct schema_column *column = schema->stored_columns[i];
            const struct expr *value = NULL;
            if (column->default_kind != DEFAULT_MATERIALIZED) continue;
            TRY(schema_bind_default(schema, column, &b->binder.builder, &value, err));
            if (!reads_any(schema, value, changed)) continue;
            TRY(check_computable(column, err));
            if (in_key[i])
                return FAIL(err, ERR_CANNOT_UPDATE_COLUMN,
                            "That would change the MATERIALIZED column %s, which is in a key",
                            column->name);
            TRY(assign(b, column, value, err));
        }
        if (!step->assignments.count) return b->mutator->steps.count--, 0;
    }
}

static int find_changeable(const struct schema *schema, const char *name, int key_code,
                           const struct schema_column **out, struct error *err) {
    AUTO_FREE bool *fixed = schema_key_columns(schema);
    const struct schema_column *column = *out = schema_find(schema, name);
    if (!column || !is_stored_kind(column->default_kind))
        return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE, "The table stores no column %s", name);
    const struct folding *folding = &schema->folding;
    ptrdiff_t position = (ptrdiff_t)column->position;
    if (fixed[position] || position == folding->sign || position == folding->version)
        return FAIL_HINT(err, key_code, "Insert the changed rows, and delete the old ones.",
                         "Column %s decides the order of the rows, so it cannot be changed", name);
    return 0;
}

static int add_update(struct binding *b, const struct alter_command *command, struct error *err) {
    TRY(begin_command(b, command->expr, err));
    EACH (given, &command->assignments) {
        const struct schema_column *column = NULL;
        const struct expr *value = NULL;
        TRY(find_changeable(b->schema, given->name, ERR_CANNOT_UPDATE_COLUMN, &column, err));
        if (column->default_kind == DEFAULT_MATERIALIZED)
            return FAIL(err, ERR_CANNOT_UPDATE_COLUMN, "Column %s is MATERIALIZED", column->name);
        for (const struct assignment *earlier = command->assignments.items; earlier < given;
             earlier++)
            if (text_equal(earlier->name, given->name))
                return FAIL(err, ERR_MULTIPLE_ASSIGNMENTS_TO_COLUMN, "Column %s is assigned twice",
                            column->name);
        TRY(bind_value(b, given->value, &value, err));
        TRY(assign(b, column, value, err));
    }
    return refresh_dependents(b, err);
}

// Values of a DEFAULT column that were stored stay; rewriting the part stores the others.
static int add_reset(struct binding *b, const struct alter_command *command, struct error *err) {
    bool clears = command->kind == ALTER_CLEAR_COLUMN;
    const struct schema_column *column = NULL;
    if (command->if_exists && !schema_find(b->schema, command->name)) return 0;
    TRY(find_changeable(b->schema, command->name,
                        clears ? ERR_ALTER_OF_COLUMN_IS_FORBIDDEN : ERR_CANNOT_UPDATE_COLUMN,
                        &column, err));
    if (!clears && !column->default_expr)
        return FAIL(err, ERR_BAD_ARGUMENTS, "Column %s has no default to store", column->name);
    if (!clears && column->default_kind == DEFAULT_VALUE) return 0;
    if (!clears) TRY(check_computable(column, err));
    TRY(begin_command(b, NULL, err));
    TRY(assign_default(b, column, err));
    return refresh_dependents(b, err);
}

static int add_command(struct binding *b, const struct alter_command *command, uint64_t time_s,
                       struct error *err) {
    struct mutator *mutator = b->mutator;
    switch (command->kind) {
    case ALTER_UPDATE: return add_update(b, command, err);
    case ALTER_DELETE:
        TRY(begin_command(b, command->expr, err));
        mutator->steps.items[mutator->steps.count - 1].deletes = true;
        return 0;
    case ALTER_CLEAR_COLUMN:
    case ALTER_MATERIALIZE_COLUMN: return add_reset(b, command, err);
    case ALTER_MATERIALIZE_TTL: mutator->expires_s = time_s; return 0;
    // These have changed the schema. Any mutation rewrites a part that does not fit it.
    case ALTER_DROP_COLUMN:
    case ALTER_MODIFY_COLUMN: return 0;
    default: mutator->rewrites = true; return 0;
    }
}

int mutator_add(struct mutator *mutator, const struct schema *schema, struct mutation_text mutation,
                const char *partition, struct error *err) {
    struct arena *arena = &mutator->arena;
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(arena_printf(arena, "ALTER TABLE t %s", mutation.commands)), arena,
                        &statement, err));
    struct function_context context = {"", "", "", "", .now_us = mutation.time_s * 1000000};
    struct expr_builder builder = {arena, arena_copy(arena, &context, sizeof context)};
    struct binding binding = {{builder, &schema->stored, bind_column}, mutator, schema};
    EACH (command, &statement->alter.commands) {
        const char *only = command->partition.id;
        if (!partition || !only || text_equal(only, partition))
            TRY(add_command(&binding, command, mutation.time_s, err));
    }
    return 0;
}
