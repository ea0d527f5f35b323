// Function calls, and the standard's keyword forms that stand for them.
#include "sql/grammar.h"

struct unit {
    const char *name, *interval, *extract;
};

static const struct unit units[] = {
    {"nanosecond", "toIntervalNanosecond", "toNanosecond"},
    {"microsecond", "toIntervalMicrosecond", "toMicrosecond"},
    {"millisecond", "toIntervalMillisecond", "toMillisecond"},
    {"second", "toIntervalSecond", "toSecond"},
    {"minute", "toIntervalMinute", "toMinute"},
    {"hour", "toIntervalHour", "toHour"},
    {"day", "toIntervalDay", "toDayOfMonth"},
    {"week", "toIntervalWeek", "toISOWeek"},
    {"month", "toIntervalMonth", "toMonth"},
    {"quarter", "toIntervalQuarter", "toQuarter"},
    {"year", "toIntervalYear", "toYear"},
};

static const struct unit *find_unit(struct slice word) {
    if (word.size && (word.data[word.size - 1] | 0x20) == 's') word.size--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is_nocase(word, units[i].name)) return &units[i];
    return NULL;
}

// Takes a unit of time if `following`, or anything for NULL, comes behind it.
static const struct unit *take_unit(struct parser *p, const char *following) {
    const struct unit *unit = p->token.kind == TOKEN_WORD ? find_unit(p->token.text) : NULL;
    if (!unit) return NULL;
    struct parser after = *p;
    parser_advance(&after);
    if (following && !parser_take(&after, following)) return NULL;
    *p = after;
    return unit;
}

static struct ast *read_interval(struct parser *p) {
    struct ast *amount = read_expr_from(p, PRECEDENCE_SUM);
    const struct unit *unit = take_unit(p, NULL);
    if (amount->kind == AST_LITERAL && amount->literal.kind == LITERAL_STRING) { // '2 day'
        struct slice rest = slice_trim(amount->literal.string);
        int64_t count = 0;
        if (!slice_to_i64(slice_split(&rest, ' '), &count) || (unit && rest.size))
            parser_fail(p, "an interval such as '2 day'");
        if (!unit) unit = find_unit(slice_trim(rest));
        amount->literal = (struct literal){count < 0 ? LITERAL_INT : LITERAL_UINT, .sint = count};
    }
    if (unit) return CALL(p, unit->interval, amount);
    parser_fail(p, "a unit of time");
    return amount;
}

static struct ast *read_case(struct parser *p) {
    struct ast_list arguments = {0};
    bool has_operand = !parser_sees(p, "WHEN");
    if (has_operand) ARENA_PUSH(p->arena, &arguments, read_expr(p));
    parser_expect(p, "WHEN");
    do {
        ARENA_PUSH(p->arena, &arguments, read_expr(p));
        parser_expect(p, "THEN");
        ARENA_PUSH(p->arena, &arguments, read_expr(p));
    } while (parser_take(p, "WHEN"));
    // A zeroed node is the literal NULL.
    ARENA_PUSH(p->arena, &arguments,
               parser_take(p, "ELSE") ? read_expr(p) : ARENA_NEW(p->arena, ast));
    parser_expect(p, "END");
    return make_call(p, has_operand ? "caseWithExpression" : "multiIf", arguments.items,
                     arguments.count);
}

// Tells the keyword INTERVAL from a column of that name.
static bool sees_operand(const struct parser *p) {
    if (p->token.kind == TOKEN_WORD) return !is_reserved_word(p->token.text);
    if (p->token.kind != TOKEN_SYMBOL) return p->token.kind != TOKEN_END;
    struct parser after = *p;
    return parser_sees(p, "(") || (read_literal(&after) && take_unit(&after, NULL));
}

