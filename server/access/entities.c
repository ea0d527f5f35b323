#include "server/access/entities.h"

const char *entity_noun(enum entity_kind kind) {
    static const char *const nouns[] = {"user", "role", "settings profile", "row policy"};
    return nouns[kind];
}

struct entities *entities_create(const struct entities *model) {
    struct entities *entities = NEW(entities);
    entities->refs = 1;
    for (size_t kind = 0; model && kind < ENTITY_KIND_COUNT; kind++)
        EACH (entity, &model->of[kind]) VECTOR_PUSH(&entities->of[kind], entity_ref(*entity));
    return entities;
}

void entities_unref(struct entities *entities) {
    if (!entities || --entities->refs) return;
    for (size_t kind = 0; kind < ENTITY_KIND_COUNT; kind++) {
        EACH (entity, &entities->of[kind]) entity_unref(*entity);
        VECTOR_FREE(&entities->of[kind]);
    }
    mem_free(entities);
}

static size_t seek(const struct entities *entities, enum entity_kind kind, const char *key) {
    return VECTOR_SEEK(&entities->of[kind], entity, strcmp((*entity)->key, key) < 0);
}

const struct entity *entities_find(const struct entities *entities, enum entity_kind kind,
                                   const char *key) {
    size_t at = seek(entities, kind, key);
    const struct entity *entity =
        at < entities->of[kind].count ? entities->of[kind].items[at] : NULL;
    return entity && text_equal(entity->key, key) ? entity : NULL;
}

void entities_remove(struct entities *entities, const struct entity *entity) {
    size_t at = seek(entities, entity->kind, entity->key);
    struct entity *held = entities->of[entity->kind].items[at];
    VECTOR_REMOVE(&entities->of[entity->kind], at);
    entity_unref(held);
}

void entities_put(struct entities *entities, struct entity *entity) {
    const struct entity *old = entities_find(entities, entity->kind, entity->key);
    if (old) entities_remove(entities, old);
    VECTOR_INSERT(&entities->of[entity->kind], seek(entities, entity->kind, entity->key), entity);
}

int entities_get(const struct entities *entities, enum entity_kind kind, const char *key,
                 const struct entity **out, struct error *err) {
    static const int codes[] = {ERR_UNKNOWN_USER, ERR_UNKNOWN_ROLE, ERR_THERE_IS_NO_PROFILE,
                                ERR_UNKNOWN_ROW_POLICY};
    if ((*out = entities_find(entities, kind, key))) return 0;
    return error_nonzero(FAIL(err, codes[kind], "There is no %s `%s`", entity_noun(kind), key));
}

int entities_get_grantee(const struct entities *entities, const char *name,
                         const struct entity **out, struct error *err) {
    if ((*out = entities_find(entities, ENTITY_USER, name))) return 0;
    if ((*out = entities_find(entities, ENTITY_ROLE, name))) return 0;
    return FAIL(err, ERR_UNKNOWN_ROLE, "There is no user or role `%s`", name);
}
