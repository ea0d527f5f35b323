// SELECT and what it reads from.
#include <math.h>

#include "sql/grammar.h"

bool parser_sees_from(const struct parser *p) {
    struct parser ahead = *p;
    if (!parser_take(&ahead, "FROM")) return false;
    if (ahead.token.kind != TOKEN_WORD) return parser_sees_name(&ahead) || parser_sees(&ahead, "(");
    return !is_reserved_word(ahead.token.text) || parser_sees(&ahead, "FORMAT (");
}

bool parser_sees_select(const struct parser *p) {
    struct parser ahead = *p;
    for (size_t i = 0; i < PARSER_MAX_DEPTH && parser_take(&ahead, "("); i++) continue;
    return parser_sees(&ahead, "SELECT") || parser_sees(&ahead, "WITH") || parser_sees_from(&ahead);
}

// 0.1 is exactly a tenth, so that neighbouring samples meet.
static struct ratio read_decimal_fraction(struct parser *p) {
    const struct ast *node = p->token.kind == TOKEN_NUMBER ? read_literal(p) : NULL;
    if (node && node->literal.kind == LITERAL_UINT) return (struct ratio){node->literal.uint, 1};
    for (uint64_t scale = 1; node && scale < UINT64_MAX / 10; scale *= 10) {
        double units = round(node->literal.real * (double)scale);
        if (units < 0x1p63 && units / (double)scale == node->literal.real)
            return (struct ratio){(uint64_t)units, scale};
    }
    parser_fail(p, "a number of at most 18 digits, or a fraction such as 1/10");
    return (struct ratio){0, 1};
}

static struct ratio read_ratio(struct parser *p) {
    struct ratio ratio = read_decimal_fraction(p);
    if (!parser_take(p, "/")) return ratio;
    struct ratio divisor = read_decimal_fraction(p);
    if (!divisor.numerator ||
        __builtin_mul_overflow(ratio.numerator, divisor.denominator, &ratio.numerator) ||
        __builtin_mul_overflow(ratio.denominator, divisor.numerator, &ratio.denominator))
        parser_fail(p, "a fraction such as 1/10");
    return ratio;
}

static const struct sample_clause *read_sample(struct parser *p) {
    struct sample_clause *sample = ARENA_NEW(p->arena, sample_clause);
    sample->size = read_ratio(p);
    sample->offset = parser_take(p, "OFFSET") ? read_ratio(p) : (struct ratio){0, 1};
    return sample;
}

struct ast_list read_column_names(struct parser *p) {
    struct ast_list names = {0};
    do ARENA_PUSH(p->arena, &names, ast_identifier(p->arena, read_name(p, "a column's name")));
    while (parser_take(p, ","));
    parser_expect(p, ")");
    return names;
}

// The rows after VALUES, as a call of the table function.
static struct select *read_values(struct parser *p) {
    struct ast_list rows = {0};
    do {
        parser_expect(p, "(");
        struct ast_list cells = read_list_until(p, ")");
        ARENA_PUSH(p->arena, &rows, make_call(p, "tuple", cells.items, cells.count));
    } while (parser_take(p, ","));
    return select_all_from(
        p->arena,
        (struct table_source){.function = make_call(p, "values", rows.items, rows.count)});
}

struct table_source read_table_source(struct parser *p) {
    struct table_source source = {0};
    if (parser_take(p, "(")) {
        source.select = parser_take(p, "VALUES") ? read_values(p) : read_select(p);
        parser_expect(p, ")");
    } else {
        source.name = read_table_name(p);
        if (!source.name.database && parser_take(p, "(")) {
            struct ast_list arguments = read_list_until(p, ")");
            source.function =
                make_call(p, MOVE(source.name.table), arguments.items, arguments.count);
        }
    }
    source.alias = read_alias(p, true);
    if (source.select && source.alias && parser_take(p, "(")) source.columns = read_column_names(p);
    source.final = parser_take(p, "FINAL");
    if (parser_take(p, "SAMPLE")) source.sample = read_sample(p);
    return source;
}

// Whether `name [(column, ...)] AS (` comes next.
static bool sees_common_table(const struct parser *p) {
    struct parser ahead = *p;
    parser_advance(&ahead);
    if (parser_take(&ahead, "(")) {
        while (parser_sees_name(&ahead) || parser_sees(&ahead, ",")) parser_advance(&ahead);
        if (!parser_take(&ahead, ")")) return false;
    }
    return parser_sees_name(p) &&
           (parser_sees(&ahead, "AS (") || parser_sees(&ahead, "AS MATERIALIZED ("));
}

