// An entity in the catalog:
//     0  uint8     version, 1
//     1  16 bytes  its id
//    17  text      its CREATE statement and then its GRANTs, each ending in a semicolon
#include "server/access/entity.h"

#include "sql/parser.h"
#include "sql/print.h"

enum { ENTITY_VERSION = 1 };

const char *entity_key(struct entity_name name, struct arena *arena) {
    if (!name.on.table) return name.name;
    AUTO(buffer) text = {0};
    print_entity_name(&text, name);
    return arena_text(arena, buffer_slice(&text));
}

struct entity *entity_create(enum entity_kind kind, struct entity_name name, struct uuid id) {
    struct entity *entity = NEW(entity);
    *entity = (struct entity){kind, name, .id = id, .refs = 1};
    return entity;
}

struct entity *entity_ref(const struct entity *entity) {
    ((struct entity *)entity)->refs++;
    return (struct entity *)entity;
}

void entity_unref(struct entity *entity) {
    if (!entity || --entity->refs) return;
    arena_cleanup(&entity->arena);
    mem_free(entity);
}

const struct role_grant *entity_find_role(const struct entity *entity, const char *name) {
    EACH (role, &entity->roles)
        if (text_equal(role->name, name)) return role;
    return NULL;
}

static void grant_roles(struct entity *entity, const struct grant *grant) {
    if (grant->replaces) entity->roles.count = 0;
    EACH (name, &grant->roles.names) {
        struct role_grant *held = (struct role_grant *)entity_find_role(entity, *name);
        if (held)
            held->with_admin_option |= grant->with_option;
        else
            ARENA_PUSH(&entity->arena, &entity->roles, {*name, grant->with_option});
    }
}

static void revoke_roles(struct entity *entity, const struct grant *grant) {
    for (size_t i = entity->roles.count; i-- > 0;) {
        if (word_list_has(&grant->roles.names, entity->roles.items[i].name) == grant->roles.all)
            continue;
        entity->roles.items[i].with_admin_option = false;
        if (!grant->with_option) VECTOR_REMOVE(&entity->roles, i);
    }
}

int entity_grant(struct entity *entity, const struct statement *statement, struct error *err) {
    const struct grant *grant = &statement->grant;
    bool revokes = statement->kind == STATEMENT_REVOKE;
    if (grant->roles.is_given) return (revokes ? revoke_roles : grant_roles)(entity, grant), 0;
    struct rule_list rules = {0};
    TRY(rules_of_grant(grant, revokes, &entity->arena, &rules, err));
    if (grant->replaces) entity->rights = (struct rights){0};
    EACH (rule, &rules) rights_apply(&entity->rights, rule, &entity->arena);
    return 0;
}

void entity_print(const struct entity *entity, unsigned flags, struct buffer *out) {
    struct statement create = {STATEMENT_CREATE_ENTITY};
    create.entity = (struct entity_statement){
        entity->kind, {(struct entity_name *)&entity->name, 1}, .clauses = entity->clauses};
    print_statement(out, &create, flags);
}

static struct table_name table_of(const struct rule *rule) {
    const struct grant_scope *scope = &rule->scope;
    return (struct table_name){scope->level >= LEVEL_DATABASE ? scope->names[0] : "*",
                               scope->level >= LEVEL_TABLE ? scope->names[1] : "*"};
}

static bool share_a_statement(const struct rule *a, const struct rule *b) {
    return a->revokes == b->revokes && a->with_option == b->with_option &&
           text_equal(table_of(a).database, table_of(b).database) &&
           text_equal(table_of(a).table, table_of(b).table);
}

static void add_privileges(struct grant *grant, const struct rule *rule, struct arena *arena) {
    for (privilege_set rest = rule->privileges; rest;) {
        const char *name = privilege_info(privileges_take(&rest, rule->scope.level))->name;
        size_t at = 0;
        while (at < grant->privileges.count && (grant->privileges.items[at].name != name ||
                                                !grant->privileges.items[at].columns.count))
            at++;
        if (at == grant->privileges.count)
            ARENA_PUSH(arena, &grant->privileges, {name, .on = table_of(rule)});
        if (rule->scope.level == LEVEL_COLUMN)
            ARENA_PUSH(arena, &grant->privileges.items[at].columns, rule->scope.names[2]);
    }
}

