// The clauses of CREATE DICTIONARY. It is held as a table of the engine Dictionary, whose columns
// are the attributes.
#pragma once
#include "sql/ast.h"

struct buffer;
struct create_table;

struct dictionary_attribute {
    struct ast *absent;     // DEFAULT: its value for a key that the dictionary lacks; or NULL
    struct ast *expression; // over the source's columns; NULL for the column of its name
    bool hierarchical, injective;
};

// As in SOURCE(CLICKHOUSE(TABLE 't' DB 'd')). The names are in upper case.
struct dictionary_section {
    const char *kind;
    struct assignment_list options;
};

struct dictionary_clause {
    VECTOR(struct dictionary_attribute) attributes; // by column
    struct ast_list key;                            // identifiers
    struct dictionary_section source, layout;
    struct assignment_list settings; // for reading the source
    const char *definer;             // whose rights it loads with; NULL for the user `default`
    bool has_lifetime;
    uint64_t min_lifetime_s, max_lifetime_s;
};

// NULL if it is not given.
struct ast *dictionary_option(const struct dictionary_section *section, const char *name);
// From the list of attributes on, without the comment.
void print_dictionary(struct buffer *out, const struct create_table *create, bool lines);
