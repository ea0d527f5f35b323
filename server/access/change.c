#include "server/access/change.h"

static int check_changeable(const struct entity *entity, struct error *err) {
    if (!entity->from_xml) return 0;
    return FAIL_HINT(err, ERR_ACCESS_STORAGE_READONLY, "Edit users.xml.",
                     "The %s `%s` is defined in the configuration", entity_noun(entity->kind),
                     entity->key);
}

static int open_draft(const struct entity *entity, struct entity **out, struct error *err) {
    TRY(check_changeable(entity, err));
    return entity_seal(entity, out, err);
}

// What says no more than its absence is left out.
static void tidy(struct entity *draft) {
    struct entity_clauses *clauses = &draft->clauses;
    EACH (host, &clauses->hosts) clauses->has_hosts &= host->kind != HOST_ANY;
    if (!clauses->has_hosts) clauses->hosts.count = 0;
    clauses->has_settings = false;
    if (clauses->default_database && !*clauses->default_database) clauses->default_database = NULL;
    if (clauses->valid_until && text_equal(clauses->valid_until, "infinity"))
        clauses->valid_until = NULL;
    if (clauses->policy_kind == POLICY_PERMISSIVE) clauses->policy_kind = POLICY_UNSET;
    clauses->to.is_given &= clauses->to.all || clauses->to.names.count;
    clauses->grantees.is_given &= !clauses->grantees.all || clauses->grantees.names.count;
    struct role_set *defaults = &clauses->default_roles;
    for (size_t i = defaults->names.count; !defaults->all && i-- > 0;)
        if (!entity_find_role(draft, defaults->names.items[i])) VECTOR_REMOVE(&defaults->names, i);
    defaults->is_given &= !defaults->all || defaults->names.count;
}

static int save(struct entities *entities, struct entity *draft, struct error *err) {
    struct entity *sealed = NULL;
    tidy(draft);
    TRY(entity_seal(draft, &sealed, err));
    entities_put(entities, sealed);
    return 0;
}

static int relink_all(struct entities *entities, const struct entity *gone, const char *new_name,
                      struct error *err) {
    for (size_t kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        for (size_t i = 0; i < entities->of[kind].count; i++) {
            AUTO(entity) *draft = NULL;
            if (!entity_relink(entities->of[kind].items[i], gone, new_name, false)) continue;
            TRY(open_draft(entities->of[kind].items[i], &draft, err));
            entity_relink(draft, gone, new_name, true);
            TRY(save(entities, draft, err));
        }
    }
    return 0;
}

static void overlay(struct entity_clauses *base, const struct entity_clauses *given) {
    if (given->valid_until) base->valid_until = given->valid_until;
    if (given->has_hosts) base->has_hosts = true, base->hosts = given->hosts;
    if (given->default_roles.is_given) base->default_roles = given->default_roles;
    if (given->grantees.is_given) base->grantees = given->grantees;
    if (given->default_database) base->default_database = given->default_database;
    if (given->has_settings) base->settings = given->settings;
    if (given->condition) base->condition = given->condition;
    if (given->policy_kind) base->policy_kind = given->policy_kind;
    if (given->to.is_given) base->to = given->to;
}

static void change_hosts(struct entity *draft, const struct entity_statement *statement) {
    struct host_list hosts = {0};
    EACH (host, &draft->clauses.hosts) {
        bool stays = true;
        EACH (dropped, &statement->dropped_hosts)
            stays &= host->kind != dropped->kind || !text_equal(host->text, dropped->text);
        if (stays) ARENA_PUSH(&draft->arena, &hosts, *host);
    }
    EACH (dropped, &statement->dropped_hosts) draft->clauses.has_hosts |= dropped->kind == HOST_ANY;
    EACH (added, &statement->added_hosts) ARENA_PUSH(&draft->arena, &hosts, *added);
    draft->clauses.hosts = hosts;
}

static struct profile_element *find_element(const struct profile_elements *list,
                                            const struct profile_element *like) {
    EACH (each, list)
        if (like->profile ? each->profile && text_equal(each->profile, like->profile)
                          : each->setting && text_equal(each->setting, like->setting))
            return each;
    return NULL;
}

static void change_settings(struct entity *draft, const struct entity_statement *statement) {
    struct profile_elements kept = {0};
    EACH (element, &draft->clauses.settings)
        if (!find_element(&statement->dropped_settings, element))
            ARENA_PUSH(&draft->arena, &kept, *element);
    EACH (added, &statement->added_settings) {
        struct profile_element *old = find_element(&kept, added);
        if (!old) ARENA_PUSH(&draft->arena, &kept, *added);
        if (old && added->value) old->value = added->value;
        if (old && added->min) old->min = added->min;
        if (old && added->max) old->max = added->max;
        if (old && added->writability) old->writability = added->writability;
    }
    draft->clauses.settings = kept;
}

