// ALTER TABLE, DELETE FROM, and the TTL clause.
#include "sql/grammar.h"
#include "sql/print.h"

// Whether `name =` follows a comma, so that a list of assignments goes on.
static bool take_assignment_comma(struct parser *p) {
    struct parser ahead = *p;
    if (!parser_take(&ahead, ",") || !parser_sees_name(&ahead)) return false;
    do parser_advance(&ahead);
    while (parser_take(&ahead, "."));
    return parser_sees(&ahead, "=") && parser_take(p, ",");
}

static struct assignment_list read_column_assignments(struct parser *p) {
    struct assignment_list list = {0};
    do {
        const char *name = read_column_name(p);
        parser_expect(p, "=");
        ARENA_PUSH(p->arena, &list, {name, read_expr(p)});
    } while (take_assignment_comma(p));
    return list;
}

// ALTER_KIND_COUNT if no command comes next. "PART" is taken for "PARTITION", and left there.
static enum alter_kind take_command(struct parser *p) {
    if (parser_take(p, "DROP DETACHED")) return ALTER_DROP_DETACHED;
    for (enum alter_kind kind = 0; kind < ALTER_KIND_COUNT; kind++) {
        struct parser ahead = *p;
        if (!parser_take(&ahead, alter_kind_name(kind))) continue;
        if (alters_partition(kind) && !parser_sees(&ahead, "PARTITION") &&
            !parser_sees(&ahead, "PART"))
            continue;
        *p = ahead;
        return kind;
    }
    return ALTER_KIND_COUNT;
}

// A comma that goes on with a list, and does not begin another command.
static bool take_list_comma(struct parser *p) {
    struct parser ahead = *p;
    return parser_take(&ahead, ",") && take_command(&ahead) == ALTER_KIND_COUNT &&
           parser_take(p, ",");
}

// False unless TO DISK or TO VOLUME comes next.
static bool take_destination(struct parser *p, const char **name, bool *is_volume) {
    *is_volume = parser_take(p, "TO VOLUME");
    if (!*is_volume && !parser_take(p, "TO DISK")) return false;
    *name = read_string(p, "a quoted name");
    return true;
}

static struct ttl_clause read_ttl_clause(struct parser *p) {
    struct ttl_clause clause = {.when = read_expr(p)};
    bool is_volume = false;
    if (take_destination(p, &clause.destination, &is_volume)) {
        clause.action = is_volume ? TTL_TO_VOLUME : TTL_TO_DISK;
    } else if (parser_take(p, "RECOMPRESS CODEC (")) {
        clause.action = TTL_RECOMPRESS;
        clause.list = read_codecs(p);
    } else {
        parser_take(p, "DELETE");
        if (parser_take(p, "WHERE")) clause.where = read_expr(p);
        if (!parser_take(p, "GROUP BY")) return clause;
        clause.action = TTL_GROUP_BY;
        do ARENA_PUSH(p->arena, &clause.list, read_expr(p));
        while (take_list_comma(p));
        if (parser_take(p, "SET")) clause.set = read_column_assignments(p);
    }
    return clause;
}

struct ttl_list read_ttl(struct parser *p) {
    struct ttl_list list = {0};
    do ARENA_PUSH(p->arena, &list, read_ttl_clause(p));
    while (take_list_comma(p));
    return list;
}

static void read_place(struct parser *p, struct alter_command *command) {
    if (parser_take(p, "AFTER"))
        command->other = read_column_name(p);
    else
        command->first = parser_take(p, "FIRST");
}

static bool take_one_of(struct parser *p, const char *const *words, size_t count,
                        const char **out) {
    for (size_t i = 0; i < count; i++)
        if (parser_take(p, words[i])) return *out = words[i], true;
    return false;
}

