#include "server/access/access.h"

#include "base/map.h"
#include "base/mutex.h"
#include "sql/print.h"
#include "storage/catalog/catalog.h"

static const char KEY_PREFIX[] = "user/";
static const char PROFILE_PREFIX[] = "profile/"; // the value is a version byte and a SET statement
enum { PROFILE_VERSION = 1 };

struct access {
    struct catalog *catalog;
    struct mutex changing;      // LOCK_DDL: one change at a time, held across its commit
    struct mutex mutex;         // LOCK_LEAF; a change takes both, a reader either
    struct map users, profiles; // the latter of text
};

DEFINE_CLEANUP(access, access_close)

static struct user *find_user(const struct access *access, const char *name) {
    return map_get(&access->users, slice_of(name));
}

static void install(struct access *access, struct user *user) {
    user_destroy(map_put(&access->users, slice_of(user->name), user));
}

static int load_user(void *context, const char *key, struct slice value, struct error *err) {
    struct user *user = NULL;
    TRY(user_decode(key + strlen(KEY_PREFIX), value, &user, err));
    install(context, user);
    return 0;
}

static int load_profile(void *context, const char *key, struct slice value, struct error *err) {
    if (!value.size || value.data[0] != PROFILE_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "A newer release stored %s", key);
    map_put(&((struct access *)context)->profiles, slice_of(key + strlen(PROFILE_PREFIX)),
            mem_strndup(value.data + 1, value.size - 1));
    return 0;
}

int access_open(const struct xml *users, struct catalog *catalog, struct access **out,
                struct error *err) {
    AUTO(access) *access = NEW(access);
    *access = (struct access){catalog, MUTEX_INIT(LOCK_DDL), MUTEX_INIT(LOCK_LEAF)};
    TRY(catalog_scan(catalog, KEY_PREFIX, load_user, access, err));
    TRY(catalog_scan(catalog, PROFILE_PREFIX, load_profile, access, err));
    users = xml_find(users, "users");
    for (size_t i = 0; users && i < users->children.count; i++) {
        struct user *user = NULL;
        TRY(user_from_xml(users->children.items[i], &user, err));
        install(access, user);
    }
    *out = MOVE(access);
    return 0;
}

void access_close(struct access *access) {
    MAP_EACH (entry, &access->users) user_destroy(entry->value);
    map_cleanup(&access->users);
    MAP_EACH (entry, &access->profiles) mem_free(entry->value);
    map_cleanup(&access->profiles);
    mem_free(access);
}

static bool recognise(struct access *access, const char *name, const char *password,
                      const struct xml **xml) {
    LOCK(&access->mutex);
    const struct user *user = find_user(access, name);
    *xml = user ? user->xml : NULL;
    return user && (!password || user_has_password(user, password));
}

int access_login(struct access *access, const char *name, const char *password, const char *address,
                 const struct xml **xml, struct error *err) {
    if (recognise(access, name, password, xml) &&
        (!password || networks_admit(xml_find(*xml, "networks"), address)))
        return 0;
    // One answer for every cause, so that it gives away no names.
    return FAIL_HINT(err, ERR_AUTHENTICATION_FAILED,
                     "Check the name, the password and the user's <networks>.",
                     "%s: Authentication failed: password is incorrect, or there is no user with "
                     "such name",
                     name);
}

int access_check(struct access *access, const char *name, uint32_t privileges, struct table_name on,
                 bool with_grant_option, struct error *err) {
    LOCK(&access->mutex);
    const struct user *user = find_user(access, name);
    uint32_t missing = privileges & ~(user ? rights_held(&user->rights, on, with_grant_option) : 0);
    if (!missing) return 0;
    return FAIL(err, ERR_ACCESS_DENIED,
                "%s: Not enough privileges. To execute this query, it's necessary to have the "
                "grant %s ON %s.%s%s",
                name, privilege_name(missing), on.database, on.table,
                with_grant_option ? " WITH GRANT OPTION" : "");
}

bool access_touches(struct access *access, const char *name, struct table_name on) {
    LOCK(&access->mutex);
    const struct user *user = find_user(access, name);
    return user && rights_touch(&user->rights, on);
}

void access_list(struct access *access, bool from_xml, struct arena *arena, struct name_list *out) {
    LOCK(&access->mutex);
    MAP_EACH (entry, &access->users) {
        const struct user *user = entry->value;
        if ((user->xml != NULL) == from_xml)
            ARENA_PUSH(arena, out, arena_strdup(arena, user->name));
    }
}

const char *access_user_profile(struct access *access, const char *name, struct arena *arena) {
    LOCK(&access->mutex);
    const struct user *user = find_user(access, name);
    return user && user->profile && *user->profile ? arena_strdup(arena, user->profile) : NULL;
}

const char *access_profile(struct access *access, const char *name, struct arena *arena) {
    LOCK(&access->mutex);
    return arena_strdup(arena, map_get(&access->profiles, slice_of(name)));
}

// The users as a statement leaves them. They take effect only once the batch is committed.
struct change {
    struct catalog_batch batch;
    VECTOR(struct user *) users;
    const char *dropped;
};

static void change_cleanup(struct change *change) {
    catalog_batch_cleanup(&change->batch);
    for (size_t i = 0; i < change->users.count; i++) user_destroy(change->users.items[i]);
    VECTOR_FREE(&change->users);
}