static int apply(const struct entities *entities, struct entity *draft,
                 const struct entity_statement *statement, struct error *err) {
    const struct entity_clauses *given = &statement->clauses;
    if (given->passwords.count && !statement->adds_passwords) draft->clauses.passwords.count = 0;
    EACH (password, &given->passwords)
        ARENA_PUSH(&draft->arena, &draft->clauses.passwords, *password);
    EACH (password, &draft->clauses.passwords)
        if (password->kind == PASSWORD_NONE && draft->clauses.passwords.count > 1)
            return FAIL(err, ERR_BAD_ARGUMENTS, "no_password cannot stand beside a password");
    overlay(&draft->clauses, given);
    change_hosts(draft, statement);
    change_settings(draft, statement);
    EACH (name, &given->default_roles.names)
        if (!given->default_roles.all && !entity_find_role(draft, *name))
            return FAIL_HINT(err, ERR_SET_NON_GRANTED_ROLE, "GRANT it first.",
                             "The role `%s` is not granted to `%s`", *name, draft->name.name);
    return entity_check_links(entities, draft, err);
}

// Users and roles share their names, so that a GRANT or a policy never means the wrong one.
static int check_free(const struct entities *entities, enum entity_kind kind, const char *key,
                      struct error *err) {
    const struct entity *old = entities_find(entities, kind, key);
    if (!old && kind <= ENTITY_ROLE)
        old = entities_find(entities, kind == ENTITY_USER ? ENTITY_ROLE : ENTITY_USER, key);
    if (!old) return 0;
    return FAIL(err, ERR_ACCESS_ENTITY_ALREADY_EXISTS, "The %s `%s` already exists",
                entity_noun(old->kind), key);
}

static int create(struct entities *entities, const struct statement *statement,
                  struct entity_name name, const char *key, struct error *err) {
    const struct entity_statement *given = &statement->entity;
    const struct entity *old = entities_find(entities, given->kind, key);
    if (old && statement->if_exists) return 0;
    TRY(old && given->or_replace ? check_changeable(old, err)
                                 : check_free(entities, given->kind, key, err));
    AUTO(entity) *draft = entity_create(given->kind, name, uuid_random());
    if (given->kind == ENTITY_USER)
        ARENA_PUSH(&draft->arena, &draft->clauses.passwords, {PASSWORD_NONE});
    if (!given->clauses.default_roles.all)
        TRY(entity_grant(
            draft,
            &(struct statement){STATEMENT_GRANT, .grant.roles = given->clauses.default_roles},
            err));
    TRY(apply(entities, draft, given, err));
    return save(entities, draft, err);
}

static int alter(struct entities *entities, const struct entity_statement *given,
                 const struct entity *old, struct error *err) {
    AUTO(entity) *draft = NULL;
    TRY(open_draft(old, &draft, err));
    TRY(apply(entities, draft, given, err));
    if (!given->new_name || text_equal(given->new_name, old->name.name))
        return save(entities, draft, err);
    draft->name.name = given->new_name;
    TRY(check_free(entities, old->kind, entity_key(draft->name, &draft->arena), err));
    entities_remove(entities, old);
    TRY(save(entities, draft, err));
    return relink_all(entities, old, given->new_name, err);
}

static int change_named(struct entities *entities, const struct statement *statement,
                        struct entity_name name, struct error *err) {
    AUTO(arena) arena = {0};
    const char *key = entity_key(name, &arena);
    if (statement->kind == STATEMENT_CREATE_ENTITY)
        return create(entities, statement, name, key, err);
    const struct entity *found = NULL;
    int code = entities_get(entities, statement->entity.kind, key, &found, err);
    if (code) return statement->if_exists ? 0 : code;
    AUTO(entity) *old = entity_ref(found);
    if (statement->kind == STATEMENT_ALTER_ENTITY)
        return alter(entities, &statement->entity, old, err);
    TRY(check_changeable(old, err));
    entities_remove(entities, old);
    return relink_all(entities, old, NULL, err);
}

static int grant_to(struct entities *entities, const struct statement *statement,
                    const struct entity *grantee, struct error *err) {
    AUTO(entity) *draft = NULL;
    TRY(open_draft(grantee, &draft, err));
    TRY(entity_grant(draft, statement, err));
    TRY(entity_check_links(entities, draft, err));
    return save(entities, draft, err);
}

static int grant(struct entities *entities, const struct statement *statement, struct error *err) {
    const struct role_set *to = &statement->grant.to;
    const struct entity *named = NULL;
    EACH (role, &statement->grant.roles.names)
        TRY(entities_get(entities, ENTITY_ROLE, *role, &named, err));
    EACH (name, &to->names) {
        TRY(entities_get_grantee(entities, *name, &named, err));
        if (!to->all) TRY(grant_to(entities, statement, named, err));
    }
    for (size_t kind = ENTITY_USER; to->all && kind <= ENTITY_ROLE; kind++) {
        for (size_t i = 0; i < entities->of[kind].count; i++) {
            named = entities->of[kind].items[i];
            if (!named->from_xml && !word_list_has(&to->names, named->key))
                TRY(grant_to(entities, statement, named, err));
        }
    }
    return 0;
}

int entities_change(struct entities *entities, const struct statement *statement,
                    struct error *err) {
    if (statement->kind == STATEMENT_GRANT || statement->kind == STATEMENT_REVOKE)
        return grant(entities, statement, err);
    EACH (name, &statement->entity.names) TRY(change_named(entities, statement, *name, err));
    return 0;
}
