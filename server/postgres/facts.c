#include "server/postgres/facts.h"

#include <stdlib.h>

#include "base/hash.h"

enum { FIRST_USER_OID = 16384 };
enum { FACT_PARTITION = 'p', FACT_ENUM = 'e', FACT_LABEL = 'l' };

// Each row is a kind, an oid, a text, and whether the fact may appear.
//   d  A column that came and went unseen may have lent its values to a new one of its name.
//   k  Without the primary key, rows may have been equal for a while.
//   p  ATTACH brings rows, and updates every column's entry. A table that was created as a
//   partition
//      still has entries from the very command that made its system columns.
//   s  TRUNCATE changes the file, and DETACH and ATTACH the link to the parent.
//   l  A label that was added and renamed unseen is found among the values of the stream, but only
//      where it is the whole value.
//   v  Two labels may swap their names.
//   f  The fields of a composite type.
#define LIST_FACTS                                                                                 \
    "WITH RECURSIVE roots(oid) AS (SELECT %u::oid), " TREE_OF_ROOTS ", " TYPES_OF_ROOTS            \
    "SELECT 'd', 0::oid, count(*)::text, false FROM roots JOIN pg_attribute ON attrelid = oid "    \
    "  WHERE attisdropped UNION ALL "                                                              \
    "SELECT 'k', c.oid, '', false FROM roots JOIN pg_constraint c ON conrelid = roots.oid "        \
    "  WHERE contype = 'p' UNION ALL "                                                             \
    "SELECT kind, oid, text, relfilenode IN (oid, 0) AND EXISTS ("                                 \
    "  SELECT FROM pg_attribute own JOIN pg_attribute system USING (attrelid) "                    \
    "  WHERE attrelid = c.oid AND system.attnum = -1 AND own.attinhcount > 0 "                     \
    "  AND own.xmin = system.xmin AND own.cmin = system.cmin) "                                    \
    "  FROM pg_class c JOIN pg_inherits i ON inhrelid = oid, "                                     \
    "  LATERAL (VALUES ('p', ''), ('s', concat(relfilenode, ' ', i.xmin))) f(kind, text) "         \
    "  WHERE oid = ANY(ARRAY(TABLE tree EXCEPT TABLE roots)) UNION ALL "                           \
    "SELECT 'e', oid, '', true FROM types JOIN pg_type USING (oid) WHERE typtype = 'e' UNION ALL " \
    "SELECT kind, id, enumlabel::text, is_whole FROM types JOIN pg_enum e ON enumtypid = "         \
    "  types.oid, LATERAL (VALUES ('l', enumtypid), ('v', e.oid)) f(kind, id) UNION ALL "          \
    "SELECT 'f', oid, concat(attnum, attisdropped), false FROM types JOIN pg_type USING (oid) "    \
    "  JOIN pg_attribute ON attrelid = typrelid"

static uint64_t hash_of(char kind, uint32_t oid, struct slice text) {
    uint64_t parts[] = {(uint64_t)kind, oid, hash_bytes(text.data, text.size)};
    return hash_bytes(parts, sizeof parts);
}

static int compare_facts(const void *a, const void *b) {
    uint64_t left = ((const struct fact *)a)->hash, right = ((const struct fact *)b)->hash;
    return (left > right) - (left < right);
}

int facts_read(struct pg *pg, uint32_t table, struct arena *arena, struct facts *out,
               struct error *err) {
    AUTO(pg_result) *rows = NULL;
    TRY(pg_run(pg, &rows, err, LIST_FACTS, table));
    *out = (struct facts){0};
    for (int row = 0; row < PQntuples(rows); row++) {
        uint64_t hash = hash_of(*PQgetvalue(rows, row, 0), pg_get_int(rows, row, 1),
                                slice_of(PQgetvalue(rows, row, 2)));
        ARENA_PUSH(arena, out, {hash, pg_get_bool(rows, row, 3)});
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_facts);
    return 0;
}

static bool has(const struct facts *facts, uint64_t hash) {
    size_t at = VECTOR_SEEK(facts, item, item->hash < hash);
    return at < facts->count && facts->items[at].hash == hash;
}

bool facts_still_hold(const struct facts *known, const struct facts *now) {
    if (!known->count) return true; // the first format of a mirror's state had none
    EACH (fact, known)
        if (!has(now, fact->hash)) return false;
    EACH (fact, now)
        if (!fact->may_appear && !has(known, fact->hash)) return false;
    return true;
}

bool facts_have_partition(const struct facts *facts, uint32_t oid) {
    return has(facts, hash_of(FACT_PARTITION, oid, slice_of("")));
}

bool facts_allow_value(const struct facts *facts, uint32_t type, struct slice text) {
    return type < FIRST_USER_OID || !has(facts, hash_of(FACT_ENUM, type, slice_of(""))) ||
           has(facts, hash_of(FACT_LABEL, type, text));
}