static void read_with(struct parser *p, struct select *select) {
    bool recursive = !parser_sees(p, "RECURSIVE AS") && parser_take(p, "RECURSIVE");
    do {
        if (sees_common_table(p)) {
            struct common_table table = {read_name(p, "a name"), .recursive = recursive};
            if (parser_take(p, "(")) table.columns = read_column_names(p);
            if (!parser_take(p, "AS MATERIALIZED (")) parser_expect(p, "AS (");
            table.select = read_select(p);
            parser_expect(p, ")");
            ARENA_PUSH(p->arena, &select->common_tables, table);
        } else {
            struct ast *item = read_aliased_expr(p, false);
            if (ast_is_function(item, "lambda") && item->alias)
                declare_lambda(p, item);
            else
                ARENA_PUSH(p->arena, &select->with, item);
        }
    } while (parser_take(p, ","));
}

static void read_from(struct parser *p, struct select *select) {
    select->from = ARENA_NEW(p->arena, table_source);
    *select->from = read_table_source(p);
    read_joins(p, select);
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
            select->limit_by_all = !parser_sees(p, "ALL (") && parser_take(p, "ALL");
            if (!select->limit_by_all) select->limit_by = read_expr_list(p);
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
    select->with_ties = select->limit && parser_take(p, "WITH TIES");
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
    while (parser_take(p, ",") && !parser_sees_from(p));
}

static struct select *enclose(struct select *select) {
    for (struct select *member = select; member; member = member->union_all)
        member->is_enclosed = true;
    return select;
}

static struct select *read_single_select(struct parser *p) {
    if (parser_take(p, "(")) {
        struct select *inner = read_select(p);
        parser_expect(p, ")");
        return enclose(inner);
    }
    struct select *select = ARENA_NEW(p->arena, select);
    if (parser_take(p, "WITH")) read_with(p, select);
    if (parser_take(p, "FROM")) read_from(p, select);
    parser_expect(p, "SELECT");
    read_columns(p, select);
    if (!select->from && parser_take(p, "FROM")) read_from(p, select);
    read_joins(p, select);
    if (parser_take(p, "PREWHERE")) select->prewhere = read_aliased_expr(p, false);
    if (parser_take(p, "WHERE")) select->where = read_aliased_expr(p, false);
    if (parser_take(p, "GROUP BY")) read_group_by(p, select);
    select->with_totals = parser_take(p, "WITH TOTALS");
    if (parser_take(p, "HAVING")) select->having = read_aliased_expr(p, false);
    if (parser_take(p, "WINDOW")) read_windows(p, select);
    if (parser_take(p, "QUALIFY")) select->qualify = read_aliased_expr(p, false);
    if (parser_take(p, "ORDER BY")) read_order_by(p, select);
    read_limits(p, select);
    if (parser_take(p, "SETTINGS")) read_assignments(p, &select->settings);
    return select;
}

// Its WITH goes along, so that it serves the other operands too.
static struct select *wrap(struct parser *p, struct select *inner, bool distinct) {
    struct select *outer = select_all_from(p->arena, (struct table_source){.select = inner});
    outer->with = inner->with;
    outer->common_tables = inner->common_tables;
    outer->distinct = distinct;
    parser_descend(p); // `read_select` comes back up
    return outer;
}

static struct select *wrap_for(struct parser *p, struct select *left, enum set_operator operator) {
    struct select *outer = wrap(p, left, parser_take(p, "DISTINCT"));
    if (!outer->distinct) parser_take(p, "ALL");
    outer->set_operator = operator;
    return outer;
}

static struct select *read_intersection(struct parser *p, struct select *start) {
    struct select *select = start ? enclose(start) : read_single_select(p);
    while (parser_take(p, "INTERSECT")) {
        select = wrap_for(p, select, SET_INTERSECT);
        select->set_operand = read_single_select(p);
    }
    return select;
}

struct select *read_select(struct parser *p) {
    return read_select_from(p, NULL);
}

struct select *read_select_from(struct parser *p, struct select *start) {
    size_t depth = p->depth, lambdas = p->lambdas.count;
    struct select *first = read_intersection(parser_descend(p), start), *last = first;
    for (;;) {
        bool distinct = parser_take(p, "UNION DISTINCT");
        if (distinct || parser_take(p, "UNION ALL")) {
            while (last->union_all) last = last->union_all;
            last->union_all = read_intersection(p, NULL);
            if (distinct && !parser_sees(p, "UNION DISTINCT")) first = last = wrap(p, first, true);
        } else if (parser_take(p, "UNION")) {
            while (last->union_all) last = last->union_all;
            last->union_all = read_intersection(p, NULL);
            if (parser_sees(p, "UNION") && !parser_sees(p, "UNION ALL")) continue;
            first = last = wrap(p, first, true);
            first->is_bare_union = true;
        } else if (parser_take(p, "EXCEPT")) {
            first = last = wrap_for(p, first, SET_EXCEPT);
            first->set_operand = read_intersection(p, NULL);
        } else {
            break;
        }
    }
    p->lambdas.count = lambdas;
    p->depth = depth;
    return first;
}
