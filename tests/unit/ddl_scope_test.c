#include <criterion/criterion.h>

#include "server/ddl/scope.h"
#include "sql/parser.h"

static struct ddl_scope scope_of(const char *sql, struct arena *arena) {
    struct statement *statement = NULL;
    struct error err;
    cr_assert_eq(parse_statement(slice_of(sql), arena, &statement, &err), 0, "%s", err.message);
    return ddl_scope_of(statement, arena);
}

static bool are_ordered(const char *first, const char *second) {
    AUTO(arena) arena = {0};
    struct ddl_scope a = scope_of(first, &arena), b = scope_of(second, &arena);
    cr_assert_eq(ddl_scopes_meet(&a, &b), ddl_scopes_meet(&b, &a));
    return ddl_scopes_meet(&a, &b);
}

Test(ddl_scope, statements_on_one_object_keep_their_order) {
    cr_assert(are_ordered("OPTIMIZE TABLE d.a", "DROP TABLE d.a"));
    cr_assert(are_ordered("CREATE DATABASE d", "TRUNCATE TABLE d.a"));
    cr_assert(are_ordered("RENAME TABLE d.a TO e.b", "CREATE TABLE f.c AS e.b"));
    cr_assert(are_ordered("CREATE USER u", "GRANT SELECT ON d.a TO u"));
    cr_assert(are_ordered("SYSTEM STOP MERGES", "SYSTEM START MERGES"));
    cr_assert(
        are_ordered("DROP TABLE d.a", "CREATE TABLE e.b ENGINE = Memory AS SELECT * FROM d.a"));
}

Test(ddl_scope, a_slow_statement_holds_up_no_other_object) {
    cr_assert_not(are_ordered("OPTIMIZE TABLE d.a", "DROP TABLE d.b"));
    cr_assert_not(are_ordered("OPTIMIZE TABLE d.a", "DROP DATABASE e"));
    cr_assert_not(are_ordered("OPTIMIZE TABLE d.a", "CREATE USER u"));
    cr_assert_not(are_ordered("OPTIMIZE TABLE d.a", "SYSTEM STOP MERGES"));
}
