#include "server/postgres/definition.h"

#include "base/hash.h"
#include "server/postgres/values.h"
#include "sql/print.h"

bool is_mirror_column(const char *name) {
    return text_equal(name, "_sign") || text_equal(name, "_version");
}

struct column_declaration mirror_declare(const struct source_column *column, struct arena *arena) {
    return (struct column_declaration){arena_strdup(arena, column->id.name),
                                       pg_natural_type(column)->name};
}

static struct ast_list primary_key(const struct source_table *source, struct arena *arena) {
    struct ast_list key = {0};
    for (size_t position = 1; position <= source->key_size; position++)
        EACH (column, &source->columns)
            if (column->key_position == position)
                ARENA_PUSH(arena, &key, ast_identifier(arena, column->id.name));
    return key;
}

static int refuse_clauses(const struct create_table *create, struct error *err) {
    bool expires = create->engine.ttl.count;
    EACH (column, &create->columns) expires |= column->ttl != NULL;
    const char *clause = expires                     ? "TTL"
                         : create->projections.count ? "projections"
                         : create->select            ? "SELECT"
                                                     : NULL;
    if (!clause) return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "A table that a view fills from it can.",
                     "A mirror shows exactly the rows of its source, so it can have no %s", clause);
}

int mirror_complete(struct create_table *create, const struct source_table *source,
                    struct arena *arena, struct error *err) {
    TRY(refuse_clauses(create, err));
    __typeof__(create->columns) columns = {0};
    EACH (column, &create->columns)
        if (!is_mirror_column(column->name)) ARENA_PUSH(arena, &columns, *column);
    if (!columns.count)
        EACH (column, &source->columns)
            if (!is_mirror_column(column->id.name))
                ARENA_PUSH(arena, &columns, mirror_declare(column, arena));
    ARENA_PUSH(arena, &columns, {"_sign", "Int8", DEFAULT_MATERIALIZED, ast_uint(arena, 1)});
    ARENA_PUSH(arena, &columns, {"_version", "UInt64", DEFAULT_MATERIALIZED, ast_uint(arena, 1)});
    create->columns = columns;
    if (ast_key_parts(arena, create->engine.order_by).count) return 0;
    struct ast_list key = primary_key(source, arena);
    create->engine.order_by =
        key.count == 1 ? key.items[0] : ast_function(arena, "tuple", key.items, key.count);
    return 0;
}

static int check_columns(const struct schema *schema, const struct source_table *source,
                         struct error *err) {
    EACH (column, &source->columns)
        if (is_mirror_column(column->id.name))
            return FAIL(err, ERR_INCOMPATIBLE_COLUMNS,
                        "PostgreSQL's %s has a column %s, a name that a mirror needs for itself",
                        source->shown, column->shown);
    EACH (field, &schema->stored) {
        if (is_mirror_column(field->name)) continue;
        const struct source_column *column = source_find(source, field->name);
        if (!column)
            return FAIL_HINT(err, ERR_INCOMPATIBLE_COLUMNS,
                             "A generated column is not replicated. An ALIAS can compute one.",
                             "PostgreSQL's %s has no column %s to replicate", source->shown,
                             field->name);
        TRY(pg_check_type(column, field->type, err));
    }
    return 0;
}

static bool is_sorted_by(const struct schema *schema, const char *name) {
    EACH (element, &schema->sorting_key.exprs)
        if ((*element)->kind == EXPR_INPUT &&
            text_equal(schema->stored.items[(*element)->input].name, name))
            return true;
    return false;
}