struct ast *read_keyword_form(struct parser *p) {
    if (parser_take(p, "CASE")) return read_case(p);
    if (parser_take(p, "CURRENT_TIMESTAMP ( )") || parser_take(p, "CURRENT_TIMESTAMP"))
        return make_call(p, "now", NULL, 0);
    if (parser_take(p, "CURRENT_DATE ( )") || parser_take(p, "CURRENT_DATE"))
        return make_call(p, "today", NULL, 0);
    bool is_interval = parser_sees(p, "INTERVAL"), is_date = parser_sees(p, "DATE");
    if (!is_interval && !is_date && !parser_sees(p, "TIMESTAMP")) return NULL;
    struct parser after = *p;
    parser_advance(&after);
    if (is_interval ? !sees_operand(&after) : after.token.kind != TOKEN_STRING) return NULL;
    *p = after;
    if (is_interval) return read_interval(p);
    return CALL(p, is_date ? "toDate" : "toDateTime", read_literal(p));
}

// Reads the remaining arguments behind `first`, and the closing parenthesis.
static struct ast *finish_call(struct parser *p, const char *name, struct ast *first) {
    struct ast_list arguments = {0};
    const char *alias = read_alias(p, false);
    if (alias) first->alias = alias;
    ARENA_PUSH(p->arena, &arguments, first);
    while (parser_take(p, ",")) ARENA_PUSH(p->arena, &arguments, read_aliased_expr(p, false));
    parser_expect(p, ")");
    return make_call(p, name, arguments.items, arguments.count);
}

static struct ast *close_call(struct parser *p, struct ast *call) {
    parser_expect(p, ")");
    return call;
}

static struct ast *read_cast(struct parser *p) {
    struct ast *value = read_expr(p);
    while (parser_take(p, "AS")) {
        const char *name = read_type(p);
        if (parser_take(p, ")"))
            return CALL(p, "CAST", value, ast_string(p->arena, slice_of(name)));
        value->alias = name; // CAST(x AS alias, 'T') and CAST(x AS alias AS T)
    }
    return finish_call(p, "CAST", value);
}

static struct ast *read_substring(struct parser *p, const char *name) {
    struct ast *text = read_expr(p);
    if (!parser_take(p, "FROM")) return finish_call(p, name, text);
    struct ast *start = read_expr(p);
    if (!parser_take(p, "FOR")) return close_call(p, CALL(p, "substring", text, start));
    return close_call(p, CALL(p, "substring", text, start, read_expr(p)));
}

static struct ast *read_position(struct parser *p, const char *name) {
    struct ast *first = read_expr(p);
    if (!ast_is_function(first, "in") || !first->is_operator || !parser_take(p, ")"))
        return finish_call(p, name, first);
    return CALL(p, "position", first->arguments.items[1], first->arguments.items[0]);
}

static struct ast *read_trim(struct parser *p) {
    const char *name = parser_take(p, "LEADING")    ? "trimLeft"
                       : parser_take(p, "TRAILING") ? "trimRight"
                       : parser_take(p, "BOTH")     ? "trimBoth"
                                                    : NULL;
    if (!name) return finish_call(p, "trimBoth", read_expr(p));
    if (parser_take(p, "FROM")) return close_call(p, CALL(p, name, read_expr(p)));
    struct ast *characters = read_expr(p);
    parser_expect(p, "FROM");
    return close_call(p, CALL(p, name, read_expr(p), characters));
}

static bool is_named(const char *name, const char *spellings) {
    for (struct slice rest = slice_of(spellings); rest.size;)
        if (slice_is_nocase(slice_split(&rest, '|'), name)) return true;
    return false;
}

// dateDiff(DAY, a, b) and dateAdd(DAY, 1, a), whose unit is a bare word.
static struct ast *read_date_arithmetic(struct parser *p, const char *name) {
    bool is_difference = is_named(name, "dateDiff|date_diff|timestampDiff|timestamp_diff");
    bool is_sum = is_named(name, "dateAdd|date_add|timestampAdd|timestamp_add");
    if (!is_difference && !is_sum && !is_named(name, "dateSub|date_sub|timestampSub|timestamp_sub"))
        return NULL;
    const struct unit *unit = take_unit(p, is_difference ? NULL : ",");
    if (is_difference)
        return unit ? finish_call(p, "dateDiff", ast_string(p->arena, slice_of(unit->name))) : NULL;
    if (!unit) return finish_call(p, is_sum ? "plus" : "minus", read_expr(p));
    struct ast *interval = CALL(p, unit->interval, read_expr(p));
    parser_expect(p, ",");
    return close_call(p, CALL(p, is_sum ? "plus" : "minus", read_expr(p), interval));
}

