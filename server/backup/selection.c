#include "server/backup/selection.h"

#include "server/context/table_argument.h"
#include "sql/lexer.h"
#include "sql/print.h"
#include "storage/schema/history.h"
#include "storage/table/partition.h"

// A name without a table stands for all of its database, and one with neither part for everything.
static bool covers(struct table_name scope, struct table_name name) {
    return (!scope.database || text_equal(scope.database, name.database)) &&
           (!scope.table || (name.table && text_equal(scope.table, name.table)));
}

static bool takes(const struct query *query, const struct backup_element *element,
                  struct table_name scope, struct table_name name) {
    EACH (excepted, &element->excepted) {
        struct table_name whole = *excepted;
        if (!whole.database) whole.database = scope.database ? scope.database : query->database;
        if (covers(whole, name)) return false;
    }
    return covers(scope, name);
}

static int add_table(struct query *query, struct selection *selection, struct chosen_table table,
                     struct error *err) {
    EACH (other, &selection->tables)
        if (covers(other->to, table.to))
            return FAIL(err, ERR_BAD_ARGUMENTS, "The statement names the table %s.%s twice",
                        table.to.database, table.to.table);
    ARENA_PUSH(&query->arena, &selection->tables, table);
    return 0;
}

int selection_make(struct query *query, const struct backup_statement *statement,
                   const struct name_list *databases, const struct table_names *tables, int missing,
                   struct selection *out, struct error *err) {
    EACH (element, &statement->elements) {
        struct table_name scope = element->name, as = element->as;
        if (scope.table && !scope.database) scope.database = query->database;
        if (as.table && !as.database) as.database = query->database;
        bool is_found = !scope.database;
        EACH (database, databases) {
            if (!takes(query, element, scope, (struct table_name){*database})) continue;
            ARENA_PUSH(
                &query->arena, &out->databases,
                {*database, as.database ? as.database : *database, database - databases->items});
            is_found = true;
        }
        for (size_t i = 0; i < tables->count; i++) {
            struct table_name from = tables->items[i];
            struct table_name to = {as.database ? as.database : from.database,
                                    as.table ? as.table : from.table};
            if (!takes(query, element, scope, from)) continue;
            TRY(add_table(query, out, (struct chosen_table){from, to, i, element}, err));
            is_found = true;
        }
        if (is_found) continue;
        if (missing == ERR_UNKNOWN_TABLE && !scope.table) missing = ERR_UNKNOWN_DATABASE;
        return FAIL(err, missing, "%s %s%s%s %s", scope.table ? "Table" : "Database",
                    scope.database, scope.table ? "." : "", scope.table ? scope.table : "",
                    missing == ERR_BACKUP_ENTRY_NOT_FOUND ? "is not in the backup"
                                                          : "does not exist");
    }
    return 0;
}

static const struct chosen_table *find_chosen(const struct selection *selection,
                                              const char *database, const char *table) {
    EACH (each, &selection->tables)
        if (covers(each->from, (struct table_name){database, table})) return each;
    return NULL;
}

static bool is_name(struct token token) {
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED_NAME;
}

// A table that a definition names at `first`: as database.table, or as in dictGet('database.table'.
// Sets `*span` to the text of its name.
static const struct chosen_table *find_mention(const struct selection *selection,
                                               struct token first, const char *end,
                                               struct slice *span) {
    AUTO(arena) arena = {0};
    struct token sign = token_next(first.text.data + first.text.size, end);
    struct token last = token_next(sign.text.data + sign.text.size, end);
    if (is_name(first) && slice_is(sign.text, ".") && is_name(last)) {
        *span = SLICE(first.text.data, last.text.data + last.text.size - first.text.data);
        return find_chosen(selection, token_value(first, &arena).data,
                           token_value(last, &arena).data);
    }
    bool looks_up = call_names_table(
        &(struct ast){AST_FUNCTION, .name = arena_text(&arena, first.text), .arguments.count = 1});
    if (!looks_up || !slice_is(sign.text, "(") || last.kind != TOKEN_STRING) return NULL;
    struct slice table = token_value(last, &arena), database = slice_split(&table, '.');
    *span = last.text;
    return find_chosen(selection, arena_text(&arena, database), arena_text(&arena, table));
}

// It goes by tokens, so it leaves other strings and the history alone.
static void rename_mentions(const struct selection *selection, const char *text,
                            struct buffer *out) {
    const char *end = text + strlen(text), *copied = text;
    for (struct token token = token_next(text, end); token.kind != TOKEN_END;
         token = token_next(token.text.data + token.text.size, end)) {
        struct slice span = {0};
        const struct chosen_table *table =
            token.text.data < copied ? NULL : find_mention(selection, token, end, &span);
        if (!table) continue;
        AUTO(buffer) name = {0};
        print_table_name(&name, table->to);
        buffer_append(out, copied, span.data - copied);
        if (*span.data == '\'')
            print_string_literal(out, buffer_slice(&name));
        else
            buffer_append(out, name.data, name.size);
        copied = span.data + span.size;
    }
    buffer_append(out, copied, end - copied);
}