// Rows with equal sorting keys replace each other.
static int check_primary_key(const struct schema *schema, const struct source_table *source,
                             struct error *err) {
    AUTO(arena) arena = {0};
    struct ast_list key = primary_key(source, &arena), wanted = schema->sorting_key.syntax;
    if (!key.count && source->kind == 'p')
        return FAIL(
            err, ERR_BAD_ARGUMENTS,
            "PostgreSQL's %s has no primary key, or a deferrable one. Give it one there, "
            "with the columns that it is partitioned by: ALTER TABLE %s ADD PRIMARY KEY (...);",
            source->shown, source->shown);
    if (!key.count || key.count < source->key_size)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "PostgreSQL's %s has no primary key, or one that is deferrable or generated, "
                    "so its rows cannot be told apart. Give it one there, such as: ALTER TABLE %s "
                    "ADD COLUMN row_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY;",
                    source->shown, source->shown);
    wanted.capacity = 0; // so that adding copies the list
    EACH (column, &key)
        if (!is_sorted_by(schema, (*column)->name)) ARENA_PUSH(&arena, &wanted, *column);
    if (wanted.count == schema->sorting_key.syntax.count) return 0;
    AUTO(buffer) cure = {0};
    print_expr_list(&cure, &wanted);
    return FAIL(err, ERR_BAD_ARGUMENTS,
                "The sorting key must include the primary key of PostgreSQL's %s, or different "
                "rows would replace each other. Write ORDER BY (%s)",
                source->shown, buffer_text(&cure));
}

static void print_identity_cure(const struct source_table *source, const char *columns,
                                bool can_index, struct buffer *out) {
    if (source->kind == 'p') {
        buffer_printf(out,
                      "DO $$DECLARE t regclass; BEGIN FOR t IN SELECT relid FROM "
                      "pg_partition_tree(%u) LOOP EXECUTE format('ALTER TABLE %%s REPLICA IDENTITY "
                      "FULL', t); END LOOP; END$$;",
                      source->oid);
        return;
    }
    buffer_printf(out, "ALTER TABLE %s REPLICA IDENTITY FULL;", source->shown);
    if (!can_index) return;
    AUTO_FREE char *index = mem_printf(
        "ramet_identity_%08x", (unsigned)hash_bytes(columns, strlen(columns)) ^ source->oid);
    buffer_printf(out,
                  " or, for less WAL: CREATE UNIQUE INDEX %s ON %s (%s); ALTER TABLE %s REPLICA "
                  "IDENTITY USING INDEX %s;",
                  index, source->shown, columns, source->shown, index);
}

// A tombstone must have the old row's keys, and PostgreSQL sends only its replica identity.
static int check_identity(const struct schema *schema, const struct source_table *source,
                          struct error *err) {
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    AUTO(buffer) columns = {0}, cure = {0};
    const char *uncovered = NULL;
    bool can_index = true;
    for (size_t i = 0; i < schema->stored.count; i++) {
        if (!in_key[i]) continue;
        const struct source_column *column = source_find(source, schema->stored.items[i].name);
        if (!column)
            return FAIL(err, ERR_BAD_ARGUMENTS, "%s cannot be in a key of a mirror",
                        schema->stored.items[i].name);
        if (!column->in_identity && !uncovered) uncovered = column->shown;
        can_index &= !column->is_nullable;
        buffer_printf(&columns, "%s%s", columns.size ? ", " : "", column->shown);
    }
    if (!uncovered) return 0;
    print_identity_cure(source, buffer_text(&columns), can_index, &cure);
    return FAIL(
        err, ERR_BAD_ARGUMENTS,
        "Column %s is in a key of the mirror but not in the REPLICA IDENTITY of "
        "PostgreSQL's %s%s, so an UPDATE could double a row and a DELETE would keep it. Run "
        "there: %s",
        uncovered, source->shown, source->kind == 'p' ? " and each partition" : "",
        buffer_text(&cure));
}

int mirror_check(const struct schema *schema, const struct source_table *source,
                 struct error *err) {
    if (source->kind != 'r' && source->kind != 'p')
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "postgresql(...) can read it.",
                         "PostgreSQL's %s is not an ordinary table", source->shown);
    if (source->unlogged)
        return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "postgresql(...) can read it.",
                         "PostgreSQL's %s is unlogged or foreign, so its rows are not replicated",
                         source->unlogged);
    TRY(check_columns(schema, source, err));
    TRY(check_primary_key(schema, source, err));
    return check_identity(schema, source, err);
}