static void list_statement(const struct entity *entity, bool revokes, struct grant grant,
                           struct arena *arena, struct word_list *out) {
    AUTO(buffer) text = {0};
    ARENA_PUSH(arena, &grant.to.names, entity->name.name);
    print_statement(
        &text, &(struct statement){revokes ? STATEMENT_REVOKE : STATEMENT_GRANT, .grant = grant},
        0);
    ARENA_PUSH(arena, out, arena_text(arena, buffer_slice(&text)));
}

void entity_list_grants(const struct entity *entity, const struct rights *rights,
                        struct arena *arena, struct word_list *out) {
    struct rule_list rules = rights_rules(rights, arena);
    for (size_t i = 0; i < rules.count;) {
        const struct rule *first = &rules.items[i];
        struct grant grant = {.with_option = first->with_option};
        while (i < rules.count && share_a_statement(first, &rules.items[i]))
            add_privileges(&grant, &rules.items[i++], arena);
        list_statement(entity, first->revokes, grant, arena, out);
    }
    for (int admin = 0; admin <= 1; admin++) {
        struct grant grant = {.roles.is_given = true, .with_option = admin};
        EACH (role, &entity->roles)
            if (role->with_admin_option == admin) ARENA_PUSH(arena, &grant.roles.names, role->name);
        if (grant.roles.names.count) list_statement(entity, false, grant, arena, out);
    }
}

void entity_encode(const struct entity *entity, struct buffer *out) {
    AUTO(arena) arena = {0};
    struct word_list grants = {0};
    buffer_put(out, ENTITY_VERSION);
    buffer_append(out, &entity->id, sizeof entity->id);
    entity_print(entity, 0, out);
    buffer_puts(out, ";\n");
    entity_list_grants(entity, &entity->rights, &arena, &grants);
    EACH (grant, &grants) buffer_printf(out, "%s;\n", *grant);
}

static int replay(struct entity *entity, const struct statement *statement, struct error *err) {
    if (entity->key && (statement->kind == STATEMENT_GRANT || statement->kind == STATEMENT_REVOKE))
        return entity_grant(entity, statement, err);
    if (entity->key || statement->kind != STATEMENT_CREATE_ENTITY)
        return FAIL(err, ERR_CORRUPTED_DATA, "It holds a statement that does not belong there");
    entity->kind = statement->entity.kind;
    entity->name = statement->entity.names.items[0];
    entity->key = entity_key(entity->name, &entity->arena);
    entity->clauses = statement->entity.clauses;
    return 0;
}

int entity_decode(struct slice bytes, struct entity **out, struct error *err) {
    TRACK(tracker_root()); // it outlives the statement that makes it
    struct cursor in = cursor_of(bytes);
    if (cursor_u8(&in) != ENTITY_VERSION)
        return FAIL(err, ERR_UNKNOWN_FORMAT_VERSION, "A newer release stored it");
    uint64_t high = cursor_u64(&in), low = cursor_u64(&in);
    AUTO(entity) *entity = entity_create(0, (struct entity_name){0}, (struct uuid){high, low});
    do {
        struct statement *statement = NULL;
        size_t used = 0;
        TRY(parse_leading_statement(SLICE(in.at, cursor_left(&in)), &entity->arena, &statement,
                                    &used, err));
        TRY(replay(entity, statement, err));
        in.at += used;
    } while (cursor_left(&in));
    *out = MOVE(entity);
    return 0;
}

int entity_seal(const struct entity *entity, struct entity **out, struct error *err) {
    AUTO(buffer) bytes = {0};
    entity_encode(entity, &bytes);
    TRY(entity_decode(buffer_slice(&bytes), out, err));
    (*out)->from_xml = entity->from_xml;
    return 0;
}
