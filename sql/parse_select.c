// SELECT and what it reads from.
#include "sql/grammar.h"

bool parser_sees_select(const struct parser *p) {
    struct parser ahead = *p;
    for (size_t i = 0; i < PARSER_MAX_DEPTH && parser_take(&ahead, "("); i++) continue;
    return parser_sees(&ahead, "SELECT") || parser_sees(&ahead, "WITH");
}

struct table_source read_table_source(struct parser *p) {
    struct table_source source = {0};
    if (parser_take(p, "(")) {
        source.select = read_select(p);
        parser_expect(p, ")");
    } else {
        source.name = read_table_name(p);
        if (!source.name.database && parser_take(p, "(")) {
            struct ast_list arguments = read_list_until(p, ")");
            source.function = make_call(p, source.name.table, arguments.items, arguments.count);
            source.name.table = NULL;
        }
    }
    source.alias = read_alias(p, true);
    source.final = parser_take(p, "FINAL");
    return source;
}

static void read_with(struct parser *p, struct select *select) {
    parser_refuse(p, "WITH", "RECURSIVE");
    do {
        struct parser after = *p;
        parser_advance(&after);
        if (parser_sees_name(p) && parser_take(&after, "AS (")) {
            struct common_table table = {read_name(p, "a name"), NULL};
            parser_expect(p, "AS (");
            table.select = read_select(p);
            parser_expect(p, ")");
            ARENA_PUSH(p->arena, &select->common_tables, table);
        } else {
            ARENA_PUSH(p->arena, &select->with, read_aliased_expr(p, false));
        }
    } while (parser_take(p, ","));
}

static void read_from(struct parser *p, struct select *select) {
    select->from = ARENA_NEW(p->arena, table_source);
    *select->from = read_table_source(p);
    parser_refuse(p, "", "SAMPLE|ARRAY JOIN|LEFT ARRAY JOIN");
    static const char *const join_words[] = {",",    "JOIN",  "INNER",  "LEFT", "RIGHT",
                                             "FULL", "CROSS", "GLOBAL", "ANY",  "ALL",
                                             "ASOF", "SEMI",  "ANTI",   "PASTE"};
    for (size_t i = 0; i < COUNT_OF(join_words); i++)
        if (parser_sees(p, join_words[i]))
            parser_reject(p, ERR_NOT_IMPLEMENTED, "JOIN is not implemented");
}

static bool take_all(struct parser *p) { return !parser_sees(p, "ALL (") && parser_take(p, "ALL"); }

static void read_order_by(struct parser *p, struct select *select) {
    select->order_by_all = take_all(p);
    do {
        struct order_item item = {.expr =
                                      select->order_by_all ? NULL : read_aliased_expr(p, false)};
        item.descending = parser_take(p, "DESC") || parser_take(p, "DESCENDING");
        if (!item.descending && !parser_take(p, "ASC")) parser_take(p, "ASCENDING");
        item.nulls_first = parser_take(p, "NULLS FIRST");
        if (!item.nulls_first) parser_take(p, "NULLS LAST");
        parser_refuse(p, "ORDER BY ...", "COLLATE|WITH FILL");
        ARENA_PUSH(p->arena, &select->order_by, item);
    } while (!select->order_by_all && parser_take(p, ","));
}

static void take_rows(struct parser *p) {
    if (!parser_take(p, "ROWS")) parser_take(p, "ROW");
}

static void read_limits(struct parser *p, struct select *select) {
    while (!select->limit && parser_take(p, "LIMIT")) {
        select->limit = read_expr(p);
        if (parser_take(p, ",")) {
            select->offset = select->limit;
            select->limit = read_expr(p);
        } else if (parser_take(p, "OFFSET")) {
            select->offset = read_expr(p);
        }
        if (!select->limit_by_count && parser_take(p, "BY")) {
            select->limit_by = read_expr_list(p);
            select->limit_by_count = MOVE(select->limit);
            select->limit_by_offset = MOVE(select->offset);
        }
    }
    if (!select->offset && parser_take(p, "OFFSET")) {
        select->offset = read_expr(p);
        take_rows(p);
    }
    if (!select->limit && (parser_take(p, "FETCH FIRST") || parser_take(p, "FETCH NEXT"))) {
        select->limit = read_expr(p);
        take_rows(p);
        if (!parser_sees(p, "WITH TIES")) parser_expect(p, "ONLY");
    }
    parser_refuse(p, "", "WITH TIES");
}

static void read_columns(struct parser *p, struct select *select) {
    if (parser_take(p, "DISTINCT ON (")) {
        select->limit_by = read_list_until(p, ")");
        select->limit_by_count = ast_uint(p->arena, 1);
    } else {
        select->distinct = parser_take(p, "DISTINCT");
    }
    struct parser after = *p;
    if (parser_take(&after, "TOP") && after.token.kind == TOKEN_NUMBER) {
        *p = after;
        select->limit = read_literal(p);
    }
    do ARENA_PUSH(p->arena, &select->columns, read_aliased_expr(p, true));
    while (parser_take(p, ",") && !parser_sees(p, "FROM"));
}

static struct select *read_single_select(struct parser *p) {
    if (parser_take(p, "(")) {
        struct select *inner = read_select(p);
        parser_expect(p, ")");
        return inner;
    }
    struct select *select = ARENA_NEW(p->arena, select);
    if (parser_take(p, "WITH")) read_with(p, select);
    parser_expect(p, "SELECT");
    read_columns(p, select);
    if (parser_take(p, "FROM")) read_from(p, select);
    if (parser_take(p, "PREWHERE")) select->prewhere = read_aliased_expr(p, false);
    if (parser_take(p, "WHERE")) select->where = read_aliased_expr(p, false);
    if (parser_take(p, "GROUP BY")) {
        parser_refuse(p, "GROUP BY", "ROLLUP|CUBE|GROUPING SETS");
        select->group_by_all = take_all(p);
        if (!select->group_by_all) select->group_by = read_expr_list(p);
    }
    parser_refuse(p, "", "WITH ROLLUP|WITH CUBE|WITH TOTALS");
    if (parser_take(p, "HAVING")) select->having = read_aliased_expr(p, false);
    parser_refuse(p, "", "WINDOW|QUALIFY");
    if (parser_take(p, "ORDER BY")) read_order_by(p, select);
    read_limits(p, select);
    if (parser_take(p, "SETTINGS")) read_assignments(p, &select->settings);
    return select;
}

struct select *read_select(struct parser *p) {
    NESTED(p);
    struct select *first = read_single_select(p), *last = first;
    while (parser_take(p, "UNION ALL")) {
        while (last->union_all) last = last->union_all;
        last->union_all = read_single_select(p);
    }
    parser_refuse(p, "", "UNION DISTINCT|INTERSECT|EXCEPT|INTO OUTFILE");
    if (parser_take(p, "UNION")) parser_fail(p, "ALL");
    return first;
}
