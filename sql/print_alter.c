// ALTER TABLE, DELETE FROM, and the TTL clause.
#include "sql/put.h"

const char *alter_kind_name(enum alter_kind kind) {
    static const char *const names[ALTER_KIND_COUNT] = {
        [ALTER_ADD_COLUMN] = "ADD COLUMN",
        [ALTER_DROP_COLUMN] = "DROP COLUMN",
        [ALTER_RENAME_COLUMN] = "RENAME COLUMN",
        [ALTER_MODIFY_COLUMN] = "MODIFY COLUMN",
        [ALTER_COMMENT_COLUMN] = "COMMENT COLUMN",
        [ALTER_MODIFY_ORDER_BY] = "MODIFY ORDER BY",
        [ALTER_MODIFY_SAMPLE_BY] = "MODIFY SAMPLE BY",
        [ALTER_REMOVE_SAMPLE_BY] = "REMOVE SAMPLE BY",
        [ALTER_ADD_CONSTRAINT] = "ADD CONSTRAINT",
        [ALTER_DROP_CONSTRAINT] = "DROP CONSTRAINT",
        [ALTER_MODIFY_TTL] = "MODIFY TTL",
        [ALTER_REMOVE_TTL] = "REMOVE TTL",
        [ALTER_ADD_INDEX] = "ADD INDEX",
        [ALTER_DROP_INDEX] = "DROP INDEX",
        [ALTER_ADD_PROJECTION] = "ADD PROJECTION",
        [ALTER_DROP_PROJECTION] = "DROP PROJECTION",
        [ALTER_MATERIALIZE_INDEX] = "MATERIALIZE INDEX",
        [ALTER_MATERIALIZE_PROJECTION] = "MATERIALIZE PROJECTION",
        [ALTER_MODIFY_QUERY] = "MODIFY QUERY",
        [ALTER_MODIFY_REFRESH] = "MODIFY REFRESH",
        [ALTER_MODIFY_SETTING] = "MODIFY SETTING",
        [ALTER_RESET_SETTING] = "RESET SETTING",
        [ALTER_MODIFY_COMMENT] = "MODIFY COMMENT",
        [ALTER_UPDATE] = "UPDATE",
        [ALTER_DELETE] = "DELETE",
        [ALTER_CLEAR_COLUMN] = "CLEAR COLUMN",
        [ALTER_MATERIALIZE_COLUMN] = "MATERIALIZE COLUMN",
        [ALTER_MATERIALIZE_TTL] = "MATERIALIZE TTL",
        [ALTER_REWRITE_PARTS] = "REWRITE PARTS",
        [ALTER_DROP_PARTITION] = "DROP",
        [ALTER_DETACH_PARTITION] = "DETACH",
        [ALTER_ATTACH_PARTITION] = "ATTACH",
        [ALTER_REPLACE_PARTITION] = "REPLACE",
        [ALTER_MOVE_PARTITION] = "MOVE",
        [ALTER_DROP_DETACHED] = "DROP DETACHED",
    };
    return names[kind];
}

static void put_assigned(struct buffer *out, const char *before,
                         const struct assignment_list *list) {
    EACH (item, list) {
        put_name(out, item == list->items ? before : ", ", item->name);
        put_expr(out, " = ", item->value);
    }
}

void put_ttl(struct buffer *out, const char *before, const struct ttl_list *ttl) {
    EACH (clause, ttl) {
        put_expr(out, clause == ttl->items ? before : ", ", clause->when);
        put_expr(out, " WHERE ", clause->where);
        put_string(out, clause->action == TTL_TO_DISK ? " TO DISK " : " TO VOLUME ",
                   clause->destination);
        if (clause->action == TTL_RECOMPRESS) put_codecs(out, " RECOMPRESS ", &clause->list);
        if (clause->action != TTL_GROUP_BY) continue;
        buffer_puts(out, " GROUP BY ");
        print_expr_list(out, &clause->list);
        put_assigned(out, " SET ", &clause->set);
    }
}

static void print_partition_operands(struct buffer *out, const struct alter_command *command) {
    put_string(out, " PART ", command->name);
    put_partition(out, " ", &command->partition);
    if (!command->name && !command->partition.id && !command->partition.value)
        buffer_puts(out, " PARTITION ALL");
    put_table(out, command->kind == ALTER_MOVE_PARTITION ? " TO TABLE " : " FROM ", command->table);
    put_string(out, command->to_volume ? " TO VOLUME " : " TO DISK ", command->other);
}

static void print_operands(struct buffer *out, const struct alter_command *command) {
    enum alter_kind kind = command->kind;
    if (alters_partition(kind)) return print_partition_operands(out, command);
    put_name(out, " ", command->name);
    put_column(out, " ", &command->column);
    put_constraint(out, " ", &command->constraint);
    if (command->index.name || command->projection.name || alters_view(kind)) buffer_put(out, ' ');
    if (command->index.name) print_index(out, &command->index);
    if (command->projection.name) print_projection(out, &command->projection);
    if (command->select) print_select(out, command->select);
    if (command->refresh) print_refresh(out, command->refresh);
    if (command->removes) buffer_printf(out, " REMOVE %s", command->removes);
    if (command->first) buffer_puts(out, " FIRST");
    if (kind == ALTER_COMMENT_COLUMN || kind == ALTER_MODIFY_COMMENT)
        put_string(out, " ", command->other);
    else
        put_name(out, kind == ALTER_RENAME_COLUMN ? " TO " : " AFTER ", command->other);
    put_ttl(out, " ", &command->ttl);
    put_assigned(out, " ", &command->assignments);
    put_partition(out, " IN ", &command->partition);
    put_expr(out, alters_rows(kind) ? " WHERE " : " ", command->expr);
}

void print_alter_command(struct buffer *out, const struct alter_command *command) {
    const char *verb = alter_kind_name(command->kind);
    buffer_puts(out, verb);
    if (command->if_exists)
        buffer_puts(out, text_starts_with(verb, "ADD") ? " IF NOT EXISTS" : " IF EXISTS");
    print_operands(out, command);
}

void print_alter(struct buffer *out, const struct statement *statement) {
    const struct alter *alter = &statement->alter;
    put_table(out, alter->is_delete_from ? "DELETE FROM " : "ALTER TABLE ", alter->table);
    put_cluster(out, statement);
    if (alter->is_delete_from) return print_operands(out, alter->commands.items);
    EACH (command, &alter->commands) {
        buffer_puts(out, command == alter->commands.items ? " " : ", ");
        print_alter_command(out, command);
    }
}
