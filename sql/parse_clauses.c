// The larger clauses of SELECT: JOIN, GROUP BY, ORDER BY and windows.
#include "sql/grammar.h"

// The position, from 1, of the word that comes next among `words`; 0 for none.
static int take_one_of(struct parser *p, const char *const *words, int count) {
    for (int i = 0; i < count; i++)
        if (parser_take(p, words[i])) return i + 1;
    return 0;
}

// The strictness may stand on either side of the kind.
static bool take_join_keywords(struct parser *p, struct join_clause *join) {
    static const char *const strictnesses[] = {"ALL", "ANY", "SEMI", "ANTI", "ASOF"};
    static const char *const kinds[] = {"INNER", "LEFT", "RIGHT", "FULL", "CROSS"};
    if (parser_take(p, ",")) return join->kind = JOIN_CROSS, true;
    if (parser_take(p, "ARRAY JOIN") || parser_take(p, "INNER ARRAY JOIN"))
        return join->kind = JOIN_ARRAY, true;
    if (parser_take(p, "LEFT ARRAY JOIN")) return join->kind = JOIN_LEFT_ARRAY, true;
    parser_refuse(p, "", "PASTE JOIN");
    join->global = parser_take(p, "GLOBAL");
    join->natural = parser_take(p, "NATURAL");
    int strictness = take_one_of(p, strictnesses, COUNT_OF(strictnesses));
    int kind = take_one_of(p, kinds, COUNT_OF(kinds));
    if (!strictness) strictness = take_one_of(p, strictnesses, COUNT_OF(strictnesses));
    if (!join->global && !join->natural && !kind && !strictness && !parser_sees(p, "JOIN"))
        return false;
    join->strictness = strictness ? strictness - 1 : JOIN_ALL;
    bool needs_side = join->strictness == JOIN_SEMI || join->strictness == JOIN_ANTI;
    join->kind = kind ? kind - 1 : needs_side ? JOIN_LEFT : JOIN_INNER;
    if (join->kind >= JOIN_LEFT && join->kind <= JOIN_FULL) parser_take(p, "OUTER");
    if (needs_side && join->kind != JOIN_LEFT && join->kind != JOIN_RIGHT)
        parser_fail(p, "LEFT or RIGHT with SEMI and ANTI");
    parser_expect(p, "JOIN");
    return true;
}

static void read_join_condition(struct parser *p, struct join_clause *join) {
    if (parser_take(p, "ON")) {
        join->on = read_expr(p);
        return;
    }
    if (!parser_take(p, "USING")) return parser_fail(p, "ON or USING");
    bool enclosed = parser_take(p, "(");
    do ARENA_PUSH(p->arena, &join->list, ast_identifier(p->arena, read_name(p, "a column")));
    while (parser_take(p, ","));
    if (enclosed) parser_expect(p, ")");
}

void read_joins(struct parser *p, struct select *select) {
    for (struct join_clause join = {0}; take_join_keywords(p, &join);
         join = (struct join_clause){0}) {
        if (join.kind >= JOIN_ARRAY) {
            do ARENA_PUSH(p->arena, &join.list, read_aliased_expr(p, true));
            while (parser_take(p, ","));
        } else {
            join.table = read_table_source(p);
            if (join.kind != JOIN_CROSS && !join.natural) read_join_condition(p, &join);
        }
        ARENA_PUSH(p->arena, &select->joins, join);
        if (select->joins.count > PARSER_MAX_JOINS)
            parser_reject(p, ERR_TOO_DEEP_AST, "A SELECT has over %d joins", PARSER_MAX_JOINS);
    }
}

static bool take_all(struct parser *p) { return !parser_sees(p, "ALL (") && parser_take(p, "ALL"); }

void read_group_by(struct parser *p, struct select *select) {
    static const char *const openings[] = {"ROLLUP (", "CUBE (", "GROUPING SETS ("};
    static const char *const endings[] = {"WITH ROLLUP", "WITH CUBE"};
    if ((select->grouping = take_one_of(p, openings, COUNT_OF(openings)))) {
        select->group_by = read_expr_list(p);
        return parser_expect(p, ")");
    }
    select->group_by_all = take_all(p);
    if (!select->group_by_all) select->group_by = read_expr_list(p);
    select->grouping = take_one_of(p, endings, COUNT_OF(endings));
}

