// The statements about users, roles, settings profiles, row policies and grants.
#include "compute/types/time_text.h"
#include "server/access/access.h"
#include "server/access/login.h"
#include "server/context/profiles.h"
#include "server/context/statement.h"
#include "server/context/system_table.h"
#include "sql/print.h"

static int check_name(const char *name, struct error *err) {
    if (!name || strlen(name) < NAME_SIZE) return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "A name has at most %d bytes", NAME_SIZE - 1);
}

// Each host would read a time without a zone as its own.
static int pin_expiry(struct arena *arena, const char **text, struct error *err) {
    int64_t expiry = 0;
    TRY(expiry_parse(*text, &expiry, err));
    if (expiry == INT64_MAX) return 0;
    AUTO(buffer) time = {0};
    print_local_time(expiry, &time);
    *text = arena_printf(arena, "%s UTC", buffer_text(&time));
    return 0;
}

// It runs before the statement is sent to a cluster, so that no password reaches ZooKeeper.
static int prepare_entity(struct query *query, struct statement *statement, struct error *err) {
    struct entity_statement *entity = &statement->entity;
    struct entity_clauses *clauses = &entity->clauses;
    EACH (password, &clauses->passwords) TRY(password_hash(password, &query->arena, err));
    EACH (name, &entity->names) TRY(check_name(name->name, err));
    TRY(check_name(entity->new_name, err));
    TRY(check_name(clauses->default_database, err));
    EACH (host, &clauses->hosts) TRY(host_rule_check(host, err));
    EACH (host, &entity->added_hosts) TRY(host_rule_check(host, err));
    TRY(pin_expiry(&query->arena, &clauses->valid_until, err));
    TRY(profile_elements_check(&clauses->settings, err));
    return profile_elements_check(&entity->added_settings, err);
}

static int run_change(struct query *query, const struct statement *statement, struct error *err) {
    return access_change(statement, query->commit_with, err);
}

REGISTER(statement_handler, create_entity) = {
    .kind = STATEMENT_CREATE_ENTITY, .prepare = prepare_entity, .run = run_change};
REGISTER(statement_handler, alter_entity) = {
    .kind = STATEMENT_ALTER_ENTITY, .prepare = prepare_entity, .run = run_change};
REGISTER(statement_handler, drop_entity) = {.kind = STATEMENT_DROP_ENTITY, .run = run_change};
REGISTER(statement_handler, grant) = {.kind = STATEMENT_GRANT, .run = run_change};
REGISTER(statement_handler, revoke) = {.kind = STATEMENT_REVOKE, .run = run_change};

static int show_lines(struct query *query, const char *title, const struct word_list *lines,
                      struct error *err) {
    struct header *header = ARENA_NEW(&query->arena, header);
    ARENA_PUSH(&query->arena, header, {title, type_of(TYPE_STRING)});
    AUTO(rows) rows = rows_of(header);
    EACH (line, lines) rows_text(&rows, *line);
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}

static void list_definition(const struct entity *entity, struct arena *arena,
                            struct word_list *out) {
    AUTO(buffer) text = {0};
    entity_print(entity, PRINT_HIDE_SECRETS, &text);
    ARENA_PUSH(arena, out, arena_text(arena, buffer_slice(&text)));
}

static int run_show_create(struct query *query, const struct statement *statement,
                           struct error *err) {
    const struct entities *entities = query->authority->entities;
    enum entity_kind kind = statement->entity.kind;
    struct word_list lines = {0};
    EACH (name, &statement->entity.names) {
        size_t before = lines.count;
        // A row policy may be named without its table.
        EACH (policy, &entities->of[kind])
            if (kind == ENTITY_POLICY && !name->on.table &&
                text_equal((*policy)->name.name, name->name))
                list_definition(*policy, &query->arena, &lines);
        if (lines.count > before) continue;
        const struct entity *entity = NULL;
        TRY(entities_get(entities, kind, entity_key(*name, &query->arena), &entity, err));
        list_definition(entity, &query->arena, &lines);
    }
    return show_lines(query, arena_printf(&query->arena, "CREATE %s", entity_kind_name(kind)),
                      &lines, err);
}

static void list_grants(struct query *query, const struct entity *entity, bool is_final,
                        struct word_list *out) {
    if (!is_final) return entity_list_grants(entity, &entity->rights, &query->arena, out);
    const struct authority *with_roles = authority_create(
        query->authority->entities, entity, (struct role_set){true, true}, &query->arena);
    entity_list_grants(&(struct entity){.name = entity->name}, &with_roles->rights, &query->arena,
                       out);
}

static int run_show_grants(struct query *query, const struct statement *statement,
                           struct error *err) {
    const struct show_grants *show = &statement->show_grants;
    const struct entities *entities = query->authority->entities;
    const struct entity *named = NULL;
    struct word_list lines = {0};
    EACH (name, &show->whose.names) TRY(entities_get_grantee(entities, *name, &named, err));
    for (size_t kind = 0; show->with_definitions && kind < ENTITY_KIND_COUNT; kind++)
        EACH (entity, &entities->of[kind]) list_definition(*entity, &query->arena, &lines);
    for (size_t kind = ENTITY_USER; kind <= ENTITY_ROLE; kind++)
        EACH (entity, &entities->of[kind])
            if (word_list_has(&show->whose.names, (*entity)->key) != show->whose.all)
                list_grants(query, *entity, show->is_final, &lines);
    return show_lines(query, show->with_definitions ? "ACCESS" : "GRANTS", &lines, err);
}

static int run_check_grant(struct query *query, const struct statement *statement,
                           struct error *err) {
    struct rule_list rules = {0};
    bool holds = true;
    TRY(rules_of_grant(&statement->grant, false, &query->arena, &rules, err));
    EACH (rule, &rules)
        holds &= !(rule->privileges & ~authority_on_all(query->authority, rule->scope, false));
    const struct header *header = header_named(&query->arena, "result UInt8");
    AUTO(rows) rows = rows_of(header);
    rows_uint(&rows, holds);
    TRY(query_begin_result(query, header, err));
    return query_write_result(query, rows.block, err);
}

static int run_reload(struct query *query, UNUSED const struct statement *statement,
                      struct error *err) {
    return server_reload(query->server, err);
}

REGISTER(statement_handler, show_create_entity) = {.kind = STATEMENT_SHOW_CREATE_ENTITY,
                                                   .run = run_show_create};
REGISTER(statement_handler, show_grants) = {.kind = STATEMENT_SHOW_GRANTS, .run = run_show_grants};
REGISTER(statement_handler, check_grant) = {.kind = STATEMENT_CHECK_GRANT, .run = run_check_grant};
REGISTER(statement_handler, reload_config) = {STATEMENT_SYSTEM, SYSTEM_RELOAD_CONFIG,
                                              .run = run_reload};
REGISTER(statement_handler, reload_users) = {STATEMENT_SYSTEM, SYSTEM_RELOAD_USERS,
                                             .run = run_reload};
