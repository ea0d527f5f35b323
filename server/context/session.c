// Logging in, and the settings profiles of users.xml.
#include <stdio.h>

#include "server/access/access.h"
#include "server/context/databases.h"
#include "server/context/temporary.h"
#include "sql/parser.h"

enum { MAX_PROFILE_DEPTH = 16 };

// A profile may go on after it has set `readonly`.
static int define(struct query_settings *settings, const char *name, struct slice value,
                  struct error *err) {
    uint64_t readonly = settings->readonly;
    settings->readonly = 0;
    int code = query_settings_set(settings, slice_of(name), value, err);
    if (code || !text_equal(name, "readonly")) settings->readonly = readonly;
    return code;
}

static int apply_profile(const struct config *config, const char *name, size_t depth,
                         struct query_settings *settings, struct error *err) {
    const struct xml *profile = xml_find(xml_find(config->users, "profiles"), name);
    if (!profile && text_equal(name, "default")) return 0;
    if (!profile)
        return FAIL(err, ERR_THERE_IS_NO_PROFILE, "There is no settings profile `%s`", name);
    if (depth > MAX_PROFILE_DEPTH)
        return FAIL(err, ERR_TOO_DEEP_RECURSION, "The profile `%s` inherits from itself", name);
    for (size_t i = 0; i < profile->children.count; i++) {
        const struct xml *entry = profile->children.items[i];
        TRY(text_equal(entry->name, "profile")
                ? apply_profile(config, entry->text, depth + 1, settings, err)
                : define(settings, entry->name, slice_of(entry->text), err));
    }
    return 0;
}

static int start_session(struct session *session, const struct config *config, const char *user,
                         const struct xml *xml, struct error *err) {
    *session = (struct session){.settings = *query_settings_default()};
    snprintf(session->user, sizeof session->user, "%s", user);
    snprintf(session->database, sizeof session->database, "%s",
             xml_text(xml, "default_database", config->default_database));
    const char *common = xml_text(config->root, "default_profile", "default");
    const char *own = xml_text(xml, "profile", common);
    TRY(apply_profile(config, common, 0, &session->settings, err));
    return text_equal(own, common) ? 0 : apply_profile(config, own, 0, &session->settings, err);
}

static int check_quota(const struct xml *quota, struct error *err) {
    for (size_t i = 0; i < quota->children.count; i++) {
        const struct xml *interval = quota->children.items[i];
        for (size_t j = 0; j < interval->children.count; j++) {
            const struct xml *limit = interval->children.items[j];
            if (!text_equal(limit->name, "duration") && !text_equal(limit->text, "0"))
                return FAIL(err, ERR_NOT_IMPLEMENTED,
                            "Quotas are not implemented, but `%s` limits <%s>", quota->name,
                            limit->name);
        }
    }
    return 0;
}

int profiles_check(const struct config *config, struct error *err) {
    const struct xml *users = xml_find(config->users, "users");
    for (size_t i = 0; i <= (users ? users->children.count : 0); i++) {
        const struct xml *user = i ? users->children.items[i - 1] : NULL;
        const struct xml *quota = xml_find(user, "quota");
        if (quota) quota = xml_find(xml_find(config->users, "quotas"), quota->text);
        struct session scratch;
        if (start_session(&scratch, config, "", user, err) || (quota && check_quota(quota, err))) {
            error_prefix(err, "In users.xml, for %s: ", user ? user->name : "the default profile");
            return error_nonzero(err->code);
        }
    }
    return 0;
}

void session_init_trusted(struct session *session, const struct server *server) {
    struct error error;
    int refused_at_start = start_session(session, server->config, "", NULL, &error);
    ASSERT(!refused_at_start);
    session->trusted = true;
    session->settings.readonly = 0;
    session->settings.allow_ddl = true;
}

int settings_apply_profile(struct query_settings *settings, const struct server *server,
                           const char *name, struct error *err) {
    AUTO(arena) arena = {0};
    const char *sql = access_profile(server->access, name, &arena);
    struct statement *set = NULL;
    if (!sql) return apply_profile(server->config, name, 0, settings, err);
    if (*sql) TRY(parse_statement(slice_of(sql), &arena, &set, err));
    return set ? settings_define(settings, &set->settings, err) : 0;
}

int settings_define(struct query_settings *settings, const struct assignment_list *list,
                    struct error *err) {
    AUTO(arena) arena = {0};
    for (const struct assignment *item = list->items; item < list->items + list->count; item++) {
        if (!item->value)
            return FAIL(err, ERR_BAD_ARGUMENTS, "A profile needs a value for %s", item->name);
        TRY(define(settings, item->name, ast_setting_text(&arena, item->value), err));
    }
    return 0;
}

int session_login(struct session *session, const struct server *server, const char *user,
                  const char *password, const char *address, struct error *err) {
    const struct xml *xml = NULL;
    TRY(access_login(server->access, user, password, address, &xml, err));
    TRY(start_session(session, server->config, user, xml, err));
    AUTO(arena) arena = {0};
    const char *profile = access_user_profile(server->access, user, &arena);
    return profile ? settings_apply_profile(&session->settings, server, profile, err) : 0;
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

void session_cleanup(struct session *session) { temporary_list_cleanup(&session->temporaries); }
