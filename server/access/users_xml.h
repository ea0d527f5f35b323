// The users, roles, profiles and row filters of users.xml, as entities.
#pragma once
#include "server/access/entities.h"
#include "server/config/xml.h"

// They replace any of the same names in `out`.
MUST_CHECK int users_xml_read(const struct xml *root, struct entities *out, struct error *err);
// The element that an entity was read from, or NULL.
const struct xml *users_xml_find(const struct xml *root, const struct entity *entity);
