// What the statements about entities do to them.
#pragma once
#include "server/access/entities.h"

// Changes entities that nobody else sees yet. After a failure they are in any state.
MUST_CHECK int entities_change(struct entities *entities, const struct statement *statement,
                               struct error *err);
// Fails if the entity names another that does not exist, or would contain itself.
MUST_CHECK int entity_check_links(const struct entities *entities, const struct entity *entity,
                                  struct error *err);

// links.c: changes or, for a NULL `new_name`, drops every mention of `gone` in `draft`. Returns
// whether there was any; with a false `applies` it only looks.
bool entity_relink(struct entity *draft, const struct entity *gone, const char *new_name,
                   bool applies);
