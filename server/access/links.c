// The names by which entities refer to each other.
#include "server/access/change.h"

static bool relink_set(struct role_set *set, const char *old_name, const char *new_name,
                       bool applies) {
    bool found = word_list_has(&set->names, old_name);
    for (size_t i = set->names.count; applies && i-- > 0;) {
        if (!text_equal(set->names.items[i], old_name)) continue;
        set->names.items[i] = new_name;
        if (!new_name) VECTOR_REMOVE(&set->names, i);
    }
    return found;
}

static bool relink_profiles(struct profile_elements *elements, const char *old_name,
                            const char *new_name, bool applies) {
    bool found = false;
    for (size_t i = elements->count; i-- > 0;) {
        const char **profile = &elements->items[i].profile;
        if (!*profile || !text_equal(*profile, old_name)) continue;
        found = true;
        if (applies) *profile = new_name;
        if (applies && !new_name) VECTOR_REMOVE(elements, i);
    }
    return found;
}

bool entity_relink(struct entity *draft, const struct entity *gone, const char *new_name,
                   bool applies) {
    struct entity_clauses *clauses = &draft->clauses;
    if (gone->kind == ENTITY_POLICY) return false;
    if (gone->kind == ENTITY_PROFILE)
        return relink_profiles(&clauses->settings, gone->key, new_name, applies);
    bool found = relink_set(&clauses->to, gone->key, new_name, applies);
    found |= relink_set(&clauses->grantees, gone->key, new_name, applies);
    if (gone->kind == ENTITY_USER) return found;
    found |= relink_set(&clauses->default_roles, gone->key, new_name, applies);
    struct role_grant *held = (struct role_grant *)entity_find_role(draft, gone->key);
    if (held && applies) held->name = new_name;
    if (held && applies && !new_name) VECTOR_REMOVE(&draft->roles, held - draft->roles.items);
    return found || held;
}

// A role's roles, or the profiles of anything.
static void push_linked(const struct entity *entity, enum entity_kind kind, struct arena *arena,
                        struct word_list *out) {
    EACH (role, &entity->roles)
        if (kind == ENTITY_ROLE && !word_list_has(out, role->name))
            ARENA_PUSH(arena, out, role->name);
    EACH (element, &entity->clauses.settings)
        if (kind == ENTITY_PROFILE && element->profile && !word_list_has(out, element->profile))
            ARENA_PUSH(arena, out, element->profile);
}

static int check_linked(const struct entities *entities, const struct entity *entity,
                        enum entity_kind kind, struct error *err) {
    AUTO(arena) arena = {0};
    struct word_list names = {0};
    push_linked(entity, kind, &arena, &names);
    for (size_t i = 0; i < names.count; i++) {
        const struct entity *linked = NULL;
        if (entity->kind == kind && text_equal(names.items[i], entity->name.name))
            return FAIL(err, ERR_BAD_ARGUMENTS, "The %s `%s` would contain itself",
                        entity_noun(kind), entity->name.name);
        if (kind == ENTITY_PROFILE && text_equal(names.items[i], "default") &&
            !entities_find(entities, kind, "default"))
            continue; // it needs no definition
        TRY(entities_get(entities, kind, names.items[i], &linked, err));
        push_linked(linked, kind, &arena, &names);
    }
    return 0;
}

int entity_check_links(const struct entities *entities, const struct entity *entity,
                       struct error *err) {
    const struct entity *named = NULL;
    EACH (name, &entity->clauses.to.names) TRY(entities_get_grantee(entities, *name, &named, err));
    EACH (name, &entity->clauses.grantees.names)
        TRY(entities_get_grantee(entities, *name, &named, err));
    TRY(check_linked(entities, entity, ENTITY_ROLE, err));
    return check_linked(entities, entity, ENTITY_PROFILE, err);
}