static const char *string_at(const struct ast_list *arguments, size_t i) {
    const struct ast *node = i < arguments->count ? arguments->items[i] : NULL;
    bool is_string = node && node->kind == AST_LITERAL && node->literal.kind == LITERAL_STRING;
    return is_string ? node->literal.string.data : "";
}

// A copy under the old path would be one more replica of the original.
static struct ast *rename_path(struct arena *arena, const char *path,
                               const struct chosen_table *table) {
    const char *whole = arena_printf(arena, "%s.%s", table->from.database, table->from.table);
    AUTO(buffer) out = {0};
    for (struct slice rest = slice_of(path); rest.size;) {
        struct slice step = slice_split(&rest, '/');
        if (slice_is(step, whole))
            buffer_printf(&out, "%s.%s", table->to.database, table->to.table);
        else if (slice_is(step, table->from.table) && !rest.size)
            buffer_puts(&out, table->to.table);
        else if (slice_is(step, table->from.database))
            buffer_puts(&out, table->to.database);
        else
            buffer_append(&out, step.data, step.size);
        if (rest.size) buffer_put(&out, '/');
    }
    bool is_unchanged = !strncmp(buffer_text(&out), path, out.size) && strlen(path) <= out.size + 1;
    if (is_unchanged && !strstr(path, "{uuid}"))
        buffer_printf(&out, "-%s.%s", table->to.database, table->to.table);
    return ast_string(arena, buffer_slice(&out));
}

static void rename_arguments(struct arena *arena, const struct selection *selection,
                             const struct chosen_table *table, struct engine_clause *engine) {
    struct ast_list *arguments = &engine->arguments;
    if (!engine->name) return;
    if (text_starts_with(engine->name, "Replicated") && *string_at(arguments, 0) &&
        !covers(table->from, table->to))
        arguments->items[0] = rename_path(arena, string_at(arguments, 0), table);
    EACH (database, &selection->databases) {
        if (!text_equal(engine->name, "Merge") ||
            !text_equal(string_at(arguments, 0), database->from))
            continue;
        arguments->items[0] = ast_string(arena, slice_of(database->to));
        return;
    }
    const struct chosen_table *target =
        text_equal(engine->name, "Distributed")
            ? find_chosen(selection, string_at(arguments, 1), string_at(arguments, 2))
            : NULL;
    if (!target) return;
    arguments->items[1] = ast_string(arena, slice_of(target->to.database));
    arguments->items[2] = ast_string(arena, slice_of(target->to.table));
}

// A dictionary follows its table, if that has been renamed with it.
static void rename_source(struct arena *arena, const struct selection *selection,
                          const struct chosen_table *dictionary,
                          struct dictionary_section *source) {
    const char *names[] = {dictionary->from.database, NULL};
    static const char *const options[] = {"DB", "TABLE"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const struct ast *value = dictionary_option(source, options[i]);
        if (value)
            names[i] =
                value->kind == AST_IDENTIFIER ? value->name : ast_setting_text(arena, value).data;
    }
    if (!names[1] || dictionary_option(source, "HOST")) return;
    const struct chosen_table *table = find_chosen(selection, names[0], names[1]);
    struct table_name to = table ? table->to : (struct table_name){names[0], names[1]};
    if (!dictionary_option(source, "DB") && !text_equal(to.database, dictionary->to.database))
        ARENA_PUSH(arena, &source->options, {"DB"});
    EACH (option, &source->options) {
        if (text_equal(option->name, "DB"))
            option->value = ast_string(arena, slice_of(to.database));
        if (text_equal(option->name, "TABLE"))
            option->value = ast_string(arena, slice_of(to.table));
    }
}

int selection_rename(struct query *query, const struct selection *selection,
                     const struct chosen_table *table, const char *definition,
                     struct statement **out, struct error *err) {
    AUTO(buffer) text = {0};
    rename_mentions(selection, definition, &text);
    TRY(history_parse(slice_of(arena_text(&query->arena, buffer_slice(&text))), &query->arena, out,
                      err));
    struct create_table *create = &(*out)->create_table;
    create->name = table->to;
    create->uuid = NULL;
    rename_arguments(&query->arena, selection, table, &create->engine);
    if (create->dictionary)
        rename_source(&query->arena, selection, table, &create->dictionary->source);
    return 0;
}

int selection_partitions(struct query *query, const struct chosen_table *table,
                         const struct schema *schema, struct name_list *out, struct error *err) {
    EACH (clause, &table->element->partitions) {
        const char *id = NULL;
        TRY(partition_id_of_clause(schema, clause, &query->builder, &id, err));
        ARENA_PUSH(&query->arena, out, id);
    }
    return 0;
}

bool partition_is_chosen(const struct name_list *partitions, const char *id) {
    EACH (each, partitions)
        if (text_equal(*each, id)) return true;
    return !partitions->count;
}