static struct ast *read_overlay(struct parser *p, const char *name) {
    struct ast *text = read_expr(p);
    if (!parser_take(p, "PLACING")) return finish_call(p, name, text);
    struct ast *patch = read_expr(p);
    parser_expect(p, "FROM");
    struct ast *start = read_expr(p);
    if (!parser_take(p, "FOR")) return close_call(p, CALL(p, name, text, patch, start));
    return close_call(p, CALL(p, name, text, patch, start, read_expr(p)));
}

// NULL for the function that takes a pattern.
static struct ast *read_extract(struct parser *p) {
    static const struct {
        const char *phrase, *function;
    } fields[] = {{"EPOCH FROM", "toUnixTimestamp"},
                  {"DOY FROM", "toDayOfYear"},
                  {"ISODOW FROM", "toDayOfWeek"},
                  {"ISOYEAR FROM", "toISOYear"}};
    const struct unit *unit = take_unit(p, "FROM");
    if (unit) return close_call(p, CALL(p, unit->extract, read_expr(p)));
    if (parser_take(p, "DOW FROM"))
        return close_call(p, CALL(p, "toDayOfWeek", read_expr(p), ast_uint(p->arena, 2)));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (parser_take(p, fields[i].phrase))
            return close_call(p, CALL(p, fields[i].function, read_expr(p)));
    return NULL;
}

static struct ast *read_special_call(struct parser *p, const char *name) {
    if (parser_sees(p, ")")) return NULL;
    if (is_named(name, "CAST")) return read_cast(p);
    if (is_named(name, "substring")) return read_substring(p, name);
    if (is_named(name, "position")) return read_position(p, name);
    if (is_named(name, "trim")) return read_trim(p);
    if (is_named(name, "overlay|overlayUTF8")) return read_overlay(p, name);
    if (is_named(name, "extract")) return read_extract(p);
    return read_date_arithmetic(p, name);
}

static bool take_distinct(struct parser *p) {
    return !parser_sees(p, "DISTINCT )") && !parser_sees(p, "DISTINCT ,") &&
           parser_take(p, "DISTINCT");
}

// These functions skip NULLs anyway, but not a tuple that holds one.
static bool read_null_treatment(struct parser *p, const char *name) {
    if (!is_named(name, "first_value") && !is_named(name, "last_value") && !is_named(name, "any") &&
        !is_named(name, "anyLast"))
        parser_refuse(p, "This function with", "RESPECT NULLS|IGNORE NULLS");
    return !parser_take(p, "IGNORE NULLS") && parser_take(p, "RESPECT NULLS");
}

struct ast *read_call(struct parser *p, const char *name) {
    struct ast *call = read_special_call(p, name);
    if (call) return call;
    bool is_count = is_named(name, "count");
    if (is_count && parser_sees(p, "* )")) parser_advance(p);
    bool distinct = take_distinct(p);
    struct ast_list parameters = {0}, arguments = read_list_until(p, ")");
    if (parser_take(p, "(")) {
        parameters = arguments;
        distinct = take_distinct(p);
        arguments = read_list_until(p, ")");
    }
    if (distinct) name = arena_printf(p->arena, "%sDistinct", is_count ? "count" : name);
    if (parser_take(p, "FILTER ( WHERE")) {
        name = arena_printf(p->arena, "%sIf", name);
        ARENA_PUSH(p->arena, &arguments, close_call(p, read_expr(p)));
    }
    bool respects_nulls = read_null_treatment(p, name);
    if (respects_nulls && arguments.count)
        arguments.items[0] = CALL(p, "tuple", arguments.items[0]);
    call = make_call(p, name, arguments.items, arguments.count);
    call->parameters = parameters;
    if (parser_take(p, "OVER")) call->window = read_over(p);
    return respects_nulls ? CALL(p, "tupleElement", call, ast_uint(p->arena, 1)) : call;
}
