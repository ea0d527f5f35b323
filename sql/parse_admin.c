// SYSTEM and KILL.
#include "sql/grammar.h"
#include "sql/print.h"

static void read_drop_replica(struct parser *p, struct system_command *command) {
    command->replica = read_string(p, "a quoted replica name");
    if (parser_take(p, "FROM TABLE"))
        command->table = read_table_name(p);
    else if (parser_take(p, "FROM DATABASE"))
        command->table.database = read_name(p, "a database");
    else if (parser_take(p, "FROM ZKPATH"))
        command->keeper_path = read_string(p, "a quoted path");
    parser_refuse(p, "SYSTEM DROP REPLICA ...", "FROM SHARD");
}

static void read_sync_mode(struct parser *p, struct system_command *command) {
    static const char *const modes[] = {"STRICT", "LIGHTWEIGHT", "PULL"};
    for (size_t i = 0; i < COUNT_OF(modes) && !command->mode; i++)
        if (parser_take(p, modes[i])) command->mode = modes[i];
}

// DROP or CLEAR, some words, and CACHE.
static bool take_cache(struct parser *p, struct system_command *command) {
    struct parser ahead = *p;
    if (!parser_take(&ahead, "DROP") && !parser_take(&ahead, "CLEAR")) return false;
    bool is_ours = parser_sees(&ahead, "UNCOMPRESSED CACHE");
    for (int words = 0;
         words < 4 && ahead.token.kind == TOKEN_WORD && !parser_sees(&ahead, "REPLICA"); words++) {
        parser_advance(&ahead);
        if (!parser_take(&ahead, "CACHE")) continue;
        command->action = is_ours ? SYSTEM_DROP_UNCOMPRESSED_CACHE : SYSTEM_DROP_OTHER_CACHE;
        return *p = ahead, true;
    }
    return false;
}

static void read_system(struct parser *p, struct statement *out) {
    struct system_command *command = &out->system;
    struct token first = p->token;
    out->kind = STATEMENT_SYSTEM;
    if (parser_take(p, "RESTART REPLICAS")) {
        command->action = SYSTEM_RESTART_REPLICA;
        return read_on_cluster(p, out);
    }
    if (take_cache(p, command)) return read_on_cluster(p, out);
    command->stop = parser_take(p, "STOP");
    bool is_switch = command->stop || parser_take(p, "START");
    enum system_action last = is_switch ? SYSTEM_DISTRIBUTED_SENDS : SYSTEM_RELOAD_CONFIG;
    command->action = is_switch ? SYSTEM_MERGES : SYSTEM_SYNC_REPLICA;
    for (; !parser_take(p, system_action_name(command->action)); command->action++) {
        if (command->action != last) continue;
        if (first.kind != TOKEN_WORD) return parser_fail(p, "a SYSTEM command");
        while (p->token.kind == TOKEN_WORD) parser_advance(p);
        return parser_reject(p, ERR_NOT_IMPLEMENTED, "SYSTEM %.*s is not implemented",
                             (int)MIN(p->consumed - first.text.data, 60L), first.text.data);
    }
    read_on_cluster(p, out);
    if (command->action == SYSTEM_DROP_REPLICA) return read_drop_replica(p, command);
    bool needs_table =
        (!is_switch || command->action == SYSTEM_VIEW) && command->action != SYSTEM_FLUSH_LOGS &&
        command->action != SYSTEM_FLUSH_ASYNC_INSERTS && command->action != SYSTEM_RELOAD_USERS &&
        command->action != SYSTEM_RELOAD_CONFIG && command->action != SYSTEM_RELOAD_DICTIONARIES;
    if (command->action == SYSTEM_RELOAD_DICTIONARY && p->token.kind == TOKEN_STRING) {
        struct parser quoted = parser_start(slice_of(read_string(p, "a name")), p->arena, p->err);
        command->table = read_table_name(&quoted);
        if (quoted.failed || quoted.token.kind != TOKEN_END) parser_fail(p, "a dictionary's name");
    } else if (needs_table || (parser_sees_name(p) && !is_reserved_word(p->token.text)))
        command->table = read_table_name(p);
    // Flushing all logs covers those that are named.
    while (command->action == SYSTEM_FLUSH_LOGS && parser_take(p, ",")) read_table_name(p);
    if (command->action == SYSTEM_SYNC_REPLICA) read_sync_mode(p, command);
    read_on_cluster(p, out);
}

static void read_kill(struct parser *p, struct statement *out, enum statement_kind kind) {
    out->kind = kind;
    read_on_cluster(p, out);
    if (!parser_take(p, "WHERE")) return parser_fail(p, "WHERE");
    out->kill.where = read_expr(p);
    out->sync = parser_take(p, "SYNC");
    if (!out->sync && !parser_take(p, "ASYNC")) out->kill.test = parser_take(p, "TEST");
}

bool read_admin_statement(struct parser *p, struct statement *out) {
    if (parser_take(p, "SYSTEM")) {
        read_system(p, out);
    } else if (parser_take(p, "KILL QUERY")) {
        read_kill(p, out, STATEMENT_KILL_QUERY);
    } else if (parser_take(p, "KILL MUTATION")) {
        read_kill(p, out, STATEMENT_KILL_MUTATION);
    } else {
        return false;
    }
    return true;
}
