// The settings and constraints that profiles, roles and users carry.
#pragma once
#include "server/access/authority.h"
#include "server/context/settings.h"

// What a new session gets, in this order: the profile `common`, the profiles that are TO the user,
// the roles' settings, and the user's own.
MUST_CHECK int profiles_apply(struct query_settings *settings, const struct authority *authority,
                              const char *common, struct error *err);
// SET profile = 'name'. It can do nothing that setting each value could not.
MUST_CHECK int profile_choose(struct query_settings *settings, struct slice name,
                              struct error *err);
// Whether the settings exist, and take those values and bounds.
MUST_CHECK int profile_elements_check(const struct profile_elements *elements, struct error *err);
// The same for all of users.xml, with the names by which its entities refer to others.
MUST_CHECK int profiles_check(const struct entities *entities, const struct entity **culprit,
                              struct error *err);
