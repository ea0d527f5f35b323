#include "server/access/users_xml.h"

#include "base/hash.h"
#include "server/access/login.h"
#include "sql/parser.h"

// Its id is the same at each start, and on each server.
static struct entity *create(enum entity_kind kind, struct entity_name name) {
    struct entity *entity = entity_create(kind, name, (struct uuid){0});
    const char *label = arena_printf(&entity->arena, "%s %s", entity_kind_name(kind),
                                     entity_key(name, &entity->arena));
    struct hash128 hash = hash128_bytes(label, strlen(label));
    entity->id = (struct uuid){hash.high, hash.low};
    entity->from_xml = true;
    return entity;
}

static int add(struct entities *entities, const struct entity *draft, struct error *err) {
    struct entity *sealed = NULL;
    TRY(entity_seal(draft, &sealed, err));
    entities_put(entities, sealed);
    return 0;
}

static struct ast *read_value(const struct xml *node, struct arena *arena) {
    uint64_t number = 0;
    if (!node) return NULL;
    bool is_number =
        slice_to_u64(slice_of(node->text), &number) && (*node->text != '0' || !node->text[1]);
    return is_number ? ast_uint(arena, number) : ast_string(arena, slice_of(node->text));
}

static int read_constraint(struct entity *profile, const struct xml *node, struct error *err) {
    struct profile_element element = {.setting = node->name};
    EACH (each, &node->children) {
        const char *name = (*each)->name;
        if (text_equal(name, "min") || text_equal(name, "max"))
            *(name[1] == 'i' ? &element.min : &element.max) = read_value(*each, &profile->arena);
        else if (text_equal(name, "readonly") || text_equal(name, "const"))
            element.writability = CONSTANT;
        else if (text_equal(name, "changeable_in_readonly"))
            element.writability = CHANGEABLE_IN_READONLY;
        else
            return FAIL(err, ERR_NOT_IMPLEMENTED, "The constraint <%s> is not implemented", name);
    }
    ARENA_PUSH(&profile->arena, &profile->clauses.settings, element);
    return 0;
}

static int read_profile(struct entity *profile, const struct xml *node,
                        UNUSED struct entities *entities, struct error *err) {
    EACH (each, &node->children) {
        const struct xml *child = *each;
        if (text_equal(child->name, "constraints"))
            EACH (constraint, &child->children) TRY(read_constraint(profile, *constraint, err));
        else if (text_equal(child->name, "profile"))
            ARENA_PUSH(&profile->arena, &profile->clauses.settings, {child->text});
        else
            ARENA_PUSH(&profile->arena, &profile->clauses.settings,
                       {NULL, child->name, read_value(child, &profile->arena)});
    }
    return 0;
}

// In users.xml the statement leaves out whom it is for.
static int read_grant(struct entity *entity, const char *sql, struct error *err) {
    bool grants = strncasecmp(sql, "GRANT", 5) == 0;
    const char *option = strcasestr(sql, " WITH ");
    int size = (int)(option ? (size_t)(option - sql) : strcspn(sql, ";"));
    const char *text = arena_printf(&entity->arena, "%.*s %s x%s", size, sql,
                                    grants ? "TO" : "FROM", option ? option : "");
    struct statement *statement = NULL;
    TRY(parse_statement(slice_of(text), &entity->arena, &statement, err));
    if (statement->kind != (grants ? STATEMENT_GRANT : STATEMENT_REVOKE))
        return FAIL(err, ERR_BAD_ARGUMENTS, "Expected GRANT or REVOKE: %s", sql);
    return entity_grant(entity, statement, err);
}

static int read_grants(struct entity *entity, const struct xml *node,
                       UNUSED struct entities *entities, struct error *err) {
    const struct xml *grants = xml_find(node, "grants");
    if (grants)
        EACH (query, &grants->children) TRY(read_grant(entity, (*query)->text, err));
    return 0;
}

// Without <grants>, a user has everything but the management of others.
static int grant_usual(struct entity *user, const struct xml *node, struct error *err) {
    const struct xml *only = xml_find(node, "allow_databases");
    struct rule rule = {.privileges = privilege_members(PRIVILEGE_ALL)};
    TRY(xml_bool(node, "access_management", &rule.with_option, err));
    if (!rule.with_option) rule.privileges &= ~privilege_members(PRIVILEGE_ACCESS_MANAGEMENT);
    privilege_set of_databases = rule.privileges & privileges_at(LEVEL_DATABASE);
    if (only) rule.privileges &= ~of_databases;
    rights_apply(&user->rights, &rule, &user->arena);
    rule.privileges = of_databases;
    for (size_t i = 0; only && i < only->children.count; i++) {
        rule.scope = (struct grant_scope){{only->children.items[i]->text}, LEVEL_DATABASE};
        rights_apply(&user->rights, &rule, &user->arena);
    }
    return 0;
}

