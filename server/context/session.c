// Logging in, and what a session keeps.
#include <stdio.h>

#include "server/access/access.h"
#include "server/access/login.h"
#include "server/context/databases.h"
#include "server/context/profiles.h"
#include "server/context/temporary.h"

// `user` is NULL for the server's own work.
static int start_session(struct session *session, const struct config *config,
                         const struct entities *entities, const struct entity *user,
                         struct error *err) {
    const char *database = user ? user->clauses.default_database : NULL;
    *session = (struct session){.settings = *query_settings_default()};
    if (user) session->user_id = user->id;
    snprintf(session->user, sizeof session->user, "%s", user ? user->key : "");
    snprintf(session->database, sizeof session->database, "%s",
             database ? database : config->default_database);
    AUTO(arena) arena = {0};
    return profiles_apply(&session->settings,
                          authority_create(entities, user, (struct role_set){0}, &arena),
                          xml_text(config->root, "default_profile", "default"), err);
}

void session_init_trusted(struct session *session, const struct server *server) {
    AUTO(entities) *entities = access_entities();
    struct error error;
    if (start_session(session, server->config, entities, NULL, &error))
        log_warning("Cannot apply the default profile: %s", error.message);
    session->trusted = true;
    session->settings.readonly = 0;
    session->settings.allow_ddl = true;
    session->settings.constraints = NULL;
}

int session_login(struct session *session, const struct server *server, const char *name,
                  const char *password, const char *address, struct error *err) {
    AUTO(entities) *entities = access_entities();
    const struct entity *user = entities_find(entities, ENTITY_USER, name);
    const char *problem =
        password && !user_has_password(user, password) && user ? "the password is wrong"
        : !user                                                ? "there is no such user"
        : user_has_expired(user)                               ? "its VALID UNTIL has passed"
        : password && !user_admits_host(user, address)         ? "it may not connect from there"
                                                               : NULL;
    if (!problem) return start_session(session, server->config, entities, user, err);
    // Only the log tells the cause. An unknown name may be a password in the wrong field.
    log_info("Refused a login from %s%s%s: %s", address, user ? " as " : "", user ? name : "",
             problem);
    return FAIL_HINT(err, ERR_AUTHENTICATION_FAILED,
                     "Check the name, the password and the hosts that the user may connect from.",
                     "%s: Authentication failed: password is incorrect, or there is no user with "
                     "such name",
                     name);
}

int session_use(struct session *session, const char *database, struct error *err) {
    TRY(database_require(database, err));
    snprintf(session->database, sizeof session->database, "%s", database);
    return 0;
}

int query_use(struct query *query, const char *database, struct error *err) {
    TRY(database_require(database, err));
    query->database = query->functions.database = arena_strdup(&query->arena, database);
    return 0;
}

void session_cleanup(struct session *session) {
    temporary_list_cleanup(&session->temporaries);
    buffer_cleanup(&session->parameters);
}
