#include "sql/backup.h"

#include "sql/grammar.h"
#include "sql/put.h"

// Takes a comma, unless it begins the next element.
static bool list_goes_on(struct parser *p) {
    static const char *const starts[] = {", TABLE", ", VIEW", ", DATABASE", ", ALL"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (parser_sees(p, starts[i])) return false;
    return parser_take(p, ",");
}

static struct table_name read_database(struct parser *p) {
    return (struct table_name){read_name(p, "a database's name"), NULL};
}

static void read_table_element(struct parser *p, struct backup_element *out) {
    out->name = read_table_name(p);
    if (parser_take(p, "AS")) out->as = read_table_name(p);
    if (!parser_take(p, "PARTITION") && !parser_take(p, "PARTITIONS")) return;
    do {
        struct partition_clause partition = {0};
        if (parser_take(p, "ID"))
            partition.id = read_string(p, "a quoted partition id");
        else
            partition.value = read_expr(p);
        ARENA_PUSH(p->arena, &out->partitions, partition);
    } while (list_goes_on(p));
}

static void read_exceptions(struct parser *p, struct backup_element *out) {
    while (parser_take(p, "EXCEPT")) {
        bool are_tables = parser_take(p, "TABLE") || parser_take(p, "TABLES");
        if (!are_tables && !parser_take(p, "DATABASE")) parser_expect(p, "DATABASES");
        do ARENA_PUSH(p->arena, &out->excepted, are_tables ? read_table_name(p) : read_database(p));
        while (list_goes_on(p));
    }
}

static void read_element(struct parser *p, struct backup_element *out) {
    parser_refuse(p, "A backup of a", "TEMPORARY TABLE");
    if (parser_take(p, "TABLE") || parser_take(p, "VIEW") || parser_take(p, "DICTIONARY"))
        return read_table_element(p, out);
    if (parser_take(p, "DATABASE")) {
        out->name = read_database(p);
        if (parser_take(p, "AS")) out->as = read_database(p);
    } else if (!parser_take(p, "ALL")) {
        parser_fail(p, "TABLE, DATABASE or ALL");
    }
    read_exceptions(p, out);
}

static struct ast *read_place(struct parser *p) {
    const char *kind = read_name(p, "File or Disk");
    parser_expect(p, "(");
    struct ast_list arguments = read_list_until(p, ")");
    return make_call(p, kind, arguments.items, arguments.count);
}

static void read_option(struct parser *p, struct backup_statement *out) {
    const char *name = read_name(p, "a setting's name");
    parser_expect(p, "=");
    if (text_equal(name, "base_backup"))
        out->base = read_place(p);
    else
        ARENA_PUSH(p->arena, &out->options, {name, read_setting_value(p)});
}

bool read_backup_statement(struct parser *p, struct statement *out) {
    bool restores = parser_take(p, "RESTORE");
    if (!restores && !parser_take(p, "BACKUP")) return false;
    out->kind = restores ? STATEMENT_RESTORE : STATEMENT_BACKUP;
    struct backup_statement *backup = out->backup = ARENA_NEW(p->arena, backup_statement);
    do {
        struct backup_element element = {0};
        read_element(p, &element);
        ARENA_PUSH(p->arena, &backup->elements, element);
    } while (parser_take(p, ","));
    read_on_cluster(p, out);
    parser_expect(p, restores ? "FROM" : "TO");
    backup->place = read_place(p);
    for (bool more = parser_take(p, "SETTINGS"); more; more = parser_take(p, ","))
        read_option(p, backup);
    backup->async = !parser_take(p, "SYNC") && parser_take(p, "ASYNC");
    return true;
}

static void put_object(struct buffer *out, const char *before_table, const char *before_database,
                       struct table_name name) {
    if (name.table)
        put_table(out, before_table, name);
    else
        put_name(out, before_database, name.database);
}

static void print_element(struct buffer *out, const struct backup_element *element) {
    if (!element->name.table && !element->name.database) buffer_puts(out, " ALL");
    put_object(out, " TABLE ", " DATABASE ", element->name);
    put_object(out, " AS ", " AS ", element->as);
    EACH (partition, &element->partitions) {
        buffer_puts(out, partition == element->partitions.items ? " PARTITIONS" : ",");
        put_string(out, " ID ", partition->id);
        put_expr(out, " ", partition->value);
    }
    EACH (name, &element->excepted) put_object(out, " EXCEPT TABLE ", " EXCEPT DATABASE ", *name);
}

void print_backup(struct buffer *out, const struct statement *statement) {
    const struct backup_statement *backup = statement->backup;
    bool restores = statement->kind == STATEMENT_RESTORE;
    buffer_puts(out, restores ? "RESTORE" : "BACKUP");
    EACH (element, &backup->elements) {
        if (element != backup->elements.items) buffer_put(out, ',');
        print_element(out, element);
    }
    put_cluster(out, statement);
    put_expr(out, restores ? " FROM " : " TO ", backup->place);
    print_settings(out, &backup->options);
    put_expr(out,
             backup->options.count ? ", base_backup = " : " SETTINGS base_backup = ", backup->base);
    if (backup->async) buffer_puts(out, " ASYNC");
}
