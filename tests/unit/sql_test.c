#include <criterion/criterion.h>

#include "sql/parser.h"
#include "sql/print.h"
#include "sql/secrets.h"

static const char *reprint(struct arena *arena, const char *sql) {
    struct statement *statement = NULL;
    struct error error;
    cr_assert_eq(parse_statement(slice_of(sql), arena, &statement, &error), 0, "%s: %s", sql,
                 error.message);
    AUTO(buffer) text = {0};
    print_statement(&text, statement, 0);
    return arena_text(arena, buffer_slice(&text));
}

static int code_of(const char *sql, struct error *error) {
    AUTO(arena) arena = {0};
    struct statement *statement = NULL;
    return parse_statement(slice_of(sql), &arena, &statement, error);
}

Test(sql, a_statement_in_its_printed_form_prints_as_itself) {
    static const char *const statements[] = {
        "SELECT (a + 1) * -2 AS `from`, NOT (b IS NULL), -(1), [1., 'a\\'\\n'][1] FROM d.t AS x "
        "WHERE a IN (1)",
        "WITH c AS (SELECT 1), 2 AS n SELECT DISTINCT x.* EXCEPT (a) FROM c ORDER BY n DESC NULLS "
        "FIRST LIMIT 1 BY a",
        "SELECT quantile(0.5)(x) FROM (SELECT 1 UNION ALL SELECT 2) GROUP BY ALL HAVING 1 LIMIT 3 "
        "OFFSET 4",
        "CREATE OR REPLACE TABLE d.t ON CLUSTER c (`a` Enum8('x' = 1) DEFAULT 'x' COMMENT 'y' "
        "CODEC(Delta, ZSTD(3))) "
        "ENGINE = MergeTree PARTITION BY a ORDER BY tuple() SETTINGS index_granularity = 8",
        "ALTER TABLE t MODIFY SETTING a = 1, b = 'x', RESET SETTING c",
        "SYSTEM STOP REPLICATION QUEUES ON CLUSTER c d.t",
        "CREATE USER IF NOT EXISTS u IDENTIFIED WITH sha256_hash BY 'ab' SALT 'c'",
        "GRANT SELECT, CREATE TABLE ON d.* TO u, v WITH GRANT OPTION",
        "RENAME TABLE a TO b, c.d TO e ON CLUSTER c",
        "OPTIMIZE TABLE t PARTITION ID '1' FINAL SETTINGS alter_sync = 2",
    };
    AUTO(arena) arena = {0};
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        cr_assert_str_eq(reprint(&arena, statements[i]), statements[i]);
}

Test(sql, an_empty_tuple_as_an_operand_gains_no_brackets) {
    AUTO(arena) arena = {0};
    cr_assert_str_eq(reprint(&arena, "SELECT a <= ()"), "SELECT a <= tuple()");
}

Test(sql, the_standards_forms_become_calls) {
    AUTO(arena) arena = {0};
    cr_assert_str_eq(
        reprint(&arena,
                "select x::Int8, extract(day from d), count(distinct a), d + interval '2 days'"),
        "SELECT CAST(x, 'Int8'), toDayOfMonth(d), countDistinct(a), d + toIntervalDay(2)");
    cr_assert_str_eq(reprint(&arena, "select 1 + 2 * 3 = 7 and not a or b between 1 and 2"),
                     "SELECT (((1 + (2 * 3)) = 7) AND (NOT a)) OR ((b >= 1) AND (b <= 2))");
}

Test(sql, an_inserts_data_is_left_unread) {
    AUTO(arena) arena = {0};
    struct statement *statement = NULL;
    struct error error;
    size_t used = 0;
    const char *text = "INSERT INTO t FORMAT CSV \r\n\n'unclosed";
    cr_assert_eq(parse_leading_statement(slice_of(text), &arena, &statement, &used, &error), 0);
    cr_assert_str_eq(text + used, "\n'unclosed");
}

Test(sql, a_syntax_error_gives_its_line_and_column) {
    struct error error;
    cr_assert_eq(code_of("SELECT 1,\n  2 +* FROM", &error), ERR_SYNTAX_ERROR);
    cr_assert(strstr(error.message, "line 2, col 12"), "%s", error.message);
}

static int code_of_nested(const char *before, const char *after, size_t times) {
    AUTO(buffer) text = {0};
    struct error error;
    buffer_puts(&text, "SELECT ");
    for (size_t i = 0; i < times; i++) buffer_puts(&text, before);
    buffer_put(&text, '1');
    for (size_t i = 0; i < times; i++) buffer_puts(&text, after);
    return code_of(buffer_text(&text), &error);
}

Test(sql, trees_that_are_too_deep_or_too_large_are_refused) {
    cr_assert_eq(code_of_nested("(", ")", 900), 0);
    cr_assert_eq(code_of_nested("(", ")", 100000), ERR_TOO_DEEP_RECURSION);
    cr_assert_eq(code_of_nested("", "+1", 100000), ERR_TOO_DEEP_AST);
    cr_assert_eq(code_of_nested("(", " BETWEEN 0 AND 1)", 100), ERR_TOO_BIG_AST);
    cr_assert_eq(code_of_nested("", " OR 1", 100000), 0);
}

Test(sql, passwords_are_hidden_even_in_text_that_does_not_parse) {
    static const char *const cases[][2] = {
        {"create user u identified 'pw", "create user u identified '[HIDDEN]'"},
        {"SELECT 'a' FROM remote('h', d.t, 'u', 'pw') WHERE 'b'",
         "SELECT 'a' FROM remote('h', d.t, 'u', '[HIDDEN]') WHERE 'b'"},
        {"postgresql('h', 'd', 't', 'u', 'pw', 's')",
         "postgresql('h', 'd', 't', 'u', '[HIDDEN]', 's')"},
        {"postgresql('h', 't', 'u', 'pw')", "postgresql('h', 't', 'u', '[HIDDEN]')"},
        {"postgresql('postgres://u:pw@h', 't')", "postgresql('[HIDDEN]', 't')"},
        {"CREATE DATABASE d ENGINE = PostgreSQL('h', 'd', 'u', 'pw', 1)",
         "CREATE DATABASE d ENGINE = PostgreSQL('h', 'd', 'u', '[HIDDEN]', 1)"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO(buffer) shown = {0};
        cr_assert(hide_secrets(slice_of(cases[i][0]), &shown));
        cr_assert_str_eq(buffer_text(&shown), cases[i][1]);
    }
}
