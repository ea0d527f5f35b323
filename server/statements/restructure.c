#include "server/statements/restructure.h"

#include "base/clock.h"
#include "compute/column/cast.h"
#include "server/statements/definition.h"
#include "server/statements/elements.h"
#include "storage/schema/history.h"
#include "storage/table/import.h"

static struct column_declaration *find(const struct restructuring *r, const char *name) {
    EACH (column, &r->create->columns) {
        if (text_equal(column->name, name)) return column;
    }
    return NULL;
}

// The name of a Nested stands for all its columns.
static bool goes_by(const struct column_declaration *column, const char *name) {
    return text_equal(column->name, name) || (*name && slice_is(nested_name(column->name), name));
}

static ptrdiff_t find_last(const struct restructuring *r, const char *name) {
    ptrdiff_t at = (ptrdiff_t)r->create->columns.count;
    while (--at >= 0 && !goes_by(&r->create->columns.items[at], name)) continue;
    return at;
}

static int missing(const struct alter_command *command, const char *name, struct error *err) {
    return command->if_exists
               ? 0
               : FAIL(err, ERR_NOT_FOUND_COLUMN_IN_BLOCK, "The table has no column %s", name);
}

// The clause for whose sake the column must keep its name and values, or NULL.
static const char *binding_clause(const struct restructuring *r, const char *name) {
    const struct engine_clause *engine = &r->create->engine;
    if (names_column(engine->partition_by, name)) return "PARTITION BY";
    if (names_column(engine->order_by, name)) return "ORDER BY";
    EACH (argument, &engine->arguments) {
        if (names_column(*argument, name)) return "ENGINE";
    }
    return NULL;
}

static int forbidden(int code, const char *name, const char *clause, const char *what,
                     struct error *err) {
    return FAIL_HINT(err, code, "Create a new table, and fill it with INSERT ... SELECT.",
                     "Column %s is in %s, so it cannot be %s", name, clause, what);
}

static void rewrite_parts(struct restructuring *r, struct alter_command command) {
    ARENA_PUSH(&r->query->arena, &r->rewrites, command);
}

static void apply_new_ttl(struct restructuring *r) {
    if (r->query->settings.materialize_ttl_after_modify)
        rewrite_parts(r, (struct alter_command){.kind = ALTER_MATERIALIZE_TTL});
}

static int place(struct restructuring *r, const struct alter_command *command,
                 struct column_declaration column, struct error *err) {
    __typeof__(r->create->columns) *columns = &r->create->columns;
    ptrdiff_t after = command->other ? find_last(r, command->other) : (ptrdiff_t)columns->count - 1;
    if (command->other && after < 0)
        return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE, "The table has no column %s to put %s after",
                    command->other, column.name);
    size_t at = command->first ? 0 : after + 1;
    ARENA_PUSH(&r->query->arena, columns, column);
    memmove(columns->items + at + 1, columns->items + at,
            (columns->count - 1 - at) * sizeof column);
    columns->items[at] = column;
    return 0;
}

static int add_column(struct restructuring *r, const struct alter_command *command,
                      struct error *err) {
    if (find_last(r, command->column.name) < 0) return place(r, command, command->column, err);
    if (command->if_exists) return 0;
    return FAIL(err, ERR_DUPLICATE_COLUMN, "The table already has a column %s",
                command->column.name);
}

static int drop_column(struct restructuring *r, const struct alter_command *command,
                       struct error *err) {
    ptrdiff_t at = find_last(r, command->name);
    if (at < 0) return missing(command, command->name, err);
    for (; at >= 0; at = find_last(r, command->name)) {
        const char *name = r->create->columns.items[at].name, *clause = binding_clause(r, name);
        if (clause)
            return forbidden(text_equal(clause, "ENGINE") ? ERR_ALTER_OF_COLUMN_IS_FORBIDDEN
                                                          : ERR_UNKNOWN_IDENTIFIER,
                             name, clause, "dropped", err);
        VECTOR_REMOVE(&r->create->columns, at);
    }
    r->guard = MAX(r->guard, (enum change_guard)GUARD_MUTATIONS);
    rewrite_parts(r, (struct alter_command){ALTER_DROP_COLUMN, .name = command->name});
    return 0;
}

static int rename_column(struct restructuring *r, const struct alter_command *command,
                         struct error *err) {
    struct column_declaration *column = find(r, command->name);
    const char *clause = binding_clause(r, command->name);
    if (!column) return missing(command, command->name, err);
    if (find_last(r, command->other) >= 0)
        return FAIL(err, ERR_DUPLICATE_COLUMN, "The table already has a column %s", command->other);
    if (clause)
        return forbidden(ERR_ALTER_OF_COLUMN_IS_FORBIDDEN, column->name, clause, "renamed", err);
    if (!slice_equal(nested_name(command->name), nested_name(command->other)))
        return FAIL(err, ERR_BAD_ARGUMENTS, "A column cannot move into or out of a Nested");
    rename_column_in(r->create, command->name, command->other);
    column->name = command->other;
    r->guard = MAX(r->guard, (enum change_guard)GUARD_MUTATIONS);
    return 0;
}