static void read_modified_column(struct parser *p, struct alter_command *command) {
    // The first six can be removed; any of them can stand where a type is left out.
    static const char *const words[] = {"DEFAULT", "MATERIALIZED", "ALIAS", "CODEC", "COMMENT",
                                        "TTL",     "EPHEMERAL",    "FIRST", "AFTER"};
    command->column.name = read_column_name(p);
    parser_refuse(p, "MODIFY COLUMN ...", "MODIFY SETTING|RESET SETTING|REMOVE SETTINGS");
    if (parser_take(p, "REMOVE")) {
        if (!take_one_of(p, words, 6, &command->removes))
            parser_fail(p, "DEFAULT, MATERIALIZED, ALIAS, CODEC, COMMENT or TTL");
        return;
    }
    struct parser ahead = *p;
    if (!take_one_of(&ahead, words, COUNT_OF(words), &(const char *){NULL})) {
        parser_take(p, "TYPE");
        command->column.type = read_type(p);
    }
    read_column_details(p, &command->column, NULL);
    read_place(p, command);
}

static void read_settings(struct parser *p, struct alter_command *command) {
    bool modifies = command->kind == ALTER_MODIFY_SETTING;
    do {
        struct assignment setting = {read_name(p, "a setting's name"), NULL};
        if (modifies) parser_expect(p, "=");
        if (modifies && !(setting.value = read_literal(p))) parser_fail(p, "a value");
        ARENA_PUSH(p->arena, &command->assignments, setting);
    } while (take_list_comma(p));
}

static void read_mutation(struct parser *p, struct alter_command *command) {
    enum alter_kind kind = command->kind;
    if (kind == ALTER_UPDATE)
        command->assignments = read_column_assignments(p);
    else if (kind != ALTER_DELETE && kind < ALTER_MATERIALIZE_TTL)
        command->name = read_column_name(p);
    if (parser_sees(p, "IN PARTITION") && parser_take(p, "IN"))
        read_partition(p, &command->partition);
    if (kind != ALTER_UPDATE && kind != ALTER_DELETE) return;
    parser_expect(p, "WHERE");
    command->expr = read_expr(p);
}

static void read_partition_command(struct parser *p, struct alter_command *command) {
    if (parser_take(p, "PART"))
        command->name = read_string(p, "a quoted part name");
    else if (!parser_sees(p, "PARTITION"))
        parser_fail(p, "PARTITION or PART");
    else if (!parser_take(p, "PARTITION ALL"))
        read_partition(p, &command->partition);
    bool copies = command->kind == ALTER_REPLACE_PARTITION ||
                  (command->kind == ALTER_ATTACH_PARTITION && parser_sees(p, "FROM"));
    bool moves = command->kind == ALTER_MOVE_PARTITION &&
                 !take_destination(p, &command->other, &command->to_volume);
    if (!copies && !moves) return;
    parser_expect(p, copies ? "FROM" : "TO TABLE");
    command->table = read_table_name(p);
}

