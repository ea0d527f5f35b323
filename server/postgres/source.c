#include "server/postgres/source.h"

#include <stdio.h>

#define FIND_TABLE                                                                                 \
    "WITH RECURSIVE roots(oid) AS (SELECT coalesce(to_regclass(%s), "                              \
    "to_regclass(%s))::oid), " TREE_OF_ROOTS                                                       \
    "SELECT c.oid, relfilenode, nspname, relname, format('%%I.%%I', nspname, relname), relkind, "  \
    "  (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = c.oid), "                \
    "  (SELECT min(oid::regclass::text) FROM pg_class WHERE oid = ANY(ARRAY(TABLE tree)) "         \
    "    AND (relkind = 'f' OR relpersistence <> 'p')) "                                           \
    "FROM roots JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace"

// `layers` peels domains and arrays off each column's type. An array of boxes has semicolons
// between its elements, and is left whole. Each partition has a replica identity of its own, and
// its own record of what an added column is in the older rows.
#define LIST_COLUMNS                                                                               \
    "WITH RECURSIVE roots(oid) AS (SELECT %u::oid), " TREE_OF_ROOTS ", "                           \
    "indexes AS (SELECT indrelid, relkind, indisprimary, "                                         \
    "  (indkey::int2[])[0:indnkeyatts - 1] AS members, "                                           \
    "  indisreplident OR (indisprimary AND relreplident = 'd') AS identifies "                     \
    "  FROM pg_index JOIN pg_class c ON c.oid = indrelid WHERE indrelid = ANY(ARRAY(TABLE tree)) " \
    "  AND indimmediate AND indisvalid AND (indisprimary OR indisreplident)), "                    \
    "key AS (SELECT members FROM indexes JOIN roots ON oid = indrelid "                            \
    "  WHERE indisprimary OR relkind <> 'p' ORDER BY indisprimary DESC LIMIT 1), "                 \
    "everywhere AS (SELECT attname, max(array_to_string(attmissingval, '')) AS initial, "          \
    "  bool_and(relreplident = 'f' OR coalesce(attnum = ANY(members), false)) AS in_identity "     \
    "  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid "                                     \
    "  LEFT JOIN indexes ON indrelid = c.oid AND identifies "                                      \
    "  WHERE c.oid = ANY(ARRAY(TABLE tree)) GROUP BY attname), "                                   \
    "layers(num, type, modifier, arrays, depth) AS ( "                                             \
    "  SELECT attnum, atttypid, atttypmod, 0, 0 FROM pg_attribute JOIN roots ON oid = attrelid "   \
    "  WHERE attnum > 0 AND NOT attisdropped AND (%s OR attgenerated = '') UNION ALL "             \
    "  SELECT num, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, "                      \
    "    CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, "                                 \
    "    arrays + (typtype <> 'd')::int, depth + 1 FROM layers JOIN pg_type t ON t.oid = type "    \
    "  WHERE typtype = 'd' OR (typinput = 'array_in'::regproc AND typdelim = ',' AND arrays = 0))" \
    "SELECT DISTINCT ON (num) attname, num, atttypid, atttypmod, quote_ident(attname), "           \
    "  format_type(atttypid, atttypmod), type, modifier, arrays * greatest(attndims, 1), "         \
    "  NOT attnotnull, in_identity, (SELECT array_position(members, num) FROM key), initial, "     \
    "  (SELECT cardinality(members) FROM key) "                                                    \
    "FROM layers, roots JOIN pg_attribute ON oid = attrelid JOIN everywhere USING (attname) "      \
    "WHERE attnum = num ORDER BY num, depth DESC"

static const char *qualified(struct pg *pg, struct arena *arena, const char *schema,
                             const char *table) {
    table = pg_identifier(pg, arena, table);
    return schema ? arena_printf(arena, "%s.%s", pg_identifier(pg, arena, schema), table) : table;
}

// A name with a dot may also stand for a schema and a table.
static int find_table(struct pg *pg, const struct pg_target *target, struct arena *arena,
                      struct source_table *out, struct error *err) {
    const char *whole = qualified(pg, arena, target->schema, target->table), *split = whole;
    const char *dot = target->schema ? NULL : strchr(target->table, '.');
    if (dot)
        split = qualified(pg, arena, arena_text(arena, SLICE(target->table, dot - target->table)),
                          dot + 1);
    AUTO(pg_result) *found = NULL;
    TRY(pg_run(pg, &found, err, FIND_TABLE, pg_literal(pg, arena, whole),
               pg_literal(pg, arena, split)));
    if (!PQntuples(found))
        return FAIL(err, ERR_UNKNOWN_TABLE, "PostgreSQL's database %s has no table %s",
                    target->address.database, whole);
    const char *name = PQgetvalue(found, 0, 3);
    *out = (struct source_table){.oid = pg_get_int(found, 0, 0),
                                 .file = pg_get_int(found, 0, 1),
                                 .column_mark = pg_get_int(found, 0, 6),
                                 .quoted = qualified(pg, arena, PQgetvalue(found, 0, 2), name),
                                 .shown = arena_strdup(arena, PQgetvalue(found, 0, 4)),
                                 .kind = *PQgetvalue(found, 0, 5)};
    if (!PQgetisnull(found, 0, 7)) out->unlogged = arena_strdup(arena, PQgetvalue(found, 0, 7));
    return 0;
}

static struct source_column column_at(const PGresult *rows, int row, struct arena *arena) {
    struct source_column column = {.id = {.number = pg_get_int(rows, row, 1),
                                          .type = pg_get_int(rows, row, 2),
                                          .modifier = (int32_t)pg_get_int(rows, row, 3)},
                                   .shown = arena_strdup(arena, PQgetvalue(rows, row, 4)),
                                   .type_name = arena_strdup(arena, PQgetvalue(rows, row, 5)),
                                   .element = pg_get_int(rows, row, 6),
                                   .element_modifier = (int32_t)pg_get_int(rows, row, 7),
                                   .dimensions = pg_get_int(rows, row, 8),
                                   .is_nullable = pg_get_bool(rows, row, 9),
                                   .in_identity = pg_get_bool(rows, row, 10),
                                   .key_position = pg_get_int(rows, row, 11)};
    snprintf(column.id.name, sizeof column.id.name, "%s", PQgetvalue(rows, row, 0));
    if (!PQgetisnull(rows, row, 12))
        column.initial_value = arena_strdup(arena, PQgetvalue(rows, row, 12));
    return column;
}

int source_describe(struct pg *pg, const struct pg_target *target, enum source_columns which,
                    struct arena *arena, struct source_table *out, struct error *err) {
    TRY(find_table(pg, target, arena, out, err));
    AUTO(pg_result) *rows = NULL;
    TRY(pg_run(pg, &rows, err, LIST_COLUMNS, out->oid, which == COLUMNS_ALL ? "true" : "false"));
    for (int row = 0; row < PQntuples(rows); row++)
        ARENA_PUSH(arena, &out->columns, column_at(rows, row, arena));
    if (!out->columns.count)
        return FAIL(err, ERR_UNKNOWN_TABLE, "PostgreSQL's table %s has no columns", out->shown);
    out->key_size = pg_get_int(rows, 0, 13);
    return which == COLUMNS_REPLICATED ? facts_read(pg, out->oid, arena, &out->facts, err) : 0;
}

const struct source_column *source_find(const struct source_table *table, const char *name) {
    EACH (column, &table->columns)
        if (text_equal(column->id.name, name)) return column;
    return NULL;
}
