// What the files that check a statement's rights share. Each function also gives the statement's
// tables their databases.
#pragma once
#include "server/context/statement.h"

MUST_CHECK int authorize_on_table(struct query *query, enum privilege privilege,
                                  struct table_name *name, struct error *err);
// authorize_alter.c
MUST_CHECK int authorize_alter(struct query *query, struct alter *alter, struct error *err);
// authorize_access.c. They also put the user's name for CURRENT_USER.
MUST_CHECK int authorize_entity(struct query *query, struct statement *statement,
                                struct error *err);
MUST_CHECK int authorize_grant(struct query *query, struct statement *statement, struct error *err);
MUST_CHECK int authorize_show_grants(struct query *query, struct show_grants *show,
                                     struct error *err);
