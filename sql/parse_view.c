// The clauses of CREATE MATERIALIZED VIEW, and the INDEX and PROJECTION elements of a table.
#include "sql/grammar.h"

#include "sql/view.h"

enum { MAX_MONTHS = 50 * 12, MAX_SECONDS = 50 * 366 * 86400 };

const struct period_unit period_units[] = {
    {"YEAR", {12, 0}},   {"MONTH", {1, 0}},   {"WEEK", {0, 7 * 86400}}, {"DAY", {0, 86400}},
    {"HOUR", {0, 3600}}, {"MINUTE", {0, 60}}, {"SECOND", {0, 1}},       {NULL}};

static uint64_t read_count(struct parser *p, const char *what) {
    const struct ast *number = p->token.kind == TOKEN_NUMBER ? read_literal(p) : NULL;
    if (number && number->literal.kind == LITERAL_UINT) return number->literal.uint;
    parser_fail(p, what);
    return 1;
}

static struct period read_unit(struct parser *p) {
    for (const struct period_unit *unit = period_units; unit->name; unit++)
        if (parser_take(p, unit->name) || parser_take(p, arena_printf(p->arena, "%sS", unit->name)))
            return unit->length;
    parser_fail(p, "SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR");
    return (struct period){0};
}

static struct period read_period(struct parser *p) {
    struct period period = {0};
    do {
        uint64_t count = MIN(read_count(p, "a whole number"), (uint64_t)MAX_SECONDS + 1);
        struct period unit = read_unit(p);
        period.months += count * unit.months;
        period.seconds += count * unit.seconds;
        if (period.months > MAX_MONTHS || period.seconds > MAX_SECONDS)
            parser_reject(p, ERR_BAD_ARGUMENTS, "A period of REFRESH is at most 50 years");
    } while (p->token.kind == TOKEN_NUMBER);
    if (period.months && period.seconds)
        parser_reject(p, ERR_BAD_ARGUMENTS, "A period cannot mix months or years with other units");
    return period;
}

static uint64_t shortest_seconds(struct period period) {
    return period.seconds + period.months / 12 * 365 * 86400 + period.months % 12 * 28 * 86400;
}

struct refresh_clause *read_refresh(struct parser *p) {
    struct refresh_clause *refresh = ARENA_NEW(p->arena, refresh_clause);
    refresh->after = parser_take(p, "AFTER");
    if (!refresh->after && !parser_take(p, "EVERY")) parser_fail(p, "EVERY or AFTER");
    refresh->period = read_period(p);
    if (!refresh->after && parser_take(p, "OFFSET")) refresh->offset = read_period(p);
    if (shortest_seconds(refresh->offset) >= shortest_seconds(refresh->period))
        parser_reject(p, ERR_BAD_ARGUMENTS,
                      "The period of REFRESH must be above 0, and longer than its OFFSET");
    if (parser_take(p, "RANDOMIZE FOR")) refresh->spread = read_period(p);
    if (parser_take(p, "DEPENDS ON")) {
        do ARENA_PUSH(p->arena, &refresh->depends_on, read_table_name(p));
        while (parser_take(p, ","));
    }
    if (parser_take(p, "SETTINGS")) read_assignments(p, &refresh->settings);
    refresh->append = parser_take(p, "APPEND");
    return refresh;
}

void read_view_head(struct parser *p, struct materialized *view) {
    if (parser_take(p, "REFRESH")) view->refresh = read_refresh(p);
    if (parser_take(p, "TO INNER UUID"))
        read_string(p, "a quoted UUID"); // it is the view's own
    else if (parser_take(p, "TO"))
        view->to = read_table_name(p);
}

static void read_definer(struct parser *p, struct materialized *view) {
    if (!parser_take(p, "DEFINER")) return;
    parser_take(p, "=");
    if (!parser_take(p, "CURRENT_USER")) view->definer = read_name_or_string(p, "a user's name");
}

void read_view_tail(struct parser *p, struct create_table *create) {
    struct materialized *view = create->materialized;
    struct engine_clause *engine = &create->engine;
    if (view->refresh)
        view->empty = parser_take(p, "EMPTY");
    else if (!view->to.table)
        view->populate = parser_take(p, "POPULATE");
    if (parser_sees(p, "POPULATE"))
        parser_reject(p, ERR_SYNTAX_ERROR, "POPULATE goes with neither TO nor REFRESH");
    read_definer(p, view);
    parser_refuse(p, "A materialized view with", "SQL SECURITY INVOKER|SQL SECURITY NONE");
    parser_take(p, "SQL SECURITY DEFINER");
    read_definer(p, view);
    if (!view->to.table) return;
    if (engine->name || engine->order_by || engine->partition_by || engine->primary_key)
        parser_reject(p, ERR_SYNTAX_ERROR, "A materialized view has TO or an ENGINE, not both");
    engine->name = "MaterializedView";
}

struct index_declaration read_index(struct parser *p) {
    return read_index_named(p, read_name(p, "an index's name"));
}

struct index_declaration read_index_named(struct parser *p, const char *name) {
    struct index_declaration index = {name, .granularity = 1};
    index.expr = read_expr(p);
    parser_expect(p, "TYPE");
    const char *type = read_name(p, "an index's type");
    struct ast_list arguments = {0};
    if (parser_take(p, "(")) arguments = read_list_until(p, ")");
    index.type = make_call(p, type, arguments.items, arguments.count);
    if (parser_take(p, "GRANULARITY")) index.granularity = read_count(p, "a number of blocks");
    return index;
}

struct projection_declaration read_projection(struct parser *p) {
    struct projection_declaration projection = {read_name(p, "a projection's name")};
    parser_refuse(p, "A projection with", "INDEX");
    parser_expect(p, "(");
    projection.select = read_select(p);
    parser_expect(p, ")");
    parser_refuse(p, "A projection", "WITH SETTINGS");
    return projection;
}
