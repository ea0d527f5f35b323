// SYSTEM, and the statements about users and their rights.
#include <ctype.h>

#include "sql/grammar.h"
#include "sql/print.h"

static void read_drop_replica(struct parser *p, struct system_command *command) {
    command->replica = read_string(p, "a quoted replica name");
    if (parser_take(p, "FROM TABLE"))
        command->table = read_table_name(p);
    else if (parser_take(p, "FROM ZKPATH"))
        command->keeper_path = read_string(p, "a quoted path");
    parser_refuse(p, "SYSTEM DROP REPLICA ...", "FROM DATABASE|FROM SHARD");
}

static void read_sync_mode(struct parser *p, struct system_command *command) {
    static const char *const modes[] = {"STRICT", "LIGHTWEIGHT", "PULL"};
    for (size_t i = 0; i < COUNT_OF(modes) && !command->mode; i++)
        if (parser_take(p, modes[i])) command->mode = modes[i];
}

static void read_system(struct parser *p, struct statement *out) {
    struct system_command *command = &out->system;
    struct token first = p->token;
    out->kind = STATEMENT_SYSTEM;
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
        command->action != SYSTEM_FLUSH_ASYNC_INSERTS && command->action != SYSTEM_RELOAD_CONFIG;
    if (needs_table || (parser_sees_name(p) && !is_reserved_word(p->token.text)))
        command->table = read_table_name(p);
    // Flushing all logs covers those that are named.
    while (command->action == SYSTEM_FLUSH_LOGS && parser_take(p, ",")) read_table_name(p);
    if (command->action == SYSTEM_SYNC_REPLICA) read_sync_mode(p, command);
    read_on_cluster(p, out);
}

static void read_identification(struct parser *p, struct create_user *user) {
    if (parser_take(p, "WITH no_password")) return;
    bool hashed = parser_take(p, "WITH sha256_hash");
    if (!hashed && !parser_take(p, "WITH sha256_password") &&
        !parser_take(p, "WITH plaintext_password") && parser_take(p, "WITH"))
        parser_reject(p, ERR_NOT_IMPLEMENTED, "IDENTIFIED WITH %s is not implemented",
                      read_name(p, "a method"));
    parser_expect(p, "BY");
    user->password_kind = hashed ? PASSWORD_SHA256 : PASSWORD_PLAIN;
    user->password = read_string(p, "a quoted password");
    if (hashed && parser_take(p, "SALT")) user->salt = read_string(p, "a quoted salt");
}

static void read_create_user(struct parser *p, struct statement *out, bool or_replace) {
    struct create_user *user = &out->create_user;
    out->kind = STATEMENT_CREATE_USER;
    out->if_exists = parser_take(p, "IF NOT EXISTS");
    user->or_replace = or_replace || parser_take(p, "OR REPLACE");
    user->name = read_name_or_string(p, "a user's name");
    read_on_cluster(p, out);
    if (parser_take(p, "IDENTIFIED"))
        read_identification(p, user);
    else
        parser_take(p, "NOT IDENTIFIED");
    read_on_cluster(p, out);
    parser_take(p, "HOST ANY");
    if (parser_take(p, "SETTINGS PROFILE"))
        user->profile = read_name_or_string(p, "a profile's name");
    parser_refuse(p, "CREATE USER ...",
                  "HOST|DEFAULT ROLE|DEFAULT DATABASE|SETTINGS|GRANTEES|VALID");
}

static void read_create_profile(struct parser *p, struct statement *out) {
    struct create_profile *profile = &out->create_profile;
    out->kind = STATEMENT_CREATE_PROFILE;
    out->if_exists = parser_take(p, "IF NOT EXISTS");
    profile->or_replace = parser_take(p, "OR REPLACE");
    profile->name = read_name_or_string(p, "a profile's name");
    read_on_cluster(p, out);
    if (parser_take(p, "SETTINGS")) read_assignments(p, &profile->settings);
    parser_refuse(p, "CREATE SETTINGS PROFILE ...", "MIN|MAX|CONST|READONLY|WRITABLE|TO");
}

static void read_drop_named(struct parser *p, struct statement *out, enum statement_kind kind) {
    out->kind = kind;
    out->if_exists = parser_take(p, "IF EXISTS");
    out->name = read_name_or_string(p, "a name");
    read_on_cluster(p, out);
}

static const char *read_privilege(struct parser *p) {
    AUTO(buffer) name = {0};
    while (p->token.kind == TOKEN_WORD && !parser_sees(p, "ON") && !parser_sees(p, "TO") &&
           !parser_sees(p, "FROM")) {
        if (name.size) buffer_put(&name, ' ');
        for (size_t i = 0; i < p->token.text.size; i++)
            buffer_put(&name, (char)toupper((unsigned char)p->token.text.data[i]));
        parser_advance(p);
    }
    if (!name.size) parser_fail(p, "a privilege");
    if (parser_sees(p, "(") || parser_sees(p, "TO") || parser_sees(p, "FROM"))
        parser_reject(p, ERR_NOT_IMPLEMENTED, "Roles and grants on columns are not implemented");
    return arena_text(p->arena, buffer_slice(&name));
}

static const char *read_name_or_any(struct parser *p) {
    return parser_take(p, "*") ? "*" : read_name(p, "a name or *");
}

static void read_grant(struct parser *p, struct statement *out, enum statement_kind kind) {
    struct grant *grant = &out->grant;
    out->kind = kind;
    read_on_cluster(p, out);
    parser_refuse(p, "REVOKE", "GRANT OPTION FOR");
    do ARENA_PUSH(p->arena, &grant->privileges, read_privilege(p));
    while (parser_take(p, ","));
    parser_expect(p, "ON");
    grant->on.table = read_name_or_any(p);
    if (parser_take(p, ".")) grant->on = (struct table_name){grant->on.table, read_name_or_any(p)};
    parser_expect(p, kind == STATEMENT_GRANT ? "TO" : "FROM");
    do ARENA_PUSH(p->arena, &grant->users, read_name_or_string(p, "a user's name"));
    while (parser_take(p, ","));
    grant->with_grant_option = kind == STATEMENT_GRANT && parser_take(p, "WITH GRANT OPTION");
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
    } else if (parser_take(p, "CREATE USER")) {
        read_create_user(p, out, false);
    } else if (parser_take(p, "CREATE OR REPLACE USER")) {
        read_create_user(p, out, true);
    } else if (parser_take(p, "DROP USER")) {
        read_drop_named(p, out, STATEMENT_DROP_USER);
    } else if (parser_take(p, "CREATE SETTINGS PROFILE") || parser_take(p, "CREATE PROFILE")) {
        read_create_profile(p, out);
    } else if (parser_take(p, "DROP SETTINGS PROFILE") || parser_take(p, "DROP PROFILE")) {
        read_drop_named(p, out, STATEMENT_DROP_PROFILE);
    } else if (parser_take(p, "KILL QUERY")) {
        read_kill(p, out, STATEMENT_KILL_QUERY);
    } else if (parser_take(p, "KILL MUTATION")) {
        read_kill(p, out, STATEMENT_KILL_MUTATION);
    } else if (parser_take(p, "GRANT")) {
        read_grant(p, out, STATEMENT_GRANT);
    } else if (parser_take(p, "REVOKE")) {
        read_grant(p, out, STATEMENT_REVOKE);
    } else {
        return false;
    }
    return true;
}
