// CREATE DICTIONARY: reading its clauses, and printing them back.
#include <ctype.h>
#include <inttypes.h>

#include "sql/grammar.h"
#include "sql/put.h"

static void read_attribute(struct parser *p, struct create_table *create) {
    struct column_declaration column = {.name = read_column_name(p)};
    struct dictionary_attribute attribute = {0};
    column.type = read_type(p);
    for (;;) {
        if (parser_take(p, "DEFAULT"))
            attribute.absent = read_expr(p);
        else if (parser_take(p, "EXPRESSION"))
            attribute.expression = read_expr(p);
        else if (parser_take(p, "HIERARCHICAL"))
            attribute.hierarchical = true;
        else if (parser_take(p, "INJECTIVE"))
            attribute.injective = true;
        else if (!parser_take(p, "BIDIRECTIONAL"))
            break;
    }
    ARENA_PUSH(p->arena, &create->columns, column);
    ARENA_PUSH(p->arena, &create->dictionary->attributes, attribute);
}

static const char *read_in_capitals(struct parser *p, const char *what) {
    char *name = arena_strdup(p->arena, read_name(p, what));
    for (char *at = name; *at; at++) *at = (char)toupper((unsigned char)*at);
    return name;
}

static struct dictionary_section read_section(struct parser *p) {
    struct dictionary_section section = {read_in_capitals(p, "a kind of source or layout")};
    if (parser_take(p, "(")) {
        while (parser_sees_name(p)) {
            struct assignment option = {read_in_capitals(p, "an option")};
            option.value = read_expr(p);
            ARENA_PUSH(p->arena, &section.options, option);
        }
        parser_expect(p, ")");
    }
    parser_expect(p, ")");
    return section;
}

static uint64_t read_seconds(struct parser *p) {
    const struct ast *number = read_literal(p);
    if (number && number->literal.kind == LITERAL_UINT) return number->literal.uint;
    return parser_fail(p, "a number of seconds"), 0;
}

static void read_lifetime(struct parser *p, struct dictionary_clause *clause) {
    clause->has_lifetime = true;
    do {
        bool is_least = parser_take(p, "MIN");
        if (!is_least) parser_take(p, "MAX");
        *(is_least ? &clause->min_lifetime_s : &clause->max_lifetime_s) = read_seconds(p);
    } while (parser_sees(p, "MIN") || parser_sees(p, "MAX"));
    parser_expect(p, ")");
}

void read_dictionary(struct parser *p, struct create_table *create) {
    struct dictionary_clause *clause = create->dictionary = ARENA_NEW(p->arena, dictionary_clause);
    create->engine.name = "Dictionary";
    parser_expect(p, "(");
    do read_attribute(p, create);
    while (parser_take(p, ",") && !parser_sees(p, ")"));
    parser_expect(p, ") PRIMARY KEY");
    bool is_enclosed = parser_take(p, "(");
    do ARENA_PUSH(p->arena, &clause->key, ast_identifier(p->arena, read_column_name(p)));
    while (parser_take(p, ","));
    if (is_enclosed) parser_expect(p, ")");
    for (;;) {
        parser_refuse(p, "A dictionary with", "RANGE");
        if (parser_take(p, "SOURCE ("))
            clause->source = read_section(p);
        else if (parser_take(p, "LAYOUT ("))
            clause->layout = read_section(p);
        else if (parser_take(p, "LIFETIME ("))
            read_lifetime(p, clause);
        else if (parser_take(p, "SETTINGS ("))
            read_assignments(p, &clause->settings), parser_expect(p, ")");
        else if (parser_take(p, "DEFINER ="))
            clause->definer = read_name_or_string(p, "a user's name");
        else
            break;
    }
    if (!clause->source.kind || !clause->layout.kind) parser_fail(p, "SOURCE(...) and LAYOUT(...)");
    if (parser_take(p, "COMMENT")) create->comment = read_string(p, "a quoted comment");
}

struct ast *dictionary_option(const struct dictionary_section *section, const char *name) {
    EACH (option, &section->options)
        if (text_equal(option->name, name)) return option->value;
    return NULL;
}

static void print_section(struct buffer *out, const char *keyword,
                          const struct dictionary_section *section) {
    buffer_puts(out, keyword);
    put_name(out, "(", section->kind);
    buffer_put(out, '(');
    EACH (option, &section->options) {
        if (option != section->options.items) buffer_put(out, ' ');
        // TABLE and WHERE are no keywords here.
        bool is_word = strspn(option->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == strlen(option->name);
        (is_word ? buffer_puts : print_identifier)(out, option->name);
        put_expr(out, " ", option->value);
    }
    buffer_puts(out, "))");
}

void print_dictionary(struct buffer *out, const struct create_table *create, bool lines) {
    const struct dictionary_clause *clause = create->dictionary;
    char separator = lines ? '\n' : ' ';
    for (size_t i = 0; i < create->columns.count; i++) {
        const struct dictionary_attribute *attribute = &clause->attributes.items[i];
        put_column(out, i ? (lines ? ",\n    " : ", ") : (lines ? "\n(\n    " : " ("),
                   &create->columns.items[i]);
        put_expr(out, " DEFAULT ", attribute->absent);
        put_expr(out, " EXPRESSION ", attribute->expression);
        if (attribute->hierarchical) buffer_puts(out, " HIERARCHICAL");
        if (attribute->injective) buffer_puts(out, " INJECTIVE");
    }
    buffer_puts(out, lines ? "\n)\nPRIMARY KEY " : ") PRIMARY KEY ");
    print_expr_list(out, &clause->key);
    print_section(out, lines ? "\nSOURCE" : " SOURCE", &clause->source);
    if (clause->has_lifetime)
        buffer_printf(out, "%cLIFETIME(MIN %" PRIu64 " MAX %" PRIu64 ")", separator,
                      clause->min_lifetime_s, clause->max_lifetime_s);
    print_section(out, lines ? "\nLAYOUT" : " LAYOUT", &clause->layout);
    EACH (setting, &clause->settings) {
        if (setting == clause->settings.items) buffer_printf(out, "%cSETTINGS", separator);
        put_name(out, setting == clause->settings.items ? "(" : ", ", setting->name);
        buffer_puts(out, setting->value ? " = " : " = DEFAULT");
        put_expr(out, "", setting->value);
    }
    if (clause->settings.count) buffer_put(out, ')');
    put_name(out, lines ? "\nDEFINER = " : " DEFINER = ", clause->definer);
}
