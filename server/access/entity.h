// A user, a role, a settings profile or a row policy. Reference-counted, and immutable once shared.
// Entities name each other; dropping or renaming one rewrites those that name it.
#pragma once
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/uuid.h"
#include "server/access/rights.h"
#include "sql/statement.h"

struct role_grant {
    const char *name;
    bool with_admin_option;
};

struct entity {
    enum entity_kind kind;
    struct entity_name name;
    const char *key; // its name; for a row policy, "name ON database.table"
    struct uuid id;
    bool from_xml;
    struct entity_clauses clauses; // its passwords are hashes
    struct rights rights;
    VECTOR(struct role_grant) roles;
    struct arena arena;
    atomic_size_t refs;
};

// It borrows the name, like everything that is put into it, until `entity_seal`.
struct entity *entity_create(enum entity_kind kind, struct entity_name name, struct uuid id);
struct entity *entity_ref(const struct entity *entity);
void entity_unref(struct entity *entity); // accepts NULL
DEFINE_CLEANUP(entity, entity_unref)
// A copy that borrows nothing. Its maker may still change it.
MUST_CHECK int entity_seal(const struct entity *entity, struct entity **out, struct error *err);
const char *entity_key(struct entity_name name, struct arena *arena);
// Applies a GRANT or REVOKE, whoever it is for.
MUST_CHECK int entity_grant(struct entity *entity, const struct statement *statement,
                            struct error *err);
const struct role_grant *entity_find_role(const struct entity *entity, const char *name);

// Its CREATE statement; `flags` are those of `print_statement`.
void entity_print(const struct entity *entity, unsigned flags, struct buffer *out);
// Appends the GRANT and REVOKE statements that give it its roles, and `rights`.
void entity_list_grants(const struct entity *entity, const struct rights *rights,
                        struct arena *arena, struct word_list *out);

void entity_encode(const struct entity *entity, struct buffer *out);
MUST_CHECK int entity_decode(struct slice bytes, struct entity **out, struct error *err);
