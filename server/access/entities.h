// All entities at one moment. Reference-counted, and immutable once shared.
#pragma once
#include "server/access/entity.h"

struct entities {
    VECTOR(struct entity *) of[ENTITY_KIND_COUNT]; // by key
    atomic_size_t refs;
};

// With those of `model`, or with none for NULL.
struct entities *entities_create(const struct entities *model);
void entities_unref(struct entities *entities); // accepts NULL
DEFINE_CLEANUP(entities, entities_unref)
// Takes over the reference, and replaces any entity of that key.
void entities_put(struct entities *entities, struct entity *entity);
void entities_remove(struct entities *entities, const struct entity *entity);

// NULL if there is none.
const struct entity *entities_find(const struct entities *entities, enum entity_kind kind,
                                   const char *key);
// Fails with ERR_UNKNOWN_USER, ERR_UNKNOWN_ROLE and so on.
MUST_CHECK int entities_get(const struct entities *entities, enum entity_kind kind, const char *key,
                            const struct entity **out, struct error *err);
// The user of that name, or else the role.
MUST_CHECK int entities_get_grantee(const struct entities *entities, const char *name,
                                    const struct entity **out, struct error *err);
const char *entity_noun(enum entity_kind kind); // "settings profile"