static int read_password(struct entity *user, const struct xml *node, struct error *err) {
    static const char *const elements[] = {"no_password", "password", "password_sha256_hex",
                                           "password_double_sha1_hex"}; // by password_kind
    for (enum password_kind kind = 0; kind < COUNT_OF(elements); kind++)
        if (xml_find(node, elements[kind]))
            ARENA_PUSH(&user->arena, &user->clauses.passwords,
                       {kind, kind ? xml_text(node, elements[kind], "") : NULL});
    if (user->clauses.passwords.count == 1)
        return password_hash(user->clauses.passwords.items, &user->arena, err);
    return FAIL(err, ERR_BAD_ARGUMENTS,
                "It needs exactly one of <password>, <password_sha256_hex>, "
                "<password_double_sha1_hex> and <no_password>");
}

static int read_networks(struct entity *user, const struct xml *networks, struct error *err) {
    user->clauses.has_hosts = networks;
    for (size_t i = 0; networks && i < networks->children.count; i++) {
        const struct xml *entry = networks->children.items[i];
        struct host_rule rule = {text_equal(entry->name, "ip")            ? HOST_IP
                                 : text_equal(entry->name, "host_regexp") ? HOST_REGEXP
                                                                          : HOST_NAME,
                                 entry->text};
        TRY(host_rule_check(&rule, err));
        ARENA_PUSH(&user->arena, &user->clauses.hosts, rule);
    }
    return 0;
}

// <databases><d><t><filter>; or <database name="d"><table name="t"> for names that are no words.
static const char *name_of(const struct xml *node) {
    return xml_attribute(node, "name") ? xml_attribute(node, "name") : node->name;
}

static int read_filters(const char *user, const struct xml *database, struct entities *entities,
                        struct error *err) {
    EACH (table, &database->children) {
        const char *filter = xml_text(*table, "filter", NULL);
        if (!filter) continue;
        AUTO(entity) *policy =
            create(ENTITY_POLICY, (struct entity_name){user, {name_of(database), name_of(*table)}});
        policy->clauses.to = (struct role_set){true, .names = {&user, 1}};
        TRY(parse_expression(slice_of(filter), &policy->arena, &policy->clauses.condition, err));
        TRY(add(entities, policy, err));
    }
    return 0;
}

static int read_user(struct entity *user, const struct xml *node, struct entities *entities,
                     struct error *err) {
    static const char *const unsupported[] = {"ldap", "kerberos", "ssl_certificates", "ssh_keys"};
    for (size_t i = 0; i < COUNT_OF(unsupported); i++)
        if (xml_find(node, unsupported[i]))
            return FAIL(err, ERR_NOT_IMPLEMENTED, "<%s> is not implemented", unsupported[i]);
    const struct xml *databases = xml_find(node, "databases");
    if (databases)
        EACH (database, &databases->children)
            TRY(read_filters(node->name, *database, entities, err));
    if (xml_find(node, "profile"))
        ARENA_PUSH(&user->arena, &user->clauses.settings, {xml_text(node, "profile", "")});
    user->clauses.default_database = xml_text(node, "default_database", NULL);
    user->clauses.valid_until = xml_text(node, "valid_until", NULL);
    TRY(expiry_parse(user->clauses.valid_until, &(int64_t){0}, err));
    TRY(read_password(user, node, err));
    TRY(read_networks(user, xml_find(node, "networks"), err));
    return xml_find(node, "grants") ? read_grants(user, node, entities, err)
                                    : grant_usual(user, node, err);
}

// Ignoring a limit would give its users more than was meant.
static int check_quota(const struct xml *quota, struct error *err) {
    for (size_t i = 0; quota && i < quota->children.count; i++)
        EACH (limit, &quota->children.items[i]->children)
            if (!text_equal((*limit)->name, "duration") && !text_equal((*limit)->text, "0"))
                return FAIL(err, ERR_NOT_IMPLEMENTED,
                            "Quotas are not implemented, but `%s` limits <%s>", quota->name,
                            (*limit)->name);
    return 0;
}

static const struct {
    const char *name;
    int (*read)(struct entity *, const struct xml *, struct entities *, struct error *);
} sections[] = {[ENTITY_USER] = {"users", read_user},
                [ENTITY_ROLE] = {"roles", read_grants},
                [ENTITY_PROFILE] = {"profiles", read_profile}};

const struct xml *users_xml_find(const struct xml *root, const struct entity *entity) {
    if (entity->kind >= COUNT_OF(sections)) return NULL;
    const struct xml *section = xml_find(root, sections[entity->kind].name);
    for (size_t i = 0; section && i < section->children.count; i++)
        if (text_equal(section->children.items[i]->name, entity->key))
            return section->children.items[i];
    return NULL;
}

int users_xml_read(const struct xml *root, struct entities *out, struct error *err) {
    for (enum entity_kind kind = 0; kind < COUNT_OF(sections); kind++) {
        const struct xml *section = xml_find(root, sections[kind].name);
        for (size_t i = 0; section && i < section->children.count; i++) {
            const struct xml *node = section->children.items[i], *quota = xml_find(node, "quota");
            AUTO(entity) *entity = create(kind, (struct entity_name){node->name});
            if (quota) quota = xml_find(xml_find(root, "quotas"), quota->text);
            if (!check_quota(quota, err) && !sections[kind].read(entity, node, out, err) &&
                !add(out, entity, err))
                continue;
            error_prefix(err, "In users.xml, for the %s %s: ", entity_noun(kind), node->name);
            return xml_blame(node, err);
        }
    }
    return 0;
}