static void read_operands(struct parser *p, struct alter_command *command) {
    switch (command->kind) {
    case ALTER_ADD_COLUMN: command->column = read_column(p, NULL); return read_place(p, command);
    case ALTER_ADD_INDEX: command->index = read_index(p); return read_place(p, command);
    case ALTER_ADD_PROJECTION:
        command->projection = read_projection(p);
        return read_place(p, command);
    case ALTER_MODIFY_QUERY: command->select = read_select(p); return;
    case ALTER_MODIFY_REFRESH: command->refresh = read_refresh(p); return;
    case ALTER_ADD_CONSTRAINT: command->constraint = read_constraint(p); return;
    case ALTER_DROP_CONSTRAINT:
    case ALTER_DROP_INDEX:
    case ALTER_DROP_PROJECTION:
    case ALTER_DROP_COLUMN: command->name = read_column_name(p); return;
    case ALTER_RENAME_COLUMN:
        command->name = read_column_name(p);
        parser_expect(p, "TO");
        command->other = read_column_name(p);
        return;
    case ALTER_MODIFY_COLUMN: return read_modified_column(p, command);
    case ALTER_COMMENT_COLUMN: command->name = read_column_name(p); __attribute__((fallthrough));
    case ALTER_MODIFY_COMMENT: command->other = read_string(p, "a quoted comment"); return;
    case ALTER_MODIFY_SAMPLE_BY:
    case ALTER_MODIFY_ORDER_BY: command->expr = read_expr(p); return;
    case ALTER_MODIFY_TTL: command->ttl = read_ttl(p); return;
    case ALTER_REMOVE_SAMPLE_BY:
    case ALTER_REMOVE_TTL: return;
    case ALTER_MODIFY_SETTING:
    case ALTER_RESET_SETTING: return read_settings(p, command);
    case ALTER_UPDATE ... ALTER_REWRITE_PARTS: return read_mutation(p, command);
    case ALTER_DROP_PARTITION ... ALTER_DROP_DETACHED: return read_partition_command(p, command);
    case ALTER_KIND_COUNT: break;
    }
    parser_refuse(p, "ALTER TABLE ...",
                  "ADD STATISTICS|CLEAR INDEX|"
                  "CLEAR PROJECTION|ADD|DROP|MODIFY|CLEAR|FETCH|FORGET|FREEZE|UNFREEZE|MATERIALIZE|"
                  "REMOVE|APPLY");
    parser_fail(p, "a command, such as ADD COLUMN, UPDATE or DROP PARTITION");
}

void read_alter(struct parser *p, struct statement *out) {
    out->kind = STATEMENT_ALTER;
    out->alter.table = read_table_name(p);
    read_on_cluster(p, out);
    do {
        bool is_enclosed = parser_take(p, "(");
        struct alter_command command = {.kind = take_command(p)};
        if (parser_take(p, "ALTER COLUMN")) command.kind = ALTER_MODIFY_COLUMN;
        bool adds = command.kind < ALTER_KIND_COUNT &&
                    text_starts_with(alter_kind_name(command.kind), "ADD");
        command.if_exists = parser_take(p, adds ? "IF NOT EXISTS" : "IF EXISTS");
        read_operands(p, &command);
        if (is_enclosed) parser_expect(p, ")");
        ARENA_PUSH(p->arena, &out->alter.commands, command);
    } while (parser_take(p, ","));
}

void read_delete_from(struct parser *p, struct statement *out) {
    struct alter_command command = {.kind = ALTER_DELETE};
    out->kind = STATEMENT_ALTER;
    out->alter = (struct alter){read_table_name(p), .is_delete_from = true};
    read_on_cluster(p, out);
    read_mutation(p, &command);
    ARENA_PUSH(p->arena, &out->alter.commands, command);
}

// It is a mutation that the statement waits for.
void read_update(struct parser *p, struct statement *out) {
    struct alter_command command = {.kind = ALTER_UPDATE};
    out->kind = STATEMENT_ALTER;
    out->alter.table = read_table_name(p);
    read_on_cluster(p, out);
    parser_expect(p, "SET");
    read_mutation(p, &command);
    ARENA_PUSH(p->arena, &out->alter.commands, command);
    ARENA_PUSH(p->arena, &out->settings, {"mutations_sync", ast_uint(p->arena, 2)});
}

bool read_index_statement(struct parser *p, struct statement *out) {
    bool adds = parser_take(p, "CREATE INDEX");
    if (!adds && !parser_take(p, "DROP INDEX")) return false;
    struct alter_command command = {.kind = adds ? ALTER_ADD_INDEX : ALTER_DROP_INDEX};
    command.if_exists = parser_take(p, adds ? "IF NOT EXISTS" : "IF EXISTS");
    const char *name = read_name(p, "an index's name");
    parser_expect(p, "ON");
    out->kind = STATEMENT_ALTER;
    out->alter.table = read_table_name(p);
    read_on_cluster(p, out);
    if (adds)
        command.index = read_index_named(p, name);
    else
        command.name = name;
    ARENA_PUSH(p->arena, &out->alter.commands, command);
    return true;
}
