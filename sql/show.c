// The SHOW statements that list something: reading them, and printing them back.
#include "sql/grammar.h"
#include "sql/print.h"

// What follows the word.
enum subject { NO_SUBJECT, IN_DATABASE, OF_TABLE, ON_TABLE, NAMED };

// A longer phrase comes before any that begins it.
static const struct list {
    const char *phrase, *what;
    enum subject subject;
} lists[] = {
    {"TABLES", "TABLES", IN_DATABASE},
    {"TEMPORARY TABLES", "TEMPORARY TABLES"},
    {"DICTIONARIES", "DICTIONARIES", IN_DATABASE},
    {"DATABASES", "DATABASES"},
    {"SCHEMAS", "DATABASES"},
    {"COLUMNS", "COLUMNS", OF_TABLE},
    {"FIELDS", "COLUMNS", OF_TABLE},
    {"INDEX", "INDEX", OF_TABLE},
    {"INDEXES", "INDEX", OF_TABLE},
    {"INDICES", "INDEX", OF_TABLE},
    {"KEYS", "INDEX", OF_TABLE},
    {"PROCESSLIST", "PROCESSLIST"},
    {"CLUSTERS", "CLUSTERS"},
    {"CLUSTER", "CLUSTER", NAMED},
    {"SETTINGS PROFILES", "PROFILES"},
    {"PROFILES", "PROFILES"},
    {"SETTINGS", "SETTINGS"},
    {"CHANGED SETTINGS", "CHANGED SETTINGS"},
    {"SETTING", "SETTING", NAMED},
    {"ENGINES", "ENGINES"},
    {"FUNCTIONS", "FUNCTIONS"},
    {"MERGES", "MERGES"},
    {"USERS", "USERS"},
    {"ROLES", "ROLES"},
    {"CURRENT ROLES", "CURRENT ROLES"},
    {"ENABLED ROLES", "ENABLED ROLES"},
    {"ROW POLICIES", "POLICIES", ON_TABLE},
    {"POLICIES", "POLICIES", ON_TABLE},
    {"PRIVILEGES", "PRIVILEGES"},
};

static bool take_from(struct parser *p) { return parser_take(p, "FROM") || parser_take(p, "IN"); }

static void read_subject(struct parser *p, enum subject subject, struct show *show) {
    if (subject == NAMED) show->name = read_name_or_string(p, "a name");
    if (subject == ON_TABLE && parser_take(p, "ON")) show->of = read_grant_scope(p);
    if (subject == OF_TABLE && !take_from(p)) parser_fail(p, "FROM");
    if (subject == OF_TABLE) show->of = read_table_name(p);
    if ((subject == IN_DATABASE || subject == OF_TABLE) && take_from(p))
        show->of.database = read_name(p, "a database's name");
}

void read_show(struct parser *p, struct statement *out) {
    struct show *show = &out->show;
    const struct list *list = lists;
    out->kind = STATEMENT_SHOW;
    parser_take(p, "EXTENDED");
    show->is_full = parser_take(p, "FULL");
    while (list < lists + COUNT_OF(lists) && !parser_take(p, list->phrase)) list++;
    if (list == lists + COUNT_OF(lists))
        return parser_reject(p, ERR_NOT_IMPLEMENTED, "SHOW %s is not implemented",
                             read_name(p, "what to show"));
    show->what = list->what;
    read_subject(p, list->subject, show);
    show->not_like = parser_take(p, "NOT");
    show->like_ignores_case = parser_take(p, "ILIKE");
    if (show->like_ignores_case || parser_take(p, "LIKE"))
        show->like = ast_string(p->arena, slice_of(read_string(p, "a quoted pattern")));
    else if (show->not_like)
        parser_fail(p, "LIKE");
    if (parser_take(p, "WHERE")) show->where = read_expr(p);
    if (parser_take(p, "LIMIT")) show->limit = read_expr(p);
}

void print_show(struct buffer *out, const struct show *show) {
    buffer_printf(out, "SHOW %s%s", show->is_full ? "FULL " : "", show->what);
    if (show->name) buffer_put(out, ' '), print_string_literal(out, slice_of(show->name));
    if (show->of.table && text_equal(show->what, "POLICIES"))
        buffer_puts(out, " ON "), print_grant_scope(out, show->of);
    else if (show->of.table)
        buffer_puts(out, " FROM "), print_table_name(out, show->of);
    else if (show->of.database)
        buffer_puts(out, " FROM "), print_identifier(out, show->of.database);
    if (show->not_like) buffer_puts(out, " NOT");
    const char *const keywords[] = {show->like_ignores_case ? "ILIKE" : "LIKE", "WHERE", "LIMIT"};
    const struct ast *clauses[] = {show->like, show->where, show->limit};
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        if (clauses[i]) buffer_printf(out, " %s ", keywords[i]), print_expr(out, clauses[i]);
}
