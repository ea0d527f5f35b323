// What can be granted. Privileges are stored by name, so their numbers may change.
#pragma once
#include "base/macros.h"

typedef __uint128_t privilege_set; // a bit for each that is not a group

enum privilege {
#define X(id, ...) PRIVILEGE_##id,
#include "server/access/privileges.inc"
#undef X
    PRIVILEGE_COUNT
};

// From the widest to the narrowest.
enum grant_level { LEVEL_GLOBAL, LEVEL_DATABASE, LEVEL_TABLE, LEVEL_COLUMN, LEVEL_GROUP };

struct privilege_info {
    const char *name, *aliases; // the latter between commas
    enum grant_level level;     // the narrowest at which it can be granted
    enum privilege group;
};

const struct privilege_info *privilege_info(enum privilege privilege);
// By its name or an alias, in any letter case; false if there is none.
bool privilege_find(const char *name, enum privilege *out);
// Itself, or a group's members.
privilege_set privilege_members(enum privilege privilege);
// Those that can be granted at the level.
privilege_set privileges_at(enum grant_level level);
// Takes the first privilege or whole group out of `*rest`, which is not empty.
enum privilege privileges_take(privilege_set *rest, enum grant_level level);