static int remove_property(struct column_declaration *column, const char *property,
                           struct error *err) {
    bool had = false;
    if (text_equal(property, "CODEC")) {
        had = column->codecs.count;
        column->codecs.count = 0;
    } else if (text_equal(property, "COMMENT")) {
        had = MOVE(column->comment);
    } else if (text_equal(property, "TTL")) {
        had = MOVE(column->ttl);
    } else if ((had = text_equal(property, default_kind_name(column->default_kind)))) {
        column->default_kind = DEFAULT_NONE;
        column->default_expr = NULL;
    }
    return had ? 0 : FAIL(err, ERR_BAD_ARGUMENTS, "Column %s has no %s", column->name, property);
}

// A key's bytes must stay as they are, and so must whatever an expression makes of them.
static bool keeps_key(const struct restructuring *r, const char *name, const struct type *from,
                      const struct type *to) {
    if (from->nullable != to->nullable || from->kind != to->kind || from->child_count) return false;
    if (from->bare == to->bare) return true;
    struct ast_list elements = ast_key_parts(&r->query->arena, r->create->engine.order_by);
    EACH (element, &elements) {
        if ((*element)->kind != AST_IDENTIFIER && names_column(*element, name)) return false;
    }
    return import_is_widening(from, to) &&
           (type_is_enum(from) || !names_column(r->create->engine.partition_by, name));
}

static int change_type(struct restructuring *r, struct column_declaration *column, const char *name,
                       struct error *err) {
    const struct type *from = NULL, *to = NULL;
    if (column->type) TRY(type_parse(slice_of(column->type), &from, err));
    TRY(type_parse(slice_of(name), &to, err));
    column->type = to->name;
    if (!from || from == to || !r->is_merge_tree || !column->id ||
        !is_stored_kind(column->default_kind))
        return 0;
    const char *clause = binding_clause(r, column->name);
    // A sum or a ReplacingMergeTree's version has no part in the order of the stored rows.
    bool is_free =
        clause && text_equal(clause, "ENGINE") &&
        (r->before->folding.kind == FOLD_SUMMING || r->before->folding.kind == FOLD_REPLACING);
    if (clause && !is_free && !keeps_key(r, column->name, from, to))
        return forbidden(ERR_ALTER_OF_COLUMN_IS_FORBIDDEN, column->name, clause, "given that type",
                         err);
    TRY(cast_check(from, to, err));
    r->guard = MAX(
        r->guard, (enum change_guard)(import_is_widening(from, to) ? GUARD_MUTATIONS : GUARD_ROWS));
    // Where only the type's name differs, reading adapts at no cost.
    if (from->kind != to->kind || from->nullable != to->nullable || r->guard == GUARD_ROWS ||
        from->child_count)
        rewrite_parts(
            r, (struct alter_command){ALTER_MODIFY_COLUMN, .column = {column->name, to->name}});
    return 0;
}

static int modify_column(struct restructuring *r, const struct alter_command *command,
                         struct error *err) {
    const struct column_declaration *given = &command->column;
    struct column_declaration *column = find(r, given->name);
    if (!column) return missing(command, given->name, err);
    bool was_stored = is_stored_kind(column->default_kind);
    if (command->removes) TRY(remove_property(column, command->removes, err));
    if (given->type) TRY(change_type(r, column, given->type, err));
    if (given->default_kind) column->default_kind = given->default_kind;
    if (given->default_kind) column->default_expr = given->default_expr;
    if (given->comment) column->comment = given->comment;
    if (given->codecs.count) column->codecs = given->codecs;
    if (given->ttl) column->ttl = given->ttl;
    if (given->ttl) apply_new_ttl(r);
    if (was_stored != is_stored_kind(column->default_kind)) {
        column->id = 0; // what was stored must not come back
        r->guard = MAX(r->guard, (enum change_guard)GUARD_MUTATIONS);
    }
    if (!command->first && (!command->other || text_equal(command->other, column->name))) return 0;
    struct column_declaration moved = *column;
    VECTOR_REMOVE(&r->create->columns, column - r->create->columns.items);
    return place(r, command, moved, err);
}

static int change_element(struct restructuring *r, const struct alter_command *command,
                          struct error *err) {
    bool is_void = false;
    TRY(elements_alter(&r->query->arena, r->create, command, &is_void, err));
    if (!is_void && (command->kind == ALTER_DROP_INDEX || command->kind == ALTER_DROP_PROJECTION))
        rewrite_parts(r, *command);
    return 0;
}

static int change_constraint(struct restructuring *r, const struct alter_command *command,
                             struct error *err) {
    __typeof__(r->create->constraints) *list = &r->create->constraints;
    bool adds = command->kind == ALTER_ADD_CONSTRAINT;
    size_t at = 0;
    while (at < list->count &&
           !text_equal(list->items[at].name, adds ? command->constraint.name : command->name))
        at++;
    if (command->if_exists && adds == (at < list->count)) return 0;
    if (!adds && at == list->count)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The table has no constraint %s", command->name);
    if (adds)
        ARENA_PUSH(&r->query->arena, list, command->constraint);
    else
        VECTOR_REMOVE(list, at);
    return 0;
}