static struct order_item read_order_item(struct parser *p, struct ast *expr) {
    struct order_item item = {expr, parser_take(p, "DESC") || parser_take(p, "DESCENDING")};
    if (!item.descending && !parser_take(p, "ASC")) parser_take(p, "ASCENDING");
    item.nulls_first = parser_take(p, "NULLS FIRST");
    if (!item.nulls_first) parser_take(p, "NULLS LAST");
    parser_refuse(p, "ORDER BY ...", "COLLATE");
    return item;
}

static void read_fill(struct parser *p, struct order_item *item) {
    item->with_fill = true;
    if (parser_take(p, "FROM")) item->fill_from = read_expr(p);
    if (parser_take(p, "TO")) item->fill_to = read_expr(p);
    if (parser_take(p, "STEP")) item->fill_step = read_expr(p);
    parser_refuse(p, "WITH FILL ...", "STALENESS");
}

static void read_interpolate(struct parser *p, struct select *select) {
    if ((select->interpolates_all = !parser_take(p, "("))) return;
    do {
        const char *name = read_name(p, "a column");
        struct ast *value = parser_take(p, "AS") ? read_expr(p) : ast_identifier(p->arena, name);
        value->alias = name;
        ARENA_PUSH(p->arena, &select->interpolate, value);
    } while (parser_take(p, ","));
    parser_expect(p, ")");
}

void read_order_by(struct parser *p, struct select *select) {
    select->order_by_all = take_all(p);
    do {
        struct order_item item =
            read_order_item(p, select->order_by_all ? NULL : read_aliased_expr(p, false));
        if (item.expr && parser_take(p, "WITH FILL")) read_fill(p, &item);
        ARENA_PUSH(p->arena, &select->order_by, item);
    } while (!select->order_by_all && parser_take(p, ","));
    if (parser_take(p, "INTERPOLATE")) read_interpolate(p, select);
}

static struct frame_limit read_edge(struct parser *p) {
    if (parser_take(p, "CURRENT ROW")) return (struct frame_limit){0};
    struct ast *offset = parser_take(p, "UNBOUNDED") ? NULL : read_expr_from(p, PRECEDENCE_SUM);
    if (parser_take(p, "PRECEDING")) return (struct frame_limit){-1, offset};
    parser_expect(p, "FOLLOWING");
    return (struct frame_limit){1, offset};
}

static void read_window(struct parser *p, struct window_clause *window) {
    parser_expect(p, "(");
    parser_refuse(p, "A frame of", "GROUPS");
    if (parser_sees_name(p) && !parser_sees(p, "PARTITION BY") && !parser_sees(p, "ORDER BY") &&
        !parser_sees(p, "ROWS") && !parser_sees(p, "RANGE"))
        window->base = read_name(p, "a window's name");
    if (parser_take(p, "PARTITION BY")) window->partition_by = read_expr_list(p);
    for (bool more = parser_take(p, "ORDER BY"); more; more = parser_take(p, ","))
        ARENA_PUSH(p->arena, &window->order_by, read_order_item(p, read_expr(p)));
    parser_refuse(p, "A frame of", "GROUPS");
    window->frame = parser_take(p, "ROWS") ? "ROWS" : parser_take(p, "RANGE") ? "RANGE" : NULL;
    bool has_end = window->frame && parser_take(p, "BETWEEN");
    if (window->frame) window->start = read_edge(p);
    if (has_end) {
        parser_expect(p, "AND");
        window->end = read_edge(p);
    }
    parser_expect(p, ")");
}

void read_windows(struct parser *p, struct select *select) {
    do {
        struct window_clause window = {read_name(p, "a window's name")};
        parser_expect(p, "AS");
        read_window(p, &window);
        ARENA_PUSH(p->arena, &select->windows, window);
    } while (parser_take(p, ","));
}

struct window_clause *read_over(struct parser *p) {
    struct window_clause *window = ARENA_NEW(p->arena, window_clause);
    if (parser_sees_name(p))
        window->base = read_name(p, "a window's name");
    else
        read_window(p, window);
    return window;
}
