#include "server/cli/completion.h"

#include <stdlib.h>

#include "base/map.h"
#include "sql/lexer.h"
#include "sql/print.h"

enum { KIND, WORD, OWNER, IS_HERE }; // the columns of WORDS

// A table's owner is its database, and a column's its table.
static const char WORDS[] =
    "SELECT 'k' AS kind, keyword AS word, '' AS owner, 1 AS is_here FROM system.keywords"
    " UNION ALL SELECT 'f', name, '', 1 FROM system.functions"
    " UNION ALL SELECT 'u', name, '', 1 FROM system.table_functions"
    " UNION ALL SELECT 'y', name, '', 1 FROM system.data_type_families WHERE alias_to = ''"
    " UNION ALL SELECT 'o', name, '', 1 FROM system.formats"
    " UNION ALL SELECT 'e', name, '', 1 FROM system.table_engines"
    " UNION ALL SELECT 's', name, '', 1 FROM system.settings"
    " UNION ALL SELECT 'd', name, '', 1 FROM system.databases WHERE name != 'INFORMATION_SCHEMA'"
    " UNION ALL (SELECT 't', name, database, database IN ('', currentDatabase()) FROM "
    "system.tables LIMIT 20000)"
    " UNION ALL (SELECT 'c', name, table, database = currentDatabase() FROM system.columns LIMIT "
    "200000)";

// What is known of the place where the word stands.
struct place {
    struct slice prefix, qualifier; // the latter stands before a dot
    const char *kinds;              // of the words that fit there
    struct map mentioned;           // the statement's other words
};

static void place_cleanup(struct place *place) { map_cleanup(&place->mentioned); }

void completer_cleanup(struct completer *completer) { block_destroy(MOVE(completer->words)); }

static const char *kinds_after(struct slice word, const char *otherwise) {
    static const char *const rules[][2] = {
        {"FROM", "tdu"}, {"JOIN", "tdu"},    {"INTO", "tdk"}, {"TABLE", "tdk"}, {"DESCRIBE", "tdu"},
        {"USE", "d"},    {"DATABASE", "dk"}, {"FORMAT", "o"}, {"ENGINE", "e"},  {"SETTINGS", "s"},
        {"SET", "sk"},   {"SHOW", "k"},      {"SYSTEM", "k"}, {"CREATE", "k"},  {"DROP", "k"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (slice_is_nocase(word, rules[i][0])) return rules[i][1];
    return otherwise;
}

static struct place locate(struct slice statement, size_t cursor, struct arena *arena) {
    const char *end = statement.data + statement.size, *start = statement.data + cursor;
    while (start > statement.data && is_word_character(start[-1])) start--;
    struct place place = {SLICE(start, statement.data + cursor - start), .kinds = "k"};
    const char *usual = "kctfyd";
    struct token previous = {0};
    for (struct token token = token_next(statement.data, end); token.kind != TOKEN_END;
         previous = token, token = token_next(token.text.data + token.text.size, end)) {
        bool is_name = token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
        if (is_name && token.text.data != start)
            map_put(&place.mentioned, token_value(token, arena), arena);
        if (token.text.data >= start) continue;
        if (slice_is_nocase(token.text, "SETTINGS")) usual = "sk";
        bool qualifies = slice_is(token.text, ".") &&
                         (previous.kind == TOKEN_WORD || previous.kind == TOKEN_QUOTED_NAME);
        place.qualifier = qualifies ? token_value(previous, arena) : SLICE(NULL, 0);
        if (token.text.data + token.text.size > start || token.kind == TOKEN_UNCLOSED)
            place.kinds = ""; // inside quotes
        else if (!slice_is(token.text, "=") || !text_equal(place.kinds, "e"))
            place.kinds = qualifies                   ? "tc"
                          : slice_is(token.text, ";") ? "k"
                                                      : kinds_after(token.text, usual);
    }
    return place;
}

static struct slice cell(const struct block *words, size_t column, size_t row) {
    return column_get_string(words->columns[column], row);
}

static bool is_among_owners(const struct block *words, struct slice name) {
    for (size_t row = 0; row < words->rows; row++)
        if (slice_equal(cell(words, OWNER, row), name)) return true;
    return false;
}

static bool mentions_a_table(const struct block *words, const struct place *place) {
    for (size_t row = 0; row < words->rows; row++)
        if (*cell(words, KIND, row).data == 't' &&
            map_get(&place->mentioned, cell(words, WORD, row)))
            return true;
    return false;
}

static int compare_words(const void *a, const void *b) {
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    return strcasecmp(left, right) ? strcasecmp(left, right) : strcmp(left, right);
}

// Columns are those of the tables that the statement names; before it names any, of this database.
static struct name_list collect(const struct block *words, const struct place *place, bool any_case,
                                struct arena *arena) {
    struct name_list found = {0};
    AUTO(map) seen = {0};
    bool by_owner = place->qualifier.size && is_among_owners(words, place->qualifier);
    bool by_mention = mentions_a_table(words, place);
    for (size_t row = 0; row < words->rows; row++) {
        struct slice word = cell(words, WORD, row), owner = cell(words, OWNER, row);
        char kind = *cell(words, KIND, row).data;
        if (!strchr(place->kinds, kind) || word.size < place->prefix.size ||
            (any_case || kind == 'k' ? strncasecmp : strncmp)(word.data, place->prefix.data,
                                                              place->prefix.size))
            continue;
        bool fits = by_owner                    ? slice_equal(owner, place->qualifier)
                    : kind == 'c' && by_mention ? map_get(&place->mentioned, owner) != NULL
                                                : column_get_uint(words->columns[IS_HERE], row);
        if (!fits || (place->qualifier.size && !by_owner && kind == 't') ||
            map_put(&seen, word, arena))
            continue;
        AUTO(buffer) text = {0};
        if (strchr("dtc", kind)) print_identifier(&text, arena_text(arena, word));
        ARENA_PUSH(arena, &found, arena_text(arena, text.size ? buffer_slice(&text) : word));
    }
    if (found.count) qsort(found.items, found.count, sizeof *found.items, compare_words);
    return found;
}

struct name_list completer_suggest(struct completer *completer, struct terminal *terminal,
                                   struct slice statement, size_t cursor, size_t *typed,
                                   struct arena *arena) {
    struct error ignored; // the bell tells that there is nothing
    if (completer->changes != terminal->changes) completer_cleanup(completer);
    completer->changes = terminal->changes;
    if (!completer->words && terminal_fetch(terminal, WORDS, &completer->words, &ignored))
        completer_cleanup(completer);
    if (!completer->words) return (struct name_list){0};
    AUTO(place) place = locate(statement, cursor, arena);
    *typed = place.prefix.size;
    struct name_list found = collect(completer->words, &place, false, arena);
    return found.count ? found : collect(completer->words, &place, true, arena);
}