static int apply(struct restructuring *r, const struct alter_command *command, struct error *err) {
    struct engine_clause *engine = &r->create->engine;
    if (!r->is_merge_tree && (command->kind >= ALTER_MODIFY_ORDER_BY || command->column.ttl))
        return FAIL(err, ERR_BAD_ARGUMENTS, "Engine %s has no keys, TTL, indexes or projections",
                    engine->name);
    switch (command->kind) {
    case ALTER_ADD_COLUMN: return add_column(r, command, err);
    case ALTER_DROP_COLUMN: return drop_column(r, command, err);
    case ALTER_RENAME_COLUMN: return rename_column(r, command, err);
    case ALTER_MODIFY_COLUMN: return modify_column(r, command, err);
    case ALTER_COMMENT_COLUMN:
        if (!find(r, command->name)) return missing(command, command->name, err);
        find(r, command->name)->comment = *command->other ? command->other : NULL;
        return 0;
    case ALTER_MODIFY_ORDER_BY:
        if (!engine->primary_key) engine->primary_key = engine->order_by;
        engine->order_by = command->expr;
        return 0;
    case ALTER_ADD_CONSTRAINT:
    case ALTER_DROP_CONSTRAINT: return change_constraint(r, command, err);
    case ALTER_MODIFY_SAMPLE_BY: engine->sample_by = command->expr; return 0;
    case ALTER_REMOVE_SAMPLE_BY:
        return MOVE(engine->sample_by) ? 0
                                       : FAIL(err, ERR_BAD_ARGUMENTS, "The table has no SAMPLE BY");
    case ALTER_MODIFY_TTL: engine->ttl = command->ttl; return apply_new_ttl(r), 0;
    case ALTER_REMOVE_TTL:
        if (!engine->ttl.count) return FAIL(err, ERR_BAD_ARGUMENTS, "The table has no TTL");
        engine->ttl.count = 0;
        return 0;
    default: return change_element(r, command, err);
    }
}

static int check_dependents(const struct restructuring *r, struct error *err) {
    for (size_t i = 0; i < r->before->column_count; i++) {
        const char *name = r->before->columns[i].name;
        if (find(r, name)) continue;
        EACH (column, &r->create->columns) {
            if (names_column(column->default_expr, name))
                return FAIL(err, ERR_ILLEGAL_COLUMN,
                            "Column %s cannot be dropped: %s depends on it", name, column->name);
        }
    }
    return 0;
}

// The old parts stay sorted only if the key grows by what is the same in all their rows.
static int check_sorting_key(const struct restructuring *r, uint32_t last_old_id,
                             struct error *err) {
    const struct ast_list *old = &r->before->sorting_key.syntax,
                          *new = &r->after->sorting_key.syntax;
    for (size_t i = 0; i < old->count; i++)
        if (i == new->count || !ast_equal(old->items[i], new->items[i]))
            return FAIL(err, ERR_BAD_ARGUMENTS, "ORDER BY can only grow, at its end");
    for (size_t i = old->count; i < new->count; i++)
        EACH (column, &r->create->columns) {
            if ((column->id <= last_old_id || column->default_expr) &&
                names_column(new->items[i], column->name))
                return FAIL_HINT(err, ERR_BAD_ARGUMENTS,
                                 "Add a column without a default in the same ALTER.",
                                 "The rows are not in the order of column %s", column->name);
        }
    return 0;
}

static bool needs_query(const struct schema_column *column) {
    return column && column->filler && column->filler->flags & FUNCTION_NEEDS_QUERY;
}

// A part that lacks a column computes its default in every read and merge, where no query is.
static int check_fillers(const struct restructuring *r, struct error *err) {
    for (size_t i = 0; r->is_merge_tree && i < r->after->column_count; i++) {
        const struct schema_column *column = &r->after->columns[i];
        bool did = false;
        for (size_t j = 0; needs_query(column) && j < r->before->column_count; j++)
            did |= r->before->columns[j].id == column->id && needs_query(&r->before->columns[j]);
        if (needs_query(column) && !did)
            return FAIL_HINT(
                err, ERR_NOT_IMPLEMENTED,
                "Use an ALIAS, or ALTER ... UPDATE, or define it in CREATE TABLE.",
                "Giving the stored column %s a default that reads a dictionary is not implemented",
                column->name);
    }
    return 0;
}

int restructure(struct restructuring *r, const struct alter_commands *commands, struct error *err) {
    struct create_table *create = r->create;
    history_advance(create);
    uint32_t last_old_id = create->last_column_id;
    EACH (command, commands) {
        if (alters_structure(command->kind)) TRY(apply(r, command, err));
    }
    TRY(check_dependents(r, err));
    TRY(definition_complete_columns(r->query, create, err));
    EACH (column, &create->columns) {
        if (column->id) continue;
        column->id = ++create->last_column_id;
        column->added_s = wall_clock_s();
    }
    TRY(schema_of_statement(r->query, create, &r->after, err));
    TRY(check_fillers(r, err));
    return check_sorting_key(r, last_old_id, err);
}
