// Users, their settings profiles and their rights.
#include "base/random.h"
#include "server/access/access.h"
#include "server/context/statement.h"

// Done before the statement is sent to a cluster, so that no password reaches ZooKeeper.
static int hash_password(struct query *query, struct statement *statement, struct error *err) {
    struct create_user *create = &statement->create_user;
    if (!*create->name || strlen(create->name) >= NAME_SIZE)
        return FAIL(err, ERR_BAD_ARGUMENTS, "A user's name has 1 to %d bytes", NAME_SIZE - 1);
    if (create->password_kind != PASSWORD_PLAIN) return 0;
    char noise[32];
    AUTO(buffer) salt = {0};
    random_bytes(noise, sizeof noise);
    buffer_put_hex(&salt, SLICE(noise, sizeof noise));
    create->salt = arena_text(&query->arena, buffer_slice(&salt));
    create->password = arena_strdup(
        &query->arena, password_digest(DIGEST_SHA256, create->password, create->salt).text);
    create->password_kind = PASSWORD_SHA256;
    return 0;
}

static int run_change(struct query *query, const struct statement *statement, struct error *err) {
    struct query_settings trial = *query_settings_default();
    if (statement->kind == STATEMENT_CREATE_PROFILE)
        TRY(settings_define(&trial, &statement->create_profile.settings, err));
    if (statement->kind == STATEMENT_CREATE_USER && statement->create_user.profile)
        TRY(settings_apply_profile(&trial, query->server, statement->create_user.profile, err));
    return access_change(query->server->access, statement, query->commit_with, err);
}

REGISTER(statement_handler, create_user) = {
    .kind = STATEMENT_CREATE_USER, .prepare = hash_password, .run = run_change};
REGISTER(statement_handler, drop_user) = {.kind = STATEMENT_DROP_USER, .run = run_change};
REGISTER(statement_handler, grant) = {.kind = STATEMENT_GRANT, .run = run_change};
REGISTER(statement_handler, revoke) = {.kind = STATEMENT_REVOKE, .run = run_change};
REGISTER(statement_handler, create_profile) = {.kind = STATEMENT_CREATE_PROFILE, .run = run_change};
REGISTER(statement_handler, drop_profile) = {.kind = STATEMENT_DROP_PROFILE, .run = run_change};