static void store(struct change *change, struct user *user) {
    AUTO(buffer) bytes = {0};
    AUTO_FREE char *key = mem_printf("%s%s", KEY_PREFIX, user->name);
    user_encode(user, &bytes);
    catalog_put(&change->batch, key, buffer_slice(&bytes));
    VECTOR_PUSH(&change->users, user);
}

static int check_changeable(const struct user *user, const char *name, struct error *err) {
    if (!user) return FAIL(err, ERR_UNKNOWN_USER, "There is no user `%s`", name);
    if (!user->xml) return 0;
    return FAIL_HINT(err, ERR_ACCESS_STORAGE_READONLY, "Edit users.xml.",
                     "The user `%s` is defined in the configuration", name);
}

static int plan_create(struct access *access, const struct statement *statement,
                       struct change *change, struct error *err) {
    const struct create_user *create = &statement->create_user;
    const struct user *old = find_user(access, create->name);
    if (old && statement->if_exists) return 0;
    if (old && !create->or_replace)
        return FAIL(err, ERR_ACCESS_ENTITY_ALREADY_EXISTS, "The user `%s` already exists",
                    old->name);
    if (old) TRY(check_changeable(old, old->name, err));
    struct user *user = NULL;
    TRY(user_from_statement(create, &user, err));
    store(change, user);
    return 0;
}

static int plan_drop(struct access *access, const struct statement *statement,
                     struct change *change, struct error *err) {
    const struct user *old = find_user(access, statement->name);
    if (!old && statement->if_exists) return 0;
    TRY(check_changeable(old, statement->name, err));
    AUTO_FREE char *key = mem_printf("%s%s", KEY_PREFIX, statement->name);
    catalog_delete(&change->batch, key);
    change->dropped = statement->name;
    return 0;
}

static int plan_grant(struct access *access, const struct statement *statement,
                      struct change *change, struct error *err) {
    struct rule rule;
    TRY(rule_of_statement(statement, &rule, err));
    for (size_t i = 0; i < statement->grant.users.count; i++) {
        const char *name = statement->grant.users.items[i];
        const struct user *old = find_user(access, name);
        TRY(check_changeable(old, name, err));
        AUTO(buffer) bytes = {0};
        struct user *copy = NULL;
        user_encode(old, &bytes);
        TRY(user_decode(name, buffer_slice(&bytes), &copy, err));
        rights_add(&copy->rights, rule);
        store(change, copy);
    }
    return 0;
}

// Dropping a profile in use would silently lift its users' limits.
static int check_droppable(struct access *access, const char *name, struct error *err) {
    if (!map_get(&access->profiles, slice_of(name)))
        return FAIL(err, ERR_THERE_IS_NO_PROFILE, "There is no settings profile `%s` made in SQL",
                    name);
    MAP_EACH (entry, &access->users) {
        const struct user *user = entry->value;
        if (user->profile && text_equal(user->profile, name))
            return FAIL(err, ERR_BAD_ARGUMENTS, "The user `%s` still has the profile `%s`",
                        user->name, name);
    }
    return 0;
}

static int change_profile(struct access *access, const struct statement *statement,
                          struct catalog_batch *with, struct error *err) {
    bool creates = statement->kind == STATEMENT_CREATE_PROFILE;
    const struct create_profile *create = &statement->create_profile;
    const char *name = creates ? create->name : statement->name;
    bool exists = map_get(&access->profiles, slice_of(name)) != NULL;
    if (statement->if_exists && exists == creates) return 0;
    if (creates && exists && !create->or_replace)
        return FAIL(err, ERR_ACCESS_ENTITY_ALREADY_EXISTS,
                    "The settings profile `%s` already exists", name);
    if (!creates) TRY(check_droppable(access, name, err));
    AUTO(catalog_batch) batch = {0};
    AUTO(buffer) value = {0};
    AUTO_FREE char *key = mem_printf("%s%s", PROFILE_PREFIX, name);
    buffer_put(&value, PROFILE_VERSION);
    if (creates && create->settings.count)
        print_statement(&value, &(struct statement){STATEMENT_SET, .settings = create->settings},
                        0);
    catalog_delete(&batch, key);
    if (creates) catalog_put(&batch, key, buffer_slice(&value));
    catalog_batch_take(&batch, with);
    TRY(catalog_commit(access->catalog, &batch, err));
    LOCK(&access->mutex);
    mem_free(map_remove(&access->profiles, slice_of(name)));
    return creates ? load_profile(access, key, buffer_slice(&value), err) : 0;
}

int access_change(struct access *access, const struct statement *statement,
                  struct catalog_batch *with, struct error *err) {
    LOCK(&access->changing);
    if (statement->kind == STATEMENT_CREATE_PROFILE || statement->kind == STATEMENT_DROP_PROFILE)
        return change_profile(access, statement, with, err);
    AUTO(change) change = {0};
    TRY(statement->kind == STATEMENT_CREATE_USER ? plan_create(access, statement, &change, err)
        : statement->kind == STATEMENT_DROP_USER ? plan_drop(access, statement, &change, err)
                                                 : plan_grant(access, statement, &change, err));
    catalog_batch_take(&change.batch, with);
    TRY(catalog_commit(access->catalog, &change.batch, err));
    LOCK(&access->mutex);
    for (size_t i = 0; i < change.users.count; i++) install(access, MOVE(change.users.items[i]));
    if (change.dropped) user_destroy(map_remove(&access->users, slice_of(change.dropped)));
    return 0;
}
