#include "server/access/privilege.h"

#include "base/slice.h"

_Static_assert(PRIVILEGE_COUNT <= 8 * sizeof(privilege_set), "each needs a bit");

static const struct privilege_info infos[] = {
#define X(id, name, aliases, level, group) {name, aliases, LEVEL_##level, PRIVILEGE_##group},
#include "server/access/privileges.inc"
#undef X
};

static privilege_set members[PRIVILEGE_COUNT], by_level[LEVEL_GROUP];

__attribute__((constructor)) static void gather_members(void) {
    for (size_t i = PRIVILEGE_COUNT; i-- > 0;) {
        if (infos[i].level != LEVEL_GROUP) members[i] = (privilege_set)1 << i;
        members[infos[i].group] |= members[i];
        for (size_t level = 0; infos[i].level != LEVEL_GROUP && level <= infos[i].level; level++)
            by_level[level] |= members[i];
    }
}

const struct privilege_info *privilege_info(enum privilege privilege) { return &infos[privilege]; }
privilege_set privilege_members(enum privilege privilege) { return members[privilege]; }
privilege_set privileges_at(enum grant_level level) { return by_level[level]; }

bool privilege_find(const char *name, enum privilege *out) {
    for (*out = 0; *out < PRIVILEGE_COUNT; (*out)++) {
        if (slice_is_nocase(slice_of(infos[*out].name), name)) return true;
        for (struct slice rest = slice_of(infos[*out].aliases); rest.size;)
            if (slice_is_nocase(slice_split(&rest, ','), name)) return true;
    }
    return false;
}

enum privilege privileges_take(privilege_set *rest, enum grant_level level) {
    for (enum privilege each = 0; each < PRIVILEGE_COUNT; each++) {
        privilege_set set = members[each] & by_level[level];
        bool stands_for_one = infos[each].level == LEVEL_GROUP && !(set & (set - 1));
        if (!set || set & ~*rest || stands_for_one) continue;
        *rest &= ~set;
        return each;
    }
    UNREACHABLE();
}
